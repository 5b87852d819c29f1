#include "input/kubernetes/nodes/discovery.h"

#include "input/build.h"
#include "input/values/scan.h"
#include "input/values/units.h"
#include "model/products/products.h"

enum { MAX_LABELLED = PS_MAX_NODE_DEVICES * PS_MAX_SLOTS, MAX_DOUBT_BYTES = 600 };

void doubt(struct discovery *node, const char *format, ...)
{
    SCOPED(buffer) clause = {0};
    BUFFER_FORMAT_REST(&clause, format);
    if (node->doubts.length < MAX_DOUBT_BYTES && !strstr(buffer_text(&node->doubts), clause.text))
        buffer_format(&node->doubts, "%s%s", node->doubts.length ? "; " : "", clause.text);
}

const char *label_text(const struct discovery *node, const char *key)
{
    const char *text = value_text(node->labels, key);
    return text && *text ? text : NULL;
}

int64_t label_count(struct discovery *node, const char *key)
{
    const char *text = label_text(node, key);
    int64_t count = ABSENT;
    if (text && parse_count(text, MAX_LABELLED, &count)) {
        doubt(node, "%.80s is \"%.40s\", which is no count and is ignored", key, text);
        return ABSENT;
    }
    return count;
}

int32_t memory_in(struct discovery *node, const char *key, const char *text)
{
    int64_t bare = 0;
    int32_t mib = 0;
    if (!text)
        return 0;
    bool in_bytes = !parse_integer(text, &bare) && bare >= MIB;
    if (!parse_memory(text, in_bytes ? 1 : MIB, &mib))
        return mib;
    doubt(node, "%.80s is \"%.40s\", which is no size and is ignored", key, text);
    return 0;
}

int32_t label_memory(struct discovery *node, const char *key)
{
    return memory_in(node, key, label_text(node, key));
}

const char *aim_labelled_model(const struct discovery *node, const struct value *label,
                               const char *vendor)
{
    /* The same prefix also counts all GPUs, and names architectures and CPUs. */
    const char *name = after_prefix(label->key, AIM_LABEL);
    if (!name || strchr(name, '.') ||
        word_among(name, letter_run(name), "gpu|cpu|epyc|xeon|cdna|rdna"))
        return NULL;
    const char *unbranded = after_prefix(name, "Radeon");
    if (unbranded && catalogue_find(node->catalogue, unbranded, 0, NULL))
        name = unbranded;
    const struct catalogue_entry *entry = catalogue_find(node->catalogue, name, 0, NULL);
    const char *maker = entry ? entry->vendor : vendor_named(name);
    if (!maker)
        maker = label_text(node, AIM_LABEL "vendor.GPU.NVIDIA") ? "nvidia" : "amd";
    return same_text(maker, vendor) ? name : NULL;
}

int64_t amount_of(const struct value *resource)
{
    int64_t milli = 0;
    if (!resource || parse_quantity_milli(text_or_empty(resource), &milli))
        return 0;
    return milli / 1000 < INT32_MAX ? milli / 1000 : INT32_MAX;
}

int64_t advertised(const struct discovery *node, const char *resource)
{
    return amount_of(value_get(node->allocatable, resource));
}

int64_t advertised_as(const struct discovery *node, const char *vendor, enum resource_role role)
{
    int64_t total = 0;
    for (const struct value *item = members_of(node->allocatable); item; item = item->next) {
        struct resource_meaning meaning = meaning_on_node(node, item->key);
        if (meaning.role == role && same_text(meaning.vendor, vendor))
            total += amount_of(item);
    }
    return total;
}

int64_t usable_devices(struct discovery *node, int64_t labelled, int64_t offered)
{
    if (!node->allocatable) {
        if (labelled == ABSENT)
            doubt(node, "no label counts the devices, so 1 is assumed");
        return labelled == ABSENT ? 1 : labelled;
    }
    if (labelled == ABSENT || labelled == offered)
        return offered;
    doubt(node,
          "labels count %" PRId64 " devices and allocatable %" PRId64 ", so the lower is used",
          labelled, offered);
    return labelled < offered ? labelled : offered;
}

struct ps_device_spec identify(struct discovery *node, const char *vendor, const char *product,
                               int32_t memory_mib)
{
    struct device_words words = {
        .model = product, .memory_mib = memory_mib, .pool_known = node->host_memory_mib > 0};
    struct ps_device_spec device = build_device(node->cluster, node->catalogue, &words);
    const struct catalogue_entry *entry = catalogue_entry_of(node->catalogue, device.model);
    if (!device.vendor || (vendor && !entry))
        device.vendor = vendor;
    device.reserve_mib = 0;
    if (entry && entry->model.unified) {
        /* The driver reports nothing, or only a carve-out of the pool. */
        device.memory_mib = entry->memory_mib;
        if (node->host_memory_mib > (entry->sizes ? 0 : DEFAULT_RESERVE_MIB) &&
            node->host_memory_mib < device.memory_mib)
            device.memory_mib = node->host_memory_mib;
    }
    return device;
}

