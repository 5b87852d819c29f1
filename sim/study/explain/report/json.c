#include "report/glossary.h"
#include "study/explain/report/report.h"
#include "study/run/report/report.h"

static void add_groups_json(struct json *json, const struct failed_try *try)
{
    json_array(json, "nodes");
    for (int place = 0; place < STOP_COUNT; place++) {
        const struct node_group *group = &try->groups[stop_at(place)];
        if (!group->nodes)
            continue;
        json_object(json, NULL);
        json_text(json, "stopped_by", member_stop_name(stop_at(place)));
        json_integer(json, "count", group->nodes);
        json_number(json, "free_gpus", gpus_of(group->free_share));
        json_array(json, "examples");
        for (size_t i = 0; i < NAMED_EXAMPLES && group->examples[i]; i++)
            json_text(json, NULL, group->examples[i]);
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

static void add_room_json(struct json *json, const struct domain_room *room)
{
    json_unsigned(json, "members", room->members);
    json_integer(json, "free_nodes", room->free_nodes);
    json_number(json, "free_gpus", gpus_of(room->free_share));
}

static void add_level_json(struct json *json, const struct level_rooms *rooms)
{
    json_object(json, "topology");
    json_text(json, "level", rooms->level);
    add_room_json(json, &rooms->all);
    json_array(json, "domains");
    for (size_t i = 0; i < SHOWN_DOMAINS && rooms->domains[i].members; i++) {
        json_object(json, NULL);
        json_text(json, "domain", rooms->domains[i].path);
        add_room_json(json, &rooms->domains[i]);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void add_try_json(struct json *json, const struct explanation *explanation)
{
    const struct failed_try *try = &explanation->try;
    bool failed = explanation->failed;
    json_number(json, "tried_s", seconds_of(failed ? try->time_ms : TIME_NONE));
    json_text(json, "nearest_miss", try->nearest_miss);
    if (failed) {
        json_object(json, "cluster");
        json_number(json, "gpus", gpus_of(try->totals.capacity));
        json_number(json, "allocated_gpus", gpus_of(try->totals.allocated));
        json_number(json, "offline_gpus", gpus_of(try->totals.offline));
        json_end(json);
    } else {
        json_text(json, "cluster", NULL);
    }
    if (try->row)
        json_text(json, "row", try->row);
    add_groups_json(json, try);
    if (try->rooms.level)
        add_level_json(json, &try->rooms);
    json_array(json, "changes");
    for (size_t i = 0; i < try->change_count; i++) {
        json_object(json, NULL);
        json_text(json, "columns", try->changes[i].columns);
        json_text(json, "change", try->changes[i].text);
        json_bool(json, "fits_at_once", try->changes[i].at_once);
        json_end(json);
    }
    json_end(json);
}

void explanation_json(const struct explanation *explanation, struct buffer *out)
{
    const struct outcome *outcome = &explanation->outcome;
    bool fitted = outcome->reason == PS_FITS;
    SCOPED(buffer) answer = {0};
    struct json json = {.out = out};
    explanation_answer(explanation, &answer);
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_text(&json, "job", explanation->job);
    json_text(&json, "answer", answer.text);
    json_text(&json, "request", explanation->request);
    json_text(&json, "status", status_name(outcome->status));
    json_number(&json, "arrival_s", seconds_of(outcome->arrival_ms));
    json_number(&json, "start_s", seconds_of(outcome->start_ms));
    json_number(&json, "wait_s", waited_s(outcome));
    json_integer(&json, "starts", explanation->starts);
    if (explanation->sizes.first) {
        json_object(&json, "members");
        json_integer(&json, "first", explanation->sizes.first);
        json_integer(&json, "fewest", explanation->sizes.fewest);
        json_integer(&json, "most", explanation->sizes.most);
        json_end(&json);
    }
    json_number(&json, "jobs_ahead",
                explanation->traits.line_key ? (double)explanation->jobs_ahead : (double)NAN);
    json_text(&json, "blocked_by", explanation->blocker);
    json_text(&json, "reason", fitted ? NULL : ps_reason_name(outcome->reason));
    json_text(&json, "cause", fitted ? NULL : ps_cause_name(outcome->cause));
    json_text(&json, "system_reason", explanation->refusal);
    if (explanation->was_followed)
        pending_json(explanation, &json);
    add_try_json(&json, explanation);
    json_notices(&json, "notices", &explanation->notices);
    json_end(&json);
}
