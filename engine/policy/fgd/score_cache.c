/* FGD's scores fit in a byte, so each recurring shape has a score cache with a byte for every node,
 * and its best node is found by vector instructions. A node that changes is wiped from the score
 * caches that it is on, and scored again when their shapes next arrive. */
#include "index/fast.h"

#include <stdlib.h>

enum { ORDINAL_BITS = 24, ORDINAL_MASK = MAX_SCORE_CACHE_NODES - 1 };
enum { TIE_NODES = 128 }; /* searched for the leader's equal before the whole score cache is */
enum { PAGE_NODES = 2048, MAX_POOLS_ASKED = 256, MAX_BYTES = 1 << 25, MIN_SCORE_CACHES = 8 };

/* One that is spare, else a new one, else that of the shape least lately seen. */
static uint32_t find_score_cache(struct fast *fast)
{
    struct score_caches *score_caches = &fast->score_caches;
    uint32_t stalest = 0;
    if (score_caches->spare_count == 0 &&
        score_caches->count <
            MIN(MAX(MAX_BYTES / fast->score_caches.width, MIN_SCORE_CACHES), MAX_SCORE_CACHES)) {
        score_caches->marks[score_caches->count] =
            ps_realloc(NULL, fast->score_caches.width + fast->score_caches.pages, 1);
        return score_caches->count++;
    }
    for (uint32_t i = 0; i < score_caches->count && score_caches->owners[stalest]; i++)
        if (!score_caches->owners[i] ||
            score_caches->owners[i]->last_used < score_caches->owners[stalest]->last_used)
            stalest = i;
    if (score_caches->owners[stalest])
        ps_shape_cache_forget(fast, score_caches->owners[stalest]);
    score_caches->spare_count--;
    return stalest;
}

static void begin(struct fast *fast, struct cached_shape *cached)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    struct score_caches *score_caches = &fast->score_caches;
    if (!score_caches->postings) {
        score_caches->width = (fleet->size.nodes / PEAK_GRAIN + 1) * PEAK_GRAIN;
        score_caches->pages = (score_caches->width + PAGE_NODES - 1) / PAGE_NODES;
        score_caches->postings = ps_alloc_lines(fleet->size.nodes, sizeof *score_caches->postings);
    }
    cached->score_cache = find_score_cache(fast);
    score_caches->owners[cached->score_cache] = cached;
    cached->marks = memset(score_caches->marks[cached->score_cache], 0,
                           fast->score_caches.width + fast->score_caches.pages);
    cached->page_tops = cached->marks + fast->score_caches.width;
    if (fleet->pool_count <= MAX_POOLS_ASKED)
        cached->asks = ps_realloc(NULL, fleet->pool_count, sizeof *cached->asks);
    ps_shape_cache_begin(fast, cached);
    cached->even = cached->asks != NULL && fleet->pool_count > 0;
    for (uint32_t pool = 0; cached->even && pool < fleet->pool_count; pool++) {
        const struct pool_ask *ask = &cached->asks[pool];
        cached->even = ask->plain.fit_weights && ask->plain.need == cached->asks->plain.need &&
                       ask->min_free == cached->need.largest_free;
    }
}

void ps_score_cache_release(struct fast *fast, struct cached_shape *cached)
{
    if (!cached->marks)
        return;
    fast->score_caches.owners[cached->score_cache] = NULL;
    fast->score_caches.spare_count++;
    free(cached->asks);
}

void ps_score_caches_wipe(struct fast *fast, uint32_t ordinal)
{
    struct score_caches *score_caches = &fast->score_caches;
    struct postings *postings = &score_caches->postings[ordinal];
    uint32_t count = postings->count;
    postings->count = 0;
    if (count < MAX_POSTINGS - 1) {
        for (uint32_t i = 0; i < count; i++)
            score_caches->marks[postings->score_caches[i]][ordinal] = 0;
    } else {
        for (uint32_t score_cache = 0, all = score_caches->count; score_cache < all; score_cache++)
            score_caches->marks[score_cache][ordinal] = 0;
    }
}

