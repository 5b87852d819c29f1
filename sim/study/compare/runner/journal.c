#include "study/compare/runner/journal.h"

#include "report/files/output.h"

#include <sys/stat.h>
#include <unistd.h>

struct journal_frame {
    uint64_t length, checksum;
};

/* Returns how many bytes were sound. */
static uint64_t read_runs(struct journal *journal, uint64_t size, struct run_log *records)
{
    uint64_t sound = 0;
    char *packed = NULL;
    size_t capacity = 0;
    struct journal_frame frame;
    while (size - sound > sizeof frame && fread(&frame, sizeof frame, 1, journal->file) == 1 &&
           frame.length <= size - sound - sizeof frame) {
        size_t length = (size_t)frame.length;
        packed = grow_array(packed, &capacity, length + 1, 1);
        if (fread(packed, 1, length, journal->file) != length ||
            hash_bytes(journal->fingerprint, packed, length) != frame.checksum ||
            !run_log_add(records, packed, length))
            break;
        sound += sizeof frame + length;
    }
    free(packed);
    return sound;
}

bool journal_open(struct journal *journal, struct run_log *records, struct error *err)
{
    struct stat status;
    journal->file = fopen(journal->path, "a+b");
    if (!journal->file || fstat(fileno(journal->file), &status) != 0 ||
        fseeko(journal->file, 0, SEEK_SET) != 0)
        return fail_to_write(err, journal->path);
    uint64_t sound = read_runs(journal, (uint64_t)status.st_size, records);
    if (ftruncate(fileno(journal->file), (off_t)sound) != 0 ||
        fseeko(journal->file, (off_t)sound, SEEK_SET) != 0)
        return fail_to_write(err, journal->path);
    return true;
}

bool journal_add(struct journal *journal, const char *packed, size_t length, struct error *err)
{
    struct journal_frame frame = {length, hash_bytes(journal->fingerprint, packed, length)};
    return (fwrite(&frame, sizeof frame, 1, journal->file) == 1 &&
            fwrite(packed, 1, length, journal->file) == length && fflush(journal->file) == 0) ||
           fail_to_write(err, journal->path);
}

void journal_close(struct journal *journal)
{
    if (!journal->file)
        return;
    if (ftello(journal->file) == 0)
        unlink(journal->path);
    fclose(journal->file);
    journal->file = NULL;
}
