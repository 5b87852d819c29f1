#include "mix/plain.h"

/* False if there are too many. */
static bool find_parts(const struct ps_node *view, const struct takers *takers,
                       struct plain_node *plain)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < view->device_count && count <= MOST_PLAIN_PARTS; i++) {
        plain->parts[count] = view->device_free[i];
        count += (uint32_t)(view->device_free[i] - 1) < PS_GPU - 1;
    }
    if (count > MOST_PLAIN_PARTS)
        return false;
    plain->parts[count] = 0;
    for (uint32_t i = 1; i < count; i++) {
        for (uint32_t j = i; j > 0; j--) {
            int32_t larger = MOST(plain->parts[j - 1], plain->parts[j]);
            plain->parts[j] = LEAST(plain->parts[j - 1], plain->parts[j]);
            plain->parts[j - 1] = larger;
        }
    }
    for (uint32_t i = 0; plain->parts[i] >= takers->shares.rungs[0] && i < count; i++) {
        plain->part_levels[i] = (uint16_t)ladder_level(&takers->shares, plain->parts[i]);
        plain->useful_parts++;
    }
    return true;
}

void ps_plain_node(const struct ps_mix *mix, const struct node *node, struct plain_node *plain)
{
    const struct ps_node *view = &node->view;
    *plain = (struct plain_node){.cpu_milli = view->free_cpu_milli,
                                 .pool = type_of(node)->pool,
                                 .idle = (uint16_t)view->idle_devices};
    const struct pool_mix *pool = &mix->pools[plain->pool];
    if (!pool->plain || node->odd_holds)
        return;
    if (view->free_share != view->idle_devices * PS_GPU && !find_parts(view, pool->plain, plain))
        return;
    uint32_t level = ladder_level(&mix->cpus, view->free_cpu_milli);
    plain->usable = plain_idle_usable(pool, level, plain->idle) +
                    plain_parts_usable(plain, takers_row(pool->plain, level));
    plain->is_plain = true;
}

int32_t ps_plain_score(const struct ps_mix *mix, const struct plain_node *node,
                       const struct plain_ask *ask, struct ps_offer *offer)
{
    struct plain_basis basis = plain_basis(mix, node, ask);
    int64_t opening = plain_opening_change(&basis, node, ask);
    if (ask->share >= PS_GPU) {
        for (uint32_t i = 0; i < offer->pick_count; i++)
            offer->picks[i] = i;
        return fgd_score_of(mix, opening);
    }
    uint32_t best =
        0; /* the score, then the option inverted, so that the first among equals wins */
    uint32_t opening_score = (uint32_t)fgd_score_of(mix, opening);
    for (uint32_t i = 0; i < offer->option_count; i++) {
        int32_t part = offer->node->device_free[offer->options[i].device];
        uint32_t score =
            part == PS_GPU
                ? opening_score
                : (uint32_t)fgd_score_of(
                      mix, plain_joining_change(&basis, node, ask, part,
                                                ladder_level(&ask->takers->shares, part)));
        best = MOST(best, score << 16 | (UINT16_MAX - i));
    }
    offer->picks[0] = UINT16_MAX - (best & UINT16_MAX);
    return (int32_t)(best >> 16);
}
