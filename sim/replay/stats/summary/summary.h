/* The state behind a run's main metrics, shared by the files of this folder. */
#pragma once

#include "replay/model.h"
#include "replay/stats/summary/absence.h"
#include "replay/stats/summary/fragmentation.h"
#include "replay/stats/summary/tally.h"
#include "replay/stats/summary/timeline.h"
#include "replay/stats/summary/usage.h"

struct summary {
    const struct run *run;
    const struct run_view *view;
    const struct prepared_inputs *prepared;
    const struct settings *settings;
    const struct ps_totals *totals;
    const struct ps_cluster *cluster;
    struct result *result;

    struct tally tally;
    struct usage usage;
    struct timeline timeline;
    struct fragmentation fragmentation;
    struct absence absence;
};

/* The shares of the nodes that are there now. */
static inline double present_capacity(const struct summary *summary)
{
    return (double)(summary->totals->capacity - summary->absence.share);
}

/* The same for some levels of the timeline, such as its means. Rounding may leave a trace of
 * capacity where there was none. */
static inline double capacity_at(const struct summary *summary, const double levels[LEVELS])
{
    double capacity = (double)summary->totals->capacity - levels[LEVEL_ABSENT];
    return capacity < 1 ? 0 : capacity;
}

/* Fragmentation is measured as a part of all the nodes, there or not. */
static inline double waste_of_present(const struct summary *summary, double waste, double capacity)
{
    double all = (double)summary->totals->capacity;
    return capacity == all ? waste : part_of(waste * all, capacity);
}

struct figure {
    const char *name;
    double value;
};

/* Adds PREFIX.NAME for each figure. `member` stands for a "*" in the key, or is NULL. */
void add_figures(const struct summary *summary, const char *prefix, const char *member,
                 const struct figure *figures, size_t count);

#define ADD_FIGURES(summary, prefix, member, ...)                                                  \
    do {                                                                                           \
        const struct figure figures_[] = {__VA_ARGS__};                                            \
        add_figures(summary, prefix, member, figures_, COUNT_OF(figures_));                        \
    } while (0)

void add_waits(const struct summary *summary, const char *section, const struct spread *waits);

/* Some job buckets together. */
struct job_group {
    uint32_t jobs, started, rejected, nofits, preempted, at_once, waited, in_place, replicas;
    uint32_t withdrawn; /* these are not among `jobs` */
    double mean_allocated, allocated_ms;
    struct spread waits;
};

/* breakdowns.c */
struct job_group all_jobs(const struct summary *summary);
void add_crash_figures(struct summary *summary); /* the neighbours that a crash takes down */
void add_breakdowns(struct summary *summary);    /* by class, sharing, model, queue and size */

/* job_times.c. Waits, turnaround and bounded slowdown. */
void add_job_times(struct summary *summary, const struct job_group *all);

/* holds.c */
void add_holds(const struct summary *summary, const struct job_group *all);

/* figures.c. Adds every metric and notice, once the timeline has finished. */
void add_summary(struct summary *summary);
