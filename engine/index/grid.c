/* Nodes filed by the policy's key (rows) and by largest free share (columns). A search goes through
 * the rows in order, and stops where no key can beat what it has found. With no ranking, the key is
 * the ordinal. */
#include "index/fast.h"

enum { NODES_PER_KEY_ROW = 8, NODES_PER_ORDINAL_ROW = 128 };
enum { PARTIAL_COLUMNS = BUCKET_GRID_COLUMNS - IDLE_CLASSES };

enum goal {
    BEST_BOUND, /* the highest upper bound on a score; no node is scored */
    BEST_SCORE,
    NOFIT_REASON, /* the `best` of this walk is an enum ps_reason */
    ANY_ROOM      /* and of this one, 1 more than the id of a node that may fit */
};

/* A walk over one pool for one request. */
struct walk {
    enum goal goal;
    const struct ps_request *request;
    struct bucket_grid *bucket_grid;
    int key_shift;
    struct room_entry need;
    int64_t ceiling; /* the ranking's, the top score, or the last reason that is looked for */
    uint64_t best;
    uint32_t best_ordinal;
};

static void lay_out(struct fast *fast)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    const struct ps_ranking *ranking = fast->shortcut.ranking;
    struct node_grid *grid = &fast->grid;
    uint32_t most_key = ranking ? most_key_of(ranking, fleet) : fleet->size.nodes;

    grid->bucket_grids = ps_alloc(fleet->pool_count, sizeof *grid->bucket_grids);
    grid->key_shifts = ps_alloc(fleet->pool_count, sizeof *grid->key_shifts);
    grid->refs = ps_alloc(fleet->size.nodes, sizeof *grid->refs);
    grid->keys = ps_alloc(fleet->size.nodes, sizeof *grid->keys);
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        uint32_t rows =
            fleet->pools[pool].node_count / (ranking ? NODES_PER_KEY_ROW : NODES_PER_ORDINAL_ROW) +
            1;
        while (most_key >> grid->key_shifts[pool] >= MIN(rows, MAX_BUCKET_GRID_ROWS))
            grid->key_shifts[pool]++;
        ps_bucket_grid_init(&grid->bucket_grids[pool], (most_key >> grid->key_shifts[pool]) + 1);
    }
}

static void insert(struct fast *fast, struct room_entry entry)
{
    struct node_grid *grid = &fast->grid;
    const struct ps_ranking *ranking = fast->shortcut.ranking;
    uint32_t ordinal = entry_item(&entry);
    const struct node *node = &fast->cluster->nodes[ordinal];
    uint32_t pool = type_of(node)->pool;
    grid->keys[ordinal] =
        ranking ? ranking->key(fast->cluster->placer->state, &node->view) : (int32_t)ordinal;
    uint32_t row = MIN((uint32_t)grid->keys[ordinal] >> grid->key_shifts[pool],
                       grid->bucket_grids[pool].rows - 1);
    ps_bucket_grid_add(&grid->bucket_grids[pool],
                       row * BUCKET_GRID_COLUMNS + free_class(entry.largest_free, PARTIAL_COLUMNS),
                       entry, grid->refs);
}

static void catch_up(struct fast *fast)
{
    const struct change_log *change_log = &fast->change_log;
    if (!fast->grid.bucket_grids)
        lay_out(fast);
    for (uint32_t at = change_log_since(change_log, fast->grid.cursor); at < change_log->count;
         at++)
        if (change_log->entries[at].largest_free >= 0)
            insert(fast, change_log->entries[at]);
    fast->grid.cursor = change_log->clock;
}

static packed_score_t ranked_bound(const struct fast *fast, const struct walk *walk, int32_t key,
                                   uint32_t ordinal)
{
    int64_t score = (walk->ceiling - key) >> fast->shortcut.ranking->shift;
    return pack_score((int32_t)MIN(score, INT32_MAX), ordinal);
}

/* No node with this key or a higher one, and this ordinal or a later one, can do better. */
static uint64_t bound(const struct fast *fast, const struct walk *walk, int32_t key,
                      uint32_t ordinal)
{
    if (walk->goal >= NOFIT_REASON)
        return (uint64_t)walk->ceiling;
    if (fast->shortcut.ranking)
        return ranked_bound(fast, walk, key, ordinal);
    return pack_score((int32_t)walk->ceiling, (uint32_t)key);
}

static uint64_t visit(struct ps_cluster *cluster, const struct walk *walk, uint32_t ordinal)
{
    if (walk->goal == BEST_SCORE)
        return search_packed_score(cluster, ordinal, walk->request);
    if (walk->goal == NOFIT_REASON)
        return search_check(cluster, ordinal, walk->request);
    return search_may_fit(cluster, ordinal, walk->request) ? cluster->ids[ordinal] + 1 : 0;
}

