/* Did a change make things worse? One result, judged against another by limits. */
#pragma once

#include "input/io/stream.h"
#include "study/check/noise.h"

/* Where two runs first placed a job differently. */
struct divergence {
    size_t jobs;                /* that differ in node, device, slot, sharing class or start */
    const char *job;            /* the first in time, then in file order; NULL if there is none */
    const char *before, *after; /* in words */
};

/* Reads two placements.csv files, matching jobs by name. Texts go into `arena`. */
bool divergence_find(struct stream *before, struct stream *after, struct arena *arena,
                     struct divergence *divergence, struct error *err);

/* What became of --load, where the cluster is not the baseline's. */
enum load_use { LOAD_ALIKE, LOAD_HELD /* at the baseline's arrivals */, LOAD_RESCALED };

/* An input or a setting. A side that lacks it is NULL. */
struct changed_fact {
    const char *name, *before, *after;
};

/* A zeroed one is empty. Add the limits and fill the two results, then judge. */
struct check {
    const char *title;         /* of the scenario, or NULL */
    const char *baseline_name; /* as the user gave it */
    struct baseline before, after;
    struct limit *limits;
    size_t limit_count, limit_capacity;
    bool default_limits;
    double false_alarms; /* the chance that each limit's interval leaves outside */
    enum load_use load;
    struct changed_fact *changes;
    size_t change_count, change_capacity;

    unsigned assumptions;   /* of the run, as enum assumption */
    struct notices notices; /* of the runs */

    bool compared_placements;
    bool must_place_alike;
    struct divergence divergence;

    bool two_folders;
    bool updated;  /* the result has become the baseline, so the check passes */
    bool is_first; /* and there was none before */
    struct arena arena;
};

bool check_add_limit(struct check *check, const char *text, struct error *err); /* borrows it */

/* With no limits, it takes the default ones. A metric that neither result has is an error. */
bool check_judge(struct check *check, struct error *err);

/* The inputs that --require-same knows, then NULL. */
const char *check_input_name_at(size_t index);

/* Once judged: how that input, or the way in which it was read, differs; NULL if it does not. */
const struct changed_fact *check_input_change(const struct check *check, const char *input);

static inline bool check_is_seeded(const struct check *check)
{
    return check->before.seed_count || check->after.seed_count;
}

bool check_has_intervals(const struct check *check);
size_t check_failures(const struct check *check);
bool check_passed(const struct check *check);
/* How many more jobs never start than before, with no limit to notice it. */
double check_unguarded_drops(const struct check *check);
/* Did evictions, which waits do not show, lengthen the mean turnaround with no limit on it? */
bool check_unguarded_delay(const struct check *check, struct limit *turnaround);
/* Did the baseline count jobs in place as jobs that did not wait, as release 1.0.0 did? */
bool check_baseline_is_diluted(const struct check *check);
bool check_needs_work(const struct check *check); /* is there a limit on work.*? */
void check_release(struct check *check);
