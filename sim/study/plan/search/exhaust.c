#include "study/plan/search/search.h"

enum {
    BATCH = 16, /* fixed, so that the trials do not depend on the number of threads */
    VISITS_PER_TRIAL = 200,
    CEILING_STEPS = 24,
    LONG_SHOTS = 500
};

struct listed {
    struct node_counts counts;
    const struct offers *offers;
};

/* Lists the untried purchases between two others that pass the cuts, and cost at least a floor and
 * less than a ceiling. */
struct enumeration {
    struct trials *trials;
    struct node_counts low, high;
    double floor, ceiling;
    size_t most;                                 /* beside the budget */
    double best_value[MAX_CUTS][MAX_OFFERS + 1]; /* worth for the price, from this offer on */

    struct node_counts counts;
    size_t visits_left;
    struct listed *items;
    size_t count, capacity;
};

/* Could what the later offers add, for the money left, still pass every cut? */
static bool within_reach(const struct enumeration *listing, size_t next, double cost)
{
    const struct bound *bound = listing->trials->bound;
    for (size_t c = 0; c < bound->cut_count; c++) {
        double worth = (listing->ceiling - cost) * listing->best_value[c][next];
        for (size_t i = 0; i < next; i++)
            worth += listing->counts.counts[i] * bound->cuts[c].worth[i];
        if (worth < bound->cuts[c].need)
            return false;
    }
    return true;
}

static bool over_a_limit(const struct enumeration *listing, size_t last)
{
    for (size_t k = 0; k < LIMIT_KINDS; k++) {
        const struct purchase_limit *limit = &listing->trials->offers->limits[k];
        double taken = 0;
        for (size_t i = 0; limit->given && i <= last; i++)
            taken += listing->counts.counts[i] * limit->each[i];
        if (taken > limit->room && listing->counts.counts[last] > listing->low.counts[last])
            return true;
    }
    return false;
}

/* False if there are more than the budget can take. */
static bool list_from(struct enumeration *listing, size_t offer, double cost)
{
    const struct trials *trials = listing->trials;
    if (offer == trials->offers->count) {
        if (cost >= listing->floor && counts_in_supply(trials->offers, &listing->counts) &&
            !trials_find(trials, &listing->counts))
            APPEND(listing->items, listing->count, listing->capacity,
                   (struct listed){listing->counts, trials->offers});
        return listing->count <= MIN(trials_left(trials), listing->most);
    }
    for (uint32_t n = listing->low.counts[offer]; n <= listing->high.counts[offer]; n++) {
        double with = cost + n * trials->offers->items[offer].price;
        if (with >= listing->ceiling)
            break;
        listing->counts.counts[offer] = n;
        if (over_a_limit(listing, offer))
            break;
        if (listing->visits_left-- == 0 ||
            (within_reach(listing, offer + 1, with) && !list_from(listing, offer + 1, with)))
            return false;
    }
    return true;
}

static bool list_below(struct enumeration *listing, double ceiling)
{
    listing->ceiling = ceiling;
    listing->count = 0;
    listing->visits_left = VISITS_PER_TRIAL * (listing->trials->budget + 1000);
    return list_from(listing, 0, 0);
}

static int cheaper_first(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return counts_compare(a->offers, &a->counts, &b->counts);
}

/* No purchase with this fixed cost, or more, can be better than the best. */
static double cost_to_beat(const struct trials *trials)
{
    return trials->best && !trials->problem->best_for_budget ? trials->best->cost : HUGE_VAL;
}

/* The cheapest first, until the rest cannot be better. */
static void run_listed(struct enumeration *listing)
{
    if (listing->count > 0)
        qsort(listing->items, listing->count, sizeof *listing->items, cheaper_first);
    for (size_t at = 0;
         at < listing->count && counts_cost(listing->trials->offers, &listing->items[at].counts) <
                                    cost_to_beat(listing->trials);) {
        struct node_counts batch[BATCH];
        size_t count = 0;
        while (count < BATCH && at < listing->count)
            batch[count++] = listing->items[at++].counts;
        trials_screen(listing->trials, batch, count);
    }
}

