/* Seeded small instances, against simulating every node counts in supply. */
#include "support/test.h"

#include "base/random.h"
#include "study/plan/search/purchase.h"

#include <stdio.h>

static const struct ps_profile profiles[] = {{"1g.10gb", 1, 1, 10000, 7, 0x7f},
                                             {"2g.20gb", 2, 2, 20000, 3, 0x15},
                                             {"3g.40gb", 3, 4, 40000, 2, 0x11},
                                             {"7g.80gb", 7, 8, 80000, 1, 0x01}};
static const struct ps_model card = {.name = "card", .profiles = profiles, .profile_count = 4};

#define PICK(random, ...)                                                                          \
    ((const int32_t[]){__VA_ARGS__})[random_below(random, sizeof((const int32_t[]){__VA_ARGS__}) / \
                                                              sizeof(int32_t))]

struct instance {
    struct cluster today, types;
    struct workload workload;
    struct offers offers;
    struct target targets[2];
    struct plan_case only_case;
    struct plan_problem problem;
};

static void add_node(struct cluster *cluster, const char *prefix, struct random *random)
{
    static const char *const sharings[] = {
        "fractional",      "fractional",     "fractional", "exclusive",
        "sliced",          "time-slicing:3", "mps:2",      "any",
        "mig:2x3g.40gb/2", "fractional",     "mig",        "mig:3g.40gb+2g.20gb+2x1g.10gb"};
    size_t specs = random_below(random, 6) == 0 ? 2 : 1;
    struct ps_device_spec *devices = arena_allocate(&cluster->arena, specs, sizeof *devices);
    for (size_t d = 0; d < specs; d++)
        devices[d] =
            (struct ps_device_spec){.model = &card,
                                    .sharing = sharings[random_below(random, COUNT_OF(sharings))],
                                    .count = PICK(random, 1, 2, 3, 4, 8),
                                    .memory_mib = 80000};
    struct ps_node_spec node = {.name =
                                    arena_format(&cluster->arena, "%s%zu", prefix, cluster->count),
                                .cpu_milli = PICK(random, PS_UNLIMITED, 16000, 48000),
                                .memory_mib = PICK(random, PS_UNLIMITED, 100000),
                                .devices = devices,
                                .device_spec_count = specs};
    struct node_facts facts = {.cost_per_hour =
                                   devices[0].count * 2 + random_below(random, 9) * 0.5,
                               .has_cost = true,
                               .has_max_count = true,
                               .max_count = 2 + random_below(random, 3)};
    assert_true(cluster_add(cluster, &node, &facts));
}

static void add_job(struct workload *workload, struct random *random)
{
    struct job job = job_default();
    struct ps_request *request = &job.request;
    request->gpus = (uint16_t)PICK(random, 0, 1, 1, 1, 1, 1, 2, 3);
    request->cpu_milli = PICK(random, 0, 1000, 5000, 9000);
    request->memory_mib = PICK(random, 0, 0, 20000, 55000);
    request->ask = request->gpus
                       ? (uint8_t)PICK(random, PS_ASK_WHOLE, PS_ASK_FRACTION, PS_ASK_MEMORY)
                       : PS_ASK_WHOLE;
    if (request->ask == PS_ASK_FRACTION)
        request->amount = PICK(random, 10000, 125000, 333333, 500000, 600000);
    if (request->ask == PS_ASK_MEMORY)
        request->amount = PICK(random, 900, 9000, 26667, 39000);
    if (request->ask != PS_ASK_WHOLE)
        request->compute_ppm = PICK(random, 0, 0, 400000);
    if (request->ask == PS_ASK_WHOLE && request->gpus > 1 && random_below(random, 2))
        job.flags |= JOB_MULTI_NODE;
    if (request->ask == PS_ASK_MEMORY && random_below(random, 24) == 0) {
        request->ask = PS_ASK_PROFILE;
        request->amount = (int32_t)keys_add_text(&workload->profiles, "3g.40gb");
        request->compute_ppm = 0;
    }
    job.priority = PICK(random, 50, 50, 70, 100);
    if (job.priority == 100)
        job.flags &= ~(uint32_t)JOB_PREEMPTIBLE;
    job.replicas = (uint32_t)PICK(random, 1, 1, 1, 1, 2);
    job.arrival_ms = 1000 * (int64_t)random_below(random, 40);
    job.duration_ms =
        random_below(random, 12) ? 1000 * (int64_t)random_below(random, 90) : TIME_ENDLESS;
    assert_true(workload_add(workload, &job, "job"));
}

