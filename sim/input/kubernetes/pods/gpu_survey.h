/* What the reader of pods must know of the nodes, since they say what a resource means. */
#pragma once

#include "input/kubernetes/resources.h"
#include "model/cluster.h"

struct gpu_unit {
    bool divided; /* on some node it is a slot, a MIG instance or a partition */
    bool whole;   /* on some node it is a card */
    bool mps;
    bool divided_elsewhere; /* than on the node of a running pod */
};

#define MOVES_AS_IT_IS                                                                             \
    "if it is moved or evicted it asks for what it holds now, though a unit of another size "      \
    "would do"

/* Devices of one vendor that are offered under the same names. */
struct gpu_offer {
    const char *names, *vendor;
    bool mig, sliced;
};

struct gpu_survey {
    const char *vendorless_node; /* the first with GPUs of no known vendor, or NULL */
    bool has_suffixed_mig;       /* some layout has an instance such as 1g.10gb+me */
    bool gpushare_in_mib;
    bool adds_tolerations; /* it is a managed cluster that runs ExtendedResourceToleration */
    struct keys taint_keys;
    struct keys named; /* the nodes' named resources */

    struct keys offer_keys;
    struct gpu_offer *offers;
    size_t offer_count, offer_capacity;
    struct keys renamed; /* resources that only their nodes show to be devices */
    const char **renamed_vendors;
    size_t renamed_count, renamed_capacity;

    struct keys selectors; /* those whose nodes have been looked at, and what was found */
    struct gpu_unit *units;
    size_t unit_count, unit_capacity;
    struct arena arena;
};

void gpu_survey_init(struct gpu_survey *survey, const struct cluster *cluster); /* or NULL */
void gpu_survey_release(struct gpu_survey *survey);

/* As resource_meaning, with the names and units that are particular to this cluster. */
struct resource_meaning meaning_in_cluster(const struct gpu_survey *survey, const char *name);

/* The value of a label, in `arena`; or NULL. */
const char *label_in(const char *labels, const char *key, struct arena *arena);

/* What the engine will find for PS_KEY_RESOURCE, in `arena`; or NULL. */
const char *device_offered_as(const struct ps_node_spec *node, const struct ps_device_spec *device,
                              struct arena *arena);
