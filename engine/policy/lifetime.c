/* Takes the placement that costs other jobs least over the time that this one will stay.
 * docs/methods/lifetime.md gives the method, and what each term contributes. */

#include "cluster/cluster.h"
#include "policy/lifetime/future.h"

/* What a job with no GPU counts for in the packing term. */
#define HOST_ONLY_GPUS 0.3

#define POINTS_PER_GPU 1e5
#define MAX_POINTS 2e9
#define LEAST_WASTE_POINTS_PER_GPU 1e4

extern const struct ps_policy ps_policy_least_waste;

/* The policy's arguments, for ablation studies. */
static const char *const left_out_by[LT_TERM_COUNT] = {
    [LT_LATER] = "no-later",       [LT_SHARING] = "no-sharing", [LT_ROOM] = "no-room",
    [LT_SCARCITY] = "no-scarcity", [LT_PACKING] = "no-packing",
};

struct lifetime {
    double counts[LT_TERM_COUNT];
    const struct ps_fleet *fleet;
    void *least_waste; /* its tables, without its fixed prices on types */
    struct lt_wants wants;
};

struct lifetime_run {
    const struct lifetime *policy;
    struct lt_history history;
    struct lt_terms terms; /* of the decision that is being made */
};

static bool prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    int left_out = setup->argument ? 0 : -1;
    while (setup->argument && strcmp(setup->argument, left_out_by[left_out]) != 0)
        if (++left_out == LT_TERM_COUNT)
            return ps_fail(error,
                           "lifetime does not know '%.80s'; drop it, or leave out a term with "
                           "no-later, no-sharing, no-room, no-scarcity or no-packing",
                           setup->argument);

    struct lifetime *policy = *state = ps_alloc(1, sizeof *policy);
    struct ps_policy_setup unpriced = *setup;
    unpriced.argument = "no-scarcity";
    PS_ENSURE(ps_policy_least_waste.prepare(&unpriced, &policy->least_waste, error));
    policy->fleet = setup->fleet;
    for (int term = 0; term < LT_TERM_COUNT; term++)
        policy->counts[term] = term != left_out;
    ps_lt_wants_init(&policy->wants, setup);
    return true;
}

static void release(void *state)
{
    struct lifetime *policy = state;
    ps_policy_least_waste.release(policy->least_waste);
    ps_lt_wants_release(&policy->wants);
    free(policy);
}

static void attach(const void *prepared, struct ps_cluster *cluster)
{
    const struct lifetime *policy = prepared;
    ps_lt_census_start(cluster, &policy->wants);
}

static bool begin(const void *prepared, const struct ps_cluster *cluster UNUSED, void **state,
                  struct ps_error *error UNUSED)
{
    struct lifetime_run *run = *state = ps_alloc(1, sizeof *run);
    run->policy = prepared;
    ps_lt_history_init(&run->history);
    return true;
}

static void started(void *state, const struct ps_moment *moment, const struct ps_booking *booking)
{
    struct lifetime_run *run = state;
    ps_lt_history_started(&run->history, &run->policy->wants,
                          ps_lt_size_of(run->policy->fleet, &booking->member), moment);
}

static void left(void *state, const struct ps_moment *moment, const struct ps_booking *booking,
                 bool finished)
{
    struct lifetime_run *run = state;
    if (finished)
        ps_lt_history_finished(&run->history, &run->policy->wants,
                               ps_lt_size_of(run->policy->fleet, &booking->member), booking->stay,
                               moment->now_ms);
}

static void deciding(void *state, const struct ps_moment *moment,
                     const struct ps_request *member UNUSED)
{
    struct lifetime_run *run = state;
    ps_lt_terms_set(&run->terms, run->policy->counts, &run->policy->wants, &run->history, moment);
}

/* What least-waste says that the offer's node loses, in GPUs. It sets the picks. */
static double waste_of(const struct lifetime_run *run, struct ps_offer *offer)
{
    return -ps_policy_least_waste.score(run->policy->least_waste, offer) /
           LEAST_WASTE_POINTS_PER_GPU;
}

static double gpu_price(const struct lifetime_run *run, const struct ps_node *node)
{
    double price = 0;
    FOR_EACH_BIT (set, run->policy->wants.types[node->type->id].sets)
        price += run->terms.set_prices[set];
    return price;
}

