/* The parts of a site, each made from a finished draft. The cluster's settings come first. */
#pragma once

#include "input/slurm/config/keys.h"

/* Each takes a reading with its draft, site and arena set. */
bool build_partitions(struct reading *reading, struct error *err); /* and the nodes */
bool build_associations(struct reading *reading, struct error *err);
