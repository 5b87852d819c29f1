/* Tables that turn FGD's sum over shapes into one look-up for each device. */
#include "mix/mix.h"

static void thresholds_add(struct thresholds *thresholds, int32_t value)
{
    uint32_t place = 0;
    while (place < thresholds->count && thresholds->values[place] < value)
        place++;
    if (place < thresholds->count && thresholds->values[place] == value)
        return;
    memmove(&thresholds->values[place + 1], &thresholds->values[place],
            (thresholds->count++ - place) * sizeof value);
    thresholds->values[place] = value;
}

static void thresholds_finish(struct thresholds *thresholds)
{
    int32_t top = thresholds->count ? thresholds->values[thresholds->count - 1] : 0;
    thresholds->values[thresholds->count] = INT32_MAX;
    while (top >> thresholds->shift >= THRESHOLDS_BUCKETS)
        thresholds->shift++;
    uint16_t level = 0;
    for (int64_t bucket = 0; bucket <= THRESHOLDS_BUCKETS; bucket++) {
        while (level < thresholds->count && thresholds->values[level] <= bucket
                                                                             << thresholds->shift)
            level++;
        thresholds->below[bucket] = level;
    }
}

static enum grading grading_for(const struct ps_mix *mix, const struct fit_weights *fit_weights)
{
    const struct kind *kind = fit_weights->kind;
    enum ps_strategy strategy = kind->info.strategy;
    if (kind->profile_count)
        return kind->instance_slots > 1 ? BY_ASKING : BY_SLICES;
    for (uint32_t i = 0; i < fit_weights->shape_count; i++) {
        const struct ps_request *request = &mix->typical[fit_weights->shapes[i]].request;
        bool compute = (strategy == PS_SLICED || strategy == PS_ANY) && request->compute_ppm &&
                       !wants_whole(request) && !kind->info.spec.quirks.compute_oversold;
        if (compute || (strategy == PS_FRACTIONAL && (request->flags & PS_SM_SHARING)) ||
            (strategy == PS_ANY && (request->flags & PS_MODE_SHARED)))
            return BY_ASKING;
    }
    return BY_FREE_SHARE;
}

/* A MIG device with these slices taken, as far as its offers can tell. */
static struct device mig_example(const struct kind *kind, uint32_t slices)
{
    uint64_t used = 0;
    for (uint32_t n = 0; n < kind->instance_count; n++)
        used |= (uint64_t)(slices >> kind->instances[n].start & 1) << 8 * kind->instances[n].start;
    return (struct device){.used = (int64_t)used, .slices = (uint8_t)slices};
}

static void fill_weights(const struct ps_mix *mix, struct fit_weights *fit_weights)
{
    const struct kind *kind = fit_weights->kind;
    size_t levels = fit_weights->levels;
    fit_weights->weights = ps_alloc((mix->cpus.count + 1) * levels, sizeof *fit_weights->weights);
    for (uint32_t i = 0; i < fit_weights->shape_count; i++) {
        const struct ps_shape *shape = &mix->typical[fit_weights->shapes[i]];
        uint32_t *row =
            fit_weights->weights + thresholds_level(&mix->cpus, shape->request.cpu_milli) * levels;
        uint32_t first =
            fit_weights->grading == BY_SLICES
                ? 0
                : thresholds_level(&fit_weights->shares, kind_share(kind, &shape->request));
        for (uint32_t level = first; level < levels; level++) {
            struct device example = mig_example(kind, level);
            if (fit_weights->grading == BY_FREE_SHARE ||
                device_takes(kind, &example, &shape->request))
                row[level] += (uint32_t)shape->weight;
        }
    }
    for (size_t i = levels; i < (mix->cpus.count + 1) * levels; i++)
        fit_weights->weights[i] += fit_weights->weights[i - levels];
}

