#include "study/benchmark/report/report.h"

#include "study/run/report/assumptions.h"

enum { MOST_ENTRANTS_DRAWN = 6, MOST_ENTRANTS_ON_TERMINAL = 3 };

static const char *const score_headings[SPLIT_COUNT] = {"Score", "Tuning", "Traces"};
static const char *const split_phrases[SPLIT_COUNT] = {"the reporting cases", "the tuning cases",
                                                       "the public traces"};

/* In per cent. A share that rounds to 0 has no sign. */
static struct human share_text(struct estimate share)
{
    if (!isfinite(share.mean))
        return human_format("n/a");
    double shown = round(1000 * share.mean) / 10 + 0.0;
    if (!(share.margin > 0))
        return human_format("%.1f%%", shown);
    return human_format("%.1f%% ± %.1f", shown, 100 * share.margin);
}

static enum tone share_tone(struct estimate share)
{
    return !(fabs(share.mean) > share.margin) ? TONE_PLAIN
           : share.mean > 0                   ? TONE_GOOD
                                              : TONE_WARNING;
}

static bool has_score(const struct suite_run *benchmark)
{
    return benchmark->selection.whole[benchmark->ranked_by];
}

static struct human ranking_cases(const struct suite_run *benchmark)
{
    const char *phrase = split_phrases[benchmark->ranked_by];
    return has_score(benchmark) ? human_format("%s", phrase)
                                : human_format("%zu of %s", benchmark->ranked_cases, phrase);
}

static void add_answer(const struct suite_run *benchmark, struct report *report)
{
    SCOPED(buffer) text = {0};
    const struct entrant *best = benchmark->rank[0];
    if (has_score(benchmark))
        buffer_format(&text,
                      "%s scores %s on %s of %s: the mean share that it closes of the gap between "
                      "%s and a proved bound.",
                      best->label, share_text(best->ranked).text, ranking_cases(benchmark).text,
                      benchmark->suite, SUITE_BASELINE);
    else
        buffer_format(
            &text, "Only part of %s was run, so there is no score. On %s, the mean for %s is %s.",
            benchmark->suite, ranking_cases(benchmark).text, best->label,
            share_text(best->ranked).text);
    if (benchmark->entrant_count > 1) {
        const struct entrant *next = benchmark->rank[1];
        struct estimate lead = next->behind_best;
        if (lead.mean > lead.margin)
            buffer_format(&text, " It is %.1f ± %.1f points ahead of %s.", 100 * lead.mean,
                          100 * lead.margin, next->label);
        else
            buffer_format(&text, " These seeds do not tell it from %s.", next->label);
    }
    report_answer(report, TONE_STRONG, text.text);
}

static void add_ranking(const struct suite_run *benchmark, struct report *report)
{
    const bool *whole = benchmark->selection.whole;
    bool compared = benchmark->entrant_count > 1;
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT("Policy"),
                 RIGHT(has_score(benchmark) ? score_headings[benchmark->ranked_by] : "Mean"));
    if (compared)
        grid_column(&grid, "Behind by", ALIGN_RIGHT);
    for (enum suite_split split = benchmark->ranked_by + 1; split < SPLIT_COUNT; split++)
        if (whole[split])
            grid_column(&grid, score_headings[split], ALIGN_RIGHT);
    GRID_COLUMNS(&grid, RIGHT("Calls"), RIGHT("Checks"));

    for (size_t i = 0; i < benchmark->entrant_count; i++) {
        const struct entrant *entrant = benchmark->rank[i];
        GRID_TEXTS(&grid, entrant->label, share_text(entrant->ranked).text);
        if (compared)
            grid_text(&grid, i ? share_text(entrant->behind_best).text : NULL);
        for (enum suite_split split = benchmark->ranked_by + 1; split < SPLIT_COUNT; split++)
            if (whole[split])
                grid_text(&grid, share_text(entrant->scores[split]).text);
        grid_format(&grid, "%.1f", entrant->cost.scores / entrant->cost.decisions);
        grid_format(&grid, "%.1f", entrant->cost.node_checks / entrant->cost.decisions);
    }
    report_table(report, NULL, &grid);
    report_paragraph(report, TONE_FAINT,
                     "After ± is half a 95% interval over the seeds, in points. Calls of the "
                     "policy and checks of a node are counted for one decision.");
}

