/* One run with plenty of some offers shows which nodes the policy really uses. That mix is then
 * scaled until it is only just enough. */
#include "study/plan/search/search.h"

enum {
    MAX_DOUBLINGS = 12,
    FULLY_SIZED = 2,       /* the best mixes, sized even if they prove dearer: the alternatives */
    FULLY_SIZED_ALONE = 3, /* likewise, of the mixes of one offer */
    MAX_SIZED = 12
};

struct choice {
    bool offers[MAX_OFFERS];
};

struct mix {
    struct node_counts counts;
    double cost;
};

struct usage_survey {
    struct trials *trials;
    size_t until; /* the count of trials at which it stops */
    struct mix *mixes;
    size_t count, capacity;
};

/* Doubles the offers that ran out. If no job ever lacked room, the targets want idle nodes. */
static bool double_up(const struct trials *trials, const struct trial *trial,
                      struct node_counts *counts)
{
    for (size_t i = 0; i < trials->offers->count; i++)
        if (trial->used->counts[i] == counts->counts[i] || trial->verdict.nofits == 0)
            counts->counts[i] *= 2;
    counts_cut_to_supply(trials->offers, counts);
    return memcmp(counts, &trial->counts, sizeof *counts) != 0;
}

static bool comes_nearer(const struct plan_problem *problem, const struct verdict *now,
                         const struct verdict *before)
{
    for (size_t t = 0; t < problem->target_count; t++)
        if (target_shortfall(&problem->targets[t], now->values[t]) <
            0.9 * target_shortfall(&problem->targets[t], before->values[t]))
            return true;
    return false;
}

/* NULL if the bound shows that these offers cannot be enough, unless `regardless`. */
static const struct trial *oversupply_of(struct trials *trials, const struct choice *choice,
                                         bool regardless)
{
    struct node_counts counts = {0}, supply = {0};
    for (size_t i = 0; i < trials->offers->count; i++) {
        counts.counts[i] = choice->offers[i] ? trials->bound->ample.counts[i] : 0;
        supply.counts[i] = choice->offers[i] ? trials->offers->items[i].supply : 0;
    }
    bool possible = bound_allows(trials->bound, trials->offers, &supply);
    if (!possible && !regardless)
        return NULL;
    counts_cut_to_supply(trials->offers, &counts);
    const struct trial *trial = trials_probe(trials, &counts);
    for (int i = 0; i < MAX_DOUBLINGS && !trial->verdict.enough && !trials->failed; i++) {
        const struct verdict *before = &trial->verdict;
        if (!double_up(trials, trial, &counts))
            break;
        trial = trials_probe(trials, &counts);
        if (trials->problem->extension && trial->verdict.never_started >= before->never_started &&
            !comes_nearer(trials->problem, &trial->verdict, before))
            break; /* it may want other nodes, and so be refused none */
        if (i > 1 && before->nofits > 0 && trial->verdict.nofits == before->nofits &&
            trial->verdict.wait_mean_s >= before->wait_mean_s)
            break; /* a policy that spreads uses every node, though it gains nothing */
    }
    return trial;
}

static struct choice every_offer(const struct trials *trials)
{
    struct choice choice = {0};
    for (size_t i = 0; i < trials->offers->count; i++)
        choice.offers[i] = true;
    return choice;
}

const struct trial *search_oversupply(struct trials *trials)
{
    struct choice choice = every_offer(trials);
    return oversupply_of(trials, &choice, true);
}

static struct choice choice_of(const struct node_counts *counts)
{
    struct choice choice = {0};
    for (size_t i = 0; i < MAX_OFFERS; i++)
        choice.offers[i] = counts->counts[i] > 0;
    return choice;
}

static void add_mix(struct usage_survey *survey, const struct node_counts *counts, double cost)
{
    for (size_t i = 0; i < survey->count; i++)
        if (memcmp(&survey->mixes[i].counts, counts, sizeof *counts) == 0)
            return;
    size_t at = survey->count;
    APPEND(survey->mixes, survey->count, survey->capacity, (struct mix){0});
    for (; at > 0 && survey->mixes[at - 1].cost > cost; at--)
        survey->mixes[at] = survey->mixes[at - 1];
    survey->mixes[at] = (struct mix){*counts, cost};
}

/* The nodes used out of plenty of these offers; NULL if that is not enough. */
static const struct node_counts *look_at(struct usage_survey *survey, const struct choice *choice)
{
    struct trials *trials = survey->trials;
    if (trials->count >= survey->until || trials->failed)
        return NULL;
    const struct trial *trial = oversupply_of(trials, choice, false);
    if (!trial || !trial->verdict.enough)
        return NULL;
    const struct node_counts *used =
        counts_units(trials->offers, trial->used) > 0 ? trial->used : &trial->counts;
    add_mix(survey, used, counts_cost(trials->offers, used));
    return used;
}

