/* The fixed MIG layouts worth trying. The engine says what each profile holds and what is legal. */
#include "study/plan/tuning/pools.h"

struct drafting {
    struct device_pool *pool;
    const struct strategies *strategies;
    struct arena *arena;
    const struct ps_profile *wanted[PS_MAX_MIG_PROFILES]; /* the largest first */
    size_t wanted_count;
    uint32_t instances[PS_MAX_MIG_PROFILES];
    struct buffer text;
};

static bool is_smaller(const struct ps_profile *a, const struct ps_profile *b)
{
    if (a->memory_slices != b->memory_slices)
        return a->memory_slices < b->memory_slices;
    return a->compute_slices < b->compute_slices;
}

/* A node for each profile, whose one device has just that instance. NULL if there can be none. */
static struct ps_fleet *profile_fleet(const struct device_pool *pool,
                                      const struct workload *workload, struct arena *arena)
{
    const struct ps_model *model = pool->device.model;
    struct ps_node_spec *nodes = arena_allocate(arena, model->profile_count, sizeof *nodes);
    for (size_t p = 0; p < model->profile_count; p++) {
        struct ps_device_spec *device = arena_duplicate(arena, &pool->device, 1, sizeof *device);
        device->count = 1;
        device->sharing = arena_format(arena, "mig:%s", model->profiles[p].name);
        nodes[p] = (struct ps_node_spec){.name = model->profiles[p].name,
                                         .cpu_milli = PS_UNLIMITED,
                                         .memory_mib = PS_UNLIMITED,
                                         .devices = device,
                                         .device_spec_count = 1};
    }
    struct ps_fleet_spec spec = workload_fleet_spec(workload, nodes, model->profile_count);
    struct ps_error why;
    return ps_fleet_new(&spec, &why);
}

static void want(struct drafting *drafting, const struct ps_profile *profile)
{
    for (size_t i = 0; i < drafting->wanted_count; i++)
        if (drafting->wanted[i] == profile)
            return;
    size_t at = drafting->wanted_count++;
    for (; at > 0 && is_smaller(drafting->wanted[at - 1], profile); at--)
        drafting->wanted[at] = drafting->wanted[at - 1];
    drafting->wanted[at] = profile;
}

static void find_wanted(struct drafting *drafting, const struct workload *workload)
{
    const struct ps_model *model = drafting->pool->device.model;
    SCOPED(arena) arena = {0};
    struct ps_fleet *fleet = profile_fleet(drafting->pool, workload, &arena);
    for (size_t j = 0; fleet && j < workload->count; j++) {
        const struct ps_request *asked = &workload->jobs[j].request;
        struct ps_request request = {.gpus = 1,
                                     .ask = asked->ask,
                                     .amount = asked->amount,
                                     .compute_ppm = asked->compute_ppm};
        const struct ps_profile *smallest = NULL;
        for (uint32_t p = 0; asked->gpus > 0 && p < model->profile_count; p++)
            if ((!smallest || is_smaller(&model->profiles[p], smallest)) &&
                ps_type_check(fleet, ps_fleet_type_of(fleet, p), &request) == PS_FITS)
                smallest = &model->profiles[p];
        if (smallest)
            want(drafting, smallest);
    }
    ps_fleet_free(fleet);
}

/* Leaves the layout's name in `text`. */
static bool is_legal(struct drafting *drafting)
{
    const char *joint = "mig:";
    buffer_clear(&drafting->text);
    for (size_t i = 0; i < drafting->wanted_count; i++) {
        if (drafting->instances[i] == 0)
            continue;
        buffer_add(&drafting->text, joint);
        if (drafting->instances[i] > 1)
            buffer_format(&drafting->text, "%ux", drafting->instances[i]);
        buffer_add(&drafting->text, drafting->wanted[i]->name);
        joint = "+";
    }
    struct ps_device_spec device = drafting->pool->device;
    struct ps_error why;
    device.sharing = buffer_text(&drafting->text);
    return drafting->text.length > 0 && ps_device_spec_check(&device, &why);
}

static bool takes_another(struct drafting *drafting, size_t profile)
{
    drafting->instances[profile]++;
    bool legal = is_legal(drafting);
    drafting->instances[profile]--;
    return legal;
}

static void draft_from(struct drafting *drafting, size_t profile)
{
    struct device_pool *pool = drafting->pool;
    if (profile < drafting->wanted_count) {
        while (takes_another(drafting, profile))
            drafting->instances[profile]++;
        for (draft_from(drafting, profile + 1); drafting->instances[profile] > 0;) {
            drafting->instances[profile]--;
            draft_from(drafting, profile + 1);
        }
        return;
    }
    for (size_t i = 0; i < drafting->wanted_count; i++)
        if (takes_another(drafting, i))
            return;
    struct ps_device_spec device = pool->device;
    if (pool->layout_count < MAX_LAYOUTS && is_legal(drafting) &&
        strategies_apply(drafting->strategies, &device, drafting->text.text))
        pool->layouts[pool->layout_count++] = arena_text(drafting->arena, drafting->text.text);
}

void pools_find_layouts(struct pools *pools, const struct workload *workload)
{
    for (size_t i = 0; i < pools->count; i++) {
        struct drafting drafting = {
            .pool = &pools->items[i], .arena = &pools->arena, .strategies = &pools->strategies};
        if (!drafting.pool->device.model || drafting.pool->device.model->profile_count == 0)
            continue;
        find_wanted(&drafting, workload);
        draft_from(&drafting, 0);
        buffer_release(&drafting.text);
    }
}
