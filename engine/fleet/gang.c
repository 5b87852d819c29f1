/* A request on the empty fleet: its demand, its split over nodes, and whether it ever fits. */
#include "topology/domains.h"

enum { STACK_OPTIONS = 256 };

int64_t ps_fleet_share(const struct ps_fleet *fleet, uint32_t kind,
                       const struct ps_request *request)
{
    const struct kind *device = &fleet->kinds[kind];
    if (request->gpus == 0 && (device->info.strategy != PS_UNIFIED || request->memory_mib == 0))
        return 0;
    return kind_allowed(fleet, kind, request) ? kind_share(device, request) : -1;
}

uint32_t ps_fleet_profiles(const struct ps_fleet *fleet, uint32_t kind,
                           const struct ps_request *request)
{
    const struct kind *device = &fleet->kinds[kind];
    uint32_t profiles = 0;
    for (uint32_t n = 0; n < device->instance_count; n++) {
        uint32_t profile = device->instances[n].profile;
        if (request->ask == PS_ASK_PROFILE
                ? device->named_profiles[request->amount].instances >> n & 1
                : ps_mig_holds(device, profile, request))
            profiles |= 1U << profile;
    }
    for (uint32_t rank = 0; device->info.strategy == PS_MIG && rank < device->profile_count; rank++)
        if (ps_mig_holds(device, device->by_size[rank], request))
            return 1U << device->by_size[rank];
    return profiles;
}

/* The smallest unit that the member may be given; with any more, it could get less than it asks. */
static int64_t unit_demand(const struct ps_fleet *fleet, const struct ps_request *member,
                           const struct ps_request *part)
{
    int64_t least = PS_GPU;
    for (uint32_t p = 0; p < fleet->pool_count; p++) {
        const struct node_pool *pool = &fleet->pools[p];
        uint32_t end =
            pool_gate(fleet, p, member) == PS_FITS ? pool->first_tally + pool->tally_count : 0;
        for (uint32_t t = pool->first_tally; t < end; t++) {
            uint32_t kind = fleet->tally_kinds[t];
            int64_t share = kind_share(&fleet->kinds[kind], part);
            if (share >= 0 && kind_allowed(fleet, kind, member))
                least = MIN(least, share);
        }
    }
    return least;
}

static int64_t device_demand(const struct ps_fleet *fleet, const struct ps_request *member,
                             const struct ps_request *request)
{
    if (request->flags & PS_UNITS)
        return unit_demand(fleet, member, request);
    if (request->ask == PS_ASK_FRACTION)
        return request->amount * SHARE_PER_PPM;
    if (request->ask == PS_ASK_MEMORY && fleet->size.mean_device_mib)
        return request->amount * PS_GPU / fleet->size.mean_device_mib;
    if (request->ask == PS_ASK_PROFILE || (request->flags & PS_MODE_SHARED)) {
        for (uint32_t i = 0; i < fleet->size.kinds; i++) {
            int32_t share = kind_share(&fleet->kinds[i], request);
            if (share >= 0 && share < PS_GPU)
                return share;
        }
    }
    return PS_GPU;
}

int64_t ps_fleet_demand(const struct ps_fleet *fleet, const struct ps_request *request)
{
    /* A request far beyond any device must not overflow the sums that it goes into. */
    const int64_t most = PS_MAX_NODE_DEVICES * PS_GPU;
    const struct ps_extra *extra = &fleet->extras[request->extra].spec;
    int64_t demand = 0;
    for (size_t i = 0; i <= extra->part_count; i++) {
        const struct ps_request *part = i ? &extra->parts[i - 1] : request;
        int64_t each = part->gpus ? device_demand(fleet, request, part) : 0;
        demand += part->gpus * MIN(each, most);
    }
    return demand;
}

