/* A job that does not fit suspends jobs with higher keys. They are lifted from the highest key down
 * until it fits within its queue's limits, and then each that it can do without is put back, the
 * lowest key first. An elastic job's extra parts go before the job does. */
#include "replay/queues/keyed/search.h"

static void begin_search(struct key_preemption *keyed, const struct ps_gang *gang, uint32_t leaf)
{
    keyed->search++;
    keyed->gang = *gang;
    keyed->leaf = leaf;
    if (keyed->tree)
        keyed->charge = run_charge(keyed->run, gang);
    const struct ps_fleet *fleet = run_fleet(keyed->run);
    keyed->least_share = INT64_MAX;
    for (size_t row = 0; row < rows_in(fleet, gang); row++) {
        const struct ps_request *member = smallest_member(row_in(fleet, gang, row));
        int64_t share = least_device_share(fleet, member) * member->gpus;
        keyed->least_share = MIN(share, keyed->least_share);
    }
}

static void end_search(struct key_preemption *keyed)
{
    while (keyed->chosen.count) {
        uint32_t id = keyed->chosen.items[--keyed->chosen.count].running_id;
        keyed_set_chosen(keyed, id, false);
        bool restored = !victim_at(keyed, id)->lifted || victim_restore(&keyed->victims, id);
        ensure(restored);
    }
}

/* Leaves chosen only the victims that must go, and lets the policy place the gang beside the rest.
 */
static struct ps_booking *spare_victims(struct key_preemption *keyed, struct ps_booking *booking)
{
    struct ps_cluster *cluster = run_cluster(keyed->run);
    struct part_list *chosen = &keyed->chosen;
    size_t count = chosen->count;
    keyed_sort(chosen);
    chosen->count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = chosen->items[i].running_id;
        keyed_set_chosen(keyed, id, false);
        if (keyed_full_queue(keyed) == QUEUE_ROOT)
            booking = gang_spare_victim(&keyed->victims, &keyed->gang, booking, id);
        if (!victim_at(keyed, id)->lifted)
            continue;
        keyed_set_chosen(keyed, id, true);
        chosen->items[chosen->count++] = chosen->items[i];
    }
    if (chosen->count == count)
        return booking;
    ps_lift(cluster, booking);
    struct ps_booking *other = run_trial(keyed->run, cluster, &keyed->gang);
    bool restored = other || ps_restore(cluster, booking);
    ensure(restored);
    ps_release(cluster, other ? booking : NULL);
    return other ? other : booking;
}

/* An extra part goes with its gang, so it is left out first. */
static void suspend_chosen(struct key_preemption *keyed)
{
    struct part_list *chosen = &keyed->chosen;
    size_t count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        keyed_set_chosen(keyed, chosen->items[i].running_id, false);
        if (victim_may_stay(&keyed->victims, chosen->items[i].running_id))
            chosen->items[count++] = chosen->items[i];
    }
    chosen->count = 0;
    while (count--) {
        uint32_t id = chosen->items[count].running_id;
        if (!victim_at(keyed, id)->is_extra || !run_shrink(keyed->run, id))
            run_suspend(keyed->run, id);
    }
}

static bool has_victims(struct key_preemption *keyed, uint64_t key)
{
    keyed->bar = standings_bar(keyed->standings, key);
    return standings_any_yields(keyed->standings, keyed->bar);
}

static bool evict_for(void *state, uint32_t job)
{
    struct key_preemption *keyed = state;
    if (!has_victims(keyed, standings_key(keyed->standings, job)))
        return false;
    struct ps_gang gang = run_gang(keyed->run, job);
    begin_search(keyed, &gang, scheduler_leaf(keyed->scheduler, job));
    struct ps_booking *booking = keyed_meet_limits(keyed) ? keyed_find_room(keyed) : NULL;
    if (!booking) {
        end_search(keyed);
        return false;
    }
    booking = spare_victims(keyed, booking);
    suspend_chosen(keyed);
    run_start(keyed->run, job, booking);
    return true;
}

/* A job that found no victims before can find them only on a node that has been freed or revisited
 * since, unless a limit held it back. */
static bool may_evict_for(void *state, const struct probe *probe)
{
    struct key_preemption *keyed = state;
    if (!has_victims(keyed, probe->job.rank >> JOB_BITS))
        return false;
    if (!keyed->tree && probe->fresh)
        return true;
    begin_search(keyed, &probe->gang, probe->job.leaf);
    bool meets_limits = keyed_meet_limits(keyed);
    bool may = meets_limits &&
               (probe->fresh || *probe->held_back || gang_is_unblocked(keyed->run, &probe->gang));
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(keyed->run, &count);
    while (meets_limits && !may && count--)
        may = keyed_may_clear(keyed, freed[count]);
    end_search(keyed);
    return may;
}

static uint32_t leaf_of(const struct key_preemption *keyed, const struct job_change *change)
{
    return keyed->tree ? scheduler_leaf(keyed->scheduler, change->running->job) : 0;
}

static void started(void *state, const struct job_change *start)
{
    struct key_preemption *keyed = state;
    EXTEND_TO(keyed->parts, keyed->part_count, keyed->part_capacity,
              run_running_id_count(keyed->run) - 1);
    if (is_preemptible(keyed->run, start->running->job))
        victims_started(&keyed->victims, start, leaf_of(keyed, start));
}

static void stopped(void *state, const struct job_change *stop)
{
    struct key_preemption *keyed = state;
    if (is_preemptible(keyed->run, stop->running->job))
        victims_stopped(&keyed->victims, stop, leaf_of(keyed, stop));
}

static void release(void *state)
{
    struct key_preemption *keyed = state;
    victims_release(&keyed->victims);
    FREE_ALL(keyed->chosen.items, keyed->candidates.items, keyed->relief, keyed->nodes,
             keyed->parts);
}

static void *create(struct scheduler *scheduler)
{
    static const struct listener listener = {.started = started, .stopped = stopped};
    struct run *run = scheduler->run;
    const struct queue_tree *tree = scheduler->tells_leaves_apart ? run_inputs(run)->queues : NULL;
    uint32_t queues = tree ? (uint32_t)tree->count : 0;
    struct key_preemption *keyed = run_state(run, sizeof *keyed, release);
    *keyed = (struct key_preemption){
        .scheduler = scheduler,
        .run = run,
        .standings = scheduler->standings,
        .tree = tree,
        .relief = allocate(queues, sizeof *keyed->relief),
        .nodes = allocate(ps_fleet_size(run_fleet(run))->nodes, sizeof *keyed->nodes)};
    victims_init(&keyed->victims, run, queues + 1);
    run_listen(run, &listener, keyed);
    return keyed;
}

const struct preemption preempt_by_key = {.create = create,
                                          .may_evict_for = may_evict_for,
                                          .evict_for = evict_for,
                                          .meets_limits = true,
                                          .suspends = true};
