#include "study/plan/plan.h"

#include "model/metrics/backtest.h"
#include "study/plan/buying.h"
#include "study/plan/limits.h"
#include "study/plan/spares/outages.h"

#define WIDE_GAP 0.25

/* Only the luck of a job's timing could meet it, so a search would add nodes in vain. */
static bool check_against_passes(const struct target *target, const struct result *result,
                                 struct error *err)
{
    const struct metric *metric = metrics_find(&result->metrics, target->metric);
    double delay_s = (double)result->pass_delay_ms / 1000;
    if (delay_s == 0 || !metric || metric->unit != UNIT_SECONDS ||
        !strstr(target->metric, "wait") || target_is_floor(target) || target->amount >= delay_s)
        return true;
    return fail(err,
                "--target: %.100s cannot be planned below %g s, as even on an idle cluster a job "
                "waits that long for Slurm's next pass; allow more, or give 'jobs.waited<=0'",
                target->metric, delay_s);
}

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
        ok = target_check(&problem->targets[i], &run.result.metrics, err) &&
             check_against_passes(&problem->targets[i], &run.result, err);
    plan->base = *problem;
    plan->base.settings.mode = run.result.settings.mode;
    plan->problem = plan->base;
    return ok;
}

static bool judge_planned(struct plan *plan, struct error *err)
{
    struct evaluation_options options = {
        .threads = plan->problem.threads, .effort = OUTAGES_ALL, .worst = &plan->worst};
    return plan_evaluate(&plan->problem, &plan->cluster, options, &plan->planned, err);
}

/* It begins again whenever the loss of some nodes shows its best to be worse than it seemed. */
static bool tune(struct plan *plan, struct error *err)
{
    struct tuning *tuning = &plan->tuning;
    for (;;) {
        if (!tuning_find(&plan->problem, plan->request.strategies, tuning, err))
            return false;
        pools_cluster(&tuning->pools, tuning->best.choices, &plan->cluster);
        if (!judge_planned(plan, err))
            return false;
        if (plan->planned.met == tuning->best.verdict.met)
            break;
        note_critical(&plan->problem, &plan->cluster, plan->worst.nodes, plan->worst.count,
                      &plan->arena);
        cluster_release(&plan->cluster);
        tuning_release(tuning);
    }
    return plan_evaluate(&plan->problem, plan->problem.inputs.cluster,
                         (struct evaluation_options){.threads = plan->problem.threads},
                         &plan->today, err);
}

static bool keep_as_it_is(struct plan *plan, struct error *err)
{
    cluster_copy(&plan->cluster, plan->problem.inputs.cluster);
    bool ok = judge_planned(plan, err);
    plan->today = plan->planned;
    return ok;
}

/* Today's cluster with today's jobs, where the plan is for others. */
static bool judge_now(struct plan *plan, struct error *err)
{
    return plan->base.inputs.cluster->count == 0 ||
           (plan->growth == 1 && plan->schedule.count == 0) ||
           plan_evaluate(&plan->base, plan->base.inputs.cluster,
                         (struct evaluation_options){.threads = plan->base.threads}, &plan->now,
                         err);
}

/* Today's cluster with the jobs as they were recorded. */
static bool run_backtest(struct plan *plan, struct error *err)
{
    const struct cluster *today = plan->base.inputs.cluster;
    if (today->count == 0 || plan->request.workload_differs ||
        !(metrics_value(&plan->verified.result.metrics, "recorded_wait_s.jobs") > 0))
        return true;
    SCOPED(plan_run) run = {0};
    struct run_choice choice = {.targets_only = true, .with_holds = true, .backtest = true};
    if (!plan_run(&plan->base, today, choice, &run, err))
        return false;
    const struct metrics *metrics = &run.result.metrics;
    for (size_t i = 0; i < metrics->count; i++)
        if (same_text(metrics->items[i].path[0], "backtest"))
            metrics_add(&plan->backtest, metrics->items[i]);
    const struct notice *differs = notices_find(&run.result.notices, RECORDED_WAITS_DIFFER);
    if (differs)
        notices_add(&plan->notices, differs->code, "%s", differs->message);
    return true;
}

