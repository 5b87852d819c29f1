/* What a queue and a rescheduler from a plug-in have in common. */
#pragma once

#include "packsim_queue.h"
#include "replay/queue.h"

/* Calls its `begin`, which may be NULL. If that says no, the run fails under the option's name. */
bool plugin_begin(struct run *run, const char *option, const char *name, const char *argument,
                  bool (*begin)(const struct ps_run_setup *, void **, struct ps_error *),
                  void **state);

static inline int64_t plugin_clock_ms(const struct run *run)
{
    return run_now(run) - run_view(run)->arrivals.first_ms;
}

const struct discipline *discipline_of_plugin(const struct ps_queue *plugin);
