/* What became of the jobs. A job bucket is the jobs of one queue and one size. */
#ifndef SIM_REPLAY_STATS_TALLY_H
#define SIM_REPLAY_STATS_TALLY_H

#include "model/workload.h"
#include "replay/stats/gauge.h"

struct run;

enum { SIZE_CLASSES = 8 };

struct job_bucket {
    uint32_t jobs, rejected, nofits, preempted;
    uint32_t started;         /* and not evicted since */
    uint32_t at_once, waited; /* by their first start */
    struct gauge allocated;
};

struct job_wait {
    int64_t ms;
    uint32_t bucket;
};

struct tally {
    struct job_bucket *buckets;
    size_t bucket_count;
    struct job_wait *waits; /* those above 0 */
    size_t wait_count, wait_capacity;
    uint32_t by_reason[PS_REASON_COUNT], by_cause[PS_CAUSE_COUNT];
    uint32_t finished, abandoned;
    uint64_t evictions[3]; /* by enum eviction */
    double turnaround_ms;
    double lost_ms; /* shares x time */

    struct keys refusal_codes;
    uint32_t *refusals;
    size_t refusal_count, refusal_capacity;
    uint32_t displaced, queueless; /* in place but without room there; of an unknown queue */
    const struct job *first_displaced, *first_queueless;
};

static inline uint32_t bucket_of(const struct job *job)
{
    uint64_t gpus = (uint64_t)job->request.gpus * job->replicas;
    /* 0 for no GPU, 1 for part of one, then 1, 2, up to 4, up to 8, up to 64 and more. */
    uint32_t size =
        gpus <= 8 ? (uint32_t)(UINT64_C(0x555544320) >> 4 * gpus & 15) : 6U + (gpus > 64);
    size -= (gpus == 1) & (job->request.ask != PS_ASK_WHOLE);
    return job->queue * SIZE_CLASSES + size;
}

static inline struct job_bucket *tally_bucket(struct tally *tally, const struct job *job)
{
    return &tally->buckets[bucket_of(job)];
}

static inline void tally_start(struct tally *tally, uint32_t id, bool first, int64_t wait_ms)
{
    struct job_bucket *bucket = &tally->buckets[id];
    bucket->started++;
    if (first && wait_ms) {
        bucket->waited++;
        APPEND(tally->waits, tally->wait_count, tally->wait_capacity,
               (struct job_wait){.ms = wait_ms, .bucket = id});
    } else {
        bucket->at_once += first;
    }
}

void tally_init(struct run *run);
void tally_refusal(struct tally *tally, const char *code);
void tally_mark(struct tally *tally, double elapsed_ms, enum window_edge edge);
void tally_release(struct tally *tally);

#endif
