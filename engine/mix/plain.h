/* FGD's score by a short formula, for a plain node: one whose fragmentation follows from its free
 * shares and its CPU alone, as most do. What is needed of the node is worked out once, for many
 * requests. */
#pragma once

#include "mix/mix.h"

enum { MAX_PLAIN_PARTS = 8, PARTS_ALWAYS_READ = 2 };

/* Parts are the free shares of partly used devices. */
struct plain_node {
    int64_t usable;
    int32_t cpu_milli; /* below INT32_MAX */
    uint16_t pool;     /* or UINT16_MAX if it is later */
    uint16_t idle;
    uint8_t useful_parts; /* that some typical shape could use */
    bool is_plain;
    int32_t parts[MAX_PLAIN_PARTS + 1]; /* falling, then zeros */
    uint8_t part_levels[MAX_PLAIN_PARTS];
};

enum plain_need { NEEDS_NO_DEVICE, NEEDS_IDLE_DEVICES, NEEDS_PART };

/* A request, as it bears on the plain nodes of one pool. */
struct plain_ask {
    const struct fit_weights *fit_weights; /* NULL: the request or the pool is not plain */
    const struct thresholds *shares;
    const uint32_t *weights;
    size_t levels;
    const int64_t *idle_usable;
    int64_t taken; /* its share over all devices, times the total weight */
    enum plain_need need;
    int32_t cpu_milli;
    uint32_t gpus;
    int32_t share; /* of each device */
    int32_t left;  /* of an idle device */
    uint32_t left_level;
    bool
        is_simple; /* any device with more than the share free will take it, and it has no extras */
};

void ps_plain_node(const struct ps_mix *mix, const struct node *node, struct plain_node *plain);

/* `share` is what an idle device of the pool would give. */
static inline struct plain_ask plain_ask(const struct ps_mix *mix, uint32_t pool,
                                         const struct ps_request *request, int32_t share)
{
    const struct fit_weights *fit_weights = mix->pools[pool].plain;
    if (!fit_weights || is_constraining_tenant(fit_weights->kind, request) ||
        request->cpu_milli > MAX_PLAIN_CPU || (request->gpus > 0 && share <= 0) ||
        (request->gpus > 1 && share != PS_GPU))
        return (struct plain_ask){0};
    const struct pool_mix *twin = mix->pools[pool].twin;
    int32_t left = (int32_t)PS_GPU - share;
    return (struct plain_ask){.fit_weights = fit_weights,
                              .shares = &twin->plain->shares,
                              .weights = twin->plain->weights,
                              .levels = fit_weights->levels,
                              .idle_usable = twin->idle_usable,
                              .taken = request->gpus * (share * mix->total_weight),
                              .need = !request->gpus ? NEEDS_NO_DEVICE
                                      : left         ? NEEDS_PART
                                                     : NEEDS_IDLE_DEVICES,
                              .cpu_milli = request->cpu_milli,
                              .gpus = request->gpus,
                              .share = share,
                              .left = left,
                              .is_simple = fit_weights->kind->info.strategy == PS_FRACTIONAL &&
                                           !request->extra,
                              .left_level = thresholds_level(&twin->plain->shares, left)};
}

/* The node once the request's CPU is taken. */
struct plain_basis {
    const uint32_t *weights;
    const int64_t *idle_usable; /* by idle devices */
    int64_t change; /* if the request's share came from nowhere, and idle devices were useless */
};

static inline int64_t plain_parts_usable(const struct plain_node *node, const uint32_t *weights)
{
    int64_t usable = (int64_t)node->parts[0] * weights[node->part_levels[0]] +
                     (int64_t)node->parts[1] * weights[node->part_levels[1]];
    for (uint32_t i = PARTS_ALWAYS_READ; i < node->useful_parts; i++)
        usable += (int64_t)node->parts[i] * weights[node->part_levels[i]];
    return usable;
}

ALWAYS_INLINE struct plain_basis
plain_basis(const struct ps_mix *mix, const struct plain_node *node, const struct plain_ask *ask)
{
    uint32_t level = thresholds_at_most(&mix->cpus, node->cpu_milli - ask->cpu_milli);
    const uint32_t *weights = ask->weights + level * ask->levels;
    return (struct plain_basis){.weights = weights,
                                .idle_usable = ask->idle_usable + (size_t)level * IDLE_COLUMNS,
                                .change =
                                    node->usable - ask->taken - plain_parts_usable(node, weights)};
}

/* The change in fragmentation from taking part of an idle device. The node must have one. */
static inline int64_t plain_opening_change(const struct plain_basis *basis,
                                           const struct plain_node *node,
                                           const struct plain_ask *ask)
{
    return basis->change - (int64_t)ask->left * basis->weights[ask->left_level] -
           basis->idle_usable[node->idle - 1];
}

/* The same for joining a device with this much free, at least the share, and at this level. */
static inline int64_t plain_joining_change(const struct plain_basis *basis,
                                           const struct plain_node *node,
                                           const struct plain_ask *ask, int32_t part,
                                           uint32_t level)
{
    int32_t left = part - ask->share;
    return basis->change - basis->idle_usable[node->idle] + (int64_t)part * basis->weights[level] -
           (int64_t)left * basis->weights[thresholds_at_most(ask->shares, left)];
}

/* The score; or an upper bound, if something besides free share keeps the request off a device. The
 * node must have enough CPU and free share. `need` is the ask's, for a loop to pass as a
 * constant. */
ALWAYS_INLINE int32_t plain_estimate(const struct ps_mix *mix, const struct plain_node *node,
                                     const struct plain_ask *ask, enum plain_need need)
{
    if (need == NEEDS_NO_DEVICE && node->usable == 0)
        return FGD_EVEN_SCORE;
    struct plain_basis basis = plain_basis(mix, node, ask);
    if (need != NEEDS_PART)
        return fgd_score_of(mix, basis.change - basis.idle_usable[node->idle - ask->gpus]);
    int64_t least = node->idle ? plain_opening_change(&basis, node, ask) : INT64_MAX;
    for (uint32_t i = 0; node->parts[i] >= ask->share; i++) {
        int64_t change =
            plain_joining_change(&basis, node, ask, node->parts[i], node->part_levels[i]);
        least = MIN(least, change);
    }
    return fgd_score_of(mix, least);
}

int32_t ps_plain_pick_part(const struct ps_mix *mix, const struct plain_node *node,
                           const struct plain_ask *ask, struct ps_offer *offer);

/* For a simple ask, on a node with enough CPU, memory and free share. Gives the offer just the
 * options that plain_pick would take, and returns false if it cannot tell that they earn the
 * estimate. */
bool ps_plain_narrow_offer(const struct ps_mix *mix, const struct plain_node *node,
                           const struct plain_ask *ask, int32_t estimate, struct ps_offer *offer);

/* Sets the picks of an offer of the node, and returns its score. */
static inline int32_t plain_pick(const struct ps_mix *mix, const struct plain_node *node,
                                 const struct plain_ask *ask, int32_t estimate,
                                 struct ps_offer *offer)
{
    if (ask->need == NEEDS_PART)
        return ps_plain_pick_part(mix, node, ask, offer);
    offer->picks[0] = 0;
    for (uint32_t i = 1; i < offer->pick_count; i++)
        offer->picks[i] = i;
    return estimate;
}
