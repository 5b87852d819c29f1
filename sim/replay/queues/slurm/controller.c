/* Follows the run as slurmctld would, and runs the passes when they are due. */
#include "replay/queues/slurm/controller.h"

static void queued(void *state, uint32_t job)
{
    submission_take(state, job);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    struct controller *controller = state;
    if (!run_is_withdrawn(controller->run, job) ||
        job_queue_first_entry(&controller->queue, job) == NO_ENTRY)
        return;
    job_queue_remove(&controller->queue, job);
    cycles_ask(&controller->cycles, run_now(controller->run));
}

/* A job in place is taken to run in the first of its partitions that has its node. */
static uint32_t profile_in_place(const struct site *site, const struct job_change *start)
{
    uint32_t id = site_first_profile(site, start->running->job);
    while (site->profiles[id].has_more && start->hold_count &&
           !bitmap_has(site->partitions[site->profiles[id].partition].nodes, start->holds->node))
        id++;
    return id;
}

static void account(struct controller *controller, const struct job_change *change, int sign)
{
    const struct site *site = &controller->site;
    const struct running_job *running = change->running;
    uint32_t profile = controller->allocations[change->running_id].profile;
    struct tres tres;
    tres_allocated(&tres, site, profile, running->job, running->booking);
    tres.of[TRES_JOBS] = controller->allocations[change->running_id].is_job;
    acct_policy_charges(&controller->limits, profile, running->job, &tres, &controller->charges);
    acct_policy_count(&controller->limits, &controller->charges, running->booking, sign);
    job_queue_follow_limits(&controller->queue, &controller->charges, sign);
    if (!priority_counts_usage(&controller->priority))
        return;
    struct raw_usage *usage = &controller->priority.usage;
    raw_usage_advance(usage);
    (sign > 0 ? raw_usage_start
              : raw_usage_stop)(usage, change->running_id, site->profiles[profile].association,
                                tres.billing * site_qos(site, profile)->usage_factor);
}

int64_t controller_planned_end_ms(const struct controller *controller, uint32_t running_id)
{
    const struct running_job *running = run_running(controller->run, running_id);
    return run_has_estimate(controller->run, running->job) ? running->expected_end_ms
                                                           : running->start_ms + NO_LIMIT_MS;
}

void controller_occupy(struct controller *controller, uint32_t running_id)
{
    const struct allocation *allocation = &controller->allocations[running_id];
    occupancy_add(&controller->occupancy, running_id, allocation->end_ms,
                  site_is_exclusive(&controller->site, allocation->profile,
                                    run_running(controller->run, running_id)->job));
}

void controller_move_end(struct controller *controller, uint32_t running_id, int64_t end_ms)
{
    struct allocation *allocation = &controller->allocations[running_id];
    occupancy_remove(&controller->occupancy, running_id, allocation->end_ms);
    allocation->end_ms = end_ms;
    controller_occupy(controller, running_id);
}

static void note_resize(struct controller *controller, uint32_t job)
{
    struct id_list *resized = &controller->resized;
    if (!run_view(controller->run)->prepared->elastic_count || !run_row(controller->run, job))
        return;
    uint32_t leader = run_leader(controller->run, job);
    if (!resized->count || resized->items[resized->count - 1] != leader)
        id_list_add(resized, leader);
}

/* A row that was submitted otherwise than its leader keeps its own partition, account and QOS. */
static void started(void *state, const struct job_change *start)
{
    struct controller *controller = state;
    const struct site *site = &controller->site;
    uint32_t job = start->running->job;
    struct allocation allocation = {.profile = controller->starting_profile,
                                    .is_job = !start->partial,
                                    .end_ms =
                                        controller_planned_end_ms(controller, start->running_id)};
    if (allocation.profile == SLURM_NONE ||
        site_first_profile(site, job) != site_first_profile(site, controller->starting_job))
        allocation.profile = profile_in_place(site, start);
    EXTEND_TO(controller->allocations, controller->allocation_count,
              controller->allocation_capacity, start->running_id);
    controller->allocations[start->running_id] = allocation;
    controller_occupy(controller, start->running_id);
    account(controller, start, 1);
    note_resize(controller, job);
    cycles_note_change(&controller->cycles);
}

static void stopped(void *state, const struct job_change *stop)
{
    struct controller *controller = state;
    struct run *run = controller->run;
    struct allocation *allocation = &controller->allocations[stop->running_id];
    run_cancel_timer(run, allocation->grace_timer);
    occupancy_remove(&controller->occupancy, stop->running_id, allocation->end_ms);
    if (stop->cause == STOP_SHRUNK && allocation->is_job) {
        allocation->is_job = false;
        controller->allocations[stop->heir].is_job = true;
    }
    account(controller, stop, -1);
    note_resize(controller, stop->running->job);
    cycles_ask(&controller->cycles, run_now(run));
    if (stop->cause == STOP_PREEMPTED && !stop->partial &&
        preemption_cancels(controller, allocation->profile)) {
        run_count_job(run, &controller->cancelled, stop->running->job);
        run_abandon(run, stop->running->job);
    }
}

static void node_changed(void *state, uint32_t node)
{
    struct controller *controller = state;
    struct run *run = controller->run;
    bool open = run_node_state(run, node) == NODE_UP;
    bitmap_put(controller->occupancy.open, node, open);
    controller->has_new_nodes |= open && run_inputs(run)->cluster->facts[node].per_use;
    cycles_ask(&controller->cycles, run_now(run));
}

/* ---- Renting ----------------------------------------------------------------------------- */

