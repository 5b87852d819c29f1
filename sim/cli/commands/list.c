#include "base/number.h"
#include "cli/command.h"
#include "cli/console.h"
#include "input/format.h"
#include "input/speed/speed_table.h"
#include "report/files/json.h"
#include "report/grid.h"
#include "serving/llm/listing.h"
#include "session/scenario.h"
#include "system/system.h"

/* Every topic is written both ways, and one of the two is printed. */
struct topic_listing {
    const struct arguments *arguments;
    struct grid grid;
    struct json json;
};

/* Leaves the entry's JSON object open. */
static void begin_entry(struct topic_listing *listing, const char *name, const char *summary)
{
    if (!listing->grid.columns)
        GRID_COLUMNS(&listing->grid, LEFT(""), LEFT(""));
    grid_text(&listing->grid, name);
    grid_tone(&listing->grid, TONE_STRONG);
    grid_text(&listing->grid, summary);
    json_object(&listing->json, NULL);
    json_text(&listing->json, "name", name);
    json_text(&listing->json, "summary", summary);
}

static void add_entry(struct topic_listing *listing, const char *name, const char *summary)
{
    begin_entry(listing, name, summary);
    json_end(&listing->json);
}

static bool list_policies(struct topic_listing *listing, struct error *err UNUSED)
{
    for (size_t i = 0; i < ps_policy_count(); i++)
        add_entry(listing, ps_policy_at(i)->name, ps_policy_at(i)->summary);
    return true;
}

static bool list_queues(struct topic_listing *listing, struct error *err UNUSED)
{
    for (size_t i = 0; i < queue_discipline_count(); i++)
        add_entry(listing, queue_discipline_name(i), queue_discipline_summary(i));
    return true;
}

static bool list_formats(struct topic_listing *listing, struct error *err UNUSED)
{
    for (size_t i = 0; i < format_count(); i++)
        add_entry(listing, format_at(i)->name, format_at(i)->summary);
    return true;
}

static bool list_systems(struct topic_listing *listing, struct error *err UNUSED)
{
    for (size_t i = 0; i < system_count(); i++) {
        const struct system *system = system_at(i);
        const struct system_option *option;
        begin_entry(listing, system_name(system), system_summary(system));
        json_array(&listing->json, "options");
        for (size_t j = 0; (option = system_option_at(system, j)); j++) {
            grid_text(&listing->grid, NULL);
            grid_format(&listing->grid, "--system-option %s=%s: %s", option->name, option->value,
                        option->help);
            json_object(&listing->json, NULL);
            json_text(&listing->json, "name", option->name);
            json_text(&listing->json, "value", option->value);
            json_text(&listing->json, "summary", option->help);
            json_end(&listing->json);
        }
        json_end(&listing->json);
        json_end(&listing->json);
    }
    return true;
}

static bool list_scenarios(struct topic_listing *listing, struct error *err)
{
    SCOPED(arena) arena = {0};
    const char *name;
    bool read = true;
    for (size_t i = 0; read && (name = builtin_scenario_name(i, &arena)); i++) {
        struct scenario scenario = {0};
        const char *path = arena_format(&arena, "builtin:%s", builtin_scenario(name)->path);
        read = scenario_read(&scenario, path, command_option_sets(&arena), &arena, err);
        add_entry(listing, name, scenario.title);
    }
    return read;
}

static void add_device(struct topic_listing *listing, const struct catalogue_entry *entry)
{
    const struct ps_model *model = &entry->model;
    struct grid *grid = &listing->grid;
    GRID_TEXTS(grid, model->name, entry->vendor, model->family,
               entry->memory_mib ? human_memory(entry->memory_mib).text : "unknown", entry->grade,
               model->unified            ? "unified"
               : model->profile_count    ? "MIG"
               : model->partition_counts ? "partitions"
                                         : NULL);

    struct json *json = &listing->json;
    json_object(json, NULL);
    json_text(json, "name", model->name);
    json_text(json, "vendor", entry->vendor);
    json_text(json, "family", model->family);
    json_text(json, "aliases", model->aliases);
    json_integer(json, "gpu_memory_mib", entry->memory_mib);
    json_text(json, "grade", entry->grade);
    json_bool(json, "unified", model->unified);
    json_array(json, "mig_profiles");
    for (size_t i = 0; i < model->profile_count; i++)
        json_text(json, NULL, model->profiles[i].name);
    json_end(json);
    json_end(json);
}

static bool list_devices(struct topic_listing *listing, struct error *err)
{
    GRID_COLUMNS(&listing->grid, LEFT("Model"), LEFT("Vendor"), LEFT("Family"), RIGHT("Memory"),
                 LEFT("Grade"), LEFT("Split"));
    SCOPED(catalogue) catalogue = {0};
    struct input_paths paths = arguments_inputs(listing->arguments);
    bool read = read_catalogue(&catalogue, paths.items, paths.count,
                               argument_text(listing->arguments, "encoding"), err);
    for (size_t i = 0; read && i < catalogue.count; i++)
        add_device(listing, &catalogue.entries[i]);
    return read;
}

