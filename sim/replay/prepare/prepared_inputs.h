/* The inside of prepared inputs: all that can be worked out once for many runs. */
#pragma once

#include "base/containers/order.h"
#include "replay/simulate.h"

#define DOMAIN_NONE UINT32_MAX

/* A GPU shape that fragmentation is measured against. */
struct gpu_shape {
    struct ps_request request;
    double weight;     /* they add up to 1 */
    double cumulative; /* the weights up to and with this one */
};

/* How far the tenants of a device are kept apart. */
enum isolation {
    ISOLATION_NONE,     /* one fault domain, and the same compute */
    ISOLATION_BY_MODE,  /* the same compute; one fault domain only under sm-sharing */
    ISOLATION_PROCESS,  /* the same compute, but a crash stays in its process */
    ISOLATION_INSTANCE, /* none within a time-sliced MIG instance, and full between instances */
    ISOLATION_FULL
};

/* A job's run time over its duration, on the devices that it could land on. */
struct stretches {
    double least;
    double usual;   /* at their mean speed, with no neighbour */
    double longest; /* with no neighbour */
};

#define ROW_NONE UINT32_MAX

/* A job of the workload as a row of its gang, which may have no other. The rows are in order of
 * duration, and the longest leads. */
struct gang_row {
    uint32_t leader, next; /* indices into the workload; the last row's `next` is ROW_NONE */
    uint32_t position, row_count;
    uint32_t own_layout;   /* of this row alone, under the levels of its gang */
    uint32_t gang_layout;  /* a leader's: of the first two rows. Each next number has one more */
    uint32_t least, step;  /* an elastic job's minimum, and what it grows by; else 0 */
    bool is_first;         /* of its gang, in the file */
    int64_t ready_ms;      /* the gang's last arrival */
    int64_t checkpoint_ms; /* the longest interval of its rows, or 0 */
};

struct prepared_inputs {
    struct run_inputs inputs;
    struct cluster overridden; /* what inputs.cluster points to, under --sharing */
    struct workload extended;  /* what inputs.workload points to, under an extension */
    void *extension;
    uint32_t template_count; /* the workload's last jobs, which never arrive */
    /* Where jobs name their nodes, or nodes have taints: the workload's constraints, then one that
     * bars no node. */
    struct ps_constraint *constraints;
    uint32_t open_constraint; /* that one, or else 0 */
    struct ps_fleet *fleet;
    const struct ps_fleet_size *size;
    struct ps_mix *mix;
    struct ps_placer *placer;
    struct notices notices;

    /* Jobs in place, those with devices and then a node first; then the others by arrival. NULL:
     * file order. */
    uint32_t *order;
    uint32_t in_place_count;
    int64_t first_arrival_ms, last_arrival_ms, longest_ms;
    int64_t *demand;   /* of each job, in shares; at most DEMAND_CAP */
    double offered_ms; /* demand x prepared_usual_ms of the jobs not in place */
    bool has_endless;  /* among those */
    bool has_memory_requests;
    bool has_pod_rules;                 /* some rule between pods binds some job */
    bool has_refusals, has_time_limits; /* without them, a run need not read the jobs' details */
    bool has_holds; /* some job is not eligible on arrival, or is in a throttled array */
    struct spread recorded_waits;

    struct gpu_shape *gpu_shapes;
    size_t gpu_shape_count;
    bool shapes_sampled;

    uint32_t *first_device; /* of each node, in a numbering of all devices */
    uint32_t domain_count;
    uint32_t owned_devices; /* on the nodes that are not per-use */
    bool has_per_use, has_spot;
    uint8_t *isolation; /* of each kind */
    bool has_on_demand_mig, has_unified, has_unconfigured;
    bool can_overcommit; /* some device has slots, or some job a burst limit */

    struct job_speeds *speeds;   /* NULL without --speeds */
    struct stretches *stretches; /* of each job; likewise */
    /* A policy that weighs speed sees only requests, so for it the constraints are repeated for
     * each job type, this far apart. Else 0. */
    uint32_t type_stride;

    struct topology topology; /* the settings', with every level that a job names */
    struct arena arena;       /* for its levels */
    struct domains domains;
    struct layouts *layouts; /* NULL if no job has one */
    uint32_t *layout_of;     /* of each number of gang_terms; likewise */

    struct gang_row *rows; /* of each job; NULL unless some gang has several, or a job is elastic */
    size_t elastic_count;  /* of the workload's rows */
    struct workload agreed; /* a view of the workload with `jobs` of its own, if rows disagreed */

    uint32_t *leaf; /* of each of the workload's queues; NULL without a queue tree */
};

/* Far above any cluster, and low enough that sums of a few cannot overflow. */
#define DEMAND_CAP (INT64_C(1) << 60)

/* Keeps rounding error from adding a millisecond to an exact end. */
#define SLACK_MS 1e-4

/* Rounds up. A span of 0, and one that never ends, stay as they are. */
static inline int64_t stretched_ms(int64_t span_ms, double stretch)
{
    if (stretch == 1 || !span_ms || span_ms == TIME_ENDLESS)
        return span_ms;
    return (int64_t)fmin(fmax(ceil((double)span_ms * stretch - SLACK_MS), 1), 0x1p62);
}

