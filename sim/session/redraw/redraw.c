#include "model/gangs/gangs.h"
#include "session/redraw/parts.h"

const char *vary_text(unsigned vary)
{
    static const char *const texts[] = {"none", "ties", "arrivals", "ties,arrivals"};
    return texts[vary];
}

const char *vary_name_at(size_t index)
{
    return 1U << index <= VARY_ARRIVALS ? vary_text(1U << index) : NULL;
}

static bool read_vary(struct settings *settings, const struct arguments *arguments,
                      struct error *err)
{
    const struct argument *word;
    for (size_t i = 0; (word = argument_at(arguments, "vary", i)); i++) {
        size_t known = 0;
        while (vary_name_at(known) && !same_text(vary_name_at(known), word->text))
            known++;
        if (vary_name_at(known))
            settings->vary |= 1U << known;
        else if (!same_text(word->text, "none"))
            return fail_unknown(word, "thing to vary", vary_name_at, err);
    }
    const struct argument *ties = argument_at(arguments, "ties", 0);
    return !ties || !(settings->vary & VARY_TIES) ||
           ties->source < argument_at(arguments, "vary", 0)->source ||
           fail_argument(err, ties, "cannot go with --vary ties; give one of them");
}

static bool read_span(const struct argument *argument, int64_t *ms, struct error *err)
{
    return !argument ||
           (argument_duration(argument, ms, err) &&
            ((*ms > 0 && *ms <= MAX_TIME_MS) ||
             fail_argument(err, argument, "must be above 0 and finite; give a time such as 12h")));
}

bool redraw_read_settings(struct settings *settings, const struct arguments *arguments,
                          struct error *err)
{
    const struct argument *steady = argument_at(arguments, "steady", 0);
    const struct argument *jobs = argument_at(arguments, "steady-jobs", 0);
    if (!read_vary(settings, arguments, err) || !read_span(steady, &settings->steady_ms, err) ||
        !read_span(argument_at(arguments, "cap-duration", 0), &settings->cap_duration_ms, err) ||
        !argument_integer(jobs, 1, MAX_JOBS, &settings->steady_jobs, err))
        return false;
    if (!steady)
        return !jobs || fail_argument(err, jobs, "has no time to arrive in; give --steady as well");
    if (settings->mode == MODE_FILL)
        return fail_argument(err, steady,
                             "needs a clock, which a fill does not have; use --mode replay");
    if (settings->gap_scale > 0)
        return fail_argument(err, steady, "keeps no gaps for --gap-scale to scale; give --load");
    const struct argument *load = argument_at(arguments, "load", 0);
    if (jobs && load && jobs->source == load->source)
        return fail_argument(err, jobs, "cannot go with a load; give one of them");
    if (jobs && load && load->source > jobs->source)
        settings->steady_jobs = 0;
    else if (jobs)
        settings->load = 0;
    return jobs || load ||
           fail_argument(err, steady, "needs a load to draw jobs for; add one, as in --load 0.85");
}

struct redraw *redraw_new(const struct run_inputs *inputs, const struct system *system,
                          const struct settings *settings, struct error *err)
{
    const struct workload *trace = inputs->workload;
    struct redraw *redraw = allocate(1, sizeof *redraw);
    *redraw = (struct redraw){.trace = trace, .first_ms = INT64_MAX, .last_ms = INT64_MIN};
    redraw->gangs = workload_gangs(trace, &redraw->notices);
    for (size_t i = 0; i < trace->count; i++) {
        if (stays_as_read(&trace->jobs[i]))
            continue;
        redraw->first_ms = MIN(redraw->first_ms, trace->jobs[i].arrival_ms);
        redraw->last_ms = MAX(redraw->last_ms, trace->jobs[i].arrival_ms);
    }
    if (!settings->steady_ms || steady_measure(redraw, inputs, system, settings, err))
        return redraw;
    redraw_free(redraw);
    return NULL;
}

void redraw_free(struct redraw *redraw)
{
    if (!redraw)
        return;
    notices_release(&redraw->notices);
    FREE_ALL(redraw->gangs, redraw->submissions, redraw->rows, redraw);
}

bool redraw_jobs(const struct redraw *redraw, struct settings *settings, struct workload *drawn,
                 struct error *err)
{
    struct workload all_but_jobs = *redraw->trace;
    all_but_jobs.count = 0;
    workload_copy(drawn, settings->steady_ms ? &all_but_jobs : redraw->trace);
    notices_add_all(&drawn->notices, &redraw->notices);
    if (settings->steady_ms)
        return steady_draw(redraw, settings, drawn, err);
    shuffle_arrivals(redraw, settings, drawn);
    return true;
}

bool cap_durations(const struct arguments *arguments, struct workload *workload, struct error *err)
{
    int64_t cap_ms = 0;
    if (!read_span(argument_at(arguments, "cap-duration", 0), &cap_ms, err))
        return false;
    size_t cut = 0;
    for (size_t i = 0; cap_ms && i < workload->count; i++) {
        struct job *job = &workload->jobs[i];
        if (stays_as_read(job) || job->duration_ms <= cap_ms)
            continue;
        cut++;
        job->duration_ms = cap_ms;
        /* A queue that plans by time limits would otherwise wait for the part that was cut. */
        struct job_detail detail = *job_detail(workload, job);
        if (detail.time_limit_ms > cap_ms) {
            detail.time_limit_ms = cap_ms;
            job->detail = workload_detail(workload, &detail);
        }
    }
    if (cut)
        notices_add(&workload->notices, "DurationsCapped",
                    "--cap-duration cut %zu of the %zu jobs to %s", cut, workload->count,
                    human_duration((double)cap_ms / 1000).text);
    return true;
}
