/* The fair queue against its plain twin: the manual's rules, with no index, tournament, bound or
 * remembered failure. The twin counts every queue's use afresh and tries every waiting job. It
 * shares only the formulas of fair_share.h, which have worked examples of their own. Jobs take
 * whole GPUs, and queues have no limits. */
#include "support/world.h"

#include "base/random.h"
#include "replay/queues/fair/fair_share.h"

enum { TWIN_JOBS = 160, TWIN_NODES = 8, MAX_MOVED = 16 };
enum step { ALLOCATE, CONSOLIDATE, RECLAIM, PREEMPT };

struct running_ids {
    uint32_t of[TWIN_JOBS];
    size_t count;
};

struct twin {
    struct run *run;
    struct ps_cluster *cluster;
    struct shares shares;
    bool waits[TWIN_JOBS], passed_over[TWIN_JOBS];
    uint32_t evicted_others_in[TWIN_JOBS], epoch;
    bool evicting;
    struct running_ids on_node[TWIN_NODES]; /* the jobs that can be preempted */

    /* Of one search for victims. */
    enum step step;
    uint32_t job;
    bool marked[TWIN_JOBS], is_lifted[TWIN_JOBS];
    struct running_ids lifted;
};

static bool is_preemptible(const struct twin *twin, uint32_t job)
{
    return run_job(twin->run, job)->flags & JOB_PREEMPTIBLE;
}

