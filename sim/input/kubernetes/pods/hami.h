/* What a pod's annotations tell HAMi: its policies, and which cards it may have. */
#pragma once

#include "base/containers/keys.h"

struct pod_reader;
struct pod;

/* What has been worked out from the cluster for earlier pods. A zeroed one is empty. */
struct hami_choices {
    struct keys types; /* that pods have asked for, and the models that each stands for */
    const char **models;
    size_t model_count, model_capacity;
    struct keys ids; /* of the cluster's cards, and the "NODE/POSITION" of each */
    const char **places;
    size_t place_count, place_capacity;
    bool ids_listed;
    struct arena arena;
};

void hami_choices_release(struct hami_choices *choices);

/* Flags of a request. */
uint8_t hami_policies(struct pod_reader *reader, const struct pod *pod);

/* The "A|B" that its choices by type leave, or NULL for all. `vendor` may be NULL. */
const char *hami_models(struct pod_reader *reader, const struct pod *pod, const char *vendor);

/* Adds its choices by UUID to a selector. */
void hami_add_devices(struct pod_reader *reader, const struct pod *pod, struct buffer *selector);

/* Does HAMi take more than 100 of this percentage of compute or memory as 100? */
bool hami_caps_at_100(const char *resource);
