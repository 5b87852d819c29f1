/* The fast search. A shape that keeps coming back (shape_cache.c) has its scores cached in a heap.
 * Any other is looked up in a grid over free capacity or, once that has proved slow, in a tree of
 * the nodes' states. All are updated lazily from the change log, and a policy may bring a better
 * index of its own for the heap or the grid. */
#pragma once

#include "index/bucket_grid.h"
#include "index/change_log.h"
#include "index/kd_tree.h"

enum { CACHED_SHAPES = 1024, SEEN_ONCE_TAGS = 4096 };

/* Nodes, a bucket grid for each pool. Its items are ordinals. */
struct node_grid {
    struct bucket_grid *bucket_grids; /* NULL until it is first used */
    int *key_shifts;                  /* by pool: from a key to its row */
    struct bucket_ref *refs;
    int32_t *keys; /* by ordinal */
    uint64_t cursor;
};

/* Nodes, a k-d tree for each pool. */
struct node_tree {
    struct kd_trees forest; /* zeroed until it is first used */
    size_t most_points;     /* before it is built afresh */
    int32_t least_free;     /* a device with less has no point, as no request has been so small */
    uint64_t cursor;
    void *memo;
};

/* What a search of the tree makes the most of. */
struct objective {
    const void *context;
    /* As in ps_bounds. It may be NULL under a ranking. */
    int32_t (*bound)(const void *context, const struct pool_query *query, const struct point *low,
                     const struct point *high);
    int32_t (*value)(const void *context, int32_t score); /* NULL: the score itself */
    bool takes_any_best; /* only the value is wanted, and not the earliest node that has it */
};

struct scored {
    packed_score_t packed;
    uint64_t stamp; /* of the node then; the score is stale once the node has another */
};

/* Why a shape last fitted nowhere. */
struct cached_refusal {
    enum ps_reason reason;
    uint32_t
        hint; /* the ordinal of a node that lacked only CPU, memory or a resource; else PS_NONE */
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

    void *policy_state; /* what the policy's index keeps for the shape, or NULL */
};

struct shape_cache {
    uint32_t tags[CACHED_SHAPES];
    struct cached_shape *shapes[CACHED_SHAPES];
    uint16_t seen_once[SEEN_ONCE_TAGS]; /* of shapes seen once, which do not yet earn a slot */
    uint64_t begun;                     /* shapes that have ever been remembered */
    size_t heap_room;                   /* entries allocated over all of them */
};

struct fast;

/* An index that a policy keeps in place of the general ones. It may change no choice. */
struct policy_index {
    void *(*create)(struct fast *fast);
    void (*destroy)(void *index);
    void (*remove)(void *index, uint32_t ordinal); /* the node has changed */
    void (*prefetch)(const void *index, uint32_t ordinal);

    /* Each raises `best` to the best node's score, or returns false to leave the search to the
     * grid or the heap. */
    bool (*search_pool)(void *index, uint32_t pool, const struct ps_request *request,
                        packed_score_t *best);
    bool (*search_shape)(void *index, struct cached_shape *cached, packed_score_t *best);
    void (*forget_shape)(void *index, struct cached_shape *cached); /* if it has a policy_state */
};

struct fast {
    struct ps_cluster *cluster;
    struct ps_shortcut shortcut;
    void *policy_index; /* the state of shortcut.index, if there is one */
    const struct vectors *vectors;
    struct change_log change_log;
    struct node_grid grid;
    struct node_tree tree;
    bool uses_tree;
    uint64_t grid_excess;        /* what the grid has lately cost more than the tree would have */
    uint64_t costed_at;          /* the change log's clock then */
    struct cached_shape *latest; /* of the request last searched for, if it has one */
    int32_t *scores;             /* by ordinal, while the candidates are listed */
    uint64_t *listed;            /* bits, likewise */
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

static inline uint32_t most_key_of(const struct ps_ranking *ranking, const struct ps_fleet *fleet)
{
    return MAX(ranking->most_key, ranking->most_key_per_gpu * fleet->size.most_devices);
}

/* A pod's memory may have been rounded up, so it may fit where one MiB less is free. */
static inline struct room_entry need_of(const struct ps_request *request, int32_t largest_free)
{
    return (struct room_entry){.largest_free = largest_free,
                               .cpu_milli = request->cpu_milli,
                               .memory_mib =
                                   request->memory_mib - (request->extra && request->memory_mib),
                               .order = ANY_ORDER};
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

/* Each raises `best` to the best node of the pool. The tree's returns false if the policy has no
 * bound there. */
void ps_grid_search_pool(struct fast *fast, uint32_t pool, const struct ps_request *request,
                         packed_score_t *best);
bool ps_tree_search_pool(struct fast *fast, uint32_t pool, const struct ps_request *request,
                         const struct objective *objective, packed_score_t *best);
void ps_tree_release(struct fast *fast);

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
