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

/* A shape that needs several devices of a pool. */
struct wide_shape {
    const struct ps_shape *shape;
    bool idle_only; /* it takes any idle device of the pool, and no other */
};

struct pool_mix {
    struct wide_shape *wide;
    uint32_t wide_count;
    bool wide_are_whole; /* all are idle_only */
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
};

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

#endif
