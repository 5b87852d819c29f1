/* Memory, errors and hashing for the engine's own use. */
#pragma once

#include "packsim.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PS_NONE UINT32_MAX
#define SHARE_PER_PPM (PS_GPU / PS_PPM)
#define MIB_BYTES (INT64_C(1) << 20)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define UNUSED __attribute__((unused)) /* a parameter that a callback has no use for */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* An invariant, checked in every build. */
#define PS_ENSURE(condition) ((condition) ? (void)0 : ps_broken(#condition, __FILE__, __LINE__))
_Noreturn void ps_broken(const char *condition, const char *file, int line);

void *ps_alloc(size_t count, size_t size);       /* zeroed */
void *ps_alloc_lines(size_t count, size_t size); /* likewise, at the start of a cache line */
void *ps_realloc(void *items, size_t count, size_t size);
void *ps_clone(const void *items, size_t count, size_t size);

/* Frees each of its arguments. */
#define PS_FREE_ALL(...)                                                                           \
    ps_free_each((void *[]){__VA_ARGS__}, sizeof((void *[]){__VA_ARGS__}) / sizeof(void *))
void ps_free_each(void *const *pointers, size_t count);

/* Returns `items` with room for at least `needed`. */
void *ps_grow(void *items, uint32_t *capacity, size_t needed, size_t size);

#define PS_APPEND(items, count, capacity, ...)                                                     \
    do {                                                                                           \
        if ((count) == (capacity))                                                                 \
            (items) = ps_grow((items), &(capacity), (size_t)(count) + 1, sizeof *(items));         \
        (items)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)

/* Fills `error`, if there is one, and returns false. */
bool ps_fail(struct ps_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline uint64_t ps_scramble(uint64_t x)
{
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ x >> 32;
}

/* The next of a sequence of random numbers. */
static inline uint64_t ps_redraw(uint64_t draw)
{
    return ps_scramble(draw + UINT64_C(0x9e3779b97f4a7c15));
}

/* Numbers distinct descriptions 0, 1, 2, ... A description is written piece by piece and then
 * looked up. A zeroed register is empty. */
struct ps_register {
    char *bytes;
    size_t length, start, room; /* the description being written is from `start` to `length` */
    struct ps_register_bucket *buckets;
    uint32_t count, bucket_count;
};

void ps_register_write(struct ps_register *known, const void *bytes, size_t length);
void ps_register_write_text(struct ps_register *known, const char *text); /* NULL is "" */
uint32_t ps_register_add(struct ps_register *known);  /* the earlier `count`, if it is new */
uint32_t ps_register_find(struct ps_register *known); /* or PS_NONE */
void ps_register_release(struct ps_register *known);
