#include "study/explain/report/report.h"

#include "base/number.h"
#include "report/glossary.h"

static struct human moment(const struct explanation *explanation, int64_t time_ms)
{
    return explanation->dated ? human_date(time_ms) : human_duration(seconds_of(time_ms));
}

static void say_job_result(const struct explanation *explanation, struct buffer *out)
{
    const struct outcome *outcome = &explanation->outcome;
    buffer_format(out, "Job %s ", explanation->job);
    if (outcome->start_ms == TIME_NONE && outcome->status == STATUS_WAITING)
        buffer_add(out, "never started: it was still waiting when the run ended.");
    else if (outcome->start_ms == TIME_NONE && outcome->status == STATUS_WITHDRAWN)
        buffer_add(out, "never started: it was withdrawn while it waited.");
    else if (outcome->start_ms == TIME_NONE && explanation->fill && !explanation->refusal)
        buffer_add(out, "did not fit.");
    else if (outcome->start_ms == TIME_NONE)
        buffer_format(out, "was rejected%s%s.", explanation->refusal ? " as " : "",
                      explanation->refusal ? explanation->refusal : "");
    else if (waited_s(outcome) > 0)
        buffer_format(out, "waited %s.", human_duration(waited_s(outcome)).text);
    else
        buffer_add(out, "started at once.");
}

void explanation_answer(const struct explanation *explanation, struct buffer *out)
{
    const struct failed_try *try = &explanation->try;
    const struct outcome *outcome = &explanation->outcome;
    bool after_start =
        explanation->failed && outcome->start_ms != TIME_NONE && try->time_ms > outcome->start_ms;
    say_job_result(explanation, out);
    if (explanation->last_row && outcome->status != STATUS_REJECTED)
        buffer_format(out, " Its gang was not complete until %s arrived, at %s.",
                      explanation->last_row, moment(explanation, explanation->ready_ms).text);
    bool was_pending = explanation->was_followed && outcome->status != STATUS_REJECTED;
    if (was_pending)
        pending_answer(explanation, out);
    else if (explanation->blocker)
        buffer_format(
            out, " The %s queue held it behind %s, which did not fit.%s", explanation->queue,
            explanation->blocker,
            explanation->failed && !after_start ? " When its own turn came, neither did it." : "");
    else if (!explanation->failed && outcome->start_ms != explanation->ready_ms)
        buffer_format(out, " It never failed to fit: the %s queue held it back.",
                      explanation->queue);
    else if (explanation->failed && !after_start && !explanation->traits.line_key &&
             try->time_ms > explanation->ready_ms)
        buffer_format(out, " The %s queue held it back until %s, and then it did not fit.",
                      explanation->queue, moment(explanation, try->time_ms).text);
    if (after_start)
        buffer_format(out, " It was evicted later, and at %s did not fit again.",
                      moment(explanation, try->time_ms).text);
    else if (explanation->failed && outcome->start_ms == explanation->ready_ms)
        buffer_add(out, " It did not fit at first, but the queue made room.");
    if (!explanation->failed || (was_pending && !after_start && !try->reached_nodes))
        return;
    if (try->nofit.cause == PS_NEVER && try->reached_nodes &&
        try->nofit.reason != PS_QUOTA_EXCEEDED)
        buffer_add(out, " It would not fit even the empty cluster.");
    else if (was_pending && !after_start)
        buffer_add(out, " At its first failed try:");
    buffer_format(out, " %s", try->nearest_miss);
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
                explanation->refusal && !try->reached_nodes
                    ? "packsim's nearest to the system's code"
                    : reason_meaning(try->nofit.reason));
    grid_text(grid, "Cause");
    if (try->nofit.reason == PS_QUOTA_EXCEEDED || explanation->refusal)
        grid_text(grid, ps_cause_name(try->nofit.cause));
    else
        grid_format(grid, "%s: %s", ps_cause_name(try->nofit.cause),
                    cause_meaning(try->nofit.cause));
    if (try->row && !same_text(try->row, explanation->job)) {
        grid_text(grid, "Row");
        grid_format(grid, "what follows is of %s: %s", try->row, try->row_request);
    }
    grid_text(grid, "Cluster");
    grid_format(grid, "%s of %s GPUs allocated at that moment, %s free, %s %s",
                human_number(gpus_of(totals->allocated)).text,
                human_number(gpus_of(totals->capacity)).text,
                human_number(gpus_of(totals->capacity - totals->allocated - totals->offline)).text,
                human_number(gpus_of(totals->offline)).text, try->offline);
}

