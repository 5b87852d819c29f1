#include "study/check/report/report.h"
#include "study/run/report/report.h"

static void add_limits_json(struct json *json, const struct check *check)
{
    static const char *const verdicts[] = {[TARGET_MET] = "met",
                                           [TARGET_MISSED] = "missed",
                                           [TARGET_NULL] = "null",
                                           [TARGET_NULL_BASELINE] = "null_baseline"};
    json_array(json, "limits");
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        json_object(json, NULL);
        json_text(json, "limit", limit->target.text);
        json_text(json, "metric", limit->target.metric);
        json_number(json, "before", limit->before);
        json_number(json, "after", limit->after);
        json_number(json, "bound", limit->bound);
        json_text(json, "verdict", verdicts[limit->verdict]);
        if (check_is_seeded(check)) {
            json_unsigned(json, "seeds", limit->seeds);
            json_number(json, "low", limit->after - limit->margin);
            json_number(json, "high", limit->after + limit->margin);
            json_bool(json, "within_noise", limit_is_in_doubt(limit));
            json_number(json, "seeds_needed",
                        limit->seeds_needed > 0 ? limit->seeds_needed : (double)NAN);
        }
        json_end(json);
    }
    json_end(json);
}

void check_json(const struct check *check, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_bool(&json, "passed", check_passed(check));
    json_bool(&json, "updated", check->updated);
    add_limits_json(&json, check);
    if (check_is_seeded(check)) {
        json_array(&json, "seeds");
        for (size_t i = 0; i < baseline_runs(&check->after); i++)
            json_unsigned(&json, NULL, baseline_run(&check->after, i)->seed);
        json_end(&json);
        json_bool(&json, "paired",
                  !check->is_first && pair_seeds(&check->before, &check->after).paired);
        json_number(&json, "confidence", 1 - check->false_alarms);
    }
    json_array(&json, "changed");
    for (size_t i = 0; i < check->change_count; i++) {
        json_object(&json, NULL);
        json_text(&json, "name", check->changes[i].name);
        json_text(&json, "before", check->changes[i].before);
        json_text(&json, "after", check->changes[i].after);
        json_end(&json);
    }
    json_end(&json);
    if (check->compared_placements) {
        json_object(&json, "placements");
        json_unsigned(&json, "jobs_differing", check->divergence.jobs);
        json_text(&json, "first_job", check->divergence.job);
        json_text(&json, "before", check->divergence.before);
        json_text(&json, "after", check->divergence.after);
        json_end(&json);
    } else {
        json_text(&json, "placements", NULL);
    }
    json_notices(&json, "notices", &check->notices);
    json_end(&json);
}
