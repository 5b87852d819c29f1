/* All that `plan` prints and writes. */
#pragma once

#include "report/charts/chart.h"
#include "study/plan/plan.h"

void plan_report(const struct plan *plan, struct report *report);
void plan_json(const struct plan *plan, struct buffer *out);

/* Drafts every file of the result folder, which the caller commits. */
bool plan_files(const struct plan *plan, struct report_target *target, struct error *err);

/* The page, with its plots. */
bool plan_page(const struct plan *plan, struct report_target *target, struct error *err);
