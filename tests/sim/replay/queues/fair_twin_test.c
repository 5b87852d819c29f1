/* The fair queue against its plain twin: the manual's rules, with no index, tournament, bound or
 * remembered failure. The twin counts every queue's use afresh and tries every waiting job. It
 * shares only the formulas of fair_share.h, which have worked examples of their own. Jobs take
 * whole GPUs, and queues have no limits. It has both sets of rules: ours, and KAI's own. */
#include "support/world.h"

#include "base/random.h"
#include "replay/queues/fair/fair_share.h"

enum { TWIN_JOBS = 160, TWIN_NODES = 8, MAX_MOVED = 16, MAX_REFUSALS = 4 };
enum step { ALLOCATE, CONSOLIDATE, RECLAIM, PREEMPT };

struct running_ids {
    uint32_t of[TWIN_JOBS];
    size_t count;
};

struct twin {
    struct run *run;
    struct ps_cluster *cluster;
    struct shares shares;
    bool as_kai;
    bool waits[TWIN_JOBS];
    uint32_t evicted_others_in[TWIN_JOBS], epoch;
    bool evicting;
    struct running_ids on_node[TWIN_NODES]; /* the jobs that can be preempted */

    /* Of one search for victims. */
    enum step step;
    uint32_t job;
    bool may_move;      /* a reclaim's second search */
    int refusals;       /* by KAI's test */
    int64_t free_share; /* before any job was lifted */
    struct running_ids lifted;
    bool marked[TWIN_JOBS], movable[TWIN_JOBS], is_lifted[TWIN_JOBS], is_taken[TWIN_JOBS];
    struct ps_booking *places[TWIN_JOBS]; /* like those four, by running id */
};

static bool is_preemptible(const struct twin *twin, uint32_t job)
{
    return run_job(twin->run, job)->flags & JOB_PREEMPTIBLE;
}

static struct quantities charge_of(const struct twin *twin, uint32_t job)
{
    const struct job *spec = run_job(twin->run, job);
    return (struct quantities){{spec->request.gpus * PS_GPU, spec->request.cpu_milli}};
}

#define CHARGE(twin, job) ((const struct quantities[]){charge_of(twin, job)})

static int64_t gpus_of(const struct twin *twin, uint32_t job)
{
    return charge_of(twin, job).of[QUEUE_GPUS];
}

static uint32_t job_in(const struct twin *twin, uint32_t running_id)
{
    return run_running(twin->run, running_id)->job;
}

static bool holds_node(const struct twin *twin, uint32_t running_id, uint32_t node)
{
    size_t count = 0;
    const struct ps_hold *holds =
        ps_booking_holds(run_running(twin->run, running_id)->booking, &count);
    while (count && holds[count - 1].node != node)
        count--;
    return count > 0;
}

static void count_use_of(struct twin *twin, int r)
{
    struct share *queues = twin->shares.queues;
    for (uint32_t id = 0; id < twin->shares.count; id++) {
        struct resource_share *share = &queues[id].of[r];
        share->requested = share->allocated = share->guaranteed = share->taken = 0;
    }
    for (uint32_t job = 0; job < TWIN_JOBS; job++)
        for (uint32_t id = twin->waits[job] ? run_leaf(twin->run, job) : QUEUE_ROOT;
             id != QUEUE_ROOT; id = queues[id].parent)
            queues[id].of[r].requested += charge_of(twin, job).of[r];
    for (uint32_t running_id = 0; running_id < run_running_id_count(twin->run); running_id++) {
        if (!run_running(twin->run, running_id))
            continue;
        uint32_t job = job_in(twin, running_id);
        int64_t charge = charge_of(twin, job).of[r];
        for (uint32_t id = run_leaf(twin->run, job); id != QUEUE_ROOT; id = queues[id].parent) {
            queues[id].of[r].requested += charge;
            queues[id].of[r].allocated += charge;
            queues[id].of[r].guaranteed += is_preemptible(twin, job) ? 0 : charge;
            queues[id].of[r].taken += twin->is_taken[running_id] ? charge : 0;
        }
    }
}

static void count_use(struct twin *twin)
{
    for (int r = 0; r < twin->shares.resources; r++)
        count_use_of(twin, r);
}

