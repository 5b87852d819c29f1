/* From a job's arrival to its booking or its rejection. */
#include "replay/core/gangs/parts.h"

_Static_assert(2 * MAX_JOBS < 1 << JOB_BITS, "a job's number must fit in a rank");

void run_count_job(const struct run *run, struct job_count *jobs, uint32_t job)
{
    if (!jobs->count++)
        jobs->first = job_table_origin(&run->view.jobs, job);
}

bool admission_placed(struct run *run, enum ps_status status)
{
    if (status == PS_ILLEGAL_CHOICE && ps_policy_failure(run->cluster))
        (void)fail(run_fail(run), "--policy: %s failed: %.399s", run->view.settings->policy->name,
                   ps_policy_failure(run->cluster));
    else if (status == PS_ILLEGAL_CHOICE)
        (void)fail(run_fail(run),
                   "--policy: %s made an illegal choice, of a node or devices that it was not "
                   "offered; each pick must be an index into the offer's options, on a device of "
                   "its own",
                   run->view.settings->policy->name);
    return status == PS_PLACED;
}

void run_note_nofit(struct run *run, uint32_t job, struct ps_nofit nofit)
{
    if (run_has_nofit(run, job) || run_is_growing(run, job) || run->failed)
        return;
    if (run->supplier && run->supplier->defers_nofit(run->supplier_state, job, nofit))
        return;
    for (uint32_t row = job, end = job + run_row_count(run, job); row < end; row++) {
        run->view.jobs.marks[row] |= MARK_NOFIT;
        NOTIFY(run, refused, row, nofit);
    }
}

void run_note_over_bound(struct run *run, uint32_t job, enum queue_resource short_of,
                         enum ps_cause cause)
{
    if (cause == PS_NEVER)
        run_count_job(run, &run->view.over_bound[short_of], job);
    run->view.short_of = short_of;
    run_note_nofit(run, job, (struct ps_nofit){PS_QUOTA_EXCEEDED, cause});
    run->view.short_of = QUEUE_GPUS;
}

void run_note_hold(struct run *run, uint32_t job, enum hold_cause cause, int64_t ms)
{
    struct job_table *jobs = &run->view.jobs;
    EXTEND_TO(jobs->holds, jobs->hold_count, jobs->hold_capacity, job);
    jobs->holds[job].ms[cause] += ms;
}

void run_reject(struct run *run, uint32_t job, const char *code)
{
    ensure(run->view.waiting);
    gang_withdraw(run, job);
    for (uint32_t row = job, end = job + run_row_count(run, job); row < end; row++)
        NOTIFY(run, rejected, row, code);
    run->view.jobs.marks[job] &= (uint8_t)~MARK_QUEUED;
}

void run_withdraw(struct run *run, uint32_t job)
{
    ensure(run_is_queued(run, job));
    run->view.jobs.marks[job] |= MARK_WITHDRAWN;
    run_reject(run, job, NULL);
    run->wants_schedule = true;
}

void run_set_preference(struct run *run, struct ps_booking *(*prefer)(void *state, uint32_t job),
                        void *state)
{
    run->prefer = prefer;
    run->prefer_state = state;
}

struct ps_booking *admission_place_beside(struct run *run, const struct ps_gang *gang,
                                          const struct ps_booking *beside,
                                          const struct ps_node_set *nodes)
{
    struct ps_booking *booking = NULL;
    announce_placing(run, job_of_key(gang->key));
    enum ps_status status =
        nodes ? ps_place_beside_within(run->cluster, gang, beside, nodes, &booking)
              : ps_place_beside(run->cluster, gang, beside, &booking);
    return admission_placed(run, status) ? booking : NULL;
}

/* What a step of an elastic job must lie beside; NULL for any other gang. */
static const struct ps_booking *grows_from(const struct run *run, const struct ps_gang *gang)
{
    return gang->key & KEY_GROWS ? run->running[run_main_part(run, job_of_key(gang->key))].booking
                                 : NULL;
}

