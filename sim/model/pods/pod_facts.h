/* What Kubernetes knows of a pod or a node beyond its resources. It is kept as it was read, since
 * a rule may be about the pods of another file; link.h turns it into the engine's terms.
 *
 * Labels and selectors are in the syntax of a ps_constraint. Our own labels have a colon in their
 * key, which Kubernetes does not allow. */
#pragma once

#include "base/base.h"
#include "base/containers/keys.h"
#include "packsim.h"

#define LABEL_OWNER "owner:"             /* the controller over whose pods it spreads by default */
#define LABEL_TERMINATING "terminating:" /* spread does not count such a pod */
#define NAMESPACE_NAME_KEY "kubernetes.io/metadata.name"
#define HOSTNAME_KEY "kubernetes.io/hostname"

/* A set of pods is described by lines, each a selector that must hold. One that begins with
 * OF_NAMESPACE is about the pod's namespace. The first line is empty, or one "key=value" by which
 * to find the set's pods quickly. */
#define OF_NAMESPACE '@'
#define NO_PODS "\n!metadata.name"

struct pod_facts {
    struct ps_pod pod;       /* it is in no sets yet, and its terms' `set` is not read */
    const char *const *sets; /* the description of each term's */
    const char *space, *labels;
    const char *scheduler;
    const char *priority_class; /* NULL if it states its priority; "" if it has no class either */
    bool never_preempts;
    bool is_live;       /* from a cluster, not from a manifest */
    bool is_bare;       /* no controller would make it again */
    bool claims_volume; /* which may tie it to a zone or a node */
};

/* A Namespace or a PriorityClass. */
struct kube_object {
    bool is_class;
    const char *name;
    const char *labels; /* of a namespace */
    int32_t priority;
    bool is_default, never_preempts;
};

struct kube_objects {
    struct kube_object *items;
    size_t count, capacity;
};

/* Copies the object, its text and the array into the arena. */
void kube_objects_add(struct kube_objects *objects, struct arena *arena, struct kube_object object);

/* The pods of one workload. Zeroed, it has none. */
struct pod_table {
    struct pod_facts *facts; /* job_detail.pod is 1 more than an index here */
    size_t fact_count, fact_capacity;
    struct keys fact_keys;
    const struct ps_pod **linked; /* by extra; NULL for one that is no pod's */
    size_t linked_count, linked_capacity;
    struct kube_objects objects;
    const struct ps_score_profile *profiles; /* of --system kubernetes */
    size_t profile_count;
    bool tables_never_preempt; /* as pod_facts.never_preempts, for the jobs that are no pods */
    struct arena arena;
};

void pod_table_release(struct pod_table *table);

/* Copies the facts with all that they point to, and returns their number. Equal ones share it. */
uint32_t pod_table_add(struct pod_table *table, const struct pod_facts *facts);

static inline const struct pod_facts *pod_table_facts(const struct pod_table *table,
                                                      uint32_t number)
{
    return number ? &table->facts[number - 1] : NULL;
}

static inline const struct ps_pod *pod_table_linked(const struct pod_table *table, uint32_t extra)
{
    return extra < table->linked_count ? table->linked[extra] : NULL;
}

/* Both copy. Extras must be given in rising order. */
void pod_table_link(struct pod_table *table, uint32_t extra, const struct ps_pod *pod);
void pod_table_set_profiles(struct pod_table *table, const struct ps_score_profile *profiles,
                            size_t count);

/* Takes over copies of the objects and the profiles, but of no pod. */
void pod_table_inherit(struct pod_table *table, const struct pod_table *from);

/* Adds bytes that differ wherever two pods do. */
void pod_add_to_key(struct buffer *key, const struct ps_pod *pod);

/* Of its required terms; 0 if it has none. */
uint32_t pod_rules_digest(const struct pod_facts *facts);

/* Of a node that was read from Kubernetes. Its arrays are in the cluster's arena. */
struct kubelet_facts {
    int64_t memory_bytes;
    const struct ps_resource *allocatable; /* bar CPU and memory */
    size_t allocatable_count;
    const struct ps_image *images;
    size_t image_count;
};
