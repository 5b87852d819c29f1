/* A plan's plots. Each is false only if a file could not be written. */
#pragma once

#include "report/charts/chart.h"
#include "study/plan/plan.h"

bool plot_options(const struct plan *plan, struct report_target *target, struct error *err);
bool plot_spend(const struct plan *plan, struct report_target *target, struct error *err);
bool plot_growth(const struct plan *plan, struct report_target *target, struct error *err);
bool plot_sharing(const struct plan *plan, struct report_target *target, struct error *err);
bool plot_repack(const struct plan *plan, struct report_target *target, struct error *err);
