#include "study/compare/runner/run_log.h"

/* After it come the values, the points, the steps, the layout and the notices. In the notices,
 * codes and messages alternate. */
struct packed_head {
    uint32_t run, fill, value_count, point_count, layout_bytes, notice_bytes, step_count;
};

static void add_bytes(struct buffer *packed, const void *bytes, size_t length)
{
    buffer_add_n(packed, bytes, length);
}

static void add_string(struct buffer *packed, const char *text)
{
    add_bytes(packed, text, strlen(text) + 1);
}

static const char *next_string(const char *text)
{
    return text + strlen(text) + 1;
}

static void pack_points(struct buffer *packed, const struct result *result)
{
    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *sample = &result->samples[i];
        double x = result->settings.mode == MODE_FILL
                       ? sample->arrived
                       : (double)(sample->time_ms - result->first_arrival_ms) / 1000;
        struct curve_point point = {(float)x, (float)sample->allocated, (float)sample->waiting};
        add_bytes(packed, &point, sizeof point);
    }
}

static uint32_t pack_steps(struct buffer *packed, const struct histogram *distributions)
{
    uint32_t count = 0;
    for (size_t kind = 0; distributions && kind < DISTRIBUTIONS; kind++) {
        for (size_t step = 0; step < DISTRIBUTION_STEPS; step++) {
            struct step_count at = {(uint16_t)kind, (uint16_t)step, distributions[kind].jobs[step]};
            add_bytes(packed, &at, at.jobs ? sizeof at : 0);
            count += at.jobs > 0;
        }
    }
    return count;
}

struct run_counts run_record_counts(const struct run_record *record, enum histogram_kind kind)
{
    struct run_counts counts = {0};
    for (size_t i = 0; i < record->step_count; i++) {
        if (record->steps[i].kind != kind)
            continue;
        counts.next = counts.next ? counts.next : &record->steps[i];
        counts.end = &record->steps[i + 1];
        counts.all += record->steps[i].jobs;
    }
    return counts;
}

static bool steps_are_known(const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct step_count at;
        memcpy(&at, bytes + i * sizeof at, sizeof at);
        if (at.step >= DISTRIBUTION_STEPS)
            return false;
    }
    return true;
}

static uint32_t pack_layout(struct buffer *packed, const struct metrics *metrics)
{
    size_t start = packed->length;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        for (size_t depth = 0; depth < METRIC_DEPTH && metric->path[depth]; depth++) {
            add_bytes(packed, ".", depth > 0);
            buffer_add(packed, metric->path[depth]);
        }
        add_string(packed, "");
    }
    return (uint32_t)(packed->length - start);
}

void record_pack(struct buffer *packed, size_t run, const struct result *result)
{
    struct packed_head head = {.run = (uint32_t)run,
                               .fill = result->settings.mode == MODE_FILL,
                               .value_count = (uint32_t)result->metrics.count,
                               .point_count = (uint32_t)result->sample_count};
    buffer_clear(packed);
    add_bytes(packed, &head, sizeof head);
    for (size_t i = 0; i < result->metrics.count; i++)
        add_bytes(packed, &result->metrics.items[i].value, sizeof(double));
    pack_points(packed, result);
    head.step_count = pack_steps(packed, result->distributions);
    head.layout_bytes = pack_layout(packed, &result->metrics);

    size_t start = packed->length;
    for (size_t i = 0; i < result->notices.count; i++) {
        add_string(packed, result->notices.items[i].code);
        add_string(packed, result->notices.items[i].message);
    }
    head.notice_bytes = (uint32_t)(packed->length - start);
    memcpy(packed->text, &head, sizeof head);
}

void run_log_init(struct run_log *records, size_t count)
{
    *records = (struct run_log){.runs = allocate(count, sizeof *records->runs), .count = count};
}

void run_log_release(struct run_log *records)
{
    free(records->runs);
    keys_release(&records->layouts);
    keys_release(&records->notice_lists);
    keys_release(&records->columns);
    arena_release(&records->arena);
    *records = (struct run_log){0};
}

