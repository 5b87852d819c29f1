/* Seeded fleets of every strategy, under every policy. The rig compares the two searches at each
 * placement; here the holds are added up afresh and held against the hardware. */
#include "base/random.h"
#include "index/fast.h"
#include "support/rig.h"
#include "support/test.h"

enum { MAX_RUNNING = 600, STEPS = 500, MAX_DEVICES = 12, SHAPES = 12, HARDWARE = 17 };

struct running {
    struct ps_booking *booked[2];
    struct ps_gang gang;
};

struct world {
    struct rig rig;
    struct random random;
    struct running running[MAX_RUNNING];
    uint32_t count;
};

static const struct hardware {
    const struct ps_model *model;
    int32_t memory_mib;
    const char *sharing;
    struct ps_quirks quirks;
} hardware[HARDWARE] = {
    {&rig_gb10, 131072, "unified", {0}}, /* first, as it cannot share a node */
    {&rig_t4, 15360, "fractional", {0}},
    {&rig_l40s, 46068, "fractional", {0}},
    {NULL, 0, "fractional", {0}},
    {&rig_t4, 15300, "fractional", {.budget_steps = 15300}},
    {&rig_t4, 15360, "exclusive", {0}},
    {&rig_t4, 15360, "unconfigured", {0}},
    {&rig_l40s, 46068, "sliced", {0}},
    {&rig_l40s, 46068, "sliced", {.max_tenants = 3, .compute_strict = true}},
    {&rig_l40s, 46068, "any", {0}},
    {&rig_t4, 15360, "time-slicing:3", {0}},
    {&rig_l40s, 46068, "mps:4", {0}},
    {&rig_a100, 40960, "mig", {0}},
    {&rig_a100, 40960, "mig:3g.20gb+2g.10gb+2x1g.5gb", {0}},
    {&rig_a100, 40960, "mig:7g.40gb/2", {0}},
    {&rig_mi300x, 196608, "partition:CPX", {0}},
    {&rig_mi300x, 196608, "partition:SPX", {0}},
};

static const struct ps_resource two_links = {"rdma", 2000};
static const struct ps_resource one_link = {"rdma", 1000};
static const struct ps_request sidecar = {.gpus = 1, .ask = PS_ASK_FRACTION, .amount = 400000};

static void add_nodes(struct world *world, uint32_t count)
{
    struct random *random = &world->random;
    struct rig *rig = &world->rig;
    const struct hardware *own = &hardware[random_below(random, HARDWARE)];
    const struct hardware *other = &hardware[1 + random_below(random, HARDWARE - 1)];
    struct ps_node_spec *node = rig_node(rig, own->model, PICK(random, 0, 1, 2, 4, 8, 8, 10),
                                         own->memory_mib, own->sharing);
    struct ps_device_spec *devices = rig->devices[rig->node_count - 1];
    devices[0].quirks = own->quirks;
    if (own != hardware && random_below(random, 4) == 0)
        devices[1] = (struct ps_device_spec){.model = other->model,
                                             .sharing = other->sharing,
                                             .count = 2,
                                             .memory_mib = other->memory_mib};
    node->cpu_milli = PICK(random, 16000, 64000, 96000, 96000, PS_UNLIMITED);
    node->memory_mib = PICK(random, 65536, 262144, PS_UNLIMITED);
    node->labels = random_below(random, 2) ? "zone=a|disk=ssd" : "zone=b";
    node->taints = random_below(random, 8) ? NULL : "spot=true:NoSchedule";
    node->accel_version = random_below(random, 2) ? "12.10" : "12.4";
    node->resources = &two_links;
    node->resource_count = random_below(random, 2);
    while (--count > 0)
        rig->nodes[rig->node_count++] = *node;
}

