/* How the devices were used, and the price of sharing them. A use is one way of holding one kind
 * of device, so it has one model, one hardware class and one sharing class. */
#ifndef SIM_REPLAY_STATS_USAGE_H
#define SIM_REPLAY_STATS_USAGE_H

#include "packsim.h"
#include "replay/stats/gauge.h"

struct run;
struct slot;

enum use_gauge {
    USE_ALLOCATED,
    USE_REQUESTED,
    USE_TENANTS,
    USE_NEIGHBOURS, /* summed over tenants: the others in its fault domain */
    USE_GAUGES
};

struct use {
    struct ps_hold example;
    bool sm_sharing; /* on a fractional device */
    bool faults_spread;
    uint32_t jobs; /* whose first device at their first start was of this use */
    struct gauge gauges[USE_GAUGES];
};

struct usage {
    struct use *uses;
    size_t use_count, use_capacity;
    uint32_t *use_numbers; /* by kind and way; 0 for none, else 1 + the index */
    size_t use_number_count;
    uint32_t *tenants; /* of each device, and each domain */
    uint32_t most_tenants;
    uint32_t overcommits;      /* starts that left a device overcommitted */
    uint32_t *last_overcommit; /* of each device: that count, at the last such start on it */
    uint32_t exposed_jobs;
    uint32_t unconfigured_jobs; /* partial requests that took a whole unconfigured device */
    double setup_ms;            /* shares x time */
    struct gauge *devices;      /* allocated; only with KEEP_SERIES */
};

void usage_init(struct run *run);
void usage_start(struct run *run, struct slot *running_id, const struct ps_hold *holds,
                 size_t count, bool first);
void usage_stop(struct run *run, const struct slot *running_id, const struct ps_hold *holds,
                size_t count);
void usage_mark(struct run *run, double elapsed_ms, enum window_edge edge);
void usage_finish(struct run *run); /* accounts for the jobs still running */
void usage_release(struct usage *usage);

#endif
