#include "study/plan/what_if/row_order.h"

enum arrangement_of_rows { LARGEST_FIRST, SMALLEST_FIRST, REVERSED, ARRANGEMENTS };

/* Jobs that never end are a list too, whenever they came. */
static bool order_is_open(const struct workload *workload, bool fill)
{
    const struct job *first = NULL;
    bool differ = false, together = true, endless = true;
    for (size_t j = 0; j < workload->count && (together || endless); j++) {
        const struct job *job = &workload->jobs[j];
        if (job->flags & JOB_IN_PLACE)
            continue;
        first = first ? first : job;
        together &= job->arrival_ms == first->arrival_ms;
        endless &= fill || job->duration_ms == TIME_ENDLESS;
        differ |= memcmp(&job->request, &first->request, sizeof job->request) != 0 ||
                  job->replicas != first->replicas || job->duration_ms != first->duration_ms;
    }
    return differ && (together || endless);
}

struct sized_job {
    int64_t size[4];
    size_t job;
};

static int larger_job_first(const void *left, const void *right)
{
    const struct sized_job *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->size); i++)
        if (a->size[i] != b->size[i])
            return ORDER(b->size[i], a->size[i]);
    return ORDER(a->job, b->job);
}

/* By what one member needs of the GPUs, as that decides what is left on a node. */
static struct sized_job *by_size(const struct plan_problem *problem, const struct cluster *cluster,
                                 const struct workload *workload, struct error *err)
{
    SCOPED(workload) adapted = {0};
    struct run_inputs inputs = problem->inputs;
    inputs.cluster = cluster;
    inputs.workload = &adapted;
    struct prepared_inputs *prepared = plan_adapt(problem, workload, cluster, &adapted, err)
                                           ? prepare_inputs(&inputs, &problem->settings, err)
                                           : NULL;
    if (!prepared)
        return NULL;
    ensure(adapted.count == workload->count);
    struct sized_job *jobs = allocate(workload->count, sizeof *jobs);
    for (size_t j = 0; j < workload->count; j++) {
        const struct ps_request *request = &adapted.jobs[j].request;
        jobs[j] =
            (struct sized_job){{ps_fleet_demand(prepared_fleet(prepared), request),
                                adapted.jobs[j].replicas, request->memory_mib, request->cpu_milli},
                               j};
    }
    qsort(jobs, workload->count, sizeof *jobs, larger_job_first);
    prepared_free(prepared);
    return jobs;
}

/* Jobs in place keep their rows. */
static void arrange(struct workload *arranged, const struct workload *from,
                    const struct sized_job *sized, enum arrangement_of_rows how)
{
    workload_copy(arranged, from);
    FREED struct job *jobs = duplicate(arranged->jobs, from->count, sizeof *jobs);
    for (size_t i = 0, row = 0; i < from->count; i++) {
        size_t back = from->count - 1 - i;
        const struct job *job =
            &jobs[how == REVERSED ? back : sized[how == LARGEST_FIRST ? i : back].job];
        if (job->flags & JOB_IN_PLACE)
            continue;
        while (jobs[row].flags & JOB_IN_PLACE)
            row++;
        arranged->jobs[row] = *job;
        arranged->jobs[row++].arrival_ms = jobs[0].arrival_ms;
    }
}

static bool try_arrangement(struct plan_problem problem, const struct cluster *cluster,
                            const struct verdict *verdict, const struct purchase *purchase,
                            enum arrangement_of_rows how, struct row_order *order,
                            struct error *err)
{
    static const char *const names[] = {"with the largest jobs first",
                                        "with the smallest jobs first", "with the rows reversed"};
    FREED struct plan_case *cases = duplicate(problem.cases, problem.case_count, sizeof *cases);
    FREED struct workload *workloads = allocate(problem.case_count, sizeof *workloads);
    bool ok = true;
    for (size_t c = 0; ok && c < problem.case_count; c++) {
        FREED struct sized_job *sized = by_size(&problem, cluster, cases[c].workload, err);
        if ((ok = sized != NULL))
            arrange(&workloads[c], cases[c].workload, sized, how);
        cases[c].workload = &workloads[c];
    }
    problem.cases = cases;
    problem.stage = "other orders of the rows";
    struct verdict other;
    ok = ok && plan_evaluate(&problem, cluster,
                             (struct evaluation_options){.threads = problem.threads}, &other, err);
    if (ok && !order->differs &&
        (other.met != verdict->met ||
         (!other.met && other.never_started != verdict->never_started))) {
        order->differs = names[how];
        order->verdict = other;
    }
    bool at_bound = purchase && purchase->plan ? purchase->plan->cost <= purchase->bound.cost
                                               : !purchase || isinf(purchase->bound.cost);
    if (ok && how == LARGEST_FIRST && !at_bound) {
        ok = purchase_find_other(&problem, purchase->trials.offers, &order->purchase, err);
        order->largest_first = workloads[0];
        workloads[0] = (struct workload){0};
    }
    for (size_t c = 0; c < problem.case_count; c++)
        workload_release(&workloads[c]);
    return ok;
}

bool row_order_find(const struct plan_problem *problem, const struct cluster *cluster,
                    const struct verdict *verdict, const struct purchase *purchase,
                    struct row_order *order, struct error *err)
{
    *order = (struct row_order){
        .open = order_is_open(problem->cases[0].workload, problem->settings.mode == MODE_FILL)};
    for (enum arrangement_of_rows how = 0; order->open && how < ARRANGEMENTS; how++)
        if (!try_arrangement(*problem, cluster, verdict, purchase, how, order, err))
            return false;
    return true;
}

void row_order_release(struct row_order *order)
{
    workload_release(&order->largest_first);
}

bool row_order_saves(const struct row_order *order, const struct purchase *purchase)
{
    return order->purchase.found &&
           (!purchase->plan || order->purchase.cost < purchase->plan->cost);
}
