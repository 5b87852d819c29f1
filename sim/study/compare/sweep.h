/* The cross product that `compare` runs. A cell is one value on each axis, the last axis changing
 * fastest; run `cell * seed_count + i` is that cell under seed i. All of it is borrowed. */
#pragma once

#include "model/result.h"
#include "system/system.h"

/* One set of prepared inputs serves all the values of the axes from AXIS_QUEUE on. */
enum sweep_axis {
    AXIS_WORKLOAD,
    AXIS_CLUSTER,
    AXIS_SYSTEM,
    AXIS_OPTIONS, /* each combination of the values of the system options that vary */
    AXIS_SHARING,
    AXIS_LOCALITY,
    AXIS_POLICY,
    AXIS_QUEUE,
    AXIS_ESTIMATES,
    AXIS_DEFRAGMENT, /* this and the next two are times */
    AXIS_MOVE_COST,
    AXIS_PREEMPT_COST,
    AXIS_LOAD,
    AXIS_COUNT
};

static inline bool axis_is_time(enum sweep_axis axis)
{
    return axis >= AXIS_DEFRAGMENT && axis <= AXIS_PREEMPT_COST;
}

/* Results have such an axis only where it is given. */
static inline bool axis_is_setting(enum sweep_axis axis)
{
    return axis == AXIS_ESTIMATES || axis_is_time(axis);
}

/* One value of an axis. Left zero, it changes nothing in the system's own settings. */
struct sweep_value {
    const char *label; /* in results */
    const char *text;  /* a strategy, or a policy's argument */
    const struct ps_policy *policy;
    uint32_t plugin_traits;
    const struct queue_choice *queue;
    double load;
    struct duration_estimates estimates;
    int64_t time_ms;
    const struct cluster *cluster;
    const struct workload *workload;
    const struct generator *generator; /* in place of `workload` */
    const struct redraw *redraw;       /* if set, `workload` is the trace that it draws from */
    struct fields options;             /* all the system options */
    struct fields varied;              /* those that vary, with labels for their values */
};

static inline bool sweep_draws_jobs(const struct sweep_value *workload)
{
    return workload->generator || workload->redraw;
}

/* A system under one set of options. */
struct sweep_scheduler {
    const struct system *system;
    struct system_context context;
    struct settings settings; /* with the system's own policy and queue */
    const char *policy_label; /* of that policy */
};

struct sweep {
    struct sweep_value *values[AXIS_COUNT];
    size_t sizes[AXIS_COUNT]; /* each at least 1 */
    const uint64_t *seeds;
    size_t seed_count;

    struct run_inputs shared;           /* the queues, the events and the record of --running */
    struct sweep_scheduler *schedulers; /* [system][options] */
    bool adapted; /* there is one system, and it has been applied to the inputs that were read */
    bool curves;  /* keep each run's curve */

    /* Initialises `workload` as a generator's draw. Threads call it at once. */
    bool (*draw)(const void *context, const struct generator *generator, uint64_t seed,
                 struct workload *workload, struct error *err);
    const void *draw_context;
};

const char *sweep_axis_name(enum sweep_axis axis); /* as the option and the column have it */

/* How many cells share their values on all the axes before this one. */
size_t sweep_cells_from(const struct sweep *sweep, enum sweep_axis axis);
size_t sweep_run_count(const struct sweep *sweep);

size_t sweep_position(const struct sweep *sweep, size_t cell, enum sweep_axis axis);
const struct sweep_value *sweep_value(const struct sweep *sweep, size_t cell, enum sweep_axis axis);

const struct sweep_scheduler *sweep_scheduler(const struct sweep *sweep, size_t cell);
size_t sweep_scheduler_count(const struct sweep *sweep);

/* With the system's policy and queue where none is given; NULL where there is nothing to say. */
const char *sweep_label(const struct sweep *sweep, size_t cell, enum sweep_axis axis);

/* Adds an axis' label to a variant's name, after a separator if that has begun. */
void add_to_name(struct buffer *name, enum sweep_axis axis, const char *label);

struct settings sweep_settings(const struct sweep *sweep, size_t run);
