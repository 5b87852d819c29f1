#include "support/world.h"

#include "base/random.h"

enum { A = 1, B = 2, TRAIN = 50, BUILD_PREEMPTIBLE = 75, BUILD = 100 };

/* Queues A and B, with these quotas and no limit. */
static struct world *fair_world(int nodes, int gpus, int a_quota, int b_quota)
{
    struct world *world = world_new();
    world->settings.queue = "fair";
    world_nodes(world, nodes, &world_plain, gpus, NULL);
    world_queue(world, "a", QUEUE_ROOT, -1);
    world_queue(world, "b", QUEUE_ROOT, -1);
    world->queues.queues[0].quota[QUEUE_GPUS] = a_quota * PS_GPU;
    world->queues.queues[1].quota[QUEUE_GPUS] = b_quota * PS_GPU;
    return world;
}

/* It runs for 100 seconds. */
static struct job *add(struct world *world, int arrival_s, uint32_t queue, int32_t priority,
                       struct ps_request request)
{
    struct job *job = world_job(world, SECONDS(arrival_s), SECONDS(100), request);
    job->queue = queue;
    job->priority = priority;
    job->flags = priority < BUILD ? JOB_PREEMPTIBLE : 0;
    return job;
}

static void add_many(struct world *world, int count, int arrival_s, uint32_t queue)
{
    while (count--)
        add(world, arrival_s, queue, TRAIN, whole(1));
}

static void expect_ends(struct world *world, const int *ends_s, size_t count)
{
    world_run(world);
    assert_int_equal(world->workload.count, count);
    for (size_t i = 0; i < count; i++)
        assert_end(world, i, ends_s[i] < 0 ? TIME_NONE : SECONDS(ends_s[i]));
}

#define ENDS(...)                                                                                  \
    expect_ends(world, (const int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__} / sizeof(int))

static void weights_divide_an_idle_cluster(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 4, 0, 0);
    world->queues.queues[1].weight_milli[QUEUE_GPUS] = 3000;
    add_many(world, 4, 0, A);
    add_many(world, 4, 0, B);
    ENDS(100, 200, 200, 200, 100, 100, 100, 200);
    assert_metric(world, "jobs.preempted", 0);
    world_free(world);
}

static void reclaim_takes_the_newest_and_stops_at_the_fair_share(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 4, 2, 2);
    add_many(world, 4, 0, A);
    add_many(world, 3, 10, B);
    ENDS(100, 100, 200, 200, 110, 110, 210);
    assert_metric(world, "jobs.preempted", 2);
    assert_metric(world, "gpu_hours.lost", 20 / 3600.0);

    world->settings.checkpoint_ms = SECONDS(4);
    ENDS(100, 100, 192, 192, 110, 110, 210);
    world->settings.checkpoint_ms = 0;
    world->settings.rules.reclaim_min_runtime_ms = SECONDS(30);
    ENDS(100, 100, 200, 200, 130, 130, 230);
    world_free(world);
}

static void a_claim_past_the_fair_share_waits(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 4, 2, 2);
    add_many(world, 4, 0, A);
    add(world, 10, B, TRAIN, whole(3));
    ENDS(100, 100, 100, 100, 200);
    world_free(world);
}

static void a_gang_goes_whole_and_victims_come_from_one_node(void **state)
{
    (void)state;
    struct world *world = fair_world(2, 2, 2, 2);
    add(world, 0, A, TRAIN, whole(2))->replicas = 2;
    add(world, 10, B, BUILD, whole(1));
    ENDS(210, 110);
    world_free(world);

    world = fair_world(2, 2, 2, 2);
    world->settings.policy = ps_policy_find("spread");
    add_many(world, 4, 0, A); /* on nodes 0, 1, 0, 1 */
    add(world, 10, B, TRAIN, whole(2));
    ENDS(100, 200, 100, 200, 110);
    world_free(world);
}

static void guaranteed_work_stays_within_quota(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 8, 2, 0);
    add(world, 0, A, BUILD, whole(2));
    add(world, 1, A, BUILD, whole(1));
    add(world, 2, A, BUILD, whole(3));
    add(world, 3, A, BUILD, whole(3))->flags = JOB_PREEMPTIBLE;
    add(world, 4, B, BUILD, whole(0));
    add(world, 5, 0, TRAIN, whole(1));
    ENDS(100, 200, -1, 103, 104, -1);
    assert_metric(world, "nofit.by_reason.quota_exceeded", 3);
    assert_metric(world, "refusals.NonPreemptibleOverQuota", 1);
    assert_metric(world, "refusals.QueueDoesNotExist", 1);
    world_free(world);
}

