#include "input/slurm/jobs/records.h"

#include "input/build.h"
#include "input/values/host_list.h"
#include "input/values/scan.h"

#define NO_TIME "unknown|none|n/a"
#define YEAR_2001_MS INT64_C(978307200000)

static const struct column columns[SACCT_COLUMNS] = {
    [SACCT_JOB] = {.name = "job", .kind = CELL_TEXT, .synonyms = "jobid|jobidraw"},
    [SACCT_SUBMIT] = {.name = "arrival",
                      .role = ROLE_TIME,
                      .kind = CELL_MOMENT,
                      .synonyms = "submit",
                      .words = NO_TIME},
    [SACCT_START] = {.name = "start", .role = ROLE_TIME, .kind = CELL_MOMENT, .words = NO_TIME},
    [SACCT_END] = {.name = "end", .role = ROLE_TIME, .kind = CELL_MOMENT, .words = NO_TIME},
    [SACCT_ELAPSED] = {.name = "duration",
                       .role = ROLE_TIME,
                       .kind = CELL_DURATION,
                       .synonyms = "elapsedraw|elapsed",
                       .words = "*"},
    [SACCT_LIMIT] = {.name = "time_limit", .kind = CELL_TEXT},
    [SACCT_LIMIT_MINUTES] = {.name = "time_limit_raw", .kind = CELL_COUNT, .words = "*"},
    [SACCT_STATE] = {.name = "state", .kind = CELL_TEXT},
    [SACCT_QUEUE] = {.name = "queue", .kind = CELL_TEXT, .synonyms = "partition"},
    [SACCT_CLUSTER] = {.name = "cluster", .kind = CELL_TEXT},
    [SACCT_HOSTS] = {.name = "node_list", .kind = CELL_TEXT},
    [SACCT_NODES] = {.name = "nnodes", .kind = CELL_TEXT, .synonyms = "allocnodes|reqnodes"},
    [SACCT_CPUS] = {.name = "alloc_cpus", .kind = CELL_TEXT, .synonyms = "ncpus|reqcpus"},
    [SACCT_MEMORY] = {.name = "req_mem", .kind = CELL_TEXT},
    [SACCT_ALLOC_TRES] = {.name = "alloc_tres", .role = ROLE_DEVICE, .kind = CELL_TEXT},
    [SACCT_REQ_TRES] = {.name = "req_tres", .role = ROLE_DEVICE, .kind = CELL_TEXT},
    [SACCT_ALLOC_GRES] = {.name = "alloc_gres", .role = ROLE_DEVICE, .kind = CELL_TEXT},
    [SACCT_REQ_GRES] = {.name = "req_gres", .role = ROLE_DEVICE, .kind = CELL_TEXT},
    [SACCT_ELIGIBLE] = {.name = "eligible", .role = ROLE_TIME, .kind = CELL_MOMENT, .words = "*"},
    [SACCT_ACCOUNT] = {.name = "account", .kind = CELL_NAME},
    [SACCT_USER] = {.name = "user", .kind = CELL_NAME},
    [SACCT_QOS] = {.name = "qos", .kind = CELL_NAME},
    [SACCT_SUBMIT_LINE] = {.name = "submit_line", .kind = CELL_NAME},
    [SACCT_EXCLUSIVE] = {.name = "exclusive", .kind = CELL_TEXT},
    [SACCT_ARRAY_LIMIT] = {.name = "array_limit", .kind = CELL_COUNT, .words = "*"}};
const struct schema sacct_schema = {.columns = columns, .count = SACCT_COLUMNS};

static bool in_state(const struct row *row, const char *states)
{
    const char *state = row_text(row, SACCT_STATE);
    return state && word_among(state, letter_run(state), states);
}

static bool has_time(const struct row *row, int column)
{
    return row_value(row, column, CELL_WORD) != CELL_WORD;
}

/* Older releases give a job that was cancelled while it waited a start equal to its end. */
static bool has_started(const struct row *row)
{
    if (in_state(row, "pending|pd") || (row_binds(row, SACCT_START) && !has_time(row, SACCT_START)))
        return false;
    if (row_has(row, SACCT_HOSTS) && starts_with(row->text[SACCT_HOSTS], "None assig"))
        return false;
    return row_has(row, SACCT_ALLOC_TRES) || !row_binds(row, SACCT_ALLOC_TRES) ||
           row_value(row, SACCT_ELAPSED, 0);
}

static bool is_running(const struct row *row)
{
    return row_has(row, SACCT_STATE) ? in_state(row, "running|r|suspended|s|completing|cg")
                                     : row_value(row, SACCT_END, 0) == CELL_WORD;
}

/* Two parts are minutes and seconds. UNLIMITED and Partition_Limit give none. */
static bool read_span(const struct row *row, int column, int64_t *ms, struct error *err)
{
    const char *text = row->text[column];
    return (column == SACCT_LIMIT && is_letter(*text)) ||
           value_ok(parse_duration(text, MINUTE_MS, ms), row->origin, row_heading(row, column),
                    text, err);
}

