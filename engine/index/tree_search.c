/* Branch and bound over the states of nodes, in a k-d tree for each pool. A subtree is skipped if
 * none of its nodes has room, or if its bound and its earliest node cannot beat the best so far. */
#include "index/fast.h"

enum { SPARE_POINTS = 1024 };

/* A search of one pool for one request. */
struct tree_walk {
    struct fast *fast;
    const struct objective *objective;
    struct pool_query query;
    struct point need;
    int64_t ceiling; /* the ranking's */
    packed_score_t best;
};

static int32_t bits_of(int64_t most)
{
    return 64 - __builtin_clzll((uint64_t)most | 1);
}

/* An axis' rank makes up for its span, so that only the weights set the axes apart. */
static void lay_out(struct fast *fast)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    const struct ps_shortcut *shortcut = &fast->shortcut;
    struct ps_bounds bounds = *shortcut->bounds;
    int8_t *weights = bounds.weights;
    if (bounds.weigh)
        bounds.weigh(fast->cluster->placer->state, fleet, weights);
    const int64_t spans[AXIS_OWN] = {
        [AXIS_FREE] = PS_GPU,
        [AXIS_IDLE] = fleet->size.most_devices,
        [AXIS_CPU] = fleet->size.most_cpu_milli,
        [AXIS_MEMORY] = MIN(fleet->size.memory_mib / fleet->size.nodes, INT32_MAX),
        [AXIS_ORDINAL] = fleet->size.nodes,
        [AXIS_KEY] = shortcut->ranking ? most_key_of(shortcut->ranking, fleet) : 0};

    struct kd_trees *forest = &fast->tree.forest;
    forest->roots = ps_alloc(fleet->pool_count, sizeof(struct subtree *));
    forest->tree_count = fleet->pool_count;
    forest->records = fast->change_log.records;
    for (int axis = 0; axis < AXES; axis++)
        forest->ranks[axis] =
            64 + weights[axis] - (axis < AXIS_OWN ? bits_of(spans[axis]) : OWN_AXIS_BITS);
    fast->tree.least_free = PS_GPU;
    fast->tree.memo = ps_alloc(1, bounds.memo_size);
}

static bool is_by_device(const struct fast *fast)
{
    return fast->shortcut.bounds->by_device;
}

/* Returns how many points it made. */
static uint32_t insert_devices(struct fast *fast, const struct ps_node *node,
                               struct stamped_point added)
{
    const struct ps_bounds *bounds = fast->shortcut.bounds;
    int32_t *at = added.point.at;
    uint64_t made[PS_MAX_NODE_DEVICES];
    uint32_t count = 0;
    for (uint32_t device = 0; device < node->device_count; device++) {
        at[AXIS_FREE] = node->device_free[device];
        if (at[AXIS_FREE] < fast->tree.least_free)
            continue;
        if (bounds->device_key)
            at[AXIS_KEY] =
                bounds->device_key(fast->cluster->placer->state, node, device, &added.point);
        made[count] = (uint64_t)at[AXIS_FREE] << 32 | (uint32_t)at[AXIS_KEY];
        uint32_t twin = 0;
        while (made[twin] != made[count])
            twin++;
        if (twin == count) {
            ps_kd_insert(&fast->tree.forest, type_of(node_of(node))->pool, &added);
            count++;
        }
    }
    return count;
}

static void insert(struct fast *fast, struct room_entry entry)
{
    const struct ps_shortcut *shortcut = &fast->shortcut;
    const void *state = fast->cluster->placer->state;
    uint32_t ordinal = entry_item(&entry);
    const struct ps_node *node = &fast->cluster->nodes[ordinal].view;
    struct stamped_point added = {
        .point.at = {[AXIS_FREE] = (int32_t)MIN(entry.largest_free, PS_GPU),
                     [AXIS_IDLE] = (int32_t)node->idle_devices,
                     [AXIS_CPU] = entry.cpu_milli,
                     [AXIS_MEMORY] = entry.memory_mib,
                     [AXIS_ORDINAL] = (int32_t)ordinal,
                     [AXIS_KEY] = shortcut->ranking ? shortcut->ranking->key(state, node) : 0},
        .stamp = fast->change_log.records[ordinal].stamp};
    if (shortcut->bounds->locate)
        shortcut->bounds->locate(state, node, &added.point);

    if (!is_by_device(fast) || insert_devices(fast, node, added) == 0)
        ps_kd_insert(&fast->tree.forest, type_of(node_of(node))->pool, &added);
}

/* The trees are built afresh once stale points may be over half, or for a request that could use
 * devices which they leave out. */
static void catch_up(struct fast *fast, const struct pool_query *query)
{
    const struct change_log *change_log = &fast->change_log;
    struct node_tree *tree = &fast->tree;
    bool lacks_devices =
        is_by_device(fast) && query->picks && query->least_share < tree->least_free;
    if (lacks_devices)
        tree->least_free = query->least_share - query->least_share / 4;
    if (lacks_devices || tree->forest.point_count > tree->most_points) {
        ps_kd_clear(&tree->forest);
        tree->cursor = 0;
    }
    for (uint32_t at = change_log_since(change_log, tree->cursor); at < change_log->count; at++)
        if (change_log->entries[at].largest_free >= 0)
            insert(fast, change_log->entries[at]);
    if (!tree->cursor)
        tree->most_points = 2 * tree->forest.point_count + SPARE_POINTS;
    tree->cursor = change_log->clock;
}

