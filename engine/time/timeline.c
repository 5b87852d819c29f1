/* The clock of a policy that sees time, and its state from the start of a run to the end. */
#include "time/timing.h"

static const struct ps_job unknown_job = {
    .id = UINT32_MAX, .members = 1, .duration_ms = PS_UNKNOWN_MS};

void ps_timing_start(struct ps_cluster *cluster)
{
    struct timing *timing = cluster->timing = ps_alloc(1, sizeof *timing);
    timing->line = &timing->own;
    timing->own.cluster = cluster;
    timing->tenants = ps_alloc(cluster->fleet->size.nodes, sizeof *timing->tenants);
    cluster->store.stay = &timing->own.stay;
    ps_set_moment(cluster, 0, &unknown_job);
}

void ps_timing_finish(struct ps_cluster *cluster)
{
    struct timing *timing = cluster->timing;
    const struct ps_timed_policy *timed = cluster->placer->timed;
    if (timing->own.begun && timed->begin && timed->end)
        timed->end(timing->own.state);
    for (uint32_t ordinal = 0; ordinal < cluster->fleet->size.nodes; ordinal++)
        free(timing->tenants[ordinal].items);
    PS_FREE_ALL(timing->tenants, timing->offers, timing->options, timing->picks, timing);
}

void ps_cluster_follow(struct ps_cluster *what_if, struct ps_cluster *cluster)
{
    PS_ENSURE(what_if->placer == cluster->placer);
    if (!what_if->timing)
        return;
    what_if->timing->line = cluster->timing->line;
    what_if->store.stay = cluster->store.stay;
}

void ps_set_moment(struct ps_cluster *cluster, int64_t now_ms, const struct ps_job *job)
{
    if (!cluster->timing)
        return;
    struct run_clock *line = cluster->timing->line;
    line->job = *job;
    line->stay = (struct stay){.start_ms = now_ms, .end_ms = PS_UNKNOWN_MS, .job = job->id};
    if (job->duration_ms >= 0 &&
        (job->duration_ms == PS_ENDLESS_MS ||
         __builtin_add_overflow(now_ms, job->duration_ms, &line->stay.end_ms)))
        line->stay.end_ms = PS_ENDLESS_MS;
}

bool ps_policy_ready(struct ps_cluster *cluster)
{
    const struct ps_placer *placer = cluster->placer;
    struct run_clock *line = cluster->timing->line;
    if (!line->begun && !line->failed) {
        line->failure = (struct ps_error){"it gave no reason; see its documentation"};
        line->state = placer->timed->begin ? NULL : placer->state;
        line->begun = !placer->timed->begin || placer->timed->begin(placer->state, line->cluster,
                                                                    &line->state, &line->failure);
        line->failed = !line->begun;
    }
    cluster->timing->moment = (struct ps_moment){line->stay.start_ms, &line->job, cluster};
    return !line->failed;
}

void ps_job_started(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (!cluster->timing)
        return;
    const struct run_clock *line = cluster->timing->line;
    ps_set_stay(cluster, booking, line->stay);
    if (cluster->placer->timed->started && ps_policy_ready(cluster))
        cluster->placer->timed->started(line->state, &cluster->timing->moment, booking);
}

void ps_job_leaving(struct ps_cluster *cluster, const struct ps_booking *booking, bool finished)
{
    if (cluster->timing && cluster->placer->timed->left && ps_policy_ready(cluster))
        cluster->placer->timed->left(cluster->timing->line->state, &cluster->timing->moment,
                                     booking, finished);
}

const char *ps_policy_failure(const struct ps_cluster *cluster)
{
    return cluster->timing && cluster->timing->line->failed ? cluster->timing->line->failure.message
                                                            : NULL;
}
