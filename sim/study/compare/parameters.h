/* The numbers that a sweep varies: the load, a time such as --move-cost, and those within a value,
 * as in pwr-fgd:0.5, mine.so:a=1:b=2 or bf_interval=30. They are found in the labels, so it is all
 * one whether a grid or the user spelt the values out. */
#pragma once

#include "study/compare/sweep.h"

struct parameter {
    const char *name; /* "load", "pwr-fgd", "mine.so a" */
    enum sweep_axis axis;
    bool is_time;       /* its values are seconds */
    double *values;     /* for each value of the axis; NaN for one that does not have it */
    const char **rests; /* for each, its label less this number: "mine.so:a=*:b=2" */
};

struct parameters {
    struct parameter *items;
    size_t count, capacity;
    struct arena arena;
};

/* Those that take several values while the rest of a label stays the same. */
void parameters_find(const struct sweep *sweep, struct parameters *parameters);
void parameters_release(struct parameters *parameters);
