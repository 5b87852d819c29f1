#include "report/files/json.h"

#include "base/number.h"
#include "report/escape.h"

static void new_line(struct json *json)
{
    if (!json->one_line)
        buffer_format(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void begin_value(struct json *json, const char *key)
{
    if (json->has_items)
        buffer_add(json->out, ",");
    if (json->depth)
        new_line(json);
    if (key) {
        escape_json(json->out, key);
        buffer_add(json->out, ": ");
    }
    json->has_items = true;
}

static void begin_nested(struct json *json, const char *key, bool array)
{
    begin_value(json, key);
    buffer_add(json->out, array ? "[" : "{");
    json->arrays = json->arrays << 1 | array;
    json->depth++;
    json->has_items = false;
}

void json_object(struct json *json, const char *key)
{
    begin_nested(json, key, false);
}

void json_array(struct json *json, const char *key)
{
    begin_nested(json, key, true);
}

void json_end(struct json *json)
{
    json->depth--;
    if (json->has_items)
        new_line(json);
    buffer_add(json->out, json->arrays & 1 ? "]" : "}");
    json->arrays >>= 1;
    json->has_items = json->depth > 0;
    if (json->depth == 0)
        buffer_add(json->out, "\n");
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        escape_json(json->out, text);
    else
        buffer_add(json->out, "null");
}

void json_number(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        number_exact(json->out, value);
    else
        buffer_add(json->out, "null");
}

void json_positive(struct json *json, const char *key, double value)
{
    json_number(json, key, value > 0 ? value : (double)NAN);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    number_integer(json->out, value);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    buffer_format(json->out, "%" PRIu64, value);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    buffer_add(json->out, value ? "true" : "false");
}

void json_metrics(struct json *json, const struct metrics *metrics)
{
    size_t open = 0;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        size_t leaf = 0;
        while (leaf + 1 < METRIC_DEPTH && metric->path[leaf + 1])
            leaf++;
        size_t shared = 0;
        while (shared < open && shared < leaf &&
               same_text(metric->path[shared], metric[-1].path[shared]))
            shared++;
        for (; open > shared; open--)
            json_end(json);
        for (; open < leaf; open++)
            json_object(json, metric->path[open]);
        if (metric->word)
            json_text(json, metric->path[leaf], metric->word);
        else
            json_number(json, metric->path[leaf], metric->value);
    }
    for (; open > 0; open--)
        json_end(json);
}

void json_notices(struct json *json, const char *key, const struct notices *notices)
{
    json_array(json, key);
    for (size_t i = 0; i < notices->count; i++) {
        json_object(json, NULL);
        json_text(json, "code", notices->items[i].code);
        json_text(json, "message", notices->items[i].message);
        json_end(json);
    }
    json_end(json);
}

void json_source(struct json *json, const char *key, const struct source *source)
{
    if (!source) {
        json_text(json, key, NULL);
        return;
    }

    json_object(json, key);
    json_text(json, "file", source->path ? base_name(source->path) : NULL);
    json_text(json, "format", source->format);
    json_text(json, "digest", human_format("%016" PRIx64, source->digest).text);
    json_end(json);
}
