/* The fast search. A shape that keeps coming back (memo.c) gets its scores remembered, in a heap
 * or, under FGD, on a board. Any other is looked up in a grid over free capacity or, under FGD, on
 * the slopes. All of them follow the roster. */
#ifndef ENGINE_INDEX_FAST_H
#define ENGINE_INDEX_FAST_H

#include "index/bucket_grid.h"
#include "index/change_log.h"
#include "mix/plain.h"

enum {
    MEMO_SLOTS = 1024,
    MEMO_GLIMPSES = 4096,
    MOST_BOARDS = 256,
    MOST_BOARD_NODES = 1 << 24,
    MOST_POSTINGS = 63
};

/* Nodes, a sheet for each pool. Its items are ranks. */
struct grid {
    struct sheet *sheets; /* NULL until it is first used */
    int *key_shifts;      /* by pool: from a key to its row */
    struct pin *pins;
    int32_t *keys; /* by rank */
    uint64_t cursor;
};

/* Devices, a sheet for each pool that it covers. Its items are indices into the cluster's devices.
 */
struct slopes {
    struct sheet *sheets; /* NULL until it is first used */
    struct pin *pins;
    uint32_t *item_ranks;
    uint64_t cursor;
};

struct scored {
    merit_t merit;
    uint64_t stamp; /* of the node then; the score is stale once the node has another */
};

/* Why a shape last fitted nowhere. */
struct refusal {
    enum ps_reason reason;
    uint32_t
        witness; /* the rank of a node that stopped there, if that is past step 5; else PS_NONE */
};

struct pool_ask {
    struct plain_ask plain;
    int32_t least_reach;
};

/* What is remembered about one shape. */
struct recall {
    struct ps_request request;
    uint64_t last_used;
    uint64_t cursor; /* 0: nothing is remembered yet */
    uint64_t debt;   /* spent in the grid since the cursor last moved, in about nanoseconds */
    uint64_t grid_cost,
        change_cost;   /* likewise: of the last search there, and of catching up with one change */
    struct entry need; /* over all pools */
    bool has_fitted;
    struct refusal refusal;
    uint64_t refusal_cursor; /* 0: there is none */

    struct scored *heap;
    uint32_t count, capacity;
    uint32_t sweep_at;

    uint32_t board;
    uint32_t lead;  /* a mark and a rank: no node has a higher mark, nor an earlier one the same */
    bool even;      /* every pool is plain to it, and has the same least reach */
    uint8_t *marks; /* by rank: 0 for no fit, else at least the score plus 1 */
    uint8_t *page_tops;    /* at least the marks of each page */
    struct pool_ask *asks; /* by pool, unless there are very many */
};

struct memo {
    uint32_t tags[MEMO_SLOTS];
    struct recall *recalls[MEMO_SLOTS];
    uint16_t glimpses[MEMO_GLIMPSES]; /* of shapes seen once, which do not yet earn a slot */
    uint64_t begun;                   /* shapes that have ever been remembered */
    size_t heap_room;                 /* entries allocated over all of them */
};

/* The boards that one node has a mark on. A full list stands for all of them. */
struct postings {
    uint8_t count;
    uint8_t boards[MOST_POSTINGS];
};

struct boards {
    struct postings *postings; /* by rank; NULL until a board is first used */
    uint32_t width, pages;     /* of each board: its marks, and its page tops */
    uint32_t count, spare_count;
    uint8_t *marks[MOST_BOARDS];
    struct recall *owners[MOST_BOARDS];
};

struct fast {
    struct ps_cluster *cluster;
    struct ps_shortcut shortcut;
    const struct vectors *vectors;
    struct roster roster;
    struct grid grid;
    struct slopes slopes;
    struct recall *latest;      /* of the request last searched for, if it has one */
    struct plain_node *digests; /* by rank, under FGD */
    uint64_t digest_cursor;
    int32_t *scores;  /* by rank, while the candidates are listed */
    uint64_t *listed; /* bits, likewise */
    struct boards boards;
    struct memo memo;
};