/* SIZE_MAX if the last string has no end. */
static size_t count_strings(const char *bytes, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += bytes[i] == '\0';
    return length && bytes[length - 1] ? SIZE_MAX : count;
}

bool run_log_add(struct run_log *records, const char *packed, size_t length)
{
    struct packed_head head;
    if (length < sizeof head)
        return false;
    memcpy(&head, packed, sizeof head);
    uint64_t value_bytes = (uint64_t)head.value_count * sizeof(double);
    uint64_t point_bytes = (uint64_t)head.point_count * sizeof(struct curve_point);
    uint64_t step_bytes = (uint64_t)head.step_count * sizeof(struct step_count);
    if (length != sizeof head + value_bytes + point_bytes + step_bytes + head.layout_bytes +
                      head.notice_bytes ||
        !head.value_count || head.run >= records->count || records->runs[head.run].values)
        return false;
    const char *values = packed + sizeof head;
    const char *points = values + value_bytes;
    const char *steps = points + point_bytes;
    const char *layout = steps + step_bytes;
    const char *notices = layout + head.layout_bytes;
    if (!steps_are_known(steps, head.step_count) ||
        count_strings(layout, head.layout_bytes) != head.value_count ||
        count_strings(notices, head.notice_bytes) % 2 != 0)
        return false;

    struct arena *arena = &records->arena;
    records->runs[head.run] = (struct run_record){
        .values = arena_duplicate(arena, values, head.value_count, sizeof(double)),
        .points = arena_duplicate(arena, points, head.point_count, sizeof(struct curve_point)),
        .steps = arena_duplicate(arena, steps, head.step_count, sizeof(struct step_count)),
        .point_count = head.point_count,
        .step_count = head.step_count,
        .layout = keys_add(&records->layouts, layout, head.layout_bytes),
        .notices = keys_add(&records->notice_lists, notices, head.notice_bytes),
        .fill = head.fill != 0,
    };
    records->done++;
    return true;
}

bool run_log_has_metric(const struct run_log *records, struct suggestion *wanted)
{
    for (size_t layout = 0; layout < records->layouts.count; layout++) {
        for (const char *name = records->layouts.items[layout]; *name; name = next_string(name)) {
            if (same_text(name, wanted->typed))
                return true;
            suggestion_offer(wanted, name);
        }
    }
    return false;
}

void run_log_finish(struct run_log *records)
{
    /* Layouts are numbered as runs happened to finish, so columns go by the order of the runs. */
    FREED bool *seen = allocate(records->layouts.count, sizeof *seen);
    for (size_t run = 0; run < records->count; run++) {
        uint32_t layout = records->runs[run].layout;
        const char *name = records->layouts.items[layout];
        for (; !seen[layout] && *name; name = next_string(name))
            keys_add_text(&records->columns, name);
        seen[layout] = true;
    }

    size_t columns = records->columns.count;
    records->positions =
        arena_allocate(&records->arena, records->layouts.count, sizeof(uint32_t *));
    for (size_t layout = 0; layout < records->layouts.count; layout++) {
        uint32_t *positions = arena_allocate(&records->arena, columns, sizeof *positions);
        for (size_t column = 0; column < columns; column++)
            positions[column] = KEY_NONE;
        uint32_t at = 0;
        for (const char *name = records->layouts.items[layout]; *name; name = next_string(name))
            positions[keys_find_text(&records->columns, name)] = at++;
        records->positions[layout] = positions;
    }
}

double run_log_value(const struct run_log *records, size_t run, uint32_t column)
{
    const struct run_record *record = &records->runs[run];
    uint32_t at = column == KEY_NONE ? KEY_NONE : records->positions[record->layout][column];
    return at == KEY_NONE ? (double)NAN : record->values[at];
}

void run_log_notices(const struct run_log *records, size_t run, bool new_codes_only,
                     struct notices *notices)
{
    const char *code = records->notice_lists.items[records->runs[run].notices];
    for (; *code; code = next_string(next_string(code)))
        if (!new_codes_only || !notices_find(notices, code))
            notices_add(notices, code, "%s", next_string(code));
}
