#include "base/containers/keys.h"
#include "input/values/scan.h"
#include "report/files/json.h"
#include "session/plugins/exec.h"
#include "study/rerun/record.h"
#include "study/run/report/report.h"

/* These change no figure, but for the engine and a baseline, which the result itself has. */
bool option_is_recorded(const struct option_spec *option)
{
    return !(option->traits & (OPTION_COMMAND_LINE_ONLY | OPTION_SCENARIO_ONLY)) &&
           !text_among(option->name, "threads|no-plots|json|quiet|engine|baseline");
}

/* Absolute, and ending in a slash; "" if it cannot be found. */
static const char *real_folder(const char *path, struct arena *arena)
{
    FREED char *real = realpath(path, NULL);
    return real ? arena_format(arena, "%s%s", real, real[1] ? "/" : "") : "";
}

/* The length of the folder that both begin with, and of its slash. */
static size_t shared_folder(const char *a, const char *b)
{
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '/' ? i + 1 : length;
    return length;
}

struct recording {
    const struct arguments *arguments;
    struct option_set set;
    struct files_read files;
    const char *here, *project; /* the project is NULL if it is the root */
    bool as_typed;              /* relative paths stay so */
    struct json json;
    struct arena arena;
};

/* `here` has no links in it, so leading dots can be resolved without following those below. */
static const char *absolute(struct recording *record, const char *path)
{
    char *folder = arena_text(&record->arena, path[0] == '/' ? "" : record->here);
    for (; starts_with(path, "./") || starts_with(path, "../"); path = strchr(path, '/') + 1)
        if (path[1] == '.' && strlen(folder) > 1)
            cut_last_folder(folder);
    return arena_format(&record->arena, "%s%s", folder, path);
}

static const struct argument *typed(const struct recording *record,
                                    const struct option_spec *option, size_t index)
{
    const struct argument *value = argument_at(record->arguments, option->name, index);
    return value && value->source == FROM_COMMAND_LINE && option_is_recorded(option) ? value : NULL;
}

static bool mentions_relative_file(const struct recording *record, const char *text)
{
    for (size_t i = 0; i < record->files.count; i++) {
        const struct file_read *file = &record->files.items[i];
        if (file->digest && file->path[0] != '/' && strstr(text, base_name(file->path)))
            return true;
    }
    return starts_with(text, EXEC_POLICY ":");
}

/* Results name a file by its folder too if it shares its name, or is an LLM's config.json. And a
 * path within a longer value, such as a command, cannot safely be spelt anew. */
static bool spelling_matters(const struct recording *record)
{
    SCOPED(keys) names = {0};
    keys_add_text(&names, "config.json");
    for (size_t i = 0; i < record->files.count; i++)
        if (keys_add_text(&names, base_name(record->files.items[i].path)) <= i)
            return true;
    const struct option_spec *option;
    const struct argument *value;
    for (size_t i = 0; (option = option_set_at(record->set, i)); i++)
        for (size_t j = 0; !(option->traits & OPTION_PATH) && (value = typed(record, option, j));
             j++)
            if (mentions_relative_file(record, value->text))
                return true;
    return false;
}

/* Does anything depend on the directory in which the command was given? */
static bool has_relative_path(const struct recording *record)
{
    const struct argument *policy;
    for (size_t i = 0; (policy = argument_at(record->arguments, "policy", i)); i++)
        if (policy->source == FROM_COMMAND_LINE && starts_with(policy->text, EXEC_POLICY ":"))
            return true;
    for (size_t i = 0; i < record->files.count; i++)
        if (record->files.items[i].digest && record->files.items[i].path[0] != '/')
            return true;
    return false;
}

/* It holds the result, every file with a relative path, and the nearest of the others. */
static const char *find_project(struct recording *record, const char *folder)
{
    const char *result = real_folder(folder, &record->arena);
    bool with_here = record->as_typed && has_relative_path(record);
    size_t most = with_here ? shared_folder(result, record->here) : 0;
    size_t least = with_here ? most : SIZE_MAX;
    for (size_t i = 0; i < record->files.count; i++) {
        const struct file_read *file = &record->files.items[i];
        size_t shared = file->digest ? shared_folder(result, absolute(record, file->path)) : 0;
        most = MAX(most, shared);
        if (file->digest && file->path[0] != '/' && !record->as_typed)
            least = MIN(least, shared);
    }
    return MIN(least, most) > 1 ? arena_text_n(&record->arena, result, MIN(least, most)) : NULL;
}

