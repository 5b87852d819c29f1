/* The services in sentences and tables, for the terminal and the page alike. */
#include "report/money.h"
#include "serving/report/report.h"

double service_figure(const struct result *result, const struct service *service,
                      const char *figure)
{
    SCOPED(buffer) key = {0};
    buffer_format(&key, "by_service.%s.%s", service->name, figure);
    return metrics_value(&result->metrics, key.text);
}

bool next_option_in_use(struct option_walk *walk)
{
    walk->kind += walk->option != NULL;
    for (; walk->service < walk->fleet->fleet->count; walk->service++, walk->kind = 0) {
        walk->prepared = &walk->fleet->fleet->services[walk->service];
        for (; walk->kind < walk->prepared->kind_count; walk->kind++)
            if (kind_was_used(&walk->fleet->services[walk->service], walk->kind)) {
                walk->option = walk->prepared->kinds[walk->kind].option;
                return true;
            }
    }
    return false;
}

static void say_what_was_missed(const struct result *result, struct buffer *out)
{
    double starting = metrics_value(&result->metrics, "serving.missed_starting");
    double unplaced = metrics_value(&result->metrics, "serving.missed_unplaced");
    double lacking = metrics_value(&result->metrics, "serving.unplaced");
    if (unplaced > 0)
        buffer_format(out, "%s came while replicas had no room%s", human_percent(unplaced).text,
                      starting > 0 ? ", and " : ". ");
    if (starting > 0)
        buffer_format(out, "%s %swhile replicas were starting. ", human_percent(starting).text,
                      unplaced > 0 ? "" : "came ");
    if (lacking > 0 && !(unplaced > 0))
        buffer_format(out,
                      "But headroom or min_replicas was not kept: %s of the replicas' time was "
                      "spent with no room. ",
                      human_percent(lacking).text);
}

static void say_worst(const struct result *result, struct buffer *out)
{
    const struct prepared_fleet *fleet = ((const struct fleet_record *)result->extension)->fleet;
    const struct prepared_service *worst = fleet->services;
    for (const struct prepared_service *each = worst; each < fleet->services + fleet->count; each++)
        if (service_figure(result, each->service, "attainment") <
            service_figure(result, worst->service, "attainment"))
            worst = each;
    double attainment = service_figure(result, worst->service, "attainment");
    if (!worst->kind_count)
        buffer_format(out, "No GPU here can serve %s within its targets. ", worst->service->name);
    else if (fleet->count > 1 && attainment < 1)
        buffer_format(out, "The worst served was %s, at %s. ", worst->service->name,
                      human_percent(attainment).text);
}

/* Attainment says nothing of a latency that has no target, so the slowest such service is named. */
static void say_unbounded(const struct prepared_fleet *fleet, struct buffer *out)
{
    const struct prepared_service *slowest = NULL;
    for (const struct prepared_service *each = fleet->services;
         each < fleet->services + fleet->count; each++)
        if (each->kind_count && has_unbounded_latency(each->service, each->kinds->option) &&
            (!slowest || each->kinds->option->tpot_p95_ms > slowest->kinds->option->tpot_p95_ms))
            slowest = each;
    if (slowest)
        add_unbounded_latency(slowest->service, slowest->kinds->option, out);
}

static bool starts_late(const struct service_record *record)
{
    return record->missed_starting > USUAL_MISS * record->requests;
}

static void say_how_to_be_ready(const struct result *result, struct buffer *out)
{
    const struct fleet_record *record = result->extension;
    const struct service_fleet *input = record->fleet->input;
    bool matters = false;
    for (size_t i = 0; i < record->fleet->count; i++)
        matters |= starts_late(&record->services[i]);
    if (matters)
        buffer_format(out, "To miss fewer in start-ups, %sraise --headroom or min_replicas. ",
                      input->demand.varies && !input->forecasts ? "use --scaling forecast, or "
                                                                : "");
}

