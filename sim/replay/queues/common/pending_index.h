/* The index of waiting jobs, which is searched in order of rank under a test that the discipline
 * supplies. Jobs that differ only in how much they need are a request class, and share a k-d tree.
 * The test sees the least that a whole branch needs, so one "no" passes over all of it, and over
 * every later job of the class that needs as much. Lanes are searched side by side. */
#pragma once

#include "replay/queues/common/probe.h"

struct pending_index;

/* What a search is for. The index remembers, for each, whether a class's last try failed. */
enum { PURPOSE_HEAD, PURPOSE_START, PURPOSE_EVICT /* and up to 7 */ };

struct pending_test {
    /* NULL: everything does. With a "no" it may lower the probe's needs, as far as the answer would
     * stay the same. */
    bool (*passes)(void *context, struct probe *probe);
    void *context;
    unsigned purpose;
    bool fresh_only; /* nothing else has changed, so other jobs need no look */
    bool exact;      /* a job that stays rules out larger ones only if its class is monotone */
};

struct pending_index *pending_new(struct run *run, uint32_t lanes, enum index_needs needs);
void pending_free(struct pending_index *index);

/* A `fresh` job is so until the next pending_age. Both calls end searches. */
void pending_add(struct pending_index *index, struct pending_job job, bool fresh, bool held_back);
void pending_age(struct pending_index *index);
bool pending_has_fresh(const struct pending_index *index, uint32_t lane);

/* Takes out a job, looking through its whole lane, or the step by which it `grows`. Returns its
 * rank, and ends searches. */
uint64_t pending_remove(struct pending_index *index, uint32_t lane, uint32_t job, bool grows);

/* While a search lasts, what has failed the test must go on failing it. */
void pending_begin(struct pending_index *index, uint32_t lane, struct pending_test test);

/* The next job that passes and ranks below `before`, or JOB_NONE. */
uint32_t pending_next(struct pending_index *index, uint32_t lane, uint64_t before);
uint64_t pending_found_rank(const struct pending_index *index, uint32_t lane);

/* Sets `held_back` for the class of the job found. */
void pending_hold_back(struct pending_index *index, uint32_t lane);

/* Must come between one job found and the next. A job that has not `left` counts as a "no". */
void pending_settle(struct pending_index *index, uint32_t lane, bool left);

/* The index holds a time in 32 bits: milliseconds up to here, and then seconds, rounded up. */
#define PENDING_EXACT_MS (INT32_C(1) << 30)

static inline int32_t pending_time_code(int64_t ms)
{
    int64_t code =
        ms <= PENDING_EXACT_MS ? ms : PENDING_EXACT_MS + (ms - PENDING_EXACT_MS - 1) / 1000 + 1;
    return code < INT32_MAX ? (int32_t)code : INT32_MAX;
}

static inline int64_t pending_time_ms(int32_t code)
{
    return code <= PENDING_EXACT_MS ? code
                                    : PENDING_EXACT_MS + (int64_t)(code - PENDING_EXACT_MS) * 1000;
}
