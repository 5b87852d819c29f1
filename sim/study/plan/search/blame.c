#include "study/plan/search/blame.h"

#include "study/plan/usable.h"

enum { MAX_GANGS_CHECKED = 8 };

enum job_result job_result_of(const struct outcome *outcome)
{
    if (outcome->status != STATUS_STARTED)
        return outcome->cause == PS_NEVER ? JOB_RESULT_NEVER_FITS : JOB_RESULT_NEVER_STARTS;
    return outcome->start_ms > outcome->arrival_ms ? JOB_RESULT_WAITS : JOB_RESULT_STARTS;
}

static int64_t wait_ms_of(const struct outcome *outcome)
{
    return outcome->status == STATUS_STARTED ? outcome->start_ms - outcome->arrival_ms : 0;
}

static int worse_fate_first(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    return THEN(ORDER(job_result_of(a), job_result_of(b)),
                THEN(ORDER(wait_ms_of(b), wait_ms_of(a)), ORDER(a->job, b->job)));
}

/* More nodes lower it, but it counts no jobs. */
static bool is_about_capacity(const struct target *target)
{
    return !strstr(target->metric, "wait") && !strstr(target->metric, "nofit") &&
           !starts_with(target->metric, "jobs.") && !starts_with(target->metric, "queue_length.") &&
           !starts_with(target->metric, "turnaround_s.") &&
           !starts_with(target->metric, "bounded_slowdown.") && !starts_with(target->metric, "by_");
}

static bool is_in_group(const struct target *target, const struct workload *workload,
                        const struct job *job)
{
    if (!starts_with(target->metric, "by_queue."))
        return true;
    const char *rest = target->metric + strlen("by_queue.");
    const char *queue = workload->queues.items[job->queue];
    return starts_with(rest, queue) && rest + strlen(queue) == strrchr(rest, '.');
}

/* With no target it is the rule that every job must start. */
static bool misses(const struct target *target, const struct result *result,
                   const struct outcome *outcome)
{
    if (!target)
        return outcome->status != STATUS_STARTED;
    const struct workload *workload = result->inputs.workload;
    if (is_about_capacity(target) || target_is_floor(target) ||
        !is_in_group(target, workload, &workload->jobs[outcome->job]))
        return false;
    const struct metric *metric = metrics_find(&result->metrics, target->metric);
    if (metric && metric->unit == UNIT_SECONDS && strstr(target->metric, "wait"))
        return outcome->status == STATUS_STARTED &&
               target_judge(target, (double)wait_ms_of(outcome) / 1000, NAN) != TARGET_MET;
    return outcome->status != STATUS_STARTED || wait_ms_of(outcome) > result->pass_delay_ms;
}

/* Those that miss the first target that some job misses, the worst first. */
static struct outcome *list_jobs(const struct plan_problem *problem, struct blame *blame)
{
    const struct result *result = &blame->run.result;
    struct outcome *jobs = allocate(result->outcome_count, sizeof *jobs);
    for (size_t t = 0; t <= problem->target_count && blame->count == 0; t++) {
        const struct target *target = t ? &problem->targets[t - 1] : NULL;
        if (target ? target_judge(target, metrics_value(&result->metrics, target->metric), NAN) ==
                         TARGET_MET
                   : !run_drops_too_many(problem, &result->metrics))
            continue;
        for (size_t i = 0; i < result->outcome_count; i++)
            if (misses(target, result, &result->outcomes[i]))
                jobs[blame->count++] = result->outcomes[i];
        blame->target = blame->count || !blame->target ? target : blame->target;
    }
    qsort(jobs, blame->count, sizeof *jobs, worse_fate_first);
    memcpy(blame->jobs, jobs, MIN(blame->count, (size_t)MAX_BLAMED) * sizeof *jobs);
    return jobs;
}

static bool some_offer_matches(const struct offers *offers, const char *selector)
{
    SCOPED(workload) workload = {0};
    workload_init(&workload);
    struct ps_request request = {
        .constraint = workload_constraint(
            &workload, &(struct ps_constraint){.selector = selector, .tolerations = "*"})};
    struct ps_fleet *fleet = offers_fleet(offers, &workload);
    bool matches = !fleet;
    for (uint32_t type = 0; fleet && type < ps_fleet_size(fleet)->types; type++)
        matches |= ps_type_check(fleet, type, &request) != PS_SELECTOR_MISMATCH;
    ps_fleet_free(fleet);
    return matches;
}

/* The first requirement that no offer meets, or else all of the selector. */
static const char *unmet_part(const struct offers *offers, const char *selector,
                              struct arena *arena)
{
    for (const char *at = selector; *at && !strstr(selector, "||"); at += *at == '|') {
        size_t length = strcspn(at, "|");
        const char *part = arena_format(arena, "%.*s", (int)length, at);
        if (!some_offer_matches(offers, part))
            return part;
        at += length;
    }
    return selector;
}

/* The offer if the purchase has all that there are of it, "" if only a limit stops it, and NULL
 * if more could be had. */
