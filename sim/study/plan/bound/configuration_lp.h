/* The configuration LP, by column generation: the cheapest fillings of nodes that hold a demand.
 *
 * Only its prices are used, never its objective. Whatever the solver did, no node of a bin can
 * hold more at those prices than the bin's worth, so a bound drawn from them is valid. */
#pragma once

#include "study/plan/bound/bin.h"

/* The caller provides the arrays. */
struct lp_prices {
    double *shapes; /* never negative */
    double *worth;  /* of each bin */
    double *nodes;  /* of each bin, in the LP's own solution: a hint */
};

/* `mean` holds the members of each shape. There is at least one bin and one shape. */
void configuration_lp(const struct bin *bins, size_t bin_count, const double *mean,
                      const struct lp_prices *prices);
