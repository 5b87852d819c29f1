#include "input/kubernetes/rules/facts.h"

#include "input/values/units.h"

void kept_texts_release(struct kept_texts *texts)
{
    keys_release(&texts->known);
    free((void *)texts->copies);
}

static const char *keep_once(struct kept_texts *texts, struct arena *arena, const char *text)
{
    uint32_t number = keys_add_text(&texts->known, text);
    if (number == texts->count)
        APPEND(texts->copies, texts->count, texts->capacity, arena_text(arena, text));
    return texts->copies[number];
}

static void read_images(const struct value *node, struct kept_texts *texts, struct arena *arena,
                        struct kubelet_facts *kubelet)
{
    FREED struct ps_image *images = NULL;
    size_t capacity = 0;
    for (const struct value *image = elements_of(value_at(node, "status.images")); image;
         image = image->next) {
        int64_t bytes = 0;
        if (parse_count(text_or_empty(value_get(image, "sizeBytes")), INT64_MAX, &bytes))
            continue;
        for (const struct value *name = elements_of(value_get(image, "names")); name;
             name = name->next)
            APPEND(images, kubelet->image_count, capacity,
                   (struct ps_image){keep_once(texts, arena, text_or_empty(name)), bytes});
    }
    kubelet->images = arena_duplicate(arena, images, kubelet->image_count, sizeof *images);
}

static void keep_max_pods(int64_t most, struct arena *arena, struct node_facts *facts)
{
    const struct column *column = node_schema.columns;
    while (!same_text(column->name, "max_pods"))
        column++;
    struct kept_cell cell = {column, most, arena_format(arena, "%lld", (long long)most)};
    facts->kept = kept_cells_merge(arena, facts->kept, (struct kept_cells){&cell, 1});
}

void read_kubelet_facts(const struct value *node, const struct value *allocatable,
                        struct kept_texts *texts, struct arena *arena, struct node_facts *facts)
{
    struct kubelet_facts kubelet = {0};
    FREED struct ps_resource *resources = NULL;
    size_t capacity = 0;
    for (const struct value *item = members_of(allocatable); item; item = item->next) {
        int64_t milli = 0;
        if (parse_quantity_milli(text_or_empty(item), &milli))
            continue;
        if (same_text(item->key, "memory"))
            kubelet.memory_bytes = milli / 1000;
        else if (same_text(item->key, "pods"))
            keep_max_pods(MIN(milli / 1000, INT32_MAX), arena, facts);
        else if (!same_text(item->key, "cpu"))
            APPEND(resources, kubelet.allocatable_count, capacity,
                   (struct ps_resource){keep_once(texts, arena, item->key), milli});
    }
    if (resources)
        kubelet.allocatable =
            arena_duplicate(arena, resources, kubelet.allocatable_count, sizeof *resources);
    read_images(node, texts, arena, &kubelet);
    facts->kubelet = arena_duplicate(arena, &kubelet, 1, sizeof kubelet);
}
