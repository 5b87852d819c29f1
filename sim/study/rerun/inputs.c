/* Finding the files that a result was made from, and telling whether they have changed. */
#include "report/files/folder.h"
#include "study/rerun/rerun.h"

#include <errno.h>

enum { MAX_NAMED = 5 };

static const char *expand(const char *text, const char *project, struct arena *arena)
{
    SCOPED(buffer) out = {0};
    for (const char *mark; (mark = strstr(text, PROJECT)); text = mark + strlen(PROJECT))
        buffer_format(&out, "%.*s%s", (int)(mark - text), text, project);
    buffer_add(&out, text);
    return arena_text(arena, buffer_text(&out));
}

const char *rerun_expand(struct rerun *rerun, const char *text)
{
    return text ? expand(text, rerun->project, &rerun->arena) : NULL;
}

/* From the root, or from PROJECT. */
static const char *whole_path(const struct rerun_record *record, size_t input, struct arena *arena)
{
    const char *path = record->inputs[input].path;
    bool is_whole = path[0] == '/' || starts_with(path, PROJECT);
    return is_whole ? path : file_in(record->directory ? record->directory : PROJECT, path, arena);
}

/* A result's own files, such as a plan's cluster.csv, may have the names of its inputs. */
static size_t inputs_in(const struct rerun_record *record, const char *project, bool is_result)
{
    size_t found = 0;
    for (size_t i = 0; i < record->input_count; i++) {
        SCOPED(arena) arena = {0};
        const char *path = whole_path(record, i, &arena);
        found += starts_with(path, PROJECT) && is_file(expand(path, project, &arena)) &&
                 !(is_result && folder_lists(project, path + strlen(PROJECT)));
    }
    return found;
}

/* Of `start` and the folders above it, the nearest that has the most inputs; NULL if none has any.
 */
static const char *search_upwards(struct rerun *rerun, const char *start)
{
    FREED char *real = realpath(start, NULL);
    char *folder = arena_text(&rerun->arena, file_in(real ? real : "/", "", &rerun->arena));
    const char *best = NULL;
    size_t most = 0;
    for (bool is_start = true; *folder; is_start = false) {
        size_t found = inputs_in(&rerun->record, folder, is_start);
        if (found > most)
            best = arena_text(&rerun->arena, folder);
        most = MAX(found, most);
        cut_last_folder(folder);
    }
    return best;
}

static bool find_project(struct rerun *rerun, const char *given, struct error *err)
{
    if (!given) {
        rerun->project = search_upwards(rerun, rerun->folder);
        rerun->project = rerun->project ? rerun->project : search_upwards(rerun, ".");
        if (rerun->project)
            return true;
    }
    FREED char *real = realpath(given ? given : file_in(rerun->folder, "..", &rerun->arena), NULL);
    if (!real)
        return fail(err, "--project: %.500s: %s", given ? given : rerun->folder, strerror(errno));
    rerun->project = file_in(real, "", &rerun->arena);
    return true;
}

static const char *input_name(const struct rerun_record *record, size_t input)
{
    const char *path = record->inputs[input].path;
    path += starts_with(path, PROJECT) ? strlen(PROJECT) : 0;
    return starts_with(path, "./") ? path + 2 : path;
}

bool rerun_find_inputs(struct rerun *rerun, const char *project, struct error *err)
{
    const struct rerun_record *record = &rerun->record;
    if (!find_project(rerun, project, err))
        return false;
    SCOPED(buffer) names = {0};
    size_t missing = 0;
    for (size_t i = 0; i < record->input_count; i++) {
        const struct file_read *input = &record->inputs[i];
        if (record->version && !input->digest)
            return fail(err,
                        "%s: was made from %.300s, which cannot be read again; save that input as "
                        "a file, and make the result from it",
                        rerun->folder,
                        same_text(input->path, "-") ? "standard input" : input->path);
        const char *path = rerun_expand(rerun, whole_path(record, i, &rerun->arena));
        const char *digest = file_digest_text(path, &rerun->arena);
        if (!digest && missing++ < MAX_NAMED)
            buffer_format(&names, "%s%s", names.length ? ", " : "", path);
        else if (input->digest && !same_text(digest, input->digest))
            keys_add_text(&rerun->changed, input_name(record, i));
    }
    return !missing ||
           fail(err,
                "%s: %s missing or unreadable: %.700s%s; put %s back, or give the folder that held "
                "both the inputs and the result with --project DIR",
                rerun->folder, missing == 1 ? "an input is" : "inputs are", names.text,
                missing > MAX_NAMED ? " and more" : "", missing == 1 ? "it" : "them");
}

void rerun_note_other_inputs(struct rerun *rerun)
{
    SCOPED(keys) recorded = {0};
    for (size_t i = 0; i < rerun->record.input_count; i++) {
        const struct file_read *input = &rerun->record.inputs[i];
        keys_add_text(&recorded, rerun_expand(rerun, input->path));
        if (input->digest)
            keys_add_text(&recorded, input->digest);
    }
    struct files_read read = files_read_list(&rerun->arena);
    files_read_sort(&read);
    for (const struct file_read *file = read.items; file < read.items + read.count; file++)
        if (rerun->record.version && keys_find_text(&recorded, file->path) == KEY_NONE &&
            (!file->digest || keys_find_text(&recorded, file->digest) == KEY_NONE))
            keys_add_text(&rerun->changed, file->path);
}
