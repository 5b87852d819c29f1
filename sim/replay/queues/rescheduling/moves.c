#include "replay/queues/rescheduling/rescheduling.h"

/* The running ids of the job's gang. */
static const uint32_t *parts_of(const struct run *run, const uint32_t *running_id, size_t *count)
{
    const uint32_t *parts = run_parts(run, run_running(run, *running_id)->job, count);
    *count = parts ? *count : 1;
    return parts ? parts : running_id;
}

bool may_move(struct run *run, uint32_t running_id)
{
    const struct running_job *running = run_running(run, running_id);
    if (running->role != PART_MAIN || running->job != run_leader(run, running->job) ||
        run_now(run) <= running->start_ms + run_setup_ms(run, running_id))
        return false;
    size_t count = 0;
    for (const uint32_t *parts = parts_of(run, &running_id, &count); count--;)
        if (run_running(run, parts[count])->role == PART_EXTRA)
            return false;
    return can_resume(run, running->job);
}

bool moves_alone(const struct run *run, uint32_t job)
{
    return !run_is_elastic(run, job) && run_row_count(run, run_leader(run, job)) == 1 &&
           run_gang_to_start(run, job).key < PS_LAYOUT_KEY(1);
}

bool may_move_alone(struct run *run, uint32_t running_id)
{
    return moves_alone(run, run_running(run, running_id)->job) && may_move(run, running_id);
}

int64_t share_of_booking(const struct ps_booking *booking)
{
    size_t count = 0;
    int64_t share = 0;
    for (const struct ps_hold *holds = ps_booking_holds(booking, &count); count--;)
        share += holds[count].allocated;
    return share;
}

struct ps_hold *holds_of_job(const struct run *run, uint32_t running_id, size_t *count)
{
    const struct running_job *running = run_running(run, running_id);
    if (run_row(run, running->job))
        return run_gang_holds(run, running->job, JOB_NONE, count);
    const struct ps_hold *holds = ps_booking_holds(running->booking, count);
    return duplicate(holds, *count, sizeof *holds);
}

void plan_lift(struct migration_plan *plan, uint32_t running_id)
{
    size_t count = 0;
    for (const uint32_t *parts = parts_of(plan->run, &running_id, &count); count--;)
        ps_lift(run_cluster(plan->run), run_running(plan->run, parts[count])->booking);
    APPEND(plan->moves, plan->count, plan->capacity, (struct migration){running_id, NULL});
}

static void put_back(struct run *run, uint32_t running_id)
{
    size_t count = 0;
    for (const uint32_t *parts = parts_of(run, &running_id, &count); count--;) {
        bool restored = ps_restore(run_cluster(run), run_running(run, parts[count])->booking);
        ensure(restored);
    }
}

void plan_sort(struct migration_plan *plan, size_t first)
{
    size_t count = plan->count - first;
    FREED int64_t *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] =
            -share_of_booking(run_running(plan->run, plan->moves[first + i].running_id)->booking);
    FREED uint32_t *order = sorted_order(keys, count);
    FREED struct migration *unsorted =
        order ? duplicate(plan->moves + first, count, sizeof *unsorted) : NULL;
    for (size_t i = 0; order && i < count; i++)
        plan->moves[first + i] = unsorted[order[i]];
}

/* KAI charges a memory request more on a smaller card, which might pass a limit. */
static bool is_charged_more(const struct run *run, const struct migration *move)
{
    struct running_job moved = *run_running(run, move->running_id);
    if (!run_inputs(run)->queues || run_row(run, moved.job))
        return false;
    struct quantities before = run_held_charge(run, &moved);
    moved.booking = move->booking;
    return !quantities_fit(run_held_charge(run, &moved), before);
}

bool plan_place(struct migration_plan *plan, size_t index, const struct ps_node_set *nodes)
{
    struct run *run = plan->run;
    struct migration *move = &plan->moves[index];
    struct ps_gang gang = run_gang_to_start(run, run_running(run, move->running_id)->job);
    move->booking =
        nodes ? run_trial_within(run, &gang, nodes) : run_trial(run, run_cluster(run), &gang);
    return move->booking && !is_charged_more(run, move);
}

static bool is_on_rented_node(const struct run *run, const struct ps_booking *booking)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    while (count && !run_inputs(run)->cluster->facts[holds[count - 1].node].per_use)
        count--;
    return count > 0;
}

bool plan_place_no_worse(struct migration_plan *plan, size_t first, const struct ps_node_set *nodes)
{
    const struct run *run = plan->run;
    for (size_t i = first; i < plan->count; i++) {
        if (!plan_place(plan, i, nodes))
            return false;
        const struct running_job *old = run_running(run, plan->moves[i].running_id);
        const struct ps_booking *place = plan->moves[i].booking;
        if (run_stretch_on(run, old->job, place) > run_stretch_on(run, old->job, old->booking) ||
            (run_view(run)->prepared->has_per_use && is_on_rented_node(run, place) &&
             !is_on_rented_node(run, old->booking)))
            return false;
    }
    return true;
}

void plan_undo(struct migration_plan *plan, size_t first)
{
    for (size_t i = first; i < plan->count; i++)
        ps_release(run_cluster(plan->run), plan->moves[i].booking);
    while (plan->count > first)
        put_back(plan->run, plan->moves[--plan->count].running_id);
}

static bool stays(const struct run *run, const struct migration *move)
{
    size_t count = 0, new_count = 0;
    FREED struct ps_hold *old = holds_of_job(run, move->running_id, &count);
    const struct ps_hold *holds = ps_booking_holds(move->booking, &new_count);
    bool same = count == new_count;
    for (size_t i = 0; same && i < count; i++)
        same = holds[i].node == old[i].node && holds[i].device == old[i].device &&
               holds[i].slot == old[i].slot && holds[i].allocated == old[i].allocated &&
               holds[i].mode == old[i].mode;
    return same;
}

size_t plan_carry_out(struct migration_plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct migration move = plan->moves[i];
        if (stays(plan->run, &move)) {
            ps_release(run_cluster(plan->run), move.booking);
            put_back(plan->run, move.running_id);
        } else {
            plan->moves[count++] = move;
        }
    }
    plan->count = 0;
    if (count)
        run_migrate(plan->run, plan->moves, count);
    return count;
}
