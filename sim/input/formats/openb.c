/* Alibaba's 2023 GPU trace, as published with "Beware of Fragmentation". */
#include "input/format.h"

static const struct field node_mapping[] = {{"node", "sn"},
                                            {"cpu_milli", "cpu_milli"},
                                            {"memory_mib", "memory_mib"},
                                            {"gpus", "gpu"},
                                            {"model", "model"}};
static const struct field pod_mapping[] = {{"job", "name"},
                                           {"cpu_milli", "cpu_milli"},
                                           {"memory_mib", "memory_mib"},
                                           {"gpus", "num_gpu"},
                                           {"gpu_fraction_milli", "gpu_milli"},
                                           {"models", "gpu_spec"},
                                           {"arrival", "creation_time"},
                                           {"start", "scheduled_time"},
                                           {"end", "deletion_time"}};

/* A pod runs from its creation to its deletion, whether or not it was ever scheduled. */
static const char *prepare_pod(struct row *row)
{
    if (row_value(row, JOB_GPUS, 0) != PS_PPM || !row_value(row, JOB_GPU_FRACTION, 0))
        row_drop(row, JOB_GPU_FRACTION);
    int64_t wait_ms = row_value(row, JOB_START, -1) - row_value(row, JOB_ARRIVAL, 0);
    if (wait_ms >= 0)
        row_put(row, JOB_RECORDED_WAIT, wait_ms);
    row_drop(row, JOB_START);
    return NULL;
}

const struct format format_openb = {
    .name = "openb",
    .summary = "Alibaba's 2023 node and pod lists",
    .nodes = &(const struct node_dialect){"sn|cpumilli|memorymib|gpu", MAPPING(node_mapping)},
    .jobs = &(const struct job_dialect){"cpumilli|memorymib|numgpu|gpumilli", MAPPING(pod_mapping),
                                        .prepare = prepare_pod},
};
