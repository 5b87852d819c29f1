/* A strict line of waiting jobs, for the disciplines that differ only in its order. The functions
 * that take `state` fit struct discipline. */
#ifndef SIM_REPLAY_QUEUES_COMMON_STRICT_QUEUE_H
#define SIM_REPLAY_QUEUES_COMMON_STRICT_QUEUE_H

#include "base/heap.h"
#include "replay/queue.h"

struct strict_queue {
    struct run *run;
    struct heap jobs;
    uint32_t blocked; /* the head at the last schedule, if it did not fit; else JOB_NONE */
};

void *line_create(struct run *run);
void line_destroy(void *state);
void line_join(void *state, uint32_t job); /* in order of arrival */

/* Starts jobs from the head until one does not fit. */
void line_schedule(void *state);

#endif
