#include "replay/queues/slurm/accounts/priority.h"

/* The length of the longest chain of QOS below each, so that a preemptor sorts before its victims.
 * sacctmgr refuses loops; the rounds are bounded all the same. */
static void set_levels(struct priority *priority)
{
    const struct site *site = priority->site;
    FREED uint32_t *heights = allocate(site->qos_count, sizeof *heights);
    bool changed = site->config.preempt_type == PREEMPT_BY_QOS;
    for (size_t round = 0; changed && round < site->qos_count; round++) {
        changed = false;
        for (size_t qos = 0; qos < site->qos_count; qos++) {
            for (size_t i = 0; i < site->qos[qos].preempt_count; i++) {
                uint32_t victim = site->qos[qos].preempts[i];
                if (victim != qos && heights[qos] <= heights[victim]) {
                    heights[qos] = heights[victim] + 1;
                    changed = true;
                }
            }
        }
    }
    for (uint32_t id = 0; id < site->profile_count; id++)
        priority->levels[id] = MIN(heights[site->profiles[id].qos], UINT16_MAX) << 16 |
                               MIN(site_partition(site, id)->tier, UINT16_MAX);
}

void priority_init(struct priority *priority, const struct site *site)
{
    *priority = (struct priority){
        .site = site,
        .partitions = allocate(site->partition_count, sizeof *priority->partitions),
        .levels = allocate(site->profile_count, sizeof *priority->levels)};
    raw_usage_init(&priority->usage, site);
    fair_share_init(&priority->share, &priority->usage);
    fair_share_update(&priority->share);
    priority->updated_ms = priority->usage.period_end_ms;
    set_levels(priority);
    tres_of_nodes(&priority->cluster, site, NULL);
    for (size_t i = 0; i < site->partition_count; i++) {
        tres_of_nodes(&priority->partitions[i], site, site->partitions[i].nodes);
        priority->top_partition = MAX(priority->top_partition, site->partitions[i].spec.job_factor);
    }
    for (size_t i = 0; i < site->qos_count; i++)
        priority->top_qos = MAX(priority->top_qos, site->qos[i].priority);
    for (size_t i = 0; i < site->association_count; i++)
        priority->top_association = MAX(priority->top_association, site->associations[i].priority);
}

void priority_release(struct priority *priority)
{
    fair_share_release(&priority->share);
    raw_usage_release(&priority->usage);
    FREE_ALL(priority->partitions, priority->levels);
}

bool priority_update(struct priority *priority)
{
    if (!priority_varies(priority))
        return false;
    raw_usage_advance(&priority->usage);
    if (priority->updated_ms == priority->usage.period_end_ms)
        return false;
    priority->updated_ms = priority->usage.period_end_ms;
    if (priority_counts_usage(priority))
        fair_share_update(&priority->share);
    return true;
}

static double part_or_none(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

static double size_factor(const struct priority *priority, const struct tres *tres)
{
    const struct slurm_priority *config = &priority->site->config.priority;
    const int64_t *all = priority->cluster.of;
    double nodes = part_or_none(tres->of[TRES_NODE], all[TRES_NODE]);
    double cpus = all[TRES_CPU] ? part_or_none(tres->of[TRES_CPU], all[TRES_CPU]) : nodes;
    int64_t limit_ms = tres->of[TRES_WALL] ? tres->of[TRES_WALL] : NO_LIMIT_MS;
    double size = config->small_relative_to_time
                      ? fmax(nodes, cpus) / ceil((double)limit_ms / (60 * 1000))
                      : (nodes + cpus) / 2;
    return fmin(fmax(config->favor_small ? 1 - size : size, 0), 1);
}

/* A priority that an association lacks is its parent's. */
static uint32_t association_priority(const struct site *site, uint32_t at)
{
    while (at && !site->associations[at].priority)
        at = site->associations[at].parent;
    return site->associations[at].priority;
}

static void set_fixed(const struct priority *priority, uint32_t id, const struct tres *tres,
                      double factors[PRIORITY_FACTORS])
{
    const struct site *site = priority->site;
    const struct slurm_priority *config = &site->config.priority;
    const struct profile *profile = &site->profiles[id];
    factors[FACTOR_ASSOCIATION] =
        config->weight_association *
        part_or_none(association_priority(site, profile->association),
                     config->raw_association ? 1 : priority->top_association);
    factors[FACTOR_SIZE] = config->weight_size * size_factor(priority, tres);
    factors[FACTOR_PARTITION] = config->weight_partition *
                                part_or_none(site_partition(site, id)->job_factor,
                                             config->raw_partition ? 1 : priority->top_partition);
    factors[FACTOR_QOS] =
        config->weight_qos *
        part_or_none(site_qos(site, id)->priority, config->raw_qos ? 1 : priority->top_qos);
    factors[FACTOR_TRES] = 0;
    for (uint32_t i = 0; i < site->config.tres_count; i++) {
        int64_t unit = i == TRES_CPU ? 1000 : 1;
        factors[FACTOR_TRES] +=
            config->weight_tres[i] *
            part_or_none(tres->of[i],
                         config->raw_tres ? unit : priority->partitions[profile->partition].of[i]);
    }
}

void priority_factors(const struct priority *priority, uint32_t profile, const struct tres *tres,
                      int64_t since_ms, double factors[PRIORITY_FACTORS])
{
    set_fixed(priority, profile, tres, factors);
    factors[FACTOR_AGE] = priority_of_age(priority, since_ms);
    factors[FACTOR_FAIR_SHARE] = priority_of_share(priority, profile);
}

double priority_fixed(const struct priority *priority, uint32_t profile, const struct tres *tres)
{
    if (!priority->site->config.priority.multifactor)
        return 0;
    double factors[PRIORITY_FACTORS] = {0}, sum = 0;
    set_fixed(priority, profile, tres, factors);
    for (size_t i = 0; i < PRIORITY_FACTORS; i++)
        sum += factors[i];
    return sum;
}
