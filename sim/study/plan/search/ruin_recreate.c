/* Holds the cost a little under the best so far, and exchanges nodes at random: some are taken
 * away, and the money is spent on others. A purchase that comes nearer to the targets is the start
 * of the next, so even a miss leads somewhere. Once one is enough, the cost is cut again. */
#include "base/random.h"
#include "study/plan/search/search.h"

enum {
    PAIR = 2, /* fixed, so that the trials do not depend on the number of threads */
    DRAWS_FOR_A_PAIR = 20,
    REFILLS = 3,
    /* In trials since the last gain. */
    QUICK = 6,
    PATIENCE = 24
};

/* As parts of the cost: what is cut from the best, and what one exchange moves. */
static const double FIRST_CUT = 0.02, LARGEST_CUT = 0.05, LEAST_NEW_CUT = 0.005, LAST_CUT = 1e-6;
static const double LEAST_MOVED = 0.01, MOST_MOVED = 0.5;

/* A near miss may be luck, so it counts for this much less after each pair that fails to beat it.
 */
static const double AGEING = 0.01;

struct exchange_walk {
    struct trials *trials;
    struct random random;
    const struct trial *at;
    double distance; /* of that one */
    double ceiling;  /* on the cost */
};

/* In proportion to the weights; MAX_OFFERS if all are 0. */
static size_t draw_offer(struct exchange_walk *walk, const double *weights)
{
    size_t drawn = MAX_OFFERS;
    double total = 0;
    for (size_t i = 0; i < walk->trials->offers->count; i++) {
        total += weights[i];
        if (weights[i] > 0 && random_unit(&walk->random) * total < weights[i])
            drawn = i;
    }
    return drawn;
}

/* Takes nodes of one offer, and of more while the cost is over the ceiling. Returns the last. */
static size_t ruin(struct exchange_walk *walk, struct node_counts *counts)
{
    const struct offers *offers = walk->trials->offers;
    double moved = LEAST_MOVED * pow(MOST_MOVED / LEAST_MOVED, random_unit(&walk->random));
    double weights[MAX_OFFERS], cost = counts_cost(offers, counts);
    size_t from = MAX_OFFERS;
    do {
        for (size_t i = 0; i < offers->count; i++)
            weights[i] = sqrt(counts->counts[i] * offers->items[i].price);
        if ((from = draw_offer(walk, weights)) == MAX_OFFERS)
            break;
        double units = ceil((cost - walk->ceiling * (1 - moved)) / offers->items[from].price);
        counts->counts[from] -= (uint32_t)fmin(fmax(units, 1), counts->counts[from]);
        cost = counts_cost(offers, counts);
    } while (cost > walk->ceiling);
    return from;
}

/* Spends what is left on one offer: by its promise, or one that is in use. The low power gives an
 * offer for a few of the jobs its turn too. */
static void recreate(struct exchange_walk *walk, struct node_counts *counts, size_t barred,
                     bool in_use)
{
    const struct offers *offers = walk->trials->offers;
    double weights[MAX_OFFERS], left = walk->ceiling - counts_cost(offers, counts);
    for (size_t i = 0; i < offers->count; i++) {
        const struct offer *offer = &offers->items[i];
        bool open = i != barred && offer->price <= left && counts->counts[i] < offer->supply;
        weights[i] = !open    ? 0
                     : in_use ? counts->counts[i] > 0
                              : pow(walk->trials->bound->promise[i], 0.3);
    }
    size_t to = draw_offer(walk, weights);
    if (to == MAX_OFFERS)
        return;
    counts->counts[to] += (uint32_t)fmin(left / offers->items[to].price, MAX_NODES);
    counts_fit_offer(offers, counts, to);
}

/* Up to a pair of purchases that are worth a run. */
static size_t draw_purchases(struct exchange_walk *walk, struct node_counts drawn[PAIR])
{
    const struct trials *trials = walk->trials;
    size_t count = 0;
    for (int draw = 0; draw < DRAWS_FOR_A_PAIR && count < PAIR; draw++) {
        struct node_counts *counts = &drawn[count];
        *counts = walk->at->counts;
        size_t from = ruin(walk, counts);
        recreate(walk, counts, from, random_below(&walk->random, 4) == 0);
        for (int refill = 1; refill < REFILLS; refill++)
            recreate(walk, counts, MAX_OFFERS, random_below(&walk->random, 2) == 0);
        count += counts_in_supply(trials->offers, counts) &&
                 bound_allows(trials->bound, trials->offers, counts) &&
                 !trials_find(trials, counts) &&
                 (count == 0 || memcmp(drawn, counts, sizeof *counts) != 0);
    }
    return count;
}

/* On a scale of logarithms, so that units do not matter. The mean wait counts too, as it moves more
 * smoothly than a percentile or a maximum. */
static double distance_from_targets(const struct plan_problem *problem,
                                    const struct verdict *verdict)
{
    const double tiny = 1e-3;
    double distance = 10 * log1p(verdict->never_started) + log(fmax(verdict->wait_mean_s, tiny));
    for (size_t t = 0; t < problem->target_count; t++) {
        const struct target *target = &problem->targets[t];
        distance += log(fabs(target->amount) + target_shortfall(target, verdict->values[t]) + tiny);
    }
    return distance;
}

static void step(struct exchange_walk *walk)
{
    struct node_counts drawn[PAIR];
    size_t count = draw_purchases(walk, drawn);
    trials_run_all(walk->trials, drawn, count);
    walk->distance += AGEING;
    for (size_t i = 0; i < count; i++) {
        const struct trial *trial = trials_find(walk->trials, &drawn[i]);
        double distance = distance_from_targets(walk->trials->problem, &trial->verdict);
        if (distance < walk->distance) {
            walk->distance = distance;
            walk->at = trial;
        }
    }
}

void search_by_ruin_and_recreate(struct trials *trials)
{
    struct exchange_walk walk = {.trials = trials, .random = random_stream(0, "purchases")};
    const struct trial *best = NULL;
    double cut = FIRST_CUT;
    for (size_t since = 0; trials->cheapest_enough && trials_left(trials) > 0 && cut > LAST_CUT;
         since += PAIR) {
        if (trials->cheapest_enough != best) {
            if (best)
                cut =
                    since <= QUICK ? fmin(cut * 1.5, LARGEST_CUT) : fmax(cut / 1.5, LEAST_NEW_CUT);
            walk.at = best = trials->cheapest_enough;
            walk.distance = HUGE_VAL;
            since = 0;
        } else if (since > 0 && since % PATIENCE == 0) {
            cut /= 2;
        }
        walk.ceiling = best->cost * (1 - cut);
        step(&walk);
    }
}
