/* Seeded synthetic workloads, described in a scenario or fitted to a trace. */
#pragma once

#include "input/input.h"
#include "input/io/document.h"

struct generator;

/* From the map under a scenario's `workload`, which it borrows. NULL on failure. */
struct generator *generator_read(const struct value *tree, const char *file,
                                 const struct read_options *options, struct error *err);

/* One that makes workloads like `trace`, which it borrows, and as many jobs. NULL on failure. */
struct generator *generator_fit(const struct workload *trace, struct error *err);

void generator_free(struct generator *generator);

/* Zero leaves a field as it is. Given `jobs` or `span_ms` alone, the other sets no limit. */
struct generator_size {
    size_t jobs;
    int64_t span_ms; /* of the arrivals */
    double scale;    /* on the rate of arrivals, and on the number of jobs unless that is given */
};

bool generator_resize(struct generator *generator, struct generator_size size, struct error *err);

/* Fills an initialised, empty workload, in order of arrival. Threads may call it at once. */
bool generator_draw(const struct generator *generator, uint64_t seed, struct workload *workload,
                    struct error *err);

const struct source *generator_source(const struct generator *generator);
