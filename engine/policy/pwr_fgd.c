/* Power-aware FGD (arXiv 2412.17484): a x PWR + (1 - a) x FGD, where PWR is minus the rise in the
 * node's power, scaled from 0 to 100 over the nodes that fit. */
#include "index/fast.h"
#include "node/book.h"
#include "policy/common/scoring.h"
#include "policy/fgd/least_loss.h"

#define DEFAULT_WEIGHT 0.1

/* A node's score carries both terms to `choose`: watts x FGD_RANGE + FGD's score. */
enum { FGD_RANGE = 128, MAX_WATTS = INT32_MAX / FGD_RANGE - 1, FULL_SCORE = 100 };

struct pwr_fgd {
    void *fgd;
    int64_t weight_ppm;
};

static bool pwr_fgd_prepare(const struct ps_policy_setup *setup, void **state,
                            struct ps_error *error)
{
    double weight = DEFAULT_WEIGHT;
    if (setup->argument) {
        char *end;
        weight = strtod(setup->argument, &end);
        if (end == setup->argument || *end || !(weight >= 0 && weight <= 1))
            return ps_fail(error,
                           "pwr-fgd cannot use the weight '%.80s'; give a number from 0 to 1, "
                           "as in pwr-fgd:0.2",
                           setup->argument);
    }
    struct pwr_fgd policy = {.weight_ppm = (int64_t)(weight * PS_PPM + 0.5)};
    struct ps_policy_setup plain = *setup;
    plain.argument = NULL;
    bool prepared = ps_policy_fgd.prepare(&plain, &policy.fgd, error);
    if (prepared)
        *state = ps_clone(&policy, 1, sizeof policy);
    return prepared;
}

static int64_t added_watts(const struct ps_offer *offer)
{
    int64_t watts = ps_node_cpu_watts(offer->node, offer->request->cpu_milli) -
                    ps_node_cpu_watts(offer->node, 0);
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        struct ps_device_state device =
            ps_node_device(offer->node, offer->options[offer->picks[i]].device);
        const struct ps_model *model = device.kind->spec.model;
        if (model && device.tenants == 0)
            watts += (int64_t)model->busy_watts - model->idle_watts;
    }
    return MIN(MAX(watts, 0), MAX_WATTS);
}

static int32_t pwr_fgd_score(const void *state, struct ps_offer *offer)
{
    const struct pwr_fgd *policy = state;
    int32_t fgd = ps_policy_fgd.score(policy->fgd, offer);
    return (int32_t)added_watts(offer) * FGD_RANGE + fgd;
}

/* The rise in power is scaled between the least and the most over the nodes that fit. */
struct weighing {
    const struct pwr_fgd *policy;
    int32_t least, most;
};

static int32_t total_of(const void *context, int32_t score)
{
    const struct weighing *weighing = context;
    int32_t saved = weighing->most - score / FGD_RANGE, range = weighing->most - weighing->least;
    int32_t power = range ? saved * FULL_SCORE / range : FULL_SCORE;
    int64_t weight_ppm = weighing->policy->weight_ppm;
    return (int32_t)(weight_ppm * power + (PS_PPM - weight_ppm) * (score % FGD_RANGE));
}

static size_t pwr_fgd_choose(const void *state, const struct ps_candidate *candidates, size_t count,
                             uint64_t draw UNUSED)
{
    struct weighing weighing = {state, MAX_WATTS, 0};
    for (size_t i = 0; i < count; i++) {
        weighing.least = MIN(weighing.least, candidates[i].score / FGD_RANGE);
        weighing.most = MAX(weighing.most, candidates[i].score / FGD_RANGE);
    }

    size_t winner = 0;
    int32_t best = -1;
    for (size_t i = 0; i < count; i++) {
        int32_t total = total_of(&weighing, candidates[i].score);
        if (total > best) {
            best = total;
            winner = i;
        }
    }
    return winner;
}

/* ---- The same choice by three searches: for the least rise, the most, and the best total ---- */

/* The CPU that a node can give before another socket wakes. */
enum { AXIS_AWAKE_MILLI = AXIS_AFTER_FGD, SOCKET_MILLI = SOCKET_CORES * CORE_MILLI };

static void locate(const void *state, const struct ps_node *node, struct point *point)
{
    const struct pwr_fgd *policy = state;
    int32_t all_milli = node->type->spec->cpu_milli;
    ps_fgd_bounds.locate(policy->fgd, node, point);
    point->at[AXIS_AWAKE_MILLI] = INT32_MAX;
    if (all_milli > 0) {
        int64_t cores = ((int64_t)all_milli + CORE_MILLI - 1) / CORE_MILLI;
        int64_t asleep =
            cores - (int64_t)busy_sockets(all_milli, node->free_cpu_milli) * SOCKET_CORES;
        point->at[AXIS_AWAKE_MILLI] =
            (int32_t)MIN(node->free_cpu_milli - asleep * CORE_MILLI, INT32_MAX);
    }
}

