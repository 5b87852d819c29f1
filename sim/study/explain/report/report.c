#include "study/explain/explain.h"

#include "base/number.h"
#include "report/escape.h"
#include "report/glossary.h"
#include "study/run/report/report.h"

#include <math.h>

static const char *stop_name(int stop)
{
    return stop == STOP_OFFLINE  ? "offline"
           : stop == STOP_NO_GPU ? "no_gpu"
           : stop == PS_FITS     ? "fits_one_member"
                                 : ps_reason_name((enum ps_reason)stop);
}

/* The nodes that got furthest come first. */
static int stop_at(int place)
{
    return place == 0 || place >= PS_REASON_COUNT ? place : PS_REASON_COUNT - place;
}

static double seconds(int64_t time_ms)
{
    return time_ms == TIME_NONE ? (double)NAN : (double)time_ms / 1000;
}

static double gpus(int64_t share)
{
    return (double)share / (double)PS_GPU;
}

static double wait_s(const struct outcome *outcome)
{
    return outcome->start_ms == TIME_NONE ? (double)NAN
                                          : seconds(outcome->start_ms - outcome->arrival_ms);
}

static struct human moment(const struct explanation *explanation, int64_t time_ms)
{
    return explanation->dated ? human_date(time_ms) : human_duration(seconds(time_ms));
}

static void say_job_result(const struct explanation *explanation, struct buffer *out)
{
    const struct outcome *outcome = &explanation->outcome;
    buffer_format(out, "Job %s ", explanation->job);
    if (outcome->start_ms == TIME_NONE && outcome->status == STATUS_WAITING)
        buffer_add(out, "never started: it was still waiting when the run ended.");
    else if (outcome->start_ms == TIME_NONE)
        buffer_format(out, "was rejected%s%s.", explanation->refusal ? " as " : "",
                      explanation->refusal ? explanation->refusal : "");
    else if (wait_s(outcome) > 0)
        buffer_format(out, "waited %s.", human_duration(wait_s(outcome)).text);
    else
        buffer_add(out, "started at once.");
}

static void say_answer(const struct explanation *explanation, struct buffer *out)
{
    const struct failed_try *try = &explanation->try;
    const struct outcome *outcome = &explanation->outcome;
    bool after_start =
        explanation->failed && outcome->start_ms != TIME_NONE && try->time_ms > outcome->start_ms;
    say_job_result(explanation, out);
    if (explanation->blocker)
        buffer_format(
            out, " The %s queue held it behind %s, which did not fit.%s", explanation->queue,
            explanation->blocker,
            explanation->failed && !after_start ? " When its own turn came, neither did it." : "");
    else if (!explanation->failed && outcome->start_ms != outcome->arrival_ms)
        buffer_format(out, " It never failed to fit: the %s queue held it back.",
                      explanation->queue);
    if (after_start)
        buffer_format(out, " It was evicted later, and at %s did not fit again.",
                      moment(explanation, try->time_ms).text);
    else if (explanation->failed && wait_s(outcome) == 0)
        buffer_add(out, " It did not fit at first, but the queue made room.");
    if (explanation->failed)
        buffer_format(out, " %s%s",
                      try->nofit.cause == PS_NEVER && !explanation->refusal &&
                              try->nofit.reason != PS_QUOTA_EXCEEDED
                          ? "It would not fit even the empty cluster. "
                          : "",
                      try->nearest_miss);
}

static void add_try_facts(const struct explanation *explanation, struct grid *grid)
{
    const struct failed_try *try = &explanation->try;
    const struct ps_totals *totals = &try->totals;
    if (try->time_ms != explanation->outcome.arrival_ms) {
        grid_text(grid, "Tried");
        grid_format(grid, "at %s", moment(explanation, try->time_ms).text);
    }
    grid_text(grid, "Reason");
    grid_format(grid, "%s: %s", ps_reason_name(try->nofit.reason),
                explanation->refusal ? "packsim's nearest to the system's code"
                                     : reason_meaning(try->nofit.reason));
    grid_text(grid, "Cause");
    if (try->nofit.reason == PS_QUOTA_EXCEEDED || explanation->refusal)
        grid_text(grid, ps_cause_name(try->nofit.cause));
    else
        grid_format(grid, "%s: %s", ps_cause_name(try->nofit.cause),
                    cause_meaning(try->nofit.cause));
    grid_text(grid, "Cluster");
    grid_format(grid, "%s of %s GPUs allocated at that moment, %s free, %s offline",
                human_number(gpus(totals->allocated)).text,
                human_number(gpus(totals->capacity)).text,
                human_number(gpus(totals->capacity - totals->allocated - totals->offline)).text,
                human_number(gpus(totals->offline)).text);
}

