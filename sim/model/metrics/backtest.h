/* What a run's backtest.* metrics say of how well it matches the waits that its trace records. */
#pragma once

#include "model/metrics/metrics.h"

#define RECORDED_WAITS_DIFFER "RecordedWaitsDiffer"
#define MOST_BACKTEST_ERROR 0.25

bool has_backtest(const struct metrics *metrics);

/* The mean wait is over 25% and over a minute from the recorded one, or none of the jobs started.
 */
bool backtest_differs(const struct metrics *metrics);

/* Appends a clause: "the mean wait is 2 h simulated and 4 h recorded (-50%)". */
void backtest_words(const struct metrics *metrics, struct buffer *out);

struct human human_error(double error); /* "-50%" */
