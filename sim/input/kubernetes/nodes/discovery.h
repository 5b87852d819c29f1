/* Works out one node's physical devices from what it advertises and how it is labelled. */
#pragma once

#include "input/kubernetes/object.h"
#include "input/kubernetes/resources.h"

#define ABSENT (-1) /* a figure that the node does not give */
#define AIM_LABEL "feature.node.kubernetes.io/aim-accelerator."

enum { MAX_DEVICE_GROUPS = 64 };

struct discovery {
    const struct value *labels, *annotations;
    const struct value *allocatable; /* NULL for a bare label map; its quantities are valid */
    int32_t host_memory_mib;         /* installed; 0 if unknown */
    const struct catalogue *catalogue;
    struct cluster *cluster;
    struct arena *scratch; /* released after this node */

    struct ps_device_spec groups[MAX_DEVICE_GROUPS];
    size_t group_count;
    bool too_many;    /* groups or devices */
    bool never_named; /* its labeller has no label for the model, so none is missed */
    const char *product;
    const char *renamed, *renamed_vendor;   /* an unknown resource that counts devices, or NULL */
    const char *device_ids;                 /* as in node_facts */
    const char *model_label, *memory_label; /* where the labeller at hand puts them, or NULL */
    struct buffer doubts;                   /* clauses joined by "; " */
};

/* Fills the second half of the structure. */
void discover_devices(struct discovery *node);

/* `own`, and the labels by which the engine tells what each device is offered as. */
const char *labels_with_resources(const struct discovery *node, const char *own);

/* ---- For the files of each vendor and system. Those with a result say if they applied. ---- */

bool discover_gpustack(struct discovery *node, const struct vendor *vendor);
bool discover_register(struct discovery *node, const struct vendor *vendor); /* HAMi, Volcano */
bool discover_totals(struct discovery *node, const struct vendor *vendor);
bool discover_volcano(struct discovery *node);
bool discover_gpushare(struct discovery *node);
void discover_nvidia(struct discovery *node);
void discover_amd(struct discovery *node);
void discover_kamiwaza(struct discovery *node); /* revises what the others found */

void doubt(struct discovery *node, const char *format, ...) __attribute__((format(printf, 2, 3)));

const char *label_text(const struct discovery *node, const char *key); /* NULL if empty too */
int64_t label_count(struct discovery *node, const char *key);          /* or ABSENT */
/* MiB, from "81559", "192G", "24Gi" or a number of bytes; 0 if absent. */
int32_t memory_in(struct discovery *node, const char *key, const char *text);
int32_t label_memory(struct discovery *node, const char *key);

/* The GPU model of this vendor that one of AIM Engine's labels names, or NULL. */
const char *aim_labelled_model(const struct discovery *node, const struct value *label,
                               const char *vendor);

/* Do a cloud's labels speak of this vendor's cards? They fill in a card that has no model, and a
 * count that is ABSENT. */
bool read_cloud_card(struct discovery *node, const char *vendor, struct ps_device_spec *card,
                     int64_t *count);

/* Where the node offers nothing under the vendor's names, but one likely resource has this prefix
 * and amount (or any, with ABSENT), takes that for them. */
bool find_renamed(struct discovery *node, const char *vendor, const char *prefix, int64_t amount);
struct resource_meaning meaning_on_node(const struct discovery *node, const char *name);
int32_t gpushare_unit_mib(const struct discovery *node);

int64_t amount_of(const struct value *resource);
int64_t advertised(const struct discovery *node, const char *resource); /* 0 if it is not */
int64_t advertised_as(const struct discovery *node, const char *vendor, enum resource_role role);

/* How many devices take jobs, where labels say `labelled` and allocatable says `offered`. */
int64_t usable_devices(struct discovery *node, int64_t labelled, int64_t offered);

/* A device by its product name, which may be NULL or unknown. With a `memory_mib` of 0 it has the
 * catalogue's memory. */
struct ps_device_spec identify(struct discovery *node, const char *vendor, const char *product,
                               int32_t memory_mib);

/* Adds `count` devices, unshared if `sharing` is NULL or is more than the model can do. */
void add_devices(struct discovery *node, struct ps_device_spec device, int64_t count,
                 const char *sharing);

/* MIG instances of a whole node, as its resources or labels count them. */
struct instances {
    struct instance_count {
        const char *profile;
        int64_t count;
    } items[PS_MAX_MIG_PROFILES];
    size_t count;
    int64_t replicas; /* time slices of each instance; at most 1: none */
};

/* Lays the instances out on `cards` cards, or with ABSENT on as few as hold them. Returns the
 * number of cards added. */
int64_t add_mig_cards(struct discovery *node, struct ps_device_spec card,
                      const struct instances *instances, int64_t cards);
