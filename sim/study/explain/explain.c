/* Runs once to learn the job's result, and again up to its failed try to look at the cluster. */
#include "study/explain/parts.h"

#include "replay/core/run.h"

enum { MAX_COMPARED_NAMES = 200000 };

struct inquiry {
    const struct explain_request *request;
    struct explanation *explanation;
    const char *name;            /* of the job, without the "#N" of a further draw */
    size_t draw;                 /* that N, or SIZE_MAX */
    uint32_t leader;             /* of the job's gang, which stands for all its rows */
    struct looser_forms *looser; /* of each of them */
    struct prepared_inputs *prepared;
    struct result result;
    size_t outcome;
    size_t tries_to_skip; /* failed tries of earlier draws of the same job */
};

static size_t first_named(const struct workload *workload, const char *name)
{
    size_t job = 0;
    while (job < workload->count && !same_text(job_name(workload, &workload->jobs[job]), name))
        job++;
    return job;
}

static bool fail_unknown_job(const struct workload *workload, const char *name, struct error *err)
{
    if (notices_find(&workload->notices, "PendingPods"))
        return fail(err,
                    "--job: there is no job '%.200s'; if it is a pending pod of --running, leave "
                    "out --workload",
                    name);
    struct suggestion suggestion = {.typed = name};
    for (size_t job = 0; job < workload->count && job < MAX_COMPARED_NAMES; job++)
        suggestion_offer(&suggestion, job_name(workload, &workload->jobs[job]));
    if (suggestion.best)
        return fail(err, "--job: there is no job '%.200s'; did you mean '%s'?", name,
                    suggestion.best);
    return fail(err,
                "--job: there is no job '%.200s'; give a name from the first column of the "
                "jobs.csv that `packsim run --out DIR` writes",
                name);
}

static bool find_job(struct inquiry *inquiry, struct error *err)
{
    const struct workload *workload = inquiry->request->workload;
    const char *asked = inquiry->request->job;
    const char *mark = strrchr(asked, '#');
    inquiry->name = asked;
    inquiry->draw = SIZE_MAX;
    if (first_named(workload, asked) < workload->count)
        return true;
    if (mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")]) {
        inquiry->name = arena_text_n(&inquiry->explanation->arena, asked, (size_t)(mark - asked));
        inquiry->draw = strtoul(mark + 1, NULL, 10);
    }
    return first_named(workload, inquiry->name) < workload->count ||
           fail_unknown_job(workload, asked, err);
}

static const struct job *job_of(const struct inquiry *inquiry, const struct outcome *outcome)
{
    return &inquiry->request->workload->jobs[outcome->job];
}

static bool had_trouble(const struct outcome *outcome)
{
    return outcome->reason != PS_FITS || outcome->start_ms != outcome->arrival_ms;
}

/* Of several jobs with the name, the first that had trouble is the one that the user is after. */
static bool find_outcome(struct inquiry *inquiry, struct error *err)
{
    const struct result *result = &inquiry->result;
    const struct outcome *chosen = NULL;
    for (size_t i = 0; i < result->outcome_count; i++) {
        const struct outcome *outcome = &result->outcomes[i];
        /* A service's name alone stands for any of its replicas. */
        bool any = inquiry->draw == SIZE_MAX;
        bool is_named = any ? !outcome->redrawn || job_of(inquiry, outcome)->flags & JOB_TEMPLATE
                            : outcome->redrawn && i == inquiry->draw;
        if (!is_named ||
            !same_text(job_name(result->inputs.workload, job_of(inquiry, outcome)), inquiry->name))
            continue;
        inquiry->explanation->namesakes += chosen != NULL;
        if (!chosen || (!had_trouble(chosen) && had_trouble(outcome)))
            chosen = outcome;
    }
    if (!chosen)
        return fail(err,
                    "--job: '%.200s' does not arrive in this run; with --load, a fill draws "
                    "its jobs by seed, so take a name from this run's jobs.csv",
                    inquiry->request->job);
    inquiry->outcome = (size_t)(chosen - result->outcomes);
    for (const struct outcome *earlier = result->outcomes; earlier < chosen; earlier++)
        inquiry->tries_to_skip += earlier->job == chosen->job && earlier->reason != PS_FITS;
    return true;
}

