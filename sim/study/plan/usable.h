/* Which node types on offer the jobs can use at all. */
#pragma once

#include "study/plan/offers.h"
#include "study/plan/problem.h"

/* Could an empty node of this type take the least part of the job that goes on one node? */
enum ps_reason type_takes_part(const struct ps_fleet *fleet, uint32_t type, const struct job *job);

/* Leaves out each offer that no job can use, with a notice, so that it can change nothing. If that
 * is all of them, they stay with no supply. `usable` borrows from `all`, and needs no release. */
bool offers_keep_usable(const struct plan_problem *problem, const struct offers *all,
                        struct offers *usable, struct notices *notices, struct error *err);

/* A running pod with no GPU that no offer could take, such as one of the control plane's, is no
 * reason to buy. This makes each a daemon, and returns how many there were. */
size_t tie_pods_to_nodes(struct workload *workload, const struct offers *offers);

/* The innermost level that the job, or any row of its gang, requires; or NULL. */
const char *required_level(const struct prepared_inputs *prepared, uint32_t job);

/* Would the levels let the job's gang start on today's nodes and plenty of this offer, were they
 * idle? The supply and the limits play no part. */
bool offer_holds_gang(const struct prepared_inputs *prepared, const struct offers *offers,
                      size_t offer, uint32_t job);

/* A node of each offer. NULL if they are not valid. */
struct ps_fleet *offers_fleet(const struct offers *offers, const struct workload *workload);

/* No more nodes than this could ever be in use at once. */
uint32_t most_members(const struct plan_problem *problem);
