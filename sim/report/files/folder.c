#include "report/files/folder.h"

#include "base/containers/keys.h"
#include "base/progress/progress.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIST ".packsim-files"
#define WORK ".packsim-unfinished"
#define DRAFT ".part"
#define EARLIER ".earlier"
#define JOURNAL ".journal"

static const char incomplete_text[] =
    "packsim was stopped while it replaced the results here, so some are missing.\n"
    "Run it again. Until then, the earlier files are in " WORK "/*" EARLIER ".\n";

struct folder {
    const char *path;
    struct input_paths inputs;
    int lock;
    bool created, has_journal;
    struct keys earlier; /* names of the results that were here */
    const char **owners; /* for each, the last file of its result, which tells the command */
    size_t owner_capacity;
    struct keys drafts;
    FILE *file;            /* the latest draft, while it is open */
    const char *file_name; /* of that */
    void (*write_first)(const void *context, const char *folder, struct buffer *out);
    const void *first_context;
    struct arena arena;
};

static const char *final_path(struct folder *folder, const char *name)
{
    return arena_format(&folder->arena, "%s%s%s", folder->path,
                        ends_with(folder->path, "/") ? "" : "/", name);
}

static const char *work_path(struct folder *folder, const char *name, const char *suffix)
{
    return arena_format(&folder->arena, "%s/" WORK "/%s%s", folder->path, name, suffix);
}

static bool exists(const char *path)
{
    struct stat found;
    return lstat(path, &found) == 0;
}

static bool is_plain_file(const char *path)
{
    struct stat found;
    return lstat(path, &found) == 0 && S_ISREG(found.st_mode);
}

/* A line is NAME for the latest result, and OWNER/NAME for what another command left. */
static void read_list(struct folder *folder)
{
    FILE *file = fopen(final_path(folder, LIST), "r");
    if (!file)
        return;
    char line[256];
    const char *latest = "";
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\r\n")] = '\0';
        size_t lead = strcspn(line, "/"), count = folder->earlier.count;
        const char *name = line[lead] ? &line[lead + 1] : line;
        latest = name == line ? arena_text(&folder->arena, line) : latest;
        if (line[0] && line[0] != '.' && name[0] != '.' && !strchr(name, '/') &&
            is_plain_file(final_path(folder, name)) &&
            keys_add_text(&folder->earlier, name) == count)
            APPEND(folder->owners, count, folder->owner_capacity,
                   name == line ? NULL : arena_text_n(&folder->arena, line, lead));
    }
    fclose(file);
    for (size_t i = 0; i < folder->earlier.count; i++)
        folder->owners[i] = folder->owners[i] ? folder->owners[i] : latest;
}

/* A result replaces all of the same command's, but of another's only the files of its own names. */
static bool is_outdated(const struct folder *folder, size_t earlier)
{
    const struct keys *drafts = &folder->drafts;
    return keys_find_text(drafts, folder->earlier.items[earlier]) != KEY_NONE ||
           (drafts->count && same_text(folder->owners[earlier], drafts->items[drafts->count - 1]));
}

static void release_list(struct folder *folder)
{
    keys_release(&folder->earlier);
    free((void *)folder->owners);
    arena_release(&folder->arena);
}

bool folder_lists(const char *path, const char *name)
{
    struct folder folder = {.path = path};
    read_list(&folder);
    bool listed = keys_find_text(&folder.earlier, name) != KEY_NONE;
    release_list(&folder);
    return listed;
}

void folder_latest(const char *path, struct keys *names)
{
    struct folder folder = {.path = path};
    read_list(&folder);
    for (size_t i = 0; i < folder.earlier.count; i++)
        if (same_text(folder.owners[i], folder.owners[folder.earlier.count - 1]))
            keys_add_text(names, folder.earlier.items[i]);
    release_list(&folder);
}