static bool within_quota(struct twin *twin, uint32_t job, bool when_idle)
{
    return is_preemptible(twin, job) ||
           quantities_fit(charge_of(twin, job),
                          shares_quota_room(&twin->shares, run_leaf(twin->run, job), when_idle));
}

static bool fits(struct twin *twin, struct ps_gang gang)
{
    struct ps_booking *booking = run_trial(twin->run, twin->cluster, &gang);
    if (booking)
        ps_release(twin->cluster, booking);
    return booking != NULL;
}

/* Of the jobs `in_line`, the first of the queue, or of the child that it serves first. */
static uint32_t next_of(struct twin *twin, const bool *in_line, uint32_t id)
{
    queue_order *before = twin->as_kai ? shares_before_in_kai : shares_before;
    const struct share *queue = &twin->shares.queues[id];
    uint32_t best = JOB_NONE, best_child = 0;
    for (uint32_t job = 0; !queue->child_count && job < TWIN_JOBS; job++)
        if (in_line[job] && run_leaf(twin->run, job) == id &&
            (best == JOB_NONE || priority_rank(twin->run, job) < priority_rank(twin->run, best)))
            best = job;
    for (uint32_t i = 0; i < queue->child_count; i++) {
        uint32_t child = queue->children[i], job = next_of(twin, in_line, child);
        if (job != JOB_NONE && (best == JOB_NONE || before(&twin->shares, child, CHARGE(twin, job),
                                                           best_child, CHARGE(twin, best)))) {
            best = job;
            best_child = child;
        }
    }
    return best;
}

/* ---- Victims ----------------------------------------------------------------------------- */

static bool may_take(struct twin *twin, uint32_t victim)
{
    uint32_t own = run_leaf(twin->run, twin->job), other = run_leaf(twin->run, victim);
    if (twin->step == PREEMPT)
        return own == other &&
               run_job(twin->run, victim)->priority < run_job(twin->run, twin->job)->priority;
    return twin->step == CONSOLIDATE ||
           (own != other && shares_may_reclaim(&twin->shares, own, CHARGE(twin, twin->job), other));
}

static bool may_mark(struct twin *twin, uint32_t victim)
{
    uint32_t own = run_leaf(twin->run, twin->job), other = run_leaf(twin->run, victim);
    return is_preemptible(twin, victim) &&
           (may_take(twin, victim) ||
            (twin->may_move && own != other &&
             shares_may_move(&twin->shares, own, CHARGE(twin, twin->job), other)));
}

struct listing {
    bool listed[TWIN_JOBS];
    struct quantities gone[TWIN_JOBS]; /* by leaf */
};

/* The lowest priority and latest arrival first. */
static uint32_t last_of_leaf(struct twin *twin, const struct listing *listing, uint32_t leaf)
{
    uint32_t last = JOB_NONE;
    for (uint32_t running_id = 0; running_id < run_running_id_count(twin->run); running_id++) {
        uint32_t job = run_running(twin->run, running_id) ? job_in(twin, running_id) : JOB_NONE;
        if (job != JOB_NONE && !listing->listed[running_id] && run_leaf(twin->run, job) == leaf &&
            may_mark(twin, job) &&
            (last == JOB_NONE ||
             priority_rank(twin->run, job) > priority_rank(twin->run, job_in(twin, last))))
            last = running_id;
    }
    return last;
}

static uint32_t from_furthest_over(struct twin *twin, const struct listing *listing)
{
    uint32_t best = JOB_NONE;
    int64_t most = INT64_MIN;
    for (uint32_t leaf = 0; leaf < twin->shares.root; leaf++) {
        const struct share *queue = &twin->shares.queues[leaf];
        uint32_t last = last_of_leaf(twin, listing, leaf);
        int64_t excess = queue->of[QUEUE_GPUS].allocated - queue->of[QUEUE_GPUS].fair -
                         listing->gone[leaf].of[QUEUE_GPUS];
        if (last != JOB_NONE && excess >= most) {
            best = last;
            most = excess;
        }
    }
    return best;
}

static struct quantities given_with(struct twin *twin, const struct listing *listing,
                                    uint32_t running_id)
{
    uint32_t job = job_in(twin, running_id);
    struct quantities given = listing->gone[run_leaf(twin->run, job)];
    quantities_add(&given, CHARGE(twin, job), 1);
    return given;
}

