/* Joins the jobs of --running to the workload's, so that a job that both list counts once. */
#pragma once

#include "model/workload.h"

/* Adds the names of the pods in place, if `running` is a Kubernetes dump. */
void name_running_pods(const struct workload *running, struct keys *names);

/* Copies the jobs that are not in place. Of a Kubernetes dump it also leaves them out. */
void set_pending_apart(struct workload *running, struct workload *pending);

/* A snapshot has its own clock, so its jobs go ahead of the workload's, at its first moment. */
bool put_running_first(const struct workload *running, struct workload *workload,
                       struct error *err);
