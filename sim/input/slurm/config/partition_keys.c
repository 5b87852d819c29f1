/* The keys of a PartitionName line, and of `scontrol show partition`. */
#include "input/slurm/config/keys.h"

#include "input/values/scan.h"

#define AT(field) offsetof(struct partition_target, field)

static struct partition_target *target_of(const struct reading *reading)
{
    return reading->target;
}

static const char *read_max_time(struct reading *reading, const char *value)
{
    const char *problem = read_limit(reading, value);
    target_of(reading)->more.max_time_ms = MAX(reading->limits[LIMIT_JOB][TRES_WALL], 0);
    return problem;
}

static const char *read_min_nodes(struct reading *reading, const char *value)
{
    return text_among(value, "0|1") ? NULL : read_limit(reading, value);
}

/* The old key for both, which the new ones outrank wherever they stand. */
static const char *read_priority(struct reading *reading, const char *value)
{
    struct slurm_partition *partition = &target_of(reading)->partition, was = *partition;
    const char *problem = read_count(reading, value);
    if (reading->setting->override || !entry_get(reading->entry, "PriorityJobFactor"))
        partition->job_factor = partition->tier;
    if (!reading->setting->override && entry_get(reading->entry, "PriorityTier"))
        partition->tier = was.tier;
    return problem;
}

static const char *read_state(struct reading *reading, const char *value)
{
    target_of(reading)->partition.is_down = text_among(value, "down|inactive");
    if (text_among(value, "drain"))
        return not_modelled(reading, "DRAIN");
    return text_among(value, "up|down|inactive") ? NULL : "is not a state; use UP or DOWN";
}

/* Jobs share CPUs under YES only if they ask to, and FORCE:1 only lets them be preempted. */
static const char *read_oversubscribe(struct reading *reading, const char *value)
{
    if (text_among(value, "exclusive"))
        target_of(reading)->partition.exclusive = true;
    if (!word_among(value, strcspn(value, ":"), "no|yes|force|exclusive"))
        return "is not a choice; use NO, EXCLUSIVE, YES or FORCE";
    return text_among(value, "no|exclusive|force:1|yes:1") ? NULL : not_modelled(reading, value);
}

static const char *read_exclusive(struct reading *reading, const char *value)
{
    target_of(reading)->partition.exclusive |= list_has(value, "node|topo");
    return text_among(value, "no|none|node") ? NULL : not_modelled(reading, value);
}

static const char *read_qos_name(struct reading *reading, const char *value)
{
    uint32_t number = keys_find_text(&reading->draft->qos.index, value);
    if (number != KEY_NONE)
        target_of(reading)->partition.qos = number;
    else if (!is_unset(value))
        notices_add(&reading->draft->notices, "NotModelled",
                    "the QOS %.60s of the partition %.60s is not known, so its limits do not "
                    "bind; give it in qos=",
                    value, reading->entry->name);
    return NULL;
}

static const char *read_billing_weights(struct reading *reading, const char *value)
{
    target_of(reading)->partition.has_billing_weights = !is_unset(value);
    return read_tres_weights(reading, value);
}

static const struct slurm_key keys[] = {
    {"Nodes", .read = read_nothing, .is_list = true},
    {"Default", read_flag, .offset = AT(more.is_default)},
    {"State", .read = read_state},
    {"PriorityTier", read_count, .offset = AT(partition.tier), .most = UINT16_MAX},
    {"PriorityJobFactor", read_count, .offset = AT(partition.job_factor), .most = UINT16_MAX},
    {"Priority", read_priority, .offset = AT(partition.tier), .most = UINT16_MAX},
    {"QOS", .read = read_qos_name},
    {"MaxTime", read_max_time, .scope = LIMIT_JOB, .tres = TRES_WALL},
    {"DefaultTime", read_minutes, .offset = AT(partition.default_time_ms)},
    {"OverTimeLimit", read_over_time, .offset = AT(more.over_time_limit_ms)},
    {"MaxNodes", read_limit, .scope = LIMIT_JOB, .tres = TRES_NODE},
    {"MinNodes", read_min_nodes, .scope = LIMIT_JOB_MINIMUM, .tres = TRES_NODE},
    {"PreemptMode", read_preempt_mode, .offset = AT(partition.preempt_mode), .is_list = true},
    {"GraceTime", read_seconds, .offset = AT(partition.grace_ms)},
    {"OverSubscribe", read_oversubscribe, .synonyms = "shared"},
    {"Exclusive", .read = read_exclusive},
    {"LLN", read_flag, .offset = AT(partition.least_loaded)},
    {"TRESBillingWeights", read_billing_weights, .offset = AT(partition.billing_weights),
     .is_list = true},

    {"AllowAccounts", .inert = "all", .is_list = true},
    {"AllowGroups", .inert = "all", .is_list = true},
    {"AllowQos", .inert = "all", .is_list = true},
    {.name = "Alternate"},
    {.name = "DefCpuPerGPU"},
    {"DefMemPerCPU", .inert = "0"},
    {"DefMemPerGPU", .inert = "0"},
    {"DefMemPerNode", .inert = "0"},
    {"DenyAccounts", .is_list = true},
    {"DenyQos", .is_list = true},
    {"ExclusiveTopo", .inert = "no"},
    {"ExclusiveUser", .inert = "no"},
    {"JobDefaults", .is_list = true},
    {.name = "MaxCPUsPerNode"},
    {.name = "MaxCPUsPerSocket"},
    {"MaxMemPerCPU", .inert = "0"},
    {"MaxMemPerNode", .inert = "0"},
    {"PowerDownOnIdle", .inert = "no"},
    {"ReqResv", .inert = "no"},
    {"SelectTypeParameters", .is_list = true},
    {"SuspendTime", .inert = "global"},
    {.name = "Topology"},
};

const struct key_table partition_keys = {
    .what = "partitions",
    .keys = keys,
    .count = COUNT_OF(keys),
    .irrelevant = "AllocNodes|CpuBind|DisableRootJobs|Hidden|NodeSets|ResumeTimeout|RootOnly|"
                  "SuspendTimeout|TotalCPUs|TotalNodes|TRES"};
