/* A Slurm site's scheduling configuration as plain data: what --system slurm reads from slurm.conf,
 * sacctmgr and sshare, and what --queue slurm schedules by. Names follow slurm.conf(5). */
#pragma once

#include "base/base.h"

#define SLURM_NONE UINT32_MAX
/* A node has one, as "partition/NAME=true", for each partition that it is in. Where no node has
 * any, every partition stands for all the nodes. */
#define SLURM_PARTITION_LABEL "partition/"
#define SLURM_WEIGHT_LABEL "slurm-weight" /* a node's Weight; 1 if it lacks the label */

/* What limits and weights count. A configuration's further TRES follow these. */
enum slurm_tres {
    TRES_CPU,    /* thousandths of a CPU */
    TRES_MEMORY, /* MiB */
    TRES_NODE,
    TRES_BILLING,
    TRES_GPU,
    TRES_JOBS, /* each job is 1, so that GrpJobs and MaxJobs are limits like any other */
    TRES_WALL, /* the time limit in milliseconds, for MaxWall and MaxTime */
    FIXED_TRES
};

enum { MAX_TRES = 32 };

/* gres/gpu:TYPE. Exactly one of the two is set. */
struct slurm_gpu_type {
    const char *model;   /* as ps_model_matches takes it */
    const char *profile; /* of a MIG instance */
};

/* A job's system fields for sbatch --switches=COUNT@TIME. The second is in seconds. */
#define SWITCHES_FIELD "switches"
#define SWITCH_WAIT_FIELD "switch_wait"

enum slurm_limit_scope {
    LIMIT_GROUP,       /* all running jobs under the association or QOS: GrpTRES, GrpJobs */
    LIMIT_USER,        /* MaxTRESPU and MaxJobsPU of a QOS; MaxJobs of an association */
    LIMIT_ACCOUNT,     /* MaxTRESPA, MaxJobsPA */
    LIMIT_JOB,         /* MaxTRES, MaxWall; a partition's MaxTime and MaxNodes */
    LIMIT_JOB_MINIMUM, /* MinTRES; a partition's MinNodes */
    LIMIT_NODE,        /* of one job on one node: MaxTRESPerNode */
    LIMIT_SCOPES
};

struct slurm_limit {
    enum slurm_limit_scope scope;
    uint32_t tres;
    int64_t amount;
};

struct slurm_limits {
    const struct slurm_limit *items;
    size_t count;
};

/* SUSPEND is not modelled. Zero, in a partition or a QOS, stands for the cluster's mode. */
enum slurm_preempt_mode { PREEMPT_AS_CLUSTER, PREEMPT_OFF, PREEMPT_REQUEUE, PREEMPT_CANCEL };
enum slurm_preempt_type { PREEMPT_BY_NOTHING, PREEMPT_BY_PARTITION, PREEMPT_BY_QOS };

struct slurm_qos {
    const char *name;
    uint32_t priority;
    double usage_factor;
    struct slurm_limits limits;
    const uint32_t *preempts; /* indices of the QOS whose jobs its own may preempt */
    size_t preempt_count;
    enum slurm_preempt_mode preempt_mode;
    int64_t grace_ms;
    int64_t preempt_exempt_ms;     /* or TIME_NONE, for the cluster's */
    bool over_partition_qos;       /* the flag OverPartQOS */
    bool overrides_partition_time; /* the flag PartitionTimeLimit */
    bool no_reserve;               /* the flag NoReserve */
};

struct slurm_partition {
    const char *name;
    uint32_t tier, job_factor; /* PriorityTier, PriorityJobFactor */
    uint32_t qos;              /* the partition's own, or SLURM_NONE */
    struct slurm_limits limits;
    int64_t default_time_ms; /* DefaultTime, else MaxTime, else 0 */
    enum slurm_preempt_mode preempt_mode;
    int64_t grace_ms;
    bool is_down;      /* DOWN or INACTIVE: it starts no job */
    bool exclusive;    /* OverSubscribe=EXCLUSIVE */
    bool least_loaded; /* LLN=YES */
    /* TRESBillingWeights, for one CPU, one MiB, one node or one GPU. With none, CPUs are billed. */
    bool has_billing_weights;
    double billing_weights[MAX_TRES];
};

