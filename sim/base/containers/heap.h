/* A binary heap, least first by key and then id. A zeroed heap is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct heap_item {
    uint64_t key;
    uint32_t id;
    uint32_t extra; /* the caller's */
};

struct heap {
    struct heap_item *items; /* the least is the first */
    size_t count, capacity;
};

void heap_push(struct heap *heap, struct heap_item item);
struct heap_item heap_pop(struct heap *heap); /* it must not be empty */
void heap_release(struct heap *heap);
