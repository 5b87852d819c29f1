#include "study/plan/report/words.h"

#include "model/gangs/failure_domains.h"
#include "report/money.h"
#include "study/plan/limits.h"
#include "study/plan/report/finance.h"

enum { MAX_NAMED = 4 };

struct human plan_money(const struct plan *plan, double amount)
{
    return human_price(amount, plan->problem.settings.currency);
}

void add_counted(struct buffer *out, double count, const char *noun)
{
    buffer_format(out, "%s %s%s", human_count(count).text, noun, plural(count));
}

struct human calendar_span_words(const struct plan *plan)
{
    const struct calendar *calendar = &plan->request.calendar;
    int64_t months = calendar->period_ms % MONTH_MS ? 0 : calendar->period_ms / MONTH_MS;
    const char *unit = months == 1    ? "month"
                       : months == 3  ? "quarter"
                       : months == 12 ? "year"
                                      : NULL;
    if (unit)
        return human_format("%zu %s%s", calendar->count, unit, plural((double)calendar->count));
    return human_format("%zu period%s of %s", calendar->count, plural((double)calendar->count),
                        human_duration((double)calendar->period_ms / 1000).text);
}

/* What is owned comes first. */
const char *counts_words(const struct offers *offers, const struct node_counts *counts,
                         struct arena *arena)
{
    SCOPED(buffer) text = {0};
    for (size_t turn = 0; turn < 2 * offers->count; turn++) {
        size_t i = turn < offers->count ? turn : turn - offers->count;
        bool rented = offers->items[i].facts.per_use;
        if (counts->counts[i] == 0 || rented != (turn >= offers->count))
            continue;
        struct human nodes = human_count(nodes_bought(offers, counts, i));
        buffer_format(&text, "%s%s", text.length ? " + " : "", rented ? "up to " : "");
        if (offers->items[i].facts.per_rack) {
            add_counted(&text, counts->counts[i], "rack");
            buffer_format(&text, " of %s (%s node%s)", offers->items[i].name, nodes.text,
                          plural(nodes_bought(offers, counts, i)));
        } else {
            buffer_format(&text, "%s \u00d7 %s", nodes.text, offers->items[i].name);
        }
    }
    return text.length ? arena_text(arena, buffer_text(&text)) : "nothing";
}

const char *brief_words(const struct plan *plan, const struct node_counts *counts,
                        struct arena *arena)
{
    const struct offers *offers = plan->request.offers;
    struct node_counts owned = counts_of_kind(offers, counts, false);
    struct node_counts planned = counts_of_kind(offers, &plan->purchase.plan->counts, false);
    if (memcmp(&owned, counts, sizeof owned) == 0 || memcmp(&owned, &planned, sizeof owned) == 0)
        return counts_words(offers, counts, arena);
    return counts_nodes(offers, &owned)
               ? arena_format(arena, "%s, and rent", counts_words(offers, &owned, arena))
               : "only rent";
}

const char *goal_words(const struct plan *plan)
{
    static const char *const goals[] = {"starts every job", "meets the target",
                                        "meets the targets"};
    return goals[plan->problem.target_count < 2 ? plan->problem.target_count : 2];
}

struct human demand_words(const struct plan *plan)
{
    const struct plan_extension *extension = plan->problem.extension;
    if (!extension)
        return human_format("jobs");
    return human_format("%s%s", plan_has_jobs(plan) ? "jobs and " : "", extension->demand);
}

static struct human growth_words(double growth)
{
    return human_number(100 * (growth - 1));
}

const char *unit_words(const struct plan *plan)
{
    const struct offers *offers = plan->request.offers;
    bool racks = false, nodes = false;
    for (size_t i = 0; plan->purchase.plan && i < offers->count; i++)
        *(offers->items[i].facts.per_rack ? &racks : &nodes) |=
            plan->purchase.plan->counts.counts[i] > 0;
    return !racks ? "node" : nodes ? "node or rack" : "rack";
}

const char **worst_names(const struct plan *plan, size_t *count, struct arena *arena)
{
    const struct worst_outage *worst = &plan->worst;
    const char *level = plan->problem.spare_level;
    const char **names = (const char **)arena_allocate(arena, worst->count, sizeof *names);
    SCOPED(failure_domains) domains = {0};
    if (level)
        failure_domains_init(&domains, &plan->problem.settings.topology, &plan->cluster, level);
    *count = 0;
    for (size_t i = 0; i < worst->count; i++) {
        uint32_t node = worst->nodes[i];
        if (level && i && domains.of_node[node] == domains.of_node[worst->nodes[i - 1]])
            continue;
        names[(*count)++] = level && node_level_value(&plan->cluster, node, level).start
                                ? arena_text(arena, domains.names.items[domains.of_node[node]])
                                : plan->cluster.nodes[node].name;
    }
    return names;
}

