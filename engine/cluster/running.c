/* Finding the devices of a member that is already running. */
#include "cluster/running.h"

#include "index/search.h"
#include "node/book.h"

static const struct ps_hold no_device = {.device = -1, .slot = -1};

struct seating {
    struct ps_cluster *cluster;
    struct node *node;
    struct ps_booking *booking;
    struct resident owed;
    unsigned excess;
};

/* The fixed instance at `start`, if it is like the one on offer and has room. */
static void move_to_start(const struct kind *kind, const struct device *device,
                          const struct ps_request *request, int8_t start, struct ps_hold *hold)
{
    struct ps_hold moved = *hold;
    moved.slot = start;
    for (uint32_t n = 0; n < kind->instance_count; n++)
        if (kind->instances[n].start == (uint8_t)start &&
            kind->instances[n].profile == hold->profile &&
            kind->strategy->admits(kind, device, request, &moved))
            *hold = moved;
}

static struct ps_hold hold_at(const struct node *node, const struct ps_request *request,
                              struct ps_site site, struct ps_option *options)
{
    const struct kind *kind = run_of(node, (uint32_t)site.device)->kind;
    const struct device *device = &node->devices[site.device];
    uint32_t count = device_offer(kind, device, request, options), chosen = 0;
    if (count == 0)
        return no_device;
    for (uint32_t i = 0; i < count; i++)
        chosen = options[i].slot == site.start ? i : chosen;
    options[chosen].device = (uint16_t)site.device;
    struct ps_hold hold = hold_for(node, request, &options[chosen]);
    if (site.start >= 0)
        move_to_start(kind, device, request, site.start, &hold);
    return hold;
}

static bool holds_device(const struct ps_booking *booking, uint8_t part, uint32_t device)
{
    for (uint32_t i = 0; booking && i < booking->hold_count; i++)
        if (booking->holds[i].part == part && booking->holds[i].device == (int)device)
            return true;
    return false;
}

/* Best is a device that the part does not hold yet, then one that it may use, then the fullest. */
static struct ps_hold best_hold(const struct node *node, const struct ps_request *request,
                                const struct ps_booking *booking, uint8_t part,
                                struct ps_option *options)
{
    struct ps_hold best = no_device;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; i < node->view.device_count; i++) {
        bool barred = !kind_allowed(type_of(node)->fleet, run_of(node, i)->kind->info.id, request);
        int64_t rank =
            (2 * holds_device(booking, part, i) + barred) * 2 * PS_GPU + node->view.device_free[i];
        struct ps_hold hold =
            rank < least ? hold_at(node, request, (struct ps_site){(int16_t)i, -1}, options)
                         : no_device;
        if (hold.device >= 0) {
            best = hold;
            least = rank;
        }
    }
    return best;
}

struct ps_hold ps_any_hold(const struct node *node, const struct ps_request *request,
                           struct ps_option *options)
{
    return best_hold(node, request, NULL, 0, options);
}

/* Only a budget of memory can be overdrawn: slots and instances are there or not. A device has one
 * mode, which must still be true of it whichever of its tenants leave. */
static bool can_overdraw(const struct node *node, uint32_t device, const struct ps_request *request)
{
    const struct kind *kind = run_of(node, device)->kind;
    struct ps_device_state state = ps_node_device(&node->view, device);
    if (request->ask == PS_ASK_PROFILE || wants_whole(request) ||
        (state.tenants && (state.mode != PS_BY_BUDGET ||
                           state.sm_sharing != ((request->flags & PS_SM_SHARING) != 0))))
        return false;
    return kind->strategy == &ps_budget_strategy ||
           (kind->strategy == &ps_any_strategy && !(request->flags & PS_MODE_SHARED));
}

static struct ps_hold overdrawn_hold(struct seating *seating, const struct ps_request *request,
                                     uint32_t device)
{
    int32_t share = kind_share(run_of(seating->node, device)->kind, request);
    struct ps_option option = plain_option(device, share < 0 ? PS_GPU : share);
    seating->excess |= PS_EXCESS_DEVICE_SHARE;
    return hold_for(seating->node, request, &option);
}

static struct ps_hold overdraw_emptiest(struct seating *seating, const struct ps_request *request,
                                        uint8_t part)
{
    const struct node *node = seating->node;
    uint32_t best = PS_NONE;
    for (uint32_t i = 0; i < node->view.device_count; i++)
        if (can_overdraw(node, i, request) && !holds_device(seating->booking, part, i) &&
            (best == PS_NONE || node->view.device_free[i] > node->view.device_free[best]))
            best = i;
    return best == PS_NONE ? no_device : overdrawn_hold(seating, request, best);
}

