#include "study/plan/problem.h"

#include "base/parallel.h"

enum {
    JOBS_PER_SEARCH = 2000000, /* simulated, over all its trials */
    RUN_OVERHEAD_JOBS = 100,   /* what setting up a run costs, in jobs */
    MIN_TRIALS = 120,
    TRIALS_PER_CHOICE = 40
};

struct ranked_node {
    double size[3];
    size_t node;
};

static int larger_first(const void *left, const void *right)
{
    const struct ranked_node *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->size); i++)
        if (a->size[i] != b->size[i])
            return a->size[i] > b->size[i] ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

void take_largest_down(struct cluster *cluster, uint32_t count)
{
    FREED struct ranked_node *ranked = allocate(cluster->count, sizeof *ranked);
    size_t up = 0;
    for (size_t i = 0; i < cluster->count; i++) {
        const struct ps_node_spec *node = &cluster->nodes[i];
        double memory_mib = 0;
        for (size_t d = 0; d < node->device_spec_count; d++)
            memory_mib += (double)node->devices[d].count * node->devices[d].memory_mib;
        double cpu = node->cpu_milli == PS_UNLIMITED ? HUGE_VAL : node->cpu_milli;
        if (cluster->facts[i].state != NODE_DOWN)
            ranked[up++] = (struct ranked_node){{(double)node_gpus(node), memory_mib, cpu}, i};
    }
    qsort(ranked, up, sizeof *ranked, larger_first);
    for (size_t i = 0; i < up && i < count; i++)
        cluster->facts[ranked[i].node].state = NODE_DOWN;
}

size_t plan_run_count(const struct plan_problem *problem)
{
    return problem->case_count * (problem->spare > 0 ? 2 : 1);
}

struct run_choice plan_run_at(const struct plan_problem *problem, size_t index)
{
    return (struct run_choice){.plan_case = index % problem->case_count,
                               .spare_down = index >= problem->case_count};
}

static bool needs_fragmentation(const struct plan_problem *problem)
{
    for (size_t i = 0; i < problem->target_count; i++)
        if (metric_kind_of(problem->targets[i].metric)->traits & NEEDS_FRAGMENTATION)
            return true;
    return false;
}

bool plan_adapt(const struct plan_problem *problem, const struct workload *workload,
                const struct cluster *cluster, struct workload *adapted, struct error *err)
{
    workload_init(adapted);
    (void)workload_append(adapted, workload); /* a copy is within the limits */
    return !problem->system ||
           system_adapt_workload(problem->system, problem->system_context, cluster, adapted, err);
}

bool plan_run(const struct plan_problem *problem, const struct cluster *cluster,
              struct run_choice choice, struct plan_run *run, struct error *err)
{
    *run = (struct plan_run){0};
    struct run_inputs inputs = problem->inputs;
    inputs.cluster = cluster;
    inputs.workload = problem->cases[choice.plan_case].workload;
    if (problem->system) {
        if (!plan_adapt(problem, inputs.workload, cluster, &run->adapted, err))
            return false;
        inputs.workload = &run->adapted;
    }
    if (choice.spare_down) {
        cluster_copy(&run->reduced, cluster);
        take_largest_down(&run->reduced, problem->spare);
        inputs.cluster = &run->reduced;
    }
    struct settings settings = problem->settings;
    settings.seed = problem->cases[choice.plan_case].seed;
    settings.rules.topology = system_topology(problem->system, problem->system_context, cluster);
    settings.keep = choice.keep;
    settings.skip_fragmentation = choice.targets_only && !needs_fragmentation(problem);
    run->prepared = prepare_inputs(&inputs, &settings, err);
    return run->prepared && simulate(run->prepared, &settings, NULL, &run->result, err);
}

void plan_run_release(struct plan_run *run)
{
    result_release(&run->result);
    prepared_free(run->prepared);
    cluster_release(&run->reduced);
    workload_release(&run->adapted);
    *run = (struct plan_run){0};
}

static bool is_floor(const struct target *target)
{
    return target->test == TEST_AT_LEAST || target->test == TEST_ABOVE;
}

double target_most(const struct target *target, double scale)
{
    if (is_floor(target))
        return -1;
    double most = floor(target->amount * scale * (1 + 1e-12));
    bool at_limit = target_judge(target, most / scale, NAN) != TARGET_MET;
    return target->test == TEST_BELOW && at_limit ? fmax(most - 1, 0) : most;
}

double jobs_allowed_to_drop(const struct plan_problem *problem, double jobs)
{
    double allowed = HUGE_VAL;
    for (size_t i = 0; i < problem->target_count; i++) {
        const struct target *target = &problem->targets[i];
        double most = -1;
        if (same_text(target->metric, "jobs.rejected") || same_text(target->metric, "nofit.count"))
            most = target_most(target, 1);
        else if (same_text(target->metric, "nofit.rate"))
            most = target_most(target, jobs);
        if (most >= 0)
            allowed = fmin(allowed, most);
    }
    return isinf(allowed) ? 0 : allowed;
}

size_t plan_budget(const struct plan_problem *problem, size_t choices)
{
    if (problem->max_trials > 0)
        return problem->max_trials;
    size_t size = problem->cases[0].workload->count + problem->inputs.cluster->count;
    size_t budget = JOBS_PER_SEARCH / (size + RUN_OVERHEAD_JOBS) / plan_run_count(problem);
    return MAX(budget, MAX(choices * TRIALS_PER_CHOICE, MIN_TRIALS));
}

