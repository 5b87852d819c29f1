/* The services in summary.json and in the result folder's tables. */
#include "serving/report/report.h"
#include "study/run/report/report.h"

static const char *name_of(const struct serving_option *option, struct buffer *scratch)
{
    buffer_clear(scratch);
    option_name(option, scratch);
    return scratch->text;
}

void serving_keys(const struct result *result, struct json *summary)
{
    const struct fleet_record *fleet = result->extension;
    SCOPED(buffer) scratch = {0};
    json_array(summary, "service_options");
    for (struct option_walk walk = {.fleet = fleet}; next_option_in_use(&walk);) {
        const struct service *service = walk.prepared->service;
        const struct serving_option *option = walk.option;
        json_object(summary, NULL);
        json_text(summary, "service", service->name);
        json_text(summary, "llm", service->llm_name);
        json_text(summary, "option", name_of(option, &scratch));
        json_bool(summary, "chosen", !walk.kind);
        json_text(summary, "model", option->model);
        json_integer(summary, "tp", option->tp);
        json_text(summary, "precision", option->precision);
        json_number(summary, "rate_per_replica", option->rate);
        json_number(summary, "rate_low", option_rate_at(service, option, EDGE_SLOW));
        json_number(summary, "rate_high", option_rate_at(service, option, EDGE_FAST));
        json_text(summary, "grade", option->grade);
        json_number(summary, "startup_s", (double)option->startup_ms / 1000);
        json_number(summary, "gpu_hours", fleet->services[walk.service].kind_gpu_hours[walk.kind]);
        json_end(summary);
    }
    json_end(summary);
}

static void services_csv(const struct result *result, struct csv_writer *csv)
{
    static const char *const figures[] = {"attainment", "missed_starting",        "missed_unplaced",
                                          "requests",   "replicas_needed",        "replicas_max",
                                          "gpu_hours",  "cost_per_million_tokens"};
    const struct prepared_fleet *fleet = ((const struct fleet_record *)result->extension)->fleet;
    SCOPED(buffer) scratch = {0};
    csv_headings(csv, "service,llm,option,precision,grade,rate_per_replica");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        csv_word(csv, figures[i]);
    csv_end_row(csv);
    for (const struct prepared_service *each = fleet->services;
         each < fleet->services + fleet->count; each++) {
        const struct serving_option none = {.rate = NAN};
        const struct serving_option *option = each->kind_count ? each->kinds->option : &none;
        csv_text(csv, each->service->name);
        csv_text(csv, each->service->llm_name);
        csv_text(csv, each->kind_count ? name_of(option, &scratch) : NULL);
        csv_text(csv, option->precision);
        csv_text(csv, option->grade);
        csv_number(csv, option->rate);
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            csv_number(csv, service_figure(result, each->service, figures[i]));
        csv_end_row(csv);
    }
}

static void replicas_csv(const struct result *result, struct csv_writer *csv)
{
    const struct fleet_record *fleet = result->extension;
    csv_headings(csv, "service,time_s,rate,needed,placed,ready,ready_rate");
    csv_end_row(csv);
    for (size_t i = 0; i < fleet->fleet->count; i++) {
        for (struct service_walk walk = walk_service(fleet, i); walk_on(&walk);) {
            csv_text(csv, fleet->fleet->services[i].service->name);
            csv_seconds(csv, walk.from_ms);
            csv_number(csv, walk.rate);
            csv_integer(csv, walk.level->needed);
            csv_integer(csv, walk.level->placed);
            csv_integer(csv, walk.level->ready);
            csv_number(csv, walk.level->ready_rate);
            csv_end_row(csv);
        }
    }
}

bool serving_files(const struct result *result, struct report_target *target, struct error *err)
{
    return write_result_csv(result, target->folder, "by_service.csv", services_csv, err) &&
           write_result_csv(result, target->folder, "replicas.csv", replicas_csv, err) &&
           write_result_csv(result, target->folder, "service_map.csv", service_map_csv, err);
}
