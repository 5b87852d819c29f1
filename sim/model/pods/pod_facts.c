#include "model/pods/pod_facts.h"

static void add_text(struct buffer *key, const char *text)
{
    buffer_add(key, text ? "+" : "-");
    buffer_add_n(key, text ? text : "", text ? strlen(text) + 1 : 0);
}

#define ADD_NUMBERS(key, ...)                                                                      \
    buffer_add_n(key, (const char *)(int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static void add_scoring_to_key(struct buffer *key, const struct ps_pod_scoring *scoring)
{
    ADD_NUMBERS(key, scoring->unstated_cpu_milli, scoring->unstated_memory_bytes,
                scoring->pod_level_cpu_milli, scoring->pod_level_memory_bytes,
                (int64_t)scoring->request_count, (int64_t)scoring->preference_count,
                (int64_t)scoring->image_count);
    for (size_t i = 0; i < scoring->request_count; i++) {
        add_text(key, scoring->requests[i].name);
        ADD_NUMBERS(key, scoring->requests[i].amount_milli);
    }
    for (size_t i = 0; i < scoring->preference_count; i++) {
        add_text(key, scoring->preferences[i].selector);
        ADD_NUMBERS(key, scoring->preferences[i].weight);
    }
    for (size_t i = 0; i < scoring->image_count; i++)
        add_text(key, scoring->images[i]);
}

void pod_add_to_key(struct buffer *key, const struct ps_pod *pod)
{
    ADD_NUMBERS(key, (int64_t)pod->set_count, (int64_t)pod->term_count, pod->memory_bytes,
                (int64_t)pod->profile, pod->scoring != NULL);
    for (size_t i = 0; i < pod->set_count; i++)
        ADD_NUMBERS(key, pod->sets[i]);
    for (size_t i = 0; i < pod->term_count; i++) {
        const struct ps_term *term = &pod->terms[i];
        add_text(key, term->topology_key);
        ADD_NUMBERS(key, term->set, term->rule, term->flags, term->weight, term->min_domains);
    }
    add_text(key, pod->selector);
    add_text(key, pod->tolerations);
    if (pod->scoring)
        add_scoring_to_key(key, pod->scoring);
}

uint32_t pod_rules_digest(const struct pod_facts *facts)
{
    SCOPED(buffer) key = {0};
    for (size_t i = 0; i < facts->pod.term_count; i++) {
        if (facts->pod.terms[i].flags & PS_TERM_PREFERRED)
            continue;
        pod_add_to_key(&key, &(struct ps_pod){.terms = &facts->pod.terms[i], .term_count = 1});
        add_text(&key, facts->sets[i]);
    }
    return key.length ? (uint32_t)hash_bytes(0, key.text, key.length) : 0;
}

static const char *const *keep_texts(struct arena *arena, const char *const *texts, size_t count)
{
    const char **copy = (const char **)arena_allocate(arena, count, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_text(arena, texts[i]);
    return copy;
}

static const struct ps_pod_scoring *keep_scoring(struct arena *arena, struct ps_pod_scoring scoring)
{
    struct ps_resource *requests =
        arena_duplicate(arena, scoring.requests, scoring.request_count, sizeof *requests);
    struct ps_preference *preferences =
        arena_duplicate(arena, scoring.preferences, scoring.preference_count, sizeof *preferences);
    for (size_t i = 0; i < scoring.request_count; i++)
        requests[i].name = arena_text(arena, requests[i].name);
    for (size_t i = 0; i < scoring.preference_count; i++)
        preferences[i].selector = arena_text(arena, preferences[i].selector);
    scoring.requests = requests;
    scoring.preferences = preferences;
    scoring.images = keep_texts(arena, scoring.images, scoring.image_count);
    return arena_duplicate(arena, &scoring, 1, sizeof scoring);
}

static struct ps_pod keep_pod(struct arena *arena, struct ps_pod pod)
{
    struct ps_term *terms = arena_duplicate(arena, pod.terms, pod.term_count, sizeof *terms);
    for (size_t i = 0; i < pod.term_count; i++)
        terms[i].topology_key = arena_text(arena, terms[i].topology_key);
    pod.terms = terms;
    pod.sets = arena_duplicate(arena, pod.sets, pod.set_count, sizeof *pod.sets);
    pod.selector = arena_text(arena, pod.selector);
    pod.tolerations = arena_text(arena, pod.tolerations);
    pod.scoring = pod.scoring ? keep_scoring(arena, *pod.scoring) : NULL;
    return pod;
}

uint32_t pod_table_add(struct pod_table *table, const struct pod_facts *facts)
{
    struct pod_facts copy = *facts;
    const char **texts[] = {&copy.space, &copy.labels, &copy.scheduler, &copy.priority_class};
    SCOPED(buffer) key = {0};
    pod_add_to_key(&key, &facts->pod);
    ADD_NUMBERS(&key, facts->never_preempts, facts->is_live, facts->is_bare, facts->claims_volume);
    for (size_t i = 0; i < facts->pod.term_count; i++)
        add_text(&key, facts->sets[i]);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(&key, *texts[i]);

    uint32_t index = keys_add(&table->fact_keys, key.text, key.length);
    if (index < table->fact_count)
        return index + 1;
    copy.pod = keep_pod(&table->arena, facts->pod);
    copy.sets = keep_texts(&table->arena, facts->sets, facts->pod.term_count);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_text(&table->arena, *texts[i]);
    APPEND(table->facts, table->fact_count, table->fact_capacity, copy);
    return index + 1;
}

void pod_table_link(struct pod_table *table, uint32_t extra, const struct ps_pod *pod)
{
    struct ps_pod copy = keep_pod(&table->arena, *pod);
    while (table->linked_count < extra)
        APPEND(table->linked, table->linked_count, table->linked_capacity, NULL);
    APPEND(table->linked, table->linked_count, table->linked_capacity,
           arena_duplicate(&table->arena, &copy, 1, sizeof copy));
}

static void keep_names(struct arena *arena, struct ps_scored_resources *resources)
{
    for (size_t i = 0; i < resources->count; i++)
        resources->items[i].name = arena_text(arena, resources->items[i].name);
}

void pod_table_set_profiles(struct pod_table *table, const struct ps_score_profile *profiles,
                            size_t count)
{
    struct ps_score_profile *copy = arena_duplicate(&table->arena, profiles, count, sizeof *copy);
    for (size_t i = 0; i < count; i++) {
        keep_names(&table->arena, &copy[i].fit);
        keep_names(&table->arena, &copy[i].balance);
    }
    table->profiles = copy;
    table->profile_count = count;
}

void kube_objects_add(struct kube_objects *objects, struct arena *arena, struct kube_object object)
{
    if (objects->count == objects->capacity) {
        objects->capacity = 2 * objects->capacity + 4;
        struct kube_object *items = arena_allocate(arena, objects->capacity, sizeof *items);
        for (size_t i = 0; i < objects->count; i++)
            items[i] = objects->items[i];
        objects->items = items;
    }
    object.name = arena_text(arena, object.name);
    object.labels = arena_text(arena, object.labels);
    objects->items[objects->count++] = object;
}

void pod_table_inherit(struct pod_table *table, const struct pod_table *from)
{
    for (size_t i = 0; i < from->objects.count; i++)
        kube_objects_add(&table->objects, &table->arena, from->objects.items[i]);
    table->tables_never_preempt |= from->tables_never_preempt;
    if (from->profile_count)
        pod_table_set_profiles(table, from->profiles, from->profile_count);
}

void pod_table_release(struct pod_table *table)
{
    FREE_ALL(table->facts, (void *)table->linked);
    keys_release(&table->fact_keys);
    arena_release(&table->arena);
}
