/* Where the pods of one cluster are, and what follows from that for the next. */
#pragma once

#include "cluster/cluster.h"
#include "pods/rules.h"

struct tally_entry {
    uint32_t node;
    int32_t pods;
    int64_t amount;
};

/* Most pods' sets are on few nodes, so only those are listed. */
struct node_tally {
    struct tally_entry *entries; /* by rising node */
    uint32_t count, capacity;
};

/* What the rules between pods leave of one node. */
struct node_verdict {
    uint32_t room; /* for how many such members, one after another */
    uint8_t rule;  /* enum ps_rule: the first that leaves none */
};

struct pod_state {
    struct node_tally *tallies;
    uint32_t tally_count;
    bool *absent;  /* by node */
    int64_t *used; /* by node and scored resource; NULL without profiles */

    const struct compiled_pod *judged; /* whose the verdicts are; NULL once they are stale */
    struct node_verdict *verdicts;     /* by node */

    /* Room to work in, each with an entry for every node and one more. */
    int64_t *sums, *scores, *totals;
    bool *seen;
    uint32_t *nodes;
};

struct pod_state *ps_pod_state_new(const struct ps_fleet *fleet);
void ps_pod_state_free(struct pod_state *state);

/* A member comes to the node (sign 1) or leaves it (sign -1). */
void ps_pods_count(struct ps_cluster *cluster, uint32_t node, const struct ps_request *request,
                   int sign);

/* Fills `sums` with the tally by domain. Says whether any of it is in a domain. */
bool ps_sum_by_domain(const struct ps_cluster *cluster, uint32_t tally, uint32_t topology);

/* Is the node among those over which the pod spreads by this term? */
bool ps_spreads_over(const struct ps_cluster *cluster, const struct compiled_pod *pod,
                     const struct pod_term *term, uint32_t node);

/* Has the node the key of each of the pod's required, or else preferred, spread terms? */
bool ps_has_spread_keys(const struct pod_rules *rules, const struct compiled_pod *pod,
                        bool required, uint32_t node);

/* By node, and valid until the cluster changes or is asked about another pod. NULL if no rule
 * between pods binds the request. */
const struct node_verdict *ps_pod_verdicts(const struct ps_cluster *cluster,
                                           const struct ps_request *request);

static inline uint32_t room_by_rules(const struct ps_cluster *cluster, uint32_t node,
                                     const struct ps_request *request)
{
    const struct node_verdict *verdicts = cluster->pods ? ps_pod_verdicts(cluster, request) : NULL;
    return verdicts ? verdicts[node].room : UINT32_MAX;
}

typedef enum ps_status policy_chooser_t(struct ps_cluster *cluster,
                                        const struct ps_request *request, uint64_t draw,
                                        uint32_t *ordinal);

/* What `choose` would give, were every node that a rule bars closed. */
enum ps_status ps_pods_choose(struct ps_cluster *cluster, const struct ps_request *request,
                              uint64_t draw, uint32_t *ordinal, policy_chooser_t *choose);

/* As a search's `reason`. */
enum ps_reason ps_pods_reason(struct ps_cluster *cluster, const struct ps_request *request);
