#include "system/definition.h"
#include "system/devices.h"

static const struct system_option options[] = {
    {"topology", "standalone|managed",
     "managed: someone else's GPU operator decides the sharing (default: as the cluster says)"},
    {"fractional", "on|off", "off makes every card exclusive (default on)"},
    {0},
};

static bool adapt_defaults(const struct system_context *context, struct system_defaults *defaults,
                           struct error *err)
{
    (void)err;
    if (option_says(context, "topology", "managed"))
        defaults->rules.topology = "managed_cluster";
    return true;
}

static bool adapt_cluster(const struct system_context *context, struct cluster *cluster,
                          struct error *err)
{
    (void)err;
    if (option_says(context, "topology", "managed"))
        replace_sharing(cluster, "fractional|sliced|any", "unconfigured",
                        "Kamiwaza does not book memory on a managed cluster");
    if (option_says(context, "topology", "standalone"))
        replace_sharing(cluster, "unconfigured", "fractional",
                        "Kamiwaza books memory on a standalone cluster");
    replace_sharing(cluster, "sliced|any", "fractional", "Kamiwaza books only memory");
    if (option_says(context, "fractional", "off"))
        replace_sharing(cluster, "fractional", "exclusive", "fractional booking is off");
    return true;
}

static bool adapt_workload(const struct system_context *context, const struct cluster *cluster,
                           struct workload *workload, struct error *err)
{
    (void)context, (void)cluster, (void)err;
    for (size_t i = 0; i < workload->count; i++)
        workload->jobs[i].flags &= ~(uint32_t)JOB_MULTI_NODE;
    return true;
}

const struct system system_kamiwaza = {
    .name = "kamiwaza",
    .summary = "memory budgets on one card, tensor parallelism on one node, and no queue",
    .defaults = {.policy = "best-fit", .queue = "none", .rules.topology = "standalone_cluster"},
    .options = options,
    .adapt_defaults = adapt_defaults,
    .adapt_cluster = adapt_cluster,
    .adapt_workload = adapt_workload,
};
