/* Where a replica could go, and where it had best go. The engine and its policy still decide. */
#include "serving/fleet/autoscaler.h"

static const struct job *template_of(const struct run *run, const struct scaled_service *service,
                                     uint32_t kind)
{
    return &run_inputs(run)->workload->jobs[service->prepared->kinds[kind].template_job];
}

/* ---- Spreading --------------------------------------------------------------------------- */

/* A service on this many nodes loses little with any one, and each further costs time to shun. */
enum { SPREAD_NODES = 128 };

static size_t replicas_to_come(const struct scaled_service *service)
{
    size_t placed = service->count - service->unplaced;
    return MAX(service->prepared->peak_replicas, placed) - placed;
}

/* Do the idle GPUs hold the replicas of this size or more, on the same model, that are to come? */
static bool has_room_for(const struct autoscaler *scaler, struct scaled_service *wide)
{
    const struct ps_fleet *fleet = run_fleet(scaler->run);
    const struct serving_option *least = kind_option(wide, 0);
    double wanted = 0;
    for (size_t i = 0; i < scaler->fleet->count; i++) {
        const struct scaled_service *each = &scaler->services[i];
        if (replicas_to_come(each) && kind_option(each, 0)->gpus >= least->gpus &&
            same_text(kind_option(each, 0)->model, least->model))
            wanted += (double)replicas_to_come(each) * kind_option(each, 0)->gpus;
    }
    for (size_t i = 0; wanted > 0; i++) {
        /* Its nodes are listed only as far as they are needed. */
        for (; i == wide->nodes.count && wide->nodes_seen < ps_fleet_size(fleet)->nodes;
             wide->nodes_seen++)
            if (ps_type_check(fleet, ps_fleet_type_of(fleet, wide->nodes_seen),
                              &wide->kinds->gang.member) == PS_FITS)
                id_list_add(&wide->nodes, wide->nodes_seen);
        if (i == wide->nodes.count)
            return false;
        const struct ps_node *node =
            ps_cluster_node(run_cluster(scaler->run), wide->nodes.items[i]);
        wanted -= node->open ? node->idle_devices - node->idle_devices % least->tp : 0;
    }
    return true;
}

/* Small replicas on every node would leave none for those that need more idle GPUs together. */
static bool crowds_out(const struct autoscaler *scaler, const struct serving_option *own,
                       const struct ps_booking *booking)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    const struct ps_node *node = ps_cluster_node(run_cluster(scaler->run), holds->node);
    uint32_t idle_before = node->idle_devices;
    for (size_t i = 0; i < count; i++)
        idle_before += node->device_free[holds[i].device] + holds[i].allocated >= PS_GPU;
    for (size_t i = 0; i < scaler->fleet->count; i++) {
        struct scaled_service *other = &scaler->services[i];
        const struct serving_option *wider = replicas_to_come(other) ? kind_option(other, 0) : NULL;
        if (wider && wider->gpus >= 1 && wider->gpus > own->gpus &&
            node->idle_devices / wider->tp < idle_before / wider->tp &&
            same_text(wider->model, own->model) && !has_room_for(scaler, other))
            return true;
    }
    return false;
}

/* Tries the nodes with at most 0 of the service's replicas, then those with at most the next count
 * that any has, and so on. `used` lists each node that has some. Rented nodes are left out, as
 * spreading over them would keep more of them billed. */
static struct ps_booking *book_emptiest(struct autoscaler *scaler,
                                        const struct scaled_service *service, uint32_t kind,
                                        const struct id_list *used)
{
    struct run *run = scaler->run;
    struct id_list *shunned = &scaler->shunned;
    for (uint32_t most = 0, next = UINT32_MAX;; most = next, next = UINT32_MAX) {
        shunned->count = scaler->rentable;
        for (size_t i = 0; i < used->count; i++) {
            uint32_t tenants = scaler->tenants[used->items[i]];
            if (tenants > most) {
                next = MIN(next, tenants);
                id_list_add(shunned, used->items[i]);
            }
        }
        if (next == UINT32_MAX)
            return NULL;
        struct ps_node_set set = {shunned->items, shunned->count, .excluded = true};
        struct ps_booking *booking = run_trial_within(run, &service->kinds[kind].gang, &set);
        if (booking && !crowds_out(scaler, kind_option(service, kind), booking))
            return booking;
        ps_release(run_cluster(run), booking);
    }
}

static struct ps_booking *spread(struct autoscaler *scaler, const struct scaled_service *service,
                                 uint32_t kind)
{
    const struct node_facts *facts = run_inputs(scaler->run)->cluster->facts;
    if (!scaler->fleet->input->spreads ||
        !ps_cluster_may_fit(run_cluster(scaler->run), &service->kinds[kind].gang.member,
                            &(uint32_t){0}))
        return NULL;
    struct id_list *used = &scaler->used_nodes;
    for (size_t i = 0; i < service->count && used->count < SPREAD_NODES; i++) {
        const struct replica *replica = &service->replicas[i];
        if (replica->state >= REPLICA_STARTING && !facts[replica->node].per_use &&
            !scaler->tenants[replica->node]++)
            id_list_add(used, replica->node);
    }
    struct ps_booking *booking =
        used->count < SPREAD_NODES ? book_emptiest(scaler, service, kind, used) : NULL;
    while (used->count)
        scaler->tenants[used->items[--used->count]] = 0;
    return booking;
}

