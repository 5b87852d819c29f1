#include "fleet/device_selector.h"

#include "fleet/constraint.h"

#include <stdio.h>

static bool is_about(struct span requirement, const char *key)
{
    return span_equal(ps_requirement_key(requirement), span_of(key));
}

static void write_entry(struct ps_register *listed, uint32_t number, struct span name)
{
    ps_register_write(listed, &number, sizeof number);
    ps_register_write(listed, name.at, name.length);
}

/* A list may be as long as the fleet, so it is not searched for each device. */
static void add_requirement(struct device_requirements *requirements, struct span text)
{
    struct span list = is_about(text, PS_KEY_DEVICE) ? ps_requirement_list(text) : (struct span){0};
    struct device_requirement added = {text, list.at != NULL,
                                       ps_requirement_holds_for(text, (struct span){0})};
    while (list.at) {
        write_entry(&requirements->listed, requirements->count, span_cut(&list, ","));
        ps_register_add(&requirements->listed);
    }
    PS_APPEND(requirements->items, requirements->count, requirements->capacity, added);
}

void ps_device_requirements_find(struct device_requirements *requirements,
                                 const struct ps_fleet_spec *spec)
{
    for (size_t c = 0; c < spec->constraint_count; c++) {
        for (struct span rest = span_of(spec->constraints[c].selector); rest.at;) {
            struct span text = span_cut(&rest, "|");
            if (!ps_is_device_key(ps_requirement_key(text)))
                continue;
            ps_register_write(&requirements->known, text.at, text.length);
            if (ps_register_add(&requirements->known) == requirements->count)
                add_requirement(requirements, text);
            requirements->by_position |= is_about(text, PS_KEY_DEVICE);
        }
    }
}

void ps_device_requirements_release(struct device_requirements *requirements)
{
    ps_register_release(&requirements->known);
    ps_register_release(&requirements->listed);
    free(requirements->items);
}

static bool is_listed(struct ps_register *listed, uint32_t number, const char *name)
{
    write_entry(listed, number, span_of(name));
    return ps_register_find(listed) != PS_NONE;
}

static bool find_resource(const struct ps_node_spec *node, struct span ending, struct span *value)
{
    char key[64];
    snprintf(key, sizeof key, PS_KEY_RESOURCE "%s%.*s", ending.length ? "." : "",
             (int)MIN(ending.length, 40), ending.at);
    return ps_find_label(span_of(key), node->name, node->labels, value);
}

static struct span resource_of(const struct ps_node_spec *node, struct ps_sharing sharing,
                               struct span strategy)
{
    struct span value = {0};
    bool is_mig = sharing.strategy == PS_MIG || sharing.strategy == PS_MIG_FIXED;
    bool found = find_resource(node, span_of(sharing.text), &value) ||
                 find_resource(node, strategy, &value) ||
                 (!is_mig && find_resource(node, (struct span){"", 0}, &value));
    return found ? value : (struct span){0};
}

void ps_device_requirements_test(struct device_requirements *requirements,
                                 const struct ps_node_spec *node,
                                 const struct ps_device_spec *device, uint32_t position,
                                 bool *verdicts)
{
    struct ps_sharing sharing = ps_device_sharing(device);
    struct span rest = span_of(sharing.text), strategy = span_cut(&rest, ":");
    struct span resource = resource_of(node, sharing, strategy);
    const char *host = node->name ? node->name : "";
    char name[320];
    snprintf(name, sizeof name, "%.300s/%u", host, position);
    for (uint32_t i = 0; i < requirements->count; i++) {
        const struct device_requirement *item = &requirements->items[i];
        if (item->lists_devices)
            verdicts[i] = item->holds_if_unlisted != (is_listed(&requirements->listed, i, name) ||
                                                      is_listed(&requirements->listed, i, host));
        else if (is_about(item->text, PS_KEY_DEVICE))
            verdicts[i] = ps_requirement_holds_for(item->text, span_of(name));
        else
            verdicts[i] = ps_requirement_holds_for(
                item->text, is_about(item->text, PS_KEY_SHARING) ? strategy : resource);
    }
}

bool ps_device_requirements_hold(struct device_requirements *requirements, const char *selector,
                                 const bool *verdicts)
{
    for (struct span rest = span_of(requirements->count ? selector : NULL); rest.at;) {
        struct span text = span_cut(&rest, "|");
        ps_register_write(&requirements->known, text.at, text.length);
        uint32_t number = ps_register_find(&requirements->known);
        if (number != PS_NONE && !verdicts[number])
            return false;
    }
    return true;
}
