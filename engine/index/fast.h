/* The fast search. A shape that keeps coming back gets its scores remembered (memo.c); any other
 * is looked up in a grid over free capacity (grid.c, and slopes.c for FGD). All follow the roster.
 */
#ifndef ENGINE_INDEX_FAST_H
#define ENGINE_INDEX_FAST_H

#include "index/roster.h"
#include "index/sheet.h"

enum { MEMO_SLOTS = 1024 };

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
    merit_t merit;  /* or an estimate of it */
    uint64_t stamp; /* of the node then; the score is stale once the node has another */
};

/* Why a shape last fitted nowhere. */
struct refusal {
    enum ps_reason reason;
    uint32_t
        witness; /* the rank of a node that stopped there, if that is past step 5; else PS_NONE */
};

/* What is remembered about one shape. */
struct recall {
    struct ps_request request;
    uint64_t last_used; /* 0: the slot is free */
    uint64_t cursor;    /* 0: nothing is remembered yet */
    uint64_t debt;      /* spent in the grid since the cursor last moved, in about nanoseconds */
    struct scored *heap;
    uint32_t count, capacity;
    uint32_t sweep_at;
    int32_t least_reach;
    struct refusal refusal;
    uint64_t refusal_cursor; /* 0: there is none */
    struct demand *demands;  /* by pool, if the policy gives estimates */
};

struct memo {
    struct recall *recalls;
    uint64_t begun;   /* shapes that have ever been remembered */
    size_t heap_room; /* entries allocated over all of them */
};

struct fast {
    struct ps_cluster *cluster;
    struct ps_shortcut shortcut;
    sieve_t *sift;
    struct roster roster;
    struct grid grid;
    struct slopes slopes;
    struct memo memo;
    char *digests; /* by rank, if the policy gives estimates */
    uint64_t digest_cursor;
    int32_t *scores;  /* by rank, while the candidates are listed */
    uint64_t *listed; /* bits, likewise */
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

/* Comes before any estimate. */
void ps_fast_digest(struct fast *fast);

/* Sifts the first SIEVE_BATCH of `count` entries. */
static inline uint32_t fast_sift(struct fast *fast, const struct entry *entries, uint32_t count,
                                 const struct entry *need, uint32_t *kept)
{
    count = LEAST(count, SIEVE_BATCH);
    fast->cluster->work.index_steps += count;
    return fast->sift(entries, count, need, kept);
}

static inline int32_t fast_estimate(struct fast *fast, uint32_t rank,
                                    const struct ps_request *request, int32_t share)
{
    struct ps_cluster *cluster = fast->cluster;
    cluster->work.scores++;
    return fast->shortcut.estimate(
        cluster->placer->state, fast->digests + rank * fast->shortcut.digest_bytes, request, share);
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

struct recall *ps_memo_find(struct fast *fast, const struct ps_request *request);
merit_t ps_memo_best(struct fast *fast, struct recall *recall);
size_t ps_memo_list(struct fast *fast, struct recall *recall);
enum ps_reason ps_memo_reason(struct fast *fast, struct recall *recall);
void ps_memo_release(struct memo *memo);

#endif
