/* Waiting jobs, searched in order of rank under a test that the discipline supplies. The test sees
 * the least that a whole branch of similar jobs needs, so one "no" passes over all of them, and
 * over every later job of their kind that needs as much. Jobs are kept in lanes, which are searched
 * side by side. */
#ifndef SIM_REPLAY_QUEUES_COMMON_PENDING_INDEX_H
#define SIM_REPLAY_QUEUES_COMMON_PENDING_INDEX_H

#include "replay/queues/common/probe.h"

struct sieve;

struct sieve_test {
    /* NULL: everything does. With a "no" it may lower the probe's needs, as far as the answer would
     * stay the same. */
    bool (*passes)(void *context, struct probe *probe);
    void *context;
    unsigned purpose; /* below 8 */
    bool fresh_only;  /* nothing else has changed, so other jobs need no look */
};

struct sieve *sieve_new(struct run *run, uint32_t lanes, bool timed);
void sieve_free(struct sieve *sieve);

/* The job is fresh until the next sieve_age. Both end searches. */
void sieve_add(struct sieve *sieve, struct sieve_job job);
void sieve_age(struct sieve *sieve);

/* While a search lasts, what has failed the test must go on failing it. */
void sieve_begin(struct sieve *sieve, uint32_t lane, struct sieve_test test);
uint32_t sieve_next(struct sieve *sieve, uint32_t lane); /* or JOB_NONE */

/* Must come between one job found and the next. A job that has not `left` counts as a "no". */
void sieve_settle(struct sieve *sieve, uint32_t lane, bool left);

#endif
