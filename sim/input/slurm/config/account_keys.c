/* The fields of a QOS and of an association, as sacctmgr heads them and as it takes them. */
#include "input/slurm/config/keys.h"

#include "input/values/scan.h"

#define OF_QOS(field) offsetof(struct slurm_qos, field)
#define OF_ASSOCIATION(field) offsetof(struct association_target, field)
#define ON_TRES(within) .read = read_tres_limits, .scope = (within), .is_list = true
#define ON(one, within) .read = read_limit, .scope = (within), .tres = (one)

#define KEYS_OF_BOTH                                                                               \
    {"GrpTRES", ON_TRES(LIMIT_GROUP)}, {"GrpJobs", ON(TRES_JOBS, LIMIT_GROUP)},                    \
        {"GrpCPUs", ON(TRES_CPU, LIMIT_GROUP)},                                                    \
        {"GrpMem", ON(TRES_MEMORY, LIMIT_GROUP), .synonyms = "grpmemory"},                         \
        {"GrpNodes", ON(TRES_NODE, LIMIT_GROUP)},                                                  \
        {"MaxTRES", ON_TRES(LIMIT_JOB), .synonyms = "maxtresperjob|maxtrespj"},                    \
        {"MaxCPUs", ON(TRES_CPU, LIMIT_JOB), .synonyms = "maxcpusperjob"},                         \
        {"MaxNodes", ON(TRES_NODE, LIMIT_JOB), .synonyms = "maxnodesperjob"},                      \
        {"MaxTRESPerNode", ON_TRES(LIMIT_NODE), .synonyms = "maxtrespn"},                          \
        {"MaxWall", ON(TRES_WALL, LIMIT_JOB), .synonyms = "maxwalldurationperjob"},                \
        {"GrpTRESMins", .synonyms = "grpcpumins", .is_list = true},                                \
        {"GrpTRESRunMins", .synonyms = "grpcpurunmins", .is_list = true},                          \
        {.name = "GrpJobsAccrue"}, {"GrpSubmit", .synonyms = "grpsubmitjobs"},                     \
        {.name = "GrpWall"},                                                                       \
        {"MaxTRESMins", .synonyms = "maxtresminsperjob|maxcpumins", .is_list = true},              \
    {                                                                                              \
        "MinPrioThres", .synonyms = "minpriothreshold", .inert = "0"                               \
    }

static const char *read_preempted(struct reading *reading, const char *value)
{
    struct slurm_qos *qos = reading->target;
    FREED uint32_t *numbers = NULL;
    size_t count = 0, capacity = 0;
    SCOPED(buffer) name = {0};
    for (bool unset = is_unset(value); !unset && next_listed(&value, &name);) {
        uint32_t number = keys_find_text(&reading->draft->qos.index, name.text);
        if (number != KEY_NONE)
            APPEND(numbers, count, capacity, number);
        else if (reading->setting->override)
            return "names a QOS that qos= does not list; check its spelling";
        else
            not_modelled(reading, name.text);
    }
    qos->preempts = count ? arena_duplicate(reading->arena, numbers, count, sizeof *numbers) : NULL;
    qos->preempt_count = count;
    return NULL;
}

/* A job over a limit never starts, whether DenyOnLimit refuses it or it is left pending. */
static const char *read_qos_flags(struct reading *reading, const char *value)
{
    struct slurm_qos *qos = reading->target;
    qos->over_partition_qos = list_has(value, "overpartqos");
    qos->overrides_partition_time = list_has(value, "partitiontimelimit");
    qos->no_reserve = list_has(value, "noreserve");
    reading->limits_are_relative = list_has(value, "relative");
    SCOPED(buffer) flag = {0};
    while (next_listed(&value, &flag)) {
        if (is_unset(flag.text) ||
            text_among(flag.text, "overpartqos|partitiontimelimit|noreserve|denyonlimit"))
            continue;
        if (reading->setting->override &&
            !text_among(flag.text, "enforceusagethreshold|nodecay|partitionmaxnodes|relative|"
                                   "partitionminnodes|requiresreservation|usagefactorsafe"))
            return "has an unknown flag; write one such as OverPartQOS,NoReserve";
        not_modelled(reading, flag.text);
    }
    return NULL;
}

