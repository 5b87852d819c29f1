/* HAMi scores nodes and devices alike by the sum of their used parts of slots, compute and memory.
 * It packs nodes and spreads over devices, unless a request's hints say otherwise. */
#include "policy/common/placer.h"

extern const struct ps_policy ps_policy_kube_default;

enum { DEFAULT_SLOTS = 10, SCALE = 1 << 24, FULL = 3 * SCALE }; /* HAMi's own scores have 24 bits */

struct hami_part {
    int64_t used, total;
};

struct hami_usage {
    struct hami_part slots, compute, memory;
};

/* `more_share` is counted as if it were booked too. */
static void add_device(struct hami_usage *usage, const struct ps_node *node, uint32_t device,
                       int64_t more_share)
{
    struct ps_device_state state = ps_node_device(node, device);
    const struct ps_device_spec *spec = &state.kind->spec;
    int64_t mib = spec->memory_mib ? spec->memory_mib : 100;

    usage->slots.used += state.tenants;
    usage->slots.total += spec->quirks.max_tenants ? spec->quirks.max_tenants : DEFAULT_SLOTS;
    if (state.mode == PS_BY_BUDGET)
        usage->compute.used += PS_PPM - state.free_compute_ppm;
    usage->compute.total += PS_PPM;
    usage->memory.used += ((PS_GPU - state.free_share + more_share) * mib + PS_GPU / 2) / PS_GPU;
    usage->memory.total += mib;
}

static int32_t fullness(const struct hami_usage *usage)
{
    double sum = (double)usage->slots.used / (double)usage->slots.total +
                 (double)usage->compute.used / (double)usage->compute.total +
                 (double)usage->memory.used / (double)usage->memory.total;
    return sum < 3 ? (int32_t)(sum * SCALE + 0.5) : FULL; /* other strategies have more slots */
}

/* A device is scored with the request on it. */
static int64_t rank_device(const void *context UNUSED, const struct ps_offer *offer,
                           const struct ps_option *option)
{
    struct hami_usage usage = {.slots.used = 1, .compute.used = offer->request->compute_ppm};
    add_device(&usage, offer->node, option->device, option->share);
    return offer->request->flags & PS_HINT_DEVICE_PACK ? fullness(&usage) : -fullness(&usage);
}

/* A node is scored as it stands. */
static int32_t node_fullness(const struct ps_node *node)
{
    struct hami_usage usage = {0};
    for (uint32_t device = 0; device < node->device_count; device++)
        add_device(&usage, node, device, 0);
    return node->device_count ? fullness(&usage) : 0;
}

static int32_t score(const void *state, struct ps_offer *offer)
{
    if (offer->request->gpus == 0)
        return ps_policy_kube_default.score(state, offer);
    int32_t used = node_fullness(offer->node);
    return offer->request->flags & PS_HINT_NODE_SPREAD ? -used : used;
}

static void settle(const void *state UNUSED, struct ps_offer *offer, uint64_t draw UNUSED)
{
    if (offer->request->gpus)
        ps_offer_pick_by(offer, rank_device, NULL);
}

static int32_t key(const void *state UNUSED, const struct ps_node *node)
{
    return FULL - node_fullness(node);
}

static int64_t ceiling(const void *state UNUSED, const struct pool_query *query)
{
    return query->request->gpus ? FULL : 2 * FULL;
}

static const struct ps_ranking ranking = {.key = key, .most_key = FULL, .ceiling = ceiling};

static void locate(const void *state, const struct ps_node *node, struct point *point)
{
    ps_policy_kube_default.shortcut->bounds->locate(state, node, point);
}

static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high)
{
    if (query->request->gpus == 0)
        return ps_policy_kube_default.shortcut->bounds->bound(state, query, low, high);
    return query->request->flags & PS_HINT_NODE_SPREAD ? high->at[AXIS_KEY] - FULL : FULL;
}

static const struct ps_bounds bounds = {.locate = locate, .bound = bound, .weights[AXIS_KEY] = 3};

const struct ps_policy ps_policy_hami = {
    .abi = PS_POLICY_ABI,
    .name = "hami",
    .summary = "HAMi: the fullest node by slots, compute and memory, then its emptiest GPU",
    .score = score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking, .bounds = &bounds},
    .settle = settle,
};