/* Withdraws, one after another, the offer in use whose loss does the least harm. */
static void withdraw_offers(struct usage_survey *survey)
{
    const struct offers *offers = survey->trials->offers;
    struct choice choice = every_offer(survey->trials);
    for (const struct node_counts *used = look_at(survey, &choice); used;) {
        const struct node_counts *best = NULL;
        size_t withdrawn = 0;
        for (size_t i = 0; i < offers->count; i++) {
            if (used->counts[i] == 0)
                continue;
            choice.offers[i] = false;
            const struct node_counts *without = look_at(survey, &choice);
            choice.offers[i] = true;
            if (without && (!best || counts_compare(offers, without, best) < 0)) {
                best = without;
                withdrawn = i;
            }
        }
        choice.offers[withdrawn] = false;
        used = best;
    }
}

/* Adds, withdraws or replaces one offer of the best mix, for as long as that improves it. */
static void vary_best_mix(struct usage_survey *survey)
{
    size_t count = survey->trials->offers->count;
    for (double cost = HUGE_VAL; survey->count > 0 && survey->mixes[0].cost < cost;) {
        cost = survey->mixes[0].cost;
        struct choice best = choice_of(&survey->mixes[0].counts);
        for (size_t i = 0; i < count; i++) {
            struct choice choice = best;
            choice.offers[i] = !best.offers[i];
            look_at(survey, &choice);
            for (size_t j = 0; j < count && best.offers[i]; j++) {
                struct choice replaced = choice;
                replaced.offers[j] = true;
                look_at(survey, &replaced);
            }
        }
    }
}

/* About `nodes` nodes in the proportions of `mix`. */
static struct node_counts scaled(const struct trials *trials, const struct node_counts *mix,
                                 size_t nodes)
{
    struct node_counts counts = {0};
    uint64_t total = counts_units(trials->offers, mix);
    for (size_t i = 0; i < trials->offers->count; i++)
        counts.counts[i] = (uint32_t)((mix->counts[i] * (uint64_t)nodes + total - 1) / total);
    counts_cut_to_supply(trials->offers, &counts);
    return counts;
}

static bool enough_at(struct trials *trials, const struct node_counts *mix, size_t nodes)
{
    struct node_counts counts = scaled(trials, mix, nodes);
    return trials_enough(trials, &counts);
}

static size_t most_nodes_below(const struct trials *trials, const struct node_counts *mix,
                               double cost)
{
    size_t low = 0, high = MAX_NODES;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        struct node_counts counts = scaled(trials, mix, middle);
        *(counts_cost(trials->offers, &counts) < cost ? &low : &high) = middle;
    }
    return low;
}

/* Bisects for a size of the mix that is just enough. Unless `fully`, one run at the cost to beat
 * decides whether that is worth doing. */
static void size_mix(struct trials *trials, const struct node_counts *mix, bool fully)
{
    size_t low = 0, high = counts_units(trials->offers, mix);
    if (high == 0)
        return;
    if (trials->cheapest_enough && !fully) {
        high = most_nodes_below(trials, mix, trials->cheapest_enough->cost);
        if (!enough_at(trials, mix, high))
            return;
    }
    for (size_t step = high / 64 + 1, tries = 0; !enough_at(trials, mix, high); step *= 3) {
        if (++tries > MAX_DOUBLINGS || high + step > MAX_NODES)
            return;
        low = high;
        high += step;
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(enough_at(trials, mix, middle) ? &high : &low) = middle;
    }
}

static size_t offers_in(const struct node_counts *counts)
{
    size_t count = 0;
    for (size_t i = 0; i < MAX_OFFERS; i++)
        count += counts->counts[i] > 0;
    return count;
}

void search_mixes(struct trials *trials)
{
    struct usage_survey survey = {.trials = trials,
                                  .until = trials->count + trials_left(trials) / 2};
    /* An extension has weighed the mixes in its first guess, and its runs are too dear to survey.
     */
    if (trials->problem->extension && !plan_is_small(trials->problem)) {
        size_mix(trials, &trials->bound->relaxed, true);
        if (trials->problem->cases[0].workload->count == 0 && trials->cheapest_enough &&
            trials->cheapest_enough->fixed <=
                2 * counts_cost(trials->offers, &trials->bound->relaxed))
            return;
    }
    struct choice relaxed = choice_of(&trials->bound->relaxed);
    look_at(&survey, &relaxed);
    for (size_t i = 0; i < trials->offers->count; i++) {
        struct choice alone = {0};
        alone.offers[i] = true;
        look_at(&survey, &alone);
    }
    withdraw_offers(&survey);
    vary_best_mix(&survey);

    size_t alone = 0;
    for (size_t i = 0; i < survey.count; i++) {
        const struct node_counts *mix = &survey.mixes[i].counts;
        bool fully = (offers_in(mix) == 1 && alone++ < FULLY_SIZED_ALONE) || i < FULLY_SIZED;
        if (fully || i < MAX_SIZED)
            size_mix(trials, mix, fully);
    }
    size_mix(trials, &trials->bound->relaxed, false);
    free(survey.mixes);
}

void search_likely_mixes(struct trials *trials, const struct trial *oversupply)
{
    size_mix(trials, &trials->bound->by_shape, true);
    size_mix(trials, &trials->bound->relaxed, false);
    size_mix(trials, oversupply->used, false);
}