const char *worst_words(const struct plan *plan, struct arena *arena)
{
    size_t count = 0;
    const char **names = worst_names(plan, &count, arena);
    size_t named = count > MAX_NAMED + 1 ? MAX_NAMED : count;
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < named; i++)
        buffer_format(&text, "%s%s", i == 0 ? "" : i + 1 == count ? " and " : ", ", names[i]);
    if (named < count)
        buffer_format(&text, " and %zu more", count - named);
    if (count < plan->worst.count)
        buffer_format(&text, " (%zu nodes)", plan->worst.count);
    return arena_text(arena, buffer_text(&text));
}

static void add_spare(struct buffer *out, const struct plan *plan, const char *lead)
{
    const char *what = plan->problem.spare_level ? plan->problem.spare_level : "node";
    if (plan->problem.spare == 1)
        buffer_format(out, "%s with any one %s down", lead, what);
    else if (plan->problem.spare > 1)
        buffer_format(out, "%s with any %u %ss down", lead, plan->problem.spare, what);
}

static void add_worst(struct buffer *out, const struct plan *plan, struct arena *arena)
{
    size_t count = 0;
    worst_names(plan, &count, arena);
    if (count > 0)
        buffer_format(out, " The worst to lose %s %s.", count > 1 ? "are" : "is",
                      worst_words(plan, arena));
}

static void add_growth(struct buffer *out, const struct plan *plan, const char *before_spare)
{
    double growth = plan->growth;
    if (growth == 2)
        buffer_format(out, " with twice the %s", demand_words(plan).text);
    else if (growth > 2)
        buffer_format(out, " with %g times the %s", growth, demand_words(plan).text);
    else if (growth != 1)
        buffer_format(out, " with %s%% more %s", growth_words(growth).text,
                      demand_words(plan).text);
    add_spare(out, plan, *before_spare || growth == 1 ? before_spare : " and");
}

static void add_no_purchase(struct buffer *out, const struct plan *plan, struct arena *arena)
{
    buffer_format(out, plan->purchase.proved ? "No purchase %s" : "No purchase was found that %s",
                  goal_words(plan));
    buffer_add(out, plan->schedule.count > 1 ? " in the last period" : "");
    add_growth(out, plan, "");
    buffer_format(out, ".%s", shortfall_words(plan, arena));
    if (plan->schedule.missed < plan->schedule.count)
        buffer_format(out, " The schedule serves the periods that it can. %s",
                      schedule_words(plan, arena));
}

static void add_best_for_budget(struct buffer *out, const struct plan *plan, struct arena *arena)
{
    size_t figure = plan->planned.never_started > 0 ? figure_count(plan) - 1 : main_figure(plan);
    buffer_format(out, "%sThat is the best that the budget buys", spending_words(plan, arena));
    add_growth(out, plan, "");
    buffer_add(out, plan->problem.target_count && !plan->feasible ? ", and it falls short" : "");
    if (plan->planned.never_started == 0 && !problem_has_aim(&plan->problem) &&
        plan->problem.settings.mode != MODE_FILL) {
        buffer_format(out, ". Mean wait: %s.",
                      human_metric(plan->planned.wait_mean_s, UNIT_SECONDS).text);
        if (isfinite(plan->planned.turnaround_s))
            buffer_format(out, " From submitting a job to its end: %s.",
                          human_duration(plan->planned.turnaround_s).text);
        return;
    }
    buffer_format(
        out, ". %s: %s.", plain_figure_name(plan, figure),
        human_metric(figure_value(plan, figure, &plan->planned), figure_at(plan, figure).unit)
            .text);
}

static void add_purchase(struct buffer *out, const struct plan *plan, struct arena *arena)
{
    const struct trial *bought = plan->purchase.plan;
    if (!bought) {
        add_no_purchase(out, plan, arena);
    } else if (plan->schedule.count > 0) {
        buffer_add(out, schedule_words(plan, arena));
    } else if (plan->problem.best_for_budget) {
        add_best_for_budget(out, plan, arena);
    } else {
        if (bought == plan->purchase.today && bought->cost == 0)
            buffer_add(out, "Buy nothing: today's cluster ");
        else
            buffer_format(out, "%sThe cluster then ", spending_words(plan, arena));
        buffer_add(out, goal_words(plan));
        add_growth(out, plan, ", even");
        buffer_add(out, ".");
    }
    if (bought)
        add_worst(out, plan, arena);
    if (bought && plan_allows_any_wait(plan))
        buffer_add(out, " No target limits how long jobs wait; add one such as 'wait_s.p95<=2h'.");
}

/* The first figure that the change moves, with the jobs that never start before the rest. */
static void add_gain(struct buffer *out, const struct plan *plan)
{
    size_t last = figure_count(plan) - 1;
    for (size_t turn = 0; turn <= last; turn++) {
        size_t i = turn == 0 ? last : turn - 1;
        struct plan_figure figure = figure_at(plan, i);
        struct human before = human_metric(figure_value(plan, i, &plan->today), figure.unit);
        struct human after = human_metric(figure_value(plan, i, &plan->planned), figure.unit);
        if (!same_text(before.text, after.text)) {
            buffer_format(out, "%s %s from %s to %s. ",
                          i == last ? "The jobs that never start" : figure.name,
                          i == last ? "go" : "goes", before.text, after.text);
            return;
        }
    }
    buffer_format(out, "The same jobs book %s of the GPUs in place of %s. ",
                  human_percent(plan->planned.allocated).text,
                  human_percent(plan->today.allocated).text);
}

