#pragma once

#include <stddef.h>

/* A hint that these bytes will soon be read. It never changes a result. */
__attribute__((always_inline)) static inline void prefetch(const void *object, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch((const char *)object + offset);
    __builtin_prefetch((const char *)object + size - 1);
}