void serving_answer(const struct result *result, struct buffer *out)
{
    const struct fleet_record *record = result->extension;
    double requests = metrics_value(&result->metrics, "serving.requests");
    buffer_format(out, "Of %s request%s in %s, %s came while enough replicas were ready. ",
                  human_count(requests).text, plural(requests),
                  human_duration((double)(record->end_ms - record->start_ms) / 1000).text,
                  human_percent(metrics_value(&result->metrics, "serving.attainment")).text);
    say_what_was_missed(result, out);
    say_worst(result, out);
    say_how_to_be_ready(result, out);
    add_bursts(&result->notices, out);
    say_unbounded(record->fleet, out);
}

static void add_outcomes(const struct result *result, struct report *report)
{
    const struct fleet_record *fleet = result->extension;
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT("Service"), RIGHT("Attainment"), RIGHT("Peak req/s"),
                 RIGHT("Replicas"), RIGHT("GPU-hours"), RIGHT("Cost/M tokens"));
    for (size_t i = 0; i < fleet->fleet->count; i++) {
        const struct prepared_service *prepared = &fleet->fleet->services[i];
        const struct service_record *record = &fleet->services[i];
        grid_text(&grid, prepared->service->name);
        grid_text(&grid,
                  human_percent(service_figure(result, prepared->service, "attainment")).text);
        grid_tone(&grid,
                  record->missed_unplaced > 0 || starts_late(record) ? TONE_BAD : TONE_PLAIN);
        grid_text(&grid, human_number(signal_peak(&prepared->traffic)).text);
        if (record->most_placed < record->most_needed)
            grid_format(&grid, "%s of %s", human_count(record->most_placed).text,
                        human_count(record->most_needed).text);
        else
            grid_text(&grid, human_count(record->most_placed).text);
        GRID_TEXTS(&grid, human_number(record->gpu_hours).text,
                   human_price(service_figure(result, prepared->service, "cost_per_million_tokens"),
                               result->settings.currency)
                       .text);
    }
    report_table(report, NULL, &grid);
}

/* The band is given as a replica's rate, and as the replicas that the peak would then need. */
static void add_band(const struct prepared_fleet *fleet, const struct prepared_service *prepared,
                     size_t kind, struct grid *grid)
{
    struct serving_option slow = *prepared->kinds[kind].option, fast = slow;
    const struct services *services = &fleet->input->services;
    double peak = signal_peak(&prepared->traffic) / services->scale;
    slow.rate = option_rate_at(prepared->service, &slow, EDGE_SLOW);
    fast.rate = option_rate_at(prepared->service, &fast, EDGE_FAST);
    grid_format(grid, "%s (%s to %s)", human_number(prepared->kinds[kind].option->rate).text,
                human_number(slow.rate).text, human_number(fast.rate).text);
    if (kind || !(fast.rate > 0)) {
        grid_text(grid, "");
        return;
    }
    uint32_t least = option_replicas(services, prepared->service, &fast, peak);
    if (!(slow.rate > 0))
        grid_format(grid, "%" PRIu32 "+", least);
    else if (option_replicas(services, prepared->service, &slow, peak) == least)
        grid_format(grid, "%" PRIu32, least);
    else
        grid_format(grid, "%" PRIu32 " to %" PRIu32, least,
                    option_replicas(services, prepared->service, &slow, peak));
}

static void add_choices(const struct fleet_record *fleet, struct report *report)
{
    struct grid grid = {.wraps = true};
    SCOPED(buffer) name = {0};
    GRID_COLUMNS(&grid, LEFT("Service"), LEFT("One replica"), RIGHT("Req/s (error band)"),
                 RIGHT("Replicas"), LEFT("Grade"));
    for (struct option_walk walk = {.fleet = fleet}; next_option_in_use(&walk);) {
        const struct service *service = walk.prepared->service;
        const struct serving_option *option = walk.option;
        buffer_clear(&name);
        if (walk.kind)
            buffer_add(&name, "else ");
        else
            buffer_format(&name, "%s (%s) on ", service->llm_name, option->precision);
        option_name(option, &name);
        GRID_TEXTS(&grid, walk.kind ? "" : service->name, name.text);
        add_band(fleet->fleet, walk.prepared, walk.kind, &grid);
        grid_text(&grid, option->grade);
    }
    report_table(report, NULL, &grid);
}

void serving_tables(const struct result *result, struct report *report)
{
    add_outcomes(result, report);
    add_choices(result->extension, report);
}
