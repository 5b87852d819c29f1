/* Writes a cluster or a workload as our own CSV, which reads back as the same simulation. Columns
 * that would be blank throughout are left out. Whoever closes the file learns of a failed write. */
#pragma once

#include "model/cluster.h"
#include "model/workload.h"

void write_cluster_csv(FILE *file, const struct cluster *cluster);

/* What a --system chose or refused is not written: give the same --system again. */
void write_workload_csv(FILE *file, const struct workload *workload);