static uint32_t from_last_served(struct twin *twin, const struct listing *listing, uint32_t id)
{
    const struct share *queue = &twin->shares.queues[id];
    uint32_t best = queue->child_count ? JOB_NONE : last_of_leaf(twin, listing, id), best_child = 0;
    for (uint32_t i = 0; i < queue->child_count; i++) {
        uint32_t child = queue->children[i], last = from_last_served(twin, listing, child);
        if (last != JOB_NONE &&
            (best == JOB_NONE ||
             shares_yield_before(&twin->shares, child,
                                 (struct quantities[]){given_with(twin, listing, last)}, best_child,
                                 (struct quantities[]){given_with(twin, listing, best)}))) {
            best = last;
            best_child = child;
        }
    }
    return best;
}

static struct running_ids victims_in_order(struct twin *twin)
{
    struct running_ids order = {0};
    struct listing listing = {0};
    count_use(twin);
    for (;;) {
        uint32_t best = twin->as_kai ? from_last_served(twin, &listing, twin->shares.root)
                                     : from_furthest_over(twin, &listing);
        if (best == JOB_NONE)
            return order;
        listing.listed[best] = true;
        listing.gone[run_leaf(twin->run, job_in(twin, best))] = given_with(twin, &listing, best);
        order.of[order.count++] = best;
    }
}

static bool has_room(struct twin *twin, uint32_t running_id)
{
    return fits(twin,
                (struct ps_gang){.member = run_gang(twin->run, job_in(twin, running_id)).member,
                                 .count = 1});
}

static struct running_ids keep_movable(struct twin *twin, struct running_ids victims)
{
    struct running_ids movable = {0};
    for (size_t i = 0; i < victims.count && i < MAX_MOVED; i++)
        if (has_room(twin, victims.of[i]))
            movable.of[movable.count++] = victims.of[i];
    return movable;
}

static bool expects_to_move(struct twin *twin, uint32_t running_id)
{
    int64_t moving = gpus_of(twin, job_in(twin, running_id));
    for (const uint32_t *id = twin->lifted.of; id < twin->lifted.of + twin->lifted.count; id++)
        moving += twin->is_taken[*id] ? 0 : gpus_of(twin, job_in(twin, *id));
    return twin->may_move && twin->movable[running_id] && moving <= twin->free_share;
}

static bool lift(struct twin *twin, uint32_t running_id)
{
    bool moves = twin->step == CONSOLIDATE || expects_to_move(twin, running_id);
    count_use(twin);
    if (twin->is_lifted[running_id] || !twin->marked[running_id] ||
        (!moves && !may_take(twin, job_in(twin, running_id))))
        return false;
    twin->is_taken[running_id] = !moves;
    ps_lift(twin->cluster, run_running(twin->run, running_id)->booking);
    twin->is_lifted[running_id] = true;
    twin->lifted.of[twin->lifted.count++] = running_id;
    return true;
}

static bool put_back(struct twin *twin, size_t at)
{
    uint32_t running_id = twin->lifted.of[at];
    if (!ps_restore(twin->cluster, run_running(twin->run, running_id)->booking))
        return false;
    twin->is_lifted[running_id] = twin->is_taken[running_id] = false;
    twin->lifted.of[at] = twin->lifted.of[--twin->lifted.count];
    return true;
}

static void put_back_after(struct twin *twin, size_t kept)
{
    while (twin->lifted.count > kept)
        assert_true(put_back(twin, twin->lifted.count - 1));
}

static bool gain_room(struct twin *twin, uint32_t running_id, uint32_t node)
{
    struct ps_gang gang = run_gang(twin->run, twin->job);
    uint32_t room = ps_node_room(twin->cluster, node, &gang.member, gang.count);
    size_t kept = twin->lifted.count;
    lift(twin, running_id);
    for (size_t i = 0; twin->is_lifted[running_id] && i <= twin->on_node[node].count; i++) {
        if (ps_node_room(twin->cluster, node, &gang.member, gang.count) > room)
            return true;
        if (i < twin->on_node[node].count)
            lift(twin, twin->on_node[node].of[i]);
    }
    put_back_after(twin, kept);
    return false;
}

static bool find_place(struct twin *twin, uint32_t running_id)
{
    struct ps_gang gang = run_gang(twin->run, job_in(twin, running_id));
    twin->places[running_id] = run_trial(twin->run, twin->cluster, &gang);
    return twin->places[running_id] != NULL;
}

