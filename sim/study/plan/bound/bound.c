#include "study/plan/bound/bound.h"

#include "base/limits.h"
#include "study/plan/bound/configuration_lp.h"
#include "study/plan/bound/promises.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Taken off every need: far more than the rounding of the sums behind it. */
#define SAFETY 1e-8

enum {
    MAX_SHAPES = 400,
    MIN_SHAPES = 12,
    MAX_PAIRS = 12000, /* of a host and a shape */
    MAX_SHARP_HOSTS = 64,
    MAX_WORKLOADS = 3
};

/* The hosts are the offers, then the types of today's nodes. */
struct bound_inputs {
    const struct plan_problem *problem;
    const struct offers *offers;
    const struct ps_fleet *fleet;
    struct bound *bound;
    struct plan_demand demand;
    struct host *hosts;
    size_t host_count;
    uint32_t *nodes;   /* for each host, one of its nodes in the fleet */
    double *existing;  /* how many there are today */
    double *surviving; /* with today's largest down */
    bool *may_be_spare;
    double *mean, *weights;
    struct lp_prices prices;
    struct arena arena;
};

/* The offers with the most worth for their price come first, each up to its supply. */
static double cheapest_cover(const struct offers *offers, const struct cut *cut)
{
    bool spent[MAX_OFFERS] = {0};
    double cost = 0;
    for (double need = cut->need; need > 0;) {
        size_t best = MAX_OFFERS;
        for (size_t i = 0; i < offers->count; i++)
            if (!spent[i] && cut->worth[i] > 0 &&
                (best == MAX_OFFERS || offers->items[i].price * cut->worth[best] <
                                           offers->items[best].price * cut->worth[i]))
                best = i;
        if (best == MAX_OFFERS)
            return HUGE_VAL;
        const struct offer *offer = &offers->items[best];
        cost += offer->price * fmin(offer->supply, need / cut->worth[best]);
        need -= offer->supply * cut->worth[best];
        spent[best] = true;
    }
    return cost;
}

static void keep_cut(struct bound *bound, const struct cut *cut)
{
    size_t weakest = 0;
    for (size_t i = 0; i < bound->cut_count; i++)
        if (bound->cuts[i].cost < bound->cuts[weakest].cost)
            weakest = i;
    if (bound->cut_count < MAX_CUTS)
        bound->cuts[bound->cut_count++] = *cut;
    else if (cut->cost > bound->cuts[weakest].cost)
        bound->cuts[weakest] = *cut;
}

/* The nodes that are up must be worth `demanded`. True if that raises the bound. */
static bool add_cut(struct bound_inputs *bound_inputs, double demanded, const double *worth,
                    enum bound_method method)
{
    struct cut cut = {.need = demanded * (1 - SAFETY)};
    double least_spare = HUGE_VAL;
    for (size_t h = 0; h < bound_inputs->host_count; h++) {
        cut.need -= bound_inputs->existing[h] * worth[h];
        if (bound_inputs->may_be_spare[h])
            least_spare = fmin(least_spare, worth[h]);
    }
    if (isfinite(least_spare))
        cut.need += bound_inputs->problem->spare * least_spare * (1 - SAFETY);
    if (demanded <= 0 || cut.need <= 0)
        return false;
    memcpy(cut.worth, worth, bound_inputs->offers->count * sizeof *worth);
    cut.cost = cheapest_cover(bound_inputs->offers, &cut);
    keep_cut(bound_inputs->bound, &cut);
    if (cut.cost <= bound_inputs->bound->cost)
        return false;
    bound_inputs->bound->cost = cut.cost;
    bound_inputs->bound->method = method;
    return true;
}

