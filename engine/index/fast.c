#include "index/fast.h"

#include <stdlib.h>

/* Rough costs in nanoseconds. They steer which index answers, never what it answers. */
enum {
    COST_OF_LOOKUP = 60,
    COST_OF_SEARCH = 10000,
    COST_OF_CHECK = 40,
    COST_OF_CHANGE = 8,
    SHAPES_ON_TRUST = 256
};

static void fast_start(struct ps_cluster *cluster)
{
    const struct ps_shortcut *shortcut = cluster->placer->policy->shortcut;
    struct fast *fast = ps_alloc(1, sizeof *fast);
    fast->cluster = cluster;
    if (shortcut)
        fast->shortcut = *shortcut;
    fast->vectors = ps_fastest_vectors();
    if (fast->shortcut.by_fragmentation)
        fast->digests = ps_alloc_lines(cluster->fleet->size.nodes, sizeof *fast->digests);
    ps_roster_init(&fast->roster, cluster);
    cluster->index = fast;
}

static void fast_finish(struct ps_cluster *cluster)
{
    struct fast *fast = cluster->index;
    ps_roster_release(&fast->roster);
    ps_grid_release(fast);
    ps_slopes_release(fast);
    ps_memo_release(fast);
    ps_boards_release(&fast->boards);
    free(fast->digests);
    free(fast->scores);
    free(fast->listed);
    free(fast);
}

static void unfile(struct fast *fast, uint32_t rank)
{
    if (fast->grid.sheets)
        ps_sheet_remove(fast->grid.pins, rank);
    if (fast->slopes.sheets)
        ps_slopes_remove(fast, rank);
    if (fast->boards.postings)
        ps_boards_wipe(fast, rank);
}

static void fast_changed(struct ps_cluster *cluster, uint32_t rank)
{
    struct fast *fast = cluster->index;
    uint32_t deposed = ps_roster_update(&fast->roster, cluster, rank);
    cluster->work.index_steps++;
    unfile(fast, rank);
    if (deposed != PS_NONE)
        unfile(fast, deposed);
}

static void fast_prefetch(const struct ps_cluster *cluster, uint32_t rank)
{
    const struct fast *fast = cluster->index;
    __builtin_prefetch(&fast->roster.listings[rank]);
    if (fast->grid.sheets)
        __builtin_prefetch(&fast->grid.pins[rank]);
    if (fast->slopes.sheets)
        __builtin_prefetch(&fast->slopes.pins[cluster->first_devices[rank]]);
}

void ps_fast_digest(struct fast *fast)
{
    const struct roster *roster = &fast->roster;
    const struct ps_cluster *cluster = fast->cluster;
    for (uint32_t at = roster_since(roster, fast->digest_cursor); at < roster->count; at++) {
        uint32_t rank = entry_item(&roster->entries[at]);
        if (roster->entries[at].reach >= 0)
            ps_plain_node(cluster->placer->mix, &cluster->nodes[rank], &fast->digests[rank]);
    }
    fast->digest_cursor = roster->clock;
}

struct demand ps_pool_demand(const struct ps_fleet *fleet, uint32_t pool,
                             const struct ps_request *request)
{
    const struct pool *asked = &fleet->pools[pool];
    struct demand demand = {.least_reach = INT32_MAX};
    if (pool_gate(fleet, pool, request) != PS_FITS)
        return demand;
    if (request->gpus == 0 && !draws_on_pool(asked->type, request))
        return (struct demand){0};

    int32_t devices = MOST(request->gpus, 1);
    for (uint32_t t = asked->first_tally; t < asked->first_tally + asked->tally_count; t++) {
        const struct kind *kind = &fleet->kinds[fleet->tally_kinds[t]];
        int32_t share =
            kind_allowed(fleet, kind->info.id, request) ? kind_share(kind, request) : -1;
        if (share < 0)
            continue;
        demand.least_reach =
            LEAST(demand.least_reach, share == PS_GPU ? share + devices - 1 : share);
        demand.share = share;
        /* With its small instances taken, a fixed layout hands out a larger one. */
        if (kind->instance_count && request->ask != PS_ASK_PROFILE)
            share = mig_share(kind, kind->instances[kind->instance_count - 1].profile);
        demand.most_share = MOST(demand.most_share, (int64_t)share * devices);
    }
    return demand;
}

/* With no ranking the grid is dear, so the first shapes are taken on trust. */
static bool is_trusting(const struct fast *fast)
{
    return !fast->shortcut.ranking && fast->memo.begun < SHAPES_ON_TRUST;
}

static uint64_t changes_missed(const struct fast *fast, const struct recall *recall)
{
    return LEAST(fast->roster.clock - recall->cursor, fast->roster.live_count);
}

/* Remembering a shape means looking at every change to the cluster. That starts once the grid has
 * cost the shape as much as catching up would, so neither mistake can cost more than double. */
static bool is_worth_remembering(const struct fast *fast, const struct recall *recall)
{
    uint64_t catching_up = changes_missed(fast, recall) * COST_OF_CHANGE;
    if (!recall->cursor)
        return is_trusting(fast) || recall->debt > catching_up;
    if (!fast->shortcut.ranking)
        return recall->debt + COST_OF_SEARCH > catching_up;
    return recall->debt + recall->grid_cost > changes_missed(fast, recall) * recall->change_cost;
}

static uint64_t cost_since(const struct ps_work *now, const struct ps_work *before)
{
    return COST_OF_CHECK * (now->scores - before->scores) + now->index_steps - before->index_steps;
}

/* Under a ranking either way may be far the cheaper, so each one's last cost is kept. */
static merit_t best_by_heap(struct fast *fast, struct recall *recall)
{
    struct ps_work before = fast->cluster->work;
    uint64_t changes = changes_missed(fast, recall);
    merit_t best = ps_heap_best(fast, recall);
    recall->change_cost = cost_since(&fast->cluster->work, &before) / (changes + 1) + 1;
    return best;
}

static uint32_t fast_best(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct fast *fast = cluster->index;
    struct recall *recall = fast->latest = ps_memo_find(fast, request, is_trusting(fast));
    if (!recall)
        return merit_rank(ps_grid_best(fast, request));
    if (is_worth_remembering(fast, recall)) {
        merit_t best = fast->digests && cluster->fleet->size.nodes < MOST_BOARD_NODES
                           ? ps_board_best(fast, recall)
                           : best_by_heap(fast, recall);
        cluster->has_fitted = recall->has_fitted |= best != 0;
        return merit_rank(best);
    }

    struct ps_work before = cluster->work;
    merit_t best = ps_grid_best(fast, request);
    recall->grid_cost =
        COST_OF_LOOKUP * (uint64_t)cluster->fleet->pool_count + cost_since(&cluster->work, &before);
    recall->debt += recall->grid_cost;
    return merit_rank(best);
}

static size_t fast_list(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct fast *fast = cluster->index;
    fast->latest = ps_memo_find(fast, request, true);
    return ps_heap_list(fast, fast->latest);
}

static enum ps_reason fast_reason(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct fast *fast = cluster->index;
    return fast->latest && fast->latest->cursor ? ps_memo_reason(fast, fast->latest)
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