static bool read_limit(const struct row *row, struct job_detail *detail, struct error *err)
{
    int64_t minutes = row_value(row, SACCT_LIMIT_MINUTES, CELL_WORD);
    if (minutes != CELL_WORD && minutes <= INT32_MAX / 8)
        detail->time_limit_ms = minutes * MINUTE_MS;
    return detail->time_limit_ms || !row_has(row, SACCT_LIMIT) ||
           read_span(row, SACCT_LIMIT, &detail->time_limit_ms, err);
}

/* The times have no zone, so the elapsed time is safer than the end less the start. */
static bool read_times(const struct row *row, struct job *job, struct job_detail *detail,
                       struct error *err)
{
    int arrival = row_binds(row, SACCT_SUBMIT) ? SACCT_SUBMIT : SACCT_ELIGIBLE;
    bool submitted = has_time(row, arrival);
    int64_t start_ms = has_time(row, SACCT_START) ? row->value[SACCT_START] : 0;
    job->arrival_ms = submitted ? row->value[arrival] : start_ms;
    if (submitted && has_time(row, SACCT_ELIGIBLE))
        detail->eligible_after_ms = MAX(row->value[SACCT_ELIGIBLE] - job->arrival_ms, 0);
    if (!has_started(row)) {
        job->duration_ms = detail->time_limit_ms;
        detail->still_pending = true;
        return true;
    }
    detail->has_recorded_wait = submitted && has_time(row, SACCT_START);
    if (detail->has_recorded_wait && start_ms > job->arrival_ms)
        detail->recorded_wait_ms = start_ms - job->arrival_ms;
    if (detail->has_recorded_wait) /* a job that ran was eligible by then */
        detail->eligible_after_ms = MIN(detail->eligible_after_ms, detail->recorded_wait_ms);
    if (row_has(row, SACCT_ELAPSED)) {
        job->duration_ms = row->value[SACCT_ELAPSED];
        return job->duration_ms != CELL_WORD ||
               read_span(row, SACCT_ELAPSED, &job->duration_ms, err);
    }
    if (!has_time(row, SACCT_START) || !has_time(row, SACCT_END))
        return true;
    job->duration_ms = row->value[SACCT_END] - start_ms;
    return job->duration_ms >= 0 ||
           fail_cell(err, row, SACCT_END,
                     "is before the start, as a clock change can make it; export ElapsedRaw too");
}

/* Exports that overlap list a run again, perhaps further along. */
static bool is_repeat(struct sacct_jobs *sacct, const struct row *row, const struct job *job)
{
    if (!row_has(row, SACCT_JOB))
        return false;
    int64_t times[] = {job->arrival_ms, row_value(row, SACCT_START, 0)};
    buffer_clear(&sacct->text);
    buffer_add_n(&sacct->text, (const char *)times, sizeof times);
    buffer_format(&sacct->text, "%s %s", row->text[SACCT_JOB],
                  row_has(row, SACCT_CLUSTER) ? row->text[SACCT_CLUSTER] : "");
    size_t count = sacct->runs.count;
    uint32_t run = keys_add(&sacct->runs, sacct->text.text, sacct->text.length);
    if (run == count) {
        APPEND(sacct->run_jobs, count, sacct->run_capacity,
               (uint32_t)sacct->demands.workload->count);
        return false;
    }
    struct job *earlier = &sacct->demands.workload->jobs[sacct->run_jobs[run]];
    if (earlier->duration_ms == TIME_ENDLESS ||
        (job->duration_ms != TIME_ENDLESS && job->duration_ms > earlier->duration_ms))
        earlier->duration_ms = job->duration_ms;
    return true;
}

/* A requeued job's later runs are ID#2, ID#3 and so on. */
static bool add_run(struct sacct_jobs *sacct, const struct job *job, const char *id,
                    struct origin origin, struct error *err)
{
    size_t count = sacct->ids.count;
    uint32_t index = keys_add_text(&sacct->ids, id);
    if (index == count)
        APPEND(sacct->id_runs, count, sacct->id_capacity, 0);
    if (++sacct->id_runs[index] == 1)
        return build_job(sacct->demands.workload, job, id, origin, err);
    SCOPED(buffer) name = {0};
    buffer_format(&name, "%s#%u", id, sacct->id_runs[index]);
    sacct->requeued++;
    return build_job(sacct->demands.workload, job, name.text, origin, err);
}

/* The pending tasks of an array share a row: 123_[4-10%2]. */
static bool add_tasks(struct sacct_jobs *sacct, const struct row *row, const struct job *job,
                      struct error *err)
{
    struct buffer *id = &sacct->text;
    buffer_clear(id);
    if (!row_has(row, SACCT_JOB))
        buffer_format(id, "%zu", sacct->rows);
    else if (strchr(row->text[SACCT_JOB], '%'))
        buffer_format(id, "%.*s]", (int)strcspn(row->text[SACCT_JOB], "%"), row->text[SACCT_JOB]);
    else
        buffer_add(id, row->text[SACCT_JOB]);
    if (!strchr(id->text, '['))
        return add_run(sacct, job, id->text, row->origin, err);

