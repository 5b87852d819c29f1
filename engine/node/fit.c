/* The checks that a node is put through, in order. */
#include "node/book.h"

struct workspace ps_workspace_new(uint32_t most_options)
{
    return (struct workspace){.options = ps_alloc(most_options, sizeof(struct ps_option)),
                              .picks = ps_alloc(most_options, sizeof(uint32_t))};
}

void ps_workspace_release(struct workspace *workspace)
{
    PS_FREE_ALL(workspace->options, workspace->picks);
}

enum ps_reason ps_device_shortage(const struct type *type, const struct ps_request *request)
{
    if (request->gpus > 1 || left_out(type, request))
        return PS_INSUFFICIENT_GPU_COUNT;
    if (type->unified)
        return PS_INSUFFICIENT_SYSTEM_MEMORY;
    if (request->gpus == 0)
        return PS_INSUFFICIENT_CPU; /* such a job is short of room only on a closed node */
    for (uint32_t r = 0; r < type->run_count; r++) {
        const struct ps_kind *kind = &type->runs[r].kind->info;
        if (kind->strategy != PS_UNCONFIGURED && kind_allowed(type->fleet, kind->id, request))
            return PS_INSUFFICIENT_CAPACITY;
    }
    return wants_whole(request) ? PS_INSUFFICIENT_CAPACITY : PS_SHARING_NOT_CONFIGURED;
}

static bool has_resource(const struct node *node, struct resource wanted)
{
    const struct type *type = type_of(node);
    for (uint32_t r = 0; r < type->resource_count; r++)
        if (type->resources[r].name == wanted.name)
            return wanted.amount_milli <= type->resources[r].amount_milli -
                                              (node->extras ? node->extras->used_milli[r] : 0);
    return false;
}

static bool is_under_cap(const struct node *node, const struct extra *extra)
{
    const struct extras_held *held = node->extras;
    for (uint32_t i = 0; held && extra->spec.max_per_node > 0 && i < held->group_count; i++)
        if (held->groups[i].group == extra->spec.group)
            return held->groups[i].members < extra->spec.max_per_node;
    return true;
}

enum ps_reason ps_extra_check(const struct node *node, const struct ps_request *request,
                              bool returning)
{
    const struct extra *extra = &type_of(node)->fleet->extras[request->extra];
    for (uint32_t i = 0; i < extra->resource_count; i++)
        if (!has_resource(node, extra->resources[i]))
            return PS_INSUFFICIENT_RESOURCE;
    return (returning && extra->cap_varies) || is_under_cap(node, extra) ? PS_FITS
                                                                         : PS_INSUFFICIENT_RESOURCE;
}

ALWAYS_INLINE uint32_t node_options(const struct node *node, const struct ps_request *request,
                                    struct ps_option *options)
{
    const struct type *type = type_of(node);
    uint32_t count = 0;
    for (uint32_t r = 0; r < type->run_count; r++) {
        const struct device_run *run = &type->runs[r];
        if (kind_allowed(type->fleet, run->kind->info.id, request))
            count += run_options(run, node, request, options + count);
    }
    return count;
}

uint32_t ps_node_options(const struct node *node, const struct ps_request *request,
                         struct ps_option *options)
{
    return node_options(node, request, options);
}

static bool has_enough_devices(const struct ps_offer *offer)
{
    if (offer->pick_count <= 1 || offer->option_count < offer->pick_count)
        return offer->option_count >= offer->pick_count;
    uint32_t devices = 1;
    for (uint32_t i = 1; i < offer->option_count; i++)
        devices += offer->options[i].device != offer->options[i - 1].device;
    return devices >= offer->pick_count;
}

/* The engine arranges a member with several containers; the policy sees only its own devices. */
__attribute__((noinline)) static bool narrow_to_arrangement(struct ps_offer *offer,
                                                            struct ps_option *options)
{
    const struct node *node = node_of(offer->node);
    struct ps_hold *holds =
        ps_alloc(most_holds(type_of(node)->fleet, offer->request), sizeof *holds);
    bool fits = ps_parts_arrange(node, offer->request, holds);
    offer->option_count = fits ? offer->pick_count : 0;
    for (uint32_t i = 0; i < offer->option_count; i++) {
        uint32_t place = i;
        for (; place > 0 && options[place - 1].device > holds[i].device; place--)
            options[place] = options[place - 1];
        options[place] = (struct ps_option){.share = holds[i].allocated,
                                            .device = (uint16_t)holds[i].device,
                                            .slot = holds[i].slot,
                                            .profile = holds[i].profile};
    }
    free(holds);
    return fits;
}

enum ps_reason ps_node_offer(const struct node *node, const struct ps_request *request,
                             const struct workspace *workspace, struct ps_offer *offer)
{
    const struct type *type = type_of(node);
    enum ps_reason gate = type_gate(type, request);
    if (gate != PS_FITS)
        return gate;

    *offer = (struct ps_offer){.node = &node->view,
                               .request = request,
                               .options = workspace->options,
                               .pick_count = draws_on_pool(type, request) ? 1 : request->gpus,
                               .picks = workspace->picks};
    if (offer->pick_count > 0)
        offer->option_count = node_options(node, request, workspace->options);
    if (may_repeat_device(type, request))
        offer->pick_count = 1; /* picks are on different devices, so only the first is shown */
    if (!has_enough_devices(offer) ||
        (is_arranged(type, request) && !narrow_to_arrangement(offer, workspace->options)))
        return ps_device_shortage(type, request);
    return host_check(node, request, false);
}

enum ps_reason ps_open_node_offer(const struct node *node, const struct ps_request *request,
                                  const struct workspace *workspace, struct ps_offer *offer)
{
    if (node->view.open)
        return ps_node_offer(node, request, workspace, offer);
    const struct type *type = type_of(node);
    enum ps_reason gate = type_gate(type, request);
    return gate != PS_FITS ? gate : ps_device_shortage(type, request);
}

uint32_t ps_node_fill(struct node *node, const struct ps_request *request, uint32_t limit,
                      void (*pick)(struct ps_offer *offer), enum ps_reason *stop)
{
    const struct type *type = type_of(node);
    *stop = PS_FITS;
    if (limit == 0)
        return 0;
    struct workspace workspace = ps_workspace_new(type->most_options);
    struct ps_hold *holds = ps_alloc(most_holds(type->fleet, request), sizeof *holds);
    struct ps_offer offer;
    uint32_t members = 0;
    while (members < limit &&
           (*stop = ps_open_node_offer(node, request, &workspace, &offer)) == PS_FITS) {
        struct ps_node before = node->view;
        pick(&offer);
        for (uint32_t i = 0, count = member_holds(&offer, holds); i < count; i++) {
            struct ps_request part;
            if (holds[i].device >= 0)
                node_book_device(node, hold_request(type->fleet, request, &holds[i], &part),
                                 &holds[i], 1);
        }
        node_book_host(node, request, 1);
        bool takes_nothing = !request->extra && offer.pick_count == 0 &&
                             before.free_cpu_milli == node->view.free_cpu_milli &&
                             before.free_memory_mib == node->view.free_memory_mib;
        members++;
        if (takes_nothing) {
            uint32_t more = node->max_members == UINT32_MAX
                                ? limit - members
                                : MIN(limit - members, node->max_members - node->view.members);
            members += more;
            node->view.members += node->max_members == UINT32_MAX ? 0 : more;
        }
    }
    free(holds);
    ps_workspace_release(&workspace);
    return members;
}