static const struct slurm_key of_qos[] = {
    {"Priority", read_count, .offset = OF_QOS(priority)},
    {"UsageFactor", read_real, .offset = OF_QOS(usage_factor)},
    {"Preempt", .read = read_preempted, .is_list = true},
    {"PreemptMode", read_preempt_mode, .offset = OF_QOS(preempt_mode), .is_list = true},
    {"PreemptExemptTime", read_time, .offset = OF_QOS(preempt_exempt_ms)},
    {"GraceTime", read_seconds, .offset = OF_QOS(grace_ms)},
    {"Flags", .read = read_qos_flags, .is_list = true},
    KEYS_OF_BOTH,
    {"MaxTRESPU", ON_TRES(LIMIT_USER), .synonyms = "maxtresperuser"},
    {"MaxJobsPU", ON(TRES_JOBS, LIMIT_USER), .synonyms = "maxjobsperuser|maxjobs"},
    {"MaxCPUsPU", ON(TRES_CPU, LIMIT_USER), .synonyms = "maxcpusperuser"},
    {"MaxNodesPU", ON(TRES_NODE, LIMIT_USER), .synonyms = "maxnodesperuser"},
    {"MaxTRESPA", ON_TRES(LIMIT_ACCOUNT), .synonyms = "maxtresperaccount"},
    {"MaxJobsPA", ON(TRES_JOBS, LIMIT_ACCOUNT), .synonyms = "maxjobsperaccount"},
    {"MinTRES", ON_TRES(LIMIT_JOB_MINIMUM), .synonyms = "mintresperjob"},
    {"MinCPUs", ON(TRES_CPU, LIMIT_JOB_MINIMUM)},

    {"LimitFactor", .inert = "1|1.000000"},
    {"MaxJobsAccruePA", .synonyms = "maxjobsaccrueperaccount"},
    {"MaxJobsAccruePU", .synonyms = "maxjobsaccrueperuser"},
    {"MaxSubmitPA", .synonyms = "maxsubmitjobsperaccount"},
    {"MaxSubmitPU", .synonyms = "maxsubmitjobsperuser|maxsubmit|maxsubmitjobs"},
    {"MaxTRESRunMinsPA", .synonyms = "maxtresrunminsperaccount", .is_list = true},
    {"MaxTRESRunMinsPU", .synonyms = "maxtresrunminsperuser|maxcpurunminspu", .is_list = true},
    {"UsageThres", .synonyms = "usagethreshold"},
};

const struct key_table qos_keys = {.what = "QOS",
                                   .keys = of_qos,
                                   .count = COUNT_OF(of_qos),
                                   .irrelevant = "Name|ID|Descr|Description"};

/* Slurm keeps "parent" as the largest int, and some exports show that. */
static const char *read_shares(struct reading *reading, const char *value)
{
    struct association_target *target = reading->target;
    target->association.shares_of_parent = text_among(value, "parent|2147483647");
    return target->association.shares_of_parent ? NULL : read_count(reading, value);
}

static const char *read_name(struct reading *reading, const char *value)
{
    *(const char **)key_field(reading) = is_unset(value) ? NULL : value;
    return NULL;
}

static const struct slurm_key of_association[] = {
    {"Share", read_shares, .offset = OF_ASSOCIATION(association.shares),
     .synonyms = "shares|fairshare|rawshares"},
    {"RawUsage", read_real, .offset = OF_ASSOCIATION(association.usage)},
    {"Priority", read_count, .offset = OF_ASSOCIATION(association.priority)},
    {"DefaultQOS", read_name, .offset = OF_ASSOCIATION(default_qos), .synonyms = "defqos"},
    {"QOS", read_name, .offset = OF_ASSOCIATION(allowed_qos), .synonyms = "qoslevel",
     .is_list = true},
    KEYS_OF_BOTH,
    {"MaxJobs", ON(TRES_JOBS, LIMIT_USER)},

    {.name = "MaxJobsAccrue"},
    {"MaxSubmit", .synonyms = "maxsubmitjobs"},
};

const struct key_table association_keys = {
    .what = "associations",
    .keys = of_association,
    .count = COUNT_OF(of_association),
    .irrelevant = "Cluster|Account|User|Partition|ParentName|ParName|ParentID|ParID|ID|LFT|RGT|"
                  "Lineage|Comment|Flags|QOS_RAW|DefAcct|DefWCKey|Admin|Descr|Org"};
