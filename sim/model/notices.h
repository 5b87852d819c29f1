/* What the user should know that is not an error: assumptions, doubts and things left out. */
#pragma once

#include "base/base.h"

struct notice {
    const char *code; /* a literal in CamelCase: "PartialDiscovery", "Assumption" */
    char *message;    /* one line; names files by base name, as it enters summary.json */
};

/* A zeroed list is empty. */
struct notices {
    struct notice *items;
    size_t count, capacity;
};

/* A repeat of an earlier notice is not added. Past 20 with one code, a last one says that there
 * are more, so count what may recur and report it once. */
void notices_add(struct notices *notices, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Adds nothing for a count of 0, which is the first argument of the format. */
#define NOTICE_COUNT(notices, code, count, format)                                                 \
    ((count) ? notices_add(notices, code, format, count) : (void)0)
void notices_add_all(struct notices *notices, const struct notices *more);
const struct notice *notices_find(const struct notices *notices, const char *code); /* or NULL */
void notices_release(struct notices *notices);
