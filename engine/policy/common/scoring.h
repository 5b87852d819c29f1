/* What several built-in policies need to score with. */
#pragma once

#include "policy/common/placer.h"

/* The largest node, which the published scores are relative to. */
struct score_scale {
    int64_t gpus;
    double points; /* a full score: 100, and more past 8 GPUs so that each keeps its weight */
    double per_cpu_milli; /* 0 if no node has a limit */
    double per_share;     /* 0 if no node has a GPU */
};

/* A policy's `prepare` whose state is a struct score_scale, to be released with free(). */
bool ps_scale_prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error);

bool ps_refuse_argument(const struct ps_policy_setup *setup, struct ps_error *error);

/* A node with unlimited CPU drops that term. */
static inline double cpu_part(const struct score_scale *scale, const struct ps_node *node,
                              int32_t milli)
{
    return node->free_cpu_milli == INT32_MAX ? 0 : milli * scale->per_cpu_milli;
}

/* The truncation decides ties, so a score that is exactly whole must not land just below. The
 * nudge is well above the rounding error, and below the step between two real scores. */
static inline int32_t truncated(const struct score_scale *scale, double part_of_full_score)
{
    return (int32_t)(scale->points * (part_of_full_score + 1e-14));
}

/* A node's free share as a coordinate, and back. That rounds down. */
static inline int32_t share_coordinate(int64_t share)
{
    return (int32_t)(share / (PS_GPU >> 17));
}

static inline int64_t coordinate_share(int32_t coordinate)
{
    return coordinate * (PS_GPU >> 17);
}

int32_t ps_best_fit_score(const void *state, struct ps_offer *offer); /* state: a score_scale */
extern const struct ps_shortcut ps_best_fit_shortcut;

/* Best-fit's ranking, for the policies that build on it. */
enum { BEST_FIT_SHIFT = 16, BEST_FIT_MOST_KEY = 100 << BEST_FIT_SHIFT };
int32_t ps_best_fit_key(const void *state, const struct ps_node *node);
int64_t ps_best_fit_ceiling(const void *state, const struct pool_query *query);

int32_t ps_first_fit_score(const void *state, struct ps_offer *offer);
int32_t ps_first_fit_top_score(const void *state, const struct ps_request *request, int64_t share);
extern const struct ps_policy ps_policy_fgd;
