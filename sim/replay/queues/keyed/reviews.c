/* The times at which keys are asked again: a review of one running job, or a round of all jobs. */
#include "replay/queues/keyed/accounts.h"

/* So many rounds may keep a run going in which nothing is due to arrive or end. */
enum { MAX_IDLE_ROUNDS = 1000 };

/* A job is reviewed when it ceases to be safe, and then whenever its key rises. */
static void plan_review(struct standings *standings, uint32_t job)
{
    struct service_account *account = &standings->jobs[job];
    const struct run_view *view = run_view(standings->run);
    uint32_t ticket = ++account->review_ticket;
    if (!account->may_yield)
        return;
    double wait_ms = (double)(account->safe_until_ms - view->now_ms);
    if (wait_ms <= 0) {
        if (!standings->keying->rises_at)
            return;
        struct standing standing = standings_of(standings, job);
        double more_ms = standings->keying->rises_at(standings->state, &standing);
        wait_ms = fmax(ceil((more_ms - standing.attained_ms) / gpus_of(account)), 1);
    }
    if (wait_ms < 0x1p53)
        heap_push(&standings->reviews,
                  (struct heap_item){(uint64_t)view->elapsed_ms + (uint64_t)wait_ms, job, ticket});
}

/* A gang's size may change in the instant at which its key rises, and the review must not go. */
void reviews_follow_size(struct standings *standings, uint32_t job)
{
    struct service_account *account = &standings->jobs[job];
    if (account->may_yield && standings->keying->rises_at) {
        int64_t elapsed_ms = (int64_t)run_view(standings->run)->elapsed_ms;
        if (standings_ask(standings, job) > account->key) {
            heap_push(&standings->reviews,
                      (struct heap_item){(uint64_t)elapsed_ms, job, ++account->review_ticket});
            return;
        }
    }
    plan_review(standings, job);
}

static void review(struct standings *standings, uint32_t job)
{
    struct run *run = standings->run;
    standings->jobs[job].key = standings_ask(standings, job);
    standings_list_victim(standings, job);
    plan_review(standings, job);
    size_t count = 0;
    const uint32_t *parts = run_parts(run, job, &count);
    for (size_t i = 0; i < (parts ? count : 1); i++) {
        uint32_t id = parts ? parts[i] : standings->jobs[job].running_id;
        size_t hold_count = 0;
        const struct ps_hold *holds = ps_booking_holds(run_running(run, id)->booking, &hold_count);
        while (hold_count--)
            run_revisit_node(run, holds[hold_count].node);
    }
}

static void play_round(struct standings *standings)
{
    struct scheduler *scheduler = standings->scheduler;
    struct run *run = standings->run;
    int64_t past_ms = (int64_t)run_view(run)->elapsed_ms % standings->round_ms;
    standings->next_round_ms = run_now(run) - past_ms + standings->round_ms;
    standings->idle_rounds = run_is_busy(run) ? 0 : standings->idle_rounds + 1;
    for (uint32_t id = 0; id < run_running_id_count(run); id++) {
        const struct running_job *running = run_running(run, id);
        if (running && running->role == PART_MAIN && standings->jobs[running->job].may_yield)
            review(standings, running->job);
    }
    scheduler_reorder(scheduler);
    for (size_t i = 0; i < scheduler->arrival_count; i++)
        standings->jobs[scheduler->arrivals[i]].key =
            standings_ask(standings, scheduler->arrivals[i]);
    run_ask_for_schedule(run);
}

static int64_t next_review_ms(struct standings *standings)
{
    struct heap *reviews = &standings->reviews;
    while (reviews->count &&
           reviews->items[0].extra != standings->jobs[reviews->items[0].id].review_ticket)
        heap_pop(reviews);
    return reviews->count
               ? run_view(standings->run)->arrivals.first_ms + (int64_t)reviews->items[0].key
               : TIME_ENDLESS;
}

static int64_t next_round_ms(const struct standings *standings)
{
    return standings->round_ms && run_view(standings->run)->waiting
               ? MAX(standings->next_round_ms, run_now(standings->run))
               : TIME_ENDLESS;
}

static void ring(void *state, uint32_t unused);

/* Jobs that never end do not keep the run going by taking turns. */
void reviews_set_alarm(struct standings *standings)
{
    int64_t review_ms = next_review_ms(standings), round_ms = next_round_ms(standings);
    int64_t time_ms = MIN(review_ms, round_ms);
    enum timer_hold holds = standings->ending && standings->idle_rounds < MAX_IDLE_ROUNDS
                                ? HOLDS_WHILE_JOBS_WAIT
                                : HOLDS_NEVER;
    if (standings->alarm && time_ms == standings->alarm_ms && holds == standings->alarm_holds)
        return;
    run_cancel_timer(standings->run, standings->alarm);
    standings->alarm_ms = time_ms;
    standings->alarm_holds = holds;
    standings->alarm = time_ms == TIME_ENDLESS
                           ? 0
                           : run_set_timer(standings->run, time_ms,
                                           (struct timer){ring, standings, 0, EVENT_TIMER, holds});
}

static void ring(void *state, uint32_t unused UNUSED)
{
    struct standings *standings = state;
    standings->alarm = 0;
    while (next_review_ms(standings) <= run_now(standings->run))
        review(standings, heap_pop(&standings->reviews).id);
    if (next_round_ms(standings) <= run_now(standings->run))
        play_round(standings);
    reviews_set_alarm(standings);
}
