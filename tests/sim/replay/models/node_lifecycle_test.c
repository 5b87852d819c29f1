/* Faults, drains and joins; and what eviction costs a job. */
#include "support/world.h"

static struct world *with_nodes(int count)
{
    struct world *world = world_new();
    world_nodes(world, count, &world_plain, 2, "fractional");
    return world;
}

static void a_fault_loses_the_work_since_the_last_checkpoint(void **state)
{
    (void)state;
    struct world *world = with_nodes(2);
    world_job(world, 0, HOURS(10), whole(2))->replicas = 2;
    world_event(world, HOURS(7), "n1", CHANGE_UP);
    world_event(world, HOURS(5), "n1", CHANGE_DOWN);
    world_run(world);
    assert_start(world, 0, 0);
    assert_end(world, 0, HOURS(17));
    assert_int_equal(world->result.placement_count, 8);
    assert_metric(world, "gpu_hours.lost", 20);
    assert_metric(world, "gpu_hours.offline", 4);
    assert_metric(world, "evictions.by_faults", 1);
    assert_metric(world, "jobs.preempted", 0);
    assert_metric(world, "faults.node_days_down", 2.0 / 24);

    world->settings.checkpoint_ms = HOURS(2);
    world_run(world);
    assert_end(world, 0, HOURS(13));
    assert_metric(world, "gpu_hours.lost", 4);
    world->workload.jobs[0].detail =
        workload_detail(&world->workload, &(struct job_detail){.checkpoint_ms = HOURS(3)});
    world_run(world);
    assert_end(world, 0, HOURS(14));

    world->settings.queue = "none";
    world_run(world);
    assert_metric(world, "jobs.rejected", 1);
    assert_int_equal(world->result.last_event_ms, HOURS(7));
    world_free(world);
}

static void a_job_that_ends_at_the_instant_of_a_fault_is_done(void **state)
{
    (void)state;
    struct world *world = with_nodes(1);
    world_job(world, 0, 10, whole(1));
    world_job(world, 0, 99, whole(1));
    world_job(world, 10, 10, whole(1));
    world_event(world, 10, "n0", CHANGE_DOWN);
    world_run(world);
    assert_end(world, 0, 10);
    assert_start(world, 1, 0);
    assert_start(world, 2, TIME_NONE);
    assert_metric(world, "jobs.waiting", 2);
    assert_int_equal(world->result.last_event_ms, 10);
    world_free(world);
}

static void draining_keeps_jobs_and_joining_adds_room(void **state)
{
    (void)state;
    struct world *world = with_nodes(3);
    world->cluster.facts[1].joins_later = true;
    world->cluster.facts[1].joins_ms = HOURS(3);
    world_event(world, -5, "n2", CHANGE_DOWN);
    world_event(world, HOURS(1), "n0", CHANGE_DRAIN);
    world_job(world, 0, HOURS(4), whole(1));
    world_job(world, HOURS(2), HOURS(1), whole(1));
    world_run(world);
    assert_end(world, 0, HOURS(4));
    assert_start(world, 1, HOURS(3));
    assert_metric(world, "gpu_hours.offline", 3 + 6 + 8);
    assert_metric(world, "faults.node_days_down", 4.0 / 24);
    assert_contains(world_notice(world, "EarlyEvents"), "1 of the 2");

    world_event(world, 5, "m1", CHANGE_UP);
    assert_true(!world_try(world));
    assert_contains(world->error.message, "events.csv:4: node: the cluster has no node \"m1\"");
    world_free(world);
}

static void the_faults_of_a_trace_may_overlap(void **state)
{
    (void)state;
    struct world *world = with_nodes(2);
    world->events.foreign = true;
    world_job(world, HOURS(1000), 1, whole(1));
    for (int node = 0; node < 3; node++) {
        const char *name = &"abc"[node];
        world_event(world, HOURS(24), name, CHANGE_DOWN);
        world_event(world, HOURS(48), name, CHANGE_DOWN);
        world_event(world, HOURS(72), name, CHANGE_UP);
        world_event(world, HOURS(96), name, CHANGE_UP);
    }
    world_run(world);
    assert_metric(world, "faults.count", 4);
    assert_metric(world, "faults.node_days_down", 6);
    assert_metric(world, "gpu_hours.offline", 6 * 24 * 2);
    assert_contains(world_notice(world, "FaultTrace"), "the others are left out");
    world_free(world);
}

