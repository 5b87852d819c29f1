/* A queue from a plug-in gives only keys, so the scheduler's own parts keep every rule. */
#include "replay/queues/keyed/plugin.h"

#include "base/containers/id_list.h"
#include "base/limits.h"
#include "replay/queues/keyed/standings.h"

enum { MAX_FRUITLESS_PREEMPTIONS = 10000 };

struct plugged_queue {
    struct run *run;
    const struct standings *standings;
    const struct ps_queue *plugin;
    void *state;
    bool begun;
    struct id_list fruitless; /* by job: its preemptions since it last did any work */
};

bool plugin_begin(struct run *run, const char *option, const char *name, const char *argument,
                  bool (*begin)(const struct ps_run_setup *, void **, struct ps_error *),
                  void **state)
{
    const struct settings *settings = run_settings(run);
    struct ps_run_setup setup = {run_fleet(run), run_cluster(run),          argument,
                                 settings->seed, settings->preempt_cost_ms, settings->move_cost_ms};
    struct ps_error error = {"it gave no reason"};
    if (!begin && argument)
        return fail(run_fail(run), "%s: %.80s takes no argument; leave out \":%.80s\"", option,
                    name, argument);
    return !begin || begin(&setup, state, &error) ||
           fail(run_fail(run), "%s: %.80s cannot begin: %.*s", option, name,
                (int)sizeof error.message, error.message);
}

static struct ps_progress progress_of(const struct run *run, const struct standing *standing)
{
    const struct run_view *view = run_view(run);
    int64_t left_ms = run_expected_left_ms(run, standing->job, standing->running_id);
    struct ps_progress progress = {.job = run_describe(run, standing->job, left_ms),
                                   .held_ms = standing->held_ms,
                                   .attained_ms = standing->attained_ms};
    for (uint32_t row = 0; row < run_row_count(run, standing->job); row++)
        progress.gpus +=
            (double)view->prepared->demand[job_table_origin(&view->jobs, standing->job + row)] /
            (double)PS_GPU;
    return progress;
}

/* The leading bits of a double, turned so that they rise with its value. */
static uint64_t key(void *state, const struct standing *standing)
{
    struct plugged_queue *queue = state;
    if (run_halted(queue->run))
        return 0;
    struct ps_progress progress = progress_of(queue->run, standing);
    double value = queue->plugin->key(queue->state, plugin_clock_ms(queue->run), &progress);
    if (isnan(value))
        (void)fail(run_fail(queue->run),
                   "--queue: %.80s gave the job %.80s a key that is not a number; look for 0 / 0",
                   queue->plugin->name, progress.job.name);
    value = value == 0 ? 0 : value; /* and not -0 */
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 63 ? ~bits : bits | UINT64_C(1) << 63) >> JOB_BITS;
}

static bool is_shown(const struct plugged_queue *queue, const struct job_change *change)
{
    uint32_t job = change->running->job;
    return !change->partial && job == run_leader(queue->run, job) && !run_halted(queue->run) &&
           !(run_view(queue->run)->jobs.marks[job] & MARK_REPLICA);
}

static struct ps_progress progress_at(const struct plugged_queue *queue,
                                      const struct job_change *change)
{
    struct standing standing = standings_of(queue->standings, change->running->job);
    standing.running_id = change->running_id;
    return progress_of(queue->run, &standing);
}

static void started(void *state, const struct job_change *start)
{
    struct plugged_queue *queue = state;
    if (!queue->plugin->started || !is_shown(queue, start))
        return;
    struct ps_progress progress = progress_at(queue, start);
    queue->plugin->started(queue->state, plugin_clock_ms(queue->run), &progress);
}

/* Jobs that take turns more often than they can pay for would keep the run going for ever. */
static void watch_progress(struct plugged_queue *queue, const struct job_change *stop)
{
    struct id_list *fruitless = &queue->fruitless;
    uint32_t job = stop->running->job;
    EXTEND_TO(fruitless->items, fruitless->count, fruitless->capacity, job);
    fruitless->items[job] = stop->saved_ms ? 0 : fruitless->items[job] + 1;
    if (fruitless->items[job] == MAX_FRUITLESS_PREEMPTIONS)
        (void)fail(run_fail(queue->run),
                   "--queue: %.80s preempted the job %.80s %d times in a row before it could work; "
                   "give it longer rounds, or a --preempt-min-runtime above --preempt-cost",
                   queue->plugin->name,
                   job_name(run_inputs(queue->run)->workload, run_job(queue->run, job)),
                   MAX_FRUITLESS_PREEMPTIONS);
}

static void stopped(void *state, const struct job_change *stop)
{
    struct plugged_queue *queue = state;
    if (!is_shown(queue, stop))
        return;
    if (queue->plugin->stopped) {
        struct ps_progress progress = progress_at(queue, stop);
        bool finished = stop->cause == STOP_FINISHED;
        progress.job.duration_ms = finished ? 0 : progress.job.duration_ms;
        queue->plugin->stopped(queue->state, plugin_clock_ms(queue->run), &progress, finished);
    }
    if (stop->cause == STOP_PREEMPTED)
        watch_progress(queue, stop);
}

static void release(void *state)
{
    struct plugged_queue *queue = state;
    if (queue->begun && queue->plugin->end)
        queue->plugin->end(queue->state);
    free(queue->fruitless.items);
}

static void *create(struct run *run, const struct standings *standings, int64_t *round_ms)
{
    static const struct listener listener = {.started = started, .stopped = stopped};
    const struct settings *settings = run_settings(run);
    const struct ps_queue *plugin = settings->queue_plugin;
    struct plugged_queue *queue = run_state(run, sizeof *queue, release);
    *queue = (struct plugged_queue){.run = run, .standings = standings, .plugin = plugin};
    run_listen(run, &listener, queue);
    queue->begun = plugin_begin(run, "--queue", plugin->name, settings->queue_argument,
                                plugin->begin, &queue->state);
    int64_t asked_ms = queue->begun && plugin->round_ms ? plugin->round_ms(queue->state) : 0;
    if (asked_ms < 0 || asked_ms > MAX_TIME_MS)
        (void)fail(run_fail(run),
                   "--queue: %.80s asks for rounds of %" PRId64 " ms; give a time, or 0 for none",
                   plugin->name, asked_ms);
    else
        *round_ms = asked_ms;
    return queue;
}

const struct discipline *discipline_of_plugin(const struct ps_queue *plugin)
{
    static const struct keying keying = {.create = create, .key = key};
    static const struct ordering order = {
        .key = same_key, .keying = &keying, .reads_estimates = true};
    static const struct discipline preempting = {.ordering = &order,
                                                 .admission = &admit_all,
                                                 .backfill = &backfill_in_turn,
                                                 .preemption = &preempt_by_key};
    static const struct discipline others[] = {[PS_BACKFILL_ANY] = {.ordering = &order,
                                                                    .admission = &admit_all,
                                                                    .backfill = &backfill_greedy},
                                               [PS_BACKFILL_EASY] = {.ordering = &order,
                                                                     .admission = &admit_all,
                                                                     .backfill = &backfill_easy},
                                               [PS_BACKFILL_NONE] = {.ordering = &order,
                                                                     .admission = &admit_all,
                                                                     .backfill = &backfill_none}};
    ensure(plugin->backfill < COUNT_OF(others));
    return plugin->preempts ? &preempting : &others[plugin->backfill];
}
