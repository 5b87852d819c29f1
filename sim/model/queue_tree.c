#include "model/queue_tree.h"

void queue_tree_release(struct queue_tree *tree)
{
    free(tree->queues);
    notices_release(&tree->notices);
    arena_release(&tree->arena);
    *tree = (struct queue_tree){0};
}
