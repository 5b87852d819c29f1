/* Room for a waiting job, member by member. A member that fits nowhere is tried on the nodes that
 * have most free. There the fewest and smallest jobs that are in its way must all find a place. */
#include "base/containers/id_list.h"
#include "replay/queues/rescheduling/rescheduling.h"

enum {
    NODES_TRIED = 16,  /* for one member */
    DOMAINS_TRIED = 4, /* for a job that must lie in one */
    MAX_FAILURES = 64, /* in a round */
    PURPOSE_MOVE = 7
};

struct room_search {
    struct run *run;
    struct migration_plan *plan;
    struct id_list nodes; /* that it may take, those with most free first */
    struct ps_booking **members;
    size_t member_count, member_capacity;
};

static bool is_lifted(const struct migration_plan *plan, uint32_t running_id)
{
    size_t at = plan->count;
    while (at && plan->moves[at - 1].running_id != running_id)
        at--;
    return at > 0;
}

/* Of the plan's jobs from `first` on, leaves lifted only those that keep the member off the node.
 */
static void spare_jobs(struct migration_plan *plan, size_t first, uint32_t node,
                       const struct ps_request *member)
{
    struct ps_cluster *cluster = run_cluster(plan->run);
    plan_sort(plan, first);
    size_t count = plan->count;
    plan->count = first;
    for (size_t i = first; i < count; i++) {
        struct ps_booking *booking = run_running(plan->run, plan->moves[i].running_id)->booking;
        if (ps_restore(cluster, booking) && ps_node_check(cluster, node, member) == PS_FITS)
            continue;
        ps_lift(cluster, booking);
        plan->moves[plan->count++] = plan->moves[i];
    }
}

/* Lifts the node's jobs that can move, and says whether the member then fits there. */
static bool clear_node(struct migration_plan *plan, uint32_t node, const struct ps_request *member)
{
    size_t count = 0, first = plan->count;
    const uint32_t *ids = run_node_jobs(plan->run, node, &count);
    run_count_steps(plan->run, count);
    for (size_t i = 0; i < count; i++)
        if (!is_lifted(plan, ids[i]) && may_move_alone(plan->run, ids[i]))
            plan_lift(plan, ids[i]);
    return plan->count > first && ps_node_check(run_cluster(plan->run), node, member) == PS_FITS;
}

static struct ps_booking *book_member(struct room_search *search, const struct ps_gang *one)
{
    struct run *run = search->run;
    struct migration_plan *plan = search->plan;
    struct ps_cluster *cluster = run_cluster(run);
    const struct id_list *nodes = &search->nodes;
    struct ps_booking *booking =
        nodes->count == ps_fleet_size(run_fleet(run))->nodes
            ? run_trial(run, cluster, one)
            : run_trial_within(run, one, &(struct ps_node_set){nodes->items, nodes->count, false});
    size_t first = plan->count, tried = 0;
    for (size_t i = 0; !booking && i < nodes->count && tried < NODES_TRIED; i++) {
        const struct ps_node *node = ps_cluster_node(cluster, nodes->items[i]);
        if (!node->open || ps_type_check(run_fleet(run), node->type->id, &one->member) != PS_FITS)
            continue;
        if (clear_node(plan, nodes->items[i], &one->member)) {
            tried++;
            spare_jobs(plan, first, nodes->items[i], &one->member);
            booking = run_trial_within(run, one, &(struct ps_node_set){&nodes->items[i], 1, false});
        }
        if (booking && plan_place_no_worse(plan, first, NULL))
            break;
        ps_release(cluster, booking);
        booking = NULL;
        plan_undo(plan, first);
    }
    return booking;
}

/* The members only hold room while it is made. The gang is then placed whole, by all its rules. */
static struct ps_booking *book_gang(struct room_search *search, const struct ps_gang *gang)
{
    struct run *run = search->run;
    bool booked = true;
    for (size_t r = 0; booked && r < rows_in(run_fleet(run), gang); r++) {
        const struct ps_gang *row = row_in(run_fleet(run), gang, r);
        for (size_t i = 0; booked && i < row->count + row->rest_count; i++) {
            struct ps_gang one = {.member = i < row->count ? row->member : row->rest,
                                  .count = 1,
                                  .key = job_of_key(gang->key)};
            struct ps_booking *booking = book_member(search, &one);
            booked = booking != NULL;
            APPEND(search->members, search->member_count, search->member_capacity, booking);
        }
    }
    while (search->member_count)
        ps_release(run_cluster(run), search->members[--search->member_count]);
    struct ps_booking *booking = booked ? run_trial(run, run_cluster(run), gang) : NULL;
    if (!booking)
        plan_undo(search->plan, 0);
    return booking;
}

