/* Nodes and jobs as the cells of our own files. Reading the cells gives them back. */
#pragma once

#include "model/cluster.h"
#include "model/columns/columns.h"
#include "model/workload.h"

/* Each adds the cell's text to `out`: nothing, where a blank cell means the same. */

/* `device` is one of the node's, or NULL if it has none. NODE_COUNT is always blank. */
void node_cell(const struct ps_node_spec *node, const struct node_facts *facts,
               const struct ps_device_spec *device, enum node_column column, struct buffer *out);
void job_cell(const struct workload *workload, const struct job *job, enum job_column column,
              struct buffer *out);
void resource_cell(const struct ps_resource *resources, size_t count, const char *name,
                   struct buffer *out);
