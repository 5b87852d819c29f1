/* Renting: per-use nodes come when jobs fit nowhere else, and go when they stand idle. */
#include "replay/models/renting/renting.h"

/* ---- Following the run ------------------------------------------------------------------- */

static void arrived(void *state, uint32_t job)
{
    struct renting *renting = state;
    EXTEND_TO(renting->jobs, renting->job_count, renting->job_capacity, job);
}

static void queued(void *state, uint32_t job)
{
    backlog_add(state, job);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    struct renting *renting = state;
    if (renting->jobs[job].claim)
        claim_drop(renting, job);
}

static void started(void *state, const struct job_change *start)
{
    struct renting *renting = state;
    bool on_owned = false;
    for (size_t i = 0; i < start->hold_count; i++) {
        struct rental *rental = rental_at(renting, start->holds[i].node);
        on_owned |= !rental;
        if (rental) {
            rental->holds++;
            rental->rented_for = JOB_NONE;
            renting->jobs[start->running->job].ran_on_rental = true;
        }
    }
    if (renting->jobs[start->running->job].claim)
        claim_drop(renting, start->running->job);
    renting->has_progressed = true;
    renting->returned_at_once = 0;
    EXTEND_TO(renting->copies, renting->copy_count, renting->copy_capacity, start->running_id);
    renting->copies[start->running_id] =
        on_owned ? ps_place_copy(renting->owned, start->running->booking) : NULL;
}

static void stopped(void *state, const struct job_change *stop)
{
    struct renting *renting = state;
    ps_release(renting->owned, renting->copies[stop->running_id]);
    for (size_t i = 0; i < stop->hold_count; i++) {
        struct rental *rental = rental_at(renting, stop->holds[i].node);
        if (!rental || --rental->holds)
            continue;
        rental_note_idle(renting, rental);
        if (run_node_state(renting->run, rental->node) != NODE_UP)
            rental_review(renting, rental);
    }
}

static void node_changed(void *state, uint32_t node)
{
    struct renting *renting = state;
    struct rental *rental = rental_at(renting, node);
    bool up = run_node_state(renting->run, node) == NODE_UP;
    if (!rental)
        ps_set_open(renting->owned, node, up);
    else if (!up && rental->state == RENTAL_READY)
        rental_review(renting, rental);
}

static void note_peak(struct renting *renting)
{
    renting->peak_nodes = MAX(renting->peak_nodes, renting->rental_count - renting->free_count);
}

/* ---- Supplying it ------------------------------------------------------------------------ */

static struct ps_booking *place(void *state, const struct ps_gang *gang, uint32_t job)
{
    struct renting *renting = state;
    if (!renting->ready_count && !renting->on_trial)
        return NULL;
    struct ps_booking *owned = run_trial(renting->run, renting->owned, gang);
    struct ps_booking *booking = owned ? run_book_copy(renting->run, owned) : NULL;
    ps_release(renting->owned, owned);
    return booking || job == JOB_NONE || !renting->jobs[job].claim ? booking
                                                                   : claim_take(renting, job);
}

static bool defers_nofit(void *state, uint32_t job, struct ps_nofit nofit)
{
    struct renting *renting = state;
    if (renting->recording || !renting->has_instant_nodes || nofit.cause == PS_NEVER ||
        nofit.reason == PS_QUOTA_EXCEEDED || !has_nodes_to_come(renting))
        return false;
    APPEND(renting->deferred, renting->deferred_count, renting->deferred_capacity,
           (struct deferred_nofit){job, nofit});
    return true;
}

static void record_nofit(struct renting *renting, struct deferred_nofit deferred)
{
    renting->recording = true;
    run_note_nofit(renting->run, deferred.job, deferred.nofit);
    renting->recording = false;
}

static bool supply_job(void *state, uint32_t job)
{
    struct renting *renting = state;
    bool supplied =
        renting->jobs[job].claim ||
        claim_make(renting, job, quantities_all(AMOUNT_UNLIMITED), 1, run_now(renting->run));
    claims_end_trial(renting);
    size_t last = renting->deferred_count - 1;
    if (!supplied && renting->deferred_count && renting->deferred[last].job == job)
        record_nofit(renting, renting->deferred[last]);
    if (!run_view(renting->run)->arrivals.timed) {
        renting->deferred_count = 0;
        rentals_open_ready(renting);
    }
    return supplied;
}

static bool supply_line(void *state, const struct waiting_line *line)
{
    struct renting *renting = state;
    if (rentals_open_ready(renting))
        return true;
    backlog_supply(renting, line);
    return rentals_open_ready(renting);
}

