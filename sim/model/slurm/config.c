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
