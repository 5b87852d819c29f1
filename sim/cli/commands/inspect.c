#include "cli/command.h"
#include "cli/console.h"
#include "model/gangs/failure_domains.h"
#include "model/pods/link.h"
#include "report/files/folder.h"
#include "report/files/input_csv.h"
#include "session/session.h"
#include "study/inspect/report/report.h"

struct inspect_run {
    struct session session;
    struct workload shapes;
    struct inspection inspection;
    struct folder *folder;
};

/* "a=1,b=2". A comma that no "name=" follows is part of a value, as in a selector's "k=v1,v2". */
static bool split_shape(const struct argument *shape, struct arena *arena, struct fields *row,
                        struct error *err)
{
    char *text = arena_text(arena, shape->text);
    struct field *fields = arena_allocate(arena, strlen(text) + 1, sizeof *fields);
    size_t count = 0;
    fields[count++] = (struct field){"job", shape->text};
    for (char *at = text; at;) {
        char *comma = strchr(at, ',');
        size_t length = strcspn(at, "=,|");
        if (at[length] == '=') {
            if (at != text)
                at[-1] = '\0';
            at[length] = '\0';
            fields[count++] = (struct field){at + strspn(at, " "), at + length + 1};
        } else if (at == text) {
            return fail_argument(err, shape,
                                 "'%.60s' is not a shape; write columns of a workload, as in "
                                 "gpus=1,gpu_memory=20Gi,cpu=4",
                                 shape->text);
        }
        at = comma ? comma + 1 : NULL;
    }
    *row = (struct fields){.items = fields, .count = count, .origin = shape->origin};
    if (!row->origin.file)
        row->origin.file = shape->label;
    return true;
}

