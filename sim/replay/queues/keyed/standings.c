#include "replay/queues/keyed/accounts.h"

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
uint64_t standings_ask(struct standings *standings, uint32_t job)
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

void standings_list_victim(struct standings *standings, uint32_t job)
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
        uint64_t key = standings_ask(standings, job);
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
            standings_list_victim(standings, top.id);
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
        standings_list_victim(standings, standings->taken.items[--standings->taken.count]);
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
    uint64_t key = standings_ask(standings, job);
    account->key = MAX(key, least);
    standings->ending += has_end(standings->run, job);
    reviews_set_alarm(standings);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    struct standings *standings = state;
    standings->ending -= run_is_queued(standings->run, job) && has_end(standings->run, job);
    reviews_set_alarm(standings);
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
        account->key = start->was_queued ? account->key : standings_ask(standings, job);
        account->asked_ms = run_now(run);
        standings->ending -= start->was_queued && has_end(run, job);
        drop_stale_victims(standings);
        standings_list_victim(standings, job);
    }
    reviews_follow_size(standings, job);
    reviews_set_alarm(standings);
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
    reviews_follow_size(standings, job);
    reviews_set_alarm(standings);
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
