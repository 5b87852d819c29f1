/* Where two runs first placed a job differently. */
#pragma once

#include "input/io/stream.h"

struct divergence {
    size_t jobs;                /* that differ in node, device, slot, sharing class or start */
    const char *job;            /* the first in time, then in file order; NULL if there is none */
    const char *before, *after; /* in words */
};

/* Reads two placements.csv files, matching jobs by name. Texts go into `arena`. */
bool divergence_find(struct stream *before, struct stream *after, struct arena *arena,
                     struct divergence *divergence, struct error *err);
