/* The steps of the search for the cheapest purchase, in the order they are taken. Each leaves what
 * it finds in the trials. */
#pragma once

#include "study/plan/search/trials.h"

/* So many nodes of every offer that more would not help. */
const struct trial *search_oversupply(struct trials *trials);

/* Finds promising mixes of offers, and the least of each that is enough. */
void search_mixes(struct trials *trials);

/* The same for the few mixes that are known without a survey of the offers. */
void search_likely_mixes(struct trials *trials, const struct trial *oversupply);

/* Local search that draws its moves, where the offers are too many to try each. All have a price.
 */
void search_by_ruin_and_recreate(struct trials *trials);

/* Local search: removes and exchanges nodes of the cheapest purchase while it stays enough. */
void search_exchanges(struct trials *trials);

struct search_start {
    struct node_counts counts;
    uint32_t step;          /* in nodes; 0: by the bound's estimate */
    bool each_offer;        /* with a step: try adding each offer, even if `counts` is enough */
    bool give_up_on_a_miss; /* of `counts` */
    bool as_it_is;          /* change only what is rented */
    size_t budget;          /* trials; 0: a side question's */
};

/* Local search by steps of any size, in owned and rented nodes. Returns the purchase that it began
 * from, with enough to rent. */
const struct trial *search_descent(struct trials *trials, const struct search_start *start);

/* Lowers each rented count of the best to the most that were rented at once. */
void search_trim_rentals(struct trials *trials);

/* Simulates every purchase that could beat the best, if the budget stretches to that. */
bool search_the_rest(struct trials *trials);

/* Simulates every purchase cheaper than the best that the bound allows, if the budget stretches to
 * that, and else those nearest to the best. With no best it works up to the cost `ceiling`. True if
 * it has proved the best optimal, or that no purchase meets the targets. */
bool search_exhaustively(struct trials *trials, double ceiling);

/* Takes one node at a time from the best purchase, until each such removal fails. */
void search_confirm(struct trials *trials);