static void add_facts(const struct explanation *explanation, struct report *report)
{
    const struct outcome *outcome = &explanation->outcome;
    struct grid grid = {.wraps = true};
    GRID_COLUMNS(&grid, LEFT(""), LEFT(""));
    GRID_TEXTS(&grid, "Request", explanation->request);
    if (!explanation->fill) {
        grid_text(&grid, "Arrived");
        grid_format(&grid, "at %s%s", moment(explanation, outcome->arrival_ms).text,
                    explanation->jobs_ahead && !explanation->was_followed
                        ? arena_format(&grid.arena, ", after %s job%s still waiting",
                                       human_count(explanation->jobs_ahead).text,
                                       plural(explanation->jobs_ahead))
                        : "");
    }
    if (explanation->jobs_ahead && explanation->was_followed) {
        grid_text(&grid, "Ahead");
        grid_format(&grid, "%s job%s that could use its nodes, when it became eligible",
                    human_count(explanation->jobs_ahead).text, plural(explanation->jobs_ahead));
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
    const struct member_counts *sizes = &explanation->sizes;
    if (sizes->first) {
        grid_text(&grid, "Members");
        if (sizes->fewest == sizes->most)
            grid_format(&grid, "%u throughout", sizes->first);
        else
            grid_format(&grid, "%u at first, and from %u to %u as it ran", sizes->first,
                        sizes->fewest, sizes->most);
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
    report_table(report, NULL, &grid);
}

static void add_groups(const struct failed_try *try, struct report *report)
{
    struct grid grid = {.wraps = true};
    grid_column(&grid, try->nofit.cause == PS_NEVER ? "Stopped, if empty, by" : "Stopped by",
                ALIGN_LEFT);
    GRID_COLUMNS(&grid, RIGHT("Nodes"), RIGHT("GPUs free"), LEFT("Such as"));
    for (int place = 0; place < STOP_COUNT; place++) {
        const struct node_group *group = &try->groups[stop_at(place)];
        if (!group->nodes)
            continue;
        SCOPED(buffer) names = {0};
        for (size_t i = 0; i < NAMED_EXAMPLES && group->examples[i]; i++)
            buffer_format(&names, "%s%s", i ? ", " : "", group->examples[i]);
        GRID_TEXTS(&grid, place == 0 ? "nothing: a member fits" : member_stop_name(stop_at(place)),
                   human_count(group->nodes).text, human_number(gpus_of(group->free_share)).text,
                   names.text);
    }
    report_table(report, NULL, &grid);
}

static void add_domains(const struct level_rooms *rooms, struct report *report)
{
    struct grid grid = {.wraps = true};
    size_t with_room = 0;
    GRID_COLUMNS(&grid, LEFT(arena_format(&report->arena, "Roomiest %s", rooms->level)),
                 RIGHT("Members"), RIGHT("Free nodes"), RIGHT("GPUs free"));
    for (const struct domain_room *room = rooms->domains; room->members; room++)
        if (with_room++ < SHOWN_DOMAINS)
            GRID_TEXTS(&grid, room->path, human_count((double)room->members).text,
                       human_count(room->free_nodes).text,
                       human_number(gpus_of(room->free_share)).text);
    grid_keep_rows(&grid, SHOWN_DOMAINS, with_room);
    report_table(report, NULL, &grid);
}

static void add_changes(const struct explanation *explanation, struct report *report)
{
    const struct failed_try *try = &explanation->try;
    for (size_t i = 0; i < try->change_count; i++) {
        const struct request_change *change = &try->changes[i];
        if (i == 0 || change->at_once != change[-1].at_once)
            report_heading(
                report, change->at_once
                            ? "It would have fitted then with any one of these, the smallest first:"
                            : "It could have waited for room with any one of these:");
        report_item(report, change->text);
    }
    if (!try->change_count && try->nofit.reason != PS_QUOTA_EXCEEDED && !try->groups[PS_FITS].nodes)
        report_paragraph(report, TONE_PLAIN, "No smaller request would have fitted then.");
}

void explanation_report(const struct explanation *explanation, struct report *report)
{
    SCOPED(buffer) answer = {0};
    explanation_answer(explanation, &answer);
    report_answer(report, TONE_STRONG, answer.text);
    add_facts(explanation, report);
    if (explanation->was_followed && explanation->outcome.status != STATUS_REJECTED &&
        explanation->outcome.start_ms != explanation->outcome.arrival_ms)
        pending_report(explanation, report);
    if (explanation->try.reached_nodes) {
        add_groups(&explanation->try, report);
        if (explanation->try.rooms.level)
            add_domains(&explanation->try.rooms, report);
        add_changes(explanation, report);
    }
}