/* Even with the cluster to itself, each job needs room for all of its members. */
static void cut_by_largest_jobs(struct bound_inputs *bound_inputs)
{
    const struct plan_demand *demand = &bound_inputs->demand;
    double *members = bound_inputs->mean, *worth = bound_inputs->prices.worth;
    double dropped = jobs_allowed_to_drop(bound_inputs->problem, (double)demand->job_count);
    memset(members, 0, demand->shape_count * sizeof *members);
    memset(bound_inputs->weights, 0, demand->shape_count * sizeof *bound_inputs->weights);
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        if (job->shape != SHAPE_NONE) {
            members[job->shape] = fmax(members[job->shape], dropped > 0 ? 1 : job->members);
            bound_inputs->weights[job->shape]++;
        }
    }
    for (size_t s = 0; s < demand->shape_count; s++) {
        for (size_t h = 0; h < bound_inputs->host_count; h++)
            worth[h] = fmin(bound_inputs->hosts[h].most[s], members[s]);
        if (bound_inputs->weights[s] > dropped)
            add_cut(bound_inputs, members[s], worth, BOUND_LARGEST_JOB);
    }
}

static void cut_by_window(struct bound_inputs *bound_inputs, const struct window *window)
{
    const struct promise *promise = &window->promise;
    bool at_peak =
        window->steps == 1 && (promise->wait_ms == 0 || promise->wait_ms == TIME_ENDLESS);
    configuration_lp(bound_inputs->hosts, bound_inputs->host_count, bound_inputs->mean,
                     &bound_inputs->prices);
    double demanded =
        window_weight(&bound_inputs->demand, window, bound_inputs->prices.shapes, NULL);
    if (add_cut(bound_inputs, demanded, bound_inputs->prices.worth,
                at_peak ? BOUND_CONFIGURATION : BOUND_WORK))
        for (size_t i = 0; i < bound_inputs->offers->count; i++)
            bound_inputs->bound->relaxed.counts[i] =
                (uint32_t)fmin(ceil(fmax(bound_inputs->prices.nodes[i] - 1e-6, 0)), MAX_NODES);
}

enum bound_measure { BY_GPU, BY_PRICE, BY_CPU, BY_MEMORY, BY_PRICE_AGAIN };

static void weigh_shapes(struct bound_inputs *bound_inputs, enum bound_measure measure)
{
    for (size_t s = 0; s < bound_inputs->demand.shape_count; s++) {
        const struct ps_request *shape = &bound_inputs->demand.shapes[s];
        if (measure == BY_GPU)
            bound_inputs->weights[s] = (double)ps_fleet_demand(bound_inputs->fleet, shape) + 1;
        else if (measure == BY_CPU || measure == BY_MEMORY)
            bound_inputs->weights[s] = measure == BY_CPU ? shape->cpu_milli : shape->memory_mib;
        else
            bound_inputs->weights[s] = bound_inputs->prices.shapes[s];
    }
}

static bool same_window(const struct window *a, const struct window *b)
{
    return a->steps == 1 && b->steps == 1 && a->from_ms == b->from_ms;
}

/* Each resource's heaviest window is tried, and the heaviest at the LP's own prices. */
static void cut_by_promise(struct bound_inputs *bound_inputs, struct promise promise)
{
    FREED struct window *tried = allocate(BY_PRICE_AGAIN + 1, sizeof *tried);
    size_t count = 0;
    memset(bound_inputs->prices.shapes, 0, bound_inputs->demand.shape_count * sizeof(double));
    for (enum bound_measure measure = BY_GPU; measure <= BY_PRICE_AGAIN; measure++) {
        weigh_shapes(bound_inputs, measure);
        double any_weight = 0;
        for (size_t s = 0; s < bound_inputs->demand.shape_count; s++)
            any_weight += bound_inputs->weights[s];
        if (any_weight == 0 || (measure == BY_PRICE_AGAIN && count < 3))
            continue;
        struct window *window = &tried[count];
        window_find(window, &bound_inputs->demand, promise, bound_inputs->weights);
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= !same_window(&tried[i], window);
        if (is_new && window_weight(&bound_inputs->demand, window, bound_inputs->weights,
                                    bound_inputs->mean) > 0) {
            count++;
            cut_by_window(bound_inputs, window);
        }
    }
}

