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
    MOST_SHAPES = 400,
    LEAST_SHAPES = 12,
    MOST_PAIRS = 12000, /* of a host and a shape */
    MOST_SHARP_HOSTS = 64,
    MOST_WORKLOADS = 3
};

/* The hosts are the offers, then the types of today's nodes. */
struct market {
    const struct plan_problem *problem;
    const struct offers *offers;
    const struct ps_fleet *fleet;
    struct bound *bound;
    struct demand demand;
    struct host *hosts;
    size_t host_count;
    uint32_t *nodes;   /* for each host, one of its nodes in the fleet */
    double *standing;  /* how many there are today */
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
static bool add_cut(struct market *market, double demanded, const double *worth,
                    enum bound_method method)
{
    struct cut cut = {.need = demanded * (1 - SAFETY)};
    double least_spare = HUGE_VAL;
    for (size_t h = 0; h < market->host_count; h++) {
        cut.need -= market->standing[h] * worth[h];
        if (market->may_be_spare[h])
            least_spare = fmin(least_spare, worth[h]);
    }
    if (isfinite(least_spare))
        cut.need += market->problem->spare * least_spare * (1 - SAFETY);
    if (demanded <= 0 || cut.need <= 0)
        return false;
    memcpy(cut.worth, worth, market->offers->count * sizeof *worth);
    cut.cost = cheapest_cover(market->offers, &cut);
    keep_cut(market->bound, &cut);
    if (cut.cost <= market->bound->cost)
        return false;
    market->bound->cost = cut.cost;
    market->bound->method = method;
    return true;
}

/* Even with the cluster to itself, each job needs room for all of its members. */
static void cut_by_largest_jobs(struct market *market)
{
    const struct demand *demand = &market->demand;
    double *members = market->mean, *worth = market->prices.worth;
    double dropped = jobs_allowed_to_drop(market->problem, (double)demand->job_count);
    memset(members, 0, demand->shape_count * sizeof *members);
    memset(market->weights, 0, demand->shape_count * sizeof *market->weights);
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        if (job->shape != SHAPE_NONE) {
            members[job->shape] = fmax(members[job->shape], dropped > 0 ? 1 : job->members);
            market->weights[job->shape]++;
        }
    }
    for (size_t s = 0; s < demand->shape_count; s++) {
        for (size_t h = 0; h < market->host_count; h++)
            worth[h] = fmin(market->hosts[h].most[s], members[s]);
        if (market->weights[s] > dropped)
            add_cut(market, members[s], worth, BOUND_LARGEST_JOB);
    }
}

static void cut_by_window(struct market *market, const struct window *window)
{
    const struct promise *promise = &window->promise;
    bool at_peak =
        window->steps == 1 && (promise->wait_ms == 0 || promise->wait_ms == TIME_ENDLESS);
    configuration_lp(market->hosts, market->host_count, market->mean, &market->prices);
    double demanded = window_weight(&market->demand, window, market->prices.shapes, NULL);
    if (add_cut(market, demanded, market->prices.worth, at_peak ? BOUND_CONFIGURATION : BOUND_WORK))
        for (size_t i = 0; i < market->offers->count; i++)
            market->bound->relaxed.counts[i] =
                (uint32_t)fmin(ceil(fmax(market->prices.nodes[i] - 1e-6, 0)), MAX_NODES);
}

enum measure { BY_GPU, BY_PRICE, BY_CPU, BY_MEMORY, BY_PRICE_AGAIN };

static void weigh_shapes(struct market *market, enum measure measure)
{
    for (size_t s = 0; s < market->demand.shape_count; s++) {
        const struct ps_request *shape = &market->demand.shapes[s];
        if (measure == BY_GPU)
            market->weights[s] = (double)ps_fleet_demand(market->fleet, shape) + 1;
        else if (measure == BY_CPU || measure == BY_MEMORY)
            market->weights[s] = measure == BY_CPU ? shape->cpu_milli : shape->memory_mib;
        else
            market->weights[s] = market->prices.shapes[s];
    }
}

static bool same_window(const struct window *a, const struct window *b)
{
    return a->steps == 1 && b->steps == 1 && a->from_ms == b->from_ms;
}

