#include "system/slurm/time_limits.h"

#include "input/values/units.h"

#define TIME_LIMIT_CHECK_MS (30 * SECOND_MS) /* how often Slurm looks for jobs past their limit */

static const struct remark default_limit = {
    "Assumption", "no time limit is given, so the partition's or the QOS's applies", PS_FITS};
static const struct remark killed = {
    "TimeLimitReached", "the duration is past the time limit, so the job ends there", PS_FITS};

static int64_t max_wall(struct slurm_limits limits)
{
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].scope == LIMIT_JOB && limits.items[i].tres == TRES_WALL)
            return limits.items[i].amount;
    return 0;
}

/* The first MaxWall that is set: of the partition's QOS, the job's, then the associations. */
static int64_t account_max_wall(const struct slurm_config *config, uint32_t partition_qos,
                                uint32_t qos, uint32_t association)
{
    uint32_t order[2];
    slurm_qos_order(config->qos, qos, partition_qos, order);
    int64_t ms = 0;
    for (size_t i = 0; !ms && i < COUNT_OF(order); i++)
        ms = order[i] == SLURM_NONE ? 0 : max_wall(config->qos[order[i]].limits);
    for (; !ms && association != SLURM_NONE; association = config->associations[association].parent)
        ms = max_wall(config->associations[association].limits);
    return config->enforce_limits ? ms : 0;
}

static int64_t tighter(int64_t a_ms, int64_t b_ms)
{
    return a_ms && b_ms ? MIN(a_ms, b_ms) : MAX(a_ms, b_ms);
}

struct time_limits find_time_limits(const struct slurm_site *site, uint32_t partition, uint32_t qos,
                                    uint32_t association)
{
    struct time_limits limits = {0};
    const struct slurm_config *config = &site->config;
    uint32_t partition_qos = SLURM_NONE;
    limits.over_time_ms = config->over_time_limit_ms;
    if (partition != SLURM_NONE) {
        partition_qos = config->partitions[partition].qos;
        limits.default_ms = config->partitions[partition].default_time_ms;
        limits.over_time_ms = site->partitions[partition].over_time_limit_ms;
        if (qos == SLURM_NONE || !config->qos[qos].overrides_partition_time)
            limits.most_ms = site->partitions[partition].max_time_ms;
    }
    int64_t wall_ms = account_max_wall(config, partition_qos, qos, association);
    limits.default_ms = tighter(limits.default_ms, wall_ms);
    limits.most_ms = tighter(limits.most_ms, wall_ms);
    return limits;
}

/* A recorded job outlives its limit by as long as Slurm took to kill it, and one that outlived
 * the default must have asked for more. */
int64_t limit_time(const struct slurm_config *config, struct visit *visit,
                   const struct time_limits *limits)
{
    struct job *job = visit->job;
    const struct job_detail *detail = job_detail(visit->workload, job);
    bool recorded = detail->has_recorded_wait || same_text(visit->workload->source.format, "sacct");
    int64_t slack_ms = recorded ? config->kill_wait_ms + TIME_LIMIT_CHECK_MS : 0;
    int64_t limit_ms = detail->time_limit_ms;
    if (!limit_ms) {
        bool asked_for_more = recorded && job->duration_ms - slack_ms > limits->default_ms;
        limit_ms = asked_for_more ? limits->most_ms : limits->default_ms;
        if (limit_ms)
            job_remark(visit, &default_limit);
    }
    if (limit_ms && limits->over_time_ms != TIME_ENDLESS &&
        job->duration_ms - slack_ms > limit_ms + limits->over_time_ms) {
        job->duration_ms = limit_ms + limits->over_time_ms;
        job_remark(visit, &killed);
    }
    return limit_ms;
}