static void estimate_ample(struct bound_inputs *bound_inputs)
{
    struct plan_demand *demand = &bound_inputs->demand;
    weigh_shapes(bound_inputs, BY_GPU);
    for (size_t j = 0; j < demand->job_count; j++)
        demand->jobs[j].stays_put = true;
    struct window peak;
    window_find(&peak, demand, (struct promise){0}, bound_inputs->weights);
    window_weight(demand, &peak, bound_inputs->weights, bound_inputs->mean);
    for (size_t i = 0; i < bound_inputs->offers->count; i++) {
        double nodes = 0;
        for (size_t s = 0; s < demand->shape_count; s++)
            if (bound_inputs->hosts[i].most[s] > 0)
                nodes += bound_inputs->mean[s] / bound_inputs->hosts[i].most[s];
        nodes = fmin(ceil(nodes * 1.25) + 1 + bound_inputs->problem->spare, MAX_NODES);
        uint32_t *ample = &bound_inputs->bound->ample.counts[i];
        *ample = nodes > *ample ? (uint32_t)nodes : *ample;
    }
}

static size_t host_of_node(struct bound_inputs *bound_inputs, size_t *type_hosts, uint32_t node)
{
    size_t *host = &type_hosts[ps_fleet_type_of(bound_inputs->fleet, node)];
    if (*host == 0) {
        *host = bound_inputs->host_count++;
        bound_inputs->nodes[*host] = node;
    }
    return *host;
}

static void count_hosts(struct bound_inputs *bound_inputs)
{
    const struct plan_problem *problem = bound_inputs->problem;
    const struct cluster *today = bound_inputs->offers->today;
    size_t types = ps_fleet_size(bound_inputs->fleet)->types,
           most = types + bound_inputs->offers->count;
    size_t *type_hosts = arena_allocate(&bound_inputs->arena, types, sizeof *type_hosts);
    bound_inputs->nodes = arena_allocate(&bound_inputs->arena, most, sizeof *bound_inputs->nodes);
    bound_inputs->existing =
        arena_allocate(&bound_inputs->arena, most, sizeof *bound_inputs->existing);
    bound_inputs->surviving =
        arena_allocate(&bound_inputs->arena, most, sizeof *bound_inputs->surviving);
    bound_inputs->may_be_spare =
        arena_allocate(&bound_inputs->arena, most, sizeof *bound_inputs->may_be_spare);
    for (; bound_inputs->host_count < bound_inputs->offers->count; bound_inputs->host_count++)
        bound_inputs->nodes[bound_inputs->host_count] =
            (uint32_t)(today->count + bound_inputs->host_count);

    /* A node is a spare only if it is as large as the least of those that today's would be. */
    struct cluster reduced;
    cluster_copy(&reduced, today);
    take_largest_down(&reduced, problem->spare);
    size_t spares = 0, least_gpus = SIZE_MAX;
    for (uint32_t n = 0; n < today->count; n++) {
        bool down = today->facts[n].state == NODE_DOWN;
        if (down && !problem->inputs.events && !problem->inputs.running)
            continue;
        size_t h = host_of_node(bound_inputs, type_hosts, n);
        bound_inputs->existing[h]++;
        if (!down && reduced.facts[n].state == NODE_DOWN) {
            size_t gpus = node_gpus(&today->nodes[n]);
            least_gpus = MIN(gpus, least_gpus);
            spares++;
        } else {
            bound_inputs->surviving[h]++;
        }
    }
    cluster_release(&reduced);
    for (size_t h = 0; h < bound_inputs->host_count && !problem->inputs.events; h++) {
        uint32_t type = ps_fleet_type_of(bound_inputs->fleet, bound_inputs->nodes[h]);
        bound_inputs->may_be_spare[h] =
            spares < problem->spare ||
            ps_fleet_type(bound_inputs->fleet, type)->device_count >= least_gpus;
    }
}