static bool read_shapes(struct inspect_run *run, const struct arguments *arguments,
                        struct error *err)
{
    struct session *session = &run->session;
    size_t count = argument_count(arguments, "shape");
    if (count == 0)
        return true;
    if (!session->has_cluster)
        return fail(err, "--shape: there is no cluster to fit it in; add --cluster FILE");
    struct fields *rows = arena_allocate(&session->arena, count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        if (!split_shape(argument_at(arguments, "shape", i), &session->arena, &rows[i], err))
            return false;
    struct read_options options = {.catalogue = &session->catalogue};
    run->shapes.source.path = rows[0].origin.file;
    return workload_from_rows(rows, count, &options, &run->shapes, err) &&
           session_add_levels(session, &run->shapes, NULL, err);
}

static bool fail_unknown_node(const struct argument *argument, const struct keys *names,
                              struct error *err)
{
    struct suggestion suggestion = {.typed = argument->text};
    for (size_t i = 0; i < names->count; i++)
        suggestion_offer(&suggestion, names->items[i]);
    return fail_argument(err, argument,
                         "the cluster has no node '%.80s'; give `each`, or a name such as '%.80s'",
                         argument->text,
                         suggestion.best ? suggestion.best
                         : names->count  ? names->items[0]
                                         : "");
}

/* A node, or all those of a domain. Each goes into `nodes` at its number in `seen`. */
static bool add_drained(const struct session *session, const struct argument *argument,
                        struct keys *seen, uint32_t *nodes, struct error *err)
{
    const struct cluster *cluster = &session->cluster;
    uint32_t node = keys_find_text(&cluster->names, argument->text);
    struct id_list named = {0};
    SCOPED(buffer) example = {0};
    enum domain_match match = DOMAIN_FOUND;
    if (node == KEY_NONE)
        match =
            domain_nodes(&session->settings.topology, cluster, argument->text, &named, &example);
    else
        id_list_add(&named, node);
    for (size_t i = 0; i < named.count; i++)
        nodes[keys_add(seen, &named.items[i], sizeof node)] = named.items[i];
    free(named.items);
    if (match == DOMAIN_AMBIGUOUS)
        return fail_argument(
            err, argument,
            "several domains are named '%.80s'; give the level and the whole path, as in '%.200s'",
            argument->text, example.text);
    return match == DOMAIN_FOUND || fail_unknown_node(argument, &cluster->names, err);
}

static bool read_drains(struct session *session, const struct arguments *arguments,
                        struct inspect_request *request, struct error *err)
{
    size_t count = argument_count(arguments, "drain");
    if (count == 0)
        return true;
    if (!session->has_cluster || !session->has_workload)
        return fail(err, "--drain needs the nodes and their pods; add --cluster FILE and --running "
                         "FILE");
    uint32_t *nodes = arena_allocate(&session->arena, session->cluster.count, sizeof *nodes);
    SCOPED(keys) seen = {0};
    for (size_t i = 0; i < count; i++) {
        const struct argument *argument = argument_at(arguments, "drain", i);
        if (same_text(argument->text, "each") && count > 1)
            return fail_argument(err, argument, "`each` tries every node alone, so give no other");
        if (same_text(argument->text, "each"))
            request->drain_each = true;
        else if (!add_drained(session, argument, &seen, nodes, err))
            return false;
    }
    request->drained = nodes;
    request->drained_count = seen.count;
    /* A pod that requests nothing may be stuck or lost too. */
    session->system_context.counts_every_pod = true;
    /* The default policy packs, and would find room that kube-scheduler's spreading does not. */
    if (!argument_given(arguments, "system") && !argument_given(arguments, "policy") &&
        same_text(session->cluster.source.format, "kubernetes"))
        session->settings.policy = ps_policy_find("kube-default");
    for (size_t i = 0; i < session->workload.count; i++)
        if (session->workload.jobs[i].flags & JOB_IN_PLACE)
            return true;
    return session->inputs.running ||
           fail(err, "--drain: no job of the workload is running; give the pods as --running FILE");
}

static bool write_jobs(struct inspect_run *run, struct error *err)
{
    const struct session *session = &run->session;
    if (!session->workload.pods.fact_count)
        return folder_write_workload(run->folder, &session->workload, err);
    SCOPED(workload) pods = {0};
    workload_copy(&pods, &session->workload);
    drop_pods_that_change_nothing(&pods, &session->cluster);
    return folder_write_workload(run->folder, &pods, err);
}

static bool write_inputs(struct inspect_run *run, struct error *err)
{
    const struct session *session = &run->session;
    return (!session->has_cluster ||
            folder_write_cluster(run->folder, "cluster.csv", &session->cluster, err)) &&
           (!session->has_workload || write_jobs(run, err));
}

static bool look(struct inspect_run *run, const struct arguments *arguments, struct error *err)
{
    struct session *session = &run->session;
    unsigned flags = SESSION_CLUSTER_OPTIONAL | SESSION_WORKLOAD_OPTIONAL |
                     SESSION_CLUSTER_UNADAPTED | SESSION_WORKLOAD_UNADAPTED | SESSION_PENDING_APART;
    if (!session_open(session, arguments, flags, err) || !read_shapes(run, arguments, err))
        return false;
    if (!session->has_cluster && !session->has_workload)
        return fail(err, "there is nothing to inspect; add --cluster FILE, --workload FILE or "
                         "both, or name a scenario such as demo");
    struct inspect_request request = {
        .now = {.system = session->system,
                .context = &session->system_context,
                .cluster = session->has_cluster ? &session->cluster : NULL,
                .settings = &session->settings,
                .shapes = &run->shapes,
                .pending = &session->pending},
        .workload = session->has_workload ? &session->workload : NULL};
    if (!read_drains(session, arguments, &request, err))
        return false;
    session_gather_notices(session);
    const char *out = argument_text(arguments, "out");
    run->folder = out ? open_result_folder(arguments, out, arguments_inputs(arguments), err) : NULL;
    if (out)
        note_rules_not_written(&session->workload);
    if (out && !(run->folder && write_inputs(run, err)))
        return false;
    progress_stage("Inspecting");
    return inspect(&run->inspection, &request, err);
}

static bool deliver(struct inspect_run *run, const struct arguments *arguments, struct error *err)
{
    struct report report = {0};
    struct buffer text = {0};
    inspection_json(&run->inspection, &text);
    struct report_target target = {.folder = run->folder};
    bool written = !run->folder || (inspection_page(&run->inspection, &target, err) &&
                                    folder_write(run->folder, "inspect.json", &text, err) &&
                                    folder_commit(run->folder, err));
    if (argument_flag(arguments, "json")) {
        console_notices(arguments, &run->inspection.notices);
    } else {
        buffer_clear(&text);
        inspection_report(&run->inspection, &report);
    }
    console_result(&text);
    console_report(&report);
    if (run->folder && written)
        console_note(arguments, "What was read is in %s", folder_path(run->folder));
    return written;
}

static enum command_status run_inspect(const struct arguments *arguments, struct error *err)
{
    struct inspect_run run = {0};
    workload_init(&run.shapes);
    bool done = look(&run, arguments, err) && deliver(&run, arguments, err);
    inspection_release(&run.inspection);
    folder_close(run.folder);
    workload_release(&run.shapes);
    session_close(&run.session);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

static const struct option_spec options[] = {
    {"shape", "COLUMN=VALUE,...", "count how many more such jobs fit now",
     .traits = OPTION_REPEATED},
    {"drain", "NODE",
     "where the pods of a node, or a domain such as rack=r1, would go; `each` tries every node "
     "alone",
     .traits = OPTION_REPEATED},
    {"out", "DIR", "write what was read here, as packsim's own CSV files",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {0},
};

static const struct example examples[] = {
    {"inspect --cluster nodes.json --workload sacct.txt", "check what was read, and assumed"},
    {"inspect --cluster nodes.json --running pods.json --shape gpu_memory=20Gi,cpu=4",
     "how many more such pods fit now"},
    {"inspect --cluster nodes.json --running pods.json --drain each",
     "which nodes are safe to drain"},
    {"inspect --cluster nodes.json --out converted", "turn a dump into a table that you can edit"},
    {0},
};

const struct command command_inspect = {
    .name = "inspect",
    .summary = "What did you read from my files, and what fits now?",
    .description = "Shows the devices, the jobs and every assumption made in reading them, "
                   "GPUStack's instance types, and how many more jobs of a shape would start. "
                   "With --running it shows the free GPUs by node, why each pending pod is "
                   "pending, and the fewest moves that would start it.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .writes_folder = true,
    .run = run_inspect,
};
