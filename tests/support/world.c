#include "support/world.h"

#include "base/random.h"

#include <stdio.h>

static const struct ps_profile profiles[] = {
    {"1g.5gb", 1, 1, 4864, 7, 0x7f},   {"2g.10gb", 2, 2, 9984, 3, 0x15},
    {"3g.20gb", 3, 4, 20096, 2, 0x11}, {"4g.20gb", 4, 4, 20096, 1, 0x01},
    {"7g.40gb", 7, 8, 40320, 1, 0x01},
};

const struct ps_model world_mig = {.name = "Mig",
                                   .profiles = profiles,
                                   .profile_count = COUNT_OF(profiles),
                                   .idle_watts = 50,
                                   .busy_watts = 400};
const struct ps_model world_split = {.name = "Split", .partition_counts = 0x116};
const struct ps_model world_pool = {.name = "Pool", .unified = true};
const struct ps_model world_plain = {.name = "Plain", .idle_watts = 10, .busy_watts = 70};

struct world *world_new(void)
{
    struct world *world = allocate(1, sizeof *world);
    workload_init(&world->workload);
    world->workload.has_times = true;
    world->settings =
        (struct settings){.policy = ps_policy_find("best-fit"), .seed = 1, .keep = KEEP_ALL};
    return world;
}

void world_free(struct world *world)
{
    result_release(&world->result);
    prepared_free(world->prepared);
    cluster_release(&world->cluster);
    workload_release(&world->workload);
    queue_tree_release(&world->queues);
    node_events_release(&world->events);
    free(world);
}

struct ps_node_spec *world_nodes(struct world *world, int count, const struct ps_model *model,
                                 int gpus, const char *sharing)
{
    struct cluster *cluster = &world->cluster;
    struct ps_device_spec *devices = arena_allocate(&cluster->arena, 1, sizeof *devices);
    *devices = (struct ps_device_spec){.model = model, .sharing = sharing, .count = gpus};
    devices->memory_mib = model == &world_mig     ? 40960
                          : model == &world_split ? 196608
                          : model == &world_pool  ? 131072
                          : model                 ? 16384
                                                  : 0;
    for (int i = 0; i < count; i++) {
        struct ps_node_spec node = {.name = arena_format(&cluster->arena, "n%zu", cluster->count),
                                    .cpu_milli = PS_UNLIMITED,
                                    .memory_mib = PS_UNLIMITED,
                                    .devices = devices,
                                    .device_spec_count = gpus > 0};
        assert_true(cluster_add(cluster, &node, &(struct node_facts){0}));
    }
    return &cluster->nodes[cluster->count - 1];
}

struct ps_request whole(int gpus)
{
    return (struct ps_request){.gpus = (uint16_t)gpus};
}

struct ps_request fraction(double part)
{
    return (struct ps_request){
        .gpus = 1, .ask = PS_ASK_FRACTION, .amount = (int32_t)lround(part * PS_PPM)};
}

struct ps_request gpu_memory(int mib)
{
    return (struct ps_request){.gpus = 1, .ask = PS_ASK_MEMORY, .amount = mib};
}

struct job *world_job(struct world *world, int64_t arrival_ms, int64_t duration_ms,
                      struct ps_request request)
{
    struct job job = job_default();
    job.request = request;
    job.arrival_ms = arrival_ms;
    job.duration_ms = duration_ms;
    char name[24];
    snprintf(name, sizeof name, "j%zu", world->workload.count);
    assert_true(workload_add(&world->workload, &job, name));
    return &world->workload.jobs[world->workload.count - 1];
}

void world_event(struct world *world, int64_t time_ms, const char *node, enum node_change change)
{
    struct node_events *events = &world->events;
    events->source.path = "events.csv";
    APPEND(events->events, events->count, events->capacity,
           (struct node_event){.time_ms = time_ms,
                               .node = keys_add_text(&events->nodes, node),
                               .change = change,
                               .line = (uint32_t)events->count + 2});
}

uint32_t world_queue(struct world *world, const char *name, uint32_t parent, double limit)
{
    struct queue_tree *tree = &world->queues;
    APPEND(tree->queues, tree->count, tree->capacity,
           (struct queue_spec){.name = name,
                               .parent = parent,
                               .quota = {0, PS_UNLIMITED, PS_UNLIMITED},
                               .limit = {limit < 0 ? PS_UNLIMITED : llround(limit * PS_GPU),
                                         PS_UNLIMITED, PS_UNLIMITED},
                               .weight_milli = {1000, 1000, 1000},
                               .priority = DEFAULT_QUEUE_PRIORITY});
    return keys_add_text(&world->workload.queues, name);
}

