/* The steps of the search for the cheapest node counts, in the order they are taken. Each leaves
 * what it finds in the trials. */
#pragma once

#include "study/plan/search/trials.h"

/* So many nodes of every offer that more would not help. */
const struct trial *search_plenty(struct trials *trials);

/* Finds promising mixes of offers, and the least of each that is enough. */
void search_mixes(struct trials *trials);

/* Removes and exchanges nodes of the leanest node counts while it stays enough. */
void search_exchanges(struct trials *trials);

/* Simulates every node counts cheaper than the best that the bound allows, if the budget stretches
 * to that, and else those nearest to the best. With no best it works up to the cost `ceiling`. True
 * if it has proved the best optimal, or that no node counts in supply meets the targets. */
bool search_exhaustively(struct trials *trials, double ceiling);

/* Takes one node at a time from the best node counts, until each such removal fails. */
void search_confirm(struct trials *trials);
