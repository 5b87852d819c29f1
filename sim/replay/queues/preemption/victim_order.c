#include "replay/queues/preemption/victim_order.h"

/* A leaf's victims that have not been given yet. */
struct cursor {
    uint32_t leaf;
    const struct ranked_victim *items;
    size_t left;
    struct quantities held; /* without those given */
};

void victim_order_init(struct victim_order *order, struct run *run, const struct shares *shares,
                       const struct victims *victims)
{
    *order = (struct victim_order){.run = run,
                                   .shares = shares,
                                   .victims = victims,
                                   .cursors = allocate(victims->leaves, sizeof(struct cursor)),
                                   .min_runtime_ends_ms = TIME_ENDLESS};
    for (int list = 0; list < DONOR_LISTS; list++)
        order->donors[list].leaves = allocate(victims->leaves, sizeof(uint32_t));
    for (uint32_t leaf = 0; leaf < victims->leaves; leaf++)
        order->donors[ANY_DONOR].leaves[order->donors[ANY_DONOR].count++] = leaf;
    order->as_kai = run_settings(run)->rules.orders_as_kai;
    if (order->as_kai)
        tournament_init(&order->tournament, shares, shares_yield_before);
}

void victim_order_release(struct victim_order *order)
{
    for (int list = 0; list < DONOR_LISTS; list++)
        free(order->donors[list].leaves);
    tournament_release(&order->tournament);
    heap_release(&order->by_excess);
    free(order->cursors);
}

static inline bool may_take_from(const struct victim_order *order,
                                 const struct preemptor *preemptor, uint32_t leaf)
{
    const struct victim_list *list = &order->victims->by_leaf[leaf];
    if (list->count == 0 || preemptor->action == CONSOLIDATE)
        return list->count > 0;
    if (preemptor->action == PREEMPT)
        return ranks_lower(list->items[list->count - 1].rank, preemptor->rank);
    return leaf != preemptor->leaf &&
           (shares_may_reclaim(order->shares, preemptor->leaf, &preemptor->charge, leaf) ||
            (preemptor->may_move &&
             shares_may_move(order->shares, preemptor->leaf, &preemptor->charge, leaf)));
}

static void list_donors(struct victim_order *order)
{
    const struct share *queues = order->shares->queues;
    order->donors_known = true;
    order->donors[OVER_ENTITLEMENT].count = order->donors[OVER_QUOTA].count = 0;
    for (uint32_t leaf = 0; leaf < order->victims->leaves; leaf++) {
        int first = ANY_DONOR;
        if (!order->victims->by_leaf[leaf].count)
            continue;
        for (uint32_t id = leaf; id != order->shares->root; id = queues[id].parent) {
            for (int r = 0; r < order->shares->resources; r++) {
                const struct resource_share *share = &queues[id].of[r];
                if (share->allocated > share_entitlement(share))
                    first = OVER_ENTITLEMENT;
                else if (share->allocated > share->quota && first == ANY_DONOR)
                    first = OVER_QUOTA;
            }
        }
        for (int list = first; list < ANY_DONOR; list++)
            order->donors[list].leaves[order->donors[list].count++] = leaf;
    }
}

/* The leaves that may give victims, in order. */
static const uint32_t *donors_for(struct victim_order *order, const struct preemptor *preemptor,
                                  size_t *count)
{
    const struct share *queues = order->shares->queues;
    enum donors list = preemptor->action == RECLAIM ? OVER_ENTITLEMENT : ANY_DONOR;
    *count = 1;
    if (preemptor->action == PREEMPT)
        return &preemptor->leaf;
    for (uint32_t id = preemptor->leaf; list == OVER_ENTITLEMENT && id != order->shares->root;
         id = queues[id].parent)
        if (shares_within_quota(order->shares, &queues[id], &preemptor->charge))
            list = preemptor->may_move ? ANY_DONOR : OVER_QUOTA;
    if (list != ANY_DONOR && !order->donors_known)
        list_donors(order);
    *count = order->donors[list].count;
    return order->donors[list].leaves;
}

