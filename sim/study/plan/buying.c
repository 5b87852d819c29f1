#include "study/plan/buying.h"

#include "base/parallel.h"
#include "study/plan/limits.h"
#include "study/plan/usable.h"

static bool check_rents(const struct cluster *today, struct error *err)
{
    for (size_t n = 0; n < today->count; n++)
        if (today->facts[n].per_use && !today->facts[n].has_cost)
            return fail_at(err, (struct origin){today->source.path, today->facts[n].line},
                           "cost_per_hour",
                           "'%s' is rented but has none, so buying cannot be weighed against it; "
                           "give it one",
                           today->facts[n].row_name);
    return true;
}

static void note_part_racks(const struct cluster *types, struct notices *notices)
{
    for (const struct node_facts *facts = types->facts; facts < types->facts + types->count;
         facts++)
        if (facts->per_rack && facts->has_max_count && facts->max_count % facts->per_rack)
            notices_add(notices, "PerRack",
                        "the max_count of %.60s is %u nodes, which allows %u whole racks of %u; if "
                        "it counts racks, multiply it by per_rack",
                        facts->row_name, facts->max_count, facts->max_count / facts->per_rack,
                        facts->per_rack);
}

static bool choose_offers(struct plan *plan, struct error *err)
{
    const struct calendar *calendar = &plan->request.calendar;
    if (!offers_keep_usable(&plan->problem, plan->offered, &plan->orderable, &plan->notices, err))
        return false;
    plan->usable = plan->orderable;
    if (calendar->count > 0) {
        calendar_cluster(calendar, plan->offered->today, calendar->count - 1, &plan->last_cluster);
        calendar_offers(calendar, &plan->orderable, calendar->count - 1, &plan->last_cluster,
                        &plan->usable);
        plan->problem.inputs.cluster = &plan->last_cluster;
        plan->problem.inputs.all_periods = plan->offered->today;
    }
    offers_set_limits(&plan->usable, &plan->problem);
    return true;
}

/* What the budget does not pay for would have no end, so it is left out. */
static bool buy_the_best(struct plan *plan, struct error *err)
{
    purchase_release(&plan->purchase);
    plan->problem.best_for_budget = true;
    plan->other_growth = (struct other_purchase){0};
    if (!choose_offers(plan, err))
        return false;
    for (size_t i = 0; i < plan->usable.count; i++) {
        struct offer *offer = &plan->usable.items[i];
        if (plan->usable.limits[LIMIT_BUDGET].each[i] > 0 ||
            (!offer->facts.per_use && offer_is_limited(offer)))
            continue;
        offer->supply = 0;
        notices_add(&plan->notices, "OutsideBudget",
                    "%.60s is left out of the best for the budget, which does not pay for it",
                    offer->name);
    }
    return purchase_find(&plan->problem, &plan->usable, &plan->purchase, err);
}

static bool find_schedule(struct plan *plan, struct error *err)
{
    struct schedule_inputs inputs = {&plan->request.calendar, &plan->base,
                                     plan->request.growth,    &plan->orderable,
                                     plan->purchase.plan,     purchase_tolerance(&plan->purchase)};
    return inputs.calendar->count == 0 || schedule_find(&inputs, &plan->schedule, err);
}

static bool find_binding_limits(struct plan *plan, struct error *err)
{
    return limit_effects_find(&plan->purchase, plan->limits, err);
}

static bool find_remedies(struct plan *plan, struct error *err)
{
    const struct calendar *calendar = &plan->request.calendar;
    if (plan->request.answer_only || (plan->purchase.plan && plan->purchase.plan->cost == 0))
        return true;
    struct plan_problem asked = plan->problem;
    asked.stage = "changes that cost nothing";
    FREED struct offers *all = duplicate(plan->offered, 1, sizeof *all);
    if (calendar->count > 0)
        calendar_offers(calendar, plan->offered, calendar->count - 1, &plan->last_cluster, all);
    /* A repack is of today's nodes, which the last period may not have. */
    return remedies_find(&asked, all, &plan->purchase, calendar->count ? NULL : &plan->repack,
                         &plan->remedies, err);
}

