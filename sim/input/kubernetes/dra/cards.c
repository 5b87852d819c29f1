/* One node's published devices, as the physical cards that the engine books. */
#include "input/kubernetes/dra/inventory.h"

#include "input/build.h"
#include "input/kubernetes/nodes/discovery.h"
#include "input/kubernetes/pods/gpu_survey.h"
#include "input/values/units.h"

static const char *first_attribute(const struct dra_device *device, const char *const *names)
{
    for (; *names; names++)
        if (dra_attribute(device, *names))
            return dra_attribute(device, *names);
    return NULL;
}

/* The same for all the devices of a card. */
static const char *card_key(const struct dra_device *device, struct arena *arena)
{
    struct cel_value bus =
        cel_field_of(&device->facts, false, "resource.kubernetes.io", "pciBusID");
    const char *key = device->counter_set, *mark = strstr(device->name, "-mig-");
    if (!key && device->form != DRA_CARD)
        key = first_attribute(device, (const char *const[]){"parentUUID", "pciAddr", NULL});
    if (!key && device->form != DRA_CARD)
        key = bus.type == CEL_STRING ? bus.text : dra_attribute(device, "deviceID");
    if (!key && device->form == DRA_INSTANCE && mark)
        key = arena_text_n(arena, device->name, (size_t)(mark - device->name));
    if (!key && device->form == DRA_PARTITION)
        key = "";
    return device->form == DRA_OTHER
               ? ""
               : arena_format(arena, "%s/%s/%s/%s", device->facts.driver, device->pool,
                              key ? "of" : "", key ? key : device->name);
}

struct grouped_device {
    struct dra_device device;
    uint32_t group;
    size_t order;
};

static int by_group(const void *a, const void *b)
{
    const struct grouped_device *x = a, *y = b;
    return THEN(ORDER(x->group, y->group), ORDER(x->order, y->order));
}

/* Brings each card's devices together, in the order of their first; `groups` says which. */
static void group_by_card(struct dra_device *devices, size_t count, uint32_t *groups,
                          struct arena *arena)
{
    SCOPED(keys) keys = {0};
    struct grouped_device *sorted = arena_allocate(arena, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct grouped_device){devices[i],
                                            keys_add_text(&keys, card_key(&devices[i], arena)), i};
    qsort(sorted, count, sizeof *sorted, by_group);
    for (size_t i = 0; i < count; i++) {
        devices[i] = sorted[i].device;
        groups[i] = sorted[i].group;
    }
}

static int32_t memory_mib_of(const struct dra_device *device)
{
    struct cel_value memory = cel_field_of(&device->facts, true, device->facts.driver, "memory");
    return (int32_t)MIN(memory.number / 1000 / MIB, INT32_MAX / PS_MAX_MIG_SLICES);
}

/* The vendor is the second word of the driver's name, as in gpu.nvidia.com. */
static struct ps_device_spec identify_card(struct discovery *node, const struct dra_device *device,
                                           int32_t memory_mib)
{
    const char *word = device->facts.driver + strlen("gpu.");
    const char *vendor =
        build_vendor(&node->cluster->arena, arena_text_n(node->scratch, word, strcspn(word, ".")));
    node->product = first_attribute(device, (const char *const[]){"productName", "model", NULL});
    node->model_label = "the attribute productName";
    node->memory_label = "the capacity memory";
    return identify(node, vendor, node->product, memory_mib);
}

/* The table's profile of this size, whatever its suffix; or NULL. */
static const struct ps_profile *table_profile(const struct ps_model *model, const char *name)
{
    int32_t slices = 0, gb = 0;
    size_t length = name ? scan_profile(name, &slices, &gb) : 0;
    for (size_t i = 0; length && model && i < model->profile_count; i++)
        if (strlen(model->profiles[i].name) == length && starts_with(name, model->profiles[i].name))
            return &model->profiles[i];
    return NULL;
}

static bool is_largest(const struct ps_model *model, const struct ps_profile *profile)
{
    for (size_t i = 0; profile && i < model->profile_count; i++)
        if (model->profiles[i].memory_slices > profile->memory_slices)
            return false;
    return profile != NULL;
}