static void preemption_needs_the_same_queue_and_a_lower_priority(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 3, 2, 1);
    add(world, 0, B, TRAIN - 1, whole(1));
    add(world, 0, A, BUILD, whole(1));
    add(world, 0, A, TRAIN, whole(1));
    add(world, 5, A, TRAIN, whole(1));
    add(world, 10, A, BUILD_PREEMPTIBLE, whole(1));
    ENDS(100, 100, 200, 200, 110);
    world->settings.rules.preempt_min_runtime_ms = SECONDS(60);
    ENDS(100, 100, 200, 200, 160);
    world_free(world);
}

/* 2,000 MiB is no whole number of shares, so what is held and what is free add up to less than 1.
 */
static void a_whole_request_evicts_a_share_that_was_rounded(void **state)
{
    (void)state;
    for (uint32_t queue = A; queue <= B; queue++) {
        struct world *world = fair_world(1, 1, 0, 1);
        add(world, 0, A, TRAIN, gpu_memory(2000));
        add(world, 10, queue, BUILD_PREEMPTIBLE, whole(1));
        ENDS(210, 110);
        world_free(world);
    }
}

static void preemption_makes_room_under_a_limit(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 8, 0, 0);
    world->queues.queues[0].limit[QUEUE_GPUS] = 3 * PS_GPU;
    add_many(world, 3, 0, A);
    add(world, 10, A, BUILD_PREEMPTIBLE, whole(2));
    ENDS(100, 200, 210, 110);
    world_free(world);
}

/* The small job goes first, to the small node, and leaves the large one too little of the parent's
 * limit or quota. When it ends, the large one starts on the node that was free all along. */
static void a_job_starts_when_a_sibling_gives_back_the_parents_room(void **state)
{
    (void)state;
    for (int by_quota = 0; by_quota < 2; by_quota++) {
        struct world *world = fair_world(1, 1, 4, 4);
        world_nodes(world, 1, &world_plain, 4, NULL);
        world_queue(world, "parent", QUEUE_ROOT, by_quota ? -1 : 4);
        world->queues.queues[0].parent = world->queues.queues[1].parent = 2;
        world->queues.queues[2].quota[QUEUE_GPUS] = 4 * PS_GPU;
        world->settings.rules.no_consolidation = true;
        add(world, 0, A, by_quota ? BUILD : TRAIN, whole(4));
        add(world, 0, B, by_quota ? BUILD : TRAIN, whole(1));
        ENDS(200, 100);
        world_free(world);
    }
}

static void consolidation_moves_a_job_only_if_it_finds_a_place(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 2, 2, 0);
    add(world, 0, A, TRAIN, fraction(0.5));
    add(world, 0, A, TRAIN, fraction(0.5))->duration_ms = SECONDS(5);
    add(world, 0, A, TRAIN, fraction(0.5));
    struct job *last = add(world, 10, A, TRAIN, whole(1));
    ENDS(100, 5, 110, 110);
    assert_metric(world, "jobs.preempted", 0);

    world->settings.rules.no_consolidation = true;
    ENDS(100, 5, 100, 200);
    world->settings.rules.no_consolidation = false;
    last->flags = 0;
    ENDS(100, 5, 100, 200);
    last->flags = JOB_PREEMPTIBLE;
    last[-1].request = fraction(0.6);
    last->request = fraction(0.8);
    ENDS(100, 5, 100, 200);
    world_free(world);
}

static void without_a_tree_only_priority_evicts(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 2, 0, 0);
    world->queues.count = 0;
    add_many(world, 2, 0, A);
    add(world, 10, B, BUILD, whole(1));
    add(world, 20, A, BUILD, whole(1));
    ENDS(100, 220, 200, 120);
    world_free(world);
}

static void quota_is_charged_in_hundredths(void **state)
{
    (void)state;
    struct world *world = fair_world(1, 1, 0, 0);
    world->queues.queues[0].quota[QUEUE_GPUS] = PS_GPU / 4;
    add(world, 0, A, BUILD, gpu_memory(2000)); /* 0.122 of 16 GiB, charged as 0.13 */
    add(world, 0, A, BUILD, gpu_memory(2000));
    ENDS(100, 100);
    world->settings.rules.quota_in_hundredths = true;
    ENDS(100, 200);
    world_free(world);
}

/* ---- On any fleet, an auditor of every instant --------------------------------------------- */

struct audit {
    bool *waits, *evicted;
    struct run *run;
};

static int64_t guaranteed_in(struct run *run, uint32_t queue)
{
    int64_t used = 0;
    for (uint32_t running_id = 0; running_id < run_running_id_count(run); running_id++) {
        const struct running_job *running = run_running(run, running_id);
        if (!running || run_job(run, running->job)->flags & JOB_PREEMPTIBLE)
            continue;
        uint32_t leaf = run_leaf(run, running->job);
        if (leaf == queue || run_inputs(run)->queues->queues[leaf].parent == queue)
            used += run_held_charge(run, running).of[QUEUE_GPUS];
    }
    return used;
}

