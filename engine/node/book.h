/* Taking (sign 1) and giving back (sign -1) room on one node. It is inline, as every placement and
 * every departure goes through all of it. */
#pragma once

#include "fleet/fleet.h"

/* The hold that an option would be, before it is booked. */
static inline struct ps_hold hold_for(const struct node *node, const struct ps_request *request,
                                      const struct ps_option *option)
{
    const struct kind *kind = run_of(node, option->device)->kind;
    int64_t requested = option->share;
    /* On a plain budget the two are the same by construction, host memory included. */
    if (kind->strategy != &ps_budget_strategy || kind->info.spec.quirks.budget_steps) {
        int64_t asked = memory_asked(kind, request) * SHARE_PER_PPM / kind->scale_mib;
        requested = asked ? MIN(asked, requested) : requested;
    }
    return (struct ps_hold){.kind = kind->info.id,
                            .allocated = option->share,
                            .requested = (int32_t)requested,
                            .device = (int16_t)option->device,
                            .slot = option->slot,
                            .profile = option->profile,
                            .host_only = request->gpus == 0};
}

/* The request that a hold serves: the member's own, or a further part, built in `part`. */
static inline const struct ps_request *hold_request(const struct ps_fleet *fleet,
                                                    const struct ps_request *member,
                                                    const struct ps_hold *hold,
                                                    struct ps_request *part)
{
    if (hold->part == 0)
        return member;
    *part = fleet->extras[member->extra].spec.parts[hold->part - 1];
    part->cpu_milli = part->memory_mib = 0;
    part->constraint = member->constraint;
    part->extra = 0;
    return part;
}

static inline uint32_t most_holds(const struct ps_fleet *fleet, const struct ps_request *request)
{
    uint32_t count = MAX(request->gpus, 1U);
    for (size_t i = 0; request->extra && i < fleet->extras[request->extra].spec.part_count; i++)
        count += fleet->extras[request->extra].spec.parts[i].gpus;
    return count;
}

/* Writes the holds of a member that fits, by the offer's picks, and returns how many. A member
 * with no device gets one hold of device -1. There must be room for most_holds. */
ALWAYS_INLINE uint32_t member_holds(const struct ps_offer *offer, struct ps_hold *holds)
{
    const struct node *node = node_of(offer->node);
    const struct ps_fleet *fleet = type_of(node)->fleet;
    if (is_arranged(type_of(node), offer->request)) {
        ps_parts_arrange(node, offer->request, holds);
        return most_holds(fleet, offer->request);
    }
    if (offer->pick_count == 0) {
        holds[0] = (struct ps_hold){.device = -1, .slot = -1};
        return 1;
    }
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        const struct ps_option *option = &offer->options[offer->picks[i]];
        uint32_t place = i;
        for (; place > 0 && holds[place - 1].device > option->device; place--)
            holds[place] = holds[place - 1];
        holds[place] = hold_for(node, offer->request, option);
    }
    return offer->pick_count;
}

/* `request` is the hold's own. */
ALWAYS_INLINE void device_book(const struct kind *kind, struct device *device,
                               const struct ps_request *request, struct ps_hold *hold, int sign)
{
    if (sign < 0 && device->tenants == 1) {
        *device = (struct device){0};
        return;
    }
    kind->strategy->book(kind, device, request, hold, sign);
    device->tenants += (uint32_t)sign;
    if (sign > 0) {
        device->mode = hold->mode;
        device->sm_sharing = (request->flags & PS_SM_SHARING) != 0;
        device->whole_count = (uint16_t)(request->gpus * ((request->ask == PS_ASK_WHOLE) &
                                                          (hold->allocated == PS_GPU)));
    }
}

ALWAYS_INLINE void node_book_device(struct node *node, const struct ps_request *request,
                                    struct ps_hold *hold, int sign)
{
    const struct kind *kind = run_of(node, (uint32_t)hold->device)->kind;
    struct device *device = &node->devices[hold->device];
    int32_t *free_share = (int32_t *)&node->view.device_free[hold->device];

    node->constraining_holds += (uint32_t)(sign * is_constraining_tenant(kind, request));
    device_book(kind, device, request, hold, sign);
    int32_t now_free = kind->strategy->free_share(kind, device);
    node->view.free_share += now_free - *free_share;
    node->view.idle_devices -= (uint32_t)(sign * (device->tenants == (sign > 0)));
    *free_share = now_free;
}

void ps_node_book_extra(struct node *node, const struct ps_request *request, int sign);

ALWAYS_INLINE void node_book_host(struct node *node, const struct ps_request *request, int sign)
{
    const struct ps_node *empty = &type_of(node)->empty.view;
    node->view.members += (uint32_t)sign;
    if (empty->free_cpu_milli != INT32_MAX)
        node->view.free_cpu_milli -= sign * request->cpu_milli;
    if (empty->free_memory_mib != INT32_MAX)
        node->view.free_memory_mib -= sign * request->memory_mib;
    if (request->extra)
        ps_node_book_extra(node, request, sign);
}

enum { SOCKET_CORES = 16, SOCKET_IDLE_WATTS = 15, SOCKET_BUSY_WATTS = 120, CORE_MILLI = 2000 };

/* Those with a busy core, on a node with a CPU limit. */
static inline uint32_t busy_sockets(int32_t all_milli, int32_t free_milli)
{
    uint32_t cores = ((uint32_t)all_milli + CORE_MILLI - 1) / CORE_MILLI;
    return (cores - (uint32_t)free_milli / CORE_MILLI + SOCKET_CORES - 1) / SOCKET_CORES;
}
