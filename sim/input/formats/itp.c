/* Microsoft's ITP traces, as published with ElasticFlow. */
#include "input/trace.h"

static const struct field mapping[] = {{"job", "job_id"},
                                       {"arrival", "submission_time"},
                                       {"duration", "duration"},
                                       {"gpus", "num_gpu"}};

static enum likeness recognise(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options)
{
    (void)kind;
    return trace_likeness(stream, options, "jobid|submissiontime|duration|numgpu");
}

static bool read_jobs(struct stream *stream, const struct read_options *options,
                      struct workload *workload, struct error *err)
{
    struct job_dialect dialect = {MAPPING(mapping), .counts_gpus = true};
    return read_job_table(stream, options, &dialect, workload, err);
}

const struct format format_itp = {
    .name = "itp",
    .summary = "Microsoft's ITP job lists",
    .recognise = recognise,
    .read_workload = read_jobs,
};
