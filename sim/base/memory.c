#include "base/memory.h"

#include "base/progress/progress.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 2048, LARGEST_BLOCK_BYTES = 1 << 20, OUT_OF_MEMORY_STATUS = 2 };

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) unsigned char bytes[];
};

static void *or_exit(void *memory)
{
    if (!memory) {
        progress_abandon();
        fputs("packsim: out of memory; use a smaller input or fewer threads\n", stderr);
        _Exit(OUT_OF_MEMORY_STATUS);
    }
    return memory;
}

static size_t bytes_for(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        or_exit(NULL);
    return bytes ? bytes : 1;
}

void *allocate(size_t count, size_t size)
{
    return or_exit(calloc(bytes_for(count, size), 1));
}

void *reallocate(void *items, size_t count, size_t size)
{
    return or_exit(realloc(items, bytes_for(count, size)));
}

void *duplicate(const void *items, size_t count, size_t size)
{
    void *copy = reallocate(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *duplicate_text(const char *text)
{
    return text ? duplicate(text, strlen(text) + 1, 1) : NULL;
}

void *grow_array(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return items;
    size_t roomier = 2 * *capacity + 8;
    *capacity = MAX(needed, roomier);
    return reallocate(items, *capacity, size);
}

void *extend_array(void *items, size_t *count, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *count)
        return items;
    char *longer = grow_array(items, capacity, needed, size);
    memset(longer + *count * size, 0, (needed - *count) * size);
    *count = needed;
    return longer;
}

void free_pointee(void *pointer)
{
    void *pointee = NULL;
    memcpy((void *)&pointee, pointer, sizeof pointee);
    free(pointee);
}

void free_each(void *const *pointers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(pointers[i]);
}

static void *arena_take(struct arena *arena, size_t bytes, size_t alignment)
{
    struct arena_block *block = arena->blocks;
    size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;

    if (!block || start + bytes > block->size) {
        size_t size = block ? 2 * block->size : FIRST_BLOCK_BYTES;
        size = MIN(size, LARGEST_BLOCK_BYTES);
        size = MAX(size, bytes);
        block = allocate(1, sizeof *block + size);
        block->next = arena->blocks;
        block->size = size;
        arena->blocks = block;
        start = 0;
    }
    block->used = start + bytes;
    return block->bytes + start;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    return arena_take(arena, bytes_for(count, size), alignof(max_align_t));
}

void *arena_duplicate(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_allocate(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_text_n(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_take(arena, length + 1, 1), text, length);
}

char *arena_text(struct arena *arena, const char *text)
{
    return text ? arena_text_n(arena, text, strlen(text)) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    char short_text[256]; /* most fit here, and are formatted only once */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);

    size_t size = length > 0 ? (size_t)length + 1 : 1;
    if (size <= sizeof short_text)
        return arena_text_n(arena, short_text, size - 1);
    char *text = arena_take(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}