static void make_instance(struct instance *instance, uint64_t seed)
{
    static const char *const targets[] = {"wait_s.max<=0",    "nofit.count<=0",  "nofit.count<=2",
                                          "jobs.rejected<=1", "wait_s.p95<=20",  "wait_s.p50<=1s",
                                          "wait_s.mean<=5",   "nofit.rate<=25%", "wait_s.max<30",
                                          "jobs.waited<=3"};
    static const char *const policies[] = {"best-fit", "best-fit", "first-fit", "spread", "random"};
    struct random random = random_stream(seed, "instance");
    struct error err;
    memset(instance, 0, sizeof *instance);
    for (uint32_t n = (uint32_t)PICK(&random, 0, 0, 1, 2); n > 0; n--)
        add_node(&instance->today, "old", &random);
    for (int n = 0; n < 3; n++)
        add_node(&instance->types, "type", &random);
    workload_init(&instance->workload);
    instance->workload.has_times = true;
    for (uint32_t n = 5 + random_below(&random, 12); n > 0; n--)
        add_job(&instance->workload, &random);

    const char *target = targets[random_below(&random, COUNT_OF(targets))];
    assert_true(target_parse(target, false, &instance->targets[0], &err));
    assert_true(target_parse("utilization.allocated>=35%", false, &instance->targets[1], &err));
    assert_true(offers_init(&instance->offers, &instance->today, &instance->types,
                            (struct strategies){0}, &(struct topology){0}, &err));
    instance->only_case = (struct plan_case){seed, &instance->workload, 1};
    instance->problem = (struct plan_problem){
        .inputs = {.cluster = &instance->today, .workload = &instance->workload},
        .settings = {.mode = random_below(&random, 4) ? MODE_REPLAY : MODE_FILL,
                     .policy = ps_policy_find(policies[random_below(&random, COUNT_OF(policies))]),
                     .queue = queue_discipline_name(
                         random_below(&random, (uint32_t)queue_discipline_count())),
                     .slowdown = random_below(&random, 8) == 0,
                     .mean_up_ms = PICK(&random, 0, 0, 0, 0, 0, 0, 0, 300000),
                     .mean_repair_ms = 20000},
        .cases = &instance->only_case,
        .case_count = 1,
        .targets = instance->targets,
        .target_count = (size_t)PICK(&random, 1, 1, 1, 2),
        .spare = (uint32_t)PICK(&random, 0, 0, 0, 1),
        .threads = 1};
}

static void release_instance(struct instance *instance)
{
    offers_release(&instance->offers);
    workload_release(&instance->workload);
    cluster_release(&instance->types);
    cluster_release(&instance->today);
}

static bool meets(const struct instance *instance, const struct node_counts *counts)
{
    struct cluster cluster;
    struct verdict verdict;
    struct error err;
    counts_cluster(&instance->offers, counts, &cluster);
    if (!plan_evaluate(&instance->problem, &cluster, (struct evaluation_options){.threads = 1},
                       &verdict, &err))
        fail_msg("%s", err.message);
    cluster_release(&cluster);
    return verdict.met;
}

