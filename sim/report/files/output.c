#include "report/files/output.h"

#include "base/progress/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAFT_TRIES = 100 };

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_input(const char *path, struct input_paths inputs)
{
    struct stat file, input;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    for (size_t i = 0; i < inputs.count; i++) {
        const char *name = inputs.items[i];
        if (!name)
            continue;
        int status = same_text(name, "-") ? fstat(STDIN_FILENO, &input) : stat(name, &input);
        if (status == 0 && same_file(&file, &input))
            return true;
    }
    return false;
}

bool check_not_input(const char *path, struct input_paths inputs, struct error *err)
{
    return !is_input(path, inputs) ||
           fail(err, "%s: is an input, and a result would overwrite it; write somewhere else",
                path);
}

bool fail_to_write(struct error *err, const char *path)
{
    int cause = errno;
    bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    return fail_write(err, "%s: cannot write: %s; %s", path, strerror(cause),
                      full ? "free some space or write somewhere else"
                           : "check the path and its permissions");
}

static bool make_folder(const char *path)
{
    struct stat found;
    if (stat(path, &found) != 0)
        return mkdir(path, 0777) == 0 || errno == EEXIST;
    errno = ENOTDIR;
    return S_ISDIR(found.st_mode);
}

static bool make_parents(const char *path)
{
    char *copy = duplicate_text(path);
    bool made = true;
    for (char *at = copy; made && *at; at++) {
        if (*at != '/' || at == copy)
            continue;
        *at = '\0';
        made = make_folder(copy);
        *at = '/';
    }
    int cause = errno;
    free(copy);
    errno = cause;
    return made;
}

bool make_folders(const char *path)
{
    return make_parents(path) && make_folder(path);
}

bool close_synced(FILE *file)
{
    int cause = 0;
    if (fflush(file) != 0 || ferror(file))
        cause = errno ? errno : EIO;
    /* A network disk may say only now that it is full. Pipes and terminals cannot be synced. */
    else if (fsync(fileno(file)) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT))
        cause = errno;
    if (fclose(file) != 0 && !cause)
        cause = errno;
    errno = cause;
    return cause == 0;
}

/* /dev/stdout may lead to a regular file, which must be added to rather than replaced. */
static int standard_stream_of(const struct stat *file)
{
    struct stat stream;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && same_file(file, &stream))
            return descriptor;
    return -1;
}

static int open_draft(struct output *output, const struct stat *earlier)
{
    output->target = earlier ? realpath(output->path, NULL) : duplicate_text(output->path);
    if (!output->target || !make_parents(output->target))
        return -1;
    if (earlier && access(output->target, W_OK) != 0)
        return -1;

    struct buffer draft = {0};
    int folder_length = (int)(base_name(output->target) - output->target);
    for (int try = 0; try < DRAFT_TRIES; try++) {
        buffer_clear(&draft);
        buffer_format(&draft, "%.*s.packsim-%ld-%d.part", folder_length, output->target,
                      (long)getpid(), try);
        int descriptor = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            if (earlier)
                fchmod(descriptor, earlier->st_mode & 0777);
            output->draft = draft.text;
            return descriptor;
        }
        if (errno != EEXIST)
            break;
    }
    buffer_release(&draft);
    return -1;
}

static int open_descriptor(struct output *output)
{
    struct stat earlier;
    if (stat(output->path, &earlier) != 0)
        return open_draft(output, NULL);
    int stream = standard_stream_of(&earlier);
    if (stream >= 0) {
        fflush(stdout);
        return dup(stream);
    }
    return S_ISREG(earlier.st_mode) ? open_draft(output, &earlier)
                                    : open(output->path, O_WRONLY | O_CLOEXEC);
}

bool output_open(struct output *output, const char *path, struct input_paths inputs,
                 struct error *err)
{
    *output = (struct output){.path = path};
    if (!check_not_input(path, inputs, err))
        return false;
    int descriptor = open_descriptor(output);
    /* A device or a pipe may lead to the terminal. */
    if (output->draft)
        progress_stage("Writing");
    else
        progress_pause();
    output->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (output->file)
        return true;
    fail_to_write(err, path);
    output_abandon(output);
    return false;
}

bool output_finish(struct output *output, struct error *err)
{
    bool whole = close_synced(output->file) &&
                 (!output->draft || rename(output->draft, output->target) == 0);
    output->file = NULL;
    if (whole) {
        free(output->draft);
        output->draft = NULL;
    } else {
        fail_to_write(err, output->path);
    }
    output_abandon(output);
    return whole;
}

void output_abandon(struct output *output)
{
    if (output->file)
        fclose(output->file);
    if (output->draft)
        unlink(output->draft);
    FREE_ALL(output->draft, output->target);
    *output = (struct output){0};
}

bool output_write(const char *path, const struct buffer *text, struct input_paths inputs,
                  struct error *err)
{
    struct output output;
    if (!output_open(&output, path, inputs, err))
        return false;
    fwrite(buffer_text(text), 1, text->length, output.file);
    return output_finish(&output, err);
}
