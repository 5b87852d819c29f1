/* SenseTime's Helios traces: cluster_log.csv, and its conversion with times in microseconds. */
#include "input/format.h"

#define LOG_HEADINGS "jobid|vc|gpunum|submittime"

/* The log's own `queue` column is the wait. */
static const struct field log_mapping[] = {{"job", "job_id"},          {"queue", "vc"},
                                           {"gpus", "gpu_num"},        {"cpu", "cpu_num"},
                                           {"arrival", "submit_time"}, {"duration", "duration"},
                                           {"recorded_wait", "queue"}};
static const struct field converted_mapping[] = {{"job", "job_id"},
                                                 {"queue", "tenant"},
                                                 {"gpus", "num_chips"},
                                                 {"models", "chip_type"},
                                                 {"arrival_us", "submit_time"},
                                                 {"duration", "duration_s"},
                                                 {"time_limit", "walltime_limit_s"}};

static enum likeness recognise(const struct stream *stream, enum input_kind kind UNUSED,
                               const struct read_options *options)
{
    bool known =
        has_headings(stream, options->columns, LOG_HEADINGS) ||
        has_headings(stream, options->columns, "jobid|tenant|submittime|numchips|durations");
    return known && !options->mapping.count ? CERTAIN : UNLIKE;
}

static bool read_jobs(struct stream *stream, const struct read_options *options,
                      struct workload *workload, struct error *err)
{
    struct job_dialect dialect = {MAPPING(converted_mapping), .counts_gpus = true};
    if (has_headings(stream, options->columns, LOG_HEADINGS))
        dialect = (struct job_dialect){MAPPING(log_mapping), .counts_gpus = true};
    return read_job_table(stream, options, &dialect, workload, err);
}

const struct format format_helios = {
    .name = "helios",
    .summary = "SenseTime's Helios job logs",
    .recognise = recognise,
    .read_workload = read_jobs,
};
