#include "input/io/files_read.h"

#include "base/containers/keys.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct listed_file {
    struct file_read read; /* with no path once forgotten */
    bool may_be_written;
    time_t changed;
};

static struct {
    bool wanted;
    struct keys paths;
    struct listed_file *files; /* by number in `paths` */
    size_t count, capacity;
} list;

bool digest_file(const char *path, uint64_t *digest)
{
    /* Opening a pipe could wait for ever, and reading it would use it up. */
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    char block[8192];
    size_t length;
    do {
        length = fread(block, 1, sizeof block, file);
        *digest = hash_bytes(*digest, block, length);
    } while (length == sizeof block);
    bool whole = !ferror(file);
    fclose(file);
    return whole;
}

const char *file_digest_text(const char *path, struct arena *arena)
{
    uint64_t digest = 0;
    return digest_file(path, &digest) ? arena_format(arena, "%016" PRIx64, digest) : NULL;
}

void files_read_begin(bool wanted)
{
    keys_release(&list.paths);
    free(list.files);
    memset(&list, 0, sizeof list);
    list.wanted = wanted;
}

static time_t last_change(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtime : 0;
}

static void add(const char *path, bool may_be_written)
{
    if (!list.wanted)
        return;
    pthread_mutex_lock(&lock);
    if (keys_add_text(&list.paths, path) == list.count)
        APPEND(list.files, list.count, list.capacity,
               (struct listed_file){
                   {list.paths.items[list.count], file_digest_text(path, &list.paths.arena)},
                   may_be_written,
                   last_change(path)});
    pthread_mutex_unlock(&lock);
}

void files_read_add(const char *path)
{
    add(path, false);
}

void files_read_add_unless_written(const char *path)
{
    add(path, true);
}

static bool was_written(const struct listed_file *file, struct arena *arena)
{
    return file->may_be_written &&
           (last_change(file->read.path) != file->changed ||
            !same_text(file_digest_text(file->read.path, arena), file->read.digest));
}

void files_read_forget(const char *path)
{
    uint32_t index = path ? keys_find_text(&list.paths, path) : KEY_NONE;
    if (index != KEY_NONE)
        list.files[index].read.path = NULL;
}

static int by_path(const void *left, const void *right)
{
    const struct file_read *a = left, *b = right;
    return strcmp(a->path, b->path);
}

struct files_read files_read_list(struct arena *arena)
{
    struct files_read copy = {.items = arena_allocate(arena, list.count + 1, sizeof *copy.items)};
    for (size_t i = 0; i < list.count; i++) {
        const struct file_read *file = &list.files[i].read;
        if (file->path && !was_written(&list.files[i], arena))
            copy.items[copy.count++] =
                (struct file_read){arena_text(arena, file->path), arena_text(arena, file->digest)};
    }
    return copy;
}

void files_read_sort(struct files_read *files)
{
    qsort(files->items, files->count, sizeof *files->items, by_path);
}
