#include "model/slurm/submitters.h"

uint32_t workload_submitter(struct workload *workload, const struct submitter *submitter)
{
    const char *parts[] = {submitter->account, submitter->user, submitter->qos,
                           submitter->partitions};
    struct buffer *key = &workload->submitter_key;
    buffer_clear(key);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add_n(key, parts[i] ? parts[i] : "", parts[i] ? strlen(parts[i]) + 1 : 1);
    return keys_add(&workload->submitters, key->text, key->length);
}

struct submitter submitter_at(const struct workload *workload, uint32_t number)
{
    struct submitter submitter = {.account = workload->submitters.items[number]};
    submitter.user = strchr(submitter.account, '\0') + 1;
    submitter.qos = strchr(submitter.user, '\0') + 1;
    submitter.partitions = strchr(submitter.qos, '\0') + 1;
    return submitter;
}
