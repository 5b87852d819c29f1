/* The metrics and notices of the run as a whole. */
#include "replay/stats/summary/summary.h"

void add_figures(const struct summary *summary, const char *prefix, const char *member,
                 const struct figure *figures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char key[64];
        snprintf(key, sizeof key, "%s.%s", prefix, figures[i].name);
        metrics_put(&summary->result->metrics, key, member, figures[i].value);
    }
}

static double total_waste(const double levels[LEVELS])
{
    double sum = 0;
    for (size_t kind = 0; kind < WASTE_KINDS; kind++)
        sum += levels[LEVEL_WASTE + kind];
    return sum;
}

static void add_utilization(const struct summary *summary)
{
    const struct timeline *timeline = &summary->timeline;
    const struct ps_fleet_size *size = summary->prepared->size;
    const double *mean = timeline->mean;
    double capacity = capacity_at(summary, mean);
    ADD_FIGURES(summary, "utilization", NULL,
                {"allocated", part_of(mean[LEVEL_ALLOCATED], capacity)},
                {"requested", part_of(mean[LEVEL_REQUESTED], capacity)},
                {"peak", part_of(timeline->peak_allocated, timeline->peak_capacity)},
                {"final", part_of(timeline->final[LEVEL_ALLOCATED], present_capacity(summary))},
                {"cpu", part_of(mean[LEVEL_CPU], (double)size->cpu_milli - mean[LEVEL_ABSENT_CPU])},
                {"memory", part_of(mean[LEVEL_MEMORY],
                                   (double)size->memory_mib - mean[LEVEL_ABSENT_MEMORY])});
}

static void add_ledger(const struct summary *summary)
{
    const double *area = summary->timeline.area;
    double shares = (double)summary->totals->capacity;
    double capacity = shares * (double)(summary->view->now_ms - summary->view->arrivals.first_ms);
    capacity = fmax(capacity - area[LEVEL_ABSENT], 0);
    double unused = fmax(capacity - area[LEVEL_ALLOCATED] - area[LEVEL_OFFLINE], 0);
    /* Fragmentation is sampled, and so could overshoot. */
    double fragmented = shares > 0 ? fmin(total_waste(area) * shares, unused) : 0;
    if (summary->settings->skip_fragmentation)
        fragmented = NAN;
    ADD_FIGURES(summary, "gpu_hours", NULL, {"capacity", gpu_hours(capacity)},
                {"allocated", gpu_hours(area[LEVEL_ALLOCATED])},
                {"requested", gpu_hours(area[LEVEL_REQUESTED])},
                {"rounding", gpu_hours(area[LEVEL_ALLOCATED] - area[LEVEL_REQUESTED])},
                {"fragmented", gpu_hours(fragmented)}, {"idle", gpu_hours(unused - fragmented)},
                {"offline", gpu_hours(area[LEVEL_OFFLINE])},
                {"lost", gpu_hours(summary->tally.lost_ms)});
}

static void add_fragmentation(const struct summary *summary)
{
    const struct timeline *timeline = &summary->timeline;
    double capacity = capacity_at(summary, timeline->mean);
    ADD_FIGURES(summary, "fragmentation", NULL,
                {"mean", waste_of_present(summary, total_waste(timeline->mean), capacity)},
                {"final", waste_of_present(summary, total_waste(timeline->final),
                                           present_capacity(summary))});
    size_t kinds = summary->prepared->domains.levels ? WASTE_KINDS : PS_WASTE_KINDS;
    for (size_t kind = 0; kind < kinds; kind++)
        metrics_put(&summary->result->metrics, "fragmentation.by_cause.*", waste_name(kind),
                    waste_of_present(summary, timeline->mean[LEVEL_WASTE + kind], capacity));
}

static void add_nofits(const struct summary *summary, const struct job_group *all)
{
    const struct tally *tally = &summary->tally;
    struct metrics *metrics = &summary->result->metrics;
    uint32_t out_of = all->jobs + all->withdrawn - all->in_place + tally->in_place_nofits;
    ADD_FIGURES(summary, "nofit", NULL, {"count", all->nofits}, {"out_of", out_of},
                {"rate", part_of(all->nofits, out_of ? out_of : all->jobs)});
    unsigned end = summary->prepared->domains.levels ? PS_ALL_REASONS : PS_REASON_COUNT;
    for (enum ps_reason reason = PS_FITS + 1; reason < end; reason++)
        metrics_put(metrics, "nofit.by_reason.*", ps_reason_name(reason), tally->by_reason[reason]);
    for (enum ps_cause cause = PS_NO_CAUSE + 1; cause < PS_CAUSE_COUNT; cause++)
        metrics_put(metrics, "nofit.by_cause.*", ps_cause_name(cause), tally->by_cause[cause]);
    for (size_t i = 0; i < tally->refusal_count; i++)
        metrics_put(metrics, "refusals.*", tally->refusal_codes.items[i], tally->refusals[i]);
}

