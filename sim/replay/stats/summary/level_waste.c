#include "replay/stats/summary/level_waste.h"

enum { MAX_NEEDS = 64 };

/* What a row requires. It has no padding. A split job's remainder is one of the `members`. */
struct level_need {
    struct ps_request member, rest;
    uint32_t inner, outer; /* levels */
    uint32_t members, rest_count;
    uint32_t group;  /* so many members share a domain of `inner` */
    uint32_t in_all; /* and the gang, which is as large as so many, one of `outer` */
};

struct weighted_need {
    struct level_need need;
    double weight;
};

/* An open node with free capacity. An empty one stands for its like that follow in its domain. */
struct node_run {
    uint32_t id, count;
};

/* Such nodes with capacity that the member could use. */
struct useful_node {
    uint32_t id;
    uint64_t room, rest_room;
    int64_t share;
};

struct domain_tally {
    uint64_t room, rest_room;
    int64_t share;
    uint32_t parent;
    uint64_t groups; /* that the domains inside it would hold */
    bool holds_last; /* one of them would then hold a smaller last group too */
};

struct level_waste {
    const struct prepared_inputs *prepared;
    struct weighted_need *needs; /* those with the same members and levels are together */
    size_t count, capacity;
    uint32_t largest; /* of their `in_all` */
    struct node_run *runs;
    size_t run_count;
    struct useful_node *nodes;
    size_t node_count;
    struct useful_node *when_empty; /* by type; `id` is 0 until it is known */
    struct domain_tally *inner, *outer, all;
    size_t inner_count, outer_count;
};

static double gang_demand(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    return (double)ps_fleet_demand(fleet, &gang->member) * gang->count +
           (gang->rest_count ? (double)ps_fleet_demand(fleet, &gang->rest) * gang->rest_count : 0);
}

/* The gang's other rows count as so many more members, by their GPUs. */
static struct level_need need_of(const struct ps_fleet *fleet, const struct ps_row *row,
                                 uint32_t outer, double others)
{
    const struct ps_gang *gang = &row->gang;
    uint32_t members = gang->count + gang->rest_count;
    double more = floor(others / (double)MAX(ps_fleet_demand(fleet, &gang->member), 1));
    bool has_segments = row->locality.within > outer && row->segment;
    return (struct level_need){.member = gang->member,
                               .rest = gang->rest_count ? gang->rest : (struct ps_request){0},
                               .members = members,
                               .rest_count = gang->rest_count,
                               .inner = MAX(row->locality.within, outer),
                               .group = has_segments ? MIN(row->segment, members) : members,
                               .outer = outer,
                               .in_all = (uint32_t)fmin(members + more, UINT32_MAX)};
}

/* By leader; NULL if no gang has several rows. */
static double *demands_of_gangs(const struct prepared_inputs *prepared)
{
    size_t count = prepared->inputs.workload->count;
    double *demands = prepared->rows ? allocate(count, sizeof *demands) : NULL;
    for (size_t job = 0; demands && job < count; job++) {
        struct ps_gang gang = prepared_least_gang(prepared, job);
        demands[prepared->rows[job].leader] += gang_demand(prepared->fleet, &gang);
    }
    return demands;
}

static void count_job(struct level_waste *waste, struct keys *seen, size_t job,
                      const double *demands)
{
    const struct ps_fleet *fleet = waste->prepared->fleet;
    struct ps_gang gang = prepared_least_gang(waste->prepared, job);
    const struct ps_layout *layout = ps_gang_layout(fleet, &gang);
    if (!layout)
        return;
    struct ps_row row = *layout->rows;
    row.gang = gang;
    double others =
        demands ? demands[waste->prepared->rows[job].leader] - gang_demand(fleet, &gang) : 0;
    struct level_need need = need_of(fleet, &row, layout->locality.within, others);
    if (!need.inner)
        return;
    uint32_t number = keys_add(seen, &need, sizeof need);
    EXTEND_TO(waste->needs, waste->count, waste->capacity, number);
    waste->needs[number].need = need;
    waste->needs[number].weight++;
    waste->largest = MAX(waste->largest, need.in_all);
}

static int compare_needs(const void *left, const void *right)
{
    const struct level_need *a = left, *b = right;
    int by_kind = memcmp(a, b, offsetof(struct level_need, members));
    return by_kind ? by_kind : THEN(ORDER(a->in_all, b->in_all), memcmp(a, b, sizeof *a));
}