/* An absolute path may stand anywhere in a value, as in conf=PATH or in a command. */
static void add_text(struct recording *record, const char *key, const char *text)
{
    SCOPED(buffer) out = {0};
    const char *project = record->project;
    for (const char *at = text; at && *at;) {
        bool begins =
            project && (at == text || strchr("=: '\"", at[-1])) && starts_with(at, project);
        buffer_add_n(&out, begins ? PROJECT : at, begins ? strlen(PROJECT) : 1);
        at += begins ? strlen(project) : 1;
    }
    json_text(&record->json, key, out.text);
}

/* Of a file that was read, or a folder above one. Any other text is the name of something built in.
 */
static void add_path(struct recording *record, const char *key, const char *path)
{
    bool was_read = false;
    for (size_t i = 0; path && !was_read && !record->as_typed && i < record->files.count; i++) {
        const struct file_read *file = &record->files.items[i];
        was_read = file->digest && starts_with(file->path, path) &&
                   (ends_with(path, "/") || strchr("/", file->path[strlen(path)]));
    }
    add_text(record, key, was_read ? absolute(record, path) : path);
}

static void add_directory(struct recording *record)
{
    if (!has_relative_path(record) || same_text(record->here, record->project)) {
        json_text(&record->json, "directory", NULL);
        return;
    }
    SCOPED(buffer) path = {0};
    size_t shared = record->project ? shared_folder(record->project, record->here) : 0;
    buffer_add(&path, record->project ? PROJECT : "");
    for (size_t i = shared; record->project && record->project[i]; i++)
        buffer_add(&path, record->project[i] == '/' ? "../" : "");
    buffer_add(&path, record->here + shared);
    json_text(&record->json, "directory", path.text);
}

static void add_options(struct recording *record)
{
    const struct option_spec *option;
    const struct argument *value;
    json_object(&record->json, "options");
    for (size_t i = 0; (option = option_set_at(record->set, i)); i++) {
        if (!typed(record, option, 0))
            continue;
        json_array(&record->json, option->name);
        for (size_t j = 0; (value = typed(record, option, j)); j++)
            (option->traits & OPTION_PATH ? add_path : add_text)(record, NULL, value->text);
        json_end(&record->json);
    }
    json_end(&record->json);
}

/* In an order that does not depend on how their paths were typed. */
static void add_inputs(struct recording *record)
{
    struct json *json = &record->json;
    struct files_read *files = &record->files;
    for (size_t i = 0; !record->as_typed && i < files->count; i++)
        if (files->items[i].digest)
            files->items[i].path = absolute(record, files->items[i].path);
    files_read_sort(files);
    json_array(json, "inputs");
    for (size_t i = 0; i < files->count; i++) {
        json_object(json, NULL);
        add_text(record, "file", files->items[i].path);
        json_text(json, "digest", files->items[i].digest);
        json_end(json);
    }
    json_end(json);
}

void record_write(const struct arguments *arguments, const char *folder, struct buffer *out)
{
    struct recording record = {
        .arguments = arguments, .set = arguments_options(arguments), .json.out = out};
    record.files = files_read_list(&record.arena);
    record.here = real_folder(".", &record.arena);
    record.as_typed = spelling_matters(&record);
    record.project = find_project(&record, folder);
    json_object(&record.json, NULL);
    json_integer(&record.json, "schema", RESULT_SCHEMA);
    json_text(&record.json, "version", PS_VERSION);
    json_text(&record.json, "command", record.set.name);
    add_directory(&record);
    add_path(&record, "scenario", arguments_operand(arguments, 0));
    add_options(&record);
    add_inputs(&record);
    json_end(&record.json);
    arena_release(&record.arena);
}
