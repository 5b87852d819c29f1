#include "replay/core/arrivals.h"

#include "base/random.h"

static bool time_arrivals(struct arrivals *arrivals, const struct prepared_inputs *prepared,
                          const struct settings *settings, struct error *err)
{
    double gap_scale = settings->gap_scale;
    double span_ms = (double)(prepared->last_arrival_ms - prepared->first_arrival_ms);
    if (!(span_ms * gap_scale <= (double)MAX_TIME_MS))
        return fail(err, "%s: would spread the arrivals over more than 1,000 years; %s it",
                    settings->load > 0 ? "--load" : "--gap-scale",
                    settings->load > 0 ? "raise" : "lower");
    arrivals->order = prepared->order;
    arrivals->timed = true;
    arrivals->gap_scale = gap_scale;
    arrivals->first_ms = prepared->first_arrival_ms;
    arrivals->last_ms =
        arrivals_time(arrivals, &(struct job){.arrival_ms = prepared->last_arrival_ms});
    return true;
}

static uint32_t *file_order(const struct prepared_inputs *prepared, size_t room)
{
    const struct workload *workload = prepared->inputs.workload;
    uint32_t *order = reallocate(NULL, room, sizeof *order);
    uint32_t count = 0;
    for (; count < prepared->in_place_count; count++)
        order[count] = prepared->order ? prepared->order[count] : count;
    for (uint32_t i = 0; i < workload->count; i++)
        if (!prepared->in_place_count || !(workload->jobs[i].flags & JOB_IN_PLACE))
            order[count++] = i;
    return order;
}

/* Leaves only the first row of each gang, which then stands for all. Returns how many there are. */
static uint32_t keep_first_rows(const struct prepared_inputs *prepared, uint32_t *order,
                                uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (prepared->rows[order[i]].is_first)
            order[kept++] = order[i];
    return kept;
}

static int64_t gang_demand(const struct prepared_inputs *prepared, uint32_t job)
{
    if (!prepared->rows)
        return prepared->demand[job];
    int64_t demand = 0;
    for (uint32_t row = prepared->rows[job].leader; row != ROW_NONE; row = prepared->rows[row].next)
        demand = MIN(demand + prepared->demand[row], DEMAND_CAP);
    return demand;
}

static void gather_gangs(struct arrivals *arrivals, const struct prepared_inputs *prepared)
{
    FREED uint32_t *order = arrivals->own_order;
    size_t count = arrivals->count, first_drawn = 0;
    for (uint32_t i = 0; i < arrivals->first_redrawn; i++)
        first_drawn += prepared->rows[order[i]].is_first ? prepared->rows[order[i]].row_count : 0;
    arrivals->order = arrivals->own_order = prepared_whole_gangs(prepared, order, &count);
    arrivals->count = (uint32_t)count;
    arrivals->first_redrawn = (uint32_t)first_drawn;
}

/* Jobs in place count towards the demand, and are neither shuffled, dropped nor drawn again. */
static bool inflate(struct arrivals *arrivals, const struct prepared_inputs *prepared,
                    const struct settings *settings, struct error *err)
{
    uint32_t fixed = arrivals->in_place_count, pool_rows = arrivals->count - fixed;
    size_t count = arrivals->count, capacity = count + count / 2;
    uint32_t *order = arrivals->own_order = file_order(prepared, capacity);
    for (uint32_t i = 0; prepared->rows && i < arrivals->in_place_count; i++)
        fixed -= !prepared->rows[order[i]].is_first;
    count = prepared->rows ? keep_first_rows(prepared, order, arrivals->count) : count;
    uint32_t pool = (uint32_t)count - fixed;
    double target = settings->load * (double)prepared_load_capacity(prepared), pool_demand = 0;
    for (size_t i = fixed; i < count; i++)
        pool_demand += (double)gang_demand(prepared, order[i]);
    if (target == 0 || pool_demand == 0)
        return fail(err, "--load: has no meaning here, as %s; leave --load out",
                    target == 0 ? "the cluster has no GPU" : "the workload asks for no GPU");
    if (!(target / pool_demand * pool_rows <= MAX_JOBS))
        return fail(err, "--load: would take more than %d jobs; lower it", MAX_JOBS);

    struct random random = random_stream(settings->seed, "inflation");
    random_shuffle(&random, order + fixed, pool);
    /* A load such as 0.7 is not exact in binary, and must still admit 7 GPUs of 10. */
    int64_t left = target < (double)DEMAND_CAP ? (int64_t)(target + 0.5) : DEMAND_CAP - 1;
    size_t kept = 0;
    for (; kept < count && (kept < fixed || gang_demand(prepared, order[kept]) <= left); kept++)
        left = left < 0 ? left : left - gang_demand(prepared, order[kept]);
    arrivals->first_redrawn = (uint32_t)kept;
    for (bool more = kept == count && left > 0; more;) {
        uint32_t drawn = order[fixed + random_below(&random, pool)];
        left -= gang_demand(prepared, drawn);
        more = left >= 0;
        if (more)
            APPEND(order, kept, capacity, drawn);
    }
    arrivals->order = arrivals->own_order = order;
    arrivals->count = (uint32_t)kept;
    arrivals->inflated = true;
    if (prepared->rows)
        gather_gangs(arrivals, prepared);
    return true;
}

bool arrivals_arrange(struct arrivals *arrivals, const struct prepared_inputs *prepared,
                      const struct settings *settings, struct error *err)
{
    uint32_t count = (uint32_t)prepared->inputs.workload->count - prepared->template_count;
    *arrivals = (struct arrivals){
        .count = count, .first_redrawn = count, .in_place_count = prepared->in_place_count};
    if (settings->mode == MODE_REPLAY)
        return time_arrivals(arrivals, prepared, settings, err);
    if (settings->load > 0)
        return inflate(arrivals, prepared, settings, err);
    if (prepared->in_place_count || prepared->rows)
        arrivals->order = arrivals->own_order = file_order(prepared, count);
    if (prepared->rows)
        gather_gangs(arrivals, prepared);
    return true;
}

void arrivals_discard(struct arrivals *arrivals)
{
    free(arrivals->own_order);
    *arrivals = (struct arrivals){0};
}
