#include "study/compare/sweep.h"

#include "session/run_settings.h"

const char *sweep_axis_name(enum sweep_axis axis)
{
    static const char *const names[AXIS_COUNT] = {
        [AXIS_WORKLOAD] = "workload",
        [AXIS_CLUSTER] = "cluster",
        [AXIS_SYSTEM] = "system",
        [AXIS_SHARING] = "sharing",
        [AXIS_POLICY] = "policy",
        [AXIS_QUEUE] = "queue",
        [AXIS_LOAD] = "load",
        [AXIS_OPTIONS] = "system-option",
        [AXIS_LOCALITY] = "locality",
        [AXIS_ESTIMATES] = "estimates",
        [AXIS_DEFRAGMENT] = "defragment",
        [AXIS_MOVE_COST] = "move-cost",
        [AXIS_PREEMPT_COST] = "preempt-cost",
    };
    return names[axis];
}

size_t sweep_cells_from(const struct sweep *sweep, enum sweep_axis axis)
{
    size_t cells = 1;
    for (size_t later = axis; later < AXIS_COUNT; later++)
        cells *= sweep->sizes[later];
    return cells;
}

size_t sweep_run_count(const struct sweep *sweep)
{
    return sweep_cells_from(sweep, AXIS_WORKLOAD) * sweep->seed_count;
}

size_t sweep_position(const struct sweep *sweep, size_t cell, enum sweep_axis axis)
{
    return cell / sweep_cells_from(sweep, axis + 1) % sweep->sizes[axis];
}

const struct sweep_value *sweep_value(const struct sweep *sweep, size_t cell, enum sweep_axis axis)
{
    return &sweep->values[axis][sweep_position(sweep, cell, axis)];
}

size_t sweep_scheduler_count(const struct sweep *sweep)
{
    return sweep->sizes[AXIS_SYSTEM] * sweep->sizes[AXIS_OPTIONS];
}

const struct sweep_scheduler *sweep_scheduler(const struct sweep *sweep, size_t cell)
{
    return &sweep->schedulers[cell / sweep_cells_from(sweep, AXIS_SHARING) %
                              sweep_scheduler_count(sweep)];
}

const char *sweep_label(const struct sweep *sweep, size_t cell, enum sweep_axis axis)
{
    const char *label = sweep_value(sweep, cell, axis)->label;
    if (!label && axis == AXIS_POLICY)
        return sweep_scheduler(sweep, cell)->policy_label;
    if (!label && axis == AXIS_QUEUE)
        return sweep_scheduler(sweep, cell)->settings.queue;
    return label;
}

/* "10m" alone would not say what it is. */
void add_to_name(struct buffer *name, enum sweep_axis axis, const char *label)
{
    buffer_add(name, name->length ? " / " : "");
    if (axis_is_setting(axis))
        buffer_format(name, "%s=", sweep_axis_name(axis));
    buffer_add(name, label);
}

struct settings sweep_settings(const struct sweep *sweep, size_t run)
{
    size_t cell = run / sweep->seed_count;
    struct settings settings = sweep_scheduler(sweep, cell)->settings;
    const struct sweep_value *policy = sweep_value(sweep, cell, AXIS_POLICY);
    if (policy->policy) {
        settings.policy = policy->policy;
        settings.policy_argument = policy->text;
        settings.plugin_traits = policy->plugin_traits;
    }
    if (sweep_value(sweep, cell, AXIS_QUEUE)->queue)
        queue_choice_apply(sweep_value(sweep, cell, AXIS_QUEUE)->queue, &settings);
    settings.sharing = sweep_value(sweep, cell, AXIS_SHARING)->text;
    settings.topology.use = locality_use_named(sweep_label(sweep, cell, AXIS_LOCALITY));
    settings.estimates = sweep_value(sweep, cell, AXIS_ESTIMATES)->estimates;
    settings.rescheduling.every_ms = sweep_value(sweep, cell, AXIS_DEFRAGMENT)->time_ms;
    settings.move_cost_ms = sweep_value(sweep, cell, AXIS_MOVE_COST)->time_ms;
    settings.preempt_cost_ms = sweep_value(sweep, cell, AXIS_PREEMPT_COST)->time_ms;
    settings.load = sweep_value(sweep, cell, AXIS_LOAD)->load;
    settings.seed = sweep->seeds[run % sweep->seed_count];
    settings.keep = sweep->curves ? KEEP_CURVE : 0;
    settings.backtest = cell ? BACKTEST_TOTALS_ONLY : BACKTEST_JUDGED;
    settings.skip_binding = true; /* a sweep keeps only numbers */
    return settings;
}
