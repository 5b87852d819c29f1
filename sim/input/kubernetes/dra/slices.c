/* ResourceSlices, of resource.k8s.io/v1 and its betas. */
#include "input/kubernetes/dra/inventory.h"

#include "input/kubernetes/resources.h"
#include "input/values/units.h"

enum { MAX_DEVICE_FIELDS = 64, MAX_NODE_DRA_DEVICES = 16384 };

struct listed_slice {
    const char *pool; /* "DRIVER/POOL" */
    int64_t generation, slices_of_pool;
    struct listed_device *devices;
    size_t count;
};

struct listed_device {
    struct dra_device device;
    const char *node; /* NULL if it is not one node's own */
    size_t order;
};

const char *dra_attribute(const struct dra_device *device, const char *name)
{
    struct cel_value value = cel_field_of(&device->facts, false, device->facts.driver, name);
    return value.type == CEL_STRING ? value.text : NULL;
}

static const char *parse_attribute(const struct value *typed, struct cel_value *value,
                                   struct arena *arena)
{
    const char *text = typed ? typed->text : NULL;
    *value = (struct cel_value){.text = "an attribute is of an unknown type"};
    if (!text)
        return NULL;
    if (same_text(typed->key, "string"))
        *value = (struct cel_value){.type = CEL_STRING, .text = arena_text(arena, text)};
    else if (same_text(typed->key, "bool"))
        *value = (struct cel_value){.type = CEL_BOOL, .number = is_true(text)};
    else if (same_text(typed->key, "version") && cel_is_version(text))
        *value = (struct cel_value){.type = CEL_VERSION, .text = arena_text(arena, text)};
    else if (same_text(typed->key, "version"))
        return "is no version; write one such as 12.8.0";
    else if (same_text(typed->key, "int"))
        *value = (struct cel_value){.type = CEL_INT};
    return value->type == CEL_INT ? parse_integer(text, &value->number) : NULL;
}

static bool read_field(const struct value *item, const char *driver, struct cel_field *field,
                       const char *file, struct arena *arena, struct error *err)
{
    const char *slash = strchr(item->key, '/');
    field->domain = slash ? arena_text_n(arena, item->key, (size_t)(slash - item->key)) : driver;
    field->name = arena_text(arena, slash ? slash + 1 : item->key);
    if (!field->is_capacity)
        return member_ok(parse_attribute(members_of(item), &field->value, arena), file,
                         members_of(item), err);
    const struct value *amount = value_get(item, "value") ? value_get(item, "value") : item;
    field->value.type = CEL_QUANTITY;
    return member_ok(parse_quantity_milli(text_or_empty(amount), &field->value.number), file,
                     amount, err);
}

static bool read_fields(const struct value *body, struct cel_device *facts, const char *file,
                        struct arena *arena, struct error *err)
{
    struct cel_field fields[MAX_DEVICE_FIELDS];
    for (int capacity = 0; capacity < 2; capacity++) {
        for (const struct value *item =
                 members_of(value_get(body, capacity ? "capacity" : "attributes"));
             item; item = item->next) {
            if (facts->field_count == MAX_DEVICE_FIELDS)
                return fail_at(err, (struct origin){file, item->line}, item->key,
                               "a device may have %d attributes and capacities; remove some",
                               MAX_DEVICE_FIELDS);
            struct cel_field *field = &fields[facts->field_count++];
            *field = (struct cel_field){.is_capacity = capacity};
            if (!read_field(item, facts->driver, field, file, arena, err))
                return false;
        }
    }
    facts->fields = arena_duplicate(arena, fields, facts->field_count, sizeof *fields);
    return true;
}

/* NVIDIA's driver has a counter for each of a card's memory slices. */
static int8_t first_memory_slice(const struct value *counters)
{
    int64_t first = PS_MAX_MIG_SLICES, number = 0;
    for (const struct value *item = members_of(counters); item; item = item->next) {
        const char *digits = after_prefix(item->key, "memory-slice-");
        digits = digits ? digits : after_prefix(item->key, "memorySlice");
        if (digits && !parse_count(digits, PS_MAX_MIG_SLICES - 1, &number))
            first = MIN(first, number);
    }
    return (int8_t)(first < PS_MAX_MIG_SLICES ? first : -1);
}

static enum dra_form form_of(const struct dra_device *device)
{
    const char *type = dra_attribute(device, "type");
    /* A passthrough device is a second view of a card that is published as well. */
    if (!starts_with(device->facts.driver, "gpu.") || same_text(type, "vfio"))
        return DRA_OTHER;
    if (same_text(type, "mig"))
        return DRA_INSTANCE;
    return type && ends_with(type, "-partition") ? DRA_PARTITION : DRA_CARD;
}