static bool find_other_growth(struct plan *plan, struct error *err)
{
    struct plan_problem other = plan->base;
    if (plan->growth == 1 || !growth_mode_matters(&other) || plan->request.answer_only)
        return true;
    other.growth_mode = other.growth_mode == GROWTH_CLONE ? GROWTH_INDEPENDENT : GROWTH_CLONE;
    other.case_count = plan->request.other_mode_cases;
    other.inputs.cluster = plan->problem.inputs.cluster;
    other.inputs.all_periods = plan->problem.inputs.all_periods;
    other.stage = "the other growth mode";
    struct grown_cases grown;
    bool ok = cases_grow(&grown, &other, plan->growth, err);
    other.cases = grown.cases;
    const struct trial *bought = plan->purchase.plan;
    if (ok && bought && plan->request.calendar.count > 0) {
        size_t nodes = counts_units(&plan->usable, &bought->counts);
        struct search_start start = {bought->counts, .step = (uint32_t)(nodes / 8 + 1)};
        ok = purchase_find_near(&other, &plan->usable, &start, &plan->other_growth, err);
    } else if (ok) {
        ok = purchase_find_other(&other, &plan->usable, &plan->other_growth, err);
    }
    cases_release(&grown);
    return ok;
}

/* Each only reads the purchase, and fills a part of the plan of its own. */
static bool (*const questions[])(struct plan *, struct error *) = {
    find_schedule, find_binding_limits, find_remedies, find_other_growth};

struct asking {
    struct plan *plan;
    struct error errors[COUNT_OF(questions)];
};

static bool ask(void *context, size_t index)
{
    struct asking *asking = context;
    return questions[index](asking->plan, &asking->errors[index]);
}

/* A schedule is a chain of small searches that leaves threads idle, so the other questions are
 * asked beside it. That is only where they need no lower bound, as GLPK keeps global state. */
static bool ask_questions(struct plan *plan, struct error *err)
{
    struct asking asking = {.plan = plan};
    bool beside =
        plan->request.calendar.count > 0 && plan->purchase.plan && !plan_is_small(&plan->problem);
    if (parallel_for(COUNT_OF(questions), beside ? plan->problem.threads : 1, ask, &asking))
        return true;
    for (size_t i = COUNT_OF(questions); i-- > 0;)
        *err = asking.errors[i].kind == ERROR_NONE ? *err : asking.errors[i];
    return false;
}

static bool find_purchase(struct plan *plan, struct error *err)
{
    struct purchase *purchase = &plan->purchase;
    bool may_spend_all = plan->problem.budget > 0 && plan->request.calendar.count == 0;
    if (may_spend_all && !problem_has_aim(&plan->problem))
        return buy_the_best(plan, err);
    if (!choose_offers(plan, err) || !purchase_find(&plan->problem, &plan->usable, purchase, err) ||
        !ask_questions(plan, err))
        return false;
    if (plan->schedule.count == 0)
        return purchase->plan || !may_spend_all || !plan->limits[LIMIT_BUDGET].binds ||
               buy_the_best(plan, err);
    const struct other_purchase *end =
        &plan->schedule.periods[plan->schedule.count - 1].cases[CASE_EXPECTED].nodes;
    return (!purchase->plan && !end->found) || purchase_adopt(purchase, &end->counts);
}

bool plan_buy(struct plan *plan, struct error *err)
{
    struct purchase *purchase = &plan->purchase;
    plan->offered = plan->request.offers;
    plan->request.offers = &plan->usable;
    note_part_racks(plan->request.types, &plan->notices);
    if (!check_rents(plan->offered->today, err) ||
        !limits_check(&plan->problem, plan->offered->today, err) ||
        !limits_check(&plan->problem, plan->request.types, err) || !find_purchase(plan, err))
        return false;
    const struct trial *shown = purchase->plan ? purchase->plan : purchase->oversupply;
    plan->problem.critical = purchase->problem.critical;
    plan->today = purchase->today->verdict;
    plan->planned = shown->verdict;
    plan->worst = purchase->worst;
    purchase->worst = (struct worst_outage){0};
    counts_cluster(&plan->usable, &shown->counts, &plan->cluster);
    struct blame_inputs inputs = {&plan->problem, &plan->cluster, &plan->worst,
                                  &plan->usable,  plan->offered,  &shown->counts};
    if (!purchase->plan)
        return blame_find(&inputs, &plan->blame, err);
    return plan->request.answer_only || purchase->plan->cost == 0 || !plan->planned.met ||
           plan->problem.best_for_budget || plan_allows_any_wait(plan) ||
           sensitivity_find(&plan->base, plan->growth, purchase, &plan->sensitivity, err);
}
