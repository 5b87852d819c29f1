/* Sets each service's replicas against its traffic, once the run is over. */
#include "base/number.h"
#include "replay/model.h"
#include "serving/fleet/fleet.h"

struct service_walk walk_service(const struct fleet_record *fleet, size_t index)
{
    const struct service_record *record = &fleet->services[index];
    return (struct service_walk){
        .to_ms = fleet->start_ms,
        .level = record->levels,
        .last_level = &record->levels[record->level_count - 1],
        .traffic = signal_at(&fleet->fleet->services[index].traffic, fleet->start_ms),
        .end_ms = fleet->end_ms};
}

bool walk_on(struct service_walk *walk)
{
    walk->from_ms = walk->to_ms;
    if (cursor_end_ms(&walk->traffic) == walk->from_ms)
        cursor_advance(&walk->traffic);
    if (walk->level < walk->last_level && walk->level[1].time_ms == walk->from_ms)
        walk->level++;
    walk->rate = cursor_rate(&walk->traffic);
    walk->to_ms = MIN(cursor_end_ms(&walk->traffic), walk->end_ms);
    if (walk->level < walk->last_level)
        walk->to_ms = MIN(walk->to_ms, walk->level[1].time_ms);
    return walk->from_ms < walk->end_ms;
}

static void integrate(struct fleet_record *fleet, size_t index)
{
    struct service_record *record = &fleet->services[index];
    for (struct service_walk walk = walk_service(fleet, index); walk_on(&walk);) {
        const struct replica_level *level = walk.level;
        double span_ms = (double)(walk.to_ms - walk.from_ms), requests = walk.rate * span_ms / 1000;
        record->requests += requests;
        record->served += MIN(walk.rate, level->ready_rate) * span_ms / 1000;
        if (walk.rate > level->placed_rate * RATE_SLACK)
            record->missed_unplaced += requests;
        else if (walk.rate > level->ready_rate * RATE_SLACK)
            record->missed_starting += requests;
        record->needed_ms += level->needed * span_ms;
        record->unplaced_ms += (MAX(level->needed, level->placed) - level->placed) * span_ms;
        if (level->placed < fleet->fleet->services[index].service->min_replicas)
            record->below_minimum_ms += span_ms;
        record->most_needed = MAX(record->most_needed, level->needed);
        record->most_placed = MAX(record->most_placed, level->placed);
    }
    for (size_t kind = 0; kind < fleet->fleet->services[index].kind_count; kind++)
        record->gpu_hours += record->kind_gpu_hours[kind];
}

/* `name` is NULL for all services together. With no request, none was missed. */
static void add_figures(struct metrics *metrics, const char *name,
                        const struct service_record *record, double tokens)
{
    double starting = fmax(part_of(record->missed_starting, record->requests), 0);
    double unplaced = fmax(part_of(record->missed_unplaced, record->requests), 0);
    const struct {
        const char *key;
        double value;
    } figures[] = {{"attainment", fmax(1 - starting - unplaced, 0)},
                   {"missed_starting", starting},
                   {"missed_unplaced", unplaced},
                   {"unplaced", fmax(part_of(record->unplaced_ms, record->needed_ms), 0)},
                   {"requests", round(record->requests)},
                   {"gpu_hours", record->gpu_hours},
                   {"cost_per_million_tokens", part_of(record->cost, tokens / 1e6)},
                   {"withdrawn", record->withdrawn},
                   {"replicas_max", record->most_placed},
                   {"replicas_needed", record->most_needed},
                   {"starts", record->starts}};
    enum { OF_ALL_SERVICES = 8 };
    for (size_t i = 0; i < (name ? COUNT_OF(figures) : OF_ALL_SERVICES); i++)
        metrics_put(metrics,
                    human_format("%s.%s", name ? "by_service.*" : "serving", figures[i].key).text,
                    name, figures[i].value);
}

static void note_options(const struct fleet_record *fleet, size_t index, struct notices *notices)
{
    const struct prepared_service *prepared = &fleet->fleet->services[index];
    for (size_t kind = 0; kind < prepared->kind_count; kind++)
        if (kind_was_used(&fleet->services[index], kind))
            option_notices(prepared->service, prepared->kinds[kind].option,
                           fleet->fleet->input->benchmarks, notices);
}

