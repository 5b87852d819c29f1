/* Gangs of several rows, and elastic jobs, as ../gangs/ runs them.
 *
 * Each row of a gang is a job. They have consecutive numbers, and the first, the leader, stands for
 * all in the queue: only it is `queued`, and run_gang, run_book, run_start, run_reject and
 * run_expected_ms of the leader are those of the whole gang. Listeners hear of every row's arrival,
 * refusal, rejection, start and stop. All rows have the same queue, priority and preemptibility.
 *
 * An elastic job waits and starts at its minimum. While it run_is_growing, run_gang, run_book and
 * run_start of the job are those of its next step, which the scheduler may give it when it likes.
 *
 * Each part of a running gang has its own running id and booking: see enum part_role. */
#pragma once

#include "replay/core/run/view.h"

/* In a gang's key: it is a step of the job in the low bits. The trials then keep to that job's make
 * and levels; to choose the nodes, use run_trial_within. */
#define KEY_GROWS (UINT64_C(1) << 31)

/* In the low bits: it is no job in particular, or a replica that has no number yet. */
#define KEY_NO_JOB (KEY_GROWS - 1)

static inline uint32_t job_of_key(uint64_t key)
{
    return (uint32_t)(key & (KEY_GROWS - 1));
}

/* NULL where every job of the run is rigid and alone, and for a job that a model has submitted. */
static inline const struct gang_row *run_row(const struct run *run, uint32_t job)
{
    const struct run_view *view = run_view(run);
    return view->prepared->rows && view->jobs.sources[job] < view->jobs.workload->count
               ? &view->prepared->rows[view->jobs.sources[job]]
               : NULL;
}

static inline uint32_t run_leader(const struct run *run, uint32_t job)
{
    return run_row(run, job) ? job - run_row(run, job)->position : job;
}

static inline bool run_is_elastic(const struct run *run, uint32_t job)
{
    return run_row(run, job) && run_row(run, job)->least;
}

static inline bool run_is_growing(const struct run *run, uint32_t job)
{
    return run_view(run)->jobs.marks[job] & MARK_GROWING;
}

/* The rows from the leader on that have not ended; 1 for any other job. */
uint32_t run_row_count(const struct run *run, uint32_t job);

/* A leader's has the other rows in its layout, so a booking of it has their members too, row by
 * row. That of another row is the row alone. */
struct ps_gang run_gang_to_start(const struct run *run, uint32_t job);
struct ps_gang run_gang_to_grow(const struct run *run, uint32_t job);

/* What the job waits for. */
static inline struct ps_gang run_gang(const struct run *run, uint32_t job)
{
    if (run_view(run)->prepared->rows)
        return run_is_growing(run, job) ? run_gang_to_grow(run, job) : run_gang_to_start(run, job);
    struct ps_gang gang = prepared_gang(run_view(run)->prepared, run_job(run, job));
    gang.key |= job;
    return gang;
}

/* The members that one running id holds, with no layout. */
struct ps_gang run_part_gang(const struct run *run, const struct running_job *running);

/* What its job's numbering adds to the `member` of the part's holds. */
uint32_t run_first_member(const struct run *run, uint32_t running_id);

/* The running ids of the job's whole gang, less one that is stopping; none if it has no run_row.
 * The pointer holds until the next start or stop. */
const uint32_t *run_parts(const struct run *run, uint32_t job, size_t *count);

/* A copy of the holds of all those parts, or with a `row` of that job's alone. Each member has a
 * number of its own, and a row's are in their order. The caller frees it. */
struct ps_hold *run_gang_holds(const struct run *run, uint32_t job, uint32_t row, size_t *count);

/* Of a job with a run_row: how many of its members run, and if some do, its main part. */
uint32_t run_members(const struct run *run, uint32_t job);
uint32_t run_main_part(const struct run *run, uint32_t job);

/* Stops this part alone, whose booking may be lifted, if its job keeps its minimum without it. An
 * extra part then takes the role of one that was needed. Says whether it did. */
bool run_shrink(struct run *run, uint32_t running_id);

/* For a move, of parts that are lifted. `places` is by running id, and NULL for a part that has
 * none. An extra part is booked beside its job's main part, or that one's place. Any other part
 * stands for all of its gang but the extra parts, which get places together or not at all. */
bool run_book_elsewhere(struct run *run, uint32_t running_id, struct ps_booking **places);

/* run_move onto those places, which it clears. An extra part moves alone. Any other takes its gang
 * along, which first shrinks by the extra parts that have no place. */
void run_move_parts(struct run *run, uint32_t running_id, struct ps_booking **places);
