/* What each node made of the job, and which came nearest. */
#include "study/explain/parts.h"

#include "base/number.h"

static uint32_t node_count(const struct try_moment *moment)
{
    return ps_fleet_size(moment->fleet)->nodes;
}

static const char *node_name(const struct try_moment *moment, uint32_t node)
{
    return moment->inputs->cluster->nodes[node].name;
}

static int stop_of(const struct try_moment *moment, uint32_t node, const struct ps_request *member)
{
    const struct ps_node *state = ps_cluster_node(moment->cluster, node);
    if (member->gpus && !state->device_count)
        return STOP_NO_GPU;
    return state->open ? (int)ps_node_check(moment->cluster, node, member) : STOP_OFFLINE;
}

static bool is_past_devices(int stop)
{
    return stop == PS_FITS || (stop >= PS_INSUFFICIENT_CPU && stop <= PS_INSUFFICIENT_RESOURCE);
}

/* Is the node open, and of a sort that the job accepts? */
static bool is_eligible(int stop)
{
    return stop == PS_FITS || (stop > PS_ACCEL_VERSION_UNMET && stop < STOP_OFFLINE);
}

uint32_t moment_room(const struct try_moment *moment, const struct ps_request *member,
                     uint32_t limit)
{
    uint32_t room = 0;
    for (uint32_t node = 0; node < node_count(moment) && room < limit; node++)
        if (stop_of(moment, node, member) == PS_FITS)
            room += ps_node_room(moment->cluster, node, member, limit - room);
    return room;
}

void moment_group_nodes(const struct try_moment *moment, const struct ps_gang *gang,
                        struct node_group groups[STOP_COUNT])
{
    for (uint32_t node = 0; node < node_count(moment); node++) {
        struct node_group *group = &groups[stop_of(moment, node, &gang->member)];
        if (group->nodes < NAMED_EXAMPLES)
            group->examples[group->nodes] = node_name(moment, node);
        group->nodes++;
        group->free_share += ps_cluster_node(moment->cluster, node)->free_share;
    }
}

/* How many of the node's devices could each take what the member asks of one. */
static uint32_t devices_with_room(const struct try_moment *moment, uint32_t node,
                                  struct ps_request member)
{
    uint32_t least = 0, most = ps_cluster_node(moment->cluster, node)->device_count;
    while (least < most) {
        member.gpus = (uint16_t)((least + most + 1) / 2);
        if (is_past_devices(stop_of(moment, node, &member)))
            least = member.gpus;
        else
            most = member.gpus - 1U;
    }
    return least;
}

static const char *miss_by_count(const struct try_moment *moment, const struct ps_request *member)
{
    uint32_t total = 0, most = 0, best = 0;
    int64_t free_share = 0;
    for (uint32_t node = 0; node < node_count(moment); node++) {
        uint32_t devices = devices_with_room(moment, node, *member);
        total += devices;
        free_share += ps_cluster_node(moment->cluster, node)->free_share;
        if (devices > most) {
            most = devices;
            best = node;
        }
    }
    const char *state =
        member->ask == PS_ASK_WHOLE
            ? arena_format(moment->arena, "%s %sfree",
                           moment->emptied ? "would be"
                           : total > 1     ? "were"
                                           : "was",
                           total && free_share > total * PS_GPU ? "wholly " : "")
            : arena_format(moment->arena, "had room for %s",
                           describe_need(moment->arena, moment->inputs->workload, member));
    if (total == 0)
        return arena_format(moment->arena, "No GPU that it may use %s; it needs %u.", state,
                            member->gpus);
    return arena_format(moment->arena, "%s GPU%s %s, at most %u on one node (%s); it needs %u.",
                        human_count(total).text, plural(total), state, most,
                        node_name(moment, best), member->gpus);
}

struct roomiest {
    struct ps_device_state state;
    uint32_t node, device;
    int64_t total_share; /* over all eligible devices */
    bool any;            /* is eligible */
};

