/* What a plan takes for granted that could change the decision. */
#include "study/run/report/assumptions.h"
#include "input/values/units.h"
#include "model/daemons.h"
#include "model/speed/speeds.h"
#include "study/plan/limits.h"
#include "study/plan/report/finance.h"
#include "study/plan/report/words.h"

#include <ctype.h>

struct assumptions {
    const struct plan *plan;
    struct arena *arena;
    const char **items;
    size_t count;
};

__attribute__((format(printf, 2, 3))) static void assume(struct assumptions *list,
                                                         const char *format, ...)
{
    SCOPED(buffer) text = {0};
    BUFFER_FORMAT_REST(&text, format);
    ensure(list->count < MAX_ASSUMPTIONS);
    list->items[list->count++] = arena_text(list->arena, text.text);
}

static bool is_one_replay(const struct plan *plan)
{
    const struct settings *settings = &plan->problem.settings;
    return plan->base.case_count == 1 && growth_mode_matters(&plan->base) && !settings->vary &&
           !settings->steady_ms &&
           !same_text(plan->base.cases[0].workload->source.format, "generator");
}

static void assume_growth(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    if (!growth_mode_matters(&plan->base) ||
        (plan->growth == 1 && isnan(plan->headroom.holds_to)) ||
        (plan->growth == 1 && plan->headroom.count == 0))
        return;
    int64_t cycle_ms = growth_cycle_ms(plan->base.cases[0].workload);
    if (metrics_value(&plan->verified.result.metrics, "held_s.by_cause.limit") > 0)
        assume(list, "Limits do not grow: a copy has its original's user, account and QOS, so "
                     "limits hold back part of the growth. If it comes from new users, or limits "
                     "will rise, raise them with --system-option, or the plan may be too small.");
    if (plan->problem.growth_mode == GROWTH_CLONE)
        assume(list, "Growth copies jobs, and each copy arrives with its original, so bursts grow "
                     "too. For further users who come at their own times, give --growth-mode "
                     "independent.");
    else if (cycle_ms)
        assume(list,
               "Growth is further users with the same habits: copies of the jobs are moved by "
               "whole %s and up to an hour, at random. More --seeds make the plan safer.",
               cycle_ms > DAY_MS ? "weeks" : "days");
    else
        assume(list, "Growth is further users: copies of the jobs are moved by a random time. The "
                     "jobs span under two days, so any daily peak is smoothed away. More --seeds "
                     "make the plan safer.");
}

static void assume_failures(struct assumptions *list)
{
    const struct plan_problem *problem = &list->plan->problem;
    if (outages_are_sampled(list->plan))
        assume(list, "The worst nodes to lose are among the %zu sets that were tried.",
               list->plan->worst.tried);
    if (!problem->spare && !problem->inputs.events && !problem->settings.mean_up_ms)
        assume(list, "No node fails; --spare 1 plans for the loss of any one.");
}

static void assume_elastic(struct assumptions *list)
{
    const struct metrics *metrics = &list->plan->verified.result.metrics;
    double waiting = metrics_value(metrics, "elastic.members_waiting");
    double size = metrics_value(metrics, "elastic.mean_size");
    if (has_target_on(list->plan, "elastic."))
        return;
    if (waiting > 0)
        assume(list,
               "An elastic job may stay at its minimum: here such jobs end %s member%s short. "
               "--target 'elastic.members_waiting<=0' makes room for all.",
               human_count(waiting).text, plural(waiting));
    else if (size < 1)
        assume(list,
               "An elastic job may run small, and so for longer: here such jobs have %s of their "
               "full size on average. A target on elastic.mean_size asks for more.",
               human_percent(size).text);
}

enum { MAX_TYPES_NAMED = 4 };

struct named_types {
    struct buffer names;
    size_t count;
};

static void named_types_release(struct named_types *types)
{
    buffer_release(&types->names);
}

static void name_type(struct named_types *types, const char *name)
{
    if (types->count < MAX_TYPES_NAMED)
        buffer_format(&types->names, "%s%s", types->count ? ", " : "", name);
    else if (types->count == MAX_TYPES_NAMED)
        buffer_add(&types->names, " and more");
    types->count++;
}

