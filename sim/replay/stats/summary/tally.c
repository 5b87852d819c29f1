#include "replay/stats/summary/tally.h"

void tally_init(struct tally *tally, const struct workload *workload)
{
    tally->bucket_count = workload->queues.count * SIZE_CLASSES;
    tally->buckets = allocate(tally->bucket_count, sizeof *tally->buckets);
}

void tally_eviction(struct tally *tally, uint32_t bucket, const struct job_change *stop)
{
    uint32_t job = stop->running->job;
    for (size_t i = 0; i < stop->hold_count; i++)
        tally->lost_ms += (double)stop->holds[i].allocated * (double)stop->lost_ms;
    if (stop->partial)
        return;
    tally->buckets[bucket].started--;
    if (stop->cause != STOP_PREEMPTED)
        return;
    EXTEND_TO(tally->preempted, tally->preempted_count, tally->preempted_capacity, job);
    tally->buckets[bucket].preempted += !tally->preempted[job];
    tally->preempted[job] = true;
}

void tally_refusal(struct tally *tally, const char *code)
{
    uint32_t index = keys_add_text(&tally->refusal_codes, code);
    if (index == tally->refusal_count)
        APPEND(tally->refusals, tally->refusal_count, tally->refusal_capacity, 0);
    tally->refusals[index]++;
}

void tally_mark(struct tally *tally, double elapsed_ms, enum window_edge edge)
{
    for (size_t i = 0; i < tally->bucket_count; i++)
        if (tally->buckets[i].jobs)
            gauge_mark(&tally->buckets[i].allocated, elapsed_ms, edge);
}

void tally_release(struct tally *tally)
{
    FREE_ALL(tally->buckets, tally->waits, tally->refusals, tally->preempted);
    packed_values_release(&tally->turnarounds.ms);
    keys_release(&tally->refusal_codes);
    *tally = (struct tally){0};
}
