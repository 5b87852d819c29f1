/* The ways of sharing a device that a plan may choose from. */
#pragma once

#include "system/system.h"

struct strategies {
    const char *const *names;
    size_t count;
    const struct system *system; /* or NULL */
    const struct system_context *context;
};

/* Shares the device this way, with the system's quirks. False, with nothing changed, if the device
 * cannot do it or the system would share it otherwise. */
bool strategies_apply(const struct strategies *strategies, struct ps_device_spec *device,
                      const char *sharing);
