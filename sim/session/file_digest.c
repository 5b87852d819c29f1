#include "base/containers/keys.h"
#include "session/load.h"

#include <errno.h>
#include <sys/stat.h>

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
