#include "replay/queues/preemption/gang_victims.h"

#include "replay/queues/common/probe.h"

struct search {
    struct run *run;
    struct victims *victims;
    const struct ps_gang *gang;
    struct running_list *order; /* the least important first */
    size_t lifted;              /* so many of the first of them */
};

static void lift_first(struct search *search, size_t count)
{
    while (search->lifted < count)
        victim_lift(search->victims, search->order->running_ids[search->lifted++]);
    while (search->lifted > count)
        victim_restore(search->victims, search->order->running_ids[--search->lifted]);
}

static bool fits(struct run *run, const struct ps_gang *gang)
{
    struct ps_booking *booking =
        whole_devices_of(run_fleet(run), gang) * PS_GPU <= open_free_share(run)
            ? run_trial(run, run_cluster(run), gang)
            : NULL;
    ps_release(run_cluster(run), booking);
    return booking != NULL;
}

/* Lifts as few of the first victims as let the gang fit; or none, and says so. */
static bool lift_enough(struct search *search)
{
    size_t too_few = 0, enough = 0;
    do {
        too_few = enough;
        enough = MIN(4 * enough + 1, search->order->count);
        lift_first(search, enough == too_few ? 0 : enough);
    } while (search->lifted && !fits(search->run, search->gang));
    if (!search->lifted)
        return false;
    while (enough - too_few > 1) {
        lift_first(search, too_few + (enough - too_few) / 2);
        *(fits(search->run, search->gang) ? &enough : &too_few) = search->lifted;
    }
    lift_first(search, enough);
    return true;
}

static void drop_restored(const struct victims *victims, struct running_list *lifted)
{
    size_t kept = 0;
    for (size_t i = 0; i < lifted->count; i++)
        if (victims->by_running_id[lifted->running_ids[i]].lifted)
            lifted->running_ids[kept++] = lifted->running_ids[i];
    lifted->count = kept;
}

struct ps_booking *gang_spare_victim(struct victims *victims, const struct ps_gang *gang,
                                     struct ps_booking *booking, uint32_t running_id)
{
    struct ps_cluster *cluster = run_cluster(victims->run);
    if (!victim_may_stay(victims, running_id))
        return booking;
    if (victim_restore(victims, running_id)) {
        if (ps_booking_rule(cluster, booking) == PS_NO_RULE)
            return booking;
        victim_lift(victims, running_id);
    }
    ps_lift(cluster, booking);
    struct ps_booking *other =
        victim_restore(victims, running_id) ? run_trial(victims->run, cluster, gang) : NULL;
    if (other) {
        ps_release(cluster, booking);
        return other;
    }
    victim_lift(victims, running_id);
    bool restored = ps_restore(cluster, booking);
    ensure(restored);
    return booking;
}

struct ps_booking *gang_spare_victims(struct victims *victims, const struct ps_gang *gang,
                                      struct ps_booking *booking, struct running_list *lifted)
{
    for (size_t i = lifted->count; i-- > 0;)
        booking = gang_spare_victim(victims, gang, booking, lifted->running_ids[i]);
    drop_restored(victims, lifted);
    return booking;
}

/* `lifted` has the candidates, the least important first, and is left with those that must go. */
static struct ps_booking *book_among(struct victims *victims, const struct ps_gang *gang,
                                     struct running_list *lifted)
{
    struct run *run = victims->run;
    struct search search = {run, victims, gang, lifted, 0};
    struct ps_booking *booking =
        lift_enough(&search) ? run_trial(run, run_cluster(run), gang) : NULL;
    if (!booking)
        lift_first(&search, 0);
    lifted->count = search.lifted;
    return booking ? gang_spare_victims(victims, gang, booking, lifted) : NULL;
}

/* ---- The best domain --------------------------------------------------------------------- */

/* The higher, the sooner a victim goes: by its priority, and then whether its job only shrinks. */
static uint64_t standing(const struct victims *victims, uint32_t running_id)
{
    return victims->by_running_id[running_id].rank >> JOB_BITS;
}

struct victims_loss {
    uint64_t highest, sum; /* of their standings */
    size_t count;
};

/* An extra part that goes with its gang is no further victim. */
static struct victims_loss loss_of(const struct victims *victims, const struct running_list *lifted)
{
    struct victims_loss loss = {.highest = UINT64_MAX};
    for (size_t i = 0; i < lifted->count; i++) {
        uint32_t id = lifted->running_ids[i];
        if (victim_may_stay(victims, id))
            loss = (struct victims_loss){MIN(loss.highest, standing(victims, id)),
                                         loss.sum + standing(victims, id), loss.count + 1};
    }
    return loss;
}

static bool is_less(struct victims_loss a, struct victims_loss b)
{
    return THEN(ORDER(b.highest, a.highest), THEN(ORDER(a.count, b.count), ORDER(b.sum, a.sum))) <
           0;
}