static void add_facts(const struct explanation *explanation, bool colour, struct buffer *out)
{
    const struct outcome *outcome = &explanation->outcome;
    struct grid grid = {.width = TERMINAL_WIDTH};
    grid_column(&grid, "", ALIGN_LEFT);
    grid_column(&grid, "", ALIGN_LEFT);
    grid_text(&grid, "Request");
    grid_text(&grid, explanation->request);
    if (!explanation->fill) {
        grid_text(&grid, "Arrived");
        grid_format(&grid, "at %s%s", moment(explanation, outcome->arrival_ms).text,
                    explanation->jobs_ahead
                        ? arena_format(&grid.arena, ", after %s job%s still waiting",
                                       human_count(explanation->jobs_ahead).text,
                                       plural(explanation->jobs_ahead))
                        : "");
    }
    if (explanation->failed)
        add_try_facts(explanation, &grid);
    if (explanation->placed) {
        grid_text(&grid, "Started");
        if (explanation->fill)
            grid_format(&grid, "on %s", explanation->placed);
        else
            grid_format(&grid, "at %s, on %s", moment(explanation, outcome->start_ms).text,
                        explanation->placed);
    }
    uint32_t evictions = explanation->starts - (outcome->status == STATUS_STARTED);
    if (explanation->starts && evictions) {
        grid_text(&grid, "Evicted");
        grid_format(&grid, "%u time%s%s", evictions, plural(evictions),
                    outcome->status == STATUS_STARTED ? "" : ", and did not start again");
    }
    if (explanation->namesakes) {
        grid_text(&grid, "Note");
        grid_format(&grid, "%u jobs have this name; this is the first, or the first that waited",
                    explanation->namesakes + 1);
    }
    grid_terminal(&grid, colour, out);
    grid_release(&grid);
}

static void add_groups(const struct failed_try *try, bool colour, struct buffer *out)
{
    struct grid grid = {.width = TERMINAL_WIDTH};
    grid_column(&grid, try->nofit.cause == PS_NEVER ? "Stopped, if empty, by" : "Stopped by",
                ALIGN_LEFT);
    grid_column(&grid, "Nodes", ALIGN_RIGHT);
    grid_column(&grid, "GPUs free", ALIGN_RIGHT);
    grid_column(&grid, "Such as", ALIGN_LEFT);
    for (int place = 0; place < STOP_COUNT; place++) {
        const struct node_group *group = &try->groups[stop_at(place)];
        if (!group->nodes)
            continue;
        struct buffer names = {0};
        for (size_t i = 0; i < NAMED_EXAMPLES && group->examples[i]; i++)
            buffer_format(&names, "%s%s", i ? ", " : "", group->examples[i]);
        grid_text(&grid, place == 0 ? "nothing: a member fits" : stop_name(stop_at(place)));
        grid_text(&grid, human_count(group->nodes).text);
        grid_text(&grid, human_number(gpus(group->free_share)).text);
        grid_text(&grid, names.text);
        buffer_release(&names);
    }
    buffer_add(out, "\n");
    grid_terminal(&grid, colour, out);
    grid_release(&grid);
}