static struct ps_hold find_hold(struct seating *seating, const struct ps_request *request,
                                uint8_t part, struct ps_site site)
{
    const struct node *node = seating->node;
    struct ps_option options[PS_MAX_MIG_SLICES];
    struct ps_hold hold = no_device;
    if (site.device >= 0 && (uint32_t)site.device < node->view.device_count) {
        hold = hold_at(node, request, site, options);
        if (hold.device < 0 && can_overdraw(node, (uint32_t)site.device, request))
            hold = overdrawn_hold(seating, request, (uint32_t)site.device);
    }
    if (hold.device < 0 && site.device >= 0)
        seating->excess |= PS_EXCESS_OTHER_DEVICE;
    if (hold.device < 0)
        hold = best_hold(node, request, seating->booking, part, options);
    return hold.device < 0 ? overdraw_emptiest(seating, request, part) : hold;
}

static void seat_device(struct seating *seating, uint8_t part, struct ps_site site)
{
    struct ps_booking *booking = seating->booking;
    struct resident *owed = &seating->owed;
    struct ps_request built;
    const struct ps_request *request = hold_request(seating->cluster->fleet, &booking->member,
                                                    &(struct ps_hold){.part = part}, &built);
    bool gone = site.device == PS_DEVICE_GONE;
    struct ps_hold hold = gone ? no_device : find_hold(seating, request, part, site);
    if (hold.device >= 0) {
        hold.part = part;
        ps_book_device(seating->cluster, seating->node, &booking->member, &hold, 1);
        booking->holds[booking->hold_count++] = hold;
        return;
    }
    seating->excess |= PS_EXCESS_DEVICES;
    if (!gone)
        PS_APPEND(owed->debts, owed->debt_count, owed->debt_capacity,
                  (struct device_debt){*request, no_device});
}

static void seat_devices(struct seating *seating, const struct ps_running *running)
{
    const struct ps_extra *extra = &seating->cluster->fleet->extras[running->request.extra].spec;
    const struct ps_site anywhere = {PS_DEVICE_ANY, -1};
    size_t at = 0;
    if (draws_on_pool(type_of(seating->node), &running->request))
        seat_device(seating, 0, anywhere);
    for (size_t part = 0; part <= extra->part_count; part++)
        for (uint32_t n = part ? extra->parts[part - 1].gpus : running->request.gpus; n > 0;
             n--, at++)
            seat_device(seating, (uint8_t)part,
                        at < running->site_count ? running->sites[at] : anywhere);
    if (seating->booking->hold_count == 0)
        seating->booking->holds[seating->booking->hold_count++] = no_device;
    for (uint32_t i = 0; i < seating->booking->hold_count; i++)
        seating->booking->holds[i].node = running->node;
}

int32_t ps_memory_lacked(const struct node *node, const struct ps_request *member)
{
    int32_t lacked = member->memory_mib - node->view.free_memory_mib;
    return lacked <= 0 || (member->extra && ps_bytes_fit(node, member)) ? 0 : lacked;
}

static void seat_host(struct seating *seating)
{
    struct ps_request *member = &seating->booking->member;
    struct resident *owed = &seating->owed;
    owed->cpu_milli = MAX(member->cpu_milli - seating->node->view.free_cpu_milli, 0);
    owed->memory_mib = ps_memory_lacked(seating->node, member);
    member->cpu_milli -= owed->cpu_milli;
    member->memory_mib -= owed->memory_mib;
    seating->excess |= (owed->cpu_milli ? PS_EXCESS_CPU : 0U) |
                       (owed->memory_mib ? PS_EXCESS_HOST_MEMORY : 0U) |
                       (host_check(seating->node, member, false) ? PS_EXCESS_RULE : 0U);
    ps_book_host(seating->cluster, seating->node, member, 1);
}

static void seat_by_force(struct seating *seating, const struct ps_running *running)
{
    struct ps_cluster *cluster = seating->cluster;
    struct ps_booking *booking =
        booking_new(&cluster->store, most_holds(cluster->fleet, &running->request));
    booking->member = running->request;
    booking->rest = (struct ps_request){0};
    booking->count = 1;
    booking->hold_count = 0;
    seating->booking = booking;
    seat_devices(seating, running);
    seat_host(seating);
    note_tenants(cluster, booking, 0, booking->hold_count, 1);
    cluster->search->changed(cluster, cluster->ordinals[running->node]);
}

enum ps_status ps_place_running(struct ps_cluster *cluster, const struct ps_running *running,
                                struct ps_booking **booking, unsigned *excess)
{
    PS_ENSURE(running->node < cluster->fleet->size.nodes);
    uint32_t ordinal = cluster->ordinals[running->node];
    struct seating seating = {.cluster = cluster, .node = &cluster->nodes[ordinal]};
    if (cluster->residents && running->site_count) /* a payment may be on its device */
        ps_debts_unpay(cluster, ordinal);
    enum ps_status status = running->site_count ? PS_NO_FIT
                                                : ps_place_on(cluster, &running->request,
                                                              running->node, &seating.booking);
    if (status == PS_NO_FIT) {
        seat_by_force(&seating, running);
        status = PS_PLACED;
    }
    if (status == PS_PLACED)
        ps_resident_add(cluster, seating.booking, &seating.owed);
    if (cluster->residents)
        ps_debts_pay(cluster, ordinal);
    free(seating.owed.debts);
    *booking = seating.booking;
    *excess = seating.excess;
    return status;
}