/* `each` x `count`, at most DEMAND_CAP. */
static inline int64_t capped_product(int64_t each, uint32_t count)
{
    int64_t all = 0;
    return __builtin_mul_overflow(each, (int64_t)count, &all) || all > DEMAND_CAP ? DEMAND_CAP
                                                                                  : all;
}

/* The job's request as the policy should see it; see `type_stride`. */
struct ps_request prepared_typed_request(const struct prepared_inputs *prepared,
                                         const struct job *job);

/* The lower half of its key is 0. */
static inline struct ps_gang prepared_gang(const struct prepared_inputs *prepared,
                                           const struct job *job)
{
    struct ps_gang gang = {.member = job->request, .count = job->replicas};
    if (prepared->type_stride || job->flags & JOB_MULTI_NODE) {
        struct ps_request request = prepared_typed_request(prepared, job);
        gang = ps_fleet_gang(prepared->fleet, &request, job->replicas, job->flags & JOB_MULTI_NODE);
    }
    if (prepared->layouts)
        gang.key = PS_LAYOUT_KEY(
            prepared->layout_of[job_detail(prepared->inputs.workload, job)->gang_terms]);
    return gang;
}

/* Of a job of the workload. */
static inline bool prepared_has_other_rows(const struct prepared_inputs *prepared, size_t job)
{
    return prepared->rows && prepared->rows[job].row_count > 1;
}

/* The row alone, at its minimum and under the levels of its gang. */
static inline struct ps_gang prepared_least_gang(const struct prepared_inputs *prepared, size_t job)
{
    struct ps_gang gang = prepared_gang(prepared, &prepared->inputs.workload->jobs[job]);
    if (prepared->rows) {
        gang.count = prepared->rows[job].least ? prepared->rows[job].least : gang.count;
        gang.key = PS_LAYOUT_KEY(prepared->rows[job].own_layout);
    }
    return gang;
}

/* The same of a leader, with the other rows of its gang in its layout. */
static inline struct ps_gang prepared_gang_to_start(const struct prepared_inputs *prepared,
                                                    uint32_t leader)
{
    struct ps_gang gang = prepared_least_gang(prepared, leader);
    if (prepared_has_other_rows(prepared, leader)) {
        const struct gang_row *row = &prepared->rows[leader];
        gang.key = PS_LAYOUT_KEY(row->gang_layout + row->row_count - 2);
    }
    return gang;
}

/* How long a job of the workload runs at the mean speed of the devices that it could land on. */
static inline int64_t prepared_usual_ms(const struct prepared_inputs *prepared, size_t job)
{
    int64_t duration_ms = prepared->inputs.workload->jobs[job].duration_ms;
    return prepared->stretches ? stretched_ms(duration_ms, prepared->stretches[job].usual)
                               : duration_ms;
}

/* What --load is relative to: the owned devices, or where there are none, all that can be rented.
 */
static inline int64_t prepared_load_capacity(const struct prepared_inputs *prepared)
{
    return (prepared->owned_devices ? prepared->owned_devices : prepared->size->devices) * PS_GPU;
}

static inline bool holds_device(const struct ps_hold *hold)
{
    return hold->device >= 0 && !hold->host_only;
}

static inline uint32_t prepared_device(const struct prepared_inputs *prepared,
                                       const struct ps_hold *hold)
{
    return prepared->first_device[hold->node] + (uint16_t)hold->device;
}

/* The tenants of one domain run on the same compute. It is numbered as its device, unless it is a
 * MIG instance. DOMAIN_NONE for a hold that can have no such neighbour. */
static inline uint32_t prepared_domain(const struct prepared_inputs *prepared,
                                       const struct ps_hold *hold)
{
    if (!holds_device(hold) || hold->mode == PS_HELD_WHOLE)
        return DOMAIN_NONE;
    enum isolation isolation = prepared->isolation[hold->kind];
    if (isolation < ISOLATION_INSTANCE)
        return prepared_device(prepared, hold);
    if (isolation == ISOLATION_FULL || hold->slot < 0)
        return DOMAIN_NONE;
    return prepared->size->devices + prepared_device(prepared, hold) * PS_MAX_MIG_SLICES +
           (uint8_t)hold->slot;
}

/* Fills `overridden` from the inputs' cluster. */
bool prepare_sharing(struct prepared_inputs *prepared, const char *sharing, struct error *err);

/* Fills `mix` and the GPU shapes. */
void prepare_shapes(struct prepared_inputs *prepared);

/* Links the `rows`, and makes those of one gang agree. It comes before all that reads jobs. */
void prepare_gang_rows(struct prepared_inputs *prepared);

/* The order with each gang's rows where its first one was, the leader first. Any other row in it is
 * passed over. An `order` of NULL is that of the file. The caller frees the result. */
uint32_t *prepared_whole_gangs(const struct prepared_inputs *prepared, const uint32_t *order,
                               size_t *count);

/* Fills `domains` and the layouts, and gives them to the fleet. */
void prepare_layouts(struct prepared_inputs *prepared);
void layouts_free(struct layouts *layouts);

/* Node ids, the winner of ties first; NULL for the order of the file. The caller frees it. */
uint32_t *tie_order(const struct prepared_inputs *prepared, const struct settings *settings);
