/* A trace whose arrivals each seed draws anew, under --steady or --vary arrivals. */
#pragma once

#include "model/result.h"
#include "session/arguments.h"
#include "system/system.h"

const char *vary_name_at(size_t index); /* of each bit of enum vary, then NULL */
const char *vary_text(unsigned vary);   /* as the option has it */

/* --steady, --steady-jobs, --cap-duration and --vary, into settings that have their mode and load.
 */
bool redraw_read_settings(struct settings *settings, const struct arguments *arguments,
                          struct error *err);

struct redraw;

/* For the inputs' workload, which it borrows and which no system has adapted. --load is measured on
 * their cluster, which `system` has adapted, and the draws keep that rate on any other. NULL on
 * failure. */
struct redraw *redraw_new(const struct run_inputs *inputs, const struct system *system,
                          const struct settings *settings, struct error *err);
void redraw_free(struct redraw *redraw);

/* Initialises `drawn`, which the caller releases, for the settings' seed and load. Under --steady
 * it sets their `steady_jobs`, unless that is given. Threads may call it at once. */
bool redraw_jobs(const struct redraw *redraw, struct settings *settings, struct workload *drawn,
                 struct error *err);

/* --cap-duration, if it is given. Jobs in place are not cut. */
bool cap_durations(const struct arguments *arguments, struct workload *workload, struct error *err);

/* Under --vary ties, puts the nodes in the order of their names, so that the file's order decides
 * nothing. Call it once all pods have been read. */
void forget_row_order(const struct settings *settings, struct cluster *cluster);
