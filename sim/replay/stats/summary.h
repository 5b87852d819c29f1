/* Turning a finished run into its metrics. */
#ifndef SIM_REPLAY_STATS_SUMMARY_H
#define SIM_REPLAY_STATS_SUMMARY_H

#include "replay/core/run.h"

#define MS_PER_HOUR 3600000.0

struct figure {
    const char *name;
    double value;
    enum metric_unit unit;
};

/* As SECTION.NAME, or with a `member` as SECTION.MEMBER.NAME. */
void add_figures(struct metrics *metrics, const char *section, const char *member,
                 const struct figure *figures, size_t count);

#define ADD_FIGURES(metrics, section, member, ...)                                                 \
    do {                                                                                           \
        const struct figure figures_[] = {__VA_ARGS__};                                            \
        add_figures(metrics, section, member, figures_, COUNT_OF(figures_));                       \
    } while (0)

static inline double gpu_hours(double share_ms)
{
    return share_ms / ((double)PS_GPU * MS_PER_HOUR);
}

/* Some job buckets together. */
struct job_group {
    uint32_t jobs, started, rejected, nofits, preempted, at_once, waited;
    double mean_allocated, allocated_ms;
    struct spread waits;
};

struct job_group all_jobs(const struct run *run);

/* The neighbours that a crash takes down, over all tenants; then by compute mode. */
void add_crash_figures(struct run *run);

/* by_class, by_sharing, by_model, by_queue and by_size. */
void add_breakdowns(struct run *run);

#endif
