/* The devices that ResourceSlices publish, and the cards that they are parts of. */
#pragma once

#include "input/kubernetes/dra/cel.h"
#include "input/kubernetes/dra/objects.h"

#define CLAIMED_AS "claims" /* among the names under which a device is offered */

enum dra_form { DRA_CARD, DRA_INSTANCE, DRA_PARTITION, DRA_OTHER };

struct dra_device {
    struct cel_device facts;
    const char *pool, *name;
    const struct value *taints;
    const char *counter_set; /* that it draws on, as a partitionable device does; or NULL */
    enum dra_form form;
    const char *profile;  /* of an instance */
    const char *resource; /* under which a device that is no GPU is counted */
    int8_t start;         /* of an instance that is made on demand; else -1 */
    bool spans_card;      /* a request for a whole card could be given it */

    uint32_t node; /* index into the cluster as it was read */
    int16_t card;  /* its position on that node; -1 for none */
    const struct ps_model *model;
    const char *vendor;
};

struct dra_inventory {
    struct dra_device *devices; /* by node, and then by card */
    size_t count;
    bool assumed; /* from the catalogue: each model is a node with one card */
    struct dra_objects objects;
};

const char *dra_attribute(const struct dra_device *device, const char *name); /* a string or NULL */

/* ---- Reading a cluster. A zeroed collector is empty. ---- */

struct slice_collector {
    struct dra_objects objects;
    struct listed_slice *slices;
    size_t count, capacity;
};

bool is_dra_object(const struct value *object);
bool collect_dra_object(struct slice_collector *collector, const struct value *object,
                        const char *file, struct cluster *cluster, struct error *err);

/* Once all nodes are read: gives them the devices of their slices, and sets `cluster->dra`. */
bool attach_slices(struct slice_collector *collector, const char *file,
                   const struct catalogue *catalogue, struct cluster *cluster,
                   struct remarks *remarks, struct error *err);
void slice_collector_release(struct slice_collector *collector);

/* Gives one node the cards and named resources that its devices are, and fills in the last fields
 * of each. It may reorder them. `names` are those under which the cards are offered. */
bool add_dra_devices(struct dra_device *devices, size_t count, const char *names,
                     const struct catalogue *catalogue, struct cluster *cluster,
                     struct remarks *remarks, struct origin origin, struct error *err);

/* What NVIDIA's and AMD's drivers would publish of the catalogue's models, as far as it knows. */
struct dra_inventory assumed_inventory(const struct catalogue *catalogue, struct arena *arena);