static bool in_one_gang(const struct inquiry *inquiry, const struct outcome *a,
                        const struct outcome *b)
{
    const struct gang_row *rows = inquiry->prepared->rows;
    return rows && !a->redrawn && rows[a->job].leader == rows[b->job].leader;
}

static void note_last_row(struct inquiry *inquiry)
{
    const struct result *result = &inquiry->result;
    struct explanation *explanation = inquiry->explanation;
    explanation->ready_ms = explanation->outcome.arrival_ms;
    for (size_t i = 0; !explanation->fill && i < result->outcome_count; i++) {
        const struct outcome *other = &result->outcomes[i];
        if (in_one_gang(inquiry, other, &explanation->outcome) &&
            other->arrival_ms > explanation->ready_ms) {
            explanation->ready_ms = other->arrival_ms;
            explanation->last_row = arena_text(
                &explanation->arena, job_name(inquiry->request->workload, job_of(inquiry, other)));
        }
    }
}

/* The order of the queues in which one job can hold up another. */
static bool goes_before(const struct inquiry *inquiry, const struct queue_traits *traits,
                        const struct outcome *a, const struct outcome *b)
{
    struct job job_a = prepared_job_in_line(inquiry->prepared, a->job);
    struct job job_b = prepared_job_in_line(inquiry->prepared, b->job);
    uint64_t first = traits->line_key(&job_a, a->arrival_ms);
    uint64_t second = traits->line_key(&job_b, b->arrival_ms);
    if (first != second)
        return first < second;
    return a->arrival_ms != b->arrival_ms ? a->arrival_ms < b->arrival_ms : a < b;
}

static void note_queue(struct inquiry *inquiry)
{
    const struct result *result = &inquiry->result;
    const struct outcome *own = &result->outcomes[inquiry->outcome];
    const struct outcome *head = NULL;
    int64_t ready_ms = inquiry->explanation->ready_ms;
    struct queue_traits traits = queue_traits_of(&result->settings);
    for (const struct outcome *other = result->outcomes;
         traits.line_key && other < result->outcomes + result->outcome_count; other++) {
        bool waits = other->start_ms == TIME_NONE ? other->status == STATUS_WAITING
                                                  : other->start_ms > ready_ms;
        if (!waits || in_one_gang(inquiry, other, own) || other->arrival_ms > ready_ms ||
            !goes_before(inquiry, &traits, other, own))
            continue;
        inquiry->explanation->jobs_ahead++;
        if (other->reason != PS_FITS && (!head || goes_before(inquiry, &traits, other, head)))
            head = other;
    }
    const struct explanation *explanation = inquiry->explanation;
    if (head && own->start_ms != ready_ms &&
        (!explanation->failed || explanation->try.time_ms > ready_ms))
        inquiry->explanation->blocker = arena_text(
            &inquiry->explanation->arena, job_name(result->inputs.workload, job_of(inquiry, head)));
}

static void add_changes(const struct try_moment *moment, bool at_once, struct failed_try *try)
{
    struct request_change changes[MAX_CHANGES];
    size_t count = moment_changes(moment, changes);
    for (size_t i = 0; i < count; i++) {
        size_t known = 0;
        while (known < try->change_count && !same_text(try->changes[known].text, changes[i].text))
            known++;
        changes[i].at_once = at_once;
        if (known == try->change_count)
            try->changes[try->change_count++] = changes[i];
    }
}

/* NULL if the nodes or the queue tree tell why. */
static const char *miss_before_nodes(const struct inquiry *inquiry, struct ps_nofit nofit)
{
    struct explanation *explanation = inquiry->explanation;
    const struct explain_request *request = inquiry->request;
    const char *limit = explanation->pending.limit;
    if (job_detail(request->workload, job_of(inquiry, &explanation->outcome))->refusal)
        return arena_format(&explanation->arena,
                            "The system %s refuses it before any node is tried.",
                            request->settings.system);
    if (!explanation->was_followed || nofit.reason != PS_QUOTA_EXCEEDED)
        return NULL;
    if (nofit.cause != PS_NEVER)
        return "A limit held it.";
    return *limit ? arena_format(&explanation->arena, "It can never start under %s.", limit) : NULL;
}