static struct ps_request random_request(struct random *random)
{
    int32_t any = (int32_t)random_below(random, INT32_MAX);
    struct ps_request request = {.gpus = (uint16_t)PICK(random, 0, 1, 1, 1, 1, 1, 1, 2, 4)};
    request.cpu_milli = PICK(random, 0, 4000, 8000, any % 30011);
    request.memory_mib = PICK(random, 0, 8192, any % 60013);
    request.constraint = (uint32_t)PICK(random, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6);
    request.extra = (uint32_t)PICK(random, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 5,
                                   request.gpus ? 3 : 0);
    if (request.gpus == 0)
        return request;
    request.flags =
        (uint8_t)PICK(random, 0, 0, 0, 0, 0, PS_SM_SHARING, PS_MODE_SHARED, PS_IDLE_DEVICE);
    request.ask = (uint8_t)PICK(random, PS_ASK_WHOLE, PS_ASK_FRACTION, PS_ASK_FRACTION,
                                PS_ASK_MEMORY, PS_ASK_MEMORY, PS_ASK_PROFILE);
    if (request.ask == PS_ASK_WHOLE && any % 3 == 0)
        request.flags = PS_MODE_SHARED | PS_UNITS;
    if (request.ask == PS_ASK_FRACTION)
        request.amount = PICK(random, 125000, 250000, 500000, 1 + any % 999999);
    if (request.ask == PS_ASK_MEMORY)
        request.amount = PICK(random, 4864, 10240, 1 + any % 50000);
    if (request.ask == PS_ASK_PROFILE)
        request.amount = any % 8;
    else if (request.ask != PS_ASK_WHOLE)
        request.compute_ppm = PICK(random, 0, 0, 0, 200000, 500000, PS_PPM);
    return request;
}

static void build(struct world *world, uint64_t seed)
{
    struct rig *rig = &world->rig;
    world->random = random_stream(seed, "fleet");
    world->count = 0;
    for (int32_t rows = PICK(&world->random, 1, 3, 6); rows > 0; rows--)
        add_nodes(world, (uint32_t)PICK(&world->random, 1, 2, 5, 20));
    rig->constraints[1].models = "T4|a100";
    rig->constraints[2].vendor = "NVIDIA";
    rig->constraints[3].min_accel_version = "12.9";
    rig->constraints[4].selector = "zone=a";
    rig->constraints[5].tolerations = "spot";
    rig->constraints[6].selector = "packsim/sharing!=mig,sliced";
    rig->extras[1] = (struct ps_extra){.resources = &one_link, .resource_count = 1};
    rig->extras[2] = (struct ps_extra){.group = 1, .max_per_node = 2};
    rig->extras[4] = (struct ps_extra){.group = 2, .max_per_node = 1};
    rig->extras[5] = (struct ps_extra){.group = 2};
    rig->extras[3] = (struct ps_extra){.parts = &sidecar, .part_count = 1};
    for (rig->shape_count = 0; rig->shape_count < SHAPES; rig->shape_count++)
        rig->shapes[rig->shape_count] =
            (struct ps_shape){random_request(&world->random), 1 + rig->shape_count % 5};
}

struct sums {
    int64_t cpu_milli, memory_mib, links, grouped;
    int64_t share[MAX_DEVICES], device_mib[MAX_DEVICES];
    uint32_t slices[MAX_DEVICES];
};

static void add_hold(const struct rig *rig, struct sums *sums, const struct ps_hold *hold)
{
    const struct ps_kind *kind = ps_fleet_kind(rig->fleet, hold->kind);
    assert_true(hold->requested <= hold->allocated);
    sums->share[hold->device] += hold->allocated;
    assert_true(sums->share[hold->device] <= PS_GPU);
    bool time_sliced = kind->strategy == PS_TIME_SLICING || strchr(kind->spec.sharing, '/') ||
                       (kind->strategy == PS_ANY && hold->mode == PS_BY_SLOT);
    if (time_sliced)
        return;
    sums->device_mib[hold->device] += hold->memory_mib;
    assert_true(sums->device_mib[hold->device] <= kind->spec.memory_mib - kind->spec.reserve_mib);
    if (hold->slot >= 0) {
        const struct ps_profile *profile = &kind->spec.model->profiles[hold->profile];
        uint32_t span = ((1U << profile->memory_slices) - 1) << hold->slot;
        assert_true(profile->starts >> hold->slot & 1);
        assert_false(sums->slices[hold->device] & span);
        sums->slices[hold->device] |= span;
    }
}

