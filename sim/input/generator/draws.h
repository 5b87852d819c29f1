/* Seeded draws from GSL's distributions. */
#pragma once

#include "base/random.h"

enum distribution_kind {
    DISTRIBUTION_FIXED,
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_EXPONENTIAL,
    DISTRIBUTION_LOGNORMAL,
    DISTRIBUTION_WEIBULL,
    DISTRIBUTION_PARETO
};

struct distribution {
    enum distribution_kind kind;
    double scale; /* the fixed value, the mean, the median, Weibull's scale or Pareto's least */
    double shape; /* the lognormal's sigma, Weibull's k or Pareto's alpha */
    double least,
        most; /* a draw outside is moved to the nearer; also the uniform distribution's range */
};

double draw_distribution(struct random *random, const struct distribution *distribution);
double draw_exponential(struct random *random, double mean);

/* The mean and median of a distribution of this kind and shape, with a scale of 1 and no bounds. */
double distribution_unit_mean(const struct distribution *distribution);
double distribution_unit_median(const struct distribution *distribution);