void add_waits(const struct summary *summary, const char *section, const struct spread *waits)
{
    ADD_FIGURES(summary, section, NULL, {"mean", waits->mean / 1000}, {"p50", waits->p50 / 1000},
                {"p95", waits->p95 / 1000}, {"p99", waits->p99 / 1000}, {"max", waits->max / 1000});
}

static void add_times(const struct summary *summary)
{
    const struct spread *recorded = &summary->prepared->recorded_waits;
    const struct arrivals *arrivals = &summary->view->arrivals;
    ADD_FIGURES(summary, "recorded_wait_s", NULL, {"jobs", (double)recorded->count});
    add_waits(summary, "recorded_wait_s", recorded);
    ADD_FIGURES(summary, "queue_length", NULL, {"mean", summary->timeline.mean[LEVEL_WAITING]},
                {"max", summary->timeline.peak_waiting});
    ADD_FIGURES(summary, "run_s", NULL,
                {"arrivals", (double)(arrivals->last_ms - arrivals->first_ms) / 1000},
                {"total", (double)(summary->view->now_ms - arrivals->first_ms) / 1000});
}

static void add_energy(struct summary *summary)
{
    int64_t unrated = 0;
    for (uint32_t id = 0; id < summary->prepared->size->kinds; id++) {
        const struct ps_device_spec *spec = &ps_fleet_kind(summary->prepared->fleet, id)->spec;
        unrated += spec->model && spec->model->busy_watts ? 0 : spec->count;
    }
    /* A sum that left some devices out would pass for the whole. */
    double known = unrated ? (double)NAN : 1;
    const struct timeline *timeline = &summary->timeline;
    double gpu_kwh = known * timeline->area[LEVEL_GPU_WATTS] / (1000 * MS_PER_HOUR);
    double cpu_kwh = timeline->area[LEVEL_CPU_WATTS] / (1000 * MS_PER_HOUR);
    double mean_watts = timeline->mean[LEVEL_GPU_WATTS] + timeline->mean[LEVEL_CPU_WATTS];
    double final_watts = timeline->final[LEVEL_GPU_WATTS] + timeline->final[LEVEL_CPU_WATTS];
    ADD_FIGURES(summary, "energy", NULL, {"kwh", gpu_kwh + cpu_kwh}, {"gpu_kwh", gpu_kwh},
                {"cpu_kwh", cpu_kwh}, {"mean_watts", known * mean_watts},
                {"final_watts", known * final_watts});
    for (size_t i = 0; i < summary->result->sample_count; i++)
        summary->result->samples[i].watts *= known;
}

static void add_price_of_sharing(struct summary *summary)
{
    const struct timeline *timeline = &summary->timeline;
    const double *mean = timeline->mean;
    ADD_FIGURES(summary, "sharing", NULL,
                {"tenants_per_device", part_of(mean[LEVEL_TENANTS], mean[LEVEL_BUSY_DEVICES])},
                {"most_tenants", summary->usage.most_tenants},
                {"overcommit_time", mean[LEVEL_ANY_OVERCOMMITTED]},
                {"overcommit_gpu_hours", timeline->area[LEVEL_OVERCOMMITTED] / MS_PER_HOUR});
    add_crash_figures(summary);
}

