/* What a generator is made of, for the files that build one. */
#pragma once

#include "input/generator/arrival_distribution.h"
#include "input/generator/draws.h"
#include "input/generator/generator.h"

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