static void add_speed(struct topic_listing *listing, const struct speed_row *row)
{
    const char *model = row->model ? row->model : "*";
    const char *grade = row->estimated ? "estimated" : "measured";
    struct grid *grid = &listing->grid;
    grid_text(grid, model);
    if (row->tenants)
        grid_format(grid, "%u tenants", row->tenants);
    else
        grid_text(grid, row->profile);
    grid_format(grid, "%s%g", row->model ? "" : "x ", row->speed);
    grid_format(grid, "%g to %g", row->low, row->high);
    GRID_TEXTS(grid, grade, row->source);

    struct json *json = &listing->json;
    json_object(json, NULL);
    json_text(json, "model", model);
    json_text(json, "profile", row->profile);
    json_number(json, "tenants", row->tenants ? (double)row->tenants : (double)NAN);
    json_number(json, "speed", row->speed);
    json_number(json, "low", row->low);
    json_number(json, "high", row->high);
    json_text(json, "grade", grade);
    json_text(json, "source", row->source);
    json_end(json);
}

static bool list_speeds(struct topic_listing *listing, struct error *err)
{
    GRID_COLUMNS(&listing->grid, LEFT("Model"), LEFT("Where"), RIGHT("Speed"), LEFT("Range"),
                 LEFT("Grade"), LEFT("Source"));
    SCOPED(catalogue) catalogue = {0};
    SCOPED(speed_table) speeds = {0};
    bool read =
        read_catalogue(&catalogue, NULL, 0, NULL, err) &&
        read_speeds(TYPICAL_SPEEDS, &(struct read_options){.catalogue = &catalogue}, &speeds, err);
    for (size_t i = 0; read && i < speeds.count; i++)
        add_speed(listing, &speeds.rows[i]);
    return read;
}

static bool list_llms(struct topic_listing *listing, struct error *err UNUSED)
{
    llm_listing(&listing->grid, &listing->json);
    return true;
}

static const struct topic {
    const char *name;
    bool (*list)(struct topic_listing *listing, struct error *err);
} topics[] = {
    {"policies", list_policies}, {"queues", list_queues},       {"devices", list_devices},
    {"formats", list_formats},   {"scenarios", list_scenarios}, {"systems", list_systems},
    {"speeds", list_speeds},     {"llms", list_llms},
};

static const char *topic_name_at(size_t index)
{
    return index < COUNT_OF(topics) ? topics[index].name : NULL;
}

static bool print_topic(const struct arguments *arguments, const struct topic *topic,
                        struct error *err)
{
    struct buffer text = {0};
    struct topic_listing listing = {.arguments = arguments, .grid.wraps = true, .json.out = &text};
    json_array(&listing.json, NULL);
    bool listed = topic->list(&listing, err);
    json_end(&listing.json);
    struct report report = {0};
    if (!listed || !argument_flag(arguments, "json"))
        buffer_clear(&text);
    if (listed && !argument_flag(arguments, "json"))
        report_table(&report, NULL, &listing.grid);
    console_result(&text);
    console_report(&report);
    grid_release(&listing.grid);
    return listed;
}

/* A file of data is named as the built-in scenarios name it: from their folder. */
static const struct asset *scenario_or_data(const char *name)
{
    SCOPED(buffer) path = {0};
    buffer_format(&path, "scenarios/%s", name);
    return starts_with(name, "data/") ? asset_find(path.text) : builtin_scenario(name);
}

static bool print_listing(const struct arguments *arguments, struct error *err)
{
    const char *what = arguments_operand(arguments, 0);
    const char *name = arguments_operand(arguments, 1);
    if (!what)
        return fail(err, "say what to list: policies, queues, devices, formats, scenarios, "
                         "systems, speeds or llms");
    if (name) {
        const struct asset *asset = same_text(what, "scenarios") ? scenario_or_data(name) : NULL;
        if (same_text(what, "speeds") && same_text(name, TYPICAL_SPEEDS))
            asset = asset_find(TYPICAL_SPEEDS_ASSET);
        if (!asset)
            return fail(err, "'%.80s' cannot be shown; name one of `packsim list scenarios`", name);
        fputs(asset->text, stdout);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (same_text(topics[i].name, what))
            return print_topic(arguments, &topics[i], err);
    return fail_unknown(&(struct argument){.text = what}, "list", topic_name_at, err);
}

static enum command_status list(const struct arguments *arguments, struct error *err)
{
    return print_listing(arguments, err) ? COMMAND_DONE : COMMAND_FAILED;
}

static const struct option_spec options[] = {
    {"catalogue", "FILE", "a table of further devices or MIG profiles to list",
     .traits = OPTION_PATH | OPTION_REPEATED},
    {"encoding", "NAME", "that of such a table, if it is not UTF-8", .traits = 0},
    {0},
};

static const struct example examples[] = {
    {"list policies", "the placement policies"},
    {"list scenarios demo >mine.yaml", "copy a built-in scenario, to edit it"},
    {"list scenarios data/slurm/jobs.txt", "print one of the guide's stand-in files"},
    {"list speeds typical >speeds.csv", "copy the typical speeds, to edit them"},
    {0},
};

const struct command command_list = {
    .name = "list",
    .summary = "What is built in?",
    .operands = "policies|queues|devices|formats|scenarios|systems|speeds|llms [NAME]",
    .most_operands = 2,
    .groups = OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = list,
};