static void assert_nothing_overbooked(const struct world *world)
{
    static struct sums sums[RIG_MOST];
    const struct rig *rig = &world->rig;
    int64_t allocated = 0;
    int64_t holds_seen = 0;
    memset(sums, 0, sizeof sums);
    for (const struct running *job = world->running; job < world->running + world->count; job++) {
        size_t count = 0;
        const struct ps_hold *holds = ps_booking_holds(job->booked[0], &count);
        for (size_t i = 0; i < count; i++) {
            struct sums *node = &sums[holds[i].node];
            const struct ps_request *member =
                holds[i].member < job->gang.count ? &job->gang.member : &job->gang.rest;
            if (holds[i].device >= 0)
                add_hold(rig, node, &holds[i]);
            allocated += holds[i].allocated;
            holds_seen++;
            if (i > 0 && holds[i].member == holds[i - 1].member) {
                assert_int_equal(holds[i].node, holds[i - 1].node);
                assert_true(holds[i].device != holds[i - 1].device ||
                            holds[i].part != holds[i - 1].part || member->flags & PS_UNITS);
                continue;
            }
            node->cpu_milli += member->cpu_milli;
            node->memory_mib += member->memory_mib;
            node->links += member->extra == 1;
            node->grouped += member->extra == 2;
        }
    }
    for (size_t i = 0; i < rig->node_count; i++) {
        const struct ps_node_spec *node = &rig->nodes[i];
        bool unified = node->devices[0].model == &rig_gb10 && node->devices[0].count > 0;
        assert_true(node->cpu_milli == PS_UNLIMITED || sums[i].cpu_milli <= node->cpu_milli);
        assert_true(node->memory_mib == PS_UNLIMITED || unified ||
                    sums[i].memory_mib <= node->memory_mib);
        assert_true(sums[i].links <= 2 * (int64_t)node->resource_count && sums[i].grouped <= 2);
    }
    assert_near((double)ps_cluster_totals(rig->fast)->allocated, (double)allocated,
                (double)holds_seen);
    assert_memory_equal(ps_cluster_totals(rig->fast), ps_cluster_totals(rig->scan),
                        sizeof(struct ps_totals));
}

static void assert_amounts_hold(const struct rig *rig, uint32_t node, struct ps_request bare)
{
    bare.cpu_milli = bare.memory_mib = bare.compute_ppm = 0;
    struct ps_amounts amounts = ps_node_amounts(rig->fast, node, &bare);
    if (amounts.fails == INT64_MAX)
        return;
    assert_in_range(amounts.fails - amounts.fits, 1, 2);
    bare.amount = (int32_t)amounts.fits;
    assert_true(bare.amount < 1 || ps_node_may_fit(rig->fast, node, &bare));
    bare.amount = (int32_t)amounts.fails + !amounts.fails;
    assert_false(ps_node_may_fit(rig->fast, node, &bare));
}

static void arrive(struct world *world)
{
    struct rig *rig = &world->rig;
    struct random *random = &world->random;
    struct ps_request request = random_below(random, 3)
                                    ? rig->shapes[random_below(random, SHAPES)].request
                                    : random_request(random);
    bool multi_node = request.gpus > 0 && random_below(random, 25) == 0;
    request.gpus = multi_node ? (uint16_t)PICK(random, 9, 12, 16) : request.gpus;
    struct ps_gang gang = ps_fleet_gang(rig->fleet, &request,
                                        (uint32_t)PICK(random, 1, 1, 1, 1, 1, 1, 3), multi_node);
    gang.key = random_next(random);

    bool some_node_fits = false;
    for (uint32_t node = 0; node < rig->node_count; node++) {
        bool fits = ps_node_check(rig->fast, node, &gang.member) == PS_FITS;
        assert_true(!fits || ps_node_may_fit(rig->fast, node, &gang.member));
        some_node_fits |= fits;
        assert_amounts_hold(rig, node, gang.member);
    }
    uint32_t roomy = 0;
    bool may_fit = ps_cluster_may_fit(rig->scan, &gang.member, &roomy);
    assert_int_equal(ps_cluster_may_fit(rig->fast, &gang.member, &roomy), may_fit);
    assert_true(may_fit ? ps_node_may_fit(rig->scan, roomy, &gang.member) : !some_node_fits);
    bool placed = rig_place_gang(rig, gang);
    if (gang.count + gang.rest_count == 1)
        assert_int_equal(placed, some_node_fits);
    if (placed)
        world->running[world->count++] = (struct running){{rig->booked[0], rig->booked[1]}, gang};
}

