#include "replay/queues/backfill/reservation.h"

#include "base/heap.h"
#include "replay/queues/common/probe.h"

#include <stdlib.h>

struct tenant {
    struct ps_booking *copy; /* in the future cluster, if it outlasts the horizon */
    int64_t end_ms;
    uint32_t stay; /* rises at each start and stop, which outdates its entries in the heaps */
};

struct outlook {
    struct run *run;
    struct ps_cluster *future;
    struct tenant *tenants; /* by slot */
    size_t tenant_count, tenant_capacity;
    struct heap staying; /* those with a copy, the first to end first */
    struct heap leaving; /* the rest, the last to end first */
    int64_t *queue_used; /* by those with a copy; NULL without queues */
    uint64_t node_changes;

    uint32_t head;
    struct ps_gang gang;
    int64_t charge;
    int64_t horizon_ms;
    bool stale;
    struct ps_booking *reservation; /* lifted; NULL if there is none */
    bool *reserved;                 /* by node */
    bool *is_withheld;              /* likewise */
    uint32_t *withheld;
    uint32_t withheld_count;
    uint32_t *closed; /* scratch, with room for every node */
};

struct outlook *outlook_new(struct run *run)
{
    const struct queue_tree *tree = run_inputs(run)->queues;
    uint32_t nodes = ps_fleet_size(run_fleet(run))->nodes;
    struct outlook outlook = {
        .run = run,
        .future = run_new_cluster(run),
        .queue_used = tree && tree->count ? allocate(tree->count, sizeof(int64_t)) : NULL,
        .node_changes = UINT64_MAX,
        .head = JOB_NONE,
        .horizon_ms = TIME_NONE,
        .reserved = allocate(nodes, sizeof(bool)),
        .is_withheld = allocate(nodes, sizeof(bool)),
        .withheld = allocate(nodes, sizeof(uint32_t)),
        .closed = allocate(nodes, sizeof(uint32_t))};
    return duplicate(&outlook, 1, sizeof outlook);
}

void outlook_free(struct outlook *outlook)
{
    ps_cluster_free(outlook->future);
    heap_release(&outlook->staying);
    heap_release(&outlook->leaving);
    free(outlook->tenants);
    free(outlook->queue_used);
    free(outlook->reserved);
    free(outlook->is_withheld);
    free(outlook->withheld);
    free(outlook->closed);
    free(outlook);
}

static void file_tenant(struct outlook *outlook, uint32_t slot)
{
    const struct tenant *tenant = &outlook->tenants[slot];
    uint64_t order = (uint64_t)tenant->end_ms ^ UINT64_C(1) << 63;
    heap_push(tenant->copy ? &outlook->staying : &outlook->leaving,
              (struct heap_item){tenant->copy ? order : ~order, slot, tenant->stay});
}

/* NULL if the heap has no entry that is up to date. */
static const struct tenant *first_in(struct outlook *outlook, struct heap *heap)
{
    while (heap->count && heap->items[0].extra != outlook->tenants[heap->items[0].id].stay)
        heap_pop(heap);
    return heap->count ? &outlook->tenants[heap->items[0].id] : NULL;
}

static void set_staying(struct outlook *outlook, uint32_t slot, bool staying)
{
    struct run *run = outlook->run;
    const struct running *running = run_running(run, slot);
    struct tenant *tenant = &outlook->tenants[slot];

    run_count_steps(run, 1);
    if (!staying)
        ps_release(outlook->future, tenant->copy);
    tenant->copy = staying ? ps_place_copy(outlook->future, running->booking) : NULL;
    if (!outlook->queue_used)
        return;
    int64_t charge = run_held_charge(run, running);
    for (uint32_t queue = run_leaf(run, running->job); queue != QUEUE_ROOT;
         queue = run_inputs(run)->queues->queues[queue].parent)
        outlook->queue_used[queue] += staying ? charge : -charge;
}

static void move_horizon(struct outlook *outlook, int64_t horizon_ms)
{
    const struct tenant *tenant;
    outlook->horizon_ms = horizon_ms;
    while ((tenant = first_in(outlook, &outlook->staying)) && tenant->end_ms <= horizon_ms) {
        uint32_t slot = heap_pop(&outlook->staying).id;
        set_staying(outlook, slot, false);
        file_tenant(outlook, slot);
    }
    while ((tenant = first_in(outlook, &outlook->leaving)) && tenant->end_ms > horizon_ms) {
        uint32_t slot = heap_pop(&outlook->leaving).id;
        set_staying(outlook, slot, true);
        file_tenant(outlook, slot);
    }
}

