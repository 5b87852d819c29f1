/* Seeded draws from GSL's distributions. */
#ifndef SIM_INPUT_GENERATOR_DRAWS_H
#define SIM_INPUT_GENERATOR_DRAWS_H

#include "base/random.h"

enum law_kind { LAW_FIXED, LAW_UNIFORM, LAW_EXPONENTIAL, LAW_LOGNORMAL, LAW_WEIBULL, LAW_PARETO };

struct law {
    enum law_kind kind;
    double scale; /* the fixed value, the mean, the median, Weibull's scale or Pareto's least */
    double shape; /* the lognormal's sigma, Weibull's k or Pareto's alpha */
    double least, most; /* a draw outside is moved to the nearer; also the uniform law's range */
};

double draw_law(struct random *random, const struct law *law);
double draw_exponential(struct random *random, double mean);

/* The mean and the median of a law of this kind and shape with a scale of 1 and no bounds. */
double law_unit_mean(const struct law *law);
double law_unit_median(const struct law *law);

#endif
