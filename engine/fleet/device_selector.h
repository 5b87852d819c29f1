/* The requirements of selectors that look at one device rather than at its node. Devices that
 * answer them differently are of different kinds, so nothing is left to test while placing. */
#pragma once

#include "util/span.h"
#include "util/support.h"

struct device_requirement {
    struct span text;
    bool lists_devices;
    bool holds_if_unlisted;
};

/* A zeroed one has none. */
struct device_requirements {
    struct ps_register known;
    struct ps_register listed; /* a requirement's number with each device or node that it lists */
    struct device_requirement *items;
    uint32_t count, capacity;
    bool by_position; /* some name single devices */
};

void ps_device_requirements_find(struct device_requirements *requirements,
                                 const struct ps_fleet_spec *spec);
void ps_device_requirements_release(struct device_requirements *requirements);

/* Writes whether each holds for the node's device at `position`, which is one of `device`. */
void ps_device_requirements_test(struct device_requirements *requirements,
                                 const struct ps_node_spec *node,
                                 const struct ps_device_spec *device, uint32_t position,
                                 bool *verdicts);

/* Do those of this selector all hold, by such verdicts? */
bool ps_device_requirements_hold(struct device_requirements *requirements, const char *selector,
                                 const bool *verdicts);
