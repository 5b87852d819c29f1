/* Writes a cluster or a workload as our own CSV, which reads back as the same simulation. Columns
 * that would be blank throughout are left out. Whoever closes the file learns of a failed write. */
#pragma once

#include "model/cluster.h"
#include "model/workload.h"
#include "report/files/folder.h"

void write_cluster_csv(FILE *file, const struct cluster *cluster);
bool folder_write_cluster(struct folder *folder, const char *name, const struct cluster *cluster,
                          struct error *err);

/* What a --system chose or refused is not written: give the same --system again. */
void write_workload_csv(FILE *file, const struct workload *workload);
bool folder_write_workload(struct folder *folder, const struct workload *workload,
                           struct error *err);
