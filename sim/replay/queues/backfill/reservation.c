#include "replay/queues/backfill/reservation.h"

#include "base/heap.h"
#include "replay/queues/common/probe.h"

#include <stdlib.h>

struct future_job {
    struct ps_booking *copy; /* in the future cluster, if it outlasts the shadow time */
    int64_t end_ms;
    uint32_t version; /* rises at each start and stop, which outdates its entries in the heaps */
};

struct reservation {
    struct run *run;
    struct ps_cluster *future;
    struct future_job *future_jobs; /* by running id */
    size_t future_job_count, future_job_capacity;
    struct heap staying; /* those with a copy, the first to end first */
    struct heap leaving; /* the rest, the last to end first */
    int64_t *queue_used; /* by those with a copy; NULL without queues */
    uint64_t node_changes;

    uint32_t head;
    struct ps_gang gang;
    int64_t charge;
    int64_t shadow_ms;
    bool stale;
    struct ps_booking *booking; /* lifted; NULL if there is none */
    bool *reserved;             /* by node */
    bool *is_withheld;          /* likewise */
    uint32_t *withheld;
    uint32_t withheld_count;
    uint32_t *closed; /* scratch, with room for every node */
};

struct reservation *reservation_new(struct run *run)
{
    const struct queue_tree *tree = run_inputs(run)->queues;
    uint32_t nodes = ps_fleet_size(run_fleet(run))->nodes;
    struct reservation reservation = {
        .run = run,
        .future = run_new_cluster(run),
        .queue_used = tree && tree->count ? allocate(tree->count, sizeof(int64_t)) : NULL,
        .node_changes = UINT64_MAX,
        .head = JOB_NONE,
        .shadow_ms = TIME_NONE,
        .reserved = allocate(nodes, sizeof(bool)),
        .is_withheld = allocate(nodes, sizeof(bool)),
        .withheld = allocate(nodes, sizeof(uint32_t)),
        .closed = allocate(nodes, sizeof(uint32_t))};
    return duplicate(&reservation, 1, sizeof reservation);
}

void reservation_free(struct reservation *reservation)
{
    ps_cluster_free(reservation->future);
    heap_release(&reservation->staying);
    heap_release(&reservation->leaving);
    free(reservation->future_jobs);
    free(reservation->queue_used);
    free(reservation->reserved);
    free(reservation->is_withheld);
    free(reservation->withheld);
    free(reservation->closed);
    free(reservation);
}

static void push_future_job(struct reservation *reservation, uint32_t running_id)
{
    const struct future_job *future_job = &reservation->future_jobs[running_id];
    uint64_t order = (uint64_t)future_job->end_ms ^ UINT64_C(1) << 63;
    heap_push(
        future_job->copy ? &reservation->staying : &reservation->leaving,
        (struct heap_item){future_job->copy ? order : ~order, running_id, future_job->version});
}

/* NULL if the heap has no entry that is up to date. */
static const struct future_job *first_in(struct reservation *reservation, struct heap *heap)
{
    while (heap->count &&
           heap->items[0].extra != reservation->future_jobs[heap->items[0].id].version)
        heap_pop(heap);
    return heap->count ? &reservation->future_jobs[heap->items[0].id] : NULL;
}

static void set_staying(struct reservation *reservation, uint32_t running_id, bool staying)
{
    struct run *run = reservation->run;
    const struct running *running = run_running(run, running_id);
    struct future_job *future_job = &reservation->future_jobs[running_id];

    run_count_steps(run, 1);
    if (!staying)
        ps_release(reservation->future, future_job->copy);
    future_job->copy = staying ? ps_place_copy(reservation->future, running->booking) : NULL;
    if (!reservation->queue_used)
        return;
    int64_t charge = run_held_charge(run, running);
    for (uint32_t queue = run_leaf(run, running->job); queue != QUEUE_ROOT;
         queue = run_inputs(run)->queues->queues[queue].parent)
        reservation->queue_used[queue] += staying ? charge : -charge;
}

static void move_shadow_time(struct reservation *reservation, int64_t shadow_ms)
{
    const struct future_job *future_job;
    reservation->shadow_ms = shadow_ms;
    while ((future_job = first_in(reservation, &reservation->staying)) &&
           future_job->end_ms <= shadow_ms) {
        uint32_t running_id = heap_pop(&reservation->staying).id;
        set_staying(reservation, running_id, false);
        push_future_job(reservation, running_id);
    }
    while ((future_job = first_in(reservation, &reservation->leaving)) &&
           future_job->end_ms > shadow_ms) {
        uint32_t running_id = heap_pop(&reservation->leaving).id;
        set_staying(reservation, running_id, true);
        push_future_job(reservation, running_id);
    }
}