static void give_up_place(struct twin *twin, uint32_t running_id)
{
    if (twin->places[running_id])
        ps_release(twin->cluster, twin->places[running_id]);
    twin->places[running_id] = NULL;
}

static bool find_places(struct twin *twin)
{
    struct running_ids *lifted = &twin->lifted;
    for (size_t i = 0; i < lifted->count; i++) {
        for (size_t other = i + 1; other < lifted->count; other++) {
            uint32_t running_id = lifted->of[other];
            if (gpus_of(twin, job_in(twin, running_id)) >
                gpus_of(twin, job_in(twin, lifted->of[i]))) {
                lifted->of[other] = lifted->of[i];
                lifted->of[i] = running_id;
            }
        }
        if (!find_place(twin, lifted->of[i]))
            return false;
    }
    return true;
}

static bool stays_ordered(struct twin *twin)
{
    count_use(twin);
    return shares_stay_ordered(&twin->shares, run_leaf(twin->run, twin->job),
                               CHARGE(twin, twin->job));
}

/* ---- KAI's test of a reclaim ------------------------------------------------------------- */

static bool stay(struct twin *twin, uint32_t running_id)
{
    twin->is_lifted[running_id] =
        !ps_restore(twin->cluster, run_running(twin->run, running_id)->booking);
    return !twin->is_lifted[running_id];
}

static void place_first(struct twin *twin, uint32_t running_id)
{
    size_t count = 0;
    if (!find_place(twin, running_id))
        return;
    twin->is_taken[running_id] = false;
    if (!holds_node(twin, running_id, ps_booking_holds(twin->places[running_id], &count)->node))
        return;
    give_up_place(twin, running_id);
    if (!stay(twin, running_id))
        assert_true(find_place(twin, running_id));
}

static void play_up_to_the_reclaimer(struct twin *twin)
{
    const uint32_t *first = twin->lifted.of, *end = first + twin->lifted.count;
    bool in_line[TWIN_JOBS];
    memcpy(in_line, twin->waits, sizeof in_line);
    for (const uint32_t *id = first; id < end; id++)
        in_line[job_in(twin, *id)] = twin->is_taken[*id] = true;
    while (in_line[twin->job]) {
        count_use(twin);
        uint32_t job = next_of(twin, in_line, twin->shares.root);
        in_line[job] = false;
        for (const uint32_t *id = first; id < end; id++)
            if (job_in(twin, *id) == job)
                place_first(twin, *id);
    }
}

static bool passes_kais_test(struct twin *twin, struct ps_booking **booking)
{
    struct ps_gang gang = run_gang(twin->run, twin->job);
    struct running_ids victims = twin->lifted;
    ps_release(twin->cluster, *booking);
    play_up_to_the_reclaimer(twin);
    *booking = run_trial(twin->run, twin->cluster, &gang);
    for (int pass = 0; *booking && pass < 2; pass++)
        for (size_t i = victims.count; i-- > 0;)
            if (twin->is_taken[victims.of[i]])
                twin->is_taken[victims.of[i]] = !(pass ? find_place : stay)(twin, victims.of[i]);

    bool allowed = *booking;
    memset(twin->is_taken, 0, sizeof twin->is_taken);
    twin->lifted.count = 0;
    for (const uint32_t *id = victims.of; id < victims.of + victims.count; id++) {
        if (twin->is_lifted[*id])
            twin->lifted.of[twin->lifted.count++] = *id;
        if (!twin->is_lifted[*id] || twin->places[*id])
            continue;
        count_use(twin);
        allowed &= may_take(twin, job_in(twin, *id));
        twin->is_taken[*id] = true;
    }
    return allowed && stays_ordered(twin);
}

/* ---- Evicting ---------------------------------------------------------------------------- */

static bool is_allowed(struct twin *twin, struct ps_booking **booking)
{
    if (twin->step == RECLAIM && twin->as_kai)
        return passes_kais_test(twin, booking);
    for (size_t i = twin->lifted.count; i-- > 0;)
        put_back(twin, i);
    return twin->step == CONSOLIDATE ? find_places(twin)
                                     : twin->step == PREEMPT || stays_ordered(twin);
}

