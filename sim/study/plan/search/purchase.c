#include "study/plan/search/purchase.h"

#include "study/plan/spares/outages.h"

static void draw_curve(struct purchase *purchase, const struct trial *around)
{
    static const double scales[] = {0, 0.5, 0.65, 0.8, 0.9, 0.95, 1, 1.1, 1.25, 1.5};
    struct trials *trials = &purchase->trials;
    struct node_counts all_counts[MAX_CURVE_POINTS];
    size_t count = 0;
    for (size_t s = 0; s < COUNT_OF(scales); s++) {
        struct node_counts *counts = &all_counts[count];
        *counts = around->counts;
        /* What is rented makes up for owning less. */
        for (size_t i = 0; i < trials->offers->count; i++)
            counts->counts[i] = (uint32_t)lround(
                counts->counts[i] * (!trials->offers->items[i].facts.per_use ? scales[s]
                                     : scales[s] < 1                         ? 8
                                                                             : 1));
        counts_cut_to_supply(trials->offers, counts);
        count += count == 0 || memcmp(counts, counts - 1, sizeof *counts) != 0;
    }
    trials_run_all(trials, all_counts, count);
    purchase->curve_count = 0;
    struct node_counts planned = counts_of_kind(trials->offers, &around->counts, false);
    for (size_t i = 0; i < count; i++) {
        const struct trial *point = trials_find(trials, &all_counts[i]);
        struct node_counts owned = counts_of_kind(trials->offers, &all_counts[i], false);
        if (point == around || memcmp(&owned, &planned, sizeof owned) != 0)
            purchase->curve[purchase->curve_count++] = point;
    }
}