static void add_changes(const struct explanation *explanation, bool colour, struct buffer *out)
{
    const struct failed_try *try = &explanation->try;
    for (size_t i = 0; i < try->change_count; i++) {
        const struct request_change *change = &try->changes[i];
        if (i == 0 || change->at_once != change[-1].at_once) {
            buffer_add(out, "\n");
            terminal_paragraph(
                out,
                change->at_once
                    ? "It would have fitted then with any one of these, the smallest first:"
                    : "It could have waited for room with any one of these:",
                TONE_STRONG, colour);
        }
        buffer_add(out, "  - ");
        text_wrap(out, change->text, 4, TERMINAL_WIDTH);
    }
    if (!try->change_count && try->nofit.reason != PS_QUOTA_EXCEEDED && !try->groups[PS_FITS].nodes)
        buffer_add(out, "\nNo smaller request would have fitted then.\n");
}

void explanation_text(const struct explanation *explanation, bool colour, struct buffer *out)
{
    struct buffer answer = {0};
    say_answer(explanation, &answer);
    terminal_paragraph(out, answer.text, TONE_STRONG, colour);
    buffer_release(&answer);
    buffer_add(out, "\n");
    add_facts(explanation, colour, out);
    if (explanation->failed && !explanation->refusal) {
        add_groups(&explanation->try, colour, out);
        add_changes(explanation, colour, out);
    }
}

static void add_groups_json(struct json *json, const struct failed_try *try)
{
    json_array(json, "nodes");
    for (int place = 0; place < STOP_COUNT; place++) {
        const struct node_group *group = &try->groups[stop_at(place)];
        if (!group->nodes)
            continue;
        json_object(json, NULL);
        json_text(json, "stopped_by", stop_name(stop_at(place)));
        json_integer(json, "count", group->nodes);
        json_number(json, "free_gpus", gpus(group->free_share));
        json_array(json, "examples");
        for (size_t i = 0; i < NAMED_EXAMPLES && group->examples[i]; i++)
            json_text(json, NULL, group->examples[i]);
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

static void add_try_json(struct json *json, const struct explanation *explanation)
{
    const struct failed_try *try = &explanation->try;
    bool failed = explanation->failed;
    json_number(json, "tried_s", seconds(failed ? try->time_ms : TIME_NONE));
    json_text(json, "nearest_miss", try->nearest_miss);
    if (failed) {
        json_object(json, "cluster");
        json_number(json, "gpus", gpus(try->totals.capacity));
        json_number(json, "allocated_gpus", gpus(try->totals.allocated));
        json_number(json, "offline_gpus", gpus(try->totals.offline));
        json_end(json);
    } else {
        json_text(json, "cluster", NULL);
    }
    add_groups_json(json, try);
    json_array(json, "changes");
    for (size_t i = 0; i < try->change_count; i++) {
        json_object(json, NULL);
        json_text(json, "columns", try->changes[i].columns);
        json_text(json, "change", try->changes[i].text);
        json_bool(json, "fits_at_once", try->changes[i].at_once);
        json_end(json);
    }
    json_end(json);
}

void explanation_json(const struct explanation *explanation, struct buffer *out)
{
    const struct outcome *outcome = &explanation->outcome;
    bool fitted = outcome->reason == PS_FITS;
    struct buffer answer = {0};
    struct json json = {.out = out};
    say_answer(explanation, &answer);
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_text(&json, "job", explanation->job);
    json_text(&json, "answer", answer.text);
    json_text(&json, "request", explanation->request);
    json_text(&json, "status", status_name(outcome->status));
    json_number(&json, "arrival_s", seconds(outcome->arrival_ms));
    json_number(&json, "start_s", seconds(outcome->start_ms));
    json_number(&json, "wait_s", wait_s(outcome));
    json_integer(&json, "starts", explanation->starts);
    json_integer(&json, "jobs_ahead", explanation->jobs_ahead);
    json_text(&json, "blocked_by", explanation->blocker);
    json_text(&json, "reason", fitted ? NULL : ps_reason_name(outcome->reason));
    json_text(&json, "cause", fitted ? NULL : ps_cause_name(outcome->cause));
    json_text(&json, "system_reason", explanation->refusal);
    add_try_json(&json, explanation);
    json_notices(&json, "notices", &explanation->notices);
    json_end(&json);
    buffer_release(&answer);
}
