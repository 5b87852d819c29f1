#include "serving/size/answer.h"

#include "input/values/units.h"
#include "report/files/json.h"

static void add_latency(struct json *json, const char *key, const struct latency *latency)
{
    json_object(json, key);
    json_number(json, "mean", latency->mean);
    json_number(json, "p50", latency->p50);
    json_number(json, "p95", latency->p95);
    json_number(json, "p99", latency->p99);
    json_end(json);
}

static void add_figures(struct json *json, const struct replica_result *result, double highest_rate)
{
    json_bool(json, "overloaded", result->overloaded);
    add_latency(json, "ttft_ms", &result->ttft);
    add_latency(json, "tpot_ms", &result->tpot);
    add_latency(json, "e2e_ms", &result->e2e);
    json_number(json, "output_tokens_per_s", result->output_tokens_per_s);
    json_number(json, "requests_per_s", result->requests_per_s);
    json_positive(json, "capacity_per_s", result->capacity_per_s);
    json_number(json, "highest_rate", highest_rate);
}

static void add_deployment(struct json *json, const struct deployment *deployment)
{
    json_text(json, "llm", deployment->llm.name);
    json_number(json, "parameters", llm_parameters(&deployment->llm));
    json_number(json, "active_parameters", llm_active_parameters(&deployment->llm));
    json_text(json, "model", deployment->gpu.device->model.name);
    json_text(json, "profile", deployment->part.profile);
    json_number(json, "compute_fraction", deployment->part.compute);
    json_number(json, "bandwidth_fraction", deployment->part.bandwidth);
    json_integer(json, "tp", deployment->tp);
    json_text(json, "precision", precisions[deployment->precision].name);
    json_text(json, "kv_precision", precisions[deployment->kv_precision].name);
    json_text(json, "server", server_name(deployment->server));
    json_integer(json, "max_sequences", deployment->max_sequences);
    json_integer(json, "max_batched_tokens", deployment->max_batched_tokens);
}

static void add_load(struct json *json, const struct size_question *question)
{
    static const char *const kinds[] = {[LOAD_CLOSED] = "closed",
                                        [LOAD_POISSON] = "poisson",
                                        [LOAD_LISTED] = "listed",
                                        [LOAD_HIGHEST] = "highest"};
    const struct request_list *list = &question->requests;
    json_object(json, "load");
    json_text(json, "kind", kinds[question->kind]);
    json_positive(json, "concurrency", question->load.concurrency);
    json_positive(json, "rate", question->load.rate);
    json_positive(json, "input_tokens", question->load.input_tokens);
    json_positive(json, "output_tokens", question->load.output_tokens);
    json_positive(json, "ttft_p95_ms", question->targets.ttft_p95_ms);
    json_positive(json, "tpot_p95_ms", question->targets.tpot_p95_ms);
    json_unsigned(json, "seed", question->load.seed);
    if (list->count) {
        json_object(json, "listed");
        json_unsigned(json, "requests", list->count);
        json_unsigned(json, "refused", question->refused);
        json_integer(json, "input_tokens", list->input_tokens);
        json_integer(json, "output_tokens", list->output_tokens);
        json_number(json, "span_s",
                    list->items[list->count - 1].arrival_s - list->items[0].arrival_s);
        json_end(json);
    }
    json_end(json);
    json_object(json, "inputs");
    json_source(json, "requests", list->count ? &list->source : NULL);
    json_source(json, "benchmarks",
                question->benchmarks.count ? &question->benchmarks.source : NULL);
    json_end(json);
}

static void add_memory(struct json *json, const struct size_answer *answer)
{
    const struct deployment *deployment = &answer->deployment;
    json_integer(json, "memory_mib", (int64_t)size_memory_mib(answer));
    json_object(json, "memory");
    json_number(json, "weights_mib", deployment->bytes.weights / MIB);
    json_number(json, "kv_peak_mib", answer->result.peak_kv_bytes / MIB);
    json_number(json, "kv_cache_mib", deployment->kv_bytes / MIB);
    json_integer(json, "kv_cache_tokens", deployment_kv_tokens(deployment));
    json_number(json, "reserved_mib", deployment->memory_bytes / MIB);
    json_integer(json, "available_mib", deployment->part.memory_mib);
    json_end(json);
}

void size_json(const struct size_answer *answer, struct buffer *out)
{
    const struct replica_result *result = &answer->result;
    struct json json = {.out = out};
    json_object(&json, NULL);
    add_deployment(&json, &answer->deployment);
    add_load(&json, answer->question);
    json_text(&json, "grade", grade_name(answer->accuracy.grade));
    add_figures(&json, result, answer->highest_rate.value);
    if (size_has_targets(answer->question))
        json_bool(&json, "meets_targets", answer->meets_targets);
    add_latency(&json, "wait_ms", &result->wait);
    json_number(&json, "busy", result->busy);
    json_number(&json, "mean_sequences", result->mean_sequences);
    json_unsigned(&json, "requests", result->requests);
    json_unsigned(&json, "preemptions", result->preemptions);
    add_memory(&json, answer);

    json_object(&json, "error_band");
    json_number(&json, "coverage", BAND_COVERAGE);
    json_object(&json, "low");
    add_figures(&json, &answer->low, answer->highest_rate.low);
    json_end(&json);
    json_object(&json, "high");
    add_figures(&json, &answer->high, answer->highest_rate.high);
    json_end(&json);
    json_end(&json);
    json_notices(&json, "notices", &answer->notices);
    json_end(&json);
}