static void set_box(struct enumeration *listing, const struct node_counts *centre, uint32_t reach)
{
    const struct offers *offers = listing->trials->offers;
    for (size_t i = 0; i < offers->count; i++) {
        uint32_t at = centre->counts[i], least = offers->least.counts[i];
        uint32_t supply = MAX(MIN(offers->items[i].supply, offers->most.counts[i]), least);
        listing->low.counts[i] = at > least + reach ? at - reach : least;
        listing->high.counts[i] = at + reach < supply ? at + reach : supply;
    }
}

/* A purchase that is cheaper by more than this could take another node and still be cheaper. */
static double least_price(const struct offers *offers)
{
    double least = HUGE_VAL;
    for (size_t i = 0; i < offers->count; i++)
        if (offers->items[i].price > 0)
            least = fmin(least, offers->items[i].price);
    return least;
}

static bool beat_best(struct enumeration *listing)
{
    struct trials *trials = listing->trials;
    for (uint32_t reach = 1; reach < MAX_NODES;) {
        const struct trial *best = trials->best;
        if (best->cost <= trials->bound->cost)
            return true;
        set_box(listing, &best->counts, MAX_NODES);
        listing->floor = 0;
        if (list_below(listing, best->cost)) {
            run_listed(listing);
            return true;
        }
        set_box(listing, &best->counts, reach);
        listing->floor = best->cost - least_price(trials->offers);
        if (!list_below(listing, best->cost))
            break;
        run_listed(listing);
        reach = trials->best != best ? 1 : reach + 1 + reach / 4;
    }
    return false;
}

static bool find_any(struct enumeration *listing, double ceiling)
{
    set_box(listing, &(struct node_counts){0}, MAX_NODES);
    double everything = counts_cost(listing->trials->offers, &listing->high) + 1;
    bool complete = list_below(listing, everything);
    /* Where plenty of every type was not enough, less seldom is, and no proof is within reach. */
    if (!complete && !listing->trials->cheapest_enough && listing->trials->problem->max_trials == 0)
        listing->most = LONG_SHOTS;
    if (!complete && !list_below(listing, ceiling)) {
        double low = 0;
        for (int i = 0; i < CEILING_STEPS; i++) {
            double middle = (low + ceiling) / 2;
            *(list_below(listing, middle) ? &low : &ceiling) = middle;
        }
        list_below(listing, low);
    }
    run_listed(listing);
    return complete || listing->trials->best;
}

static struct enumeration *enumeration_new(struct trials *trials)
{
    struct enumeration *listing = allocate(1, sizeof *listing);
    listing->trials = trials;
    listing->most = SIZE_MAX;
    for (size_t c = 0; c < trials->bound->cut_count; c++) {
        for (size_t i = trials->offers->count; i-- > 0;) {
            double worth = trials->bound->cuts[c].worth[i], price = trials->offers->items[i].price;
            double value = price > 0 ? worth / price : HUGE_VAL;
            listing->best_value[c][i] = fmax(listing->best_value[c][i + 1], value);
        }
    }
    return listing;
}

bool search_exhaustively(struct trials *trials, double ceiling)
{
    FREED struct enumeration *listing = enumeration_new(trials);
    bool proved = trials->best ? beat_best(listing) : find_any(listing, ceiling);
    free(listing->items);
    return proved;
}

bool search_the_rest(struct trials *trials)
{
    FREED struct enumeration *listing = enumeration_new(trials);
    set_box(listing, &trials->offers->least, MAX_NODES);
    double everything = counts_cost(trials->offers, &listing->high) + 1;
    bool complete = list_below(listing, fmin(cost_to_beat(trials), everything));
    if (complete)
        run_listed(listing);
    free(listing->items);
    return complete;
}