/* What a request asks of one pool's nodes. */
struct demand {
    int32_t least_reach; /* INT32_MAX: none of them can take it */
    int32_t share;       /* of each device, where they are of one kind */
    int64_t most_share;  /* over all the devices that it would take */
};

struct demand ps_pool_demand(const struct ps_fleet *fleet, uint32_t pool,
                             const struct ps_request *request);

static inline struct entry need_of(const struct ps_request *request, int32_t reach)
{
    return (struct entry){.reach = reach,
                          .cpu_milli = request->cpu_milli,
                          .memory_mib = request->memory_mib,
                          .order = ANY_ORDER};
}

/* Brings the digests up to date. */
void ps_fast_digest(struct fast *fast);

/* As search_merit, for a node that has passed the sieve. It is quicker where the node and the
 * request are plain; else `ask` is NULL. */
static inline merit_t digest_merit(struct fast *fast, uint32_t rank,
                                   const struct ps_request *request, const struct plain_ask *ask,
                                   int32_t estimate)
{
    struct ps_cluster *cluster = fast->cluster;
    if (!ask)
        return search_merit(cluster, rank, request);
    cluster->offer = (struct ps_offer){.node = &cluster->nodes[rank].view,
                                       .request = request,
                                       .options = cluster->workspace.options,
                                       .picks = cluster->workspace.picks};
    cluster->scored_rank = rank;
    if (ask->is_simple && ps_plain_narrow_offer(cluster->placer->mix, &fast->digests[rank], ask,
                                                estimate, &cluster->offer))
        return merit_of(estimate, rank);
    if (search_check(cluster, rank, request) != PS_FITS)
        return 0;
    cluster->scored_rank = rank;
    return merit_of(
        plain_pick(cluster->placer->mix, &fast->digests[rank], ask, estimate, &cluster->offer),
        rank);
}

/* Sifts the first SIEVE_BATCH of `count` entries. */
static inline uint32_t fast_sift(struct fast *fast, const struct entry *entries, uint32_t count,
                                 const struct entry *need, uint32_t *kept)
{
    count = LEAST(count, SIEVE_BATCH);
    fast->cluster->work.index_steps += count;
    return fast->vectors->sift(entries, count, need, kept);
}

merit_t ps_grid_best(struct fast *fast, const struct ps_request *request);
struct refusal ps_grid_refusal(struct fast *fast, const struct ps_request *request);
uint32_t ps_grid_any(struct fast *fast, const struct ps_request *least);
void ps_grid_release(struct fast *fast);

bool ps_slopes_cover(const struct fast *fast, uint32_t pool, const struct ps_request *request);
merit_t ps_slopes_best(struct fast *fast, uint32_t pool, const struct ps_request *request,
                       merit_t best);
void ps_slopes_remove(struct fast *fast, uint32_t rank);
void ps_slopes_release(struct fast *fast);

/* NULL for a shape not seen lately, unless it is wanted `even_if_new`. */
struct recall *ps_memo_find(struct fast *fast, const struct ps_request *request, bool even_if_new);
void ps_memo_begin(struct fast *fast, struct recall *recall);
void ps_memo_forget(struct fast *fast, struct recall *recall);
enum ps_reason ps_memo_reason(struct fast *fast, struct recall *recall);
void ps_memo_release(struct fast *fast);

merit_t ps_heap_best(struct fast *fast, struct recall *recall);
size_t ps_heap_list(struct fast *fast, struct recall *recall);
void ps_heap_release(struct fast *fast, struct recall *recall);

merit_t ps_board_best(struct fast *fast, struct recall *recall);
void ps_board_release(struct fast *fast, struct recall *recall);
void ps_boards_wipe(struct fast *fast, uint32_t rank);
void ps_boards_release(struct boards *boards);

#endif
