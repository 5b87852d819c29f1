#include "report/escape.h"
#include "study/plan/tuning/tuning.h"

/* From "3g.40gb+2x1g.10gb+1g.10gb", with each profile once. */
static void add_instances(struct buffer *out, const char *layout)
{
    SCOPED(keys) profiles = {0};
    unsigned long counts[PS_MAX_MIG_SLICES] = {0};
    for (struct ps_layout_term term;
         profiles.count < PS_MAX_MIG_SLICES && ps_layout_next(&layout, &term);)
        counts[keys_add(&profiles, term.profile, term.profile_length)] += (unsigned long)term.count;
    for (size_t i = 0; i < profiles.count; i++) {
        buffer_add(out, "        ");
        escape_json(out, profiles.items[i]);
        buffer_format(out, ": %lu\n", counts[i]);
    }
}

/* False if no device of the node has a fixed layout. */
static bool describe_node(struct buffer *out, const struct ps_node_spec *node)
{
    bool any = false;
    int first = 0;
    for (size_t d = 0; d < node->device_spec_count; first += node->devices[d++].count) {
        struct ps_sharing sharing = ps_device_sharing(&node->devices[d]);
        bool fixed = sharing.strategy == PS_MIG_FIXED;
        buffer_add(out, "    - devices: ");
        for (int i = 0; i < node->devices[d].count && node->device_spec_count > 1; i++)
            buffer_format(out, "%s%d", i ? ", " : "[", first + i);
        buffer_add(out, node->device_spec_count > 1 ? "]\n" : "all\n");
        bool enabled = fixed || sharing.strategy == PS_MIG;
        buffer_format(out, "      mig-enabled: %s\n", enabled ? "true" : "false");
        if (enabled && !fixed)
            buffer_add(out, "      mig-devices: {}\n");
        if (fixed) {
            buffer_add(out, "      mig-devices:\n");
            add_instances(out, sharing.argument);
        }
        any |= fixed;
    }
    return any;
}

bool mig_parted_yaml(const struct cluster *cluster, struct buffer *out)
{
    SCOPED(keys) configs = {0};
    SCOPED(buffer) text = {0};
    FREED struct buffer *nodes = allocate(cluster->count, sizeof *nodes);
    for (size_t n = 0; n < cluster->count; n++) {
        buffer_clear(&text);
        if (!describe_node(&text, &cluster->nodes[n]))
            continue;
        struct buffer *list = &nodes[keys_add_text(&configs, text.text)];
        buffer_add(list, "  #   ");
        /* YAML ends a comment at some characters beyond ASCII too. */
        for (const char *c = cluster->nodes[n].name; *c; c++)
            buffer_add_n(list, *c >= ' ' && *c <= '~' ? c : "?", 1);
        buffer_add(list, "\n");
    }

    buffer_add(out, "version: v1\nmig-configs:\n");
    for (size_t c = 0; c < configs.count; c++) {
        buffer_format(out, "  # For the nodes to label nvidia.com/mig.config=packsim-%zu:\n%s",
                      c + 1, buffer_text(&nodes[c]));
        buffer_format(out, "  packsim-%zu:\n%s", c + 1, configs.items[c]);
        buffer_release(&nodes[c]);
    }
    return configs.count > 0;
}
