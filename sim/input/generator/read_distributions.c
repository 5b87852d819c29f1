#include "input/generator/parts.h"
#include "input/native/inline_rows.h"
#include "input/values/units.h"

#define fail_value(err, file, value, ...)                                                          \
    fail_at(err, (struct origin){file, (value)->line}, (value)->key, __VA_ARGS__)

enum { DAY_BINS = 288 };

bool read_number_key(const struct value *map, const char *file, struct number_key key,
                     double *number, struct error *err)
{
    const struct value *value = value_get(map, key.name);
    if (value && (!value->text || parse_real(value->text, number) || *number < key.least ||
                  *number > key.most))
        return fail_value(err, file, value, "needs a number from %.10g to %.10g", key.least,
                          key.most);
    return true;
}

static bool read_time(const struct value *value, const char *text, const char *file, double *ms,
                      struct error *err)
{
    int64_t exact_ms;
    if (!value_ok(parse_duration(text, SECOND_MS, &exact_ms), (struct origin){file, value->line},
                  value->key, text, err))
        return false;
    *ms = (double)exact_ms;
    return true;
}

bool read_time_key(const struct value *map, const char *file, const char *name, double *ms,
                   struct error *err)
{
    const struct value *value = value_get(map, name);
    return !value || read_time(value, value->text ? value->text : "", file, ms, err);
}

/* "40/h" or "3/10m". */
static bool read_rate(const struct value *rate, const char *file, double *gap_ms, struct error *err)
{
    FREED char *jobs = duplicate_text(rate->text ? rate->text : "");
    char *period = strchr(jobs, '/');
    double count = 0;
    int64_t period_ms = 0;
    if (period) {
        *period++ = '\0';
        period_ms = time_unit_ms(period + strspn(period, " "));
    }
    bool valid = period && !parse_real(jobs, &count) && count > 0 &&
                 (period_ms || (!parse_duration(period, SECOND_MS, &period_ms) && period_ms)) &&
                 isfinite((double)period_ms / count);
    if (!valid)
        return fail_value(err, file, rate, "needs a rate above 0, such as 40/h or 3/10m");
    *gap_ms = (double)period_ms / count;
    return true;
}

static bool read_daily_cycle(const struct value *map, const char *file, struct cycle *cycle,
                             struct error *err)
{
    double swing = 0.5;
    double peak_hour = 14;
    if (!read_number_key(map, file, (struct number_key){"swing", 0, 1}, &swing, err) ||
        !read_number_key(map, file, (struct number_key){"peak_hour", 0, 24}, &peak_hour, err))
        return false;
    double rates[DAY_BINS];
    for (int bin = 0; bin < DAY_BINS; bin++)
        rates[bin] = 1 + swing * cos(2 * M_PI * ((bin + 0.5) / DAY_BINS - peak_hour / 24));
    cycle_init(cycle, rates, DAY_BINS, (double)DAY_MS / DAY_BINS);
    return true;
}

static bool read_bursts(const struct value *map, const char *file,
                        struct arrival_distribution *distribution, struct error *err)
{
    distribution->burst_size = 10;
    distribution->burst_gap_ms = distribution->mean_gap_ms / 100;
    if (!read_number_key(map, file, (struct number_key){"burst_size", 1, MAX_JOBS},
                         &distribution->burst_size, err) ||
        !read_time_key(map, file, "burst_gap", &distribution->burst_gap_ms, err))
        return false;
    return distribution->burst_gap_ms <= distribution->mean_gap_ms ||
           fail_value(err, file, map,
                      "burst_gap is longer than the mean gap that the rate gives; shorten it");
}

bool read_arrival_distribution(const struct value *tree, const char *file,
                               struct arrival_distribution *distribution, struct error *err)
{
    static const struct {
        const char *name;
        enum arrival_pattern pattern;
        const char *keys[7];
    } patterns[] = {
        {"poisson", ARRIVE_POISSON, {"pattern", "rate"}},
        {"daily", ARRIVE_POISSON, {"pattern", "rate", "swing", "peak_hour"}},
        {"bursty",
         ARRIVE_BURSTY,
         {"pattern", "rate", "burst_size", "burst_gap", "swing", "peak_hour"}},
        {"even", ARRIVE_EVENLY, {"pattern", "rate"}},
    };
    if (!tree || same_text(tree->text, "at-once")) {
        distribution->pattern = ARRIVE_AT_ONCE;
        return true;
    }
    if (tree->kind != VALUE_MAP)
        return read_rate(tree, file, &distribution->mean_gap_ms, err);

