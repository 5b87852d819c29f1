#include "input/slurm/config/parts.h"

static bool has_weights(const struct slurm_priority *priority)
{
    bool any = priority->weight_age || priority->weight_association ||
               priority->weight_fair_share || priority->weight_size || priority->weight_partition ||
               priority->weight_qos;
    for (size_t i = 0; i < MAX_TRES; i++)
        any |= priority->weight_tres[i] != 0;
    return any;
}

static bool build_cluster(struct reading *reading, struct error *err)
{
    struct slurm_config *config = &reading->site->config;
    const struct draft_entry *cluster = &reading->draft->cluster;
    config->enforce_limits = !reading->draft->request->conf;
    if (!read_entry(reading, cluster, reading->site, NULL, err))
        return false;
    config->preempt_exempt_ms = MAX(config->preempt_exempt_ms, 0);
    /* It is the default since Slurm 23.11, and with no weights it orders jobs as basic does. */
    if (!entry_get(cluster, "PriorityType"))
        config->priority.multifactor = has_weights(&config->priority);
    return true;
}

static bool build_parameters(struct reading *reading, struct error *err)
{
    return read_entry(reading, &reading->draft->parameters, reading->site, NULL, err);
}

static bool build_qos(struct reading *reading, struct error *err)
{
    const struct entries *entries = &reading->draft->qos;
    struct slurm_qos *qos = arena_allocate(reading->arena, entries->count + 1, sizeof *qos);
    for (size_t i = 0; i < entries->count; i++) {
        qos[i] = slurm_default_qos(arena_text(reading->arena, entries->items[i].name));
        if (!read_entry(reading, &entries->items[i], &qos[i], &qos[i].limits, err))
            return false;
    }
    reading->site->config.qos = qos;
    reading->site->config.qos_count = entries->count;
    return true;
}

static bool has_account_limits(const struct slurm_config *config)
{
    size_t count = 0;
    for (size_t i = 0; i < config->qos_count; i++)
        count += config->qos[i].limits.count;
    for (size_t i = 0; i < config->association_count; i++)
        count += config->associations[i].limits.count;
    return count > 0;
}

static void note_defaults(struct draft *draft, const struct slurm_config *config)
{
    struct notices *notices = &draft->notices;
    if (!draft->request->conf) {
        notices_add(notices, "Assumption",
                    "no conf= is given, so what no option sets is at Slurm's default, such as "
                    "backfill every 30 s and jobs in order of submission");
        return;
    }
    if (config->priority.multifactor && !entry_get(&draft->cluster, "PriorityType"))
        notices_add(notices, "Assumption",
                    "PriorityType is not set, and is taken as priority/multifactor; before Slurm "
                    "23.11 the default was priority/basic, which ignores the weights");
    if (!entry_get(&draft->cluster, "SelectType"))
        notices_add(notices, "Assumption",
                    "SelectType is not set, and is taken as select/cons_tres; before Slurm 23.11 "
                    "the default was select/linear, which gives jobs whole nodes");
}

/* Settings that do nothing for want of another, or of a file. */
static void note_idle_settings(struct draft *draft, const struct slurm_config *config)
{
    struct notices *notices = &draft->notices;
    const struct site_request *request = draft->request;
    const struct slurm_priority *priority = &config->priority;
    if (!priority->multifactor && has_weights(priority))
        notices_add(notices, "SettingIgnored",
                    "the weights of priority have no effect under priority/basic; add "
                    "--system-option PriorityType=priority/multifactor");
    if (!config->enforce_limits && has_account_limits(config))
        notices_add(
            notices, "LimitsNotEnforced",
            "the limits of associations and QOS do not bind, as AccountingStorageEnforce "
            "lacks limits; to try them, add --system-option AccountingStorageEnforce=limits");
    if (config->enforce_limits && request->conf && (!request->assoc || !request->qos))
        notices_add(notices, "Assumption",
                    "Slurm enforces limits here, but those of %s are not known; give %s",
                    request->assoc ? "QOS"
                    : request->qos ? "associations"
                                   : "associations and QOS",
                    request->assoc ? "qos="
                    : request->qos ? "assoc="
                                   : "assoc= and qos=");
    if (priority->multifactor && priority->weight_fair_share && !request->shares)
        notices_add(notices, "Assumption", "fair share begins with no past usage%s; give shares=",
                    request->assoc ? "" : ", and with equal shares");
    if (!request->qos &&
        ((priority->multifactor && priority->weight_qos) || config->preempt_type == PREEMPT_BY_QOS))
        notices_add(notices, "Assumption",
                    "a QOS that no option describes has no priority and preempts none; give qos=");
    bool has_mode = config->preempt_mode > PREEMPT_OFF;
    for (size_t i = 0; i < config->partition_count; i++)
        has_mode |= config->partitions[i].preempt_mode > PREEMPT_OFF;
    for (size_t i = 0; i < config->qos_count; i++)
        has_mode |= config->qos[i].preempt_mode > PREEMPT_OFF;
    if (has_mode != (config->preempt_type != PREEMPT_BY_NOTHING))
        notices_add(notices, "SettingIgnored", "no job is preempted, as %s",
                    has_mode ? "PreemptMode is set but PreemptType is not"
                             : "PreemptType is set but no PreemptMode is REQUEUE or CANCEL");
}

static bool fill_draft(struct draft *draft, struct error *err)
{
    const struct site_request *request = draft->request;
    return (!request->conf || read_conf_file(draft, request->conf, false, err)) &&
           (!request->partitions || read_conf_file(draft, request->partitions, true, err)) &&
           override_cluster(draft, err) && read_account_tables(draft, err) &&
           override_entries(draft, err);
}

bool slurm_site_read(const struct site_request *request, struct arena *arena,
                     struct slurm_site *site, struct error *err)
{
    static const struct {
        const struct key_table *table;
        bool (*build)(struct reading *reading, struct error *err);
    } parts[] = {{&cluster_keys, build_cluster},
                 {&parameter_keys, build_parameters},
                 {&qos_keys, build_qos},
                 {&partition_keys, build_partitions},
                 {&association_keys, build_associations}};
    SCOPED(draft) draft = {.request = request};
    if (!fill_draft(&draft, err))
        return false;
    *site = (struct slurm_site){.config = slurm_default_config(),
                                .has_partitions = draft.has_partitions,
                                .has_qos = request->qos,
                                .has_associations = request->assoc || request->shares,
                                .included_digest = draft.included_digest};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        SCOPED(reading) reading = {parts[i].table, &draft, site, .arena = arena};
        if (!parts[i].build(&reading, err))
            return false;
    }
    note_defaults(&draft, &site->config);
    note_idle_settings(&draft, &site->config);

    struct notice *notices = arena_allocate(arena, draft.notices.count + 1, sizeof *notices);
    for (size_t i = 0; i < draft.notices.count; i++)
        notices[i] = (struct notice){draft.notices.items[i].code,
                                     arena_text(arena, draft.notices.items[i].message)};
    site->notices = notices;
    site->notice_count = draft.notices.count;
    return true;
}
