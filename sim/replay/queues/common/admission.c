/* The built-in admissions, and how a scheduler applies one. */
#include "replay/queues/common/scheduler.h"

#include "model/pods/link.h"

static struct quantities quota_room(const struct scheduler *scheduler, uint32_t leaf,
                                    bool preemptible, bool when_idle)
{
    return preemptible ? quantities_all(AMOUNT_UNLIMITED)
                       : shares_quota_room(scheduler->shares, leaf, when_idle);
}

const struct admission admit_all = {0};
const struct admission admit_now_or_never = {.rejects_misfits = true};
const struct admission admit_within_quota = {.room = quota_room,
                                             .refusal = "NonPreemptibleOverQuota"};

/* The resource of which the admission does not allow the job enough, or else QUEUE_RESOURCES. */
static enum queue_resource short_of(const struct scheduler *scheduler, uint32_t job, bool when_idle)
{
    const struct admission *admission = scheduler->discipline->admission;
    if (!admission->room)
        return QUEUE_RESOURCES;
    return quantities_short(scheduler_charge(scheduler, job),
                            admission->room(scheduler, scheduler_leaf(scheduler, job),
                                            is_preemptible(scheduler->run, job), when_idle));
}

bool scheduler_admits(const struct scheduler *scheduler, uint32_t job, bool when_idle)
{
    return short_of(scheduler, job, when_idle) == QUEUE_RESOURCES;
}

bool scheduler_admits_any(const struct scheduler *scheduler, struct probe *probe, bool with_limits)
{
    const struct admission *admission = scheduler->discipline->admission;
    if (!scheduler->tells_leaves_apart)
        return true;
    uint32_t leaf = probe->job.leaf;
    struct quantities room =
        with_limits ? run_headroom(scheduler->run, leaf) : quantities_all(AMOUNT_UNLIMITED);
    if (admission->room)
        room = quantities_least(
            room, admission->room(scheduler, leaf, probe->job.tags & TAG_PREEMPTIBLE, false));
    if (quantities_are_unlimited(room))
        return true;
    enum queue_resource lacks = quantities_short(run_charge(scheduler->run, &probe->gang), room);
    if (lacks == QUEUE_RESOURCES) {
        /* A probe has no CPU or memory for the `rest`, so the jobs may be held back all the same.
         */
        if (probe->gang.rest_count && queue_tree_resources(run_inputs(scheduler->run)->queues) > 1)
            *probe->held_back = true;
        return true;
    }
    *probe->held_back = true;
    probe->job.time = 0;
    if (lacks != QUEUE_CPU)
        probe->gang.member.cpu_milli = 0;
    if (lacks != QUEUE_MEMORY)
        probe->gang.member.memory_mib = 0;
    return false;
}

bool may_be_stopped(const struct run *run, uint32_t leader)
{
    const struct job *job = run_job(run, leader);
    const struct pod_facts *pod = job_pod(run_inputs(run)->workload, job);
    return is_preemptible(run, leader) && !(job->flags & (JOB_DAEMON | JOB_BARE | JOB_TEMPLATE)) &&
           !(pod && pod->is_bare);
}

bool can_resume(struct run *run, uint32_t leader)
{
    if (!may_be_stopped(run, leader))
        return false;
    if (!(run_job(run, leader)->flags & JOB_IN_PLACE))
        return true;
    struct ps_gang gang = run_gang_to_start(run, leader);
    return ps_cluster_check(run_cluster(run), &gang) == PS_FITS;
}

enum attempt scheduler_book(struct scheduler *scheduler, uint32_t job, struct ps_booking **booking)
{
    const struct admission *admission = scheduler->discipline->admission;
    struct run *run = scheduler->run;
    enum attempt attempt = ATTEMPT_WAITS;
    if (run_is_growing(run, job))
        return scheduler_admits(scheduler, job, false) ? run_book(run, job, booking) : attempt;
    if (scheduler_admits(scheduler, job, false)) {
        attempt = run_book(run, job, booking);
    } else if (scheduler_admits(scheduler, job, true)) {
        run_note_over_bound(run, job, short_of(scheduler, job, false), PS_FULL);
    } else {
        run_note_over_bound(run, job, short_of(scheduler, job, true), PS_NEVER);
        run_reject(run, job, admission->refusal);
        return ATTEMPT_REJECTED;
    }
    if (attempt != ATTEMPT_WAITS || !admission->rejects_misfits || run_supply_job(run, job))
        return attempt;
    run_reject(run, job, NULL);
    return ATTEMPT_REJECTED;
}

bool scheduler_try(struct scheduler *scheduler, uint32_t job)
{
    struct ps_booking *booking = NULL;
    enum attempt attempt = scheduler_book(scheduler, job, &booking);
    if (attempt == ATTEMPT_FITS)
        run_start(scheduler->run, job, booking);
    return attempt != ATTEMPT_WAITS;
}