/* On the `empty` cluster, if there is one, and with the changes that would fit `now` too. */
static void judge(const struct inquiry *inquiry, const struct try_moment *now,
                  struct ps_cluster *empty, const struct nofit_moment *nofit)
{
    struct failed_try *try = &inquiry->explanation->try;
    const struct workload *workload = now->inputs->workload;
    uint32_t leaf = run_leaf(now->run, job_of_key(nofit->gang->key));
    struct try_moment judged = *now;
    judged.allowance = moment_allowance(now, leaf, empty != NULL);
    judged.cluster = empty ? empty : now->cluster;
    judged.emptied = empty != NULL;
    try->nearest_miss =
        moment_diagnose(&judged, inquiry->leader, nofit->gang, nofit->nofit, &try->rooms);
    const struct gang_rows *gang = &judged.gang;
    judged.looser = &inquiry->looser[gang->subject];
    moment_group_nodes(&judged, gang->count ? &gang->rows[gang->subject].gang : nofit->gang,
                       try->groups);
    if (gang->count > 1) {
        try->row = arena_text(now->arena, job_name(workload, &workload->jobs[gang->job]));
        try->row_request = describe_job(now->arena, workload, &workload->jobs[gang->job]);
    }
    struct try_moment at_once = judged;
    at_once.allowance = moment_allowance(now, leaf, false);
    at_once.cluster = now->cluster;
    at_once.emptied = false;
    add_changes(&at_once, true, try);
    if (empty)
        add_changes(&judged, false, try);
}

static bool on_nofit(void *context, const struct nofit_moment *moment)
{
    struct inquiry *inquiry = context;
    struct explanation *explanation = inquiry->explanation;
    if (moment->job != inquiry->leader || inquiry->tries_to_skip-- > 0)
        return true;
    struct run_inputs inputs = *inquiry->request->inputs;
    inputs.cluster = prepared_cluster(inquiry->prepared);
    struct try_moment now = {.inputs = &inputs,
                             .run = moment->run,
                             .fleet = prepared_fleet(inquiry->prepared),
                             .prepared = inquiry->prepared,
                             .cluster = run_cluster(moment->run),
                             .job = run_job(moment->run, job_of_key(moment->gang->key)),
                             .has_quotas = explanation->traits.has_quotas,
                             .arena = &explanation->arena};
    struct failed_try *try = &explanation->try;
    explanation->failed = true;
    try->time_ms = moment->time_ms;
    try->nofit = moment->nofit;
    try->totals = *ps_cluster_totals(moment->cluster);
    try->offline = moment_offline_words(&now);

    try->nearest_miss = miss_before_nodes(inquiry, moment->nofit);
    if (try->nearest_miss)
        return false;
    try->reached_nodes = true;

    /* What would never fit is judged on the empty cluster, as its reason is. */
    struct ps_cluster *empty = moment->nofit.cause == PS_NEVER
                                   ? ps_cluster_new(&(struct ps_cluster_setup){
                                         .placer = prepared_placer(inquiry->prepared)})
                                   : NULL;
    judge(inquiry, &now, empty, moment);
    ps_cluster_free(empty);
    return false;
}

static bool on_progress(void *context, double done)
{
    const struct observer *progress = ((struct inquiry *)context)->request->progress;
    return !progress || progress->on_progress(progress->context, done);
}

static bool look_at_failed_try(struct inquiry *inquiry, struct error *err)
{
    const struct explain_request *request = inquiry->request;
    const struct gang_row *rows = inquiry->prepared->rows;
    uint32_t job = inquiry->leader, count = rows ? rows[job].row_count : 1;
    inquiry->looser = arena_allocate(&inquiry->explanation->arena, count, sizeof *inquiry->looser);
    for (uint32_t row = 0; row < count; row++, job = rows ? rows[job].next : job)
        inquiry->looser[row] = looser_forms_add(request->workload, &request->workload->jobs[job]);
    struct prepared_inputs *first_prepared = inquiry->prepared;
    struct observer observer = {inquiry, on_nofit, on_progress};
    SCOPED(result) result = {0};
    inquiry->prepared = prepare_inputs(request->inputs, &request->settings, err);
    bool done = inquiry->prepared &&
                simulate(inquiry->prepared, &request->settings, &observer, &result, err);
    prepared_free(inquiry->prepared);
    inquiry->prepared = first_prepared;
    return done;
}