static int64_t room_of(const struct ps_device_state *state, const struct ps_request *member)
{
    bool by_memory = member->ask == PS_ASK_MEMORY || member->gpus == 0;
    return by_memory ? (int64_t)state->free_mib * PS_GPU + state->free_share : state->free_share;
}

static struct roomiest find_roomiest(const struct try_moment *moment,
                                     const struct ps_request *member)
{
    /* The least of requests tells a device that is barred from one that is merely too small. */
    struct ps_request least = {
        .gpus = 1, .ask = PS_ASK_FRACTION, .amount = 1, .constraint = member->constraint};
    struct roomiest best = {0};
    for (uint32_t node = 0; node < node_count(moment); node++) {
        const struct ps_node *state = ps_cluster_node(moment->cluster, node);
        if (!is_eligible(stop_of(moment, node, member)))
            continue;
        for (uint32_t device = 0; device < state->device_count; device++) {
            struct ps_device_state now = ps_node_device(state, device);
            if (ps_fleet_share(moment->fleet, now.kind->id, member) < 0 &&
                (member->ask == PS_ASK_PROFILE ||
                 ps_fleet_share(moment->fleet, now.kind->id, &least) < 0))
                continue;
            best.total_share += now.free_share;
            best.any = true;
            if (room_of(&now, member) > room_of(&best.state, member))
                best = (struct roomiest){now, node, device, best.total_share, true};
        }
    }
    return best;
}

/* Why a device with enough free would still not serve; "" if it simply has too little. */
static const char *device_obstacle(const struct try_moment *moment,
                                   const struct ps_device_state *device,
                                   const struct ps_request *member)
{
    const struct ps_kind *kind = device->kind;
    if (member->ask == PS_ASK_MEMORY && kind->spec.memory_mib == 0)
        return ", and that GPU's memory is unknown";
    if (kind->strategy == PS_UNIFIED && member->memory_mib)
        return arena_format(moment->arena, " plus %s of host memory from the same pool",
                            describe_memory(moment->arena, member->memory_mib));
    bool enough = member->ask == PS_ASK_MEMORY ? device->free_mib >= member->amount
                  : member->ask == PS_ASK_FRACTION
                      ? device->free_share >= PS_GPU / PS_PPM * member->amount
                  : member->ask == PS_ASK_WHOLE
                      ? device->free_share == PS_GPU
                      : device->free_share >= ps_fleet_share(moment->fleet, kind->id, member);
    if (!enough)
        return "";
    if (kind->strategy == PS_MIG && device->tenants)
        return ", and no legal MIG start for it was free there";
    if (device->mode == PS_BY_BUDGET && kind->strategy != PS_FRACTIONAL &&
        member->compute_ppm > device->free_compute_ppm)
        return arena_format(moment->arena, ", of which %g was free",
                            (double)device->free_compute_ppm / PS_PPM);
    if (device->mode == PS_BY_BUDGET && (member->flags & PS_IDLE_DEVICE) == PS_IDLE_DEVICE)
        return ", and under mutex it takes only an idle GPU";
    if (kind->strategy == PS_FRACTIONAL && device->tenants &&
        device->sm_sharing != ((member->flags & PS_SM_SHARING) != 0))
        return ", and that GPU's tenants use the other compute mode";
    if (kind->strategy == PS_ANY && device->tenants &&
        (device->mode == PS_BY_SLOT) != ((member->flags & PS_MODE_SHARED) != 0))
        return ", and that GPU's tenants use the other gpu_mode";
    return arena_format(moment->arena, ", which that GPU could not give under the strategy %s",
                        kind->spec.sharing);
}

static const char *miss_by_capacity(const struct try_moment *moment,
                                    const struct ps_request *member)
{
    struct arena *arena = moment->arena;
    struct roomiest best = find_roomiest(moment, member);
    const char *need =
        member->gpus ? describe_need(arena, moment->inputs->workload, member) : "no GPU";
    if (!best.any && member->ask == PS_ASK_PROFILE)
        return arena_format(arena, "No GPU that it may use offered %s.", need);
    if (!best.state.kind)
        return arena_format(arena, "No GPU that it may use had anything free; it needs %s.", need);
    const char *most = member->ask == PS_ASK_MEMORY || member->gpus == 0
                           ? describe_memory(arena, best.state.free_mib)
                           : arena_format(arena, "%.4g", best.state.free_share / (double)PS_GPU);
    return arena_format(arena, "%s %s free in all, at most %s on one (%s, GPU %u); it needs %s%s.",
                        describe_gpus(arena, best.total_share),
                        moment->emptied              ? "would be"
                        : best.total_share == PS_GPU ? "was"
                                                     : "were",
                        most, node_name(moment, best.node), best.device, need,
                        device_obstacle(moment, &best.state, member));
}

