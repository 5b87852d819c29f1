#include "model/node_events.h"

void node_events_release(struct node_events *events)
{
    free(events->events);
    keys_release(&events->nodes);
    notices_release(&events->notices);
    *events = (struct node_events){0};
}
