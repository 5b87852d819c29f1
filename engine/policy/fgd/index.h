/* FGD's own indexes for the fast search: a score cache for each recurring shape, and a branch and
 * bound search for all other requests. Without them FGD takes twice as long. */
#pragma once

#include "index/fast.h"
#include "mix/plain.h"

enum { MAX_SCORE_CACHES = 256, MAX_SCORE_CACHE_NODES = 1 << 24, MAX_POSTINGS = 63 };

/* Devices, in bucket grids for each pool. Their items are indices into the cluster's devices. */
struct bound_index {
    struct bucket_grid *bucket_grids; /* NULL until it is first used */
    uint32_t *first_grids;            /* by pool, and one more */
    struct bucket_ref *refs;
    uint32_t *item_ordinals;
    uint64_t cursor;
};

struct pool_ask {
    struct plain_ask plain;
    int32_t min_free;
};

/* One shape's scores. A node's mark is 0 if it does not fit, else at least its score plus 1. */
struct score_cache {
    struct cached_shape *owner; /* NULL if it is spare */
    uint8_t *marks;             /* by ordinal */
    uint8_t *page_tops;         /* upper bounds on the marks of each page */
    struct pool_ask *asks;      /* by pool; NULL if there are very many */
    uint32_t lead;              /* an upper bound on the best mark and ordinal, packed */
    uint8_t id;
    bool even; /* the quick formula applies in every pool, with the same min_free */
};

/* The score caches in which one node has a mark. A full list stands for all of them. */
struct postings {
    uint8_t count;
    uint8_t caches[MAX_POSTINGS];
};

struct score_caches {
    struct postings *postings; /* by ordinal; NULL until a score cache is first used */
    uint32_t width, pages;     /* the numbers of marks and of page tops in each */
    uint32_t count, spare_count;
    struct score_cache items[MAX_SCORE_CACHES];
};

struct fgd_index {
    struct fast *fast;
    struct ps_cluster *cluster;
    struct plain_node *digests; /* by ordinal */
    uint64_t digest_cursor;
    struct bound_index bound_index;
    struct score_caches score_caches;
};

extern const struct policy_index ps_fgd_index;

void ps_fgd_update_digests(struct fgd_index *index);

/* As search_packed_score, for a node that has passed the SIMD filter. It is quicker where the node
 * and the request are plain; else `ask` is NULL. */
static inline packed_score_t digest_packed_score(struct fgd_index *index, uint32_t ordinal,
                                                 const struct ps_request *request,
                                                 const struct plain_ask *ask, int32_t estimate)
{
    struct ps_cluster *cluster = index->cluster;
    if (!ask)
        return search_packed_score(cluster, ordinal, request);
    cluster->offer = (struct ps_offer){.node = &cluster->nodes[ordinal].view,
                                       .request = request,
                                       .options = cluster->workspace.options,
                                       .picks = cluster->workspace.picks};
    cluster->scored_ordinal = ordinal;
    if (ask->is_simple && ps_plain_narrow_offer(cluster->placer->mix, &index->digests[ordinal], ask,
                                                estimate, &cluster->offer))
        return pack_score(estimate, ordinal);
    if (search_check(cluster, ordinal, request) != PS_FITS)
        return 0;
    cluster->scored_ordinal = ordinal;
    return pack_score(
        plain_pick(cluster->placer->mix, &index->digests[ordinal], ask, estimate, &cluster->offer),
        ordinal);
}

bool ps_bound_index_search(void *state, uint32_t pool, const struct ps_request *request,
                           packed_score_t *best);
void ps_bound_index_remove(struct fgd_index *index, uint32_t ordinal);
void ps_bound_index_release(struct fgd_index *index);

bool ps_score_cache_search(void *state, struct cached_shape *cached, packed_score_t *best);
void ps_score_cache_forget(void *state, struct cached_shape *cached);
void ps_score_caches_remove(struct score_caches *caches, uint32_t ordinal);
void ps_score_caches_release(struct score_caches *caches);
