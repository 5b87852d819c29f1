#include "session/load.h"

#include "input/generator/generator.h"
#include "input/io/encoding.h"
#include "input/native/inline_rows.h"
#include "input/speed/speed_table.h"
#include "input/table/typography.h"
#include "model/clocks/clocks.h"
#include "model/extension/extension.h"
#include "session/running.h"

struct read_options common_options(const struct session *session)
{
    const struct cluster *cluster = &session->cluster;
    const struct topology *topology = &session->network.topology;
    return (struct read_options){.catalogue = &session->catalogue,
                                 .cluster = session->has_cluster ? cluster : NULL,
                                 .running_claims = session->running.claims,
                                 .encoding = session->system_context.encoding,
                                 .tags = session->by,
                                 .levels = {topology->levels, topology->count},
                                 .region = argument_text(session->arguments, "region"),
                                 .date_order = argument_text(session->arguments, "date-order"),
                                 .decimal = argument_text(session->arguments, "decimal")};
}

/* `prefix` is "cluster-" for the cluster's options, and "" for the workload's. */
static struct read_options table_options(const struct session *session, const char *prefix,
                                         struct arena *arena)
{
    const struct arguments *arguments = session->arguments;
    struct read_options options = common_options(session);
    options.format = argument_text(arguments, arena_format(arena, "%sformat", prefix));
    options.columns = argument_text(arguments, arena_format(arena, "%scolumns", prefix));
    options.mapping = argument_pairs(arguments, arena_format(arena, "%smapping", prefix), arena);
    return options;
}

const char *load_name(const struct argument *argument)
{
    return argument->text ? base_name(argument->text) : value_text(argument->tree, "name");
}

bool read_inline(const struct argument *argument, struct arena *arena, struct inline_table *table,
                 struct error *err)
{
    static const char *const keys[] = {"name", "rows", NULL};
    const char *file = argument->origin.file;
    const struct value *list = argument->tree;
    if (list->kind == VALUE_MAP)
        list = value_get(list, "rows");
    if (!list || list->kind != VALUE_LIST || !list->first)
        return fail_argument(err, argument,
                             "needs a file's name, or a list of rows, each beginning with \"- \"");
    if (list != argument->tree && !inline_check_keys(argument->tree, keys, file, err))
        return false;

    *table = (struct inline_table){
        .source = {.path = file, .format = "inline", .digest = inline_digest(list)}};
    for (const struct value *row = list->first; row; row = row->next)
        table->count++;
    table->rows = arena_allocate(arena, table->count, sizeof *table->rows);
    size_t at = 0;
    for (const struct value *row = list->first; row; row = row->next)
        if (!inline_row(row, file, arena, &table->rows[at++], err))
            return false;
    return true;
}

static void name_source(struct source *source, const struct inline_table *table)
{
    unsigned zones = source->zones;
    *source = table->source;
    source->zones = zones;
}

/* Applies `override` to a cluster or `assume` to a workload, whichever is not NULL. */
static bool apply_edit(const struct session *session, const struct value *edit,
                       struct cluster *cluster, struct workload *workload, struct error *err)
{
    static const char *const keys[] = {"where", "set", NULL};
    const char *file = arguments_scenario(session->arguments);
    struct fields where = {.origin = {file, edit->line}};
    struct fields set;
    if (!inline_check_keys(edit, keys, file, err))
        return false;
    if (!value_get(edit, "set"))
        return fail_at(err, where.origin, NULL, "nothing is set; add `set: {COLUMN: VALUE}`");

    struct read_options options = common_options(session);
    SCOPED(arena) arena = {0};
    const struct value *condition = value_get(edit, "where");
    return (!condition || inline_row(condition, file, &arena, &where, err)) &&
           inline_row(value_get(edit, "set"), file, &arena, &set, err) &&
           (cluster ? cluster_override(cluster, &where, &set, &options, err)
                    : workload_assume(workload, &where, &set, &options, err));
}

static bool apply_edits(const struct session *session, struct cluster *cluster,
                        struct workload *workload, struct error *err)
{
    const struct argument *edits =
        argument_at(session->arguments, cluster ? "override" : "assume", 0);
    if (!edits)
        return true;
    if (!edits->tree)
        return fail_argument(err, edits, "needs a list of {where: {...}, set: {...}}");

