/* Questions about a cluster that change nothing: what fits, why not, and what is wasted. */
#include "cluster/cluster.h"
#include "index/search.h"
#include "pods/state.h"

/* Shares of memory requests are rounded down, by less than this part of a device. */
#define SHARE_SLACK 1e-7

static const struct node *node_with_id(const struct ps_cluster *cluster, uint32_t id)
{
    return &cluster->nodes[cluster->ordinals[id]];
}

/* Would the eligible devices hold the gang, if their free shares could be poured together? */
static bool free_shares_add_up(const struct ps_cluster *cluster, const struct ps_gang *gang)
{
    const struct ps_fleet *fleet = cluster->fleet;
    const struct ps_request *request = &gang->member;
    double wanted =
        (double)gang->count * request->gpus + (double)gang->rest_count * gang->rest.gpus;
    if (has_parts(fleet, request)) {
        struct ps_request alone = *request;
        alone.extra = 0;
        wanted *= (double)ps_fleet_demand(fleet, request) / (double)ps_fleet_demand(fleet, &alone);
    }
    double held = 0;
    for (uint32_t p = 0; p < fleet->pool_count; p++) {
        const struct node_pool *pool = &fleet->pools[p];
        uint32_t end =
            pool_gate(fleet, p, request) == PS_FITS ? pool->first_tally + pool->tally_count : 0;
        for (uint32_t t = pool->first_tally; t < end; t++) {
            int64_t share = ps_fleet_share(fleet, fleet->tally_kinds[t], request);
            held += share > 0 ? (double)cluster->tallies[t] / (double)share : 0;
            if (held >= wanted * (1 - SHARE_SLACK))
                return true;
        }
    }
    return false;
}

struct ps_nofit ps_explain(const struct ps_cluster *cluster, const struct ps_gang *gang,
                           enum ps_reason reason)
{
    bool known_to_fit = cluster->has_fitted && is_single(gang) && !may_mix(cluster->fleet, gang);
    enum ps_reason when_empty = known_to_fit ? PS_FITS : ps_fleet_check(cluster->fleet, gang);
    if (when_empty != PS_FITS)
        return (struct ps_nofit){.reason = when_empty, .cause = PS_NEVER};
    struct ps_nofit nofit = {.reason = reason, .cause = PS_FULL};
    if (gang->member.gpus > 0 && reason >= PS_INSUFFICIENT_CPU)
        nofit.cause = PS_STRANDED;
    else if (gang->member.gpus > 0 && free_shares_add_up(cluster, gang))
        nofit.cause = PS_FRAGMENTED;
    return nofit;
}

enum ps_reason ps_node_check(const struct ps_cluster *cluster, uint32_t node,
                             const struct ps_request *request)
{
    struct ps_offer offer;
    enum ps_reason reason =
        ps_open_node_offer(node_with_id(cluster, node), request, &cluster->workspace, &offer);
    return reason == PS_FITS && !room_by_rules(cluster, node, request) ? PS_INSUFFICIENT_RESOURCE
                                                                       : reason;
}

bool ps_node_may_fit(const struct ps_cluster *cluster, uint32_t node,
                     const struct ps_request *least)
{
    const struct node *checked = node_with_id(cluster, node);
    const struct type *type = type_of(checked);
    if (!checked->view.open || host_check(checked, least, false) != PS_FITS ||
        type_gate(type, least) != PS_FITS)
        return false;

    if (may_repeat_device(type, least))
        return ps_node_has_units(checked, least);
    uint32_t wanted = draws_on_pool(type, least) ? 1 : least->gpus;
    uint32_t found = 0;
    for (uint32_t r = 0; found < wanted && r < type->run_count; r++) {
        const struct device_run *run = &type->runs[r];
        if (!kind_allowed(cluster->fleet, run->kind->info.id, least))
            continue;
        if (run->kind->info.strategy != PS_MIG) {
            found += run_options(run, checked, least, cluster->workspace.options);
            continue;
        }
        for (uint32_t i = 0; found < wanted && i < run->count; i++)
            found += ps_mig_may_hold(run->kind, &checked->devices[run->first + i], least);
    }
    return found >= wanted;
}

