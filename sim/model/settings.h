/* How to run one simulation. Zero is each field's default unless its comment says otherwise. */
#pragma once

#include "model/gangs/topology.h"
#include "model/tags/tags.h"
#include "packsim.h"

#define DEFAULT_QUEUE "greedy"
#define FILL_QUEUE "none" /* what a fill's results say */

enum { MAX_MODEL_OPTIONS = 32, MAX_LAS_THRESHOLDS = 32 };

enum run_mode { MODE_AUTOMATIC, MODE_REPLAY, MODE_FILL };

/* What a result keeps besides its metrics, which are the same either way. */
enum run_keep {
    KEEP_OUTCOMES = 1 << 0,
    KEEP_PLACEMENTS = 1 << 1,
    KEEP_SERIES = 1 << 2, /* all of it, with the device map and the queues' shares */
    KEEP_CURVE = 1 << 3,  /* only the columns of the series that cost nothing to measure */
    KEEP_ALL = KEEP_OUTCOMES | KEEP_PLACEMENTS | KEEP_SERIES | KEEP_CURVE
};

/* What a seed changes in a replayed trace. */
enum vary { VARY_TIES = 1 << 0, VARY_ARRIVALS = 1 << 1 };

/* Only a run of today's cluster and scheduler should match the waits that a trace records. */
enum backtest_use { BACKTEST_JUDGED, BACKTEST_TOTALS_ONLY, BACKTEST_OFF };

/* What schedulers know of a duration. The default is the time limit, except that an order by
 * duration goes by the truth, as it did in release 1.0.0. */
enum estimate_source {
    ESTIMATES_DEFAULT,
    ESTIMATES_TIME_LIMIT, /* or the truth, for a job that has none */
    ESTIMATES_EXACT,
    ESTIMATES_NOISY,
    ESTIMATES_NONE
};

struct duration_estimates {
    enum estimate_source source;
    double sigma; /* of the logarithm of a noisy one's error */
};

struct ps_queue;
struct ps_rescheduler;
struct slurm_config;
struct system_context;

/* A scheduler's habits that are not in its devices, its requests or its policy. */
struct scheduler_rules {
    const char *topology;     /* Kamiwaza's, for its placement fields; else NULL */
    bool ties_by_name;        /* rather than by order in the file */
    bool quota_in_hundredths; /* KAI's rounding of what a queue is charged */
    bool orders_as_kai;       /* KAI's own order of queues and victims, and its test of a reclaim */
    bool no_consolidation;
    bool shared_faults; /* a crash takes down all tenants of a fractional card, in any mode */
    int64_t preempt_min_runtime_ms;
    int64_t reclaim_min_runtime_ms;
    const struct slurm_config *slurm; /* for --queue slurm; NULL stands for Slurm's defaults */
};

/* The attained service at which `las` demotes a job, as time on one GPU. */
struct las_thresholds {
    int64_t ms[MAX_LAS_THRESHOLDS]; /* rising */
    size_t count;                   /* 0: the default ones */
};

struct rescheduling {
    int64_t every_ms;                    /* 0: never */
    const struct ps_rescheduler *plugin; /* NULL: the built-in defragmenter */
    const char *argument;
};

struct settings {
    enum run_mode mode;
    const struct ps_policy *policy; /* required */
    const char *policy_argument;
    uint32_t plugin_traits;              /* enum ps_policy_trait, as a plug-in declares them */
    const char *queue;                   /* NULL: the default */
    const struct ps_queue *queue_plugin; /* if set, `queue` is its name */
    const char *queue_argument;
    const char *sharing; /* NULL: as the cluster says */
    const char *system;  /* for the record; the inputs have been adapted to it */
    const struct system_context *system_context; /* to adapt further jobs by */
    struct scheduler_rules rules;
    struct topology topology; /* it has every level that a job names */
    enum ps_search search;
    uint64_t seed;
    double load;
    double gap_scale; /* if above 0, the factor on gaps between arrivals that `load` came to */
    int64_t warmup_ms;
    struct duration_estimates estimates;
    unsigned vary;           /* enum vary */
    int64_t steady_ms;       /* the workload was drawn for this long, at `load` */
    int64_t steady_jobs;     /* if above 0, the number of submissions that `load` came to */
    int64_t cap_duration_ms; /* the workload's jobs were cut to it */

    int64_t mean_up_ms; /* seeded faults: a node's mean time between them, and to repair */
    int64_t mean_repair_ms;
    const char *fault_domain; /* the level whose whole domains they strike in place of nodes */
    int64_t checkpoint_ms;    /* for jobs that give none; 0: an evicted job loses all its work */
    bool slowdown;
    int64_t mig_setup_ms;
    int64_t preempt_cost_ms, move_cost_ms;
    struct las_thresholds las_thresholds;
    struct rescheduling rescheduling;
    double model_options[MAX_MODEL_OPTIONS]; /* see model_option_at */

    const char *currency; /* a sign or a code, only for show; or NULL */
    double electricity;   /* the price of a kWh; 0: not counted */
    double pue;           /* 0 stands for 1 */
    int64_t rent_after_ms;
    struct tag_names by; /* as the workload was read with */

    enum backtest_use backtest;
    /* Every figure of waits and turnaround leaves out the holds, as if a job arrived that late. */
    bool waits_for_hardware;
    uint32_t followed_job; /* one more than the index of the job of result.pending; or 0 */

    unsigned keep;           /* enum run_keep */
    bool skip_fragmentation; /* saves time; it and the ledger's idle hours then do not exist */
    bool skip_binding;       /* leaves out nofit.binding, as skip_fragmentation also does */
};

static inline uint32_t settings_policy_traits(const struct settings *settings)
{
    return settings->plugin_traits | ps_policy_traits(settings->policy);
}

static inline const char *settings_queue(const struct settings *settings)
{
    return settings->queue ? settings->queue : DEFAULT_QUEUE;
}

static inline bool settings_redraw_arrivals(const struct settings *settings)
{
    return settings->steady_ms || settings->vary & VARY_ARRIVALS;
}
