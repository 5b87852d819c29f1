/* A comparison in words and tables. */
#include "study/compare/report/report.h"

#include "base/number.h"

#define PLUS_MINUS " \u00b1 "

/* How one variant did over all the cases. */
struct verdict_tally {
    const char *name;
    size_t index, firsts, rank_sum;
    size_t verdicts[VERDICT_WORSE + 1];
};

/* To three figures, or in points to two decimals. */
static int decimals_for(double value, enum metric_unit unit)
{
    int decimals = unit == UNIT_RATIO ? 2 : value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    while (value > 0 && value * pow(10, decimals) < 0.5 && decimals < 6)
        decimals++;
    return decimals;
}

static void amount_text(double value, int decimals, struct buffer *out)
{
    if (decimals == 0 || value == 0)
        buffer_add(out, human_count(value).text);
    else
        buffer_format(out, "%.*f", decimals, value);
}

struct display_unit display_unit_for(double value, enum metric_unit unit)
{
    static const struct display_unit times[] = {
        {86400, " d", "days"}, {3600, " h", "hours"}, {60, " min", "minutes"}};
    if (unit == UNIT_RATIO)
        return (struct display_unit){0.01, " pt", "points"};
    if (unit != UNIT_SECONDS)
        return (struct display_unit){1, "", unit == UNIT_GPU_HOURS ? "GPU-hours" : "absolute"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (value >= 2 * times[i].size)
            return times[i];
    return (struct display_unit){1, " s", "seconds"};
}

struct column_format column_format_of(const struct comparison_case *one_case, size_t variants,
                                      size_t measure, bool difference)
{
    double least = HUGE_VAL, most = 0;
    for (size_t i = 0; i < variants; i++) {
        const struct variant_figure *figure = &one_case->variants[i].figures[measure];
        struct estimate estimate = difference ? figure->difference : figure->value;
        double size = fmax(fabs(estimate.mean), estimate.margin);
        least = size > 0 ? fmin(least, size) : least;
        most = fmax(most, size);
    }
    enum metric_unit unit = one_case->measures[measure].unit;
    double typical = most > 0 ? sqrt(least * most) : 0;
    return (struct column_format){unit, display_unit_for(typical, unit), difference};
}

void estimate_text(struct estimate estimate, struct column_format format, struct buffer *out)
{
    enum metric_unit unit = format.unit;
    struct display_unit shown = format.shown;
    bool difference = format.difference;
    if (isnan(estimate.mean)) {
        buffer_add(out, "n/a");
        return;
    }
    double size = fabs(estimate.mean) / shown.size;
    bool exact = !(estimate.margin > 0);
    int decimals = exact && unit != UNIT_RATIO && size == floor(size)
                       ? 0
                       : decimals_for(fmax(size, estimate.margin / shown.size), unit);
    bool percent = unit == UNIT_RATIO && !difference;
    buffer_add(out, estimate.mean < 0 ? "-" : difference && estimate.mean > 0 ? "+" : "");
    amount_text(size, decimals, out);
    buffer_add(out, percent ? "%" : "");
    if (!exact) {
        double margin = estimate.margin / shown.size;
        buffer_add(out, PLUS_MINUS);
        amount_text(margin,
                    margin * pow(10, decimals) < 0.5 ? decimals_for(margin, unit) : decimals, out);
    }
    buffer_add(out, percent ? "" : shown.symbol);
}

static void say_estimate(struct estimate estimate, enum metric_unit unit, bool difference,
                         struct buffer *out)
{
    struct display_unit shown = display_unit_for(fabs(estimate.mean), unit);
    estimate_text(estimate, (struct column_format){unit, shown, difference}, out);
}

static void add_estimate(struct grid *grid, struct estimate estimate, struct column_format format)
{
    SCOPED(buffer) text = {0};
    estimate_text(estimate, format, &text);
    grid_text(grid, text.text);
}

/* A gain on the main measure does not count if jobs were dropped to get it. */
static void add_verdict(struct grid *grid, const struct comparison *comparison,
                        const struct variant *variant)
{
    static const char *const words[] = {"n/a", "same", "within noise", "better", "worse"};
    enum paired_verdict main = variant->figures[MEASURE_MAIN].verdict;
    enum paired_verdict started = variant->figures[MEASURE_NEVER_STARTED].verdict;
    bool mixed = started != main && started >= VERDICT_BETTER;
    grid_format(grid, "%s%s%s", words[main],
                main >= VERDICT_BETTER && comparison->sweep->seed_count == 1 ? " (1 seed)" : "",
                !mixed                     ? ""
                : started == VERDICT_WORSE ? "; starts fewer"
                                           : "; starts more");
    if (mixed || main >= VERDICT_BETTER)
        grid_tone(grid, mixed ? TONE_WARNING : main == VERDICT_BETTER ? TONE_GOOD : TONE_BAD);
}

void case_grid(const struct comparison *comparison, const struct comparison_case *one_case,
               size_t first, size_t end, struct grid *grid)
{
    const struct measure *measures = one_case->measures;
    bool compared = comparison->variant_count > 1;
    GRID_COLUMNS(grid, RIGHT("#"), LEFT("Variant"));
    struct column_format *formats = arena_allocate(&grid->arena, end, sizeof *formats);
    struct column_format differences =
        column_format_of(one_case, comparison->variant_count, MEASURE_MAIN, true);
    for (size_t i = first; i < end; i++) {
        formats[i] = column_format_of(one_case, comparison->variant_count, i, false);
        grid_column(grid, measures[i].heading, ALIGN_RIGHT);
        if (i == MEASURE_MAIN && compared)
            GRID_COLUMNS(grid, RIGHT("Difference"), LEFT("Verdict"));
    }
    for (size_t row = 0; row < comparison->variant_count; row++) {
        const struct variant *variant = &one_case->variants[row];
        grid_format(grid, "%zu", variant->rank);
        grid_text(grid, variant->name);
        grid_tone(grid, variant->rank == 1 ? TONE_STRONG : TONE_PLAIN);
        for (size_t i = first; i < end; i++) {
            struct estimate value = variant->figures[i].value;
            /* The error of sampling is shown only where a verdict rests on it. */
            value.margin = variant->repeats && i != MEASURE_MAIN ? 0 : value.margin;
            add_estimate(grid, value, formats[i]);
            if (i != MEASURE_MAIN || !compared)
                continue;
            if (variant == one_case->baseline) {
                GRID_TEXTS(grid, NULL, "baseline");
            } else {
                add_estimate(grid, variant->figures[i].difference, differences);
                add_verdict(grid, comparison, variant);
            }
        }
    }
}

static int by_success(const void *first, const void *second)
{
    const struct verdict_tally *a = first, *b = second;
    return THEN(ORDER(b->firsts, a->firsts),
                THEN(ORDER(a->rank_sum, b->rank_sum), ORDER(a->index, b->index)));
}

/* The most successful first. The caller frees them. */
static struct verdict_tally *tally_variants(const struct comparison *comparison)
{
    struct verdict_tally *tallies = allocate(comparison->variant_count, sizeof *tallies);
    for (size_t c = 0; c < comparison->case_count; c++) {
        for (size_t i = 0; i < comparison->variant_count; i++) {
            const struct variant *variant = &comparison->cases[c].variants[i];
            struct verdict_tally *tally = &tallies[variant->index];
            tally->name = variant->name;
            tally->index = variant->index;
            tally->firsts += variant->rank == 1;
            tally->rank_sum += variant->rank;
            tally->verdicts[variant->figures[MEASURE_MAIN].verdict]++;
        }
    }
    qsort(tallies, comparison->variant_count, sizeof *tallies, by_success);
    return tallies;
}

void overview_grid(const struct comparison *comparison, struct grid *grid)
{
    GRID_COLUMNS(grid, LEFT("Variant"), RIGHT("First in"), RIGHT("Mean rank"), RIGHT("Better in"),
                 RIGHT("Level in"), RIGHT("Worse in"));
    FREED struct verdict_tally *tallies = tally_variants(comparison);
    for (size_t i = 0; i < comparison->variant_count; i++) {
        const struct verdict_tally *tally = &tallies[i];
        const size_t *verdicts = tally->verdicts;
        size_t counts[] = {verdicts[VERDICT_BETTER],
                           verdicts[VERDICT_SAME] + verdicts[VERDICT_NOISE],
                           verdicts[VERDICT_WORSE]};
        grid_format(grid, "%s%s", tally->name, tally->index ? "" : " (baseline)");
        grid_format(grid, "%zu", tally->firsts);
        grid_format(grid, "%.1f", (double)tally->rank_sum / (double)comparison->case_count);
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            grid_text(grid, tally->index ? human_count((double)counts[j]).text : "-");
    }
}

/* On the first measure by which the two differ, as that is what ranks them. */
static void add_lead(const struct comparison *comparison, const struct variant *winner,
                     const struct variant *other, struct buffer *out)
{
    const struct comparison_case *one_case = winner->one_case;
    for (size_t place = 0; place < one_case->measure_count; place++) {
        const struct measure *measure = &one_case->measures[case_ranking_measure(one_case, place)];
        struct variant_figure figure =
            comparison_figure(comparison, measure, winner->cell, other->cell);
        if (isnan(figure.difference.mean) || figure.difference.mean == 0)
            continue;
        buffer_format(out, " Its lead over %s in %s (", other->name, measure->phrase);
        /* Seeds that move only the sampling of a figure say nothing of other jobs. */
        bool only_sampled = !one_case->seeds_matter && figure.difference.margin > 0;
        figure.difference.margin = only_sampled ? 0 : figure.difference.margin;
        say_estimate(figure.difference, measure->unit, true, out);
        buffer_add(out, comparison->sweep->seed_count == 1 ? ") rests on one seed."
                        : only_sampled                     ? ") is estimated from a sample."
                        : figure.verdict == VERDICT_NOISE  ? ") is within noise."
                        : figure.difference.margin == 0    ? ") is the same on every seed."
                                                           : ") is beyond noise.");
        return;
    }
}

/* The best on the main measure. It ranks first unless another variant starts more jobs. */
static const struct variant *best_on_main(const struct comparison *comparison,
                                          const struct comparison_case *one_case)
{
    const struct variant *best = one_case->variants;
    for (size_t i = 1; i < comparison->variant_count; i++) {
        double gain = one_case->variants[i].figures[MEASURE_MAIN].value.mean -
                      best->figures[MEASURE_MAIN].value.mean;
        if (one_case->measures[MEASURE_MAIN].higher_is_better ? gain > 0 : gain < 0)
            best = &one_case->variants[i];
    }
    return best;
}

/* It ranks first unless --rank-by says otherwise. */
static const struct variant *starts_most(const struct comparison *comparison,
                                         const struct comparison_case *one_case)
{
    const struct variant *best = one_case->variants;
    for (size_t i = 1; i < comparison->variant_count; i++)
        if (never_started(&one_case->variants[i]) < never_started(best))
            best = &one_case->variants[i];
    return best;
}

static void add_rival(const struct comparison *comparison, const struct comparison_case *one_case,
                      struct buffer *out)
{
    const struct measure *main = &one_case->measures[MEASURE_MAIN];
    const struct variant *best = best_on_main(comparison, one_case);
    const struct variant *starter = starts_most(comparison, one_case);
    if (starter != one_case->variants)
        buffer_format(out, " But %s starts more jobs, and leaves %s unstarted.", starter->name,
                      human_number(never_started(starter)).text);
    if (best == one_case->variants)
        return;
    buffer_format(out, " On %s alone %s is best, at ", main->phrase, best->name);
    say_estimate(best->figures[MEASURE_MAIN].value, main->unit, false, out);
    buffer_add(out, ", but it starts fewer jobs.");
}

static void answer_one(const struct comparison *comparison, struct buffer *out)
{
    const struct comparison_case *one_case = comparison->cases;
    const struct variant *winner = one_case->variants;
    size_t count = comparison->variant_count;
    size_t tied = 1;
    while (tied < count && one_case->variants[tied].rank == 1)
        tied++;
    if (count == 1)
        buffer_format(out, "%s is the only variant: ", winner->name);
    else if (tied == count)
        buffer_format(out, "All %zu variants do equally well; for each, ", count);
    else if (tied > 1)
        buffer_format(out, "%s and %zu more tie for first of %zu; for each, ", winner->name,
                      tied - 1, count);
    else
        buffer_format(out, "%s ranks first of %zu: ", winner->name, count);

    const struct measure *main = &one_case->measures[MEASURE_MAIN];
    buffer_format(out, "its %s is ", main->phrase);
    say_estimate(winner->figures[MEASURE_MAIN].value, main->unit, false, out);
    double never = never_started(winner);
    if (never > 0)
        buffer_format(out, ", and %s job%s never started.", human_number(never).text,
                      plural(never));
    else
        buffer_add(out, ", and every job started.");
    if (tied < count)
        add_lead(comparison, winner, &one_case->variants[tied], out);
    add_rival(comparison, one_case, out);
}

static void add_rival_over_all(const struct comparison *comparison, struct buffer *out)
{
    FREED size_t *wins = allocate(comparison->variant_count, sizeof *wins);
    const struct variant *most = NULL;
    bool differs = false;
    size_t outstarted = 0;
    for (size_t i = 0; i < comparison->case_count; i++) {
        const struct variant *best = best_on_main(comparison, &comparison->cases[i]);
        differs |= best->rank > 1;
        outstarted += starts_most(comparison, &comparison->cases[i])->rank > 1;
        wins[best->index]++;
        if (!most || wins[best->index] > wins[most->index])
            most = best;
    }
    if (outstarted)
        buffer_format(out, " In %zu, the first is not the variant that starts the most jobs.",
                      outstarted);
    if (differs)
        buffer_format(out, " Ranks go by jobs never started first; on %s alone, %s is best in %zu.",
                      most->one_case->measures[MEASURE_MAIN].phrase, most->name, wins[most->index]);
}

static void answer_many(const struct comparison *comparison, struct buffer *out)
{
    FREED struct verdict_tally *tallies = tally_variants(comparison);
    const struct comparison_case *first = comparison->cases;
    buffer_format(out, "%s ranks first in %zu of %zu cases", tallies->name, tallies->firsts,
                  comparison->case_count);
    if (comparison->variant_count > 1 && tallies[1].firsts)
        buffer_format(out, ", and %s in %zu", tallies[1].name, tallies[1].firsts);
    buffer_add(out, ".");
    if (tallies->index)
        buffer_format(
            out, " Against %s, the baseline, it is better in %zu, level in %zu and worse in %zu.",
            first->baseline->name, tallies->verdicts[VERDICT_BETTER],
            tallies->verdicts[VERDICT_SAME] + tallies->verdicts[VERDICT_NOISE],
            tallies->verdicts[VERDICT_WORSE]);
    add_rival_over_all(comparison, out);
}

/* Equal repeats would otherwise pass for a result that holds beyond these jobs. */
static void add_repeats(const struct comparison *comparison, struct buffer *out)
{
    size_t repeated = 0;
    for (size_t i = 0; i < comparison->case_count; i++)
        repeated += !comparison->cases[i].seeds_matter;
    if (comparison->sweep->seed_count == 1 || !repeated)
        return;
    if (repeated < comparison->case_count)
        buffer_format(out, " In %zu of the cases the seeds changed nothing.", repeated);
    else
        buffer_add(out, " The seeds changed nothing, so this holds for these jobs only.");
}

/* Does a seed draw other jobs, or only other choices of a policy and other faults? */
static bool seeds_draw_jobs(const struct comparison *comparison)
{
    const struct sweep *sweep = comparison->sweep;
    for (size_t i = 0; i < comparison->case_count; i++) {
        size_t cell = comparison->cases[i].baseline->cell;
        if (sweep_value(sweep, cell, AXIS_WORKLOAD)->generator ||
            sweep->schedulers->settings.steady_ms ||
            (comparison->cases[i].fill && sweep_value(sweep, cell, AXIS_LOAD)->load > 0))
            return true;
    }
    return false;
}

void comparison_answer(const struct comparison *comparison, struct buffer *out)
{
    if (comparison->case_count == 1)
        answer_one(comparison, out);
    else if (comparison->variant_count == 1)
        buffer_format(out, "%s ran on %zu cases, with no other variant to compare.",
                      comparison->cases->baseline->name, comparison->case_count);
    else
        answer_many(comparison, out);
    add_repeats(comparison, out);
    if (notices_find(&comparison->notices, "Suspended") &&
        starts_with(comparison->cases->measures[MEASURE_MAIN].name, "wait_s."))
        buffer_add(out, " A wait ends at a job's first start, which flatters whatever suspends "
                        "jobs: rank by turnaround_s.mean.");
    if (notices_find(&comparison->notices, "SuspendedInPlace"))
        buffer_add(out, " Jobs that were already running were suspended, and their delay counts "
                        "for nothing here.");
    if (notices_find(&comparison->notices, "BestOfGrid"))
        buffer_format(out, " Picking the best of a grid flatters it: confirm it on other %s.",
                      comparison->seeds_matter ? "seeds" : "jobs");
}

void comparison_method(const struct comparison *comparison, struct buffer *out)
{
    double runs = (double)comparison->records->count;
    size_t seeds = comparison->sweep->seed_count;
    const struct comparison_case *first = comparison->cases;
    buffer_format(out, "%s run%s, ranked by ", human_count(runs).text, plural(runs));
    if (first->main_first)
        buffer_format(out, "%s, then by jobs never started. ",
                      first->measures[MEASURE_MAIN].phrase);
    else
        buffer_add(out, "jobs never started, then by the next column. ");
    bool evicts = false;
    for (size_t i = 0; i < comparison->case_count; i++)
        evicts |= comparison->cases[i].evicts;
    if (evicts)
        buffer_add(
            out, "Turnaround is from arrival to end; waits leave out the time after an eviction. ");
    if (seeds == 1)
        buffer_add(out, "One seed gives no interval: if anything is random, add --seeds 1..10.");
    else if (!comparison->seeds_matter)
        buffer_format(out,
                      "All %zu seeds gave the same figures, which are exact for these jobs and say "
                      "nothing of others.",
                      seeds);
    else
        buffer_format(out,
                      "Figures are means over %zu seeds" PLUS_MINUS "their 95%% intervals. "
                      "Differences from the baseline are taken seed by seed, and are within noise "
                      "if their interval includes 0.",
                      seeds);
    if (comparison->seeds_matter && !seeds_draw_jobs(comparison))
        buffer_add(out, " Every seed had the same jobs, so the intervals say nothing of others.");
    if (!first->fill && !sweep_settings(comparison->sweep, 0).vary && !seeds_draw_jobs(comparison))
        buffer_add(out, " Chance alone moves a replay's figures: --vary ties,arrivals with --seeds "
                        "shows how far.");
    buffer_add(out, " Allocation counts bookings, not measured GPU activity.");
}
