/* How the devices were used, and the price of sharing them. A use is one way of holding one kind
 * of device, so it has one model, one hardware class and one sharing class. */
#pragma once

#include "replay/core/listener.h"
#include "replay/stats/gauge.h"

struct summary;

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
    uint32_t unconfigured_jobs; /* partial requests that took a whole unconfigured device */
    struct gauge *devices;      /* allocated; only with KEEP_SERIES */
};

void usage_init(struct summary *summary);
void usage_start(struct summary *summary, const struct job_change *start, uint32_t bucket);
void usage_stop(struct summary *summary, const struct job_change *stop, uint32_t bucket);
void usage_mark(struct summary *summary, double elapsed_ms, enum window_edge edge);
void usage_release(struct usage *usage);
