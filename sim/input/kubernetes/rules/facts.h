/* Reads what model/pods/pod_facts.h holds. */
#pragma once

#include "input/kubernetes/pods/pod.h"

/* After read_placement. `object` is the pod or its maker. It sets the detail's `pod` and
 * `started_ms`, and keeps the request to the nodes that have the topology keys of its required
 * terms. */
bool read_pod_facts(struct pod_reader *reader, const struct pod *pod, const struct value *object,
                    struct pod_needs *needs, struct job_detail *detail, struct error *err);

/* Of a node whose `allocatable`, which may be NULL, has been checked. `texts` spares a copy of each
 * name for each node. */
struct kept_texts {
    struct keys known;
    const char **copies;
    size_t count, capacity;
};

void kept_texts_release(struct kept_texts *texts);
void read_kubelet_facts(const struct value *node, const struct value *allocatable,
                        struct kept_texts *texts, struct arena *arena, struct node_facts *facts);
