#include "study/plan/bound/inputs.h"

#include "model/slurm/config.h"
#include "study/plan/bound/domains.h"
#include "study/plan/spares/outages.h"

enum {
    MAX_SHAPES = 400,
    MIN_SHAPES = 12,
    MAX_PAIRS = 12000, /* of a bin and a shape */
    MAX_SHARP_BINS = 64
};

static size_t bin_of_node(struct bound_inputs *inputs, size_t *type_bins, uint32_t node)
{
    size_t *bin = &type_bins[ps_fleet_type_of(inputs->fleet, node)];
    if (*bin == 0) {
        *bin = inputs->bin_count++;
        inputs->nodes[*bin] = node;
    }
    return *bin;
}

static bool comes_and_goes(const struct node_facts *facts)
{
    return facts->per_use || facts->retires || facts->interrupt_every_ms;
}

/* The bound takes such nodes to be there throughout, and rented ones to be free. */
static bool nodes_come_and_go(const struct bound_inputs *inputs)
{
    bool some = false;
    for (size_t i = 0; i < inputs->offers->count; i++)
        some |= comes_and_goes(&inputs->offers->items[i].facts);
    for (size_t n = 0; n < inputs->offers->today->count; n++)
        some |= comes_and_goes(&inputs->offers->today->facts[n]);
    return some;
}

static void count_bins(struct bound_inputs *inputs)
{
    const struct plan_problem *problem = inputs->problem;
    const struct cluster *today = inputs->offers->today;
    size_t types = ps_fleet_size(inputs->fleet)->types, most = types + inputs->offers->count;
    size_t *type_bins = arena_allocate(&inputs->arena, types, sizeof *type_bins);
    inputs->nodes = arena_allocate(&inputs->arena, most, sizeof *inputs->nodes);
    inputs->existing = arena_allocate(&inputs->arena, most, sizeof *inputs->existing);
    inputs->surviving = arena_allocate(&inputs->arena, most, sizeof *inputs->surviving);
    inputs->may_be_spare = arena_allocate(&inputs->arena, most, sizeof *inputs->may_be_spare);
    inputs->bin_of_today = arena_allocate(&inputs->arena, today->count, sizeof(size_t));
    for (uint32_t node = (uint32_t)today->count; inputs->bin_count < inputs->offers->count;
         inputs->bin_count++) {
        inputs->nodes[inputs->bin_count] = node;
        node += inputs->offers->items[inputs->bin_count].nodes;
    }

    /* The targets must hold with the largest nodes down, too. A node is one of those only if it
     * is as large as the least of those that today's would be. */
    SCOPED(cluster) reduced = {0};
    cluster_copy(&reduced, today);
    take_largest_down(&reduced, problem);
    size_t spares = 0, least_gpus = SIZE_MAX;
    for (uint32_t n = 0; n < today->count; n++) {
        bool down = today->facts[n].state == NODE_DOWN;
        inputs->bin_of_today[n] = NO_BIN;
        if (down && !problem->inputs.events)
            continue;
        size_t h = inputs->bin_of_today[n] = bin_of_node(inputs, type_bins, n);
        inputs->existing[h]++;
        if (!down && reduced.facts[n].state == NODE_DOWN) {
            size_t gpus = node_gpus(&today->nodes[n]);
            least_gpus = MIN(gpus, least_gpus);
            spares++;
        } else {
            inputs->surviving[h]++;
        }
    }
    inputs->loses_spares = problem->spare && !problem->inputs.events && !nodes_come_and_go(inputs);
    if (inputs->loses_spares && problem->spare_level)
        failure_domains_init(&inputs->spare_domains, &problem->settings.topology,
                             prepared_cluster(inputs->prepared), problem->spare_level);
    for (size_t h = 0; h < inputs->bin_count && inputs->loses_spares; h++) {
        uint32_t type = ps_fleet_type_of(inputs->fleet, inputs->nodes[h]);
        inputs->may_be_spare[h] = spares < problem->spare ||
                                  ps_fleet_type(inputs->fleet, type)->device_count >= least_gpus;
    }
}

