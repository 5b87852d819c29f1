#include "model/extension/extension.h"
#include "packsim_queue.h"
#include "study/run/report/report.h"

static void add_inputs(struct json *json, const struct run_inputs *inputs)
{
    json_object(json, "inputs");
    json_source(json, "cluster", &inputs->cluster->source);
    json_source(json, "workload", &inputs->workload->source);
    json_source(json, "running", inputs->running);
    json_source(json, "queues", inputs->queues ? &inputs->queues->source : NULL);
    json_source(json, "events", inputs->events ? &inputs->events->source : NULL);
    if (inputs->others.count > 0) {
        json_object(json, "other");
        for (size_t i = 0; i < inputs->others.count; i++)
            json_text(json, inputs->others.items[i].name, inputs->others.items[i].value);
        json_end(json);
    }
    json_end(json);
}

static void add_seconds(struct json *json, const char *key, int64_t time_ms)
{
    json_number(json, key, (double)time_ms / 1000);
}

static void add_rules(struct json *json, const struct scheduler_rules *rules)
{
    json_object(json, "rules");
    json_text(json, "topology", rules->topology);
    json_bool(json, "ties_by_name", rules->ties_by_name);
    json_bool(json, "quota_in_hundredths", rules->quota_in_hundredths);
    json_bool(json, "consolidation", !rules->no_consolidation);
    add_seconds(json, "preempt_min_runtime_s", rules->preempt_min_runtime_ms);
    add_seconds(json, "reclaim_min_runtime_s", rules->reclaim_min_runtime_ms);
    json_end(json);
}

/* Results of release 1.0.0 have none of these, so they stand only where they are set. */
static void add_queue_settings(struct json *json, const struct settings *settings)
{
    if (settings->queue_argument)
        json_text(json, "queue_argument", settings->queue_argument);
    if (settings->rescheduling.plugin)
        json_text(json, "rescheduler", settings->rescheduling.plugin->name);
    if (settings->rescheduling.argument)
        json_text(json, "rescheduler_argument", settings->rescheduling.argument);
    if (settings->preempt_cost_ms)
        add_seconds(json, "preempt_cost_s", settings->preempt_cost_ms);
    if (settings->move_cost_ms)
        add_seconds(json, "move_cost_s", settings->move_cost_ms);
    if (settings->rescheduling.every_ms)
        add_seconds(json, "defragment_s", settings->rescheduling.every_ms);
}

static void add_settings(struct json *json, const struct settings *settings)
{
    static const char *const modes[] = {[MODE_REPLAY] = "replay", [MODE_FILL] = "fill"};
    json_object(json, "settings");
    json_text(json, "mode", modes[settings->mode]);
    json_text(json, "policy", settings->policy->name);
    json_text(json, "policy_argument", settings->policy_argument);
    json_text(json, "queue", settings_queue(settings));
    json_text(json, "sharing", settings->sharing);
    json_text(json, "system", settings->system);
    json_unsigned(json, "seed", settings->seed);
    json_positive(json, "load", settings->load);
    json_positive(json, "gap_scale", settings->gap_scale);
    if (settings->steady_jobs)
        json_integer(json, "steady_jobs", settings->steady_jobs);
    add_seconds(json, "warmup_s", settings->warmup_ms);
    json_positive(json, "mean_up_s", (double)settings->mean_up_ms / 1000);
    json_positive(json, "mean_repair_s", (double)settings->mean_repair_ms / 1000);
    if (settings->fault_domain)
        json_text(json, "fault_domain", settings->fault_domain);
    json_positive(json, "checkpoint_s", (double)settings->checkpoint_ms / 1000);
    json_bool(json, "slowdown", settings->slowdown);
    add_seconds(json, "mig_setup_s", settings->mig_setup_ms);
    add_queue_settings(json, settings);
    if (settings->currency)
        json_text(json, "currency", settings->currency);
    add_rules(json, &settings->rules);
    json_end(json);
}

/* Scripts may walk these without asking whether they exist. */
static void add_empty_groups(struct json *json, const struct metrics *metrics)
{
    static const char *const groups[] = {"by_class", "by_sharing", "by_model",
                                         "by_queue", "by_size",    "refusals"};
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        size_t i = 0;
        while (i < metrics->count && !same_text(metrics->items[i].path[0], groups[group]))
            i++;
        if (i == metrics->count) {
            json_object(json, groups[group]);
            json_end(json);
        }
    }
}

void run_summary_keys(struct json *json, const struct result *result)
{
    json_integer(json, "schema", RESULT_SCHEMA);
    json_metrics(json, &result->metrics);
    add_empty_groups(json, &result->metrics);
    if (result->extension)
        extension.keys(result, json);
    json_notices(json, "notices", &result->notices);
    add_inputs(json, &result->inputs);
    add_settings(json, &result->settings);
}

void run_work_keys(struct json *json, const struct result *result)
{
    json_text(json, "engine", result->settings.search == PS_SEARCH_SCAN ? "scan" : "fast");
    json_metrics(json, &result->work);
}

void run_summary_json(const struct result *result, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    run_summary_keys(&json, result);
    json_end(&json);
}

void run_work_json(const struct result *result, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    run_work_keys(&json, result);
    json_end(&json);
}