static void depart(struct world *world)
{
    struct running *job = &world->running[random_below(&world->random, world->count)];
    ps_lift(world->rig.fast, job->booked[0]);
    assert_true(ps_restore(world->rig.fast, job->booked[0]));
    rig_release(&world->rig, job->booked);
    *job = world->running[--world->count];
}

static void play(struct world *world)
{
    struct rig *rig = &world->rig;
    struct ps_totals at_start = *ps_cluster_totals(rig->fast);
    for (int step = 0; step < STEPS; step++) {
        uint32_t roll = random_below(&world->random, 100);
        uint32_t node = random_below(&world->random, (uint32_t)rig->node_count);
        if (roll < 4) {
            ps_set_open(rig->fast, node, roll > 1);
            ps_set_open(rig->scan, node, roll > 1);
        } else if (roll < (step < STEPS / 2 ? 20 : 50) && world->count > 0) {
            depart(world);
        } else {
            arrive(world);
        }
        if (step % 50 == 49) {
            assert_nothing_overbooked(world);
            ps_cluster_verify(rig->fast);
        }
    }
    while (world->count > 0)
        depart(world);
    for (uint32_t node = 0; node < rig->node_count; node++)
        ps_set_open(rig->fast, node, true);
    assert_memory_equal(ps_cluster_totals(rig->fast), &at_start, sizeof at_start);
}

/* Closes or opens every node outside the set. */
static void set_others_open(struct rig *rig, const bool *listed, bool excluded, bool open)
{
    for (uint32_t node = 0; node < rig->node_count; node++)
        if (listed[node] == excluded)
            ps_set_open(rig->scan, node, open);
}

static void place_within_a_random_set(struct world *world)
{
    struct rig *rig = &world->rig;
    uint32_t nodes[RIG_MOST];
    bool listed[RIG_MOST] = {0};
    struct ps_node_set set = {nodes, random_below(&world->random, (uint32_t)rig->node_count + 1),
                              random_below(&world->random, 2)};
    for (size_t i = 0; i < set.count; i++) {
        nodes[i] = random_below(&world->random, (uint32_t)rig->node_count);
        listed[nodes[i]] = true;
    }
    struct ps_request request = random_request(&world->random);
    struct ps_gang gang =
        ps_fleet_gang(rig->fleet, &request, (uint32_t)PICK(&world->random, 1, 1, 3), false);
    struct ps_booking *within = NULL, *plain = NULL;

    set_others_open(rig, listed, set.excluded, false);
    enum ps_status status = ps_place(rig->scan, &gang, &plain, NULL);
    set_others_open(rig, listed, set.excluded, true);
    assert_int_equal(ps_place_within(rig->fast, &gang, &set, &within), status);
    if (status != PS_PLACED)
        return;
    size_t count = 0, plain_count = 0;
    const struct ps_hold *holds = ps_booking_holds(within, &count);
    const struct ps_hold *plain_holds = ps_booking_holds(plain, &plain_count);
    assert_int_equal(count, plain_count);
    for (size_t i = 0; i < count; i++) {
        assert_true(listed[holds[i].node] != set.excluded);
        assert_int_equal(holds[i].node, plain_holds[i].node);
        assert_int_equal(holds[i].device, plain_holds[i].device);
    }
}

static void a_set_of_nodes_is_as_if_the_others_were_closed(void **state)
{
    (void)state;
    static struct world world;
    for (uint64_t seed = 0; seed < 6 * ps_policy_count(); seed++) {
        build(&world, seed);
        rig_start_with(&world.rig, ps_policy_at(seed % ps_policy_count()));
        for (int step = 0; step < 60; step++) {
            place_within_a_random_set(&world);
            arrive(&world);
        }
        ps_cluster_verify(world.rig.fast);
        rig_stop(&world.rig);
    }
}

static struct ps_request one_off_request(struct random *random)
{
    struct ps_request request = random_below(random, 5)
                                    ? part_mib(1 + (int32_t)random_below(random, 40000))
                                    : whole_gpus((uint16_t)PICK(random, 0, 1, 1, 2, 4));
    request.cpu_milli = (int32_t)random_below(random, 9000);
    return request;
}

/* PACKSIM_FLEETS asks for a longer search than the usual. */
static uint64_t fleets_wanted(uint64_t usual)
{
    const char *more = getenv("PACKSIM_FLEETS");
    return more ? strtoull(more, NULL, 10) : usual;
}

