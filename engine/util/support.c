#include "util/support.h"

#include <stdarg.h>
#include <stdio.h>

struct ps_register_bucket {
    size_t start, length;
    uint32_t hash;
    uint32_t number_plus_one; /* 0: empty */
};

static void *checked(void *memory)
{
    if (!memory) {
        fputs("packsim: out of memory; use a smaller cluster or fewer threads\n", stderr);
        _Exit(2);
    }
    return memory;
}

void ps_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "libpacksim: %s:%d: broken invariant: %s\n", file, line, condition);
    abort();
}

void *ps_alloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *ps_alloc_lines(size_t count, size_t size)
{
    enum { LINE_BYTES = 64 };
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        checked(NULL);
    bytes = (bytes / LINE_BYTES + 1) * LINE_BYTES;
    return memset(checked(aligned_alloc(LINE_BYTES, bytes)), 0, bytes);
}

void *ps_realloc(void *items, size_t count, size_t size)
{
    return checked(count > PTRDIFF_MAX / size ? NULL : realloc(items, MAX(count, 1) * size));
}

void *ps_clone(const void *items, size_t count, size_t size)
{
    void *copy = ps_realloc(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void ps_free_each(void *const *pointers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(pointers[i]);
}

void *ps_grow(void *items, uint32_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return items;
    size_t roomier = MAX(needed, 2 * (size_t)*capacity + 4);
    if (roomier > UINT32_MAX)
        checked(NULL);
    *capacity = (uint32_t)roomier;
    return ps_realloc(items, roomier, size);
}

bool ps_fail(struct ps_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (error)
        vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

void ps_register_write(struct ps_register *known, const void *bytes, size_t length)
{
    if (known->length + length >= known->room) {
        known->room = 2 * (known->length + length) + 256;
        known->bytes = ps_realloc(known->bytes, known->room, 1);
    }
    if (length)
        memcpy(known->bytes + known->length, bytes, length);
    known->length += length;
}

void ps_register_write_text(struct ps_register *known, const char *text)
{
    ps_register_write(known, text ? text : "", text ? strlen(text) + 1 : 1);
}

static struct ps_register_bucket pending(const struct ps_register *known)
{
    uint64_t hash = 0;
    for (size_t at = known->start; at < known->length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, known->bytes + at, MIN(sizeof word, known->length - at));
        hash = ps_redraw(hash ^ word);
    }
    return (struct ps_register_bucket){.start = known->start,
                                       .length = known->length - known->start,
                                       .hash = (uint32_t)hash,
                                       .number_plus_one = known->count + 1};
}

static struct ps_register_bucket *bucket_of(const struct ps_register *known,
                                            const struct ps_register_bucket *wanted)
{
    for (uint32_t i = wanted->hash;; i++) {
        struct ps_register_bucket *bucket = &known->buckets[i & (known->bucket_count - 1)];
        if (!bucket->number_plus_one ||
            (bucket->hash == wanted->hash && bucket->length == wanted->length &&
             !memcmp(known->bytes + bucket->start, known->bytes + wanted->start, bucket->length)))
            return bucket;
    }
}

uint32_t ps_register_find(struct ps_register *known)
{
    struct ps_register_bucket wanted = pending(known);
    known->length = known->start;
    return known->count ? bucket_of(known, &wanted)->number_plus_one - 1 : PS_NONE;
}

uint32_t ps_register_add(struct ps_register *known)
{
    if (2 * known->count >= known->bucket_count) {
        struct ps_register_bucket *old = known->buckets;
        uint32_t old_count = known->bucket_count;
        known->bucket_count = MAX(16, 2 * old_count);
        known->buckets = ps_alloc(known->bucket_count, sizeof *old);
        for (uint32_t i = 0; i < old_count; i++)
            if (old[i].number_plus_one)
                *bucket_of(known, &old[i]) = old[i];
        free(old);
    }
    struct ps_register_bucket wanted = pending(known);
    struct ps_register_bucket *bucket = bucket_of(known, &wanted);
    if (!bucket->number_plus_one) {
        *bucket = wanted;
        known->count++;
        known->start = known->length;
    }
    known->length = known->start;
    return bucket->number_plus_one - 1;
}

void ps_register_release(struct ps_register *known)
{
    PS_FREE_ALL(known->bytes, known->buckets);
    *known = (struct ps_register){0};
}
