/* How long the jobs waited, and how long they took in all. */
#include "replay/stats/summary/summary.h"

static double demand_of(const struct summary *summary, uint32_t job)
{
    return (double)summary->prepared->demand[job_table_origin(&summary->view->jobs, job)];
}

/* Over the jobs of the other waits, each weighed by the GPUs that it asks for. */
static double gpu_weighted_wait_ms(const struct summary *summary, const struct job_group *all)
{
    const struct tally *tally = &summary->tally;
    const struct job_table *jobs = &summary->view->jobs;
    if (!tally->wait_count)
        return all->waits.mean;
    double weighted_ms = 0, demand = 0;
    for (size_t i = 0; i < tally->wait_count; i++)
        weighted_ms += (double)tally->waits[i].ms * demand_of(summary, tally->waits[i].job);
    for (uint32_t job = 0; job < jobs->count; job++)
        if ((jobs->marks[job] & (MARK_STARTED | MARK_IN_PLACE | MARK_REPLICA)) == MARK_STARTED)
            demand += demand_of(summary, job);
    return part_of(weighted_ms, demand);
}

static void count_waits(const struct tally *tally, const struct job_group *all,
                        struct histogram *waits)
{
    waits->jobs[0] = all->at_once;
    for (size_t i = 0; i < tally->wait_count; i++)
        distribution_add(waits, tally->waits[i].ms);
}

void add_job_times(struct summary *summary, const struct job_group *all)
{
    add_waits(summary, "wait_s", &all->waits);
    ADD_FIGURES(summary, "wait_s", NULL,
                {"gpu_weighted_mean", gpu_weighted_wait_ms(summary, all) / 1000});
    if (summary->result->distributions)
        count_waits(&summary->tally, all, &summary->result->distributions[OF_WAIT]);

    struct packed_values *ms = &summary->tally.turnarounds.ms;
    double jobs = (double)(ms->small_count + ms->large_count);
    ADD_FIGURES(summary, "turnaround_s", NULL, {"mean", part_of(ms->sum, jobs) / 1000},
                {"p50", packed_values_percentile(ms, 50) / 1000},
                {"p95", packed_values_percentile(ms, 95) / 1000},
                {"p99", packed_values_percentile(ms, 99) / 1000}, {"jobs", jobs});
    ADD_FIGURES(summary, "bounded_slowdown", NULL,
                {"mean", part_of(summary->tally.turnarounds.slowdown_sum, jobs)});
}
