/* The order in which nodes win ties. */
#include "base/random.h"
#include "replay/prepare/prepared_inputs.h"

struct tied_node {
    uint64_t kind, rest;
    const char *name;
    uint32_t id;
};

static int by_kind_and_name(const void *left, const void *right)
{
    const struct tied_node *a = left, *b = right;
    return THEN(ORDER(a->kind, b->kind), THEN(ORDER(a->rest, b->rest), strcmp(a->name, b->name)));
}

static uint64_t with_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash;
}

static uint64_t with_number(uint64_t hash, int64_t number)
{
    return scramble(hash + 1) ^ (uint64_t)number;
}

/* The kind is the hardware, which no --sharing changes. The rest tells nodes of one kind apart.
 * Their state is in neither, so that taking an idle node down changes nothing for the others. */
static void describe(struct tied_node *tied, const struct ps_node_spec *node,
                     const struct node_facts *facts)
{
    tied->kind = with_number(with_number(0, node->cpu_milli), node->memory_mib);
    tied->kind = with_number(tied->kind, (int64_t)node_gpus(node));
    if (node->device_spec_count && node->devices->model)
        tied->kind = with_text(tied->kind, node->devices->model->name);
    const char *texts[] = {node->labels, node->taints, node->accel_version, facts->rack};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        tied->rest = with_text(tied->rest, texts[i]);
    for (size_t i = 0; i < node->device_spec_count; i++)
        tied->rest = with_number(with_text(tied->rest, ps_device_sharing(&node->devices[i]).text),
                                 node->devices[i].memory_mib);
    for (size_t i = 0; i < node->resource_count; i++)
        tied->rest = with_number(tied->rest, node->resources[i].amount_milli);
}

/* The nth node of a kind draws the same place in any cluster. So rows that have no names may come
 * in any order, and two clusters order the nodes that they have in common alike. */
static void draw_places(struct tied_node *nodes, uint32_t count, const struct cluster *cluster,
                        uint64_t seed)
{
    for (uint32_t i = 0; i < count; i++)
        describe(&nodes[i], &cluster->nodes[i], &cluster->facts[i]);
    qsort(nodes, count, sizeof *nodes, by_kind_and_name);
    struct random random = {0};
    for (uint64_t i = 0, kind = 0; i < count; i++) {
        if (i == 0 || nodes[i].kind != kind)
            random = random_stream(scramble(seed) ^ scramble(nodes[i].kind), "ties");
        kind = nodes[i].kind;
        nodes[i].kind = random_next(&random);
    }
}

uint32_t *tie_order(const struct prepared_inputs *prepared, const struct settings *settings)
{
    bool varied = settings->vary & VARY_TIES;
    bool shuffled = !varied && settings->mode == MODE_FILL && settings->load > 0;
    if (!varied && !shuffled && !settings->rules.ties_by_name)
        return NULL;
    uint32_t count = prepared->size->nodes;
    uint32_t *order = reallocate(NULL, count, sizeof *order);
    if (shuffled) {
        struct random random = random_stream(settings->seed, "node order");
        for (uint32_t i = 0; i < count; i++)
            order[i] = i;
        random_shuffle(&random, order, count);
        return order;
    }
    FREED struct tied_node *nodes = allocate(count, sizeof *nodes);
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (struct tied_node){.name = prepared->inputs.cluster->nodes[i].name, .id = i};
    if (varied)
        draw_places(nodes, count, prepared->inputs.cluster, settings->seed);
    qsort(nodes, count, sizeof *nodes, by_kind_and_name);
    for (uint32_t i = 0; i < count; i++)
        order[i] = nodes[i].id;
    return order;
}
