/* What the report of a run says of its services: the last part of model/extension/extension.h. */
#pragma once

#include "report/charts/chart.h"
#include "report/files/csv_writer.h"
#include "report/files/json.h"
#include "serving/fleet/fleet.h"

void serving_answer(const struct result *result, struct buffer *out);
void serving_tables(const struct result *result, struct report *report);
void serving_keys(const struct result *result, struct json *summary);

/* These need KEEP_ALL. */
bool serving_sections(const struct result *result, struct report_target *target, struct error *err);
bool serving_page(const struct result *result, struct report_target *target, struct error *err);
bool serving_files(const struct result *result, struct report_target *target, struct error *err);

/* ---- Shared by the files of this folder -------------------------------------------------- */

/* by_service.NAME.`figure`; NaN if it does not exist. */
double service_figure(const struct result *result, const struct service *service,
                      const char *figure);

/* Each service's chosen option, and any other that ran:
 *
 *     for (struct option_walk walk = {.fleet = record}; next_option_in_use(&walk);) */
struct option_walk {
    const struct fleet_record *fleet;
    size_t service, kind;
    const struct prepared_service *prepared;
    const struct serving_option *option;
};

bool next_option_in_use(struct option_walk *walk);

bool add_service_map(const struct result *result, struct report_target *target, struct error *err);
void service_map_csv(const struct result *result, struct csv_writer *csv);
