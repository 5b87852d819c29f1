/* A run's result as it is stored: summary.json, with the work counters if they were kept, and
 * under --seeds the figures of each seed. */
#pragma once

#include "model/field.h"
#include "model/result.h"

enum work_place { WORK_NOWHERE, WORK_INSIDE, WORK_BESIDE /* in work.json */ };

enum { MAX_CHECK_SEEDS = 1000 };

#define SEEDS_FILE "seeds.json" /* where a result folder has them */

struct seed_run {
    uint64_t seed;
    double gap_scale; /* what --load came to, as in the settings */
    int64_t steady_jobs;
    struct metrics metrics;
};

/* A zeroed one is empty. */
struct baseline {
    struct metrics metrics; /* of the summary, which is of the first seed */
    struct seed_run only;   /* the same as a run, which borrows them */
    struct seed_run *seeds; /* none without --seeds */
    size_t seed_count;
    struct field *facts; /* `inputs` and `settings` by dotted name; a null has no value */
    size_t fact_count, fact_capacity;
    enum work_place work;
    struct arena arena;
};

/* The files of a stored result. Those that it lacks are NULL, bar the summary. */
struct baseline_paths {
    const char *summary, *work, *placements, *seeds;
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

struct seed_run seed_run_of(const struct result *result); /* its metrics are the caller's */

static inline size_t baseline_runs(const struct baseline *baseline)
{
    return MAX(baseline->seed_count, 1);
}

static inline const struct seed_run *baseline_run(const struct baseline *baseline, size_t index)
{
    return baseline->seed_count ? &baseline->seeds[index] : &baseline->only;
}

/* Each gives NULL if there is none. */
const struct seed_run *baseline_find_seed(const struct baseline *baseline, uint64_t seed);
const struct field *baseline_find_fact(const struct baseline *baseline, const char *name);
const char *baseline_fact(const struct baseline *baseline, const char *name);

void baseline_seeds_json(const struct baseline *baseline, struct buffer *out); /* SEEDS_FILE */

/* summary.json; `with_work` adds the keys of work.json to it, and `seeded` those of its seeds. */
void baseline_json(const struct result *result, bool with_work, const struct baseline *seeded,
                   struct buffer *out);
