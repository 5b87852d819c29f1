/* Waiting jobs, searched in order of rank under a test that the discipline supplies. The test sees
 * the least that a whole branch of similar jobs needs, so one "no" passes over all of them.
 * Jobs are kept in lanes, which are searched side by side. */
#ifndef SIM_REPLAY_SIEVE_H
#define SIM_REPLAY_SIEVE_H

#include "replay/queue.h"

struct sieve;

struct sieve_job {
    uint64_t rank; /* its low half is the job */
    uint32_t lane;
    uint32_t tag; /* jobs with different tags never share a branch */
    int32_t time; /* in a timed sieve, one more need, in any unit */
};

/* No job of the branch needs less, or ranks before it. */
struct probe {
    struct ps_gang gang;
    struct sieve_job job;
    bool fresh;        /* one of its kind was added since sieve_age */
    bool doubted;      /* the last of its kind found for this purpose did not leave */
    bool *held;        /* for the test to note that more than room has held back its kind */
    uint32_t *witness; /* a node that lately had room for its kind */
};

struct sieve_test {
    bool (*passes)(void *context, const struct probe *probe); /* NULL: everything does */
    void *context;
    unsigned purpose; /* below 8 */
    bool fresh_only;  /* nothing else has changed, so other kinds need no look */
};

struct sieve *sieve_new(struct run *run, uint32_t lanes, bool timed);
void sieve_free(struct sieve *sieve);

/* Ends the lane's search. */
void sieve_add(struct sieve *sieve, struct sieve_job job);
void sieve_age(struct sieve *sieve);

/* While a search lasts, what has failed the test must go on failing it. */
void sieve_begin(struct sieve *sieve, uint32_t lane, struct sieve_test test);
uint32_t sieve_next(struct sieve *sieve, uint32_t lane); /* or JOB_NONE */

/* Must come between one job found and the next. If the job has not `left`, the search skips the
 * jobs just like it. */
void sieve_settle(struct sieve *sieve, uint32_t lane, bool left);

/* For tests: is there room for a member on a node freed since the last schedule; and for the gang
 * anywhere? */
bool probe_fits_freed(struct run *run, const struct probe *probe);
bool probe_fits(struct run *run, const struct probe *probe);

#endif