/* Instances are made by the catalogue's table, so it must allow the starts that are published. */
static void add_partitionable(struct discovery *node, struct ps_device_spec card,
                              struct dra_device *devices, size_t count)
{
    uint32_t starts[PS_MAX_MIG_PROFILES] = {0};
    bool any = false;
    for (struct dra_device *device = devices; device && device < devices + count; device++) {
        const struct ps_profile *profile = table_profile(card.model, device->profile);
        any |= profile != NULL;
        if (profile && device->start >= 0)
            starts[profile - card.model->profiles] |= 1U << device->start;
        if (!profile && device->form == DRA_INSTANCE) {
            doubt(node,
                  "the catalogue lacks MIG profiles that are published, so they are left out");
            device->profile = NULL;
        }
    }
    for (size_t i = 0; any && i < card.model->profile_count; i++)
        if (starts[i] && starts[i] != card.model->profiles[i].starts)
            doubt(node, "%s is published at other starts than the catalogue's, which are used",
                  card.model->profiles[i].name);
    add_devices(node, card, 1, any ? "mig" : NULL);
}

static void add_fixed_layout(struct discovery *node, struct ps_device_spec card,
                             const struct dra_device *devices, size_t count)
{
    struct instances instances = {0};
    for (const struct dra_device *device = devices; device && device < devices + count; device++) {
        size_t i = 0;
        while (i < instances.count && !same_text(instances.items[i].profile, device->profile))
            i++;
        if (!device->profile || i == PS_MAX_MIG_PROFILES)
            continue;
        instances.count += i == instances.count;
        instances.items[i].profile = device->profile;
        instances.items[i].count++;
    }
    if (instances.count)
        add_mig_cards(node, card, &instances, 1);
}

/* Returns how many of the partitions are one card. */
static size_t add_partitioned(struct discovery *node, const struct dra_device *devices,
                              size_t count)
{
    static const char *const modes[] = {
        [2] = "DPX", [3] = "TPX", [4] = "QPX", [6] = "CPX", [8] = "CPX"};
    const char *mode = dra_attribute(devices, "partitionProfile");
    struct ps_device_spec card = identify_card(node, devices, 0);
    size_t parts = mode && partitions_of_mode(mode) ? (size_t)partitions_of_mode(mode) : count;
    if (parts == 8 && card.model && card.model->partition_counts >> 6 & 1)
        parts = 6;
    if (parts > count || parts >= COUNT_OF(modes) || (parts > 1 && !modes[parts])) {
        doubt(node, "%zu partitions are no whole card, so they are left out", count);
        return count;
    }
    if (card.memory_mib == 0)
        card.memory_mib = memory_mib_of(devices) * (int32_t)parts;
    add_devices(node, card, 1,
                parts > 1 ? arena_format(node->scratch, "partition:%s", modes[parts]) : NULL);
    return parts;
}

static void add_unpartitioned(struct discovery *node, struct dra_device *devices, size_t count)
{
    const struct dra_device *whole = NULL;
    for (struct dra_device *device = devices; device && device < devices + count; device++) {
        const char *profile = dra_attribute(device, "profile");
        whole = device->form == DRA_CARD ? device : whole;
        if (device->form != DRA_INSTANCE)
            continue;
        if (profile && !resource_name_problem(profile) && !strchr(profile, '/'))
            device->profile = usual_profile_name(node->catalogue, profile);
        else
            doubt(node, "MIG devices with no profile are left out");
    }
    struct ps_device_spec card =
        identify_card(node, whole ? whole : devices, whole ? memory_mib_of(whole) : 0);
    if (devices->counter_set)
        add_partitionable(node, card, devices, count);
    else if (whole)
        add_devices(node, card, 1, NULL);
    else
        add_fixed_layout(node, card, devices, count);
}

static size_t cards_so_far(const struct discovery *node)
{
    return node_gpus(
        &(struct ps_node_spec){.devices = node->groups, .device_spec_count = node->group_count});
}

/* Returns how many of the devices it has dealt with. */
static size_t add_card(struct discovery *node, struct dra_device *devices, size_t count)
{
    size_t position = cards_so_far(node);
    if (devices->form == DRA_PARTITION)
        count = add_partitioned(node, devices, count);
    else
        add_unpartitioned(node, devices, count);
    if (cards_so_far(node) == position)
        return count;
    const struct ps_device_spec *card = &node->groups[node->group_count - 1];
    for (struct dra_device *device = devices; device && device < devices + count; device++) {
        device->card =
            (int16_t)(device->form != DRA_INSTANCE || device->profile ? (int)position : -1);
        device->model = card->model;
        device->vendor = card->vendor;
        device->spans_card = device->form == DRA_CARD ||
                             is_largest(card->model, table_profile(card->model, device->profile));
        if (device->facts.multiple_allocations)
            doubt(node, "consumable capacity is not modelled, so a claim takes all of a device");
    }
    return count;
}