/* At even steps of their frequency, in order of size. */
static void sample_needs(struct level_waste *waste)
{
    double all = 0, passed = 0;
    for (size_t i = 0; i < waste->count; i++)
        all += waste->needs[i].weight;
    double step = all / MAX_NEEDS;
    size_t kept = 0;
    for (size_t i = 0; i < waste->count; i++) {
        double before = round(passed / step);
        passed += waste->needs[i].weight;
        waste->needs[i].weight = (round(passed / step) - before) * step;
        if (waste->needs[i].weight > 0)
            waste->needs[kept++] = waste->needs[i];
    }
    waste->count = kept;
}

struct level_waste *level_waste_new(const struct prepared_inputs *prepared, bool *sampled)
{
    if (!prepared->layouts || !prepared->domains.levels)
        return NULL;
    const struct workload *workload = prepared->inputs.workload;
    struct level_waste waste = {.prepared = prepared};
    SCOPED(keys) seen = {0};
    FREED double *demands = demands_of_gangs(prepared);
    double gpu_jobs = 0;
    for (const struct job *job = workload->jobs; job < workload->jobs + workload->count; job++) {
        if (!job->request.gpus || job_detail(workload, job)->refusal)
            continue;
        gpu_jobs++;
        count_job(&waste, &seen, (size_t)(job - workload->jobs), demands);
    }
    if (!waste.count)
        return NULL;
    qsort(waste.needs, waste.count, sizeof *waste.needs, compare_needs);
    for (size_t i = 0; i < waste.count; i++)
        waste.needs[i].weight /= gpu_jobs;
    if (waste.count > MAX_NEEDS) {
        sample_needs(&waste);
        *sampled = true;
    }
    waste.runs = allocate(prepared->size->nodes, sizeof *waste.runs);
    waste.nodes = allocate(prepared->size->nodes, sizeof *waste.nodes);
    waste.when_empty = allocate(prepared->size->types, sizeof *waste.when_empty);
    waste.inner = allocate(prepared->size->nodes, sizeof *waste.inner);
    waste.outer = allocate(prepared->size->nodes, sizeof *waste.outer);
    return duplicate(&waste, 1, sizeof waste);
}

void level_waste_free(struct level_waste *waste)
{
    if (waste)
        FREE_ALL(waste->needs, waste->runs, waste->nodes, waste->when_empty, waste->inner,
                 waste->outer, waste);
}

static struct useful_node judge_node(const struct ps_cluster *cluster, uint32_t id,
                                     const struct level_need *need, uint32_t limit)
{
    int64_t lost[PS_WASTE_KINDS] = {0};
    struct useful_node node = {.id = id + 1, .share = ps_cluster_node(cluster, id)->free_share};
    ps_node_waste(cluster, id, &need->member, lost);
    for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
        node.share -= lost[kind];
    node.room = node.share > 0 ? ps_node_room(cluster, id, &need->member, limit) : 0;
    if (!node.room && need->rest_count)
        node.rest_room = ps_node_room(cluster, id, &need->rest, limit);
    return node;
}

static void list_runs(struct level_waste *waste, const struct ps_cluster *cluster)
{
    const struct prepared_inputs *prepared = waste->prepared;
    const struct ps_node_type *empty_type = NULL;
    uint32_t last_domain = 0;
    waste->run_count = 0;
    for (uint32_t id = 0; id < prepared->size->nodes; id++) {
        const struct ps_node *state = ps_cluster_node(cluster, id);
        if (!state->open || !state->free_share)
            continue;
        uint32_t domain = domain_of(&prepared->domains, id, prepared->domains.levels);
        bool is_shared = !state->members && !prepared->has_pod_rules;
        if (is_shared && state->type == empty_type && domain == last_domain)
            waste->runs[waste->run_count - 1].count++;
        else
            waste->runs[waste->run_count++] = (struct node_run){id, 1};
        empty_type = is_shared ? state->type : NULL;
        last_domain = domain;
    }
}

