#include "policy/least_waste/kinds.h"

#include "fleet/fleet.h"

/* In GPUs. Among equally good fillings, it finishes a device before it begins another. */
#define OPENING_COST 0.03
/* Bounds cells x sizes, and with it the time to solve. */
#define MAX_TRANSITIONS 16384
/* Divides into the instances of any fixed MIG layout, with up to six time-slices each. */
#define FIXED_MIG_CELLS 240
#define MAX_WORTH 16

/* A shape as one kind of device sees it. */
struct kind_claim {
    const struct lw_shape *shape;
    int64_t share;
    double weight; /* requests for each device of the kind */
};

struct kind_builder {
    const struct lw_demand *demand;
    double waste_weight;
    double *supply; /* by shape: the devices that can take it */
    struct kind_claim *claims;
    size_t claim_count;
    struct lw_problem problem, solved;
    struct lw_filling filling; /* of `solved`: kinds often pose the same problem */
};

static void count_supply(struct kind_builder *builder)
{
    const struct lw_demand *demand = builder->demand;
    for (uint32_t kind = 0; kind < ps_fleet_size(demand->fleet)->kinds; kind++)
        for (size_t i = 0; i < demand->count; i++)
            if (kind_share(&demand->fleet->kinds[kind], &demand->shapes[i].request) > 0)
                builder->supply[i] += ps_fleet_kind(demand->fleet, kind)->spec.count;
}

/* Each shape is spread evenly over the devices that can hold it. Its constraints are left to the
 * scarcity term: like devices must agree on prices, or jobs would open new devices of the kind that
 * rates them cheapest while good gaps wait on another. */
static void list_claims(struct kind_builder *builder, uint32_t kind)
{
    const struct lw_demand *demand = builder->demand;
    builder->claim_count = 0;
    for (size_t i = 0; i < demand->count; i++) {
        const struct lw_shape *shape = &demand->shapes[i];
        int64_t share = kind_share(&demand->fleet->kinds[kind], &shape->request);
        if (share > 0)
            builder->claims[builder->claim_count++] = (struct kind_claim){
                shape, share, shape->weight * shape->request.gpus / builder->supply[i]};
    }
}

static unsigned cells_for(int64_t share, unsigned cells)
{
    return (unsigned)((share * cells + PS_GPU - 1) / PS_GPU);
}

/* The grid on which shares lose least by being rounded up: hundredths for percentages, thirds for
 * thirds, and a near fit for memory sizes. */
static unsigned choose_grid(const struct kind_builder *builder)
{
    struct kind_claim *runs = ps_alloc(builder->claim_count, sizeof *runs);
    size_t count = 0;
    for (size_t i = 0; i < builder->claim_count; i++) {
        if (count > 0 && runs[count - 1].share == builder->claims[i].share)
            runs[count - 1].weight += builder->claims[i].weight;
        else
            runs[count++] = builder->claims[i];
    }

    unsigned best = 1;
    double least = INFINITY;
    for (unsigned cells = 1; cells < LW_MAX_STATES && least > 0; cells++) {
        if (cells * MIN(count, cells) > MAX_TRANSITIONS)
            break;
        double loss = 0;
        for (size_t i = 0; i < count; i++)
            loss += runs[i].weight *
                    (double)(cells_for(runs[i].share, cells) * PS_GPU - runs[i].share * cells);
        if (loss / cells < least) {
            least = loss / cells;
            best = cells;
        }
    }
    free(runs);
    return best;
}

static uint8_t profile_for(const struct kind *kind, const struct ps_request *request)
{
    struct ps_option options[PS_MAX_MIG_SLICES] = {0};
    device_offer(kind, &(const struct device){0}, request, options);
    return options[0].profile;
}

static void pose_problem(struct kind_builder *builder, const struct ps_kind *kind)
{
    const struct lw_demand *demand = builder->demand;
    struct lw_problem *problem = &builder->problem;

    memset(problem, 0, sizeof *problem);
    problem->positional = kind->strategy == PS_MIG;
    problem->cells = problem->positional              ? (unsigned)kind->slices
                     : kind->strategy == PS_MIG_FIXED ? FIXED_MIG_CELLS
                                                      : choose_grid(builder);
    for (size_t i = 0; i < builder->claim_count; i++) {
        const struct kind_claim *claim = &builder->claims[i];
        struct lw_size *size;
        if (problem->positional) {
            uint8_t profile = profile_for(&demand->fleet->kinds[kind->id], &claim->shape->request);
            size = &problem->sizes[profile];
            size->cells = (unsigned)kind->spec.model->profiles[profile].memory_slices;
            size->starts = kind->spec.model->profiles[profile].starts;
        } else {
            size = &problem->sizes[cells_for(claim->share, problem->cells)];
            size->cells = cells_for(claim->share, problem->cells);
        }
        /* Jobs much smaller than a cell, or time-slices of an instance, come several at a time. */
        int64_t together = size->cells * PS_GPU / problem->cells / claim->share;
        double jobs = together > 1 ? (double)together : 1;
        struct lw_need need = lw_request_need(&demand->host, &claim->shape->request, jobs);
        size->weight += claim->weight / jobs;
        lw_need_add(&size->need, claim->weight / jobs, &need);
    }
    for (size_t i = 0; i < LW_MAX_STATES; i++) {
        struct lw_size size = problem->sizes[i];
        size.need = lw_need_over(&size.need, size.weight);
        if (size.weight > 0)
            problem->sizes[problem->size_count++] = size;
    }
}

