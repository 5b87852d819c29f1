#include "base/containers/keys.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

struct key_bucket {
    uint32_t hash, length;
    uint32_t number_plus_one; /* 0: the bucket is empty */
};

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length)
{
    const unsigned char *at = bytes;
    uint64_t hash = scramble(seed) ^ length;
    uint64_t word = 0;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = scramble(hash ^ word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *at++;
    return scramble(hash ^ word);
}

static struct key_bucket *bucket_for(const struct keys *keys, uint32_t hash, const void *key,
                                     size_t length)
{
    for (size_t i = hash;; i++) {
        struct key_bucket *bucket = &keys->buckets[i & (keys->bucket_count - 1)];
        if (!bucket->number_plus_one ||
            (bucket->hash == hash && bucket->length == length &&
             memcmp(keys->items[bucket->number_plus_one - 1], key, length) == 0))
            return bucket;
    }
}

static void double_buckets(struct keys *keys)
{
    struct key_bucket *old = keys->buckets;
    size_t old_count = keys->bucket_count;
    keys->bucket_count = old_count ? 2 * old_count : 16;
    keys->buckets = allocate(keys->bucket_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].number_plus_one)
            *bucket_for(keys, old[i].hash, keys->items[old[i].number_plus_one - 1], old[i].length) =
                old[i];
    free(old);
}

uint32_t keys_add(struct keys *keys, const void *key, size_t length)
{
    if (2 * keys->count >= keys->bucket_count)
        double_buckets(keys);
    uint32_t hash = (uint32_t)hash_bytes(0, key, length);
    struct key_bucket *bucket = bucket_for(keys, hash, key, length);
    if (!bucket->number_plus_one) {
        APPEND(keys->items, keys->count, keys->capacity, arena_text_n(&keys->arena, key, length));
        *bucket = (struct key_bucket){
            .hash = hash, .length = (uint32_t)length, .number_plus_one = (uint32_t)keys->count};
    }
    return bucket->number_plus_one - 1;
}

uint32_t keys_find(const struct keys *keys, const void *key, size_t length)
{
    if (!keys->count)
        return KEY_NONE;
    return bucket_for(keys, (uint32_t)hash_bytes(0, key, length), key, length)->number_plus_one - 1;
}

uint32_t keys_add_text(struct keys *keys, const char *text)
{
    return keys_add(keys, text, strlen(text));
}

uint32_t keys_find_text(const struct keys *keys, const char *text)
{
    return keys_find(keys, text, strlen(text));
}

void keys_release(struct keys *keys)
{
    FREE_ALL((void *)keys->items, keys->buckets);
    arena_release(&keys->arena);
    *keys = (struct keys){0};
}
