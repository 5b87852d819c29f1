#include "report/files/folder.h"
#include "study/rerun/record.h"
#include "study/run/report/report.h"

#include <sys/stat.h>

#define DAMAGED "; restore the file, or make the result again"

const char *file_in(const char *folder, const char *name, struct arena *arena)
{
    return arena_format(arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

void cut_last_folder(char *path)
{
    path[strlen(path) - 1] = '\0';
    path[base_name(path) - path] = '\0';
}

bool is_file(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISREG(found.st_mode);
}

bool read_json(const char *path, struct arena *arena, const struct value **root, struct error *err)
{
    struct stream *stream = stream_open(path, NULL, err);
    bool read = stream && document_read(stream, arena, root, err);
    stream_close(stream);
    return read;
}

void record_add_option(struct rerun_record *record, const char *name, const char *value)
{
    APPEND(record->options, record->option_count, record->option_capacity,
           (struct field){name, value});
}

static struct origin origin_of(const struct rerun_record *record, const struct value *value)
{
    return (struct origin){record->path, value->line};
}

/* A value of the kind, which is text of some length if it is text; or where that is allowed, null.
 */
static bool get(const struct rerun_record *record, const struct value *map, const char *key,
                enum value_kind kind, bool may_be_null, const struct value **value,
                struct error *err)
{
    static const char *const kinds[] = {
        [VALUE_TEXT] = "text", [VALUE_LIST] = "a list", [VALUE_MAP] = "a map"};
    *value = value_get(map, key);
    if (!*value)
        return fail_at(err, origin_of(record, map), key, "is missing" DAMAGED);
    if ((*value)->kind == kind ? kind != VALUE_TEXT || *(*value)->text
                               : may_be_null && (*value)->kind == VALUE_NULL)
        return true;
    return fail_at(err, origin_of(record, *value), key, "should be %s" DAMAGED, kinds[kind]);
}

static bool get_text(const struct rerun_record *record, const struct value *map, const char *key,
                     bool may_be_null, const char **text, struct error *err)
{
    const struct value *value;
    if (!get(record, map, key, VALUE_TEXT, may_be_null, &value, err))
        return false;
    *text = value->text;
    return true;
}

static bool check_count(const struct rerun_record *record, const struct value *value, size_t count,
                        struct error *err)
{
    return count < MAX_RECORDED ||
           fail_at(err, origin_of(record, value), NULL,
                   "has more than the limit of %d files, or values of options", MAX_RECORDED);
}

static bool read_options(struct rerun_record *record, const struct value *root, struct error *err)
{
    const struct value *options;
    if (!get(record, root, "options", VALUE_MAP, false, &options, err))
        return false;
    for (const struct value *option = options->first; option; option = option->next) {
        const struct value *item = option->kind == VALUE_LIST ? option->first : NULL;
        do {
            if (!item || !item->text)
                return fail_at(err, origin_of(record, option), option->key,
                               "should be a list of texts" DAMAGED);
            if (!check_count(record, item, record->option_count, err))
                return false;
            record_add_option(record, option->key, item->text);
        } while ((item = item->next));
    }
    return true;
}

static bool read_inputs(struct rerun_record *record, const struct value *root, struct error *err)
{
    const struct value *inputs;
    if (!get(record, root, "inputs", VALUE_LIST, false, &inputs, err))
        return false;
    for (const struct value *input = inputs->first; input; input = input->next) {
        struct file_read file;
        if (!get_text(record, input, "file", false, &file.path, err) ||
            !get_text(record, input, "digest", true, &file.digest, err) ||
            !check_count(record, input, record->input_count, err))
            return false;
        APPEND(record->inputs, record->input_count, record->input_capacity, file);
    }
    return true;
}

static bool read_keys(struct rerun_record *record, const struct value *root, struct error *err)
{
    const char *schema;
    if (!get_text(record, root, "schema", false, &schema, err) ||
        !get_text(record, root, "version", false, &record->version, err))
        return false;
    if (strtol(schema, NULL, 10) > RESULT_SCHEMA)
        return fail_at(err, origin_of(record, root), "schema",
                       "%.20s is from packsim %.40s, and this one reads up to %d; upgrade packsim",
                       schema, record->version, RESULT_SCHEMA);
    return get_text(record, root, "command", false, &record->command, err) &&
           get_text(record, root, "directory", true, &record->directory, err) &&
           get_text(record, root, "scenario", true, &record->scenario, err) &&
           read_options(record, root, err) && read_inputs(record, root, err);
}

/* The work counters are the engine's own. */
static bool read_engine(struct rerun_record *record, const char *folder, struct error *err)
{
    const char *path = file_in(folder, "work.json", &record->arena);
    const struct value *work = NULL;
    if (is_file(path) && !read_json(path, &record->arena, &work, err))
        return false;
    record->engine = value_text(work, "engine");
    return true;
}

bool record_read(struct rerun_record *record, const char *folder, struct error *err)
{
    struct origin origin = {.file = folder};
    struct stat found;
    *record = (struct rerun_record){0};
    if (stat(folder, &found) != 0 || !S_ISDIR(found.st_mode))
        return fail_at(err, origin, NULL, "is not a folder; give one that --out wrote");
    if (is_file(file_in(folder, FOLDER_INCOMPLETE, &record->arena)))
        return fail_at(err, origin, NULL,
                       "is incomplete (see " FOLDER_INCOMPLETE "); make the result again");
    const struct value *root;
    record->path = file_in(folder, RECORD_FILE, &record->arena);
    bool read = is_file(record->path) ? read_json(record->path, &record->arena, &root, err) &&
                                            read_keys(record, root, err)
                                      : record_of_release_1(record, folder, err);
    return read && read_engine(record, folder, err);
}

void record_release(struct rerun_record *record)
{
    FREE_ALL(record->options, record->inputs);
    arena_release(&record->arena);
    *record = (struct rerun_record){0};
}
