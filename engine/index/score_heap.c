/* For each recurring shape, a heap of the nodes that fit it. Between two of its arrivals only the
 * nodes that changed are scored again, and their old scores are dropped when they surface. */
#include "index/fast.h"

enum { MAX_HEAP_ROOM = 1 << 23 };

void ps_heap_release(struct fast *fast, struct cached_shape *cached)
{
    fast->shape_cache.heap_room -= cached->capacity;
    free(cached->heap);
}

static bool is_current(const struct fast *fast, struct scored scored)
{
    return fast->change_log.records[packed_ordinal(scored.packed)].stamp == scored.stamp;
}

static void sink(struct cached_shape *cached, uint32_t at, struct scored scored)
{
    struct scored *heap = cached->heap;
    for (uint32_t child = 2 * at + 1; child < cached->count; at = child, child = 2 * at + 1) {
        child += child + 1 < cached->count && heap[child + 1].packed > heap[child].packed;
        if (heap[child].packed <= scored.packed)
            break;
        heap[at] = heap[child];
    }
    heap[at] = scored;
}

static void push(struct shape_cache *shape_cache, struct cached_shape *cached, struct scored scored)
{
    if (cached->count == cached->capacity) {
        shape_cache->heap_room -= cached->capacity;
        cached->heap =
            ps_grow(cached->heap, &cached->capacity, MAX(cached->count + 1, 64), sizeof scored);
        shape_cache->heap_room += cached->capacity;
    }
    uint32_t at = cached->count++;
    for (; at > 0 && cached->heap[(at - 1) / 2].packed < scored.packed; at = (at - 1) / 2)
        cached->heap[at] = cached->heap[(at - 1) / 2];
    cached->heap[at] = scored;
}

static void sweep(struct fast *fast, struct cached_shape *cached)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cached->count; i++) {
        cached->heap[kept] = cached->heap[i];
        kept += is_current(fast, cached->heap[i]);
    }
    fast->cluster->work.index_steps += cached->count;
    cached->count = kept;
    cached->sweep_at = 2 * kept + 48;
    for (uint32_t i = kept / 2; i-- > 0;)
        sink(cached, i, cached->heap[i]);
}

static void catch_up(struct fast *fast, struct cached_shape *cached)
{
    const struct change_log *change_log = &fast->change_log;
    for (uint32_t slot = 0; fast->shape_cache.heap_room > MAX_HEAP_ROOM && slot < CACHED_SHAPES;
         slot++)
        if (fast->shape_cache.shapes[slot])
            ps_shape_cache_forget(fast, fast->shape_cache.shapes[slot]);
    if (!cached->cursor)
        ps_shape_cache_begin(fast, cached);
    for (uint32_t at = change_log_since(change_log, cached->cursor); at < change_log->count;
         at += FILTER_BATCH) {
        uint32_t kept[FILTER_BATCH];
        uint32_t found = fast_filter(fast, change_log->entries + at, change_log->count - at,
                                     &cached->need, kept);
        for (uint32_t i = 0; i < found; i++) {
            packed_score_t packed = search_packed_score(
                fast->cluster, entry_item(&change_log->entries[at + kept[i]]), &cached->request);
            if (packed)
                push(&fast->shape_cache, cached,
                     (struct scored){.packed = packed,
                                     .stamp = change_log->records[packed_ordinal(packed)].stamp});
        }
    }
    cached->cursor = change_log->clock;
    cached->grid_spent = 0;
    if (cached->count > cached->sweep_at)
        sweep(fast, cached);
}

packed_score_t ps_heap_best(struct fast *fast, struct cached_shape *cached)
{
    catch_up(fast, cached);
    while (cached->count > 0 && !is_current(fast, cached->heap[0])) {
        sink(cached, 0, cached->heap[--cached->count]);
        fast->cluster->work.index_steps++;
    }
    return cached->count > 0 ? cached->heap[0].packed : 0;
}

static void note_candidate(struct fast *fast, uint32_t ordinal, int32_t score)
{
    fast->listed[ordinal / 64] |= UINT64_C(1) << ordinal % 64;
    fast->scores[ordinal] = score;
}

/* The earliest empty node of a type stands for all of them. */
static void note_with_its_like(struct fast *fast, packed_score_t packed)
{
    const struct change_log *change_log = &fast->change_log;
    const struct node *node = &fast->cluster->nodes[packed_ordinal(packed)];
    note_candidate(fast, packed_ordinal(packed), unpack_score(packed));
    if (!is_empty_and_open(node) || fast->shortcut.find_winner)
        return;
    const struct type_range *type_range = &change_log->type_ranges[node->view.type->id];
    for (uint32_t offset = type_range->representative_offset; offset != PS_NONE;
         offset = ps_change_log_next_empty(change_log, offset + 1, type_range->end_offset))
        note_candidate(fast, change_log->offset_ordinals[offset], unpack_score(packed));
}

size_t ps_heap_list(struct fast *fast, struct cached_shape *cached)
{
    struct ps_cluster *cluster = fast->cluster;
    uint32_t words = cluster->fleet->size.nodes / 64 + 1;
    if (!fast->listed) {
        fast->listed = ps_alloc(words, sizeof *fast->listed);
        fast->scores = ps_alloc(cluster->fleet->size.nodes, sizeof *fast->scores);
    }
    catch_up(fast, cached);
    for (uint32_t i = 0; i < cached->count; i++)
        if (is_current(fast, cached->heap[i]))
            note_with_its_like(fast, cached->heap[i].packed);

    size_t count = 0;
    for (uint32_t word = 0; word < words; word++) {
        for (uint64_t bits = fast->listed[word]; bits; bits &= bits - 1) {
            uint32_t ordinal = 64 * word + (uint32_t)__builtin_ctzll(bits);
            cluster->candidates[count++] = (struct ps_candidate){.node = cluster->ids[ordinal],
                                                                 .score = fast->scores[ordinal]};
        }
        fast->listed[word] = 0;
    }
    cluster->work.index_steps += count;
    return count;
}