static bool within_quota(struct run *run, uint32_t job)
{
    const struct queue_spec *queues = run_inputs(run)->queues->queues;
    struct ps_gang gang = run_gang(run, job);
    bool within = true;
    for (uint32_t q = run_leaf(run, job); q != QUEUE_ROOT; q = queues[q].parent)
        within &= guaranteed_in(run, q) + run_charge(run, &gang).of[QUEUE_GPUS] <=
                  queues[q].quota[QUEUE_GPUS];
    return within || run_job(run, job)->flags & JOB_PREEMPTIBLE;
}

/* Would it fit if every job were gone that it may preempt? */
static bool could_preempt(struct run *run, uint32_t job)
{
    struct ps_cluster *then = run_new_cluster(run);
    struct ps_gang gang = run_gang(run, job);
    for (uint32_t node = 0; node < ps_fleet_size(run_fleet(run))->nodes; node++)
        ps_set_open(then, node, ps_cluster_node(run_cluster(run), node)->open);
    for (uint32_t running_id = 0; running_id < run_running_id_count(run); running_id++) {
        const struct running_job *running = run_running(run, running_id);
        const struct job *other = running ? run_job(run, running->job) : NULL;
        if (other &&
            (!(other->flags & JOB_PREEMPTIBLE) || other->queue != run_job(run, job)->queue ||
             other->priority >= run_job(run, job)->priority ||
             run_now(run) < running->start_ms + run_settings(run)->rules.preempt_min_runtime_ms))
            assert_non_null(ps_place_copy(then, running->booking));
    }
    bool fits = run_within_limits(run, run_leaf(run, job), run_charge(run, &gang)) &&
                gang.count + gang.rest_count == 1 && run_trial(run, then, &gang);
    ps_cluster_free(then);
    return fits;
}

static void audit_destroy(void *state)
{
    struct audit *audit = state;
    free(audit->waits);
    free(audit->evicted);
}

static void audit_enqueue(void *state, uint32_t job)
{
    struct audit *audit = state;
    audit->waits[job] = true;
}

static void audit_started(void *state, const struct job_change *start)
{
    struct audit *audit = state;
    const struct running_job *running = start->running;
    struct ps_gang gang = run_gang(audit->run, running->job);
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);

    assert_int_equal(holds[count - 1].member + 1, gang.count + gang.rest_count);
    audit->waits[running->job] = false;
}

static void audit_stopped(void *state, const struct job_change *stop)
{
    struct audit *audit = state;
    bool by_scheduler = stop->cause == STOP_PREEMPTED || stop->cause == STOP_MOVED;
    assert_true(!by_scheduler || run_job(audit->run, stop->running->job)->flags & JOB_PREEMPTIBLE);
    audit->evicted[stop->running->job] |= stop->cause == STOP_PREEMPTED;
}

static void audit_schedule(void *state)
{
    struct audit *audit = state;
    struct run *run = audit->run;
    const struct queue_tree *tree = run_inputs(run)->queues;
    int64_t allocated = 0;

    for (uint32_t q = 0; q < tree->count; q++) {
        assert_true(tree->queues[q].limit[QUEUE_GPUS] < 0 ||
                    run_queue_used(run, q).of[QUEUE_GPUS] <= tree->queues[q].limit[QUEUE_GPUS]);
        assert_true(guaranteed_in(run, q) <= tree->queues[q].quota[QUEUE_GPUS]);
    }
    for (uint32_t running_id = 0; running_id < run_running_id_count(run); running_id++) {
        size_t count = 0;
        const struct running_job *running = run_running(run, running_id);
        const struct ps_hold *holds = running ? ps_booking_holds(running->booking, &count) : NULL;
        while (count--)
            allocated += holds[count].allocated;
    }
    assert_near((double)allocated, (double)ps_cluster_totals(run_cluster(run))->allocated, 1000);
    for (uint32_t job = 0; job < run_view(run)->arrivals.count; job++) {
        struct ps_booking *booking = NULL;
        if (!audit->waits[job] || run_job(run, job)->replicas > 1 || !within_quota(run, job))
            continue;
        assert_true(run_book(run, job, &booking) == ATTEMPT_WAITS);
        assert_true(audit->evicted[job] || !could_preempt(run, job));
    }
}

static bool audit_begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {.queued = audit_enqueue,
                                             .started = audit_started,
                                             .stopped = audit_stopped,
                                             .schedule = audit_schedule};
    uint32_t jobs = run_view(run)->arrivals.count;
    *(struct audit *)state =
        (struct audit){.run = run, .waits = allocate(jobs, 1), .evicted = allocate(jobs, 1)};
    run_listen(run, &listener, state);
    return true;
}