static uint8_t mark_of(packed_score_t packed)
{
    return packed ? (uint8_t)(unpack_score(packed) + 1) : 0;
}

static const struct plain_ask *plain_ask_for(const struct cached_shape *cached,
                                             const struct plain_node *node)
{
    bool plain = cached->asks && node->is_plain && cached->asks[node->pool].plain.fit_weights;
    return plain ? &cached->asks[node->pool].plain : NULL;
}

/* One word, the higher the better. */
static uint32_t lead_of(uint8_t mark, uint32_t ordinal)
{
    return (uint32_t)mark << ORDINAL_BITS | (~ordinal & ORDINAL_MASK);
}

ALWAYS_INLINE uint32_t post(struct postings *all, uint8_t *marks, uint8_t score_cache,
                            uint32_t ordinal, uint8_t mark)
{
    struct postings *postings = &all[ordinal];
    uint32_t posted = postings->count;
    postings->score_caches[posted] = score_cache;
    postings->count = (uint8_t)(posted + (posted < MAX_POSTINGS - 1));
    marks[ordinal] = mark;
    return lead_of(mark, ordinal);
}

static uint8_t mark_for(struct fast *fast, const struct cached_shape *cached,
                        const struct room_entry *entry)
{
    const struct plain_node *node = &fast->digests[entry_item(entry)];
    const struct plain_ask *ask = plain_ask_for(cached, node);
    if (cached->asks && entry->largest_free < cached->asks[node->pool].min_free)
        return 0;
    return ask ? (uint8_t)(plain_estimate(fast->cluster->placer->mix, node, ask, ask->need) + 1)
               : mark_of(search_packed_score(fast->cluster, entry_item(entry), &cached->request));
}

/* The entries that passed the SIMD filter. */
struct filtered_batch {
    const struct room_entry *entries;
    const uint32_t *kept;
    uint32_t count;
};

/* `even` and `need` are constants, so that each usual case gets a loop of its own. */
ALWAYS_INLINE void mark_batch(struct fast *fast, struct cached_shape *cached,
                              struct filtered_batch batch, bool even, enum plain_need need)
{
    const struct ps_mix *mix = fast->cluster->placer->mix;
    uint32_t lead = cached->lead;
    for (const uint32_t *kept = batch.kept; kept < batch.kept + batch.count; kept++) {
        uint32_t ordinal = entry_item(&batch.entries[*kept]);
        const struct plain_node *node = &fast->digests[ordinal];
        uint8_t mark =
            even && node->is_plain
                ? (uint8_t)(plain_estimate(mix, node, &cached->asks[node->pool].plain, need) + 1)
                : mark_for(fast, cached, &batch.entries[*kept]);
        uint32_t posted = post(fast->score_caches.postings, cached->marks,
                               (uint8_t)cached->score_cache, ordinal, mark);
        lead = MAX(lead, posted);
    }
    cached->lead = lead;
}

static void mark_all(struct fast *fast, struct cached_shape *cached, struct filtered_batch batch)
{
    fast->cluster->work.scores += batch.count;
    if (!cached->even)
        mark_batch(fast, cached, batch, false, NEEDS_PART);
    else if (cached->asks->plain.need == NEEDS_IDLE_DEVICES)
        mark_batch(fast, cached, batch, true, NEEDS_IDLE_DEVICES);
    else if (cached->asks->plain.need == NEEDS_PART)
        mark_batch(fast, cached, batch, true, NEEDS_PART);
    else
        mark_batch(fast, cached, batch, true, NEEDS_NO_DEVICE);
    for (uint32_t i = 0; fast->score_caches.pages > 1 && i < batch.count; i++) {
        uint32_t ordinal = entry_item(&batch.entries[batch.kept[i]]);
        cached->page_tops[ordinal / PAGE_NODES] =
            MAX(cached->page_tops[ordinal / PAGE_NODES], cached->marks[ordinal]);
    }
}

