#include "model/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void metrics_add(struct metrics *metrics, struct metric metric)
{
    for (size_t depth = 0; depth < METRIC_DEPTH; depth++)
        metric.path[depth] = arena_text(&metrics->arena, metric.path[depth]);
    APPEND(metrics->items, metrics->count, metrics->capacity, metric);
}

static bool is_named(const struct metric *metric, const char *dotted)
{
    for (size_t depth = 0; depth < METRIC_DEPTH && metric->path[depth]; depth++) {
        if ((depth > 0 && *dotted++ != '.') || !starts_with(dotted, metric->path[depth]))
            return false;
        dotted += strlen(metric->path[depth]);
    }
    return *dotted == '\0';
}

const struct metric *metrics_find(const struct metrics *metrics, const char *dotted)
{
    for (size_t i = 0; i < metrics->count; i++)
        if (is_named(&metrics->items[i], dotted))
            return &metrics->items[i];
    return NULL;
}

double metrics_value(const struct metrics *metrics, const char *dotted)
{
    const struct metric *metric = metrics_find(metrics, dotted);
    return metric ? metric->value : (double)NAN;
}

void metric_name(const struct metric *metric, struct buffer *dotted)
{
    for (size_t depth = 0; depth < METRIC_DEPTH && metric->path[depth]; depth++)
        buffer_format(dotted, "%s%s", depth ? "." : "", metric->path[depth]);
}

void metrics_release(struct metrics *metrics)
{
    free(metrics->items);
    arena_release(&metrics->arena);
    *metrics = (struct metrics){0};
}
