/* The workload's shapes, and FGD's measure of fragmentation under them. */
#pragma once

#include "fleet/fleet.h"

enum { MAX_TYPICAL = 256, THRESHOLDS_BUCKETS = 1024, IDLE_COLUMNS = 17 };

/* Sorted distinct values, with a table that makes "how many are at most x" nearly one load. */
struct thresholds {
    int32_t values[MAX_TYPICAL + 1]; /* then INT32_MAX */
    uint16_t below[THRESHOLDS_BUCKETS + 1];
    uint32_t count;
    int shift;
};

/* For a value from 0 to below INT32_MAX. */
static inline uint32_t thresholds_at_most(const struct thresholds *thresholds, int32_t value)
{
    uint32_t level =
        thresholds->below[MIN((uint32_t)value >> thresholds->shift, THRESHOLDS_BUCKETS)];
    level += thresholds->values[level] <= value;
    while (thresholds->values[level] <= value)
        level++;
    return level;
}

static inline uint32_t thresholds_level(const struct thresholds *thresholds, int32_t value)
{
    return thresholds_at_most(thresholds, MIN(value, INT32_MAX - 1));
}

/* Taking this much from an unlimited CPU leaves it above any shape that needs no more. */
#define MAX_PLAIN_CPU (INT32_MAX / 2)

/* How a device's level is read off it. Devices at one level take the same shapes. */
enum grading { BY_FREE_SHARE, BY_SLICES, BY_ASKING };

/* The weight of the one-device shapes that a kind of device can take, within one pool. */
struct fit_weights {
    const struct kind *kind;
    enum grading grading;
    struct thresholds shares;
    uint32_t *weights; /* [CPU level][device level] */
    uint32_t levels;
    uint16_t shapes[MAX_TYPICAL]; /* those that an idle device can take */
    uint32_t shape_count;
};

struct pool_mix {
    /* Shapes that take several idle devices, any of the pool's: the weight of those that a node can
     * hold, by [CPU level][idle devices], where the last column stands for any more too. */
    uint32_t *whole_weights;
    uint32_t whole_columns;

    const struct ps_shape **other_wide; /* the other shapes that take several devices */
    uint32_t other_wide_count;

    /* Set if free shares alone decide what the pool's devices can take, on a node with no
     * constraining tenant. */
    const struct fit_weights *plain;
    const struct pool_mix *twin; /* then: the first pool if its tables are equal, else this one */
    int64_t *idle_usable;        /* then: to all shapes, by [CPU level][idle devices] */
};

/* Scores change at least 0.04 GPUs apart, and only within 5 GPUs of no change. */
enum {
    FGD_TOP_SCORE = 99,
    FGD_EVEN_SCORE = 50,
    FGD_STEPS_PER_GPU = 32,
    FGD_STEPS = 20 * FGD_STEPS_PER_GPU
};

/* trunc(100 / (1 + exp(change))), as thresholds on the exact change. */
struct fgd_scale {
    int64_t most_change[FGD_TOP_SCORE + 2]; /* that still earns each score */
    uint8_t least_score[FGD_STEPS + 1];
    int step_shift; /* makes a GPU at least FGD_STEPS_PER_GPU steps, and under twice that */
};

struct ps_mix {
    const struct ps_fleet *fleet;
    struct ps_speeds speeds; /* zeroed unless they are set */
    struct ps_shape *shapes;
    size_t shape_count;

    struct ps_shape typical[MAX_TYPICAL];
    uint32_t typical_count;
    int64_t total_weight; /* at least 1, and at most 2^24 */

    struct thresholds cpus;
    struct fit_weights **tally_fit_weights; /* by the fleet's tallies */
    struct fit_weights **fit_weights;       /* the different ones among those */
    uint32_t fit_weights_count;
    struct pool_mix *pools;
    struct fgd_scale scale;
};

static inline int32_t fgd_score_of(const struct ps_mix *mix, int64_t change)
{
    int64_t step = (change >> mix->scale.step_shift) + FGD_STEPS / 2;
    step = MAX(step, 0);
    int32_t score = mix->scale.least_score[MIN(step, FGD_STEPS)];
    return score + (change <= mix->scale.most_change[score + 1]);
}

/* The usable share of a node's idle devices, for the shapes that take several. */
static inline int64_t whole_usable(const struct pool_mix *pool, uint32_t cpu_level, uint32_t idle)
{
    return pool->whole_weights[cpu_level * pool->whole_columns +
                               MIN(idle, pool->whole_columns - 1)] *
           (idle * PS_GPU);
}

/* The weights by device level, for a node with this level of CPU left. */
static inline const uint32_t *fit_weights_row(const struct fit_weights *fit_weights,
                                              uint32_t cpu_level)
{
    return fit_weights->weights + (size_t)cpu_level * fit_weights->levels;
}

static inline int32_t cpu_after(int32_t free_milli, int32_t taken_milli)
{
    return free_milli == INT32_MAX ? free_milli : free_milli - taken_milli;
}

void ps_mix_build_tables(struct ps_mix *mix);
void ps_mix_release_tables(struct ps_mix *mix);

/* A node's fragmentation is its free share times the total weight, less its usable share summed
 * over the shapes by weight. These give the change in it, in that unit, exactly. */
int64_t ps_mix_change(const struct ps_mix *mix, const struct ps_offer *offer);

/* The same for each option of an offer with one pick. */
void ps_mix_changes(const struct ps_mix *mix, const struct ps_offer *offer, int64_t *changes);
