#include "model/pods/link.h"

#include "model/pods/sets.h"

enum { MIB_SHIFT = 20, ODD_BYTES = (1 << MIB_SHIFT) - 1 };

static bool is_wanted(const struct ps_term *term, const struct pod_table *table)
{
    return table->profile_count || !(term->flags & PS_TERM_PREFERRED);
}

static void find_sets(struct pod_sets *sets, const struct workload *workload,
                      const struct cluster *cluster)
{
    pod_sets_add_namespaces(sets, &workload->pods.objects);
    pod_sets_add_namespaces(sets, &cluster->objects);
    for (size_t j = 0; j < workload->count; j++) {
        const struct pod_facts *facts = job_pod(workload, &workload->jobs[j]);
        for (size_t i = 0; facts && i < facts->pod.term_count; i++)
            if (is_wanted(&facts->pod.terms[i], &workload->pods))
                pod_sets_add(sets, facts->sets[i]);
    }
}

/* Pods that nothing tells apart must come out equal, or they would count as different shapes. */
static struct ps_pod linked_pod(struct pod_sets *sets, const struct pod_table *table,
                                const struct pod_facts *facts, struct arena *arena)
{
    struct ps_term *terms = arena_allocate(arena, facts->pod.term_count, sizeof *terms);
    struct ps_pod pod = {.terms = terms,
                         .memory_bytes =
                             facts->pod.memory_bytes & ODD_BYTES ? facts->pod.memory_bytes : 0,
                         .scoring = table->profile_count ? facts->pod.scoring : NULL,
                         .profile = facts->pod.profile};
    for (size_t i = 0; i < facts->pod.term_count; i++) {
        if (!is_wanted(&facts->pod.terms[i], table))
            continue;
        terms[pod.term_count] = facts->pod.terms[i];
        terms[pod.term_count++].set = pod_sets_add(sets, facts->sets[i]);
        if (facts->pod.terms[i].rule == PS_TOPOLOGY_SPREAD) {
            pod.selector = facts->pod.selector;
            pod.tolerations = facts->pod.tolerations;
        }
    }
    pod.sets = pod_sets_of(sets, facts, &pod.set_count);
    return pod;
}

void link_pods(struct workload *workload, const struct cluster *cluster)
{
    if (!workload->pods.fact_count)
        return;
    SCOPED(pod_sets) sets = {0};
    SCOPED(keys) pairs = {0}; /* of facts and an extra, as replicas share both */
    FREED uint32_t *extras = allocate(workload->count, sizeof *extras);
    find_sets(&sets, workload, cluster);
    for (struct job *job = workload->jobs; job && job < workload->jobs + workload->count; job++) {
        uint32_t pair[] = {job_detail(workload, job)->pod, job->request.extra};
        if (!pair[0])
            continue;
        size_t known = pairs.count;
        uint32_t number = keys_add(&pairs, pair, sizeof pair);
        if (number == known) {
            SCOPED(arena) arena = {0};
            struct ps_extra extra = workload->extras[job->request.extra];
            struct ps_pod pod = linked_pod(&sets, &workload->pods, job_pod(workload, job), &arena);
            bool matters = pod.set_count || pod.term_count || pod.memory_bytes || pod.scoring;
            extras[number] = workload_pod_extra(workload, &extra, matters ? &pod : NULL);
        }
        job->request.extra = extras[number];
    }
}

int32_t node_max_pods(const struct node_facts *facts)
{
    const struct kept_cell *cell = kept_cell(facts->kept, "max_pods");
    return cell && cell->value != CELL_WORD ? (int32_t)cell->value : PS_UNLIMITED;
}

static bool may_reach_a_cap(const struct workload *workload, const struct cluster *cluster)
{
    int64_t members = 0;
    for (size_t j = 0; j < workload->count; j++)
        members += workload->jobs[j].replicas;
    for (size_t n = 0; n < cluster->count; n++) {
        int32_t most = node_max_pods(&cluster->facts[n]);
        if (most != PS_UNLIMITED && most < members)
            return true;
    }
    return false;
}

