/* Microsoft's ITP traces, as published with ElasticFlow. */
#include "input/format.h"

static const struct field mapping[] = {{"job", "job_id"},
                                       {"arrival", "submission_time"},
                                       {"duration", "duration"},
                                       {"gpus", "num_gpu"}};

const struct format format_itp = {
    .name = "itp",
    .summary = "Microsoft's ITP job lists",
    .jobs = &(const struct job_dialect){"jobid|submissiontime|duration|numgpu", MAPPING(mapping),
                                        .counts_gpus = true},
};
