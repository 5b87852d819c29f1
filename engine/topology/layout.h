/* Placing a gang that has a layout. The policy is tried first, in the domains that the fleet's rule
 * ranks best; where it finds no place, a search over the arrangements of the members may. */
#pragma once

#include "cluster/cluster.h"
#include "topology/domains.h"

/* Members that a locality binds together: a gang's rows, one row, or one of its segments. */
struct member_group {
    const struct ps_row *rows;
    uint32_t row_count;
};

/* ---- room.c ------------------------------------------------------------------------------ */

/* The most members that the node could take, up to `limit`, whichever devices they were given and
 * heedless of the rules between pods. */
uint32_t ps_most_room(const struct ps_cluster *cluster, uint32_t node,
                      const struct ps_request *request, uint32_t limit);

/* The most that those rules could come to allow there as the gang is placed. Its members make room
 * for each other by spreading, and by an affinity to another row, unless the row is `alone`. */
uint32_t ps_most_by_rules(const struct ps_cluster *cluster, uint32_t node,
                          const struct ps_request *request, bool alone);

struct ranked_domain {
    const struct domain *domain;
    uint64_t room;   /* for members of the group's first row */
    double share;    /* the group's largest, of the domain's free GPUs, CPU or memory */
    uint32_t parent; /* the rank of the domain around it */
};

struct ranked_domains {
    struct ranked_domain *items;
    uint32_t count, capacity;
};

/* The domains of a level inside `scope` that may hold the group, for ps_next_best_domain. */
struct ranked_domains ps_domains_holding(const struct ps_cluster *cluster,
                                         struct member_group group, const struct domain *scope,
                                         uint32_t level);

/* `taken` counts up from 0. The first domain usually does, so the others are sorted only then. */
const struct domain *ps_next_best_domain(const struct ps_fleet *fleet, struct ranked_domains *list,
                                         uint32_t taken);

/* The domains just inside `scope` with room for some of the row's members, the roomiest first. */
struct ranked_domains ps_domains_with_room(const struct ps_cluster *cluster,
                                           const struct ps_row *row, const struct domain *scope);

/* ---- arrange.c --------------------------------------------------------------------------- */

/* Backtracks over the members' nodes and devices, keeping the rows' required levels, and books the
 * first arrangement found: one booking for each row. It takes its steps from `*budget`. */
bool ps_arrange(struct ps_cluster *cluster, struct member_group group, const struct domain *scope,
                uint32_t *budget, struct ps_booking **rows);

/* The order in which to try the rows, the largest member first. The caller frees it. */
uint32_t *ps_rows_by_size(const struct ps_fleet *fleet, struct member_group group);

/* ---- layout.c ---------------------------------------------------------------------------- */

enum ps_status ps_place_laid_out(struct ps_cluster *cluster, const struct ps_gang *gang,
                                 struct ps_booking **booking, struct ps_nofit *nofit);

/* ---- descend.c --------------------------------------------------------------------------- */

/* Places the rows inside `scope`, under `locality` and each under its own, with a booking for each
 * or none at all. */
enum ps_status ps_place_rows(struct ps_cluster *cluster, struct member_group group,
                             struct ps_locality locality, const struct domain *scope,
                             struct ps_booking **rows);
