/* Divides each parent's fair share among its children. Only parents where something has changed
 * are divided again, and there only the children that ask for more than their quotas take part. */
#include "replay/queues/fair/fair_share.h"

#include <gsl/gsl_statistics_long.h>

/* What the last division of one resource knew of a queue. */
struct record {
    int64_t demand; /* the most that it could be given */

    /* As a parent. */
    int64_t whole;
    int64_t demands, within_quota; /* of all its children, and of those that do not contend */
    bool scarce;                   /* some might not have got their demands */
};

/* A contender's part in dividing its parent's share. */
struct claim {
    uint32_t place;
    int32_t priority;
    int64_t weight;
    int64_t wanted; /* beyond what it has been given */
    int64_t given;
    int64_t dropped; /* what rounding took off its last offer */
};

/* Queues are known by their places in the shares' `order`. */
struct division {
    uint64_t *stale; /* their requests have changed or, if they are parents, their fair shares */
    uint64_t *contenders[QUEUE_RESOURCES];
    struct record *records[QUEUE_RESOURCES];
    struct claim *claims, **wanting;
    long *fractions;
};

struct division *division_new(const struct shares *shares)
{
    struct division division = {.stale = bitmap_new(shares->count),
                                .claims = allocate(shares->count, sizeof(struct claim)),
                                .wanting = allocate(shares->count, sizeof(struct claim *)),
                                .fractions = allocate(shares->count, sizeof(long))};
    for (int r = 0; r < shares->resources; r++) {
        division.contenders[r] = bitmap_new(shares->count);
        division.records[r] = allocate(shares->count, sizeof(struct record));
    }
    return duplicate(&division, 1, sizeof division);
}

void division_free(struct division *division)
{
    for (int r = 0; r < QUEUE_RESOURCES; r++)
        FREE_ALL(division->contenders[r], division->records[r]);
    FREE_ALL(division->stale, division->claims, division->wanting, division->fractions, division);
}

void shares_touch(struct shares *shares, uint32_t leaf)
{
    for (uint32_t id = leaf; id != shares->root; id = shares->queues[id].parent)
        bitmap_put(shares->division->stale, shares->queues[id].place, true);
}

/* Division in 128 bits is several times as slow, and seldom needed. */
static inline int64_t part_of(int64_t amount, int64_t weight, wide weights)
{
    wide product = (wide)amount * weight;
    return product <= INT64_MAX && weights <= INT64_MAX ? (int64_t)product / (int64_t)weights
                                                        : (int64_t)(product / weights);
}

/* Divides among the claims of one priority by weight, GPUs in whole ones, and returns what is left.
 */
static int64_t divide_by_weight(struct claim **wanting, size_t count, int64_t left, int resource)
{
    for (bool again = true; again && left > 0;) {
        int64_t round = left;
        wide weights = 0;
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            weights += wanting[i]->weight;
        again = false;
        for (size_t i = 0; i < count; i++) {
            struct claim *claim = wanting[kept] = wanting[i];
            int64_t offer = part_of(round, claim->weight, weights);
            int64_t fraction = resource == QUEUE_GPUS ? offer % PS_GPU : 0;
            int64_t given = claim->wanted <= offer ? claim->wanted : offer - fraction;
            again |= claim->wanted < offer;
            claim->wanted -= given;
            claim->given += given;
            claim->dropped = claim->wanted ? fraction : 0;
            left -= given;
            kept += claim->wanted > 0;
        }
        count = kept;
    }
    return left;
}

static int64_t round_up(struct claim *claim, int64_t left)
{
    claim->given += MIN(left, PS_GPU);
    return left - MIN(left, PS_GPU);
}

/* The GPUs `left` go one each to the largest fractions dropped, and among equals to the first.
 * The last to be served may get only part of one. */
static int64_t hand_out_leftovers(struct claim *claims, size_t count, int64_t left, long *fractions)
{
    size_t takers = 0, gpus = (size_t)((left - 1) / PS_GPU + 1);
    for (size_t i = 0; i < count; i++) {
        fractions[takers] = (long)claims[i].dropped;
        takers += claims[i].dropped > 0;
    }
    int64_t least = takers >= gpus ? gsl_stats_long_select(fractions, 1, takers, takers - gpus) : 0;
    for (size_t i = 0; i < count; i++)
        if (claims[i].dropped > least)
            left = round_up(&claims[i], left);
    for (size_t i = 0; least && left && i < count; i++)
        if (claims[i].dropped == least)
            left = round_up(&claims[i], left);
    return left;
}

static size_t end_of_priority(const struct claim *claims, size_t first, size_t count)
{
    size_t end = first;
    while (end < count && claims[end].priority == claims[first].priority)
        end++;
    return end;
}

