/* Small clusters and workloads built in memory, and runs of them, for the simulator's tests. */
#pragma once

#include "support/test.h"

#include "replay/registry.h"

#define SECONDS(count) ((int64_t)(count)*1000)
#define HOURS(count) ((int64_t)((count)*3.6e6))

/* 40 GiB with MIG, 192 GiB with partitions, a 128 GiB pool, and a plain 16 GiB card. */
extern const struct ps_model world_mig, world_split, world_pool, world_plain;

struct world {
    struct cluster cluster;
    struct workload workload;
    struct queue_tree queues;
    struct node_events events;
    struct settings settings; /* best-fit, seed 1, keeping everything */
    const struct observer *observer;
    const struct discipline *discipline; /* if set, instead of the settings' queue */
    const struct model *model;           /* if set, it takes part too */
    const struct model *scheduler;       /* if set, instead of any discipline */
    struct prepared_inputs *prepared;
    struct result result; /* of the last run */
    struct error error;
};

struct world *world_new(void);
void world_free(struct world *world);

/* Adds nodes n0, n1, ... with unlimited CPU and memory, and returns the last. */
struct ps_node_spec *world_nodes(struct world *world, int count, const struct ps_model *model,
                                 int gpus, const char *sharing);

struct ps_request whole(int gpus);
struct ps_request fraction(double part);
struct ps_request gpu_memory(int mib);

/* Adds job j0, j1, ... The pointer holds until the next is added. */
struct job *world_job(struct world *world, int64_t arrival_ms, int64_t duration_ms,
                      struct ps_request request);
void world_event(struct world *world, int64_t time_ms, const char *node, enum node_change change);

/* Adds a queue to the tree, with its limit in GPUs or -1, and returns its number for a job. */
uint32_t world_queue(struct world *world, const char *name, uint32_t parent, double limit);

/* Every strategy and kind of request, under overload. With `faults`, nodes also go down. */
void world_randomise(struct world *world, uint64_t seed, int jobs, bool faults);

bool world_try(struct world *world);
void world_run(struct world *world); /* it must succeed, and its accounts must add up */
double world_metric(const struct world *world, const char *name);      /* it must be there */
const char *world_notice(const struct world *world, const char *code); /* or NULL */

/* Of all that the last run's results hold, bar its work. */
uint64_t world_digest(const struct world *world);

#define assert_metric(world, name, expected) assert_near(world_metric(world, name), expected, 1e-9)
#define assert_no_metric(world, name) assert_true(isnan(world_metric(world, name)))
#define assert_start(world, job, ms) assert_int_equal((world)->result.outcomes[job].start_ms, ms)
#define assert_end(world, job, ms) assert_int_equal((world)->result.outcomes[job].end_ms, ms)