static bool has_any_asking_nothing(const struct workload *workload)
{
    for (size_t j = 0; workload->pods.fact_count && j < workload->count; j++)
        if (workload->jobs[j].flags & JOB_ASKS_NOTHING)
            return true;
    return false;
}

enum { NO_JOB = 0, SEVERAL_JOBS = -1 };

/* Marks the sets that the job is in or has terms about, and says whether another job has too. */
static bool touch_sets(struct pod_sets *sets, const struct workload *workload, size_t job,
                       int64_t *touched_by)
{
    const struct pod_facts *facts = job_pod(workload, &workload->jobs[job]);
    if (!facts || !sets->descriptions.count)
        return false;
    SCOPED(arena) arena = {0};
    struct ps_pod pod = linked_pod(sets, &workload->pods, facts, &arena);
    bool shared = false;
    for (size_t i = 0; i < pod.set_count + pod.term_count; i++) {
        int64_t *by =
            &touched_by[i < pod.set_count ? pod.sets[i] : pod.terms[i - pod.set_count].set];
        *by = *by == NO_JOB || *by == (int64_t)job + 1 ? (int64_t)job + 1 : SEVERAL_JOBS;
        shared |= *by == SEVERAL_JOBS;
    }
    return shared;
}

void drop_pods_that_change_nothing(struct workload *workload, const struct cluster *cluster)
{
    if (!has_any_asking_nothing(workload) || may_reach_a_cap(workload, cluster))
        return;
    SCOPED(pod_sets) sets = {0};
    find_sets(&sets, workload, cluster);
    FREED int64_t *touched_by = allocate(sets.descriptions.count, sizeof *touched_by);
    for (size_t j = 0; j < workload->count; j++)
        touch_sets(&sets, workload, j, touched_by);

    SCOPED(buffer) name = {0};
    size_t kept = 0, planned = 0;
    for (size_t j = 0; j < workload->count; j++) {
        const struct job *job = &workload->jobs[j];
        if (!(job->flags & JOB_ASKS_NOTHING) || touch_sets(&sets, workload, j, touched_by))
            workload->jobs[kept++] = *job;
        else if (!job_pod(workload, job)->is_live && !planned++)
            buffer_add(&name, job_name(workload, job));
    }
    if (kept < workload->count)
        workload_skip(workload, "requests_nothing", workload->count - kept);
    workload->count = kept;
    if (planned > 1)
        buffer_format(&name, " and %zu more", planned - 1);
    if (planned)
        notices_add(&workload->notices, "LeftOut", "job %s: left out, as it requests nothing",
                    name.text);
}

void note_rules_not_written(struct workload *workload)
{
    size_t count = 0;
    for (size_t j = 0; j < workload->count; j++) {
        const struct pod_facts *facts = job_pod(workload, &workload->jobs[j]);
        count += facts && pod_rules_digest(facts);
    }
    NOTICE_COUNT(&workload->notices, "RulesNotWritten", count,
                 "%zu of the pods have host ports or rules about other pods, of which workload.csv "
                 "holds only one of a kind on a node; run the pods' own file");
}

bool tolerates_cordon(const struct workload *workload, const struct job *job)
{
    return job_pod(workload, job) && !(job->flags & JOB_DAEMON) &&
           ps_taints_tolerated("node.kubernetes.io/unschedulable:NoSchedule",
                               workload->constraints[job->request.constraint].tolerations);
}

