#include "replay/queues/fair/fair_share.h"

__extension__ typedef __int128 wide;

/* KAI weighs a queue with no share as if it had this much. */
#define KAI_LEAST_ENTITLEMENT (PS_GPU / 1000)

/* A queue's part in dividing its parent's share. */
struct claim {
    uint32_t queue;
    int32_t priority;
    int64_t wanted; /* beyond what it has been given */
    int64_t given;
    int64_t dropped; /* what rounding took off its last offer */
};

static int by_priority_then_dropped(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return THEN(ORDER(b->priority, a->priority),
                THEN(ORDER(b->dropped, a->dropped), ORDER(a->queue, b->queue)));
}

static void link_children(struct shares *shares)
{
    struct share *queues = shares->queues;
    for (uint32_t i = 0; i < shares->root; i++) {
        shares->claims[i] = (struct claim){.queue = i, .priority = queues[i].priority};
        queues[queues[i].parent].child_count++;
    }
    for (uint32_t i = 0; i < shares->count; i++) {
        queues[i].children = allocate(queues[i].child_count, sizeof(uint32_t));
        queues[i].child_count = 0;
    }
    qsort(shares->claims, shares->root, sizeof *shares->claims, by_priority_then_dropped);
    for (uint32_t i = 0; i < shares->root; i++) {
        struct share *parent = &queues[queues[shares->claims[i].queue].parent];
        parent->children[parent->child_count++] = shares->claims[i].queue;
    }
    shares->order[0] = shares->root;
    for (uint32_t done = 0, listed = 1; done < listed; done++) {
        const struct share *parent = &queues[shares->order[done]];
        for (uint32_t i = 0; i < parent->child_count; i++) {
            shares->order[listed++] = parent->children[i];
            queues[parent->children[i]].depth = parent->depth + 1;
        }
    }
}

void shares_init(struct shares *shares, const struct queue_tree *tree, uint32_t extra)
{
    uint32_t given = tree ? (uint32_t)tree->count : 0, count = given + extra + 1;
    *shares = (struct shares){.queues = allocate(count, sizeof(struct share)),
                              .count = count,
                              .root = count - 1,
                              .order = allocate(count, sizeof(uint32_t)),
                              .claims = allocate(count, sizeof(struct claim))};
    const struct queue_spec open = {.parent = QUEUE_ROOT,
                                    .quota = PS_UNLIMITED,
                                    .limit = PS_UNLIMITED,
                                    .weight_milli = 1000,
                                    .priority = DEFAULT_QUEUE_PRIORITY};
    for (uint32_t i = 0; i < count; i++) {
        const struct queue_spec *spec = i < given ? &tree->queues[i] : &open;
        shares->queues[i] = (struct share){
            .quota = spec->quota == PS_UNLIMITED ? AMOUNT_UNLIMITED : spec->quota,
            .limit = spec->limit == PS_UNLIMITED ? AMOUNT_UNLIMITED : spec->limit,
            .weight = spec->weight_milli,
            .priority = spec->priority,
            .parent =
                spec->parent == QUEUE_ROOT && i != shares->root ? shares->root : spec->parent};
    }
    link_children(shares);
}

void shares_release(struct shares *shares)
{
    for (uint32_t i = 0; i < shares->count; i++)
        free(shares->queues[i].children);
    FREE_ALL(shares->queues, shares->order, shares->claims);
}

/* Divides among the claims of one priority by weight, and returns what is left. */
static int64_t divide_by_weight(const struct share *queues, struct claim *claims, size_t count,
                                int64_t left)
{
    for (bool again = true; again && left > 0;) {
        int64_t round = left;
        wide weights = 0;
        for (size_t i = 0; i < count; i++)
            weights += claims[i].wanted ? queues[claims[i].queue].weight : 0;
        again = false;
        for (struct claim *claim = claims; weights && claim < claims + count; claim++) {
            if (!claim->wanted)
                continue;
            int64_t offer = (int64_t)((wide)round * queues[claim->queue].weight / weights);
            int64_t given = claim->wanted <= offer ? claim->wanted : offer / PS_GPU * PS_GPU;
            again |= claim->wanted < offer;
            claim->wanted -= given;
            claim->given += given;
            claim->dropped = claim->wanted ? offer - given : 0;
            left -= given;
        }
    }
    return left;
}

