/* All that `check` prints and writes. */
#pragma once

#include "base/number.h"
#include "report/report.h"
#include "study/check/check.h"

void check_report(const struct check *check, struct report *report);
void check_markdown(const struct check *check, struct buffer *out);
void check_junit(const struct check *check, struct buffer *out);
void check_full_report(const struct check *check, struct report *report); /* with the notices */
void check_json(const struct check *check, struct buffer *out);

/* Sentences that they share: on a limit that was not met, and on the jobs placed otherwise. */
void check_say_failure(const struct check *check, const struct limit *limit, struct buffer *out);
void check_say_divergence(const struct check *check, struct buffer *out);

/* A distance between two figures; that of two percentages is in points. */
struct human check_amount(double amount, enum metric_unit unit);

/* It is met only in that noise leaves room for that. */
bool limit_is_in_doubt(const struct limit *limit);
void check_say_noise(const struct limit *limit,
                     struct buffer *out); /* if there is anything to say */
bool check_replays_once(const struct check *check);
void report_seeds(const struct check *check, struct report *report);