/* Only such targets steer a search for the least that is enough. All of them decide its answer. */
static bool hardware_helps(const struct target *target)
{
    return metric_kind_of(target->metric)->traits &
           (is_floor(target) ? RISES_WITH_HARDWARE : FALLS_WITH_HARDWARE);
}

static double worse_for(const struct target *target, double a, double b)
{
    if (isnan(a) || isnan(b))
        return NAN;
    if (target->test == TEST_EQUAL)
        return fabs(a - target->amount) >= fabs(b - target->amount) ? a : b;
    return is_floor(target) ? fmin(a, b) : fmax(a, b);
}

struct run_evaluation {
    struct verdict verdict;
    bool done, drops_too_many;
    bool *used;
    struct error err;
};

struct evaluation {
    const struct plan_problem *problem;
    const struct cluster *cluster;
    struct run_evaluation *runs;
    struct evaluation_options options;
};

static bool *nodes_used(const struct cluster *cluster, const struct plan_run *run)
{
    bool *used = allocate(cluster->count, sizeof *used);
    for (size_t i = 0; i < run->result.placement_count; i++)
        used[run->result.placements[i].hold.node] = true;
    for (size_t i = 0; i < run->reduced.count; i++)
        used[i] |= run->reduced.facts[i].state == NODE_DOWN;
    return used;
}

static void read_figures(const struct plan_problem *problem, const struct metrics *metrics,
                         struct run_evaluation *evaluated)
{
    evaluated->verdict = (struct verdict){
        .never_started =
            metrics_value(metrics, "jobs.rejected") + metrics_value(metrics, "jobs.waiting"),
        .nofits = metrics_value(metrics, "nofit.count"),
        .wait_mean_s = metrics_value(metrics, "wait_s.mean"),
        .wait_p95_s = metrics_value(metrics, "wait_s.p95"),
        .gpus = metrics_value(metrics, "cluster.gpus"),
        .allocated = metrics_value(metrics, "utilization.allocated"),
        .requested = metrics_value(metrics, "utilization.requested"),
    };
    for (size_t i = 0; i < problem->target_count; i++)
        evaluated->verdict.values[i] = metrics_value(metrics, problem->targets[i].metric);
    evaluated->drops_too_many = evaluated->verdict.never_started >
                                jobs_allowed_to_drop(problem, metrics_value(metrics, "jobs.total"));
}

static struct verdict sum_up(const struct plan_problem *problem, const struct run_evaluation *runs,
                             size_t count)
{
    struct verdict worst = runs[0].verdict;
    for (size_t h = 0; h < count; h++) {
        const struct verdict *one = &runs[h].verdict;
        worst.misses |= runs[h].drops_too_many;
        worst.never_started = fmax(worst.never_started, one->never_started);
        worst.nofits = fmax(worst.nofits, one->nofits);
        worst.wait_mean_s = fmax(worst.wait_mean_s, one->wait_mean_s);
        worst.wait_p95_s = fmax(worst.wait_p95_s, one->wait_p95_s);
        for (size_t i = 0; i < problem->target_count; i++)
            worst.values[i] = worse_for(&problem->targets[i], worst.values[i], one->values[i]);
    }
    worst.enough = worst.misses == 0;
    for (size_t i = 0; i < problem->target_count; i++) {
        if (target_judge(&problem->targets[i], worst.values[i], NAN) != TARGET_MET) {
            worst.misses++;
            worst.enough &= !hardware_helps(&problem->targets[i]);
        }
    }
    worst.met = worst.misses == 0;
    return worst;
}

static bool evaluate_run(void *context, size_t turn)
{
    const struct evaluation *evaluation = context;
    const struct plan_problem *problem = evaluation->problem;
    size_t index = plan_run_count(problem) - 1 - turn; /* with the spare down first: the hardest */
    struct run_evaluation *evaluated = &evaluation->runs[index];
    struct run_choice choice = plan_run_at(problem, index);
    SCOPED(plan_run) run = {0};
    choice.targets_only = true;
    choice.keep = evaluation->options.used ? KEEP_PLACEMENTS : 0;
    bool ok = plan_run(problem, evaluation->cluster, choice, &run, &evaluated->err);
    if (ok)
        read_figures(problem, &run.result.metrics, evaluated);
    if (ok && evaluation->options.used)
        evaluated->used = nodes_used(evaluation->cluster, &run);
    evaluated->done = ok;
    return ok && (!evaluation->options.stop_early || sum_up(problem, evaluated, 1).enough);
}

bool plan_evaluate(const struct plan_problem *problem, const struct cluster *cluster,
                   struct evaluation_options options, struct verdict *verdict, struct error *err)
{
    size_t count = plan_run_count(problem), first = count;
    struct evaluation evaluation = {problem, cluster, allocate(count, sizeof *evaluation.runs),
                                    options};
    bool ok = true;
    parallel_for(count, options.threads, evaluate_run, &evaluation);
    for (size_t h = 0; h < count; h++) {
        const struct run_evaluation *evaluated = &evaluation.runs[h];
        if (evaluated->err.kind != ERROR_NONE) {
            *err = evaluated->err;
            ok = false;
        }
        first = evaluated->done && first == count ? h : first;
        for (size_t i = 0; options.used && evaluated->used && i < cluster->count; i++)
            options.used[i] |= evaluated->used[i];
        free(evaluated->used);
    }
    if (ok) {
        *verdict = sum_up(problem, &evaluation.runs[first], count - first);
        verdict->cut_short = first > 0;
    }
    free(evaluation.runs);
    return ok;
}