static struct human figure_text(double value, const struct case_metric *metric)
{
    return metric->unit == UNIT_RATIO ? human_format("%.2f%%", 100 * value)
                                      : human_format("%s s", human_count(value).text);
}

static void add_cases(const struct suite_run *benchmark, const struct entrant *entrant,
                      struct report *report)
{
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT("Case"), RIGHT("Gap closed"), RIGHT("Value"), RIGHT(SUITE_BASELINE),
                 RIGHT("Proved bound"));
    for (size_t i = 0; i < benchmark->selection.count; i++) {
        const struct case_metric *metric = benchmark_metric(benchmark, i);
        const struct case_result *result = &entrant->results[i];
        GRID_TEXTS(&grid, benchmark->selection.cases[i].name, share_text(result->gap_closed).text);
        grid_tone(&grid, share_tone(result->gap_closed));
        GRID_TEXTS(&grid, figure_text(result->value, metric).text,
                   figure_text(benchmark->baseline.results[i].value, metric).text,
                   figure_text(benchmark->references[i].value, metric).text);
    }
    report_heading(report, arena_format(&report->arena, "%s, case by case", entrant->label));
    report_table(report, NULL, &grid);
}

static void add_method(const struct suite_run *benchmark, struct report *report)
{
    report_paragraph(
        report, TONE_FAINT,
        "A value in per cent is the demand served, as a part of the GPUs; one in seconds is the "
        "mean wait. Each job counts at the GPUs that it asks for. A bound holds for any policy, "
        "but may be out of reach. In a score, a case that is lost counts as the share of the "
        "policy's own gap that " SUITE_BASELINE " closes, so each lies between -100% and 100%.");
    const struct suite_selection *selection = &benchmark->selection;
    if (selection->cases[selection->count - 1].listed->split == SPLIT_TRACES)
        report_paragraph(
            report, TONE_FAINT,
            "The traces are Alibaba's openb (Weng et al., USENIX ATC '23) and "
            "Microsoft's ITP (ElasticFlow, ASPLOS '23). They are no part of the score.");
}

/* The baseline's values stand in every other policy's table. */
static bool has_own_table(const struct suite_run *benchmark, size_t place)
{
    return place == 0 || !is_baseline(benchmark, benchmark->rank[place]);
}

static void add_all(const struct suite_run *benchmark, size_t detailed, struct report *report)
{
    add_ranking(benchmark, report);
    for (size_t i = 0; i < detailed; i++)
        if (has_own_table(benchmark, i))
            add_cases(benchmark, benchmark->rank[i], report);
    add_method(benchmark, report);
}

void benchmark_report(const struct suite_run *benchmark, struct report *report)
{
    size_t count = benchmark->entrant_count;
    bool brief = count > MOST_ENTRANTS_ON_TERMINAL;
    add_answer(benchmark, report);
    report_caveats_briefly(report, 0, &benchmark->notices);
    add_all(benchmark, brief ? 1 : count, report);
    if (brief)
        report_paragraph(report, TONE_FAINT, "--json and --out have every policy's cases.");
}

static struct bar bar_of(const char *label, struct estimate share, struct arena *arena)
{
    return (struct bar){.label = label,
                        .text = arena_text(arena, share_text(share).text),
                        .value = isfinite(share.mean) ? share.mean : 0,
                        .low = share.mean - share.margin,
                        .high = share.mean + share.margin,
                        .muted = share_tone(share) == TONE_PLAIN};
}

