#include "input/generator/draws.h"

#include "base/base.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_rng.h>

static unsigned long next_integer(void *state)
{
    return (unsigned long)(random_next(state) >> 32);
}

static double next_unit(void *state)
{
    return random_unit(state);
}

/* GSL's own generators keep 32 bits of a seed, and some seeds collide, so its samplers are fed
 * from our streams. */
static const gsl_rng_type stream_type = {.name = "splitmix64",
                                         .max = UINT32_MAX,
                                         .size = sizeof(struct random),
                                         .get = next_integer,
                                         .get_double = next_unit};

double draw_exponential(struct random *random, double mean)
{
    gsl_rng rng = {.type = &stream_type, .state = random};
    return gsl_ran_exponential(&rng, mean);
}

static double draw_unbounded(const gsl_rng *rng, const struct distribution *distribution)
{
    switch (distribution->kind) {
    case DISTRIBUTION_UNIFORM:
        return gsl_ran_flat(rng, distribution->least, distribution->most);
    case DISTRIBUTION_EXPONENTIAL:
        return gsl_ran_exponential(rng, distribution->scale);
    case DISTRIBUTION_LOGNORMAL:
        return distribution->scale * exp(gsl_ran_gaussian_ziggurat(rng, distribution->shape));
    case DISTRIBUTION_WEIBULL:
        return gsl_ran_weibull(rng, distribution->scale, distribution->shape);
    case DISTRIBUTION_PARETO:
        return gsl_ran_pareto(rng, distribution->shape, distribution->scale);
    default:
        return distribution->scale;
    }
}

double draw_distribution(struct random *random, const struct distribution *distribution)
{
    gsl_rng rng = {.type = &stream_type, .state = random};
    return fmin(fmax(draw_unbounded(&rng, distribution), distribution->least), distribution->most);
}

double distribution_unit_mean(const struct distribution *distribution)
{
    switch (distribution->kind) {
    case DISTRIBUTION_LOGNORMAL:
        return exp(distribution->shape * distribution->shape / 2);
    case DISTRIBUTION_WEIBULL:
        return tgamma(1 + 1 / distribution->shape);
    case DISTRIBUTION_PARETO:
        return distribution->shape > 1 ? distribution->shape / (distribution->shape - 1) : INFINITY;
    default:
        return 1;
    }
}

double distribution_unit_median(const struct distribution *distribution)
{
    switch (distribution->kind) {
    case DISTRIBUTION_EXPONENTIAL:
        return log(2);
    case DISTRIBUTION_WEIBULL:
        return pow(log(2), 1 / distribution->shape);
    case DISTRIBUTION_PARETO:
        return pow(2, 1 / distribution->shape);
    default:
        return 1;
    }
}
