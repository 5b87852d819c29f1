/* Preemption: makes room for a waiting job by moving or evicting others, as KAI Scheduler does. */
#pragma once

#include "replay/queues/common/probe.h"
#include "replay/queues/fair/waiting_charges.h"
#include "replay/queues/preemption/victim_order.h"

struct evictor;

/* Borrows all four. With `waiting`, which may be NULL, a reclaim must pass KAI's own test. */
struct evictor *evictor_new(struct run *run, struct shares *shares, struct victims *victims,
                            const struct waiting_charges *waiting);
void evictor_free(struct evictor *evictor);

/* Must be called when a job starts or stops; and the second, when fair shares have changed. */
void evictor_touch(struct evictor *evictor, uint32_t running_id);
void evictor_forget(struct evictor *evictor);

/* Could the action take any job at all for this preemptor? It is quick. */
bool evictor_has_victims(struct evictor *evictor, const struct preemptor *preemptor);

/* Could moving jobs make room for a member? Quick too, and only after evictor_has_victims. */
bool evictor_may_consolidate(const struct evictor *evictor, struct probe *probe);

/* Could preempting make room for a member on a node freed since the last schedule? Quick too. */
bool evictor_may_preempt_freed(struct evictor *evictor, const struct preemptor *preemptor);

/* Looks for victims. If it finds them and `job` is not JOB_NONE, they go and the job starts. With
 * JOB_NONE, it also says yes if none are needed. */
bool evictor_make_room(struct evictor *evictor, const struct preemptor *preemptor, uint32_t job);

/* Has a victim had its turn before a reclaimer since the last call? Any arrival may change that. */
bool evictor_was_overtaken(struct evictor *evictor);

/* Has some victim's minimum runtime ended since the last call? */
bool evictor_min_runtime_ended(struct evictor *evictor);
