/* What GPUStack's webhooks make of each job: its mode, its instance type, its CPU and RAM. */
#pragma once

#include "system/system.h"

/* With a pool's name, the key of a label on each of its nodes. */
#define POOL_LABEL "pool.gpustack.ai/"

bool gpustack_adapt_workload(const struct system_context *context, const struct cluster *cluster,
                             struct workload *workload, struct error *err);
