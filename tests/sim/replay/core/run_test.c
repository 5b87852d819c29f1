/* What the core offers to models: timers, listeners, jobs submitted at run time, and stepping. */
#include "support/world.h"

#include "replay/core/loop.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static struct buffer heard;
static struct run *current;

static void note(const char *what, uint32_t number)
{
    buffer_format(&heard, "%s%u@%d ", what, number, (int)(run_now(current) / 1000));
}

static void arrived(void *state, uint32_t job)
{
    note("arrive", job);
}
static void started(void *state, const struct job_change *start)
{
    note("start", start->running->job);
}
static void stopped(void *state, const struct job_change *stop)
{
    note("stop", stop->running->job);
}
static void node_changed(void *state, uint32_t node)
{
    note("node", node);
}
static void ring(void *state, uint32_t value)
{
    note("timer", value);
}

static event_id set(int seconds, void (*fire)(void *, uint32_t), uint32_t value,
                    enum timer_hold holds)
{
    return run_set_timer(current, SECONDS(seconds),
                         (struct timer){fire, NULL, value, EVENT_TIMER, holds});
}

static void (*script)(void);

static bool begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {
        .arrived = arrived, .started = started, .stopped = stopped, .node_changed = node_changed};
    current = run;
    buffer_release(&heard);
    run_listen(run, &listener, NULL);
    script();
    return true;
}

static struct world *scripted(int nodes, void (*given)(void))
{
    static const struct model model = {.begin = begin};
    struct world *world = world_new();
    world_nodes(world, nodes, &world_plain, 2, NULL);
    world->model = &model;
    script = given;
    return world;
}

static void ring_at_ten(void)
{
    set(10, ring, 7, HOLDS_NEVER);
    set(10, ring, 3, HOLDS_NEVER);
}

static void one_instant_has_ends_nodes_arrivals_timers_then_starts(void **state)
{
    struct world *world = scripted(2, ring_at_ten);
    world_job(world, 0, SECONDS(10), whole(1));
    world_job(world, SECONDS(4), SECONDS(6), whole(1));
    world_job(world, SECONDS(10), SECONDS(1), whole(2));
    world_event(world, SECONDS(10), "n1", CHANGE_DRAIN);
    world_run(world);
    assert_string_equal(heard.text, "arrive0@0 start0@0 arrive1@4 start1@4 stop0@10 stop1@10 "
                                    "node1@10 arrive2@10 timer7@10 timer3@10 start2@10 stop2@11 ");
    world_free(world);
}

static void set_three_and_cancel_one(void)
{
    event_id cancelled = set(90, ring, 1, HOLDS_ALWAYS);
    set(20, ring, 2, HOLDS_ALWAYS);
    run_cancel_timer(current, cancelled);
    set(15, ring, 3, HOLDS_WHILE_JOBS_WAIT);
    run_cancel_timer(current, cancelled); /* whose entry is now another timer's */
    set(30, ring, 4, HOLDS_WHILE_JOBS_WAIT);
    set(25, ring, 5, HOLDS_NEVER);
}

static void only_some_timers_keep_a_run_going(void **state)
{
    struct world *world = scripted(1, set_three_and_cancel_one);
    world_job(world, 0, TIME_ENDLESS, whole(2));
    world_run(world);
    assert_string_equal(heard.text, "arrive0@0 start0@0 timer3@15 timer2@20 ");
    world_job(world, 0, SECONDS(1), whole(2));
    world_run(world);
    assert_metric(world, "run_s.total", 30);
    world_free(world);
}

static void submit(void *state, uint32_t copies)
{
    while (copies--)
        run_submit(current, 0, SECONDS(2));
}

static void finish(void *state, uint32_t running_id)
{
    run_finish(current, running_id);
}

static void submit_then_finish(void)
{
    set(3, submit, 50, HOLDS_ALWAYS);
    set(5, finish, 0, HOLDS_ALWAYS);
}

/* Job 0 is ended at 5 s. The copies then take two seconds each, and job 1 comes after them. */
static void submitted_jobs_queue_in_order_of_arrival(void **state)
{
    for (size_t queue = 0; queue < queue_discipline_count(); queue++) {
        struct world *world = scripted(1, submit_then_finish);
        world->settings.queue = queue_discipline_name(queue);
        world_job(world, 0, HOURS(1), whole(2))->flags &= ~(uint32_t)JOB_PREEMPTIBLE;
        world_job(world, SECONDS(4), SECONDS(2), whole(2));
        assert_true(world_try(world));
        assert_metric(world, "jobs.total", 52);
        assert_end(world, 0, SECONDS(5));
        assert_true(world->result.outcomes[51].redrawn && world->result.outcomes[51].job == 0);
        struct queue_traits traits = queue_traits_of(&world->settings);
        if (traits.keeps_jobs && !traits.holds_jobs) {
            assert_start(world, 51, SECONDS(5 + 49 * 2));
            assert_start(world, 1, SECONDS(5 + 50 * 2));
            assert_metric(world, "wait_s.max", 101);
        }
        world_free(world);
    }
}

static void nothing(void)
{
}

static void a_run_can_be_stepped(void **state)
{
    struct world *world = scripted(1, nothing);
    world_job(world, 0, SECONDS(5), whole(2));
    world_job(world, SECONDS(1), SECONDS(5), whole(2));
    world_run(world);
    struct result result = {.settings = world->result.settings};
    struct run *run = run_new(world->prepared, &result, &world->error);
    scheduler_listen(run, discipline_find("fifo", &world->error));
    run_begin(run, false);
    const int expected[][3] = {{0, 1, 0}, {1, 1, 1}, {5, 1, 0}, {10, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(run_step(run));
        assert_int_equal(run_now(run), SECONDS(expected[i][0]));
        assert_int_equal(run_view(run)->running, expected[i][1]);
        assert_int_equal(run_view(run)->waiting, expected[i][2]);
    }
    assert_false(run_step(run));
    run_free(run);
    world_free(world);
}

static void leak_booking(void *state, uint32_t job)
{
    struct ps_gang gang = run_gang(current, job);
    assert_non_null(run_trial(current, run_cluster(current), &gang));
}

static void leak_a_trial(void)
{
    set(1, leak_booking, 0, HOLDS_ALWAYS);
}
static void finish_twice(void)
{
    set(1, finish, 0, HOLDS_ALWAYS);
    set(1, finish, 0, HOLDS_ALWAYS);
}

static bool aborts(void (*given)(void), const char *tier)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGABRT, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setenv("PACKSIM_CHECK", tier, 1);
        close(STDERR_FILENO);
        struct world *world = scripted(1, given);
        world_job(world, 0, SECONDS(5), whole(1));
        _exit(!world_try(world));
    }
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

static void each_tier_of_invariants_catches_a_faulty_model(void **state)
{
    assert_false(aborts(nothing, "thorough"));
    assert_true(aborts(finish_twice, ""));
    assert_false(aborts(leak_a_trial, ""));
    assert_true(aborts(leak_a_trial, "thorough"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_instant_has_ends_nodes_arrivals_timers_then_starts),
        cmocka_unit_test(only_some_timers_keep_a_run_going),
        cmocka_unit_test(submitted_jobs_queue_in_order_of_arrival),
        cmocka_unit_test(a_run_can_be_stepped),
        cmocka_unit_test(each_tier_of_invariants_catches_a_faulty_model),
    };
    return RUN_TESTS(tests);
}
