#include "study/compare/estimate.h"

#include <gsl/gsl_cdf.h>

struct estimator estimator_for(size_t count)
{
    double t = count > 1 ? gsl_cdf_tdist_Pinv(0.975, (double)count - 1) : (double)NAN;
    return (struct estimator){.count = count, .margin_per_deviation = t / sqrt((double)count)};
}

/* Summed here as offsets from the first value: equal values then give exactly that value and no
 * spread, and no long double makes the result depend on the processor. */
struct estimate estimate_of(const struct estimator *estimator, const double *values)
{
    size_t count = estimator->count;
    double offset = 0;
    for (size_t i = 0; i < count; i++)
        offset += values[i] - values[0];
    double mean = values[0] + offset / (double)count;
    if (count == 1)
        return (struct estimate){mean, NAN};
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (struct estimate){mean,
                             sqrt(squares / (double)(count - 1)) * estimator->margin_per_deviation};
}
