/* The queues of --queues. A zeroed tree means that every queue exists, with unlimited quota. */
#pragma once

#include "model/notices.h"
#include "model/source.h"
#include "packsim.h"

#define QUEUE_ROOT UINT32_MAX
#define DEFAULT_QUEUE_PRIORITY 100

struct queue_spec {
    const char *name;
    const char *parent_name; /* or NULL */
    uint32_t parent;         /* index, or QUEUE_ROOT; the tree has no cycle */
    int64_t quota;           /* in shares of PS_GPU, or PS_UNLIMITED */
    int64_t limit;           /* likewise */
    int64_t weight_milli;
    int32_t priority;
    uint32_t line;
};

struct queue_tree {
    struct queue_spec *queues; /* the oldest first */
    size_t count, capacity;
    struct source source;
    struct notices notices;
    struct arena arena;
};

void queue_tree_release(struct queue_tree *tree);
