/* When and where a job that cannot start now is expected to: Slurm's will-run test. */
#pragma once

#include "replay/queues/slurm/nodes/selection.h"

/* Neighbours that run the same jobs and have the same reservations. */
struct alike_nodes {
    const struct node_use *use;
    const struct interval *reserved;
    uint32_t first, count;
};

struct will_run {
    struct selection *selection;
    const struct calendars *calendars;
    int64_t window_linear_ms; /* bf_window_linear, or 0 */

    /* Room to work in. */
    struct alike_nodes *groups, *clear;
    size_t group_count, clear_count;
    struct heap earliest;
};

void will_run_init(struct will_run *test, struct selection *selection,
                   const struct calendars *calendars, int64_t window_linear_ms);
void will_run_release(struct will_run *test);

/* Returns the start, and leaves the nodes in the selection's `chosen`. TIME_ENDLESS if it would be
 * after `horizon_ms`. */
int64_t will_run_ms(struct will_run *test, const struct node_demand *demand, int64_t horizon_ms);
