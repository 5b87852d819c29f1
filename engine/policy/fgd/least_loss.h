/* A bound on FGD's score in a plain pool. Taking x from a device with r free, on a node with c CPU,
 * costs at least
 *
 *     x P(r, c) + (r - x) (P(r, c) - P(r - x, c - the job's CPU))
 *
 * of usable share, where P is the weight of the shapes that such a device can take. P rises with
 * both arguments. It does not hold on a node with a constraining tenant. */
#pragma once

#include "index/simd_filter.h"
#include "mix/mix.h"
#include "policy/common/bounds.h"

struct loss_terms {
    const struct ps_mix *mix;
    const struct pool_mix *pool;
    const struct ps_request *request;
    int32_t share; /* of each device */
};

static inline bool has_least_loss(const struct ps_mix *mix, uint32_t pool,
                                  const struct ps_request *request)
{
    return mix->pools[pool].plain &&
           (request->gpus == 1 || (wants_whole(request) && !(request->flags & PS_MODE_SHARED)));
}

static inline int64_t weight_at(const struct loss_terms *terms, int32_t largest_free,
                                int32_t cpu_milli)
{
    const struct fit_weights *fit_weights = terms->pool->plain;
    return fit_weights_row(
        fit_weights,
        thresholds_level(&terms->mix->cpus,
                         cpu_milli))[thresholds_level(&fit_weights->shares, largest_free)];
}

/* The least loss for a device whose largest free share and CPU are from `low` to `high`. `weight`
 * is P at `low`. */
static inline int64_t least_loss(const struct loss_terms *terms, const struct room_entry *low,
                                 const struct room_entry *high, int64_t weight)
{
    int32_t cpu_left = cpu_after(high->cpu_milli, terms->request->cpu_milli);
    int64_t later =
        weight_at(terms, (int32_t)MIN(high->largest_free, PS_GPU) - terms->share, cpu_left);
    int64_t loss = terms->request->gpus * (terms->share * weight) +
                   MAX(MIN(low->largest_free, PS_GPU) - terms->share, 0) * MAX(weight - later, 0);
    if (low->largest_free < PS_GPU || low->largest_free < high->largest_free)
        return loss;
    uint32_t idle = (uint32_t)(low->largest_free - PS_GPU + 1);
    int64_t woken =
        whole_usable(terms->pool, thresholds_level(&terms->mix->cpus, low->cpu_milli), idle) -
        whole_usable(terms->pool, thresholds_level(&terms->mix->cpus, cpu_left),
                     idle - terms->request->gpus);
    return loss + MAX(woken, 0);
}

/* FGD's axis is 1 for a node whose free shares do not tell all. */
enum { AXIS_ODD = AXIS_OWN, AXIS_AFTER_FGD };

extern const struct ps_bounds ps_fgd_bounds;