static struct ps_booking *spread_job(void *scaler, uint32_t job)
{
    const struct scaled_service *service = service_of(scaler, job);
    uint32_t origin = job_table_origin(&run_view(((struct autoscaler *)scaler)->run)->jobs, job);
    return spread(scaler, service, origin - service->prepared->kinds->template_job);
}

/* ---- Room -------------------------------------------------------------------------------- */

static bool queue_allows(const struct run *run, const struct job *job, struct quantities charge)
{
    const uint32_t *leaves = run_view(run)->prepared->leaf;
    return !leaves ||
           (leaves[job->queue] != QUEUE_ROOT && run_within_limits(run, leaves[job->queue], charge));
}

/* It counts preemptible jobs against the quota too, and so may say no in vain. */
static bool quota_allows(const struct run *run, const struct job *job, struct quantities charge)
{
    const uint32_t *leaves = run_view(run)->prepared->leaf;
    if (!leaves || job->flags & JOB_PREEMPTIBLE || !queue_traits_of(run_settings(run)).has_quotas)
        return true;
    const struct queue_spec *queues = run_inputs(run)->queues->queues;
    for (uint32_t id = leaves[job->queue]; id != QUEUE_ROOT; id = queues[id].parent)
        for (int r = 0; r < queue_tree_resources(run_inputs(run)->queues); r++)
            if (queues[id].quota[r] != PS_UNLIMITED &&
                run_queue_used(run, id).of[r] + charge.of[r] > queues[id].quota[r])
                return false;
    return true;
}

struct ps_booking *book_initial(struct autoscaler *scaler, const struct scaled_service *service,
                                uint32_t kind)
{
    struct run *run = scaler->run;
    const struct job *job = template_of(run, service, kind);
    const struct ps_gang *gang = &service->kinds[kind].gang;
    struct quantities charge = service->kinds[kind].charge;
    if (service->kinds[kind].barred || job_detail(run_inputs(run)->workload, job)->refusal ||
        !queue_allows(run, job, charge) || !quota_allows(run, job, charge))
        return NULL;
    struct ps_booking *booking = spread(scaler, service, kind);
    return booking ? booking : run_trial(run, run_cluster(run), gang);
}

static bool hold_free_room(struct autoscaler *scaler, const struct scaled_service *service,
                           uint32_t kind)
{
    struct run *run = scaler->run;
    const struct ps_gang *gang = &service->kinds[kind].gang;
    if (service->kinds[kind].barred ||
        !queue_allows(run, template_of(run, service, kind), service->kinds[kind].charge))
        return false;
    struct ps_booking *booking = run_trial(run, run_cluster(run), gang);
    if (booking)
        APPEND(scaler->held, scaler->held_count, scaler->held_capacity, booking);
    return booking != NULL;
}

static bool can_rent(const struct autoscaler *scaler, const struct scaled_service *service,
                     uint32_t kind)
{
    const struct run *run = scaler->run;
    uint32_t unfit_type = UINT32_MAX;
    for (size_t i = 0; i < scaler->rentable && !service->kinds[kind].barred; i++) {
        uint32_t node = scaler->shunned.items[i], type = ps_fleet_type_of(run_fleet(run), node);
        if (type == unfit_type || !run_node_is_absent(run, node) ||
            run_node_state_if_present(run, node) != NODE_UP)
            continue;
        if (ps_type_check(run_fleet(run), type, &service->kinds[kind].gang.member) == PS_FITS)
            return true;
        unfit_type = type;
    }
    return false;
}

bool hold_room(struct autoscaler *scaler, const struct scaled_service *service, uint32_t kind)
{
    return hold_free_room(scaler, service, kind) || can_rent(scaler, service, kind);
}

void release_room(struct autoscaler *scaler)
{
    while (scaler->held_count)
        ps_release(run_cluster(scaler->run), scaler->held[--scaler->held_count]);
}

uint32_t kind_with_room(struct autoscaler *scaler, const struct scaled_service *service)
{
    for (uint32_t kind = 0; kind < service->prepared->kind_count; kind++)
        if (hold_free_room(scaler, service, kind))
            return kind;
    for (uint32_t kind = 0; kind < service->prepared->kind_count; kind++)
        if (can_rent(scaler, service, kind))
            return kind;
    return KIND_NONE;
}

void placement_begin(struct autoscaler *scaler)
{
    const struct cluster *cluster = run_inputs(scaler->run)->cluster;
    scaler->tenants = allocate(cluster->count, sizeof *scaler->tenants);
    for (uint32_t node = 0; node < cluster->count; node++)
        if (cluster->facts[node].per_use)
            id_list_add(&scaler->shunned, node);
    scaler->rentable = scaler->shunned.count;
    run_set_preference(scaler->run, spread_job, scaler);
}
