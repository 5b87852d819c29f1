/* What the workload's jobs compete for: sets of nodes, and room for jobs of whole devices. */
#pragma once

#include "policy/least_waste/demand.h"
#include "util/support.h"

/* Sets and classes are each numbered below this, so that any group of them is one word. */
#define LT_MOST 64
#define LT_HOST_BINS 256
/* Durations are learnt apart for part of a device, then for 1, 2, 3 or 4, 5 to 8, and more. */
#define LT_SIZES 6

/* Loops `bit` over the numbers in a mask. */
#define FOR_EACH_BIT(bit, mask)                                                                    \
    for (uint64_t bits_left = (mask), bit;                                                         \
         bits_left && ((bit) = (uint64_t)__builtin_ctzll(bits_left), true);                        \
         bits_left &= bits_left - 1)

/* The types of node that some shapes can use, and no others. */
struct lt_set {
    double demand[LT_SIZES]; /* those shapes' part of the GPUs that are asked for */
    double capacity;         /* its part of the fleet's devices */
};

/* Similar shapes that need idle devices. */
struct lt_class {
    uint32_t devices, size;
    double pressure; /* its part of the demand over its set's capacity */
};

struct lt_type {
    uint64_t sets, classes;
    uint32_t family; /* types that every constraint and set treats alike */
};

struct lt_wants {
    struct lt_set sets[LT_MOST];
    struct lt_class classes[LT_MOST];
    uint32_t set_count, class_count, family_count;
    struct lt_type *types;
    double size_demand[LT_SIZES];
    double gpus_per_cpu_milli; /* in the workload as a whole; 0 if it asks for no CPU */

    /* The classes that fit in so many idle devices, and in an amount of CPU or memory. */
    uint64_t by_idle[PS_MAX_NODE_DEVICES + 1];
    uint64_t by_host[LW_RESOURCES][LT_HOST_BINS];
    int host_shift[LW_RESOURCES];
};

void ps_lt_wants_init(struct lt_wants *wants, const struct ps_policy_setup *setup);
void ps_lt_wants_release(struct lt_wants *wants);

uint32_t ps_lt_size_of(const struct ps_fleet *fleet, const struct ps_request *request);

/* The classes for which this is enough CPU and memory. */
static inline uint64_t lt_host_classes(const struct lt_wants *wants, int64_t cpu_milli,
                                       int64_t memory_mib)
{
    int64_t cpu = MAX(cpu_milli, 0) >> wants->host_shift[LW_CPU];
    int64_t memory = MAX(memory_mib, 0) >> wants->host_shift[LW_MEMORY];
    return wants->by_host[LW_CPU][MIN(cpu, LT_HOST_BINS - 1)] &
           wants->by_host[LW_MEMORY][MIN(memory, LT_HOST_BINS - 1)];
}