static struct demand_rules rules_of(const struct bound_inputs *inputs)
{
    const struct settings *settings = &inputs->problem->settings;
    size_t shapes = MAX(MAX_PAIRS / inputs->bin_count, MIN_SHAPES);
    struct demand_rules rules = {.most_shapes = MIN(shapes, MAX_SHAPES),
                                 .smallest_node_gpus = PS_MAX_NODE_DEVICES,
                                 .fill = settings->mode == MODE_FILL,
                                 .preempts = queue_traits_of(settings).preempts ||
                                             settings->rescheduling.every_ms,
                                 .evicts = inputs->problem->inputs.events ||
                                           settings->mean_up_ms > 0 || nodes_come_and_go(inputs)};
    if (!rules.fill && queue_traits_of(settings).holds_jobs) {
        /* Slurm's configuration, and not the job, says who may be preempted. */
        const struct slurm_config *slurm = settings->rules.slurm;
        rules.holds = true;
        rules.limits = slurm && slurm_limits_running_jobs(slurm);
        rules.preempts = false;
        rules.evicts |= slurm && slurm->preempt_type != PREEMPT_BY_NOTHING;
    }
    for (uint32_t k = 0; k < ps_fleet_size(inputs->fleet)->types; k++) {
        const struct ps_node_spec *node = ps_fleet_type(inputs->fleet, k)->spec;
        for (size_t d = 0; d < node->device_spec_count; d++)
            if ((uint32_t)node->devices[d].count < rules.smallest_node_gpus)
                rules.smallest_node_gpus = (uint32_t)node->devices[d].count;
    }
    return rules;
}

void bound_inputs_open(struct bound_inputs *inputs, const struct prepared_inputs *prepared,
                       const struct workload *workload)
{
    inputs->prepared = prepared;
    inputs->fleet = prepared_fleet(prepared);
    count_bins(inputs);
    struct demand_rules rules = rules_of(inputs);
    rules.rows = prepared->rows;
    demand_init(&inputs->demand, workload, &rules);
    /* A job may run as fast as the best place for it allows. */
    for (size_t j = 0; j < workload->count; j++) {
        int64_t *duration_ms = &inputs->demand.jobs[j].duration_ms;
        if (*duration_ms < FAR_MS)
            *duration_ms = (int64_t)fmin((double)*duration_ms * prepared_least_stretch(prepared, j),
                                         (double)MAX_TIME_MS);
    }

    struct arena *arena = &inputs->arena;
    size_t shapes = inputs->demand.shape_count, bins = inputs->bin_count;
    inputs->mean = arena_allocate(arena, shapes, sizeof(double));
    inputs->weights = arena_allocate(arena, shapes, sizeof(double));
    inputs->prices = (struct lp_prices){.shapes = arena_allocate(arena, shapes, sizeof(double)),
                                        .worth = arena_allocate(arena, bins, sizeof(double)),
                                        .nodes = arena_allocate(arena, bins, sizeof(double))};
    inputs->bins = arena_allocate(arena, bins, sizeof *inputs->bins);

    struct ps_cluster *empty =
        ps_cluster_new(&(struct ps_cluster_setup){.placer = prepared_placer(prepared)});
    struct bin_source source = {.fleet = inputs->fleet,
                                .empty = empty,
                                .cluster = prepared_cluster(prepared),
                                .workload = workload,
                                .demand = &inputs->demand,
                                .plain = bins > MAX_SHARP_BINS};
    for (size_t h = 0; h < bins; h++) {
        struct bin *bin = &inputs->bins[h];
        bin_init(bin, &source, inputs->nodes[h]);
        bin->supply = inputs->surviving[h];
        if (h < inputs->offers->count) {
            const struct offer *offer = &inputs->offers->items[h];
            bin->price = offer->price / offer->nodes;
            bin->supply = offer_is_limited(offer) ? (double)offer->supply * offer->nodes : HUGE_VAL;
        }
    }
    ps_cluster_free(empty);
}

void bound_inputs_release(struct bound_inputs *inputs)
{
    for (size_t h = 0; h < inputs->bin_count; h++)
        bin_release(&inputs->bins[h]);
    demand_release(&inputs->demand);
    failure_domains_release(&inputs->spare_domains);
    arena_release(&inputs->arena);
}

void weigh_shapes(struct bound_inputs *inputs, enum bound_measure measure)
{
    for (size_t s = 0; s < inputs->demand.shape_count; s++) {
        const struct ps_request *shape = &inputs->demand.shapes[s];
        if (measure == BY_GPU)
            inputs->weights[s] = (double)ps_fleet_demand(inputs->fleet, shape) + 1;
        else if (measure == BY_CPU || measure == BY_MEMORY)
            inputs->weights[s] = measure == BY_CPU ? shape->cpu_milli : shape->memory_mib;
        else
            inputs->weights[s] = inputs->prices.shapes[s];
    }
}
