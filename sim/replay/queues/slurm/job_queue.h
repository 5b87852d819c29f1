/* The pending jobs, in order of priority.
 *
 * Jobs that differ only in their age share a bucket, in which the oldest is always first. So only
 * the buckets need sorting when priorities move, and a limit takes a whole bucket out of the line
 * however many jobs wait in it. */
#pragma once

#include "base/containers/id_list.h"
#include "replay/queues/slurm/accounts/acct_policy.h"
#include "replay/queues/slurm/accounts/priority.h"

#define NO_ENTRY UINT32_MAX

/* A job in one of its partitions. */
struct entry {
    struct node_demand demand;
    int64_t since_ms; /* from when it ages */
    int64_t held_ms;  /* its bucket's, when it joined */
    uint32_t job;     /* JOB_NONE once it has left */
    uint32_t profile;
    uint32_t turn; /* the lowest goes first among equal priorities */
    uint32_t bucket, previous, next;
    uint32_t sibling; /* the job's entry in its next partition */
};

struct job_bucket;
struct watchers;

struct job_queue {
    const struct priority *priority;
    const struct acct_policy *limits;
    struct entry *entries;
    size_t entry_count, entry_capacity;
    struct id_list free_entries;
    uint32_t *first_entries; /* by job: one more than its first entry, or 0 */
    size_t job_count, job_capacity;
    uint32_t *in_partition; /* how many entries each has */

    struct job_bucket *buckets;
    size_t bucket_count, bucket_capacity;
    struct keys bucket_keys;
    struct buffer key;
    struct heap
        heads; /* of the buckets that no limit holds; an outdated item stays till it is met */
    size_t listed;
    struct watchers *watchers; /* by counter */
    size_t watcher_count, watcher_capacity;
    struct id_list deferred;
    struct arena arena;

    /* The walk. */
    struct heap followers;
    struct id_list visited;
    uint32_t latest;
};

void job_queue_init(struct job_queue *queue, const struct priority *priority,
                    const struct acct_policy *limits);
void job_queue_release(struct job_queue *queue);

/* The entry needs its demand, since_ms, job, profile and turn. Not during a walk. */
void job_queue_add(struct job_queue *queue, struct entry entry, const struct tres *tres,
                   const struct charges *charges);
void job_queue_remove(struct job_queue *queue, uint32_t job);

static inline uint32_t job_queue_first_entry(const struct job_queue *queue, uint32_t job)
{
    return job < queue->job_count ? queue->first_entries[job] - 1 : NO_ENTRY;
}

/* After priority_update has said yes. */
void job_queue_sort(struct job_queue *queue);

/* After acct_policy_count. */
void job_queue_follow_limits(struct job_queue *queue, const struct charges *charges, int sign);

/* The nodes that it was given would pass a limit: it and its like are held until some job stops. */
void job_queue_defer(struct job_queue *queue, const struct entry *entry);

bool job_queue_is_held(const struct job_queue *queue, const struct entry *entry);
bool job_queue_holds_job(const struct job_queue *queue, uint32_t job); /* in all its partitions */
int64_t job_queue_held_ms(const struct job_queue *queue, const struct entry *entry);
uint32_t job_queue_priority(const struct job_queue *queue, const struct entry *entry);
uint64_t job_queue_key(const struct job_queue *queue, const struct entry *entry); /* lowest first */

/* A walk yields the entries that no limit holds, and then NO_ENTRY. Jobs may start during it.
 * job_queue_skip_alike leaves out the rest of the latest entry's bucket, which have its profile. */
uint32_t job_queue_next(struct job_queue *queue);
void job_queue_skip_alike(struct job_queue *queue);
void job_queue_end_walk(struct job_queue *queue);