static void remove_work(struct folder *folder, const char *suffix)
{
    DIR *work = opendir(final_path(folder, WORK));
    if (!work)
        return;
    for (const struct dirent *entry; (entry = readdir(work));)
        if (ends_with(entry->d_name, suffix))
            unlink(work_path(folder, entry->d_name, ""));
    closedir(work);
}

static bool prepare(struct folder *folder, struct error *err)
{
    if (!folder->path[0])
        return fail(err, "the result folder has an empty name; give one, as in --out results");
    folder->created = !exists(folder->path);
    int lock = make_folders(folder->path) ? open(folder->path, O_RDONLY | O_CLOEXEC) : -1;
    if (lock < 0)
        return fail_to_write(err, folder->path);
    /* Some network disks have no locks, which is no reason to refuse them. */
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(lock);
        return fail_write(err, "%s: another packsim is writing here; wait, or use another folder",
                          folder->path);
    }

    struct stat work;
    const char *path = final_path(folder, WORK);
    if (lstat(path, &work) == 0 ? (errno = ENOTDIR, !S_ISDIR(work.st_mode)) : mkdir(path, 0777)) {
        fail_to_write(err, folder->path);
        close(lock);
        return false;
    }
    folder->lock = lock;
    remove_work(folder, DRAFT);
    read_list(folder);
    return true;
}

struct folder *folder_open(const char *path, struct input_paths inputs, struct error *err)
{
    struct folder *folder = allocate(1, sizeof *folder);
    *folder = (struct folder){.path = path, .inputs = inputs, .lock = -1};
    if (prepare(folder, err))
        return folder;
    folder_close(folder);
    return NULL;
}

FILE *folder_begin(struct folder *folder, const char *name, struct error *err)
{
    const char *path = final_path(folder, name);
    if (!check_not_input(path, folder->inputs, err))
        return NULL;
    if (exists(path) && keys_find_text(&folder->earlier, name) == KEY_NONE) {
        (void)fail_write(err,
                         "%s: is in the way, and is not from an earlier run into this folder; "
                         "move it, or use another folder",
                         path);
        return NULL;
    }
    uint32_t draft = keys_add_text(&folder->drafts, name);
    folder->file_name = folder->drafts.items[draft];
    progress_stage("Writing the results");
    folder->file = fopen(work_path(folder, name, DRAFT), "w");
    if (!folder->file)
        fail_to_write(err, path);
    return folder->file;
}

bool folder_end(struct folder *folder, struct error *err)
{
    int cause = errno;
    const char *path = final_path(folder, folder->file_name);
    FILE *file = folder->file;
    folder->file = NULL;
    errno = cause;
    return close_synced(file) || fail_to_write(err, path);
}

bool folder_write(struct folder *folder, const char *name, const struct buffer *text,
                  struct error *err)
{
    FILE *file = folder_begin(folder, name, err);
    if (!file)
        return false;
    fwrite(buffer_text(text), 1, text->length, file);
    return folder_end(folder, err);
}

void folder_defer(struct folder *folder, const char *name,
                  void (*write)(const void *context, const char *folder, struct buffer *out),
                  const void *context)
{
    ensure(!folder->drafts.count);
    keys_add_text(&folder->drafts, name);
    folder->write_first = write;
    folder->first_context = context;
}

static bool draft_deferred(struct folder *folder, struct error *err)
{
    SCOPED(buffer) text = {0};
    folder->write_first(folder->first_context, folder->path, &text);
    return folder_write(folder, folder->drafts.items[0], &text, err);
}

static bool draft_note(struct folder *folder, const char *name, const char *text)
{
    FILE *file = fopen(work_path(folder, name, DRAFT), "w");
    if (!file)
        return false;
    fputs(text, file);
    return close_synced(file);
}