static bool conclude(struct twin *twin, struct ps_booking *booking)
{
    if (!is_allowed(twin, &booking)) {
        for (size_t i = 0; i < twin->lifted.count; i++)
            give_up_place(twin, twin->lifted.of[i]);
        if (booking)
            ps_release(twin->cluster, booking);
        put_back_after(twin, 0);
        return false;
    }
    twin->evicting = true;
    for (const uint32_t *id = twin->lifted.of; id < twin->lifted.of + twin->lifted.count; id++) {
        twin->is_lifted[*id] = twin->is_taken[*id] = false;
        if (twin->places[*id])
            run_move(twin->run, *id, twin->places[*id]);
        else
            run_preempt(twin->run, *id);
        twin->places[*id] = NULL;
    }
    twin->lifted.count = 0;
    run_start(twin->run, twin->job, booking);
    twin->evicting = false;
    twin->evicted_others_in[twin->job] = twin->epoch;
    return true;
}

static bool evict_for(struct twin *twin, uint32_t job, bool may_move)
{
    const struct ps_totals *totals = ps_cluster_totals(twin->cluster);
    struct ps_gang gang = run_gang(twin->run, job);
    twin->job = job;
    twin->may_move = may_move;
    twin->refusals = 0;
    twin->free_share = totals->capacity - totals->allocated;
    memset(twin->marked, 0, sizeof twin->marked);
    struct running_ids victims = victims_in_order(twin);
    victims = twin->step == CONSOLIDATE ? keep_movable(twin, victims) : victims;
    for (size_t i = 0; i < victims.count && twin->refusals < MAX_REFUSALS; i++) {
        size_t count = 0;
        const struct ps_hold *holds =
            ps_booking_holds(run_running(twin->run, victims.of[i])->booking, &count);
        struct ps_booking *booking = NULL;
        twin->marked[victims.of[i]] = true;
        twin->movable[victims.of[i]] = may_move && has_room(twin, victims.of[i]);
        for (size_t h = 0; !booking && h < count; h++)
            if ((h == 0 || holds[h].node != holds[h - 1].node) &&
                gain_room(twin, victims.of[i], holds[h].node))
                booking = run_trial(twin->run, twin->cluster, &gang);
        if (booking && conclude(twin, booking))
            return true;
        twin->refusals += booking && twin->step == RECLAIM && twin->as_kai;
    }
    put_back_after(twin, 0);
    return false;
}

/* ---- The cycle --------------------------------------------------------------------------- */

static bool within_fair_share(const struct twin *twin, uint32_t job)
{
    const struct resource_share *own = twin->shares.queues[run_leaf(twin->run, job)].of;
    bool within = true;
    for (int r = 0; r < twin->shares.resources; r++)
        within &= own[r].allocated + charge_of(twin, job).of[r] <= own[r].fair;
    return within;
}

static bool qualifies(struct twin *twin, uint32_t job)
{
    if (!within_quota(twin, job, false))
        return false;
    if (twin->step == ALLOCATE)
        return true;
    return twin->evicted_others_in[job] != twin->epoch &&
           (twin->step != CONSOLIDATE || is_preemptible(twin, job)) &&
           (twin->step != RECLAIM || within_fair_share(twin, job));
}

/* Says whether it evicted. Under KAI's own rules a job that does not qualify takes a turn too. */
static bool take_step(struct twin *twin, enum step step)
{
    bool in_line[TWIN_JOBS];
    twin->step = step;
    memcpy(in_line, twin->waits, sizeof in_line);
    for (;;) {
        count_use(twin);
        for (uint32_t job = 0; !twin->as_kai && job < TWIN_JOBS; job++)
            in_line[job] = in_line[job] && qualifies(twin, job);
        uint32_t job = next_of(twin, in_line, twin->shares.root);
        if (job == JOB_NONE)
            return false;
        in_line[job] = false;
        if (!qualifies(twin, job))
            continue;
        if (step == ALLOCATE)
            run_try(twin->run, job);
        else if (evict_for(twin, job, false) ||
                 (step == RECLAIM && twin->as_kai && twin->refusals < MAX_REFUSALS &&
                  evict_for(twin, job, true)))
            return true;
    }
}

static void schedule(void *state)
{
    struct twin *twin = state;
    do {
        for (uint32_t job = 0; job < TWIN_JOBS; job++) {
            if (twin->waits[job] && !within_quota(twin, job, true)) {
                twin->waits[job] = false;
                run_reject(twin->run, job, NULL);
            }
        }
        count_use(twin);
        for (uint32_t queue = 0; queue < twin->shares.root; queue++)
            shares_touch(&twin->shares, queue);
        shares_divide(&twin->shares, run_open_charge(twin->run));
        take_step(twin, ALLOCATE);
    } while ((!run_settings(twin->run)->rules.no_consolidation && take_step(twin, CONSOLIDATE)) ||
             take_step(twin, RECLAIM) || take_step(twin, PREEMPT));
}

