/* The fast search. A shape that keeps coming back (memo.c) gets its scores remembered, in a heap
 * or, under FGD, on a score cache. Any other is looked up in a grid over free capacity or, under
 * FGD, on the bound index. All of them follow the change log. */
#ifndef ENGINE_INDEX_FAST_H
#define ENGINE_INDEX_FAST_H

#include "index/bucket_grid.h"
#include "index/change_log.h"
#include "mix/plain.h"

enum {
    CACHED_SHAPES = 1024,
    SEEN_ONCE_TAGS = 4096,
    MAX_SCORE_CACHES = 256,
    MAX_SCORE_CACHE_NODES = 1 << 24,
    MAX_POSTINGS = 63
};

/* Nodes, a bucket grid for each pool. Its items are ordinals. */
struct node_grid {
    struct bucket_grid *bucket_grids; /* NULL until it is first used */
    int *key_shifts;                  /* by pool: from a key to its row */
    struct bucket_ref *refs;
    int32_t *keys; /* by ordinal */
    uint64_t cursor;
};

/* Devices, a bucket grid for each pool that it covers. Its items are indices into the cluster's
 * devices.
 */
struct bound_index {
    struct bucket_grid *bucket_grids; /* NULL until it is first used */
    struct bucket_ref *refs;
    uint32_t *item_ordinals;
    uint64_t cursor;
};

struct scored {
    packed_score_t packed;
    uint64_t stamp; /* of the node then; the score is stale once the node has another */
};

/* Why a shape last fitted nowhere. */
struct cached_refusal {
    enum ps_reason reason;
    uint32_t
        hint; /* the ordinal of a node that stopped there, if that is past step 5; else PS_NONE */
};

struct pool_ask {
    struct plain_ask plain;
    int32_t min_free;
};

/* What is remembered about one shape. */
struct cached_shape {
    struct ps_request request;
    uint64_t last_used;
    uint64_t cursor;     /* 0: nothing is remembered yet */
    uint64_t grid_spent; /* spent in the grid since the cursor last moved, in about nanoseconds */
    uint64_t grid_cost,
        change_cost; /* likewise: of the last search there, and of catching up with one change */
    struct room_entry need; /* over all pools */
    bool has_fitted;
    struct cached_refusal refusal;
    uint64_t refusal_cursor; /* 0: there is none */

    struct scored *heap;
    uint32_t count, capacity;
    uint32_t sweep_at;

    uint32_t score_cache;
    uint32_t
        lead;  /* a mark and an ordinal: no node has a higher mark, nor an earlier one the same */
    bool even; /* every pool is plain to it, and has the same least largest free share */
    uint8_t *marks;        /* by ordinal: 0 for no fit, else at least the score plus 1 */
    uint8_t *page_tops;    /* at least the marks of each page */
    struct pool_ask *asks; /* by pool, unless there are very many */
};

struct shape_cache {
    uint32_t tags[CACHED_SHAPES];
    struct cached_shape *shapes[CACHED_SHAPES];
    uint16_t seen_once[SEEN_ONCE_TAGS]; /* of shapes seen once, which do not yet earn a slot */
    uint64_t begun;                     /* shapes that have ever been remembered */
    size_t heap_room;                   /* entries allocated over all of them */
};

/* The score caches that one node has a mark on. A full list stands for all of them. */
struct postings {
    uint8_t count;
    uint8_t score_caches[MAX_POSTINGS];
};

struct score_caches {
    struct postings *postings; /* by ordinal; NULL until a score cache is first used */
    uint32_t width, pages;     /* of each score cache: its marks, and its page tops */
    uint32_t count, spare_count;
    uint8_t *marks[MAX_SCORE_CACHES];
    struct cached_shape *owners[MAX_SCORE_CACHES];
};

struct fast {
    struct ps_cluster *cluster;
    struct ps_shortcut shortcut;
    const struct vectors *vectors;
    struct change_log change_log;
    struct node_grid grid;
    struct bound_index bound_index;
    struct cached_shape *latest; /* of the request last searched for, if it has one */
    struct plain_node *digests;  /* by ordinal, under FGD */
    uint64_t digest_cursor;
    int32_t *scores;  /* by ordinal, while the candidates are listed */
    uint64_t *listed; /* bits, likewise */
    struct score_caches score_caches;
    struct shape_cache shape_cache;
};

