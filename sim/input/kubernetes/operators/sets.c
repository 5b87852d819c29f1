/* LeaderWorkerSet and JobSet. */
#include "input/kubernetes/operators/operators.h"

static void remark_on_topology(struct pods_reading *reader, const struct listed_object *object,
                               const struct value *metadata)
{
    for (const struct value *item = members_of(value_get(metadata, "annotations")); item;
         item = item->next)
        if (ends_with(item->key, "exclusive-topology"))
            remark_on(reader, object, "NotModelled",
                      "exclusive-topology gives each group a domain of its own, which is ignored");
}

/* `size` counts the leader, which is like the workers unless it has a template. */
bool read_leader_worker_set(struct pods_reading *reader, const struct listed_object *object,
                            struct error *err)
{
    const struct value *group = value_get(object->spec, "leaderWorkerTemplate");
    const struct value *leader = value_get(group, "leaderTemplate");
    int64_t groups = 1, size = 1, leaders = members_of(leader) != NULL;
    remark_on_topology(reader, object, object->metadata);
    if (elements_of(value_at(group, "subGroupPolicy.subGroupPlacement")))
        remark_on(reader, object, "NotModelled",
                  "subGroupPlacement ties some workers to certain nodes, which is ignored");
    return read_member_count(reader, object->spec, "replicas", 0, &groups, err) &&
           read_member_count(reader, group, "size", 1, &size, err) &&
           add_groups(reader, object, groups, template_role(NULL, leader, leaders, NULL),
                      template_role(NULL, value_get(group, "workerTemplate"), size - leaders, NULL),
                      err);
}

static bool runs_in_order(const struct value *spec)
{
    for (const struct value *job = elements_of(value_get(spec, "replicatedJobs")); job;
         job = job->next)
        if (elements_of(value_get(job, "dependsOn")))
            return true;
    return same_text(text_at(spec, "startupPolicy.startupPolicyOrder"), "InOrder");
}

bool read_job_set(struct pods_reading *reader, const struct listed_object *object,
                  struct error *err)
{
    const struct value *first = elements_of(value_get(object->spec, "replicatedJobs"));
    bool in_order = runs_in_order(object->spec);
    if (!first)
        return add_role(reader, object, (struct pod_role){0}, err);
    if (in_order)
        remark_on(reader, object, "NotModelled",
                  "its jobs start one after another, but are all read as demand at once");
    remark_on_topology(reader, object, object->metadata);
    for (const struct value *replicated = first; replicated; replicated = replicated->next) {
        const struct value *job = value_at(replicated, "template.spec");
        const char *name = text_or_empty(value_get(replicated, "name"));
        struct pod_role role =
            template_role(name, value_get(job, "template"), 1, in_order ? name : "");
        int64_t jobs = 1;
        remark_on_topology(reader, object, value_at(replicated, "template.metadata"));
        if (!read_member_count(reader, replicated, "replicas", 0, &jobs, err) ||
            !read_pod_count(reader, job, full_name(reader, object, name), &role.count, err))
            return false;
        role.count *= jobs;
        if (!value_get(role.spec, "activeDeadlineSeconds"))
            role.spec = with_member(reader, role.spec, "activeDeadlineSeconds",
                                    value_get(job, "activeDeadlineSeconds"));
        if (!add_role(reader, object, role, err))
            return false;
    }
    return true;
}