static void catch_up(struct fast *fast, struct cached_shape *cached)
{
    const struct change_log *change_log = &fast->change_log;
    if (!cached->cursor)
        begin(fast, cached);
    ps_fast_digest(fast);
    for (uint32_t at = change_log_since(change_log, cached->cursor); at < change_log->count;
         at += FILTER_BATCH) {
        uint32_t kept[FILTER_BATCH];
        uint32_t found = fast_filter(fast, change_log->entries + at, change_log->count - at,
                                     &cached->need, kept);
        if (found)
            mark_all(fast, cached, (struct filtered_batch){change_log->entries + at, kept, found});
    }
    cached->cursor = change_log->clock;
    cached->grid_spent = 0;
}

static uint32_t top_page(const struct cached_shape *cached, uint32_t pages)
{
    uint32_t top = 0;
    for (uint32_t page = 1; page < pages; page++)
        top = cached->page_tops[page] > cached->page_tops[top] ? page : top;
    return top;
}

static uint32_t top_ordinal_by_pages(struct fast *fast, struct cached_shape *cached)
{
    uint32_t pages = fast->score_caches.pages;
    for (uint32_t page = top_page(cached, pages); cached->page_tops[page] > 0;) {
        uint32_t first = page * PAGE_NODES;
        uint32_t count = MIN(fast->score_caches.width - first, PAGE_NODES);
        uint32_t ordinal = first + fast->vectors->peak(cached->marks + first, count);
        fast->cluster->work.index_steps += pages + count / PEAK_GRAIN;
        cached->page_tops[page] = cached->marks[ordinal];
        uint32_t next = top_page(cached, pages);
        if (next == page && cached->marks[ordinal] > 0)
            return ordinal;
        page = next;
    }
    return PS_NONE;
}

/* The first ordinal with the highest mark, or PS_NONE if all are 0. */
static uint32_t top_ordinal(struct fast *fast, struct cached_shape *cached)
{
    uint32_t ordinal = ~cached->lead & ORDINAL_MASK;
    uint8_t mark = (uint8_t)(cached->lead >> ORDINAL_BITS);
    if (mark == 0 || cached->marks[ordinal] == mark)
        return mark ? ordinal : PS_NONE;
    const uint8_t *tie =
        memchr(cached->marks + ordinal, mark, MIN(fast->score_caches.width - ordinal, TIE_NODES));
    if (tie) {
        ordinal = (uint32_t)(tie - cached->marks);
    } else if (fast->score_caches.pages > 1) {
        ordinal = top_ordinal_by_pages(fast, cached);
    } else {
        ordinal = fast->vectors->peak(cached->marks, fast->score_caches.width);
        ordinal = cached->marks[ordinal] ? ordinal : PS_NONE;
        fast->cluster->work.index_steps += fast->score_caches.width / PEAK_GRAIN;
    }
    cached->lead = ordinal == PS_NONE ? 0 : lead_of(cached->marks[ordinal], ordinal);
    return ordinal;
}

packed_score_t ps_score_cache_best(struct fast *fast, struct cached_shape *cached)
{
    catch_up(fast, cached);
    for (uint32_t ordinal; (ordinal = top_ordinal(fast, cached)) != PS_NONE;) {
        packed_score_t packed = digest_packed_score(fast, ordinal, &cached->request,
                                                    plain_ask_for(cached, &fast->digests[ordinal]),
                                                    cached->marks[ordinal] - 1);
        if (mark_of(packed) == cached->marks[ordinal])
            return packed;
        cached->marks[ordinal] = mark_of(packed);
    }
    return 0;
}

void ps_score_caches_release(struct score_caches *score_caches)
{
    for (uint32_t i = 0; i < score_caches->count; i++)
        free(score_caches->marks[i]);
    free(score_caches->postings);
}
