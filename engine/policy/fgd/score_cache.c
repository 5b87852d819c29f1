/* FGD's scores fit in a byte, so each recurring shape caches a byte for every node, and its best
 * node is found by vector instructions. A node that changes is removed from the caches that it is
 * in, and scored again when their shapes next arrive. */
#include "policy/fgd/index.h"

enum { ORDINAL_BITS = 24, ORDINAL_MASK = MAX_SCORE_CACHE_NODES - 1 };
enum {
    TIE_NODES = 128
}; /* searched for an equal of the last best mark, before the whole cache is */
enum { PAGE_NODES = 2048, MAX_POOLS_ASKED = 256, MAX_BYTES = 1 << 25, MIN_SCORE_CACHES = 8 };

/* One that is spare, else a new one, else that of the least recently used shape. */
static struct score_cache *take_cache(struct fgd_index *index)
{
    struct score_caches *caches = &index->score_caches;
    struct score_cache *stalest = caches->items, *end = caches->items + caches->count;
    if (caches->spare_count == 0 &&
        caches->count < MIN(MAX(MAX_BYTES / caches->width, MIN_SCORE_CACHES), MAX_SCORE_CACHES)) {
        end->marks = ps_realloc(NULL, caches->width + caches->pages, 1);
        end->page_tops = end->marks + caches->width;
        end->id = (uint8_t)caches->count++;
        return end;
    }
    for (struct score_cache *cache = caches->items; cache < end && stalest->owner; cache++)
        if (!cache->owner || cache->owner->last_used < stalest->owner->last_used)
            stalest = cache;
    if (stalest->owner)
        ps_shape_cache_forget(index->fast, stalest->owner);
    caches->spare_count--;
    return stalest;
}

static void ask_pools(const struct ps_mix *mix, struct score_cache *cache)
{
    const struct ps_request *request = &cache->owner->request;
    uint32_t pools = mix->fleet->pool_count;
    cache->asks = pools <= MAX_POOLS_ASKED ? ps_realloc(NULL, pools, sizeof *cache->asks) : NULL;
    cache->even = cache->asks && pools > 0;
    for (uint32_t pool = 0; cache->asks && pool < pools; pool++) {
        struct pool_demand demand = ps_pool_demand(mix->fleet, pool, request);
        struct pool_ask *ask = &cache->asks[pool];
        *ask = (struct pool_ask){plain_ask(mix, pool, request, demand.share), demand.min_free};
        cache->even &= ask->plain.fit_weights && ask->plain.need == cache->asks->plain.need &&
                       ask->min_free == cache->owner->need.largest_free;
    }
}

static void begin(struct fgd_index *index, struct cached_shape *cached)
{
    struct score_caches *caches = &index->score_caches;
    uint32_t nodes = index->cluster->fleet->size.nodes;
    if (!caches->postings) {
        caches->width = (nodes / PEAK_GRAIN + 1) * PEAK_GRAIN;
        caches->pages = (caches->width + PAGE_NODES - 1) / PAGE_NODES;
        caches->postings = ps_alloc_lines(nodes, sizeof *caches->postings);
    }
    struct score_cache *cache = cached->policy_state = take_cache(index);
    cache->owner = cached;
    cache->lead = 0;
    memset(cache->marks, 0, caches->width + caches->pages);
    ps_shape_cache_begin(index->fast, cached);
    ask_pools(index->cluster->placer->mix, cache);
}

void ps_score_cache_forget(void *state, struct cached_shape *cached)
{
    struct score_cache *cache = cached->policy_state;
    cache->owner = NULL;
    ((struct fgd_index *)state)->score_caches.spare_count++;
    free(cache->asks);
}

void ps_score_caches_remove(struct score_caches *caches, uint32_t ordinal)
{
    struct postings *postings = &caches->postings[ordinal];
    uint32_t count = postings->count;
    postings->count = 0;
    if (count < MAX_POSTINGS - 1) {
        for (uint32_t i = 0; i < count; i++)
            caches->items[postings->caches[i]].marks[ordinal] = 0;
    } else {
        for (uint32_t id = 0, all = caches->count; id < all; id++)
            caches->items[id].marks[ordinal] = 0;
    }
}

