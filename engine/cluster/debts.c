/* What nodes owe their running members, as bookings come and go. */
#include "cluster/running.h"

#include "index/search.h"
#include "node/book.h"

#define SCOPED_CLONE __attribute__((cleanup(ps_node_release_clone))) struct node

struct unpaid {
    int64_t cpu_milli, memory_mib, devices;
};

static uint32_t ordinal_of(const struct ps_cluster *cluster, const struct ps_booking *booking,
                           uint32_t hold)
{
    return cluster->ordinals[booking->holds[hold].node];
}

void ps_resident_add(struct ps_cluster *cluster, struct ps_booking *booking,
                     const struct resident *owed)
{
    if (!cluster->residents)
        cluster->residents = ps_alloc(cluster->fleet->size.nodes, sizeof *cluster->residents);
    struct residents *here = &cluster->residents[ordinal_of(cluster, booking, 0)];
    struct resident *resident = ps_clone(owed, 1, sizeof *resident);
    resident->booking = booking;
    resident->next = here->first;
    resident->debts =
        owed->debt_count ? ps_clone(owed->debts, owed->debt_count, sizeof *owed->debts) : NULL;
    for (uint32_t i = 0; i < owed->debt_count; i++)
        resident->debts[i].hold.device = -1;
    here->first = booking->resident = resident;
    here->has_debts |= owed->cpu_milli || owed->memory_mib || owed->debt_count;
    booking->running = true;
}

void ps_resident_remove(struct ps_cluster *cluster, struct ps_booking *booking)
{
    struct resident **link = &cluster->residents[ordinal_of(cluster, booking, 0)].first;
    while (*link != booking->resident)
        link = &(*link)->next;
    *link = booking->resident->next;
    PS_FREE_ALL(booking->resident->debts, booking->resident);
}

void ps_residents_free(struct ps_cluster *cluster)
{
    for (uint32_t ordinal = 0; ordinal < cluster->fleet->size.nodes; ordinal++)
        while (cluster->residents[ordinal].first)
            ps_resident_remove(cluster, cluster->residents[ordinal].first->booking);
    free(cluster->residents);
}

static void book_payment(struct ps_cluster *cluster, uint32_t ordinal, int sign)
{
    struct node *node = &cluster->nodes[ordinal];
    const struct ps_request *paid = &cluster->residents[ordinal].paid;
    if (!paid->cpu_milli && !paid->memory_mib)
        return;
    ps_book_host(cluster, node, paid, sign);
    node->view.members -= (uint32_t)sign; /* a payment is no member */
}

void ps_debts_unpay(struct ps_cluster *cluster, uint32_t ordinal)
{
    struct residents *here = &cluster->residents[ordinal];
    if (!here->has_debts)
        return;
    for (struct resident *resident = here->first; resident; resident = resident->next) {
        for (uint32_t i = 0; i < resident->debt_count; i++) {
            struct device_debt *debt = &resident->debts[i];
            ps_book_device(cluster, &cluster->nodes[ordinal], &debt->request, &debt->hold, -1);
            debt->hold.device = -1;
        }
    }
    book_payment(cluster, ordinal, -1);
    here->paid = (struct ps_request){0};
}

void ps_debts_pay(struct ps_cluster *cluster, uint32_t ordinal)
{
    struct residents *here = &cluster->residents[ordinal];
    struct node *node = &cluster->nodes[ordinal];
    struct ps_option options[PS_MAX_MIG_SLICES];
    int64_t cpu_milli = 0, memory_mib = 0;
    if (!here->has_debts)
        return;
    ps_debts_unpay(cluster, ordinal);
    for (struct resident *resident = here->first; resident; resident = resident->next) {
        if (resident->booking->lifted)
            continue;
        cpu_milli += resident->cpu_milli;
        memory_mib += resident->memory_mib;
        for (uint32_t i = 0; i < resident->debt_count; i++) {
            struct device_debt *debt = &resident->debts[i];
            debt->hold = ps_any_hold(node, &debt->request, options);
            ps_book_device(cluster, node, &debt->request, &debt->hold, 1);
        }
    }
    here->paid.cpu_milli = (int32_t)MIN(cpu_milli, node->view.free_cpu_milli);
    here->paid.memory_mib = (int32_t)MIN(memory_mib, node->view.free_memory_mib);
    book_payment(cluster, ordinal, 1);
    cluster->search->changed(cluster, ordinal);
}

void ps_debts_after_lift(struct ps_cluster *cluster, const struct ps_booking *booking)
{
    for (uint32_t i = 0; i < booking->hold_count; i++)
        ps_debts_pay(cluster, ordinal_of(cluster, booking, i));
}

/* What would stay owed on a node on which nothing is paid. Callers restore and copy any subset of
 * the bookings that stood together, so this must never rise as members leave. Parts of devices do
 * not pack that way, and so only whole ones are counted. */
