/* The tables of a result folder. */
#pragma once

#include "model/result.h"
#include "report/files/csv_writer.h"

void run_jobs_csv(const struct result *result, struct csv_writer *csv);
void run_placements_csv(const struct result *result, struct csv_writer *csv);
void run_series_csv(const struct result *result, struct csv_writer *csv);

double sample_fragmented(const struct sample *sample); /* over all causes */
