/* Host ranges as Slurm and inventories write them: "cn-a[001-011,15],login1". */
#ifndef SIM_INPUT_HOST_LIST_H
#define SIM_INPUT_HOST_LIST_H

#include "base/keys.h"

#include <stdbool.h>

bool is_host_range(const char *text); /* has brackets that hold only numbers and ranges */

/* Adds each name. Returns NULL, or what is wrong, as the parsers of units.h do. */
const char *expand_hosts(const char *text, struct keys *names);

#endif
