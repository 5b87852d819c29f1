/* A pattern search. It needs no price to be known before a run, so it serves where rent or
 * electricity is part of the cost, where limits bind, and for the best that a budget buys. */
#include "study/plan/search/search.h"
#include "study/plan/usable.h"

enum {
    PAIR = 2, /* fixed, so that the trials do not depend on the number of threads */
    FIRST_RENTED = 8,
    USEFUL_MARGIN = 1000
};

static bool is_rented(const struct trials *trials, size_t offer)
{
    return trials->offers->items[offer].facts.per_use;
}

/* Could another node make a purchase that meets the targets a better one? */
static bool more_may_pay(const struct trials *trials)
{
    return trials->problem->best_for_budget || trials_rent(trials);
}

static bool worth_a_run(const struct trials *trials, const struct node_counts *counts,
                        const struct trial *to_beat)
{
    const struct offers *offers = trials->offers;
    if (!counts_in_supply(offers, counts) || trials_left(trials) == 0)
        return false;
    return trials->problem->best_for_budget ||
           (bound_allows(trials->bound, offers, counts) &&
            (!to_beat || !to_beat->verdict.met || counts_cost(offers, counts) <= to_beat->cost));
}

/* The best of `at` and the moves, which are tried a pair at a time until one is better. */
static const struct trial *first_better(struct trials *trials, const struct trial *at,
                                        const struct node_counts *moves, size_t count)
{
    const struct trial *best = at;
    for (size_t next = 0; next < count && best == at;) {
        struct node_counts batch[PAIR];
        size_t first = next, size = 0;
        for (; next < count && size < PAIR; next++)
            if (!trials_find(trials, &moves[next]) && worth_a_run(trials, &moves[next], at) &&
                (size == 0 || memcmp(&batch[0], &moves[next], sizeof *batch) != 0))
                batch[size++] = moves[next];
        trials_screen(trials, batch, size);
        for (size_t i = first; i < next; i++) {
            const struct trial *trial = trials_find(trials, &moves[i]);
            if (trial && counts_in_supply(trials->offers, &moves[i]) &&
                trials_prefer(trials, trial, best))
                best = trial;
        }
    }
    return best;
}

static struct node_counts moved(const struct trials *trials, struct node_counts counts,
                                size_t offer, int64_t by)
{
    int64_t least = trials->offers->least.counts[offer];
    counts.counts[offer] = (uint32_t)MIN(MAX(counts.counts[offer] + by, least), (int64_t)MAX_NODES);
    counts_fit_offer(trials->offers, &counts, offer);
    return counts;
}

/* Raises each rented count that the jobs used up, until none is. */
static const struct trial *with_rentals_open(struct trials *trials, struct node_counts counts)
{
    for (;;) {
        const struct trial *trial = trials_run(trials, &counts);
        for (size_t i = 0; i < trials->offers->count && !trials->failed; i++)
            if (is_rented(trials, i) && trial->peak[i] == counts.counts[i])
                counts = moved(trials, counts, i, counts.counts[i]);
        if (memcmp(&counts, &trial->counts, sizeof counts) == 0)
            return trial;
    }
}

/* `only` is an offer, or MAX_OFFERS for all of them. */
static struct node_counts renting(const struct trials *trials, struct node_counts counts,
                                  size_t only)
{
    uint32_t most = FIRST_RENTED;
    for (size_t i = 0; i < trials->offers->count; i++)
        most = is_rented(trials, i) ? MAX(most, 2 * counts.counts[i]) : most;
    for (size_t i = 0; i < trials->offers->count; i++) {
        if (!is_rented(trials, i))
            continue;
        counts.counts[i] = 0;
        if (only == i || only == MAX_OFFERS)
            counts = moved(trials, counts, i, MAX(most, trials->bound->ample.counts[i]));
    }
    return counts;
}

