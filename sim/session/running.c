#include "session/running.h"

void name_running_pods(const struct workload *running, struct keys *names)
{
    for (size_t i = 0; same_text(running->source.format, "kubernetes") && i < running->count; i++)
        if (running->jobs[i].flags & JOB_IN_PLACE)
            keys_add_text(names, job_name(running, &running->jobs[i]));
}

void set_pending_apart(struct workload *running, struct workload *pending)
{
    bool leaves = same_text(running->source.format, "kubernetes");
    size_t kept = 0, pods = 0;
    pending->source = running->source;
    for (size_t i = 0; i < running->count; i++) {
        struct job job = running->jobs[i];
        if (!(job.flags & JOB_IN_PLACE)) {
            struct job copy = workload_import(pending, running, &job);
            (void)workload_add(pending, &copy, job_name(running, &job)); /* fewer than before */
        }
        if (job.flags & JOB_IN_PLACE || !leaves)
            running->jobs[kept++] = job;
        else
            pods += job.replicas;
    }
    running->count = kept;
    if (pods)
        workload_skip(running, SKIPPED_PENDING, pods);
}

static bool is_same_file(const struct workload *running, const struct workload *workload)
{
    return workload->source.path && running->source.digest == workload->source.digest &&
           same_text(running->source.format, workload->source.format);
}

static const char *row_key(const struct workload *workload, const struct job *job,
                           struct buffer *key)
{
    buffer_clear(key);
    buffer_format(key, "%u %s", job->line, job_name(workload, job));
    return key->text;
}

/* Of two readings of one file, the first keeps the jobs in place, and the second the others. */
static void count_once(struct workload *running, struct workload *workload)
{
    SCOPED(keys) in_place = {0};
    SCOPED(buffer) key = {0};
    size_t kept = 0;
    for (size_t i = 0; i < running->count; i++) {
        if (running->jobs[i].flags & JOB_IN_PLACE) {
            keys_add_text(&in_place, row_key(running, &running->jobs[i], &key));
            running->jobs[kept++] = running->jobs[i];
        }
    }
    running->count = kept;
    running->skipped_count = 0;

    kept = 0;
    for (size_t i = 0; i < workload->count; i++)
        if (keys_find_text(&in_place, row_key(workload, &workload->jobs[i], &key)) == KEY_NONE)
            workload->jobs[kept++] = workload->jobs[i];
    if (kept < workload->count)
        workload_skip(workload, SKIPPED_RUNNING, workload->count - kept);
    workload->count = kept;
}

static void note_pending(struct workload *running)
{
    for (size_t i = 0; i < running->skipped_count; i++)
        if (same_text(running->skipped[i].reason, SKIPPED_PENDING))
            NOTICE_COUNT(&running->notices, "PendingPods", running->skipped[i].rows,
                         "%zu of the pods of --running are pending, and are left out of the "
                         "workload; `inspect` judges each, `plan` counts them as demand, and so "
                         "does any command that has them in --workload");
}

/* A pending pod that the workload lists too is one pod, not two. */
static void drop_pending_listed(struct workload *running, const struct workload *workload)
{
    if (!same_text(running->source.format, "kubernetes") ||
        !same_text(workload->source.format, "kubernetes"))
        return;
    SCOPED(keys) listed = {0};
    for (size_t i = 0; i < workload->count; i++)
        keys_add_text(&listed, job_name(workload, &workload->jobs[i]));
    size_t kept = 0;
    for (size_t i = 0; i < running->count; i++)
        if (running->jobs[i].flags & JOB_IN_PLACE ||
            keys_find_text(&listed, job_name(running, &running->jobs[i])) == KEY_NONE)
            running->jobs[kept++] = running->jobs[i];
    running->count = kept;
}

bool put_running_first(const struct workload *running, struct workload *workload, struct error *err)
{
    struct workload both;
    workload_init(&both);
    bool joined = workload_append(&both, running);
    if (is_same_file(running, workload))
        count_once(&both, workload);
    else
        note_pending(&both);
    drop_pending_listed(&both, workload);
    size_t ahead = both.count;
    joined = joined && workload_append(&both, workload);
    if (joined && workload->count) {
        int64_t first_ms = INT64_MAX;
        for (size_t i = 0; i < workload->count; i++)
            first_ms = MIN(first_ms, workload->jobs[i].arrival_ms);
        for (size_t i = 0; i < ahead; i++)
            both.jobs[i].arrival_ms = first_ms;
        both.has_times = workload->has_times;
        both.dated = workload->dated;
        both.source = workload->source;
    }
    workload_release(workload);
    *workload = both;
    return joined ||
           fail(err, "with the running pods there are more than %d jobs; use fewer", MAX_JOBS);
}