static struct world *contested(uint64_t seed)
{
    struct world *world = world_new();
    struct random random = random_stream(seed, "fair");
    world_randomise(world, seed, 150, seed % 4 == 0);
    for (size_t i = 0; i < world->queues.count; i++) {
        world->queues.queues[i].quota[QUEUE_GPUS] = random_below(&random, 7) * PS_GPU;
        world->queues.queues[i].weight_milli[QUEUE_GPUS] = random_below(&random, 4) * 1000;
        world->queues.queues[i].priority = (int32_t)random_below(&random, 2);
    }
    for (struct job *job = world->workload.jobs; job < world->workload.jobs + 150; job++) {
        job->priority = 25 * (int32_t)random_below(&random, 5);
        job->flags &= job->priority < BUILD ? UINT32_MAX : ~(uint32_t)JOB_PREEMPTIBLE;
        job->duration_ms = seed % 5 ? job->duration_ms : TIME_ENDLESS;
    }
    world->settings.rules =
        (struct scheduler_rules){.quota_in_hundredths = seed % 2,
                                 .preempt_min_runtime_ms = seed % 7 < 2 ? 9000 : 0,
                                 .reclaim_min_runtime_ms = seed % 7 == 1 ? 5000 : 0};
    world->settings.policy = ps_policy_at(seed % ps_policy_count());
    return world;
}

/* Every run ends, and world_run checks its ledger. */
static void limits_quotas_and_gangs_hold_through_evictions(void **state)
{
    (void)state;
    static const struct model audited = {
        .state_size = sizeof(struct audit), .begin = audit_begin, .release = audit_destroy};
    const char *asked = getenv("PACKSIM_SEEDS");
    double preempted = 0;
    for (uint64_t seed = 1; seed <= (asked ? strtoull(asked, NULL, 10) : 40); seed++) {
        struct world *world = contested(seed);
        world->settings.queue = "fair";
        world->model = &audited;
        world_run(world);
        uint64_t digest = world_digest(world);
        preempted += world_metric(world, "jobs.preempted");
        if (seed % 5)
            assert_metric(world, "jobs.waiting", 0);
        world->settings.search = PS_SEARCH_SCAN;
        world_run(world);
        if (world_digest(world) != digest)
            fail_msg("seed %llu differs under the scan", (unsigned long long)seed);
        world_free(world);
    }
    assert_true(preempted > 100);
}

static double effort_per_job(const char *queue, int jobs)
{
    struct world *world = fair_world(4, 4, 4, 4);
    struct random random = random_stream(1, "overload");
    for (size_t i = 0; i < world->cluster.count; i++)
        world->cluster.nodes[i].cpu_milli = 32000;
    for (int i = 0; i < jobs; i++) {
        struct ps_request request = i % 3 ? gpu_memory(500 + (int)random_below(&random, 15000))
                                          : whole(1 << random_below(&random, 3));
        request.cpu_milli = (int32_t)random_below(&random, 8000);
        struct job *job = add(world, i, A + i % 2, i % 5 ? TRAIN : BUILD_PREEMPTIBLE, request);
        job->duration_ms = 1 + random_below(&random, 80000);
        job->replicas = i % 11 ? 1 : 2;
    }
    world->settings.queue = queue;
    world->settings.keep = 0;
    world_run(world);
    assert_true(world_metric(world, "queue_length.max") > jobs / 5.0);
    double effort = world_metric(world, "work.queue_steps") + world_metric(world, "work.decisions");
    world_free(world);
    return effort / jobs;
}

static void a_long_queue_is_not_rescanned(void **state)
{
    (void)state;
    assert_true(effort_per_job("fair", 10000) < 2 * effort_per_job("fair", 1000));
    assert_true(effort_per_job("easy", 10000) < 2 * effort_per_job("easy", 1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_divide_an_idle_cluster),
        cmocka_unit_test(reclaim_takes_the_newest_and_stops_at_the_fair_share),
        cmocka_unit_test(a_claim_past_the_fair_share_waits),
        cmocka_unit_test(a_gang_goes_whole_and_victims_come_from_one_node),
        cmocka_unit_test(guaranteed_work_stays_within_quota),
        cmocka_unit_test(preemption_needs_the_same_queue_and_a_lower_priority),
        cmocka_unit_test(a_whole_request_evicts_a_share_that_was_rounded),
        cmocka_unit_test(preemption_makes_room_under_a_limit),
        cmocka_unit_test(a_job_starts_when_a_sibling_gives_back_the_parents_room),
        cmocka_unit_test(consolidation_moves_a_job_only_if_it_finds_a_place),
        cmocka_unit_test(without_a_tree_only_priority_evicts),
        cmocka_unit_test(quota_is_charged_in_hundredths),
        cmocka_unit_test(limits_quotas_and_gangs_hold_through_evictions),
        cmocka_unit_test(a_long_queue_is_not_rescanned),
    };
    return RUN_TESTS(tests);
}