void reservation_started(struct reservation *reservation, uint32_t running_id)
{
    while (reservation->future_job_count <= running_id)
        APPEND(reservation->future_jobs, reservation->future_job_count,
               reservation->future_job_capacity, (struct future_job){0});
    if (reservation->staying.count + reservation->leaving.count >
        4 * reservation->future_job_count) {
        reservation->staying.count = reservation->leaving.count = 0;
        for (uint32_t other = 0; other < reservation->future_job_count; other++)
            if (reservation->future_jobs[other].version % 2)
                push_future_job(reservation, other);
    }
    /* It is copied only when a reservation is needed, which under light load is never. */
    const struct running *running = run_running(reservation->run, running_id);
    reservation->future_jobs[running_id].end_ms = running->expected_end_ms;
    reservation->future_jobs[running_id].version++;
    reservation->stale |= running->job <= reservation->head;
    push_future_job(reservation, running_id);
}

void reservation_stopped(struct reservation *reservation, uint32_t running_id)
{
    struct future_job *future_job = &reservation->future_jobs[running_id];
    if (future_job->copy)
        set_staying(reservation, running_id, false);
    future_job->version++;
    reservation->stale |= future_job->end_ms >= reservation->shadow_ms;
}

static bool stands(const struct reservation *reservation, uint32_t head)
{
    return head == reservation->head && !reservation->stale &&
           run_now(reservation->run) <= reservation->shadow_ms &&
           run_node_changes(reservation->run) == reservation->node_changes;
}

bool reservation_changed(const struct reservation *reservation, uint32_t head)
{
    return head == reservation->head && !stands(reservation, head);
}

bool reservation_allows(const struct reservation *reservation, uint32_t leaf, int64_t charge)
{
    if (!reservation->queue_used || reservation->charge == 0)
        return true;
    const struct queue_spec *queues = run_inputs(reservation->run)->queues->queues;
    for (uint32_t queue = run_leaf(reservation->run, reservation->head); queue != QUEUE_ROOT;
         queue = queues[queue].parent) {
        uint32_t above = leaf;
        if (queues[queue].limit == PS_UNLIMITED)
            continue;
        while (above != QUEUE_ROOT && above != queue)
            above = queues[above].parent;
        if (reservation->queue_used[queue] + reservation->charge + (above == queue ? charge : 0) >
            queues[queue].limit)
            return false;
    }
    return true;
}

static void mark_nodes(struct reservation *reservation, bool reserved)
{
    size_t count = 0;
    const struct ps_hold *holds =
        reservation->booking ? ps_booking_holds(reservation->booking, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        reservation->reserved[holds[i].node] = reserved;
}

/* Takes over a booking of the future cluster, or NULL. */
static void set_reservation(struct reservation *reservation, struct ps_booking *booking)
{
    mark_nodes(reservation, false);
    if (reservation->booking)
        ps_release(reservation->future, reservation->booking);
    reservation->booking = booking;
    if (booking)
        ps_lift(reservation->future, booking);
    mark_nodes(reservation, true);
}

static bool reservation_is_free(struct reservation *reservation)
{
    bool is_free = reservation->booking && ps_restore(reservation->future, reservation->booking);
    if (is_free)
        ps_lift(reservation->future, reservation->booking);
    return is_free;
}

/* Keeps the reservation if it can, as a policy that places a gang one member at a time may not
 * find it again. */
static bool head_fits(struct reservation *reservation)
{
    if (!reservation_allows(reservation, QUEUE_ROOT, 0))
        return false;
    if (reservation_is_free(reservation))
        return true;
    struct ps_booking *booking =
        run_trial(reservation->run, reservation->future, &reservation->gang);
    if (booking)
        set_reservation(reservation, booking);
    return booking != NULL;
}

static void follow_nodes(struct reservation *reservation)
{
    uint32_t nodes = ps_fleet_size(run_fleet(reservation->run))->nodes;
    reservation->node_changes = run_node_changes(reservation->run);
    for (uint32_t node = 0; node < nodes; node++) {
        bool open = ps_cluster_node(run_cluster(reservation->run), node)->open;
        if (open != ps_cluster_node(reservation->future, node)->open)
            ps_set_open(reservation->future, node, open);
        if (!open && reservation->reserved[node])
            set_reservation(reservation, NULL);
    }
}

/* Starts from the last shadow time, since one head's is seldom far from the next one's. */
static void find_shadow_time(struct reservation *reservation)
{
    int64_t now_ms = run_now(reservation->run);
    const struct future_job *next;

    move_shadow_time(reservation,
                     reservation->shadow_ms > now_ms ? reservation->shadow_ms : now_ms);
    if (head_fits(reservation)) {
        while ((next = first_in(reservation, &reservation->leaving)) && next->end_ms > now_ms) {
            int64_t end_ms = next->end_ms;
            move_shadow_time(reservation, end_ms - 1);
            if (!head_fits(reservation)) {
                move_shadow_time(reservation, end_ms);
                return;
            }
        }
        move_shadow_time(reservation, now_ms); /* only jobs that are overdue are in its way */
        return;
    }
    while ((next = first_in(reservation, &reservation->staying)) && next->end_ms != TIME_ENDLESS) {
        move_shadow_time(reservation, next->end_ms);
        if (head_fits(reservation))
            return;
    }
    set_reservation(reservation, NULL);
    reservation->shadow_ms = TIME_ENDLESS - 1;
}

int64_t reservation_make(struct reservation *reservation, uint32_t head)
{
    if (stands(reservation, head)) {
        move_shadow_time(reservation,
                         reservation->shadow_ms); /* copies the jobs that have started since */
    } else {
        if (head != reservation->head)
            set_reservation(reservation, NULL);
        if (reservation->node_changes != run_node_changes(reservation->run))
            follow_nodes(reservation);
        reservation->head = head;
        reservation->gang = run_gang(reservation->run, head);
        reservation->charge = run_charge(reservation->run, &reservation->gang);
        reservation->stale = false;
        find_shadow_time(reservation);
    }
    return reservation->booking ? reservation->shadow_ms : TIME_ENDLESS;
}

bool reservation_has_node(const struct reservation *reservation, uint32_t node)
{
    return reservation->reserved[node];
}

static bool touches_reservation(const struct reservation *reservation,
                                const struct ps_booking *booking)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    while (count && !reservation->reserved[holds[count - 1].node])
        count--;
    return count > 0;
}

