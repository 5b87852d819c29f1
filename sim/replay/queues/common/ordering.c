/* The built-in orders of waiting jobs. */
#include "replay/queue.h"

uint64_t same_key(const struct job *job UNUSED, int64_t now_ms UNUSED)
{
    return 0;
}

static uint64_t duration_key(const struct job *job, int64_t now_ms UNUSED)
{
    /* Seventeen years fit in a key. Longer jobs still go before those that never end. */
    uint64_t ms = (uint64_t)job->duration_ms;
    return ms < MAX_ORDER_KEY || job->duration_ms == TIME_ENDLESS ? ms : MAX_ORDER_KEY - 1;
}

static uint64_t priority_key(const struct job *job, int64_t now_ms UNUSED)
{
    return (uint64_t)((int64_t)INT32_MAX - job->priority) << STAGE_BITS;
}

uint64_t priority_rank(const struct run *run, uint32_t job)
{
    return rank_of(priority_key(run_job(run, job), 0), job);
}

const struct ordering order_by_arrival = {.key = same_key};
const struct ordering order_by_duration = {.key = duration_key};
const struct ordering order_by_priority = {.key = priority_key};
const struct ordering order_by_fair_share = {.key = priority_key, .by_fair_share = true};
