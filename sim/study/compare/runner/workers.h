/* Does a sweep's runs on this machine's threads. */
#pragma once

#include "study/compare/sweep.h"

struct workers {
    unsigned threads;
    const bool *wanted; /* for each run */
    /* Gets each run as record_pack leaves it, in no fixed order, one call at a time. */
    bool (*deliver)(void *context, const struct buffer *packed, struct error *err);
    void *context;
};

bool workers_run(const struct workers *workers, const struct sweep *sweep, struct error *err);