enum ps_reason ps_type_check(const struct ps_fleet *fleet, uint32_t type,
                             const struct ps_request *request)
{
    const struct type *checked = &fleet->types[type];
    struct ps_option options[STACK_OPTIONS];
    struct workspace workspace = {.options = options};
    if (checked->most_options > STACK_OPTIONS)
        workspace.options = ps_realloc(NULL, checked->most_options, sizeof *options);
    struct ps_offer offer;
    enum ps_reason reason = ps_node_offer(&checked->empty, request, &workspace, &offer);
    if (workspace.options != options)
        free(workspace.options);
    return reason;
}

static bool fits_in_pool(const struct ps_fleet *fleet, uint32_t pool,
                         const struct ps_request *request)
{
    for (uint32_t t = fleet->pools[pool].type->info.id; t != PS_NONE; t = fleet->next_in_pool[t]) {
        const struct ps_node *empty = &fleet->types[t].empty.view;
        if ((empty->device_count >= request->gpus || request->flags & PS_UNITS) &&
            empty->free_cpu_milli >= request->cpu_milli &&
            ps_type_check(fleet, t, request) == PS_FITS)
            return true;
    }
    return false;
}

static enum ps_reason reason_in_pool(const struct ps_fleet *fleet, uint32_t pool,
                                     const struct ps_request *request)
{
    enum ps_reason latest = pool_gate(fleet, pool, request);
    if (latest != PS_FITS)
        return latest;
    for (uint32_t t = fleet->pools[pool].type->info.id; t != PS_NONE; t = fleet->next_in_pool[t]) {
        enum ps_reason reason = ps_type_check(fleet, t, request);
        latest = MAX(latest, reason);
    }
    return latest;
}

static enum ps_reason member_check(const struct ps_fleet *fleet, const struct ps_request *request)
{
    uint32_t pin = pinned_node(fleet, request);
    if (pin != PS_NONE && ps_type_check(fleet, fleet->node_types[pin], request) == PS_FITS)
        return PS_FITS;
    /* A type that plainly falls short is asked for its reason only if no other fits. */
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++)
        if (pool_gate(fleet, pool, request) == PS_FITS && fits_in_pool(fleet, pool, request))
            return PS_FITS;
    enum ps_reason latest = PS_FITS;
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        enum ps_reason reason = left_out(fleet->pools[pool].type, request)
                                    ? PS_FITS
                                    : reason_in_pool(fleet, pool, request);
        latest = MAX(latest, reason);
    }
    return reason_or_default(latest, request);
}

/* What is still to be placed of a gang, and the latest check that has stopped each size. */
struct shortfall {
    int64_t members, rests;
    enum ps_reason member_stop, rest_stop;
};

/* Fills one node, and as many more of the `nodes` as would be filled alike. Returns how many. */
static int64_t fill_alike(const struct type *type, const struct ps_gang *gang, int64_t nodes,
                          struct shortfall *left)
{
    struct node node = ps_node_clone(&type->empty);
    enum ps_reason member_stop = PS_FITS;
    enum ps_reason rest_stop = PS_FITS;
    int64_t members = ps_node_fill(&node, &gang->member, (uint32_t)left->members,
                                   ps_offer_pick_fullest, &member_stop);
    int64_t rests =
        ps_node_fill(&node, &gang->rest, (uint32_t)left->rests, ps_offer_pick_fullest, &rest_stop);
    ps_node_release_clone(&node);

    if (members > 0)
        nodes = MIN(nodes, left->members / members);
    left->members -= nodes * members;
    left->rests = MAX(left->rests - nodes * rests, 0);
    if (member_stop == PS_FITS && members > 0)
        member_stop = ps_device_shortage(type, &gang->member);
    left->member_stop = MAX(left->member_stop, member_stop);
    left->rest_stop = MAX(left->rest_stop, rest_stop);
    return nodes;
}

/* Members go to the nodes that they fill exactly before any others, which leaves the most room for
 * the remainder of a split job. */
