/* What an answer rests on, for the reports of run, compare and check. */
#pragma once

#include "model/result.h"
#include "report/report.h"

/* What the simulator takes for granted. Each is stated only where it bore on the figures. */
enum assumption {
    ASSUMES_FREE_SHARING = 1 << 0,
    ASSUMES_SAME_SPEED = 1 << 1,
    ASSUMES_KNOWN_DURATIONS = 1 << 2,
    ASSUMES_NO_CHECKPOINTS = 1 << 3,
    ASSUMES_WAITS_IN_WARMUP = 1 << 4,
    ASSUMPTIONS_END = 1 << 5
};

const char *assumption_text(enum assumption assumption);

/* The facts of a replay that decide them. */
struct assumption_facts {
    const struct settings *settings;
    const struct workload *workload;  /* NULL if it is drawn for each run */
    const struct speed_table *speeds; /* or NULL */
    double most_tenants, waited;
    double evictions; /* that can lose work */
    size_t models_used;
};

unsigned assumptions_of(struct assumption_facts facts);
unsigned run_assumptions(const struct result *result);

/* Could it change a decision? If not, it is small print. */
bool notice_is_caveat(const struct notice *notice);

/* A list of the assumptions and of those notices, to stand under the answer. */
void report_caveats(struct report *report, unsigned assumptions, const struct notices *notices);

/* The same for a terminal, where the notices have just been printed in full, and are only named. */
void report_caveats_briefly(struct report *report, unsigned assumptions,
                            const struct notices *notices);

/* Appends the codes of those notices, less `except`, each once. */
void caveat_codes(const struct notices *notices, const char *except, struct buffer *out);
