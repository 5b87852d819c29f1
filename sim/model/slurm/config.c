#include "model/slurm/config.h"

#define SECONDS(count) (INT64_C(1000) * (count))
#define DAYS(count) SECONDS(INT64_C(86400) * (count))

struct slurm_config slurm_default_config(void)
{
    return (struct slurm_config){
        .main = {.interval_ms = SECONDS(60),
                 .min_interval_ms = 2,
                 .batch_delay_ms = SECONDS(3),
                 .queue_depth = 100},
        .backfill = {.on = true,
                     .interval_ms = SECONDS(30),
                     .window_ms = DAYS(1),
                     .resolution_ms = SECONDS(60),
                     .max_job_test = 500},
        .priority = {.max_age_ms = DAYS(7), .period_ms = SECONDS(300), .half_life_ms = DAYS(7)},
        .max_switch_wait_ms = 300 * INT64_C(1000),
        .kill_wait_ms = SECONDS(30),
        .preempt_mode = PREEMPT_OFF,
        .tres_count = FIXED_TRES};
}

struct slurm_partition slurm_default_partition(const char *name)
{
    return (struct slurm_partition){.name = name, .tier = 1, .job_factor = 1, .qos = SLURM_NONE};
}

struct slurm_qos slurm_default_qos(const char *name)
{
    return (struct slurm_qos){.name = name, .usage_factor = 1, .preempt_exempt_ms = TIME_NONE};
}

void slurm_qos_order(const struct slurm_qos *qos, uint32_t own, uint32_t of_partition,
                     uint32_t order[2])
{
    uint32_t other = of_partition == own ? SLURM_NONE : of_partition;
    bool own_first = other == SLURM_NONE || (own != SLURM_NONE && qos[own].over_partition_qos);
    order[0] = own_first ? own : other;
    order[1] = own_first ? other : own;
}

static bool counts_running_jobs(struct slurm_limits limits)
{
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].scope == LIMIT_GROUP || limits.items[i].scope == LIMIT_USER ||
            limits.items[i].scope == LIMIT_ACCOUNT)
            return true;
    return false;
}

bool slurm_limits_running_jobs(const struct slurm_config *config)
{
    bool some = false;
    for (size_t i = 0; i < config->partition_count; i++)
        some |= counts_running_jobs(config->partitions[i].limits);
    for (size_t i = 0; i < config->qos_count; i++)
        some |= counts_running_jobs(config->qos[i].limits);
    for (size_t i = 0; i < config->association_count; i++)
        some |= counts_running_jobs(config->associations[i].limits);
    return some;
}
