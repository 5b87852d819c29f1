#include "study/compare/estimate.h"

#include <gsl/gsl_cdf.h>

double student_t(double outside, size_t freedom)
{
    return gsl_cdf_tdist_Pinv(1 - outside / 2, (double)freedom);
}

struct estimator estimator_for(size_t count)
{
    double t = count > 1 ? student_t(0.05, count - 1) : (double)NAN;
    return (struct estimator){.count = count, .margin_per_deviation = t / sqrt((double)count)};
}

/* Summed here as offsets from the first value: equal values then give exactly that value and no
 * spread, and no long double makes the result depend on the processor. */
struct sample_moments sample_moments(const double *values, size_t count)
{
    double offset = 0;
    for (size_t i = 0; i < count; i++)
        offset += values[i] - values[0];
    struct sample_moments moments = {.mean = values[0] + offset / (double)count};
    for (size_t i = 0; i < count; i++)
        moments.squares += (values[i] - moments.mean) * (values[i] - moments.mean);
    return moments;
}

struct estimate estimate_of(const struct estimator *estimator, const double *values)
{
    size_t count = estimator->count;
    struct sample_moments moments = sample_moments(values, count);
    if (count == 1)
        return (struct estimate){moments.mean, NAN};
    return (struct estimate){moments.mean, sqrt(moments.squares / (double)(count - 1)) *
                                               estimator->margin_per_deviation};
}
