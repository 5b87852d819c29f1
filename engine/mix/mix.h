/* The workload's shapes, and FGD's measure of fragmentation under them. */
#ifndef ENGINE_MIX_MIX_H
#define ENGINE_MIX_MIX_H

#include "fleet.h"

enum { MOST_TYPICAL = 256, LADDER_BUCKETS = 256 };

/* Sorted distinct values, with a table that makes "how many are at most x" nearly one load. */
struct ladder {
    int32_t rungs[MOST_TYPICAL + 1]; /* then INT32_MAX */
    uint16_t below[LADDER_BUCKETS + 1];
    uint32_t count;
    int shift;
};

static inline uint32_t ladder_level(const struct ladder *ladder, int32_t value)
{
    value = LEAST(value, INT32_MAX - 1);
    uint32_t level = ladder->below[LEAST(value >> ladder->shift, LADDER_BUCKETS)];
    level += ladder->rungs[level] <= value;
    while (ladder->rungs[level] <= value)
        level++;
    return level;
}

/* How a device's level is read off it. Devices at one level take the same shapes. */
enum grading { BY_FREE_SHARE, BY_SLICES, BY_ASKING };

/* The weight of the one-device shapes that a kind of device can take, within one pool. */
struct takers {
    const struct kind *kind;
    enum grading grading;
    struct ladder shares;
    uint32_t *weights; /* [CPU level][device level] */
    uint32_t levels;
    uint16_t shapes[MOST_TYPICAL]; /* those that an idle device can take */
    uint32_t shape_count;
};

struct pool_mix {
    /* Shapes that take several idle devices, any of the pool's: the weight of those that a node can
     * hold, by [CPU level][idle devices], where the last column stands for any more too. */
    uint32_t *whole_weights;
    uint32_t whole_columns;

    const struct ps_shape **other_wide; /* the other shapes that take several devices */
    uint32_t other_wide_count;

    /* Set if free shares alone decide what the pool's devices can take, odd tenants aside. */
    const struct takers *plain;
};

/* Scores change at least 0.04 GPUs apart, and only within 5 GPUs of no change. */
enum { FGD_TOP_SCORE = 99, FGD_STEPS_PER_GPU = 32, FGD_STEPS = 10 * FGD_STEPS_PER_GPU };

/* trunc(100 / (1 + exp(change))), as thresholds on the exact change. */
struct fgd_scale {
    int64_t most_change[FGD_TOP_SCORE + 2]; /* that still earns each score */
    uint8_t least_score[FGD_STEPS + 1];
    double steps_per_unit;
};

struct ps_mix {
    const struct ps_fleet *fleet;
    struct ps_shape *shapes;
    size_t shape_count;

    struct ps_shape typical[MOST_TYPICAL];
    uint32_t typical_count;
    int64_t total_weight; /* at least 1, and at most 2^24 */

    struct ladder cpus;
    struct takers **tally_takers; /* by the fleet's tallies */
    struct takers **takers;       /* the different ones among those */
    uint32_t taker_count;
    struct pool_mix *pools;
    struct fgd_scale scale;
};

static inline int32_t fgd_score_of(const struct ps_mix *mix, int64_t change)
{
    double step = (double)change * mix->scale.steps_per_unit + FGD_STEPS / 2.0;
    int32_t score = mix->scale.least_score[(int)LEAST(MOST(step, 0), FGD_STEPS)];
    return score + (change <= mix->scale.most_change[score + 1]);
}

/* What a node's idle devices are worth to the shapes that take several. */
static inline int64_t whole_usable(const struct pool_mix *pool, uint32_t cpu_level, uint32_t idle)
{
    return pool->whole_weights[cpu_level * pool->whole_columns +
                               LEAST(idle, pool->whole_columns - 1)] *
           (idle * PS_GPU);
}

/* The weights by device level, for a node with this level of CPU left. */
static inline const uint32_t *takers_row(const struct takers *takers, uint32_t cpu_level)
{
    return takers->weights + (size_t)cpu_level * takers->levels;
}

