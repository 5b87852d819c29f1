#include "study/plan/spares/groups.h"

/* The provider replaces a rented node that fails. */
static bool can_be_lost(const struct node_facts *facts)
{
    return facts->state != NODE_DOWN && !facts->per_use;
}

struct spare_groups spare_groups_of(const struct plan_problem *problem,
                                    const struct cluster *cluster)
{
    struct spare_groups groups = {allocate(cluster->count, sizeof(uint32_t)),
                                  allocate(cluster->count, sizeof(uint32_t))};
    SCOPED(failure_domains) domains = {0};
    if (problem->spare_level)
        failure_domains_init(&domains, &problem->settings.topology, cluster, problem->spare_level);
    FREED uint32_t *last = allocate(domains.names.count, sizeof *last); /* counted from 1 */
    for (uint32_t n = 0; n < cluster->count; n++) {
        groups.next[n] = KEY_NONE;
        groups.first[n] = can_be_lost(&cluster->facts[n]) ? n : KEY_NONE;
        if (!problem->spare_level || groups.first[n] == KEY_NONE)
            continue;
        uint32_t *before = &last[domains.of_node[n]];
        if (*before) {
            groups.first[n] = groups.first[*before - 1];
            groups.next[*before - 1] = n;
        }
        *before = n + 1;
    }
    return groups;
}

void spare_groups_release(struct spare_groups *groups)
{
    FREE_ALL(groups->first, groups->next);
}

/* Whether only its place among unlike nodes tells one node from its like. */
static bool order_is_all(const struct plan_problem *problem)
{
    const struct settings *settings = &problem->settings;
    return !settings->rules.ties_by_name && !(settings->vary & VARY_TIES) &&
           (!settings->topology.count || settings->topology.rule != PS_DOMAIN_AS_KAI) &&
           !settings->mean_up_ms && !problem->inputs.events &&
           !(settings_policy_traits(settings) & PS_POLICY_RANDOM);
}

static bool same_facts(const struct node_facts *a, const struct node_facts *b, bool any_rack)
{
    return a->state == b->state && a->joins_later == b->joins_later && a->joins_ms == b->joins_ms &&
           a->retires == b->retires && a->retires_ms == b->retires_ms && !a->interrupt_every_ms &&
           !b->interrupt_every_ms && (any_rack || same_text(a->rack, b->rack)) &&
           (a->line == b->line || !(a->kept.count + b->kept.count));
}

static bool *nodes_with_pods(const struct plan_problem *problem, const struct cluster *cluster)
{
    bool *held = allocate(cluster->count, sizeof *held);
    const struct workload *workload = problem->cases[0].workload;
    for (size_t j = 0; j < workload->count; j++) {
        const struct job *job = &workload->jobs[j];
        const char *name =
            job->flags & (JOB_IN_PLACE | JOB_DAEMON) ? job_detail(workload, job)->node : NULL;
        uint32_t node = name ? keys_find_text(&cluster->names, name) : KEY_NONE;
        if (node != KEY_NONE)
            held[node] = true;
    }
    return held;
}

struct likeness_test {
    const struct plan_problem *problem;
    const struct result *all_up;
    const struct spare_groups *groups;
    bool *held;
    struct domains domains;
    uint32_t *domain_sizes[MAX_LEVELS]; /* in nodes */
};

/* The two groups are of one size and follow each other. At each level they must lie in one domain,
 * or each be a domain, or each of their nodes be one. */
static bool lie_alike(const struct likeness_test *test, uint32_t a, uint32_t b)
{
    uint32_t size = b - a;
    for (uint32_t level = 1; level <= test->domains.levels; level++) {
        const uint32_t *sizes = test->domain_sizes[level - 1];
        bool shared = true, whole = true, single = true;
        for (uint32_t n = a; n < b + size; n++) {
            uint32_t domain = domain_of(&test->domains, n, level);
            uint32_t nodes = domain == PS_NO_DOMAIN ? 0 : sizes[domain];
            shared &= domain == domain_of(&test->domains, a, level);
            whole &= nodes == size && domain == domain_of(&test->domains, n < b ? a : b, level);
            single &= nodes == 1;
        }
        if (!shared && !whole && !single)
            return false;
    }
    return true;
}

static void count_domains(struct likeness_test *test, const struct cluster *cluster,
                          struct arena *arena)
{
    domains_init(&test->domains, &test->problem->settings.topology, cluster);
    for (uint32_t level = 1; level <= test->domains.levels; level++) {
        uint32_t *sizes = test->domain_sizes[level - 1] =
            arena_allocate(arena, test->domains.paths[level - 1].count, sizeof *sizes);
        for (uint32_t n = 0; n < cluster->count; n++)
            if (domain_of(&test->domains, n, level) != PS_NO_DOMAIN)
                sizes[domain_of(&test->domains, n, level)]++;
    }
}

/* Is `b` the like of `a`, node for node, and the next thing in the file that can be lost? */
static bool interchangeable(const struct likeness_test *test, uint32_t a, uint32_t b)
{
    const struct cluster *cluster = test->all_up->inputs.cluster;
    const struct ps_fleet *fleet = test->all_up->fleet;
    bool any_rack =
        test->problem->spare_level || topology_level(&test->problem->settings.topology, LEVEL_RACK);
    uint32_t x = a, y = b, size = 0;
    for (; x != KEY_NONE && y != KEY_NONE;
         x = test->groups->next[x], y = test->groups->next[y], size++)
        if (x != a + size || y != b + size ||
            ps_fleet_type_of(fleet, x) != ps_fleet_type_of(fleet, y) || test->held[x] ||
            test->held[y] || !same_facts(&cluster->facts[x], &cluster->facts[y], any_rack))
            return false;
    return x == y && order_is_all(test->problem) &&
           (!test->domains.levels || (b == a + size && lie_alike(test, a, b)));
}

bool *spare_groups_repeating(const struct spare_groups *groups, const struct plan_problem *problem,
                             const struct result *all_up)
{
    const struct cluster *cluster = all_up->inputs.cluster;
    struct likeness_test test = {problem, all_up, groups,
                                 .held = nodes_with_pods(problem, cluster)};
    SCOPED(arena) arena = {0};
    count_domains(&test, cluster, &arena);
    bool *repeats = allocate(cluster->count, sizeof *repeats);
    for (uint32_t n = 0, before = KEY_NONE; n < cluster->count; n++) {
        if (groups->first[n] != n)
            continue;
        repeats[n] = before != KEY_NONE && interchangeable(&test, before, n);
        before = n;
    }
    free(test.held);
    domains_release(&test.domains);
    return repeats;
}
