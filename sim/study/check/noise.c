#include "study/check/noise.h"

#include "study/compare/estimate.h"

struct seed_pairing pair_seeds(const struct baseline *before, const struct baseline *after)
{
    size_t common = 0, runs = baseline_runs(after), fewer = MIN(baseline_runs(before), runs);
    for (size_t i = 0; i < runs; i++)
        common += baseline_find_seed(before, baseline_run(after, i)->seed) != NULL;
    /* Pairs are worth more than twice as many seeds that are not. */
    return (struct seed_pairing){common == runs || (common > 1 && 2 * common >= fewer), common};
}

static double figure_of(const struct seed_run *run, const char *name)
{
    double value = metrics_value(&run->metrics, name);
    /* A refusal code is listed only by a run in which it occurred. */
    return starts_with(name, "refusals.") ? fmax(value, 0) : value;
}

struct seed_sample {
    double *values;
    size_t count;
};

static double mean_of(struct seed_sample sample)
{
    return sample.count ? sample_moments(sample.values, sample.count).mean : (double)NAN;
}

static double squares_of(struct seed_sample sample)
{
    return sample.count ? sample_moments(sample.values, sample.count).squares : 0;
}

/* A small group may have no job in some draws. That is no fault unless the baseline had one. */
static void collect(struct limit *limit, const struct baseline *before,
                    const struct baseline *after, bool paired, struct seed_sample *old,
                    struct seed_sample *new)
{
    const char *name = limit->target.metric;
    bool by_seed = paired && limit->target.relative, baseline_has_all = true;
    for (size_t i = 0; i < baseline_runs(before); i++) {
        double value = figure_of(baseline_run(before, i), name);
        baseline_has_all &= !isnan(value);
        if (!by_seed && !isnan(value) &&
            (!paired || baseline_find_seed(after, baseline_run(before, i)->seed)))
            old->values[old->count++] = value;
    }
    for (size_t i = 0; i < baseline_runs(after); i++) {
        const struct seed_run *twin = baseline_find_seed(before, baseline_run(after, i)->seed);
        double value = figure_of(baseline_run(after, i), name);
        double was = twin ? figure_of(twin, name) : (double)NAN;
        if (by_seed && !twin)
            continue;
        if (by_seed && !isnan(was))
            old->values[old->count++] = was;
        if (isnan(value) && (twin ? !isnan(was) : baseline_has_all))
            limit->lost++;
        else if (isnan(value) || (by_seed && isnan(was)))
            limit->left_out++;
        else
            new->values[new->count++] = value;
    }
}

static double mean_where_known(const struct baseline *baseline, const char *name, double *room)
{
    struct seed_sample known = {room, 0};
    for (size_t i = 0; i < baseline_runs(baseline); i++)
        if (!isnan(room[known.count] = figure_of(baseline_run(baseline, i), name)))
            known.count++;
    return mean_of(known);
}

static void measure(struct limit *limit, const struct baseline *before,
                    const struct baseline *after, bool paired)
{
    const struct target *target = &limit->target;
    FREED double *olds = allocate(baseline_runs(before) + baseline_runs(after), sizeof *olds);
    FREED double *news = allocate(baseline_runs(after), sizeof *news);
    struct seed_sample old = {olds, 0}, new = {news, 0};
    collect(limit, before, after, paired, &old, &new);
    limit->before = mean_of(old);
    limit->after = limit->lost ? (double)NAN
                   : new.count ? mean_of(new)
                               : mean_where_known(after, target->metric, news);
    limit->bound = target_limit(target, limit->before);
    limit->seeds = new.count;
    if (isnan(limit->after) || isnan(limit->bound) || !new.count)
        return;

    /* A percentage scales each of the baseline's figures, and its noise with them. */
    double scale =
        target->written == WRITTEN_PERCENT && limit->before != 0 ? limit->bound / limit->before : 1;
    bool two_samples = target->relative && !paired;
    limit->unchanged = target->relative && paired;
    for (size_t i = 0; target->relative && paired && i < new.count; i++) {
        limit->unchanged &= news[i] == olds[i];
        news[i] -= scale * olds[i];
    }
    /* Two samples pool their spread, so a baseline of one run counts as one draw like the run's. */
    double squares = squares_of(new) + (two_samples ? scale * scale * squares_of(old) : 0);
    limit->freedom = new.count - 1 + (two_samples ? old.count - 1 : 0);
    if (!limit->freedom || limit->unchanged)
        return;
    double variance = squares / (double)limit->freedom;
    /* Seeds that all give the same figures must not seem to differ by their rounding. */
    if (sqrt(variance) <= 1e-12 * fabs(limit->after))
        return;
    limit->deviation = sqrt(two_samples ? 2 * variance : variance);
    limit->standard_error =
        sqrt(variance / (double)new.count + (two_samples ? variance / (double)old.count : 0));
}

void limit_measure(struct limit *limit, const struct baseline *before, const struct baseline *after)
{
    measure(limit, before, after, pair_seeds(before, after).paired);
}

double limit_size(const struct limit *limit)
{
    return fabs(limit->bound - (limit->target.relative ? limit->before : limit->after));
}

/* The margin falls as seeds are added, so the least that suffice are found by halving. */
static double seeds_for(double deviation, double margin, double false_alarms)
{
    size_t few = 1, enough = MOST_SEEDS_ADVISED + 1;
    while (few + 1 < enough) {
        size_t count = (few + enough) / 2;
        bool suffice =
            student_t(false_alarms, count - 1) * deviation / sqrt((double)count) <= margin;
        *(suffice ? &enough : &few) = count;
    }
    return (double)enough;
}

void limit_judge(struct limit *limit, double false_alarms)
{
    const struct target *target = &limit->target;
    double margin = limit->standard_error > 0
                        ? student_t(false_alarms, limit->freedom) * limit->standard_error
                        : 0;
    double low = limit->after - margin, high = limit->after + margin;
    double best = target->test == TEST_AT_MOST || target->test == TEST_BELOW ? low : high;
    if (target->test == TEST_EQUAL && limit->bound < high)
        best = fmax(low, limit->bound);
    limit->margin = limit->freedom ? margin : (double)NAN;
    limit->verdict = target_judge(target, best, limit->before);
    limit->certain = target_judge(target, low, limit->before) == limit->verdict &&
                     target_judge(target, high, limit->before) == limit->verdict;
    double size = limit_size(limit);
    if (limit->verdict == TARGET_MET && size > 0 && margin > size)
        limit->seeds_needed = seeds_for(limit->deviation, size, false_alarms);
}

struct limit limit_foreseen(const struct target *target, const struct baseline *baseline)
{
    struct limit limit = {.target = *target};
    measure(&limit, baseline, baseline, false);
    limit_judge(&limit, FALSE_ALARMS);
    return limit;
}
