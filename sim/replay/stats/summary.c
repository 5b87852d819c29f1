#include "replay/stats/summary.h"

#include <math.h>

void add_figures(struct metrics *metrics, const char *section, const char *member,
                 const struct figure *figures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = figures[i].name;
        metrics_add(metrics,
                    (struct metric){.path = {section, member ? member : name, member ? name : NULL},
                                    .value = figures[i].value,
                                    .unit = figures[i].unit});
    }
}

static double total_waste(const double levels[LEVELS])
{
    double sum = 0;
    for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
        sum += levels[LEVEL_WASTE + kind];
    return sum;
}

static void add_utilization(const struct run *run, struct metrics *metrics)
{
    const struct timeline *timeline = &run->timeline;
    const struct ps_fleet_size *size = run->prepared->size;
    const double *mean = timeline->mean;
    double capacity = (double)run->totals->capacity;
    ADD_FIGURES(metrics, "utilization", NULL,
                {"allocated", part_of(mean[LEVEL_ALLOCATED], capacity), UNIT_RATIO},
                {"requested", part_of(mean[LEVEL_REQUESTED], capacity), UNIT_RATIO},
                {"peak", part_of((double)timeline->peak_allocated, capacity), UNIT_RATIO},
                {"final", part_of(timeline->final[LEVEL_ALLOCATED], capacity), UNIT_RATIO},
                {"cpu", part_of(mean[LEVEL_CPU], (double)size->cpu_milli), UNIT_RATIO},
                {"memory", part_of(mean[LEVEL_MEMORY], (double)size->memory_mib), UNIT_RATIO});
}

static void add_ledger(const struct run *run, struct metrics *metrics)
{
    const double *area = run->timeline.area;
    double shares = (double)run->totals->capacity;
    double capacity = shares * (double)(run->now_ms - run->arrivals.first_ms);
    double unused = fmax(capacity - area[LEVEL_ALLOCATED] - area[LEVEL_OFFLINE], 0);
    /* Fragmentation is sampled, and so could overshoot. */
    double fragmented = shares > 0 ? fmin(total_waste(area) * shares, unused) : 0;
    if (run->settings->skip_fragmentation)
        fragmented = NAN;
    ADD_FIGURES(
        metrics, "gpu_hours", NULL, {"capacity", gpu_hours(capacity), UNIT_GPU_HOURS},
        {"allocated", gpu_hours(area[LEVEL_ALLOCATED]), UNIT_GPU_HOURS},
        {"requested", gpu_hours(area[LEVEL_REQUESTED]), UNIT_GPU_HOURS},
        {"rounding", gpu_hours(area[LEVEL_ALLOCATED] - area[LEVEL_REQUESTED]), UNIT_GPU_HOURS},
        {"fragmented", gpu_hours(fragmented), UNIT_GPU_HOURS},
        {"idle", gpu_hours(unused - fragmented), UNIT_GPU_HOURS},
        {"offline", gpu_hours(area[LEVEL_OFFLINE]), UNIT_GPU_HOURS},
        {"lost", gpu_hours(run->tally.lost_ms), UNIT_GPU_HOURS});
}

static void add_fragmentation(const struct timeline *timeline, struct metrics *metrics)
{
    ADD_FIGURES(metrics, "fragmentation", NULL, {"mean", total_waste(timeline->mean), UNIT_RATIO},
                {"final", total_waste(timeline->final), UNIT_RATIO});
    for (enum ps_waste kind = 0; kind < PS_WASTE_KINDS; kind++)
        ADD_FIGURES(metrics, "fragmentation", "by_cause",
                    {ps_waste_name(kind), timeline->mean[LEVEL_WASTE + kind], UNIT_RATIO});
}

static void add_nofits(const struct tally *tally, const struct job_group *all,
                       struct metrics *metrics)
{
    ADD_FIGURES(metrics, "nofit", NULL, {"count", all->nofits, UNIT_COUNT},
                {"rate", part_of(all->nofits, all->jobs), UNIT_RATIO});
    for (enum ps_reason reason = PS_FITS + 1; reason < PS_REASON_COUNT; reason++)
        ADD_FIGURES(metrics, "nofit", "by_reason",
                    {ps_reason_name(reason), tally->by_reason[reason], UNIT_COUNT});
    for (enum ps_cause cause = PS_NO_CAUSE + 1; cause < PS_CAUSE_COUNT; cause++)
        ADD_FIGURES(metrics, "nofit", "by_cause",
                    {ps_cause_name(cause), tally->by_cause[cause], UNIT_COUNT});
}

static void add_waits(struct metrics *metrics, const char *section, const struct spread *waits)
{
    ADD_FIGURES(metrics, section, NULL, {"mean", waits->mean / 1000, UNIT_SECONDS},
                {"p50", waits->p50 / 1000, UNIT_SECONDS}, {"p95", waits->p95 / 1000, UNIT_SECONDS},
                {"p99", waits->p99 / 1000, UNIT_SECONDS}, {"max", waits->max / 1000, UNIT_SECONDS});
}

