/* The Standard Workload Format of the Parallel Workloads Archive: 18 numbers for each job. */
#include "input/build.h"
#include "input/format.h"
#include "input/values/scan.h"
#include "model/slurm/submitters.h"

enum swf_field {
    SWF_JOB,
    SWF_SUBMIT,
    SWF_WAIT,
    SWF_RUN,
    SWF_PROCESSORS,
    SWF_USED_MEMORY = 6,
    SWF_ASKED_PROCESSORS,
    SWF_ASKED_TIME,
    SWF_ASKED_MEMORY,
    SWF_STATUS,
    SWF_USER,
    SWF_GROUP,
    SWF_QUEUE = 14,
    SWF_PARTITION,
    SWF_PRECEDING_JOB,
    SWF_FIELDS = 18
};

enum { STATUS_FIRST_PARTIAL = 2, STATUS_LAST_PARTIAL = 4, STATUS_CANCELLED = 5 };

/* Every field is read in thousandths, since times may have decimals. Below 0 it is not known. */
#define ONE 1000

struct swf_reader {
    struct workload *workload;
    bool counts_gpus;
    int64_t max_nodes, max_processors; /* of the header; 0 if it does not say */
    struct keys numbers;               /* a job's place here indexes `seen` */
    struct seen_job {
        uint32_t job;
        bool in_parts;
    } * seen;
    size_t seen_capacity, dependent_jobs;
};

/* Returns how many numbers the line has, up to SWF_FIELDS, and what stopped it in `rest`. */
static size_t scan_fields(const char *at, int64_t fields[SWF_FIELDS], const char **rest)
{
    size_t count = 0;
    for (; count < SWF_FIELDS; count++) {
        struct decimal number;
        const char *end = scan_decimal(at = skip_spaces(at), &number);
        if (!end || !strchr(" \t\r\n", *end) ||
            scale_decimal(number, ONE, 1, ROUND_NEAREST, &fields[count]) ||
            fields[count] > MAX_TIME_MS)
            break;
        at = end;
    }
    *rest = at;
    return count;
}

static bool is_comment(const char *text)
{
    return strchr(";#\r\n", *text);
}

static enum likeness recognise(const struct stream *stream, enum input_kind kind UNUSED,
                               const struct read_options *options)
{
    SCOPED(lines) lines = {0};
    struct error ignored;
    int64_t fields[SWF_FIELDS];
    bool has_header = false;
    lines_init_head(&lines, stream);
    while (!options->columns && lines_next(&lines, &ignored)) {
        const char *text = skip_spaces(lines.text), *rest = NULL;
        if (!is_comment(text))
            return has_header || scan_fields(text, fields, &rest) == SWF_FIELDS ? CERTAIN : UNLIKE;
        text = skip_spaces(text + (*text == ';'));
        has_header |= word_among(text, strcspn(text, ":\r\n"), "maxprocs|maxnodes|maxjobs");
    }
    return has_header ? CERTAIN : UNLIKE;
}

static void read_header(struct swf_reader *reader, const char *text)
{
    size_t length = strcspn(text, ":\r\n");
    int64_t *count = word_among(text, length, "maxnodes")   ? &reader->max_nodes
                     : word_among(text, length, "maxprocs") ? &reader->max_processors
                                                            : NULL;
    if (count && text[length] == ':' && is_digit(*skip_spaces(text + length + 1)))
        *count = strtol(text + length + 1, NULL, 10);
}

static int64_t either(const int64_t *fields, enum swf_field first, enum swf_field second)
{
    return fields[first] > 0 ? fields[first] : MAX(fields[second], 0);
}

/* A member for each node that the processors fill, or for each processor if a node's size is not
 * known. Memory is in KiB for each processor. */
static bool read_request(const struct swf_reader *reader, const int64_t *fields, struct job *job,
                         struct origin origin, struct error *err)
{
    int64_t processors = MAX(either(fields, SWF_PROCESSORS, SWF_ASKED_PROCESSORS) / ONE, 1);
    int64_t per_node = reader->max_nodes ? MAX(reader->max_processors / reader->max_nodes, 1) : 1;
    int64_t members =
        reader->counts_gpus ? 1 : MIN((processors - 1) / per_node + 1, MAX_GANG_MEMBERS);
    double each = (double)processors / (double)members;
    double mib = each * (double)either(fields, SWF_ASKED_MEMORY, SWF_USED_MEMORY) / ONE / KIB;
    if (each > MAX_JOB_GPUS || mib >= INT32_MAX)
        return fail_at(err, origin, NULL,
                       "on one node, the job is over the limit of %d processors or 2 PiB; check "
                       "fields 5, 7, 8 and 10",
                       MAX_JOB_GPUS);
    job->replicas = (uint32_t)members;
    job->request.memory_mib = (int32_t)mib;
    if (reader->counts_gpus) {
        job->request.gpus = (uint16_t)processors;
        job->flags |= JOB_MULTI_NODE;
    } else {
        job->request.cpu_milli = (int32_t)(processors * 1000 / members);
    }
    return true;
}

static const char *why_left_out(const int64_t *fields)
{
    if (fields[SWF_RUN] < 0 || (!fields[SWF_RUN] && fields[SWF_STATUS] == STATUS_CANCELLED * ONE))
        return "never_started";
    if (fields[SWF_SUBMIT] < 0)
        return "invalid_time";
    return either(fields, SWF_PROCESSORS, SWF_ASKED_PROCESSORS) < ONE ? "no_processors" : NULL;
}

