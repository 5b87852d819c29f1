#include "model/pods/sets.h"

#include "base/containers/sorting.h"

uint32_t pod_sets_add(struct pod_sets *sets, const char *description)
{
    uint32_t set = keys_add_text(&sets->descriptions, description);
    if (set < sets->next_count)
        return set;
    uint32_t anchor = keys_add(&sets->anchors, description, strcspn(description, "\n"));
    EXTEND_TO(sets->first_sets, sets->first_count, sets->first_capacity, anchor);
    APPEND(sets->next_sets, sets->next_count, sets->next_capacity, sets->first_sets[anchor]);
    sets->first_sets[anchor] = set + 1;
    return set;
}

/* Kubernetes labels every namespace with its name. The first labels given for one stand. */
static const char *labels_of_space(struct pod_sets *sets, const char *name, const char *labels)
{
    uint32_t space = keys_add_text(&sets->spaces, name);
    if (space == sets->space_count)
        APPEND(sets->space_labels, sets->space_count, sets->space_capacity,
               arena_format(&sets->arena, NAMESPACE_NAME_KEY "=%s%s%s", name, labels ? "|" : "",
                            labels ? labels : ""));
    return sets->space_labels[space];
}

void pod_sets_add_namespaces(struct pod_sets *sets, const struct kube_objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        if (!objects->items[i].is_class)
            labels_of_space(sets, objects->items[i].name, objects->items[i].labels);
}

static bool is_in_set(struct pod_sets *sets, const struct pod_facts *pod, uint32_t set)
{
    for (const char *at = strchr(sets->descriptions.items[set], '\n'); at; at = strchr(at, '\n')) {
        bool of_space = *++at == OF_NAMESPACE;
        at += of_space;
        buffer_clear(&sets->line);
        buffer_add_n(&sets->line, at, strcspn(at, "\n"));
        if (sets->line.length &&
            !ps_selector_holds(sets->line.text, pod->space,
                               of_space ? labels_of_space(sets, pod->space, NULL) : pod->labels))
            return false;
    }
    return true;
}

static void try_anchor(struct pod_sets *sets, const struct pod_facts *pod, const char *label,
                       size_t length)
{
    uint32_t anchor = keys_find(&sets->anchors, label, length);
    for (uint32_t next = anchor == KEY_NONE ? 0 : sets->first_sets[anchor]; next;
         next = sets->next_sets[next - 1])
        if (is_in_set(sets, pod, next - 1))
            APPEND(sets->found, sets->found_count, sets->found_capacity, next - 1);
}

const uint32_t *pod_sets_of(struct pod_sets *sets, const struct pod_facts *pod, size_t *count)
{
    sets->found_count = *count = 0;
    try_anchor(sets, pod, "", 0);
    for (const char *label = pod->labels; label && *label;) {
        size_t length = strcspn(label, "|");
        try_anchor(sets, pod, label, length);
        label += length + (label[length] == '|');
    }
    if (sets->found_count)
        qsort(sets->found, sets->found_count, sizeof *sets->found, by_uint32);
    for (size_t i = 0; i < sets->found_count; i++)
        if (i == 0 || sets->found[i] != sets->found[*count - 1])
            sets->found[(*count)++] = sets->found[i];
    return sets->found;
}

void pod_sets_release(struct pod_sets *sets)
{
    keys_release(&sets->descriptions);
    keys_release(&sets->anchors);
    keys_release(&sets->spaces);
    FREE_ALL(sets->first_sets, sets->next_sets, (void *)sets->space_labels, sets->found);
    buffer_release(&sets->line);
    arena_release(&sets->arena);
}
