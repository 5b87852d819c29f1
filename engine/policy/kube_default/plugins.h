/* The score plug-ins of kube-scheduler 1.34, with its arithmetic. */
#pragma once

#include "pods/score_tables.h"
#include "pods/state.h"

enum { MAX_NODE_SCORE = 100 };

/* One pod, and the nodes that it fits. */
struct scoring_cycle {
    const struct ps_cluster *cluster;
    const struct ps_request *request;
    const struct compiled_pod *pod;
    const struct score_tables *tables;
    const struct ps_score_profile *profile;
    const uint32_t *nodes; /* ids */
    uint32_t count;
};

/* A plug-in is given zeroes, one for each of the nodes, and leaves scores up to MAX_NODE_SCORE. */
void ps_score_fit(const struct scoring_cycle *cycle, int64_t *scores);
void ps_score_balance(const struct scoring_cycle *cycle, int64_t *scores);
void ps_score_spread(const struct scoring_cycle *cycle, int64_t *scores);
void ps_score_pod_affinity(const struct scoring_cycle *cycle, int64_t *scores);

/* See ps_shortcut.choose_by_profile. */
uint32_t ps_kube_choose(struct ps_cluster *cluster, const struct ps_request *request,
                        const uint32_t *nodes, uint32_t count);