static void divide_among_claims(struct division *division, size_t count, int64_t left, int resource)
{
    struct claim *claims = division->claims;
    for (size_t first = 0, end; first < count && left > 0; first = end) {
        size_t wanting = 0;
        end = end_of_priority(claims, first, count);
        for (size_t i = first; i < end; i++)
            if (claims[i].wanted && claims[i].weight)
                division->wanting[wanting++] = &claims[i];
        left = divide_by_weight(division->wanting, wanting, left, resource);
    }
    for (size_t first = 0, end; first < count && left > 0; first = end) {
        end = end_of_priority(claims, first, count);
        left = hand_out_leftovers(claims + first, end - first, left, division->fractions);
    }
}

/* One resource of one parent, whose children have the places from `first` to below `end`. */
struct family {
    struct shares *shares;
    int resource;
    struct record *records, *parent;
    uint64_t *contenders;
    uint32_t first, end;
    bool changed; /* some child's fair share */
};

static inline struct share *queue_at(const struct family *family, uint32_t place)
{
    return &family->shares->queues[family->shares->order[place]];
}

static inline void set_fair(struct family *family, uint32_t place, int64_t fair)
{
    struct share *queue = queue_at(family, place);
    if (queue->of[family->resource].fair == fair)
        return;
    queue->of[family->resource].fair = fair;
    family->changed = true;
    if (queue->child_count)
        bitmap_put(family->shares->division->stale, place, true);
}

/* Says whether the child's demand has changed in a way that matters. One within its quota gets it,
 * whatever the others ask for. An unlimited quota is only as large as the parent's share, so that
 * child contends. */
static bool update_demand(struct family *family, uint32_t place)
{
    const struct resource_share *child = &queue_at(family, place)->of[family->resource];
    int64_t before = family->records[place].demand, demand = MIN(child->requested, child->limit);
    demand = child->weight ? demand : MIN(demand, child->quota);
    bool contends = demand > (child->quota == AMOUNT_UNLIMITED ? 0 : child->quota);
    family->records[place].demand = demand;
    family->parent->demands += demand - before;
    family->parent->within_quota +=
        (contends ? 0 : demand) - (bitmap_has(family->contenders, place) ? 0 : before);
    bitmap_put(family->contenders, place, contends);
    if (!contends)
        set_fair(family, place, demand);
    /* No offer came within a whole GPU of such a demand, so it played no part. */
    bool out_of_reach = contends && MIN(demand, before) >= child->fair + PS_GPU;
    return demand != before && !out_of_reach;
}

static void divide_among_contenders(struct family *family)
{
    struct division *division = family->shares->division;
    int64_t whole = family->parent->whole, left = whole - family->parent->within_quota;
    size_t count = 0;
    EACH_MEMBER (place, family->contenders, family->first, family->end) {
        const struct share *queue = queue_at(family, place);
        const struct resource_share *child = &queue->of[family->resource];
        int64_t demand = family->records[place].demand;
        int64_t given = MIN(demand, child->quota == AMOUNT_UNLIMITED ? whole : child->quota);
        division->claims[count++] =
            (struct claim){place, queue->priority, child->weight, demand - given, given, 0};
        left -= given;
    }
    divide_among_claims(division, count, left, family->resource);
    for (size_t i = 0; i < count; i++)
        set_fair(family, division->claims[i].place, division->claims[i].given);
}

static bool divide_among_children(struct shares *shares, const struct share *parent, int resource)
{
    struct division *division = shares->division;
    uint32_t first = shares->queues[parent->children[0]].place;
    struct record *record = &division->records[resource][parent->place];
    struct family family = {.shares = shares,
                            .resource = resource,
                            .records = division->records[resource],
                            .parent = record,
                            .contenders = division->contenders[resource],
                            .first = first,
                            .end = first + parent->child_count};
    bool differs = record->whole != parent->of[resource].fair, was_scarce = record->scarce;
    EACH_MEMBER (place, division->stale, first, family.end)
        differs |= update_demand(&family, place);
    if (!differs)
        return false;
    record->whole = parent->of[resource].fair;
    /* Each offer is rounded down by less than a unit. With that much to spare, every round meets
     * some claim, until all are met. */
    record->scarce = record->whole - record->demands < parent->child_count;
    if (record->scarce)
        divide_among_contenders(&family);
    else
        EACH_MEMBER (place, was_scarce ? family.contenders : division->stale, first, family.end)
            set_fair(&family, place, family.records[place].demand);
    return family.changed;
}

bool shares_divide(struct shares *shares, struct quantities total)
{
    uint64_t *stale = shares->division->stale;
    bool changed = false;
    for (int r = 0; r < shares->resources; r++)
        shares->queues[shares->root].of[r].fair = total.of[r];
    bitmap_put(stale, shares->queues[shares->root].place, true);
    EACH_MEMBER (place, stale, 0, shares->count) {
        const struct share *queue = &shares->queues[shares->order[place]];
        for (int r = 0; queue->child_count && r < shares->resources; r++)
            changed |= divide_among_children(shares, queue, r);
        bitmap_put(stale, place, false);
    }
    return changed;
}