static bool alike(const struct ps_device_spec *a, const struct ps_device_spec *b)
{
    return same_text(a->model ? a->model->name : NULL, b->model ? b->model->name : NULL) &&
           same_text(a->vendor, b->vendor) && same_text(a->sharing, b->sharing) &&
           a->memory_mib == b->memory_mib && a->quirks.max_tenants == b->quirks.max_tenants;
}

static void settle_sharing(struct discovery *node, struct ps_device_spec *device)
{
    struct ps_error why;
    bool unified = device_is_unified(device);
    bool keep = device->sharing && (!unified || device_uses(device, USES_PARTITION));

    if (keep && !ps_device_spec_check(device, &why)) {
        doubt(node, "the sharing \"%.80s\" is ignored (%.*s)", device->sharing,
              (int)strcspn(why.message, ";"), why.message);
        keep = false;
    }
    if (keep)
        return;
    device->quirks = (struct ps_quirks){0};
    device->sharing = unified && device->memory_mib > 0 ? "unified" : "unconfigured";
    if (unified && device->memory_mib > 0)
        device->reserve_mib = default_reserve(node->cluster, device->memory_mib);
}

static const char *missing(const struct discovery *node, const char *label)
{
    return label ? arena_format(node->scratch, " (%s is missing)", label) : "";
}

void add_devices(struct discovery *node, struct ps_device_spec device, int64_t count,
                 const char *sharing)
{
    struct ps_node_spec so_far = {.devices = node->groups, .device_spec_count = node->group_count};
    if (count <= 0)
        return;
    node->too_many |= count + (int64_t)node_gpus(&so_far) > PS_MAX_NODE_DEVICES ||
                      node->group_count == MAX_DEVICE_GROUPS;
    if (node->too_many)
        return;
    if (!device.model && !node->never_named)
        doubt(node, "no label names the GPU model%s", missing(node, node->model_label));
    if (device.memory_mib == 0)
        doubt(node, "no label gives the GPU memory, so it is unknown%s",
              missing(node, node->memory_label));
    device.count = (int32_t)count;
    device.sharing = sharing;
    settle_sharing(node, &device);

    struct ps_device_spec *last = node->group_count ? &node->groups[node->group_count - 1] : NULL;
    if (last && alike(last, &device)) {
        last->count += device.count;
        return;
    }
    device.sharing = arena_text(&node->cluster->arena, device.sharing);
    node->groups[node->group_count++] = device;
}

/* A plain device plugin. Some have labels after NVIDIA's pattern; Ascend's names the chip. */
static void discover_plugin(struct discovery *node, const char *vendor, const char *base)
{
    const char *product = label_text(node, arena_format(node->scratch, "%s.product", base));
    int32_t memory_mib = label_memory(node, arena_format(node->scratch, "%s.memory", base));
    int64_t labelled = label_count(node, arena_format(node->scratch, "%s.count", base));
    int64_t offered = advertised_as(node, vendor, ROLE_DEVICES);

    if (offered == 0 && labelled <= 0 && !product)
        return;
    if (product)
        node->product = product;
    for (const struct value *item = members_of(node->allocatable); item; item = item->next) {
        struct resource_meaning meaning = resource_meaning(item->key);
        if (meaning.role != ROLE_DEVICES || !same_text(meaning.vendor, vendor) ||
            amount_of(item) == 0)
            continue;
        if (!product && starts_with(item->key, "huawei.com/A"))
            product = strchr(item->key, '/') + 1;
        if (amount_of(item) < offered)
            doubt(node,
                  "%s devices are offered under several names, and a pod that asks for one "
                  "may get any of them",
                  vendor);
    }
    struct ps_device_spec card = identify(node, vendor, product, memory_mib);
    read_cloud_card(node, vendor, &card, &labelled);
    add_devices(node, card, usable_devices(node, labelled, offered), NULL);
}

void discover_devices(struct discovery *node)
{
    for (const struct vendor *vendor = vendors; vendor < vendors + VENDOR_COUNT; vendor++) {
        node->model_label = node->memory_label = NULL;
        if (discover_gpustack(node, vendor) || discover_register(node, vendor))
            continue;
        if (same_text(vendor->name, "amd"))
            discover_amd(node);
        else if (same_text(vendor->name, "nvidia")) {
            if (!discover_volcano(node) && !discover_gpushare(node))
                discover_nvidia(node);
        } else if (!discover_totals(node, vendor))
            discover_plugin(node, vendor->name, vendor->resource);
    }
    discover_plugin(node, "intel", "gpu.intel.com/device");
    discover_kamiwaza(node);
}