static void settle(void *state)
{
    struct renting *renting = state;
    for (size_t i = 0; i < renting->deferred_count; i++) {
        uint32_t job = renting->deferred[i].job;
        if (run_is_queued(renting->run, job) || !renting->jobs[job].ran_on_rental)
            record_nofit(renting, renting->deferred[i]);
    }
    renting->deferred_count = 0;
    if (!run_view(renting->run)->waiting)
        renting->undue.count = 0;
    claims_expire(renting);
    rentals_give_back_idle(renting);
    note_peak(renting);
}

/* ---- The model --------------------------------------------------------------------------- */

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {.arrived = arrived,
                                             .queued = queued,
                                             .rejected = rejected,
                                             .started = started,
                                             .stopped = stopped,
                                             .node_changed = node_changed};
    static const struct supplier supplier = {place, defers_nofit, supply_job, supply_line, settle};
    const struct prepared_inputs *prepared = run_view(run)->prepared;
    struct renting *renting = state;
    if (!prepared->has_per_use)
        return true;
    *renting = (struct renting){.run = run,
                                .facts = prepared->inputs.cluster->facts,
                                .first_claim_ms = TIME_ENDLESS,
                                .owned = run_new_cluster(run)};
    if (prepared->leaf) {
        renting->claimed = allocate(prepared->inputs.queues->count, sizeof(struct quantities));
        renting->claimed_under_quota =
            allocate(prepared->inputs.queues->count, sizeof(struct quantities));
    }
    run_track_node_jobs(run);
    rentals_begin(renting);
    for (uint32_t node = 0; node < prepared->size->nodes; node++)
        ps_set_open(renting->owned, node,
                    !rental_at(renting, node) && run_node_state(run, node) == NODE_UP);
    run_listen(run, &listener, renting);
    run_set_supplier(run, &supplier, renting);
    return true;
}

static void add_notices(const struct renting *renting, struct run *run)
{
    struct notices *notices = &run_result(run)->notices;
    const struct settings *settings = run_settings(run);
    if (!renting->run && settings->rent_after_ms)
        notices_add(notices, "UnusedOption",
                    "--rent-after changes nothing, as no node has the billing per-use");
    else if (settings->rent_after_ms && !settings->queue_plugin &&
             same_text(settings->queue, FILL_QUEUE))
        notices_add(notices, "UnusedOption",
                    "--rent-after changes nothing, as no job waits for room in a fill or under "
                    "--queue none");
    if (renting->run)
        notices_add(notices, "Renting",
                    "per-use nodes are taken to be on offer whenever they are wanted, and are "
                    "billed with no minimum or rounding; they are capacity only while usable");
}

static void summarise(void *state, struct run *run)
{
    struct renting *renting = state;
    struct result *result = run_result(run);
    bool timeless = run_view(run)->elapsed_ms == 0;
    double node_hours = 0, gpu_hours = 0;
    rentals_close_accounts(renting);
    note_peak(renting);
    for (uint32_t i = 0; i < renting->rental_count; i++) {
        const struct rental *rental = &renting->rentals[i];
        double hours = timeless ? rental->state != RENTAL_FREE : rental->billed_ms / MS_PER_HOUR;
        result->node_costs[rental->node].billed_hours = hours;
        node_hours += hours;
        gpu_hours += hours * ps_cluster_node(run_cluster(run), rental->node)->device_count;
    }
    double on = renting->run ? 1 : (double)NAN, timed = timeless ? (double)NAN : on;
    run_add_metric(run, "renting.node_hours", timed * node_hours);
    run_add_metric(run, "renting.gpu_hours", timed * gpu_hours);
    run_add_metric(run, "renting.startup_node_hours", timed * renting->startup_ms / MS_PER_HOUR);
    run_add_metric(run, "renting.peak_nodes", on * renting->peak_nodes);
    run_add_metric(run, "renting.rentals",
                   on * (timeless ? renting->peak_nodes : (double)renting->rentals_made));
    run_add_metric(run, "renting.interruptions", timed * (double)renting->interruptions);
    add_notices(renting, run);
}

static void release(void *state)
{
    struct renting *renting = state;
    backlog_release(renting);
    ps_cluster_free(renting->owned);
    FREE_ALL(renting->rentals, renting->rental_of, renting->pools, renting->starting.items,
             renting->idle.items, renting->jobs, renting->claims, renting->claimed,
             renting->claimed_under_quota, (void *)renting->copies, renting->deferred);
}

const struct model model_renting = {.state_size = sizeof(struct renting),
                                    .begin = begin,
                                    .summarise = summarise,
                                    .release = release};