static void bound_kept(const struct fast *fast, struct walk *walk, const struct room_entry *entries,
                       const uint32_t *kept, uint32_t count)
{
    packed_score_t best = walk->best;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t ordinal = entry_item(&entries[kept[i]]);
        packed_score_t packed = ranked_bound(fast, walk, fast->grid.keys[ordinal], ordinal);
        best = MAX(best, packed);
    }
    walk->best = best;
}

static void visit_kept(struct fast *fast, struct walk *walk, const struct room_entry *entries,
                       const uint32_t *kept, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t ordinal = entry_item(&entries[kept[i]]);
        if (bound(fast, walk, fast->grid.keys[ordinal], ordinal) <= walk->best)
            continue;
        uint64_t value = visit(fast->cluster, walk, ordinal);
        if (value > walk->best) {
            walk->best = value;
            walk->best_ordinal = ordinal;
        }
    }
}

static void walk_bucket(struct fast *fast, struct walk *walk, uint32_t index)
{
    const struct bucket *bucket = &walk->bucket_grid->buckets[index];
    uint32_t passed = 0;
    for (uint32_t at = 0; at < bucket->count; at += FILTER_BATCH) {
        uint32_t kept[FILTER_BATCH];
        uint32_t found =
            fast_filter(fast, bucket->entries + at, bucket->count - at, &walk->need, kept);
        if (walk->goal == BEST_BOUND)
            bound_kept(fast, walk, bucket->entries + at, kept, found);
        else
            visit_kept(fast, walk, bucket->entries + at, kept, found);
        passed += found;
        if (walk->goal >= NOFIT_REASON && walk->best >= (uint64_t)walk->ceiling)
            break;
    }
    if (passed == 0)
        ps_bucket_grid_tighten(walk->bucket_grid, index, fast->vectors);
}

/* False if neither this row nor a later one can do better. */
static bool walk_row(struct fast *fast, struct walk *walk, uint32_t row, uint32_t first_column)
{
    uint64_t row_bound = bound(fast, walk, (int32_t)(row << walk->key_shift), 0);
    if (row_bound <= walk->best)
        return false;
    uint32_t kept[FILTER_BATCH];
    uint32_t start = row * BUCKET_GRID_COLUMNS + first_column;
    uint32_t columns = 32 - (uint32_t)__builtin_clz(walk->bucket_grid->filled[row]) - first_column;
    uint32_t found =
        fast_filter(fast, &walk->bucket_grid->summaries[start], columns, &walk->need, kept);
    for (uint32_t i = 0; i < found && row_bound > walk->best; i++)
        walk_bucket(fast, walk, start + kept[i]);
    return true;
}

static void walk_bucket_grid(struct fast *fast, struct walk *walk)
{
    uint32_t first = free_class(walk->need.largest_free, PARTIAL_COLUMNS);
    for (uint32_t word = 0; word < MAX_BUCKET_GRID_ROWS / 64; word++)
        for (uint64_t rows = walk->bucket_grid->rows_from[first][word]; rows; rows &= rows - 1)
            if (!walk_row(fast, walk, 64 * word + (uint32_t)__builtin_ctzll(rows), first))
                return;
}

/* False if no node of the pool can take the request. */
static bool begin_walk(struct fast *fast, uint32_t pool, struct walk *walk)
{
    const struct ps_shortcut *shortcut = &fast->shortcut;
    const void *state = fast->cluster->placer->state;
    struct pool_demand demand = ps_pool_demand(fast->cluster->fleet, pool, walk->request);
    if (demand.min_free == INT32_MAX)
        return false;
    catch_up(fast);
    walk->bucket_grid = &fast->grid.bucket_grids[pool];
    walk->key_shift = fast->grid.key_shifts[pool];
    walk->need = need_of(walk->request, demand.min_free);
    if (walk->goal >= NOFIT_REASON)
        return true;
    if (shortcut->ranking) {
        struct pool_query query = {.fleet = fast->cluster->fleet,
                                   .request = walk->request,
                                   .pool = pool,
                                   .most_share = demand.most_share};
        walk->ceiling = shortcut->ranking->ceiling(state, &query);
    } else {
        walk->ceiling = shortcut->top_score
                            ? shortcut->top_score(state, walk->request, demand.most_share)
                            : INT32_MAX;
    }
    return true;
}

