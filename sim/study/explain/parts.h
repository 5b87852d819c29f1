/* What the files of `explain` share. */
#pragma once

#include "replay/prepare/prepared_inputs.h"
#include "study/explain/explain.h"

/* The parts of a constraint that a request can do without. */
enum loosening { DROP_MODELS, DROP_VENDOR, DROP_VERSION, DROP_SELECTOR, TOLERATE_ALL, LOOSENINGS };

/* The engine knows only the constraints that its fleet was built with, so these come first. */
struct looser_forms {
    uint32_t constraints[1 << LOOSENINGS]; /* by a set of enum loosening, as bits */
    uint32_t extra;                        /* without named resources or max_per_node */
};

struct looser_forms looser_forms_add(struct workload *workload, const struct job *job);

/* The tightest limit of a resource above a job's queue, or quota if it cannot be preempted. */
struct resource_bound {
    const char *queue; /* NULL if there is none */
    int64_t cap;
    bool is_quota;
};

struct allowance {
    struct quantities left;
    struct resource_bound bounds[QUEUE_RESOURCES];
};

/* A gang's layout, with each row as it was tried. There are no rows if it has no layout. */
struct gang_rows {
    const struct ps_row *rows;
    size_t count;
    struct ps_locality locality;
    size_t subject; /* the row that is the moment's job */
    uint32_t job;   /* that row in the workload */
};

/* One job against one state of the cluster. Texts go into `arena`. */
struct try_moment {
    const struct run_inputs *inputs;
    const struct run *run;
    const struct ps_fleet *fleet;
    const struct prepared_inputs *prepared;
    struct ps_cluster *cluster; /* trials leave it as it was */
    const struct job *job;      /* an elastic one has its minimum for its replicas */
    uint32_t step;              /* that an elastic job's minimum is a multiple of; else 0 */
    struct gang_rows gang;      /* moment_diagnose fills it */
    const struct looser_forms *looser;
    bool has_quotas; /* the queue does */
    struct allowance allowance;
    bool emptied; /* the cluster is not as it was, but with nothing running */
    struct arena *arena;
};

struct allowance moment_allowance(const struct try_moment *moment, uint32_t leaf, bool when_idle);
bool moment_allows(const struct try_moment *moment, const struct ps_gang *gang);
const char *moment_miss_by_quota(const struct try_moment *moment, const struct ps_gang *gang);

/* How many such members the open nodes would take, up to `limit`. */
uint32_t moment_room(const struct try_moment *moment, const struct ps_request *member,
                     uint32_t limit);
void moment_group_nodes(const struct try_moment *moment, const struct ps_gang *gang,
                        struct node_group groups[STOP_COUNT]);
/* The engine takes a per-use node that is not there to be offline. */
const char *moment_offline_words(const struct try_moment *moment);
const char *moment_nearest_miss(const struct try_moment *moment, const struct ps_gang *gang,
                                struct ps_nofit nofit);

/* layout.c. The nearest miss of any gang, which `job` of the workload leads. Makes the moment's job
 * the row that is most to blame, and fills `rooms` if a required level was in the way. */
const char *moment_diagnose(struct try_moment *moment, uint32_t job, const struct ps_gang *tried,
                            struct ps_nofit nofit, struct level_rooms *rooms);
/* Would the whole gang be placed within its levels, with this in place of the job's row? */
bool moment_keeps_layout(const struct try_moment *moment, const struct ps_gang *changed);
size_t moment_level_changes(const struct try_moment *moment,
                            struct request_change changes[MAX_LEVEL_CHANGES]);

/* domains.c. For a row that had room, but not within its own level; and not within the gang's. */
const char *moment_miss_in_level(const struct try_moment *moment, const struct ps_row *row,
                                 struct level_rooms *rooms);
const char *moment_miss_of_all_rows(const struct try_moment *moment, struct level_rooms *rooms);

/* starts.c. Of the job with this index in the result's outcomes. */
void note_starts(const struct result *result, size_t outcome, struct explanation *explanation);
void note_sizes(const struct result *result, size_t outcome, struct member_counts *sizes);

/* Changes with which the job would have fitted, the smallest first. Returns how many. */
size_t moment_changes(const struct try_moment *moment, struct request_change changes[MAX_CHANGES]);

/* A claim or a HAMi type may stand for dozens of models, of which this gives the first few. */
const char *describe_models(struct arena *arena, const char *models);
/* What a selector says of resource names, to follow "GPUs that"; or NULL. */
const char *describe_names(struct arena *arena, const char *selector);

/* In words. */
const char *describe_job(struct arena *arena, const struct workload *workload,
                         const struct job *job);
const char *describe_ask(struct arena *arena, const struct workload *workload,
                         const struct ps_request *request); /* of one device: "20 GiB" */
const char *describe_need(struct arena *arena, const struct workload *workload,
                          const struct ps_request *request); /* the same, with its compute */
const char *describe_gpus(struct arena *arena, int64_t share);
const char *describe_cores(struct arena *arena, int64_t cpu_milli);
const char *describe_memory(struct arena *arena, int64_t mib); /* never rounded */
const char *describe_extra(struct arena *arena, const struct ps_extra *extra);
const char *describe_rule(enum ps_rule rule); /* NULL for PS_NO_RULE */
