/* Our tables of queues and of node events. */
#pragma once

#include "input/input.h"
#include "input/io/stream.h"

bool read_queue_table(struct stream *stream, const struct read_options *options,
                      struct queue_tree *tree, struct error *err);
bool read_event_table(struct stream *stream, const struct read_options *options,
                      struct node_events *events, struct error *err);

/* Sets each queue's `parent`. A repeated name, a missing parent and a cycle are errors. */
bool link_queues(struct queue_tree *tree, const char *file, struct error *err);
