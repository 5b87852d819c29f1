#include "input/values/scan.h"
#include "report/files/json.h"
#include "session/plugins/exec.h"
#include "study/rerun/record.h"
#include "study/run/report/report.h"

/* These change no figure. The engine changes the counters of work.json, which names it. */
bool option_is_recorded(const struct option_spec *option)
{
    return !(option->traits & (OPTION_COMMAND_LINE_ONLY | OPTION_SCENARIO_ONLY)) &&
           !text_among(option->name, "threads|no-plots|json|quiet|engine");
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

static bool needs_directory(const struct arguments *arguments, struct files_read files)
{
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i].digest && files.items[i].path[0] != '/')
            return true;
    const struct argument *policy;
    for (size_t i = 0; (policy = argument_at(arguments, "policy", i)); i++)
        if (policy->source == FROM_COMMAND_LINE && starts_with(policy->text, EXEC_POLICY ":"))
            return true;
    return false;
}

/* NULL if the result shares no folder but the root with its inputs. */
static const char *find_project(const char *folder, const char *directory, struct files_read files,
                                struct arena *arena)
{
    const char *result = real_folder(folder, arena);
    size_t length = directory ? shared_folder(result, directory) : 0;
    for (size_t i = 0; !directory && i < files.count; i++)
        length = MAX(length, shared_folder(result, files.items[i].path));
    return length > 1 ? arena_text_n(arena, result, length) : NULL;
}

/* A path may stand anywhere in a value, as in conf=PATH or in a command. */
static void add_text(struct json *json, const char *key, const char *text, const char *project)
{
    SCOPED(buffer) out = {0};
    for (const char *at = text; at && *at;) {
        bool begins =
            project && (at == text || strchr("=: '\"", at[-1])) && starts_with(at, project);
        buffer_add_n(&out, begins ? PROJECT : at, begins ? strlen(PROJECT) : 1);
        at += begins ? strlen(project) : 1;
    }
    json_text(json, key, out.text);
}

static void add_options(struct json *json, const struct arguments *arguments, struct option_set set,
                        const char *project)
{
    const struct option_spec *option;
    json_object(json, "options");
    for (size_t i = 0; (option = option_set_at(set, i)); i++) {
        const struct argument *value = argument_at(arguments, option->name, 0);
        if (!value || value->source != FROM_COMMAND_LINE || !option_is_recorded(option))
            continue;
        json_array(json, option->name);
        for (size_t j = 0; (value = argument_at(arguments, option->name, j)); j++)
            if (value->source == FROM_COMMAND_LINE)
                add_text(json, NULL, value->text, project);
        json_end(json);
    }
    json_end(json);
}

void record_write(const struct arguments *arguments, struct option_set set, const char *folder,
                  struct buffer *out)
{
    SCOPED(arena) arena = {0};
    struct files_read files = files_read_list(&arena);
    const char *directory = needs_directory(arguments, files) ? real_folder(".", &arena) : NULL;
    const char *project = find_project(folder, directory, files, &arena);
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_text(&json, "version", PS_VERSION);
    json_text(&json, "command", set.name);
    add_text(&json, "directory", directory, project);
    add_text(&json, "scenario", arguments_operand(arguments, 0), project);
    add_options(&json, arguments, set, project);
    json_array(&json, "inputs");
    for (size_t i = 0; i < files.count; i++) {
        json_object(&json, NULL);
        add_text(&json, "file", files.items[i].path, project);
        json_text(&json, "digest", files.items[i].digest);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
