/* From arguments to the settings of one simulation. */
#pragma once

#include "session/arguments.h"
#include "system/system.h"

#define SHARING_AS_IS "as-is" /* as --sharing: leave the cluster as its file has it */

/* `value` may be NULL, which like "none" gives NULL: the plain model. */
bool choose_system(const struct argument *value, const struct system **system, struct error *err);

bool check_queue(const struct argument *value, struct error *err);

/* Everything but the policy, from the first value of each option, over the system's defaults. */
bool run_settings_read(struct settings *settings, const struct arguments *arguments,
                       const struct system *system, const struct system_defaults *defaults,
                       struct error *err);
