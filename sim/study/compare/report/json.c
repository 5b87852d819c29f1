#include "input/generator/generator.h"
#include "study/compare/report/report.h"
#include "study/run/report/report.h"

static void estimate_keys(struct json *json, struct estimate estimate)
{
    json_number(json, "mean", estimate.mean);
    json_number(json, "low", estimate.mean - estimate.margin);
    json_number(json, "high", estimate.mean + estimate.margin);
}

static void varied_json(struct json *json, const struct fields *varied)
{
    if (!varied->count)
        return;
    json_object(json, "system_options");
    for (size_t i = 0; i < varied->count; i++)
        json_text(json, varied->items[i].name, varied->items[i].value);
    json_end(json);
}

static void variant_json(struct json *json, const struct comparison *comparison,
                         const struct variant *variant)
{
    static const char *const verdicts[] = {NULL, "same", "within_noise", "better", "worse"};
    const struct comparison_case *one_case = variant->one_case;
    json_object(json, NULL);
    json_unsigned(json, "rank", variant->rank);
    json_text(json, "name", variant->name);
    json_bool(json, "baseline", variant == one_case->baseline);
    for (enum sweep_axis axis = AXIS_CLUSTER; axis < AXIS_LOAD; axis++)
        if (axis != AXIS_OPTIONS && ((axis != AXIS_LOCALITY && !axis_is_setting(axis)) ||
                                     sweep_label(comparison->sweep, 0, axis)))
            json_text(json, sweep_axis_name(axis),
                      comparison_label(comparison, variant->cell, axis));
    varied_json(json, &sweep_value(comparison->sweep, variant->cell, AXIS_OPTIONS)->varied);
    const struct sweep_value *load = sweep_value(comparison->sweep, variant->cell, AXIS_LOAD);
    if (load->label)
        json_number(json, "load", load->load);
    else
        json_text(json, "load", NULL);

    json_object(json, "metrics");
    for (size_t i = 0; i < one_case->measure_count; i++) {
        json_object(json, one_case->measures[i].name);
        estimate_keys(json, variant->figures[i].value);
        json_object(json, "difference");
        estimate_keys(json, variant->figures[i].difference);
        json_text(json, "verdict", verdicts[variant->figures[i].verdict]);
        json_end(json);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void case_json(struct json *json, const struct comparison *comparison,
                      const struct comparison_case *one_case)
{
    json_object(json, NULL);
    json_text(json, "title", one_case->title);
    json_text(json, "workload",
              sweep_label(comparison->sweep, one_case->baseline->cell, AXIS_WORKLOAD));
    json_text(json, "mode", one_case->fill ? "fill" : "replay");
    json_array(json, "ranked_by");
    for (size_t i = 0; i < one_case->measure_count; i++)
        json_text(json, NULL, one_case->measures[case_ranking_measure(one_case, i)].name);
    json_end(json);
    json_bool(json, "seeds_matter", one_case->seeds_matter);
    json_array(json, "variants");
    for (size_t i = 0; i < comparison->variant_count; i++)
        variant_json(json, comparison, &one_case->variants[i]);
    json_end(json);
    json_end(json);
}

static void inputs_json(struct json *json, const struct comparison *comparison)
{
    const struct sweep *sweep = comparison->sweep;
    json_object(json, "inputs");
    json_array(json, "workloads");
    for (size_t i = 0; i < sweep->sizes[AXIS_WORKLOAD]; i++) {
        const struct sweep_value *value = &sweep->values[AXIS_WORKLOAD][i];
        json_source(json, NULL,
                    value->generator ? generator_source(value->generator)
                                     : &value->workload->source);
    }
    json_end(json);
    json_array(json, "clusters");
    for (size_t i = 0; i < sweep->sizes[AXIS_CLUSTER]; i++)
        json_source(json, NULL, &sweep->values[AXIS_CLUSTER][i].cluster->source);
    json_end(json);
    json_end(json);
    json_object(json, "options");
    for (size_t i = 0; i < comparison->options.count; i++)
        json_text(json, comparison->options.items[i].name, comparison->options.items[i].value);
    json_end(json);
}

void comparison_json(const struct comparison *comparison, struct buffer *out)
{
    const struct sweep *sweep = comparison->sweep;
    struct json json = {.out = out};
    SCOPED(buffer) answer = {0};
    comparison_answer(comparison, &answer);
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_text(&json, "answer", answer.text);
    json_unsigned(&json, "runs", comparison->records->count);
    json_array(&json, "seeds");
    for (size_t i = 0; i < sweep->seed_count; i++)
        json_unsigned(&json, NULL, sweep->seeds[i]);
    json_end(&json);
    json_array(&json, "cases");
    for (size_t i = 0; i < comparison->case_count; i++)
        case_json(&json, comparison, &comparison->cases[i]);
    json_end(&json);
    inputs_json(&json, comparison);
    json_notices(&json, "notices", &comparison->notices);
    json_end(&json);
}