/* With no level, all the nodes are the domain 0. */
static uint32_t domain_at(const struct run *run, uint32_t node, uint32_t level)
{
    return level ? domain_of(&run_view(run)->prepared->domains, node, level) : 0;
}

static struct ps_booking *book_by_moves(struct room_search *search, const struct ps_gang *gang)
{
    const struct run *run = search->run;
    const struct ps_layout *layout = ps_gang_layout(run_fleet(run), gang);
    uint32_t level = layout ? level_of_whole(layout) : 0,
             count = ps_fleet_size(run_fleet(run))->nodes;
    size_t domain_count = level ? run_view(run)->prepared->domains.paths[level - 1].count : 1;
    FREED int64_t *of_node = allocate(count, sizeof *of_node); /* less for more that is free */
    FREED int64_t *of_domain = allocate(domain_count, sizeof *of_domain);
    for (uint32_t node = 0; node < count; node++) {
        const struct ps_node *view = ps_cluster_node(run_cluster(run), node);
        of_node[node] = view->open ? -view->free_share : 0;
        if (domain_at(run, node, level) != PS_NO_DOMAIN)
            of_domain[domain_at(run, node, level)] += of_node[node];
    }
    FREED uint32_t *nodes = sorted_order(of_node, count);
    FREED uint32_t *domains = sorted_order(of_domain, domain_count);
    struct ps_booking *booking = NULL;
    for (uint32_t turn = 0; !booking && turn < MIN(domain_count, DOMAINS_TRIED); turn++) {
        search->nodes.count = 0;
        for (uint32_t i = 0; i < count; i++)
            if (domain_at(run, nodes ? nodes[i] : i, level) == (domains ? domains[turn] : turn))
                id_list_add(&search->nodes, nodes ? nodes[i] : i);
        booking = book_gang(search, gang);
    }
    return booking;
}

/* Moves add no capacity, so all that the job asks for must be free somewhere. */
static bool has_capacity_for(const struct run *run, const struct ps_gang *gang)
{
    int64_t share = 0;
    for (size_t r = 0; r < rows_in(run_fleet(run), gang); r++) {
        const struct ps_gang *row = row_in(run_fleet(run), gang, r);
        share +=
            least_device_share(run_fleet(run), &row->member) *
            ((int64_t)row->count * row->member.gpus + (int64_t)row->rest_count * row->rest.gpus);
    }
    return share <= open_free_share(run) + run_view(run)->totals->tenants; /* each was rounded */
}

static bool may_start(void *context, struct probe *probe)
{
    const struct scheduler *scheduler = context;
    return !(probe->gang.key & KEY_GROWS) && scheduler_admits_any(scheduler, probe, true) &&
           has_capacity_for(scheduler->run, &probe->gang);
}

static bool start_job(struct scheduler *scheduler, struct room_search *search, uint32_t job)
{
    struct run *run = scheduler->run;
    struct ps_gang gang = run_gang(run, job);
    if (!has_capacity_for(run, &gang) || !scheduler_admits(scheduler, job, false) ||
        !run_within_limits(run, run_leaf(run, job), run_charge(run, &gang)))
        return false;
    struct ps_booking *booking = book_by_moves(search, &gang);
    if (booking) {
        plan_carry_out(search->plan);
        run_start(run, job, booking);
    }
    return booking != NULL;
}

/* Where a job may hold up those behind it, only the first in line is served. */
void start_by_moves(struct scheduler *scheduler, struct migration_plan *plan)
{
    struct room_search search = {.run = scheduler->run, .plan = plan};
    bool in_line = scheduler->discipline->backfill->holds_back;
    walk_begin(
        scheduler,
        (struct pending_test){in_line ? NULL : may_start, scheduler, .purpose = PURPOSE_MOVE},
        NULL);
    uint32_t job = 0;
    for (int left = in_line ? 1 : MAX_FAILURES; left && (job = walk_next(scheduler)) != JOB_NONE;) {
        bool started = start_job(scheduler, &search, job);
        walk_settle(scheduler, started);
        left -= !started;
    }
    FREE_ALL(search.nodes.items, (void *)search.members);
}
