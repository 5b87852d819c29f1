#include "study/inspect/report/pods.h"

#include "base/containers/order.h"
#include "base/number.h"
#include "model/pods/link.h"
#include "study/explain/parts.h"

enum { MOST_NODE_ROWS = 12, MOST_SHAPES = 8, MOST_POD_ROWS = 20, MOST_NAMES = 8 };

static const char *name_of_node(const struct inspection *inspection, uint32_t node)
{
    return inspection->now.cluster.nodes[node].name;
}

static const char *name_of_job(const struct inspection *inspection, uint32_t job)
{
    return job_name(&inspection->now.workload, &inspection->now.workload.jobs[job]);
}

static const char *counted(struct report *report, size_t count, const char *noun)
{
    return arena_format(&report->arena, "%s %s%s", human_count((double)count).text, noun,
                        plural((double)count));
}

static void add_table(struct report *report, struct grid *grid, size_t most, size_t total)
{
    grid->indent = 2;
    grid->wraps = true;
    grid_keep_rows(grid, most, total);
    report_table(report, NULL, grid);
}

void report_free_gpus(const struct inspection *inspection, struct report *report)
{
    const struct snapshot *now = &inspection->now;
    if (!now->running)
        return;
    FREED int64_t *keys = allocate(now->cluster.count, sizeof *keys);
    size_t with_room = 0;
    int64_t free_share = 0;
    for (uint32_t id = 0; id < now->cluster.count; id++) {
        const struct ps_node *node = ps_cluster_node(now->state, id);
        keys[id] = node->open ? -node->free_share : 0;
        with_room += keys[id] < 0;
        free_share -= keys[id];
    }
    FREED uint32_t *order = sorted_order(keys, now->cluster.count);
    report_heading(report, with_room ? arena_format(&report->arena, "Free now: %s on %s.",
                                                    describe_gpus(&report->arena, free_share),
                                                    counted(report, with_room, "open node"))
                                     : "Free now: no GPU on an open node.");
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT("Node"), RIGHT("GPUs"), RIGHT("Free"), RIGHT("Idle cards"),
                 RIGHT("Free cores"), RIGHT("Free memory"));
    for (uint32_t i = 0; i < MIN(with_room, (size_t)MOST_NODE_ROWS); i++) {
        uint32_t id = order ? order[i] : i;
        const struct ps_node *node = ps_cluster_node(now->state, id);
        GRID_TEXTS(&grid, name_of_node(inspection, id), human_count(node->device_count).text,
                   human_number((double)node->free_share / PS_GPU).text,
                   human_count(node->idle_devices).text,
                   node->free_cpu_milli == INT32_MAX
                       ? "no limit"
                       : human_number(node->free_cpu_milli / 1000.0).text,
                   node->free_memory_mib == INT32_MAX ? "no limit"
                                                      : human_memory(node->free_memory_mib).text);
    }
    add_table(report, &grid, MOST_NODE_ROWS, with_room);
}

/* ---- Pending pods ------------------------------------------------------------------------ */

static void describe_moves(const struct inspection *inspection, const struct pending_answer *answer,
                           struct buffer *text)
{
    const struct move_plan *plan = &answer->plan;
    if (!plan->found) {
        buffer_add(text, plan->exhaustive
                             ? " No moves would start it."
                             : " No moves were found, but the search was not exhaustive.");
        return;
    }
    buffer_format(text, " It starts on %s%s after %zu move%s, the fewest%s:",
                  name_of_node(inspection, plan->nodes[0]),
                  plan->node_count > 1 ? " (its first member)" : "", plan->count,
                  plural((double)plan->count), plan->exhaustive ? "" : " found");
    for (size_t i = 0; i < MIN(plan->count, (size_t)MOST_NAMES); i++) {
        const struct job_move *move = &plan->moves[i];
        const struct workload *workload = &inspection->now.workload;
        buffer_format(text, "%s %s from %s to %s", i ? "," : "", name_of_job(inspection, move->job),
                      name_of_node(inspection, move->from),
                      move->to == move->from ? "another card there"
                                             : name_of_node(inspection, move->to));
        if (move->to != move->from && job_claims_volume(workload, &workload->jobs[move->job]))
            buffer_add(text, " (if its volumes can follow)");
    }
    buffer_add(text, plan->count > MOST_NAMES ? ", and more; --json has them all." : ".");
    if (answer->unwilling)
        buffer_format(text, " That restarts %zu that %s not preemptible or ha%s no controller.",
                      answer->unwilling, answer->unwilling > 1 ? "are" : "is",
                      answer->unwilling > 1 ? "ve" : "s");
}