static void add_times(const struct run *run, struct metrics *metrics)
{
    const struct spread *recorded = &run->prepared->recorded_waits;
    const struct arrivals *arrivals = &run->arrivals;
    ADD_FIGURES(metrics, "recorded_wait_s", NULL, {"jobs", (double)recorded->count, UNIT_COUNT});
    add_waits(metrics, "recorded_wait_s", recorded);
    ADD_FIGURES(
        metrics, "turnaround_s", NULL,
        {"mean", part_of(run->tally.turnaround_ms, run->tally.finished) / 1000, UNIT_SECONDS});
    ADD_FIGURES(metrics, "queue_length", NULL,
                {"mean", run->timeline.mean[LEVEL_WAITING], UNIT_NUMBER},
                {"max", run->timeline.peak_waiting, UNIT_COUNT});
    ADD_FIGURES(metrics, "run_s", NULL,
                {"arrivals", (double)(arrivals->last_ms - arrivals->first_ms) / 1000, UNIT_SECONDS},
                {"total", (double)(run->now_ms - arrivals->first_ms) / 1000, UNIT_SECONDS});
}

static void add_energy(struct run *run, struct metrics *metrics)
{
    int64_t unrated = 0;
    for (uint32_t id = 0; id < run->prepared->size->kinds; id++) {
        const struct ps_device_spec *spec = &ps_fleet_kind(run->prepared->fleet, id)->spec;
        unrated += spec->model && spec->model->busy_watts ? 0 : spec->count;
    }
    /* A sum that left some devices out would pass for the whole. */
    double known = unrated ? (double)NAN : 1;
    const struct timeline *timeline = &run->timeline;
    double gpu_kwh = known * timeline->area[LEVEL_GPU_WATTS] / (1000 * MS_PER_HOUR);
    double cpu_kwh = timeline->area[LEVEL_CPU_WATTS] / (1000 * MS_PER_HOUR);
    double mean_watts = timeline->mean[LEVEL_GPU_WATTS] + timeline->mean[LEVEL_CPU_WATTS];
    double final_watts = timeline->final[LEVEL_GPU_WATTS] + timeline->final[LEVEL_CPU_WATTS];
    ADD_FIGURES(metrics, "energy", NULL, {"kwh", gpu_kwh + cpu_kwh, UNIT_NUMBER},
                {"gpu_kwh", gpu_kwh, UNIT_NUMBER}, {"cpu_kwh", cpu_kwh, UNIT_NUMBER},
                {"mean_watts", known * mean_watts, UNIT_NUMBER},
                {"final_watts", known * final_watts, UNIT_NUMBER});
    for (size_t i = 0; i < run->result->sample_count; i++)
        run->result->samples[i].watts *= known;
}

static void add_setbacks(const struct run *run, struct metrics *metrics)
{
    const uint64_t *evictions = run->tally.evictions;
    double days_down = gauge_area(&run->outages.nodes_down, run->elapsed_ms) / (24 * MS_PER_HOUR);
    ADD_FIGURES(metrics, "evictions", NULL,
                {"preemptions", (double)evictions[EVICTED_BY_PREEMPTION], UNIT_COUNT},
                {"moves", (double)evictions[EVICTED_BY_MOVE], UNIT_COUNT},
                {"by_faults", (double)evictions[EVICTED_BY_FAULT], UNIT_COUNT});
    ADD_FIGURES(metrics, "faults", NULL, {"count", (double)run->outages.faults, UNIT_COUNT},
                {"node_days_down", days_down, UNIT_NUMBER},
                {"abandoned_jobs", run->tally.abandoned, UNIT_COUNT});
}

static void add_price_of_sharing(struct run *run, struct metrics *metrics)
{
    const struct timeline *timeline = &run->timeline;
    const double *mean = timeline->mean;
    ADD_FIGURES(
        metrics, "sharing", NULL,
        {"tenants_per_device", part_of(mean[LEVEL_TENANTS], mean[LEVEL_BUSY_DEVICES]), UNIT_NUMBER},
        {"most_tenants", run->usage.most_tenants, UNIT_COUNT},
        {"overcommit_time", mean[LEVEL_ANY_OVERCOMMITTED], UNIT_RATIO},
        {"overcommit_gpu_hours", timeline->area[LEVEL_OVERCOMMITTED] / MS_PER_HOUR, UNIT_GPU_HOURS},
        {"overcommit_jobs", run->usage.exposed_jobs, UNIT_COUNT});
    add_crash_figures(run);
    ADD_FIGURES(
        metrics, "slowdown", NULL,
        {"mean", part_of(run->slowdown.stretch_sum, run->slowdown.stretch_count), UNIT_NUMBER},
        {"mig_setup_gpu_hours", gpu_hours(run->usage.setup_ms), UNIT_GPU_HOURS});
}