/* An account, or a user in an account. A parent comes before its children, and the root first. */
struct slurm_association {
    const char *account;
    const char *user;      /* NULL for the account itself */
    const char *partition; /* NULL unless it is a user's association for one partition */
    uint32_t parent;       /* SLURM_NONE for the root */
    uint32_t shares;
    bool shares_of_parent; /* Fairshare=parent */
    uint32_t priority;
    uint32_t default_qos; /* or SLURM_NONE */
    double usage;         /* sshare's RawUsage, in billing-seconds, when the run begins */
    /* Its own only: the scheduler passes all but LIMIT_GROUP down to children that lack them. */
    struct slurm_limits limits;
};

struct slurm_priority {
    bool multifactor; /* else jobs go in order of submission */
    uint32_t weight_age, weight_association, weight_fair_share, weight_size, weight_partition;
    uint32_t weight_qos;
    double weight_tres[MAX_TRES];
    int64_t max_age_ms, period_ms;
    int64_t half_life_ms; /* 0: usage never decays */
    bool favor_small;
    /* PriorityFlags. */
    bool accrue_always, small_relative_to_time, no_fair_tree, max_tres;
    bool raw_association, raw_partition, raw_qos, raw_tres; /* NO_NORMAL_... */
};

/* SchedulerParameters. A count of 0 is no limit, except where Slurm says otherwise. */
struct slurm_main_cycle {
    int64_t interval_ms;     /* sched_interval; TIME_NONE turns the main scheduler off */
    int64_t min_interval_ms; /* sched_min_interval */
    int64_t batch_delay_ms;  /* batch_sched_delay */
    uint32_t queue_depth;    /* default_queue_depth */
    uint32_t partition_job_depth, max_job_start;
};

struct slurm_backfill_cycle {
    bool on;             /* sched/backfill, unless bf_interval is -1 */
    int64_t interval_ms; /* bf_interval */
    int64_t window_ms, resolution_ms, window_linear_ms;
    uint32_t max_job_test, max_job_start;
    uint32_t max_job_part, max_job_user, max_job_user_part, max_job_assoc;
    uint32_t job_part_count_reserve;
    uint32_t min_priority_reserve;
    int64_t min_age_reserve_ms;
    bool one_reservation_per_job; /* bf_one_resv_per_job */
};

struct slurm_config {
    struct slurm_main_cycle main;
    struct slurm_backfill_cycle backfill;
    struct slurm_priority priority;

    bool whole_nodes;                         /* select/linear */
    bool least_loaded;                        /* CR_LLN */
    bool enforce_limits;                      /* AccountingStorageEnforce has limits */
    int64_t over_time_limit_ms, kill_wait_ms; /* the first may be TIME_ENDLESS */

    int64_t max_switch_wait_ms;

    enum slurm_preempt_type preempt_type;
    enum slurm_preempt_mode preempt_mode;
    int64_t preempt_exempt_ms;
    bool preempt_youngest_first;

    uint32_t tres_count; /* FIXED_TRES, and one for each of `gpu_types` */
    struct slurm_gpu_type gpu_types[MAX_TRES - FIXED_TRES];

    /* A partition, QOS, account or user that a job names and these lack has Slurm's defaults. */
    const struct slurm_partition *partitions;
    size_t partition_count;
    const struct slurm_qos *qos;
    size_t qos_count;
    const struct slurm_association *associations;
    size_t association_count;
};

/* Slurm's defaults, with no partition, QOS or association. */
struct slurm_config slurm_default_config(void);
/* Could a limit keep a job waiting until others end? */
bool slurm_limits_running_jobs(const struct slurm_config *config);

struct slurm_partition slurm_default_partition(const char *name);
struct slurm_qos slurm_default_qos(const char *name);

/* A job's QOS and its partition's, in the order in which their limits are looked up. Either may be
 * SLURM_NONE, and a QOS that is both comes once. */
void slurm_qos_order(const struct slurm_qos *qos, uint32_t own, uint32_t of_partition,
                     uint32_t order[2]);
