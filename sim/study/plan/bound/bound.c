#include "study/plan/bound/bound.h"

#include "model/slurm/config.h"
#include "study/plan/bound/bin.h"
#include "study/plan/bound/deadlines.h"
#include "study/plan/bound/domains.h"
#include "study/plan/spares/outages.h"

/* Taken off every need: far more than the rounding of the sums behind it. */
#define SAFETY 1e-8

enum {
    MAX_SHAPES = 400,
    MIN_SHAPES = 12,
    MAX_PAIRS = 12000, /* of a bin and a shape */
    MAX_SHARP_BINS = 64,
    MAX_WORKLOADS = 3
};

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

bool bound_add_cut(struct bound *bound, const struct offers *offers, struct cut *cut,
                   enum bound_method method)
{
    cut->cost = cheapest_cover(offers, cut);
    keep_cut(bound, cut);
    if (cut->cost <= bound->cost)
        return false;
    bound->cost = cut->cost;
    bound->method = method;
    return true;
}

/* Of the nodes, or the domains, that could be spares. HUGE_VAL if the bound takes none to be lost.
 */
static double least_spare_worth(const struct bound_inputs *inputs, const double *worth)
{
    const struct failure_domains *domains = &inputs->spare_domains;
    double least = HUGE_VAL;
    if (!domains->of_node) {
        for (size_t h = 0; h < inputs->bin_count; h++)
            least = inputs->may_be_spare[h] ? fmin(least, worth[h]) : least;
        return least;
    }
    /* A domain that new nodes join is worth more than it is today, and any other has a unit. */
    FREED double *sums = allocate(domains->names.count, sizeof *sums);
    size_t today = inputs->offers->today->count;
    for (size_t n = 0; n < today; n++)
        if (inputs->bin_of_today[n] != NO_BIN)
            sums[domains->of_node[n]] += worth[inputs->bin_of_today[n]];
    for (size_t n = 0; n < today; n++)
        if (inputs->bin_of_today[n] != NO_BIN)
            least = fmin(least, sums[domains->of_node[n]]);
    for (size_t i = 0; i < inputs->offers->count; i++) {
        uint32_t first = inputs->nodes[i], nodes = inputs->offers->items[i].nodes;
        least =
            fmin(least,
                 worth[i] *
                     (domains->of_node[first] == domains->of_node[first + nodes - 1] ? nodes : 1));
    }
    return least;
}

/* The nodes that are up must be worth `demanded`. True if that raises the bound. */
static bool add_cut(struct bound_inputs *inputs, double demanded, const double *worth,
                    enum bound_method method)
{
    struct cut cut = {.need = demanded * (1 - SAFETY)};
    for (size_t h = 0; h < inputs->bin_count; h++)
        cut.need -= inputs->existing[h] * worth[h];
    double least_spare = least_spare_worth(inputs, worth);
    if (isfinite(least_spare))
        cut.need += inputs->problem->spare * least_spare * (1 - SAFETY);
    if (demanded <= 0 || cut.need <= 0)
        return false;
    for (size_t i = 0; i < inputs->offers->count; i++)
        cut.worth[i] = worth[i] * inputs->offers->items[i].nodes;
    return bound_add_cut(inputs->bound, inputs->offers, &cut, method);
}

/* Even with the cluster to itself, each job needs room for all of its members. */
static void cut_by_largest_jobs(struct bound_inputs *inputs)
{
    const struct plan_demand *demand = &inputs->demand;
    double *members = inputs->mean, *worth = inputs->prices.worth;
    double dropped = jobs_allowed_to_drop(inputs->problem, (double)demand->job_count);
    memset(members, 0, demand->shape_count * sizeof *members);
    memset(inputs->weights, 0, demand->shape_count * sizeof *inputs->weights);
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        if (job->shape != SHAPE_NONE) {
            members[job->shape] = fmax(members[job->shape], dropped > 0 ? 1 : job->members);
            inputs->weights[job->shape]++;
        }
    }
    for (size_t s = 0; s < demand->shape_count; s++) {
        for (size_t h = 0; h < inputs->bin_count; h++)
            worth[h] = fmin(inputs->bins[h].most[s], members[s]);
        if (inputs->weights[s] > dropped)
            add_cut(inputs, members[s], worth, BOUND_LARGEST_JOB);
    }
}