static void add_job_notices(const struct run *run, struct notices *notices)
{
    const struct tally *tally = &run->tally;
    const struct workload *workload = run->prepared->inputs.workload;
    uint32_t refused = tally->by_reason[PS_SHARING_NOT_CONFIGURED];
    if (run->usage.unconfigured_jobs || refused)
        notices_add(notices, "SharingNotConfigured",
                    "partial requests met GPUs with no sharing configured: %u took whole GPUs, and "
                    "%u found none idle; set a sharing strategy",
                    run->usage.unconfigured_jobs, refused);
    if (tally->displaced)
        notices_add(notices, "NotInPlace",
                    "%u of the running jobs, the first being %s, could not be put where they are "
                    "said to be, as the node is unknown, down or without room; they arrive as new "
                    "jobs",
                    tally->displaced, job_name(workload, tally->first_displaced));
    if (tally->queueless)
        notices_add(notices, "QueueDoesNotExist",
                    "%u of the jobs were rejected as their queue, such as \"%s\", is not a leaf of "
                    "the queue tree; add it there",
                    tally->queueless, workload->queues.items[tally->first_queueless->queue]);
    if (tally->abandoned)
        notices_add(notices, "JobsAbandoned",
                    "%u of the jobs were stopped by faults time after time before saving any work, "
                    "and are left waiting; give them checkpoints",
                    tally->abandoned);
}

static void add_run_notices(const struct run *run, struct notices *notices)
{
    if (run->prepared->shapes_sampled && !run->settings->skip_fragmentation)
        notices_add(notices, "Sampled",
                    "fragmentation is averaged over a seeded sample of the workload's GPU shapes");
    else if (run->fragmentation.sampled)
        notices_add(notices, "Sampled",
                    "fragmentation is estimated from a seeded sample of nodes and shapes, to about "
                    "0.2 points");
    if (run->halted)
        notices_add(notices, "Incomplete", "the run was ended early, after %u of %u arrivals",
                    run->arrived, run->arrivals.count);
    else if (run->timeline.window_ms < 0)
        notices_add(notices, "WarmupTooLong",
                    "the run ended within the warm-up, so there are no means; shorten --warmup");
}

static void add_work(const struct run *run, struct metrics *metrics)
{
    const struct ps_work *work = ps_cluster_work(run->cluster);
    ADD_FIGURES(metrics, "work", NULL, {"decisions", (double)work->decisions, UNIT_COUNT},
                {"node_checks", (double)work->node_checks, UNIT_COUNT},
                {"scores", (double)work->scores, UNIT_COUNT},
                {"index_steps", (double)work->index_steps, UNIT_COUNT},
                {"queue_steps", (double)run->queue_steps, UNIT_COUNT});
}

void run_summarise(struct run *run)
{
    struct result *result = run->result;
    struct metrics *metrics = &result->metrics;
    const struct timeline *timeline = &run->timeline;
    for (uint32_t job = run->arrived; job < run->arrivals.count; job++)
        run_count_arrival(run, job);
    record_sort_placements(run);
    add_work(run, &result->work);
    usage_finish(run);
    timeline_finish(run);
    result->first_arrival_ms = run->arrivals.first_ms;
    result->last_arrival_ms = run->arrivals.last_ms;
    result->last_event_ms = run->now_ms;

    struct job_group all = all_jobs(run);
    ADD_FIGURES(metrics, "cluster", NULL, {"nodes", run->prepared->size->nodes, UNIT_COUNT},
                {"gpus", run->prepared->size->devices, UNIT_COUNT});
    ADD_FIGURES(metrics, "jobs", NULL, {"total", all.jobs, UNIT_COUNT},
                {"started", all.started, UNIT_COUNT}, {"rejected", all.rejected, UNIT_COUNT},
                {"waiting", all.jobs - all.started - all.rejected, UNIT_COUNT},
                {"waited", all.waited, UNIT_COUNT}, {"preempted", all.preempted, UNIT_COUNT},
                {"finished", run->tally.finished, UNIT_COUNT});
    add_utilization(run, metrics);
    add_ledger(run, metrics);
    add_fragmentation(timeline, metrics);
    add_nofits(&run->tally, &all, metrics);
    add_waits(metrics, "wait_s", &all.waits);
    ADD_FIGURES(metrics, "fill", NULL, {"allocated_at_50", timeline->allocated_at_50, UNIT_RATIO},
                {"allocated_at_100", timeline->allocated_at_100, UNIT_RATIO},
                {"fgd_fragmentation_at_100", timeline->fgd_at_100, UNIT_RATIO});
    add_times(run, metrics);
    add_energy(run, metrics);
    add_setbacks(run, metrics);
    add_price_of_sharing(run, metrics);
    for (size_t i = 0; i < run->tally.refusal_count; i++)
        ADD_FIGURES(metrics, "refusals", NULL,
                    {run->tally.refusal_codes.items[i], run->tally.refusals[i], UNIT_COUNT});
    add_breakdowns(run);
    add_job_notices(run, &result->notices);
    add_run_notices(run, &result->notices);
}
