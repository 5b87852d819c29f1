#include "model/result.h"

const char *binding_name(enum binding_kind binding)
{
    static const char *const names[BINDINGS] = {[BINDING_QUOTA] = "quota",
                                                [BINDING_CONSTRAINT] = "constraint",
                                                [BINDING_RESOURCE] = "resource",
                                                [BINDING_CPU] = "cpu",
                                                [BINDING_HOST_MEMORY] = "host_memory",
                                                [BINDING_FRAGMENTATION] = "fragmentation",
                                                [BINDING_GPUS] = "gpus"};
    return names[binding];
}

void result_release(struct result *result)
{
    metrics_release(&result->metrics);
    metrics_release(&result->work);
    notices_release(&result->notices);
    FREE_ALL(result->outcomes, result->placements, result->samples, result->queue_gpus,
             result->device_mean, result->node_costs, result->queue_costs, result->priorities);
    *result = (struct result){0};
}