/* As if the grid had proved slow, and shapes were many. That takes a large cluster otherwise. */
static void turn_to_the_tree(struct rig *rig)
{
    struct fast *fast = rig->fast->index;
    fast->uses_tree = fast->shortcut.bounds != NULL;
    fast->shape_cache.begun = UINT32_MAX;
}

static void every_policy_keeps_the_invariants(void **state)
{
    (void)state;
    static struct world world;
    uint64_t fleets = fleets_wanted(25);
    for (size_t policy = 0; policy < ps_policy_count(); policy++) {
        for (uint64_t seed = 0; seed < fleets; seed++) {
            build(&world, policy * fleets + seed);
            rig_start_with(&world.rig, ps_policy_at(policy));
            if (seed % 2)
                turn_to_the_tree(&world.rig);
            play(&world);
            rig_stop(&world.rig);
        }
    }
}

/* Enough one-off requests on a plain pool that the fast search stops remembering and bounds. */
static void fast_equals_scan_when_every_request_differs(void **state)
{
    (void)state;
    static struct world world;
    const char *policies[] = {"fgd", "fgd", "fgd", "best-fit", "first-fit", "spread"};
    const char *sharings[] = {"fractional", "fractional", "sliced", "time-slicing:4", "exclusive"};
    for (uint64_t seed = 0; seed < fleets_wanted(12); seed++) {
        struct rig *rig = &world.rig;
        struct random *random = &world.random;
        *random = random_stream(seed, "different");
        for (int i = 0; i < 48; i++)
            rig_node(rig, &rig_l40s, 8 >> i % 3, 46068, sharings[seed % 5])->cpu_milli =
                i % 7 ? 48000 : PS_UNLIMITED;
        for (rig->shape_count = 0; rig->shape_count < 100; rig->shape_count++)
            rig->shapes[rig->shape_count] = (struct ps_shape){one_off_request(random), 1};
        rig_start(rig, policies[seed % 6]);
        for (world.count = 0; ps_cluster_work(rig->fast)->decisions < 2000;) {
            struct ps_request request = one_off_request(random);
            request.flags = random_below(random, 60) ? 0 : PS_SM_SHARING;
            if (world.count > 200 + 40 * (seed % 7))
                depart(&world);
            if (rig_place(rig, request))
                world.running[world.count++] =
                    (struct running){.booked = {rig->booked[0], rig->booked[1]}};
            else if (world.count > 0)
                depart(&world);
        }
        assert_true(ps_cluster_work(rig->fast)->node_checks <
                    ps_cluster_work(rig->scan)->node_checks / 3);
        rig_stop(rig);
    }
}

static struct ps_request hinted_request(struct random *random)
{
    struct ps_request request = one_off_request(random);
    request.memory_mib = (int32_t)random_below(random, 20000);
    request.flags = (uint8_t)PICK(random, 0, 0, 0, 0, 0, 0, PS_HINT_NODE_SPREAD, PS_HINT_NODE_PACK);
    return request;
}

/* Pools of many nodes, so that the trees are deep, go stale and are built afresh. */
static void the_tree_equals_scan_and_skips_most_nodes(void **state)
{
    (void)state;
    static struct world world;
    const char *sharings[] = {"fractional", "mig", "fractional", "time-slicing:4", "sliced"};
    for (uint64_t seed = 0; seed < fleets_wanted(2) * ps_policy_count(); seed++) {
        const struct ps_policy *policy = ps_policy_at(seed % ps_policy_count());
        uint64_t round = seed / ps_policy_count();
        struct rig *rig = &world.rig;
        struct random *random = &world.random;
        if (!policy->shortcut || !policy->shortcut->bounds)
            continue;
        *random = random_stream(seed, "tree");
        int32_t cpu_milli = PICK(random, 32000, 70000), memory_mib = PICK(random, 65536, 262144);
        for (int i = 0; i < 100; i++) {
            struct ps_node_spec *node =
                rig_node(rig, &rig_a100, i % 4 ? 4 : 2, 40960, sharings[round % 5]);
            node->cpu_milli = i % 17 ? cpu_milli : PS_UNLIMITED;
            node->memory_mib = i % 19 ? memory_mib - i % 3 : PS_UNLIMITED;
        }
        for (rig->shape_count = 0; rig->shape_count < 100; rig->shape_count++)
            rig->shapes[rig->shape_count] = (struct ps_shape){hinted_request(random), 1};
        rig_start_with(rig, policy);
        turn_to_the_tree(rig);
        for (world.count = 0; ps_cluster_work(rig->fast)->decisions < 1200;) {
            if (world.count > 400)
                depart(&world);
            if (rig_place(rig, hinted_request(random)))
                world.running[world.count++] =
                    (struct running){.booked = {rig->booked[0], rig->booked[1]}};
            else
                depart(&world);
        }
        if (round == 0)
            assert_true(ps_cluster_work(rig->fast)->scores <
                        ps_cluster_work(rig->scan)->scores / 3);
        rig_stop(rig);
    }
}

