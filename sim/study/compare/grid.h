/* Lists and ranges within the values of an option: --policy fgd,pwr-fgd:0,0.25..1.
 *
 * The command line has split these at their commas. A piece that is no value of its own goes on
 * with the argument before it. Release 1.0.0 refused every such piece, so whatever it took, such as
 * a plug-in's argument `1..4`, still means what it did. */
#pragma once

#include "session/arguments.h"

enum { MAX_GRID_CELLS = 1000 };

struct argument_list {
    const struct argument **items; /* in the arena */
    size_t count;
};

/* The option's values, with each grid spelt out. `names` gives those that a value may begin with,
 * then NULL; without it, only numbers go on with an argument. */
bool grid_expand(const struct arguments *arguments, const char *option,
                 const char *(*names)(size_t index), struct argument_list *values,
                 struct arena *arena, struct error *err);

/* What stands between the parameters of such a value: a colon, or in a command a space. */
const char *grid_separator(const char *value);

/* Are both settings of one thing? Two commands are if they differ in nothing but numbers. */
bool grid_cells_alike(const char *a, const char *b);
