/* Which pods are in the sets that a workload's terms are about. */
#pragma once

#include "model/pods/pod_facts.h"

/* A zeroed one has no sets. Add them all before asking about any pod. */
struct pod_sets {
    struct keys descriptions; /* a set's number is its number here */
    struct keys anchors;      /* the descriptions' first lines */
    uint32_t *first_sets;     /* by anchor; like `next_sets`, 1 more than a set's number, or 0 */
    size_t first_count, first_capacity;
    uint32_t *next_sets; /* by set: the next with the same anchor */
    size_t next_count, next_capacity;

    struct keys spaces;
    const char **space_labels; /* of each */
    size_t space_count, space_capacity;

    uint32_t *found;
    size_t found_count, found_capacity;
    struct buffer line;
    struct arena arena;
};

uint32_t pod_sets_add(struct pod_sets *sets, const char *description);
void pod_sets_add_namespaces(struct pod_sets *sets, const struct kube_objects *objects);

/* The sets that the pod is in, in rising order, until the next call. */
const uint32_t *pod_sets_of(struct pod_sets *sets, const struct pod_facts *pod, size_t *count);

void pod_sets_release(struct pod_sets *sets);
