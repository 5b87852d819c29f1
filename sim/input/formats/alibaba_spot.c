/* Alibaba's 2026 trace of spot and high-priority GPU jobs. */
#include "input/format.h"

static const struct field node_mapping[] = {{"node", "node_name"},
                                            {"model", "gpu_model"},
                                            {"gpus", "gpu_capacity_num"},
                                            {"cpu", "cpu_num"}};
static const struct field job_mapping[] = {
    {"job", "job_name"},        {"queue", "organization"}, {"models", "gpu_model"},
    {"cpu", "cpu_request"},     {"gpus", "gpu_request"},   {"replicas", "worker_num"},
    {"arrival", "submit_time"}, {"duration", "duration"},  {"gpu_mode", "job_type"}};

/* `job_type`, HP or Spot, has no column of ours, so it is carried here in one that holds text. */
static const char *prepare_job(struct row *row)
{
    if (same_any_case(row_text(row, JOB_GPU_MODE), "HP"))
        row_put(row, JOB_PRIORITY, FIRST_GUARANTEED_PRIORITY);
    row_drop(row, JOB_GPU_MODE);
    return NULL;
}

const struct format format_alibaba_spot = {
    .name = "alibaba-spot",
    .summary = "Alibaba's 2026 spot-GPU nodes and jobs",
    .nodes = &(const struct node_dialect){"gpumodel|gpucapacitynum", MAPPING(node_mapping)},
    .jobs = &(const struct job_dialect){"jobname|gpurequest|workernum|jobtype",
                                        MAPPING(job_mapping), .prepare = prepare_job},
};
