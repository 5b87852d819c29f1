#include "study/inspect/report/pods.h"

static void name_node(struct json *json, const char *key, const struct snapshot *now, uint32_t node)
{
    json_text(json, key, node == KEY_NONE ? NULL : now->cluster.nodes[node].name);
}

static void name_job(struct json *json, const struct snapshot *now, uint32_t job)
{
    json_text(json, "job", job_name(&now->workload, &now->workload.jobs[job]));
}

static void write_nofit(struct json *json, struct ps_nofit nofit)
{
    json_text(json, "reason", nofit.cause ? ps_reason_name(nofit.reason) : NULL);
    json_text(json, "cause", nofit.cause ? ps_cause_name(nofit.cause) : NULL);
}

static double limited(int32_t amount, double unit)
{
    return amount == INT32_MAX ? (double)NAN : amount / unit;
}

static void write_node(struct json *json, const struct snapshot *now, uint32_t id)
{
    const struct ps_node *node = ps_cluster_node(now->state, id);
    json_object(json, NULL);
    name_node(json, "node", now, id);
    json_bool(json, "open", node->open);
    json_integer(json, "gpus", node->device_count);
    json_number(json, "free_gpus", (double)node->free_share / PS_GPU);
    json_integer(json, "idle_gpus", node->idle_devices);
    json_number(json, "free_cpu", limited(node->free_cpu_milli, 1000));
    json_number(json, "free_memory_mib", limited(node->free_memory_mib, 1));
    json_integer(json, "pods", node->members);
    json_end(json);
}

static void write_plan(struct json *json, const struct snapshot *now, const struct move_plan *plan)
{
    json_array(json, "moves");
    for (const struct job_move *move = plan->moves; move && move < plan->moves + plan->count;
         move++) {
        json_object(json, NULL);
        name_job(json, now, move->job);
        name_node(json, "from", now, move->from);
        name_node(json, "to", now, move->to);
        json_bool(json, "preemptible", now->workload.jobs[move->job].flags & JOB_PREEMPTIBLE);
        json_bool(json, "bare", now->workload.jobs[move->job].flags & JOB_BARE);
        json_end(json);
    }
    json_end(json);
    json_array(json, "starts_on");
    for (size_t i = 0; i < plan->node_count; i++)
        name_node(json, NULL, now, plan->nodes[i]);
    json_end(json);
}

static void write_pending(struct json *json, const struct snapshot *now, uint32_t job,
                          const struct pending_answer *answer)
{
    json_object(json, NULL);
    name_job(json, now, job);
    json_integer(json, "pods", now->workload.jobs[job].replicas);
    write_nofit(json, answer->nofit);
    json_text(json, "why", answer->why);
    json_object(json, "nodes");
    for (int stop = 0; stop < STOP_COUNT; stop++)
        if (answer->nodes[stop].nodes)
            json_integer(json, stop_name(stop), answer->nodes[stop].nodes);
    json_end(json);
    if (answer->plan.found) {
        write_plan(json, now, &answer->plan);
    } else {
        json_text(json, "moves", NULL);
        json_text(json, "starts_on", NULL);
    }
    json_bool(json, "exhaustive", answer->plan.exhaustive);
    json_end(json);
}

static void write_drain(struct json *json, const struct snapshot *now,
                        const struct node_drain *drain)
{
    json_object(json, NULL);
    name_node(json, "node", now, drain->node);
    json_unsigned(json, "moved", drain->moved);
    json_unsigned(json, "stuck", drain->stuck);
    json_unsigned(json, "staying", drain->staying);
    json_unsigned(json, "bare", drain->bare);
    json_unsigned(json, "returning", drain->returning);
    json_unsigned(json, "with_volume", drain->with_volume);
    json_bool(json, "order_matters", drain->order_matters);
    json_bool(json, "safe", drain_is_safe(drain));
    json_array(json, "jobs");
    for (const struct drained_job *each = drain->jobs;
         each && each < drain->jobs + drain->job_count; each++) {
        json_object(json, NULL);
        name_job(json, now, each->job);
        json_integer(json, "pods", each->pods);
        name_node(json, "to", now, each->to);
        write_nofit(json, each->nofit);
        json_text(json, "why", each->why);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

void json_pods(struct json *json, const struct inspection *inspection)
{
    const struct snapshot *now = &inspection->now;
    const struct pending_pods *pending = &inspection->pending;
    json_array(json, "nodes");
    for (uint32_t id = 0; (now->running || pending->count) && id < now->cluster.count; id++)
        write_node(json, now, id);
    json_end(json);
    json_array(json, "pending");
    for (size_t i = 0; i < pending->count; i++)
        write_pending(json, now, (uint32_t)(pending->first_job + i),
                      &pending->answers[pending->answer_of[i]]);
    json_end(json);
    json_array(json, "drain");
    for (size_t i = 0; i < inspection->drain_count; i++)
        write_drain(json, now, &inspection->drains[i]);
    json_end(json);
}
