/* The answer of `size --services`: each service's options. */
#pragma once

#include "report/charts/chart.h"
#include "serving/options/options.h"

struct rate_band {
    double low, high; /* requests a second, at the edges of the error band; the first may be 0 */
};

/* It borrows the inputs. A zeroed one is empty. */
struct sized_services {
    const char *currency; /* or NULL; the caller sets it */
    struct serving_options options;
    struct rate_band **bands; /* of each service's options that meet its targets */
    size_t unserved;          /* services with no option */
    struct notices notices;
};

void sized_services_find(const struct options_inputs *inputs, struct sized_services *sized);
void sized_services_release(struct sized_services *sized);

void sized_services_report(const struct sized_services *sized, struct report *report);
void sized_services_json(const struct sized_services *sized, struct buffer *out);

/* Drafts options.csv, the page and size.json. */
bool sized_services_files(const struct sized_services *sized, struct report_target *target,
                          struct error *err);

/* The keys that say what an option is, and what one replica of it holds. */
struct json;
void option_json(struct json *json, const struct serving_option *option);
