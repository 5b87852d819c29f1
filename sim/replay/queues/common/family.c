#include "replay/queues/common/family.h"

void openings_init(struct openings *openings, struct run *run)
{
    *openings = (struct openings){.run = run, .cluster = run_cluster(run)};
    for (uint32_t id = 0; id < ps_fleet_size(run_fleet(run))->kinds; id++) {
        enum ps_strategy strategy = ps_fleet_kind(run_fleet(run), id)->strategy;
        openings->on_demand_mig |= strategy == PS_MIG;
        openings->unified |= strategy == PS_UNIFIED;
    }
}

void openings_set(struct openings *openings, const uint32_t *nodes, uint32_t count)
{
    openings->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct ps_node *view = ps_cluster_node(openings->cluster, nodes[i]);
        if (view->open)
            APPEND(openings->items, openings->count, openings->capacity,
                   (struct opening){.cpu_milli = view->free_cpu_milli,
                                    .memory_mib = view->free_memory_mib,
                                    .view = view,
                                    .node = nodes[i]});
    }
}

struct family_key family_key_of(const struct run *run, uint32_t job)
{
    struct ps_gang gang = run_gang(run, job);
    const struct ps_request *request = &run_job(run, job)->request;
    uint32_t leaf = run_leaf(run, job);
    return (struct family_key){
        .request = {.gpus = request->gpus,
                    .ask = request->ask,
                    .flags = request->flags,
                    .amount = request->ask == PS_ASK_PROFILE ? request->amount : 0,
                    .constraint = request->constraint,
                    .extra = request->extra},
        .member_gpus = gang.member.gpus,
        .count = gang.count,
        .rest_gpus = gang.rest_count ? gang.rest.gpus : 0,
        .rest_count = gang.rest_count,
        .queue = run_headroom(run, leaf) == INT64_MAX ? QUEUE_ROOT : leaf};
}

/* Trials are sound where the number of members that a node takes does not depend on the policy's
 * picks, and never rises with their needs. */
struct family family_new(const struct openings *openings, const struct family_key *key)
{
    const struct ps_request *request = &key->request;
    bool has_parts = run_inputs(openings->run)->workload->extras[request->extra].part_count;
    bool picks_matter = openings->on_demand_mig || (key->member_gpus > 1 && key->count > 1);
    return (struct family){.key = *key,
                           .plain = key->count == 1 && !key->rest_count && key->queue == QUEUE_ROOT,
                           .trials_are_sound =
                               !has_parts && (request->ask == PS_ASK_WHOLE || !picks_matter)};
}

static struct ps_request with_needs(const struct family_key *key, uint32_t gpus, struct needs needs)
{
    struct ps_request request = key->request;
    request.gpus = (uint16_t)gpus;
    request.amount = needs.of[NEED_AMOUNT];
    request.cpu_milli = needs.of[NEED_CPU];
    request.memory_mib = needs.of[NEED_MEMORY];
    request.compute_ppm = needs.of[NEED_COMPUTE];
    return request;
}

static struct ps_request smallest_member(const struct family_key *key, struct needs needs)
{
    return with_needs(key, key->rest_count ? key->rest_gpus : key->member_gpus, needs);
}

bool opening_takes(const struct openings *openings, struct opening *opening,
                   const struct family *family, const struct needs *needs)
{
    if (opening->family != family || opening->members != opening->view->members) {
        struct ps_request bare = smallest_member(&family->key, (struct needs){0});
        struct ps_amounts amounts = ps_node_amounts(openings->cluster, opening->node, &bare);
        if (opening->family != family || amounts.fails < opening->amount_fails)
            opening->amount_fails = amounts.fails;
        opening->amount_fits = amounts.fits;
        opening->family = family;
        opening->members = opening->view->members;
        opening->cpu_milli = opening->view->free_cpu_milli;
        opening->memory_mib = opening->view->free_memory_mib;
        if (needs->of[NEED_CPU] > opening->cpu_milli ||
            needs->of[NEED_MEMORY] > opening->memory_mib ||
            needs->of[NEED_AMOUNT] >= opening->amount_fails)
            return false;
    }
    int32_t amount = needs->of[NEED_AMOUNT];
    if (amount > opening->amount_fits) {
        struct ps_request bare =
            smallest_member(&family->key, (struct needs){{[NEED_AMOUNT] = amount}});
        if (!ps_node_may_fit(openings->cluster, opening->node, &bare)) {
            opening->amount_fails = amount;
            return false;
        }
        opening->amount_fits = amount;
    }
    /* Compute, and host memory on a unified pool, bind together with the amount. */
    if (!needs->of[NEED_COMPUTE] && !openings->unified)
        return true;
    struct ps_request request = smallest_member(&family->key, *needs);
    return ps_node_may_fit(openings->cluster, opening->node, &request);
}

/* At most what a member with these many of the job's GPUs needs. */
static struct needs share_of(const struct family_key *key, uint32_t gpus, struct needs needs)
{
    for (int need = NEED_CPU; gpus != key->request.gpus && need <= NEED_MEMORY; need++)
        needs.of[need] = (int32_t)((int64_t)needs.of[need] * gpus / key->request.gpus);
    return needs;
}

static bool passes_trial(const struct openings *openings, struct ps_gang gang)
{
    /* Unless members take whole nodes, the room for the rest depends on where they go. */
    if (gang.member.ask != PS_ASK_WHOLE ||
        gang.member.gpus < ps_fleet_size(run_fleet(openings->run))->most_devices)
        gang.rest_count = 0;
    struct ps_booking *booking = run_trial(openings->run, openings->cluster, &gang);
    if (booking)
        ps_release(openings->cluster, booking);
    return booking != NULL;
}

static bool fits_any_node(const struct openings *openings, struct ps_request request,
                          uint32_t *hint_node)
{
    for (uint32_t nodes = ps_fleet_size(run_fleet(openings->run))->nodes; *hint_node < nodes;
         ++*hint_node)
        if (ps_node_may_fit(openings->cluster, *hint_node, &request))
            return true;
    return false;
}

bool gang_may_start(struct openings *openings, const struct family *family,
                    const struct needs *needs, uint32_t *hint_node)
{
    const struct family_key *key = &family->key;
    struct needs member = share_of(key, key->member_gpus, *needs);
    struct needs smallest = key->rest_count ? share_of(key, 0, *needs) : member;
    bool limited = key->queue != QUEUE_ROOT;
    /* Trials are dear, so they wait for the first job that is tried in vain. */
    bool on_trial = family->has_failed && family->trials_are_sound;
    if (!limited && !find_opening(openings, family, &smallest, hint_node))
        return false;
    if (!limited && !on_trial)
        return true;

    struct ps_gang gang = {.member = with_needs(key, key->member_gpus, member),
                           .rest = smallest_member(key, smallest),
                           .count = key->count,
                           .rest_count = key->rest_count};
    if (limited && run_charge(openings->run, &gang) > run_headroom(openings->run, key->queue))
        return false;
    /* A job that only its limit held back may fit on any node, freed or not. */
    if (limited && !family->trials_are_sound)
        return fits_any_node(openings, gang.rest, hint_node);
    return !on_trial || passes_trial(openings, gang);
}