    SCOPED(keys) tasks = {0};
    bool ok = !expand_hosts(id->text, &tasks) ||
              fail_cell(err, row, SACCT_JOB,
                        "\"%.60s\" is a list of tasks that cannot be read; export with --array",
                        id->text);
    ok = ok && count_copies(&sacct->tasks, tasks.count, row->origin, err);
    for (size_t i = 0; ok && i < tasks.count; i++)
        ok = add_run(sacct, job, tasks.items[i], row->origin, err);
    return ok;
}

static const char *why_left_out(const struct row *row, const struct job_detail *detail,
                                bool in_place)
{
    const char *id = row_text(row, SACCT_JOB);
    if (id && id[strcspn(id, ".[")] == '.') /* a long list of tasks is cut off with "..." */
        return "job_step";
    /* Slurm's word for a job that ended before it began, as a node's wrong clock can make it. */
    if (same_text(row_text(row, SACCT_ELAPSED), "INVALID"))
        return "invalid_time";
    if (in_place)
        return has_started(row) && is_running(row) ? NULL : "not_running";
    bool waiting =
        in_state(row, "pending|pd") && detail->time_limit_ms && row_has_role(row, ROLE_DEVICE);
    return has_started(row) || waiting ? NULL : "never_started";
}

static void put_in_place(const struct row *row, struct job *job, struct job_detail *detail)
{
    const char *hosts = row_text(row, SACCT_HOSTS);
    bool bounded = detail->time_limit_ms && job->duration_ms < detail->time_limit_ms;
    job->duration_ms = bounded ? detail->time_limit_ms - job->duration_ms : TIME_ENDLESS;
    job->flags |= JOB_IN_PLACE;
    *detail = (struct job_detail){.node = hosts && !strpbrk(hosts, "[,") ? hosts : NULL};
}

bool sacct_read_row(struct sacct_jobs *sacct, const struct row *row, struct error *err)
{
    struct workload *workload = sacct->demands.workload;
    bool in_place = sacct->demands.options->running;
    sacct->rows++;
    struct job job = job_default();
    struct job_detail detail = {0};
    if (!read_limit(row, &detail, err))
        return false;
    const char *left_out = why_left_out(row, &detail, in_place);
    if (!left_out && !read_times(row, &job, &detail, err))
        return false;
    if (left_out || is_repeat(sacct, row, &job)) {
        sacct->steps += same_text(left_out, "job_step");
        workload_skip(workload, left_out ? left_out : "duplicate", 1);
        return true;
    }
    if (!sacct_read_demand(&sacct->demands, row, &job, err))
        return false;
    sacct->pending += !has_started(row);
    sacct->endless += !in_place && job.duration_ms == TIME_ENDLESS;
    sacct->running +=
        !in_place && job.duration_ms != TIME_ENDLESS && has_started(row) && is_running(row);
    if (in_place)
        put_in_place(row, &job, &detail);
    sacct_read_submission(&sacct->submissions, &sacct->demands, row, &job, &detail);
    if (row_has(row, SACCT_QUEUE)) /* a pending job may list several partitions */
        job.queue = keys_add(&workload->queues, row->text[SACCT_QUEUE],
                             strcspn(row->text[SACCT_QUEUE], ","));
    struct kept_cell measured_on = {.column = &job_schema.columns[JOB_MEASURED_ON],
                                    .text = sacct->demands.measured_on.text};
    detail.kept = (struct kept_cells){&measured_on, sacct->demands.measured_on.length > 0};
    job.detail = workload_detail(workload, &detail);
    job.tags = workload_tags(workload, row->tag_names, row->tags);
    workload->has_times |= row_has_role(row, ROLE_TIME);
    workload->dated |= row->dates || job.arrival_ms > YEAR_2001_MS;
    return add_tasks(sacct, row, &job, err);
}

void sacct_jobs_finish(struct sacct_jobs *sacct)
{
    struct notices *notices = &sacct->demands.workload->notices;
    NOTICE_COUNT(notices, "Assumption", sacct->running,
                 "%zu of the jobs were still running, and last only as long as they had run");
    NOTICE_COUNT(notices, "Assumption", sacct->pending,
                 "%zu of the rows were still pending, and their jobs last their whole time limit");
    NOTICE_COUNT(
        notices, "Assumption", sacct->endless,
        "%zu of the jobs have no end or elapsed time, and never end; export ElapsedRaw too");
    NOTICE_COUNT(
        notices, "Requeued", sacct->requeued,
        "%zu of the jobs are further runs under an earlier id, and are named ID#2 and so on");
    if (sacct->steps && sacct->steps == sacct->rows)
        notices_add(notices, "RowsLeftOut",
                    "every id is that of a step, such as 123.0, so every row was left out; export "
                    "with sacct -X, and keep ids as text in a spreadsheet");
    sacct_submissions_finish(&sacct->submissions, sacct->demands.workload);
    sacct_demands_finish(&sacct->demands);
    keys_release(&sacct->runs);
    keys_release(&sacct->ids);
    FREE_ALL(sacct->run_jobs, sacct->id_runs);
    buffer_release(&sacct->text);
}