/* What a request asks of one pool's nodes. */
struct pool_demand {
    int32_t min_free;   /* INT32_MAX: none of them can take it */
    int32_t share;      /* of each device, where they are of one kind */
    int64_t most_share; /* over all the devices that it would take */
};

struct pool_demand ps_pool_demand(const struct ps_fleet *fleet, uint32_t pool,
                                  const struct ps_request *request);

static inline struct room_entry need_of(const struct ps_request *request, int32_t largest_free)
{
    return (struct room_entry){.largest_free = largest_free,
                               .cpu_milli = request->cpu_milli,
                               .memory_mib = request->memory_mib,
                               .order = ANY_ORDER};
}

/* Brings the digests up to date. */
void ps_fast_digest(struct fast *fast);

/* As search_packed_score, for a node that has passed the SIMD filter. It is quicker where the node
 * and the request are plain; else `ask` is NULL. */
static inline packed_score_t digest_packed_score(struct fast *fast, uint32_t ordinal,
                                                 const struct ps_request *request,
                                                 const struct plain_ask *ask, int32_t estimate)
{
    struct ps_cluster *cluster = fast->cluster;
    if (!ask)
        return search_packed_score(cluster, ordinal, request);
    cluster->offer = (struct ps_offer){.node = &cluster->nodes[ordinal].view,
                                       .request = request,
                                       .options = cluster->workspace.options,
                                       .picks = cluster->workspace.picks};
    cluster->scored_ordinal = ordinal;
    if (ask->is_simple && ps_plain_narrow_offer(cluster->placer->mix, &fast->digests[ordinal], ask,
                                                estimate, &cluster->offer))
        return pack_score(estimate, ordinal);
    if (search_check(cluster, ordinal, request) != PS_FITS)
        return 0;
    cluster->scored_ordinal = ordinal;
    return pack_score(
        plain_pick(cluster->placer->mix, &fast->digests[ordinal], ask, estimate, &cluster->offer),
        ordinal);
}

/* Filters the first FILTER_BATCH of `count` entries. */
static inline uint32_t fast_filter(struct fast *fast, const struct room_entry *entries,
                                   uint32_t count, const struct room_entry *need, uint32_t *kept)
{
    count = MIN(count, FILTER_BATCH);
    fast->cluster->work.index_steps += count;
    return fast->vectors->filter(entries, count, need, kept);
}

packed_score_t ps_grid_best(struct fast *fast, const struct ps_request *request);
struct cached_refusal ps_grid_refusal(struct fast *fast, const struct ps_request *request);
uint32_t ps_grid_any(struct fast *fast, const struct ps_request *least);
void ps_grid_release(struct fast *fast);

bool ps_bound_index_cover(const struct fast *fast, uint32_t pool, const struct ps_request *request);
packed_score_t ps_bound_index_best(struct fast *fast, uint32_t pool,
                                   const struct ps_request *request, packed_score_t best);
void ps_bound_index_remove(struct fast *fast, uint32_t ordinal);
void ps_bound_index_release(struct fast *fast);

/* NULL for a shape not seen lately, unless it is wanted `even_if_new`. */
struct cached_shape *ps_shape_cache_find(struct fast *fast, const struct ps_request *request,
                                         bool even_if_new);
void ps_shape_cache_begin(struct fast *fast, struct cached_shape *cached);
void ps_shape_cache_forget(struct fast *fast, struct cached_shape *cached);
enum ps_reason ps_shape_cache_reason(struct fast *fast, struct cached_shape *cached);
void ps_shape_cache_release(struct fast *fast);

packed_score_t ps_heap_best(struct fast *fast, struct cached_shape *cached);
size_t ps_heap_list(struct fast *fast, struct cached_shape *cached);
void ps_heap_release(struct fast *fast, struct cached_shape *cached);

packed_score_t ps_score_cache_best(struct fast *fast, struct cached_shape *cached);
void ps_score_cache_release(struct fast *fast, struct cached_shape *cached);
void ps_score_caches_wipe(struct fast *fast, uint32_t ordinal);
void ps_score_caches_release(struct score_caches *score_caches);

#endif
