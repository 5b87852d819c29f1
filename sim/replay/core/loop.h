/* A run's life: make it, let its models, statistics and scheduler listen, then step it. */
#pragma once

#include "replay/core/run.h"

/* The result's settings must be settled, and are the run's. NULL on failure. */
struct run *run_new(const struct prepared_inputs *prepared, struct result *result,
                    struct error *err);
void run_free(struct run *run); /* NULL is fine */

/* Call it once everyone listens. Unless the scheduler `tries_every_arrival` at once, the run first
 * rejects each job that could never start, which costs a check. */
void run_begin(struct run *run, bool tries_every_arrival);

/* Plays the next instant of a replay, or the next job of a fill. False once there is none. */
bool run_step(struct run *run);

/* After the last step. The jobs that a halted run never reached arrive, so that all are counted.
 * False if the run failed. */
bool run_end(struct run *run);