struct domain_victims {
    struct running_list list;
    int64_t share; /* that is free, or theirs */
};

/* An extra part is listed wherever its gang is, as it cannot stay without it. */
static void list_by_domain(const struct victims *victims, uint32_t level, uint32_t running_id,
                           struct domain_victims *each)
{
    const struct domains *domains = &run_view(victims->run)->prepared->domains;
    const uint32_t owners[] = {running_id, victim_core(victims, running_id)};
    for (size_t owner = 0; owner < (owners[1] == running_id ? 1U : 2U); owner++) {
        const struct victim *victim = &victims->by_running_id[owners[owner]];
        for (size_t i = 0; i < victim->hold_count; i++) {
            uint32_t domain = domain_of(domains, victim->holds[i].node, level);
            if (domain == PS_NO_DOMAIN)
                continue;
            struct running_list *list = &each[domain].list;
            each[domain].share += owner ? 0 : most_freed(&victim->holds[i]);
            if (!list->count || list->running_ids[list->count - 1] != running_id)
                APPEND(list->running_ids, list->count, list->capacity, running_id);
        }
    }
}

static struct domain_victims *victims_by_domain(const struct victims *victims, uint32_t level,
                                                uint64_t highest)
{
    const struct domains *domains = &run_view(victims->run)->prepared->domains;
    const struct victim_list *all = victims->by_leaf;
    struct domain_victims *each = allocate(domains->paths[level - 1].count, sizeof *each);
    for (size_t i = all->count; i-- > 0 && all->items[i].rank >> JOB_BITS >= highest;)
        if (all->items[i].running_id != JOB_NONE)
            list_by_domain(victims, level, all->items[i].running_id, each);
    for (uint32_t node = 0; node < victims->nodes; node++)
        if (domain_of(domains, node, level) != PS_NO_DOMAIN)
            each[domain_of(domains, node, level)].share +=
                ps_cluster_node(run_cluster(victims->run), node)->free_share;
    return each;
}

static void undo(struct victims *victims, struct ps_booking *booking,
                 const struct running_list *lifted)
{
    ps_lift(run_cluster(victims->run), booking);
    for (size_t i = lifted->count; i-- > 0;)
        victim_restore(victims, lifted->running_ids[i]);
}

/* Weighs each domain as kube-scheduler weighs each node. The victims that were found first stay
 * the choice unless some domain's matter less. */
static struct ps_booking *book_in_best_domain(struct victims *victims, const struct ps_gang *gang,
                                              uint32_t level, struct ps_booking *best,
                                              struct running_list *lifted)
{
    struct run *run = victims->run;
    struct victims_loss least = loss_of(victims, lifted);
    if (least.count <= 1)
        return best;
    undo(victims, best, lifted);
    FREED struct domain_victims *each = victims_by_domain(victims, level, least.highest);
    for (size_t i = 0; i < run_view(run)->prepared->domains.paths[level - 1].count; i++) {
        struct running_list list = each[i].list;
        run_count_steps(run, list.count);
        struct ps_booking *booking =
            least.count > 1 && each[i].share >= whole_devices_of(run_fleet(run), gang) * PS_GPU
                ? book_among(victims, gang, &list)
                : NULL;
        if (booking) {
            struct victims_loss loss = loss_of(victims, &list);
            undo(victims, booking, &list);
            bool better = is_less(loss, least);
            ps_release(run_cluster(run), better ? best : booking);
            if (better) {
                struct running_list worse = *lifted;
                least = loss;
                best = booking;
                *lifted = list;
                list = worse;
            }
        }
        free(list.running_ids);
    }
    for (size_t i = 0; i < lifted->count; i++)
        victim_lift(victims, lifted->running_ids[i]);
    bool restored = ps_restore(run_cluster(run), best);
    ensure(restored);
    return best;
}

struct ps_booking *gang_find_victims(struct victims *victims, const struct ps_gang *gang,
                                     uint64_t rank, struct running_list *lifted)
{
    struct run *run = victims->run;
    const struct victim_list *all = victims->by_leaf;
    int64_t share = open_free_share(run);
    lifted->count = 0;
    for (size_t i = all->count; i-- > 0 && ranks_lower(all->items[i].rank, rank);) {
        uint32_t id = all->items[i].running_id;
        if (id == JOB_NONE)
            continue;
        APPEND(lifted->running_ids, lifted->count, lifted->capacity, id);
        share += victims->by_running_id[id].all_share;
    }
    run_count_steps(run, lifted->count);
    if (share < whole_devices_of(run_fleet(run), gang) * PS_GPU)
        lifted->count = 0;
    struct ps_booking *booking = book_among(victims, gang, lifted);
    uint32_t level = level_of_whole(ps_gang_layout(run_fleet(run), gang));
    return booking && level ? book_in_best_domain(victims, gang, level, booking, lifted) : booking;
}
