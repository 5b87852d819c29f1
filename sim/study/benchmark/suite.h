/* The benchmark's cases. Each is the built-in scenario benchmark/SPLIT/NAME. */
#pragma once

#include "session/session.h"

/* Scores are published under this name, so any change to a case needs a new one. */
#define SUITE_NAME "packsim-1"
#define SUITE_BASELINE "best-fit"

/* In the order in which one is taken to rank policies by. */
enum suite_split { SPLIT_REPORTING, SPLIT_TUNING, SPLIT_TRACES, SPLIT_COUNT };

const char *split_name(enum suite_split split);

struct suite_case {
    enum suite_split split;
    const char *name;
    /* Means over the scenario's seeds: the baseline's value, and the bound of excess.h. That is
     * stored so that no score depends on which of several optima an LP solver finds. */
    double baseline, reference;
    const char *workload, *cluster; /* under the folder of traces; NULL if the scenario has it */
};

extern const struct suite_case suite_cases[]; /* by split; ends with a zeroed one */

/* A case, read and ready to draw from. It points into itself, so it must not be moved. */
struct open_case {
    const struct suite_case *listed;
    const char *name; /* with its split */
    struct arguments *arguments;
    struct session session;
    struct seeds seeds;
};

struct suite_selection {
    struct open_case *cases;
    size_t count;
    bool own_seeds;          /* --seeds was not given */
    bool whole[SPLIT_COUNT]; /* every case of the split is among them */
    struct arena arena;
};

/* Opens the cases that --cases, --traces and --seeds ask for. Release it even after a failure. */
bool suite_select(struct suite_selection *selection, const struct arguments *arguments,
                  struct notices *notices, struct error *err);
void suite_selection_release(struct suite_selection *selection);

/* Every file that was read, which no result may overwrite. */
struct input_paths suite_paths(struct suite_selection *selection);