/* A job that was preempted has a line for each part, perhaps below one that sums them up. */
static bool is_further_part(struct swf_reader *reader, const int64_t *fields)
{
    bool partial = fields[SWF_STATUS] >= STATUS_FIRST_PARTIAL * ONE &&
                   fields[SWF_STATUS] <= STATUS_LAST_PARTIAL * ONE;
    size_t count = reader->numbers.count;
    uint32_t place = keys_add(&reader->numbers, &fields[SWF_JOB], sizeof *fields);
    struct seen_job own = {(uint32_t)reader->workload->count, partial};
    if (place == count) {
        APPEND(reader->seen, count, reader->seen_capacity, own);
        return false;
    }
    struct seen_job *earlier = &reader->seen[place];
    int64_t *duration_ms = &reader->workload->jobs[earlier->job].duration_ms;
    if (!partial)
        *earlier = own;
    else if (earlier->in_parts)
        *duration_ms = MIN(*duration_ms + fields[SWF_RUN], MAX_TIME_MS);
    return partial;
}

/* The format numbers them all. A group stands for an account. */
static uint32_t read_submitter(struct workload *workload, const int64_t *fields)
{
    static const enum swf_field parts[] = {SWF_GROUP, SWF_USER, SWF_PARTITION};
    char names[COUNT_OF(parts)][24] = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (fields[parts[i]] >= 0)
            snprintf(names[i], sizeof *names, "%" PRId64, fields[parts[i]] / ONE);
    return workload_submitter(
        workload,
        &(struct submitter){.account = names[0], .user = names[1], .partitions = names[2]});
}

static bool read_job(struct swf_reader *reader, const char *text, struct origin origin,
                     struct error *err)
{
    struct workload *workload = reader->workload;
    int64_t fields[SWF_FIELDS];
    size_t count = scan_fields(text, fields, &text);
    if (count < SWF_FIELDS && strchr("\r\n", *text))
        return fail_at(err, origin, NULL,
                       "the line has %zu of the Standard Workload Format's 18 fields; write -1 for "
                       "each that is not known, or check that the file is not cut short",
                       count);
    if (count < SWF_FIELDS)
        return fail_at(err, origin, NULL,
                       "field %zu, \"%.*s\", is not a number of the Standard Workload Format; "
                       "write -1 if it is not known, and begin a comment with ;",
                       count + 1, (int)MIN(strcspn(text, " \t\r\n"), 60), text);
    const char *left_out = why_left_out(fields);
    if (left_out || is_further_part(reader, fields)) {
        workload_skip(workload, left_out ? left_out : "partial_run", 1);
        return true;
    }
    struct job job = job_default();
    char name[32];
    job.arrival_ms = fields[SWF_SUBMIT];
    job.duration_ms = fields[SWF_RUN];
    job.detail = workload_detail(
        workload, &(struct job_detail){.time_limit_ms = MAX(fields[SWF_ASKED_TIME], 0),
                                       .recorded_wait_ms = MAX(fields[SWF_WAIT], 0),
                                       .has_recorded_wait = fields[SWF_WAIT] >= 0,
                                       .submitter = read_submitter(workload, fields)});
    if (fields[SWF_QUEUE] >= 0) {
        snprintf(name, sizeof name, "%" PRId64, fields[SWF_QUEUE] / ONE);
        job.queue = keys_add_text(&workload->queues, name);
    }
    reader->dependent_jobs += fields[SWF_PRECEDING_JOB] > 0;
    workload->has_times = true;
    snprintf(name, sizeof name, "%" PRId64, fields[SWF_JOB] / ONE);
    return read_request(reader, fields, &job, origin, err) &&
           build_job(workload, &job, name, origin, err);
}

static bool read_mapping(struct swf_reader *reader, const struct fields *mapping, struct error *err)
{
    for (size_t i = 0; i < mapping->count; i++) {
        if (!same_any_case(mapping->items[i].name, "gpus") ||
            !same_any_case(mapping->items[i].value, "processors"))
            return fail(err, "the Standard Workload Format has no headings; the only mapping that "
                             "it takes is gpus=processors");
        reader->counts_gpus = true;
    }
    return true;
}

static bool read_jobs(struct stream *stream, const struct read_options *options,
                      struct workload *workload, struct error *err)
{
    struct swf_reader reader = {.workload = workload};
    SCOPED(lines) lines = {0};
    bool ok = read_mapping(&reader, &options->mapping, err);
    lines_init(&lines, stream);
    while (ok && lines_next(&lines, err)) {
        const char *text = skip_spaces(lines.text);
        if (*text == ';')
            read_header(&reader, skip_spaces(text + 1));
        else if (!is_comment(text))
            ok = read_job(&reader, text, lines.origin, err);
    }
    if (!reader.counts_gpus && workload->count)
        notices_add(&workload->notices, "NoGpuJobs",
                    "the Standard Workload Format counts processors, which were read as CPUs; if "
                    "they are GPUs, give --mapping gpus=processors");
    NOTICE_COUNT(&workload->notices, "Assumption", reader.dependent_jobs,
                 "%zu of the jobs follow another job, but arrive at their recorded times");
    keys_release(&reader.numbers);
    free(reader.seen);
    return ok && !lines.failed;
}

const struct format format_swf = {
    .name = "swf",
    .summary = "the Standard Workload Format of the Parallel Workloads Archive",
    .recognise = recognise,
    .read_workload = read_jobs,
};
