#include "base/heap.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

enum { MAX_UNORDERED = 24 };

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
    struct heap_item *items = heap->items;
    size_t at = heap->count++;
    if (at == 0) {
        heap->ordered = false;
        items[0] = item;
    } else if (heap->ordered) {
        rise(items, at, item);
    } else {
        size_t place = at * !before(&item, &items[0]);
        items[at] = items[0];
        items[place] = item;
        heap->ordered = at >= MAX_UNORDERED;
        for (size_t i = 1; heap->ordered && i <= at; i++)
            rise(items, i, items[i]);
    }
}

static void put_least_first(struct heap_item *items, size_t count)
{
    size_t least = count;
    uint64_t key = items[count].key;
    bool tied = false;
    for (size_t i = 1; i < count; i++) {
        tied |= items[i].key == key;
        least = items[i].key < key ? i : least;
        key = items[i].key < key ? items[i].key : key;
    }
    for (size_t i = 1; tied && i <= count; i++)
        least = before(&items[i], &items[least]) ? i : least;
    items[0] = items[least];
    items[least] = items[count];
}

/* The last item belongs near the bottom, so the hole sinks all the way before it is compared. */
struct heap_item heap_pop(struct heap *heap)
{
    struct heap_item *items = heap->items;
    struct heap_item least = items[0];
    size_t count = --heap->count, hole = 0;
    if (!heap->ordered) {
        put_least_first(items, count);
        return least;
    }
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
