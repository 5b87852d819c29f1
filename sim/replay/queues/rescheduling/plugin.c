/* A rescheduler from a plug-in sees copies, and moves a job only through the checks here. */
#include "replay/queues/keyed/plugin.h"

#include "base/containers/id_list.h"
#include "replay/queues/rescheduling/rescheduling.h"

#include <setjmp.h>

/* Once the run has failed, a plug-in that asks for so many more moves would never return. */
enum { MAX_MOVES_AFTER_FAILURE = 1000000 };

struct plugged_rescheduler {
    struct scheduler *scheduler;
    struct run *run;
    const struct ps_rescheduler *plugin;
    void *state;
    bool begun;
    struct migration_plan plan;
    struct id_list queued;      /* the waiting jobs, among others that have been */
    struct id_list running_ids; /* of the running entries */
    struct ps_round_job *jobs;  /* the running, then the waiting */
    size_t job_count, job_capacity;
    struct arena holds; /* of one round */
    uint32_t moved_to;  /* the running id of the last leader to start */
    uint32_t moves_after_failure;
    jmp_buf give_up;
};

/* Set only while the plug-in may ask for a move, so that no pointer of its own need be trusted. */
static _Thread_local struct plugged_rescheduler *asking;

static void copy_holds(struct plugged_rescheduler *own, struct ps_round_job *entry,
                       uint32_t running_id)
{
    FREED struct ps_hold *holds = holds_of_job(own->run, running_id, &entry->hold_count);
    entry->holds = arena_duplicate(&own->holds, holds, entry->hold_count, sizeof *holds);
    entry->movable = may_move(own->run, running_id);
}

static void add_job(struct plugged_rescheduler *own, uint32_t job, uint32_t running_id)
{
    struct run *run = own->run;
    struct ps_round_job entry = {
        .job = run_describe(run, job, run_expected_left_ms(run, job, running_id)),
        .member = run_gang_to_start(run, job).member};
    if (running_id != JOB_NONE) {
        copy_holds(own, &entry, running_id);
        id_list_add(&own->running_ids, running_id);
    }
    APPEND(own->jobs, own->job_count, own->job_capacity, entry);
}

static const char *what_is_illegal(const struct plugged_rescheduler *own, size_t index,
                                   const struct ps_node_set *nodes)
{
    if (index >= own->running_ids.count)
        return "of a job that is not among the running ones";
    uint32_t id = own->running_ids.items[index];
    if (!run_running(own->run, id) || !may_move(own->run, id))
        return "of a job that is not movable";
    for (size_t i = 0; nodes && i < nodes->count; i++)
        if (!nodes->nodes || nodes->nodes[i] >= ps_fleet_size(run_fleet(own->run))->nodes)
            return "with a node that does not exist";
    return NULL;
}

static bool move_job(struct plugged_rescheduler *own, size_t index, const struct ps_node_set *nodes)
{
    struct run *run = own->run;
    const char *illegal = what_is_illegal(own, index, nodes);
    if (illegal)
        return fail(run_fail(run), "--rescheduler: %.80s asked for a move %s; see packsim_queue.h",
                    own->plugin->name, illegal);
    plan_lift(&own->plan, own->running_ids.items[index]);
    if (!plan_place(&own->plan, 0, nodes))
        plan_undo(&own->plan, 0);
    if (!plan_carry_out(&own->plan))
        return false;
    own->running_ids.items[index] = own->moved_to;
    copy_holds(own, &own->jobs[index], own->moved_to);
    return true;
}

static bool move(const struct ps_round *round UNUSED, size_t index, const struct ps_node_set *nodes)
{
    struct plugged_rescheduler *own = asking;
    asking = NULL;
    if (own && run_halted(own->run) && ++own->moves_after_failure > MAX_MOVES_AFTER_FAILURE)
        longjmp(own->give_up, 1);
    bool moved = own && !run_halted(own->run) && move_job(own, index, nodes);
    asking = own;
    return moved;
}

static void list_jobs(struct plugged_rescheduler *own)
{
    const struct run *run = own->run;
    SCOPED(heap) line = {0};
    own->job_count = own->running_ids.count = 0;
    for (uint32_t id = 0; id < run_running_id_count(run); id++) {
        const struct running_job *running = run_running(run, id);
        if (running && running->role == PART_MAIN && running->job == run_leader(run, running->job))
            heap_push(&line, (struct heap_item){running->job, id, 0});
    }
    while (line.count) {
        struct heap_item next = heap_pop(&line);
        add_job(own, (uint32_t)next.key, next.id);
    }
    while (own->queued.count) {
        uint32_t job = own->queued.items[--own->queued.count];
        if (run_is_queued(run, job))
            heap_push(&line, (struct heap_item){scheduler_rank(own->scheduler, job), job, 0});
    }
    /* A job that was evicted is listed twice. */
    for (uint32_t last = JOB_NONE; line.count;) {
        uint32_t job = heap_pop(&line).id;
        if (job != last) {
            add_job(own, job, JOB_NONE);
            id_list_add(&own->queued, job);
        }
        last = job;
    }
}

static bool play_round(void *state)
{
    struct plugged_rescheduler *own = state;
    list_jobs(own);
    size_t running = own->running_ids.count;
    struct ps_round round = {.now_ms = plugin_clock_ms(own->run),
                             .running = own->jobs,
                             .running_count = running,
                             .waiting = own->jobs + running,
                             .waiting_count = own->job_count - running,
                             .move = move};
    asking = own;
    if (!setjmp(own->give_up))
        own->plugin->reschedule(own->state, &round);
    asking = NULL;
    arena_release(&own->holds);
    return true;
}

static void queued(void *state, uint32_t job)
{
    id_list_add(&((struct plugged_rescheduler *)state)->queued, job);
}

static void started(void *state, const struct job_change *start)
{
    struct plugged_rescheduler *own = state;
    if (!start->partial && start->running->job == run_leader(own->run, start->running->job))
        own->moved_to = start->running_id;
}

static void release(void *state)
{
    struct plugged_rescheduler *own = state;
    if (own->begun && own->plugin->end)
        own->plugin->end(own->state);
    FREE_ALL(own->plan.moves, own->queued.items, own->running_ids.items, own->jobs);
}

static void *create(struct scheduler *scheduler)
{
    static const struct listener listener = {.queued = queued, .started = started};
    struct run *run = scheduler->run;
    const struct rescheduling *given = &run_settings(run)->rescheduling;
    struct plugged_rescheduler *own = run_state(run, sizeof *own, release);
    *own = (struct plugged_rescheduler){
        .scheduler = scheduler, .run = run, .plugin = given->plugin, .plan.run = run};
    own->begun = plugin_begin(run, "--rescheduler", own->plugin->name, given->argument,
                              own->plugin->begin, &own->state);
    run_listen(run, &listener, own);
    return own;
}

const struct rescheduler rescheduler_plugin = {.create = create, .round = play_round};
