/* EASY backfill: first come, first served, but a later job starts if it ends before the head is
 * expected to, or can stay without being in the head's way. */
#include "replay/queues/backfill/reservation.h"
#include "replay/queues/common/pending_index.h"

#include <stdlib.h>

/* The index holds 32 bits: milliseconds up to here, and then whole seconds, rounded up. */
#define EXACT_MS (INT32_C(1) << 30)

enum purpose { FOR_HEAD, FOR_BACKFILL };

struct easy {
    struct run *run;
    struct pending_index *index;
    struct reservation *reservation;
    uint32_t *arrived; /* since the last schedule */
    size_t arrived_count, arrived_capacity;
    uint32_t *openings; /* nodes, for the search under way */
    size_t opening_count, opening_capacity;
    bool *waits;   /* by job */
    uint32_t head; /* known not to fit; JOB_NONE if the index is empty */
    bool has_limits;
    bool all_refused; /* every job but the fresh ones, under the reservation that stands */
};

static int32_t time_code(int64_t ms)
{
    int64_t code = ms <= EXACT_MS ? ms : EXACT_MS + (ms - EXACT_MS - 1) / 1000 + 1;
    return code < INT32_MAX ? (int32_t)code : INT32_MAX;
}

static bool ends_by(const struct easy *easy, int32_t code, int64_t shadow_ms)
{
    int64_t ms = code <= EXACT_MS ? code : EXACT_MS + (int64_t)(code - EXACT_MS) * 1000;
    return shadow_ms == TIME_ENDLESS || (code < INT32_MAX && run_now(easy->run) + ms <= shadow_ms);
}

static void *create(struct run *run)
{
    const struct queue_tree *tree = run_inputs(run)->queues;
    struct easy easy = {.run = run,
                        .index = pending_new(run, 1, true),
                        .reservation = reservation_new(run),
                        .waits = allocate(run_job_count(run), sizeof(bool)),
                        .head = JOB_NONE};
    for (size_t i = 0; tree && i < tree->count; i++)
        easy.has_limits |= tree->queues[i].limit != PS_UNLIMITED;
    return duplicate(&easy, 1, sizeof easy);
}

static void destroy(void *state)
{
    struct easy *easy = state;
    pending_free(easy->index);
    reservation_free(easy->reservation);
    free(easy->arrived);
    free(easy->openings);
    free(easy->waits);
    free(easy);
}

static void enqueue(void *state, uint32_t job)
{
    struct easy *easy = state;
    easy->waits[job] = true;
    APPEND(easy->arrived, easy->arrived_count, easy->arrived_capacity, job);
}

static void started(void *state, uint32_t running_id)
{
    struct easy *easy = state;
    easy->waits[run_running(easy->run, running_id)->job] = false;
    reservation_started(easy->reservation, running_id);
}

static void stopped(void *state, uint32_t running_id)
{
    reservation_stopped(((struct easy *)state)->reservation, running_id);
}

static bool start_head(struct easy *easy, uint32_t job)
{
    if (run_try(easy->run, job) != ATTEMPT_WAITS)
        return true;
    struct ps_booking *reserved =
        run_halted(easy->run) ? NULL : reservation_claim(easy->reservation, job);
    if (reserved)
        run_start(easy->run, job, reserved);
    return reserved != NULL;
}

/* `gone` is the head if it has left already, else JOB_NONE. */
static void start_heads(struct easy *easy, uint32_t gone)
{
    easy->all_refused = false;
    pending_begin(easy->index, 0, (struct pending_test){.purpose = FOR_HEAD});
    while ((easy->head = pending_next(easy->index, 0)) != JOB_NONE &&
           (easy->head == gone || start_head(easy, easy->head)))
        pending_settle(easy->index, 0, true);
}

/* Too long to end in time, as is any job of the next code. */
static bool blame_time(const struct easy *easy, struct probe *probe, int64_t shadow_ms)
{
    int32_t least = time_code(shadow_ms - run_now(easy->run));
    least += least < INT32_MAX;
    probe->job.time = least < probe->job.time ? least : probe->job.time;
    return false;
}