/* Nodes run out of CPU and are left with slivers of devices, so every term of the loss counts. */
static void the_bound_on_least_waste_leaves_few_nodes_to_score(void **state)
{
    (void)state;
    static struct world world;
    struct rig *rig = &world.rig;
    struct random *random = &world.random;
    for (uint64_t seed = 0; seed < fleets_wanted(2); seed++) {
        *random = random_stream(seed, "slivers");
        for (int i = 0; i < 100; i++) {
            struct ps_node_spec *node = rig_node(rig, &rig_a100, 4, 40960, "fractional");
            node->cpu_milli = 28000;
            node->memory_mib = seed % 2 ? 65536 : PS_UNLIMITED;
        }
        for (rig->shape_count = 0; rig->shape_count < 100; rig->shape_count++)
            rig->shapes[rig->shape_count] = (struct ps_shape){hinted_request(random), 1};
        rig_start(rig, "least-waste");
        turn_to_the_tree(rig);
        for (world.count = 0; ps_cluster_work(rig->fast)->decisions < 3000;) {
            if (world.count > 500)
                depart(&world);
            if (rig_place(rig, hinted_request(random)))
                world.running[world.count++] =
                    (struct running){.booked = {rig->booked[0], rig->booked[1]}};
            else
                depart(&world);
        }
        if (seed < 2)
            assert_in_range(ps_cluster_work(rig->fast)->scores, 1, 5000);
        rig_stop(rig);
    }
}

/* FGD's tables against its definition, with the waste of each shape on each node. */
static void fgd_fragmentation_follows_its_definition(void **state)
{
    (void)state;
    static struct world world;
    for (uint64_t seed = 0; seed < 150; seed++) {
        struct rig *rig = &world.rig;
        build(&world, seed);
        for (size_t i = 0; i < SHAPES; i++) {
            rig->shapes[i].weight = 1; /* so that 95% of them is all of them */
            rig->shapes[i].request.memory_mib = 0;
            rig->shapes[i].request.extra = 0;
            rig->shapes[i].request.flags &= (uint8_t)~PS_IDLE_DEVICE;
        }
        rig_start(rig, "fgd");
        for (int step = 0; step < 80; step++)
            arrive(&world);

        int64_t waste[PS_WASTE_KINDS] = {0};
        for (uint32_t node = 0; node < rig->node_count; node++) {
            for (size_t i = 0; i < SHAPES; i++) {
                if (rig->shapes[i].request.gpus == 0)
                    waste[0] += ps_cluster_node(rig->fast, node)->free_share;
                else
                    ps_node_waste(rig->fast, node, &rig->shapes[i].request, waste);
            }
        }
        int64_t sum = waste[0] + waste[1] + waste[2] + waste[3] + waste[4];
        assert_near(ps_cluster_fgd_fragmentation(rig->fast), (double)sum / SHAPES / PS_GPU, 1e-6);
        rig_stop(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_policy_keeps_the_invariants),
        cmocka_unit_test(a_set_of_nodes_is_as_if_the_others_were_closed),
        cmocka_unit_test(fast_equals_scan_when_every_request_differs),
        cmocka_unit_test(the_tree_equals_scan_and_skips_most_nodes),
        cmocka_unit_test(the_bound_on_least_waste_leaves_few_nodes_to_score),
        cmocka_unit_test(fgd_fragmentation_follows_its_definition),
    };
    return RUN_TESTS(tests);
}
