/* Lifting a job is slow, so a search only adds up what its victims hold of each node, and lifts
 * them once that could be room for a member. */
#include "replay/queues/keyed/search.h"

static void lift_one(struct key_preemption *keyed, uint32_t running_id)
{
    keyed_choose(keyed, running_id);
    if (!victim_at(keyed, running_id)->lifted)
        victim_lift(&keyed->victims, running_id);
}

/* A gang cannot go without its extra parts. */
static void lift(struct key_preemption *keyed, uint32_t running_id)
{
    size_t count = 0;
    const uint32_t *parts = run_parts(keyed->run, leader_of(keyed, running_id), &count);
    while (!victim_at(keyed, running_id)->is_extra && count--)
        if (run_running(keyed->run, parts[count])->role == PART_EXTRA)
            lift_one(keyed, parts[count]);
    lift_one(keyed, running_id);
}

static bool suits_a_member(const struct key_preemption *keyed, const struct ps_node *node)
{
    const struct ps_fleet *fleet = run_fleet(keyed->run);
    for (size_t row = 0; node->open && row < rows_in(fleet, &keyed->gang); row++)
        if (ps_type_check(fleet, node->type->id,
                          smallest_member(row_in(fleet, &keyed->gang, row))) == PS_FITS)
            return true;
    return false;
}

/* Counts a victim's share of a node, and says whether those so far might make room there. */
static bool pass_on(struct key_preemption *keyed, uint32_t running_id, uint32_t node, int64_t share)
{
    const struct ps_node *view = ps_cluster_node(run_cluster(keyed->run), node);
    struct node_yield *yield = &keyed->nodes[node];
    if (yield->search != keyed->search)
        *yield = (struct node_yield){keyed->search, view->free_share};
    yield->share += share;
    keyed->parts[running_id].passed_in = keyed->search;
    return yield->share >= keyed->least_share;
}

/* Lifts the victims that the search has come past there. Says whether a member may then fit. */
static bool clear_node(struct key_preemption *keyed, uint32_t node)
{
    if (!suits_a_member(keyed, ps_cluster_node(run_cluster(keyed->run), node)))
        return false;
    const struct running_list *here = &keyed->victims.by_node[node];
    for (size_t i = 0; i < here->count; i++)
        if (keyed->parts[here->running_ids[i]].passed_in == keyed->search)
            lift(keyed, here->running_ids[i]);
    return some_member_may_fit(keyed->run, &keyed->gang, node);
}

/* Returns on how many of the victim's nodes a member may now fit. */
static size_t pass_victim(struct key_preemption *keyed, uint32_t running_id)
{
    const struct victim *victim = victim_at(keyed, running_id);
    size_t cleared = 0;
    for (size_t i = 0; i < victim->hold_count; i++) {
        const struct ps_hold *hold = &victim->holds[i];
        if (pass_on(keyed, running_id, hold->node, most_freed(hold)) &&
            (i + 1 == victim->hold_count || hold[1].node != hold->node))
            cleared += clear_node(keyed, hold->node);
    }
    return cleared;
}

static size_t pass_job(struct key_preemption *keyed, uint32_t job)
{
    size_t count = 0, cleared = 0;
    const uint32_t *parts = run_parts(keyed->run, job, &count);
    while (count--)
        if (run_running(keyed->run, parts[count])->role == PART_EXTRA)
            cleared += pass_victim(keyed, parts[count]);
    run_count_steps(keyed->run, 1);
    return cleared + pass_victim(keyed, standings_of(keyed->standings, job).running_id);
}

static struct ps_booking *try_gang(struct key_preemption *keyed)
{
    struct run *run = keyed->run;
    return whole_devices_of(run_fleet(run), &keyed->gang) * PS_GPU <= open_free_share(run)
               ? run_trial(run, run_cluster(run), &keyed->gang)
               : NULL;
}

/* A trial of a large gang is slow, so each waits for twice as many nodes as the last had. */
struct ps_booking *keyed_find_room(struct key_preemption *keyed)
{
    for (size_t i = 0; i < keyed->chosen.count; i++)
        lift(keyed, keyed->chosen.items[i].running_id);
    size_t tried = keyed->chosen.count, cleared = 0, enough = 1;
    struct ps_booking *booking = tried ? try_gang(keyed) : NULL;
    for (uint32_t job = 0; !booking && job != JOB_NONE;) {
        job = standings_take(keyed->standings, keyed->bar);
        cleared += job == JOB_NONE ? 0 : pass_job(keyed, job);
        if (keyed->chosen.count > tried && (cleared >= enough || job == JOB_NONE)) {
            booking = try_gang(keyed);
            tried = keyed->chosen.count;
            enough = 2 * cleared;
        }
    }
    standings_put_back(keyed->standings);
    return booking;
}

bool keyed_may_clear(struct key_preemption *keyed, uint32_t node)
{
    const struct running_list *here = &keyed->victims.by_node[node];
    bool enough = false;
    run_count_steps(keyed->run, here->count);
    for (size_t i = 0; i < here->count; i++) {
        uint32_t id = here->running_ids[i];
        if (standings_yields(keyed->standings, leader_of(keyed, id), keyed->bar))
            enough = pass_on(keyed, id, node, victims_share_on(&keyed->victims, id, node));
    }
    return enough && clear_node(keyed, node);
}
