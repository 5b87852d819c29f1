/* The administrator's part of the instance types: custom ones, and those made inactive. */
#include "system/common/jobs.h"
#include "system/common/records.h"
#include "system/definition.h"
#include "system/gpustack/types.h"

enum { NAME, MODEL, OS, ARCH, CPU, MEMORY, STORAGE, INACTIVE, CPU_KEY };

static const struct record_column columns[] = {
    [NAME] = {"instance_type", CELL_NAME, "metadata name"},
    [MODEL] = {"model", CELL_TEXT, "spec acceleratorGroup"},
    [OS] = {"os", CELL_TEXT, "spec os"},
    [ARCH] = {"arch", CELL_TEXT, "spec arch"},
    [CPU] = {"cpu", CELL_CPU, "spec unitResources cpu"},
    [MEMORY] = {"memory", CELL_MEMORY, "spec unitResources ram"},
    [STORAGE] = {"storage", CELL_MEMORY, "spec localStorage"},
    [INACTIVE] = {"inactive", CELL_BOOLEAN, "spec inactive"},
    [CPU_KEY] = {"cpu_key", CELL_TEXT, "spec generalGroup"},
};

struct type_reading {
    struct instance_types *types;
    struct keys seen;
};

static bool describes(const struct record *record, const struct type_pool *pool)
{
    const char *const *cells = record->cells;
    if (!one_of(pool->os, cells[OS] ? cells[OS] : "linux") ||
        !one_of(pool->arch, cells[ARCH] ? cells[ARCH] : "amd64") ||
        (cells[CPU_KEY] && pool->cpu_key && !one_of(pool->cpu_key, cells[CPU_KEY])))
        return false;
    if (!cells[MODEL] || !pool->group)
        return !cells[MODEL] && !pool->group;
    return one_of(pool->group, cells[MODEL]) || ps_model_matches(pool->device.model, cells[MODEL]);
}

static bool add_custom(struct instance_types *types, const struct record *record, struct error *err)
{
    struct instance_type type = {.pool = NO_POOL, .accelerated = record->cells[MODEL] != NULL};
    for (size_t i = 0; i < types->pool_count; i++) {
        if (!describes(record, &types->pools[i]))
            continue;
        if (type.pool != NO_POOL)
            return fail_at(err, record->origin, "model",
                           "it could be %s or %s; give the exact group, os, arch or cpu_key",
                           types->pools[type.pool].name, types->pools[i].name);
        type = types->items[i];
    }
    type.name = types->names.items[types->count];
    type.custom = true;
    type.inactive = false;
    APPEND(types->items, types->count, types->capacity, type);
    return true;
}

/* A record with a derived type's name changes that type. */
static bool read_type(void *context, const struct record *record, struct error *err)
{
    struct type_reading *reading = context;
    struct instance_types *types = reading->types;
    size_t known = reading->seen.count;
    if (keys_add_text(&reading->seen, record->cells[NAME]) != known)
        return fail_at(err, record->origin, "instance_type", "'%.80s' is there twice; rename one",
                       record->cells[NAME]);
    uint32_t index = keys_add_text(&types->names, record->cells[NAME]);
    if (index == types->count && !add_custom(types, record, err))
        return false;
    struct instance_type *type = &types->items[index];
    type->unit.cpu_milli = record_value(record, CPU, type->unit.cpu_milli);
    type->unit.ram_mib = record_value(record, MEMORY, type->unit.ram_mib);
    type->storage_mib = record_value(record, STORAGE, type->storage_mib);
    type->inactive = record_value(record, INACTIVE, false);
    return true;
}

static bool make_inactive(struct instance_types *types, const struct system_context *context,
                          struct error *err)
{
    SCOPED(buffer) name = {0};
    bool ok = true;
    for (const char *list = option_text(context, "inactive"); ok && next_item(&list, &name);) {
        uint32_t index = keys_find_text(&types->names, name.text);
        if (index == KEY_NONE)
            ok = fail_at(err, context->options.origin, "inactive",
                         "there is no instance type '%.80s'; 'packsim inspect' lists them",
                         name.text);
        else
            types->items[index].inactive = true;
    }
    return ok;
}

bool instance_types_load(struct instance_types *types, const struct system_context *context,
                         const struct cluster *cluster, struct error *err)
{
    struct type_reading reading = {.types = types};
    struct record_source source = {.option = "instance-types",
                                   .kinds = "InstanceType",
                                   .columns = columns,
                                   .column_count = COUNT_OF(columns),
                                   .visit = read_type,
                                   .context = &reading,
                                   .notices = &types->notices};
    instance_types_derive(types, context, cluster);
    bool ok = read_records(context, &source, err) && make_inactive(types, context, err);
    keys_release(&reading.seen);
    return ok;
}
