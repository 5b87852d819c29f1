/* How long jobs take and are expected to take, as ../pace/ works it out. */
#pragma once

#include "replay/core/run/view.h"

/* How long a scheduler would expect the job to run if it started now: by --estimates, which is
 * by default its time limit, else the work that it has left; or TIME_ENDLESS. Any set-up is
 * included. Under --speeds either is stretched, as little as on any device, or by `stretch`. */
int64_t run_expected_ms(const struct run *run, uint32_t job);
int64_t run_expected_at_ms(const struct run *run, uint32_t job, double stretch);

/* For a scheduler that by default plans by time limits alone: is run_expected_ms of use to it? */
bool run_has_estimate(const struct run *run, uint32_t job);

/* What is left of that estimate at full size, without set-up. It is the same just before and after
 * run_suspend, wherever the job runs. `running_id` is its main part, or JOB_NONE if it waits. */
int64_t run_expected_left_ms(const struct run *run, uint32_t leader, uint32_t running_id);

/* The job as a plug-in sees it, with so long expected to be left. */
struct ps_job run_describe(const struct run *run, uint32_t job, int64_t expected_ms);

/* Run time over work, by --speeds: anywhere, and on this booking with no neighbour. */
struct stretches run_stretches(const struct run *run, uint32_t job);
double run_stretch_on(const struct run *run, uint32_t job, const struct ps_booking *booking);

uint32_t run_span(const struct run *run,
                  uint32_t running_id); /* of its gang; only under --speeds */

int64_t run_work_left_ms(const struct run *run, uint32_t job); /* after its last checkpoint */
/* The duration that the workload gives a job that has just finished. */
int64_t run_duration_ms(const struct run *run, const struct running_job *running);
/* How long a job that is ending would have run with no neighbour, at the sizes that it had. */
int64_t run_alone_ms(const struct run *run, uint32_t running_id);
int64_t run_setup_ms(const struct run *run, uint32_t running_id);

/* Asks the listeners for the job's stretch again, and moves its end to match. */
void run_retime(struct run *run, uint32_t running_id);
