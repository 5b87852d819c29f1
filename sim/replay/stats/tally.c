#include "replay/core/run.h"

#include <stdlib.h>

void tally_init(struct run *run)
{
    struct tally *tally = &run->tally;
    tally->bucket_count = run->prepared->inputs.workload->queues.count * SIZE_CLASSES;
    tally->buckets = allocate(tally->bucket_count, sizeof *tally->buckets);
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
    free(tally->buckets);
    free(tally->waits);
    free(tally->refusals);
    keys_release(&tally->refusal_codes);
    *tally = (struct tally){0};
}
