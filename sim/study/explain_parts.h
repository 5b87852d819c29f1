/* What the files of `explain` share. */
#ifndef SIM_STUDY_EXPLAIN_PARTS_H
#define SIM_STUDY_EXPLAIN_PARTS_H

#include "study/explain.h"

/* The parts of a constraint that a request can do without. */
enum loosening { DROP_MODELS, DROP_VENDOR, DROP_VERSION, DROP_SELECTOR, TOLERATE_ALL, LOOSENINGS };

/* The engine knows only the constraints that its fleet was built with, so these come first. */
struct looser_forms {
    uint32_t constraints[1 << LOOSENINGS]; /* by a set of enum loosening, as bits */
    uint32_t extra;                        /* without named resources or max_per_node */
};

struct looser_forms looser_forms_add(struct workload *workload, const struct job *job);

/* One job against one state of the cluster. Texts go into `arena`. */
struct scene {
    const struct run_inputs *inputs;
    const struct ps_fleet *fleet;
    const struct ps_cluster *cluster;
    const struct job *job;
    const struct looser_forms *looser;
    const char *queue; /* the discipline */
    struct arena *arena;
};

/* How many such members the open nodes would take, up to `limit`. */
uint32_t scene_room(const struct scene *scene, const struct ps_request *member, uint32_t limit);
void scene_group_nodes(const struct scene *scene, const struct ps_gang *gang,
                       struct node_group groups[STOP_COUNT]);
const char *scene_nearest_miss(const struct scene *scene, const struct ps_gang *gang,
                               struct ps_nofit nofit);

/* Changes with which the job would have fitted, the smallest first. Returns how many. */
size_t scene_changes(const struct scene *scene, struct request_change changes[MOST_CHANGES]);

/* In words. */
const char *describe_job(struct arena *arena, const struct workload *workload,
                         const struct job *job);
const char *describe_ask(struct arena *arena, const struct workload *workload,
                         const struct ps_request *request); /* of one device: "20 GiB" */
const char *describe_cores(struct arena *arena, int64_t cpu_milli);
const char *describe_memory(struct arena *arena, int64_t mib); /* never rounded */
const char *describe_extra(struct arena *arena, const struct ps_extra *extra);

#endif
