/* Microsoft's Philly trace of 2017, in the tables published with ElasticFlow. */
#include "input/trace.h"

enum { NODE_SIZE = 8 };

static const struct field job_mapping[] = {
    {"arrival", "timestamp"}, {"duration", "duration"}, {"gpus", "num_gpus"}, {"queue", "cluster"}};
static const struct field pool_mapping[] = {{"node", "vc"}, {"count", "node num"}};

static enum likeness recognise(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options)
{
    return trace_likeness(stream, options,
                          kind == INPUT_CLUSTER ? "vc|nodenum"
                                                : "timestamp|duration|numgpus|gputime");
}

static void prepare_pool(struct row *row)
{
    if (!row_has(row, NODE_GPUS))
        row_put(row, NODE_GPUS, NODE_SIZE);
}

static bool read_pools(struct stream *stream, const struct read_options *options,
                       struct cluster *cluster, struct error *err)
{
    struct node_dialect dialect = {MAPPING(pool_mapping), .prepare = prepare_pool};
    notices_add(&cluster->notices, "Assumption",
                "the file counts each tenant's nodes; a node is taken to have %d GPUs, and any job "
                "may use it",
                NODE_SIZE);
    return read_node_table(stream, options, &dialect, cluster, err);
}

static bool read_jobs(struct stream *stream, const struct read_options *options,
                      struct workload *workload, struct error *err)
{
    struct job_dialect dialect = {MAPPING(job_mapping), .counts_gpus = true};
    return read_job_table(stream, options, &dialect, workload, err);
}

const struct format format_philly = {
    .name = "philly",
    .summary = "Microsoft's Philly jobs, and its tenants' node counts",
    .recognise = recognise,
    .read_cluster = read_pools,
    .read_workload = read_jobs,
};
