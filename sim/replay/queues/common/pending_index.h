/* Waiting jobs, searched in order of rank under a test that the discipline supplies. The test sees
 * the least that a whole branch of similar jobs needs, so one "no" passes over all of them, and
 * over every later job of their kind that needs as much. Jobs are kept in lanes, which are searched
 * side by side. */
#ifndef SIM_REPLAY_QUEUES_COMMON_PENDING_INDEX_H
#define SIM_REPLAY_QUEUES_COMMON_PENDING_INDEX_H

#include "replay/queues/common/probe.h"

struct pending_index;

struct pending_test {
    /* NULL: everything does. With a "no" it may lower the probe's needs, as far as the answer would
     * stay the same. */
    bool (*passes)(void *context, struct probe *probe);
    void *context;
    unsigned purpose; /* below 8 */
    bool fresh_only;  /* nothing else has changed, so other jobs need no look */
};

struct pending_index *pending_new(struct run *run, uint32_t lanes, bool timed);
void pending_free(struct pending_index *index);

/* The job is fresh until the next pending_age. Both end searches. */
void pending_add(struct pending_index *index, struct pending_job job);
void pending_age(struct pending_index *index);

/* While a search lasts, what has failed the test must go on failing it. */
void pending_begin(struct pending_index *index, uint32_t lane, struct pending_test test);
uint32_t pending_next(struct pending_index *index, uint32_t lane); /* or JOB_NONE */

/* Must come between one job found and the next. A job that has not `left` counts as a "no". */
void pending_settle(struct pending_index *index, uint32_t lane, bool left);

#endif
