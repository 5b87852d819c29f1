#include "replay/queues/keyed/standings.h"

#include "base/containers/id_list.h"

/* So many rounds may keep a run going in which nothing is due to arrive or end. */
enum { MAX_IDLE_ROUNDS = 1000 };

/* An entry of either heap counts only if it has the job's latest ticket. */
struct service_account {
    double attained_ms; /* by since_ms, like held_ms */
    int64_t held_ms, since_ms;
    int64_t share; /* that it holds */
    int64_t safe_until_ms;
    int64_t asked_ms;
    uint64_t key;
    uint32_t running_id, parts;
    uint32_t victim_ticket, review_ticket;
    bool may_yield; /* it runs, and is of a sort that can be preempted */
};

struct standings {
    struct scheduler *scheduler;
    struct run *run;
    const struct keying *keying;
    void *state;
    struct service_account *jobs;
    size_t job_count, job_capacity;

    struct heap victims; /* by falling rank; a key there may have fallen since */
    struct id_list taken;
    struct heap reviews; /* by the time since the first arrival */

    int64_t round_ms, next_round_ms;
    uint32_t idle_rounds;
    uint32_t ending; /* waiting jobs that have an end */
    event_id alarm;
    int64_t alarm_ms;
    enum timer_hold alarm_holds;
};

static double gpus_of(const struct service_account *account)
{
    return account->share ? (double)account->share / (double)PS_GPU : 1;
}

struct standing standings_of(const struct standings *standings, uint32_t job)
{
    const struct run *run = standings->run;
    const struct service_account *account = &standings->jobs[job];
    int64_t ms = account->parts ? run_now(run) - account->since_ms : 0;
    return (struct standing){.job = job,
                             .running_id = !account->parts     ? JOB_NONE
                                           : run_row(run, job) ? run_main_part(run, job)
                                                               : account->running_id,
                             .attained_ms = account->attained_ms + gpus_of(account) * (double)ms,
                             .held_ms = account->held_ms + ms};
}

uint64_t standings_key(const struct standings *standings, uint32_t job)
{
    return standings->jobs[run_leader(standings->run, job)].key;
}

uint64_t standings_bar(const struct standings *standings, uint64_t key)
{
    int64_t cost_ms = run_settings(standings->run)->preempt_cost_ms;
    return key + (standings->keying->weighs_cost && key ? (uint64_t)cost_ms : 0);
}

/* A service is of no use later, so its replicas alone have the key 0. */
static uint64_t ask_key(struct standings *standings, uint32_t job)
{
    standings->jobs[job].asked_ms = run_now(standings->run);
    if (run_view(standings->run)->jobs.marks[job] & MARK_REPLICA)
        return 0;
    struct standing standing = standings_of(standings, job);
    uint64_t key = standings->keying->key(standings->state, &standing);
    return MIN(key, MAX_ORDER_KEY - 1) + 1;
}

/* ---- The running jobs, as victims -------------------------------------------------------- */

static uint64_t falling_rank(const struct standings *standings, uint32_t job)
{
    return ~rank_of(standings->jobs[job].key, job);
}

static bool is_exposed(const struct standings *standings, uint32_t job)
{
    const struct service_account *account = &standings->jobs[job];
    return account->may_yield && run_now(standings->run) >= account->safe_until_ms;
}

static void list_victim(struct standings *standings, uint32_t job)
{
    uint32_t ticket = ++standings->jobs[job].victim_ticket;
    if (is_exposed(standings, job))
        heap_push(&standings->victims,
                  (struct heap_item){falling_rank(standings, job), job, ticket});
}

/* Jobs with low keys end without ever coming to the top. */
static void drop_stale_victims(struct standings *standings)
{
    if (standings->victims.count <= 4 * (size_t)run_running_id_count(standings->run))
        return;
    SCOPED(heap) old = standings->victims;
    standings->victims = (struct heap){0};
    for (size_t i = 0; i < old.count; i++)
        if (old.items[i].extra == standings->jobs[old.items[i].id].victim_ticket)
            heap_push(&standings->victims, old.items[i]);
}

bool standings_yields(struct standings *standings, uint32_t job, uint64_t bar)
{
    struct service_account *account = &standings->jobs[job];
    if (account->key <= bar || !is_exposed(standings, job))
        return false;
    if (account->asked_ms != run_now(standings->run)) {
        uint64_t key = ask_key(standings, job);
        account->key = MIN(key, account->key);
    }
    return account->key > bar;
}

bool standings_any_yields(struct standings *standings, uint64_t bar)
{
    struct heap *victims = &standings->victims;
    while (victims->count && ~victims->items[0].key >> JOB_BITS > bar) {
        struct heap_item top = victims->items[0];
        bool counts = top.extra == standings->jobs[top.id].victim_ticket;
        if (counts && standings_yields(standings, top.id, bar) &&
            top.key == falling_rank(standings, top.id))
            return true;
        heap_pop(victims);
        if (counts)
            list_victim(standings, top.id);
    }
    return false;
}

uint32_t standings_take(struct standings *standings, uint64_t bar)
{
    if (!standings_any_yields(standings, bar))
        return JOB_NONE;
    uint32_t job = heap_pop(&standings->victims).id;
    id_list_add(&standings->taken, job);
    return job;
}

void standings_put_back(struct standings *standings)
{
    while (standings->taken.count)
        list_victim(standings, standings->taken.items[--standings->taken.count]);
}

/* ---- Reviews and rounds ------------------------------------------------------------------ */

