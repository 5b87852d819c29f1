#include "input/slurm/nodes/keyed_node.h"

#include "input/slurm/gres.h"
#include "input/values/host_list.h"
#include "input/values/scan.h"
#include "input/values/units.h"

enum { MAX_CPUS = UINT16_MAX }; /* Slurm's own limit, on each part of the topology too */

static const struct {
    const char *spellings, *name;
} keys[NODE_KEYS] = {[NODE_KEY_NAME] = {"nodename", "NodeName"},
                     [NODE_KEY_GRES] = {"gres", "Gres"},
                     [NODE_KEY_STATE] = {"state", "State"},
                     [NODE_KEY_FEATURES] = {"availablefeatures|features|feature", "Features"},
                     [NODE_KEY_PARTITIONS] = {"partitions", "Partitions"},
                     [NODE_KEY_TRES] = {"cfgtres", "CfgTRES"},
                     [NODE_KEY_CPU_SPEC_LIST] = {"cpuspeclist", "CpuSpecList"},
                     [NODE_KEY_WEIGHT] = {"weight", "Weight"},
                     [NODE_KEY_EFFECTIVE_CPUS] = {"cpuefctv", "CPUEfctv"},
                     [NODE_KEY_CPUS] = {"cputot|cpus|procs", "CPUTot"},
                     [NODE_KEY_BOARDS] = {"boards", "Boards"},
                     [NODE_KEY_SOCKETS] = {"sockets", "Sockets"},
                     [NODE_KEY_SOCKETS_PER_BOARD] = {"socketsperboard", "SocketsPerBoard"},
                     [NODE_KEY_CORES] = {"corespersocket", "CoresPerSocket"},
                     [NODE_KEY_THREADS] = {"threadspercore", "ThreadsPerCore"},
                     [NODE_KEY_CORE_SPEC_COUNT] = {"corespeccount", "CoreSpecCount"},
                     [NODE_KEY_MEMORY] = {"realmemory", "RealMemory"},
                     [NODE_KEY_MEM_SPEC_LIMIT] = {"memspeclimit", "MemSpecLimit"}};

/* A record with its numbers read. 0 means not given. */
struct node_numbers {
    const struct keyed_node *record;
    struct notices *notices;
    int64_t of[NODE_KEYS];
};

enum node_key node_key_of(const char *name, size_t length)
{
    enum node_key key = 0;
    while (key < NODE_KEYS && !word_among(name, length, keys[key].spellings))
        key++;
    return key;
}

#define doubt_node(numbers, format, ...)                                                           \
    notices_add((numbers)->notices, "PartialDiscovery", "%s:%u: %.60s " format,                    \
                base_name((numbers)->record->origin.file), (numbers)->record->origin.line,         \
                (numbers)->record->values[NODE_KEY_NAME], __VA_ARGS__)

static bool read_numbers(struct node_numbers *numbers, struct error *err)
{
    const struct keyed_node *record = numbers->record;
    for (enum node_key key = NODE_KEY_EFFECTIVE_CPUS; key < NODE_KEYS; key++) {
        const char *text = record->values[key];
        const char *name = key == NODE_KEY_CPUS && record->configured ? "CPUs" : keys[key].name;
        int64_t unit = key < NODE_KEY_MEMORY ? 1 : MIB;
        if (text && parse_slurm_amount(text, strlen(text), unit, &numbers->of[key]))
            return fail_at(err, record->origin, name, "\"%.60s\" is not a number%s; write one",
                           text, unit == MIB ? " of MiB" : "");
        if (key >= NODE_KEY_BOARDS && key < NODE_KEY_MEMORY && numbers->of[key] > MAX_CPUS)
            return fail_at(err, record->origin, name, "\"%.60s\" is over Slurm's limit of %d", text,
                           MAX_CPUS);
    }
    return true;
}

/* Over all boards; 0 if the record does not say. */
static int64_t socket_count(const struct node_numbers *numbers)
{
    const int64_t *of = numbers->of;
    int64_t boards = MAX(of[NODE_KEY_BOARDS], 1), sockets = of[NODE_KEY_SOCKETS];
    if (of[NODE_KEY_SOCKETS_PER_BOARD])
        return MIN(boards * of[NODE_KEY_SOCKETS_PER_BOARD], MAX_CPUS);
    if (!numbers->record->configured || boards == 1 || !sockets || of[NODE_KEY_CPUS])
        return sockets;
    doubt_node(numbers,
               "has Boards and Sockets=%" PRId64 ", taken for each board as Slurm's manual says, "
               "though its parser takes that for all; write SocketsPerBoard",
               sockets);
    return MIN(boards * sockets, MAX_CPUS);
}

/* The cores that "0-1,32" touches: Slurm keeps each whole. -1 if it is no such list. */
static int64_t listed_cores(const char *list, int64_t cpus, int64_t cpus_per_core)
{
    SCOPED(buffer) range = {0};
    SCOPED(keys) ids = {0}, cores = {0};
    buffer_format(&range, "[%s]", list);
    if (!is_host_range(range.text) || expand_hosts(range.text, &ids))
        return -1;
    for (size_t i = 0; i < ids.count; i++) {
        int64_t id = strtol(ids.items[i], NULL, 10), core = id / cpus_per_core;
        if (id >= cpus)
            return -1;
        keys_add(&cores, &core, sizeof core);
    }
    return (int64_t)cores.count;
}

static int64_t less_system_cores(const struct node_numbers *numbers, int64_t cpus,
                                 int64_t cpus_per_core)
{
    const char *list = numbers->record->values[NODE_KEY_CPU_SPEC_LIST];
    bool listed = list && *list;
    int64_t cores =
        listed ? listed_cores(list, cpus, cpus_per_core) : numbers->of[NODE_KEY_CORE_SPEC_COUNT];
    if (cores >= 0 && cores * cpus_per_core < cpus)
        return cpus - cores * cpus_per_core;
    doubt_node(numbers, "has a %s that its CPUs cannot meet, so it was not applied; correct it",
               listed ? "CpuSpecList" : "CoreSpecCount");
    return cpus;
}

