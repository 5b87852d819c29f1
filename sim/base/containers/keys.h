/* Numbers distinct keys 0, 1, 2, ... in the order they are first seen. A zeroed set is empty. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

#define KEY_NONE UINT32_MAX

struct keys {
    const char **items; /* copies, each with a NUL after it; they never move */
    size_t count;
    struct key_bucket *buckets;
    size_t capacity, bucket_count;
    struct arena arena;
};

/* The key's number, which equals the earlier `count` if the key is new. */
uint32_t keys_add(struct keys *keys, const void *key, size_t length);
uint32_t keys_find(const struct keys *keys, const void *key, size_t length); /* or KEY_NONE */
uint32_t keys_add_text(struct keys *keys, const char *text);
uint32_t keys_find_text(const struct keys *keys, const char *text);
void keys_release(struct keys *keys);

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length);
