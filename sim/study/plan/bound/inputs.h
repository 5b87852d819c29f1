/* One workload as shapes, and the offers and today's nodes as bins. */
#pragma once

#include "model/gangs/failure_domains.h"
#include "study/plan/bound/bin.h"
#include "study/plan/bound/bound.h"

/* The bins are the offers, then the types of today's nodes. */
struct bound_inputs {
    const struct plan_problem *problem;
    const struct offers *offers;
    const struct prepared_inputs *prepared;
    const struct ps_fleet *fleet;
    struct bound *bound;
    struct plan_demand demand;
    struct bin *bins;
    size_t bin_count;
    uint32_t *nodes;      /* for each bin, one of its nodes in the fleet */
    size_t *bin_of_today; /* of each of today's nodes; NO_BIN if it is down for good */
    double *existing;     /* how many there are today */
    double *surviving;    /* with today's largest down */
    bool *may_be_spare;
    bool loses_spares;
    struct failure_domains spare_domains; /* zeroed unless it loses whole ones */
    double *mean, *weights;
    struct lp_prices prices;
    struct arena arena;
};

/* Set the problem, the offers and the bound first. It borrows the prepared inputs. */
void bound_inputs_open(struct bound_inputs *inputs, const struct prepared_inputs *prepared,
                       const struct workload *workload);
void bound_inputs_release(struct bound_inputs *inputs);

enum bound_measure { BY_GPU, BY_PRICE, BY_CPU, BY_MEMORY, BY_PRICE_AGAIN };

/* Fills `weights`. */
void weigh_shapes(struct bound_inputs *inputs, enum bound_measure measure);

/* cuts.c: adds to the bound every cut that the inputs give. */
void derive_cuts(struct bound_inputs *inputs);

/* starts.c: fills the bound's places for a search to begin. It changes the demand. */
void estimate_starts(struct bound_inputs *inputs);
