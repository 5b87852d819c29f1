/* The configuration LP of one kind of device, smoothed by entropy: how devices get filled when
 * every size of job must be served in its proportion and as little as possible is left over. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LW_MAX_STATES 257

enum lw_resource { LW_CPU, LW_MEMORY };
#define LW_RESOURCES 2

/* The first two moments of an amount of each host resource. */
struct lw_need {
    double mean[LW_RESOURCES];
    double square[LW_RESOURCES];
};

/* The jobs that take the same part of a device. */
struct lw_size {
    double weight; /* how many there are, in any unit; above 0 */
    struct lw_need need;
    unsigned cells;
    unsigned starts; /* if positional, bit i: it may begin at cell i */
};

/* A device of `cells` equal cells. Its state is the number of free cells or, if it is positional,
 * their bit mask. */
struct lw_problem {
    unsigned cells;
    bool positional;
    size_t size_count;
    struct lw_size sizes[LW_MAX_STATES]; /* the smallest first, unless positional */
};

/* What a device in some state can look forward to. */
struct lw_outlook {
    double waste;        /* in GPUs, counting the difficulty of finding the jobs that avoid it */
    struct lw_need need; /* of all the jobs still to come to it */
};

struct lw_filling {
    struct lw_outlook states[LW_MAX_STATES];
    /* The devices that are shared rather than held whole, in the unit of the sizes' weights, and
     * what all the tenants of one need. */
    double shared_devices;
    struct lw_need shared_need;
};

unsigned lw_idle_state(const struct lw_problem *problem);
double lw_free_part(const struct lw_problem *problem, unsigned state);

/* `total` += `weight` x `need`. */
void lw_need_add(struct lw_need *total, double weight, const struct lw_need *need);
struct lw_need lw_need_over(const struct lw_need *total, double weight);

void lw_filling_solve(const struct lw_problem *problem, struct lw_filling *filling);
