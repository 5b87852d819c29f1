#include "replay/victim_order.h"

#include <stdlib.h>

/* A leaf's victims that have not been given yet. */
struct cursor {
    const struct ranked_slot *items;
    size_t left;
    int64_t excess; /* over its fair share, without those given */
};

void victim_order_init(struct victim_order *order, struct run *run, const struct shares *shares,
                       const struct victims *victims)
{
    *order = (struct victim_order){.run = run,
                                   .shares = shares,
                                   .victims = victims,
                                   .cursors = allocate(victims->leaves, sizeof(struct cursor)),
                                   .shield_ends_ms = TIME_ENDLESS};
}

void victim_order_release(struct victim_order *order)
{
    free(order->cursors);
}

static bool may_take_from(const struct victim_order *order, const struct claimant *claimant,
                          uint32_t leaf)
{
    const struct victim_line *line = &order->victims->by_leaf[leaf];
    if (line->count == 0 || claimant->action == CONSOLIDATE)
        return line->count > 0;
    if (claimant->action == PREEMPT)
        return ranks_lower(line->items[line->count - 1].rank, claimant->rank);
    return leaf != claimant->leaf &&
           shares_may_reclaim(order->shares, claimant->leaf, claimant->charge, leaf);
}

bool victim_order_begin(struct victim_order *order, const struct claimant *claimant)
{
    bool own = claimant->action == PREEMPT;
    uint32_t end = own ? claimant->leaf + 1 : order->victims->leaves;
    order->cursor_count = 0;
    order->leaves = 0;
    for (uint32_t leaf = own ? claimant->leaf : 0; leaf < end; leaf++) {
        const struct victim_line *line = &order->victims->by_leaf[leaf];
        const struct share *queue = &order->shares->queues[leaf];
        if (!may_take_from(order, claimant, leaf))
            continue;
        order->leaves |= leaf_bit(leaf);
        order->cursors[order->cursor_count++] =
            (struct cursor){line->items, line->count, queue->allocated - queue->fair};
    }
    return order->cursor_count > 0;
}

static uint32_t next_by_excess(struct victim_order *order)
{
    for (;;) {
        size_t best = 0;
        int64_t most = INT64_MIN;
        for (size_t i = 0; i < order->cursor_count; i++) {
            best = order->cursors[i].excess >= most ? i : best;
            most = order->cursors[i].excess >= most ? order->cursors[i].excess : most;
        }
        if (most == INT64_MIN)
            return JOB_NONE;
        struct cursor *cursor = &order->cursors[best];
        while (cursor->left) {
            uint32_t slot = cursor->items[--cursor->left].slot;
            if (slot != JOB_NONE) {
                cursor->excess -= order->victims->by_slot[slot].charge;
                return slot;
            }
        }
        cursor->excess = INT64_MIN;
    }
}

/* If the job is too young to go, the queue is woken when it no longer is. */
static bool is_shielded(struct victim_order *order, const struct victim *victim, int64_t least_ms)
{
    int64_t ends_ms = victim->start_ms + least_ms;
    if (!least_ms || ends_ms <= run_now(order->run))
        return false;
    if (ends_ms < order->shield_ends_ms)
        order->shield_ends_ms = ends_ms;
    run_wake_at(order->run, order->shield_ends_ms);
    return true;
}

uint32_t victim_order_next(struct victim_order *order, const struct claimant *claimant)
{
    const struct scheduler_rules *rules = &run_settings(order->run)->rules;
    int64_t least_ms = claimant->action == PREEMPT   ? rules->preempt_min_runtime_ms
                       : claimant->action == RECLAIM ? rules->reclaim_min_runtime_ms
                                                     : 0;
    for (uint32_t slot; (slot = next_by_excess(order)) != JOB_NONE;) {
        const struct victim *victim = &order->victims->by_slot[slot];
        if (claimant->action == PREEMPT && !ranks_lower(victim->rank, claimant->rank))
            break;
        if (!is_shielded(order, victim, least_ms))
            return slot;
    }
    return JOB_NONE;
}

bool victim_order_shield_ended(struct victim_order *order)
{
    bool ended = order->shield_ends_ms <= run_now(order->run);
    if (ended)
        order->shield_ends_ms = TIME_ENDLESS;
    return ended;
}