static bool draft_list(struct folder *folder, const char *name, bool with_outdated)
{
    SCOPED(buffer) lines = {0};
    for (size_t i = 0; i < folder->earlier.count; i++)
        if (with_outdated || !is_outdated(folder, i))
            buffer_format(&lines, "%s/%s\n", folder->owners[i], folder->earlier.items[i]);
    for (size_t i = 0; i < folder->drafts.count; i++)
        buffer_format(&lines, "%s\n", folder->drafts.items[i]);
    return draft_note(folder, name, buffer_text(&lines));
}

/* While files move, the list names both results, so that the next run can tidy up after a kill. */
static bool draft_notes(struct folder *folder)
{
    return draft_list(folder, ".new", false) && draft_list(folder, ".both", true) &&
           draft_note(folder, ".incomplete", incomplete_text);
}

struct file_move {
    const char *from, *to;
};

/* Makes every move, or undoes those that it made. */
static bool move_all(const struct file_move *moves, size_t count)
{
    size_t done = 0;
    while (done < count && rename(moves[done].from, moves[done].to) == 0)
        done++;
    if (done == count)
        return true;
    int cause = errno;
    while (done-- > 0)
        if (rename(moves[done].to, moves[done].from) != 0)
            break; /* the first move, which marks the folder incomplete, then stands */
    errno = cause;
    return false;
}

static bool swap_results(struct folder *folder)
{
    struct file_move *moves = arena_allocate(
        &folder->arena, folder->earlier.count + folder->drafts.count + 2, sizeof *moves);
    const char *list = final_path(folder, LIST);
    const char *mark = final_path(folder, FOLDER_INCOMPLETE);
    size_t count = 0;
    moves[count++] = (struct file_move){work_path(folder, ".incomplete", DRAFT), mark};
    for (size_t i = folder->earlier.count; i-- > 0;) {
        const char *name = folder->earlier.items[i];
        if (is_outdated(folder, i) && exists(final_path(folder, name)) &&
            !is_input(final_path(folder, name), folder->inputs))
            moves[count++] =
                (struct file_move){final_path(folder, name), work_path(folder, name, EARLIER)};
    }
    for (size_t i = 0; i < folder->drafts.count; i++) {
        const char *name = folder->drafts.items[i];
        moves[count++] =
            (struct file_move){work_path(folder, name, DRAFT), final_path(folder, name)};
    }
    moves[count++] = (struct file_move){work_path(folder, ".new", DRAFT), list};
    return rename(work_path(folder, ".both", DRAFT), list) == 0 && move_all(moves, count) &&
           unlink(mark) == 0;
}

bool folder_commit(struct folder *folder, struct error *err)
{
    if (folder->write_first && !draft_deferred(folder, err))
        return false;
    if (!draft_notes(folder))
        return fail_to_write(err, folder->path);

    /* Ctrl-C waits for the few renames. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool swapped = swap_results(folder) || fail_to_write(err, folder->path);
    if (swapped) {
        fsync(folder->lock);
        remove_work(folder, DRAFT);
        remove_work(folder, EARLIER);
        if (folder->has_journal)
            remove_work(folder, JOURNAL);
        rmdir(final_path(folder, WORK));
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return swapped;
}

void folder_close(struct folder *folder)
{
    if (!folder)
        return;
    if (folder->file)
        fclose(folder->file);
    if (folder->lock >= 0) {
        remove_work(folder, DRAFT);
        rmdir(final_path(folder, WORK)); /* each of these only if it is empty */
        if (folder->created)
            rmdir(folder->path);
        close(folder->lock);
    }
    keys_release(&folder->drafts);
    release_list(folder);
    free(folder);
}

const char *folder_path(const struct folder *folder)
{
    return folder->path;
}

const char *folder_journal(struct folder *folder, const char *name)
{
    folder->has_journal = true;
    return work_path(folder, name, JOURNAL);
}

FILE *folder_scratch(struct folder *folder, struct error *err)
{
    const char *path = work_path(folder, ".scratch", DRAFT);
    FILE *file = fopen(path, "w+");
    if (file)
        unlink(path);
    else
        fail_to_write(err, folder->path);
    return file;
}