static bool may_backfill(void *context, struct probe *probe)
{
    struct easy *easy = context;
    struct run *run = easy->run;
    uint32_t leaf = probe->job.tag;
    int64_t charge = easy->has_limits ? run_charge(run, &probe->gang) : 0;

    if (easy->has_limits && charge > run_headroom(run, leaf)) {
        *probe->held = true;
        probe->gang.member.cpu_milli = probe->gang.member.memory_mib = probe->job.time = 0;
        return false;
    }
    if (!probe->fresh && !*probe->held &&
        !probe_fits_on(run, probe, easy->openings, (uint32_t)easy->opening_count))
        return false;
    if (!probe_fits(run, probe))
        return false;
    int64_t shadow_ms = reservation_make(easy->reservation, easy->head);
    if (ends_by(easy, probe->job.time, shadow_ms))
        return true;
    if (!reservation_allows(easy->reservation, leaf, charge)) {
        *probe->held = true;
        return blame_time(easy, probe, shadow_ms);
    }
    if (is_one_member(&probe->gang) && !reservation_has_node(easy->reservation, *probe->hint_node))
        return true;

    struct ps_booking *booking = reservation_place(easy->reservation, &probe->gang, false);
    if (!booking)
        return blame_time(easy, probe, shadow_ms);
    size_t count = 0;
    *probe->hint_node = ps_booking_holds(booking, &count)[0].node;
    ps_release(run_cluster(run), booking);
    return true;
}

static bool backfill(struct easy *easy, uint32_t job)
{
    struct run *run = easy->run;
    struct ps_gang gang = run_gang(run, job);
    uint32_t leaf = run_leaf(run, job);
    int64_t charge = run_charge(run, &gang);

    if (job == easy->head)
        return false;
    if (ends_by(easy, time_code(run_expected_ms(run, job)),
                reservation_make(easy->reservation, easy->head)))
        return run_try(run, job) != ATTEMPT_WAITS;
    if (charge > run_headroom(run, leaf) || !reservation_allows(easy->reservation, leaf, charge))
        return false;
    struct ps_booking *booking = reservation_place(easy->reservation, &gang, true);
    if (booking)
        run_start(run, job, booking);
    return booking != NULL;
}

/* A job that has been refused needs a freed node, or one that a reservation kept from it. */
static void list_openings(struct easy *easy)
{
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(easy->run, &count);
    easy->opening_count = 0;
    for (uint32_t i = 0; i < count; i++)
        APPEND(easy->openings, easy->opening_count, easy->opening_capacity, freed[i]);
    for (uint32_t node; !easy->all_refused && reservation_take_withheld(easy->reservation, &node);)
        APPEND(easy->openings, easy->opening_count, easy->opening_capacity, node);
}

static void backfill_all(struct easy *easy, bool freed)
{
    /* A reservation is made only once some job fits, so without one nothing was refused for it. */
    easy->all_refused &= !reservation_changed(easy->reservation, easy->head);
    list_openings(easy);
    pending_begin(
        easy->index, 0,
        (struct pending_test){may_backfill, easy, FOR_BACKFILL, easy->all_refused && !freed});
    for (uint32_t job; (job = pending_next(easy->index, 0)) != JOB_NONE;)
        pending_settle(easy->index, 0, backfill(easy, job));
    easy->all_refused = true;
}

/* The index passes over jobs without a try, but each that does not fit must be counted once. */
static void record_nofits(struct easy *easy)
{
    for (size_t i = 0; i < easy->arrived_count; i++) {
        uint32_t job = easy->arrived[i];
        struct ps_booking *booking = NULL;
        if (easy->waits[job] && !run_has_nofit(easy->run, job) &&
            run_book(easy->run, job, &booking) == ATTEMPT_FITS)
            ps_release(run_cluster(easy->run), booking);
    }
    easy->arrived_count = 0;
}

static void schedule(void *state)
{
    struct easy *easy = state;
    struct run *run = easy->run;
    uint32_t freed = 0;
    bool new_head = false;

    if (easy->head == JOB_NONE && easy->arrived_count == 1 && start_head(easy, easy->arrived[0])) {
        easy->arrived_count = 0;
        return;
    }
    pending_age(easy->index);
    for (size_t i = 0; i < easy->arrived_count; i++) {
        uint32_t job = easy->arrived[i];
        new_head |= job < easy->head;
        pending_add(easy->index,
                    (struct pending_job){.rank = job,
                                         .tag = easy->has_limits ? run_leaf(run, job) : QUEUE_ROOT,
                                         .time = time_code(run_expected_ms(run, job))});
    }
    run_freed_nodes(run, &freed);
    if (new_head)
        start_heads(easy, JOB_NONE);
    else if (freed && easy->head != JOB_NONE && start_head(easy, easy->head))
        start_heads(easy, easy->head);
    if (easy->head != JOB_NONE)
        backfill_all(easy, freed > 0);
    record_nofits(easy);
}

const struct discipline queue_easy = {
    .name = "easy",
    .summary = "as fifo, but later jobs start if they cannot delay the first",
    .create = create,
    .destroy = destroy,
    .enqueue = enqueue,
    .schedule = schedule,
    .started = started,
    .stopped = stopped,
};
