/* Turns one pod, or the template of one, into the request of a job. */
#pragma once

#include "input/kubernetes/object.h"

/* What lasts for a whole file. */
struct pod_reader {
    const char *file;
    const struct read_options *options;
    struct workload *workload;
    struct remarks remarks;
    struct arena scratch; /* released after each object */
    struct buffer text;
    const char *vendorless_node; /* the first with GPUs of no known vendor, or NULL */
    bool has_suffixed_mig;       /* some layout has an instance such as 1g.10gb+me */

    struct keys selectors; /* those whose nodes have been looked at, and what was found */
    struct gpu_unit *selector_units;
    size_t selector_count, selector_capacity;
};

struct pod {
    const char *name;
    const struct value *owner; /* the metadata of the object that this is a template of, or NULL */
    const struct value *metadata, *spec;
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
};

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

/* What 1 of a plain resource, such as nvidia.com/gpu, is on the nodes that a pod can reach. */
struct gpu_unit {
    int32_t piece_ppm; /* the smallest MIG instance or partition, as a part of its card; or 0 */
    bool whole;        /* on some node it is a card */
    bool slot;         /* on some node it is a time slice or an MPS slot */
};

/* Fills `vendorless_node` and `has_suffixed_mig`. */
void survey_cluster(struct pod_reader *reader);

struct gpu_unit pod_gpu_unit(struct pod_reader *reader, const struct pod *pod);

/* A container's requests, with its limits where it has no request, as a list of members. */
const struct value *container_resources(struct pod_reader *reader, const struct value *container);

struct pod_needs {
    struct ps_request request;
    struct ps_extra extra; /* points into the scratch arena */
    const char *vendor;
    const char *devices; /* as job_detail.devices, where its claims record them; or NULL */
};

/* An AIMService as a job: its request, and the fields by which `--system aim` picks a template. */
bool read_aim_service(struct pod_reader *reader, const struct pod *pod, const struct value *status,
                      struct pod_needs *needs, const char **system_fields, struct error *err);

/* What the pod consumes; then where it may run. */
bool read_demand(struct pod_reader *reader, const struct pod *pod, struct pod_needs *needs,
                 struct error *err);
bool read_placement(struct pod_reader *reader, const struct pod *pod, struct pod_needs *needs,
                    struct error *err);