static bool divide_among_children(struct shares *shares, const struct share *parent)
{
    struct claim *claims = shares->claims;
    size_t count = parent->child_count;
    int64_t left = parent->fair;
    bool changed = false;

    for (size_t i = 0; i < count; i++) {
        const struct share *child = &shares->queues[parent->children[i]];
        int64_t demand = MIN(child->requested, child->limit);
        int64_t given = MIN(demand, child->quota == AMOUNT_UNLIMITED ? parent->fair : child->quota);
        claims[i] = (struct claim){parent->children[i], child->priority, demand - given, given, 0};
        left -= given;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && claims[end].priority == claims[first].priority)
            end++;
        left = divide_by_weight(shares->queues, claims + first, end - first, left);
    }
    if (left > 0)
        qsort(claims, count, sizeof *claims, by_priority_then_dropped);
    for (size_t i = 0; i < count; i++) {
        int64_t more = left > 0 && claims[i].dropped ? MIN(left, PS_GPU) : 0;
        int64_t *fair = &shares->queues[claims[i].queue].fair;
        left -= more;
        changed |= *fair != claims[i].given + more;
        *fair = claims[i].given + more;
    }
    return changed;
}

bool shares_divide(struct shares *shares, int64_t total)
{
    bool changed = false;
    shares->queues[shares->root].fair = total;
    for (uint32_t i = 0; i < shares->count; i++)
        if (shares->queues[shares->order[i]].child_count)
            changed |= divide_among_children(shares, &shares->queues[shares->order[i]]);
    return changed;
}

int64_t share_entitlement(const struct share *queue)
{
    return MIN(queue->limit, MAX(queue->quota, queue->fair));
}

/* Compares two amounts as parts of their queues' entitlements, as strcmp does. */
static int compare_parts(const int64_t amounts[2], const int64_t entitlements[2])
{
    wide a = (wide)amounts[0] * entitlements[1], b = (wide)amounts[1] * entitlements[0];
    if (entitlements[0] == 0 && entitlements[1] == 0) {
        a = amounts[0];
        b = amounts[1];
    }
    return ORDER(a, b);
}

/* What two siblings hold: as they stand, with their next jobs, and for their parts. */
struct holdings {
    int64_t now[2], then[2], weighed[2];
    int64_t least_entitlement; /* what one of 0 counts as */
};

static inline bool served_before(const struct shares *shares, uint32_t a, uint32_t b,
                                 const struct holdings *held)
{
    const struct share *x = &shares->queues[a], *y = &shares->queues[b];
    const int64_t *then = held->then;
    int64_t total = shares->queues[shares->root].fair;
    int64_t entitled[] = {share_entitlement(x), share_entitlement(y)};

    if ((then[0] <= x->quota) != (then[1] <= y->quota))
        return then[0] <= x->quota;
    if (x->priority != y->priority)
        return x->priority > y->priority;
    if ((!entitled[0] && then[0]) != (!entitled[1] && then[1]))
        return !entitled[1] && then[1];
    for (int i = 0; i < 2; i++) {
        entitled[i] = entitled[i] == AMOUNT_UNLIMITED ? total : entitled[i];
        entitled[i] = entitled[i] ? entitled[i] : held->least_entitlement;
    }
    int order = compare_parts(held->weighed, entitled);
    order = order ? order : compare_parts(held->now, entitled);
    if (order)
        return order < 0;
    return entitled[0] != entitled[1] ? entitled[0] < entitled[1] : a < b;
}

static inline struct holdings with_next(int64_t a, int64_t a_next, int64_t b, int64_t b_next)
{
    return (struct holdings){{a, b}, {a + a_next, b + b_next}, {a + a_next, b + b_next}, 0};
}

bool shares_before(const struct shares *shares, uint32_t a, int64_t a_amount, uint32_t b,
                   int64_t b_amount)
{
    const struct share *x = &shares->queues[a], *y = &shares->queues[b];
    if ((x->allocated > x->fair) != (y->allocated > y->fair))
        return y->allocated > y->fair;
    struct holdings held = with_next(x->allocated, a_amount, y->allocated, b_amount);
    return served_before(shares, a, b, &held);
}

