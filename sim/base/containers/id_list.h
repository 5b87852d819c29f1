/* A growing list of numbers. A zeroed one is empty, and its owner frees `items`. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct id_list {
    uint32_t *items;
    size_t count, capacity;
};

static inline void id_list_add(struct id_list *list, uint32_t id)
{
    APPEND(list->items, list->count, list->capacity, id);
}