/* The owned nodes of `counts`, with whichever rented types do best beside them. */
static const struct trial *choose_rentals(struct trials *trials, const struct node_counts *counts)
{
    const struct trial *all = with_rentals_open(trials, renting(trials, *counts, MAX_OFFERS));
    const struct trial *best = all;
    size_t used = 0, types = 0;
    for (size_t i = 0; i < trials->offers->count; i++) {
        used += is_rented(trials, i) && all->peak[i] > 0;
        types += is_rented(trials, i) && trials->offers->items[i].supply > 0;
    }
    for (size_t i = 0; used > 0 && types > 1 && i < trials->offers->count; i++) {
        if (!is_rented(trials, i) || (used == 1 && all->peak[i] > 0) || trials_left(trials) == 0)
            continue;
        const struct trial *alone = with_rentals_open(trials, renting(trials, *counts, i));
        best = trials_prefer(trials, alone, best) ? alone : best;
    }
    return best;
}

/* Adds nodes of one offer until the targets are met, then looks for the best number of them. */
static void search_line(struct trials *trials, const struct trial *at, size_t offer, uint32_t step)
{
    const struct trial *origin = at;
    double price = trials->offers->items[offer].price;
    /* Spare domains take more nodes than there are members, hence the margin. */
    uint32_t useful = most_members(trials->problem) + USEFUL_MARGIN;
    /* If the most that could be cheaper than the best is not enough, fewer will not be either. */
    if (trials->best && !at->verdict.enough && price > 0 && !trials->problem->best_for_budget)
        step = (uint32_t)fmin(fmax((trials->best->cost - at->fixed) / price, 1), MAX_NODES);
    for (; !at->verdict.enough && !trials->problem->best_for_budget; step *= 2) {
        struct node_counts more = moved(trials, origin->counts, offer, step);
        if (more.counts[offer] == at->counts.counts[offer] || trials_left(trials) == 0 ||
            (trials->best && at->fixed >= trials->best->cost) ||
            at->counts.counts[offer] - origin->counts.counts[offer] > useful)
            return;
        trials_screen(trials, &more, 1);
        at = trials_find(trials, &more);
    }
    if (at != origin)
        step = MAX(step / 4, 1);
    while (step > 0) {
        struct node_counts moves[] = {moved(trials, at->counts, offer, -(int64_t)step),
                                      moved(trials, at->counts, offer, step)};
        const struct trial *next = first_better(trials, at, moves, 1 + more_may_pay(trials));
        step = next == at ? step / 2 : step;
        at = next;
    }
}

struct moves {
    struct node_counts *items;
    size_t count, capacity;
};

static void add_move(struct moves *moves, struct node_counts counts)
{
    APPEND(moves->items, moves->count, moves->capacity, counts);
}

/* For about the same money; and, as a limit may forbid that, for the same room. */
static void add_exchanges(const struct trials *trials, const struct node_counts *at, size_t from,
                          size_t to, uint32_t step, struct moves *moves)
{
    const struct offers *offers = trials->offers;
    double ratio = offers->items[from].price / fmax(offers->items[to].price, 1);
    struct node_counts fewer = moved(trials, *at, from, -(int64_t)step);
    uint32_t given_up = at->counts[from] - fewer.counts[from];
    if (given_up == 0)
        return;
    int64_t cheaper = (int64_t)fmin(ceil(given_up * ratio), MAX_NODES) - 1;
    add_move(moves, moved(trials, fewer, to, cheaper));
    if (more_may_pay(trials))
        add_move(moves, moved(trials, fewer, to, cheaper + 1));
    int64_t dearer = (int64_t)fmin(floor(step / fmax(ratio, 1e-9)), MAX_NODES) + 1;
    add_move(moves, moved(trials, moved(trials, *at, from, -dearer), to, step));
}

static void list_moves(const struct trials *trials, const struct trial *at, uint32_t step,
                       struct moves *moves)
{
    size_t count = trials->offers->count;
    for (size_t i = 0; i < count; i++) {
        if (is_rented(trials, i))
            continue;
        add_move(moves, moved(trials, at->counts, i, -(int64_t)step));
        if (more_may_pay(trials))
            add_move(moves, moved(trials, at->counts, i, step));
    }
    /* Jobs rent whenever they have waited, even where the targets would let them wait on. */
    struct node_counts owned = counts_of_kind(trials->offers, &at->counts, false);
    for (size_t i = 0; at->rent > 0 && i < count; i++)
        if (!is_rented(trials, i) && trials->offers->items[i].price > 0)
            add_move(moves, moved(trials, owned, i,
                                  (int64_t)fmin(0.85 * at->rent / trials->offers->items[i].price,
                                                MAX_NODES)));
    for (size_t from = 0; from < count; from++)
        for (size_t to = 0; to < count; to++)
            if (to != from && !is_rented(trials, from) && !is_rented(trials, to))
                add_exchanges(trials, &at->counts, from, to, step, moves);
    for (size_t i = 0; i < count; i++) {
        if (!is_rented(trials, i) || at->peak[i] == 0)
            continue;
        struct node_counts capped = at->counts;
        capped.counts[i] = 0;
        add_move(moves, capped);
        add_move(moves, moved(trials, capped, i, (int64_t)at->peak[i] - step));
    }
}

