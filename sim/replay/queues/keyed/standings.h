/* Where each job stands under an ordering whose keys follow its progress: the service that it has
 * attained, its key, and the running jobs from the highest key down. A gang is known by its leader.
 *
 * A waiting job's key stands until the next round, if there are rounds. A running job's is asked
 * again whenever it might be preempted, so a fall counts at once. A rise counts at the point that
 * `rises_at` gave, at the next round, or once the job waits. Within an instant no key falls twice
 * or after its job has started, so preemptions cannot go round in a circle. */
#pragma once

#include "replay/queues/common/scheduler.h"

struct standing {
    uint32_t job;
    uint32_t running_id; /* of its main part; JOB_NONE while it waits */
    double attained_ms;  /* the GPUs that it has held, times for how long; none count as one */
    int64_t held_ms;
};

struct keying {
    /* Optional. Makes the functions' state with run_state; without it they get the run. It may set
     * the time between rounds, at which every key is asked again. */
    void *(*create)(struct run *run, const struct standings *standings, int64_t *round_ms);
    uint64_t (*key)(void *state, const struct standing *standing);
    /* Optional. The attained service at which the key next rises, or INFINITY. */
    double (*rises_at)(void *state, const struct standing *standing);
    /* A key is in milliseconds, and a victim's must be higher by more than --preempt-cost. */
    bool weighs_cost;
};

struct standings *standings_new(struct scheduler *scheduler);

struct standing standings_of(const struct standings *standings, uint32_t job);
uint64_t standings_key(const struct standings *standings, uint32_t job); /* as last asked */

/* The key that a victim of a job with this one must be above. */
uint64_t standings_bar(const struct standings *standings, uint64_t key);

/* Does the job, or any job, run with a key above the bar, and may it be preempted now? */
bool standings_yields(struct standings *standings, uint32_t job, uint64_t bar);
bool standings_any_yields(struct standings *standings, uint64_t bar);

/* Those jobs one by one, the highest key and then the latest arrival first; then JOB_NONE. */
uint32_t standings_take(struct standings *standings, uint64_t bar);
void standings_put_back(struct standings *standings); /* all that were taken */