bool shares_before_in_kai(const struct shares *shares, uint32_t a, int64_t a_amount, uint32_t b,
                          int64_t b_amount)
{
    const struct share *x = &shares->queues[a], *y = &shares->queues[b];
    struct holdings held =
        with_next(x->allocated - x->taken, a_amount, y->allocated - y->taken, b_amount);
    held.least_entitlement = KAI_LEAST_ENTITLEMENT;
    return served_before(shares, a, b, &held);
}

bool shares_yield_before(const struct shares *shares, uint32_t a, int64_t a_amount, uint32_t b,
                         int64_t b_amount)
{
    int64_t x = shares->queues[a].allocated, y = shares->queues[b].allocated;
    struct holdings held = {{x, y}, {x, y}, {x - a_amount, y - b_amount}, KAI_LEAST_ENTITLEMENT};
    return !served_before(shares, a, b, &held);
}

int64_t shares_limit_room(const struct shares *shares, uint32_t leaf)
{
    int64_t room = AMOUNT_UNLIMITED;
    for (uint32_t id = leaf; id != shares->root; id = shares->queues[id].parent) {
        const struct share *queue = &shares->queues[id];
        if (queue->limit != AMOUNT_UNLIMITED)
            room = MIN(room, queue->limit - queue->allocated + queue->taken);
    }
    return room > 0 ? room : 0;
}

int64_t shares_quota_room(const struct shares *shares, uint32_t leaf, bool when_idle)
{
    int64_t room = AMOUNT_UNLIMITED;
    for (uint32_t id = leaf; id != shares->root; id = shares->queues[id].parent) {
        const struct share *queue = &shares->queues[id];
        if (queue->quota != AMOUNT_UNLIMITED)
            room = MIN(room, queue->quota - (when_idle ? 0 : queue->guaranteed));
    }
    return room > 0 ? room : 0;
}

struct rivals {
    const struct share *own, *other;
};

/* Two queues are compared where their ways from the root part. */
static inline struct rivals rivals_above(const struct shares *shares, uint32_t leaf,
                                         uint32_t victim)
{
    const struct share *queues = shares->queues, *own = &queues[leaf], *other = &queues[victim];
    while (own->parent != other->parent) {
        if (own->depth > other->depth)
            own = &queues[own->parent];
        else
            other = &queues[other->parent];
    }
    return (struct rivals){own, other};
}

int64_t shares_reclaimable(const struct shares *shares, uint32_t leaf, int64_t charge,
                           uint32_t victim)
{
    struct rivals rivals = rivals_above(shares, leaf, victim);
    int64_t keeps = share_entitlement(rivals.other);
    if (rivals.own->allocated + charge <= rivals.own->quota)
        keeps = MIN(keeps, rivals.other->quota);
    return rivals.other->allocated - rivals.other->taken - keeps;
}

bool shares_may_move(const struct shares *shares, uint32_t leaf, int64_t charge, uint32_t victim)
{
    struct rivals rivals = rivals_above(shares, leaf, victim);
    const struct share *other = rivals.other;
    if (rivals.own->allocated + charge > rivals.own->quota)
        return other->allocated > share_entitlement(other);
    return !charge || other->quota == AMOUNT_UNLIMITED || other->allocated >= other->quota;
}

bool shares_stay_ordered(const struct shares *shares, uint32_t leaf, int64_t charge)
{
    for (uint32_t id = leaf; id != shares->root; id = shares->queues[id].parent) {
        const struct share *own = &shares->queues[id], *parent = &shares->queues[own->parent];
        int64_t holds = own->allocated - own->taken + charge;
        for (uint32_t i = 0; holds > own->fair && i < parent->child_count; i++) {
            const struct share *other = &shares->queues[parent->children[i]];
            if (other != own && other->taken && other->fair &&
                (wide)holds * other->fair >= (wide)(other->allocated - other->taken) * own->fair)
                return false;
        }
    }
    return true;
}