/* Each resource's heaviest window is tried, and the heaviest at the LP's own prices. */
static void cut_by_promise(struct market *market, struct promise promise)
{
    struct window *tried = allocate(BY_PRICE_AGAIN + 1, sizeof *tried);
    size_t count = 0;
    memset(market->prices.shapes, 0, market->demand.shape_count * sizeof(double));
    for (enum measure measure = BY_GPU; measure <= BY_PRICE_AGAIN; measure++) {
        weigh_shapes(market, measure);
        double any_weight = 0;
        for (size_t s = 0; s < market->demand.shape_count; s++)
            any_weight += market->weights[s];
        if (any_weight == 0 || (measure == BY_PRICE_AGAIN && count < 3))
            continue;
        struct window *window = &tried[count];
        window_find(window, &market->demand, promise, market->weights);
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= !same_window(&tried[i], window);
        if (is_new && window_weight(&market->demand, window, market->weights, market->mean) > 0) {
            count++;
            cut_by_window(market, window);
        }
    }
    free(tried);
}

static void estimate_ample(struct market *market)
{
    struct demand *demand = &market->demand;
    weigh_shapes(market, BY_GPU);
    for (size_t j = 0; j < demand->job_count; j++)
        demand->jobs[j].stays_put = true;
    struct window peak;
    window_find(&peak, demand, (struct promise){0}, market->weights);
    window_weight(demand, &peak, market->weights, market->mean);
    for (size_t i = 0; i < market->offers->count; i++) {
        double nodes = 0;
        for (size_t s = 0; s < demand->shape_count; s++)
            if (market->hosts[i].most[s] > 0)
                nodes += market->mean[s] / market->hosts[i].most[s];
        nodes = fmin(ceil(nodes * 1.25) + 1 + market->problem->spare, MAX_NODES);
        uint32_t *ample = &market->bound->ample.counts[i];
        *ample = nodes > *ample ? (uint32_t)nodes : *ample;
    }
}

static size_t host_of_node(struct market *market, size_t *type_hosts, uint32_t node)
{
    size_t *host = &type_hosts[ps_fleet_type_of(market->fleet, node)];
    if (*host == 0) {
        *host = market->host_count++;
        market->nodes[*host] = node;
    }
    return *host;
}

static void count_hosts(struct market *market)
{
    const struct plan_problem *problem = market->problem;
    const struct cluster *today = market->offers->today;
    size_t types = ps_fleet_size(market->fleet)->types, most = types + market->offers->count;
    size_t *type_hosts = arena_allocate(&market->arena, types, sizeof *type_hosts);
    market->nodes = arena_allocate(&market->arena, most, sizeof *market->nodes);
    market->standing = arena_allocate(&market->arena, most, sizeof *market->standing);
    market->surviving = arena_allocate(&market->arena, most, sizeof *market->surviving);
    market->may_be_spare = arena_allocate(&market->arena, most, sizeof *market->may_be_spare);
    for (; market->host_count < market->offers->count; market->host_count++)
        market->nodes[market->host_count] = (uint32_t)(today->count + market->host_count);

    /* A node is a spare only if it is as large as the least of those that today's would be. */
    struct cluster reduced;
    cluster_copy(&reduced, today);
    take_largest_down(&reduced, problem->spare);
    size_t spares = 0, least_gpus = SIZE_MAX;
    for (uint32_t n = 0; n < today->count; n++) {
        bool down = today->facts[n].state == NODE_DOWN;
        if (down && !problem->inputs.events && !problem->inputs.running)
            continue;
        size_t h = host_of_node(market, type_hosts, n);
        market->standing[h]++;
        if (!down && reduced.facts[n].state == NODE_DOWN) {
            size_t gpus = node_gpus(&today->nodes[n]);
            least_gpus = gpus < least_gpus ? gpus : least_gpus;
            spares++;
        } else {
            market->surviving[h]++;
        }
    }
    cluster_release(&reduced);
    for (size_t h = 0; h < market->host_count && !problem->inputs.events; h++) {
        uint32_t type = ps_fleet_type_of(market->fleet, market->nodes[h]);
        market->may_be_spare[h] = spares < problem->spare ||
                                  ps_fleet_type(market->fleet, type)->device_count >= least_gpus;
    }
}

static struct demand_rules rules_of(const struct market *market)
{
    const struct settings *settings = &market->problem->settings;
    size_t shapes = MOST_PAIRS / market->host_count;
    shapes = shapes < LEAST_SHAPES ? LEAST_SHAPES : shapes;
    struct demand_rules rules = {.most_shapes = shapes > MOST_SHAPES ? MOST_SHAPES : shapes,
                                 .smallest_node_gpus = PS_MAX_NODE_DEVICES,
                                 .fill = settings->mode == MODE_FILL,
                                 .preempts = same_text(settings->queue, "fair"),
                                 .evicts =
                                     market->problem->inputs.events || settings->mean_up_ms > 0};
    for (uint32_t k = 0; k < ps_fleet_size(market->fleet)->types; k++) {
        const struct ps_node_spec *node = ps_fleet_type(market->fleet, k)->spec;
        for (size_t d = 0; d < node->device_spec_count; d++)
            if ((uint32_t)node->devices[d].count < rules.smallest_node_gpus)
                rules.smallest_node_gpus = (uint32_t)node->devices[d].count;
    }
    return rules;
}

