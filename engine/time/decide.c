/* Asking a policy that sees time for a node and its devices. */
#include "index/search.h"

static bool begin_decision(struct ps_cluster *cluster, const struct ps_request *asked)
{
    if (!ps_policy_ready(cluster))
        return false;
    if (cluster->placer->timed->deciding)
        cluster->placer->timed->deciding(cluster->timing->line->state, &cluster->timing->moment,
                                         asked);
    return true;
}

static bool decide(struct ps_cluster *cluster, struct ps_offer *offers, size_t count,
                   size_t *chosen)
{
    struct run_clock *line = cluster->timing->line;
    cluster->work.scores += count;
    line->failed = !cluster->placer->timed->decide(line->state, &cluster->timing->moment, offers,
                                                   count, chosen, &line->failure);
    return !line->failed && *chosen < count;
}

/* The search has room for one offer, so each is copied out of it. The copies' pointers are set
 * last, as the arrays move while they grow. */
static size_t gather_offers(struct ps_cluster *cluster, const struct ps_request *request,
                            const struct ps_request *asked)
{
    struct timing *timing = cluster->timing;
    const struct node_subset *subset = cluster->subset;
    const struct ps_offer *offer = &cluster->offer;
    uint32_t count = 0, options = 0, picks = 0;
    for (uint32_t i = 0; i < (subset ? subset->count : cluster->fleet->size.nodes); i++) {
        if (search_check(cluster, subset ? subset->ordinals[i] : i, request) != PS_FITS)
            continue;
        ps_offer_pick_fullest(&cluster->offer);
        PS_APPEND(timing->offers, count, timing->offer_capacity, *offer);
        for (uint32_t n = 0; n < offer->option_count; n++)
            PS_APPEND(timing->options, options, timing->option_capacity, offer->options[n]);
        for (uint32_t n = 0; n < offer->pick_count; n++)
            PS_APPEND(timing->picks, picks, timing->pick_capacity, offer->picks[n]);
    }
    for (uint32_t i = count; i-- > 0;) {
        struct ps_offer *copy = &timing->offers[i];
        copy->request = asked;
        copy->options = copy->option_count ? &timing->options[options -= copy->option_count] : NULL;
        copy->picks = copy->pick_count ? &timing->picks[picks -= copy->pick_count] : NULL;
    }
    return count;
}

enum ps_status ps_choose_in_time(struct ps_cluster *cluster, const struct ps_request *request,
                                 uint32_t *ordinal)
{
    struct ps_request asked = as_asked(cluster->fleet, request);
    if (!begin_decision(cluster, &asked))
        return PS_ILLEGAL_CHOICE;
    if (cluster->placer->timed->score) {
        *ordinal = cluster->search->best(cluster, request);
        return *ordinal == PS_NONE ? PS_NO_FIT : PS_PLACED;
    }

    size_t count = gather_offers(cluster, request, &asked), chosen = 0;
    if (count == 0)
        return PS_NO_FIT;
    if (!decide(cluster, cluster->timing->offers, count, &chosen))
        return PS_ILLEGAL_CHOICE;
    const struct ps_offer *winner = &cluster->timing->offers[chosen];
    *ordinal = (uint32_t)(node_of(winner->node) - cluster->nodes);
    (void)search_check(cluster, *ordinal, request);
    for (uint32_t n = 0; n < cluster->offer.pick_count; n++)
        cluster->offer.picks[n] = winner->picks[n];
    cluster->scored_ordinal = *ordinal;
    return PS_PLACED;
}

bool ps_pick_in_time(struct ps_cluster *cluster)
{
    struct ps_request asked = as_asked(cluster->fleet, cluster->offer.request);
    if (!begin_decision(cluster, &asked))
        return false;
    if (cluster->placer->timed->score) {
        search_score(cluster);
        return true;
    }
    ps_offer_pick_fullest(&cluster->offer);
    struct ps_offer lent = cluster->offer;
    lent.request = &asked;
    return decide(cluster, &lent, 1, &(size_t){0});
}
