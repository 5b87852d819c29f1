/* The victims that a search has chosen, and those that it needs for the limits of its queue. */
#include "replay/queues/keyed/search.h"

static void list_part(const struct key_preemption *keyed, struct part_list *list, uint32_t id)
{
    uint32_t job = leader_of(keyed, id), row = run_running(keyed->run, id)->job - job;
    uint64_t order = victim_at(keyed, id)->is_extra
                         ? 1 + ((uint64_t)run_first_member(keyed->run, id) << JOB_BITS | row)
                         : 0;
    APPEND(list->items, list->count, list->capacity,
           (struct ranked_part){rank_of(standings_key(keyed->standings, job), job), order, id});
}

static int last_to_go_first(const void *left, const void *right)
{
    const struct ranked_part *a = left, *b = right;
    return THEN(ORDER(a->rank, b->rank), ORDER(a->order, b->order));
}

void keyed_sort(struct part_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, last_to_go_first);
}

/* The leaf after the tree's last holds the jobs in place that belong to no queue. */
static uint32_t queue_of_leaf(const struct key_preemption *keyed, uint32_t leaf)
{
    return keyed->tree && leaf < keyed->tree->count ? leaf : QUEUE_ROOT;
}

void keyed_set_chosen(struct key_preemption *keyed, uint32_t running_id, bool chosen)
{
    const struct victim *victim = victim_at(keyed, running_id);
    keyed->parts[running_id].chosen = chosen;
    for (uint32_t queue = queue_of_leaf(keyed, victim->leaf); queue != QUEUE_ROOT;
         queue = keyed->tree->queues[queue].parent)
        quantities_add(&keyed->relief[queue], &victim->charge, chosen ? 1 : -1);
}

void keyed_choose(struct key_preemption *keyed, uint32_t running_id)
{
    if (keyed->parts[running_id].chosen)
        return;
    keyed_set_chosen(keyed, running_id, true);
    list_part(keyed, &keyed->chosen, running_id);
}

uint32_t keyed_full_queue(const struct key_preemption *keyed)
{
    uint32_t queue = queue_of_leaf(keyed, keyed->leaf);
    for (; queue != QUEUE_ROOT; queue = keyed->tree->queues[queue].parent) {
        struct quantities used = run_queue_used(keyed->run, queue);
        quantities_add(&used, &keyed->relief[queue], -1);
        if (!queue_takes(&keyed->tree->queues[queue], &used, &keyed->charge))
            break;
    }
    return queue;
}

static void list_victims_in(struct key_preemption *keyed, uint32_t queue)
{
    keyed->candidates.count = 0;
    for (uint32_t leaf = 0; leaf < keyed->tree->count; leaf++) {
        const struct victim_list *list = &keyed->victims.by_leaf[leaf];
        uint32_t above = list->count ? leaf : QUEUE_ROOT;
        while (above != QUEUE_ROOT && above != queue)
            above = keyed->tree->queues[above].parent;
        for (size_t i = 0; above == queue && i < list->count; i++) {
            uint32_t id = list->items[i].running_id;
            if (id != JOB_NONE &&
                standings_yields(keyed->standings, leader_of(keyed, id), keyed->bar))
                list_part(keyed, &keyed->candidates, id);
        }
    }
    run_count_steps(keyed->run, keyed->candidates.count);
    keyed_sort(&keyed->candidates);
}

bool keyed_meet_limits(struct key_preemption *keyed)
{
    for (uint32_t queue; (queue = keyed_full_queue(keyed)) != QUEUE_ROOT;) {
        list_victims_in(keyed, queue);
        for (size_t left = keyed->candidates.count; keyed_full_queue(keyed) == queue; left--) {
            if (!left)
                return false;
            keyed_choose(keyed, keyed->candidates.items[left - 1].running_id);
        }
    }
    return true;
}
