/* The kinds of value that Slurm's files have in common. */
#include "input/slurm/config/keys.h"

#include "input/values/scan.h"
#include "input/values/units.h"

bool is_unset(const char *value)
{
    return text_among(value, "|none|n/a|(null)|unlimited|infinite|-1");
}

bool next_listed(const char **list, struct buffer *item)
{
    *list += strspn(*list, ", ");
    size_t length = strcspn(*list, ", ");
    buffer_clear(item);
    buffer_add_n(item, *list, length);
    *list += length;
    return length > 0;
}

bool list_has(const char *list, const char *words)
{
    SCOPED(buffer) item = {0};
    while (list && next_listed(&list, &item))
        if (text_among(item.text, words))
            return true;
    return false;
}

const char *parse_slurm_time(const char *text, int64_t *ms)
{
    static const char problem[] =
        "is not a time; write minutes, hours:minutes:seconds, or days-hours";
    SCOPED(buffer) whole = {0};
    buffer_add(&whole, text);
    const char *colon = strchr(text, ':');
    if (strchr(text, '-'))
        buffer_add(&whole, !colon ? ":00:00" : strchr(colon + 1, ':') ? "" : ":00");
    return parse_duration(whole.text, MINUTE_MS, ms) ? problem : NULL;
}

const char *read_nothing(struct reading *reading UNUSED, const char *value UNUSED)
{
    return NULL;
}

static const char *out_of_range(struct reading *reading, int64_t most, const char *unit)
{
    return arena_format(&reading->draft->arena,
                        "is not a whole number%s from %" PRId64 " to %" PRId64 "; write one", unit,
                        reading->setting->key->least, most);
}

const char *read_count(struct reading *reading, const char *value)
{
    const struct slurm_key *key = reading->setting->key;
    int64_t count = 0, most = key->most ? key->most : UINT32_MAX;
    if (parse_count(value, most, &count) || count < key->least)
        return out_of_range(reading, most, "");
    *(uint32_t *)key_field(reading) = (uint32_t)count;
    return NULL;
}

const char *read_flag(struct reading *reading, const char *value)
{
    return parse_boolean(value, key_field(reading));
}

const char *read_real(struct reading *reading, const char *value)
{
    double real = 0;
    if (parse_real(value, &real) || real < 0)
        return "is not a number of 0 or more; write one such as 1.5";
    *(double *)key_field(reading) = real;
    return NULL;
}

const char *read_seconds(struct reading *reading, const char *value)
{
    const struct slurm_key *key = reading->setting->key;
    int64_t ms = 0, most = key->most ? key->most : INT32_MAX;
    if (parse_duration(value, SECOND_MS, &ms) || ms % SECOND_MS || ms < key->least * SECOND_MS ||
        ms > most * SECOND_MS)
        return out_of_range(reading, most, " of seconds");
    *(int64_t *)key_field(reading) = ms;
    return NULL;
}

const char *read_time(struct reading *reading, const char *value)
{
    int64_t *ms = key_field(reading);
    *ms = TIME_NONE;
    return is_unset(value) ? NULL : parse_slurm_time(value, ms);
}

const char *read_minutes(struct reading *reading, const char *value)
{
    int64_t ms = 0;
    const char *problem = is_unset(value) ? NULL : parse_slurm_time(value, &ms);
    if (problem)
        return problem;
    int64_t minutes = (ms + MINUTE_MS - 1) / MINUTE_MS;
    const struct slurm_key *key = reading->setting->key;
    if (minutes < key->least || (key->most && minutes > key->most))
        return out_of_range(reading, key->most ? key->most : INT32_MAX, " of minutes");
    *(int64_t *)key_field(reading) = minutes * MINUTE_MS;
    return NULL;
}

const char *read_over_time(struct reading *reading, const char *value)
{
    if (!text_among(value, "unlimited|infinite|-1"))
        return is_unset(value) ? NULL : read_minutes(reading, value);
    *(int64_t *)key_field(reading) = TIME_ENDLESS;
    return NULL;
}

const char *read_preempt_mode(struct reading *reading, const char *value)
{
    enum slurm_preempt_mode *mode = key_field(reading);
    SCOPED(buffer) item = {0};
    while (next_listed(&value, &item)) {
        if (text_among(item.text, "requeue"))
            *mode = PREEMPT_REQUEUE;
        else if (text_among(item.text, "cancel"))
            *mode = PREEMPT_CANCEL;
        else if (text_among(item.text, "off|suspend|on"))
            *mode = PREEMPT_OFF;
        else if (!text_among(item.text, "cluster|gang|within|priority"))
            return "is not a mode of preemption; use OFF, REQUEUE or CANCEL";
        if (text_among(item.text, "suspend|on|gang|within|priority"))
            not_modelled(reading, item.text);
    }
    return NULL;
}
