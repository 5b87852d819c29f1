#include "replay/queues/fair/fair_share.h"

#include "base/containers/heap.h"

static void link_children(struct shares *shares)
{
    struct share *queues = shares->queues;
    SCOPED(heap) by_priority = {0};
    for (uint32_t i = 0; i < shares->root; i++) {
        heap_push(&by_priority,
                  (struct heap_item){.key = (uint64_t)((int64_t)INT32_MAX - queues[i].priority),
                                     .id = i});
        queues[queues[i].parent].child_count++;
    }
    for (uint32_t i = 0; i < shares->count; i++) {
        queues[i].children = allocate(queues[i].child_count, sizeof(uint32_t));
        queues[i].child_count = 0;
    }
    while (by_priority.count) {
        uint32_t child = heap_pop(&by_priority).id;
        struct share *parent = &queues[queues[child].parent];
        parent->children[parent->child_count++] = child;
    }
    shares->order[0] = shares->root;
    for (uint32_t done = 0, listed = 1; done < listed; done++) {
        const struct share *parent = &queues[shares->order[done]];
        for (uint32_t i = 0; i < parent->child_count; i++) {
            queues[parent->children[i]].depth = parent->depth + 1;
            queues[parent->children[i]].place = listed;
            shares->order[listed++] = parent->children[i];
        }
    }
}

void shares_init(struct shares *shares, const struct queue_tree *tree, uint32_t extra)
{
    uint32_t given = tree ? (uint32_t)tree->count : 0, count = given + extra + 1;
    *shares = (struct shares){.queues = allocate(count, sizeof(struct share)),
                              .count = count,
                              .root = count - 1,
                              .resources = queue_tree_resources(tree),
                              .order = allocate(count, sizeof(uint32_t))};
    const struct queue_spec open = {.parent = QUEUE_ROOT,
                                    .quota = {PS_UNLIMITED, PS_UNLIMITED, PS_UNLIMITED},
                                    .limit = {PS_UNLIMITED, PS_UNLIMITED, PS_UNLIMITED},
                                    .weight_milli = {1000, 1000, 1000},
                                    .priority = DEFAULT_QUEUE_PRIORITY};
    for (uint32_t i = 0; i < count; i++) {
        const struct queue_spec *spec = i < given ? &tree->queues[i] : &open;
        shares->queues[i] = (struct share){.priority = spec->priority,
                                           .parent = spec->parent == QUEUE_ROOT && i != shares->root
                                                         ? shares->root
                                                         : spec->parent};
        for (int r = 0; r < shares->resources; r++)
            shares->queues[i].of[r] = (struct resource_share){
                .quota = spec->quota[r] == PS_UNLIMITED ? AMOUNT_UNLIMITED : spec->quota[r],
                .limit = spec->limit[r] == PS_UNLIMITED ? AMOUNT_UNLIMITED : spec->limit[r],
                .weight = spec->weight_milli[r]};
    }
    link_children(shares);
    shares->division = division_new(shares);
}

void shares_release(struct shares *shares)
{
    for (uint32_t i = 0; i < shares->count; i++)
        free(shares->queues[i].children);
    division_free(shares->division);
    FREE_ALL(shares->queues, shares->order);
}