static bool leaves_room(struct reservation *reservation, const struct ps_booking *booking,
                        bool starting)
{
    if (!touches_reservation(reservation, booking))
        return true;
    struct ps_booking *copy = ps_place_copy(reservation->future, booking), *other = NULL;
    bool room =
        copy && (reservation_is_free(reservation) ||
                 (other = run_trial(reservation->run, reservation->future, &reservation->gang)));
    if (other && starting)
        set_reservation(reservation, other);
    else if (other)
        ps_release(reservation->future, other);
    if (copy)
        ps_release(reservation->future, copy);
    return room;
}

static struct ps_booking *place_off_reserved_nodes(struct reservation *reservation,
                                                   const struct ps_gang *gang)
{
    struct ps_cluster *now = run_cluster(reservation->run);
    size_t count = 0, closed = 0;
    const struct ps_hold *holds = ps_booking_holds(reservation->booking, &count);

    for (size_t i = 0; i < count; i++) {
        if (ps_cluster_node(now, holds[i].node)->open) {
            reservation->closed[closed++] = holds[i].node;
            ps_set_open(now, holds[i].node, false);
        }
    }
    struct ps_booking *booking = run_trial(reservation->run, now, gang);
    while (closed)
        ps_set_open(now, reservation->closed[--closed], true);
    return booking;
}

/* On a reserved node, but on what the head leaves over there. */
static struct ps_booking *place_beside_head(struct reservation *reservation,
                                            const struct ps_gang *gang)
{
    struct ps_cluster *now = run_cluster(reservation->run);
    struct ps_booking *booking = NULL;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(reservation->booking, &count);

    if (!ps_restore(reservation->future, reservation->booking))
        return NULL;
    bool alone = is_one_member(gang);
    for (size_t i = 0; !booking && i < (alone ? count : 1); i++) {
        uint32_t node = holds[i].node;
        struct ps_booking *then = NULL;
        if (!alone)
            then = run_trial(reservation->run, reservation->future, gang);
        else if ((i && holds[i - 1].node == node) || !ps_node_may_fit(now, node, &gang->member) ||
                 ps_place_on(reservation->future, &gang->member, node, &then) != PS_PLACED)
            continue;
        if (then) {
            booking = ps_place_copy(now, then);
            ps_release(reservation->future, then);
        }
    }
    ps_lift(reservation->future, reservation->booking);
    return booking;
}

static void note_withheld(struct reservation *reservation)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(reservation->booking, &count);
    for (size_t i = 0; i < count; i++) {
        if (!reservation->is_withheld[holds[i].node])
            reservation->withheld[reservation->withheld_count++] = holds[i].node;
        reservation->is_withheld[holds[i].node] = true;
    }
}

bool reservation_take_withheld(struct reservation *reservation, uint32_t *node)
{
    if (!reservation->withheld_count)
        return false;
    *node = reservation->withheld[--reservation->withheld_count];
    reservation->is_withheld[*node] = false;
    return true;
}

struct ps_booking *reservation_place(struct reservation *reservation, const struct ps_gang *gang,
                                     bool starting)
{
    struct ps_booking *booking = run_trial(reservation->run, run_cluster(reservation->run), gang);
    if (!booking || leaves_room(reservation, booking, starting))
        return booking;
    ps_release(run_cluster(reservation->run), booking);
    booking = place_off_reserved_nodes(reservation, gang);
    booking = booking ? booking : place_beside_head(reservation, gang);
    if (!booking)
        note_withheld(reservation);
    return booking;
}

struct ps_booking *reservation_claim(struct reservation *reservation, uint32_t head)
{
    struct run *run = reservation->run;
    if (head != reservation->head || !reservation->booking ||
        run_node_changes(run) != reservation->node_changes ||
        reservation->charge > run_headroom(run, run_leaf(run, head)))
        return NULL;
    return ps_place_copy(run_cluster(run), reservation->booking);
}