/* What kept the member off the nodes that lacked nothing else; NULL unless some rule on pods did.
 */
static const char *rules_in_the_way(const struct try_moment *moment,
                                    const struct ps_request *member)
{
    uint32_t nodes[PS_RULE_COUNT] = {0};
    for (uint32_t node = 0; node < node_count(moment); node++)
        if (stop_of(moment, node, member) == PS_INSUFFICIENT_RESOURCE)
            nodes[ps_node_rule(moment->cluster, node, member)]++;
    SCOPED(buffer) text = {0};
    for (int rule = PS_POD_CAP; rule < PS_RULE_COUNT; rule++)
        if (nodes[rule])
            buffer_format(&text, "%s%s ruled out %s", text.length ? ", and " : "",
                          describe_rule((enum ps_rule)rule), human_count(nodes[rule]).text);
    if (text.length && nodes[PS_NO_RULE])
        buffer_format(
            &text, ", and %s could not meet %s", human_count(nodes[PS_NO_RULE]).text,
            describe_extra(moment->arena, &moment->inputs->workload->extras[member->extra]));
    return arena_text(moment->arena, text.text);
}

static const char *miss_on_host(const struct try_moment *moment, const struct ps_request *member,
                                enum ps_reason reason)
{
    struct arena *arena = moment->arena;
    bool cpu = reason == PS_INSUFFICIENT_CPU;
    uint32_t nodes = 0, best = 0;
    int32_t most = -1;
    for (uint32_t node = 0; node < node_count(moment); node++) {
        if (stop_of(moment, node, member) != (int)reason)
            continue;
        const struct ps_node *state = ps_cluster_node(moment->cluster, node);
        int32_t spare = cpu ? state->free_cpu_milli : state->free_memory_mib;
        nodes++;
        if (spare > most) {
            most = spare;
            best = node;
        }
    }
    const char *lead = arena_format(arena, "%s node%s %s", human_count(nodes).text, plural(nodes),
                                    member->gpus ? "had room on the GPUs" : "could run it");
    const char *also = member->gpus ? "and" : "and had";
    const char *rules =
        reason == PS_INSUFFICIENT_RESOURCE ? rules_in_the_way(moment, member) : NULL;
    if (rules)
        return arena_format(arena, "%s %s enough CPU and memory, but %s.", lead, also, rules);
    if (reason == PS_INSUFFICIENT_RESOURCE)
        return arena_format(
            arena, "%s %s enough CPU and memory, but could not meet %s.", lead, also,
            describe_extra(arena, &moment->inputs->workload->extras[member->extra]));
    return arena_format(arena, "%s, but at most %s%s free (%s); it needs %s.", lead,
                        cpu ? describe_cores(arena, most) : describe_memory(arena, most),
                        cpu ? "" : " of host memory", node_name(moment, best),
                        cpu ? describe_cores(arena, member->cpu_milli)
                            : describe_memory(arena, member->memory_mib));
}

