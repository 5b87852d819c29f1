/* The price of a preemption or a move: when the job starts again, it holds its devices for that
 * long before it works. */
#include "base/number.h"
#include "replay/model.h"
#include "replay/simulate.h"

/* Of a gang, by its leader. */
struct eviction_debt {
    int64_t since_ms; /* when it was evicted */
    int64_t paid_ms;  /* when its latest start is paid for */
    uint8_t owed_for; /* enum stop_cause; STOP_FINISHED for nothing */
    uint8_t paying_for;
    bool waits;
};

struct eviction_cost {
    struct run *run;
    bool reports; /* a price is set, or jobs may be suspended */
    int64_t price_ms[STOP_CAUSES];
    struct eviction_debt *jobs;
    size_t job_count, job_capacity;
    double held_ms[STOP_CAUSES]; /* shares x time */
    bool kept_work[STOP_CAUSES];
    double waited_ms, started; /* of the jobs that have a wait */
    double suspensions;
    bool suspended_in_place;
};

static int64_t setup_ms(void *state, uint32_t job, const struct ps_booking *booking UNUSED)
{
    const struct eviction_cost *cost = state;
    uint32_t leader = run_leader(cost->run, job);
    return leader < cost->job_count ? cost->price_ms[cost->jobs[leader].owed_for] : 0;
}

/* A start is charged all that is still to pay, and a stop gives back what it has not paid. */
static void charge(struct eviction_cost *cost, const struct running_job *part, int sign)
{
    const struct eviction_debt *debt = &cost->jobs[run_leader(cost->run, part->job)];
    int64_t left_ms = debt->paid_ms - run_now(cost->run);
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(part->booking, &count);
    for (size_t i = 0; left_ms > 0 && i < count; i++)
        cost->held_ms[debt->paying_for] += sign * (double)holds[i].allocated * (double)left_ms;
}

static void started(void *state, const struct job_change *start)
{
    struct eviction_cost *cost = state;
    uint32_t job = start->running->job;
    int64_t now_ms = run_now(cost->run);
    EXTEND_TO(cost->jobs, cost->job_count, cost->job_capacity, job);
    if (!start->partial) {
        struct eviction_debt *debt = &cost->jobs[job];
        bool counts = !(run_view(cost->run)->jobs.marks[job] & (MARK_REPLICA | MARK_IN_PLACE));
        cost->started += counts && start->first;
        cost->waited_ms += counts && debt->waits ? (double)(now_ms - debt->since_ms) : 0;
        *debt = (struct eviction_debt){.paid_ms = now_ms + cost->price_ms[debt->owed_for],
                                       .paying_for = debt->owed_for};
    }
    charge(cost, start->running, 1);
}

static void stopped(void *state, const struct job_change *stop)
{
    struct eviction_cost *cost = state;
    charge(cost, stop->running, -1);
    if (stop->partial || stop->cause == STOP_FINISHED)
        return;
    struct eviction_debt *debt = &cost->jobs[stop->running->job];
    debt->owed_for = (uint8_t)stop->cause;
    debt->since_ms = run_now(cost->run);
    debt->waits = true;
    cost->suspensions += stop->suspends;
    cost->suspended_in_place |=
        stop->suspends && run_view(cost->run)->jobs.marks[stop->running->job] & MARK_IN_PLACE;
    cost->kept_work[stop->cause] |= stop->suspends || stop->saved_ms;
}

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener unpriced = {.started = started, .stopped = stopped};
    static const struct listener priced = {
        .started = started, .stopped = stopped, .setup_ms = setup_ms};
    const struct settings *settings = run_settings(run);
    struct queue_traits queue = queue_traits_of(settings);
    bool has_price = settings->preempt_cost_ms || settings->move_cost_ms;
    if (has_price ? !run_has_clock_for(run, "the cost of preemptions and moves")
                  : !run_view(run)->arrivals.timed ||
                        !(queue.preempts || settings->rescheduling.every_ms))
        return true;
    *(struct eviction_cost *)state = (struct eviction_cost){
        .run = run,
        .reports = has_price || queue.suspends || settings->rescheduling.every_ms,
        .price_ms = {
            [STOP_PREEMPTED] = settings->preempt_cost_ms, [STOP_MOVED] = settings->move_cost_ms}};
    run_listen(run, has_price ? &priced : &unpriced, state);
    return true;
}

/* A job that begins again from nothing has paid dearly, whatever the price. */
static void state_prices(const struct eviction_cost *cost, struct notices *notices)
{
    static const struct {
        enum stop_cause cause;
        const char *done, *option, *free_code;
    } kinds[] = {{STOP_PREEMPTED, "preempted", "--preempt-cost", "FreePreemptions"},
                 {STOP_MOVED, "moved", "--move-cost", "FreeMoves"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int64_t price_ms = cost->price_ms[kinds[i].cause];
        if (price_ms)
            notices_add(notices, "Model",
                        "%s is on: a job that is %s holds its devices for %s before it works again",
                        kinds[i].option, kinds[i].done,
                        human_duration((double)price_ms / 1000).text);
        else if (cost->kept_work[kinds[i].cause])
            notices_add(notices, kinds[i].free_code,
                        "a job that is %s takes no time to save and load its state, which flatters "
                        "the scheduler; give %s",
                        kinds[i].done, kinds[i].option);
    }
    if (cost->suspended_in_place)
        notices_add(notices, "SuspendedInPlace",
                    "jobs that were already running were suspended or moved, and what they lose is "
                    "in no wait or turnaround, which flatters the scheduler; see their rows of "
                    "placements.csv, or give them as jobs that arrive");
    if (cost->suspensions > 0)
        notices_add(
            notices, "Suspended", "%s",
            cost->waited_ms > 0
                ? "jobs are suspended, and resume anywhere with all their work; a wait ends "
                  "at the first start, so judge by turnaround_s or add "
                  "evictions.mean_wait_s"
                : "jobs are suspended, and resume anywhere with all their work");
}

static void summarise(void *state, struct run *run)
{
    struct eviction_cost *cost = state;
    if (!cost->run)
        return;
    state_prices(cost, &run_result(run)->notices);
    if (!cost->reports)
        return;
    for (uint32_t id = 0; id < run_running_id_count(run); id++)
        if (run_running(run, id))
            charge(cost, run_running(run, id), -1);
    run_add_metric(run, "gpu_hours.preemptions", gpu_hours(cost->held_ms[STOP_PREEMPTED]));
    run_add_metric(run, "gpu_hours.moves", gpu_hours(cost->held_ms[STOP_MOVED]));
    run_add_metric(run, "evictions.suspensions", cost->suspensions);
    run_add_metric(run, "evictions.mean_wait_s", part_of(cost->waited_ms / 1000, cost->started));
}

static void release(void *state)
{
    free(((struct eviction_cost *)state)->jobs);
}

const struct model model_eviction_cost = {.state_size = sizeof(struct eviction_cost),
                                          .begin = begin,
                                          .summarise = summarise,
                                          .release = release};
