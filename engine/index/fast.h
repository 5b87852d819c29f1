/* The fast search. A shape that keeps coming back gets its scores remembered (memo.c); any other
 * is looked up in a grid over free capacity (grid.c). Both follow the roster. */
#ifndef ENGINE_INDEX_FAST_H
#define ENGINE_INDEX_FAST_H

#include "index/roster.h"

enum { REACH_CLASSES = 32, MEMO_SLOTS = 1024 };

struct cell {
    struct entry *entries;
    uint32_t count, capacity;
};

/* One pool's nodes, by the policy's key and by reach. */
struct sheet {
    struct cell *cells; /* [level][reach class] */
    uint32_t *filled;   /* by level: a bit for each class that has nodes */
    uint32_t levels;
    int key_shift; /* from a key to its level */
};

struct pin {
    struct cell *cell; /* NULL: the node is not in the grid */
    uint32_t slot;
    uint32_t pool;
};

struct grid {
    struct sheet *sheets; /* by pool; NULL until the grid is first used */
    struct pin *pins;     /* by rank */
    int32_t *keys;        /* by rank */
    uint64_t cursor;
};

struct scored {
    merit_t merit;
    uint64_t stamp; /* of the node then; the score is stale once the node has another */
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
};

struct memo {
    struct recall *recalls;
    uint32_t remembered; /* shapes with a cursor */
    size_t heap_room;    /* entries allocated over all of them */
};

struct fast {
    struct ps_cluster *cluster;
    const struct ps_ranking *ranking;
    bool all_equal;
    sieve_t *sift;
    struct roster roster;
    struct grid grid;
    struct memo memo;
    int32_t *scores;  /* by rank, while the candidates are listed */
    uint64_t *listed; /* bits, likewise */
};

/* What a request asks of one pool's nodes. */
struct demand {
    int32_t least_reach; /* INT32_MAX: none of them can take it */
    int64_t most_share;  /* over all the devices that it would take */
};

struct demand ps_pool_demand(const struct ps_fleet *fleet, uint32_t pool,
                             const struct ps_request *request);

void ps_grid_remove(struct fast *fast, uint32_t rank);
merit_t ps_grid_best(struct fast *fast, const struct ps_request *request);
enum ps_reason ps_grid_reason(struct fast *fast, const struct ps_request *request);
void ps_grid_release(struct fast *fast);

struct recall *ps_memo_find(struct fast *fast, const struct ps_request *request);
merit_t ps_memo_best(struct fast *fast, struct recall *recall);
size_t ps_memo_list(struct fast *fast, struct recall *recall);
void ps_memo_release(struct memo *memo);

#endif
