/* The results for scripts. */
#include "report/files/csv_writer.h"
#include "report/files/json.h"
#include "study/benchmark/report/report.h"

static void add_case(struct json *json, const struct suite_run *benchmark, size_t index,
                     const struct case_result *result)
{
    const struct open_case *opened = &benchmark->selection.cases[index];
    json_object(json, NULL);
    json_text(json, "name", opened->name);
    json_text(json, "split", split_name(opened->listed->split));
    json_text(json, "metric", benchmark_metric(benchmark, index)->key);
    json_unsigned(json, "seeds", opened->seeds.count);
    json_number(json, "value", result->value);
    json_number(json, "baseline", benchmark->baseline.results[index].value);
    json_number(json, "reference", benchmark->references[index].value);
    json_bool(json, "reference_proved", true); /* the suite has no other kind */
    json_bool(json, "pinned", benchmark->references[index].pinned);
    json_number(json, "gap_closed", result->gap_closed.mean);
    json_number(json, "margin", result->gap_closed.margin);
    json_number(json, "counted", result->counted.mean);
    json_end(json);
}

static void add_estimate(struct json *json, const char *key, struct estimate estimate)
{
    json_object(json, key);
    json_number(json, "score", estimate.mean);
    json_number(json, "margin", estimate.margin);
    json_end(json);
}

static void add_entrant(struct json *json, const struct suite_run *benchmark,
                        const struct entrant *entrant)
{
    json_text(json, "policy", entrant->label);
    json_number(json, "score", entrant->scores[SPLIT_REPORTING].mean);
    json_number(json, "margin", entrant->scores[SPLIT_REPORTING].margin);
    for (enum suite_split split = SPLIT_REPORTING + 1; split < SPLIT_COUNT; split++)
        add_estimate(json, split_name(split), entrant->scores[split]);
    add_estimate(json, "ranked", entrant->ranked);
    add_estimate(json, "behind_best", entrant->behind_best);

    const struct decision_cost *cost = &entrant->cost;
    json_object(json, "cost");
    json_number(json, "decisions", cost->decisions);
    json_number(json, "scores_per_decision", cost->scores / cost->decisions);
    json_number(json, "node_checks_per_decision", cost->node_checks / cost->decisions);
    json_end(json);

    json_array(json, "cases");
    for (size_t i = 0; i < benchmark->selection.count; i++)
        add_case(json, benchmark, i, &entrant->results[i]);
    json_end(json);
}

void benchmark_json(const struct suite_run *benchmark, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_text(&json, "suite", benchmark->suite);
    json_text(&json, "version", PS_VERSION);
    json_text(&json, "ranked_by", split_name(benchmark->ranked_by));
    add_entrant(&json, benchmark, &benchmark->entrants[0]);
    json_array(&json, "others");
    for (size_t i = 1; i < benchmark->entrant_count; i++) {
        json_object(&json, NULL);
        add_entrant(&json, benchmark, &benchmark->entrants[i]);
        json_end(&json);
    }
    json_end(&json);
    json_notices(&json, "notices", &benchmark->notices);
    json_end(&json);
}

static void add_runs(struct csv_writer *csv, const struct suite_run *benchmark, size_t index,
                     const struct entrant *entrant)
{
    const struct open_case *opened = &benchmark->selection.cases[index];
    const struct case_result *result = &entrant->results[index];
    for (size_t seed = 0; seed < opened->seeds.count; seed++) {
        csv_word(csv, opened->name);
        csv_text(csv, entrant->label);
        csv_integer(csv, (int64_t)opened->seeds.values[seed]);
        csv_word(csv, benchmark_metric(benchmark, index)->key);
        csv_number(csv, result->values[seed]);
        csv_number(csv, benchmark->baseline.results[index].values[seed]);
        csv_number(csv, result->costs[seed].decisions);
        csv_number(csv, result->costs[seed].scores);
        csv_number(csv, result->costs[seed].node_checks);
        csv_end_row(csv);
    }
}

bool benchmark_runs_csv(const struct suite_run *benchmark, struct folder *folder, struct error *err)
{
    struct csv_writer csv = {.file = folder_begin(folder, "runs.csv", err)};
    if (!csv.file)
        return false;
    csv_headings(&csv, "case,policy,seed,metric,value,baseline,decisions,scores,node_checks");
    csv_end_row(&csv);
    for (size_t i = 0; i < benchmark->selection.count; i++)
        for (size_t e = 0; e < benchmark->entrant_count; e++)
            add_runs(&csv, benchmark, i, &benchmark->entrants[e]);
    csv_finish(&csv);
    return folder_end(folder, err);
}
