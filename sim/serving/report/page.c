/* The services on a run's page: their tables, their map, and replicas against traffic. */
#include "base/containers/order.h"
#include "serving/report/report.h"
#include "study/run/report/parts.h"

enum { MOST_PLOTS = 16, PLOT_STEPS = 720 };

/* Each step of the plot has the most that was asked in it and the least that was ready, so that no
 * shortfall is smoothed away. All is in replicas of the chosen kind. */
static bool plot_replicas(const struct fleet_record *fleet, size_t index,
                          const struct result *result, struct report_target *target,
                          struct error *err)
{
    const struct prepared_service *prepared = &fleet->fleet->services[index];
    double span_ms = (double)(fleet->end_ms - fleet->start_ms),
           rate = prepared->kinds->option->rate;
    struct time_unit unit = time_unit_for(span_ms);
    double x[2 * PLOT_STEPS], traffic[2 * PLOT_STEPS] = {0}, needed[2 * PLOT_STEPS] = {0},
                                          ready[2 * PLOT_STEPS];
    for (size_t i = 0; i < COUNT_OF(x); i++) {
        x[i] = ceil((double)i / 2) * span_ms / PLOT_STEPS / unit.ms;
        ready[i] = NAN;
    }
    for (struct service_walk walk = walk_service(fleet, index); walk_on(&walk);) {
        size_t first = (size_t)((double)(walk.from_ms - fleet->start_ms) * PLOT_STEPS / span_ms);
        size_t end = (size_t)ceil((double)(walk.to_ms - fleet->start_ms) * PLOT_STEPS / span_ms);
        for (size_t i = 2 * first; i < 2 * MIN(end, PLOT_STEPS); i++) {
            traffic[i] = fmax(traffic[i], walk.rate / rate);
            needed[i] = fmax(needed[i], walk.level->needed_rate / rate);
            ready[i] = fmin(ready[i], walk.level->ready_rate / rate);
        }
    }
    double top = 1;
    bool is_mixed = false;
    for (size_t i = 0; i < COUNT_OF(x); i++)
        top = fmax(top, fmax(traffic[i], needed[i]));
    for (size_t kind = 1; kind < prepared->kind_count; kind++)
        is_mixed |= kind_was_used(&fleet->services[index], kind);
    SCOPED(arena) arena = {0};
    const struct curve curves[] = {
        {"Traffic, in replicas' worth", CURVE_AREA, COUNT_OF(x), .x = x, .y = traffic},
        {"Ready", CURVE_LINE, COUNT_OF(x), .x = x, .y = ready},
        {"Needed, with headroom", CURVE_LINE, COUNT_OF(x), .x = x, .y = needed}};
    struct chart chart = {
        .name = arena_format(&arena, "replicas_%zu", index + 1),
        .title =
            arena_format(&arena, "Replicas of %s against its traffic", prepared->service->name),
        .subtitle = arena_format(
            &arena, "A replica holds %s requests a second; attainment was %s",
            human_number(rate).text,
            human_percent(service_figure(result, prepared->service, "attainment")).text),
        .x = {.label = arena_format(&arena, "Time since the start (%s)", unit.name),
              .max = span_ms / unit.ms},
        .y = {.label = is_mixed ? "Replicas' worth of the chosen option" : "Replicas",
              .max = 1.1 * top,
              .whole = true},
        .pale = true,
        .curves = curves,
        .curve_count = COUNT_OF(curves)};
    return chart_draw(target, &chart, err);
}

/* Of several services, one for which nothing ever changed is not drawn. */
static bool plot_services(const struct result *result, struct report_target *target,
                          struct error *err)
{
    const struct fleet_record *fleet = result->extension;
    size_t count = fleet->fleet->count;
    FREED int64_t *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; count > MOST_PLOTS && i < count; i++)
        keys[i] = -(int64_t)fmin(
            fleet->services[i].missed_starting + fleet->services[i].missed_unplaced, 0x1p60);
    FREED uint32_t *order = sorted_order(keys, count);
    for (size_t i = 0; i < MIN(count, MOST_PLOTS) && fleet->end_ms > fleet->start_ms; i++) {
        size_t index = order ? order[i] : i;
        const struct prepared_service *prepared = &fleet->fleet->services[index];
        bool is_flat = prepared->traffic.count == 1 && fleet->services[index].level_count == 1;
        if (prepared->kind_count && (!is_flat || count == 1) &&
            !plot_replicas(fleet, index, result, target, err))
            return false;
    }
    if (count > MOST_PLOTS && !target->no_plots)
        report_paragraph(&target->page, TONE_FAINT,
                         "Only the services that missed the most are drawn; replicas.csv has all.");
    return true;
}

bool serving_sections(const struct result *result, struct report_target *target, struct error *err)
{
    struct report *page = &target->page;
    report_heading(page, "Services");
    serving_tables(result, page);
    report_paragraph(
        page, TONE_FAINT,
        "Attainment is the share of requests that came while the ready replicas could "
        "hold the traffic within its targets. Replicas are the most at once, and in the second "
        "table those that the peak needs at the edges of the error band. The cost "
        "is of the GPUs that they held, over input and output tokens; idle GPUs are "
        "no part of it.");
    return plot_services(result, target, err) && add_service_map(result, target, err);
}

bool serving_page(const struct result *result, struct report_target *target, struct error *err)
{
    report_tile(&target->page, "Attainment", run_figure(result, "serving.attainment").text,
                "of requests found enough replicas");
    bool written = serving_sections(result, target, err);
    if (!target->no_plots)
        report_heading(&target->page, "The cluster");
    return written;
}
