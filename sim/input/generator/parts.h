/* What a generator is made of, for the files that build one. */
#pragma once

#include "input/generator/arrival_distribution.h"
#include "input/generator/draws.h"
#include "input/generator/generator.h"
#include "input/io/document.h"

struct job_shape {
    const char *name;
    double weight_so_far; /* its own and that of the shapes before it */
    bool ends;
    struct distribution duration_ms;
};

struct generator {
    size_t jobs;     /* 0: as many as the span holds */
    int64_t span_ms; /* 0: as long as the jobs take */
    int64_t start_ms;
    bool dated;
    struct arrival_distribution arrivals;
    struct source source;

    const struct workload *trace; /* jobs are dealt from this if it is set, else from the shapes */
    struct job_shape *shapes;
    size_t shape_count;
    struct workload bounds; /* for each shape, a job of its lowest values and one of its highest */
    struct arena arena;
};

struct generator *generator_new(void);

/* Refuses at once a size that is bound to pass the limits. */
bool generator_check_size(const struct generator *generator, struct origin origin,
                          struct error *err);

/* Reads a scenario's distributions of arrival and duration. "40/h", "at-once", or a map. */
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