static inline int32_t cpu_after(int32_t free_milli, int32_t taken_milli)
{
    return free_milli == INT32_MAX ? free_milli : free_milli - taken_milli;
}

void ps_mix_find_typical(struct ps_mix *mix);
void ps_mix_build_tables(struct ps_mix *mix);
void ps_mix_release_tables(struct ps_mix *mix);

/* Merges equal shapes and sorts them, the commonest first. Returns how many are left. */
size_t ps_shapes_merge(struct ps_shape *shapes, size_t count);

/* A node's fragmentation is its free share times the total weight, less its usable share summed
 * over the shapes by weight. These give the change in it, in that unit, exactly. */
int64_t ps_mix_change(const struct ps_mix *mix, const struct ps_offer *offer);

/* The same for each option of an offer with one pick. */
void ps_mix_changes(const struct ps_mix *mix, const struct ps_offer *offer, int64_t *changes);

enum { MOST_PLAIN_PARTS = 8 };

/* A node whose fragmentation follows from its free shares and its CPU alone. */
struct plain_node {
    const struct pool_mix *pool; /* NULL: the node is not plain */
    int64_t usable;              /* to the shapes of one device */
    int32_t cpu_milli;
    uint16_t cpu_level, idle;
    uint32_t part_count;
    int32_t parts[MOST_PLAIN_PARTS + 1]; /* free shares of partly used devices, falling, then -1 */
    uint16_t part_levels[MOST_PLAIN_PARTS];
};

void ps_plain_node(const struct ps_mix *mix, const struct node *node, struct plain_node *plain);

/* The change from taking `share` of one device is `common` plus plain_device_change. For a request
 * with no device, or with several whole ones, it is `common` alone. */
struct plain_change {
    const struct ladder *shares;
    const uint32_t *weights; /* with the job's CPU taken */
    int64_t common;
    int64_t waking; /* added for an idle device */
    int32_t share;
};

static inline bool is_plain(const struct plain_node *node, const struct ps_request *request,
                            int32_t share)
{
    return node->pool && (request->gpus <= 1 || share == PS_GPU) &&
           !is_odd_tenant(node->pool->plain->kind, request);
}

static inline struct plain_change plain_change(const struct ps_mix *mix,
                                               const struct plain_node *node,
                                               const struct ps_request *request, int32_t share)
{
    const struct takers *takers = node->pool->plain;
    uint32_t level = ladder_level(&mix->cpus, cpu_after(node->cpu_milli, request->cpu_milli));
    const uint32_t *weights = takers_row(takers, level);
    int64_t idle_worth = PS_GPU * weights[takers->levels - 1];
    struct plain_change change = {.shares = &takers->shares,
                                  .weights = weights,
                                  .common = -request->gpus * (share * mix->total_weight),
                                  .share = share};
    if (level != node->cpu_level) {
        change.common += node->usable - node->idle * idle_worth;
        for (uint32_t i = 0; i < node->part_count; i++)
            change.common -= (int64_t)node->parts[i] * weights[node->part_levels[i]];
    }
    if (node->pool->whole_columns > 1) {
        int64_t after = whole_usable(node->pool, level, node->idle);
        change.common += whole_usable(node->pool, node->cpu_level, node->idle) - after;
        change.waking =
            after - whole_usable(node->pool, level, (uint32_t)MOST(node->idle - request->gpus, 0));
    }
    if (request->gpus > 1)
        change.common += change.waking + request->gpus * idle_worth;
    return change;
}

static inline int64_t plain_device_change(const struct plain_change *change, int32_t free_share,
                                          uint32_t level)
{
    int32_t left = MOST(free_share - change->share, 0);
    return (int64_t)free_share * change->weights[level] -
           (int64_t)left * change->weights[ladder_level(change->shares, left)] +
           (free_share == PS_GPU ? change->waking : 0);
}

#endif
