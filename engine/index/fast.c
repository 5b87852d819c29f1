#include "index/fast.h"

#include "topology/sums.h"

/* Rough costs in nanoseconds. They steer which index answers, never what it answers. */
enum {
    COST_OF_LOOKUP = 60,
    COST_OF_SEARCH = 10000,
    COST_OF_CHECK = 40,
    COST_OF_CHANGE = 8,
    COST_OF_BOX = 15,
    COST_OF_TREE = 1000, /* a search of it */
    COST_OF_INSERT = 250,
    MOST_GRID_EXCESS = 1500 * COST_OF_TREE,
    SHAPES_CACHED_AT_ONCE = 256
};

static void fast_start(struct ps_cluster *cluster)
{
    const struct ps_shortcut *shortcut = cluster->placer->policy->shortcut;
    struct fast *fast = ps_alloc(1, sizeof *fast);
    fast->cluster = cluster;
    if (shortcut)
        fast->shortcut = *shortcut;
    fast->vectors = ps_fastest_vectors();
    if (fast->shortcut.index)
        fast->policy_index = fast->shortcut.index->create(fast);
    ps_change_log_init(&fast->change_log, cluster);
    cluster->index = fast;
    cluster->domain_sums = ps_domain_sums_new(cluster->fleet);
}

static void fast_finish(struct ps_cluster *cluster)
{
    struct fast *fast = cluster->index;
    ps_change_log_release(&fast->change_log);
    ps_grid_release(fast);
    ps_tree_release(fast);
    ps_shape_cache_release(fast);
    if (fast->policy_index)
        fast->shortcut.index->destroy(fast->policy_index);
    PS_FREE_ALL(cluster->domain_sums, fast->scores, fast->listed, fast);
}

static void remove_from_indexes(struct fast *fast, uint32_t ordinal)
{
    if (fast->grid.bucket_grids)
        ps_bucket_grid_remove(fast->grid.refs, ordinal);
    if (fast->policy_index)
        fast->shortcut.index->remove(fast->policy_index, ordinal);
}

static void fast_changed(struct ps_cluster *cluster, uint32_t ordinal)
{
    struct fast *fast = cluster->index;
    uint32_t replaced = ps_change_log_update(&fast->change_log, cluster, ordinal);
    cluster->work.index_steps++;
    remove_from_indexes(fast, ordinal);
    if (replaced != PS_NONE)
        remove_from_indexes(fast, replaced);
    if (cluster->domain_sums)
        ps_domain_sums_changed(cluster, ordinal);
}

static void fast_prefetch(const struct ps_cluster *cluster, uint32_t ordinal)
{
    const struct fast *fast = cluster->index;
    __builtin_prefetch(&fast->change_log.records[ordinal]);
    if (fast->grid.bucket_grids)
        __builtin_prefetch(&fast->grid.refs[ordinal]);
    if (fast->policy_index)
        fast->shortcut.index->prefetch(fast->policy_index, ordinal);
}

struct pool_demand ps_pool_demand(const struct ps_fleet *fleet, uint32_t pool,
                                  const struct ps_request *request)
{
    const struct node_pool *asked = &fleet->pools[pool];
    struct pool_demand demand = {.min_free = INT32_MAX};
    if (pool_gate(fleet, pool, request) != PS_FITS)
        return demand;
    if (request->gpus == 0 && !draws_on_pool(asked->type, request))
        return (struct pool_demand){0};

    int32_t devices = MAX(request->gpus, 1);
    for (uint32_t t = asked->first_tally; t < asked->first_tally + asked->tally_count; t++) {
        const struct kind *kind = &fleet->kinds[fleet->tally_kinds[t]];
        int32_t share =
            kind_allowed(fleet, kind->info.id, request) ? kind_share(kind, request) : -1;
        if (share < 0)
            continue;
        demand.min_free = MIN(demand.min_free, share == PS_GPU ? share + devices - 1 : share);
        demand.share = share;
        /* With its small instances taken, a fixed layout hands out a larger one. */
        if (kind->instance_count &&
            (request->ask != PS_ASK_PROFILE ||
             __builtin_popcount(kind->named_profiles[request->amount].profiles) > 1))
            share = mig_share(kind, kind->instances[kind->instance_count - 1].profile);
        demand.most_share = MAX(demand.most_share, (int64_t)share * devices);
    }
    return demand;
}

/* With no ranking the grid is slow, so the first shapes are cached without waiting for them to
 * recur. */
static bool caches_at_once(const struct fast *fast)
{
    return !fast->shortcut.ranking && fast->shape_cache.begun < SHAPES_CACHED_AT_ONCE;
}

static uint64_t changes_missed(const struct fast *fast, const struct cached_shape *cached)
{
    return MIN(fast->change_log.clock - cached->cursor, fast->change_log.live_count);
}

/* Remembering a shape means looking at every change to the cluster. That starts once the grid has
 * cost the shape as much as catching up would, so neither mistake can cost more than double. */
static bool is_worth_remembering(const struct fast *fast, const struct cached_shape *cached)
{
    uint64_t catching_up = changes_missed(fast, cached) * COST_OF_CHANGE;
    if (!cached->cursor)
        return caches_at_once(fast) || cached->grid_spent > catching_up;
    if (!fast->shortcut.ranking && !fast->uses_tree)
        return cached->grid_spent + COST_OF_SEARCH > catching_up;
    return cached->grid_spent + cached->grid_cost >
           changes_missed(fast, cached) * cached->change_cost;
}

