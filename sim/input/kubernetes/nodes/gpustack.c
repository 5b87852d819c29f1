/* Nodes under GPUStack's operator, which shares every vendor's devices in the same ways. */
#include "input/kubernetes/nodes/discovery.h"

#define ACCELERATOR "acceleratable.feature.gpustack.ai/"

enum { UNITS_OF_A_DEVICE = 1600000 };

static int64_t advertised_with(const struct discovery *node, const struct vendor *vendor,
                               const char *ending)
{
    return advertised(node, arena_format(node->scratch, "%s%s", vendor->resource, ending));
}

/* Devices in MIG mode, of `total`. They are missing from the counts of the other modes. */
static int64_t partitioned_devices(const struct discovery *node, const struct vendor *vendor,
                                   int64_t total, int64_t unpartitioned)
{
    int64_t by_units = advertised_with(node, vendor, ".partitioned.units") / UNITS_OF_A_DEVICE;
    if (by_units || advertised_with(node, vendor, ".partitioned") == 0)
        return by_units;
    return total > unpartitioned ? total - unpartitioned : 0;
}

static int64_t unpartitioned_devices(const struct discovery *node, const struct vendor *vendor)
{
    const int64_t counts[] = {
        advertised_with(node, vendor, ""),
        advertised_with(node, vendor, ".shared") / 10,
        advertised_with(node, vendor, ".sliced") / vendor->max_slices,
        advertised_with(node, vendor, ".sliced.memory-percentage") / 100,
    };
    int64_t most = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        most = MAX(counts[i], most);
    return most;
}

struct gpustack_pool {
    const struct vendor *vendor;
    int64_t left, partitioned; /* devices not yet added */
};

static void add_from_pool(struct discovery *node, struct gpustack_pool *pool,
                          struct ps_device_spec device, int64_t count)
{
    count = MIN(count, pool->left);
    int64_t split = MIN(count, pool->partitioned);
    struct ps_device_spec shared = device;

    shared.quirks = (struct ps_quirks){.max_tenants = pool->vendor->max_slices,
                                       .compute_oversold = pool->vendor->compute_oversold};
    add_devices(node, shared, count - split, "any");
    add_devices(node, device, split, "mig");
    pool->left -= count;
    pool->partitioned -= split;
}

/* `key` is the label's, up to ".count". */
static struct ps_device_spec labelled_device(struct discovery *node, const struct vendor *vendor,
                                             const char *key)
{
    const char *product = label_text(node, arena_format(node->scratch, "%s.product", key));
    const char *id = key + strlen(ACCELERATOR) + strlen(vendor->name) + 1;
    int32_t memory_mib = label_memory(node, arena_format(node->scratch, "%s.memory", key));

    node->product = product ? product : id;
    if (!product || (!catalogue_find(node->catalogue, product, 0, NULL) &&
                     catalogue_find(node->catalogue, id, 0, NULL)))
        product = id;
    return identify(node, vendor->name, product, memory_mib);
}

/* The labels "<vendor>-<product>=true". Returns how many. */
static size_t find_products(const struct discovery *node, const struct vendor *vendor,
                            const char *keys[MAX_DEVICE_GROUPS])
{
    const char *prefix = arena_format(node->scratch, ACCELERATOR "%s-", vendor->name);
    size_t count = 0;
    for (const struct value *label = members_of(node->labels); label; label = label->next)
        if (count < MAX_DEVICE_GROUPS && starts_with(label->key, prefix) &&
            same_text(label->text, "true"))
            keys[count++] = label->key;
    return count;
}

bool discover_gpustack(struct discovery *node, const struct vendor *vendor)
{
    const char *keys[MAX_DEVICE_GROUPS];
    int64_t counts[MAX_DEVICE_GROUPS], labelled = 0;
    size_t products = find_products(node, vendor, keys);

    if (products == 0 && advertised_with(node, vendor, ".sliced") == 0 &&
        advertised_with(node, vendor, ".partitioned") == 0)
        return false;
    for (size_t i = 0; i < products; i++) {
        counts[i] = label_count(node, arena_format(node->scratch, "%s.count", keys[i]));
        labelled = counts[i] == ABSENT || labelled == ABSENT ? ABSENT : labelled + counts[i];
    }
    int64_t unpartitioned = unpartitioned_devices(node, vendor);
    struct gpustack_pool pool = {vendor, 0,
                                 partitioned_devices(node, vendor, labelled, unpartitioned)};
    pool.left =
        usable_devices(node, products ? labelled : ABSENT, unpartitioned + pool.partitioned);
    for (size_t i = 0; i < products; i++)
        add_from_pool(node, &pool, labelled_device(node, vendor, keys[i]),
                      counts[i] == ABSENT ? pool.left : counts[i]);
    add_from_pool(node, &pool, identify(node, vendor->name, NULL, 0), pool.left);
    return true;
}
