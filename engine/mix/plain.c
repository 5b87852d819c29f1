#include "mix/plain.h"

/* False if there are too many. */
static bool find_parts(const struct ps_node *view, const struct fit_weights *fit_weights,
                       struct plain_node *plain)
{
    size_t count = 0;
    for (uint32_t i = 0; i < view->device_count; i++) {
        plain->parts[count] = view->device_free[i];
        count += (uint32_t)(view->device_free[i] - 1) < PS_GPU - 1;
        if (count > MAX_PLAIN_PARTS)
            return false;
    }
    plain->parts[count] = 0;
    for (uint32_t i = 1; i < count; i++) {
        for (uint32_t j = i; j > 0; j--) {
            int32_t larger = MAX(plain->parts[j - 1], plain->parts[j]);
            plain->parts[j] = MIN(plain->parts[j - 1], plain->parts[j]);
            plain->parts[j - 1] = larger;
        }
    }
    for (uint32_t i = 0; plain->parts[i] >= fit_weights->shares.values[0] && i < count; i++) {
        plain->part_levels[i] = (uint8_t)thresholds_at_most(&fit_weights->shares, plain->parts[i]);
        plain->useful_parts++;
    }
    return true;
}

void ps_plain_node(const struct ps_mix *mix, const struct node *node, struct plain_node *plain)
{
    const struct ps_node *view = &node->view;
    uint32_t id = type_of(node)->pool;
    *plain = (struct plain_node){.cpu_milli = MIN(view->free_cpu_milli, INT32_MAX - 1),
                                 .pool = (uint16_t)MIN(id, UINT16_MAX),
                                 .idle = (uint16_t)view->idle_devices};
    const struct pool_mix *pool = mix->pools[id].twin;
    if (!pool || node->constraining_holds || view->idle_devices >= IDLE_COLUMNS)
        return;
    plain->is_plain =
        view->free_share == view->idle_devices * PS_GPU || find_parts(view, pool->plain, plain);
    if (plain->idle == 0 && plain->useful_parts == 0)
        return;
    uint32_t level = thresholds_at_most(&mix->cpus, plain->cpu_milli);
    plain->usable = pool->idle_usable[level * IDLE_COLUMNS + plain->idle] +
                    plain_parts_usable(plain, fit_weights_row(pool->plain, level));
}

int32_t ps_plain_pick_part(const struct ps_mix *mix, const struct plain_node *node,
                           const struct plain_ask *ask, struct ps_offer *offer)
{
    struct plain_basis basis = plain_basis(mix, node, ask);
    int32_t opening = node->idle ? fgd_score_of(mix, plain_opening_change(&basis, node, ask)) : 0;
    uint32_t best =
        0; /* the score, then the option inverted, so that the first among equals wins */
    for (uint32_t i = 0; i < offer->option_count; i++) {
        int32_t part = MAX(offer->node->device_free[offer->options[i].device], ask->share);
        uint32_t score =
            (uint32_t)(part == PS_GPU
                           ? opening
                           : fgd_score_of(
                                 mix, plain_joining_change(&basis, node, ask, part,
                                                           thresholds_at_most(ask->shares, part))));
        best = MAX(best, score << 16 | (UINT16_MAX - i));
    }
    offer->picks[0] = UINT16_MAX - (best & UINT16_MAX);
    return (int32_t)(best >> 16);
}

/* The first device that earns the estimate, or the device count. */
static uint32_t first_to_earn(const struct ps_mix *mix, const struct plain_node *node,
                              const struct plain_ask *ask, int32_t estimate,
                              const struct ps_node *view)
{
    struct plain_basis basis = plain_basis(mix, node, ask);
    int64_t most_change = mix->scale.most_change[estimate];
    uint32_t device = 0;
    for (; device < view->device_count; device++) {
        int32_t part = view->device_free[device];
        if (part >= ask->share &&
            (part == PS_GPU
                 ? plain_opening_change(&basis, node, ask)
                 : plain_joining_change(&basis, node, ask, part,
                                        thresholds_at_most(ask->shares, part))) <= most_change)
            break;
    }
    return device;
}

bool ps_plain_narrow_offer(const struct ps_mix *mix, const struct plain_node *node,
                           const struct plain_ask *ask, int32_t estimate, struct ps_offer *offer)
{
    const struct ps_node *view = offer->node;
    struct ps_option *options = (struct ps_option *)offer->options;
    offer->option_count = offer->pick_count = ask->gpus;
    if (ask->need != NEEDS_PART) {
        for (uint32_t found = 0, device = 0; found < ask->gpus; found++, device++) {
            while (view->device_free[device] != PS_GPU)
                device++;
            options[found] = plain_option(device, PS_GPU);
            offer->picks[found] = found;
        }
        return true;
    }
    uint32_t device = first_to_earn(mix, node, ask, estimate, view);
    options[0] = plain_option(device, ask->share);
    offer->picks[0] = 0;
    /* Shares are rounded, so an exact fit may not be one. */
    return device < view->device_count &&
           (view->device_free[device] > ask->share ||
            device_takes(ask->fit_weights->kind, &node_of(view)->devices[device], offer->request));
}
