/* --sharing: one strategy on every device that can do it. */
#include "replay/prepare/prepared_inputs.h"

struct sharing_refusal {
    size_t devices;
    const char *model, *kept;
    struct ps_error why;
};

struct refusals {
    struct keys keys;
    struct sharing_refusal *items;
    size_t count, capacity;
};

/* Tells a misspelt strategy from one that this cluster's devices happen not to have. Only a MIG
 * table can judge a layout. */
static bool check_spelling(const char *sharing, struct error *err)
{
    struct ps_sharing parsed;
    ps_sharing_parse(sharing, &parsed);
    if (parsed.strategy == PS_MIG ||
        (parsed.strategy == PS_MIG_FIXED && strstr(parsed.argument, "g.")))
        return true;
    struct ps_model able = {
        .name = "a device", .unified = parsed.strategy == PS_UNIFIED, .partition_counts = ~0U};
    struct ps_device_spec spec = {
        .model = &able, .sharing = sharing, .count = 1, .memory_mib = 1 << 20};
    struct ps_error why;
    return ps_device_spec_check(&spec, &why) || fail(err, "--sharing: %s", why.message);
}

static void count_refusal(struct refusals *refusals, const struct ps_device_spec *spec,
                          const struct ps_error *why)
{
    const char *model = spec->model ? spec->model->name : "unknown";
    const char *kept = ps_device_sharing(spec).text;
    SCOPED(buffer) key = {0};
    buffer_format(&key, "%s\n%s", model, kept);
    uint32_t index = keys_add_text(&refusals->keys, key.text);
    if (index == refusals->count)
        APPEND(refusals->items, refusals->count, refusals->capacity,
               (struct sharing_refusal){.model = model, .kept = kept, .why = *why});
    refusals->items[index].devices += (size_t)spec->count;
}

/* A pod is read against the nodes as they are. An operator who turns on sharing expects what the
 * device plug-in does, which gives a share to every pod that asked for a card. */
static void note_whole_pods(struct prepared_inputs *prepared, const char *sharing)
{
    const struct workload *workload = prepared->inputs.workload;
    struct ps_sharing parsed;
    ps_sharing_parse(sharing, &parsed);
    if (!same_text(workload->source.format, "kubernetes") || parsed.strategy == PS_EXCLUSIVE ||
        parsed.strategy == PS_UNCONFIGURED)
        return;
    bool whole = false;
    for (size_t i = 0; !whole && i < workload->count; i++) {
        const struct ps_request *request = &workload->jobs[i].request;
        whole = request->gpus && request->ask == PS_ASK_WHOLE && !(request->flags & PS_MODE_SHARED);
    }
    if (whole)
        notices_add(&prepared->overridden.notices, "WholeGpuPods",
                    "pods that ask for whole GPUs still get whole ones under --sharing. To give "
                    "each a share, as a device plug-in would, set the nodes' sharing in a "
                    "scenario's override; or assume a gpu_memory for the pods that can share");
}

bool prepare_sharing(struct prepared_inputs *prepared, const char *sharing, struct error *err)
{
    if (!check_spelling(sharing, err))
        return false;
    struct cluster *cluster = &prepared->overridden;
    cluster_copy(cluster, prepared->inputs.cluster);
    sharing = arena_text(&cluster->arena, sharing);

    struct refusals refusals = {0};
    for (size_t i = 0; i < cluster->count; i++) {
        struct ps_node_spec *node = &cluster->nodes[i];
        struct ps_device_spec *devices = arena_duplicate(&cluster->arena, node->devices,
                                                         node->device_spec_count, sizeof *devices);
        for (size_t d = 0; d < node->device_spec_count; d++) {
            struct ps_error why;
            devices[d].sharing = sharing;
            if (!ps_device_spec_check(&devices[d], &why)) {
                devices[d] = node->devices[d];
                count_refusal(&refusals, &devices[d], &why);
            }
        }
        cluster_reshare(cluster, i, devices, node->device_spec_count);
    }
    for (size_t i = 0; i < refusals.count; i++) {
        const struct sharing_refusal *refusal = &refusals.items[i];
        notices_add(&cluster->notices, "SharingNotApplied",
                    "--sharing %s does not apply to %zu %s GPU%s, left as %s: %.*s", sharing,
                    refusal->devices, refusal->model, refusal->devices == 1 ? "" : "s",
                    refusal->kept, (int)strcspn(refusal->why.message, ";"), refusal->why.message);
    }
    note_whole_pods(prepared, sharing);
    keys_release(&refusals.keys);
    free(refusals.items);
    return true;
}