static void cut_by_window(struct bound_inputs *inputs, const struct window *window)
{
    const struct deadline *deadline = &window->deadline;
    bool at_peak =
        window->steps == 1 && (deadline->wait_ms == 0 || deadline->wait_ms == TIME_ENDLESS);
    configuration_lp(inputs->bins, inputs->bin_count, inputs->mean, &inputs->prices);
    double demanded = window_weight(&inputs->demand, window, inputs->prices.shapes, NULL);
    if (add_cut(inputs, demanded, inputs->prices.worth, at_peak ? BOUND_CONFIGURATION : BOUND_WORK))
        for (size_t i = 0; i < inputs->offers->count; i++)
            inputs->bound->relaxed.counts[i] =
                offer_units(&inputs->offers->items[i], fmax(inputs->prices.nodes[i] - 1e-6, 0));
}

enum bound_measure { BY_GPU, BY_PRICE, BY_CPU, BY_MEMORY, BY_PRICE_AGAIN };

static void weigh_shapes(struct bound_inputs *inputs, enum bound_measure measure)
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

static bool same_window(const struct window *a, const struct window *b)
{
    return a->steps == 1 && b->steps == 1 && a->from_ms == b->from_ms;
}

/* Each resource's heaviest window is tried, and the heaviest at the LP's own prices. */
static void cut_by_deadline(struct bound_inputs *inputs, struct deadline deadline)
{
    FREED struct window *tried = allocate(BY_PRICE_AGAIN + 1, sizeof *tried);
    size_t count = 0;
    memset(inputs->prices.shapes, 0, inputs->demand.shape_count * sizeof(double));
    for (enum bound_measure measure = BY_GPU; measure <= BY_PRICE_AGAIN; measure++) {
        weigh_shapes(inputs, measure);
        double any_weight = 0;
        for (size_t s = 0; s < inputs->demand.shape_count; s++)
            any_weight += inputs->weights[s];
        if (any_weight == 0 || (measure == BY_PRICE_AGAIN && count < 3))
            continue;
        struct window *window = &tried[count];
        window_find(window, &inputs->demand, deadline, inputs->weights);
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= !same_window(&tried[i], window);
        if (is_new && window_weight(&inputs->demand, window, inputs->weights, inputs->mean) > 0) {
            count++;
            cut_by_window(inputs, window);
        }
    }
}

static void estimate_ample(struct bound_inputs *inputs)
{
    struct plan_demand *demand = &inputs->demand;
    weigh_shapes(inputs, BY_GPU);
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct prepared_inputs *prepared = inputs->prepared;
        demand->jobs[j].stays_put = true;
        /* The demand has an elastic job at its minimum, and more nodes would still speed it up. */
        if (prepared->rows && prepared->rows[j].least)
            demand->jobs[j].members *=
                (double)prepared->inputs.workload->jobs[j].replicas / prepared->rows[j].least;
    }
    struct window peak;
    window_find(&peak, demand, (struct deadline){0}, inputs->weights);
    window_weight(demand, &peak, inputs->weights, inputs->mean);
    for (size_t i = 0; i < inputs->offers->count; i++) {
        double nodes = 0;
        for (size_t s = 0; s < demand->shape_count; s++)
            if (inputs->bins[i].most[s] > 0)
                nodes += inputs->mean[s] / inputs->bins[i].most[s];
        nodes =
            fmin(ceil(nodes * 1.25 / inputs->offers->items[i].nodes) + 1 + inputs->problem->spare,
                 MAX_NODES);
        uint32_t *ample = &inputs->bound->ample.counts[i];
        *ample = nodes > *ample ? (uint32_t)nodes : *ample;
    }
}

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