static struct demand_rules rules_of(const struct bound_inputs *bound_inputs)
{
    const struct settings *settings = &bound_inputs->problem->settings;
    size_t shapes = MAX_PAIRS / bound_inputs->host_count;
    shapes = MAX(shapes, MIN_SHAPES);
    struct demand_rules rules = {.most_shapes = MIN(shapes, MAX_SHAPES),
                                 .smallest_node_gpus = PS_MAX_NODE_DEVICES,
                                 .fill = settings->mode == MODE_FILL,
                                 .preempts = queue_traits_of(settings->queue).preempts,
                                 .evicts = bound_inputs->problem->inputs.events ||
                                           settings->mean_up_ms > 0};
    for (uint32_t k = 0; k < ps_fleet_size(bound_inputs->fleet)->types; k++) {
        const struct ps_node_spec *node = ps_fleet_type(bound_inputs->fleet, k)->spec;
        for (size_t d = 0; d < node->device_spec_count; d++)
            if ((uint32_t)node->devices[d].count < rules.smallest_node_gpus)
                rules.smallest_node_gpus = (uint32_t)node->devices[d].count;
    }
    return rules;
}

static void open_bound_inputs(struct bound_inputs *bound_inputs,
                              const struct prepared_inputs *prepared,
                              const struct workload *workload)
{
    bound_inputs->fleet = prepared_fleet(prepared);
    count_hosts(bound_inputs);
    struct demand_rules rules = rules_of(bound_inputs);
    demand_init(&bound_inputs->demand, workload, &rules);

    struct arena *arena = &bound_inputs->arena;
    size_t shapes = bound_inputs->demand.shape_count, hosts = bound_inputs->host_count;
    bound_inputs->mean = arena_allocate(arena, shapes, sizeof(double));
    bound_inputs->weights = arena_allocate(arena, shapes, sizeof(double));
    bound_inputs->prices =
        (struct lp_prices){.shapes = arena_allocate(arena, shapes, sizeof(double)),
                           .worth = arena_allocate(arena, hosts, sizeof(double)),
                           .nodes = arena_allocate(arena, hosts, sizeof(double))};
    bound_inputs->hosts = arena_allocate(arena, hosts, sizeof *bound_inputs->hosts);

    struct ps_cluster *empty =
        ps_cluster_new(&(struct ps_cluster_setup){.placer = prepared_placer(prepared)});
    struct host_source source = {.fleet = bound_inputs->fleet,
                                 .empty = empty,
                                 .workload = workload,
                                 .demand = &bound_inputs->demand,
                                 .plain = hosts > MAX_SHARP_HOSTS};
    for (size_t h = 0; h < hosts; h++) {
        struct host *host = &bound_inputs->hosts[h];
        host_init(host, &source, bound_inputs->nodes[h]);
        host->supply = bound_inputs->surviving[h];
        if (h < bound_inputs->offers->count) {
            const struct offer *offer = &bound_inputs->offers->items[h];
            host->price = offer->price;
            host->supply = offer_is_limited(offer) ? offer->supply : HUGE_VAL;
        }
    }
    ps_cluster_free(empty);
}

static void cut_by_all(struct bound_inputs *bound_inputs)
{
    cut_by_largest_jobs(bound_inputs);
    struct promises promises = promises_of(bound_inputs->problem, bound_inputs->demand.job_count);
    for (size_t i = 0; i < promises.count && isfinite(bound_inputs->bound->cost); i++)
        cut_by_promise(bound_inputs, promises.items[i]);
}