static void add_job_notices(const struct summary *summary, struct notices *notices)
{
    struct job_count displaced = summary->view->displaced, queueless = summary->view->queueless;
    const struct workload *workload = summary->prepared->inputs.workload;
    uint32_t refused = summary->tally.by_reason[PS_SHARING_NOT_CONFIGURED];
    if (summary->usage.unconfigured_jobs || refused)
        notices_add(notices, "SharingNotConfigured",
                    "partial requests met GPUs with no sharing configured: %u took whole GPUs, and "
                    "%u found none idle; set a sharing strategy",
                    summary->usage.unconfigured_jobs, refused);
    excesses_report(&summary->view->excesses, workload, notices);
    if (displaced.count)
        notices_add(notices, "NotInPlace",
                    "%u of the running jobs, the first being %s, could not be put where they are "
                    "said to be, as the node is unknown or down, or is now shared so that they do "
                    "not fit; they arrive as new jobs",
                    displaced.count, job_name(workload, &workload->jobs[displaced.first]));
    struct job_count misplaced = summary->view->misplaced;
    if (misplaced.count)
        notices_add(notices, "OtherNode",
                    "%u of the running jobs, the first being %s, are in place on other nodes than "
                    "the one that they name, which is unknown, down or too small for all their "
                    "members; give each node's members a row, with one gang",
                    misplaced.count, job_name(workload, &workload->jobs[misplaced.first]));
    if (ps_cluster_searches_cut(summary->cluster))
        notices_add(notices, "SearchCut",
                    "the search for an arrangement of unlike members reached its limit, so some "
                    "gang that had a place may have waited or been rejected");
    if (queueless.count)
        notices_add(notices, "QueueDoesNotExist",
                    "%u of the jobs were rejected as their queue, such as \"%s\", is not a leaf of "
                    "the queue tree; add it there",
                    queueless.count, workload->queues.items[workload->jobs[queueless.first].queue]);
    for (enum queue_resource r = QUEUE_CPU; r < QUEUE_RESOURCES; r++) {
        struct job_count over = summary->view->over_bound[r];
        if (over.count)
            notices_add(notices, "OverQuotaOrLimit",
                        "%u of the jobs, the first being %s, were rejected as each alone passes a "
                        "%s quota or limit of its queue; raise it in --queues",
                        over.count, job_name(workload, &workload->jobs[over.first]),
                        queue_resource_name(r));
    }
}

static void add_run_notices(const struct summary *summary, struct notices *notices)
{
    if (summary->prepared->shapes_sampled && !summary->settings->skip_fragmentation)
        notices_add(notices, "Sampled",
                    "fragmentation is averaged over a seeded sample of the workload's GPU shapes");
    else if (summary->fragmentation.sampled)
        notices_add(notices, "Sampled",
                    "fragmentation is estimated from a seeded sample of nodes and shapes, to about "
                    "0.2 points");
    if (summary->view->halted)
        notices_add(notices, "Incomplete", "the run was ended early, after %u of %u arrivals",
                    summary->view->arrived, summary->view->arrivals.count);
    else if (summary->timeline.window_ms < 0)
        notices_add(notices, "WarmupTooLong",
                    "the run ended within the warm-up, so there are no means; shorten --warmup");
}

/* A job that started in the scheduler's next pass did not have to wait. */
static double jobs_that_waited(const struct summary *summary)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->tally.wait_count; i++)
        count += summary->tally.waits[i].ms > summary->result->pass_delay_ms;
    return (double)count;
}

void add_summary(struct summary *summary)
{
    const struct timeline *timeline = &summary->timeline;
    const uint64_t *stops = summary->tally.stops;
    struct job_group all = all_jobs(summary);
    ADD_FIGURES(summary, "cluster", NULL, {"nodes", summary->prepared->size->nodes},
                {"gpus", summary->prepared->size->devices},
                {"mean_gpus", capacity_at(summary, timeline->mean) / PS_GPU});
    ADD_FIGURES(summary, "jobs", NULL, {"total", all.jobs}, {"started", all.started},
                {"rejected", all.rejected}, {"waiting", all.jobs - all.started - all.rejected},
                {"waited", jobs_that_waited(summary)}, {"preempted", all.preempted},
                {"finished", (double)stops[STOP_FINISHED]}, {"in_place", all.in_place});
    add_utilization(summary);
    add_ledger(summary);
    add_fragmentation(summary);
    add_nofits(summary, &all);
    add_job_times(summary, &all);
    add_holds(summary, &all);
    ADD_FIGURES(summary, "fill", NULL, {"allocated_at_50", timeline->allocated_at_50},
                {"allocated_at_100", timeline->allocated_at_100},
                {"fgd_fragmentation_at_100", timeline->fgd_at_100});
    add_times(summary);
    add_energy(summary);
    ADD_FIGURES(summary, "evictions", NULL, {"preemptions", (double)stops[STOP_PREEMPTED]},
                {"moves", (double)stops[STOP_MOVED]}, {"by_faults", (double)stops[STOP_NODE_DOWN]});
    add_price_of_sharing(summary);
    add_breakdowns(summary);
    add_job_notices(summary, &summary->result->notices);
    add_run_notices(summary, &summary->result->notices);
}