/* Those that jobs may use; 0 if the record does not tell. */
static int64_t usable_cpus(const struct node_numbers *numbers)
{
    const int64_t *of = numbers->of;
    bool configured = numbers->record->configured;
    int64_t stated_sockets = socket_count(numbers), cpus = of[NODE_KEY_CPUS];
    int64_t sockets = stated_sockets ? stated_sockets : MAX(of[NODE_KEY_BOARDS], 1);
    int64_t cores = sockets * MAX(of[NODE_KEY_CORES], 1), threads = MAX(of[NODE_KEY_THREADS], 1);
    if (!cpus && (configured ? cores * threads > 1 || stated_sockets
                             : stated_sockets && of[NODE_KEY_CORES] && of[NODE_KEY_THREADS]))
        cpus = cores * threads;
    if (configured && stated_sockets && of[NODE_KEY_BOARDS] <= 1 && cpus != sockets &&
        cpus != cores && cpus != cores * threads)
        doubt_node(numbers,
                   "has CPUs=%" PRId64 ", which was used, but Slurm resets that to the %" PRId64
                   " of its sockets, cores and threads; make them agree",
                   cpus, cores * threads);
    /* A site that schedules whole cores gives their number as CPUs. */
    return cpus ? less_system_cores(numbers, cpus, stated_sockets && cpus <= cores ? 1 : threads)
                : 0;
}

static int64_t usable_memory(const struct node_numbers *numbers)
{
    int64_t memory_mib = numbers->of[NODE_KEY_MEMORY];
    int64_t kept_mib = numbers->of[NODE_KEY_MEM_SPEC_LIMIT];
    if (kept_mib < memory_mib || !kept_mib)
        return memory_mib - kept_mib;
    doubt_node(numbers, "has a %s that is not below its RealMemory, so Slurm ignores it",
               keys[NODE_KEY_MEM_SPEC_LIMIT].name);
    return memory_mib;
}

/* Before CPUEfctv existed, CfgTRES counted the system's cores too. */
static int64_t cpu_milli_of(const struct node_numbers *numbers, int64_t tres_milli)
{
    const int64_t *of = numbers->of;
    if (tres_milli && (of[NODE_KEY_EFFECTIVE_CPUS] || tres_milli != of[NODE_KEY_CPUS] * 1000))
        return tres_milli;
    int64_t cpus = of[NODE_KEY_EFFECTIVE_CPUS] ? of[NODE_KEY_EFFECTIVE_CPUS] : usable_cpus(numbers);
    return MIN(cpus, INT32_MAX) * 1000;
}

/* A dump that lacks keys has been filtered or cut. */
static bool check_gaps(const struct node_numbers *numbers, struct slurm_node *node,
                       struct error *err)
{
    const struct keyed_node *record = numbers->record;
    if (!record->configured && !node->gres && !node->cpu_milli && !node->memory_mib)
        return fail_at(
            err, record->origin, "NodeName",
            "%.60s has no Gres, CPUTot or RealMemory; check that the file is not cut short",
            record->values[NODE_KEY_NAME]);
    if (!record->configured && !node->gres)
        doubt_node(numbers, "has no %s, so no GPU shows; check that the file is not cut short",
                   keys[NODE_KEY_GRES].name);
    if (record->configured && !node->gres && !node->cpu_milli)
        node->cpu_milli = 1000; /* Slurm's default */
    if (!node->cpu_milli)
        notices_add(numbers->notices, "PartialDiscovery",
                    "some nodes do not state their CPUs, which are taken as unlimited; give %s",
                    record->configured ? "CPUs, for which Slurm's default is 1" : "CPUTot");
    return true;
}

bool add_keyed_node(struct slurm_cluster *into, const struct keyed_node *record, struct error *err)
{
    const char *const *values = record->values;
    const char *state = values[NODE_KEY_STATE], *tres_text = values[NODE_KEY_TRES];
    struct node_numbers numbers = {.record = record, .notices = &into->cluster->notices};
    struct slurm_resources tres;
    if (!*values[NODE_KEY_NAME] || strpbrk(values[NODE_KEY_NAME], " \t="))
        return fail_at(err, record->origin, "NodeName",
                       "\"%.60s\" is not a list of hosts; write one such as node[01-16,20]",
                       values[NODE_KEY_NAME]);
    if (!value_ok(parse_tres(tres_text ? tres_text : "", &tres), record->origin, "CfgTRES",
                  tres_text, err) ||
        !read_numbers(&numbers, err))
        return false;
    struct slurm_node node = {.gres = values[NODE_KEY_GRES],
                              /* slurm.conf's word for a node that will report its own state */
                              .state = same_any_case(state, "unknown") ? NULL : state,
                              .features = values[NODE_KEY_FEATURES],
                              .partitions = values[NODE_KEY_PARTITIONS],
                              .weight = values[NODE_KEY_WEIGHT],
                              .cpu_milli = cpu_milli_of(&numbers, tres.cpu_milli),
                              .memory_mib = usable_memory(&numbers),
                              .origin = record->origin,
                              .configured = record->configured,
                              .listed_once = true};
    SCOPED(keys) names = {0};
    return check_gaps(&numbers, &node, err) &&
           value_ok(expand_hosts(values[NODE_KEY_NAME], &names), record->origin, "NodeName",
                    values[NODE_KEY_NAME], err) &&
           slurm_add_nodes(into, &names, &node, err);
}
