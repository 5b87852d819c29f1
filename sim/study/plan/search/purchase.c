#include "study/plan/search/purchase.h"

#include "study/plan/search/search.h"

static void draw_curve(struct purchase *purchase)
{
    static const double scales[] = {0, 0.5, 0.65, 0.8, 0.9, 0.95, 1, 1.1, 1.25, 1.5};
    struct trials *trials = &purchase->trials;
    struct node_counts all_counts[MAX_CURVE_POINTS];
    size_t count = 0;
    for (size_t s = 0; s < COUNT_OF(scales); s++) {
        struct node_counts *counts = &all_counts[count];
        *counts = trials->best->counts;
        for (size_t i = 0; i < trials->offers->count; i++)
            counts->counts[i] = (uint32_t)lround(counts->counts[i] * scales[s]);
        counts_cut_to_supply(trials->offers, counts);
        count += count == 0 || memcmp(counts, counts - 1, sizeof *counts) != 0;
    }
    trials_run_all(trials, all_counts, count);
    for (size_t i = 0; i < count; i++)
        purchase->curve[i] = trials_find(trials, &all_counts[i]);
    purchase->curve_count = count;
}

/* `other` has the same offers, or is `listed` with more added. */
static bool repeats(const struct offers *offers, const struct trial *listed,
                    const struct trial *other)
{
    bool same_offers = true, contains = true;
    for (size_t i = 0; i < offers->count; i++) {
        same_offers &= (listed->counts.counts[i] > 0) == (other->counts.counts[i] > 0);
        contains &= other->counts.counts[i] >= listed->counts.counts[i];
    }
    return same_offers || contains;
}

static bool is_alternative(const struct purchase *purchase, const struct trial *trial)
{
    const struct offers *offers = purchase->trials.offers;
    bool padded = trial->used && counts_compare(offers, trial->used, &trial->counts) != 0;
    if (!trial->verdict.met || padded || repeats(offers, purchase->plan, trial))
        return false;
    for (size_t i = 0; i < purchase->alternative_count; i++)
        if (repeats(offers, purchase->alternatives[i], trial))
            return false;
    return true;
}

static void list_options(struct purchase *purchase)
{
    const struct trials *trials = &purchase->trials;
    for (size_t i = 0; i < trials->offers->count; i++) {
        struct node_counts fewer = purchase->plan->counts;
        if (fewer.counts[i]-- > 0)
            purchase->one_fewer[i] = trials_find(trials, &fewer);
    }
    while (purchase->alternative_count < MAX_ALTERNATIVES) {
        const struct trial *next = NULL;
        for (size_t i = 0; i < trials->count; i++) {
            const struct trial *trial = trials->items[i];
            if (is_alternative(purchase, trial) &&
                (!next || counts_compare(trials->offers, &trial->counts, &next->counts) < 0))
                next = trial;
        }
        if (!next)
            break;
        purchase->alternatives[purchase->alternative_count++] = next;
    }
}

enum job_result job_result_of(const struct outcome *outcome)
{
    if (outcome->status != STATUS_STARTED)
        return outcome->cause == PS_NEVER ? JOB_RESULT_NEVER_FITS : JOB_RESULT_NEVER_STARTS;
    return outcome->start_ms > outcome->arrival_ms ? JOB_RESULT_WAITS : JOB_RESULT_STARTS;
}

static void blame_jobs(struct blame *blame)
{
    const struct result *result = &blame->run.result;
    for (enum job_result job_result = JOB_RESULT_NEVER_FITS; job_result < JOB_RESULT_STARTS;
         job_result++) {
        if (job_result == JOB_RESULT_WAITS && blame->count > 0)
            return;
        for (size_t i = 0; i < result->outcome_count; i++)
            if (job_result_of(&result->outcomes[i]) == job_result && blame->count++ < MAX_BLAMED)
                blame->jobs[blame->count - 1] = result->outcomes[i];
    }
}

/* The jobs that never start, or else wait, in the first run that has any. */
static bool find_blame(struct purchase *purchase, struct error *err)
{
    const struct plan_problem *problem = purchase->trials.problem;
    struct blame *blame = &purchase->blame;
    counts_cluster(purchase->trials.offers, &purchase->oversupply->counts, &blame->cluster);
    for (size_t i = 0; i < plan_run_count(problem) && blame->count == 0; i++) {
        struct run_choice choice = plan_run_at(problem, i);
        choice.keep = KEEP_OUTCOMES;
        plan_run_release(&blame->run);
        if (!plan_run(problem, &blame->cluster, choice, &blame->run, err))
            return false;
        blame_jobs(blame);
    }
    return true;
}

static void search(struct purchase *purchase)
{
    struct trials *trials = &purchase->trials;
    purchase->today = trials_run(trials, &(struct node_counts){0});
    purchase->proved = true;
    if (purchase->today->verdict.met)
        return;
    purchase->oversupply = search_oversupply(trials);
    if (isinf(purchase->bound.cost))
        return;
    if (!purchase->today->verdict.enough) {
        search_mixes(trials);
        search_exchanges(trials);
    }
    purchase->proved = search_exhaustively(trials, 2 * purchase->oversupply->cost + 1);

    /* A point of the curve may turn out cheaper than the plan, and good enough. */
    for (const struct trial *drawn = NULL; drawn != trials->best;) {
        search_confirm(trials);
        drawn = trials->best;
        draw_curve(purchase);
    }
}

bool purchase_find(const struct plan_problem *problem, const struct offers *offers,
                   struct purchase *purchase, struct error *err)
{
    memset(purchase, 0, sizeof *purchase);
    purchase->trials = (struct trials){.problem = problem,
                                       .offers = offers,
                                       .bound = &purchase->bound,
                                       .budget = plan_budget(problem, offers->count),
                                       .err = err};
    if (!bound_find(problem, offers, &purchase->bound, err))
        return false;
    search(purchase);
    if (purchase->trials.failed)
        return false;
    purchase->plan = purchase->trials.best;
    if (!purchase->plan)
        return find_blame(purchase, err);
    list_options(purchase);
    return true;
}

void purchase_release(struct purchase *purchase)
{
    plan_run_release(&purchase->blame.run);
    cluster_release(&purchase->blame.cluster);
    trials_release(&purchase->trials);
}
