#include "model/daemons.h"

bool workload_has_daemons(const struct workload *workload)
{
    /* A daemon has a node, so a workload with no details has none. */
    for (size_t i = 0; workload->detail_count > 1 && i < workload->count; i++)
        if (workload->jobs[i].flags & JOB_DAEMON)
            return true;
    return false;
}

static bool lacks_node(const struct workload *workload, const struct job *job,
                       const struct cluster *cluster)
{
    const char *name = job->flags & JOB_DAEMON ? job_detail(workload, job)->node : NULL;
    if (!name)
        return false;
    uint32_t node = keys_find_text(&cluster->names, name);
    return node == KEY_NONE || cluster->facts[node].state == NODE_DOWN;
}

bool some_daemon_lacks_node(const struct workload *workload, const struct cluster *cluster)
{
    for (size_t i = 0; workload->detail_count > 1 && i < workload->count; i++)
        if (lacks_node(workload, &workload->jobs[i], cluster))
            return true;
    return false;
}

void drop_daemons_without_node(struct workload *workload, const struct cluster *cluster)
{
    if (!some_daemon_lacks_node(workload, cluster))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < workload->count; i++)
        if (!lacks_node(workload, &workload->jobs[i], cluster))
            workload->jobs[kept++] = workload->jobs[i];
    size_t dropped = workload->count - kept;
    workload->count = kept;
    if (dropped)
        workload_skip(workload, "daemon_without_node", dropped);
    NOTICE_COUNT(&workload->notices, "DaemonsLeftOut", dropped,
                 "%zu of the DaemonSet pods are left out, as their nodes are down or not in the "
                 "cluster");
}
