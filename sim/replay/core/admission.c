/* From a job's arrival to its booking or its rejection. */
#include "replay/core/run.h"

void run_note_nofit(struct run *run, uint32_t job, struct ps_nofit nofit)
{
    if (run->marks[job] & MARK_NOFIT || run->failed)
        return;
    run->marks[job] |= MARK_NOFIT;
    tally_bucket(&run->tally, job_at(run, job))->nofits++;
    run->tally.by_reason[nofit.reason]++;
    run->tally.by_cause[nofit.cause]++;
    struct outcome *outcome = record_outcome(run, job);
    if (outcome) {
        outcome->reason = (uint8_t)nofit.reason;
        outcome->cause = (uint8_t)nofit.cause;
    }
    if (run->observer && run->observer->on_nofit && !run->halted) {
        struct ps_gang gang = run_gang(run, job);
        struct nofit_moment moment = {.run = run,
                                      .cluster = run->cluster,
                                      .gang = &gang,
                                      .job = arrivals_index(&run->arrivals, job),
                                      .time_ms = run->now_ms,
                                      .nofit = nofit};
        run->halted = !run->observer->on_nofit(run->observer->context, &moment);
    }
}

void run_reject(struct run *run, uint32_t job, const char *code)
{
    run->waiting--;
    tally_bucket(&run->tally, job_at(run, job))->rejected++;
    if (code)
        tally_refusal(&run->tally, code);
    struct outcome *outcome = record_outcome(run, job);
    if (outcome)
        outcome->status = STATUS_REJECTED;
}

struct ps_booking *run_trial(struct run *run, struct ps_cluster *cluster,
                             const struct ps_gang *gang)
{
    struct ps_booking *booking = NULL;
    enum ps_status status = ps_place(cluster, gang, &booking, NULL);
    if (status == PS_ILLEGAL_CHOICE)
        run_fail_illegal_choice(run);
    return status == PS_PLACED ? booking : NULL;
}

enum attempt run_book(struct run *run, uint32_t job, struct ps_booking **booking)
{
    if (run->halted)
        return ATTEMPT_WAITS;
    struct ps_gang gang = prepared_gang(run->prepared, job_at(run, job));
    gang.key = job;
    struct ps_nofit nofit = {.reason = PS_QUOTA_EXCEEDED, .cause = PS_FULL};
    if (!run->queue_used || run_charge(run, &gang) <= run_headroom(run, run_leaf(run, job))) {
        bool first = !(run->marks[job] & MARK_NOFIT);
        enum ps_status status = ps_place(run->cluster, &gang, booking, first ? &nofit : NULL);
        if (status == PS_PLACED)
            return ATTEMPT_FITS;
        if (status == PS_ILLEGAL_CHOICE)
            run_fail_illegal_choice(run);
    }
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

enum ps_status book_in_place(const struct workload *workload, struct ps_cluster *cluster,
                             struct ps_request request, uint32_t node, struct ps_booking **booking)
{
    enum ps_status status = ps_place_on(cluster, &request, node, booking);
    request.constraint = (uint32_t)workload->constraint_count;
    return status == PS_NO_FIT ? ps_place_on(cluster, &request, node, booking) : status;
}

static struct ps_booking *book_on(struct run *run, struct ps_request request, const char *name)
{
    uint32_t node = keys_find_text(&run->prepared->inputs.cluster->names, name);
    if (node == KEY_NONE || !outages_node_runs(&run->outages, node))
        return NULL;
    struct ps_booking *booking = NULL;
    enum ps_status status =
        book_in_place(run->prepared->inputs.workload, run->cluster, request, node, &booking);
    if (status == PS_ILLEGAL_CHOICE)
        run_fail_illegal_choice(run);
    return status == PS_PLACED ? booking : NULL;
}

static bool start_in_place(struct run *run, uint32_t job)
{
    const struct job *spec = job_at(run, job);
    const char *name = job_detail(run->prepared->inputs.workload, spec)->node;
    struct ps_gang gang = run_gang(run, job);
    struct ps_booking *booking = name && gang.count + gang.rest_count == 1
                                     ? book_on(run, gang.member, name)
                                     : run_trial(run, run->cluster, &gang);
    if (booking)
        run_start(run, job, booking);
    else if (!run->tally.displaced++)
        run->tally.first_displaced = spec;
    return booking != NULL;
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
    enum ps_reason reason = ps_fleet_check(run->prepared->fleet, &gang);
    if (reason != PS_FITS)
        return refuse(run, job, reason, NULL);
    if (!run->queue_used)
        return true;
    uint32_t leaf = run_leaf(run, job);
    if (leaf == QUEUE_ROOT) {
        if (!run->tally.queueless++)
            run->tally.first_queueless = job_at(run, job);
        return refuse(run, job, PS_QUOTA_EXCEEDED, "QueueDoesNotExist");
    }
    return run_charge(run, &gang) <= limits_ceiling(run, leaf) ||
           refuse(run, job, PS_QUOTA_EXCEEDED, "OverLimit");
}

bool run_admit_next(struct run *run)
{
    uint32_t job = run->arrived++;
    const struct job *spec = job_at(run, job);
    run->waiting++;
    run_count_arrival(run, job);
    if (spec->flags & JOB_IN_PLACE && start_in_place(run, job))
        return false;
    if (run->prepared->has_refusals) {
        const struct job_detail *detail = job_detail(run->prepared->inputs.workload, spec);
        if (detail->refusal)
            return refuse(run, job, detail->refusal_reason, detail->refusal);
    }
    bool tried_at_once = !run->discipline || run->discipline->tries_every_arrival;
    return (tried_at_once && !run->queue_used) || could_start(run, job);
}
