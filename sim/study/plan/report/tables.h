/* A plan's tables. Each fills an empty grid, and may leave it without rows. */
#pragma once

#include "report/grid.h"
#include "study/plan/plan.h"

typedef void plan_table(const struct plan *plan, struct grid *grid);

plan_table targets_table;

/* With offers. */
plan_table order_table, options_table, one_fewer_table, curve_table, blame_table, offers_table;

/* With `tune`. */
plan_table sharing_table, layouts_table;

plan_table moves_table;