    const char *name = value_get(tree, "pattern") ? value_text(tree, "pattern") : "poisson";
    size_t at = 0;
    while (at < COUNT_OF(patterns) && !same_text(patterns[at].name, name))
        at++;
    if (at == COUNT_OF(patterns))
        return fail_value(err, file, value_get(tree, "pattern"),
                          "unknown pattern; give poisson, daily, bursty or even");
    distribution->pattern = patterns[at].pattern;
    if (!inline_check_keys(tree, patterns[at].keys, file, err))
        return false;
    if (!value_get(tree, "rate"))
        return fail_value(err, file, tree, "has no rate; add one, such as `rate: 40/h`");
    bool cyclic =
        same_text(name, "daily") || value_get(tree, "swing") || value_get(tree, "peak_hour");
    return read_rate(value_get(tree, "rate"), file, &distribution->mean_gap_ms, err) &&
           (distribution->pattern != ARRIVE_BURSTY || read_bursts(tree, file, distribution, err)) &&
           (!cyclic || read_daily_cycle(tree, file, &distribution->cycle, err));
}

static bool read_duration_text(const struct value *value, const char *file,
                               struct distribution *distribution, struct error *err)
{
    FREED char *low = duplicate_text(value->text ? value->text : "");
    char *dots = strstr(low, "..");
    if (dots)
        *dots = '\0';
    distribution->kind = dots ? DISTRIBUTION_UNIFORM : DISTRIBUTION_FIXED;
    bool read = read_time(value, low, file, &distribution->least, err) &&
                read_time(value, dots ? dots + 2 : low, file, &distribution->most, err);
    distribution->scale = distribution->least;
    return read;
}

/* The scale may be given as itself, or through the mean or the median. */
static bool read_scale(const struct value *map, const char *file, struct distribution *distribution,
                       struct error *err)
{
    const struct {
        const char *key;
        double per_scale;
    } ways[] = {{"mean", distribution_unit_mean(distribution)},
                {"median", distribution_unit_median(distribution)},
                {"scale", 1}};
    size_t given = 0;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (!value_get(map, ways[i].key))
            continue;
        if (!read_time_key(map, file, ways[i].key, &distribution->scale, err))
            return false;
        if (!isfinite(ways[i].per_scale))
            return fail_value(err, file, map, "this law has no finite mean; give its median");
        distribution->scale /= ways[i].per_scale;
        given++;
    }
    return given == 1 || fail_value(err, file, map, "needs exactly one of mean, median and scale");
}

static bool read_duration_map(const struct value *map, const char *file,
                              struct distribution *distribution, struct error *err)
{
    static const struct {
        const char *name;
        enum distribution_kind kind;
        struct number_key shape;
    } distributions[] = {
        {"fixed", DISTRIBUTION_FIXED, {0}},
        {"exponential", DISTRIBUTION_EXPONENTIAL, {0}},
        {"lognormal", DISTRIBUTION_LOGNORMAL, {"sigma", 0, 10}},
        {"weibull", DISTRIBUTION_WEIBULL, {"shape", 0.05, 100}},
        {"pareto", DISTRIBUTION_PARETO, {"shape", 0.05, 100}},
    };
    size_t at = 0;
    while (at < COUNT_OF(distributions) &&
           !same_any_case(distributions[at].name, value_text(map, "law")))
        at++;
    if (at == COUNT_OF(distributions))
        return fail_value(err, file, map,
                          "needs a `law`: fixed, exponential, lognormal, weibull or pareto");
    struct number_key shape = distributions[at].shape;
    const char *const keys[] = {"law", "mean", "median", "scale", "min", "max", shape.name, NULL};
    if (!inline_check_keys(map, keys, file, err))
        return false;
    if (shape.name && !value_get(map, shape.name))
        return fail_value(err, file, map, "the %s law needs a `%s`; add one",
                          distributions[at].name, shape.name);
    distribution->kind = distributions[at].kind;
    return (!shape.name || read_number_key(map, file, shape, &distribution->shape, err)) &&
           read_scale(map, file, distribution, err) &&
           read_time_key(map, file, "min", &distribution->least, err) &&
           read_time_key(map, file, "max", &distribution->most, err);
}

bool read_duration_distribution(const struct value *tree, const char *file,
                                struct distribution *distribution_ms, struct error *err)
{
    *distribution_ms = (struct distribution){.most = (double)MAX_TIME_MS};
    if (!(tree->kind == VALUE_MAP ? read_duration_map(tree, file, distribution_ms, err)
                                  : read_duration_text(tree, file, distribution_ms, err)))
        return false;
    return distribution_ms->least <= distribution_ms->most ||
           fail_value(err, file, tree, "the shortest is longer than the longest; swap them");
}
