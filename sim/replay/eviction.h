/* Makes room for a waiting job by moving or evicting running ones, as KAI Scheduler's actions do.
 */
#ifndef SIM_REPLAY_EVICTION_H
#define SIM_REPLAY_EVICTION_H

#include "replay/fair_share.h"
#include "replay/victims.h"

enum action { ALLOCATE, CONSOLIDATE, RECLAIM, PREEMPT };

struct claimant {
    enum action action; /* not ALLOCATE */
    struct ps_gang gang;
    uint64_t rank;
    uint32_t leaf;
    int64_t charge;
};

struct evictor;

/* Borrows all three. */
struct evictor *evictor_new(struct run *run, struct shares *shares, struct victims *victims);
void evictor_free(struct evictor *evictor);

/* Must be called when jobs have started or stopped, or fair shares have changed. */
void evictor_forget(struct evictor *evictor);

/* Could the action take any job at all for this claimant? It is quick. */
bool evictor_has_victims(struct evictor *evictor, const struct claimant *claimant);

/* Could preempting make room for a member on a node freed since the last schedule? Quick too. */
bool evictor_may_preempt_freed(struct evictor *evictor, const struct claimant *claimant);

/* Looks for victims. If it finds them and `job` is not JOB_NONE, they go and the job starts. */
bool evictor_make_room(struct evictor *evictor, const struct claimant *claimant, uint32_t job);

/* Has a minimum runtime that shielded some victim run out since this last said so? */
bool evictor_shield_ended(struct evictor *evictor);

#endif