/* `other` owns the same offers, or is `listed` with more added. */
static bool repeats(const struct offers *offers, const struct trial *listed,
                    const struct trial *other)
{
    bool same_offers = true, contains = true, owns = false;
    for (size_t i = 0; i < offers->count; i++) {
        if (offers->items[i].facts.per_use)
            continue;
        same_offers &= (listed->counts.counts[i] > 0) == (other->counts.counts[i] > 0);
        contains &= other->counts.counts[i] >= listed->counts.counts[i];
        owns |= listed->counts.counts[i] > 0;
    }
    return same_offers || (contains && (owns || listed->rent == 0));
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

/* For a purchase that the report shows. */
static void make_thorough(struct trials *trials, const struct trial *trial)
{
    if (trial && !trial->verdict.thorough)
        trials_judge_again(trials, trial, (struct evaluation_options){0});
}

static void list_options(struct purchase *purchase)
{
    struct trials *trials = &purchase->trials;
    for (size_t i = 0; i < trials->offers->count; i++) {
        struct node_counts fewer = purchase->plan->counts;
        purchase->one_fewer[i] = NULL;
        if (fewer.counts[i]-- > 0)
            purchase->one_fewer[i] = trials_find(trials, &fewer);
        make_thorough(trials, purchase->one_fewer[i]);
    }
    purchase->alternative_count = 0;
    while (purchase->alternative_count < MAX_ALTERNATIVES) {
        const struct trial *next = NULL;
        for (size_t i = 0; i < trials->count; i++) {
            const struct trial *trial = trials->items[i];
            if (is_alternative(purchase, trial) && trials_prefer(trials, trial, next))
                next = trial;
        }
        if (!next || trials->failed)
            break;
        make_thorough(trials, next);
        if (next->verdict.met)
            purchase->alternatives[purchase->alternative_count++] = next;
    }
}

static bool has_limits(const struct offers *offers)
{
    return offers->limits[LIMIT_POWER].given || offers->limits[LIMIT_SPACE].given ||
           offers->limits[LIMIT_BUDGET].given;
}

/* Trying each offer in turn would take too long. Moves can be drawn instead where a purchase costs
 * just what its prices come to. */
static bool draws_moves(const struct plan_problem *problem, const struct offers *offers)
{
    bool priced = !trials_rent(&(struct trials){.offers = offers}) && !has_limits(offers) &&
                  problem->settings.electricity == 0 && !problem->extension;
    for (size_t i = 0; i < offers->count; i++)
        priced &= offers->items[i].price > 0;
    return priced && plan_has_too_many(problem, offers->count);
}

/* Says whether the result is proved. */
static bool find_cheapest(struct purchase *purchase)
{
    struct trials *trials = &purchase->trials;
    bool rents = trials_rent(trials), electricity = trials->problem->settings.electricity > 0;
    struct search_start start = {.each_offer = true};
    if (rents)
        search_descent(trials, &start);
    if (!(rents && trials->best) && !purchase->today->verdict.enough) {
        if (draws_moves(trials->problem, trials->offers)) {
            search_likely_mixes(trials, purchase->oversupply);
            search_by_ruin_and_recreate(trials);
        } else {
            search_mixes(trials);
        }
        search_exchanges(trials);
    }
    if (trials->best && (rents || electricity || has_limits(trials->offers)))
        search_descent(trials, &(struct search_start){trials->best->counts, !rents ? 0 : 1,
                                                      .give_up_on_a_miss = true});
    if (trials->best && (rents || electricity))
        return search_the_rest(trials);
    return search_exhaustively(trials, 2 * purchase->oversupply->cost + 1) &&
           (!trials->best || !(rents || electricity) || search_the_rest(trials));
}

static void search(struct purchase *purchase, bool with_curve)
{
    struct trials *trials = &purchase->trials;
    purchase->today = trials_run(trials, &(struct node_counts){0});
    purchase->proved = true;
    purchase->curve_count = 0;
    if (trials->problem->best_for_budget) {
        search_descent(trials, &(struct search_start){.each_offer = true});
        purchase->proved = search_the_rest(trials);
    } else if (purchase->today->verdict.met && purchase->today->rent == 0) {
        return;
    } else {
        purchase->oversupply = search_oversupply(trials);
        if (isinf(purchase->bound.cost))
            return;
        purchase->proved = find_cheapest(purchase);
    }

    /* A point of the curve may turn out cheaper than the plan, and good enough. */
    for (const struct trial *drawn = NULL; drawn != trials->best;) {
        search_trim_rentals(trials);
        search_confirm(trials);
        drawn = trials->best;
        if (with_curve)
            draw_curve(purchase, drawn);
    }
}

/* Tries the best purchase with every set of nodes down. If one set breaks it, that set becomes
 * critical, and the search must go on. */
static bool best_holds(struct purchase *purchase, enum outage_effort effort, size_t budget)
{
    struct trials *trials = &purchase->trials;
    const struct trial *best = trials->best;
    if (!best || purchase->problem.spare == 0)
        return true;
    trials_judge_again(trials, best,
                       (struct evaluation_options){
                           .effort = effort, .stop_early = true, .worst = &purchase->worst});
    if (best->verdict.met || trials->failed || purchase->problem.best_for_budget)
        return true;
    SCOPED(cluster) cluster = {0};
    counts_cluster(trials->offers, &best->counts, &cluster);
    note_critical(&purchase->problem, &cluster, purchase->worst.nodes, purchase->worst.count,
                  &trials->arena);
    trials_keep_misses(trials, budget);
    return false;
}

/* Where a run makes choices, other choices might mend a miss, and only the bound proves anything.
 */
static void weigh_proof(struct purchase *purchase)
{
    const struct trials *trials = &purchase->trials;
    purchase->exhaustive = purchase->proved;
    for (size_t i = 0; purchase->problem.has_choices && i < trials->count; i++) {
        const struct trial *trial = trials->items[i];
        bool could_win =
            !trials->best || trial->fixed < trials->best->cost || purchase->problem.best_for_budget;
        if (could_win && counts_in_supply(trials->offers, &trial->counts) &&
            bound_allows(trials->bound, trials->offers, &trial->counts))
            purchase->proved = false;
    }
}

static void begin(struct purchase *purchase, const struct plan_problem *problem,
                  const struct offers *offers, size_t budget, struct error *err)
{
    memset(purchase, 0, sizeof *purchase);
    purchase->problem = *problem;
    purchase->trials = (struct trials){.problem = &purchase->problem,
                                       .offers = offers,
                                       .bound = &purchase->bound,
                                       .budget = budget,
                                       .err = err};
}

static bool find_plan(const struct plan_problem *problem, const struct offers *offers,
                      bool with_curve, struct purchase *purchase, struct error *err)
{
    size_t budget = draws_moves(problem, offers) ? plan_drawn_budget(problem)
                                                 : plan_budget(problem, offers->count);
    begin(purchase, problem, offers, budget, err);
    if (!problem->best_for_budget && !bound_find(problem, offers, &purchase->bound, err))
        return false;
    do
        search(purchase, with_curve);
    while (!best_holds(purchase, OUTAGES_ALL, budget));
    purchase->plan = purchase->trials.best;
    weigh_proof(purchase);
    return !purchase->trials.failed;
}

bool purchase_find(const struct plan_problem *problem, const struct offers *offers,
                   struct purchase *purchase, struct error *err)
{
    if (!find_plan(problem, offers, true, purchase, err))
        return false;
    struct trials *trials = &purchase->trials;
    if (purchase->plan)
        list_options(purchase);
    else if (problem->spare > 0)
        trials_judge_again(trials, purchase->oversupply,
                           (struct evaluation_options){.worst = &purchase->worst});
    make_thorough(trials, purchase->today);
    for (size_t i = 0; i < purchase->curve_count; i++)
        make_thorough(trials, purchase->curve[i]);
    return !trials->failed;
}

bool purchase_adopt(struct purchase *purchase, const struct node_counts *counts)
{
    struct trials *trials = &purchase->trials;
    const struct trial *cheapest = purchase->plan, *trial = trials_run(trials, counts);
    if (trial == cheapest)
        return !trials->failed;
    trials_judge_again(
        trials, trial,
        (struct evaluation_options){.effort = OUTAGES_ALL, .worst = &purchase->worst});
    purchase->plan = trial;
    purchase->proved = purchase->exhaustive = false;
    list_options(purchase);
    draw_curve(purchase, trial);
    return !trials->failed;
}

double purchase_tolerance(const struct purchase *purchase)
{
    return purchase->plan && trials_rent(&purchase->trials) ? 0.02 * purchase->plan->cost : 0;
}

static void take_answer(struct purchase *purchase, const struct trial *shown,
                        struct other_purchase *other)
{
    *other = (struct other_purchase){
        .tried = true, .found = purchase->trials.best != NULL, .proved = purchase->proved};
    if (shown && !purchase->trials.failed) {
        other->counts = other->found && shown == purchase->trials.best
                            ? shown->counts
                            : counts_as_used(purchase->trials.offers, shown);
        other->cost = shown->cost;
        other->rent = shown->rent;
        other->electricity = shown->electricity;
        other->verdict = shown->verdict;
    }
    purchase_release(purchase);
}

bool purchase_find_other(const struct plan_problem *problem, const struct offers *offers,
                         struct other_purchase *other, struct error *err)
{
    FREED struct purchase *purchase = allocate(1, sizeof *purchase);
    bool ok = find_plan(problem, offers, false, purchase, err);
    take_answer(purchase, purchase->plan, other);
    return ok;
}

bool purchase_find_near(const struct plan_problem *problem, const struct offers *offers,
                        const struct search_start *start, struct other_purchase *other,
                        struct error *err)
{
    FREED struct purchase *purchase = allocate(1, sizeof *purchase);
    struct trials *trials = &purchase->trials;
    size_t budget = start->budget ? start->budget : plan_side_budget(problem, offers->count);
    const struct trial *origin = NULL;
    begin(purchase, problem, offers, budget, err);
    do {
        origin = search_descent(trials, start);
        if (!start->as_it_is && (trials->best || !start->give_up_on_a_miss))
            purchase->proved = search_the_rest(trials);
        search_trim_rentals(trials);
    } while (!best_holds(purchase, OUTAGES_MANY, budget));
    bool ok = !trials->failed;
    weigh_proof(purchase);
    take_answer(purchase, trials->best ? trials->best : origin, other);
    return ok;
}

void purchase_release(struct purchase *purchase)
{
    worst_outage_release(&purchase->worst);
    trials_release(&purchase->trials);
}