struct ps_booking *run_trial(struct run *run, struct ps_cluster *cluster,
                             const struct ps_gang *gang)
{
    if (gang->key & KEY_GROWS) {
        ensure(cluster == run->cluster);
        return admission_place_beside(run, gang, grows_from(run, gang), NULL);
    }
    struct ps_booking *booking = NULL;
    announce_placing(run, job_of_key(gang->key));
    if (run->supplier && cluster == run->cluster &&
        (booking = run->supplier->place(run->supplier_state, gang, JOB_NONE)))
        return booking;
    return admission_placed(run, ps_place(cluster, gang, &booking, NULL)) ? booking : NULL;
}

struct ps_booking *run_trial_within(struct run *run, const struct ps_gang *gang,
                                    const struct ps_node_set *nodes)
{
    return admission_place_beside(run, gang, grows_from(run, gang), nodes);
}

struct ps_booking *run_trial_on(struct run *run, const struct ps_gang *gang, const uint32_t *nodes)
{
    struct ps_booking *booking = NULL;
    announce_placing(run, job_of_key(gang->key));
    return admission_placed(run, ps_place_each(run->cluster, gang, nodes, &booking)) ? booking
                                                                                     : NULL;
}

struct ps_booking *run_book_copy(struct run *run, const struct ps_booking *original)
{
    struct ps_booking *copy = ps_place_copy(run->cluster, original);
    if (!copy || ps_booking_rule(run->cluster, copy) == PS_NO_RULE)
        return copy;
    ps_release(run->cluster, copy);
    return NULL;
}

static bool is_over_limit(struct run *run, uint32_t job, const struct ps_gang *gang)
{
    enum queue_resource short_of =
        quantities_short(run_charge(run, gang), run_headroom(run, run_leaf(run, job)));
    if (short_of != QUEUE_RESOURCES)
        run_note_over_bound(run, job, short_of, PS_FULL);
    return short_of != QUEUE_RESOURCES;
}

enum attempt run_book(struct run *run, uint32_t job, struct ps_booking **booking)
{
    NOTIFY(run, trying, job);
    if (run->view.halted)
        return ATTEMPT_WAITS;
    /* Built in place, as the copy out of run_gang stalls the processor. */
    const struct job *spec = run_job(run, job);
    struct ps_gang gang = {.member = spec->request, .count = spec->replicas, .key = job};
    if (spec->flags & JOB_MULTI_NODE || run->view.prepared->type_stride ||
        run->view.prepared->layouts)
        gang = run_gang(run, job);
    struct ps_nofit nofit = {.cause = PS_FULL};
    if (run->queue_used && is_over_limit(run, job, &gang))
        return ATTEMPT_WAITS;
    if (gang.key & KEY_GROWS)
        return (*booking = run_trial(run, run->cluster, &gang)) ? ATTEMPT_FITS : ATTEMPT_WAITS;
    announce_placing(run, job);
    if (run->prefer && spec->flags & JOB_TEMPLATE &&
        (*booking = run->prefer(run->prefer_state, job)))
        return ATTEMPT_FITS;
    if (run->supplier && (*booking = run->supplier->place(run->supplier_state, &gang, job)))
        return ATTEMPT_FITS;
    if (admission_placed(
            run, ps_place(run->cluster, &gang, booking, run_has_nofit(run, job) ? NULL : &nofit)))
        return ATTEMPT_FITS;
    run_note_nofit(run, job, nofit);
    if (nofit.cause != PS_NEVER)
        return ATTEMPT_WAITS;
    run_reject(run, job, NULL);
    return ATTEMPT_REJECTED;
}

enum attempt run_try(struct run *run, uint32_t job)
{
    struct ps_booking *booking = NULL;
    enum attempt attempt = run_book(run, job, &booking);
    if (attempt == ATTEMPT_FITS)
        run_start(run, job, booking);
    return attempt;
}

uint32_t admission_named_node(const struct run *run, uint32_t job)
{
    const char *name = job_detail(run_inputs(run)->workload, run_job(run, job))->node;
    uint32_t node = name ? keys_find_text(&run_inputs(run)->cluster->names, name) : KEY_NONE;
    return node == KEY_NONE || run_node_state(run, node) == NODE_DOWN ? KEY_NONE : node;
}

