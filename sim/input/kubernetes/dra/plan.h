/* A pod's claims as a request to the engine. Selectors are evaluated here, once, against every
 * published device, so that only kinds of device and lists of cards are left to match. */
#pragma once

#include "input/kubernetes/dra/inventory.h"
#include "input/kubernetes/pods/pod.h"

enum { MAX_WANTS = 32, MAX_PLAN_REMARKS = 8, MAX_CLAIM_DEVICES = 32 };

/* One request of a claim, and the devices that would do for it. */
struct want {
    const char *name, *class;
    int64_t count;
    bool *matches;     /* by device of the inventory */
    unsigned forms;    /* of those, as bits */
    uint32_t together; /* wants with the same nonzero number are on one card */
    uint32_t apart;    /* and here, each device on its own */
};

struct claim_plan {
    struct gpu_parts parts;
    const char *models;       /* or NULL */
    const char *device_rules; /* or NULL */
    struct ps_resource resources[MAX_WANTS];
    size_t resource_count;
    bool unmatched;    /* no device serves some request */
    bool unsure;       /* nor can it be told which new node would */
    bool sizes_differ; /* a request takes several kinds of device, or several MIG profiles */
    struct {
        const char *code, *text;
    } remarks[MAX_PLAN_REMARKS];
    size_t remark_count;
};

struct planner {
    struct pod_reader *reader;
    const struct dra_inventory *inventory;
    const struct dra_objects *const *sources; /* of classes; NULL ends it */
    struct arena *arena;                      /* for what the plan points to */
    struct claim_plan *plan;
    struct want wants[MAX_WANTS];
    size_t want_count;
    bool reads_hardware; /* some selector tells models apart */
};

/* `text` must outlive the plan. */
void plan_remark(struct planner *planner, const char *code, const char *text);

/* Adds the wants of one claim or template. */
bool add_wants(struct planner *planner, const struct dra_object *claim, struct error *err);

/* Fills the plan from the wants. False if they are more parts than a member can have. */
bool finish_plan(struct planner *planner);
