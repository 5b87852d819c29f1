/* The inequalities that every purchase must satisfy, and what the cheapest way to do so costs. */
#include "study/plan/bound/deadlines.h"
#include "study/plan/bound/domains.h"
#include "study/plan/bound/inputs.h"

/* Taken off every need: far more than the rounding of the sums behind it. */
#define SAFETY 1e-8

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

void derive_cuts(struct bound_inputs *inputs)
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
