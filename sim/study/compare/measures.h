/* Which metrics a case shows, and which way each is better. */
#pragma once

#include "study/compare/comparison.h"

/* `run` is the case's first. */
bool choose_measures(struct comparison *comparison, struct comparison_case *one_case, size_t run,
                     const struct comparison_request *request, struct error *err);

/* Catches a misspelt metric after one run rather than all. Those that go by users' names, such as
 * by_queue.NAME, may still turn up in a later run, and pass. */
bool check_measures_early(const struct comparison_request *request, const struct run_log *records,
                          struct error *err);