static const char *miss_by_constraint(const struct try_moment *moment,
                                      const struct ps_request *member, enum ps_reason reason)
{
    const struct ps_constraint *wants = &moment->inputs->workload->constraints[member->constraint];
    const char *names = describe_names(moment->arena, wants->selector);
    const char *own = split_resource_names(moment->arena, wants->selector).others;
    /* Names are tested after the vendor, so another vendor's node may seem the nearest miss. */
    if (names && (reason == PS_SELECTOR_MISMATCH || reason == PS_VENDOR_MISMATCH))
        return arena_format(moment->arena, "No node that it may use%s%s had %s%sGPUs that %s.",
                            own ? " under " : "", own ? own : "",
                            wants->vendor ? wants->vendor : "", wants->vendor ? " " : "", names);
    if (reason == PS_SELECTOR_MISMATCH)
        return wants->selector ? arena_format(moment->arena,
                                              "No node both matched %s and had only taints that "
                                              "it tolerates.",
                                              wants->selector)
                               : "Every node had a taint that it does not tolerate.";
    if (reason == PS_VENDOR_MISMATCH)
        return arena_format(moment->arena, "No node that it may use had GPUs from %s.",
                            wants->vendor);
    if (reason == PS_MODEL_MISMATCH)
        return arena_format(moment->arena, "No node that it may use had the model %s.",
                            describe_models(moment->arena, wants->models));
    return arena_format(moment->arena,
                        "No node that it may use had accelerator version %s or later.",
                        wants->min_accel_version);
}

/* The latest check at which any node stopped, which a scheduler's own refusal may not be. */
static enum ps_reason latest_stop(const struct try_moment *moment, const struct ps_request *member)
{
    int latest = PS_FITS;
    for (uint32_t node = 0; node < node_count(moment); node++) {
        int stop = stop_of(moment, node, member);
        latest = stop < STOP_OFFLINE ? MAX(stop, latest) : latest;
    }
    return (enum ps_reason)latest;
}

static const char *miss_of_gang(const struct try_moment *moment, const struct ps_gang *gang,
                                uint32_t room)
{
    struct arena *arena = moment->arena;
    const char *each =
        gang->member.gpus && gang->member.ask == PS_ASK_WHOLE
            ? arena_format(arena, " of %s", describe_gpus(arena, gang->member.gpus * PS_GPU))
            : "";
    if (room < gang->count)
        return arena_format(arena,
                            "There was room for %u of its %u members%s; all must start together.",
                            room, gang->count, each);
    if (gang->rest_count)
        return arena_format(arena,
                            "There was room for its %u member%s%s, but then not for the rest.",
                            gang->count, plural(gang->count), each);
    return "The nodes had room for it, but the scheduler's own rules kept it out.";
}

const char *moment_offline_words(const struct try_moment *moment)
{
    const struct cluster *cluster = moment->inputs->cluster;
    for (size_t n = 0; n < cluster->count; n++)
        if (cluster->facts[n].per_use)
            return "not rented, starting or offline";
    return "offline";
}

static const char *miss_by_absence(const struct try_moment *moment)
{
    return arena_format(moment->arena, "Every node that could run it was %s.",
                        moment_offline_words(moment));
}

const char *moment_nearest_miss(const struct try_moment *moment, const struct ps_gang *gang,
                                struct ps_nofit nofit)
{
    const struct ps_request *member = &gang->member;
    if (nofit.reason == PS_QUOTA_EXCEEDED)
        return moment_miss_by_quota(moment, gang);
    uint32_t room = moment_room(moment, member, gang->count);
    if (room > 0 && nofit.reason == PS_VENDOR_MISMATCH)
        return "There was room for it only on GPUs of several vendors, which one job cannot mix.";
    if (room > 0 && nofit.reason == PS_MODEL_MISMATCH)
        return "There was room for it only on GPUs of several models, which same_model forbids.";
    if (room > 0)
        return miss_of_gang(moment, gang, room);

    enum ps_reason reason = latest_stop(moment, member);
    if (reason == PS_FITS)
        return member->gpus && !ps_fleet_size(moment->fleet)->devices ? "The cluster has no GPUs."
                                                                      : miss_by_absence(moment);
    if (reason <= PS_ACCEL_VERSION_UNMET)
        return nofit.cause == PS_NEVER ? miss_by_constraint(moment, member, reason)
                                       : miss_by_absence(moment);
    if (reason == PS_INSUFFICIENT_GPU_COUNT)
        return miss_by_count(moment, member);
    return is_past_devices((int)reason) ? miss_on_host(moment, member, reason)
                                        : miss_by_capacity(moment, member);
}
