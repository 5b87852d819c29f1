#include "study/benchmark/benchmark.h"
#include "study/compare/grid.h"

static struct estimate mean_of(const double *values, size_t count)
{
    struct estimator estimator = estimator_for(count);
    return estimate_of(&estimator, values);
}

/* The gap closed is a ratio of means, so its interval is by the delta method. A loss counts as the
 * share of the policy's own gap that the baseline closes, so that like a gain it never passes 1. */
static void score_case(const struct suite_run *benchmark, size_t index, struct case_result *result)
{
    size_t seeds = benchmark->selection.cases[index].seeds.count;
    const double *baselines = benchmark->baseline.results[index].values;
    double reference = benchmark->references[index].value;
    double baseline = mean_of(baselines, seeds).mean, gap = reference - baseline;
    result->value = mean_of(result->values, seeds).mean;
    double closed = (result->value - baseline) / gap + 0.0; /* the sum turns -0 into 0 */
    double shrink = closed < 0 ? 1 / (1 - closed) : 1;

    FREED double *residuals = allocate(seeds, sizeof *residuals);
    for (size_t i = 0; i < seeds; i++) {
        residuals[i] =
            (result->values[i] - baselines[i] - closed * (reference - baselines[i])) / gap;
        result->by_seed[i] = shrink * closed + shrink * shrink * residuals[i];
    }
    result->gap_closed = (struct estimate){closed, mean_of(residuals, seeds).margin};
    result->counted =
        (struct estimate){shrink * closed, shrink * shrink * result->gap_closed.margin};
}

/* The entrant's mean over the split's cases that were run, less that of `other` if there is one.
 * The cases share their seeds, and so are added up seed by seed. */
static struct estimate score_split(const struct suite_run *benchmark, enum suite_split split,
                                   const struct entrant *entrant, const struct entrant *other)
{
    const struct suite_selection *selection = &benchmark->selection;
    size_t first = 0, end = selection->count;
    while (selection->cases[first].listed->split != split)
        first++;
    while (selection->cases[end - 1].listed->split != split)
        end--;

    size_t seeds = selection->cases[first].seeds.count;
    FREED double *sums = allocate(seeds, sizeof *sums);
    double total = 0, count = (double)(end - first);
    for (size_t i = first; i < end; i++) {
        ensure(selection->cases[i].seeds.count == seeds);
        total += entrant->results[i].counted.mean - (other ? other->results[i].counted.mean : 0);
        for (size_t seed = 0; seed < seeds; seed++)
            sums[seed] +=
                entrant->results[i].by_seed[seed] - (other ? other->results[i].by_seed[seed] : 0);
    }
    return (struct estimate){total / count, mean_of(sums, seeds).margin / count};
}

static void add_cost(struct decision_cost *sum, const struct decision_cost *cost)
{
    sum->decisions += cost->decisions;
    sum->node_checks += cost->node_checks;
    sum->scores += cost->scores;
    sum->elapsed_s += cost->elapsed_s;
}

static void score_entrant(const struct suite_run *benchmark, struct entrant *entrant)
{
    const struct suite_selection *selection = &benchmark->selection;
    bool only_traces = selection->cases[0].listed->split == SPLIT_TRACES;
    for (size_t i = 0; i < selection->count; i++) {
        const struct open_case *opened = &selection->cases[i];
        score_case(benchmark, i, &entrant->results[i]);
        for (size_t seed = 0; seed < opened->seeds.count; seed++)
            if (only_traces || opened->listed->split != SPLIT_TRACES)
                add_cost(&entrant->cost, &entrant->results[i].costs[seed]);
    }
    for (enum suite_split split = 0; split < SPLIT_COUNT; split++)
        entrant->scores[split] = selection->whole[split]
                                     ? score_split(benchmark, split, entrant, NULL)
                                     : (struct estimate){NAN, NAN};
}

static void choose_ranking_cases(struct suite_run *benchmark)
{
    const struct suite_selection *selection = &benchmark->selection;
    enum suite_split split = 0;
    while (split < SPLIT_COUNT && !selection->whole[split])
        split++;
    benchmark->ranked_by = split < SPLIT_COUNT ? split : selection->cases[0].listed->split;
    for (size_t i = 0; i < selection->count; i++)
        benchmark->ranked_cases += selection->cases[i].listed->split == benchmark->ranked_by;
}

/* Equals stay as they were given. */
static void rank_entrants(struct suite_run *benchmark)
{
    enum suite_split split = benchmark->ranked_by;
    const struct entrant **rank = benchmark->rank = (const struct entrant **)arena_allocate(
        &benchmark->arena, benchmark->entrant_count, sizeof *benchmark->rank);
    for (size_t i = 0; i < benchmark->entrant_count; i++) {
        struct entrant *entrant = &benchmark->entrants[i];
        entrant->ranked = score_split(benchmark, split, entrant, NULL);
        size_t at = i;
        for (; at && rank[at - 1]->ranked.mean < entrant->ranked.mean; at--)
            rank[at] = rank[at - 1];
        rank[at] = entrant;
    }
    for (size_t i = 0; i < benchmark->entrant_count; i++)
        benchmark->entrants[i].behind_best =
            score_split(benchmark, split, rank[0], &benchmark->entrants[i]);
}

/* To choose among settings is tuning, whichever of them then ranks first. */
static void note_tuning_on_reporting_cases(struct suite_run *benchmark)
{
    if (benchmark->selection.cases[0].listed->split != SPLIT_REPORTING)
        return;
    for (size_t i = 0; i < benchmark->entrant_count; i++) {
        const char *label = benchmark->rank[i]->label;
        size_t settings = 0;
        for (size_t other = 0; other < benchmark->entrant_count; other++)
            settings += grid_cells_alike(label, benchmark->rank[other]->label);
        if (settings > 1) {
            notices_add(&benchmark->notices, "BestOfGrid",
                        "%s is one of %zu settings that were tried on reporting cases, so the best "
                        "of their scores is likely too good; choose one with --cases tuning, and "
                        "report that one",
                        label, settings);
            return;
        }
    }
}

/* A changed trace leaves the name alone, as no trace is in the suite's score. */
static void name_suite(struct suite_run *benchmark)
{
    const struct suite_selection *selection = &benchmark->selection;
    const char *first = NULL;
    size_t changed = 0;
    benchmark->suite = SUITE_NAME;
    for (size_t i = 0; i < selection->count; i++) {
        if (benchmark->references[i].pinned)
            continue;
        first = changed++ ? first : selection->cases[i].name;
        if (selection->cases[i].listed->split != SPLIT_TRACES)
            benchmark->suite = SUITE_NAME "-modified";
    }
    if (!selection->own_seeds)
        notices_add(&benchmark->notices, "SuiteModified",
                    "under --seeds the bounds are proved afresh, and the figures do not compare "
                    "with those published for " SUITE_NAME);
    else if (changed)
        notices_add(&benchmark->notices, "SuiteModified",
                    "in %zu case%s, the first being %s, " SUITE_BASELINE " does not have its value "
                    "in " SUITE_NAME ", so a trace or the program has changed; the bounds were "
                    "proved afresh, and these figures do not compare with published ones",
                    changed, plural((double)changed), first);
}

void benchmark_score(struct suite_run *benchmark)
{
    score_entrant(benchmark, &benchmark->baseline);
    for (size_t i = 0; i < benchmark->entrant_count; i++)
        score_entrant(benchmark, &benchmark->entrants[i]);
    choose_ranking_cases(benchmark);
    rank_entrants(benchmark);
    note_tuning_on_reporting_cases(benchmark);
    name_suite(benchmark);
}