static void assume_racks(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    const struct offers *offers = plan->offered;
    const char *spare_level = plan->problem.spare_level;
    bool spare_racks = spare_level && same_any_case(spare_level, LEVEL_RACK);
    bool racks_matter = spare_racks || topology_level(&plan->problem.settings.topology, LEVEL_RACK);
    SCOPED(named_types) racked = {0}, single = {0}, joining = {0};
    const char *level = LEVEL_RACK;
    bool rented = false;
    for (size_t i = 0; i < offers->count; i++) {
        const struct offer *offer = &offers->items[i];
        if (offer->hardware != i)
            continue;
        if (offer->facts.per_rack)
            name_type(&racked, arena_format(list->arena, "%u for %s", offer->nodes, offer->name));
        else if (!offer->own_racks && offer->facts.rack)
            name_type(&joining,
                      arena_format(list->arena, "%s into %s", offer->name, offer->facts.rack));
        else
            name_type(&single, offer->name);
        level = offer->rack_level ? offer->rack_level : level;
        rented |= offer->facts.per_rack && offer->facts.per_use;
    }
    if (racked.count)
        assume(list,
               "Nodes come in racks of %s, each a %s of its own. Price, power and max_count are "
               "for single nodes%s.",
               racked.names.text, level, rented ? ", which are rented one by one" : "");
    if (single.count && racks_matter)
        assume(list,
               "With no per_rack, each new node of %s is a rack by itself: no job can have two of "
               "them within one rack%s.",
               single.names.text, spare_racks ? ", and losing a rack loses only one" : "");
    if (joining.count && racks_matter)
        assume(list,
               "All new nodes of a type go into its one rack (%s), however many there are; "
               "per_rack buys them in racks.",
               joining.names.text);
}

static void assume_spare_domains(struct assumptions *list)
{
    const struct plan_problem *problem = &list->plan->problem;
    const struct topology *topology = &problem->settings.topology;
    const struct cluster *today = problem->inputs.cluster;
    if (!problem->spare_level || !problem->spare)
        return;
    uint32_t number = topology_level(topology, problem->spare_level);
    const char *level = number ? topology->levels[number - 1] : problem->spare_level;
    size_t lacking = 0;
    for (size_t node = 0; node < today->count; node++)
        lacking += !node_level_value(today, node, level).start;
    if (lacking)
        assume(list,
               "No %s is known for %s of today's nodes, so the spares do not cover their failing "
               "together.",
               level, human_count((double)lacking).text);
}

static void assume_as_in_a_run(struct assumptions *list)
{
    const struct result *run = &list->plan->verified.result;
    unsigned own = ASSUMES_SAME_SPEED | (list->plan->request.tune ? ASSUMES_FREE_SHARING : 0);
    for (unsigned each = 1; each < ASSUMPTIONS_END; each *= 2)
        if (run_assumptions(run) & ~own & each)
            assume(list, "%c%s.", toupper((unsigned char)assumption_text((enum assumption)each)[0]),
                   assumption_text((enum assumption)each) + 1);
    double evicted = metrics_value(&run->metrics, "jobs.preempted");
    if (evicted > 0 && !judges_evictions(list->plan))
        assume(
            list,
            "A wait ends at a job's first start, though jobs are evicted later (%s), and take %s "
            "on average to finish; a target on turnaround_s.mean counts that.",
            human_count(evicted).text,
            human_duration(metrics_value(&run->metrics, "turnaround_s.mean")).text);
}

static void assume_snapshot(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    const struct workload *workload = plan->base.cases[0].workload;
    size_t endless = 0;
    for (size_t j = 0; j < workload->count; j++)
        endless += workload->jobs[j].flags & JOB_IN_PLACE && workload->jobs[j].request.gpus &&
                   workload->jobs[j].duration_ms == TIME_ENDLESS;
    if (endless > 0 && plan->problem.settings.mode != MODE_FILL)
        assume(list, "Running GPU jobs with no duration (%s) never end.",
               human_count((double)endless).text);
    if (plan->request.tied_pods > 0)
        assume(list,
               "Running pods with no GPU that no node on offer could take (%s) go down with "
               "their node, and do not grow.",
               human_count((double)plan->request.tied_pods).text);
    if (plan->request.pending_pods > 0)
        assume(list,
               "Pending pods (%s) are demand, and must start. To leave them out, dump the pods "
               "with --field-selector status.phase=Running.",
               human_count((double)plan->request.pending_pods).text);
    if (plan->purchase.plan && plan->purchase.plan != plan->purchase.today &&
        workload_has_daemons(workload))
        assume(list, "New nodes run no DaemonSet pods; take what those need off their CPU and "
                     "memory in --add.");
}