static bool visit_bound_inputs(struct bound_inputs bound_inputs, const struct run_inputs *inputs,
                               void (*visit)(struct bound_inputs *), struct error *err)
{
    struct prepared_inputs *prepared = prepare_inputs(inputs, &bound_inputs.problem->settings, err);
    if (!prepared)
        return false;
    open_bound_inputs(&bound_inputs, prepared, inputs->workload);
    visit(&bound_inputs);

    for (size_t h = 0; h < bound_inputs.host_count; h++)
        host_release(&bound_inputs.hosts[h]);
    demand_release(&bound_inputs.demand);
    arena_release(&bound_inputs.arena);
    prepared_free(prepared);
    return true;
}

/* Leaves only what a job needs on every cluster. A running pod keeps its node whatever labels and
 * taints now say. Where the cluster decides what a job books, all that is certain is the GPUs of a
 * job that leaves the system no choice. */
static void keep_certain_needs(struct workload *adapted, const struct workload *given,
                               const struct system *system)
{
    uint32_t anywhere = workload_constraint(adapted, &(struct ps_constraint){.tolerations = "*"});
    bool uncertain = system_sizes_by_cluster(system);
    for (size_t j = 0; j < given->count; j++) {
        const struct job *job = &given->jobs[j];
        struct ps_request *request = &adapted->jobs[j].request;
        if (uncertain && job_detail(given, job)->system_fields)
            *request = (struct ps_request){0};
        else if (uncertain)
            *request = (struct ps_request){.gpus = job->request.gpus,
                                           .ask = job->request.ask,
                                           .flags = job->request.flags,
                                           .amount = job->request.ask == PS_ASK_PROFILE
                                                         ? request->amount
                                                         : job->request.amount};
        if (uncertain || job->flags & JOB_IN_PLACE)
            request->constraint = anywhere;
    }
}

static bool cut_by_workload(struct bound_inputs bound_inputs, const struct cluster *one_of_each,
                            const struct workload *workload, struct error *err)
{
    struct workload adapted;
    struct run_inputs inputs = bound_inputs.problem->inputs;
    inputs.cluster = one_of_each;
    inputs.workload = &adapted;
    bool ok = plan_adapt(bound_inputs.problem, workload, one_of_each, &adapted, err) &&
              visit_bound_inputs(bound_inputs, &inputs, estimate_ample, err);
    keep_certain_needs(&adapted, workload, bound_inputs.problem->system);
    ok = ok && visit_bound_inputs(bound_inputs, &inputs, cut_by_all, err);
    workload_release(&adapted);
    return ok;
}

/* Every node counts costs a multiple of the prices' greatest common divisor. */
static double round_up_to_a_cost(const struct offers *offers, double cost)
{
    double divisor = 0;
    for (size_t i = 0; i < offers->count; i++) {
        for (double rest = offers->items[i].price; rest > 0;) {
            double next = fmod(divisor, rest);
            divisor = rest;
            rest = next;
        }
    }
    return divisor > 0 ? ceil(cost / divisor) * divisor : cost;
}

bool bound_find(const struct plan_problem *problem, const struct offers *offers,
                struct bound *bound, struct error *err)
{
    memset(bound, 0, sizeof *bound);
    struct cluster one_of_each;
    offers_one_of_each(offers, &one_of_each);
    struct bound_inputs bound_inputs = {.problem = problem, .offers = offers, .bound = bound};
    bool ok = true;
    for (size_t i = 0; ok && i < problem->case_count && i < MAX_WORKLOADS; i++)
        if (i == 0 || problem->cases[i].workload != problem->cases[0].workload)
            ok = cut_by_workload(bound_inputs, &one_of_each, problem->cases[i].workload, err);
    bound->cost = round_up_to_a_cost(offers, bound->cost);
    cluster_release(&one_of_each);
    return ok;
}

bool bound_allows(const struct bound *bound, const struct offers *offers,
                  const struct node_counts *counts)
{
    for (size_t c = 0; c < bound->cut_count; c++) {
        double worth = 0;
        for (size_t i = 0; i < offers->count; i++)
            worth += counts->counts[i] * bound->cuts[c].worth[i];
        if (worth < bound->cuts[c].need)
            return false;
    }
    return true;
}
