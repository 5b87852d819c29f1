/* The cards that schedulers write on a pod when they bind it. */
#pragma once

#include "input/kubernetes/pods/pod.h"

/* Cards that are known only by a name get their node's numbers in order. A zeroed one is empty. */
struct named_cards {
    struct keys nodes, names;
    int16_t *next;    /* by node: its first number that no name has */
    int16_t *numbers; /* by name */
    size_t node_count, node_capacity, name_count, name_capacity;
};

void named_cards_release(struct named_cards *cards);

/* As job_detail.devices, in the reader's scratch arena; NULL if the pod records nothing. */
const char *pod_recorded_devices(struct pod_reader *reader, struct named_cards *cards,
                                 const struct pod *pod, const struct pod_needs *needs);