/* A blank in a price list is more often left out than endless. */
static void assume_host_limits(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    const struct workload *workload = plan->problem.cases[0].workload;
    bool cpu = false, memory = false;
    for (size_t j = 0; j < workload->count; j++) {
        const struct job *job = &workload->jobs[j];
        cpu |= job->request.cpu_milli && !(job->flags & JOB_IN_PLACE);
        memory |= job->request.memory_mib && !(job->flags & JOB_IN_PLACE);
    }
    for (size_t i = 0; plan->purchase.plan && i < plan->request.offers->count; i++) {
        const struct offer *offer = &plan->request.offers->items[i];
        bool unified = offer->spec.device_spec_count && device_is_unified(offer->spec.devices);
        bool any_cpu = cpu && offer->spec.cpu_milli == PS_UNLIMITED;
        bool any_memory = memory && offer->spec.memory_mib == PS_UNLIMITED && !unified;
        if (plan->purchase.plan->counts.counts[i] > 0 && (any_cpu || any_memory)) {
            assume(list, "%s has all the %s that jobs ask for, as --add gives it none.",
                   offer->name,
                   !any_memory ? "CPU"
                   : any_cpu   ? "CPU and host memory"
                               : "host memory");
            return;
        }
    }
}

/* More nodes can place the same jobs worse, so a plan on the edge may meet its targets by luck. */
static void assume_margin(struct assumptions *list)
{
    const struct purchase *purchase = &list->plan->purchase;
    for (size_t i = purchase->plan ? purchase->curve_count : 0; i-- > 0;) {
        const struct trial *larger = purchase->curve[i];
        if (larger->fixed > purchase->plan->fixed && list->plan->feasible &&
            !larger->verdict.enough) {
            assume(list,
                   "Jobs fall as they did here, for the margin is thin: %s, which is more, misses. "
                   "More --seeds, or a tighter target, give a safer plan.",
                   counts_words(list->plan->request.offers, &larger->counts, list->arena));
            return;
        }
    }
}

static void assume_rentals(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    const struct offers *offers = plan->request.offers;
    for (size_t i = 0; plan->purchase.plan && i < offers->count; i++) {
        const struct offer *offer = &offers->items[i];
        if (plan->purchase.plan->counts.counts[i] > 0 && offer->facts.per_use &&
            !offer->facts.interrupt_every_ms && ends_with(offer->name, "spot")) {
            assume(list, "%s is never interrupted, as it has no interrupt_every.", offer->name);
            break;
        }
    }
    double after_s = (double)plan->problem.settings.rent_after_ms / 1000;
    for (size_t t = 0; trials_rent(&plan->purchase.trials) && t < plan->problem.target_count; t++) {
        const struct target *target = &plan->problem.targets[t];
        if (starts_with(target->metric, "wait_s.") && !ends_with(target->metric, "mean") &&
            target->amount < after_s) {
            assume(list,
                   "Nothing is rented until a job has waited %s, by when it has missed the "
                   "target; a lower --rent-after may be cheaper.",
                   human_duration(after_s).text);
            break;
        }
    }
}

