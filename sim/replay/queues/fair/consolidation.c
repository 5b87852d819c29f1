#include "replay/queues/fair/consolidation.h"

#include <stdlib.h>

/* A split job's members each count with all of its CPU and memory, which errs on the safe side. */
static void add_holds(struct run *run, uint32_t slot, uint32_t node, struct reach *reach,
                      int64_t *device_shares)
{
    const struct running *running = run_running(run, slot);
    const struct ps_request *request = &run_job(run, running->job)->request;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    uint32_t member = UINT32_MAX;

    for (const struct ps_hold *hold = holds; hold < holds + count; hold++) {
        if (hold->node != node)
            continue;
        if (hold->member != member) {
            reach->cpu_milli += request->cpu_milli;
            reach->memory_mib += request->memory_mib;
        }
        member = hold->member;
        reach->share += most_freed(hold);
        if (hold->device >= 0)
            device_shares[hold->device] += most_freed(hold);
    }
}

static void add_reach(struct movables *movables, struct run *run, const struct victims *victims,
                      uint32_t id)
{
    const struct ps_node *node = ps_cluster_node(run_cluster(run), id);
    struct reach reach = {node->free_cpu_milli, node->free_memory_mib, node->free_share, 0};
    int64_t device_shares[PS_MAX_NODE_DEVICES];

    for (uint32_t i = 0; i < node->device_count; i++)
        device_shares[i] = node->device_free[i];
    for (size_t i = 0; i < movables->count; i++) {
        const struct victim *victim = &victims->by_slot[movables->slots[i]];
        if (victim->node == id || victim->more_nodes)
            add_holds(run, movables->slots[i], id, &reach, device_shares);
    }
    for (uint32_t i = 0; i < node->device_count; i++)
        if (device_shares[i] > reach.device_share)
            reach.device_share = device_shares[i];
    APPEND(movables->reaches, movables->reach_count, movables->reach_capacity, reach);
}

void movables_list(struct movables *movables, struct victim_order *order, struct victims *victims)
{
    const struct claimant anyone = {.action = CONSOLIDATE};
    struct run *run = order->run;
    uint32_t slot = 0;

    movables->known = true;
    movables->count = movables->reach_count = 0;
    victim_order_begin(order, &anyone);
    for (int i = 0;
         i < MOST_TO_CONSOLIDATE && (slot = victim_order_next(order, &anyone)) != JOB_NONE; i++) {
        struct victim *victim = &victims->by_slot[slot];
        struct probe probe = {.gang = run_gang(run, (uint32_t)victim->rank),
                              .witness = &victim->refuge};
        probe.gang.count = 1;
        probe.gang.rest_count = 0;
        if (probe_fits(run, &probe))
            movables->slots[movables->count++] = slot;
    }
    for (size_t i = 0; i < movables->count; i++) {
        size_t count = 0;
        const struct ps_hold *holds =
            ps_booking_holds(run_running(run, movables->slots[i])->booking, &count);
        for (size_t h = 0; h < count; h++)
            if (h == 0 || holds[h].node != holds[h - 1].node)
                add_reach(movables, run, victims, holds[h].node);
    }
}

void movables_release(struct movables *movables)
{
    free(movables->reaches);
}

bool movables_may_help(const struct movables *movables, struct probe *probe, int64_t each)
{
    const struct ps_request *member = smallest_member(&probe->gang);
    int64_t most_cpu = -1;
    bool memory_matters = false;

    for (size_t i = 0; i < movables->reach_count; i++) {
        const struct reach *reach = &movables->reaches[i];
        if (member->gpus && (each > reach->device_share || each * member->gpus > reach->share))
            continue;
        if (member->cpu_milli > reach->cpu_milli)
            most_cpu = reach->cpu_milli > most_cpu ? reach->cpu_milli : most_cpu;
        else if (member->memory_mib > reach->memory_mib)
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

static void put_largest_at(const struct victim *victims, struct slot_list *list, size_t at)
{
    for (size_t other = at + 1; other < list->count; other++) {
        uint32_t slot = list->slots[other];
        if (victims[slot].charge > victims[list->slots[at]].charge) {
            list->slots[other] = list->slots[at];
            list->slots[at] = slot;
        }
    }
}

bool movables_find_places(struct movables *movables, const struct victim_order *order,
                          const struct claimant *claimant, struct slot_list *lifted)
{
    struct run *run = order->run;
    int64_t added = claimant->charge, room = shares_limit_room(order->shares, claimant->leaf);
    for (size_t i = 0; i < lifted->count; i++) {
        put_largest_at(order->victims->by_slot, lifted, i);
        const struct victim *victim = &order->victims->by_slot[lifted->slots[i]];
        struct ps_gang gang = run_gang(run, (uint32_t)victim->rank);
        movables->places[i] = run_trial(run, run_cluster(run), &gang);
        if (!movables->places[i])
            return false;

        /* A memory request costs its queue more on a smaller card. */
        struct running moved = {.booking = movables->places[i], .job = (uint32_t)victim->rank};
        int64_t rise = run_held_charge(run, &moved) - victim->charge;
        if (rise > 0) {
            int64_t its_room = shares_limit_room(order->shares, victim->leaf);
            room = its_room < room ? its_room : room;
            added += rise;
        }
    }
    return added <= room;
}

void movables_give_up_places(struct movables *movables, struct ps_cluster *cluster)
{
    for (size_t i = 0; i < MOST_TO_CONSOLIDATE && movables->places[i]; i++) {
        ps_release(cluster, movables->places[i]);
        movables->places[i] = NULL;
    }
}