static void list_useful_nodes(struct level_waste *waste, const struct ps_cluster *cluster,
                              const struct level_need *need)
{
    const struct prepared_inputs *prepared = waste->prepared;
    memset(waste->when_empty, 0, prepared->size->types * sizeof *waste->when_empty);
    bool wants_idle_devices = !need->rest_count && need->member.ask == PS_ASK_WHOLE &&
                              !(need->member.flags & (PS_MODE_SHARED | PS_UNITS));
    waste->node_count = 0;
    for (const struct node_run *run = waste->runs; run < waste->runs + waste->run_count; run++) {
        uint32_t id = run->id, count = run->count;
        const struct ps_node *state = ps_cluster_node(cluster, id);
        if (wants_idle_devices && state->idle_devices < need->member.gpus)
            continue;
        struct useful_node unshared = {0};
        struct useful_node *node = state->members || prepared->has_pod_rules
                                       ? &unshared
                                       : &waste->when_empty[state->type->id];
        if (!node->id)
            *node = judge_node(cluster, id, need, waste->largest);
        if (node->share > 0 || node->rest_room)
            waste->nodes[waste->node_count++] = (struct useful_node){
                id, count * node->room, count * node->rest_room, count * node->share};
    }
}

static void add_node(struct domain_tally *tally, const struct useful_node *node)
{
    tally->room += node->room;
    tally->rest_room += node->rest_room;
    tally->share += node->share;
}

static uint64_t members_held(const struct domain_tally *tally, const struct level_need *need)
{
    return tally->room + MIN(tally->rest_room, need->rest_count);
}

/* Of the capacity in the domains that would take the gang, that of their domains which would take
 * one of its groups. */
static int64_t share_of_use(struct level_waste *waste, const struct level_need *need)
{
    size_t inner = waste->inner_count;
    for (struct domain_tally *each = waste->outer; each < waste->outer + waste->outer_count;
         each++) {
        each->groups = 0;
        each->holds_last = false;
    }
    uint32_t full = need->members / need->group, last = need->members % need->group;
    for (const struct domain_tally *each = waste->inner; each < waste->inner + inner; each++) {
        waste->outer[each->parent].groups += members_held(each, need) / need->group;
        waste->outer[each->parent].holds_last |= members_held(each, need) % need->group >= last;
    }
    int64_t share = 0;
    for (const struct domain_tally *each = waste->inner; each < waste->inner + inner; each++) {
        const struct domain_tally *parent = &waste->outer[each->parent];
        if (members_held(parent, need) >= need->in_all &&
            parent->groups + parent->holds_last > full &&
            members_held(each, need) >= (last ? last : need->group))
            share += each->share;
    }
    return share;
}

static void tally_domains(struct level_waste *waste, const struct level_need *need)
{
    const struct domains *domains = &waste->prepared->domains;
    waste->inner_count = domains->paths[need->inner - 1].count;
    waste->outer_count = need->outer ? domains->paths[need->outer - 1].count : 1;
    memset(waste->inner, 0, waste->inner_count * sizeof *waste->inner);
    memset(waste->outer, 0, waste->outer_count * sizeof *waste->outer);
    waste->all = (struct domain_tally){0};
    for (const struct useful_node *node = waste->nodes; node < waste->nodes + waste->node_count;
         node++) {
        uint32_t domain = domain_of(domains, node->id, need->inner);
        add_node(&waste->all, node);
        if (domain == PS_NO_DOMAIN)
            continue;
        struct domain_tally *tally = &waste->inner[domain];
        tally->parent = need->outer ? domain_of(domains, node->id, need->outer) : 0;
        add_node(tally, node);
        add_node(&waste->outer[tally->parent], node);
    }
}

double level_waste_measure(struct level_waste *waste, const struct ps_cluster *cluster)
{
    double lost = 0;
    const struct level_need *last = NULL;
    list_runs(waste, cluster);
    for (const struct weighted_need *each = waste->needs; each < waste->needs + waste->count;
         each++) {
        const struct level_need *need = &each->need;
        if (!last || memcmp(need, last, offsetof(struct level_need, inner)) != 0)
            list_useful_nodes(waste, cluster, need);
        if (!last || memcmp(need, last, offsetof(struct level_need, members)) != 0)
            tally_domains(waste, need);
        /* A gang that the whole cluster has no room for loses nothing by its levels. */
        if (members_held(&waste->all, need) >= need->in_all)
            lost += each->weight * (double)(waste->all.share - share_of_use(waste, need));
        last = need;
    }
    return lost;
}
