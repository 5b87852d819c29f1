/* One seed's jobs under --steady. Submissions are drawn with replacement until their work comes to
 * the load, and each is given a uniform time: a Poisson process, given its number of arrivals. So
 * every seed offers the load, and a higher load has the jobs of a lower one and more. */
#include "base/containers/order.h"
#include "base/random.h"
#include "model/gangs/gangs.h"
#include "session/redraw/parts.h"

/* A load that may be further off than this gets a notice. */
static const double NEAR_ENOUGH = 0.02;

struct steady_picks {
    uint32_t *submissions;
    size_t count, capacity, rows;
};

static bool pick(const struct redraw *redraw, const struct settings *settings, double work_ms,
                 struct steady_picks *picks)
{
    struct random random = random_stream(settings->seed, "steady jobs");
    while (picks->rows <= MAX_JOBS) {
        uint32_t next = random_below(&random, (uint32_t)redraw->submission_count);
        const struct steady_submission *submission = &redraw->submissions[next];
        if (settings->steady_jobs ? picks->count == (size_t)settings->steady_jobs
                                  : picks->count && submission->work_ms / 2 > work_ms)
            return true;
        APPEND(picks->submissions, picks->count, picks->capacity, next);
        picks->rows += submission->count;
        work_ms -= submission->work_ms;
    }
    return false;
}

/* It belongs to no other draw's gang or array, and has not been waiting since before a window. */
static struct job copy_of(const struct redraw *redraw, uint32_t row, size_t draw,
                          struct workload *drawn)
{
    struct job job = workload_import(drawn, redraw->trace, &redraw->trace->jobs[row]);
    if (!job.detail)
        return job;
    struct job_detail *own = &drawn->details[job.detail];
    own->eligible_after_ms = MAX(own->eligible_after_ms, 0);
    if (own->array)
        own->array = arena_format(&drawn->arena, "%s#%zu", own->array, draw + 1);
    return job_in_gang_copy(drawn, job,
                            draw * redraw->trace->count + first_of_gang(redraw->gangs, row));
}

static bool add_fixed(const struct workload *trace, struct workload *drawn)
{
    bool fits = true;
    for (size_t i = 0; fits && i < trace->count; i++) {
        if (!stays_as_read(&trace->jobs[i]))
            continue;
        struct job job = workload_import(drawn, trace, &trace->jobs[i]);
        fits = workload_add(drawn, &job, job_name(trace, &trace->jobs[i]));
    }
    return fits;
}

static bool add_picks(const struct redraw *redraw, const struct settings *settings,
                      const struct steady_picks *picks, struct workload *drawn)
{
    const struct workload *trace = redraw->trace;
    struct random random = random_stream(settings->seed, "steady times");
    /* The first is at 0, so that the run begins when the trace does. */
    FREED int64_t *times_ms = allocate(picks->count, sizeof *times_ms);
    for (size_t i = 1; i < picks->count; i++)
        times_ms[i] = (int64_t)(random_unit(&random) * (double)settings->steady_ms);
    FREED int64_t *keys = duplicate(times_ms, picks->count, sizeof *keys);
    FREED uint32_t *order = sorted_order(keys, picks->count);
    FREED uint32_t *copies = allocate(redraw->submission_count, sizeof *copies);
    SCOPED(buffer) name = {0};
    for (size_t i = 0; i < picks->count; i++) {
        size_t draw = order ? order[i] : i;
        const struct steady_submission *each = &redraw->submissions[picks->submissions[draw]];
        uint32_t copy = ++copies[picks->submissions[draw]];
        for (uint32_t at = each->first; at < each->first + each->count; at++) {
            struct job job = copy_of(redraw, redraw->rows[at], i, drawn);
            int64_t time_ms = times_ms[draw] + job.arrival_ms - each->arrival_ms;
            job.arrival_ms = redraw->first_ms + MIN(time_ms, settings->steady_ms - 1);
            buffer_clear(&name);
            buffer_format(&name, "%s#%u", job_name(trace, &trace->jobs[redraw->rows[at]]), copy);
            if (!workload_add(drawn, &job, name.text))
                return false;
        }
    }
    return true;
}

bool steady_draw(const struct redraw *redraw, struct settings *settings, struct workload *drawn,
                 struct error *err)
{
    double work_ms = settings->load * redraw->capacity * (double)settings->steady_ms;
    struct steady_picks picks = {0};
    bool fits = (settings->steady_jobs || work_ms / redraw->mean_work_ms <= MAX_JOBS) &&
                pick(redraw, settings, work_ms, &picks) && add_fixed(redraw->trace, drawn) &&
                add_picks(redraw, settings, &picks, drawn);
    free(picks.submissions);
    if (!fits)
        return fail(err, "--steady: would take more than %d jobs; shorten it, or lower --load",
                    MAX_JOBS);
    drawn->has_times = true;
    settings->steady_jobs = (int64_t)picks.count;
    if (work_ms > 0 && redraw->largest_work_ms / 2 > NEAR_ENOUGH * work_ms)
        notices_add(&drawn->notices, "NotSteady",
                    "one submission is %s of all the work that --load %g offers in this time, so a "
                    "seed's load may be off by half as much; give --cap-duration or a longer "
                    "--steady",
                    human_percent(redraw->largest_work_ms / work_ms).text, settings->load);
    return true;
}
