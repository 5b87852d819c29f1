/* A scored benchmark, for people and for scripts. Nothing here depends on a measured time. */
#pragma once

#include "report/charts/chart.h"
#include "study/benchmark/benchmark.h"

void benchmark_report(const struct suite_run *benchmark, struct report *report);
void benchmark_json(const struct suite_run *benchmark, struct buffer *out);

/* Drafts the page, the tables, runs.csv and benchmark.json. */
bool benchmark_files(const struct suite_run *benchmark, struct report_target *target,
                     struct error *err);

/* For that: the value of every policy on every seed. */
bool benchmark_runs_csv(const struct suite_run *benchmark, struct folder *folder,
                        struct error *err);