static const char *sold_out(const struct blame_inputs *inputs, const struct offer *offer)
{
    const struct offers *usable = inputs->usable;
    for (size_t i = 0; i < usable->count; i++) {
        struct node_counts more = *inputs->counts;
        more.counts[i]++;
        if (usable->items[i].name != offer->name)
            continue;
        if (counts_in_supply(usable, &more))
            return NULL;
        FREED struct offers *unlimited = duplicate(usable, 1, sizeof *unlimited);
        memset(unlimited->limits, 0, sizeof unlimited->limits);
        if (counts_in_supply(unlimited, &more))
            return "";
    }
    return offer->name;
}

static struct obstacle obstacle_of(const struct blame_inputs *inputs, const struct ps_fleet *fleet,
                                   struct blame *blame, const struct outcome *outcome)
{
    const struct workload *workload = blame->run.result.inputs.workload;
    const struct job *job = &workload->jobs[outcome->job];
    const struct result *result = &blame->run.result;
    const char *refusal = job_detail(workload, job)->refusal;
    if (refusal)
        return (struct obstacle){OBSTACLE_REFUSAL, job, .detail = refusal};
    refusal = result_refusal(result, outcome->job);
    if (is_slurm_refusal(refusal))
        return (struct obstacle){OBSTACLE_SETTING, job, .detail = refusal};
    /* A limit of Slurm's that only holds a job is no obstacle, as holds are left out of waits. */
    if (outcome->reason == PS_QUOTA_EXCEEDED && result->inputs.queues)
        return (struct obstacle){
            OBSTACLE_QUOTA, job,
            .detail = outcome->short_of ? queue_resource_name(outcome->short_of) : NULL};
    struct obstacle found = {OBSTACLE_OFFERS, job, PS_SELECTOR_MISMATCH, NULL};
    const char *level = required_level(blame->run.prepared, outcome->job);
    bool by_domain =
        level && outcome->status != STATUS_STARTED && blame->gangs_checked++ < MAX_GANGS_CHECKED;
    bool limited = false, too_small = false;
    for (uint32_t i = 0; i < inputs->all->count; i++) {
        enum ps_reason reason = type_takes_part(fleet, ps_fleet_type_of(fleet, i), job);
        found.reason = MAX(found.reason, reason);
        if (reason != PS_FITS)
            continue;
        if (by_domain && !offer_holds_gang(blame->run.prepared, inputs->all, i, outcome->job)) {
            too_small = true;
            continue;
        }
        found.kind = OBSTACLE_SUPPLY;
        found.detail = sold_out(inputs, &inputs->all->items[i]);
        if (!found.detail)
            return (struct obstacle){0};
        limited |= !found.detail[0];
    }
    if (limited)
        return (struct obstacle){.kind = OBSTACLE_LIMIT, .job = job};
    if (too_small && found.kind != OBSTACLE_SUPPLY)
        return (struct obstacle){OBSTACLE_DOMAIN, job, .detail = level};
    if (found.kind == OBSTACLE_SUPPLY || found.reason != PS_SELECTOR_MISMATCH)
        return found;
    const char *selector = workload->constraints[job->request.constraint].selector;
    if (!selector || some_offer_matches(inputs->all, selector))
        return (struct obstacle){.kind = OBSTACLE_TAINT, .job = job};
    return (struct obstacle){OBSTACLE_LABEL, job,
                             .detail = unmet_part(inputs->all, selector, &blame->arena)};
}

/* If nothing keeps the blamed jobs out, they may wait behind a job that something does. */
static void find_obstacle(const struct blame_inputs *inputs, const struct outcome *blamed,
                          struct blame *blame)
{
    const struct result *result = &blame->run.result;
    struct ps_fleet *fleet = offers_fleet(inputs->all, result->inputs.workload);
    size_t count = fleet && blame->count ? blame->count + result->outcome_count : 0;
    for (size_t i = 0; i < count && blame->obstacle.kind == OBSTACLE_UNKNOWN; i++) {
        const struct outcome *outcome =
            i < blame->count ? &blamed[i] : &result->outcomes[i - blame->count];
        if (i < blame->count || job_result_of(outcome) == JOB_RESULT_WAITS)
            blame->obstacle = obstacle_of(inputs, fleet, blame, outcome);
    }
    ps_fleet_free(fleet);
}

bool blame_find(const struct blame_inputs *inputs, struct blame *blame, struct error *err)
{
    const struct plan_problem *problem = inputs->problem;
    size_t cases = problem->case_count, runs = cases * (inputs->worst->count ? 2 : 1);
    for (size_t i = 0; i < runs; i++) {
        struct run_choice choice = {.plan_case = i < cases ? i : i - cases, .keep = KEEP_OUTCOMES};
        blame->spare_down = i >= cases;
        choice.down = inputs->worst->nodes;
        choice.down_count = blame->spare_down ? inputs->worst->count : 0;
        plan_run_release(&blame->run);
        if (!plan_run(problem, inputs->cluster, choice, &blame->run, err))
            return false;
        if (!verdict_of_run(problem, &blame->run.result.metrics).met)
            break;
    }
    FREED struct outcome *jobs = list_jobs(problem, blame);
    find_obstacle(inputs, jobs, blame);
    return true;
}

void blame_release(struct blame *blame)
{
    plan_run_release(&blame->run);
    arena_release(&blame->arena);
}
