/* priority/multifactor: a job's priority as the weighted sum of its factors. */
#pragma once

#include "model/slurm/priorities.h"
#include "replay/queues/slurm/accounts/fair_share.h"
#include "replay/queues/slurm/accounts/tres.h"

struct priority {
    const struct site *site;
    struct raw_usage usage;
    struct fair_share share;
    int64_t updated_ms; /* the end of the period that ages and fair shares are of */
    struct tres cluster, *partitions;
    uint32_t top_association, top_partition, top_qos;
    uint32_t *levels; /* of each profile: higher ones go first, whatever their priority */
};

void priority_init(struct priority *priority, const struct site *site);
void priority_release(struct priority *priority);

/* Whether priorities move as time passes. */
static inline bool priority_varies(const struct priority *priority)
{
    const struct slurm_priority *config = &priority->site->config.priority;
    return config->multifactor && (config->weight_age || config->weight_fair_share);
}

static inline bool priority_counts_usage(const struct priority *priority)
{
    const struct slurm_priority *config = &priority->site->config.priority;
    return config->multifactor && config->weight_fair_share;
}

/* Says whether a period has ended since the last call. */
bool priority_update(struct priority *priority);

/* Each factor times its weight, as sprio shows it. The age counts from `since_ms`. */
void priority_factors(const struct priority *priority, uint32_t profile, const struct tres *tres,
                      int64_t since_ms, double factors[PRIORITY_FACTORS]);

/* The sum of the factors that never change. */
double priority_fixed(const struct priority *priority, uint32_t profile, const struct tres *tres);

static inline double priority_of_age(const struct priority *priority, int64_t since_ms)
{
    const struct slurm_priority *config = &priority->site->config.priority;
    int64_t age_ms = MAX(priority->updated_ms - since_ms, 0);
    return config->weight_age *
           (age_ms < config->max_age_ms ? (double)age_ms / (double)config->max_age_ms : 1);
}

static inline double priority_of_share(const struct priority *priority, uint32_t profile)
{
    return priority->site->config.priority.weight_fair_share *
           priority->share.factors[priority->site->profiles[profile].association];
}

/* Under priority/basic all jobs have the highest, and go in order of submission. */
static inline uint32_t priority_value(const struct priority *priority, uint32_t profile,
                                      double fixed, int64_t since_ms)
{
    if (!priority->site->config.priority.multifactor)
        return UINT32_MAX;
    double sum = fixed + priority_of_share(priority, profile) + priority_of_age(priority, since_ms);
    return sum < 1 ? 1 : sum < UINT32_MAX ? (uint32_t)sum : UINT32_MAX;
}
