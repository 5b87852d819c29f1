/* Who is on each node, and until when. The lists follow the bookings through every what-if. */
#include "time/timing.h"

static struct ps_tenant tenant_of(const struct ps_booking *booking, uint32_t i)
{
    const struct ps_hold *hold = &booking->holds[i];
    const struct ps_request *member =
        begins_member(booking, i) ? member_of(booking, i) : &(const struct ps_request){0};
    return (struct ps_tenant){.start_ms = booking->stay->start_ms,
                              .end_ms = booking->stay->end_ms,
                              .job = booking->stay->job,
                              .share = hold->allocated,
                              .cpu_milli = member->cpu_milli,
                              .memory_mib = member->memory_mib,
                              .device = hold->device,
                              .slot = hold->slot};
}

static bool is_same_tenant(const struct ps_tenant *a, const struct ps_tenant *b)
{
    return a->job == b->job && a->device == b->device && a->slot == b->slot &&
           a->share == b->share && a->cpu_milli == b->cpu_milli && a->memory_mib == b->memory_mib &&
           a->start_ms == b->start_ms && a->end_ms == b->end_ms;
}

static void strike(struct tenancy *here, const struct ps_tenant *tenant)
{
    uint32_t at = here->count;
    do
        PS_ENSURE(at > 0);
    while (!is_same_tenant(&here->items[--at], tenant));
    here->items[at] = here->items[--here->count];
}

void ps_note_tenants(struct ps_cluster *cluster, const struct ps_booking *booking, uint32_t first,
                     uint32_t end, int sign)
{
    for (uint32_t i = first; i < end; i++) {
        struct tenancy *here = &cluster->timing->tenants[cluster->ordinals[booking->holds[i].node]];
        struct ps_tenant tenant = tenant_of(booking, i);
        if (sign > 0)
            PS_APPEND(here->items, here->count, here->capacity, tenant);
        else
            strike(here, &tenant);
    }
}

void ps_set_stay(struct ps_cluster *cluster, struct ps_booking *booking, struct stay stay)
{
    const struct stay *old = booking->stay;
    if (old->job == stay.job && old->start_ms == stay.start_ms && old->end_ms == stay.end_ms)
        return;
    uint32_t booked = booking->lifted ? 0 : booking->hold_count;
    ps_note_tenants(cluster, booking, 0, booked, -1);
    *booking->stay = stay;
    ps_note_tenants(cluster, booking, 0, booked, 1);
}

const struct ps_tenant *ps_node_tenants(const struct ps_cluster *cluster,
                                        const struct ps_node *node, size_t *count)
{
    const struct tenancy *here =
        cluster->timing ? &cluster->timing->tenants[node_of(node) - cluster->nodes] : NULL;
    *count = here ? here->count : 0;
    return here ? here->items : NULL;
}
