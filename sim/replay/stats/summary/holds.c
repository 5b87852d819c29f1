/* The waits of the jobs that started, split into holds and the wait for hardware. */
#include "replay/stats/summary/summary.h"

static struct spread hardware_waits(const struct summary *summary, const struct job_group *all)
{
    const struct tally *tally = &summary->tally;
    if (!summary->view->jobs.hold_count || summary->settings->waits_for_hardware)
        return all->waits;
    FREED int64_t *waits = allocate(tally->wait_count, sizeof *waits);
    for (size_t i = 0; i < tally->wait_count; i++)
        waits[i] = MAX(
            tally->waits[i].ms - job_table_held_ms(&summary->view->jobs, tally->waits[i].job), 0);
    return spread_of(waits, tally->wait_count, all->at_once);
}

void add_holds(const struct summary *summary, const struct job_group *all)
{
    const struct job_table *jobs = &summary->view->jobs;
    double held = 0, longest_ms = 0, total_ms[HOLD_CAUSES] = {0};
    for (uint32_t job = 0; job < jobs->hold_count; job++) {
        int64_t ms = jobs->marks[job] & MARK_STARTED ? job_table_held_ms(jobs, job) : 0;
        held += ms > 0;
        longest_ms = fmax(longest_ms, (double)ms);
        for (size_t cause = 0; ms && cause < HOLD_CAUSES; cause++)
            total_ms[cause] += (double)jobs->holds[job].ms[cause];
    }
    struct spread waits = hardware_waits(summary, all);
    double per_job = 1000 * (double)waits.count;
    add_waits(summary, "hardware_wait_s", &waits);
    ADD_FIGURES(summary, "held_s", NULL, {"jobs", held},
                {"mean", part_of(total_ms[HOLD_NOT_ELIGIBLE] + total_ms[HOLD_LIMIT], per_job)},
                {"max", waits.count ? longest_ms / 1000 : (double)NAN},
                {"by_cause.not_eligible", part_of(total_ms[HOLD_NOT_ELIGIBLE], per_job)},
                {"by_cause.limit", part_of(total_ms[HOLD_LIMIT], per_job)});
    if (summary->prepared->has_holds && summary->view->arrivals.timed &&
        !queue_traits_of(summary->settings).holds_jobs)
        notices_add(&summary->result->notices, "HoldsIgnored",
                    "some jobs waited for a dependency or a time to begin, or are in a throttled "
                    "array, but here each may start on arrival; --system slurm holds them back");
}
