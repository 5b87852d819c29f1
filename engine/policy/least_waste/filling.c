/* A way to fill a device has the weight exp(-leftover / TEMPERATURE) times its jobs' activities.
 * Iterative scaling finds the activities under which each size is used in its proportion; their
 * logarithms are the LP's dual prices. docs/methods/least-waste.md has the derivation. */
#include "policy/least_waste/filling.h"

#include <math.h>
#include <string.h>

/* In GPUs: fillings whose waste differs by much less than this count as equally good. */
#define TEMPERATURE 0.007
/* A round moves a price by about the temperature, so the search starts hot and halves it. */
#define HALVINGS 4
#define ROUNDS 24 /* at each temperature */
/* Plain iterative scaling has 1; anything below 2 still converges, and sooner. */
#define OVER_RELAXATION 1.8

/* One size at one start. */
struct filling_move {
    unsigned size;
    unsigned step; /* what it takes off the state */
};

struct solver {
    const struct lw_problem *problem;
    unsigned idle;
    size_t move_count;
    struct filling_move moves[LW_MAX_STATES];
    double activity[LW_MAX_STATES];  /* by size */
    double stop[LW_MAX_STATES];      /* by state: the weight of leaving it as it is */
    double remainder[LW_MAX_STATES]; /* by state: the weight of all ways to go on from it */
};

unsigned lw_idle_state(const struct lw_problem *problem)
{
    return problem->positional ? (1U << problem->cells) - 1 : problem->cells;
}

void lw_need_add(struct lw_need *total, double weight, const struct lw_need *need)
{
    for (int r = 0; r < LW_RESOURCES; r++) {
        total->mean[r] += weight * need->mean[r];
        total->square[r] += weight * need->square[r];
    }
}

struct lw_need lw_need_over(const struct lw_need *total, double weight)
{
    struct lw_need need = {0};
    if (weight > 0)
        lw_need_add(&need, 1 / weight, total);
    return need;
}

double lw_free_part(const struct lw_problem *problem, unsigned state)
{
    return (double)(problem->positional ? (unsigned)__builtin_popcount(state) : state) /
           problem->cells;
}

static bool allows(const struct solver *solver, unsigned state, struct filling_move move)
{
    return solver->problem->positional ? (state & move.step) == move.step : state >= move.step;
}

static void list_moves(struct solver *solver)
{
    const struct lw_problem *problem = solver->problem;
    for (unsigned i = 0; i < problem->size_count; i++) {
        const struct lw_size *size = &problem->sizes[i];
        if (!problem->positional) {
            solver->moves[solver->move_count++] = (struct filling_move){i, size->cells};
            continue;
        }
        for (unsigned start = 0; start + size->cells <= problem->cells; start++)
            if (size->starts >> start & 1)
                solver->moves[solver->move_count++] =
                    (struct filling_move){i, ((1U << size->cells) - 1) << start};
    }
}

static void weigh_remainders(struct solver *solver)
{
    for (unsigned state = 0; state <= solver->idle; state++) {
        double sum = solver->stop[state];
        for (size_t i = 0; i < solver->move_count; i++) {
            struct filling_move move = solver->moves[i];
            if (allows(solver, state, move))
                sum += solver->activity[move.size] * solver->remainder[state - move.step];
        }
        solver->remainder[state] = sum;
    }
}

/* `volume` is the weight of one device's worth of jobs. */
static void rescale(struct solver *solver, double volume)
{
    const struct lw_problem *problem = solver->problem;
    double reach[LW_MAX_STATES] = {0};
    double used[LW_MAX_STATES] = {0};

    reach[solver->idle] = 1;
    for (unsigned state = solver->idle; state > 0; state--) {
        for (size_t i = 0; reach[state] > 0 && i < solver->move_count; i++) {
            struct filling_move move = solver->moves[i];
            if (allows(solver, state, move)) {
                double flow = reach[state] * solver->activity[move.size];
                reach[state - move.step] += flow;
                used[move.size] += flow * solver->remainder[state - move.step];
            }
        }
    }
    for (size_t i = 0; i < problem->size_count; i++) {
        const struct lw_size *size = &problem->sizes[i];
        /* The bounds keep early rounds, which can be far off, from overflowing. */
        double ratio = fmin(fmax(size->weight / volume / used[i], 1e-9), 1e9);
        solver->activity[i] *= pow(ratio, OVER_RELAXATION * size->cells / problem->cells);
    }
}

static void settle(struct solver *solver, double temperature, double volume)
{
    for (unsigned state = 0; state <= solver->idle; state++)
        solver->stop[state] = exp(-lw_free_part(solver->problem, state) / temperature);
    weigh_remainders(solver);
    for (int round = 0; round < ROUNDS; round++) {
        rescale(solver, volume);
        weigh_remainders(solver);
    }
}

/* Adds, with its probability, the case that the next job makes `move`. Returns the probability. */
static double add_next_job(const struct solver *solver, const struct lw_filling *filling,
                           unsigned state, struct filling_move move, struct lw_need *total)
{
    const struct lw_need *job = &solver->problem->sizes[move.size].need;
    const struct lw_need *later = &filling->states[state - move.step].need;
    double chance = solver->activity[move.size] * solver->remainder[state - move.step] /
                    solver->remainder[state];
    for (int r = 0; r < LW_RESOURCES; r++) {
        total->mean[r] += chance * (job->mean[r] + later->mean[r]);
        total->square[r] +=
            chance * (job->square[r] + 2 * job->mean[r] * later->mean[r] + later->square[r]);
    }
    return chance;
}

static void read_off(const struct solver *solver, double volume, struct lw_filling *filling)
{
    for (unsigned state = 0; state <= solver->idle; state++) {
        struct lw_outlook *outlook = &filling->states[state];
        outlook->waste = -TEMPERATURE * log(solver->remainder[state]);
        for (size_t i = 0; i < solver->move_count; i++)
            if (allows(solver, state, solver->moves[i]))
                add_next_job(solver, filling, state, solver->moves[i], &outlook->need);
    }

    struct lw_need total = {0};
    double chance = 0;
    for (size_t i = 0; i < solver->move_count; i++)
        if (solver->moves[i].step != solver->idle)
            chance += add_next_job(solver, filling, solver->idle, solver->moves[i], &total);
    filling->shared_devices = chance * solver->remainder[solver->idle] * volume;
    filling->shared_need = lw_need_over(&total, chance);
}

void lw_filling_solve(const struct lw_problem *problem, struct lw_filling *filling)
{
    struct solver solver = {.problem = problem, .idle = lw_idle_state(problem)};
    double jobs = 0, volume = 0;

    for (size_t i = 0; i < problem->size_count; i++) {
        jobs += problem->sizes[i].weight;
        volume += problem->sizes[i].weight * problem->sizes[i].cells / problem->cells;
    }
    for (size_t i = 0; i < problem->size_count; i++)
        solver.activity[i] = problem->sizes[i].weight / jobs;
    list_moves(&solver);

    settle(&solver, TEMPERATURE * (1 << HALVINGS), volume);
    for (int left = HALVINGS - 1; left >= 0; left--) {
        /* The same prices, at half the temperature. */
        for (size_t i = 0; i < problem->size_count; i++)
            solver.activity[i] *= solver.activity[i];
        settle(&solver, TEMPERATURE * (1 << left), volume);
    }
    memset(filling, 0, sizeof *filling);
    read_off(&solver, volume, filling);
}