static uint64_t rank_in_line(const void *state, uint32_t job)
{
    const struct job_queue *queue = &((const struct controller *)state)->queue;
    uint32_t id = job_queue_first_entry(queue, job);
    return id == NO_ENTRY ? UINT64_MAX : job_queue_key(queue, &queue->entries[id]);
}

static struct quantities room_under_limits(const void *state, uint32_t job)
{
    const struct job_queue *queue = &((const struct controller *)state)->queue;
    return quantities_all(job_queue_holds_job(queue, job) ? -1 : AMOUNT_UNLIMITED);
}

static uint32_t least_nodes(const void *state, uint32_t job)
{
    const struct controller *controller = state;
    uint32_t id = job_queue_first_entry(&controller->queue, job);
    return id == NO_ENTRY || run_row_count(controller->run, job) > 1
               ? 1
               : controller->queue.entries[id].demand.least_nodes;
}

static bool nodes_were_rented(struct controller *controller)
{
    return run_view(controller->run)->waiting &&
           run_supply_line(controller->run,
                           &(struct waiting_line){controller, rank_in_line, room_under_limits, true,
                                                  !controller_config(controller)->backfill.on,
                                                  least_nodes});
}

/* ---- Scheduling -------------------------------------------------------------------------- */

static void run_passes(struct controller *controller, enum main_turn turn, bool backfills)
{
    if (turn != MAIN_NOT_NOW)
        main_pass(controller, turn == MAIN_FULL);
    if (backfills)
        backfill_pass(controller);
    if (controller->follower && (backfills || turn != MAIN_NOT_NOW))
        pending_note_pass(controller->follower, backfills);
    if (turn == MAIN_NOT_NOW && (!backfills || cycles_is_asked(&controller->cycles)))
        return;
    for (size_t i = 0; i < controller->untried.count; i++)
        start_record_nofit(controller, controller->untried.items[i]);
    controller->untried.count = 0;
}

static void schedule(void *state)
{
    struct controller *controller = state;
    struct run *run = controller->run;
    struct cycles *cycles = &controller->cycles;
    const struct slurm_config *config = controller_config(controller);
    int64_t now_ms = run_now(run);
    /* Moving priorities alone must not keep a run going in which nothing more can happen. */
    bool goes_on = run_is_busy(run);
    if (priority_update(&controller->priority)) {
        job_queue_sort(&controller->queue);
        if (goes_on)
            cycles_note_change(cycles);
    }
    if (controller->retry_ms <= now_ms) {
        controller->retry_ms = TIME_ENDLESS;
        cycles_note_change(cycles);
    }
    growth_follow_sizes(controller);
    enum main_turn turn = cycles_take_main(cycles, now_ms);
    run_passes(controller, turn, cycles_take_backfill(cycles, now_ms));

    /* A rented node was asked for by a job, which takes it at once. */
    while (controller->has_new_nodes ||
           ((turn != MAIN_NOT_NOW || !cycles_is_asked(cycles)) && nodes_were_rented(controller))) {
        controller->has_new_nodes = false;
        turn = MAIN_FULL;
        run_passes(controller, turn, config->backfill.on);
    }

    growth_if_none_pending(controller);

    int64_t next_ms = MIN(cycles_next_ms(cycles, now_ms), controller->retry_ms);
    if (run_is_busy(run) && priority_varies(&controller->priority))
        next_ms = MIN(next_ms, controller->priority.updated_ms + config->priority.period_ms);
    if (run_view(run)->waiting)
        run_wake_at(run, next_ms);
}

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {.queued = queued,
                                             .rejected = rejected,
                                             .started = started,
                                             .stopped = stopped,
                                             .node_changed = node_changed,
                                             .schedule = schedule};
    struct controller *controller = state;
    *controller =
        (struct controller){.run = run, .starting_profile = SLURM_NONE, .retry_ms = TIME_ENDLESS};
    struct site *site = &controller->site;
    site_init(site, run);
    acct_policy_init(&controller->limits, site);
    priority_init(&controller->priority, site);
    job_queue_init(&controller->queue, &controller->priority, &controller->limits);
    occupancy_init(&controller->occupancy, run);
    selection_init(&controller->selection, &controller->occupancy);
    calendars_init(&controller->calendars, &controller->occupancy);
    will_run_init(&controller->will_run, &controller->selection, &controller->calendars,
                  site->config.backfill.window_linear_ms);
    cycles_init(&controller->cycles, &site->config, run_view(run)->arrivals.first_ms);
    controller->usable = allocate(controller->occupancy.words, sizeof(uint64_t));
    controller->narrowed = allocate(controller->occupancy.words, sizeof(uint64_t));
    controller->tallies = allocate(2 * site->partition_count, sizeof(uint32_t));
    run_result(run)->pass_delay_ms = cycles_longest_delay_ms(&controller->cycles);
    run_listen(run, &listener, controller);
    if (run_settings(run)->followed_job)
        controller->follower = pending_follow(controller);
    return true;
}

static void summarise(void *state, struct run *run UNUSED)
{
    submission_add_notices(state);
}

static void release(void *state)
{
    struct controller *controller = state;
    will_run_release(&controller->will_run);
    calendars_release(&controller->calendars);
    selection_release(&controller->selection);
    eligibility_release(&controller->eligibility);
    occupancy_release(&controller->occupancy);
    job_queue_release(&controller->queue);
    priority_release(&controller->priority);
    acct_policy_release(&controller->limits);
    site_release(&controller->site);
    FREE_ALL(controller->allocations, controller->untried.items, controller->charges.items,
             controller->candidates.items, controller->victims, controller->usable,
             controller->narrowed, controller->tallies, controller->resized.items);
}

const struct model slurm_controller = {.state_size = sizeof(struct controller),
                                       .begin = begin,
                                       .summarise = summarise,
                                       .release = release};
