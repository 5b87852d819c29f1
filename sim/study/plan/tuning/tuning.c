#include "study/plan/tuning/tuning.h"

#include "base/number.h"
#include "base/progress/progress.h"

enum { MAX_PASSES = 4 };

/* Less than this part of a wait or a booking is no reason to reconfigure a pool: another week's
 * jobs could well reverse it. */
#define CLEAR_GAIN 0.05

/* The better isolated come first, and so win ties. Time-slicing books no memory: it would always
 * seem to win. */
static const char *const booking_strategies[] = {"exclusive",     "mig",           "partition:DPX",
                                                 "partition:QPX", "partition:CPX", "mps:2",
                                                 "mps:4",         "fractional",    "unified"};

struct tuner {
    const struct plan_problem *problem;
    struct tuning *tuning;
    size_t budget;
    struct keys tried; /* arrangements, numbered as in `verdicts` */
    struct verdict *verdicts;
    size_t capacity;
    bool failed;
    struct error *err;
};

static bool choice_is_fixed(const struct pool_choice *choice)
{
    for (size_t l = 0; l < MAX_LAYOUTS; l++)
        if (choice->layout_devices[l] > 0)
            return true;
    return false;
}

static bool differ(double a, double b, double margin)
{
    return fabs(a - b) > margin * fmax(a, b) + 1e-9;
}

/* Waits and bookings that are within `margin` of each other count as equal. */
static bool is_better(const struct plan_problem *problem, const struct verdict *a,
                      const struct verdict *b, double margin)
{
    if (a->met != b->met)
        return a->met;
    if (a->never_started != b->never_started)
        return a->never_started < b->never_started;
    if (a->misses != b->misses)
        return a->misses < b->misses;
    for (size_t i = 0; i < problem->target_count; i++) {
        const struct target *target = &problem->targets[i];
        if (target_shortfall(target, a->values[i]) != target_shortfall(target, b->values[i]))
            return target_shortfall(target, a->values[i]) < target_shortfall(target, b->values[i]);
    }
    if (differ(a->wait_mean_s, b->wait_mean_s, margin))
        return a->wait_mean_s < b->wait_mean_s;
    if (a->never_started > 0 && differ(a->requested, b->requested, margin))
        return a->requested > b->requested; /* the jobs left out are smaller */
    return differ(a->allocated, b->allocated, margin) && a->allocated < b->allocated;
}

static struct verdict judge(struct tuner *tuner, const struct pool_choice *choices)
{
    const struct plan_problem *problem = tuner->problem;
    struct tuning *tuning = tuner->tuning;
    uint32_t index = keys_add(&tuner->tried, choices, tuning->pools.count * sizeof *choices);
    if (index == tuning->trials) {
        SCOPED(cluster) cluster = {0};
        APPEND(tuner->verdicts, tuning->trials, tuner->capacity, (struct verdict){0});
        pools_cluster(&tuning->pools, choices, &cluster);
        tuner->failed =
            tuner->failed || !plan_evaluate(problem, &cluster,
                                            (struct evaluation_options){.threads = problem->threads,
                                                                        .effort = OUTAGES_LIKELY},
                                            &tuner->verdicts[index], tuner->err);
        progress_update(-1, human_format("%zu clusters simulated", tuning->trials).text);
    }
    return tuner->verdicts[index];
}

static struct verdict judge_with(struct tuner *tuner, struct arrangement *arrangement, size_t pool,
                                 const struct pool_choice *choice)
{
    struct pool_choice before = arrangement->choices[pool];
    arrangement->choices[pool] = *choice;
    struct verdict verdict = judge(tuner, arrangement->choices);
    arrangement->choices[pool] = before;
    return verdict;
}

static bool adopt_if_better(struct tuner *tuner, struct arrangement *arrangement, size_t pool,
                            const struct pool_choice *choice)
{
    struct verdict verdict = judge_with(tuner, arrangement, pool, choice);
    if (!is_better(tuner->problem, &verdict, &arrangement->verdict, 0))
        return false;
    arrangement->choices[pool] = *choice;
    arrangement->verdict = verdict;
    return true;
}