static struct fit_weights *finish_fit_weights(const struct ps_mix *mix,
                                              const struct fit_weights *draft)
{
    struct fit_weights *fit_weights = ps_clone(draft, 1, sizeof *draft);
    fit_weights->grading = grading_for(mix, fit_weights);
    for (uint32_t i = 0; i < fit_weights->shape_count; i++)
        thresholds_add(
            &fit_weights->shares,
            kind_share(fit_weights->kind, &mix->typical[fit_weights->shapes[i]].request));
    thresholds_finish(&fit_weights->shares);
    fit_weights->levels = fit_weights->grading == BY_SLICES ? 1U << fit_weights->kind->info.slices
                                                            : fit_weights->shares.count + 1;
    if (fit_weights->grading != BY_ASKING)
        fill_weights(mix, fit_weights);
    return fit_weights;
}

/* Pools that differ only in what no typical shape looks at share their tables. */
static struct fit_weights *fit_weights_for(struct ps_mix *mix, uint32_t pool, uint32_t kind,
                                           struct ps_register *known)
{
    struct fit_weights draft = {.kind = &mix->fleet->kinds[kind]};
    for (uint32_t i = 0; i < mix->typical_count; i++) {
        const struct ps_request *request = &mix->typical[i].request;
        if (request->gpus == 1 && pool_gate(mix->fleet, pool, request) == PS_FITS &&
            ps_fleet_share(mix->fleet, kind, request) >= 0)
            draft.shapes[draft.shape_count++] = (uint16_t)i;
    }
    ps_register_write(known, &kind, sizeof kind);
    ps_register_write(known, draft.shapes, draft.shape_count * sizeof *draft.shapes);
    uint32_t number = ps_register_add(known);
    if (number == mix->fit_weights_count)
        mix->fit_weights[mix->fit_weights_count++] = finish_fit_weights(mix, &draft);
    return mix->fit_weights[number];
}

static void sort_wide_shapes(struct ps_mix *mix, uint32_t p)
{
    const struct ps_fleet *fleet = mix->fleet;
    const struct node_pool *pool = &fleet->pools[p];
    struct pool_mix *sorted = &mix->pools[p];
    const struct ps_shape *whole[MAX_TYPICAL];
    uint32_t whole_count = 0, capacity = 0;
    size_t columns = 1;
    for (const struct ps_shape *shape = mix->typical; shape < mix->typical + mix->typical_count;
         shape++) {
        bool too_many =
            shape->request.gpus > fleet->size.most_devices && !(shape->request.flags & PS_UNITS);
        if (shape->request.gpus < 2 || too_many || pool_gate(fleet, p, &shape->request) != PS_FITS)
            continue;
        bool possible = false, idle_only = true;
        for (uint32_t t = pool->first_tally; t < pool->first_tally + pool->tally_count; t++) {
            int64_t share = ps_fleet_share(fleet, fleet->tally_kinds[t], &shape->request);
            possible |= share >= 0;
            idle_only &= share == PS_GPU;
        }
        if (possible && idle_only) {
            whole[whole_count++] = shape;
            columns = MAX(columns, shape->request.gpus + 1U);
        } else if (possible) {
            PS_APPEND(sorted->other_wide, sorted->other_wide_count, capacity, shape);
        }
    }

    sorted->whole_columns = (uint32_t)columns;
    sorted->whole_weights =
        ps_alloc((mix->cpus.count + 1) * columns, sizeof *sorted->whole_weights);
    for (uint32_t i = 0; i < whole_count; i++)
        for (size_t idle = whole[i]->request.gpus; idle < columns; idle++)
            sorted->whole_weights[thresholds_level(&mix->cpus, whole[i]->request.cpu_milli) *
                                      columns +
                                  idle] += (uint32_t)whole[i]->weight;
    for (size_t i = columns; i < (mix->cpus.count + 1) * columns; i++)
        sorted->whole_weights[i] += sorted->whole_weights[i - columns];
}

static bool are_alike(const struct ps_mix *mix, const struct pool_mix *a, const struct pool_mix *b)
{
    size_t rows = mix->cpus.count + 1;
    return a->plain && a->plain->levels == b->plain->levels &&
           memcmp(a->plain->shares.values, b->plain->shares.values,
                  a->plain->levels * sizeof(int32_t)) == 0 &&
           memcmp(a->plain->weights, b->plain->weights,
                  rows * a->plain->levels * sizeof(uint32_t)) == 0 &&
           memcmp(a->idle_usable, b->idle_usable, rows * IDLE_COLUMNS * sizeof(int64_t)) == 0;
}

