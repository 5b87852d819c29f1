/* The files of --system slurm. A word conf, partitions, assoc, qos or shares says what the next
 * file is, and a word NAME=VALUE is an override. */
#include "fuzz/rig.h"

#include "input/slurm/config/site.h"

static void check_limits(const struct slurm_config *config, struct slurm_limits limits)
{
    for (size_t i = 0; i < limits.count; i++)
        require(limits.items[i].tres < config->tres_count && limits.items[i].amount >= 0,
                "a limit is an amount of a known TRES", "");
}

static void check_config(const struct slurm_config *config)
{
    for (size_t i = 0; i < config->association_count; i++) {
        const struct slurm_association *one = &config->associations[i];
        require(i ? one->parent < i : one->parent == SLURM_NONE, "parents come first",
                one->account);
        check_limits(config, one->limits);
    }
    for (size_t i = 0; i < config->qos_count; i++) {
        for (size_t k = 0; k < config->qos[i].preempt_count; k++)
            require(config->qos[i].preempts[k] < config->qos_count, "a preempted QOS exists", "");
        check_limits(config, config->qos[i].limits);
    }
    for (size_t i = 0; i < config->partition_count; i++)
        check_limits(config, config->partitions[i].limits);
    require(config->backfill.interval_ms > 0 && config->backfill.resolution_ms > 0 &&
                config->priority.period_ms > 0,
            "no cycle has a length of 0", "");
}

void fuzz_one(struct fuzz_case *input)
{
    static const char *const kinds[] = {"conf", "partitions", "assoc", "qos", "shares"};
    struct field overrides[MAX_WORDS];
    struct site_request request = {.overrides.items = overrides,
                                   .catalogue = options_of(input).catalogue};
    const char **paths[] = {&request.conf, &request.partitions, &request.assoc, &request.qos,
                            &request.shares};
    size_t files = 0;
    for (size_t i = 0; i < input->word_count; i++) {
        const char *word = input->words[i], *equals = strchr(word, '=');
        if (equals)
            overrides[request.overrides.count++] = (struct field){
                arena_text_n(&input->arena, word, (size_t)(equals - word)), equals + 1};
        for (size_t k = 0; k < COUNT_OF(kinds); k++)
            if (same_text(word, kinds[k]) && files < MAX_FILES && input->files[files].bytes)
                *paths[k] = save(kinds[k], input->files[files++]);
    }
    struct slurm_site site;
    struct error err = {0};
    if (outcome(slurm_site_read(&request, &input->arena, &site, &err), &err))
        check_config(&site.config);
}
