/* The states of a run's nodes, and the jobs on each; see ../nodes.c. */
#pragma once

#include "replay/core/run/view.h"

/* Each model keeps its own state for a node, at first NODE_UP, and the node is in the worst of
 * them. Going down evicts its jobs. The first call is for a state that the run begins in. */
void run_begin_node(struct run *run, uint32_t node, enum node_state state);
void run_change_node(struct run *run, uint32_t node, enum node_state from, enum node_state to);
enum node_state run_node_state(const struct run *run, uint32_t node);

/* A node that is absent is down, and is no part of the capacity either. It is absent while any
 * model says so. Before the first job, this sets the state that the run begins in. */
void run_set_absent(struct run *run, uint32_t node, bool absent);
bool run_node_is_absent(const struct run *run, uint32_t node);
enum node_state run_node_state_if_present(const struct run *run, uint32_t node);

/* The table is borrowed. Without a supplier, the next two are false. */
void run_set_supplier(struct run *run, const struct supplier *supplier, void *state);
bool run_supply_job(struct run *run, uint32_t job);
bool run_supply_line(struct run *run, const struct waiting_line *line);

/* A model that takes nodes down or calls run_node_jobs must first call this as it begins. */
void run_track_node_jobs(struct run *run);

/* The running ids of the jobs with a member on the node. A job that is stopping is not listed. */
const uint32_t *run_node_jobs(const struct run *run, uint32_t node, size_t *count);

/* The nodes that a job has left, or that have opened, since the last `schedule`. Changes while
 * no job waited are left out. */
const uint32_t *run_freed_nodes(const struct run *run, uint32_t *count);

/* Lists the node there, as room on it may now be had by eviction. */
void run_revisit_node(struct run *run, uint32_t node);

/* May a rule between pods have let the member onto other nodes than those? Some node is then
 * listed. */
bool run_is_unblocked(const struct run *run, const struct ps_request *member);
