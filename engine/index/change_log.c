#include "index/change_log.h"

ALWAYS_INLINE int32_t largest_free_of(const struct node *node)
{
    const struct ps_node *view = &node->view;
    if (view->idle_devices > 0)
        return (int32_t)(PS_GPU - 1 + view->idle_devices);
    int32_t largest_free = 0;
    if (view->free_share == 0)
        return 0;
    if (!type_of(node)->has_room_rule) {
        for (uint32_t i = 0; i < view->device_count; i++)
            largest_free = MAX(largest_free, view->device_free[i]);
        return largest_free;
    }
    for (uint32_t i = 0; i < view->device_count; i++) {
        int32_t room = device_room(run_of(node, i)->kind, &node->devices[i], view->device_free[i]);
        largest_free = MAX(largest_free, room);
    }
    return largest_free;
}

__attribute__((noinline)) static void compact(struct change_log *change_log)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < change_log->count; i++) {
        struct room_entry entry = change_log->entries[i];
        change_log->entries[kept] = entry;
        kept += entry.largest_free >= 0;
    }
    for (uint32_t i = 0; i < kept; i++) {
        struct log_record *record = &change_log->records[entry_item(&change_log->entries[i])];
        record->position = i;
        change_log->compacted_stamps[i] = record->stamp;
    }
    change_log->count = change_log->compacted_count = kept;
}

static void strike(struct change_log *change_log, uint32_t ordinal)
{
    struct log_record *record = &change_log->records[ordinal];
    if (record->stamp) {
        change_log->entries[record->position].largest_free = -1;
        change_log->live_count--;
        record->stamp = 0;
    }
}

ALWAYS_INLINE void enter(struct change_log *change_log, const struct ps_cluster *cluster,
                         uint32_t ordinal)
{
    const struct node *node = &cluster->nodes[ordinal];
    if (change_log->count >= 2 * change_log->live_count + 256)
        compact(change_log);
    change_log->records[ordinal].stamp = change_log->clock++;
    change_log->records[ordinal].position = change_log->count;
    change_log->live_count++;
    change_log->entries[change_log->count++] =
        (struct room_entry){.largest_free = largest_free_of(node),
                            .cpu_milli = node->view.free_cpu_milli,
                            .memory_mib = node->view.free_memory_mib,
                            .order = item_order(ordinal)};
}

uint32_t ps_change_log_next_empty(const struct change_log *change_log, uint32_t offset,
                                  uint32_t end)
{
    while (offset < end) {
        uint64_t ahead = change_log->empty_offsets[offset / 64] >> offset % 64;
        if (ahead) {
            offset += (uint32_t)__builtin_ctzll(ahead);
            return offset < end ? offset : PS_NONE;
        }
        offset += 64 - offset % 64;
    }
    return PS_NONE;
}

/* For a node that is empty and open, or was until now. */
static uint32_t reseat(struct change_log *change_log, const struct ps_cluster *cluster,
                       uint32_t ordinal)
{
    const struct node *node = &cluster->nodes[ordinal];
    struct type_range *type_range = &change_log->type_ranges[node->view.type->id];
    uint32_t offset = change_log->records[ordinal].offset;
    uint64_t bit = UINT64_C(1) << offset % 64;
    bool empty = is_empty_and_open(node);
    uint32_t replaced = PS_NONE;

    if (empty != ((change_log->empty_offsets[offset / 64] & bit) != 0)) {
        change_log->empty_offsets[offset / 64] ^= bit;
        type_range->empty_count += empty ? 1 : UINT32_MAX;
    }
    if (empty && offset < type_range->representative_offset) {
        if (type_range->representative_offset != PS_NONE) {
            replaced = change_log->offset_ordinals[type_range->representative_offset];
            strike(change_log, replaced);
        }
        type_range->representative_offset = offset;
    } else if (!empty && offset == type_range->representative_offset) {
        type_range->representative_offset =
            type_range->empty_count
                ? ps_change_log_next_empty(change_log, offset, type_range->end_offset)
                : PS_NONE;
        if (type_range->representative_offset != PS_NONE)
            enter(change_log, cluster,
                  change_log->offset_ordinals[type_range->representative_offset]);
    }
    if (empty ? offset == type_range->representative_offset : node->view.open)
        enter(change_log, cluster, ordinal);
    return replaced;
}

uint32_t ps_change_log_update(struct change_log *change_log, const struct ps_cluster *cluster,
                              uint32_t ordinal)
{
    const struct node *node = &cluster->nodes[ordinal];
    uint32_t offset = change_log->records[ordinal].offset;
    strike(change_log, ordinal);
    if (node->view.members == 0 || change_log->empty_offsets[offset / 64] >> offset % 64 & 1)
        return reseat(change_log, cluster, ordinal);
    if (node->view.open)
        enter(change_log, cluster, ordinal);
    return PS_NONE;
}

uint32_t ps_change_log_find_compacted(const struct change_log *change_log, uint64_t stamp)
{
    uint32_t low = 0;
    for (uint32_t width = stamp ? change_log->compacted_count : 0; width > 0; width /= 2)
        low += (change_log->compacted_stamps[low + width / 2] < stamp) * ((width + 1) / 2);
    return low;
}

void ps_change_log_init(struct change_log *change_log, const struct ps_cluster *cluster)
{
    const struct ps_fleet *fleet = cluster->fleet;
    uint32_t nodes = fleet->size.nodes;
    *change_log = (struct change_log){
        .entries = ps_alloc(2 * (size_t)nodes + 257 + FILTER_OVERREAD, sizeof *change_log->entries),
        .clock = 1,
        .compacted_stamps = ps_realloc(NULL, nodes, sizeof *change_log->compacted_stamps),
        .records = ps_alloc(nodes, sizeof *change_log->records),
        .type_ranges = ps_alloc(fleet->size.types, sizeof *change_log->type_ranges),
        .offset_ordinals = ps_realloc(NULL, nodes, sizeof *change_log->offset_ordinals),
        .empty_offsets = ps_realloc(NULL, nodes / 64 + 1, sizeof *change_log->empty_offsets),
    };
    memset(change_log->empty_offsets, 0xff, (nodes / 64 + 1) * sizeof *change_log->empty_offsets);
    for (uint32_t t = 0, offset = 0; t < fleet->size.types; t++) {
        uint32_t count = fleet->types[t].info.node_count;
        change_log->type_ranges[t] = (struct type_range){.first_offset = offset,
                                                         .end_offset = offset,
                                                         .empty_count = count,
                                                         .representative_offset = offset};
        offset += count;
    }
    for (uint32_t ordinal = 0; ordinal < nodes; ordinal++) {
        struct type_range *type_range =
            &change_log->type_ranges[cluster->nodes[ordinal].view.type->id];
        change_log->records[ordinal].offset = type_range->end_offset;
        change_log->offset_ordinals[type_range->end_offset] = ordinal;
        if (type_range->end_offset++ == type_range->first_offset)
            enter(change_log, cluster, ordinal);
    }
}

void ps_change_log_release(struct change_log *change_log)
{
    PS_FREE_ALL(change_log->entries, change_log->compacted_stamps, change_log->records,
                change_log->type_ranges, change_log->offset_ordinals, change_log->empty_offsets);
}