static struct unpaid unpaid_on(const struct node *node, const struct residents *here)
{
    bool held[PS_MAX_NODE_DEVICES] = {0};
    struct unpaid unpaid = {-node->view.free_cpu_milli, -node->view.free_memory_mib, 0};
    for (const struct resident *resident = here->first; resident; resident = resident->next) {
        const struct ps_booking *booking = resident->booking;
        if (booking->lifted)
            continue;
        unpaid.cpu_milli += resident->cpu_milli;
        unpaid.memory_mib += resident->memory_mib;
        for (uint32_t i = 0; i < resident->debt_count; i++)
            unpaid.devices += wants_whole(&resident->debts[i].request) &&
                              !(resident->debts[i].request.flags & PS_MODE_SHARED);
        for (uint32_t i = 0; i < booking->hold_count; i++)
            if (booking->holds[i].device >= 0)
                held[booking->holds[i].device] = true;
    }
    for (uint32_t i = 0; i < node->view.device_count; i++)
        unpaid.devices -= !held[i] && node->devices[i].mode != PS_HELD_WHOLE;
    return (struct unpaid){MAX(unpaid.cpu_milli, 0), MAX(unpaid.memory_mib, 0),
                           MAX(unpaid.devices, 0)};
}

static bool is_more(struct unpaid a, struct unpaid b)
{
    return a.cpu_milli > b.cpu_milli || a.memory_mib > b.memory_mib || a.devices > b.devices;
}

static void book_on_clone(struct node *clone, const struct ps_booking *booking)
{
    for (uint32_t i = 0; i < booking->hold_count; i++) {
        struct ps_hold hold = booking->holds[i];
        struct ps_request part;
        if (hold.device >= 0)
            node_book_device(clone,
                             hold_request(type_of(clone)->fleet, &booking->member, &hold, &part),
                             &hold, 1);
    }
    node_book_host(clone, &booking->member, 1);
}

/* Is anything in the booking's way that would not be if the node were `alone`? */
static bool is_obstructed(const struct ps_cluster *cluster, const struct ps_booking *booking,
                          const struct node *node, const struct node *alone)
{
    const struct ps_request *member = &booking->member;
    if (host_check(node, member, true) != host_check(alone, member, true))
        return true;
    for (uint32_t i = 0; i < booking->hold_count; i++) {
        int device = booking->holds[i].device;
        if (device >= 0 && node->devices[device].tenants > alone->devices[device].tenants &&
            !ps_hold_is_free(cluster, booking, i))
            return true;
    }
    return member->cpu_milli > node->view.free_cpu_milli || ps_memory_lacked(node, member);
}

static void book_resident(struct ps_cluster *cluster, struct ps_booking *booking, int sign)
{
    uint32_t ordinal = ordinal_of(cluster, booking, 0);
    for (uint32_t i = 0; i < booking->hold_count; i++)
        ps_book_device(cluster, &cluster->nodes[ordinal], &booking->member, &booking->holds[i],
                       sign);
    ps_book_host(cluster, &cluster->nodes[ordinal], &booking->member, sign);
    booking->lifted = sign < 0;
    note_tenants(cluster, booking, 0, booking->hold_count, sign);
    cluster->search->changed(cluster, ordinal);
}

/* Running members never keep each other out. Only one that has started since can. */
static bool restore_resident(struct ps_cluster *cluster, struct ps_booking *booking)
{
    uint32_t ordinal = ordinal_of(cluster, booking, 0);
    const struct residents *here = &cluster->residents[ordinal];
    const struct node *node = &cluster->nodes[ordinal];
    if (!here->has_debts && ps_restore_plainly(cluster, booking))
        return true;
    SCOPED_CLONE alone = ps_node_clone(&type_of(node)->empty);
    for (const struct resident *other = here->first; other; other = other->next)
        if (!other->booking->lifted)
            book_on_clone(&alone, other->booking);
    ps_debts_unpay(cluster, ordinal);
    if (!is_obstructed(cluster, booking, node, &alone)) {
        book_resident(cluster, booking, 1);
        book_on_clone(&alone, booking);
        if (is_more(unpaid_on(node, here), unpaid_on(&alone, here)))
            book_resident(cluster, booking, -1);
    }
    ps_debts_pay(cluster, ordinal);
    return !booking->lifted;
}

/* Frees what pays the debts of the booking's nodes, and adds those debts up. */
static struct unpaid unpaid_under(struct ps_cluster *cluster, const struct ps_booking *booking)
{
    struct unpaid sum = {0};
    for (uint32_t i = 0; i < booking->hold_count; i++) {
        uint32_t ordinal = ordinal_of(cluster, booking, i);
        if (!cluster->residents[ordinal].has_debts)
            continue;
        ps_debts_unpay(cluster, ordinal);
        struct unpaid here = unpaid_on(&cluster->nodes[ordinal], &cluster->residents[ordinal]);
        sum = (struct unpaid){sum.cpu_milli + here.cpu_milli, sum.memory_mib + here.memory_mib,
                              sum.devices + here.devices};
    }
    return sum;
}

bool ps_restore_among_residents(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (booking->running)
        return restore_resident(cluster, booking);
    /* A debt may be paid with another device, so that this booking gets its own back. */
    struct unpaid before = unpaid_under(cluster, booking);
    if (ps_restore_plainly(cluster, booking) && is_more(unpaid_under(cluster, booking), before))
        ps_lift(cluster, booking);
    ps_debts_after_lift(cluster, booking);
    return !booking->lifted;
}
