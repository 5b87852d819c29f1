#include "study/plan/usable.h"

#include "model/gangs/gang_terms.h"
#include "replay/prepare/prepared_inputs.h"

#define MAX_PLENTY_NODES 20000.0

enum ps_reason type_takes_part(const struct ps_fleet *fleet, uint32_t type, const struct job *job)
{
    struct ps_request part = job->request;
    if (job->flags & JOB_MULTI_NODE && part.gpus > 1) {
        part.cpu_milli /= part.gpus;
        part.memory_mib /= part.gpus;
        part.gpus = 1;
    }
    return ps_type_check(fleet, type, &part);
}

/* A system may size a job by the cluster, so the jobs meet today's nodes and this one alone. */
static bool check_use(const struct plan_problem *problem, const struct offers *offers, size_t offer,
                      const struct workload *workload, bool *used, struct error *err)
{
    SCOPED(cluster) cluster = {0};
    SCOPED(workload) adapted = {0};
    struct node_counts one = {0};
    one.counts[offer] = 1;
    counts_cluster(offers, &one, &cluster);
    if (problem->system && !plan_adapt(problem, workload, &cluster, &adapted, err))
        return false;
    workload = problem->system ? &adapted : workload;
    struct ps_fleet_spec spec = workload_fleet_spec(workload, &cluster.nodes[cluster.count - 1], 1);
    struct ps_error why;
    struct ps_fleet *fleet = ps_fleet_new(&spec, &why);
    if (!fleet)
        return fail(err, "--add: %s: %s", offers->items[offer].name, why.message);
    for (size_t j = 0; j < workload->count && !*used; j++)
        *used = !(workload->jobs[j].flags & JOB_DAEMON) &&
                type_takes_part(fleet, 0, &workload->jobs[j]) == PS_FITS;
    ps_fleet_free(fleet);
    return true;
}

static bool extension_uses(const struct plan_problem *problem, const struct offers *offers,
                           size_t offer)
{
    SCOPED(cluster) alone = {0};
    return problem->extension &&
           cluster_add(&alone, &offers->items[offer].spec, &offers->items[offer].facts) &&
           problem->extension->can_use(problem, &alone);
}

static double members_at_most(const struct job *job)
{
    return (double)job->replicas * (job->flags & JOB_MULTI_NODE ? MAX(job->request.gpus, 1) : 1);
}

uint32_t most_members(const struct plan_problem *problem)
{
    double most = 0;
    for (size_t c = 0; c < problem->case_count; c++) {
        const struct workload *workload = problem->cases[c].workload;
        double members = problem->spare;
        for (size_t j = 0; j < workload->count; j++)
            members += members_at_most(&workload->jobs[j]);
        most = fmax(most, members);
    }
    most += problem->extension ? problem->extension->most_members(problem) : 0;
    return (uint32_t)fmin(most, MAX_NODES);
}

bool offers_keep_usable(const struct plan_problem *problem, const struct offers *all,
                        struct offers *usable, struct notices *notices, struct error *err)
{
    SCOPED(buffer) unused = {0};
    *usable = (struct offers){.today = all->today, .most = all->most};
    for (size_t i = 0, hardware = MAX_OFFERS, first = 0; i < all->count; i++) {
        bool used = false;
        for (size_t c = 0; c < problem->case_count && !used; c++)
            if ((c == 0 || problem->cases[c].workload != problem->cases[0].workload) &&
                !check_use(problem, all, i, problem->cases[c].workload, &used, err))
                return false;
        if (!used && !extension_uses(problem, all, i)) {
            buffer_format(&unused, "%s%.60s", unused.length ? ", " : "", all->items[i].name);
            continue;
        }
        first = all->items[i].hardware == hardware ? first : usable->count;
        hardware = all->items[i].hardware;
        usable->items[usable->count] = all->items[i];
        usable->items[usable->count++].hardware = first;
    }
    if (unused.length)
        notices_add(notices, "UnusableOffer", "no job can run on these node types of --add: %s",
                    unused.text);
    for (bool none = usable->count == 0; none && usable->count < all->count; usable->count++) {
        usable->items[usable->count] = all->items[usable->count];
        usable->items[usable->count].supply = 0;
    }
    uint32_t members = most_members(problem);
    for (size_t i = 0; i < usable->count; i++)
        if (usable->items[i].facts.per_use || problem->best_for_budget)
            usable->most.counts[i] = members; /* as units, since each member may need its own */
    return true;
}

