/* --defragment: rounds in which a rescheduler moves running jobs, which keep all their work. */
#pragma once

#include "replay/queues/common/scheduler.h"

struct rescheduler {
    void *(*create)(struct scheduler *scheduler); /* with run_state */
    /* The queue has done all that it can, and does so again afterwards. Says whether another round
     * could move a job though nothing else were to change. */
    bool (*round)(void *state);
};

extern const struct rescheduler rescheduler_defragment, rescheduler_plugin;

/* ---- moves.c ----------------------------------------------------------------------------- */

/* Jobs that are lifted, and the places that they have been found so far. */
struct migration_plan {
    struct run *run;
    struct migration *moves;
    size_t count, capacity;
};

/* It must be a leader's main part, with no extra part, and have worked since it last started. */
bool may_move(struct run *run, uint32_t running_id);

/* For the built-in rescheduler, which also leaves alone the jobs that have rows or levels. */
bool moves_alone(const struct run *run, uint32_t job);
bool may_move_alone(struct run *run, uint32_t running_id);

int64_t share_of_booking(const struct ps_booking *booking);

/* A copy of the holds of the job's whole gang. The caller frees it. */
struct ps_hold *holds_of_job(const struct run *run, uint32_t running_id, size_t *count);

void plan_lift(struct migration_plan *plan, uint32_t running_id);
void plan_sort(struct migration_plan *plan, size_t first); /* from there on, the largest first */

/* Books one of the lifted jobs among the nodes, or anywhere if they are NULL. */
bool plan_place(struct migration_plan *plan, size_t index, const struct ps_node_set *nodes);

/* The same for all from `first` on. None may become slower, or go from owned to rented nodes. */
bool plan_place_no_worse(struct migration_plan *plan, size_t first,
                         const struct ps_node_set *nodes);

void plan_undo(struct migration_plan *plan, size_t first); /* puts back those from there on */

/* Moves those whose place is a new one, and says how many they were. The plan is then empty. */
size_t plan_carry_out(struct migration_plan *plan);

/* ---- make_room.c ------------------------------------------------------------------------- */

/* Starts waiting jobs that fit once others have been moved. */
void start_by_moves(struct scheduler *scheduler, struct migration_plan *plan);
