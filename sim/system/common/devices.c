#include "system/common/devices.h"

#include "system/definition.h"

struct ps_device_spec *own_devices(struct cluster *cluster, size_t node)
{
    struct ps_node_spec *spec = &cluster->nodes[node];
    struct ps_device_spec *devices =
        arena_duplicate(&cluster->arena, spec->devices, spec->device_spec_count, sizeof *devices);
    spec->devices = devices;
    return devices;
}

void replace_sharing(struct cluster *cluster, unsigned replaced, const char *sharing,
                     const char *why)
{
    size_t changed = 0;
    for (size_t n = 0; n < cluster->count; n++) {
        struct ps_device_spec *devices = NULL;
        for (size_t i = 0; i < cluster->nodes[n].device_spec_count; i++) {
            const struct ps_device_spec *device = &cluster->nodes[n].devices[i];
            if (!device_uses(device, replaced) ||
                same_text(ps_device_sharing(device).text, sharing))
                continue;
            devices = devices ? devices : own_devices(cluster, n);
            devices[i].sharing = sharing;
            changed += (size_t)devices[i].count;
        }
    }
    if (changed)
        notices_add(&cluster->notices, "Assumption",
                    "%s, so sharing is '%s' on %zu GPU%s; --sharing overrides that", why, sharing,
                    changed, changed == 1 ? "" : "s");
}

const char *list_with(struct arena *arena, const char *list, const char *item)
{
    return list && *list ? arena_format(arena, "%s|%s", list, item) : arena_text(arena, item);
}

const char *node_label(const struct ps_node_spec *node, const char *key, struct arena *arena)
{
    const char *value = label_value(node->labels, key);
    return value ? arena_text_n(arena, value, strcspn(value, "|")) : NULL;
}