bool victim_order_any(struct victim_order *order, const struct preemptor *preemptor)
{
    size_t count = 0;
    const uint32_t *leaves = donors_for(order, preemptor, &count);
    for (size_t i = 0; i < count; i++)
        if (may_take_from(order, preemptor, leaves[i]))
            return true;
    return false;
}

/* The cursor's next victim, with the charges of all that it has given. */
static struct candidate offer_victim(struct victim_order *order, uint32_t number,
                                     struct quantities given)
{
    struct cursor *cursor = &order->cursors[number];
    while (cursor->left && cursor->items[cursor->left - 1].running_id == JOB_NONE)
        cursor->left--;
    if (cursor->left)
        quantities_add(
            &given,
            &order->victims->by_running_id[cursor->items[cursor->left - 1].running_id].charge, 1);
    return (struct candidate){cursor->left ? number : JOB_NONE, cursor->leaf, given};
}

static void begin_tournament(struct victim_order *order)
{
    tournament_clear(&order->tournament);
    for (uint32_t number = 0; number < order->cursor_count; number++)
        tournament_enter(&order->tournament, offer_victim(order, number, quantities_all(0)));
    tournament_play_all(&order->tournament);
}

static uint32_t next_in_tournament(struct victim_order *order)
{
    struct candidate last = tournament_next(&order->tournament);
    if (last.job == JOB_NONE)
        return JOB_NONE;
    struct cursor *cursor = &order->cursors[last.job];
    uint32_t running_id = cursor->items[--cursor->left].running_id;
    tournament_replay(&order->tournament, offer_victim(order, last.job, last.charge));
    return running_id;
}

static bool needs_tournament(const struct victim_order *order)
{
    return order->as_kai && order->cursor_count > 1;
}

/* In shares of GPUs. CPU and memory count as the same part of the cluster's GPUs as they are of the
 * cluster's own, and the largest of the three stands. */
static inline int64_t excess_of(const struct shares *shares, const struct cursor *cursor)
{
    const struct resource_share *own = shares->queues[cursor->leaf].of,
                                *all = shares->queues[shares->root].of;
    int64_t most = cursor->held.of[QUEUE_GPUS] - own[QUEUE_GPUS].fair;
    for (int r = QUEUE_CPU; r < shares->resources; r++) {
        int64_t over = MIN(cursor->held.of[r] - own[r].fair, all[r].fair);
        if (over > 0)
            most =
                MAX(most, (int64_t)((wide)over * MAX(all[QUEUE_GPUS].fair, PS_GPU) / all[r].fair));
    }
    return most;
}

void victim_order_begin(struct victim_order *order, const struct preemptor *preemptor)
{
    size_t count = 0;
    const uint32_t *leaves = donors_for(order, preemptor, &count);
    order->cursor_count = 0;
    order->leaves = 0;
    for (size_t i = 0; i < count; i++) {
        const struct victim_list *list = &order->victims->by_leaf[leaves[i]];
        const struct share *queue = &order->shares->queues[leaves[i]];
        if (!may_take_from(order, preemptor, leaves[i]))
            continue;
        order->leaves |= leaf_bit(leaves[i]);
        order->cursors[order->cursor_count++] = (struct cursor){
            .leaf = leaves[i],
            .items = list->items,
            .left = list->count,
            .held = {{queue->of[QUEUE_GPUS].allocated, queue->of[QUEUE_CPU].allocated,
                      queue->of[QUEUE_MEMORY].allocated}}};
    }
    order->lined_up = false;
}

/* The cursor that is furthest over its fair share comes first, and of equals the last. */
static void line_up(struct victim_order *order, uint32_t number)
{
    uint64_t excess = (uint64_t)excess_of(order->shares, &order->cursors[number]);
    heap_push(&order->by_excess, (struct heap_item){.key = INT64_MAX - excess, .id = ~number});
}