static void make_plain(const struct ps_mix *mix, struct pool_mix *pool,
                       const struct fit_weights *fit_weights)
{
    pool->plain = fit_weights;
    pool->idle_usable =
        ps_alloc((mix->cpus.count + 1) * (size_t)IDLE_COLUMNS, sizeof *pool->idle_usable);
    for (uint32_t level = 0; level <= mix->cpus.count; level++)
        for (uint32_t idle = 0; idle < IDLE_COLUMNS; idle++)
            pool->idle_usable[level * IDLE_COLUMNS + idle] =
                whole_usable(pool, level, idle) +
                idle * PS_GPU * fit_weights_row(fit_weights, level)[fit_weights->levels - 1];
    /* One set of tables stays in the cache, where one for each GPU model would not. */
    pool->twin = are_alike(mix, mix->pools, pool) ? mix->pools : pool;
}

static void build_scale(struct ps_mix *mix)
{
    struct fgd_scale *scale = &mix->scale;
    double unit = (double)(mix->total_weight * PS_GPU);
    scale->step_shift = ilogb(unit / FGD_STEPS_PER_GPU);
    scale->most_change[0] = INT64_MAX;
    scale->most_change[FGD_TOP_SCORE + 1] = INT64_MIN;
    for (int score = 1; score <= FGD_TOP_SCORE; score++)
        scale->most_change[score] = (int64_t)floor(log((100.0 - score) / score) * unit);

    uint8_t score = FGD_TOP_SCORE;
    for (int step = 0; step <= FGD_STEPS; step++) {
        int64_t beyond = (step - FGD_STEPS / 2 + 1) * (INT64_C(1) << scale->step_shift);
        while (scale->most_change[score] < beyond - 1)
            score--;
        scale->least_score[step] = score;
    }
}

void ps_mix_build_tables(struct ps_mix *mix)
{
    const struct ps_fleet *fleet = mix->fleet;
    for (uint32_t i = 0; i < mix->typical_count; i++)
        if (mix->typical[i].request.gpus > 0)
            thresholds_add(&mix->cpus, MIN(mix->typical[i].request.cpu_milli, INT32_MAX - 1));
    thresholds_finish(&mix->cpus);

    struct ps_register known = {0};
    mix->tally_fit_weights = ps_alloc(fleet->tally_count, sizeof *mix->tally_fit_weights);
    mix->fit_weights = ps_alloc(fleet->tally_count, sizeof *mix->fit_weights);
    mix->pools = ps_alloc(fleet->pool_count, sizeof *mix->pools);
    for (uint32_t p = 0; p < fleet->pool_count; p++) {
        const struct node_pool *pool = &fleet->pools[p];
        for (uint32_t t = pool->first_tally; t < pool->first_tally + pool->tally_count; t++)
            mix->tally_fit_weights[t] = fit_weights_for(mix, p, fleet->tally_kinds[t], &known);
        sort_wide_shapes(mix, p);
        if (pool->tally_count == 1 && !pool->type->unified && mix->pools[p].other_wide_count == 0 &&
            mix->tally_fit_weights[pool->first_tally]->grading == BY_FREE_SHARE &&
            mix->tally_fit_weights[pool->first_tally]->shares.count <= UINT8_MAX &&
            thresholds_level(&mix->cpus, MAX_PLAIN_CPU) == mix->cpus.count)
            make_plain(mix, &mix->pools[p], mix->tally_fit_weights[pool->first_tally]);
    }
    build_scale(mix);
    ps_register_release(&known);
}

void ps_mix_release_tables(struct ps_mix *mix)
{
    for (uint32_t i = 0; i < mix->fit_weights_count; i++) {
        PS_FREE_ALL(mix->fit_weights[i]->weights, mix->fit_weights[i]);
    }
    for (uint32_t p = 0; p < mix->fleet->pool_count; p++) {
        PS_FREE_ALL(mix->pools[p].whole_weights, mix->pools[p].idle_usable,
                    (void *)mix->pools[p].other_wide);
    }
    PS_FREE_ALL(mix->tally_fit_weights, mix->fit_weights, mix->pools);
}