static void open_market(struct market *market, const struct stage *stage,
                        const struct workload *workload)
{
    market->fleet = stage_fleet(stage);
    count_hosts(market);
    struct demand_rules rules = rules_of(market);
    demand_init(&market->demand, workload, &rules);

    struct arena *arena = &market->arena;
    size_t shapes = market->demand.shape_count, hosts = market->host_count;
    market->mean = arena_allocate(arena, shapes, sizeof(double));
    market->weights = arena_allocate(arena, shapes, sizeof(double));
    market->prices = (struct lp_prices){.shapes = arena_allocate(arena, shapes, sizeof(double)),
                                        .worth = arena_allocate(arena, hosts, sizeof(double)),
                                        .nodes = arena_allocate(arena, hosts, sizeof(double))};
    market->hosts = arena_allocate(arena, hosts, sizeof *market->hosts);

    struct ps_cluster *empty =
        ps_cluster_new(&(struct ps_cluster_setup){.placer = stage_placer(stage)});
    struct host_source source = {.fleet = market->fleet,
                                 .empty = empty,
                                 .workload = workload,
                                 .demand = &market->demand,
                                 .plain = hosts > MOST_SHARP_HOSTS};
    for (size_t h = 0; h < hosts; h++) {
        struct host *host = &market->hosts[h];
        host_init(host, &source, market->nodes[h]);
        host->supply = market->surviving[h];
        if (h < market->offers->count) {
            const struct offer *offer = &market->offers->items[h];
            host->price = offer->price;
            host->supply = offer_is_limited(offer) ? offer->supply : HUGE_VAL;
        }
    }
    ps_cluster_free(empty);
}

static void cut_by_all(struct market *market)
{
    cut_by_largest_jobs(market);
    struct promises promises = promises_of(market->problem, market->demand.job_count);
    for (size_t i = 0; i < promises.count && isfinite(market->bound->cost); i++)
        cut_by_promise(market, promises.items[i]);
}

static bool visit_market(struct market market, const struct run_inputs *inputs,
                         void (*visit)(struct market *), struct error *err)
{
    struct stage *stage = stage_new(inputs, &market.problem->settings, err);
    if (!stage)
        return false;
    open_market(&market, stage, inputs->workload);
    visit(&market);

    for (size_t h = 0; h < market.host_count; h++)
        host_release(&market.hosts[h]);
    demand_release(&market.demand);
    arena_release(&market.arena);
    stage_free(stage);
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

static bool cut_by_workload(struct market market, const struct cluster *showroom,
                            const struct workload *workload, struct error *err)
{
    struct workload adapted;
    struct run_inputs inputs = market.problem->inputs;
    inputs.cluster = showroom;
    inputs.workload = &adapted;
    bool ok = plan_adapt(market.problem, workload, showroom, &adapted, err) &&
              visit_market(market, &inputs, estimate_ample, err);
    keep_certain_needs(&adapted, workload, market.problem->system);
    ok = ok && visit_market(market, &inputs, cut_by_all, err);
    workload_release(&adapted);
    return ok;
}

/* Every basket costs a multiple of the prices' greatest common divisor. */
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
    struct cluster showroom;
    offers_showroom(offers, &showroom);
    struct market market = {.problem = problem, .offers = offers, .bound = bound};
    bool ok = true;
    for (size_t i = 0; ok && i < problem->case_count && i < MOST_WORKLOADS; i++)
        if (i == 0 || problem->cases[i].workload != problem->cases[0].workload)
            ok = cut_by_workload(market, &showroom, problem->cases[i].workload, err);
    bound->cost = round_up_to_a_cost(offers, bound->cost);
    cluster_release(&showroom);
    return ok;
}

bool bound_allows(const struct bound *bound, const struct offers *offers,
                  const struct basket *basket)
{
    for (size_t c = 0; c < bound->cut_count; c++) {
        double worth = 0;
        for (size_t i = 0; i < offers->count; i++)
            worth += basket->counts[i] * bound->cuts[c].worth[i];
        if (worth < bound->cuts[c].need)
            return false;
    }
    return true;
}
