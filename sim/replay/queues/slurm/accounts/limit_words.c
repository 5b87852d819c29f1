/* A limit under the name that sacctmgr or slurm.conf gives it. */
#include "replay/queues/slurm/accounts/acct_policy.h"

static const char *key_of(const struct limit_rule *rule)
{
    static const char *const on_tres[LIMIT_SCOPES] = {
        [LIMIT_GROUP] = "GrpTRES",       [LIMIT_USER] = "MaxTRESPU",
        [LIMIT_ACCOUNT] = "MaxTRESPA",   [LIMIT_JOB] = "MaxTRES",
        [LIMIT_JOB_MINIMUM] = "MinTRES", [LIMIT_NODE] = "MaxTRESPerNode"};
    enum slurm_limit_scope scope = rule->limit.scope;
    bool of_partition = rule->holder == OF_PARTITION;
    if (rule->limit.tres == TRES_WALL)
        return of_partition ? "MaxTime" : "MaxWall";
    if (of_partition)
        return scope == LIMIT_JOB ? "MaxNodes" : "MinNodes";
    if (rule->limit.tres != TRES_JOBS)
        return on_tres[scope];
    return scope == LIMIT_GROUP     ? "GrpJobs"
           : rule->holder != OF_QOS ? "MaxJobs"
           : scope == LIMIT_USER    ? "MaxJobsPU"
                                    : "MaxJobsPA";
}

static void add_amount(struct buffer *out, const struct site *site, const struct limit_rule *rule)
{
    static const char *const names[] = {
        [TRES_NODE] = "node", [TRES_BILLING] = "billing", [TRES_GPU] = "gres/gpu"};
    uint32_t tres = rule->limit.tres;
    int64_t amount = rule->limit.amount, seconds = amount / 1000;
    if (tres == TRES_WALL) {
        buffer_format(out, "%" PRId64 "-%02d:%02d:%02d", seconds / 86400,
                      (int)(seconds / 3600 % 24), (int)(seconds / 60 % 60), (int)(seconds % 60));
    } else if (tres == TRES_JOBS || rule->holder == OF_PARTITION) {
        buffer_format(out, "%" PRId64, amount);
    } else if (tres == TRES_CPU) {
        buffer_format(out, "cpu=%" PRId64, amount / 1000);
    } else if (tres == TRES_MEMORY) {
        buffer_format(out, "mem=%" PRId64 "M", amount);
    } else if (tres < FIXED_TRES) {
        buffer_format(out, "%s=%" PRId64, names[tres], amount);
    } else {
        struct slurm_gpu_type type = site->config.gpu_types[tres - FIXED_TRES];
        buffer_format(out, "gres/gpu:%.60s=%" PRId64, type.model ? type.model : type.profile,
                      amount);
    }
}

void limit_in_words(const struct site *site, uint32_t profile, const struct limit_rule *rule,
                    char words[LIMIT_WORDS])
{
    SCOPED(buffer) text = {0};
    buffer_format(&text, "%s=", key_of(rule));
    add_amount(&text, site, rule);
    if (rule->holder == OF_PARTITION) {
        buffer_format(&text, " of the partition %s", site_partition(site, profile)->name);
    } else if (rule->holder == OF_QOS) {
        buffer_format(&text, " of the QOS %s", site->qos[rule->owner].name);
    } else {
        const struct slurm_association *owner = &site->associations[rule->owner];
        if (owner->user)
            buffer_format(&text, " of the user %s in", owner->user);
        buffer_format(&text, "%s the account %s", owner->user ? "" : " of", owner->account);
    }
    snprintf(words, LIMIT_WORDS, "%s", text.text);
}
