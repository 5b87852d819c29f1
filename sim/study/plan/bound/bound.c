#include "study/plan/bound/bound.h"

#include "study/plan/bound/inputs.h"

enum { MAX_WORKLOADS = 3 };

static bool visit_bound_inputs(struct bound_inputs inputs, const struct run_inputs *run,
                               void (*visit)(struct bound_inputs *), struct error *err)
{
    struct prepared_inputs *prepared = prepare_inputs(run, &inputs.problem->settings, err);
    if (!prepared)
        return false;
    bound_inputs_open(&inputs, prepared, run->workload);
    visit(&inputs);
    bound_inputs_release(&inputs);
    prepared_free(prepared);
    return true;
}

/* Leaves only what a job needs on every cluster. A running pod keeps its node whatever labels and
 * taints now say. Where the cluster decides what a job books, all
 * that is certain is the GPUs of a job that leaves the system no choice. */
static void keep_certain_needs(struct workload *adapted, const struct workload *given,
                               const struct system *system)
{
    uint32_t anywhere = workload_constraint(adapted, &(struct ps_constraint){.tolerations = "*"});
    bool uncertain = system_sizes_by_cluster(system);
    for (size_t j = 0; j < given->count; j++) {
        const struct job *job = &given->jobs[j];
        struct ps_request *request = &adapted->jobs[j].request;
        if (uncertain && job_detail(given, job)->system_fields)
            *request = (struct ps_request){0};
        else if (uncertain)
            *request = (struct ps_request){.gpus = job->request.gpus,
                                           .ask = job->request.ask,
                                           .flags = job->request.flags,
                                           .amount = job->request.ask == PS_ASK_PROFILE
                                                         ? request->amount
                                                         : job->request.amount};
        if (uncertain || job->flags & JOB_IN_PLACE)
            request->constraint = anywhere;
    }
}

/* Running pods with no GPU are in no figure of waits, so they must not add to the jobs that a
 * percentile excuses. A daemon goes down with its node. */
static bool is_counted(const struct job *job)
{
    return !runs_without_gpu(job) && !(job->flags & JOB_DAEMON);
}

/* `copy` is filled only if some job is left out. */
static const struct workload *counted_jobs(const struct workload *workload, struct workload *copy)
{
    size_t kept = 0;
    for (size_t j = 0; j < workload->count; j++)
        kept += is_counted(&workload->jobs[j]);
    if (kept == workload->count)
        return workload;
    workload_copy(copy, workload);
    copy->count = 0;
    for (size_t j = 0; j < workload->count; j++)
        if (is_counted(&copy->jobs[j]))
            copy->jobs[copy->count++] = copy->jobs[j];
    return copy;
}

static bool cut_by_workload(struct bound_inputs inputs, const struct cluster *one_of_each,
                            const struct workload *given, struct error *err)
{
    SCOPED(workload) counted = {0}, adapted = {0};
    const struct workload *workload = counted_jobs(given, &counted);
    struct run_inputs run = inputs.problem->inputs;
    run.cluster = one_of_each;
    run.workload = &adapted;
    run.extension = NULL;
    bool ok = plan_adapt(inputs.problem, workload, one_of_each, &adapted, err) &&
              visit_bound_inputs(inputs, &run, estimate_starts, err);
    keep_certain_needs(&adapted, workload, inputs.problem->system);
    ok = ok && visit_bound_inputs(inputs, &run, derive_cuts, err);
    return ok;
}

/* Every purchase costs a multiple of the prices' greatest common divisor. */
static double round_up_to_a_cost(const struct offers *offers, double cost)
{
    double divisor = 0;
    for (size_t i = 0; i < offers->count; i++) {
        for (double rest = offers->items[i].price; rest > 0;) {
            double next = fmod(divisor, rest);
            divisor = rest;
            rest = next;
        }
    }
    return divisor > 0 ? ceil(cost / divisor) * divisor : cost;
}

bool bound_find(const struct plan_problem *problem, const struct offers *offers,
                struct bound *bound, struct error *err)
{
    memset(bound, 0, sizeof *bound);
    SCOPED(cluster) one_of_each = {0};
    offers_one_of_each(offers, &one_of_each);
    struct bound_inputs inputs = {.problem = problem, .offers = offers, .bound = bound};
    bool ok = true;
    for (size_t i = 0; ok && i < problem->case_count && i < MAX_WORKLOADS; i++)
        if ((i == 0 || problem->cases[i].workload != problem->cases[0].workload) &&
            (problem->cases[i].workload->count > 0 || !problem->extension))
            ok = cut_by_workload(inputs, &one_of_each, problem->cases[i].workload, err);
    if (ok && problem->extension)
        problem->extension->bound(problem, offers, bound);
    bound->cost = round_up_to_a_cost(offers, bound->cost);
    return ok;
}