static void assume_money(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    const struct trial *bought = plan->purchase.plan;
    const struct offers *offers = plan->request.offers;
    bool priced = false, steady = true;
    for (size_t i = 0; bought && i < offers->count; i++) {
        priced |= bought->counts.counts[i] > 0 && offers->items[i].facts.has_price;
        steady &= !bought->counts.counts[i] || !offers->items[i].facts.interrupt_every_ms;
    }
    if (priced)
        assume(list,
               "A purchase price is spread evenly over its life, with no interest or resale, "
               "and %s.",
               plan->problem.settings.electricity > 0 ? "only new nodes' electricity is counted"
                                                      : "electricity is not counted");
    else if (bought && bought->fixed > 0)
        assume(list, "Added nodes are paid for around the clock, at the prices given.");
    if (bought && bought->rent > 0)
        assume(list,
               "Rented nodes are to be had when asked for, and moving data to them is free.%s",
               steady || plan->problem.settings.checkpoint_ms
                   ? ""
                   : " An interrupted job with no checkpoint begins again.");
    assume_rentals(list);
    if (plan->problem.budget > 0)
        assume(list,
               budget_is_hourly(plan->offered)
                   ? "The budget is for an hour, as no offer has a price; rent is outside it."
                   : "The budget is for purchase prices; rent and running costs are outside it.");
}

static void assume_periods(struct assumptions *list)
{
    const struct plan *plan = list->plan;
    const struct calendar *calendar = &plan->request.calendar;
    const struct cluster *today = plan->offered->today;
    bool timed = false, outlived = false;
    for (size_t i = 0; i < plan->usable.count; i++) {
        const struct node_facts *facts = &plan->usable.items[i].facts;
        timed |= facts->lead_time_ms > 0;
        outlived |=
            facts->life_ms && facts->life_ms < (int64_t)calendar->count * calendar->period_ms;
    }
    for (size_t n = 0; n < today->count; n++)
        timed |= today->facts[n].retires;
    if (calendar->count == 0 && timed)
        assume(list, "New nodes are there at once, and none retires after the workload ends; "
                     "--periods plans for lead times and retirements.");
    if (calendar->count > 0)
        assume(list,
               "Each period is like the workload, with %s more %s than the one before. A "
               "node counts only in periods that it serves whole%s, and prices stay as they are.",
               human_percent(calendar->growth - 1).text, demand_words(plan).text,
               outlived ? ", even past its life" : "");
}

size_t plan_assumptions(const struct plan *plan, const char *items[MAX_ASSUMPTIONS],
                        struct arena *arena)
{
    struct assumptions list = {plan, arena, items, 0};
    bool repack_only = !plan->request.offers && !plan->request.tune;
    if (!repack_only && plan_has_jobs(plan))
        assume(&list, "The future is like this workload, and jobs need all that they book.%s",
               is_one_replay(plan) ? " It is replayed once; --vary ties,arrivals makes the plan "
                                     "hold through chance too."
                                   : "");
    for (size_t i = 0; i < COUNT_OF(plan->findings.assumptions); i++)
        if (plan->findings.assumptions[i])
            assume(&list, "%s", plan->findings.assumptions[i]);
    assume_margin(&list);
    assume_growth(&list);
    if (chooses_between_models(plan))
        assume(&list, "A job lasts as long on every GPU model; --speeds says otherwise.");
    if (plan->problem.inputs.speeds && plan->problem.settings.mode != MODE_FILL)
        assume(&list, "Jobs run at the speeds of --speeds %s, wherever the policy %s puts them.",
               base_name(plan->problem.inputs.speeds->source.path),
               plan->problem.settings.policy->name);
    if (plan->row_order.open)
        assume(&list, "Jobs are placed in the order of their rows; another order can need more "
                      "nodes, or fewer.");
    if (!repack_only)
        assume_failures(&list);
    if (!repack_only)
        assume_as_in_a_run(&list);
    assume_elastic(&list);
    assume_snapshot(&list);
    assume_host_limits(&list);
    if (plan->request.offers) {
        assume_racks(&list);
        assume_spare_domains(&list);
        assume_money(&list);
        assume_periods(&list);
    }
    if (plan->request.tune)
        assume(&list,
               "Jobs that share a GPU %s, and isolation has no weight: only MIG and "
               "partitions keep tenants apart in hardware.",
               plan->problem.settings.slowdown ? "slow each other as --slowdown has it"
                                               : "run as fast as alone");
    return list.count;
}

void report_assumptions(const struct plan *plan, struct report *report)
{
    const char *items[MAX_ASSUMPTIONS];
    size_t count = plan_assumptions(plan, items, &report->arena);
    report_heading(report, count ? "This assumes" : "");
    for (size_t i = 0; i < count; i++)
        report_item(report, items[i]);
    report_caveats_briefly(report, 0, &plan->notices);
}