void outlook_started(struct outlook *outlook, uint32_t slot)
{
    while (outlook->tenant_count <= slot)
        APPEND(outlook->tenants, outlook->tenant_count, outlook->tenant_capacity,
               (struct tenant){0});
    if (outlook->staying.count + outlook->leaving.count > 4 * outlook->tenant_count) {
        outlook->staying.count = outlook->leaving.count = 0;
        for (uint32_t other = 0; other < outlook->tenant_count; other++)
            if (outlook->tenants[other].stay % 2)
                file_tenant(outlook, other);
    }
    /* It is copied only when a reservation is needed, which under light load is never. */
    const struct running *running = run_running(outlook->run, slot);
    outlook->tenants[slot].end_ms = running->expected_end_ms;
    outlook->tenants[slot].stay++;
    outlook->stale |= running->job <= outlook->head;
    file_tenant(outlook, slot);
}

void outlook_stopped(struct outlook *outlook, uint32_t slot)
{
    struct tenant *tenant = &outlook->tenants[slot];
    if (tenant->copy)
        set_staying(outlook, slot, false);
    tenant->stay++;
    outlook->stale |= tenant->end_ms >= outlook->horizon_ms;
}

static bool stands(const struct outlook *outlook, uint32_t head)
{
    return head == outlook->head && !outlook->stale &&
           run_now(outlook->run) <= outlook->horizon_ms &&
           run_node_changes(outlook->run) == outlook->node_changes;
}

bool outlook_changed(const struct outlook *outlook, uint32_t head)
{
    return head == outlook->head && !stands(outlook, head);
}

bool outlook_allows(const struct outlook *outlook, uint32_t leaf, int64_t charge)
{
    if (!outlook->queue_used || outlook->charge == 0)
        return true;
    const struct queue_spec *queues = run_inputs(outlook->run)->queues->queues;
    for (uint32_t queue = run_leaf(outlook->run, outlook->head); queue != QUEUE_ROOT;
         queue = queues[queue].parent) {
        uint32_t above = leaf;
        if (queues[queue].limit == PS_UNLIMITED)
            continue;
        while (above != QUEUE_ROOT && above != queue)
            above = queues[above].parent;
        if (outlook->queue_used[queue] + outlook->charge + (above == queue ? charge : 0) >
            queues[queue].limit)
            return false;
    }
    return true;
}

static void mark_nodes(struct outlook *outlook, bool reserved)
{
    size_t count = 0;
    const struct ps_hold *holds =
        outlook->reservation ? ps_booking_holds(outlook->reservation, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        outlook->reserved[holds[i].node] = reserved;
}

/* Takes over a booking of the future cluster, or NULL. */
static void set_reservation(struct outlook *outlook, struct ps_booking *booking)
{
    mark_nodes(outlook, false);
    if (outlook->reservation)
        ps_release(outlook->future, outlook->reservation);
    outlook->reservation = booking;
    if (booking)
        ps_lift(outlook->future, booking);
    mark_nodes(outlook, true);
}

static bool reservation_is_free(struct outlook *outlook)
{
    bool is_free = outlook->reservation && ps_restore(outlook->future, outlook->reservation);
    if (is_free)
        ps_lift(outlook->future, outlook->reservation);
    return is_free;
}

/* Keeps the reservation if it can, as a policy that places a gang one member at a time may not
 * find it again. */
static bool head_fits(struct outlook *outlook)
{
    if (!outlook_allows(outlook, QUEUE_ROOT, 0))
        return false;
    if (reservation_is_free(outlook))
        return true;
    struct ps_booking *booking = run_trial(outlook->run, outlook->future, &outlook->gang);
    if (booking)
        set_reservation(outlook, booking);
    return booking != NULL;
}

static void follow_nodes(struct outlook *outlook)
{
    uint32_t nodes = ps_fleet_size(run_fleet(outlook->run))->nodes;
    outlook->node_changes = run_node_changes(outlook->run);
    for (uint32_t node = 0; node < nodes; node++) {
        bool open = ps_cluster_node(run_cluster(outlook->run), node)->open;
        if (open != ps_cluster_node(outlook->future, node)->open)
            ps_set_open(outlook->future, node, open);
        if (!open && outlook->reserved[node])
            set_reservation(outlook, NULL);
    }
}

/* Starts from the last horizon, since one head's is seldom far from the next one's. */
static void find_horizon(struct outlook *outlook)
{
    int64_t now_ms = run_now(outlook->run);
    const struct tenant *next;

    move_horizon(outlook, outlook->horizon_ms > now_ms ? outlook->horizon_ms : now_ms);
    if (head_fits(outlook)) {
        while ((next = first_in(outlook, &outlook->leaving)) && next->end_ms > now_ms) {
            int64_t end_ms = next->end_ms;
            move_horizon(outlook, end_ms - 1);
            if (!head_fits(outlook)) {
                move_horizon(outlook, end_ms);
                return;
            }
        }
        move_horizon(outlook, now_ms); /* only jobs that are overdue are in its way */
        return;
    }
    while ((next = first_in(outlook, &outlook->staying)) && next->end_ms != TIME_ENDLESS) {
        move_horizon(outlook, next->end_ms);
        if (head_fits(outlook))
            return;
    }
    set_reservation(outlook, NULL);
    outlook->horizon_ms = TIME_ENDLESS - 1;
}

int64_t outlook_reserve(struct outlook *outlook, uint32_t head)
{
    if (stands(outlook, head)) {
        move_horizon(outlook, outlook->horizon_ms); /* copies the jobs that have started since */
    } else {
        if (head != outlook->head)
            set_reservation(outlook, NULL);
        if (outlook->node_changes != run_node_changes(outlook->run))
            follow_nodes(outlook);
        outlook->head = head;
        outlook->gang = run_gang(outlook->run, head);
        outlook->charge = run_charge(outlook->run, &outlook->gang);
        outlook->stale = false;
        find_horizon(outlook);
    }
    return outlook->reservation ? outlook->horizon_ms : TIME_ENDLESS;
}

bool outlook_reserves(const struct outlook *outlook, uint32_t node)
{
    return outlook->reserved[node];
}

static bool touches_reservation(const struct outlook *outlook, const struct ps_booking *booking)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    while (count && !outlook->reserved[holds[count - 1].node])
        count--;
    return count > 0;
}

