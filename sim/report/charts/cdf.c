#include "report/charts/cdf.h"

static const struct {
    const char *metric, *file, *title, *axis, *jobs;
} kinds[DISTRIBUTIONS] = {
    [OF_WAIT] = {"wait_s", "cdf_wait", "CDF of waits", "Wait until the first start (logarithmic)",
                 "Started jobs that waited at most this"},
    [OF_TURNAROUND] = {"turnaround_s", "cdf_turnaround", "CDF of turnaround",
                       "Time from arrival to end (logarithmic)",
                       "Finished jobs that took at most this"},
    [OF_SLOWDOWN] = {"bounded_slowdown", "cdf_slowdown", "CDF of bounded slowdown",
                     "Turnaround / max(duration, 10 s), at least 1 (logarithmic)",
                     "Finished jobs slowed at most this"},
};

void cdf_of(const struct histogram *distribution, struct cdf *cdf)
{
    *cdf = (struct cdf){.first = DISTRIBUTION_STEPS};
    for (size_t step = 0; step < DISTRIBUTION_STEPS; step++) {
        cdf->share[step] = cdf->jobs += distribution->jobs[step];
        if (distribution->jobs[step]) {
            cdf->first = MIN(cdf->first, step);
            cdf->last = step;
        }
    }
    for (size_t step = 0; step < DISTRIBUTION_STEPS; step++)
        cdf->share[step] = cdf->jobs > 0 ? cdf->share[step] / cdf->jobs : (double)NAN;
}

const char *cdf_metric(enum histogram_kind kind)
{
    return kinds[kind].metric;
}

void cdf_plot_init(struct cdf_plot *plot, enum histogram_kind kind, size_t first, size_t last)
{
    /* A logarithmic axis has no 0. What lies below its first step shows as the curve's height
     * there. */
    enum { STEP_OF_1 = 1 + 2 * STEPS_PER_DECADE };
    size_t least = kind == OF_SLOWDOWN || last > STEP_OF_1 + STEPS_PER_DECADE ? STEP_OF_1 : 1;
    plot->from = first > least ? first - 1 : least;
    plot->count = first <= last && last > 0 ? last + 1 - plot->from : 0;
    for (size_t i = 0; i < plot->count; i++)
        plot->x[i] = distribution_step(plot->from + i);
    plot->chart = (struct chart){
        .name = kinds[kind].file,
        .title = kinds[kind].title,
        .x = {.label = kinds[kind].axis, .log = true, .duration = kind != OF_SLOWDOWN},
        .y = {.label = kinds[kind].jobs, .percent = true}};
}
