/* When a rescheduler has its rounds. They cost nothing while the cluster stays as it is. */
#include "base/number.h"
#include "packsim_queue.h"
#include "replay/queues/rescheduling/rescheduling.h"

struct rounds {
    struct scheduler *scheduler;
    struct run *run;
    const struct rescheduler *rescheduler;
    void *state;
    int64_t last_ms; /* of a round, or the beginning */
    event_id timer;
    enum timer_hold holds;
    bool due, playing;
};

static void fire(void *state, uint32_t unused);

/* Waiting jobs keep the run going for a round only after a change that was not a round's. */
static void expect_round(struct rounds *rounds, enum timer_hold holds)
{
    if (rounds->playing || rounds->due || (rounds->timer && rounds->holds <= holds))
        return;
    struct run *run = rounds->run;
    int64_t every_ms = run_settings(run)->rescheduling.every_ms;
    int64_t since_ms = MAX(run_now(run) - rounds->last_ms, 1);
    run_cancel_timer(run, rounds->timer);
    rounds->holds = holds;
    rounds->timer =
        run_set_timer(run, rounds->last_ms + (since_ms + every_ms - 1) / every_ms * every_ms,
                      (struct timer){fire, rounds, 0, EVENT_TIMER, holds});
}

static void play(struct rounds *rounds)
{
    const struct run_view *view = run_view(rounds->run);
    uint64_t revision = view->revision;
    uint32_t waiting = view->waiting;
    rounds->due = false;
    rounds->playing = true;
    bool goes_on = view->running && rounds->rescheduler->round(rounds->state);
    if (view->revision != revision && (view->waiting || view->growing) && !view->halted)
        scheduler_pass(rounds->scheduler);
    rounds->playing = false;
    if (goes_on || view->revision != revision)
        expect_round(rounds, view->waiting < waiting ? HOLDS_WHILE_JOBS_WAIT : HOLDS_NEVER);
}

static void fire(void *state, uint32_t unused UNUSED)
{
    struct rounds *rounds = state;
    if (!rounds->due && rounds->last_ms == run_now(rounds->run))
        return;
    rounds->timer = 0;
    rounds->last_ms = run_now(rounds->run);
    rounds->due = true;
    if (run_view(rounds->run)->waiting || run_view(rounds->run)->growing)
        run_ask_for_schedule(rounds->run);
    else
        play(rounds);
}

static void schedule(void *state)
{
    struct rounds *rounds = state;
    if (rounds->due && !run_halted(rounds->run))
        play(rounds);
}

static void job_changed(void *state, const struct job_change *change UNUSED)
{
    expect_round(state, HOLDS_WHILE_JOBS_WAIT);
}

static void changed(void *state, uint32_t job_or_node UNUSED)
{
    expect_round(state, HOLDS_WHILE_JOBS_WAIT);
}

/* The only waiting job may be withdrawn after a round has fallen due, and then no pass follows. */
static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    struct rounds *rounds = state;
    if (rounds->due && run_is_withdrawn(rounds->run, job))
        run_set_timer(rounds->run, run_now(rounds->run),
                      (struct timer){fire, rounds, 0, EVENT_TIMER, HOLDS_NEVER});
}

void rescheduling_begin(struct scheduler *scheduler)
{
    static const struct listener listener = {.queued = changed,
                                             .started = job_changed,
                                             .stopped = job_changed,
                                             .node_changed = changed,
                                             .schedule = schedule,
                                             .rejected = rejected};
    struct run *run = scheduler->run;
    struct rounds *rounds = run_state(run, sizeof *rounds, NULL);
    *rounds = (struct rounds){.scheduler = scheduler,
                              .run = run,
                              .rescheduler = run_settings(run)->rescheduling.plugin
                                                 ? &rescheduler_plugin
                                                 : &rescheduler_defragment,
                              .last_ms = run_now(run)};
    rounds->state = rounds->rescheduler->create(scheduler);
    run_listen(run, &listener, rounds);
    const struct rescheduling *given = &run_settings(run)->rescheduling;
    notices_add(&run_result(run)->notices, "Model",
                "--defragment is on: every %s, %.80s may move running jobs",
                human_duration((double)given->every_ms / 1000).text,
                given->plugin ? given->plugin->name : "the built-in rescheduler");
}
