/* The parts that a simulation is put together from. */
#pragma once

#include "replay/model.h"
#include "replay/queue.h"

extern const struct model *const registered_models[]; /* the models, the statistics, then NULL */

const struct discipline *discipline_find(const char *name, struct error *err); /* or NULL */
const struct discipline *discipline_of(const struct settings *settings, struct error *err);

/* As simulate, with parts that need not be registered. */
struct simulation {
    const struct prepared_inputs *prepared;
    const struct settings *settings;
    const struct observer *observer;     /* or NULL */
    const struct discipline *discipline; /* NULL if `extra` does the scheduling */
    const struct model *extra;           /* or NULL; it hears after the discipline */
};

bool simulate_with(const struct simulation *simulation, struct result *result, struct error *err);