static void add_random_node(struct world *world, struct random *random)
{
    static const struct {
        const struct ps_model *model;
        const char *sharing;
    } kinds[] = {{&world_plain, "exclusive"},
                 {&world_plain, "unconfigured"},
                 {&world_plain, "fractional"},
                 {&world_mig, "fractional"},
                 {&world_mig, "sliced"},
                 {&world_plain, "time-slicing:4"},
                 {&world_mig, "mps:3"},
                 {&world_mig, "any"},
                 {&world_mig, "mig"},
                 {&world_mig, "mig:3g.20gb+2g.10gb+2x1g.5gb"},
                 {&world_mig, "mig:2x3g.20gb/2"},
                 {&world_split, "partition:QPX"},
                 {&world_pool, "unified"},
                 {NULL, "fractional"}};
    uint32_t kind = random_below(random, COUNT_OF(kinds));
    int gpus = kinds[kind].model == &world_pool ? 1 : 1 << random_below(random, 3);
    struct ps_node_spec *node = world_nodes(world, 1, kinds[kind].model, gpus, kinds[kind].sharing);
    node->cpu_milli = 8000 << random_below(random, 3);
    node->memory_mib = 32768 << random_below(random, 2);
}

static void add_random_job(struct world *world, struct random *random, int64_t arrival_ms)
{
    uint32_t kind = random_below(random, 10);
    struct ps_request request = whole((int)random_below(random, 3));
    if (kind < 3)
        request = fraction((1 + random_below(random, 9)) / 10.0);
    else if (kind < 7)
        request = gpu_memory(500 + (int)random_below(random, 24000));
    if (kind < 7 && random_below(random, 4) == 0)
        request.compute_ppm = (int32_t)random_below(random, 6) * 100000;
    if (kind < 7 && random_below(random, 8) == 0)
        request.flags = PS_SM_SHARING;
    request.cpu_milli = kind % 2 ? (int32_t)random_below(random, 7000) : 1000;
    request.memory_mib = kind % 3 ? (int32_t)random_below(random, 20000) : 0;
    if (random_below(random, 8) == 0)
        request.constraint =
            workload_constraint(&world->workload, &(struct ps_constraint){.models = "Mig|Pool"});
    int64_t duration_ms = random_below(random, 20) ? SECONDS(1 + random_below(random, 200)) : 0;
    struct job *job = world_job(world, arrival_ms, duration_ms, request);
    job->priority = random_below(random, 5) ? DEFAULT_PRIORITY : 100;
    job->queue = 1 + random_below(random, 3);
    if (kind == 8) {
        job->replicas = 1 + random_below(random, 3);
    } else if (kind == 9 && random_below(random, 3) == 0) {
        job->request.gpus = (uint16_t)(4 + random_below(random, 6));
        job->flags |= JOB_MULTI_NODE;
    }
}

void world_randomise(struct world *world, uint64_t seed, int jobs, bool faults)
{
    struct random random = random_stream(seed, "world");
    uint32_t nodes = 2 + random_below(&random, 12);
    for (uint32_t i = 0; i < nodes; i++)
        add_random_node(world, &random);
    bool limited = seed % 3 == 0;
    world_queue(world, "a", 3, limited ? 4 : -1);
    world_queue(world, "b", 3, -1);
    world_queue(world, "c", QUEUE_ROOT, -1);
    world_queue(world, "ab", QUEUE_ROOT, limited ? 9.5 : -1);
    int64_t now_ms = 0;
    for (int i = 0; i < jobs; i++) {
        now_ms += SECONDS(random_below(&random, 3));
        add_random_job(world, &random, now_ms);
    }
    for (int i = 0; faults && i < 10; i++) {
        const char *node = world->cluster.nodes[random_below(&random, nodes)].name;
        int64_t time_ms = SECONDS(random_below(&random, 3 * (uint32_t)jobs));
        world_event(world, time_ms, node, i % 3 ? CHANGE_DOWN : CHANGE_DRAIN);
        world_event(world, time_ms + SECONDS(random_below(&random, 300)), node, CHANGE_UP);
    }
    world->settings.checkpoint_ms = seed % 2 ? SECONDS(30) : 0;
}