static void open_bound_inputs(struct bound_inputs *inputs, const struct prepared_inputs *prepared,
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

static void cut_by_all(struct bound_inputs *inputs)
{
    cut_by_largest_jobs(inputs);
    cut_by_domains(&(struct domain_inputs){inputs->problem, inputs->offers, inputs->prepared,
                                           &inputs->demand, inputs->bins, inputs->bin_of_today,
                                           inputs->loses_spares},
                   inputs->bound);
    struct deadlines deadlines = deadlines_of(inputs->problem, inputs->demand.job_count);
    for (size_t i = 0; i < deadlines.count && isfinite(inputs->bound->cost); i++)
        cut_by_deadline(inputs, deadlines.items[i]);
}

static bool visit_bound_inputs(struct bound_inputs inputs, const struct run_inputs *run,
                               void (*visit)(struct bound_inputs *), struct error *err)
{
    struct prepared_inputs *prepared = prepare_inputs(run, &inputs.problem->settings, err);
    if (!prepared)
        return false;
    open_bound_inputs(&inputs, prepared, run->workload);
    visit(&inputs);

    for (size_t h = 0; h < inputs.bin_count; h++)
        bin_release(&inputs.bins[h]);
    demand_release(&inputs.demand);
    failure_domains_release(&inputs.spare_domains);
    arena_release(&inputs.arena);
    prepared_free(prepared);
    return true;
}

/* Leaves only what a job needs on every cluster. A running pod keeps its node whatever labels and
 * taints now say. Where the cluster decides what a job books, all
 * that is certain is the GPUs of a job that leaves the system no choice. */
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

/* Running pods with no GPU are in no figure of waits, so they must not add to the jobs that a
 * percentile excuses. A daemon goes down with its node. */
static bool is_counted(const struct job *job)
{
    return !runs_without_gpu(job) && !(job->flags & JOB_DAEMON);
}

/* `copy` is filled only if some job is left out. */
static const struct workload *counted_jobs(const struct workload *workload, struct workload *copy)
{
    size_t kept = 0;
    for (size_t j = 0; j < workload->count; j++)
        kept += is_counted(&workload->jobs[j]);
    if (kept == workload->count)
        return workload;
    workload_copy(copy, workload);
    copy->count = 0;
    for (size_t j = 0; j < workload->count; j++)
        if (is_counted(&copy->jobs[j]))
            copy->jobs[copy->count++] = copy->jobs[j];
    return copy;
}

static bool cut_by_workload(struct bound_inputs inputs, const struct cluster *one_of_each,
                            const struct workload *given, struct error *err)
{
    SCOPED(workload) counted = {0}, adapted = {0};
    const struct workload *workload = counted_jobs(given, &counted);
    struct run_inputs run = inputs.problem->inputs;
    run.cluster = one_of_each;
    run.workload = &adapted;
    run.extension = NULL;
    bool ok = plan_adapt(inputs.problem, workload, one_of_each, &adapted, err) &&
              visit_bound_inputs(inputs, &run, estimate_ample, err);
    keep_certain_needs(&adapted, workload, inputs.problem->system);
    ok = ok && visit_bound_inputs(inputs, &run, cut_by_all, err);
    return ok;
}

/* Every purchase costs a multiple of the prices' greatest common divisor. */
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
    SCOPED(cluster) one_of_each = {0};
    offers_one_of_each(offers, &one_of_each);
    struct bound_inputs inputs = {.problem = problem, .offers = offers, .bound = bound};
    bool ok = true;
    for (size_t i = 0; ok && i < problem->case_count && i < MAX_WORKLOADS; i++)
        if ((i == 0 || problem->cases[i].workload != problem->cases[0].workload) &&
            (problem->cases[i].workload->count > 0 || !problem->extension))
            ok = cut_by_workload(inputs, &one_of_each, problem->cases[i].workload, err);
    if (ok && problem->extension)
        problem->extension->bound(problem, offers, bound);
    bound->cost = round_up_to_a_cost(offers, bound->cost);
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
