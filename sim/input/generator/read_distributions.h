/* Reads a scenario's distributions of arrival and duration. */
#pragma once

#include "input/generator/arrival_distribution.h"
#include "input/generator/draws.h"
#include "input/io/document.h"

/* "40/h", "at-once", or a map. */
bool read_arrival_distribution(const struct value *tree, const char *file,
                               struct arrival_distribution *distribution, struct error *err);

/* "2h", "1h..3h", or a map. */
bool read_duration_distribution(const struct value *tree, const char *file,
                                struct distribution *distribution_ms, struct error *err);

/* These leave the result alone if the map lacks the key. */
struct number_key {
    const char *name;
    double least, most;
};

bool read_number_key(const struct value *map, const char *file, struct number_key key,
                     double *number, struct error *err);
bool read_time_key(const struct value *map, const char *file, const char *name, double *ms,
                   struct error *err);
