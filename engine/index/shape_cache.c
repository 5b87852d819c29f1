/* Which shapes keep coming back, and why each last fitted nowhere. */
#include "index/fast.h"

enum { WAYS = 4 };

/* Its high bits are the better ones. */
static uint64_t hash_of(const struct ps_request *request)
{
    static const uint64_t odd[4] = {UINT64_C(0x9e3779b97f4a7c15), UINT64_C(0xd6e8feb86659fd93),
                                    UINT64_C(0xbf58476d1ce4e5b9), UINT64_C(0x94d049bb133111eb)};
    uint64_t hash = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)request + i * sizeof word, sizeof word);
        hash += word * odd[i];
    }
    return hash;
}

void ps_shape_cache_forget(struct fast *fast, struct cached_shape *cached)
{
    ps_heap_release(fast, cached);
    if (cached->policy_state)
        fast->shortcut.index->forget_shape(fast->policy_index, cached);
    *cached = (struct cached_shape){.request = cached->request, .last_used = cached->last_used};
}

__attribute__((noinline)) static struct cached_shape *
adopt(struct fast *fast, uint32_t first, uint32_t tag, const struct ps_request *request)
{
    struct shape_cache *shape_cache = &fast->shape_cache;
    uint32_t stalest = first;
    for (uint32_t way = first; way < first + WAYS && shape_cache->shapes[stalest]; way++)
        if (!shape_cache->shapes[way] ||
            shape_cache->shapes[way]->last_used < shape_cache->shapes[stalest]->last_used)
            stalest = way;
    if (shape_cache->shapes[stalest])
        ps_shape_cache_forget(fast, shape_cache->shapes[stalest]);
    else
        shape_cache->shapes[stalest] = ps_alloc(1, sizeof(struct cached_shape));
    shape_cache->tags[stalest] = tag;
    shape_cache->shapes[stalest]->request = *request;
    shape_cache->shapes[stalest]->last_used = fast->cluster->work.decisions;
    return shape_cache->shapes[stalest];
}

struct cached_shape *ps_shape_cache_find(struct fast *fast, const struct ps_request *request,
                                         bool even_if_new)
{
    struct shape_cache *shape_cache = &fast->shape_cache;
    uint64_t hash = hash_of(request);
    uint32_t first = (uint32_t)(hash >> 54) % CACHED_SHAPES / WAYS * WAYS;
    uint32_t tag = (uint32_t)(hash >> 32) | 1U << 31;
    for (uint32_t way = first; way < first + WAYS; way++) {
        struct cached_shape *cached = shape_cache->shapes[way];
        if (shape_cache->tags[way] == tag &&
            memcmp(&cached->request, request, sizeof *request) == 0) {
            /* A shape that has come back outlives a stream of shapes that never do. */
            cached->last_used = fast->cluster->work.decisions + 8 * (uint64_t)CACHED_SHAPES;
            return cached;
        }
    }
    uint16_t *seen_tag = &shape_cache->seen_once[(hash >> 52) % SEEN_ONCE_TAGS];
    bool seen = *seen_tag == (uint16_t)tag;
    *seen_tag = (uint16_t)tag;
    return seen || even_if_new ? adopt(fast, first, tag, request) : NULL;
}

void ps_shape_cache_begin(struct fast *fast, struct cached_shape *cached)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    fast->shape_cache.begun++;
    cached->need = need_of(&cached->request, INT32_MAX);
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        struct pool_demand demand = ps_pool_demand(fleet, pool, &cached->request);
        cached->need.largest_free = MIN(cached->need.largest_free, demand.min_free);
    }
}

/* While the hinted node is unchanged, only a node that has changed can give a later reason. */
enum ps_reason ps_shape_cache_reason(struct fast *fast, struct cached_shape *cached)
{
    const struct change_log *change_log = &fast->change_log;
    struct cached_refusal *refusal = &cached->refusal;
    uint32_t at = change_log_since(change_log, cached->refusal_cursor);
    bool stands = cached->refusal_cursor && change_log->count - at <= FILTER_BATCH &&
                  (refusal->hint == PS_NONE ||
                   search_check(fast->cluster, refusal->hint, &cached->request) == refusal->reason);
    cached->refusal_cursor = change_log->clock;
    if (!stands) {
        *refusal = ps_grid_refusal(fast, &cached->request);
        return refusal->reason;
    }
    uint32_t kept[FILTER_BATCH];
    uint32_t found = fast_filter(
        fast, change_log->entries + at, change_log->count - at,
        &(struct room_entry){.largest_free = cached->need.largest_free, .order = ANY_ORDER}, kept);
    for (uint32_t i = 0; i < found; i++) {
        uint32_t ordinal = entry_item(&change_log->entries[at + kept[i]]);
        enum ps_reason reason = search_check(fast->cluster, ordinal, &cached->request);
        if (reason > refusal->reason && reason >= PS_INSUFFICIENT_CPU)
            *refusal = (struct cached_refusal){.reason = reason, .hint = ordinal};
    }
    return refusal->reason;
}

void ps_shape_cache_release(struct fast *fast)
{
    for (uint32_t way = 0; way < CACHED_SHAPES; way++) {
        if (fast->shape_cache.shapes[way])
            ps_shape_cache_forget(fast, fast->shape_cache.shapes[way]);
        free(fast->shape_cache.shapes[way]);
    }
}