/* Only Slurm's queue knows its own order and limits, so it is asked to follow the job. */
static bool follow_job(struct inquiry *inquiry, struct error *err)
{
    const struct explain_request *request = inquiry->request;
    struct explanation *explanation = inquiry->explanation;
    if (explanation->fill || explanation->outcome.redrawn || !explanation->traits.holds_jobs)
        return true;
    struct settings settings = request->settings;
    settings.followed_job = inquiry->leader + 1;
    SCOPED(result) result = {0};
    if (had_trouble(&explanation->outcome) &&
        !simulate(inquiry->prepared, &settings, request->progress, &result, err))
        return false;
    explanation->was_followed = true;
    explanation->pending = result.pending;
    explanation->pending.ms[PENDING_NOT_ELIGIBLE] +=
        explanation->ready_ms - explanation->outcome.arrival_ms;
    explanation->jobs_ahead = result.pending.jobs_ahead;
    if (result.pending.blocker)
        explanation->blocker = arena_text(
            &explanation->arena,
            job_name(request->workload, &request->workload->jobs[result.pending.blocker - 1]));
    return true;
}

static bool learn_job_result(struct inquiry *inquiry, struct error *err)
{
    const struct explain_request *request = inquiry->request;
    struct explanation *explanation = inquiry->explanation;
    struct settings settings = request->settings;
    settings.keep = KEEP_OUTCOMES | KEEP_PLACEMENTS;
    if (!simulate(inquiry->prepared, &settings, request->progress, &inquiry->result, err) ||
        !find_outcome(inquiry, err))
        return false;

    const struct result *result = &inquiry->result;
    explanation->outcome = result->outcomes[inquiry->outcome];
    const struct job *job = job_of(inquiry, &explanation->outcome);
    explanation->request = describe_job(&explanation->arena, request->workload, job);
    explanation->refusal =
        arena_text(&explanation->arena, result_refusal(result, explanation->outcome.job));
    explanation->fill = result->settings.mode == MODE_FILL;
    explanation->dated = request->workload->dated && !explanation->fill;
    explanation->queue = settings_queue(&result->settings);
    explanation->traits = queue_traits_of(&result->settings);
    notices_add_all(&explanation->notices, &result->notices);
    note_starts(result, inquiry->outcome, explanation);
    note_last_row(inquiry);
    const struct gang_row *rows = inquiry->prepared->rows;
    inquiry->leader = rows ? rows[explanation->outcome.job].leader : explanation->outcome.job;
    if (rows && rows[explanation->outcome.job].least)
        note_sizes(result, inquiry->outcome, &explanation->sizes);
    return true;
}

bool explain(const struct explain_request *request, struct explanation *explanation,
             struct error *err)
{
    *explanation = (struct explanation){.job = request->job};
    struct explain_request extended = *request;
    struct run_inputs inputs = *request->inputs;
    struct inquiry inquiry = {.request = &extended,
                              .explanation = explanation,
                              .prepared = prepare_inputs(request->inputs, &request->settings, err)};
    if (inquiry.prepared && prepared_extended(inquiry.prepared)) {
        inputs.workload = extended.workload = prepared_extended(inquiry.prepared);
        extended.inputs = &inputs;
    }
    bool done = inquiry.prepared && find_job(&inquiry, err) && learn_job_result(&inquiry, err) &&
                follow_job(&inquiry, err) &&
                (explanation->outcome.reason == PS_FITS || look_at_failed_try(&inquiry, err));
    if (done && !explanation->was_followed && had_trouble(&explanation->outcome))
        note_queue(&inquiry);
    result_release(&inquiry.result);
    prepared_free(inquiry.prepared);
    return done;
}

void explanation_release(struct explanation *explanation)
{
    notices_release(&explanation->notices);
    arena_release(&explanation->arena);
}