static uint64_t cost_since(const struct ps_work *now, const struct ps_work *before)
{
    return COST_OF_CHECK * (now->scores - before->scores) + now->index_steps - before->index_steps;
}

/* Under a ranking either way may be far the cheaper, so each one's last cost is kept. */
static packed_score_t best_by_heap(struct fast *fast, struct cached_shape *cached)
{
    struct ps_work before = fast->cluster->work;
    uint64_t changes = changes_missed(fast, cached);
    packed_score_t best = ps_heap_best(fast, cached);
    /* A node that the shape may not use is checked too, though never scored. */
    uint64_t checks = fast->cluster->work.node_checks - before.node_checks;
    uint64_t cost = cost_since(&fast->cluster->work, &before) + COST_OF_CHANGE * checks;
    cached->change_cost = cost / (changes + 1) + 1;
    return best;
}

/* The grid is the quicker while it rules out most nodes. Once it has long failed to, the tree
 * takes over for good, under a policy that has bounds. Best-fit is quicker in the grid even on
 * 100,000 nodes, and so has none. */
static void note_grid_cost(struct fast *fast, uint64_t cost)
{
    const struct change_log *change_log = &fast->change_log;
    uint64_t changes = MIN(change_log->clock - fast->costed_at, change_log->live_count);
    fast->costed_at = change_log->clock;
    uint64_t in_tree = COST_OF_TREE + COST_OF_INSERT * changes +
                       COST_OF_LOOKUP * (uint64_t)fast->cluster->fleet->pool_count;
    fast->grid_excess = MAX(fast->grid_excess + cost, in_tree) - in_tree;
    if (fast->grid_excess > MOST_GRID_EXCESS)
        fast->uses_tree = fast->shortcut.bounds != NULL;
}

static packed_score_t best_by_tree(struct fast *fast, const struct ps_request *request)
{
    struct objective objective = {.context = fast->cluster->placer->state,
                                  .bound = fast->shortcut.bounds->bound};
    packed_score_t best = 0;
    for (uint32_t pool = 0; pool < fast->cluster->fleet->pool_count; pool++)
        if (!ps_tree_search_pool(fast, pool, request, &objective, &best))
            ps_grid_search_pool(fast, pool, request, &best);
    return best;
}

/* A pool that the request may not use is passed over at once. */
static uint64_t cost_of_lookups(const struct ps_fleet *fleet, const struct ps_request *request)
{
    uint64_t cost = 0;
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++)
        cost += pool_gate(fleet, pool, request) == PS_FITS ? COST_OF_LOOKUP : COST_OF_CHANGE;
    return cost;
}

static uint32_t fast_best(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct fast *fast = cluster->index;
    /* A score that depends on the clock or the job cannot be remembered. */
    struct cached_shape *cached = fast->latest =
        cluster->timing ? NULL : ps_shape_cache_find(fast, request, caches_at_once(fast));
    if (cached && is_worth_remembering(fast, cached)) {
        packed_score_t best = 0;
        if (!fast->policy_index ||
            !fast->shortcut.index->search_shape(fast->policy_index, cached, &best))
            best = best_by_heap(fast, cached);
        cluster->has_fitted = cached->has_fitted |= best != 0;
        return packed_ordinal(best);
    }

    struct ps_work before = cluster->work;
    packed_score_t best =
        fast->uses_tree ? best_by_tree(fast, request) : ps_grid_best(fast, request);
    uint64_t cost = cost_since(&cluster->work, &before);
    if (fast->uses_tree)
        cost += (COST_OF_BOX - 1) * (cluster->work.index_steps - before.index_steps);
    else
        note_grid_cost(fast, cost);
    if (cached) {
        cached->grid_cost = cost_of_lookups(cluster->fleet, request) + cost;
        cached->grid_spent += cached->grid_cost;
    }
    return packed_ordinal(best);
}

static size_t fast_list(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct fast *fast = cluster->index;
    uint32_t winner = PS_NONE;
    if (fast->uses_tree && fast->shortcut.find_winner &&
        fast->shortcut.find_winner(fast, request, &winner)) {
        fast->latest = NULL;
        if (winner != PS_NONE)
            cluster->candidates[0] = (struct ps_candidate){.node = cluster->ids[winner]};
        return winner != PS_NONE;
    }
    struct ps_work before = cluster->work;
    fast->latest = ps_shape_cache_find(fast, request, true);
    size_t count = ps_heap_list(fast, fast->latest);
    note_grid_cost(fast, cost_since(&cluster->work, &before));
    return count;
}

static enum ps_reason fast_reason(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct fast *fast = cluster->index;
    return fast->latest && fast->latest->cursor ? ps_shape_cache_reason(fast, fast->latest)
                                                : ps_grid_refusal(fast, request).reason;
}

static uint32_t fast_any(struct ps_cluster *cluster, const struct ps_request *least)
{
    return ps_grid_any(cluster->index, least);
}

const struct search ps_fast_search = {
    .start = fast_start,
    .finish = fast_finish,
    .changed = fast_changed,
    .prefetch = fast_prefetch,
    .best = fast_best,
    .list = fast_list,
    .reason = fast_reason,
    .any = fast_any,
};