static void destroy(void *state)
{
    shares_release(&((struct twin *)state)->shares);
}

static void enqueue(void *state, uint32_t job)
{
    struct twin *twin = state;
    twin->waits[job] = true;
    twin->epoch += !twin->evicting;
}

static void started(void *state, const struct job_change *start)
{
    uint32_t running_id = start->running_id;
    struct twin *twin = state;
    twin->waits[job_in(twin, running_id)] = false;
    for (uint32_t node = 0; is_preemptible(twin, job_in(twin, running_id)) && node < TWIN_NODES;
         node++)
        if (holds_node(twin, running_id, node))
            twin->on_node[node].of[twin->on_node[node].count++] = running_id;
}

static void stopped(void *state, const struct job_change *stop)
{
    struct twin *twin = state;
    twin->epoch += !twin->evicting;
    for (struct running_ids *here = twin->on_node; here < twin->on_node + TWIN_NODES; here++)
        for (size_t at = 0; at < here->count; at++)
            if (here->of[at] == stop->running_id)
                here->of[at] = here->of[--here->count];
}

static bool begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {
        .queued = enqueue, .schedule = schedule, .started = started, .stopped = stopped};
    struct twin *twin = state;
    twin->run = run;
    twin->cluster = run_cluster(run);
    twin->epoch = 1;
    twin->as_kai = run_settings(run)->rules.orders_as_kai;
    shares_init(&twin->shares, run_inputs(run)->queues, 0);
    run_listen(run, &listener, twin);
    return true;
}

static const struct model plain_fair = {
    .state_size = sizeof(struct twin), .begin = begin, .release = destroy};

/* ---- Seeded cases ------------------------------------------------------------------------ */

/* Under our rules, which job a queue is weighed by, when some of its jobs cannot start, is left to
 * the index. So either there is one queue, or all jobs of a branch of the tree cost the same. */
static struct world *seeded_world(uint64_t seed, bool one_queue, bool as_kai)
{
    struct world *world = world_new();
    struct random random = random_stream(seed, "fair twin");
    uint32_t sizes[] = {1U << random_below(&random, 3), 1U << random_below(&random, 3)};
    world_nodes(world, 2 + (int)random_below(&random, TWIN_NODES - 1), &world_plain, 4, NULL);
    world_queue(world, "a", 3, -1);
    world_queue(world, "b", 3, -1);
    world_queue(world, "c", QUEUE_ROOT, -1);
    world_queue(world, "ab", QUEUE_ROOT, -1);
    for (size_t i = 0; i < world->queues.count; i++) {
        world->queues.queues[i].quota[QUEUE_GPUS] = random_below(&random, 12) * PS_GPU;
        world->queues.queues[i].weight_milli[QUEUE_GPUS] =
            1000 * (1 + (int)random_below(&random, 3));
    }
    int64_t now_ms = 0;
    for (int i = 0; i < TWIN_JOBS; i++) {
        uint32_t queue = one_queue ? 1 : 1 + random_below(&random, 3);
        uint32_t gpus = one_queue || as_kai ? 1 + random_below(&random, 4) : sizes[queue == 3];
        now_ms += SECONDS(random_below(&random, 8));
        struct job *job =
            world_job(world, now_ms, SECONDS(1 + random_below(&random, 90)), whole((int)gpus));
        job->queue = queue;
        job->priority = 25 * (1 + (int32_t)random_below(&random, 4));
        job->flags = job->priority < FIRST_GUARANTEED_PRIORITY ? JOB_PREEMPTIBLE : 0;
    }
    world->settings.queue = "fair";
    world->settings.rules.orders_as_kai = as_kai;
    world->settings.rules.no_consolidation = seed % 3 == 0;
    world->settings.checkpoint_ms = seed % 2 ? SECONDS(10) : 0;
    return world;
}

