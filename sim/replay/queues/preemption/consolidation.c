#include "replay/queues/preemption/consolidation.h"

/* Each member counts with the most CPU and memory of any, which errs on the safe side. */
static void add_holds(const struct victim *victim, uint32_t node, struct freeable *freeable,
                      int64_t *device_shares)
{

    uint32_t member = UINT32_MAX;

    for (const struct ps_hold *hold = victim->holds; hold < victim->holds + victim->hold_count;
         hold++) {
        if (hold->node != node)
            continue;
        if (hold->member != member) {
            freeable->cpu_milli += victim->cpu_milli;
            freeable->memory_mib += victim->memory_mib;
        }
        member = hold->member;
        freeable->share += most_freed(hold);
        if (hold->device >= 0)
            device_shares[hold->device] += most_freed(hold);
    }
}

static void add_freeable(struct consolidation *consolidation, struct run *run,
                         const struct victims *victims, uint32_t id)
{
    const struct ps_node *node = ps_cluster_node(run_cluster(run), id);
    struct freeable freeable = {node->free_cpu_milli, node->free_memory_mib, node->free_share,
                                .node = id};
    int64_t device_shares[PS_MAX_NODE_DEVICES];

    for (size_t i = 0; i < consolidation->freeable_count; i++)
        if (consolidation->freeables[i].node == id)
            return;
    for (uint32_t i = 0; i < node->device_count; i++)
        device_shares[i] = node->device_free[i];
    for (size_t i = 0; i < consolidation->count; i++) {
        const struct victim *victim = &victims->by_running_id[consolidation->running_ids[i]];
        if (victim->node == id || victim->more_nodes)
            add_holds(victim, id, &freeable, device_shares);
    }
    for (uint32_t i = 0; i < node->device_count; i++) {
        freeable.device_share = MAX(freeable.device_share, device_shares[i]);
        freeable.idle_devices += node->open && device_shares[i] >= PS_GPU;
    }
    APPEND(consolidation->freeables, consolidation->freeable_count,
           consolidation->freeable_capacity, freeable);
}

static void add_whole_members(struct consolidation *consolidation, struct run *run,
                              const struct victim *victim, uint32_t running_id)
{
    struct ps_gang gang = run_part_gang(run, run_running(run, running_id));
    if (victim->gang || gang.rest_count || !takes_whole_devices(&gang.member))
        return;
    for (size_t h = 0; h < victim->hold_count; h++)
        if ((h == 0 || victim->holds[h].member != victim->holds[h - 1].member) &&
            victim->holds[h].mode == PS_HELD_WHOLE &&
            ps_cluster_node(run_cluster(run), victim->holds[h].node)->open)
            id_list_add(&consolidation->whole_members, gang.member.gpus);
}

void consolidation_list(struct consolidation *consolidation, struct victim_order *order,
                        struct victims *victims)
{
    const struct preemptor anyone = {.action = CONSOLIDATE};
    struct run *run = order->run;
    uint32_t running_id = 0;

    consolidation->known = true;
    consolidation->count = consolidation->freeable_count = consolidation->whole_members.count = 0;
    victim_order_begin(order, &anyone);
    for (int i = 0;
         i < MAX_TO_CONSOLIDATE && (running_id = victim_order_next(order, &anyone)) != JOB_NONE;
         i++) {
        if (victim_has_room(victims, running_id))
            consolidation->running_ids[consolidation->count++] = running_id;
    }
    for (size_t i = 0; i < consolidation->count; i++) {
        const struct victim *victim = &victims->by_running_id[consolidation->running_ids[i]];
        const struct ps_hold *holds = victim->holds;
        for (size_t h = 0; h < victim->hold_count; h++)
            if (h == 0 || holds[h].node != holds[h - 1].node)
                add_freeable(consolidation, run, victims, holds[h].node);
        add_whole_members(consolidation, run, victim, consolidation->running_ids[i]);
    }
}

void consolidation_release(struct consolidation *consolidation)
{
    FREE_ALL(consolidation->freeables, consolidation->whole_members.items);
}

bool consolidation_may_help(const struct consolidation *consolidation, struct probe *probe,
                            int64_t each)
{
    const struct ps_request *member = smallest_member(&probe->gang);
    int64_t most_cpu = -1;
    bool memory_matters = false;

    for (size_t i = 0; i < consolidation->freeable_count; i++) {
        const struct freeable *freeable = &consolidation->freeables[i];
        if (member->gpus &&
            (each > freeable->device_share || each * member->gpus > freeable->share))
            continue;
        if (member->cpu_milli > freeable->cpu_milli)
            most_cpu = MAX(freeable->cpu_milli, most_cpu);
        else if (member->memory_mib > freeable->memory_mib)
            memory_matters = true;
        else
            return true;
    }
    if (!memory_matters) {
        probe->gang.member.cpu_milli = (int32_t)most_cpu + 1;
        probe->gang.member.memory_mib = probe->gang.member.compute_ppm = 0;
    }
    return false;
}

/* Count each node's idle devices in groups of one size, with the movable jobs gone. Wherever a
 * member of whole devices then goes, it uses up as many groups as it could fill. So there must be
 * enough for the gang and for those jobs, whatever the size. */
bool consolidation_may_gather(const struct consolidation *consolidation,
                              struct device_owners *owners, const struct ps_gang *gang)
{
    for (uint32_t size = gang->member.gpus; size; size /= 2) {
        const uint16_t *idle = NULL;
        int64_t groups = owners_idle_groups(owners, size, &idle);
        for (size_t i = 0; i < consolidation->freeable_count; i++) {
            const struct freeable *freeable = &consolidation->freeables[i];
            groups += (int64_t)(freeable->idle_devices / size) - idle[freeable->node] / size;
        }
        for (size_t i = 0; i < consolidation->whole_members.count; i++)
            groups -= consolidation->whole_members.items[i] / size;
        if (groups < (int64_t)gang->count * (gang->member.gpus / size))
            return false;
    }
    return true;
}

/* Extra parts come last, as they go beside the rest of their jobs. */
static void put_largest_at(const struct victim *victims, struct running_list *list, size_t at)
{
    for (size_t other = at + 1; other < list->count; other++) {
        uint32_t running_id = list->running_ids[other];
        const struct victim *one = &victims[running_id], *first = &victims[list->running_ids[at]];
        if (THEN(ORDER(first->is_extra, one->is_extra),
                 ORDER(one->charge.of[QUEUE_GPUS], first->charge.of[QUEUE_GPUS])) > 0) {
            list->running_ids[other] = list->running_ids[at];
            list->running_ids[at] = running_id;
        }
    }
}

bool consolidation_find_places(struct victims *victims, const struct shares *shares,
                               const struct preemptor *preemptor, struct running_list *lifted)
{
    int64_t added = preemptor->charge.of[QUEUE_GPUS];
    int64_t room = shares_limit_room(shares, preemptor->leaf).of[QUEUE_GPUS];
    for (size_t i = 0; i < lifted->count; i++) {
        put_largest_at(victims->by_running_id, lifted, i);
        const struct victim *victim = &victims->by_running_id[lifted->running_ids[i]];
        if (!victim_find_place(victims, lifted->running_ids[i]))
            return false;

        /* A memory request costs its queue more on a smaller card. */
        int64_t rise = victim_charge_at_place(victims, lifted->running_ids[i]).of[QUEUE_GPUS] -
                       victim->charge.of[QUEUE_GPUS];
        if (rise > 0) {
            int64_t its_room = shares_limit_room(shares, victim->leaf).of[QUEUE_GPUS];
            room = MIN(its_room, room);
            added += rise;
        }
    }
    return added <= room;
}
