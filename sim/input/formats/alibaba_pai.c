/* Alibaba's PAI trace of 2020. */
#include "input/trace.h"

static const struct field machine_mapping[] = {{"node", "machine"},
                                               {"model", "gpu_type"},
                                               {"cpu", "cap_cpu"},
                                               {"memory_gib", "cap_mem"},
                                               {"gpus", "cap_gpu"}};
static const struct field task_mapping[] = {
    {"job", "job_name"},          {"replicas", "inst_num"},    {"arrival", "start_time"},
    {"end", "end_time"},          {"cpu_percent", "plan_cpu"}, {"memory_gib", "plan_mem"},
    {"gpus_percent", "plan_gpu"}, {"models", "gpu_type"}};

static enum likeness recognise(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options)
{
    return trace_likeness(stream, options,
                          kind == INPUT_CLUSTER ? "machine|capcpu|capgpu" : "plancpu|plangpu");
}

/* The trace calls the larger V100 "V100M32", so its "V100" is the smaller. */
static void prepare_machine(struct row *row)
{
    if (same_text(row_text(row, NODE_MODEL), "V100") && !row_has(row, NODE_GPU_MEMORY))
        row_put(row, NODE_GPU_MEMORY, 16 * KIB);
}

static const char *prepare_task(struct row *row)
{
    /* 150% is two devices, with three quarters of each. */
    int64_t ppm = row_value(row, JOB_GPUS, 0);
    if (ppm > PS_PPM && ppm % PS_PPM) {
        row_put(row, JOB_GPUS, (ppm / PS_PPM + 1) * PS_PPM);
        row_put(row, JOB_GPU_FRACTION, ppm / (ppm / PS_PPM + 1));
    }
    if (!ppm)
        row_drop(row, JOB_MODELS);
    if (row_binds(row, JOB_ARRIVAL) && !row_has(row, JOB_ARRIVAL))
        return "never_started";
    return row_binds(row, JOB_END) && !row_has(row, JOB_END) ? "no_end_time" : NULL;
}

static bool read_machines(struct stream *stream, const struct read_options *options,
                          struct cluster *cluster, struct error *err)
{
    struct node_dialect dialect = {MAPPING(machine_mapping), .prepare = prepare_machine};
    return read_node_table(stream, options, &dialect, cluster, err);
}

static bool read_tasks(struct stream *stream, const struct read_options *options,
                       struct workload *workload, struct error *err)
{
    struct job_dialect dialect = {MAPPING(task_mapping), .prepare = prepare_task};
    return read_job_table(stream, options, &dialect, workload, err);
}

const struct format format_alibaba_pai = {
    .name = "alibaba-pai",
    .summary = "Alibaba's 2020 machines and tasks",
    .recognise = recognise,
    .read_cluster = read_machines,
    .read_workload = read_tasks,
};
