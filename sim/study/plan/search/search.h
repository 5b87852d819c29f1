/* The steps of the search for the cheapest purchase, in the order they are taken. Each leaves what
 * it finds in the trials. */
#pragma once

#include "study/plan/search/trials.h"

/* So many nodes of every offer that more would not help. */
const struct trial *search_oversupply(struct trials *trials);

/* Finds promising mixes of offers, and the least of each that is enough. */
void search_mixes(struct trials *trials);

/* Local search: removes and exchanges nodes of the cheapest purchase while it stays enough. */
void search_exchanges(struct trials *trials);

/* Simulates every purchase cheaper than the best that the bound allows, if the budget stretches to
 * that, and else those nearest to the best. With no best it works up to the cost `ceiling`. True if
 * it has proved the best optimal, or that no purchase meets the targets. */
bool search_exhaustively(struct trials *trials, double ceiling);

/* Takes one node at a time from the best purchase, until each such removal fails. */
void search_confirm(struct trials *trials);
