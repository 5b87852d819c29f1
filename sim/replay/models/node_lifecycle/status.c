/* A node may be down or closed for several reasons at once. The run hears only of the outcome. */
#include "replay/models/node_lifecycle/lifecycle.h"

static bool is_down(const struct node_status *node)
{
    return !node->absent && (node->down || node->failed || node->faults);
}

static enum node_state state_of(const struct node_status *node)
{
    return node->absent || is_down(node) ? NODE_DOWN : node->drained ? NODE_CORDONED : NODE_UP;
}

static void change_status(struct node_status *node, enum status_event kind)
{
    switch (kind) {
    case GO_DOWN:
        node->down = true;
        break;
    case COME_UP:
        node->down = node->drained = false;
        break;
    case DRAIN:
    case EVICT:
        node->drained = true;
        break;
    case JOIN:
        node->absent = node->retired;
        break;
    case RETIRE:
        node->absent = node->retired = true;
        break;
    case BEGIN_FAULT:
        node->faults++;
        break;
    case END_FAULT:
        node->faults -= node->faults > 0;
        break;
    case FAIL:
    case REPAIR:
        node->failed = kind == FAIL;
        break;
    }
}

void lifecycle_begin_node(struct node_lifecycle *lifecycle, uint32_t node,
                          struct node_status status)
{
    lifecycle->nodes[node] = status;
    run_begin_node(lifecycle->run, node, state_of(&status));
    gauge_add(&lifecycle->nodes_down, 0, is_down(&status));
}

void lifecycle_apply(struct node_lifecycle *lifecycle, struct status_change change)
{
    const struct run_view *view = run_view(lifecycle->run);
    struct node_status *node = &lifecycle->nodes[change.node], was = *node;
    change_status(node, change.kind);
    lifecycle->faults +=
        !node->absent && change.time_ms >= view->arrivals.first_ms &&
        (change.kind == GO_DOWN || change.kind == BEGIN_FAULT || change.kind == FAIL);
    gauge_add(&lifecycle->nodes_down, view->elapsed_ms, is_down(node) - is_down(&was));
    run_change_node(lifecycle->run, change.node, state_of(&was), state_of(node));
    if (was.absent && !node->absent)
        node->joined_ms = view->elapsed_ms;
    if (change.kind == RETIRE) {
        node->retired_ms = was.absent ? 0 : view->elapsed_ms;
        run_set_absent(lifecycle->run, change.node, true);
    }
}
