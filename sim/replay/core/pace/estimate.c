/* How long a job would run if it started now, by --estimates, speeds, size and set-up. */
#include "base/random.h"
#include "replay/core/gangs/parts.h"
#include "replay/speed/job_speeds.h"

/* Some 9,000 years, so that no error is large enough to overflow a sum of times. */
#define LONGEST_ESTIMATE_MS (INT64_C(1) << 48)

int64_t estimate_setup_ms(const struct run *run, uint32_t job, const struct ps_booking *booking)
{
    int64_t setup_ms = 0;
    EACH_LISTENER(run, setup_ms) setup_ms += each->to->setup_ms(each->state, job, booking);
    return setup_ms;
}

struct stretches run_stretches(const struct run *run, uint32_t job)
{
    const struct stretches *all = run->view.prepared->stretches;
    if (!all)
        return (struct stretches){1, 1, 1};
    struct stretches slowest = all[job_table_origin(&run->view.jobs, job)];
    bool has_gpus = run_job(run, job)->request.gpus;
    for (uint32_t row = job + 1; row < job + run_row_count(run, job); row++) {
        struct stretches own = all[job_table_origin(&run->view.jobs, row)];
        if (!run_job(run, row)->request.gpus)
            continue;
        slowest = has_gpus ? (struct stretches){fmax(slowest.least, own.least),
                                                fmax(slowest.usual, own.usual),
                                                fmax(slowest.longest, own.longest)}
                           : own;
        has_gpus = true;
    }
    return slowest;
}

double run_stretch_on(const struct run *run, uint32_t job, const struct ps_booking *booking)
{
    const struct job_speeds *speeds = run->view.prepared->speeds;
    if (!speeds)
        return 1;
    size_t count = 0, first = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    uint32_t span = span_of_holds(speeds, holds, count), rows = run_row_count(run, job),
             members = 0;
    double slowest = 0;
    /* A leader's booking has the members of all its rows, which may differ in type. */
    for (uint32_t row = job; row < job + rows; row++) {
        size_t end = count;
        if (row + 1 < job + rows) {
            struct ps_gang gang = run_gang_to_start(run, row);
            members += gang.count + gang.rest_count;
            for (end = first; end < count && holds[end].member < members;)
                end++;
        }
        slowest = fmax(
            slowest, stretch_of_holds(speeds, run_job(run, row), holds + first, end - first, span));
        first = end;
    }
    return slowest > 0 ? slowest : 1;
}

static int64_t time_limit_ms(const struct run *run, uint32_t job)
{
    return run->view.prepared->has_time_limits
               ? job_detail(run->view.jobs.workload, run_job(run, job))->time_limit_ms
               : 0;
}

/* A job that is queued again has its whole limit again, but one that is suspended does not. */
static int64_t limit_left_ms(const struct run *run, uint32_t job)
{
    int64_t used_ms = job < run->limit_used_count ? run->limit_used_ms[job] : 0;
    return MAX(time_limit_ms(run, job) - used_ms, 1);
}

/* A gang has one error, under every policy and at every restart. The work that it has saved comes
 * off the estimate, which is all that a scheduler could know. */
static int64_t noisy_work_ms(const struct run *run, uint32_t job, int64_t left_ms)
{
    const struct settings *settings = run_settings(run);
    int64_t whole_ms = run_job(run, job)->duration_ms;
    struct random random = random_stream(settings->seed, "estimates");
    random.state ^= scramble(run->view.jobs.sources[run_leader(run, job)]);
    double radius = sqrt(-2 * log1p(-random_unit(&random))); /* Box and Muller's normal draw */
    double factor = exp(settings->estimates.sigma * radius * cos(2 * M_PI * random_unit(&random)));
    return MAX(MIN(stretched_ms(whole_ms, factor), LONGEST_ESTIMATE_MS) - (whole_ms - left_ms), 1);
}

int64_t estimate_work_ms(const struct run *run, uint32_t job)
{
    int64_t left_ms = run_work_left_ms(run, job);
    switch (run_settings(run)->estimates.source) {
    case ESTIMATES_NONE:
        return TIME_ENDLESS;
    case ESTIMATES_EXACT:
        return left_ms;
    case ESTIMATES_NOISY:
        return left_ms && left_ms != TIME_ENDLESS ? noisy_work_ms(run, job, left_ms) : left_ms;
    default:
        return time_limit_ms(run, job) ? limit_left_ms(run, job) : left_ms;
    }
}

bool run_has_estimate(const struct run *run, uint32_t job)
{
    return run_settings(run)->estimates.source <= ESTIMATES_TIME_LIMIT
               ? time_limit_ms(run, job) > 0
               : estimate_work_ms(run, job) != TIME_ENDLESS;
}

int64_t run_expected_at_ms(const struct run *run, uint32_t job, double stretch)
{
    int64_t work_ms = 0, setup_ms = 0;
    for (uint32_t row = job, end = job + run_row_count(run, job); row < end; row++) {
        work_ms = MAX(work_ms, estimate_work_ms(run, row));
        if (run->has_paces)
            setup_ms = MAX(setup_ms, estimate_setup_ms(run, row, NULL));
    }
    work_ms =
        stretched_ms(work_ms, run_row(run, job) ? stretch * elastic_stretch(run, job) : stretch);
    return work_ms == TIME_ENDLESS ? work_ms : work_ms + setup_ms;
}

int64_t run_expected_ms(const struct run *run, uint32_t job)
{
    return run_expected_at_ms(run, job, run_stretches(run, job).least);
}

int64_t run_expected_left_ms(const struct run *run, uint32_t leader, uint32_t running_id)
{
    int64_t work_ms = 0;
    for (uint32_t row = leader, end = leader + run_row_count(run, leader); row < end; row++)
        work_ms = MAX(work_ms, estimate_work_ms(run, row));
    if (work_ms != TIME_ENDLESS && running_id != JOB_NONE)
        work_ms = MAX(work_ms - pace_done_ms(run, running_id), 1);
    return stretched_ms(work_ms, run_stretches(run, leader).least);
}
