/* A prepared policy, and what a built-in one may tell the fast search about its scores. */
#pragma once

#include "policy/common/bounds.h"

struct ps_placer {
    const struct ps_fleet *fleet;
    const struct ps_mix *mix;
    const struct ps_policy *policy;
    void *state;
    const struct ps_timed_policy *timed; /* NULL unless the policy sees time */
};

/* For a policy that prefers nodes in one order whatever the request. It promises that
 *
 *     score <= (ceiling(request) - key(node)) >> shift
 *
 * so the search can go through nodes by rising key and stop early. The closer the bound, the
 * fewer nodes are scored; the choice is exact however loose it is. */
struct ps_ranking {
    int32_t (*key)(const void *state, const struct ps_node *node); /* never negative */
    /* No key is above both: the first, and the second times the GPUs of the largest node. */
    uint32_t most_key, most_key_per_gpu;
    int64_t (*ceiling)(const void *state, const struct pool_query *query);
    int shift;
};

struct fast;

/* Each is optional, and none may change a choice: the scan search ignores all but `uniform`. */
struct ps_shortcut {
    const struct ps_ranking *ranking;
    const struct ps_bounds *bounds;

    /* With no ranking: no node scores more. The search stops at the first that does. */
    int32_t (*top_score)(const void *state, const struct ps_request *request, int64_t share);

    const struct policy_index *index; /* see index/fast.h */
    bool uniform; /* `choose` is a uniform draw, so the first random node that fits will do */

    /* For a `choose` that no later node with an earlier one's score can sway. Finds the ordinal
     * that it would choose, or PS_NONE, by searching the tree; false if it cannot. */
    bool (*find_winner)(struct fast *fast, const struct ps_request *request, uint32_t *ordinal);

    /* In a fleet with score profiles this takes the place of `score`, under either search. It is
     * given the ids of the nodes that fit, the earliest first, and returns an index into them. */
    uint32_t (*choose_by_profile)(struct ps_cluster *cluster, const struct ps_request *request,
                                  const uint32_t *nodes, uint32_t count);

    /* Makes a built-in policy one that sees time. Its own `policy` is not read. A ranking and a top
     * score still get the prepared state. */
    const struct ps_timed_policy *timed;

    /* For such a policy. Gets each new cluster, and may put a search of its own in front of the
     * cluster's. That one runs under either, so it may change choices. */
    void (*attach)(const void *state, struct ps_cluster *cluster);

    uint32_t traits; /* enum ps_policy_trait; for callers, not for the search */
};