static int64_t charge_of(const struct twin *twin, uint32_t job)
{
    const struct job *spec = run_job(twin->run, job);
    return spec->request.gpus * PS_GPU * spec->replicas;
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

static void count_use(struct twin *twin)
{
    struct share *queues = twin->shares.queues;
    for (uint32_t id = 0; id < twin->shares.count; id++)
        queues[id].requested = queues[id].allocated = queues[id].guaranteed = queues[id].taken = 0;
    for (uint32_t job = 0; job < TWIN_JOBS; job++)
        for (uint32_t id = twin->waits[job] ? run_leaf(twin->run, job) : QUEUE_ROOT;
             id != QUEUE_ROOT; id = queues[id].parent)
            queues[id].requested += charge_of(twin, job);
    for (uint32_t running_id = 0; running_id < run_running_id_count(twin->run); running_id++) {
        if (!run_running(twin->run, running_id))
            continue;
        uint32_t job = job_in(twin, running_id);
        int64_t charge = charge_of(twin, job);
        for (uint32_t id = run_leaf(twin->run, job); id != QUEUE_ROOT; id = queues[id].parent) {
            queues[id].requested += charge;
            queues[id].allocated += charge;
            queues[id].guaranteed += is_preemptible(twin, job) ? 0 : charge;
            queues[id].taken +=
                twin->is_lifted[running_id] && twin->step != CONSOLIDATE ? charge : 0;
        }
    }
}

static bool within_quota(struct twin *twin, uint32_t job, bool when_idle)
{
    return is_preemptible(twin, job) ||
           charge_of(twin, job) <=
               shares_quota_room(&twin->shares, run_leaf(twin->run, job), when_idle);
}

static bool fits(struct twin *twin, struct ps_gang gang)
{
    struct ps_booking *booking = run_trial(twin->run, twin->cluster, &gang);
    if (booking)
        ps_release(twin->cluster, booking);
    return booking != NULL;
}

/* ---- Victims ----------------------------------------------------------------------------- */

static bool may_take(struct twin *twin, uint32_t victim)
{
    uint32_t own = run_leaf(twin->run, twin->job), other = run_leaf(twin->run, victim);
    if (twin->step == PREEMPT)
        return own == other &&
               run_job(twin->run, victim)->priority < run_job(twin->run, twin->job)->priority;
    return twin->step == CONSOLIDATE ||
           (own != other &&
            shares_may_reclaim(&twin->shares, own, charge_of(twin, twin->job), other));
}

/* From the queue furthest over its fair share, the lowest priority and latest arrival first. */
static struct running_ids victims_in_order(struct twin *twin)
{
    struct running_ids order = {0};
    bool listed[TWIN_JOBS] = {0};
    int64_t gone[TWIN_JOBS] = {0};
    for (;;) {
        uint32_t best = JOB_NONE, best_leaf = 0;
        int64_t most = INT64_MIN;
        for (uint32_t running_id = 0; running_id < run_running_id_count(twin->run); running_id++) {
            uint32_t job = run_running(twin->run, running_id) ? job_in(twin, running_id) : JOB_NONE;
            if (job == JOB_NONE || listed[running_id] || !is_preemptible(twin, job) ||
                !may_take(twin, job))
                continue;
            uint32_t leaf = run_leaf(twin->run, job);
            const struct share *queue = &twin->shares.queues[leaf];
            int64_t excess = queue->allocated - queue->fair - gone[leaf];
            if (excess > most || (excess == most && leaf > best_leaf) ||
                (excess == most && leaf == best_leaf &&
                 priority_rank(twin->run, job) > priority_rank(twin->run, job_in(twin, best)))) {
                best = running_id;
                best_leaf = leaf;
                most = excess;
            }
        }
        if (best == JOB_NONE)
            return order;
        listed[best] = true;
        gone[best_leaf] += charge_of(twin, job_in(twin, best));
        order.of[order.count++] = best;
    }
}

static struct running_ids keep_movable(struct twin *twin, struct running_ids victims)
{
    struct running_ids movable = {0};
    for (size_t i = 0; i < victims.count && i < MAX_MOVED; i++) {
        struct ps_gang one = {.member = run_gang(twin->run, job_in(twin, victims.of[i])).member,
                              .count = 1};
        if (fits(twin, one))
            movable.of[movable.count++] = victims.of[i];
    }
    return movable;
}

static bool lift(struct twin *twin, uint32_t running_id)
{
    count_use(twin);
    if (twin->is_lifted[running_id] || !twin->marked[running_id] ||
        !may_take(twin, job_in(twin, running_id)))
        return false;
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
    twin->is_lifted[running_id] = false;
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

static bool find_places(struct twin *twin, struct ps_booking **places)
{
    struct running_ids *lifted = &twin->lifted;
    for (size_t i = 0; i < lifted->count; i++) {
        for (size_t other = i + 1; other < lifted->count; other++) {
            uint32_t running_id = lifted->of[other];
            if (charge_of(twin, job_in(twin, running_id)) >
                charge_of(twin, job_in(twin, lifted->of[i]))) {
                lifted->of[other] = lifted->of[i];
                lifted->of[i] = running_id;
            }
        }
        struct ps_gang gang = run_gang(twin->run, job_in(twin, lifted->of[i]));
        places[i] = run_trial(twin->run, twin->cluster, &gang);
        if (places[i])
            continue;
        while (i-- > 0)
            ps_release(twin->cluster, places[i]);
        return false;
    }
    return true;
}

static bool conclude(struct twin *twin, struct ps_booking *booking)
{
    struct ps_booking *places[TWIN_JOBS] = {0};
    for (size_t i = twin->lifted.count; i-- > 0;)
        put_back(twin, i);
    count_use(twin);
    if ((twin->step == CONSOLIDATE && !find_places(twin, places)) ||
        (twin->step == RECLAIM &&
         !shares_stay_ordered(&twin->shares, run_leaf(twin->run, twin->job),
                              charge_of(twin, twin->job)))) {
        ps_release(twin->cluster, booking);
        put_back_after(twin, 0);
        return false;
    }
    twin->evicting = true;
    for (size_t i = 0; i < twin->lifted.count; i++) {
        twin->is_lifted[twin->lifted.of[i]] = false;
        if (places[i])
            run_move(twin->run, twin->lifted.of[i], places[i]);
        else
            run_preempt(twin->run, twin->lifted.of[i]);
    }
    twin->lifted.count = 0;
    run_start(twin->run, twin->job, booking);
    twin->evicting = false;
    twin->evicted_others_in[twin->job] = twin->epoch;
    return true;
}

static bool evict_for(struct twin *twin, uint32_t job)
{
    struct ps_gang gang = run_gang(twin->run, job);
    twin->job = job;
    memset(twin->marked, 0, sizeof twin->marked);
    struct running_ids victims = victims_in_order(twin);
    victims = twin->step == CONSOLIDATE ? keep_movable(twin, victims) : victims;
    for (size_t i = 0; i < victims.count; i++) {
        size_t count = 0;
        const struct ps_hold *holds =
            ps_booking_holds(run_running(twin->run, victims.of[i])->booking, &count);
        struct ps_booking *booking = NULL;
        twin->marked[victims.of[i]] = true;
        for (size_t h = 0; !booking && h < count; h++)
            if ((h == 0 || holds[h].node != holds[h - 1].node) &&
                gain_room(twin, victims.of[i], holds[h].node))
                booking = run_trial(twin->run, twin->cluster, &gang);
        if (booking && conclude(twin, booking))
            return true;
    }
    put_back_after(twin, 0);
    return false;
}

/* ---- The cycle --------------------------------------------------------------------------- */

static bool qualifies(struct twin *twin, uint32_t job)
{
    const struct share *queue = &twin->shares.queues[run_leaf(twin->run, job)];
    if (!twin->waits[job] || twin->passed_over[job] || !within_quota(twin, job, false))
        return false;
    if (twin->step == ALLOCATE)
        return true;
    return twin->evicted_others_in[job] != twin->epoch &&
           (twin->step != CONSOLIDATE || is_preemptible(twin, job)) &&
           (twin->step != RECLAIM || queue->allocated + charge_of(twin, job) <= queue->fair);
}

/* The first job of the queue, or of the child that it serves first. */
static uint32_t next_of(struct twin *twin, uint32_t id)
{
    const struct share *queue = &twin->shares.queues[id];
    uint32_t best = JOB_NONE, best_child = 0;
    for (uint32_t job = 0; job < TWIN_JOBS; job++)
        if (twin->waits[job] && run_leaf(twin->run, job) == id && qualifies(twin, job) &&
            (best == JOB_NONE || priority_rank(twin->run, job) < priority_rank(twin->run, best)))
            best = job;
    for (uint32_t i = 0; i < queue->child_count; i++) {
        uint32_t child = queue->children[i], job = next_of(twin, child);
        if (job != JOB_NONE &&
            (best == JOB_NONE || shares_before(&twin->shares, child, charge_of(twin, job),
                                               best_child, charge_of(twin, best)))) {
            best = job;
            best_child = child;
        }
    }
    return best;
}

/* Says whether it evicted. */
static bool take_step(struct twin *twin, enum step step)
{
    twin->step = step;
    memset(twin->passed_over, 0, sizeof twin->passed_over);
    for (;;) {
        count_use(twin);
        uint32_t job = next_of(twin, twin->shares.root);
        if (job == JOB_NONE)
            return false;
        twin->passed_over[job] = true;
        if (step == ALLOCATE)
            run_try(twin->run, job);
        else if (evict_for(twin, job))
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
        shares_divide(&twin->shares, ps_cluster_totals(twin->cluster)->capacity);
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
    shares_init(&twin->shares, run_inputs(run)->queues, 0);
    run_listen(run, &listener, twin);
    return true;
}

static const struct model plain_fair = {
    .state_size = sizeof(struct twin), .begin = begin, .release = destroy};

/* ---- Seeded cases ------------------------------------------------------------------------ */

/* Which job a queue is weighed by, when some of its jobs cannot start, is left to the index. So
 * either there is one queue, or all jobs of a branch of the tree cost the same. */
static struct world *seeded_world(uint64_t seed, bool one_queue)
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
        world->queues.queues[i].quota = random_below(&random, 12) * PS_GPU;
        world->queues.queues[i].weight_milli = 1000 * (1 + (int)random_below(&random, 3));
    }
    int64_t now_ms = 0;
    for (int i = 0; i < TWIN_JOBS; i++) {
        uint32_t queue = one_queue ? 1 : 1 + random_below(&random, 3);
        uint32_t gpus = one_queue ? 1 + random_below(&random, 4) : sizes[queue == 3];
        now_ms += SECONDS(random_below(&random, 8));
        struct job *job =
            world_job(world, now_ms, SECONDS(1 + random_below(&random, 90)), whole((int)gpus));
        job->queue = queue;
        job->priority = 25 * (1 + (int32_t)random_below(&random, 4));
        job->flags = job->priority < FIRST_GUARANTEED_PRIORITY ? JOB_PREEMPTIBLE : 0;
    }
    world->settings.queue = "fair";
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

static void expect_the_twins_schedule(bool one_queue)
{
    const char *asked = getenv("PACKSIM_SEEDS");
    double preemptions = 0, moves = 0;
    for (uint64_t seed = 1; seed <= (asked ? strtoull(asked, NULL, 10) : 20); seed++) {
        struct world *world = seeded_world(seed, one_queue);
        uint64_t digest = schedule_digest(world);
        preemptions += world_metric(world, "evictions.preemptions");
        moves += world_metric(world, "evictions.moves");
        world->scheduler = &plain_fair;
        if (schedule_digest(world) != digest)
            fail_msg("seed %llu differs", (unsigned long long)seed);
        world_free(world);
    }
    assert_true(preemptions > 100 && moves > 0);
}

static void one_queue_of_all_sizes_equals_the_twin(void **state)
{
    (void)state;
    expect_the_twins_schedule(true);
}

static void a_tree_of_queues_equals_the_twin(void **state)
{
    (void)state;
    expect_the_twins_schedule(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_queue_of_all_sizes_equals_the_twin),
        cmocka_unit_test(a_tree_of_queues_equals_the_twin),
    };
    return RUN_TESTS(tests);
}
