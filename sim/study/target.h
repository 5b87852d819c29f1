/* A condition on a metric: a plan's target or a check's limit.
 *
 *   wait_s.p95<=2h   utilization.allocated>=80%   nofit.count==0      absolute
 *   wait_s.p95<=+5%  utilization.allocated>=-0.01 wait_s.max<=+10m    relative to a baseline
 *
 * A signed percentage is a part of the baseline's size, even on a ratio; any other signed amount
 * is added to the baseline. So a percentage of a zero baseline allows no change for the worse.
 * A null never passes, and neither does a relative limit on a null baseline. */
#pragma once

#include "model/metrics/metrics.h"

enum target_test { TEST_AT_MOST, TEST_BELOW, TEST_AT_LEAST, TEST_ABOVE, TEST_EQUAL };
enum target_unit { WRITTEN_PLAIN, WRITTEN_PERCENT, WRITTEN_TIME };

struct target {
    const char *text; /* as written; borrowed */
    char metric[256];
    enum target_test test;
    enum target_unit written;
    bool relative;
    double amount; /* a time in seconds, a percentage as a fraction; signed if relative */
};

enum target_verdict { TARGET_MET, TARGET_MISSED, TARGET_NULL, TARGET_NULL_BASELINE };

/* A sign is an error unless `allow_relative`. */
bool target_parse(const char *text, bool allow_relative, struct target *target, struct error *err);

/* Is the metric one of `known`, and does the amount's unit suit it? Suggests the nearest name. */
bool target_check(const struct target *target, const struct metrics *known, struct error *err);

/* The value that the metric is compared with; NaN for a relative limit on a null baseline. Here
 * and below null is NaN, and an absolute target ignores `baseline`. */
double target_limit(const struct target *target, double baseline);
enum target_verdict target_judge(const struct target *target, double value, double baseline);

const char *target_test_symbol(enum target_test test); /* "<=" */