static uint64_t schedule_digest(struct world *world)
{
    uint64_t digest = 0;
    world_run(world);
    for (size_t i = 0; i < world->result.placement_count; i++) {
        const struct placement *held = &world->result.placements[i];
        int64_t facts[] = {held->outcome, held->hold.node, held->hold.device, held->start_ms,
                           held->end_ms};
        digest = hash_bytes(digest, facts, sizeof facts);
    }
    return digest;
}

static void expect_the_same(struct world *world, uint64_t seed)
{
    uint64_t digest = schedule_digest(world);
    world->scheduler = &plain_fair;
    if (schedule_digest(world) != digest)
        fail_msg("seed %llu differs", (unsigned long long)seed);
}

static void expect_the_twins_schedule(bool one_queue, bool as_kai)
{
    const char *asked = getenv("PACKSIM_SEEDS");
    double preemptions = 0, moves = 0;
    for (uint64_t seed = 1; seed <= (asked ? strtoull(asked, NULL, 10) : 20); seed++) {
        struct world *world = seeded_world(seed, one_queue, as_kai);
        expect_the_same(world, seed);
        preemptions += world_metric(world, "evictions.preemptions");
        moves += world_metric(world, "evictions.moves");
        world_free(world);
    }
    assert_true(preemptions > 100 && moves > 0);
}

static void one_queue_of_all_sizes_equals_the_twin(void **state)
{
    (void)state;
    expect_the_twins_schedule(true, false);
}

static void a_tree_of_queues_equals_the_twin(void **state)
{
    (void)state;
    expect_the_twins_schedule(false, false);
}

static void kais_own_order_and_reclaim_equal_the_twin(void **state)
{
    (void)state;
    expect_the_twins_schedule(false, true);
}

/* The nodes have CPU enough for any jobs that fit their GPUs, so it binds only through the tree. */
static void dominant_shares_equal_the_twin(void **state)
{
    (void)state;
    int changed = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct world *world = seeded_world(seed, false, true);
        struct random random = random_stream(seed, "cpu quotas");
        uint64_t without = schedule_digest(world);
        world->queues.bounds_hosts = true;
        for (size_t i = 0; i < world->queues.count; i++)
            world->queues.queues[i].quota[QUEUE_CPU] = 1000 * (int64_t)random_below(&random, 30);
        for (size_t i = 0; i < world->workload.count; i++)
            world->workload.jobs[i].request.cpu_milli = 1000 * (int32_t)random_below(&random, 8);
        changed += schedule_digest(world) != without;
        expect_the_same(world, seed);
        world_free(world);
    }
    assert_true(changed > 5);
}

/* Most queues then have nothing to offer at an event, and only some can hold up another's job. */
static void many_queues_in_a_deep_tree_equal_the_twin(void **state)
{
    (void)state;
    static const char *const names[] = {"d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o"};
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct world *world = seeded_world(seed, false, true);
        struct random random = random_stream(seed, "many queues");
        /* The first two are parents, one of them below "ab". */
        uint32_t parents[] = {QUEUE_ROOT, 3, 4, 5}, leaves[COUNT_OF(names)];
        for (uint32_t i = 0; i < COUNT_OF(names); i++) {
            leaves[i] = world_queue(world, names[i], parents[i % COUNT_OF(parents)], -1);
            world->queues.queues[4 + i].quota[QUEUE_GPUS] = random_below(&random, 8) * PS_GPU;
        }
        for (size_t i = 0; i < world->workload.count; i++)
            if (random_below(&random, 4))
                world->workload.jobs[i].queue =
                    leaves[2 + random_below(&random, COUNT_OF(names) - 2)];
        expect_the_same(world, seed);
        assert_true(world_metric(world, "jobs.waited") > 0);
        world_free(world);
    }
}

/* At 482 s, job 116 has had its rest and may reclaim, though job 84 has just begun one. */
static void a_rest_ends_with_its_epoch(void **state)
{
    (void)state;
    struct world *world = seeded_world(127, false, true);
    expect_the_same(world, 127);
    world_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_queue_of_all_sizes_equals_the_twin),
        cmocka_unit_test(a_tree_of_queues_equals_the_twin),
        cmocka_unit_test(dominant_shares_equal_the_twin),
        cmocka_unit_test(many_queues_in_a_deep_tree_equal_the_twin),
        cmocka_unit_test(a_rest_ends_with_its_epoch),
        cmocka_unit_test(kais_own_order_and_reclaim_equal_the_twin),
    };
    return RUN_TESTS(tests);
}