static packed_score_t packed_for(const struct objective *objective, int32_t value, uint32_t ordinal)
{
    return pack_score(value, objective->takes_any_best ? 0 : ordinal);
}

/* 0 if nothing in the box has room. */
ALWAYS_INLINE packed_score_t bound_of(const struct tree_walk *walk, const struct point *low,
                                      const struct point *high)
{
    const struct objective *objective = walk->objective;
    const struct ps_ranking *ranking = walk->fast->shortcut.ranking;
    int lacks = 0;
    for (int axis = 0; axis < AXIS_ORDINAL; axis++)
        lacks |= high->at[axis] < walk->need.at[axis];
    walk->fast->cluster->work.index_steps++;
    if (lacks)
        return 0;
    int64_t bound = ranking ? (walk->ceiling - low->at[AXIS_KEY]) >> ranking->shift : INT32_MAX;
    if (objective->bound) {
        int32_t own = objective->bound(objective->context, &walk->query, low, high);
        bound = MIN(bound, own);
    }
    return packed_for(objective, (int32_t)MIN(bound, INT32_MAX), (uint32_t)low->at[AXIS_ORDINAL]);
}

static void score_node(struct tree_walk *walk, uint32_t ordinal)
{
    const struct objective *objective = walk->objective;
    packed_score_t packed = search_packed_score(walk->fast->cluster, ordinal, walk->query.request);
    if (packed && objective->value)
        packed = packed_for(objective, objective->value(objective->context, unpack_score(packed)),
                            ordinal);
    walk->best = MAX(walk->best, packed);
}

/* The highest bound goes first, as its score often rules out the rest. */
static void search_leaf(struct tree_walk *walk, const struct subtree *leaf)
{
    packed_score_t bounds[LEAF_POINTS];
    uint32_t top = 0;
    for (uint32_t i = 0; i < leaf->count; i++) {
        bounds[i] = bound_of(walk, &leaf->points[i].point, &leaf->points[i].point);
        top = bounds[i] > bounds[top] ? i : top;
    }
    for (uint32_t n = 0; n < leaf->count; n++) {
        uint32_t i = n == 0 ? top : n == top ? 0 : n;
        if (bounds[i] > walk->best)
            score_node(walk, (uint32_t)leaf->points[i].point.at[AXIS_ORDINAL]);
    }
}

/* Returns whether the subtree's box has shrunk. */
static bool descend(struct tree_walk *walk, struct subtree **link)
{
    struct subtree **halves = (*link)->halves;
    if (!halves[0]) {
        bool shrinks = ps_kd_drop_stale(&walk->fast->tree.forest, link);
        if (*link)
            search_leaf(walk, *link);
        return shrinks;
    }
    packed_score_t bounds[2] = {bound_of(walk, &halves[0]->box.low, &halves[0]->box.high),
                                bound_of(walk, &halves[1]->box.low, &halves[1]->box.high)};
    bool better = bounds[1] > bounds[0];
    bool shrinks = bounds[better] > walk->best && descend(walk, &halves[better]);
    shrinks |= bounds[!better] > walk->best && descend(walk, &halves[!better]);
    return shrinks && ps_kd_refit(link);
}

static struct pool_query query_of(const struct fast *fast, uint32_t pool,
                                  const struct ps_request *request, struct pool_demand demand)
{
    const struct type *type = fast->cluster->fleet->pools[pool].type;
    bool has_one_pick = draws_on_pool(type, request) || may_repeat_device(type, request);
    return (struct pool_query){.fleet = fast->cluster->fleet,
                               .request = request,
                               .pool = pool,
                               .most_share = demand.most_share,
                               .picks = has_one_pick ? 1 : request->gpus,
                               .least_share = (int32_t)MIN(demand.min_free, PS_GPU),
                               .memo = fast->tree.memo};
}

bool ps_tree_search_pool(struct fast *fast, uint32_t pool, const struct ps_request *request,
                         const struct objective *objective, packed_score_t *best)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    const struct ps_shortcut *shortcut = &fast->shortcut;
    const void *state = fast->cluster->placer->state;
    struct pool_demand demand = ps_pool_demand(fleet, pool, request);
    if (demand.min_free == INT32_MAX)
        return true;
    if (!fast->tree.forest.roots)
        lay_out(fast);
    struct tree_walk walk = {.fast = fast,
                             .objective = objective,
                             .query = query_of(fast, pool, request, demand),
                             .best = *best};
    if (shortcut->bounds->begin && !shortcut->bounds->begin(state, &walk.query))
        return false;
    if (shortcut->ranking)
        walk.ceiling = shortcut->ranking->ceiling(state, &walk.query);
    walk.need = (struct point){
        {[AXIS_FREE] = walk.query.least_share,
         [AXIS_IDLE] = demand.min_free > PS_GPU ? demand.min_free - (int32_t)PS_GPU + 1 : 0,
         [AXIS_CPU] = request->cpu_milli,
         [AXIS_MEMORY] = need_of(request, 0).memory_mib}};

    catch_up(fast, &walk.query);
    struct subtree **root = &fast->tree.forest.roots[pool];
    if (*root && bound_of(&walk, &(*root)->box.low, &(*root)->box.high) > walk.best)
        descend(&walk, root);
    *best = walk.best;
    return true;
}

void ps_tree_release(struct fast *fast)
{
    ps_kd_clear(&fast->tree.forest);
    PS_FREE_ALL(fast->tree.forest.roots, fast->tree.memo);
}