/* Makes the best move of `step` devices from one layout to another, if any is a gain. */
static bool move_devices(struct tuner *tuner, size_t pool, uint32_t step)
{
    struct arrangement *fixed = &tuner->tuning->fixed;
    const struct pool_choice start = fixed->choices[pool];
    size_t layouts = tuner->tuning->pools.items[pool].layout_count;
    bool gained = false;
    for (size_t from = 0; from < layouts; from++) {
        for (size_t to = 0; to < layouts && start.layout_devices[from] >= step; to++) {
            struct pool_choice choice = start;
            choice.layout_devices[from] -= step;
            choice.layout_devices[to] += step;
            if (tuner->tuning->trials < tuner->budget)
                gained |= adopt_if_better(tuner, fixed, pool, &choice);
        }
    }
    return gained;
}

/* Tries every way to give `left` devices the layouts from `layout` on. */
static bool try_every_split(struct tuner *tuner, size_t pool, struct pool_choice *choice,
                            size_t layout, uint32_t left)
{
    choice->layout_devices[layout] = left;
    if (layout + 1 == tuner->tuning->pools.items[pool].layout_count)
        return adopt_if_better(tuner, &tuner->tuning->fixed, pool, choice);
    bool gained = false;
    for (uint32_t rest = 0; rest <= left; rest++) {
        choice->layout_devices[layout] = left - rest;
        gained |= try_every_split(tuner, pool, choice, layout + 1, rest);
    }
    return gained;
}

/* The pool gets `share` more trials. If those are too few for every split, it begins with all
 * devices alike, and moves ever fewer. */
static bool improve_layouts(struct tuner *tuner, size_t pool, size_t share)
{
    const struct device_pool *devices = &tuner->tuning->pools.items[pool];
    double splits = 1;
    for (size_t l = 1; l < devices->layout_count; l++)
        splits *= (double)(devices->devices + l) / (double)l;
    if (splits <= (double)share)
        return try_every_split(tuner, pool, &(struct pool_choice){0}, 0, devices->devices);

    bool gained = false;
    tuner->budget = tuner->tuning->trials + share;
    for (uint32_t step = devices->devices;; step = (step + 1) / 2) {
        while (move_devices(tuner, pool, step))
            gained = true;
        if (step == 1)
            return gained;
    }
}

static void find_fixed_layouts(struct tuner *tuner)
{
    const struct pools *pools = &tuner->tuning->pools;
    struct arrangement *fixed = &tuner->tuning->fixed;
    size_t capable = 0, layouts = 0;
    for (size_t p = 0; p < pools->count; p++) {
        capable += pools->items[p].layout_count > 0;
        layouts += pools->items[p].layout_count;
    }
    if (capable == 0)
        return;
    fixed->choices = allocate(pools->count, sizeof *fixed->choices);
    for (size_t p = 0; p < pools->count; p++)
        if (pools->items[p].layout_count > 0)
            fixed->choices[p].layout_devices[0] = pools->items[p].devices;
    fixed->verdict = judge(tuner, fixed->choices);

    size_t budget = plan_budget(tuner->problem, layouts);
    for (bool gained = true; gained && tuner->tuning->trials < budget;) {
        size_t share = (budget - tuner->tuning->trials) / capable + 1;
        gained = false;
        for (size_t p = 0; p < pools->count; p++)
            gained |= pools->items[p].layout_count > 0 && improve_layouts(tuner, p, share);
    }
}

static size_t option_count(const struct tuning *tuning)
{
    return 2 + tuning->pools.strategies.count;
}

/* The pool as it is, then in its fixed layouts, then each strategy. False if that is no option. */
static bool option_at(const struct tuning *tuning, size_t pool, size_t index,
                      struct pool_choice *choice)
{
    *choice = (struct pool_choice){0};
    if (index == 1 && tuning->fixed.choices)
        *choice = tuning->fixed.choices[pool];
    if (index < 2)
        return index == 0 || choice_is_fixed(choice);

    struct ps_device_spec device = tuning->pools.items[pool].device;
    choice->sharing = tuning->pools.strategies.names[index - 2];
    return !same_text(choice->sharing, tuning->pools.items[pool].sharing_today) &&
           strategies_apply(&tuning->pools.strategies, &device, choice->sharing);
}

