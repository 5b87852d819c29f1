/* Fits a generator to a trace: its weekly or daily cycle, and the gaps that the cycle leaves. */
#include "input/generator/parts.h"

#include "input/values/units.h"

enum { DAY_HOURS = 24, WEEK_HOURS = 168, MIN_CYCLES = 2, MIN_JOBS_PER_BIN = 10 };

static int by_time(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a;
    int64_t y = *(const int64_t *)b;
    return ORDER(x, y);
}

/* The longest cycle of which the trace shows enough to tell it from noise; 0 for none. */
static size_t cycle_hours(int64_t span_ms, size_t jobs)
{
    static const size_t lengths[] = {WEEK_HOURS, DAY_HOURS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (span_ms >= MIN_CYCLES * (int64_t)lengths[i] * HOUR_MS &&
            jobs >= MIN_JOBS_PER_BIN * lengths[i])
            return lengths[i];
    return 0;
}

/* `times_ms` are sorted, and the first is within the first hour. */
static void fit_cycle(struct cycle *cycle, const int64_t *times_ms, size_t count)
{
    size_t bins = cycle_hours(times_ms[count - 1] - times_ms[0], count);
    if (!bins)
        return;
    double rates[WEEK_HOURS] = {0};
    for (size_t i = 0; i < count; i++)
        rates[(size_t)(times_ms[i] / HOUR_MS) % bins]++;
    size_t hours = (size_t)(times_ms[count - 1] / HOUR_MS) + 1;
    for (size_t bin = 0; bin < bins; bin++) {
        size_t times_seen = hours / bins + (bin < hours % bins);
        rates[bin] /= (double)times_seen;
    }
    cycle_init(cycle, rates, bins, HOUR_MS);
}

static void fit_gaps(struct arrival_distribution *distribution, const int64_t *times_ms,
                     size_t count)
{
    distribution->pattern = ARRIVE_AS_RECORDED;
    distribution->gap_count = count - 1;
    distribution->gaps_ms = allocate(distribution->gap_count, sizeof *distribution->gaps_ms);
    for (size_t i = 0; i < distribution->gap_count; i++)
        distribution->gaps_ms[i] =
            fmax(cycle_to_even(&distribution->cycle, (double)times_ms[i + 1]) -
                     cycle_to_even(&distribution->cycle, (double)times_ms[i]),
                 0);
    distribution->mean_gap_ms =
        (double)(times_ms[count - 1] - times_ms[0]) / (double)distribution->gap_count;
}

struct generator *generator_fit(const struct workload *trace, struct error *err)
{
    size_t count = trace->count;
    if (!count) {
        (void)fail_at(err, (struct origin){.file = trace->source.path}, NULL,
                      "there is no job to fit to; give a trace with some");
        return NULL;
    }
    struct generator *generator = generator_new();
    generator->trace = trace;
    generator->jobs = count;
    generator->dated = trace->dated;
    generator->source = trace->source;

    FREED int64_t *times_ms = allocate(count, sizeof *times_ms);
    for (size_t i = 0; i < count; i++)
        times_ms[i] = trace->jobs[i].arrival_ms;
    qsort(times_ms, count, sizeof *times_ms, by_time);

    /* The cycle's bins are the clock's own hours. */
    int64_t past_hour_ms = (times_ms[0] % HOUR_MS + HOUR_MS) % HOUR_MS;
    generator->start_ms = times_ms[0] - past_hour_ms;
    for (size_t i = 0; i < count; i++)
        times_ms[i] -= generator->start_ms;
    if (times_ms[count - 1] == times_ms[0]) {
        generator->arrivals.pattern = ARRIVE_AT_ONCE;
    } else {
        fit_cycle(&generator->arrivals.cycle, times_ms, count);
        fit_gaps(&generator->arrivals, times_ms, count);
    }
    if (!generator->arrivals.cycle.bins)
        generator->start_ms += past_hour_ms;
    return generator;
}
