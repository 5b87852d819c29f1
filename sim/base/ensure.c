#include "base/ensure.h"

#include "base/progress/progress.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

void ensure_failed(const char *condition, const char *file, int line)
{
    progress_abandon();
    fprintf(stderr,
            "packsim: broken invariant: %s (%s:%d); this is a bug, so please report it with the "
            "command\n",
            condition, file, line);
    abort();
}

bool ensure_thoroughly(void)
{
    return same_text(getenv("PACKSIM_CHECK"), "thorough");
}
