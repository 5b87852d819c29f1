#include "base/containers/heap.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

static bool before(const struct heap_item *a, const struct heap_item *b)
{
    return (a->key < b->key) | ((a->key == b->key) & (a->id < b->id));
}

static void rise(struct heap_item *items, size_t at, struct heap_item item)
{
    for (; at > 0 && before(&item, &items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
}

void heap_push(struct heap *heap, struct heap_item item)
{
    if (heap->count == heap->capacity)
        heap->items = grow_array(heap->items, &heap->capacity, heap->count + 1, sizeof item);
    rise(heap->items, heap->count++, item);
}

/* The last item belongs near the bottom, so the hole sinks all the way before it is compared. */
struct heap_item heap_pop(struct heap *heap)
{
    struct heap_item *items = heap->items;
    struct heap_item least = items[0];
    size_t count = --heap->count, hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += before(&items[child + 1], &items[child]) & (child + 1 < count);
        items[hole] = items[child];
        hole = child;
    }
    rise(items, hole, items[count]);
    return least;
}

void heap_release(struct heap *heap)
{
    free(heap->items);
    *heap = (struct heap){0};
}
