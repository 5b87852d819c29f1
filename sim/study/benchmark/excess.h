/* The demand that cannot be running, however jobs are placed, moved or chosen among. The proof is
 * in docs/commands/benchmark.md. */
#pragma once

#include "replay/prepare/prepared_inputs.h"

/* A job of the workload asks to run from one moment up to another. */
struct job_span {
    int64_t from_ms, to_ms;
    double gpus; /* its demand */
    uint32_t job;
};

/* A lower bound on the GPU-milliseconds of these spans in which their jobs do not run. One thread
 * at a time may call it, as GLPK may have been built without threads. */
double least_excess(const struct prepared_inputs *prepared, const struct job_span *spans,
                    size_t count);
