/* From what was read of pods and nodes to what the engine is told of them. */
#pragma once

#include "model/cluster.h"
#include "model/workload.h"

/* The facts of the job's pod; NULL if it was not read from Kubernetes. */
static inline const struct pod_facts *job_pod(const struct workload *workload,
                                              const struct job *job)
{
    return pod_table_facts(&workload->pods, job_detail(workload, job)->pod);
}

static inline bool job_claims_volume(const struct workload *workload, const struct job *job)
{
    const struct pod_facts *facts = job_pod(workload, job);
    return facts && facts->claims_volume;
}

/* Leaves out each pod that requests nothing, unless it may bear on another: by a rule between
 * pods, or as there are more pods than some node takes. */
void drop_pods_that_change_nothing(struct workload *workload, const struct cluster *cluster);

/* Matches labels over the whole workload, and gives each pod that needs one an extra that says what
 * it is to the engine. Preferences and scores are left out unless the workload has profiles. */
void link_pods(struct workload *workload, const struct cluster *cluster);

/* Adds a notice if the workload has rules between pods that its table cannot hold. */
void note_rules_not_written(struct workload *workload);

/* Adds a notice if Kubernetes would put some waiting pod on a cordoned node, as no run does. */
void note_cordons_tolerated(struct workload *workload, const struct cluster *cluster);
bool tolerates_cordon(const struct workload *workload, const struct job *job);

/* The first rule between pods that such a member has itself, or PS_NO_RULE. */
enum ps_rule own_pod_rule(const struct workload *workload, const struct ps_request *member);

/* Is the request's memory rounded up from its pod's bytes? */
bool has_odd_bytes(const struct workload *workload, const struct ps_request *request);

/* The most pods that the node takes, or PS_UNLIMITED. */
int32_t node_max_pods(const struct node_facts *facts);

/* For ps_pod_spec.asks_no_gpu, of `count` constraints that begin with the workload's. The caller
 * frees it. */
bool *constraints_without_gpu(const struct workload *workload, size_t count);

/* ps_fleet_new, for the cluster's nodes and a linked workload. */
struct ps_fleet *fleet_with_pods(const struct ps_fleet_spec *spec, const struct cluster *cluster,
                                 const struct workload *workload, struct ps_error *error);
