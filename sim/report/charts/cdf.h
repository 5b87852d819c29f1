/* The CDFs of waits, turnaround and bounded slowdown, as `run` and `compare` both show them. */
#pragma once

#include "model/metrics/distribution.h"
#include "report/charts/chart.h"

#define CDF_FILE "cdf.csv"

struct cdf {
    double jobs;
    double share[DISTRIBUTION_STEPS]; /* of the jobs, that are at most at each step */
    size_t first, last;               /* the steps of the least and the largest value */
};

/* With no jobs, the shares are NaN and `first` is above `last`. */
void cdf_of(const struct histogram *distribution, struct cdf *cdf);

const char *cdf_metric(enum histogram_kind kind); /* as the metrics are called: "wait_s" */

/* A chart with its name, title and axes, for values from step `first` to step `last`. Its curves
 * are to have the `count` points at `x`, which begin at step `from`. */
struct cdf_plot {
    struct chart chart;
    size_t from, count;
    double x[DISTRIBUTION_STEPS];
};

void cdf_plot_init(struct cdf_plot *plot, enum histogram_kind kind, size_t first, size_t last);
