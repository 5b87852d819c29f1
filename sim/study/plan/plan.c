#include "study/plan/plan.h"

/* One run with every kind of node shows which metrics exist, and what the mode comes to. */
static bool check_targets(struct plan *plan, struct error *err)
{
    struct plan_problem *problem = &plan->request.problem;
    SCOPED(cluster) one_of_each = {0};
    SCOPED(plan_run) run = {0};
    if (plan->request.offers)
        offers_one_of_each(plan->request.offers, &one_of_each);
    else
        cluster_copy(&one_of_each, problem->inputs.cluster);
    bool ok = plan_run(problem, &one_of_each, (struct run_choice){0}, &run, err);
    for (size_t i = 0; ok && i < problem->target_count; i++)
        ok = target_check(&problem->targets[i], &run.result.metrics, err);
    plan->problem = *problem;
    plan->problem.settings.mode = run.result.settings.mode;
    return ok;
}

static bool buy(struct plan *plan, struct error *err)
{
    struct purchase *purchase = &plan->purchase;
    if (!purchase_find(&plan->problem, plan->request.offers, purchase, err))
        return false;
    const struct trial *shown = purchase->plan ? purchase->plan : purchase->oversupply;
    plan->today = purchase->today->verdict;
    plan->planned = shown->verdict;
    counts_cluster(plan->request.offers, &shown->counts, &plan->cluster);
    return true;
}

static bool tune(struct plan *plan, struct error *err)
{
    if (!tuning_find(&plan->problem, plan->request.strategies, &plan->tuning, err))
        return false;
    plan->today = plan->tuning.today;
    plan->planned = plan->tuning.best.verdict;
    pools_cluster(&plan->tuning.pools, plan->tuning.best.choices, &plan->cluster);
    return true;
}

static bool keep_as_it_is(struct plan *plan, struct error *err)
{
    struct evaluation_options options = {.threads = plan->problem.threads};
    cluster_copy(&plan->cluster, plan->problem.inputs.cluster);
    bool ok = plan_evaluate(&plan->problem, &plan->cluster, options, &plan->today, err);
    plan->planned = plan->today;
    return ok;
}

static bool work_out(struct plan *plan, struct error *err)
{
    const struct plan_request *request = &plan->request;
    const struct run_inputs *inputs = &request->problem.inputs;
    if (!check_targets(plan, err) ||
        !cases_grow(&plan->grown, &request->problem, request->growth, err))
        return false;
    plan->problem.cases = plan->grown.cases;

    bool found = request->offers ? buy(plan, err)
                 : request->tune ? tune(plan, err)
                                 : keep_as_it_is(plan, err);
    plan->feasible = plan->planned.met;
    return found &&
           plan_run(&plan->problem, &plan->cluster, (struct run_choice){0}, &plan->verified, err) &&
           (inputs->cluster->count == 0 || plan_allows_any_wait(plan) ||
            headroom_find(&request->problem, &plan->headroom, err)) &&
           (!inputs->running || repack_find(inputs, &plan->repack, err));
}

struct plan *plan_new(const struct plan_request *request, struct error *err)
{
    struct plan *plan = allocate(1, sizeof *plan);
    plan->request = *request;
    if (work_out(plan, err))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    plan_run_release(&plan->verified);
    cluster_release(&plan->cluster);
    repack_release(&plan->repack);
    tuning_release(&plan->tuning);
    purchase_release(&plan->purchase);
    cases_release(&plan->grown);
    free(plan);
}

bool plan_allows_any_wait(const struct plan *plan)
{
    const struct settings *settings = &plan->problem.settings;
    return plan->problem.target_count == 0 && settings->mode != MODE_FILL &&
           queue_traits_of(settings->queue).keeps_jobs;
}

double plan_total_cost(const struct plan *plan)
{
    double total = 0;
    for (size_t n = 0; n < plan->cluster.count; n++) {
        const struct node_facts *facts = &plan->cluster.facts[n];
        total += facts->has_cost ? round(facts->cost_per_hour * PRICE_UNIT) : (double)NAN;
    }
    return plan->feasible ? total / PRICE_UNIT : (double)NAN;
}

double plan_cost_per_requested_gpu_hour(const struct plan *plan)
{
    double gpus = plan->planned.gpus * plan->planned.requested;
    return gpus > 0 ? plan_total_cost(plan) / gpus : (double)NAN;
}

double plan_gap(const struct plan *plan)
{
    const struct trial *bought = plan->purchase.plan;
    double bound = plan->purchase.bound.cost;
    if (bought && bought->cost == bound)
        return 0;
    return bought && bound > 0 ? (bought->cost - bound) / bound : (double)NAN;
}

enum metric_unit plan_unit(const struct plan *plan, size_t target)
{
    const struct metric *metric =
        metrics_find(&plan->verified.result.metrics, plan->problem.targets[target].metric);
    return metric ? metric->unit : UNIT_NUMBER;
}