    /* An edit changes the input as surely as a change to its file does. */
    struct source *source = cluster ? &cluster->source : &workload->source;
    source->digest ^= inline_digest(edits->tree);
    if (edits->tree->kind == VALUE_MAP)
        return apply_edit(session, edits->tree, cluster, workload, err);
    for (const struct value *edit = edits->tree->first; edit; edit = edit->next)
        if (!apply_edit(session, edit, cluster, workload, err))
            return false;
    return true;
}

/* Any other list of nodes, such as --add, is one of types on offer. */
static bool is_cluster_option(const struct arguments *arguments, const struct argument *argument)
{
    for (size_t i = 0; i < argument_count(arguments, "cluster"); i++)
        if (argument_at(arguments, "cluster", i) == argument)
            return true;
    return false;
}

bool load_cluster(const struct session *session, const struct argument *argument,
                  struct cluster *cluster, struct error *err)
{
    SCOPED(arena) arena = {0};
    struct read_options options = common_options(session);
    struct inline_table table = {0};
    options.node_types = !is_cluster_option(session->arguments, argument);
    bool read;
    if (argument->tree) {
        read = read_inline(argument, &arena, &table, err) &&
               cluster_from_rows(table.rows, table.count, &options, cluster, err);
        name_source(&cluster->source, &table);
    } else {
        if (!options.node_types)
            options = table_options(session, "cluster-", &arena);
        read = read_cluster(argument->text, &options, cluster, err);
    }
    return read && (options.node_types || network_label_nodes(&session->network, cluster, err)) &&
           apply_edits(session, cluster, NULL, err);
}

static bool read_jobs(const struct argument *argument, const struct read_options *options,
                      struct workload *workload, struct error *err)
{
    if (argument->text)
        return read_workload(argument->text, options, workload, err);
    SCOPED(arena) arena = {0};
    struct inline_table table = {0};
    bool read = read_inline(argument, &arena, &table, err) &&
                workload_from_rows(table.rows, table.count, options, workload, err);
    name_source(&workload->source, &table);
    return read;
}

static bool complete_workload(const struct session *session, struct workload *workload,
                              struct error *err)
{
    if (!apply_window(session, workload, err) ||
        (session->inputs.running && !put_running_first(&session->running, workload, err)) ||
        !apply_edits(session, NULL, workload, err) ||
        !cap_durations(session->arguments, workload, err))
        return false;
    note_mixed_arrivals(workload);
    note_zones(workload, &session->cluster, &session->events);
    return true;
}

bool load_workload(const struct session *session, const struct argument *argument,
                   struct workload *workload, struct generator **generator, struct error *err)
{
    if (argument && argument->tree && argument->tree->kind == VALUE_MAP &&
        !value_get(argument->tree, "rows")) {
        struct read_options options = common_options(session);
        *generator = generator_read(argument->tree, argument->origin.file, &options, err);
        if (!*generator || !argument_given(session->arguments, "steady"))
            return *generator != NULL;
        /* --steady needs one trace for all seeds to draw from. */
        bool drawn = generator_draw(*generator, 1, workload, err);
        generator_free(*generator);
        *generator = NULL;
        return drawn && complete_workload(session, workload, err);
    }
    SCOPED(arena) arena = {0};
    struct read_options options =
        argument && argument->text ? table_options(session, "", &arena) : common_options(session);
    SCOPED(keys) pods = {0};
    if (argument)
        name_running_pods(&session->running, &pods);
    options.running_pods = pods.count ? &pods : NULL;
    return (!argument || read_jobs(argument, &options, workload, err)) &&
           complete_workload(session, workload, err);
}

bool load_draw(const struct session *session, const struct generator *generator, uint64_t seed,
               struct workload *workload, struct error *err)
{
    workload_init(workload);
    return generator_draw(generator, seed, workload, err) &&
           complete_workload(session, workload, err);
}

