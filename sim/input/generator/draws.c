#include "input/generator/draws.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_rng.h>
#include <math.h>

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

static double draw_unbounded(const gsl_rng *rng, const struct law *law)
{
    switch (law->kind) {
    case LAW_UNIFORM:
        return gsl_ran_flat(rng, law->least, law->most);
    case LAW_EXPONENTIAL:
        return gsl_ran_exponential(rng, law->scale);
    case LAW_LOGNORMAL:
        return law->scale * exp(gsl_ran_gaussian_ziggurat(rng, law->shape));
    case LAW_WEIBULL:
        return gsl_ran_weibull(rng, law->scale, law->shape);
    case LAW_PARETO:
        return gsl_ran_pareto(rng, law->shape, law->scale);
    default:
        return law->scale;
    }
}

double draw_law(struct random *random, const struct law *law)
{
    gsl_rng rng = {.type = &stream_type, .state = random};
    return fmin(fmax(draw_unbounded(&rng, law), law->least), law->most);
}

double law_unit_mean(const struct law *law)
{
    switch (law->kind) {
    case LAW_LOGNORMAL:
        return exp(law->shape * law->shape / 2);
    case LAW_WEIBULL:
        return tgamma(1 + 1 / law->shape);
    case LAW_PARETO:
        return law->shape > 1 ? law->shape / (law->shape - 1) : INFINITY;
    default:
        return 1;
    }
}

double law_unit_median(const struct law *law)
{
    switch (law->kind) {
    case LAW_EXPONENTIAL:
        return log(2);
    case LAW_WEIBULL:
        return pow(log(2), 1 / law->shape);
    case LAW_PARETO:
        return pow(2, 1 / law->shape);
    default:
        return 1;
    }
}
