/* The InfiniteHBD fault trace: a JSON list of faults' starts and ends, timed in days. */
#include "input/format.h"

#include "input/build.h"
#include "input/io/document.h"
#include "input/values/units.h"

struct trace_reader {
    const char *file;
    struct node_events *events;
};

static enum likeness recognise(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options UNUSED)
{
    size_t length;
    const char *head = stream_head(stream, &length);
    const char *key = strstr(head, "event_type");

    return kind == INPUT_EVENTS && key && key[10 + strspn(key + 10, "\" ")] == ':' ? CERTAIN
                                                                                   : UNLIKE;
}

static bool read_event(void *context, const struct value *item, struct error *err)
{
    struct trace_reader *reader = context;
    struct origin origin = {reader->file, item->line};
    const char *node = value_text(item, "node_id"), *time = value_text(item, "event_time");
    const char *type = value_text(item, "event_type");
    struct node_event event = {.change = same_text(type, "fault_end") ? CHANGE_UP : CHANGE_DOWN};

    if (!node || !time || !type)
        return fail_at(err, origin,
                       !node   ? "node_id"
                       : !time ? "event_time"
                               : "event_type",
                       "this key is missing; each event needs node_id, event_time and event_type");
    if (event.change == CHANGE_DOWN && !same_text(type, "fault_start"))
        return fail_at(err, origin, "event_type",
                       "\"%.60s\" is not an event; write fault_start or fault_end", type);
    return value_ok(parse_duration(time, DAY_MS, &event.time_ms), origin, "event_time", time,
                    err) &&
           build_event(reader->events, event, node, origin, err);
}

static bool read_trace(struct stream *stream, const struct read_options *options UNUSED,
                       struct node_events *events, struct error *err)
{
    struct trace_reader reader = {stream_name(stream), events};
    events->foreign = true;
    return document_each_item(stream, read_event, &reader, err);
}

const struct format format_infinitehbd = {
    .name = "infinitehbd",
    .summary = "the InfiniteHBD trace of node faults (JSON)",
    .recognise = recognise,
    .read_events = read_trace,
};