/* A job may need two pools changed at once, so each option is also tried on every pool. */
static void try_everywhere(struct tuner *tuner)
{
    struct tuning *tuning = tuner->tuning;
    FREED struct pool_choice *choices = allocate(tuning->pools.count, sizeof *choices);
    for (size_t index = 1; index < option_count(tuner->tuning); index++) {
        for (size_t p = 0; p < tuning->pools.count; p++)
            if (!option_at(tuning, p, index, &choices[p]))
                choices[p] = (struct pool_choice){0};
        struct verdict verdict = judge(tuner, choices);
        if (is_better(tuner->problem, &verdict, &tuning->best.verdict, 0)) {
            memcpy(tuning->best.choices, choices, tuning->pools.count * sizeof *choices);
            tuning->best.verdict = verdict;
        }
    }
}

/* Changes the pool only for a clear gain over leaving it as it is. */
static bool improve_pool(struct tuner *tuner, size_t pool)
{
    struct arrangement *best = &tuner->tuning->best;
    struct pool_choice before = best->choices[pool], choice = {0};
    best->choices[pool] = choice;
    struct verdict unchanged = best->verdict = judge(tuner, best->choices);
    for (size_t index = 1; index < option_count(tuner->tuning); index++) {
        if (!option_at(tuner->tuning, pool, index, &choice))
            continue;
        struct verdict verdict = judge_with(tuner, best, pool, &choice);
        if (is_better(tuner->problem, &verdict, &unchanged, CLEAR_GAIN))
            adopt_if_better(tuner, best, pool, &choice);
    }
    return memcmp(&before, &best->choices[pool], sizeof before) != 0;
}

static void list_options(struct tuner *tuner, size_t pool)
{
    struct tuning *tuning = tuner->tuning;
    for (size_t index = 0; index < option_count(tuner->tuning); index++) {
        struct pool_choice choice;
        if (!option_at(tuning, pool, index, &choice))
            continue;
        const char *sharing = index == 1 ? "fixed MIG layouts" : choice.sharing;
        APPEND(tuning->options, tuning->option_count, tuning->option_capacity,
               (struct sharing_option){
                   .pool = pool,
                   .sharing = index == 0 ? tuning->pools.items[pool].sharing_today : sharing,
                   .is_today = index == 0,
                   .is_best = memcmp(&choice, &tuning->best.choices[pool], sizeof choice) == 0,
                   .verdict = judge_with(tuner, &tuning->best, pool, &choice)});
    }
}

bool tuning_find(const struct plan_problem *problem, struct strategies strategies,
                 struct tuning *tuning, struct error *err)
{
    struct tuner tuner = {.problem = problem, .tuning = tuning, .err = err};
    if (strategies.count == 0) {
        strategies.names = booking_strategies;
        strategies.count = COUNT_OF(booking_strategies);
    }
    *tuning = (struct tuning){0};
    pools_init(&tuning->pools, problem->inputs.cluster, problem->inputs.workload, strategies);
    pools_find_layouts(&tuning->pools, problem->inputs.workload);
    tuning->best.choices = allocate(tuning->pools.count, sizeof *tuning->best.choices);
    tuning->today = tuning->best.verdict = judge(&tuner, tuning->best.choices);

    find_fixed_layouts(&tuner);
    try_everywhere(&tuner);
    bool changed = true;
    for (int pass = 0; changed && pass < MAX_PASSES; pass++) {
        changed = false;
        for (size_t p = 0; p < tuning->pools.count; p++)
            changed |= improve_pool(&tuner, p);
    }
    if (!is_better(problem, &tuning->best.verdict, &tuning->today, CLEAR_GAIN)) {
        memset(tuning->best.choices, 0, tuning->pools.count * sizeof *tuning->best.choices);
        tuning->best.verdict = tuning->today;
    }
    for (size_t p = 0; p < tuning->pools.count; p++)
        list_options(&tuner, p);
    keys_release(&tuner.tried);
    free(tuner.verdicts);
    return !tuner.failed;
}

void tuning_release(struct tuning *tuning)
{
    pools_release(&tuning->pools);
    FREE_ALL(tuning->best.choices, tuning->fixed.choices, tuning->options);
}
