#include "pods/score_tables.h"

#define MOST_UNITS (INT64_C(1) << 48) /* of a named resource, so that sums cannot overflow */

enum { UNSTATED_CPU_MILLI = 100, UNSTATED_MEMORY_MIB = 200 };

static uint32_t column_named(struct ps_register *names, const char *name, bool padded)
{
    if (strcmp(name, "cpu") == 0)
        return padded ? COLUMN_PADDED_CPU : COLUMN_CPU;
    if (strcmp(name, "memory") == 0)
        return padded ? COLUMN_PADDED_MEMORY : COLUMN_MEMORY;
    ps_register_write_text(names, name);
    return NAMED_COLUMNS + ps_register_add(names);
}

static void name_columns(struct score_tables *tables, size_t profiles, struct ps_register *names)
{
    tables->profile_columns = ps_alloc(profiles, sizeof *tables->profile_columns);
    for (size_t p = 0; p < profiles; p++) {
        const struct ps_score_profile *profile = &tables->profiles[p];
        struct profile_columns *columns = &tables->profile_columns[p];
        PS_ENSURE(MAX(profile->fit.count, profile->balance.count) <= PS_MAX_SCORED_RESOURCES);
        for (size_t i = 0; i < profile->fit.count; i++)
            columns->fit[i] = column_named(names, profile->fit.items[i].name, true);
        for (size_t i = 0; i < profile->balance.count; i++)
            columns->balance[i] = column_named(names, profile->balance.items[i].name, false);
    }
    tables->columns = NAMED_COLUMNS + names->count;
}

static void fill_named(int64_t *row, struct ps_register *names, const struct ps_resource *resources,
                       size_t count)
{
    for (size_t i = 0; names->count && i < count; i++) {
        int64_t milli = MAX(resources[i].amount_milli, 0);
        ps_register_write_text(names, resources[i].name);
        uint32_t number = ps_register_find(names);
        if (number != PS_NONE)
            row[NAMED_COLUMNS + number] = MIN(milli / 1000 + (milli % 1000 > 0), MOST_UNITS);
    }
}

static void list_nodes(struct score_tables *tables, const struct ps_fleet_spec *spec,
                       const struct ps_pod_node *pod_nodes, struct ps_register *names)
{
    tables->allocatable = ps_alloc(spec->node_count * tables->columns, sizeof(int64_t));
    tables->nodes = ps_alloc(spec->node_count, sizeof *tables->nodes);
    for (size_t id = 0; id < spec->node_count; id++) {
        const struct ps_node_spec *node = &spec->nodes[id];
        struct ps_pod_node more = pod_nodes ? pod_nodes[id] : (struct ps_pod_node){0};
        int64_t *row = &tables->allocatable[id * tables->columns];
        row[COLUMN_CPU] = row[COLUMN_PADDED_CPU] = MAX(node->cpu_milli, 0);
        row[COLUMN_MEMORY] = row[COLUMN_PADDED_MEMORY] =
            node->memory_mib < 0 ? 0 : node->memory_mib * MIB_BYTES + more.spare_bytes;
        fill_named(row, names, more.allocatable, more.allocatable_count);
        fill_named(row, names, node->resources, node->resource_count);
        tables->nodes[id] =
            (struct scored_node){.spec = node, .lists_resources = more.allocatable != NULL};
    }
}

static void list_pods(struct score_tables *tables, const struct ps_fleet *fleet,
                      struct ps_register *names, struct ps_register *images)
{
    uint32_t count = 0, capacity = 0;
    tables->requests = ps_alloc((size_t)fleet->extra_count * tables->columns, sizeof(int64_t));
    tables->first_images = ps_alloc(fleet->extra_count, sizeof *tables->first_images);
    for (uint32_t extra = 0; extra < fleet->extra_count; extra++) {
        const struct ps_pod_scoring *pod = fleet->pod_rules->pods[extra].spec->scoring;
        const struct ps_extra *booked = &fleet->extras[extra].spec;
        int64_t *row = &tables->requests[(size_t)extra * tables->columns];
        if (pod)
            fill_named(row, names, pod->requests, pod->request_count);
        fill_named(row, names, booked->resources, booked->resource_count);
        tables->first_images[extra] = count;
        for (size_t i = 0; pod && i < pod->image_count; i++) {
            ps_register_write_text(images, pod->images[i]);
            PS_APPEND(tables->pod_images, count, capacity, ps_register_add(images));
        }
    }
}

static void find_images(struct score_tables *tables, const struct ps_pod_node *nodes,
                        uint32_t count, struct ps_register *images)
{
    tables->image_count = images->count;
    tables->images = ps_alloc(images->count, sizeof *tables->images);
    for (uint32_t id = 0; nodes && id < count; id++) {
        for (size_t i = 0; images->count && i < nodes[id].image_count; i++) {
            ps_register_write_text(images, nodes[id].images[i].name);
            uint32_t number = ps_register_find(images);
            struct image_nodes *image = number == PS_NONE ? NULL : &tables->images[number];
            if (!image || (image->count && image->nodes[image->count - 1] == id))
                continue;
            if (!image->count)
                image->bytes = MIN(MAX(nodes[id].images[i].bytes, 0), MOST_UNITS);
            PS_APPEND(image->nodes, image->count, image->capacity, id);
        }
    }
}

struct score_tables *ps_score_tables_new(const struct ps_fleet *fleet,
                                         const struct ps_fleet_spec *spec,
                                         const struct ps_pod_spec *pods)
{
    struct score_tables *tables = ps_alloc(1, sizeof *tables);
    struct ps_register names = {0}, images = {0};
    tables->profiles = pods->profiles;
    name_columns(tables, pods->profile_count, &names);
    list_nodes(tables, spec, pods->nodes, &names);
    list_pods(tables, fleet, &names, &images);
    find_images(tables, pods->nodes, fleet->size.nodes, &images);
    tables->tolerations = (const char **)ps_alloc(fleet->constraint_count, sizeof(const char *));
    for (size_t i = 0; i < spec->constraint_count; i++)
        tables->tolerations[i] = spec->constraints[i].tolerations;
    ps_register_release(&names);
    ps_register_release(&images);
    return tables;
}

void ps_score_tables_free(struct score_tables *tables)
{
    if (!tables)
        return;
    for (uint32_t i = 0; i < tables->image_count; i++)
        free(tables->images[i].nodes);
    PS_FREE_ALL(tables->profile_columns, tables->allocatable, tables->requests, tables->nodes,
                (void *)tables->tolerations, tables->images, tables->pod_images,
                tables->first_images, tables);
}

/* A member that is not known as a pod counts as one container. */
int64_t ps_scored_request(const struct ps_fleet *fleet, const struct ps_request *request,
                          uint32_t column)
{
    const struct score_tables *tables = fleet->pod_rules->scores;
    const struct ps_pod_scoring *pod = fleet->pod_rules->pods[request->extra].spec->scoring;
    if (column >= NAMED_COLUMNS)
        return tables->requests[(size_t)request->extra * tables->columns + column];
    if (column == COLUMN_CPU)
        return request->cpu_milli;
    if (column == COLUMN_PADDED_CPU)
        return request->cpu_milli + (pod                  ? pod->unstated_cpu_milli
                                     : request->cpu_milli ? 0
                                                          : UNSTATED_CPU_MILLI);
    int64_t bytes = request->memory_mib * MIB_BYTES - unused_bytes(fleet, request);
    if (column == COLUMN_MEMORY)
        return bytes;
    return bytes + (pod ? pod->unstated_memory_bytes : bytes ? 0 : UNSTATED_MEMORY_MIB * MIB_BYTES);
}