static bool load_catalogue(struct session *session, struct error *err)
{
    size_t count = argument_count(session->arguments, "catalogue");
    const char **paths = arena_allocate(&session->arena, count + 1, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        paths[i] = argument_at(session->arguments, "catalogue", i)->text;
    return read_catalogue(&session->catalogue, paths, count, session->system_context.encoding, err);
}

bool load_running(struct session *session, struct error *err)
{
    const struct argument *argument = argument_at(session->arguments, "running", 0);
    if (!argument)
        return true;
    struct read_options options = common_options(session);
    options.running = true;
    options.pending = session->takes_pending_pods || session->keeps_pending_apart;
    options.pending_optional = session->keeps_pending_apart;
    session->inputs.running = &session->running.source;
    if (!read_jobs(argument, &options, &session->running, err))
        return false;
    if (!session->keeps_pending_apart)
        return true;
    set_pending_apart(&session->running, &session->pending);
    bool ok = !session->pending.count || apply_edits(session, NULL, &session->pending, err);
    notices_release(&session->pending.notices); /* the workload's tell of the edits */
    return ok;
}

static bool load_queues(struct session *session, struct error *err)
{
    const struct argument *argument = argument_at(session->arguments, "queues", 0);
    if (!argument)
        return true;
    struct read_options options = common_options(session);
    session->inputs.queues = &session->queues;
    if (argument->text)
        return read_queues(argument->text, &options, &session->queues, err);
    struct inline_table table = {0};
    bool read = read_inline(argument, &session->arena, &table, err) &&
                queues_from_rows(table.rows, table.count, &session->queues, err);
    session->queues.source = table.source;
    return read;
}

static bool load_events(struct session *session, struct error *err)
{
    const struct argument *argument = argument_at(session->arguments, "events", 0);
    if (!argument)
        return true;
    struct read_options options = common_options(session);
    session->inputs.events = &session->events;
    if (argument->text)
        return read_events(argument->text, &options, &session->events, err);
    struct inline_table table = {0};
    bool read = read_inline(argument, &session->arena, &table, err) &&
                events_from_rows(table.rows, table.count, &session->events, err);
    name_source(&session->events.source, &table);
    return read;
}

static bool load_speeds(struct session *session, struct error *err)
{
    const struct argument *argument = argument_at(session->arguments, "speeds", 0);
    const struct argument *measured_on = argument_at(session->arguments, "measured-on", 0);
    if (!argument)
        return !measured_on || fail_argument(err, measured_on,
                                             "needs speeds; add --speeds FILE or --speeds typical");
    struct read_options options = common_options(session);
    struct speed_table *speeds = &session->speeds;
    speeds->measured_on = measured_on ? measured_on->text : NULL;
    speeds->today = &session->cluster;
    session->inputs.speeds = speeds;
    if (argument->text)
        return read_speeds(argument->text, &options, speeds, err);
    struct inline_table table = {0};
    bool read = read_inline(argument, &session->arena, &table, err) &&
                speeds_from_rows(table.rows, table.count, &options, speeds, err);
    speeds->source = table.source;
    return read;
}

static bool read_by(const struct arguments *arguments, struct arena *arena, struct tag_names *by,
                    struct error *err)
{
    const char **names = arena_allocate(arena, MAX_TAGS, sizeof *names);
    const struct argument *column;
    *by = (struct tag_names){.items = names};
    for (size_t i = 0; (column = argument_at(arguments, "by", i)); i++) {
        const char *name = trim_text(arena_text(arena, column->text));
        size_t earlier = 0;
        while (earlier < by->count && !same_any_case(names[earlier], name))
            earlier++;
        if (!*name || earlier == MAX_TAGS)
            return fail_argument(err, column, "give from 1 to %d headings, as in account,user",
                                 MAX_TAGS);
        if (earlier == by->count)
            names[by->count++] = name;
    }
    return true;
}

bool load_shared(struct session *session, const struct arguments *arguments, struct error *err)
{
    *session = (struct session){
        .arguments = arguments,
        .inputs = {.cluster = &session->cluster, .workload = &session->workload},
        .system_context = {.catalogue = &session->catalogue, .arena = &session->arena},
    };
    workload_init(&session->workload);
    workload_init(&session->running);
    workload_init(&session->pending);
    session->system_context.options = argument_pairs(arguments, "system-option", &session->arena);
    const struct argument *encoding = argument_at(arguments, "encoding", 0);
    if (encoding && !encoding_is_known(encoding->text))
        return fail_argument(err, encoding,
                             "unknown encoding '%.60s'; give one that `iconv -l` lists, such as "
                             "UTF-8, WINDOWS-1250 or CP932",
                             encoding->text);
    session->system_context.encoding = encoding ? encoding->text : NULL;
    return read_by(arguments, &session->arena, &session->by, err) && load_catalogue(session, err) &&
           load_topology(session, err) && load_queues(session, err) && load_events(session, err) &&
           load_speeds(session, err) && extension.open(session, err);
}
