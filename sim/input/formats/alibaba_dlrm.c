/* Alibaba's 2025 trace of recommendation-model serving. */
#include "input/format.h"

/* An instance holds its resources from when it is scheduled, so that is its arrival. */
static const struct field mapping[] = {
    {"job", "instance_sn"},           {"group", "app_name"},
    {"cpu", "cpu_request"},           {"gpus", "gpu_request"},
    {"memory_gib", "memory_request"}, {"res:rdma", "rdma_request"},
    {"res:disk", "disk_request"},     {"max_per_node", "max_instance_per_node"},
    {"arrival", "creation_time"},     {"start", "scheduled_time"},
    {"end", "deletion_time"}};

static const char *prepare_instance(struct row *row)
{
    if (row_has(row, JOB_START))
        row_put(row, JOB_ARRIVAL, row->value[JOB_START]);
    row_drop(row, JOB_START);
    if (!row_has(row, JOB_ARRIVAL) && row_binds(row, JOB_ARRIVAL)) {
        row_put(row, JOB_ARRIVAL, 0);
        row_put(row, JOB_IS_IN_PLACE, true);
    }
    if (row_value(row, JOB_MAX_PER_NODE, 0) <= 0)
        row_drop(row, JOB_GROUP);
    return NULL;
}

const struct format format_alibaba_dlrm = {
    .name = "alibaba-dlrm",
    .summary = "Alibaba's 2025 inference instances",
    .jobs =
        &(const struct job_dialect){
            "instancesn|cpurequest|gpurequest", MAPPING(mapping), .prepare = prepare_instance,
            .notice = {"NamedResources",
                       "these jobs need rdma (percent of a card) and disk (GiB): give the nodes "
                       "the columns res:rdma and res:disk, or assume 0 of each for the jobs"}},
};