static enum ps_reason check_freely(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    if (is_single(gang))
        return member_check(fleet, &gang->member);

    struct shortfall left = {.members = gang->count, .rests = gang->rest_count};
    for (int exact = 1; exact >= 0; exact--) {
        for (uint32_t t = 0; t < fleet->size.types; t++) {
            const struct type *type = &fleet->types[t];
            if (left_out(type, &gang->member) ||
                (type->info.device_count % MAX(gang->member.gpus, 1U) == 0) != exact)
                continue;
            for (int64_t nodes = type->info.node_count; nodes > 0 && left.members + left.rests > 0;)
                nodes -= fill_alike(type, gang, nodes, &left);
        }
    }
    if (left.members > 0)
        return reason_or_default(left.member_stop, &gang->member);
    return left.rests > 0 ? reason_or_default(left.rest_stop, &gang->rest) : PS_FITS;
}

enum ps_reason ps_fleet_check(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    if (layout_of(fleet, gang))
        return ps_layout_check(fleet, gang);
    enum ps_reason reason = check_freely(fleet, gang);
    uint32_t makes =
        reason == PS_FITS && may_mix(fleet, gang) ? ps_gang_make_count(fleet, gang) : 0;
    for (uint32_t make = 0; make < makes; make++) {
        struct ps_gang narrowed = ps_gang_on_make(fleet, gang, make);
        if (check_freely(fleet, &narrowed) == PS_FITS)
            return PS_FITS;
    }
    return makes ? mixing_reason(gang) : reason;
}

static uint32_t usable_devices(const struct type *type, const struct ps_request *request)
{
    uint32_t count = 0;
    for (uint32_t r = 0; r < type->run_count; r++)
        if (kind_allowed(type->fleet, type->runs[r].kind->info.id, request))
            count += type->runs[r].count;
    return type_gate(type, request) == PS_FITS ? count : 0;
}

/* The largest number of usable devices on one node that is below `bound`; 0 if there is none. */
static uint32_t node_size_below(const struct ps_fleet *fleet, const struct ps_request *request,
                                uint32_t bound)
{
    uint32_t largest = 0;
    for (uint32_t t = 0; t < fleet->size.types; t++) {
        uint32_t size = usable_devices(&fleet->types[t], request);
        if (size < bound)
            largest = MAX(largest, size);
    }
    return largest;
}

/* Rounds down, so that the members never need more than the job asked for. */
static struct ps_request portion(struct ps_request request, uint32_t gpus)
{
    request.cpu_milli = (int32_t)((int64_t)request.cpu_milli * gpus / request.gpus);
    request.memory_mib = (int32_t)((int64_t)request.memory_mib * gpus / request.gpus);
    request.gpus = (uint16_t)gpus;
    return request;
}

static struct ps_gang split(const struct ps_request *request, uint32_t replicas, uint32_t size)
{
    uint64_t count = (uint64_t)replicas * (request->gpus / size);
    uint32_t rest = request->gpus % size;
    return (struct ps_gang){.member = portion(*request, size),
                            .count = (uint32_t)MIN(count, UINT32_MAX),
                            .rest = rest ? portion(*request, rest) : (struct ps_request){0},
                            .rest_count = rest ? replicas : 0};
}

struct ps_gang ps_fleet_gang(const struct ps_fleet *fleet, const struct ps_request *request,
                             uint32_t replicas, bool multi_node)
{
    uint32_t largest =
        multi_node && request->gpus > 1 ? node_size_below(fleet, request, PS_NONE) : 0;
    if (largest == 0 || request->gpus <= largest)
        return (struct ps_gang){.member = *request, .count = replicas};

    for (uint32_t size = largest; size > 0; size = node_size_below(fleet, request, size)) {
        struct ps_gang gang = split(request, replicas, size);
        if (ps_fleet_check(fleet, &gang) == PS_FITS)
            return gang;
    }
    return split(request, replicas, largest);
}
