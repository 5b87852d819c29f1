/* The published scores, worked out here in plain arithmetic from each node's free resources. */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

enum { NODES = 24, SHAPES = 10, MAX_CPU = 96 };

static struct rig rig;

/* Shares in thousandths, CPU in cores. */
struct plain_node {
    int cpu, gpus, free[8];
    unsigned kinds; /* bit 0: a share; bit n: n whole GPUs */
};

struct plain_job {
    int cpu, gpus, milli;
};

static const struct plain_job shapes[SHAPES] = {
    {4, 1, 250}, {8, 1, 460},   {6, 1, 810},   {2, 1, 100}, {12, 1, 1000},
    {8, 1, 500}, {16, 2, 1000}, {32, 4, 1000}, {12, 0, 0},  {24, 1, 1000},
};

static int free_milli(const struct plain_node *node)
{
    int sum = 0;
    for (int i = 0; i < node->gpus; i++)
        sum += node->free[i];
    return sum;
}

static int roomy_devices(const struct plain_node *node, int milli)
{
    int count = 0;
    for (int i = 0; i < node->gpus; i++)
        count += node->free[i] >= milli;
    return count;
}

static int fullest(const struct plain_node *node, int milli)
{
    int best = -1;
    for (int i = 0; i < node->gpus; i++)
        if (node->free[i] >= milli && (best < 0 || node->free[i] < node->free[best]))
            best = i;
    return best;
}

/* In thousandths of a GPU, summed over the shapes, which are equally common. */
static int unusable(const struct plain_node *node)
{
    int sum = 0;
    for (const struct plain_job *shape = shapes; shape < shapes + SHAPES; shape++) {
        bool fits = shape->gpus > 0 && shape->cpu <= node->cpu &&
                    roomy_devices(node, shape->milli) >= shape->gpus;
        for (int i = 0; i < node->gpus; i++)
            sum += !fits || node->free[i] < shape->milli ? node->free[i] : 0;
    }
    return sum;
}

static int fgd_score(const struct plain_node *node, struct plain_job job)
{
    int best = 0;
    for (int first = 0; first < node->gpus; first++) {
        struct plain_node after = *node;
        after.cpu -= job.cpu;
        if (node->free[first] < job.milli)
            continue;
        for (int n = 0; n < job.gpus; n++)
            after.free[n ? fullest(&after, job.milli) : first] -= job.milli;
        int score = (int)(100 / (1 + exp((unusable(&after) - unusable(node)) / (1000.0 * SHAPES))));
        best = score > best ? score : best;
    }
    return best;
}

static int score(const char *policy, const struct plain_node *node, struct plain_job job)
{
    const int64_t c = MAX_CPU;
    const int64_t g = 8000;
    int64_t free = free_milli(node);
    int64_t asked = job.gpus * job.milli;
    unsigned kind = job.milli == 1000 ? 1U << job.gpus : 1;
    if (!strcmp(policy, "fgd"))
        return fgd_score(node, job);
    if (!strcmp(policy, "spread"))
        return (int)(free * 8 / node->gpus);
    if (!strcmp(policy, "best-fit"))
        return (int)(50 * (2 * c * g - (node->cpu - job.cpu) * g - (free - asked) * c) / (c * g));
    if (!strcmp(policy, "dot-product"))
        return (int)(50 * (2 * c * c * g * g - node->cpu * job.cpu * g * g - free * asked * c * c) /
                     (c * c * g * g));
    if (!strcmp(policy, "first-fit") || job.gpus == 0)
        return 0;
    if (!strcmp(policy, "gpu-clustering"))
        return (node->kinds == kind  ? 75
                : node->kinds & kind ? 50
                : node->kinds        ? 0
                                     : 25) +
               (int)(25 * (g - free) / g);
    int left = node->free[fullest(node, job.milli)];
    return free == 1000 * node->gpus ? 33 - node->gpus
           : left == 1000            ? 50 - job.gpus
                                     : 100 - left / 100;
}

static struct ps_request request_for(struct plain_job job)
{
    struct ps_request request =
        job.milli % 1000 ? part_ppm(job.milli * 1000) : whole_gpus((uint16_t)job.gpus);
    request.cpu_milli = job.cpu * 1000;
    return request;
}

static void fill_as_the_formula_does(const char *policy, struct random *random)
{
    struct plain_node nodes[NODES];
    for (int i = 0; i < NODES; i++) {
        nodes[i] = (struct plain_node){.cpu = MAX_CPU - 32 * (i % 3),
                                       .gpus = 8 >> i % 4,
                                       .free = {1000, 1000, 1000, 1000, 1000, 1000, 1000, 1000}};
        rig_node(&rig, NULL, nodes[i].gpus, 0, NULL)->cpu_milli = nodes[i].cpu * 1000;
    }
    for (; rig.shape_count < SHAPES; rig.shape_count++)
        rig.shapes[rig.shape_count] = (struct ps_shape){request_for(shapes[rig.shape_count]), 1};
    rig_start(&rig, policy);

    for (int arrival = 0; arrival < 150; arrival++) {
        struct plain_job job = shapes[random_below(random, SHAPES)];
        struct plain_node *best = NULL;
        for (struct plain_node *node = nodes; node < nodes + NODES; node++)
            if (node->cpu >= job.cpu && roomy_devices(node, job.milli) >= job.gpus &&
                (!best || score(policy, node, job) > score(policy, best, job)))
                best = node;
        assert_int_equal(rig_place(&rig, request_for(job)), best != NULL);
        if (!best)
            continue;
        assert_int_equal(rig.holds->node, best - nodes);
        best->cpu -= job.cpu;
        for (int i = 0; i < job.gpus; i++) {
            best->free[rig.holds[i].device] -= job.milli;
            best->kinds |= job.milli == 1000 ? 1U << job.gpus : 1;
        }
    }
    rig_stop(&rig);
}