struct ps_booking *admission_book_in_place(struct run *run, uint32_t job, struct ps_request member)
{
    uint32_t node = admission_named_node(run, job);
    if (node == KEY_NONE)
        return NULL;
    struct ps_booking *booking = NULL;
    announce_placing(run, job);
    enum ps_status status = book_in_place(run->view.prepared, run->cluster, run_job(run, job),
                                          member, node, &booking, &run->view.excesses);
    return admission_placed(run, status) ? booking : NULL;
}

static bool refuse(struct run *run, uint32_t job, enum ps_reason reason, const char *code)
{
    run_note_nofit(run, job, (struct ps_nofit){.reason = reason, .cause = PS_NEVER});
    run_reject(run, job, code);
    return false;
}

static bool could_start(struct run *run, uint32_t job)
{
    struct ps_gang gang = run_gang(run, job);
    enum ps_reason reason = ps_cluster_check(run->cluster, &gang);
    if (reason != PS_FITS)
        return refuse(run, job, reason, NULL);
    if (!run->queue_used)
        return true;
    uint32_t leaf = run_leaf(run, job);
    if (leaf == QUEUE_ROOT) {
        run_count_job(run, &run->view.queueless, job);
        return refuse(run, job, PS_QUOTA_EXCEEDED, "QueueDoesNotExist");
    }
    enum queue_resource short_of =
        quantities_short(run_charge(run, &gang), limits_ceiling(run, leaf));
    if (short_of == QUEUE_RESOURCES)
        return true;
    run_note_over_bound(run, job, short_of, PS_NEVER);
    run_reject(run, job, "OverLimit");
    return false;
}

bool admission_screen(struct run *run, uint32_t job)
{
    const struct job *spec = run_job(run, job);
    if (spec->flags & JOB_IN_PLACE && gang_start_in_place(run, job))
        return false;
    for (uint32_t row = 0; run->view.prepared->has_refusals && row < run_row_count(run, job);
         row++) {
        const struct job_detail *detail =
            job_detail(run_inputs(run)->workload, run_job(run, job + row));
        if (detail->refusal)
            return refuse(run, job, detail->refusal_reason, detail->refusal);
    }
    return (run->tries_every_arrival && !run->queue_used) || could_start(run, job);
}

static uint32_t enter_copy(struct run *run, uint32_t copy_of, int64_t duration_ms)
{
    struct job_table *jobs = &run->view.jobs;
    ensure(run->view.arrivals.timed && copy_of < jobs->workload->count && !run->announcing);
    if (jobs->submitted_count == MAX_JOBS) {
        (void)fail(run_fail(run), "a model submitted more than %d jobs; check its options",
                   MAX_JOBS);
        return JOB_NONE;
    }
    struct submitted_job copy = {jobs->workload->jobs[copy_of], copy_of};
    copy.job.arrival_ms = run->view.now_ms;
    copy.job.duration_ms = duration_ms;
    copy.job.flags &= ~(uint32_t)JOB_IN_PLACE;
    APPEND(jobs->submitted, jobs->submitted_count, jobs->submitted_capacity, copy);
    return admission_enter(run, (uint32_t)(jobs->workload->count + jobs->submitted_count - 1),
                           copy.job.flags & JOB_TEMPLATE ? MARK_REPLICA : 0);
}

uint32_t run_submit(struct run *run, uint32_t copy_of, int64_t duration_ms)
{
    uint32_t job = enter_copy(run, copy_of, duration_ms);
    if (job != JOB_NONE && admission_admit(run, job))
        admission_queue(run, job);
    return job;
}

uint32_t run_submit_in_place(struct run *run, uint32_t copy_of, struct ps_booking *booking)
{
    uint32_t job = enter_copy(run, copy_of, TIME_ENDLESS);
    if (job == JOB_NONE) {
        ps_release(run->cluster, booking);
        return job;
    }
    run->view.jobs.marks[job] |= MARK_IN_PLACE;
    run->view.waiting++;
    run_start(run, job, booking);
    return job;
}
