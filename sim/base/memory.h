/* Allocation that never returns NULL: running out of memory ends the program with a message. */
#pragma once

#include <stddef.h>

#define UNUSED __attribute__((unused)) /* a parameter that a callback has no use for */
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For qsort: -1, 0 or 1. THEN gives the first of two such orders that is not 0. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define THEN(first, second) ((first) ? (first) : (second))

void *allocate(size_t count, size_t size); /* zeroed */
void *reallocate(void *items, size_t count, size_t size);
void *duplicate(const void *items, size_t count, size_t size);
char *duplicate_text(const char *text); /* NULL stays NULL */

/* Locals that are released however their block is left: `SCOPED(buffer) text = {0};` calls
 * buffer_release, and `FREED int *counts = allocate(...);` calls free. */
#define SCOPED(tag) __attribute__((cleanup(tag##_release))) struct tag
#define FREED __attribute__((cleanup(free_pointee)))
void free_pointee(void *pointer);

/* Frees each of its arguments. */
#define FREE_ALL(...) free_each((void *[]){__VA_ARGS__}, COUNT_OF(((void *[]){__VA_ARGS__})))
void free_each(void *const *pointers, size_t count);

/* Returns `items` with room for at least `needed`. New room is not zeroed. */
void *grow_array(void *items, size_t *capacity, size_t needed, size_t size);

/* Adds `value` to an array held as three lvalues: pointer, count and capacity. */
#define APPEND(items, count, capacity, ...)                                                        \
    do {                                                                                           \
        if ((count) == (capacity))                                                                 \
            (items) = grow_array((void *)(items), &(capacity), (count) + 1, sizeof *(items));      \
        (items)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)

/* Lengthens such an array with zeroes, if need be, so that it has an item at `index`. */
#define EXTEND_TO(items, count, capacity, index)                                                   \
    ((items) = extend_array((items), &(count), &(capacity), (size_t)(index) + 1, sizeof *(items)))
void *extend_array(void *items, size_t *count, size_t *capacity, size_t needed, size_t size);

/* Many small things with one lifetime. A zeroed arena is empty, and nothing in it ever moves. */
struct arena {
    struct arena_block *blocks;
};

void *arena_allocate(struct arena *arena, size_t count, size_t size); /* zeroed */
void *arena_duplicate(struct arena *arena, const void *items, size_t count, size_t size);
char *arena_text(struct arena *arena, const char *text); /* NULL stays NULL */
char *arena_text_n(struct arena *arena, const char *text, size_t length);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void arena_release(struct arena *arena);
