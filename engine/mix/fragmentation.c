/* FGD's fragmentation of a node, before and after a placement. "Usable" is free share summed over
 * the typical shapes that could use it, by their weights. */
#include "cluster/cluster.h"
#include "mix/plain.h"
#include "node/book.h"

/* The CPU left on a node, and its level among the shapes' needs. */
struct cpu_left {
    int32_t milli;
    uint32_t level;
};

/* One device as an option would leave it. */
struct altered {
    uint32_t index;
    int32_t free_share;
    struct device device;
};

static struct cpu_left cpu_left(const struct ps_mix *mix, const struct node *node, int32_t taken)
{
    int32_t milli = cpu_after(node->view.free_cpu_milli, taken);
    return (struct cpu_left){.milli = milli, .level = thresholds_level(&mix->cpus, milli)};
}

/* Could something besides its free share keep a shape off the device? */
static bool is_particular(const struct kind *kind, const struct device *device)
{
    const struct ps_quirks *quirks = &kind->info.spec.quirks;
    return device->sm_sharing || (kind->info.strategy == PS_ANY && device->mode == PS_BY_SLOT) ||
           (quirks->max_tenants && device->tenants >= (uint32_t)quirks->max_tenants) ||
           (quirks->compute_strict && device->compute_ppm == PS_PPM);
}

static int64_t device_usable(const struct ps_mix *mix, const struct fit_weights *fit_weights,
                             const struct device *device, int32_t free_share, struct cpu_left cpu)
{
    if (fit_weights->grading == BY_SLICES)
        return (int64_t)free_share * fit_weights_row(fit_weights, cpu.level)[device->slices];
    if (fit_weights->grading == BY_FREE_SHARE && !is_particular(fit_weights->kind, device))
        return (int64_t)free_share *
               fit_weights_row(fit_weights,
                               cpu.level)[thresholds_level(&fit_weights->shares, free_share)];

    int64_t weight = 0;
    for (uint32_t i = 0; free_share > 0 && i < fit_weights->shape_count; i++) {
        const struct ps_shape *shape = &mix->typical[fit_weights->shapes[i]];
        if (shape->request.cpu_milli <= cpu.milli &&
            device_takes(fit_weights->kind, device, &shape->request))
            weight += (int64_t)shape->weight;
    }
    return free_share * weight;
}

static int64_t narrow_usable(const struct ps_mix *mix, const struct node *node, struct cpu_left cpu)
{
    const struct type *type = type_of(node);
    int64_t usable = 0;
    for (uint32_t r = 0; r < type->run_count; r++) {
        const struct device_run *run = &type->runs[r];
        const struct fit_weights *fit_weights = mix->tally_fit_weights[run->tally];
        for (uint32_t i = run->first; i < run->first + run->count; i++)
            usable +=
                device_usable(mix, fit_weights, &node->devices[i], node->view.device_free[i], cpu);
    }
    return usable;
}

static int64_t wide_shape_usable(const struct node *node, const struct altered *altered,
                                 const struct ps_request *request)
{
    int64_t usable = 0;
    uint32_t able = 0;
    for (uint32_t i = 0; i < node->view.device_count; i++) {
        const struct kind *kind = run_of(node, i)->kind;
        bool is_altered = altered && altered->index == i;
        const struct device *device = is_altered ? &altered->device : &node->devices[i];
        if (kind_allowed(type_of(node)->fleet, kind->info.id, request) &&
            device_takes(kind, device, request)) {
            usable += is_altered ? altered->free_share : node->view.device_free[i];
            able += request->flags & PS_UNITS ? ps_device_units(kind, *device, request) : 1;
        }
    }
    return able >= request->gpus ? usable : 0;
}

/* `altered`, if there is one, stands in for that device of the node. */
static int64_t wide_usable(const struct ps_mix *mix, const struct node *node,
                           const struct altered *altered, struct cpu_left cpu)
{
    const struct pool_mix *pool = &mix->pools[type_of(node)->pool];
    uint32_t idle =
        node->view.idle_devices - (altered && node->devices[altered->index].tenants == 0);
    int64_t usable = whole_usable(pool, cpu.level, idle);
    for (uint32_t i = 0; i < pool->other_wide_count; i++) {
        const struct ps_shape *shape = pool->other_wide[i];
        if (shape->request.cpu_milli <= cpu.milli)
            usable += (int64_t)shape->weight * wide_shape_usable(node, altered, &shape->request);
    }
    return usable;
}