struct ps_amounts ps_node_amounts(const struct ps_cluster *cluster, uint32_t node,
                                  const struct ps_request *request)
{
    const struct node *checked = node_with_id(cluster, node);
    const struct type *type = type_of(checked);
    const struct kind *kind = type->run_count == 1 ? type->runs[0].kind : NULL;
    if (!kind || !is_plainly_shared(checked, kind, request) ||
        kind->info.spec.quirks.budget_steps || request->gpus != 1 || request->extra ||
        (request->ask != PS_ASK_MEMORY && request->ask != PS_ASK_FRACTION))
        return (struct ps_amounts){.fits = -1, .fails = INT64_MAX};
    int64_t whole = request->ask == PS_ASK_MEMORY ? kind->usable_mib : PS_PPM;
    if (!checked->view.open || is_at_pod_cap(checked) || type_gate(type, request) != PS_FITS ||
        !kind_allowed(cluster->fleet, kind->info.id, request))
        return (struct ps_amounts){.fits = -1, .fails = 0};

    int32_t most = 0;
    for (uint32_t i = 0; i < checked->view.device_count; i++)
        most = MAX(most, checked->view.device_free[i]);
    /* The share was rounded down, by less than one unit. */
    return (struct ps_amounts){.fits = whole ? most * whole / PS_GPU : -1,
                               .fails = MAX(((int64_t)most + 1) * whole - 1, 0) / PS_GPU + 1};
}

bool ps_cluster_may_fit(struct ps_cluster *cluster, const struct ps_request *least, uint32_t *node)
{
    *node = search_for(cluster, least)->any(cluster, least);
    return *node != PS_NONE;
}

uint32_t ps_node_room(const struct ps_cluster *cluster, uint32_t node,
                      const struct ps_request *request, uint32_t limit)
{
    if (ps_node_check(cluster, node, request) != PS_FITS)
        return 0;
    struct node clone = ps_node_clone(node_with_id(cluster, node));
    enum ps_reason stop = PS_FITS;
    uint32_t allowed = room_by_rules(cluster, node, request);
    uint32_t members =
        ps_node_fill(&clone, request, MIN(limit, allowed), ps_offer_pick_fullest, &stop);
    ps_node_release_clone(&clone);
    return members;
}

/* Why a device with free capacity cannot take the request. */
static enum ps_waste device_waste(const struct node *node, uint32_t device,
                                  const struct ps_request *request)
{
    const struct kind *kind = run_of(node, device)->kind;
    if (!kind_allowed(type_of(node)->fleet, kind->info.id, request))
        return PS_WASTE_CONSTRAINT;
    if (kind->profile_count == 0)
        return PS_WASTE_DEVICE;
    for (uint32_t profile = 0; profile < kind->profile_count; profile++)
        if (mig_share(kind, profile) <= node->view.device_free[device] &&
            ps_mig_holds(kind, profile, request))
            return PS_WASTE_GEOMETRY;
    return PS_WASTE_DEVICE;
}

void ps_node_waste(const struct ps_cluster *cluster, uint32_t node,
                   const struct ps_request *request, int64_t waste[PS_WASTE_KINDS])
{
    const struct node *checked = node_with_id(cluster, node);
    const struct ps_node *view = &checked->view;
    if (!view->open || view->free_share == 0)
        return;
    if (type_gate(type_of(checked), request) != PS_FITS) {
        waste[PS_WASTE_CONSTRAINT] += view->free_share;
        return;
    }

    const struct ps_option *option = cluster->workspace.options;
    const struct ps_option *end =
        option + ps_node_options(checked, request, cluster->workspace.options);
    int64_t usable = 0;
    uint32_t able = 0;
    for (uint32_t device = 0; device < view->device_count; device++) {
        if (option < end && option->device == device) {
            usable += view->device_free[device];
            able++;
        } else if (view->device_free[device] > 0) {
            waste[device_waste(checked, device, request)] += view->device_free[device];
        }
        while (option < end && option->device == device)
            option++;
    }

    enum ps_reason reason = PS_INSUFFICIENT_GPU_COUNT;
    bool repeats = may_repeat_device(type_of(checked), request);
    struct ps_offer offer;
    /* The rules between pods are left out, as a node's waste must follow from that node alone. */
    if (able >= request->gpus || repeats)
        reason = request->extra || repeats
                     ? ps_node_offer(checked, request, &cluster->workspace, &offer)
                     : host_check(checked, request, false);
    if (reason != PS_FITS)
        waste[reason >= PS_INSUFFICIENT_CPU ? PS_WASTE_HOST : PS_WASTE_COUNT] += usable;
}