struct ps_fleet *offers_fleet(const struct offers *offers, const struct workload *workload)
{
    struct ps_node_spec nodes[MAX_OFFERS];
    for (size_t i = 0; i < offers->count; i++) {
        nodes[i] = offers->items[i].spec;
        nodes[i].name = offers->items[i].row_name;
    }
    struct ps_fleet_spec spec = workload_fleet_spec(workload, nodes, offers->count);
    struct ps_error why;
    return ps_fleet_new(&spec, &why);
}

static uint32_t first_row(const struct prepared_inputs *prepared, uint32_t job)
{
    return prepared->rows ? prepared->rows[job].leader : job;
}

static uint32_t next_row(const struct prepared_inputs *prepared, uint32_t job)
{
    return prepared->rows ? prepared->rows[job].next : ROW_NONE;
}

const char *required_level(const struct prepared_inputs *prepared, uint32_t job)
{
    const struct workload *workload = prepared->inputs.workload;
    const struct topology *topology = &prepared->topology;
    uint32_t level = 0;
    for (uint32_t row = first_row(prepared, job); row != ROW_NONE; row = next_row(prepared, row)) {
        struct gang_terms terms = job_gang_terms(workload, &workload->jobs[row]);
        uint32_t own = topology_locality(topology, terms.within, terms.prefer_within).within;
        uint32_t all =
            topology_locality(topology, terms.gang_within, terms.gang_prefer_within).within;
        level = MAX(level, MAX(own, all));
    }
    return level ? topology->levels[level - 1] : NULL;
}

bool offer_holds_gang(const struct prepared_inputs *prepared, const struct offers *offers,
                      size_t offer, uint32_t job)
{
    const struct workload *from = prepared->inputs.workload;
    SCOPED(workload) rows = {0};
    workload_init(&rows);
    double members = 0;
    for (uint32_t row = first_row(prepared, job); row != ROW_NONE; row = next_row(prepared, row)) {
        struct job own = workload_import(&rows, from, &from->jobs[row]);
        (void)workload_add(&rows, &own, job_name(from, &from->jobs[row]));
        members += members_at_most(&own);
    }
    SCOPED(cluster) cluster = {0};
    struct node_counts plenty = {0};
    plenty.counts[offer] =
        (uint32_t)fmax(fmin(members, MAX_PLENTY_NODES / offers->items[offer].nodes), 1);
    counts_cluster(offers, &plenty, &cluster);
    struct settings settings = {.policy = ps_policy_find("best-fit"),
                                .topology = prepared->topology};
    struct error ignored;
    struct prepared_inputs *alone = prepare_inputs(
        &(struct run_inputs){.cluster = &cluster, .workload = &rows}, &settings, &ignored);
    if (!alone)
        return true;
    struct ps_gang gang = prepared_gang_to_start(alone, first_row(alone, 0));
    bool holds = ps_fleet_check(alone->fleet, &gang) != PS_TOPOLOGY_UNMET;
    prepared_free(alone);
    return holds;
}

size_t tie_pods_to_nodes(struct workload *workload, const struct offers *offers)
{
    struct ps_fleet *fleet = offers_fleet(offers, workload);
    size_t tied = 0;
    for (struct job *job = workload->jobs; fleet && job && job < workload->jobs + workload->count;
         job++) {
        if (!runs_without_gpu(job) || job->flags & JOB_DAEMON || !job_detail(workload, job)->node)
            continue;
        bool barred = true;
        for (uint32_t type = 0; barred && type < ps_fleet_size(fleet)->types; type++)
            barred = ps_type_check(fleet, type, &job->request) == PS_SELECTOR_MISMATCH;
        job->flags |= barred ? JOB_DAEMON : 0;
        tied += barred;
    }
    ps_fleet_free(fleet);
    return tied;
}
