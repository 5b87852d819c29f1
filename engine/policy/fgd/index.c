#include "policy/fgd/index.h"

static void *create(struct fast *fast)
{
    struct fgd_index *index = ps_alloc(1, sizeof *index);
    index->fast = fast;
    index->cluster = fast->cluster;
    index->digests = ps_alloc_lines(fast->cluster->fleet->size.nodes, sizeof *index->digests);
    return index;
}

static void destroy(void *state)
{
    struct fgd_index *index = state;
    ps_bound_index_release(index);
    ps_score_caches_release(&index->score_caches);
    PS_FREE_ALL(index->digests, index);
}

static void remove_node(void *state, uint32_t ordinal)
{
    struct fgd_index *index = state;
    if (index->bound_index.bucket_grids)
        ps_bound_index_remove(index, ordinal);
    if (index->score_caches.postings)
        ps_score_caches_remove(&index->score_caches, ordinal);
}

static void prefetch(const void *state, uint32_t ordinal)
{
    const struct fgd_index *index = state;
    if (index->bound_index.bucket_grids)
        __builtin_prefetch(&index->bound_index.refs[index->cluster->first_devices[ordinal]]);
}

void ps_fgd_update_digests(struct fgd_index *index)
{
    const struct change_log *changes = &index->fast->change_log;
    const struct ps_cluster *cluster = index->cluster;
    for (uint32_t at = change_log_since(changes, index->digest_cursor); at < changes->count; at++) {
        uint32_t ordinal = entry_item(&changes->entries[at]);
        if (changes->entries[at].largest_free >= 0)
            ps_plain_node(cluster->placer->mix, &cluster->nodes[ordinal], &index->digests[ordinal]);
    }
    index->digest_cursor = changes->clock;
}

const struct policy_index ps_fgd_index = {
    .create = create,
    .destroy = destroy,
    .remove = remove_node,
    .prefetch = prefetch,
    .search_pool = ps_bound_index_search,
    .search_shape = ps_score_cache_search,
    .forget_shape = ps_score_cache_forget,
};
