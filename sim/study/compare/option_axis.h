/* The axis of what-ifs on a scheduler: each combination of the values of the system options that
 * were given several. */
#pragma once

#include "study/compare/sweep.h"

/* Sets the size and the values of AXIS_OPTIONS from all of --system-option. */
bool option_axis_fill(struct sweep *sweep, struct fields options, struct arena *arena,
                      struct error *err);
