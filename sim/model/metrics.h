/* A run's figures as one flat list, behind summary.json, runs.csv, targets and limits alike. */
#ifndef SIM_MODEL_METRICS_H
#define SIM_MODEL_METRICS_H

#include "base/memory.h"
#include "base/text.h"

enum metric_unit {
    UNIT_COUNT,
    UNIT_RATIO, /* 0 to 1, shown as a percentage */
    UNIT_SECONDS,
    UNIT_GPU_HOURS,
    UNIT_NUMBER
};

enum { METRIC_DEPTH = 3 };

struct metric {
    /* {"wait_s", "p95"} or {"by_model", "T4", "gpus"}. Kept apart, as users' names may hold dots.
     * Metrics with a common beginning are next to each other in the list. */
    const char *path[METRIC_DEPTH];
    double value; /* NaN: the figure does not exist */
    enum metric_unit unit;
};

/* A zeroed list is empty. */
struct metrics {
    struct metric *items;
    size_t count, capacity;
    struct arena arena;
};

/* Copies the path. */
void metrics_add(struct metrics *metrics, struct metric metric);
const struct metric *metrics_find(const struct metrics *metrics, const char *dotted); /* or NULL */
double metrics_value(const struct metrics *metrics, const char *dotted); /* NaN if not there */
void metric_name(const struct metric *metric, struct buffer *dotted);    /* appends */
void metrics_release(struct metrics *metrics);

#endif