static uint32_t next_by_excess(struct victim_order *order)
{
    while (order->by_excess.count) {
        uint32_t number = ~heap_pop(&order->by_excess).id;
        struct cursor *cursor = &order->cursors[number];
        while (cursor->left) {
            uint32_t running_id = cursor->items[--cursor->left].running_id;
            if (running_id != JOB_NONE) {
                quantities_add(&cursor->held, &order->victims->by_running_id[running_id].charge,
                               -1);
                line_up(order, number);
                return running_id;
            }
        }
    }
    return JOB_NONE;
}

/* Many searches end before their first victim, so the cursors are put in order only then. */
static uint32_t next_in_line(struct victim_order *order)
{
    if (!order->lined_up && needs_tournament(order)) {
        begin_tournament(order);
    } else if (!order->lined_up) {
        order->by_excess.count = 0;
        for (uint32_t number = (uint32_t)order->cursor_count; number-- > 0;)
            line_up(order, number);
    }
    order->lined_up = true;
    return needs_tournament(order) ? next_in_tournament(order) : next_by_excess(order);
}

/* If the job is too young to go, the queue is woken when it no longer is. It may still shrink. */
static bool within_min_runtime(struct victim_order *order, const struct victim *victim,
                               int64_t least_ms)
{
    int64_t ends_ms = victim->start_ms + least_ms;
    if (!least_ms || victim->is_extra || ends_ms <= run_now(order->run))
        return false;
    order->min_runtime_ends_ms = MIN(order->min_runtime_ends_ms, ends_ms);
    run_wake_at(order->run, order->min_runtime_ends_ms);
    return true;
}

uint32_t victim_order_next(struct victim_order *order, const struct preemptor *preemptor)
{
    const struct scheduler_rules *rules = &run_settings(order->run)->rules;
    int64_t least_ms = preemptor->action == PREEMPT   ? rules->preempt_min_runtime_ms
                       : preemptor->action == RECLAIM ? rules->reclaim_min_runtime_ms
                                                      : 0;
    for (;;) {
        uint32_t running_id = next_in_line(order);
        if (running_id == JOB_NONE)
            break;
        const struct victim *victim = &order->victims->by_running_id[running_id];
        if (preemptor->action == PREEMPT && !ranks_lower(victim->rank, preemptor->rank))
            break;
        if (!within_min_runtime(order, victim, least_ms))
            return running_id;
    }
    return JOB_NONE;
}

/* A leaf may go below its entitlement only with its last victim. */
static double yield_of(const struct victim_order *order, uint32_t leaf, int64_t reclaimable,
                       uint32_t node)
{
    const struct running_list *node_jobs = &order->victims->by_node[node];
    double all = 0, largest = 0, share_per_charge = 0;
    for (size_t i = 0; i < node_jobs->count; i++) {
        const struct victim *victim = &order->victims->by_running_id[node_jobs->running_ids[i]];
        if (victim->leaf != leaf)
            continue;
        double share = (double)victims_share_on(order->victims, node_jobs->running_ids[i], node);
        all += share;
        largest = fmax(largest, share);
        int64_t charge = victim->charge.of[QUEUE_GPUS];
        if (charge < reclaimable)
            share_per_charge = fmax(share_per_charge, share / fmax((double)charge, 1e-9));
    }
    return fmin(all, largest + share_per_charge * (double)reclaimable);
}

double victim_order_yield(const struct victim_order *order, const struct preemptor *preemptor,
                          uint32_t node)
{
    double yield = 0;
    for (size_t i = 0; i < order->cursor_count; i++) {
        uint32_t leaf = order->cursors[i].leaf;
        int64_t reclaimable =
            shares_reclaimable(order->shares, preemptor->leaf, &preemptor->charge, leaf);
        if (reclaimable > 0)
            yield += yield_of(order, leaf, reclaimable, node);
    }
    return yield;
}

bool victim_order_min_runtime_ended(struct victim_order *order)
{
    bool ended = order->min_runtime_ends_ms <= run_now(order->run);
    if (ended)
        order->min_runtime_ends_ms = TIME_ENDLESS;
    return ended;
}
