/* Alibaba's 2026 trace of spot and high-priority GPU jobs. */
#include "input/trace.h"

static const struct field node_mapping[] = {{"node", "node_name"},
                                            {"model", "gpu_model"},
                                            {"gpus", "gpu_capacity_num"},
                                            {"cpu", "cpu_num"}};
static const struct field job_mapping[] = {
    {"job", "job_name"},        {"queue", "organization"}, {"models", "gpu_model"},
    {"cpu", "cpu_request"},     {"gpus", "gpu_request"},   {"replicas", "worker_num"},
    {"arrival", "submit_time"}, {"duration", "duration"},  {"gpu_mode", "job_type"}};

static enum likeness recognise(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options)
{
    return trace_likeness(stream, options,
                          kind == INPUT_CLUSTER ? "gpumodel|gpucapacitynum"
                                                : "jobname|gpurequest|workernum|jobtype");
}

/* `job_type`, HP or Spot, has no column of ours, so it is carried here in one that holds text. */
static const char *prepare_job(struct row *row)
{
    if (same_any_case(row_text(row, JOB_GPU_MODE), "HP"))
        row_put(row, JOB_PRIORITY, FIRST_GUARANTEED_PRIORITY);
    row_drop(row, JOB_GPU_MODE);
    return NULL;
}

static bool read_nodes(struct stream *stream, const struct read_options *options,
                       struct cluster *cluster, struct error *err)
{
    return read_node_table(stream, options, &(struct node_dialect){MAPPING(node_mapping)}, cluster,
                           err);
}

static bool read_jobs(struct stream *stream, const struct read_options *options,
                      struct workload *workload, struct error *err)
{
    struct job_dialect dialect = {MAPPING(job_mapping), .prepare = prepare_job};
    return read_job_table(stream, options, &dialect, workload, err);
}

const struct format format_alibaba_spot = {
    .name = "alibaba-spot",
    .summary = "Alibaba's 2026 spot-GPU nodes and jobs",
    .recognise = recognise,
    .read_cluster = read_nodes,
    .read_workload = read_jobs,
};
