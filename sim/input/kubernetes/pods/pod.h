/* Turns one pod, or the template of one, into the request of a job. */
#pragma once

#include "input/kubernetes/object.h"
#include "input/kubernetes/pods/gpu_survey.h"
#include "input/kubernetes/pods/hami.h"

/* What lasts for a whole file. */
struct pod_reader {
    const char *file;
    const struct read_options *options;
    struct workload *workload;
    struct remarks remarks;
    struct hami_choices hami;
    struct arena scratch; /* released after each object */
    struct buffer text;
    struct gpu_survey survey;
    bool selects_namespaces; /* some term does, by labels that only a Namespace has */
    struct claim_reader *claims;
};

struct pod {
    const char *name;
    const struct value *owner; /* the metadata of the object that this is a template of, or NULL */
    const struct value *metadata, *spec;
    const struct value *status; /* or NULL */
    uint32_t line;
    bool live; /* from a cluster, not from a manifest */
};

/* Each looks in the pod, and then in its owner. */
const struct value *pod_label(const struct pod *pod, const char *const *keys);
const struct value *pod_annotation(const struct pod *pod, const char *const *keys);

/* Accelerators, as the requests that must fit on one node together. */
struct gpu_parts {
    struct ps_request items[PS_MAX_PARTS + 1];
    size_t count;
    const char *vendor;
    const char *names; /* of the resources that count them, as in a node's labels; or NULL */
};

/* Adds `count` devices like `piece`, which may share cards. False if the parts would be too many.
 */
bool gpu_parts_add(struct gpu_parts *parts, struct ps_request piece, int64_t count);

/* The engine's name for just this MIG profile, in the scratch arena. */
const char *exact_profile_name(struct pod_reader *reader, const char *name);

/* Joins two parts of a selector, of which either may be NULL. */
const char *join_requirements(struct arena *arena, const char *first, const char *second);

/* What 1 of the resource is on the nodes that the pod can reach. */
struct gpu_unit pod_gpu_unit(struct pod_reader *reader, const struct pod *pod, const char *name);

/* Keeps the pod off the devices that are offered under none of its names; NULL if there are none.
 */
const char *name_requirement(struct pod_reader *reader, const struct pod *pod,
                             const struct gpu_parts *parts);

/* `resources` is from container_resources. */
bool add_container_gpus(struct pod_reader *reader, const struct pod *pod,
                        const struct value *resources, struct gpu_parts *parts, struct error *err);

/* KAI's annotations. They add nothing if the pod has none. */
bool add_kai_gpus(struct pod_reader *reader, const struct pod *pod, struct gpu_parts *parts,
                  struct error *err);

/* Is the pod for KAI to schedule? One that names no scheduler is, if it has KAI's keys. */
bool is_kai_pod(const struct pod *pod);

/* A label as KAI reads it: in the owner, and then in the pod. */
const struct value *kai_label(const struct pod *pod, const char *key);

/* The queue that KAI gives the pod; NULL if the pod is not KAI's and names none of its queues. */
const char *kai_queue(struct pod_reader *reader, const struct pod *pod);

/* A container's requests, with its limits where it has no request, as a list of members. */
const struct value *container_resources(struct pod_reader *reader, const struct value *container);

struct pod_needs {
    struct ps_request request;
    struct ps_extra extra;            /* points into the scratch arena */
    const struct ps_resource *totals; /* likewise: all that it requests, by name */
    size_t total_count;
    const char *vendor;
    const char *models, *node; /* to which its claims tie it; or NULL */
    bool shares_claims;        /* a further copy of it would take less */
    const char *device_rules;  /* requirements of a selector, on single devices; or NULL */
    const char *devices;       /* as job_detail.devices, where its claims record them; or NULL */
};

/* An AIMService as a job: its request, and the fields by which `--system aim` picks a template. */
bool read_aim_service(struct pod_reader *reader, const struct pod *pod, const struct value *status,
                      struct pod_needs *needs, const char **system_fields, struct error *err);

/* What the pod consumes; then where it may run. */
bool read_demand(struct pod_reader *reader, const struct pod *pod, struct pod_needs *needs,
                 struct error *err);
bool read_placement(struct pod_reader *reader, const struct pod *pod, struct pod_needs *needs,
                    struct error *err);
