/* From a workload's shapes to the typical ones that FGD plans for. */
#include "mix/mix.h"

enum { COVERED_PERCENT = 95, MAX_TOTAL_WEIGHT = 1 << 24 };

struct grain {
    int32_t amounts, cpus;
};

/* Sums for the mean shape of a group. */
struct group {
    double cpu_milli, amount, compute_ppm;
};

static int commonest_first(const void *left, const void *right)
{
    const struct ps_shape *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    const struct ps_request *x = &a->request;
    const struct ps_request *y = &b->request;
    int64_t differences[] = {(int64_t)x->cpu_milli - y->cpu_milli,
                             (int64_t)x->amount - y->amount,
                             x->gpus - y->gpus,
                             x->ask - y->ask,
                             (int64_t)x->constraint - y->constraint,
                             (int64_t)x->memory_mib - y->memory_mib,
                             (int64_t)x->compute_ppm - y->compute_ppm,
                             x->flags - y->flags,
                             (int64_t)x->extra - y->extra,
                             (int64_t)x->limit - y->limit};
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (differences[i])
            return differences[i] > 0 ? -1 : 1;
    return 0;
}

/* Merges equal shapes and sorts them, the commonest first. Returns how many are left. */
static size_t merge_shapes(struct ps_shape *shapes, size_t count)
{
    struct ps_register known = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (shapes[i].weight == 0)
            continue;
        ps_register_write(&known, &shapes[i].request, sizeof shapes[i].request);
        uint32_t number = ps_register_add(&known);
        if (number == kept)
            shapes[kept++] = shapes[i];
        else
            shapes[number].weight += shapes[i].weight;
    }
    ps_register_release(&known);
    qsort(shapes, kept, sizeof *shapes, commonest_first);
    return kept;
}

/* How many of the commonest shapes cover enough of the workload. */
static size_t covering(const struct ps_shape *shapes, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += (double)shapes[i].weight;
    size_t needed = 0;
    for (double covered = 0; needed < count && covered * 100 < total * COVERED_PERCENT; needed++)
        covered += (double)shapes[needed].weight;
    return needed;
}

static int32_t bin(int32_t value, int32_t most, int32_t bins)
{
    return (int32_t)((int64_t)value * bins / ((int64_t)most + 1));
}

/* Replaces shapes that fall in one cell of the grain by their mean. */
static size_t group_similar(const struct ps_shape *shapes, size_t count, struct grain grain,
                            struct ps_shape *grouped)
{
    int32_t most_cpu = 0;
    int32_t most_amount[PS_ASK_PROFILE + 1] = {0};
    for (const struct ps_shape *shape = shapes; shape < shapes + count; shape++) {
        most_cpu = MAX(most_cpu, shape->request.cpu_milli);
        most_amount[shape->request.ask] =
            MAX(most_amount[shape->request.ask], shape->request.amount);
    }
    struct ps_register cells = {0};
    struct group *sums = ps_alloc(count, sizeof *sums);
    for (const struct ps_shape *shape = shapes; shape < shapes + count; shape++) {
        struct ps_request cell = shape->request;
        cell.cpu_milli = bin(cell.cpu_milli, most_cpu, grain.cpus);
        cell.compute_ppm = bin(cell.compute_ppm, PS_PPM, MIN(grain.cpus, 4));
        if (cell.ask != PS_ASK_PROFILE)
            cell.amount = bin(cell.amount, most_amount[cell.ask], grain.amounts);
        ps_register_write(&cells, &cell, sizeof cell);
        uint32_t known = cells.count;
        uint32_t number = ps_register_add(&cells);
        if (number == known)
            grouped[number] = (struct ps_shape){.request = shape->request};
        grouped[number].weight += shape->weight;
        sums[number].cpu_milli += (double)shape->weight * shape->request.cpu_milli;
        sums[number].amount += (double)shape->weight * shape->request.amount;
        sums[number].compute_ppm += (double)shape->weight * shape->request.compute_ppm;
    }
    size_t groups = cells.count;
    for (size_t i = 0; i < groups; i++) {
        grouped[i].request.cpu_milli = (int32_t)(sums[i].cpu_milli / (double)grouped[i].weight);
        grouped[i].request.amount = (int32_t)(sums[i].amount / (double)grouped[i].weight);
        grouped[i].request.compute_ppm = (int32_t)(sums[i].compute_ppm / (double)grouped[i].weight);
    }
    ps_register_release(&cells);
    free(sums);
    return merge_shapes(grouped, groups);
}

static void keep_typical(struct ps_mix *mix, const struct ps_shape *shapes, size_t count)
{
    mix->typical_count = (uint32_t)MIN(count, MAX_TYPICAL);
    uint64_t total = 0;
    for (uint32_t i = 0; i < mix->typical_count; i++)
        total += shapes[i].weight;
    uint64_t divisor = total / MAX_TOTAL_WEIGHT + 1; /* keeps share times weight within 64 bits */
    for (uint32_t i = 0; i < mix->typical_count; i++) {
        mix->typical[i] = shapes[i];
        mix->typical[i].weight /= divisor;
        mix->total_weight += (int64_t)mix->typical[i].weight;
    }
    mix->total_weight = MAX(mix->total_weight, 1);
}

static void find_typical(struct ps_mix *mix)
{
    static const struct grain grains[] = {{256, 64}, {64, 16}, {32, 8}, {16, 8},
                                          {16, 4},   {8, 4},   {4, 2},  {1, 1}};
    struct ps_shape *shapes = ps_clone(mix->shapes, mix->shape_count, sizeof *shapes);
    for (size_t i = 0; i < mix->shape_count; i++) {
        struct ps_request *request = &shapes[i].request;
        request->memory_mib = request->limit = 0;
        request->extra = 0;
        request->flags &= PS_SM_SHARING | PS_MODE_SHARED | PS_UNITS;
    }
    size_t count = merge_shapes(shapes, mix->shape_count);
    for (size_t i = 0; i < sizeof grains / sizeof *grains && covering(shapes, count) > MAX_TYPICAL;
         i++) {
        struct ps_shape *grouped = ps_alloc(count, sizeof *grouped);
        count = group_similar(shapes, count, grains[i], grouped);
        free(shapes);
        shapes = grouped;
    }
    keep_typical(mix, shapes, covering(shapes, count));
    free(shapes);
}

struct ps_mix *ps_mix_new(const struct ps_fleet *fleet, const struct ps_shape *shapes, size_t count)
{
    struct ps_mix *mix = ps_alloc(1, sizeof *mix);
    mix->fleet = fleet;
    mix->shapes = ps_clone(shapes, count, sizeof *shapes);
    mix->shape_count = merge_shapes(mix->shapes, count);
    find_typical(mix);
    ps_mix_build_tables(mix);
    return mix;
}

void ps_mix_set_speeds(struct ps_mix *mix, struct ps_speeds speeds)
{
    mix->speeds = speeds;
}

void ps_mix_free(struct ps_mix *mix)
{
    if (!mix)
        return;
    ps_mix_release_tables(mix);
    PS_FREE_ALL(mix->shapes, mix);
}
