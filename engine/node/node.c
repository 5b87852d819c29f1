/* A node's state, and changing it. */
#include "node/book.h"

void ps_node_init(struct node *node, const struct type *type, struct device *devices,
                  int32_t *device_free)
{
    const struct ps_node_spec *spec = type->info.spec;
    uint32_t count = type->info.device_count;
    for (uint32_t i = 0; i < count; i++)
        device_free[i] = PS_GPU;
    bool memory_limited = spec->memory_mib != PS_UNLIMITED && !type->unified;
    *node = (struct node){
        .view = {.type = &type->info,
                 .device_free = device_free,
                 .free_share = count * PS_GPU,
                 .free_cpu_milli = spec->cpu_milli == PS_UNLIMITED ? INT32_MAX : spec->cpu_milli,
                 .free_memory_mib = memory_limited ? spec->memory_mib : INT32_MAX,
                 .device_count = count,
                 .idle_devices = count,
                 .open = true},
        .devices = devices,
        .max_members = type->max_members,
    };
}

static size_t extras_bytes(const struct node *node)
{
    return sizeof(struct extras_held) + type_of(node)->resource_count * sizeof(int64_t);
}

void ps_node_drop_extras(struct node *node)
{
    if (node->extras)
        free(node->extras->groups);
    free(node->extras);
}

struct node ps_node_clone(const struct node *node)
{
    struct node clone = *node;
    clone.devices = ps_clone(node->devices, node->view.device_count, sizeof *node->devices);
    clone.view.device_free =
        ps_clone(node->view.device_free, node->view.device_count, sizeof(int32_t));
    if (node->extras) {
        clone.extras = ps_clone(node->extras, 1, extras_bytes(node));
        clone.extras->groups =
            ps_clone(node->extras->groups, node->extras->group_count, sizeof(struct group_count));
        clone.extras->group_capacity = node->extras->group_count;
    }
    return clone;
}

void ps_node_release_clone(struct node *clone)
{
    ps_node_drop_extras(clone);
    PS_FREE_ALL(clone->devices, (void *)clone->view.device_free);
}

static void count_member(struct extras_held *held, uint32_t group, int sign)
{
    uint32_t i = 0;
    while (i < held->group_count && held->groups[i].group != group)
        i++;
    if (i == held->group_count)
        PS_APPEND(held->groups, held->group_count, held->group_capacity,
                  (struct group_count){.group = group});
    held->groups[i].members += sign;
    if (held->groups[i].members == 0)
        held->groups[i] = held->groups[--held->group_count];
}

/* The bytes that are free beyond the whole MiB are this, modulo one MiB. */
static int64_t odd_bytes(const struct node *node)
{
    return type_of(node)->spare_bytes + (node->extras ? node->extras->unused_bytes : 0);
}

bool ps_bytes_fit(const struct node *node, const struct ps_request *request)
{
    return request->memory_mib - 1 == node->view.free_memory_mib &&
           odd_bytes(node) % MIB_BYTES + unused_bytes(type_of(node)->fleet, request) >= MIB_BYTES;
}

/* Gives back what rounding took, so that the free MiB are the free bytes rounded down. */
static void book_bytes(struct node *node, int64_t unused)
{
    int64_t before = odd_bytes(node) / MIB_BYTES;
    node->extras->unused_bytes += unused;
    if (type_of(node)->empty.view.free_memory_mib != INT32_MAX)
        node->view.free_memory_mib += (int32_t)(odd_bytes(node) / MIB_BYTES - before);
}

void ps_node_book_extra(struct node *node, const struct ps_request *request, int sign)
{
    const struct type *type = type_of(node);
    const struct extra *extra = &type->fleet->extras[request->extra];
    if (!node->extras)
        node->extras = ps_alloc(1, extras_bytes(node));
    for (uint32_t i = 0; i < extra->resource_count; i++)
        for (uint32_t r = 0; r < type->resource_count; r++)
            if (type->resources[r].name == extra->resources[i].name)
                node->extras->used_milli[r] += sign * extra->resources[i].amount_milli;
    if (extra->memory_bytes)
        book_bytes(node, sign * unused_bytes(type->fleet, request));
    if (extra->spec.group)
        count_member(node->extras, extra->spec.group, sign);
}

struct ps_device_state ps_node_device(const struct ps_node *node, uint32_t device)
{
    const struct kind *kind = run_of(node_of(node), device)->kind;
    const struct device *state = &node_of(node)->devices[device];
    int32_t free_share = node->device_free[device];
    return (struct ps_device_state){
        .kind = &kind->info,
        .mode = state->mode,
        .free_share = free_share,
        /* The share was rounded down, by less than one unit. */
        .free_mib =
            (int32_t)((((int64_t)free_share + 1) * kind->usable_mib - (kind->usable_mib > 0)) /
                      PS_GPU),
        .free_compute_ppm = state->mode == PS_HELD_WHOLE ? 0 : PS_PPM - state->compute_ppm,
        .tenants = state->tenants,
        .slices_used = state->slices,
        .whole_count = state->whole_count,
        .sm_sharing = state->sm_sharing,
        .overcommitted = device_overcommitted(kind, state),
    };
}

int64_t ps_node_cpu_watts(const struct ps_node *node, int32_t more_cpu_milli)
{
    int32_t all_milli = node_of(node)->view.type->spec->cpu_milli;
    if (all_milli <= 0)
        return 0;
    int64_t sockets = busy_sockets(all_milli, 0);
    int64_t active = busy_sockets(all_milli, MAX(node->free_cpu_milli - more_cpu_milli, 0));
    return active * SOCKET_BUSY_WATTS + (sockets - active) * SOCKET_IDLE_WATTS;
}
