/* What one simulation found. It borrows the inputs of the run. */
#pragma once

#include "model/cluster.h"
#include "model/field.h"
#include "model/metrics/distribution.h"
#include "model/metrics/metrics.h"
#include "model/node_events.h"
#include "model/queue_tree.h"
#include "model/settings.h"
#include "model/slurm/pending.h"
#include "model/slurm/priorities.h"
#include "model/speed/speeds.h"
#include "model/workload.h"

struct run_inputs {
    const struct cluster *cluster;
    const struct workload *workload;  /* with the jobs of --running */
    const struct queue_tree *queues;  /* or NULL */
    const struct node_events *events; /* or NULL */
    /* For one period of a plan: with the nodes of other periods, which events may name; or NULL. */
    const struct cluster *all_periods;
    const struct speed_table *speeds; /* or NULL */
    const struct source *running;     /* or NULL; for the record */
    void *extension;                  /* what model/extension/extension.h has loaded; or NULL */
    struct fields others; /* what else bears on a run, each as a name and a digest or value */
};

enum job_status { STATUS_WAITING, STATUS_STARTED, STATUS_REJECTED, STATUS_WITHDRAWN };

/* One for each job in input order; under inflation, for each arrival in its order. */
struct outcome {
    int64_t arrival_ms;   /* after --load */
    int64_t start_ms;     /* the first; or TIME_NONE */
    int64_t end_ms;       /* or TIME_NONE */
    uint32_t job;         /* index into the workload */
    uint8_t status;       /* enum job_status */
    uint8_t reason;       /* enum ps_reason, at its first failed try */
    uint8_t cause;        /* enum ps_cause */
    uint8_t short_of : 2; /* enum queue_resource, if the reason is a queue's quota or limit */
    bool redrawn : 1;     /* a further draw by inflation, or a replica; named JOB#OUTCOME_INDEX */
};

/* In order of outcome, then start, then member. */
struct placement {
    uint32_t outcome;
    struct ps_hold hold;
    int64_t start_ms;
    int64_t end_ms; /* or TIME_NONE */
};

/* The causes of fragmentation: those of enum ps_waste, and one that no node alone can tell. */
enum { WASTE_TOPOLOGY = PS_WASTE_KINDS, WASTE_KINDS };

const char *waste_name(size_t cause);

/* The cluster at one moment of a replay, or at one level of arrived demand of a fill. Parts of
 * capacity run from 0 to 1. NaN: not measured. */
struct sample {
    int64_t time_ms;
    double gpus; /* the capacity, which changes as nodes are rented or retire */
    double rented_gpus;
    double arrived; /* GPU demand so far over capacity, in a fill */
    double allocated, requested, offline, cpu, memory;
    double fragmented[WASTE_KINDS];
    double tenants_per_device; /* over devices in use */
    double overcommitted;      /* part of the devices */
    double watts;
    uint32_t running, waiting;
    uint32_t nofits[PS_ALL_REASONS]; /* so far */
};

/* What held the refused jobs back. Of reliefs that would do equally well, the first is named. */
enum binding_kind {
    BINDING_QUOTA,
    BINDING_TOPOLOGY,
    BINDING_CONSTRAINT,
    BINDING_RESOURCE,
    BINDING_CPU,
    BINDING_HOST_MEMORY,
    BINDING_FRAGMENTATION,
    BINDING_GPUS,
    BINDINGS
};

const char *binding_name(enum binding_kind binding);

struct binding_verdict {
    enum binding_kind kind, rival;
    bool is_close; /* the rival's relief would start nearly as many */
    bool is_joint; /* CPU, memory or named resources run out together, so one alone does little */
};

/* One node's totals over a run. `owned` or `rented` is NaN if it was billed and has no price. */
struct node_cost {
    double owned, rented, electricity;
    double billed_hours; /* that it was there: owned, or rented with its start-up */
};

/* Whether a job of several members lay within the level that it prefers. */
enum preference { PREFERS_NONE, PREFERENCE_MET, PREFERENCE_MISSED };

struct result {
    struct run_inputs inputs; /* with --sharing applied */
    struct settings settings; /* with the mode, queue and gap scale as they came out */
    const struct ps_fleet *fleet;
    const struct domains *domains; /* of the levels of settings.topology */
    struct metrics metrics;
    struct metrics work;            /* "work.*": all that may differ between the two searches */
    struct notices notices;         /* the inputs' and the run's */
    struct binding_verdict binding; /* if nofit.binding names one */
    int64_t first_arrival_ms, last_arrival_ms, last_event_ms;
    int64_t pass_delay_ms; /* the longest that a job waits for a pass on an idle cluster */

    struct outcome *outcomes; /* with KEEP_OUTCOMES */
    size_t outcome_count;
    const char **refusals; /* with them, if the queue refused any job: see result_refusal */
    /* With them and a topology: [outcome][level - 1], the most domains that it was in at once. */
    uint32_t *spans;
    uint8_t *preferences;           /* likewise, an enum preference for each outcome */
    struct pending_history pending; /* of settings.followed_job, under Slurm's queue */
    struct placement *placements;   /* with KEEP_PLACEMENTS */
    size_t placement_count;
    struct priority_record *priorities; /* with KEEP_PLACEMENTS, under Slurm's multifactor */
    size_t priority_count;
    struct sample *samples; /* with KEEP_SERIES or KEEP_CURVE */
    size_t sample_count;
    struct histogram *distributions; /* of a replay with KEEP_CURVE: by enum histogram_kind */
    float *queue_gpus;  /* with KEEP_SERIES: [sample][workload queue], GPUs allocated; or NULL */
    float *device_mean; /* with KEEP_SERIES: each device's mean allocated share, node by node */

    /* One for each node, if some node has a price or is per-use, or electricity has a price; else
     * NULL. A fill has no clock, so its costs are those of one hour in its final state. */
    struct node_cost *node_costs;
    double run_hours;
    double *queue_costs; /* with node_costs: of each of the workload's queues */

    const void *extension; /* what model/extension/extension.h found, in `arena`; or NULL */
    struct arena arena;
};

/* The code with which the system or the queue refused this job of the workload; or NULL. */
const char *result_refusal(const struct result *result, uint32_t job);

void result_release(struct result *result);
