#include "fleet/pins.h"

#include "fleet/constraint.h"

static void write_label(struct ps_register *labels, struct span key, struct span value)
{
    ps_register_write(labels, key.at, key.length);
    ps_register_write(labels, "=", 1);
    ps_register_write(labels, value.at, value.length);
}

static void add_holder(struct sole_holders *holders, struct span key, struct span value,
                       uint32_t node)
{
    uint32_t known = holders->labels.count;
    write_label(&holders->labels, key, value);
    uint32_t label = ps_register_add(&holders->labels);
    holders->nodes = ps_grow(holders->nodes, &holders->capacity, label + 1, sizeof(uint32_t));
    holders->nodes[label] = label == known ? node : PS_NONE;
}

/* Nodes of one type agree on each label that a selector reads, and on the name if one reads it. */
static void find_holders(struct sole_holders *holders, const struct ps_fleet *fleet)
{
    for (uint32_t node = 0, next_type = 0; next_type < fleet->size.types; node++) {
        if (fleet->node_types[node] != next_type)
            continue;
        const struct type *type = &fleet->types[next_type++];
        uint32_t holder = type->info.node_count == 1 ? node : PS_NONE;
        add_holder(holders, span_of(NODE_NAME_KEY), span_of(type->info.spec->name), holder);
        for (struct span rest = span_of(type->labels); rest.length;) {
            struct span value = span_cut(&rest, "|");
            struct span key = span_cut(&value, "=");
            add_holder(holders, key, span_trim(value), holder);
        }
    }
}

bool ps_selector_pins(struct sole_holders *holders, const struct ps_fleet *fleet,
                      const char *selector, uint32_t *node)
{
    if (!selector || strstr(selector, "||"))
        return false;
    for (struct span rest = span_of(selector); rest.at;) {
        struct span key, value;
        if (!ps_requirement_is_label(span_cut(&rest, "|"), &key, &value))
            continue;
        if (holders->labels.count == 0)
            find_holders(holders, fleet);
        write_label(&holders->labels, key, value);
        uint32_t label = ps_register_find(&holders->labels);
        *node = label == PS_NONE ? PS_NONE : holders->nodes[label];
        if (label == PS_NONE || *node != PS_NONE)
            return true;
    }
    return false;
}

void ps_sole_holders_release(struct sole_holders *holders)
{
    ps_register_release(&holders->labels);
    free(holders->nodes);
}