static void each_policy_picks_the_node_that_its_formula_does(void **state)
{
    (void)state;
    const char *policies[] = {"first-fit",   "spread",         "best-fit", "dot-product",
                              "gpu-packing", "gpu-clustering", "fgd"};
    struct random random = random_stream(1, "published");
    for (size_t run = 0; run < 70; run++)
        fill_as_the_formula_does(policies[run % 7], &random);
}

static void policies_differ_in_the_device_they_take(void **state)
{
    (void)state;
    const char *policies[] = {"first-fit", "best-fit", "spread"};
    for (int i = 0; i < 3; i++) {
        rig_node(&rig, NULL, 3, 0, NULL);
        rig_start(&rig, policies[i]);
        assert_true(rig_place(&rig, part_ppm(500000)) && rig_place(&rig, part_ppm(700000)));
        assert_true(rig_place(&rig, part_ppm(100000)));
        assert_int_equal(rig.holds->device, i);
        rig_stop(&rig);
    }
}

/* Few of the nodes fit, so both the probes and the full list are used. */
static void random_is_uniform_over_what_fits(void **state)
{
    (void)state;
    int counts[3][2] = {{0}};
    for (int i = 0; i < 100; i++)
        rig_node(&rig, NULL, i < 3 ? 2 : 0, 0, NULL);
    rig_start(&rig, "random");
    for (int i = 0; i < 6000; i++) {
        assert_true(rig_place(&rig, part_ppm(500000)));
        counts[rig.holds->node][rig.holds->device]++;
        rig_release(&rig, rig.booked);
    }
    for (int i = 0; i < 6; i++) {
        int count = counts[i / 2][i % 2];
        assert_near(count, 1000, 4 * sqrt(6000.0 * 5 / 36));
    }
}

/* With a share uniform on (0, 1), a device with r free is of no use to a part 1 - r of the jobs. */
static void many_shapes_are_grouped_without_bias(void **state)
{
    (void)state;
    static struct ps_shape many[5000];
    for (int i = 0; i < 5000; i++) {
        many[i] = (struct ps_shape){part_ppm(100 + 200 * i), 1000000};
        many[i].request.cpu_milli = i * 7919 % 5000;
    }
    rig_node(&rig, NULL, 1, 0, NULL);
    rig_start(&rig, "fgd");
    struct ps_mix *mix = ps_mix_new(rig.fleet, many, 5000);
    struct ps_placer *placer = ps_placer_new(mix, ps_policy_find("fgd"), NULL, NULL);
    struct ps_cluster *cluster = ps_cluster_new(&(struct ps_cluster_setup){.placer = placer});
    struct ps_request half = part_ppm(500000);
    assert_int_equal(ps_place_on(cluster, &half, 0, rig.booked), PS_PLACED);
    assert_near(ps_cluster_fgd_fragmentation(cluster), 0.25, 0.02);
    ps_cluster_free(cluster);
    ps_placer_free(placer);
    ps_mix_free(mix);
}

static int32_t pick_one_device_twice(const void *state, struct ps_offer *offer)
{
    (void)state;
    offer->picks[offer->pick_count - 1] = offer->pick_count > 1 ? offer->picks[0] : 99;
    offer->option_count = 100;
    return 0;
}

static size_t choose_past_the_end(const void *state, const struct ps_candidate *candidates,
                                  size_t count, uint64_t draw)
{
    (void)state, (void)candidates, (void)draw;
    return count;
}

static void an_illegal_choice_books_nothing(void **state)
{
    (void)state;
    struct ps_policy cheat = {
        .abi = PS_POLICY_ABI, .name = "cheat", .score = pick_one_device_twice};
    for (uint16_t round = 0; round < 3; round++) {
        cheat.choose = round == 2 ? choose_past_the_end : NULL;
        rig_node(&rig, NULL, 4, 0, NULL);
        rig_start_with(&rig, &cheat);
        struct ps_gang gang = {.member = whole_gpus(round + 1), .count = 1};
        assert_int_equal(ps_place(rig.fast, &gang, rig.booked, NULL), PS_ILLEGAL_CHOICE);
        assert_int_equal(ps_place_on(rig.fast, &gang.member, 0, rig.booked), PS_ILLEGAL_CHOICE);
        assert_int_equal(ps_cluster_totals(rig.fast)->allocated, 0);
        rig_stop(&rig);
    }
}

static void unsound_policies_and_stray_arguments_are_refused(void **state)
{
    (void)state;
    struct ps_error error;
    const char *plain[] = {"first-fit", "best-fit", "fgd"};
    rig_start(&rig, "first-fit");
    assert_null(ps_placer_new(rig.mix, &(struct ps_policy){.abi = 99}, NULL, &error));
    assert_contains(error.message, "version 99");
    assert_null(ps_placer_new(rig.mix, &(struct ps_policy){.abi = PS_POLICY_ABI}, NULL, &error));
    assert_contains(error.message, "lacks a name");
    for (size_t i = 0; i < 3; i++) {
        assert_null(ps_placer_new(rig.mix, ps_policy_find(plain[i]), "2", &error));
        assert_contains(error.message, "drop ':2'");
    }
    assert_null(ps_policy_find("worst-fit"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_policy_picks_the_node_that_its_formula_does),
        RIG_TEST(policies_differ_in_the_device_they_take),
        RIG_TEST(random_is_uniform_over_what_fits),
        RIG_TEST(many_shapes_are_grouped_without_bias),
        RIG_TEST(an_illegal_choice_books_nothing),
        RIG_TEST(unsound_policies_and_stray_arguments_are_refused),
    };
    return RUN_TESTS(tests);
}
