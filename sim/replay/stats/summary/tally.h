/* What became of the jobs. A job bucket is the jobs of one queue and one size. */
#pragma once

#include "replay/core/job_table.h"
#include "replay/stats/gauge.h"
#include "replay/stats/summary/turnarounds.h"

enum { SIZE_CLASSES = 8 };

struct job_bucket {
    uint32_t jobs, rejected, nofits, preempted;
    uint32_t started;                   /* and not evicted since */
    uint32_t at_once, waited, in_place; /* by their first start */
    uint32_t replicas;                  /* that started later; they have no wait either */
    uint32_t withdrawn;                 /* before any start */
    struct gauge allocated;
};

struct job_wait {
    int64_t ms;
    uint32_t bucket, job;
};

struct tally {
    struct job_bucket *buckets;
    size_t bucket_count;
    struct job_wait *waits; /* those above 0 */
    size_t wait_count, wait_capacity;
    uint32_t by_reason[PS_ALL_REASONS], by_cause[PS_CAUSE_COUNT];
    uint64_t stops[STOP_CAUSES]; /* of jobs; but under STOP_SHRUNK, of members */
    bool *preempted;             /* by job */
    size_t preempted_count, preempted_capacity;
    uint32_t in_place_nofits; /* jobs that began in place, and failed a try after an eviction */
    struct turnarounds turnarounds;
    double lost_ms; /* shares x time */

    struct keys refusal_codes;
    uint32_t *refusals;
    size_t refusal_count, refusal_capacity;
};

static inline uint32_t bucket_of(uint32_t queue, uint64_t gpus, uint8_t ask)
{
    /* 0 for no GPU, 1 for part of one, then 1, 2, up to 4, up to 8, up to 64 and more. */
    static const uint8_t small_sizes[] = {0, 2, 3, 4, 4, 5, 5, 5, 5};
    uint32_t size = gpus < sizeof small_sizes ? small_sizes[gpus] : 6U + (gpus > 64);
    return queue * SIZE_CLASSES + size - ((gpus == 1) & (ask != PS_ASK_WHOLE));
}

const char *size_class_name(uint32_t size);

static inline uint32_t bucket_of_running(const struct running_job *running)
{
    return bucket_of(running->queue, running->gpus, running->ask);
}

static inline struct job_bucket *tally_bucket(struct tally *tally, const struct job *job)
{
    uint64_t gpus = (uint64_t)job->request.gpus * job->replicas;
    return &tally->buckets[bucket_of(job->queue, gpus, job->request.ask)];
}

/* A job in place that begins at once has no wait, not a wait of 0, which would dilute the rest. */
static inline void tally_start(struct tally *tally, uint32_t id, const struct job_change *start,
                               uint8_t marks)
{
    struct job_bucket *bucket = &tally->buckets[id];
    int64_t wait_ms = start->running->start_ms - start->running->arrival_ms;
    bucket->started++;
    if ((marks & (MARK_REPLICA | MARK_IN_PLACE)) == MARK_REPLICA) {
        bucket->replicas += start->first;
    } else if (start->first && wait_ms) {
        bucket->waited++;
        APPEND(tally->waits, tally->wait_count, tally->wait_capacity,
               (struct job_wait){.ms = wait_ms, .bucket = id, .job = start->running->job});
    } else if (marks & MARK_IN_PLACE) {
        bucket->in_place += start->first;
    } else {
        bucket->at_once += start->first;
    }
}

void tally_init(struct tally *tally, const struct workload *workload);
void tally_eviction(struct tally *tally, uint32_t bucket, const struct job_change *stop);
void tally_refusal(struct tally *tally, const char *code);
void tally_mark(struct tally *tally, double elapsed_ms, enum window_edge edge);
void tally_release(struct tally *tally);