static bool read_device(const struct value *item, struct listed_device *listed, const char *file,
                        struct arena *arena, struct error *err)
{
    const struct value *body = value_get(item, "basic") ? value_get(item, "basic") : item;
    const struct value *draw = elements_of(value_get(body, "consumesCounters"));
    struct dra_device *device = &listed->device;

    if (!value_text(item, "name"))
        return fail_at(err, (struct origin){file, item->line}, "devices",
                       "a device has no name; give it one");
    if (!read_fields(body, &device->facts, file, arena, err))
        return false;
    if (value_text(body, "nodeName"))
        listed->node = arena_text(arena, value_text(body, "nodeName"));
    device->name = arena_text(arena, value_text(item, "name"));
    device->facts.multiple_allocations = is_true(value_text(body, "allowMultipleAllocations"));
    device->taints = keep_value(value_get(body, "taints"), arena);
    device->counter_set = arena_text(arena, value_text(draw, "counterSet"));
    device->form = form_of(device);
    device->start =
        (int8_t)(device->form == DRA_INSTANCE ? first_memory_slice(value_get(draw, "counters"))
                                              : -1);
    return true;
}

static bool read_slice(const struct value *object, struct listed_slice *slice, const char *file,
                       struct arena *arena, struct error *err)
{
    const struct value *spec = value_get(object, "spec"), *driver = value_get(spec, "driver");
    const struct value *generation = value_at(spec, "pool.generation");
    const struct value *slices = value_at(spec, "pool.resourceSliceCount");
    struct listed_device common = {
        .device = {.facts.driver = arena_text(arena, text_or_empty(driver)),
                   .pool = arena_text(arena, text_or_empty(value_at(spec, "pool.name"))),
                   .card = -1},
        .node = arena_text(arena, value_text(spec, "nodeName"))};

    if ((generation && !member_ok(parse_integer(text_or_empty(generation), &slice->generation),
                                  file, generation, err)) ||
        (slices && !member_ok(parse_integer(text_or_empty(slices), &slice->slices_of_pool), file,
                              slices, err)))
        return false;
    slice->pool = arena_format(arena, "%s/%s", common.device.facts.driver, common.device.pool);
    size_t capacity = 0;
    for (const struct value *item = elements_of(value_get(spec, "devices")); item;
         item = item->next) {
        APPEND(slice->devices, slice->count, capacity, common);
        if (!read_device(item, &slice->devices[slice->count - 1], file, arena, err))
            return false;
    }
    return true;
}

bool is_dra_object(const struct value *object)
{
    const char *kind = text_or_empty(value_get(object, "kind"));
    return same_text(kind, "ResourceSlice") || same_text(kind, "DeviceClass") ||
           same_text(kind, "ResourceClaim") || same_text(kind, "ResourceClaimTemplate");
}

bool collect_dra_object(struct slice_collector *collector, const struct value *object,
                        const char *file, struct cluster *cluster, struct error *err)
{
    if (dra_objects_add(&collector->objects, object, arena_text(&cluster->arena, file),
                        &cluster->arena))
        return true;
    if (resource_name_problem(text_or_empty(value_at(object, "spec.driver")))) {
        notices_add(&cluster->notices, "NotModelled",
                    "%s: ResourceSlices that name no driver are left out", base_name(file));
        return true;
    }
    APPEND(collector->slices, collector->count, collector->capacity, (struct listed_slice){0});
    return read_slice(object, &collector->slices[collector->count - 1], file, &cluster->arena, err);
}

void slice_collector_release(struct slice_collector *collector)
{
    for (size_t i = 0; i < collector->count; i++)
        free(collector->slices[i].devices);
    free(collector->slices);
}

/* Only the newest generation of a pool counts. */
static void drop_outdated(struct slice_collector *collector, struct remarks *remarks)
{
    SCOPED(keys) pools = {0};
    FREED struct {
        int64_t generation, seen, wanted;
    } *newest = allocate(collector->count, sizeof *newest);
    for (size_t i = 0; i < collector->count; i++) {
        const struct listed_slice *slice = &collector->slices[i];
        uint32_t pool = keys_add_text(&pools, slice->pool);
        if (newest[pool].seen == 0 || slice->generation > newest[pool].generation) {
            newest[pool].generation = slice->generation;
            newest[pool].wanted = slice->slices_of_pool;
            newest[pool].seen = 0;
        }
        newest[pool].seen += slice->generation == newest[pool].generation;
    }
    for (size_t i = 0; i < collector->count; i++) {
        struct listed_slice *slice = &collector->slices[i];
        uint32_t pool = keys_find_text(&pools, slice->pool);
        if (slice->generation < newest[pool].generation)
            slice->count = 0;
        if (newest[pool].seen < newest[pool].wanted && slice->count && slice->devices[0].node) {
            remarks_add(remarks, "PartialDiscovery", slice->devices[0].node,
                        "some ResourceSlices of its pool are missing, and their devices too");
            newest[pool].wanted = 0;
        }
    }
}

