/* The fewest running jobs to restart elsewhere so that another fits: a greedy search for a bound,
 * then iterative deepening below it. */
#pragma once

#include "study/inspect/snapshot.h"

struct job_move {
    uint32_t job, from, to; /* `to` is `from` for another card of the same node */
};

/* Stop all of the jobs; then start the new one, and them in this order. */
struct move_plan {
    bool found;
    bool exhaustive; /* every smaller set of moves was ruled out, or with none found every set */
    struct job_move *moves;
    size_t count;
    uint32_t *nodes; /* of the new job's members */
    size_t node_count;
};

/* `gang` does not fit now. Jobs that are not preemptible, and bare pods, move only with `any_job`.
 * `steps` bounds the nodes and jobs looked at. The snapshot is left as it was. */
struct move_plan moves_find(struct snapshot *snapshot, const struct ps_gang *gang, bool any_job,
                            int64_t steps, struct arena *arena);

bool moves_freely(const struct job *job); /* that is, without `any_job` */