ALWAYS_INLINE void search_pool(struct fast *fast, uint32_t pool, struct walk *walk)
{
    if (fast->policy_index &&
        fast->shortcut.index->search_pool(fast->policy_index, pool, walk->request, &walk->best))
        return;
    if (begin_walk(fast, pool, walk))
        walk_bucket_grid(fast, walk);
}

void ps_grid_search_pool(struct fast *fast, uint32_t pool, const struct ps_request *request,
                         packed_score_t *best)
{
    struct walk walk = {.goal = BEST_SCORE, .request = request, .best = *best};
    search_pool(fast, pool, &walk);
    *best = walk.best;
}

static packed_score_t best_in_pools(struct fast *fast, const struct ps_request *request,
                                    enum goal goal, packed_score_t best)
{
    struct walk walk = {.goal = goal, .request = request, .best = best};
    for (uint32_t pool = 0; pool < fast->cluster->fleet->pool_count; pool++)
        search_pool(fast, pool, &walk);
    return walk.best;
}

/* What scoring and booking would otherwise wait for, one after another. */
static void prefetch_node(const struct ps_cluster *cluster, uint32_t ordinal)
{
    uint32_t first = cluster->first_devices[ordinal];
    __builtin_prefetch(&cluster->device_free[first]);
    cluster->search->prefetch(cluster, ordinal);
    for (uint32_t i = 0; i < cluster->nodes[ordinal].view.device_count; i += 2) /* two to a line */
        __builtin_prefetch(&cluster->devices[first + i]);
}

/* Under a ranking the node with the highest bound usually scores that much, and then no other is
 * scored. */
packed_score_t ps_grid_best(struct fast *fast, const struct ps_request *request)
{
    packed_score_t found = 0;
    if (fast->shortcut.ranking) {
        packed_score_t best_bound = best_in_pools(fast, request, BEST_BOUND, 0);
        if (best_bound)
            prefetch_node(fast->cluster, packed_ordinal(best_bound));
        found = best_bound ? search_packed_score(fast->cluster, packed_ordinal(best_bound), request)
                           : 0;
        if (found == best_bound)
            return found;
    }
    return best_in_pools(fast, request, BEST_SCORE, found);
}

uint32_t ps_grid_any(struct fast *fast, const struct ps_request *least)
{
    struct walk walk = {.goal = ANY_ROOM, .request = least, .ceiling = 1};
    for (uint32_t pool = 0; !walk.best && pool < fast->cluster->fleet->pool_count; pool++)
        if (begin_walk(fast, pool, &walk))
            walk_bucket_grid(fast, &walk);
    return (uint32_t)walk.best - 1;
}

static void look_for_stop(struct fast *fast, struct walk *walk, enum ps_reason stop)
{
    walk->ceiling = stop;
    if (walk->best < stop)
        walk_bucket_grid(fast, walk);
}

/* Constraints and devices give the same reason throughout a pool. A reason of CPU, memory or a
 * resource needs a node with room on its devices, and each is looked for only among the nodes that
 * pass the checks before it. */
struct cached_refusal ps_grid_refusal(struct fast *fast, const struct ps_request *request)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    struct walk walk = {.goal = NOFIT_REASON, .request = request, .best_ordinal = PS_NONE};
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        const struct type *type = fleet->pools[pool].type;
        if (left_out(type, request))
            continue;
        enum ps_reason early = pool_gate(fleet, pool, request);
        early = early == PS_FITS ? ps_device_shortage(type, request) : early;
        walk.best = MAX(walk.best, early);
        if (!begin_walk(fast, pool, &walk))
            continue;
        if (request->extra || fleet->has_pod_caps)
            look_for_stop(fast, &walk, PS_INSUFFICIENT_RESOURCE);
        walk.need.memory_mib = 0;
        if (request->memory_mib)
            look_for_stop(fast, &walk, PS_INSUFFICIENT_HOST_MEMORY);
        walk.need.cpu_milli = 0;
        if (request->cpu_milli)
            look_for_stop(fast, &walk, PS_INSUFFICIENT_CPU);
    }
    return (struct cached_refusal){.reason = reason_or_default((enum ps_reason)walk.best, request),
                                   .hint = walk.best >= PS_INSUFFICIENT_CPU ? walk.best_ordinal
                                                                            : PS_NONE};
}

void ps_grid_release(struct fast *fast)
{
    struct node_grid *grid = &fast->grid;
    for (uint32_t pool = 0; grid->bucket_grids && pool < fast->cluster->fleet->pool_count; pool++)
        ps_bucket_grid_release(&grid->bucket_grids[pool]);
    PS_FREE_ALL(grid->bucket_grids, grid->key_shifts, grid->refs, grid->keys);
}
