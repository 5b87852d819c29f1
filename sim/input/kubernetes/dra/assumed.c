/* Lets claims be read for a cluster that has no ResourceSlices, or for none. */
#include "input/kubernetes/dra/inventory.h"

#include "input/values/units.h"

static void add_device(struct dra_inventory *inventory, struct dra_device device, const char *type,
                       int32_t memory_mib, struct arena *arena)
{
    const char *driver = arena_format(arena, "gpu.%s.com", device.vendor);
    const struct cel_field fields[] = {
        {driver, "type", false, {.type = CEL_STRING, .text = type}},
        {driver,
         "memory",
         true,
         {.type = CEL_QUANTITY, .number = (int64_t)memory_mib * MIB * 1000}},
        {driver,
         "profile",
         false,
         {.type = CEL_STRING, .text = device.profile ? device.profile : ""}}};
    device.facts = (struct cel_device){
        .driver = driver,
        .fields = arena_duplicate(arena, fields, COUNT_OF(fields), sizeof *fields),
        .field_count = COUNT_OF(fields)};
    inventory->devices[inventory->count++] = device;
}

struct dra_inventory assumed_inventory(const struct catalogue *catalogue, struct arena *arena)
{
    struct dra_inventory inventory = {.assumed = true};
    inventory.devices = arena_allocate(arena, catalogue->count * (PS_MAX_MIG_PROFILES + 2),
                                       sizeof *inventory.devices);
    for (uint32_t e = 0; e < catalogue->count; e++) {
        const struct catalogue_entry *entry = &catalogue->entries[e];
        const struct ps_model *model = &entry->model;
        bool amd = same_text(entry->vendor, "amd");
        struct dra_device device = {
            .node = e, .start = -1, .spans_card = true, .model = model, .vendor = entry->vendor};
        if (!amd && !same_text(entry->vendor, "nvidia"))
            continue;
        add_device(&inventory, device, amd ? "amdgpu" : "gpu", entry->memory_mib, arena);
        device.spans_card = false;
        device.form = DRA_INSTANCE;
        for (size_t i = 0; i < MIN(model->profile_count, PS_MAX_MIG_PROFILES); i++) {
            device.profile = model->profiles[i].name;
            add_device(&inventory, device, "mig", model->profiles[i].memory_mib, arena);
        }
        device.form = DRA_PARTITION;
        device.profile = NULL;
        /* The smallest partition stands for all. */
        if (amd && model->partition_counts >> 2)
            add_device(&inventory, device, "amdgpu-partition",
                       entry->memory_mib / (31 - __builtin_clz(model->partition_counts)), arena);
    }
    return inventory;
}