static bool waits_have_no_limit(const struct plan_problem *problem)
{
    return !problem_has_aim(problem) && problem->settings.mode != MODE_FILL &&
           queue_traits_of(&problem->settings).keeps_jobs;
}

static bool look_further(struct plan *plan, struct error *err)
{
    const struct plan_request *request = &plan->request;
    if (request->answer_only || plan->schedule.count > 0)
        return true;
    plan->base.critical = plan->problem.critical;
    return (plan->base.inputs.cluster->count == 0 || waits_have_no_limit(&plan->problem) ||
            headroom_find(&plan->base, &plan->headroom, err)) &&
           (request->workload_differs || plan->problem.best_for_budget ||
            row_order_find(&plan->problem, &plan->cluster, &plan->planned,
                           request->offers ? &plan->purchase : NULL, &plan->row_order, err));
}

static bool work_out(struct plan *plan, struct error *err)
{
    const struct plan_request *request = &plan->request;
    const struct run_inputs *inputs = &request->problem.inputs;
    plan->growth = request->growth * calendar_last_growth(&request->calendar);
    if (!check_targets(plan, err) || !cases_grow(&plan->grown, &plan->base, plan->growth, err))
        return false;
    plan->problem.cases = plan->grown.cases;
    if (inputs->running &&
        !repack_find(inputs, &plan->problem.settings.topology, &plan->repack, err))
        return false;

    bool found = request->offers ? plan_buy(plan, err)
                 : request->tune ? tune(plan, err)
                                 : keep_as_it_is(plan, err);
    plan->feasible = plan->planned.met && plan->schedule.missed == 0;
    return found &&
           plan_run(&plan->problem, &plan->cluster, (struct run_choice){.with_holds = true},
                    &plan->verified, err) &&
           run_backtest(plan, err) && judge_now(plan, err) && look_further(plan, err) &&
           (!plan->problem.extension || plan->problem.extension->conclude(plan, err));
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
    metrics_release(&plan->backtest);
    blame_release(&plan->blame);
    schedule_release(&plan->schedule);
    remedies_release(&plan->remedies);
    sensitivity_release(&plan->sensitivity);
    cluster_release(&plan->last_cluster);
    row_order_release(&plan->row_order);
    worst_outage_release(&plan->worst);
    notices_release(&plan->notices);
    arena_release(&plan->arena);
    cluster_release(&plan->cluster);
    repack_release(&plan->repack);
    tuning_release(&plan->tuning);
    purchase_release(&plan->purchase);
    cases_release(&plan->grown);
    free(plan);
}

bool plan_allows_any_wait(const struct plan *plan)
{
    return waits_have_no_limit(&plan->problem) && !plan->problem.best_for_budget;
}

double plan_total_cost(const struct plan *plan)
{
    const struct result *run = &plan->verified.result;
    double total = plan->purchase.plan ? plan->purchase.plan->rent : 0;
    for (size_t n = 0; n < plan->cluster.count; n++) {
        const struct node_facts *facts = &plan->cluster.facts[n];
        double hourly = facts->per_use ? 0 : node_hourly_cost(facts);
        if (run->node_costs && run->run_hours > 0)
            hourly += (run->node_costs[n].electricity +
                       (plan->purchase.plan ? 0 : run->node_costs[n].rented)) /
                      run->run_hours;
        total += round(hourly * PRICE_UNIT);
    }
    return plan->feasible ? total / PRICE_UNIT : (double)NAN;
}

double plan_cost_per_requested_gpu_hour(const struct plan *plan)
{
    const struct result *run = &plan->verified.result;
    double gpus = plan->planned.gpus * plan->planned.requested;
    for (size_t n = 0; n < plan->cluster.count; n++)
        if (plan->cluster.facts[n].per_use)
            return plan->feasible ? metrics_value(&run->metrics, "cost.per_requested_gpu_hour")
                                  : (double)NAN;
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

bool plan_bound_is_loose(const struct plan *plan)
{
    return plan->purchase.plan && !(plan_gap(plan) <= WIDE_GAP);
}

enum metric_unit plan_unit(const struct plan *plan, size_t target)
{
    const struct metric *metric =
        metrics_find(&plan->verified.result.metrics, plan->problem.targets[target].metric);
    return metric ? metric->unit : UNIT_NUMBER;
}