static double gpus_of(const struct ps_offer *offer)
{
    return (double)ps_offer_share(offer) / (double)PS_GPU;
}

/* The cost of the offer's picks, once least-waste has chosen among its options. */
static double cost_of(const struct lifetime_run *run, const struct lt_future *future,
                      struct ps_offer *offer)
{
    const struct lt_terms *terms = &run->terms;
    double waste = waste_of(run, offer), sharing = 0;
    struct ps_option taken[PS_MAX_NODE_DEVICES];
    uint32_t picks[PS_MAX_NODE_DEVICES];
    uint8_t idle_from = LT_STEPS;

    for (uint32_t i = 0; i < offer->pick_count; i++) {
        taken[i] = offer->options[offer->picks[i]];
        picks[i] = i;
        idle_from = MIN(idle_from, future->idle_from[taken[i].device]);
        if (taken[i].share < PS_GPU)
            sharing += ps_lt_sharing_cost(terms, future->busy_ms[taken[i].device]);
    }
    if (future->changes) {
        struct ps_offer later = {&future->later.view, offer->request,    taken,
                                 offer->pick_count,   offer->pick_count, picks};
        waste += terms->later * (waste_of(run, &later) - waste);
    }
    double gpus = gpus_of(offer);
    double emptiness = (double)offer->node->free_share / (double)PS_GPU /
                       MAX(run->policy->fleet->size.most_devices, 1);
    return terms->waste * waste + sharing + future->host_cost + future->device_cost[idle_from] +
           gpu_price(run, offer->node) * gpus +
           terms->packing * (offer->pick_count ? gpus : HOST_ONLY_GPUS) * emptiness;
}

static bool is_idle_like(const struct ps_node *node, uint32_t device, uint32_t other)
{
    return node_of(node)->devices[device].tenants == 0 &&
           node_of(node)->devices[other].tenants == 0 &&
           node->type->device_kinds[device] == node->type->device_kinds[other];
}

/* Tries each device in turn, since each has its own future. */
static double pick_one(const struct lifetime_run *run, const struct lt_future *future,
                       struct ps_offer *offer)
{
    double least = INFINITY;
    uint32_t tried_idle = PS_NONE;
    for (uint32_t first = 0, end; first < offer->option_count; first = end) {
        uint32_t device = offer->options[first].device, pick = 0;
        for (end = first + 1; end < offer->option_count && offer->options[end].device == device;)
            end++;
        if (tried_idle != PS_NONE && is_idle_like(offer->node, device, tried_idle))
            continue;
        if (node_of(offer->node)->devices[device].tenants == 0)
            tried_idle = device;
        struct ps_offer part = {offer->node, offer->request, &offer->options[first], end - first,
                                1,           &pick};
        double cost = cost_of(run, future, &part);
        if (cost < least) {
            least = cost;
            offer->picks[0] = first + pick;
        }
    }
    return least;
}

static int32_t score(const void *state, const struct ps_moment *moment, struct ps_offer *offer)
{
    const struct lifetime_run *run = state;
    double cost;
    if (run->terms.is_fill) {
        cost = waste_of(run, offer);
        cost += gpu_price(run, offer->node) * gpus_of(offer);
    } else {
        struct lt_future future;
        ps_lt_future_of(&future, &run->policy->wants, &run->terms, moment, offer);
        cost =
            offer->pick_count == 1 ? pick_one(run, &future, offer) : cost_of(run, &future, offer);
    }
    return (int32_t)MIN(MAX(-cost * POINTS_PER_GPU, -MAX_POINTS), MAX_POINTS);
}

static const struct ps_timed_policy timed = {.begin = begin,
                                             .end = free,
                                             .deciding = deciding,
                                             .score = score,
                                             .started = started,
                                             .left = left};

const struct ps_policy ps_policy_lifetime = {
    .abi = PS_POLICY_ABI,
    .name = "lifetime",
    .summary = "cost others least over the job's expected stay, given when tenants leave",
    .prepare = prepare,
    .release = release,
    .shortcut = &(const struct ps_shortcut){.timed = &timed, .attach = attach},
};
