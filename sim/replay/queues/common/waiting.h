/* Waiting jobs that are known not to fit, indexed so that when nodes are freed the few that may
 * fit now are found in order of rank without a look at the rest. */
#ifndef SIM_REPLAY_QUEUES_COMMON_WAITING_H
#define SIM_REPLAY_QUEUES_COMMON_WAITING_H

#include "replay/queue.h"

struct waiting;

struct waiting *waiting_new(struct run *run);
void waiting_free(struct waiting *waiting);

/* Ends any search. */
void waiting_add(struct waiting *waiting, uint32_t job);

/* Begins a search of the jobs that room on these nodes, or within their queue's limit, may let
 * start. The nodes are borrowed. While it lasts, jobs may start but none may stop. */
void waiting_begin(struct waiting *waiting, const uint32_t *nodes, uint32_t node_count);

/* The next such job with a run_rank below `before`, or JOB_NONE. */
uint32_t waiting_next(struct waiting *waiting, uint64_t before);

/* Must follow each job found. If it has not `left`, the search skips the jobs just like it. */
void waiting_settle(struct waiting *waiting, bool left);

#endif
