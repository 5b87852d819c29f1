/* The ways of sharing a device that a plan may choose from. */
#ifndef SIM_STUDY_PLAN_STRATEGIES_H
#define SIM_STUDY_PLAN_STRATEGIES_H

#include "system/system.h"

struct strategies {
    const char *const *names;
    size_t count;
    const struct system *system; /* or NULL */
    const struct system_context *context;
};

/* Can the device be shared this way, and would the system leave it so? */
bool strategies_allow(const struct strategies *strategies, struct ps_device_spec device,
                      const char *sharing);

const char *device_sharing(const struct ps_device_spec *device); /* never NULL */

#endif