static uint8_t mark_of(packed_score_t packed)
{
    return packed ? (uint8_t)(unpack_score(packed) + 1) : 0;
}

static const struct plain_ask *plain_ask_for(const struct score_cache *cache,
                                             const struct plain_node *node)
{
    bool plain = cache->asks && node->is_plain && cache->asks[node->pool].plain.fit_weights;
    return plain ? &cache->asks[node->pool].plain : NULL;
}

/* One word, the higher the better. */
static uint32_t lead_of(uint8_t mark, uint32_t ordinal)
{
    return (uint32_t)mark << ORDINAL_BITS | (~ordinal & ORDINAL_MASK);
}

ALWAYS_INLINE uint32_t post(struct postings *all, uint8_t *marks, uint8_t id, uint32_t ordinal,
                            uint8_t mark)
{
    struct postings *postings = &all[ordinal];
    uint32_t posted = postings->count;
    postings->caches[posted] = id;
    postings->count = (uint8_t)(posted + (posted < MAX_POSTINGS - 1));
    marks[ordinal] = mark;
    return lead_of(mark, ordinal);
}

static uint8_t mark_for(struct fgd_index *index, const struct score_cache *cache,
                        const struct room_entry *entry)
{
    const struct plain_node *node = &index->digests[entry_item(entry)];
    const struct plain_ask *ask = plain_ask_for(cache, node);
    if (cache->asks && entry->largest_free < cache->asks[node->pool].min_free)
        return 0;
    return ask ? (uint8_t)(plain_estimate(index->cluster->placer->mix, node, ask, ask->need) + 1)
               : mark_of(search_packed_score(index->cluster, entry_item(entry),
                                             &cache->owner->request));
}

/* The entries that passed the SIMD filter. */
struct filtered_batch {
    const struct room_entry *entries;
    const uint32_t *kept;
    uint32_t count;
};

/* `even` and `need` are constants, so that each usual case gets a loop of its own. */
ALWAYS_INLINE void mark_batch(struct fgd_index *index, struct score_cache *cache,
                              struct filtered_batch batch, bool even, enum plain_need need)
{
    const struct ps_mix *mix = index->cluster->placer->mix;
    uint32_t lead = cache->lead;
    for (const uint32_t *kept = batch.kept; kept < batch.kept + batch.count; kept++) {
        uint32_t ordinal = entry_item(&batch.entries[*kept]);
        const struct plain_node *node = &index->digests[ordinal];
        uint8_t mark =
            even && node->is_plain
                ? (uint8_t)(plain_estimate(mix, node, &cache->asks[node->pool].plain, need) + 1)
                : mark_for(index, cache, &batch.entries[*kept]);
        uint32_t posted =
            post(index->score_caches.postings, cache->marks, cache->id, ordinal, mark);
        lead = MAX(lead, posted);
    }
    cache->lead = lead;
}

static void mark_all(struct fgd_index *index, struct score_cache *cache,
                     struct filtered_batch batch)
{
    index->cluster->work.scores += batch.count;
    if (!cache->even)
        mark_batch(index, cache, batch, false, NEEDS_PART);
    else if (cache->asks->plain.need == NEEDS_IDLE_DEVICES)
        mark_batch(index, cache, batch, true, NEEDS_IDLE_DEVICES);
    else if (cache->asks->plain.need == NEEDS_PART)
        mark_batch(index, cache, batch, true, NEEDS_PART);
    else
        mark_batch(index, cache, batch, true, NEEDS_NO_DEVICE);
    for (uint32_t i = 0; index->score_caches.pages > 1 && i < batch.count; i++) {
        uint32_t ordinal = entry_item(&batch.entries[batch.kept[i]]);
        cache->page_tops[ordinal / PAGE_NODES] =
            MAX(cache->page_tops[ordinal / PAGE_NODES], cache->marks[ordinal]);
    }
}