static bool leaves_room(struct outlook *outlook, const struct ps_booking *booking, bool starting)
{
    if (!touches_reservation(outlook, booking))
        return true;
    struct ps_booking *copy = ps_place_copy(outlook->future, booking), *other = NULL;
    bool room = copy && (reservation_is_free(outlook) ||
                         (other = run_trial(outlook->run, outlook->future, &outlook->gang)));
    if (other && starting)
        set_reservation(outlook, other);
    else if (other)
        ps_release(outlook->future, other);
    if (copy)
        ps_release(outlook->future, copy);
    return room;
}

static struct ps_booking *place_off_reserved_nodes(struct outlook *outlook,
                                                   const struct ps_gang *gang)
{
    struct ps_cluster *now = run_cluster(outlook->run);
    size_t count = 0, closed = 0;
    const struct ps_hold *holds = ps_booking_holds(outlook->reservation, &count);

    for (size_t i = 0; i < count; i++) {
        if (ps_cluster_node(now, holds[i].node)->open) {
            outlook->closed[closed++] = holds[i].node;
            ps_set_open(now, holds[i].node, false);
        }
    }
    struct ps_booking *booking = run_trial(outlook->run, now, gang);
    while (closed)
        ps_set_open(now, outlook->closed[--closed], true);
    return booking;
}

/* On a reserved node, but on what the head leaves over there. */
static struct ps_booking *place_beside_head(struct outlook *outlook, const struct ps_gang *gang)
{
    struct ps_cluster *now = run_cluster(outlook->run);
    struct ps_booking *booking = NULL;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(outlook->reservation, &count);

    if (!ps_restore(outlook->future, outlook->reservation))
        return NULL;
    bool alone = is_one_member(gang);
    for (size_t i = 0; !booking && i < (alone ? count : 1); i++) {
        uint32_t node = holds[i].node;
        struct ps_booking *then = NULL;
        if (!alone)
            then = run_trial(outlook->run, outlook->future, gang);
        else if ((i && holds[i - 1].node == node) || !ps_node_may_fit(now, node, &gang->member) ||
                 ps_place_on(outlook->future, &gang->member, node, &then) != PS_PLACED)
            continue;
        if (then) {
            booking = ps_place_copy(now, then);
            ps_release(outlook->future, then);
        }
    }
    ps_lift(outlook->future, outlook->reservation);
    return booking;
}

static void note_withheld(struct outlook *outlook)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(outlook->reservation, &count);
    for (size_t i = 0; i < count; i++) {
        if (!outlook->is_withheld[holds[i].node])
            outlook->withheld[outlook->withheld_count++] = holds[i].node;
        outlook->is_withheld[holds[i].node] = true;
    }
}

bool outlook_take_withheld(struct outlook *outlook, uint32_t *node)
{
    if (!outlook->withheld_count)
        return false;
    *node = outlook->withheld[--outlook->withheld_count];
    outlook->is_withheld[*node] = false;
    return true;
}

struct ps_booking *outlook_place(struct outlook *outlook, const struct ps_gang *gang, bool starting)
{
    struct ps_booking *booking = run_trial(outlook->run, run_cluster(outlook->run), gang);
    if (!booking || leaves_room(outlook, booking, starting))
        return booking;
    ps_release(run_cluster(outlook->run), booking);
    booking = place_off_reserved_nodes(outlook, gang);
    booking = booking ? booking : place_beside_head(outlook, gang);
    if (!booking)
        note_withheld(outlook);
    return booking;
}

struct ps_booking *outlook_redeem(struct outlook *outlook, uint32_t head)
{
    struct run *run = outlook->run;
    if (head != outlook->head || !outlook->reservation ||
        run_node_changes(run) != outlook->node_changes ||
        outlook->charge > run_headroom(run, run_leaf(run, head)))
        return NULL;
    return ps_place_copy(run_cluster(run), outlook->reservation);
}