/* A job is reviewed when it ceases to be safe, and then whenever its key rises. */
static void plan_review(struct standings *standings, uint32_t job)
{
    struct service_account *account = &standings->jobs[job];
    const struct run_view *view = run_view(standings->run);
    uint32_t ticket = ++account->review_ticket;
    double wait_ms = (double)(account->safe_until_ms - view->now_ms);
    if (!account->may_yield || (wait_ms <= 0 && !standings->keying->rises_at))
        return;
    if (wait_ms <= 0) {
        struct standing standing = standings_of(standings, job);
        double more_ms = standings->keying->rises_at(standings->state, &standing);
        wait_ms = fmax(ceil((more_ms - standing.attained_ms) / gpus_of(account)), 1);
    }
    if (wait_ms < 0x1p53)
        heap_push(&standings->reviews,
                  (struct heap_item){(uint64_t)view->elapsed_ms + (uint64_t)wait_ms, job, ticket});
}

static void review(struct standings *standings, uint32_t job)
{
    struct run *run = standings->run;
    standings->jobs[job].key = ask_key(standings, job);
    list_victim(standings, job);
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
        standings->jobs[scheduler->arrivals[i]].key = ask_key(standings, scheduler->arrivals[i]);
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
static void set_alarm(struct standings *standings)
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
    set_alarm(standings);
}

/* ---- Listening --------------------------------------------------------------------------- */

static bool has_end(const struct run *run, uint32_t job)
{
    return run_job(run, job)->duration_ms != TIME_ENDLESS;
}

static void arrived(void *state, uint32_t job)
{
    struct standings *standings = state;
    EXTEND_TO(standings->jobs, standings->job_count, standings->job_capacity, job);
}

static void queued(void *state, uint32_t job)
{
    struct standings *standings = state;
    struct service_account *account = &standings->jobs[job];
    uint64_t least = account->asked_ms == run_now(standings->run) ? account->key : 0;
    uint64_t key = ask_key(standings, job);
    account->key = MAX(key, least);
    standings->ending += has_end(standings->run, job);
    set_alarm(standings);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    struct standings *standings = state;
    standings->ending -= run_is_queued(standings->run, job) && has_end(standings->run, job);
    set_alarm(standings);
}

/* Returns the account of the part's gang. */
static struct service_account *count_part(struct standings *standings,
                                          const struct job_change *change, int sign)
{
    const struct run *run = standings->run;
    uint32_t job = run_leader(run, change->running->job);
    struct service_account *account = &standings->jobs[job];
    struct standing standing = standings_of(standings, job);
    account->attained_ms = standing.attained_ms;
    account->held_ms = standing.held_ms;
    account->since_ms = run_now(run);
    account->parts += (uint32_t)sign;
    for (size_t i = 0; i < change->hold_count; i++)
        account->share += (int64_t)sign * change->holds[i].allocated;
    return account;
}

/* A gang's size may change in the instant at which its key rises, and the review must not go. */
static void follow_size(struct standings *standings, uint32_t job)
{
    struct service_account *account = &standings->jobs[job];
    if (account->may_yield && standings->keying->rises_at) {
        int64_t elapsed_ms = (int64_t)run_view(standings->run)->elapsed_ms;
        if (ask_key(standings, job) > account->key) {
            heap_push(&standings->reviews,
                      (struct heap_item){(uint64_t)elapsed_ms, job, ++account->review_ticket});
            return;
        }
    }
    plan_review(standings, job);
}

static void started(void *state, const struct job_change *start)
{
    struct standings *standings = state;
    struct run *run = standings->run;
    uint32_t job = run_leader(run, start->running->job);
    struct service_account *account = count_part(standings, start, 1);
    if (account->parts == 1) {
        account->running_id = start->running_id;
        account->may_yield = standings->scheduler->discipline->preemption && can_resume(run, job);
        account->safe_until_ms = run_now(run) + run_settings(run)->rules.preempt_min_runtime_ms;
        account->key = start->was_queued ? account->key : ask_key(standings, job);
        account->asked_ms = run_now(run);
        standings->ending -= start->was_queued && has_end(run, job);
        drop_stale_victims(standings);
        list_victim(standings, job);
    }
    follow_size(standings, job);
    set_alarm(standings);
}

static void stopped(void *state, const struct job_change *stop)
{
    struct standings *standings = state;
    uint32_t job = run_leader(standings->run, stop->running->job);
    struct service_account *account = count_part(standings, stop, -1);
    if (!account->parts) {
        account->may_yield = false;
        account->victim_ticket++;
    }
    follow_size(standings, job);
    set_alarm(standings);
}

static void release(void *state)
{
    struct standings *standings = state;
    heap_release(&standings->victims);
    heap_release(&standings->reviews);
    FREE_ALL(standings->jobs, standings->taken.items);
}

struct standings *standings_new(struct scheduler *scheduler)
{
    static const struct listener listener = {.arrived = arrived,
                                             .queued = queued,
                                             .rejected = rejected,
                                             .started = started,
                                             .stopped = stopped};
    struct run *run = scheduler->run;
    const struct keying *keying = scheduler->discipline->ordering->keying;
    struct standings *standings = run_state(run, sizeof *standings, release);
    *standings = (struct standings){.scheduler = scheduler, .run = run, .keying = keying};
    run_listen(run, &listener, standings);
    standings->state = keying->create ? keying->create(run, standings, &standings->round_ms) : run;
    standings->next_round_ms = run_now(run) + standings->round_ms;
    return standings;
}
