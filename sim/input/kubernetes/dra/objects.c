#include "input/kubernetes/dra/objects.h"

#include "input/values/scan.h"

static struct value *copy_value(const struct value *value, struct arena *arena)
{
    struct value *copy = arena_duplicate(arena, value, 1, sizeof *value);
    const struct value **link = &copy->first;
    copy->key = arena_text(arena, value->key);
    copy->text = arena_text(arena, value->text);
    copy->first = copy->next = NULL;
    for (const struct value *child = value->first; child; child = child->next) {
        if (child->key && child->first &&
            text_among(child->key, "managedfields|volumemounts|containerstatuses|securitycontext"))
            continue;
        struct value *kept = copy_value(child, arena);
        *link = kept;
        link = &kept->next;
    }
    return copy;
}

const struct value *keep_value(const struct value *value, struct arena *arena)
{
    return value ? copy_value(value, arena) : NULL;
}

static const char *key_of(const char *kind, const char *space, const char *name,
                          struct arena *arena)
{
    bool spaced = space && *space && !same_text(kind, "DeviceClass");
    return arena_format(arena, "%s/%s/%s", kind, spaced ? space : "default", name ? name : "");
}

bool dra_objects_add(struct dra_objects *objects, const struct value *object, const char *file,
                     struct arena *arena)
{
    const char *kind = value_text(object, "kind");
    bool is_class = same_text(kind, "DeviceClass");
    if (!is_class && !same_text(kind, "ResourceClaim") && !same_text(kind, "ResourceClaimTemplate"))
        return false;
    if (objects->count == objects->capacity) {
        objects->capacity = 2 * objects->capacity + 8;
        struct dra_object *more = arena_allocate(arena, objects->capacity, sizeof *more);
        for (size_t i = 0; i < objects->count; i++)
            more[i] = objects->items[i];
        objects->items = more;
    }
    objects->has_classes |= is_class;
    objects->items[objects->count++] = (struct dra_object){
        .key = key_of(kind, text_at(object, "metadata.namespace"), text_at(object, "metadata.name"),
                      arena),
        .file = file,
        .spec =
            keep_value(value_at(object, ends_with(kind, "Template") ? "spec.spec" : "spec"), arena),
        .status = keep_value(value_get(object, "status"), arena)};
    return true;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct dra_object *)a)->key, ((const struct dra_object *)b)->key);
}

void dra_objects_sort(struct dra_objects *objects)
{
    if (objects->count)
        qsort(objects->items, objects->count, sizeof *objects->items, by_key);
}

struct dra_object *dra_objects_find(const struct dra_objects *objects, const char *kind,
                                    const char *space, const char *name)
{
    SCOPED(arena) scratch = {0};
    if (!objects || objects->count == 0)
        return NULL;
    struct dra_object wanted = {.key = key_of(kind, space, name, &scratch)};
    return bsearch(&wanted, objects->items, objects->count, sizeof wanted, by_key);
}

struct claims_walk {
    const char *file;
    struct dra_objects *objects;
    struct arena *arena;
    bool (*visit)(void *context, const struct value *object, struct error *err);
    void *context;
    struct value *first_waiting, *last_waiting;
    struct arena waiting;
};

static bool has_claims(const struct value *value)
{
    for (const struct value *child = value ? value->first : NULL; child; child = child->next)
        if (child->first && (same_text(child->key, "resourceClaims") ||
                             (!same_text(child->key, "containers") && has_claims(child))))
            return true;
    return false;
}

static bool visit_or_keep(void *context, const struct value *object, struct error *err)
{
    struct claims_walk *walk = context;
    if (dra_objects_add(walk->objects, object, walk->file, walk->arena))
        return true;
    if (!walk->first_waiting && !has_claims(value_get(object, "spec")))
        return walk->visit(walk->context, object, err);
    struct value *kept = copy_value(object, &walk->waiting);
    if (walk->last_waiting)
        walk->last_waiting->next = kept;
    else
        walk->first_waiting = kept;
    walk->last_waiting = kept;
    return true;
}

bool each_object_after_claims(struct stream *stream, struct dra_objects *objects,
                              struct arena *arena,
                              bool (*visit)(void *context, const struct value *object,
                                            struct error *err),
                              void *context, struct error *err)
{
    struct claims_walk walk = {.file = arena_text(arena, stream_name(stream)),
                               .objects = objects,
                               .arena = arena,
                               .visit = visit,
                               .context = context};
    bool ok = each_object(stream, visit_or_keep, &walk, err);
    dra_objects_sort(objects);
    for (const struct value *object = walk.first_waiting; ok && object; object = object->next)
        ok = visit(context, object, err);
    arena_release(&walk.waiting);
    return ok;
}
