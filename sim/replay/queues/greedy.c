/* After each schedule no waiting job fits. So the next one need try only the jobs that are new,
 * and those that the index says may fit a node freed since. */
#include "base/heap.h"
#include "replay/queues/common/waiting.h"

#include <stdlib.h>

struct greedy {
    struct run *run;
    struct heap untried;
    uint32_t *failed; /* in this schedule, during which the index takes no additions */
    size_t failed_count, failed_capacity;
    struct waiting *waiting;
};

static void *create(struct run *run)
{
    return duplicate(&(struct greedy){.run = run, .waiting = waiting_new(run)}, 1,
                     sizeof(struct greedy));
}

static void destroy(void *state)
{
    struct greedy *greedy = state;
    heap_release(&greedy->untried);
    waiting_free(greedy->waiting);
    free(greedy->failed);
    free(greedy);
}

static void enqueue(void *state, uint32_t job)
{
    struct greedy *greedy = state;
    heap_push(&greedy->untried, (struct heap_item){.key = run_rank(greedy->run, job), .id = job});
}

static void schedule(void *state)
{
    struct greedy *greedy = state;
    struct run *run = greedy->run;
    uint32_t freed_count = 0;
    const uint32_t *freed = run_freed_nodes(run, &freed_count);
    if (freed_count)
        waiting_begin(greedy->waiting, freed, freed_count);
    while (!run_halted(run)) {
        uint64_t untried_rank = greedy->untried.count ? greedy->untried.items[0].key : UINT64_MAX;
        uint32_t job = freed_count ? waiting_next(greedy->waiting, untried_rank) : JOB_NONE;
        if (job != JOB_NONE) {
            waiting_settle(greedy->waiting, run_try(run, job) != ATTEMPT_WAITS);
            continue;
        }
        if (!greedy->untried.count)
            break;
        job = heap_pop(&greedy->untried).id;
        if (run_try(run, job) == ATTEMPT_WAITS)
            APPEND(greedy->failed, greedy->failed_count, greedy->failed_capacity, job);
    }
    for (size_t i = 0; i < greedy->failed_count; i++)
        waiting_add(greedy->waiting, greedy->failed[i]);
    greedy->failed_count = 0;
}

const struct discipline queue_greedy = {
    .name = "greedy",
    .summary = "any waiting job that fits starts, by priority and then arrival",
    .tries_every_arrival = true,
    .create = create,
    .destroy = destroy,
    .enqueue = enqueue,
    .schedule = schedule,
};
