#include "study/plan/schedule/schedule.h"

#include "base/parallel.h"
#include "study/plan/growth.h"
#include "study/plan/limits.h"

double case_growth(const struct calendar *calendar, enum growth_case which)
{
    static const double rates[] = {[CASE_EXPECTED] = 1, [CASE_LOW] = 0.5, [CASE_HIGH] = 1.5};
    return 1 + (calendar->growth - 1) * rates[which];
}

/* One period of one case, ready to be searched. It must not be moved. */
struct period_problem {
    struct plan_problem problem;
    struct cluster cluster;
    struct offers offers;
    struct grown_cases grown;
    double growth;
};

static void period_problem_release(struct period_problem *open)
{
    cases_release(&open->grown);
    cluster_release(&open->cluster);
}

static bool open_period(const struct schedule_inputs *inputs, size_t period, enum growth_case which,
                        struct period_problem *open, struct error *err)
{
    open->problem = *inputs->base;
    open->growth = inputs->growth * pow(case_growth(inputs->calendar, which), (double)period);
    calendar_cluster(inputs->calendar, inputs->base->inputs.cluster, period, &open->cluster);
    calendar_offers(inputs->calendar, inputs->offers, period, &open->cluster, &open->offers);
    offers_set_limits(&open->offers, &open->problem);
    bool ok = cases_grow(&open->grown, inputs->base, open->growth, err);
    open->problem.inputs.cluster = &open->cluster;
    open->problem.inputs.all_periods = inputs->base->inputs.cluster;
    open->problem.cases = open->grown.cases;
    open->problem.critical = NULL;
    open->problem.stage =
        which == CASE_EXPECTED ? "each period in turn" : "lower and higher growth";
    return ok;
}

/* The cheapest addition to `before`; within `most`, if that is given and will do. */
static bool plan_period(struct period_problem *open, const struct node_counts *before,
                        const struct node_counts *most, struct other_purchase *found,
                        struct error *err)
{
    struct offers *offers = &open->offers;
    offers->least = counts_of_kind(offers, before, false);
    size_t nodes = open->cluster.count + counts_units(offers, &offers->least);
    struct search_start start = {*before, (uint32_t)(nodes / 16 + 1), .each_offer = true};
    if (most) {
        FREED struct offers *within = duplicate(offers, 1, sizeof *within);
        for (size_t i = 0; i < within->count; i++)
            if (!within->items[i].facts.per_use)
                within->most.counts[i] = MAX(most->counts[i], within->least.counts[i]);
        if (!purchase_find_near(&open->problem, within, &start, found, err))
            return false;
    }
    return (most && found->found) || purchase_find_near(&open->problem, offers, &start, found, err);
}

static double total_cost(const struct planned_period *periods, size_t count, size_t *missed)
{
    double cost = 0;
    *missed = 0;
    for (size_t p = 0; p < count; p++) {
        cost += periods[p].cases[CASE_EXPECTED].nodes.cost;
        *missed += !periods[p].cases[CASE_EXPECTED].nodes.found;
    }
    return cost;
}

static bool plan_periods(const struct schedule_inputs *inputs, const struct node_counts *most,
                         struct planned_period *periods, struct error *err)
{
    struct node_counts before = {0};
    for (size_t p = 0; p < inputs->calendar->count; p++) {
        SCOPED(period_problem) open = {0};
        struct period_outcome *outcome = &periods[p].cases[CASE_EXPECTED];
        if (!open_period(inputs, p, CASE_EXPECTED, &open, err))
            return false;
        /* What the last period rents is a good guess at what this one does. */
        for (size_t i = 0; inputs->last && i < open.offers.count; i++)
            if (open.offers.items[i].facts.per_use && open.offers.items[i].supply > 0)
                before.counts[i] = inputs->last->counts.counts[i];
        if (!plan_period(&open, &before, most, &outcome->nodes, err))
            return false;
        outcome->growth = open.growth;
        periods[p].retired = inputs->base->inputs.cluster->count - open.cluster.count;
        periods[p].kw = cluster_amount(&open.cluster, LIMIT_POWER);
        before = outcome->nodes.counts;
    }
    return true;
}

/* Buying what is cheapest at each step can use up the power, or the money, that a later period
 * needs. If the steps end badly, a second schedule keeps, where it can, to what the last needs. */
