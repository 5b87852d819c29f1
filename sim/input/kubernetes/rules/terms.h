/* A pod's rules about other pods: host ports, affinity, anti-affinity and topology spread. */
#pragma once

#include "input/kubernetes/pods/pod.h"

enum { MAX_POD_TERMS = 1024 };

/* Fills the terms and their sets, in the reader's scratch arena, and adds to `labels` those by
 * which others' terms find the pod's ports. `facts->space` must be set. A term that Kubernetes
 * would refuse is left out, with a notice. */
bool read_pod_terms(struct pod_reader *reader, const struct pod *pod, struct pod_facts *facts,
                    struct buffer *labels, struct error *err);

/* All but the set, of a topology spread constraint. False if Kubernetes would refuse it. */
bool read_spread_term(const struct value *constraint, struct ps_term *term);
