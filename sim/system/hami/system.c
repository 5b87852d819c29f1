#include "input/values/units.h"
#include "system/common/devices.h"
#include "system/definition.h"

enum { DEFAULT_SLOTS = 10, THOUSAND = 1000, MAX_SCALING = 100 };

static const struct system_option options[] = {
    {"node-policy", "binpack|spread", "across nodes, for jobs that do not say (default binpack)"},
    {"gpu-policy", "binpack|spread|mutex",
     "across GPUs, for jobs that do not say (default spread)"},
    {"split-count", "N", "the most tenants of one GPU (default 10)"},
    {"memory-scaling", "X", "the factor on each GPU's memory; above 1 oversells it (default 1)"},
    {0},
};

struct device_rules {
    int64_t slots, scaling_milli;
};

static bool read_rules(const struct system_context *context, struct device_rules *rules,
                       struct error *err)
{
    *rules = (struct device_rules){.slots = DEFAULT_SLOTS, .scaling_milli = THOUSAND};
    const char *slots = option_text(context, "split-count");
    const char *scaling = option_text(context, "memory-scaling");
    if (slots && (parse_count(slots, PS_MAX_SLOTS, &rules->slots) || rules->slots == 0))
        return option_ok(context, "split-count", "is not a slot count; use 1 to 4096", err);
    if (scaling && (parse_scaled(scaling, THOUSAND, &rules->scaling_milli) ||
                    rules->scaling_milli <= 0 || rules->scaling_milli > MAX_SCALING * THOUSAND))
        return option_ok(context, "memory-scaling", "is not a factor; use 0.001 to 100", err);
    return true;
}

static bool adapt_defaults(const struct system_context *context,
                           struct system_defaults *defaults UNUSED, struct error *err)
{
    return read_rules(context, &(struct device_rules){0}, err);
}

static bool adapt_cluster(const struct system_context *context, struct cluster *cluster,
                          struct error *err)
{
    struct device_rules rules;
    if (!read_rules(context, &rules, err))
        return false;
    bool slots_given = option_text(context, "split-count");
    replace_sharing(cluster, SOFTWARE_STRATEGIES, "sliced", "HAMi books memory and compute");

    for (size_t n = 0; n < cluster->count; n++) {
        struct ps_device_spec *devices = own_devices(cluster, n);
        for (size_t i = 0; i < cluster->nodes[n].device_spec_count; i++) {
            struct ps_device_spec *device = &devices[i];
            if (device_uses(device, USES_SLICED)) {
                int64_t mib = device->memory_mib * rules.scaling_milli / THOUSAND;
                device->memory_mib = mib < INT32_MAX ? (int32_t)mib : INT32_MAX;
                device->quirks.budget_steps = device->memory_mib;
            }
            /* A node's own register may have given its slots. */
            if (slots_given || !device->quirks.max_tenants)
                device->quirks.max_tenants = (int32_t)rules.slots;
            device->quirks.compute_strict = true;
            device->quirks.compute_oversold = false;
        }
    }
    if (rules.scaling_milli != THOUSAND)
        notices_add(&cluster->notices, "Assumption",
                    "each shared GPU counts as having %g times its memory (memory-scaling)",
                    (double)rules.scaling_milli / THOUSAND);
    return true;
}

static bool adapt_workload(const struct system_context *context,
                           const struct cluster *cluster UNUSED, struct workload *workload,
                           struct error *err UNUSED)
{
    bool spread_nodes = option_says(context, "node-policy", "spread");
    uint8_t device_policy = option_says(context, "gpu-policy", "binpack") ? PS_HINT_DEVICE_PACK
                            : option_says(context, "gpu-policy", "mutex") ? PS_IDLE_DEVICE
                                                                          : 0;
    for (size_t i = 0; i < workload->count; i++) {
        struct ps_request *request = &workload->jobs[i].request;
        if (request->gpus && spread_nodes && !(request->flags & PS_HINT_NODE_PACK))
            request->flags |= PS_HINT_NODE_SPREAD;
        if (request->gpus && !(request->flags & (PS_HINT_DEVICE_PACK | PS_HINT_DEVICE_SPREAD)))
            request->flags |= device_policy;
    }
    return true;
}

const struct system system_hami = {
    .name = "hami",
    .summary = "ten slots a GPU with memory and compute budgets; packs nodes, spreads over GPUs",
    .defaults = {.policy = "hami", .queue = "greedy"},
    .options = options,
    .adapt_defaults = adapt_defaults,
    .adapt_cluster = adapt_cluster,
    .adapt_workload = adapt_workload,
};