static bool choose_periods(const struct schedule_inputs *inputs, struct schedule *schedule,
                           struct error *err)
{
    size_t count = schedule->count, missed = 0;
    if (!plan_periods(inputs, NULL, schedule->periods, err))
        return false;
    double cost = total_cost(schedule->periods, count, &schedule->missed);
    const struct other_purchase *end = &schedule->periods[count - 1].cases[CASE_EXPECTED].nodes;
    if (!inputs->last || (end->found && end->cost <= inputs->last->cost + inputs->tolerance))
        return true;
    FREED struct planned_period *guided = allocate(count, sizeof *guided);
    if (!plan_periods(inputs, &inputs->last->counts, guided, err))
        return false;
    double guided_cost = total_cost(guided, count, &missed);
    if (missed < schedule->missed || (missed == schedule->missed && guided_cost < cost)) {
        memcpy(schedule->periods, guided, count * sizeof *guided);
        schedule->missed = missed;
    }
    return true;
}

/* Finds the first missed period that each limit, lifted alone, would let be served. */
static bool find_limits_in_the_way(const struct schedule_inputs *inputs, struct schedule *schedule,
                                   struct error *err)
{
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        schedule->held_back[kind] = SIZE_MAX;
        for (size_t p = 0; p < schedule->count && schedule->held_back[kind] == SIZE_MAX; p++) {
            const struct other_purchase *had = &schedule->periods[p].cases[CASE_EXPECTED].nodes;
            if (had->found)
                continue;
            SCOPED(period_problem) open = {0};
            struct target targets[MAX_TARGETS];
            struct other_purchase without;
            if (!open_period(inputs, p, CASE_EXPECTED, &open, err))
                return false;
            if (!open.offers.limits[kind].given)
                break;
            open.offers.limits[kind].given = false;
            problem_lift(&open.problem, kind, targets);
            if (!plan_period(&open, &had->counts, NULL, &without, err))
                return false;
            schedule->held_back[kind] = without.found ? p : SIZE_MAX;
        }
    }
    return true;
}

static void place_orders(const struct schedule_inputs *inputs, struct schedule *schedule)
{
    const struct offers *offers = inputs->offers;
    struct node_counts had = {0};
    for (size_t p = 0; p < schedule->count; p++) {
        struct planned_period *period = &schedule->periods[p];
        struct node_counts owned =
            counts_of_kind(offers, &period->cases[CASE_EXPECTED].nodes.counts, false);
        for (size_t i = 0; i < offers->count; i++) {
            const struct offer *offer = &offers->items[i];
            if (owned.counts[i] > 0)
                period->kw +=
                    nodes_bought(offers, &owned, i) * node_amount(&offer->facts, LIMIT_POWER);
            if (owned.counts[i] > had.counts[i])
                schedule->periods[p - calendar_lead(inputs->calendar, offer)].order.counts[i] +=
                    owned.counts[i] - had.counts[i];
        }
        had = owned;
    }
}

/* The same orders under another growth. Only what is rented follows it. */
static bool try_case(const struct schedule_inputs *inputs, enum growth_case which,
                     struct schedule *schedule, struct error *err)
{
    schedule->periods[0].cases[which] = schedule->periods[0].cases[CASE_EXPECTED];
    for (size_t p = 1; p < schedule->count; p++) {
        SCOPED(period_problem) open = {0};
        struct period_outcome *cases = schedule->periods[p].cases;
        struct search_start start = {cases[CASE_EXPECTED].nodes.counts, 1, .as_it_is = true};
        if (!open_period(inputs, p, which, &open, err) ||
            !purchase_find_near(&open.problem, &open.offers, &start, &cases[which].nodes, err))
            return false;
        cases[which].growth = open.growth;
        start.as_it_is = false;
        start.step = (uint32_t)(counts_units(&open.offers, &start.counts) / 8 + 1);
        if (p + 1 == schedule->count &&
            !purchase_find_near(&open.problem, &open.offers, &start, &schedule->needed[which], err))
            return false;
    }
    return true;
}

struct case_task {
    const struct schedule_inputs *inputs;
    struct schedule *schedule;
    struct error errors[2];
};

static bool try_one_case(void *context, size_t index)
{
    struct case_task *task = context;
    return try_case(task->inputs, index ? CASE_HIGH : CASE_LOW, task->schedule,
                    &task->errors[index]);
}

bool schedule_find(const struct schedule_inputs *inputs, struct schedule *schedule,
                   struct error *err)
{
    size_t count = inputs->calendar->count;
    *schedule = (struct schedule){.periods = allocate(count, sizeof *schedule->periods),
                                  .count = count,
                                  .has_cases = count > 1 && inputs->calendar->growth > 1};
    if (!choose_periods(inputs, schedule, err) || !find_limits_in_the_way(inputs, schedule, err))
        return false;
    place_orders(inputs, schedule);
    struct case_task task = {.inputs = inputs, .schedule = schedule};
    if (!schedule->has_cases || parallel_for(2, inputs->base->threads, try_one_case, &task))
        return true;
    *err = task.errors[task.errors[0].kind == ERROR_NONE];
    return false;
}

void schedule_release(struct schedule *schedule)
{
    free(schedule->periods);
}