/* A step that works is doubled, and one that does not is halved. */
static void descend(struct trials *trials, uint32_t step)
{
    struct moves moves = {0};
    while (trials->best && step > 0 && trials_left(trials) > 0) {
        const struct trial *at = trials->best;
        moves.count = 0;
        list_moves(trials, at, step, &moves);
        step = first_better(trials, at, moves.items, moves.count) == at ? step / 2
                                                                        : MIN(2 * step, MAX_NODES);
    }
    free(moves.items);
}

void search_trim_rentals(struct trials *trials)
{
    for (const struct trial *at = NULL; at != trials->best && !trials->failed;) {
        at = trials->best;
        struct node_counts counts = counts_as_used(trials->offers, at);
        trials_run(trials, &counts);
    }
}

static void search_lines(struct trials *trials, const struct trial *origin, uint32_t step)
{
    for (size_t i = 0; i < trials->offers->count; i++) {
        uint32_t first = step ? step : trials->bound->ample.counts[i] / 4;
        if (trials->problem->best_for_budget)
            first = moved(trials, origin->counts, i, MAX_NODES).counts[i];
        if (!is_rented(trials, i))
            search_line(trials, origin, i, MAX(first, 1));
    }
}

/* More of the same rented types; and if that is not enough, of every type. */
static const struct trial *with_enough_rented(struct trials *trials, struct node_counts counts)
{
    const struct trial *same = with_rentals_open(trials, counts);
    return same->verdict.met ? same
                             : with_rentals_open(trials, renting(trials, counts, MAX_OFFERS));
}

/* From a neighbour's answer, whose rented types are likely to suit here too. */
static const struct trial *search_warm(struct trials *trials, const struct search_start *start)
{
    struct node_counts counts = start->counts;
    for (size_t i = 0; i < trials->offers->count; i++)
        if (is_rented(trials, i))
            counts = moved(trials, counts, i, 2 * (int64_t)counts.counts[i]);
    const struct trial *same = with_rentals_open(trials, counts);
    const struct trial *origin = with_enough_rented(trials, same->counts);
    if (start->as_it_is)
        return origin;
    if (start->each_offer || !same->verdict.enough)
        search_lines(trials, same, start->step);
    if (origin != same && (!trials->best || trials->best == origin))
        search_lines(trials, origin, start->step);
    return origin;
}

const struct trial *search_descent(struct trials *trials, const struct search_start *start)
{
    const struct trial *origin = NULL;
    if (start->give_up_on_a_miss) {
        origin = trials_run(trials, &start->counts);
        origin = origin->verdict.met ? origin : with_rentals_open(trials, start->counts);
    } else if (start->step > 0 && (start->as_it_is || !plan_is_small(trials->problem))) {
        origin = search_warm(trials, start);
    } else {
        origin = choose_rentals(trials, &start->counts);
        search_lines(trials, origin, start->step);
        if (trials->best && trials_rent(trials)) {
            struct node_counts owned = counts_of_kind(trials->offers, &start->counts, false);
            choose_rentals(trials, &trials->best->counts);
            search_lines(trials, trials_run(trials, &owned), start->step);
        }
    }
    size_t nodes = 0;
    for (size_t i = 0; trials->best && !start->step && i < trials->offers->count; i++)
        nodes += is_rented(trials, i) ? 0 : trials->best->counts.counts[i];
    if (!start->as_it_is)
        descend(trials, (uint32_t)MAX(nodes / 4, 1));
    search_trim_rentals(trials);
    return origin;
}