static int64_t fragmentation(const struct ps_mix *mix, const struct node *node, int32_t cpu_taken)
{
    struct cpu_left cpu = cpu_left(mix, node, cpu_taken);
    return node->view.free_share * mix->total_weight - narrow_usable(mix, node, cpu) -
           wide_usable(mix, node, NULL, cpu);
}

static struct altered alter(const struct ps_offer *offer, const struct ps_option *option)
{
    const struct node *node = node_of(offer->node);
    const struct kind *kind = run_of(node, option->device)->kind;
    struct altered altered = {.index = option->device, .device = node->devices[option->device]};
    struct ps_hold hold = {
        .allocated = option->share, .slot = option->slot, .profile = option->profile};
    device_book(kind, &altered.device, offer->request, &hold, 1);
    altered.free_share = kind->strategy->free_share(kind, &altered.device);
    return altered;
}

void ps_mix_changes(const struct ps_mix *mix, const struct ps_offer *offer, int64_t *changes)
{
    const struct node *node = node_of(offer->node);
    struct cpu_left before = cpu_left(mix, node, 0);
    struct cpu_left after = cpu_left(mix, node, offer->request->cpu_milli);
    int64_t lost = wide_usable(mix, node, NULL, before);
    if (before.level != after.level)
        lost += narrow_usable(mix, node, before) - narrow_usable(mix, node, after);

    for (uint32_t i = 0; i < offer->option_count; i++) {
        uint32_t index = offer->options[i].device;
        const struct fit_weights *fit_weights = mix->tally_fit_weights[run_of(node, index)->tally];
        int32_t free_share = node->view.device_free[index];
        struct altered altered = alter(offer, &offer->options[i]);
        changes[i] = (altered.free_share - free_share) * mix->total_weight + lost +
                     device_usable(mix, fit_weights, &node->devices[index], free_share, after) -
                     device_usable(mix, fit_weights, &altered.device, altered.free_share, after) -
                     wide_usable(mix, node, &altered, after);
    }
}

int64_t ps_mix_change(const struct ps_mix *mix, const struct ps_offer *offer)
{
    const struct node *node = node_of(offer->node);
    if (offer->pick_count == 1) {
        struct ps_offer narrowed = *offer;
        int64_t change = 0;
        narrowed.options = &offer->options[offer->picks[0]];
        narrowed.option_count = 1;
        ps_mix_changes(mix, &narrowed, &change);
        return change;
    }
    struct device devices[PS_MAX_NODE_DEVICES];
    int32_t device_free[PS_MAX_NODE_DEVICES];
    struct node after = *node;
    if (offer->pick_count > 0) {
        after.devices = memcpy(devices, node->devices, node->view.device_count * sizeof *devices);
        after.view.device_free = memcpy(device_free, node->view.device_free,
                                        node->view.device_count * sizeof *device_free);
    }
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        struct ps_hold hold = hold_for(node, offer->request, &offer->options[offer->picks[i]]);
        node_book_device(&after, offer->request, &hold, 1);
    }
    return fragmentation(mix, &after, offer->request->cpu_milli) - fragmentation(mix, node, 0);
}

static double in_gpus(const struct ps_mix *mix, int64_t weighted_share)
{
    return (double)weighted_share / (double)(mix->total_weight * PS_GPU);
}

double ps_mix_before(const struct ps_mix *mix, const struct ps_offer *offer)
{
    return in_gpus(mix, fragmentation(mix, node_of(offer->node), 0));
}

double ps_mix_after(const struct ps_mix *mix, const struct ps_offer *offer)
{
    return in_gpus(mix, fragmentation(mix, node_of(offer->node), 0) + ps_mix_change(mix, offer));
}

double ps_cluster_fgd_fragmentation(const struct ps_cluster *cluster)
{
    const struct ps_mix *mix = cluster->placer->mix;
    double sum = 0;
    for (uint32_t rank = 0; rank < cluster->fleet->size.nodes; rank++) {
        const struct node *node = &cluster->nodes[rank];
        if (!node->view.open || node->view.free_share == 0)
            continue;
        struct plain_node plain;
        ps_plain_node(mix, node, &plain);
        sum +=
            in_gpus(mix, plain.is_plain ? node->view.free_share * mix->total_weight - plain.usable
                                        : fragmentation(mix, node, 0));
    }
    return sum;
}
