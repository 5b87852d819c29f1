/* Microsoft's Philly trace of 2017, in the tables published with ElasticFlow. */
#include "input/format.h"

static const struct field job_mapping[] = {
    {"arrival", "timestamp"}, {"duration", "duration"}, {"gpus", "num_gpus"}, {"queue", "cluster"}};
static const struct field pool_mapping[] = {{"node", "vc"}, {"count", "node num"}};

static void prepare_pool(struct row *row)
{
    if (!row_has(row, NODE_GPUS))
        row_put(row, NODE_GPUS, 8);
}

const struct format format_philly = {
    .name = "philly",
    .summary = "Microsoft's Philly jobs, and its tenants' node counts",
    .nodes =
        &(const struct node_dialect){
            "vc|nodenum", MAPPING(pool_mapping), .prepare = prepare_pool,
            .notice = {"Assumption", "the file counts each tenant's nodes; a node is taken to have "
                                     "8 GPUs, and any job may use it"}},
    .jobs = &(const struct job_dialect){"timestamp|duration|numgpus|gputime", MAPPING(job_mapping),
                                        .counts_gpus = true},
};