static bool begin(const void *state, struct pool_query *query)
{
    return ps_fgd_bounds.begin(((const struct pwr_fgd *)state)->fgd, query);
}

/* On a node at these corners of a box, where the rise is the least or the most. */
static int32_t watts_at(const struct weighing *weighing, const struct pool_query *query,
                        int32_t free_share, int32_t awake_milli)
{
    const struct ps_mix *mix = weighing->policy->fgd;
    int64_t beyond = MAX((int64_t)query->request->cpu_milli - awake_milli, 0);
    int64_t watts =
        (beyond + SOCKET_MILLI - 1) / SOCKET_MILLI * (SOCKET_BUSY_WATTS - SOCKET_IDLE_WATTS);
    if (query->picks && MAX(free_share, query->least_share) == PS_GPU)
        watts += (int64_t)query->picks * mix->pools[query->pool].plain->kind->waking_watts;
    return (int32_t)MIN(watts, MAX_WATTS);
}

static bool watts_are_known(const struct weighing *weighing, const struct pool_query *query,
                            const struct point *high)
{
    const struct ps_mix *mix = weighing->policy->fgd;
    return query->picks == 0 ||
           (!high->at[AXIS_ODD] && has_least_loss(mix, query->pool, query->request) &&
            mix->pools[query->pool].plain->kind->waking_watts >= 0);
}

static int32_t watts_of(const void *context UNUSED, int32_t score)
{
    return score / FGD_RANGE;
}

static int32_t most_watts(const void *context, const struct pool_query *query,
                          const struct point *low, const struct point *high)
{
    return watts_are_known(context, query, high)
               ? watts_at(context, query, high->at[AXIS_FREE], low->at[AXIS_AWAKE_MILLI])
               : MAX_WATTS;
}

static int32_t thrift_of(const void *context, int32_t score)
{
    return -watts_of(context, score);
}

static int32_t most_thrift(const void *context, const struct pool_query *query,
                           const struct point *low, const struct point *high)
{
    return watts_are_known(context, query, high)
               ? -watts_at(context, query, low->at[AXIS_FREE], high->at[AXIS_AWAKE_MILLI])
               : 0;
}

static int32_t most_total(const void *context, const struct pool_query *query,
                          const struct point *low, const struct point *high)
{
    const struct weighing *weighing = context;
    int32_t watts = -most_thrift(context, query, low, high);
    return total_of(weighing, MIN(MAX(watts, weighing->least), weighing->most) * FGD_RANGE +
                                  ps_fgd_bounds.bound(weighing->policy->fgd, query, low, high));
}

static bool search(struct fast *fast, const struct ps_request *request, struct objective objective,
                   packed_score_t *best)
{
    for (uint32_t pool = 0; pool < fast->cluster->fleet->pool_count; pool++)
        if (!ps_tree_search_pool(fast, pool, request, &objective, best))
            return false;
    return true;
}

static bool find_winner(struct fast *fast, const struct ps_request *request, uint32_t *ordinal)
{
    struct weighing weighing = {.policy = fast->cluster->placer->state};
    packed_score_t most = 0, thriftiest = 0, best = 0;
    if (!search(fast, request, (struct objective){&weighing, most_watts, watts_of, true}, &most))
        return false;
    if (most) {
        search(fast, request, (struct objective){&weighing, most_thrift, thrift_of, true},
               &thriftiest);
        weighing.most = unpack_score(most);
        weighing.least = -unpack_score(thriftiest);
        search(fast, request, (struct objective){&weighing, most_total, total_of, false}, &best);
    }
    *ordinal = packed_ordinal(best);
    return true;
}

static const struct ps_bounds bounds = {.by_device = true,
                                        .locate = locate,
                                        .begin = begin,
                                        .weights = {[AXIS_FREE] = 4,
                                                    [AXIS_CPU] = 3,
                                                    [AXIS_MEMORY] = -3,
                                                    [AXIS_ODD] = 40,
                                                    [AXIS_AWAKE_MILLI] = NEVER_SPLIT}};

const struct ps_policy ps_policy_pwr_fgd = {
    .abi = PS_POLICY_ABI,
    .name = "pwr-fgd",
    .summary = "fgd, weighed against the rise in power; pwr-fgd:0.1 gives power's weight",
    .prepare = pwr_fgd_prepare,
    .release = free,
    .score = pwr_fgd_score,
    .choose = pwr_fgd_choose,
    .shortcut = &(const struct ps_shortcut){.bounds = &bounds, .find_winner = find_winner},
};
