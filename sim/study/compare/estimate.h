/* A mean over seeds, with its 95% interval by Student's t. */
#pragma once

#include "base/base.h"

struct estimate {
    double mean;   /* NaN if any value is */
    double margin; /* half the interval: 0 if the values are all equal, NaN if there is only one */
};

/* What estimates from samples of one size have in common. */
struct estimator {
    size_t count;
    double margin_per_deviation;
};

struct estimator estimator_for(size_t count);
struct estimate estimate_of(const struct estimator *estimator, const double *values);

/* Of at least one value. */
struct sample_moments {
    double mean, squares; /* the sum of those of the distances from the mean */
};

struct sample_moments sample_moments(const double *values, size_t count);

/* How many standard errors either side of a mean leave this chance outside. */
double student_t(double outside, size_t freedom);
