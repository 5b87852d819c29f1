/* The runs of a check, one for each seed. */
#pragma once

#include "replay/simulate.h"
#include "session/session.h"
#include "study/check/check.h"

/* One simulation. It must not be moved; release it even after a failure. */
struct check_run {
    struct workload drawn;
    struct prepared_inputs *prepared;
    struct result result;
};

void check_run_release(struct check_run *run);

struct check_request {
    const struct session *session; /* its settings say what the first run keeps */
    struct seeds seeds;
    bool seeded;  /* the figures of each seed are kept, even if there is but one */
    bool stored;  /* all figures are needed, and not only those of the limits */
    bool accepts; /* the run becomes the baseline, so --load is of its own cluster */
    unsigned threads;
    struct observer progress; /* threads may call it at once */
};

/* What varies without --vary: what did in the baseline, or else enough for --seeds to matter. */
unsigned check_session_flags(const struct arguments *arguments, const struct baseline *before);

/* --seeds; or without it and --seed, those of the baseline. The caller frees `seeds.values`. */
bool check_choose_seeds(struct check_request *request, const struct baseline *before,
                        struct error *err);

/* Fills the check's `after` and its notices. `first` is the run of the first seed. */
bool check_simulate(const struct check_request *request, struct check *check,
                    struct check_run *first, struct error *err);