/* Network cards, channels and the like are counted by their driver and type. */
static void add_others(struct cluster *cluster, struct dra_device *devices, size_t count)
{
    struct ps_node_spec *spec = &cluster->nodes[devices->node];
    FREED struct ps_resource *resources = allocate(spec->resource_count + count, sizeof *resources);
    size_t total = spec->resource_count;
    for (size_t i = 0; i < total; i++)
        resources[i] = spec->resources[i];
    for (struct dra_device *device = devices; device && device < devices + count; device++) {
        const char *type = dra_attribute(device, "type");
        device->resource = arena_format(&cluster->arena, "%s/%s", device->facts.driver,
                                        type && !resource_name_problem(type) ? type : "device");
        size_t i = 0;
        while (i < total && !same_text(resources[i].name, device->resource))
            i++;
        total += i == total;
        resources[i].name = device->resource;
        resources[i].amount_milli += MIN(1000, INT64_MAX - resources[i].amount_milli);
    }
    spec->resources = arena_duplicate(&cluster->arena, resources, total, sizeof *resources);
    spec->resource_count = total;
}

/* Where a device plugin advertises the same cards, they keep its names beside the new ones. */
static void replace_cards(struct discovery *node, uint32_t index, const char *names)
{
    struct cluster *cluster = node->cluster;
    struct ps_node_spec *spec = &cluster->nodes[index];
    const char *earlier =
        spec->device_spec_count ? device_offered_as(spec, spec->devices, node->scratch) : NULL;
    if (spec->device_spec_count)
        doubt(node, "a device plugin and ResourceSlices both offer GPUs, so the slices are taken "
                    "to describe them all");
    if (earlier)
        names = arena_format(node->scratch, "%s" NAME_SEPARATOR "%s", names, earlier);
    const char *labels = split_resource_names(node->scratch, spec->labels).others;
    bool mig = false;
    for (size_t i = 0; i < node->group_count; i++)
        mig |= device_uses(&node->groups[i], USES_MIG);
    spec->labels = arena_format(&cluster->arena, "%s%s" PS_KEY_RESOURCE "=%s%s%s",
                                labels ? labels : "", labels ? "|" : "", names,
                                mig ? "|" PS_KEY_RESOURCE ".mig=" : "", mig ? names : "");
    cluster->gpus -= node_gpus(spec);
    spec->devices =
        arena_duplicate(&cluster->arena, node->groups, node->group_count, sizeof *node->groups);
    spec->device_spec_count = node->group_count;
    cluster->facts[index].product = arena_text(&cluster->arena, node->product);
    cluster->facts[index].device_ids = NULL;
}

static void read_accel_version(struct cluster *cluster, const struct dra_device *device)
{
    struct cel_value cuda =
        cel_field_of(&device->facts, false, device->facts.driver, "cudaDriverVersion");
    struct ps_node_spec *spec = &cluster->nodes[device->node];
    if (cuda.type == CEL_VERSION && !spec->accel_version)
        spec->accel_version = arena_text_n(&cluster->arena, cuda.text, strcspn(cuda.text, "-+"));
}

bool add_dra_devices(struct dra_device *devices, size_t count, const char *names,
                     const struct catalogue *catalogue, struct cluster *cluster,
                     struct remarks *remarks, struct origin origin, struct error *err)
{
    SCOPED(arena) scratch = {0};
    const struct ps_node_spec *spec = &cluster->nodes[devices->node];
    struct discovery node = {.catalogue = catalogue, .cluster = cluster, .scratch = &scratch};
    uint32_t *groups = arena_allocate(&scratch, count, sizeof *groups);

    group_by_card(devices, count, groups, &scratch);
    for (size_t first = 0, end = 0; first < count;) {
        while (end < count && groups[end] == groups[first])
            end++;
        read_accel_version(cluster, &devices[first]);
        if (devices[first].form == DRA_OTHER)
            add_others(cluster, &devices[first], end - first);
        first = devices[first].form == DRA_OTHER
                    ? end
                    : first + add_card(&node, &devices[first], end - first);
    }
    if (node.group_count)
        replace_cards(&node, devices->node, names);
    if (node.doubts.length)
        remarks_add(remarks, "PartialDiscovery", spec->name, node.doubts.text);
    buffer_release(&node.doubts);
    if (node.too_many)
        return fail_at(err, origin, NULL,
                       "the slices of node %.80s pass the limit of %d cards, or of %d kinds of "
                       "them; leave some out",
                       spec->name, PS_MAX_NODE_DEVICES, MAX_DEVICE_GROUPS);
    if (!node.group_count)
        return true;
    if (spec->taints && strstr(spec->taints, ":No"))
        remarks_add(
            remarks, "Tainted", spec->name,
            arena_format(&scratch, "only jobs that tolerate %.200s reach the GPUs", spec->taints));
    bool ok = check_devices(cluster, spec, origin, err);
    cluster->gpus += node_gpus(spec);
    return ok;
}