/* Also checks that the bound's cuts rule out no node counts that works. */
static double cheapest_of_all(const struct instance *instance, const struct bound *bound)
{
    const struct offers *offers = &instance->offers;
    struct node_counts counts = {0};
    double cheapest = HUGE_VAL;
    for (size_t digit = 0; digit < offers->count;) {
        if (meets(instance, &counts)) {
            cheapest = fmin(cheapest, counts_cost(offers, &counts));
            if (!bound_allows(bound, offers, &counts))
                fail_msg("seed %d: a cut is not valid", (int)instance->only_case.seed);
        }
        for (digit = 0; digit < offers->count; digit++) {
            if (counts.counts[digit]++ < offers->items[digit].supply)
                break;
            counts.counts[digit] = 0;
        }
    }
    return cheapest;
}

static void the_plan_costs_what_exhaustive_search_finds(void **state)
{
    (void)state;
    const char *more = getenv("PACKSIM_PLAN_INSTANCES");
    uint64_t instances = more ? strtoull(more, NULL, 10) : 120;
    struct instance *instance = allocate(1, sizeof *instance);
    struct purchase *purchase = allocate(1, sizeof *purchase);
    uint64_t bought = 0, undisturbed = 0, tight = 0, impossible = 0;
    for (uint64_t seed = 1; seed <= instances; seed++) {
        struct error err;
        make_instance(instance, seed);
        struct settings *settings = &instance->problem.settings;
        struct queue_traits queue = queue_traits_of(settings);
        settings->preempt_cost_ms = settings->move_cost_ms = seed % 2 ? 0 : 5000;
        settings->rescheduling.every_ms = seed % 7 || queue.holds_jobs ? 0 : 10000;
        assert_true(purchase_find(&instance->problem, &instance->offers, purchase, &err));
        double cheapest = cheapest_of_all(instance, &purchase->bound);
        double cost = purchase->plan ? purchase->plan->cost : HUGE_VAL;
        if (cost != cheapest || purchase->bound.cost > cheapest || !purchase->proved)
            fail_msg("seed %d: plan %g, cheapest %g, bound %g", (int)seed, cost, cheapest,
                     purchase->bound.cost);
        bought += cost > 0 && isfinite(cost);
        undisturbed +=
            cost > 0 && isfinite(cost) && !queue.preempts && !settings->rescheduling.every_ms;
        tight += cost > 0 && isfinite(cost) && purchase->bound.cost >= 0.7 * cost;
        impossible += isinf(cost);
        purchase_release(purchase);
        release_instance(instance);
    }
    /* The instances must be of every kind, and a bound of 0 would be valid too. It says
     * little of jobs that may be stopped. */
    assert_true(bought > instances / 2 && impossible > 0 && tight > undisturbed / 3);
    free(purchase);
    free(instance);
}

static void with_few_trials_no_node_of_the_plan_can_go(void **state)
{
    (void)state;
    struct instance *instance = allocate(1, sizeof *instance);
    struct purchase *purchase = allocate(1, sizeof *purchase);
    int unproved = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        struct error err;
        make_instance(instance, seed);
        instance->problem.max_trials = 6;
        assert_true(purchase_find(&instance->problem, &instance->offers, purchase, &err));
        for (size_t i = 0; purchase->plan && i < instance->offers.count; i++) {
            struct node_counts fewer = purchase->plan->counts;
            assert_true(meets(instance, &fewer));
            assert_true(fewer.counts[i]-- == 0 || !meets(instance, &fewer));
        }
        if (purchase->proved)
            assert_true(cheapest_of_all(instance, &purchase->bound) ==
                        (purchase->plan ? purchase->plan->cost : HUGE_VAL));
        unproved += !purchase->proved;
        purchase_release(purchase);
        release_instance(instance);
    }
    assert_true(unproved > 0);
    free(purchase);
    free(instance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plan_costs_what_exhaustive_search_finds),
        cmocka_unit_test(with_few_trials_no_node_of_the_plan_can_go),
    };
    return RUN_TESTS(tests);
}