static int by_node(const void *a, const void *b)
{
    const struct listed_device *x = a, *y = b;
    return THEN(ORDER(x->device.node, y->device.node), ORDER(x->order, y->order));
}

static void list_devices(const struct slice_collector *collector, const char *file,
                         struct cluster *cluster, struct dra_inventory *inventory)
{
    FREED struct listed_device *all = NULL;
    SCOPED(keys) seen = {0};
    size_t count = 0, capacity = 0, shared = 0, homeless = 0;
    for (size_t s = 0; s < collector->count; s++) {
        for (size_t i = 0; i < collector->slices[s].count; i++) {
            struct listed_device listed = collector->slices[s].devices[i];
            SCOPED(buffer) key = {0};
            buffer_format(&key, "%s/%s/%s", listed.node ? listed.node : "",
                          collector->slices[s].pool, listed.device.name);
            listed.order = seen.count;
            if (keys_add_text(&seen, key.text) < listed.order)
                continue;
            listed.device.node =
                listed.node ? keys_find_text(&cluster->names, listed.node) : KEY_NONE;
            shared += !listed.node;
            homeless += listed.node && listed.device.node == KEY_NONE;
            if (listed.device.node != KEY_NONE)
                APPEND(all, count, capacity, listed);
        }
    }
    inventory->count = count;
    if (all)
        qsort(all, inventory->count, sizeof *all, by_node);
    inventory->devices = arena_allocate(&cluster->arena, inventory->count, sizeof all->device);
    for (size_t i = 0; all && i < inventory->count; i++)
        inventory->devices[i] = all[i].device;
    if (shared)
        notices_add(&cluster->notices, "NotModelled",
                    "%s: devices that several nodes can reach are left out (%zu here)",
                    base_name(file), shared);
    if (homeless)
        notices_add(&cluster->notices, "LeftOut",
                    "%s: devices of nodes that are not in the file are left out (%zu here)",
                    base_name(file), homeless);
}

/* A class may let pods ask for its devices as an extended resource. */
static bool serves_any(const struct value *class, const struct dra_device *devices, size_t count)
{
    SCOPED(arena) scratch = {0};
    FREED bool *refused = allocate(count, sizeof *refused);
    const char *problem = NULL;
    for (const struct value *selector = elements_of(value_get(class, "selectors")); selector;
         selector = selector->next) {
        struct cel_program *program =
            cel_compile(text_or_empty(value_at(selector, "cel.expression")), &scratch, &problem);
        for (size_t i = 0; i < count; i++)
            refused[i] |= !program || !cel_evaluate(program, &devices[i].facts).number;
        cel_free(program);
    }
    for (size_t i = 0; i < count; i++)
        if (!refused[i] && devices[i].form != DRA_OTHER)
            return true;
    return false;
}

static const char *names_of(const struct dra_inventory *inventory, const struct dra_device *devices,
                            size_t count, struct arena *arena)
{
    const char *names = CLAIMED_AS;
    /* Classes sort first. */
    for (size_t i = 0; i < inventory->objects.count &&
                       starts_with(inventory->objects.items[i].key, "DeviceClass/");
         i++) {
        const struct value *class = inventory->objects.items[i].spec;
        const char *name = value_text(class, "extendedResourceName");
        if (name && !resource_name_problem(name) && serves_any(class, devices, count))
            names = arena_format(arena, "%s" NAME_SEPARATOR "%s", names, name);
    }
    return names;
}

bool attach_slices(struct slice_collector *collector, const char *file,
                   const struct catalogue *catalogue, struct cluster *cluster,
                   struct remarks *remarks, struct error *err)
{
    if (collector->count == 0 && collector->objects.count == 0)
        return true;
    struct dra_inventory *inventory = arena_allocate(&cluster->arena, 1, sizeof *inventory);
    inventory->objects = collector->objects;
    dra_objects_sort(&inventory->objects);
    drop_outdated(collector, remarks);
    list_devices(collector, file, cluster, inventory);
    cluster->dra = inventory;

    for (size_t first = 0, end = 0; first < inventory->count; first = end) {
        SCOPED(arena) scratch = {0};
        struct dra_device *devices = &inventory->devices[first];
        struct origin origin = {file, cluster->facts[devices->node].line};
        while (end < inventory->count && inventory->devices[end].node == devices->node)
            end++;
        if (end - first > MAX_NODE_DRA_DEVICES)
            return fail_at(err, origin, NULL,
                           "the slices of node %.80s pass the limit of %d devices; leave some out",
                           cluster->nodes[devices->node].name, MAX_NODE_DRA_DEVICES);
        if (!add_dra_devices(devices, end - first,
                             names_of(inventory, devices, end - first, &scratch), catalogue,
                             cluster, remarks, origin, err))
            return false;
    }
    return true;
}
