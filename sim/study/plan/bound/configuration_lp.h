/* The configuration LP, by column generation: the cheapest fillings of nodes that hold a demand.
 *
 * Only its prices are used, never its objective. Whatever the solver did, no node of a host can
 * hold more at those prices than the host's worth, so a bound drawn from them is valid. */
#pragma once

#include "study/plan/bound/host.h"

/* The caller provides the arrays. */
struct lp_prices {
    double *shapes; /* never negative */
    double *worth;  /* of each host */
    double *nodes;  /* of each host, in the LP's own solution: a hint */
};

/* `mean` holds the members of each shape. There is at least one host and one shape. */
void configuration_lp(const struct host *hosts, size_t host_count, const double *mean,
                      const struct lp_prices *prices);