static void add_tuning(struct buffer *out, const struct plan *plan, struct arena *arena)
{
    const struct tuning *tuning = &plan->tuning;
    size_t changes = 0;
    for (size_t i = 0; i < tuning->option_count; i++) {
        const struct sharing_option *option = &tuning->options[i];
        if (option->is_best && !option->is_today)
            buffer_format(out, "%s %s to %s", changes++ ? "," : "Switch",
                          tuning->pools.items[option->pool].name, option->sharing);
    }
    buffer_add(out, changes
                        ? ". "
                        : "Keep today's sharing: no other that was tried does clearly better. ");
    if (changes > 0)
        add_gain(out, plan);
    if (plan->feasible)
        buffer_format(out, "With nothing bought, the cluster %s", goal_words(plan));
    else if (plan->problem.target_count > 0)
        buffer_add(out, "Without buying, the cluster still falls short");
    else
        buffer_add(out, "Without buying, some jobs still never start");
    if (plan->feasible)
        add_growth(out, plan, ", even");
    buffer_add(out, ".");
    add_worst(out, plan, arena);
}

static void add_snapshot(struct buffer *out, const struct plan *plan, struct arena *arena)
{
    buffer_add(out, repack_words(plan, arena));
    if (plan->planned.never_started > 0) {
        buffer_add(out, " There is no room for ");
        add_counted(out, plan->planned.never_started, "pod");
        add_growth(out, plan, "");
        buffer_add(out, "; --add finds what to buy.");
    }
    add_worst(out, plan, arena);
}

const char *answer_words(const struct plan *plan, struct arena *arena)
{
    SCOPED(buffer) text = {0};
    buffer_add(&text, mismatch_words(plan, arena));
    buffer_add(&text, suspended_words(plan, arena));
    if (plan->request.offers)
        add_purchase(&text, plan, arena);
    else if (plan->request.tune)
        add_tuning(&text, plan, arena);
    else
        add_snapshot(&text, plan, arena);
    if (plan->findings.answer)
        buffer_format(&text, " %s", plan->findings.answer);
    buffer_add(&text, best_remedy_words(plan, arena));
    return arena_text(arena, buffer_text(&text));
}

const char *other_words(const struct plan *plan, const struct offers *offers,
                        const struct other_purchase *other, struct arena *arena)
{
    if (!other->found)
        return other->proved ? "no purchase would do" : "no purchase was found";
    if (other->cost == 0 && counts_nodes(offers, &other->counts) == 0)
        return "nothing need be bought";
    return arena_format(arena, "it would take %s, for %s an hour",
                        counts_words(offers, &other->counts, arena),
                        plan_money(plan, other->cost / PRICE_UNIT).text);
}

const char *growth_mode_name(enum growth_mode mode)
{
    return mode == GROWTH_CLONE ? "clone" : "independent";
}

const char *headroom_words(const struct plan *plan, struct arena *arena)
{
    const struct headroom *headroom = &plan->headroom;
    SCOPED(buffer) text = {0};
    buffer_add(&text, "Today's cluster");
    add_spare(&text, plan, ",");
    buffer_add(&text, plan->problem.spare > 0 ? ", " : " ");
    if (isnan(headroom->holds_to))
        buffer_add(&text, "already falls short, without any growth.");
    else if (isnan(headroom->misses_at))
        buffer_format(&text, "still %s at %g times the %s, the most tried.", goal_words(plan),
                      headroom->holds_to, demand_words(plan).text);
    else
        buffer_format(&text, "first falls short at %s%% more %s (--growth %g).",
                      growth_words(headroom->misses_at).text, demand_words(plan).text,
                      headroom->misses_at);
    return arena_text(arena, buffer_text(&text));
}

const char *verified_words(const struct plan *plan, struct arena *arena)
{
    const struct plan_problem *problem = &plan->problem;
    const struct settings *settings = &plan->verified.result.settings;
    SCOPED(buffer) text = {0};
    buffer_add(&text, "Each figure is from a full simulation of ");
    if (problem->extension)
        buffer_format(&text, "the %s%s", problem->extension->demand,
                      plan_has_jobs(plan) ? " and " : "");
    if (plan_has_jobs(plan))
        add_counted(&text, (double)problem->cases[0].workload->count, "job");
    buffer_format(&text, " under %s", settings->policy->name);
    if (settings->mode == MODE_FILL)
        buffer_add(&text, ", all placed at once");
    else
        buffer_format(&text, " and the %s queue", settings_queue(settings));
    if (problem->case_count > 1)
        buffer_format(&text, "; targets are judged by the worst of %zu seeds", problem->case_count);
    if (problem->spare > 0)
        buffer_format(&text, "%s with all nodes up and with the worst down",
                      problem->case_count > 1 ? "," : "; targets are judged");
    buffer_add(&text, ".");
    return arena_text(arena, buffer_text(&text));
}
