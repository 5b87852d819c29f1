#include "study/benchmark/excess.h"

#include "study/plan/bound/bin.h"

/* Prices are found for the busiest moment of each of so many periods, and then tried at all. */
enum { PERIODS = 8, MOST_SHAPES = 200 };

/* A span begins or ends. */
struct span_edge {
    int64_t time_ms;
    uint32_t span;
    int32_t sign;
};

struct excess_problem {
    const struct job_span *spans;
    struct span_edge *edges; /* by time */
    double *excess;          /* in GPUs, from each edge to the next */
    size_t edge_count;
    struct plan_demand demand;
    struct bin *bins; /* each type of node, then the jobs that do not run */
    size_t type_count;
    struct arena arena;
};

static int compare_edges(const void *left, const void *right)
{
    const struct span_edge *a = left, *b = right;
    return THEN(ORDER(a->time_ms, b->time_ms), ORDER(a->span, b->span));
}

static void sort_edges(struct excess_problem *problem, size_t count)
{
    problem->edges = arena_allocate(&problem->arena, 2 * count + 1, sizeof *problem->edges);
    for (uint32_t i = 0; i < count; i++) {
        const struct job_span *span = &problem->spans[i];
        if (span->gpus == 0 || span->to_ms == span->from_ms ||
            problem->demand.jobs[span->job].shape == SHAPE_NONE)
            continue;
        problem->edges[problem->edge_count++] = (struct span_edge){span->from_ms, i, 1};
        problem->edges[problem->edge_count++] = (struct span_edge){span->to_ms, i, -1};
    }
    qsort(problem->edges, problem->edge_count, sizeof *problem->edges, compare_edges);
    problem->excess = arena_allocate(&problem->arena, problem->edge_count + 1, sizeof(double));
}

/* A bin without end that takes any job, at a cost of its demand. With the nodes for nothing, the
 * LP's cheapest solution is then the one that leaves the least demand out. */
static struct bin bin_of_left_out(struct excess_problem *problem, const struct ps_fleet *fleet)
{
    const struct plan_demand *demand = &problem->demand;
    struct bin bin = {.price = 1,
                      .supply = HUGE_VAL,
                      .shape_count = demand->shape_count,
                      .shapes = demand->shapes,
                      .most = demand->members,
                      .limit_count = 1};
    bin.deviceless = arena_allocate(&problem->arena, bin.shape_count, sizeof(bool));
    bin.limits[0] = arena_allocate(&problem->arena, bin.shape_count, sizeof(double));
    for (size_t s = 0; s < bin.shape_count; s++) {
        bin.deviceless[s] = true;
        bin.limits[0][s] = (double)ps_fleet_demand(fleet, &bin.shapes[s]) / PS_GPU;
    }
    return bin;
}

static void make_bins(struct excess_problem *problem, const struct prepared_inputs *prepared)
{
    struct ps_cluster *empty =
        ps_cluster_new(&(struct ps_cluster_setup){.placer = prepared->placer});
    struct bin_source source = {.fleet = prepared->fleet,
                                .empty = empty,
                                .cluster = prepared_cluster(prepared),
                                .workload = prepared->inputs.workload,
                                .demand = &problem->demand};
    problem->type_count = prepared->size->types;
    problem->bins = arena_allocate(&problem->arena, problem->type_count + 1, sizeof(struct bin));
    for (uint32_t node = 0; node < prepared->size->nodes; node++) {
        struct bin *bin = &problem->bins[ps_fleet_type_of(prepared->fleet, node)];
        if (bin->supply == 0)
            bin_init(bin, &source, node);
        bin->supply++;
    }
    problem->bins[problem->type_count] = bin_of_left_out(problem, prepared->fleet);
    ps_cluster_free(empty);
}

/* Raises the excess at every moment to what the prices that suit the one after this edge prove. */
static void price_at(struct excess_problem *problem, size_t edge)
{
    size_t shapes = problem->demand.shape_count, bins = problem->type_count + 1;
    SCOPED(arena) arena = {0};
    double *present = arena_allocate(&arena, shapes, sizeof(double));
    for (const struct span_edge *at = problem->edges; at <= &problem->edges[edge]; at++) {
        const struct demand_job *job = &problem->demand.jobs[problem->spans[at->span].job];
        present[job->shape] += at->sign * job->members;
    }
    struct lp_prices prices = {.shapes = arena_allocate(&arena, shapes, sizeof(double)),
                               .worth = arena_allocate(&arena, bins, sizeof(double)),
                               .nodes = arena_allocate(&arena, bins, sizeof(double))};
    configuration_lp(problem->bins, bins, present, &prices);

    double excess = 0;
    for (size_t h = 0; h < problem->type_count; h++)
        excess -= problem->bins[h].supply * prices.worth[h];
    for (size_t i = 0; i < problem->edge_count; i++) {
        const struct job_span *span = &problem->spans[problem->edges[i].span];
        const struct demand_job *job = &problem->demand.jobs[span->job];
        excess +=
            problem->edges[i].sign * fmin(span->gpus, job->members * prices.shapes[job->shape]);
        problem->excess[i] = fmax(problem->excess[i], excess);
    }
}

static void price_periods(struct excess_problem *problem)
{
    const struct span_edge *edges = problem->edges;
    double asked = 0;
    for (size_t period = 1, i = 0; period <= PERIODS; period++) {
        size_t busiest = 0;
        double most = 0;
        for (; i + 1 < problem->edge_count * period / PERIODS; i++) {
            asked += edges[i].sign * problem->spans[edges[i].span].gpus;
            if (asked > most && edges[i + 1].time_ms > edges[i].time_ms) {
                most = asked;
                busiest = i;
            }
        }
        if (most > 0)
            price_at(problem, busiest);
    }
}

double least_excess(const struct prepared_inputs *prepared, const struct job_span *spans,
                    size_t count)
{
    struct excess_problem problem = {.spans = spans};
    struct demand_rules rules = {.most_shapes = MOST_SHAPES, .rows = prepared->rows};
    demand_init(&problem.demand, prepared->inputs.workload, &rules);
    sort_edges(&problem, count);
    make_bins(&problem, prepared);
    price_periods(&problem);

    double gpu_ms = 0;
    for (size_t i = 0; i + 1 < problem.edge_count; i++)
        gpu_ms +=
            problem.excess[i] * (double)(problem.edges[i + 1].time_ms - problem.edges[i].time_ms);
    for (size_t h = 0; h < problem.type_count; h++)
        bin_release(&problem.bins[h]);
    demand_release(&problem.demand);
    arena_release(&problem.arena);
    return gpu_ms;
}