void report_pending(const struct inspection *inspection, struct report *report)
{
    const struct pending_pods *pending = &inspection->pending;
    size_t pods = 0;
    for (size_t i = 0; i < pending->answer_count; i++)
        pods += pending->answers[i].pods;
    if (!pods)
        return;
    report_heading(report,
                   arena_format(&report->arena, "Pending: %s%s.", counted(report, pods, "pod"),
                                pending->count > 1 ? ", each judged alone" : ""));
    struct grid grid = {0};
    SCOPED(buffer) text = {0};
    GRID_COLUMNS(&grid, LEFT("Pod"), LEFT("Why, and what would start it"));
    for (size_t i = 0; i < MIN(pending->answer_count, (size_t)MOST_SHAPES); i++) {
        const struct pending_answer *answer = &pending->answers[i];
        const char *name = name_of_job(inspection, answer->first_job);
        buffer_clear(&text);
        if (answer->nofit.cause)
            buffer_format(&text, "%s, %s. ", ps_reason_name(answer->nofit.reason),
                          ps_cause_name(answer->nofit.cause));
        buffer_add(&text, answer->why);
        if (answer->nofit.cause && answer->nofit.cause != PS_NEVER)
            describe_moves(inspection, answer, &text);
        if (answer->pods > 1)
            grid_format(&grid, "%s and %zu more", name, answer->pods - 1);
        else
            grid_text(&grid, name);
        grid_text(&grid, text.text);
    }
    add_table(report, &grid, MOST_SHAPES, pending->answer_count);
}

/* ---- Drains ------------------------------------------------------------------------------ */

static const char *verdict(struct report *report, const struct node_drain *drain)
{
    if (drain->stuck)
        return arena_format(&report->arena, "not safe: no room for %s",
                            counted(report, drain->stuck, "pod"));
    if (drain->bare)
        return arena_format(&report->arena, "not safe: %s with no controller would be lost",
                            counted(report, drain->bare, "pod"));
    if (drain->returning)
        return arena_format(&report->arena, "not safe: %s may come back, tolerating the cordon",
                            counted(report, drain->returning, "pod"));
    if (drain->order_matters)
        return "not safe: there is room only if the pods come back in some orders";
    if (drain->with_volume)
        return arena_format(&report->arena, "safe, if the volumes of %s can follow",
                            counted(report, drain->with_volume, "pod"));
    return "safe";
}

static void add_drained(const struct inspection *inspection, const struct drained_job *each,
                        struct grid *grid)
{
    bool bare = inspection->now.workload.jobs[each->job].flags & JOB_BARE;
    grid_text(grid, name_of_job(inspection, each->job));
    if (each->to == KEY_NONE) {
        grid_format(grid, "stuck (%s, %s). %s", ps_reason_name(each->nofit.reason),
                    ps_cause_name(each->nofit.cause), each->why);
        grid_tone(grid, TONE_BAD);
    } else {
        grid_format(grid, "%s%s", name_of_node(inspection, each->to),
                    bare ? ", if you create it again" : "");
    }
}

static void report_one_drain(const struct inspection *inspection, const struct node_drain *drain,
                             struct report *report)
{
    struct grid grid = {0};
    report_heading(
        report, arena_format(&report->arena, "Draining %s%s is %s. %zu moved, %zu stuck%s.",
                             name_of_node(inspection, drain->node),
                             inspection->drain_count > 1 ? " with the others" : "",
                             verdict(report, drain), drain->moved, drain->stuck,
                             drain->staying ? arena_format(&report->arena,
                                                           "; DaemonSet and static pods (%zu) stay",
                                                           drain->staying)
                                            : ""));
    GRID_COLUMNS(&grid, LEFT("Pod"), LEFT("Goes to"));
    for (int stuck = 1; stuck >= 0; stuck--)
        for (size_t i = 0; i < drain->job_count; i++)
            if ((drain->jobs[i].to == KEY_NONE) == stuck)
                add_drained(inspection, &drain->jobs[i], &grid);
    add_table(report, &grid, MOST_POD_ROWS, drain->job_count);
}

static void report_each_drain(const struct inspection *inspection, struct report *report)
{
    const struct node_drain *end = inspection->drains + inspection->drain_count;
    struct grid grid = {0};
    size_t unsafe = 0;
    for (const struct node_drain *drain = inspection->drains; drain < end; drain++)
        unsafe += !drain_is_safe(drain);
    report_heading(report,
                   arena_format(&report->arena, "Safe to drain, each alone: %s of %s.",
                                human_count((double)(inspection->drain_count - unsafe)).text,
                                counted(report, inspection->drain_count, "node")));
    GRID_COLUMNS(&grid, LEFT("Node"), RIGHT("Moved"), RIGHT("Stuck"), LEFT("Verdict"));
    /* Each verdict has rows of its own, so that many of one do not hide the other. */
    for (int safe = 1; safe >= 0; safe--) {
        size_t most = grid_rows(&grid) + MOST_POD_ROWS;
        for (const struct node_drain *drain = inspection->drains;
             drain < end && grid_rows(&grid) < most; drain++) {
            if (drain_is_safe(drain) != safe)
                continue;
            GRID_TEXTS(&grid, name_of_node(inspection, drain->node),
                       human_count((double)drain->moved).text,
                       human_count((double)drain->stuck).text, verdict(report, drain));
            grid_tone(&grid, safe ? TONE_GOOD : TONE_BAD);
        }
    }
    add_table(report, &grid, grid_rows(&grid), inspection->drain_count);
}

void report_drains(const struct inspection *inspection, struct report *report)
{
    if (inspection->request.drain_each)
        report_each_drain(inspection, report);
    for (size_t i = 0; !inspection->request.drain_each && i < inspection->drain_count; i++)
        report_one_drain(inspection, &inspection->drains[i], report);
}