static bool same_problem(const struct lw_problem *a, const struct lw_problem *b)
{
    return a->cells == b->cells && a->positional == b->positional &&
           a->size_count == b->size_count &&
           memcmp((const char *)a->sizes, b->sizes, a->size_count * sizeof *a->sizes) == 0;
}

static struct lw_value value_of(double usable, const struct lw_need *need)
{
    struct lw_value value = {.usable = usable};
    for (int r = 0; r < LW_RESOURCES; r++) {
        value.mean[r] = need->mean[r];
        value.variance[r] = fmax(need->square[r] - need->mean[r] * need->mean[r], 0);
    }
    return value;
}

static void fill_states(const struct kind_builder *builder, const struct ps_kind *kind,
                        struct lw_kind *table)
{
    unsigned idle = lw_idle_state(&builder->problem);
    for (unsigned state = 1; state < idle; state++) {
        const struct lw_outlook *outlook = &builder->filling.states[state];
        /* The instances of a fixed layout stay what they are, whatever the others hold. */
        double waste = kind->strategy == PS_MIG_FIXED ? 0 : outlook->waste;
        double usable = lw_free_part(&builder->problem, state) - builder->waste_weight * waste;
        table->states[state] = value_of(usable - OPENING_COST, &outlook->need);
    }
    table->states[idle].usable = 1;
}

static void fill_idle_needs(const struct kind_builder *builder, struct lw_kind *table)
{
    struct lw_need total = {0};
    double devices = builder->filling.shared_devices;
    size_t next = 0;

    lw_need_add(&total, devices, &builder->filling.shared_need);
    for (unsigned idle = 1; idle <= LW_MAX_IDLE; idle++) {
        for (; next < builder->claim_count; next++) {
            const struct kind_claim *claim = &builder->claims[next];
            if (claim->shape->request.gpus > idle && idle < LW_MAX_IDLE)
                break;
            if (cells_for(claim->share, table->cells) < table->cells)
                continue;
            struct lw_need need =
                lw_request_need(&builder->demand->host, &claim->shape->request, 1);
            lw_need_add(&total, claim->weight, &need);
            devices += claim->weight;
        }
        struct lw_need need = lw_need_over(&total, devices);
        table->idle[idle] = value_of(0, &need);
    }
}

static double demand_served(const struct kind_builder *builder)
{
    double served = 0, blocked = 0;
    for (size_t i = 0; i < builder->claim_count; i++) {
        const struct kind_claim *claim = &builder->claims[i];
        served += claim->weight * claim->shape->gpus / claim->shape->request.gpus;
        blocked += claim->weight * (double)claim->share / (double)PS_GPU;
    }
    return blocked > 0 ? served / blocked : 1;
}

static double memory_per_compute(const struct kind_builder *builder)
{
    double memory = 0, compute = 0;
    for (size_t i = 0; i < builder->claim_count; i++) {
        const struct kind_claim *claim = &builder->claims[i];
        if (claim->share < PS_GPU) {
            memory += claim->weight * (double)claim->share / (double)PS_GPU;
            compute += claim->weight * claim->shape->request.compute_ppm;
        }
    }
    return compute > 0 ? memory / compute : 0;
}

static void scale_worth(const struct ps_fleet *fleet, struct lw_kind *tables)
{
    const struct ps_fleet_size *size = ps_fleet_size(fleet);
    double mean = 0;
    for (uint32_t kind = 0; kind < size->kinds; kind++)
        mean += tables[kind].worth * ps_fleet_kind(fleet, kind)->spec.count / size->devices;
    for (uint32_t kind = 0; kind < size->kinds; kind++)
        tables[kind].worth = fmin(fmax(tables[kind].worth / mean, 1.0 / MAX_WORTH), MAX_WORTH);
}

struct lw_kind *lw_kinds_new(const struct lw_demand *demand, double waste_weight)
{
    uint32_t count = ps_fleet_size(demand->fleet)->kinds;
    struct lw_kind *tables = ps_alloc(count, sizeof *tables);
    struct kind_builder *builder = ps_alloc(1, sizeof *builder);

    builder->demand = demand;
    builder->waste_weight = waste_weight;
    builder->supply = ps_alloc(demand->count, sizeof *builder->supply);
    builder->claims = ps_alloc(demand->count, sizeof *builder->claims);
    count_supply(builder);
    for (uint32_t id = 0; id < count; id++) {
        const struct ps_kind *kind = ps_fleet_kind(demand->fleet, id);
        list_claims(builder, id);
        pose_problem(builder, kind);
        if (!same_problem(&builder->problem, &builder->solved)) {
            builder->solved = builder->problem;
            lw_filling_solve(&builder->solved, &builder->filling);
        }
        tables[id].worth = demand_served(builder);
        if (books_compute(&demand->fleet->kinds[id]))
            tables[id].memory_per_compute = memory_per_compute(builder);
        tables[id].cells = builder->problem.cells;
        tables[id].profiles = builder->problem.positional ? kind->spec.model->profiles : NULL;
        fill_states(builder, kind, &tables[id]);
        fill_idle_needs(builder, &tables[id]);
    }
    scale_worth(demand->fleet, tables);
    PS_FREE_ALL(builder->claims, builder->supply, builder);
    return tables;
}