static void seeded_faults_give_the_availability_of_their_rates(void **state)
{
    (void)state;
    struct world *world = with_nodes(50);
    world_job(world, 0, TIME_ENDLESS, whole(1));
    world_job(world, HOURS(20000), 1, whole(1));
    world->settings.mean_up_ms = HOURS(90);
    world->settings.mean_repair_ms = HOURS(10);
    world_run(world);
    double faults = world_metric(world, "faults.count");
    assert_near(faults, 10000, 400);
    assert_near(world_metric(world, "gpu_hours.offline") /
                    world_metric(world, "gpu_hours.capacity"),
                0.1, 0.006);
    world->settings.policy = ps_policy_find("random");
    world_run(world);
    assert_metric(world, "faults.count", faults);

    world->settings.mean_up_ms = world->settings.mean_repair_ms = 1;
    assert_true(!world_try(world));
    assert_contains(world->error.message, "check their units");
    world_free(world);
}

static void seeded_faults_never_keep_a_run_going(void **state)
{
    (void)state;
    struct world *world = with_nodes(3);
    world_job(world, 0, HOURS(100), whole(2))->replicas = 3;
    world->settings.mean_up_ms = world->settings.mean_repair_ms = HOURS(1);
    world_run(world);
    assert_metric(world, "faults.abandoned_jobs", 1);
    assert_metric(world, "jobs.waiting", 1);
    assert_non_null(world_notice(world, "JobsAbandoned"));

    world->settings.checkpoint_ms = SECONDS(60);
    world->settings.slowdown = true;
    world_run(world);
    assert_metric(world, "jobs.finished", 1);
    assert_metric(world, "gpu_hours.allocated", 600 + world_metric(world, "gpu_hours.lost"));
    world_free(world);
}

/* Moves the job of running id 0 if there is other room, and else preempts it. */
static void unseat(void *state, uint32_t job)
{
    struct run *run = state;
    assert_int_equal(run_running_id_count(run), 1);
    assert_int_equal(run_running(run, 0)->expected_end_ms, HOURS(9));
    struct ps_gang gang = run_gang(run, job);
    struct ps_booking *elsewhere = run_trial(run, run_cluster(run), &gang);
    if (elsewhere)
        run_move(run, 0, elsewhere);
    else
        run_preempt(run, 0);
}

static bool unseat_after_an_hour(void *state, struct run *run, struct error *err)
{
    run_set_timer(run, HOURS(1), (struct timer){unseat, run, 0, EVENT_TIMER, HOLDS_ALWAYS});
    return true;
}

static void preemptions_and_moves_are_counted(void **state)
{
    (void)state;
    static const struct model unseating = {.begin = unseat_after_an_hour};
    for (int nodes = 1; nodes <= 2; nodes++) {
        struct world *world = with_nodes(nodes);
        struct job_detail detail = {.time_limit_ms = HOURS(9), .checkpoint_ms = HOURS(0.75)};
        world_job(world, 0, HOURS(2), whole(2))->detail =
            workload_detail(&world->workload, &detail);
        world_job(world, 0, HOURS(1), whole(2))->replicas = (uint32_t)nodes;
        world->settings.queue = "fifo";
        world->model = &unseating;
        world_run(world);
        assert_end(world, 0, HOURS(2.25));
        assert_metric(world, "gpu_hours.lost", 0.5);
        assert_metric(world, "jobs.preempted", nodes == 1);
        assert_metric(world, "evictions.preemptions", nodes == 1);
        assert_metric(world, "evictions.moves", nodes == 2);
        world_free(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_loses_the_work_since_the_last_checkpoint),
        cmocka_unit_test(a_job_that_ends_at_the_instant_of_a_fault_is_done),
        cmocka_unit_test(draining_keeps_jobs_and_joining_adds_room),
        cmocka_unit_test(the_faults_of_a_trace_may_overlap),
        cmocka_unit_test(seeded_faults_give_the_availability_of_their_rates),
        cmocka_unit_test(seeded_faults_never_keep_a_run_going),
        cmocka_unit_test(preemptions_and_moves_are_counted),
    };
    return RUN_TESTS(tests);
}