bool world_try(struct world *world)
{
    result_release(&world->result);
    prepared_free(world->prepared);
    struct run_inputs inputs = {.cluster = &world->cluster,
                                .workload = &world->workload,
                                .queues = world->queues.count ? &world->queues : NULL,
                                .events = world->events.count ? &world->events : NULL};
    world->prepared = prepare_inputs(&inputs, &world->settings, &world->error);
    if (!world->prepared)
        return false;
    const struct discipline *discipline =
        world->discipline ? world->discipline : discipline_of(&world->settings, &world->error);
    struct simulation simulation = {.prepared = world->prepared,
                                    .settings = &world->settings,
                                    .observer = world->observer,
                                    .discipline = world->scheduler ? NULL : discipline,
                                    .extra = world->scheduler ? world->scheduler : world->model};
    if (!discipline)
        return false;
    return simulate_with(&simulation, &world->result, &world->error);
}

/* The ledger adds up, and equals the placements but for the rounding of each one to a share. */
static void check_ledger(const struct world *world)
{
    static const char *const terms[] = {"gpu_hours.requested", "gpu_hours.rounding",
                                        "gpu_hours.fragmented", "gpu_hours.idle",
                                        "gpu_hours.offline"};
    const struct result *result = &world->result;
    double capacity = world_metric(world, "gpu_hours.capacity"), sum = 0;
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        assert_true(world_metric(world, terms[i]) >= 0);
        sum += world_metric(world, terms[i]);
    }
    assert_near(sum, capacity, 1e-9 * capacity);
    if (!(world->settings.keep & KEEP_PLACEMENTS))
        return;
    double allocated = 0, requested = 0;
    for (size_t i = 0; i < result->placement_count; i++) {
        const struct placement *held = &result->placements[i];
        int64_t end_ms = held->end_ms == TIME_NONE ? result->last_event_ms : held->end_ms;
        double hours = (double)(end_ms - held->start_ms) / 3.6e6 / PS_GPU;
        allocated += hours * held->hold.allocated;
        requested += hours * held->hold.requested;
        assert_true(i == 0 || held[-1].outcome < held->outcome ||
                    (held[-1].outcome == held->outcome && held[-1].start_ms <= held->start_ms));
    }
    assert_near(world_metric(world, "gpu_hours.allocated"), allocated, 1e-7 * capacity);
    assert_near(world_metric(world, "gpu_hours.requested"), requested, 1e-7 * capacity);
}

void world_run(struct world *world)
{
    if (!world_try(world))
        fail_msg("%s", world->error.message);
    check_ledger(world);
    if (!world->result.outcomes)
        return;
    double counts[3] = {0}, nofits = 0;
    for (size_t i = 0; i < world->result.outcome_count; i++) {
        counts[world->result.outcomes[i].status]++;
        nofits += world->result.outcomes[i].cause != PS_NO_CAUSE;
    }
    assert_metric(world, "jobs.started", counts[STATUS_STARTED]);
    assert_metric(world, "jobs.rejected", counts[STATUS_REJECTED]);
    assert_metric(world, "jobs.waiting", counts[STATUS_WAITING]);
    assert_metric(world, "nofit.count", nofits);
}

double world_metric(const struct world *world, const char *name)
{
    const struct metric *metric = metrics_find(&world->result.metrics, name);
    metric = metric ? metric : metrics_find(&world->result.work, name);
    if (!metric)
        fail_msg("there is no metric %s", name);
    return metric->value;
}

const char *world_notice(const struct world *world, const char *code)
{
    const struct notice *notice = notices_find(&world->result.notices, code);
    return notice ? notice->message : NULL;
}

uint64_t world_digest(const struct world *world)
{
    const struct result *result = &world->result;
    uint64_t digest = 0;
    for (size_t i = 0; i < result->metrics.count; i++)
        if (!isnan(result->metrics.items[i].value))
            digest = hash_bytes(digest + i, &result->metrics.items[i].value, sizeof(double));
    digest = hash_bytes(digest, result->outcomes, result->outcome_count * sizeof *result->outcomes);
    for (size_t i = 0; i < result->placement_count; i++) {
        const struct placement *held = &result->placements[i];
        int64_t facts[] = {held->hold.node, held->hold.device, held->hold.slot, held->start_ms};
        digest = hash_bytes(digest, facts, sizeof facts);
    }
    return digest;
}