static bool draw_scores(const struct suite_run *benchmark, struct report_target *target,
                        struct error *err)
{
    if (benchmark->entrant_count == 1)
        return true;
    SCOPED(arena) arena = {0};
    struct bar *bars = arena_allocate(&arena, benchmark->entrant_count, sizeof *bars);
    for (size_t i = 0; i < benchmark->entrant_count; i++)
        bars[i] = bar_of(benchmark->rank[i]->label, benchmark->rank[i]->ranked, &arena);
    struct chart chart = {.name = "scores",
                          .title = arena_format(&arena, "%s on %s",
                                                has_score(benchmark) ? "Scores" : "Means",
                                                ranking_cases(benchmark).text),
                          .x = {.label = "Mean share of the gap closed", .percent = true},
                          .bars = bars,
                          .bar_count = benchmark->entrant_count};
    return chart_draw(target, &chart, err);
}

static bool draw_cases(const struct suite_run *benchmark, size_t place,
                       struct report_target *target, struct error *err)
{
    const struct entrant *entrant = benchmark->rank[place];
    size_t count = benchmark->selection.count;
    SCOPED(arena) arena = {0};
    struct bar *bars = arena_allocate(&arena, count, sizeof *bars);
    for (size_t i = 0; i < count; i++)
        bars[i] = bar_of(benchmark->selection.cases[i].name, entrant->results[i].counted, &arena);
    struct chart chart = {
        .name = arena_format(&arena, "cases-%zu", place + 1),
        .title = arena_format(&arena, "What each case counts for %s", entrant->label),
        .x = {.label = "From " SUITE_BASELINE " (0%) to the bound (100%)", .percent = true},
        .bars = bars,
        .bar_count = count};
    return chart_draw(target, &chart, err);
}

static void add_design(const struct suite_run *benchmark, struct report *page)
{
    struct grid grid = {.wraps = true};
    GRID_COLUMNS(&grid, LEFT("Case"), LEFT("Has"), RIGHT("GPUs"), RIGHT("Seeds"));
    for (size_t i = 0; i < benchmark->selection.count; i++) {
        const struct open_case *opened = &benchmark->selection.cases[i];
        GRID_TEXTS(&grid, opened->name, arguments_title(opened->arguments),
                   human_count((double)opened->session.cluster.gpus).text,
                   human_count((double)opened->seeds.count).text);
    }
    report_heading(page, "What was run");
    report_table(page, NULL, &grid);
    report_paragraph(page, TONE_PLAIN,
                     "Each case is a scenario: `packsim list scenarios benchmark/CASE` prints it, "
                     "and `packsim run benchmark/CASE` runs it for one --seed.");
    add_method(benchmark, page);
}

static bool write_page(const struct suite_run *benchmark, struct report_target *target,
                       struct error *err)
{
    struct report *page = &target->page;
    report_title(page, "Benchmark", benchmark->suite);
    add_answer(benchmark, page);
    report_caveats(page, 0, &benchmark->notices);
    add_ranking(benchmark, page);
    bool drawn = draw_scores(benchmark, target, err);
    for (size_t i = 0; drawn && i < benchmark->entrant_count; i++) {
        if (!has_own_table(benchmark, i))
            continue;
        add_cases(benchmark, benchmark->rank[i], page);
        drawn = i >= MOST_ENTRANTS_DRAWN || draw_cases(benchmark, i, target, err);
    }
    add_design(benchmark, page);
    return target_write_page(target, drawn, err);
}

bool benchmark_files(const struct suite_run *benchmark, struct report_target *target,
                     struct error *err)
{
    SCOPED(report) report = {0};
    add_answer(benchmark, &report);
    report_caveats(&report, 0, &benchmark->notices);
    add_all(benchmark, benchmark->entrant_count, &report);
    SCOPED(buffer) markdown = {0};
    SCOPED(buffer) latex = {0};
    SCOPED(buffer) json = {0};
    report_as_markdown(&report, &markdown);
    report_as_latex(&report, &latex);
    benchmark_json(benchmark, &json);
    struct folder *folder = target->folder;
    return write_page(benchmark, target, err) &&
           folder_write(folder, "benchmark.md", &markdown, err) &&
           folder_write(folder, "benchmark.tex", &latex, err) &&
           benchmark_runs_csv(benchmark, folder, err) &&
           folder_write(folder, "benchmark.json", &json, err);
}
