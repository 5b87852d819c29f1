/* A run's result as it is stored: summary.json, with the work counters if they were kept. */
#pragma once

#include "model/field.h"
#include "model/result.h"

enum work_place { WORK_NOWHERE, WORK_INSIDE, WORK_BESIDE /* in work.json */ };

/* A zeroed one is empty. */
struct baseline {
    struct metrics metrics;
    struct field *facts; /* `inputs` and `settings` by dotted name; a null has no value */
    size_t fact_count, fact_capacity;
    enum work_place work;
    struct arena arena;
};

/* The files of a stored result. Those that it lacks are NULL, bar the summary. */
struct baseline_paths {
    const char *summary, *work, *placements;
    const char *folder; /* if the summary is part of a result folder */
    bool incomplete;
};

/* `path` is a summary or a result folder, and need not exist. */
struct baseline_paths baseline_locate(const char *path, struct arena *arena);

/* Release it even after a failure. A later schema than ours is refused. */
bool baseline_read(const struct baseline_paths *paths, struct baseline *baseline,
                   struct error *err);

/* The result, as it would read back. */
bool baseline_of(const struct result *result, struct baseline *baseline, struct error *err);
void baseline_release(struct baseline *baseline);

/* summary.json; `with_work` adds the keys of work.json to it. */
void baseline_json(const struct result *result, bool with_work, struct buffer *out);