static void catch_up(struct fgd_index *index, struct score_cache *cache)
{
    const struct change_log *change_log = &index->fast->change_log;
    ps_fgd_update_digests(index);
    for (uint32_t at = change_log_since(change_log, cache->owner->cursor); at < change_log->count;
         at += FILTER_BATCH) {
        uint32_t kept[FILTER_BATCH];
        uint32_t found = fast_filter(index->fast, change_log->entries + at, change_log->count - at,
                                     &cache->owner->need, kept);
        if (found)
            mark_all(index, cache, (struct filtered_batch){change_log->entries + at, kept, found});
    }
    cache->owner->cursor = change_log->clock;
    cache->owner->grid_spent = 0;
}

static uint32_t top_page(const struct score_cache *cache, uint32_t pages)
{
    uint32_t top = 0;
    for (uint32_t page = 1; page < pages; page++)
        top = cache->page_tops[page] > cache->page_tops[top] ? page : top;
    return top;
}

static uint32_t top_ordinal_by_pages(struct fgd_index *index, struct score_cache *cache)
{
    uint32_t pages = index->score_caches.pages;
    for (uint32_t page = top_page(cache, pages); cache->page_tops[page] > 0;) {
        uint32_t first = page * PAGE_NODES;
        uint32_t count = MIN(index->score_caches.width - first, PAGE_NODES);
        uint32_t ordinal = first + index->fast->vectors->peak(cache->marks + first, count);
        index->cluster->work.index_steps += pages + count / PEAK_GRAIN;
        cache->page_tops[page] = cache->marks[ordinal];
        uint32_t next = top_page(cache, pages);
        if (next == page && cache->marks[ordinal] > 0)
            return ordinal;
        page = next;
    }
    return PS_NONE;
}

/* The first ordinal with the highest mark, or PS_NONE if all are 0. */
static uint32_t top_ordinal(struct fgd_index *index, struct score_cache *cache)
{
    uint32_t ordinal = ~cache->lead & ORDINAL_MASK;
    uint8_t mark = (uint8_t)(cache->lead >> ORDINAL_BITS);
    if (mark == 0 || cache->marks[ordinal] == mark)
        return mark ? ordinal : PS_NONE;
    const uint8_t *tie =
        memchr(cache->marks + ordinal, mark, MIN(index->score_caches.width - ordinal, TIE_NODES));
    if (tie) {
        ordinal = (uint32_t)(tie - cache->marks);
    } else if (index->score_caches.pages > 1) {
        ordinal = top_ordinal_by_pages(index, cache);
    } else {
        ordinal = index->fast->vectors->peak(cache->marks, index->score_caches.width);
        ordinal = cache->marks[ordinal] ? ordinal : PS_NONE;
        index->cluster->work.index_steps += index->score_caches.width / PEAK_GRAIN;
    }
    cache->lead = ordinal == PS_NONE ? 0 : lead_of(cache->marks[ordinal], ordinal);
    return ordinal;
}

bool ps_score_cache_search(void *state, struct cached_shape *cached, packed_score_t *best)
{
    struct fgd_index *index = state;
    if (index->cluster->fleet->size.nodes >= MAX_SCORE_CACHE_NODES)
        return false;
    if (!cached->cursor)
        begin(index, cached);
    struct score_cache *cache = cached->policy_state;
    catch_up(index, cache);
    for (uint32_t ordinal; (ordinal = top_ordinal(index, cache)) != PS_NONE;) {
        packed_score_t packed = digest_packed_score(index, ordinal, &cache->owner->request,
                                                    plain_ask_for(cache, &index->digests[ordinal]),
                                                    cache->marks[ordinal] - 1);
        if (mark_of(packed) == cache->marks[ordinal]) {
            *best = packed;
            break;
        }
        cache->marks[ordinal] = mark_of(packed);
    }
    return true;
}

void ps_score_caches_release(struct score_caches *caches)
{
    for (uint32_t id = 0; id < caches->count; id++)
        free(caches->items[id].marks);
    free(caches->postings);
}