void fleet_note_bursts(const struct prepared_fleet *fleet, struct notices *notices)
{
    for (const struct prepared_service *each = fleet->services;
         each < fleet->services + fleet->count; each++)
        if (each->kind_count)
            option_note_bursts(&fleet->input->services, each->service, each->kinds->option,
                               notices);
}

static void note_scaling(const struct fleet_record *fleet, struct notices *notices)
{
    const struct service_fleet *input = fleet->fleet->input;
    const struct demand_sheet *demand = &input->demand;
    if (!demand->varies)
        return;
    notices_add(notices, "Assumption",
                "replicas are kept for the traffic plus %s, and for %s after it falls; %s",
                human_percent(input->services.headroom).text,
                human_duration((double)input->scale_down_ms / 1000).text,
                input->forecasts
                    ? "the traffic is foreseen without error, so they start ahead of it"
                    : "they start only once it has risen (--scaling forecast foresees it)");
    if (fleet->end_ms - fleet->start_ms > demand->period_ms)
        notices_add(notices, "TrafficRepeated",
                    "the traffic covers %s, and is repeated for the %s that the run lasts",
                    human_duration((double)demand->period_ms / 1000).text,
                    human_duration((double)(fleet->end_ms - fleet->start_ms) / 1000).text);
}

static void note_company(const struct fleet_record *fleet, struct result *result)
{
    const struct settings *settings = &result->settings;
    struct notices *notices = &result->notices;
    size_t sharing = 0, first = 0;
    for (size_t i = 0; i < fleet->fleet->count; i++)
        if (fleet->services[i].shared_compute && !sharing++)
            first = i;
    if (sharing)
        notices_add(
            notices, "ComputeNotIsolated",
            "replicas of %.80s%s share GPUs in a way that does not hold tenants to their "
            "compute; their rate supposes that a neighbour uses no more of it than it books",
            fleet->fleet->services[first].service->name,
            human_format(sharing > 1 ? " and %zu more" : "%.0zu", sharing - 1).text);
    bool has_jobs = !(result->inputs.workload->jobs->flags & JOB_TEMPLATE);
    bool spreads = fleet->fleet->input->spreads;
    if (has_jobs)
        notices_add(
            notices, "Assumption",
            "replicas count among the jobs and the no-fits, but not in the waits%s",
            settings->gap_scale > 0
                ? "; --load and --gap-scale leave the traffic as it is (see --traffic-scale)"
                : "");
    if (has_jobs && metrics_value(&result->metrics, "nofit.count") > 0)
        notices_add(notices, "ServicesBesideJobs",
                    "options are chosen without regard to the workload's jobs%s; if that keeps "
                    "either out, set a service's `models` or `priority`%s",
                    spreads ? ", and replicas are spread over nodes" : "",
                    spreads ? ", or try --no-spread" : "");
    if (spreads && queue_traits_of(settings).holds_jobs)
        notices_add(notices, "Assumption",
                    "this queue chooses nodes itself, so only the first replicas are spread");
}

void fleet_summarise(struct fleet_record *fleet, struct result *result)
{
    struct service_record all = {0};
    double all_tokens = 0, worst = 0, span_ms = (double)(fleet->end_ms - fleet->start_ms);
    for (size_t i = 0; i < fleet->fleet->count; i++) {
        const struct service *service = fleet->fleet->services[i].service;
        struct service_record *record = &fleet->services[i];
        integrate(fleet, i);
        note_options(fleet, i, &result->notices);
        double tokens = record->served * (service->input_tokens + service->output_tokens);
        add_figures(&result->metrics, service->name, record, tokens);
        all.requests += record->requests;
        all.missed_starting += record->missed_starting;
        all.missed_unplaced += record->missed_unplaced;
        all.needed_ms += record->needed_ms;
        all.unplaced_ms += record->unplaced_ms;
        all.gpu_hours += record->gpu_hours;
        all.withdrawn += record->withdrawn;
        all.cost += record->cost;
        all_tokens += tokens;
        worst = fmax(worst, fmax(part_of(record->missed_unplaced, record->requests),
                                 part_of(record->below_minimum_ms, span_ms)));
    }
    add_figures(&result->metrics, NULL, &all, all_tokens);
    metrics_put(&result->metrics, "serving.worst_missed_unplaced", NULL, worst);
    if (!fleet->fleet->input->searches)
        fleet_note_bursts(fleet->fleet, &result->notices);
    note_scaling(fleet, &result->notices);
    note_company(fleet, result);
}