void note_cordons_tolerated(struct workload *workload, const struct cluster *cluster)
{
    bool cordoned = false;
    size_t count = 0;
    for (size_t n = 0; workload->pods.fact_count && n < cluster->count; n++)
        cordoned |= cluster->facts[n].state == NODE_CORDONED;
    for (size_t j = 0; cordoned && j < workload->count; j++)
        count += !(workload->jobs[j].flags & JOB_IN_PLACE) &&
                 tolerates_cordon(workload, &workload->jobs[j]);
    NOTICE_COUNT(&workload->notices, "CordonTolerated", count,
                 "%zu of the pods tolerate node.kubernetes.io/unschedulable, so Kubernetes may put "
                 "them on a cordoned node; here they get none");
}

enum ps_rule own_pod_rule(const struct workload *workload, const struct ps_request *member)
{
    const struct ps_pod *pod = pod_table_linked(&workload->pods, member->extra);
    for (size_t i = 0; pod && i < pod->term_count; i++)
        if (!(pod->terms[i].flags & PS_TERM_PREFERRED))
            return pod->terms[i].rule;
    return PS_NO_RULE;
}

bool has_odd_bytes(const struct workload *workload, const struct ps_request *request)
{
    const struct ps_pod *pod = pod_table_linked(&workload->pods, request->extra);
    return pod && pod->memory_bytes && request->memory_mib;
}

/* NULL if the nodes are no more than their specs say. */
static struct ps_pod_node *pod_nodes_of(const struct cluster *cluster)
{
    size_t plain = 0;
    while (plain < cluster->count && !cluster->facts[plain].kubelet &&
           node_max_pods(&cluster->facts[plain]) == PS_UNLIMITED)
        plain++;
    if (plain == cluster->count)
        return NULL;
    struct ps_pod_node *nodes = allocate(cluster->count, sizeof *nodes);
    for (size_t n = 0; n < cluster->count; n++) {
        const struct kubelet_facts *kubelet = cluster->facts[n].kubelet;
        if (kubelet)
            nodes[n] = (struct ps_pod_node){.allocatable = kubelet->allocatable,
                                            .allocatable_count = kubelet->allocatable_count,
                                            .images = kubelet->images,
                                            .image_count = kubelet->image_count};
        /* An override may have changed the memory since. */
        if (kubelet && kubelet->memory_bytes >> MIB_SHIFT == cluster->nodes[n].memory_mib)
            nodes[n].spare_bytes = (int32_t)(kubelet->memory_bytes & ODD_BYTES);
        nodes[n].max_pods = node_max_pods(&cluster->facts[n]);
    }
    return nodes;
}

bool *constraints_without_gpu(const struct workload *workload, size_t count)
{
    bool *without = allocate(count, sizeof *without);
    bool selects = false;
    for (size_t c = 0; c < workload->constraint_count; c++)
        selects |= without[c] = workload->constraints[c].selector != NULL;
    for (size_t j = 0; selects && j < workload->count; j++)
        without[workload->jobs[j].request.constraint] &= workload->jobs[j].request.gpus == 0;
    return without;
}

struct ps_fleet *fleet_with_pods(const struct ps_fleet_spec *spec, const struct cluster *cluster,
                                 const struct workload *workload, struct ps_error *error)
{
    const struct pod_table *table = &workload->pods;
    FREED struct ps_pod_node *nodes = pod_nodes_of(cluster);
    FREED const struct ps_pod **pods = allocate(spec->extra_count, sizeof *pods);
    bool counts_bytes = table->profile_count;
    for (uint32_t extra = 0; extra < spec->extra_count; extra++) {
        pods[extra] = pod_table_linked(table, extra);
        counts_bytes |= pods[extra] && pods[extra]->memory_bytes;
    }
    /* Bytes that no request can use would only split one type of node into many. */
    for (size_t n = 0; nodes && !counts_bytes && n < cluster->count; n++)
        nodes[n].spare_bytes = 0;
    FREED bool *asks_no_gpu = constraints_without_gpu(workload, spec->constraint_count);
    return ps_fleet_new_for_pods(
        spec,
        &(struct ps_pod_spec){nodes, pods, table->profiles, table->profile_count, asks_no_gpu},
        error);
}
