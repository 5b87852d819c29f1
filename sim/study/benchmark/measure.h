/* What a case measures of one run. Each job counts at its demand, which no placement changes, so a
 * policy gains nothing by blocking more than was asked for or by turning large jobs away. */
#pragma once

#include "replay/simulate.h"

struct case_metric {
    const char *key;
    enum metric_unit unit;
};

/* The demand served, or where jobs wait, the mean wait weighted by demand. */
const struct case_metric *case_metric_of(const struct settings *settings);

/* These take a result with its outcomes. */
bool measure_value(const struct prepared_inputs *prepared, const struct result *result,
                   double *value, struct error *err);

/* What no policy's value can pass on the same arrivals. One thread at a time may call it. */
double measure_bound(const struct prepared_inputs *prepared, const struct result *result);
