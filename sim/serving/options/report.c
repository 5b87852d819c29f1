#include "serving/options/report.h"

#include "base/parallel.h"
#include "report/money.h"

enum { MAX_SHOWN = 6 };

static bool find_bands(void *context, size_t index)
{
    const struct sized_services *sized = context;
    const struct service *service = &sized->options.services->items[index / 2];
    const struct service_options *of = &sized->options.of[index / 2];
    for (size_t i = 0; i < of->meeting; i++) {
        const struct serving_option *option = &of->items[i];
        struct rate_band *band = &sized->bands[index / 2][i];
        if (index % 2)
            band->high = fmax(option_rate_at(service, option, EDGE_FAST), option->rate);
        else
            band->low = fmin(option_rate_at(service, option, EDGE_SLOW), option->rate);
    }
    return true;
}

static void note_prices(struct sized_services *sized)
{
    size_t priced = 0, unpriced = 0;
    for (size_t s = 0; s < sized->options.services->count; s++)
        for (size_t i = 0; i < sized->options.of[s].meeting; i++)
            ++*(isnan(sized->options.of[s].items[i].cost_per_hour) ? &unpriced : &priced);
    if (unpriced)
        notices_add(
            &sized->notices, "NoPrice",
            priced ? "some nodes have no cost_per_hour, so their options come last; give each one"
                   : "no GPU has a price, so the options are in order of GPUs, which is not "
                     "that of cost; give --add FILE, node types with cost_per_hour");
}

void sized_services_find(const struct options_inputs *inputs, struct sized_services *sized)
{
    const struct services *services = inputs->services;
    struct serving_options *options = &sized->options;
    options_find(inputs, options);
    sized->bands =
        (struct rate_band **)arena_allocate(&options->arena, services->count, sizeof *sized->bands);
    notices_add_all(&sized->notices, &services->notices);
    notices_add_all(&sized->notices, &options->notices);
    for (size_t s = 0; s < services->count; s++) {
        const struct service_options *of = &options->of[s];
        sized->bands[s] = arena_allocate(&options->arena, of->meeting, sizeof **sized->bands);
        sized->unserved += of->meeting == 0;
        if (of->meeting) {
            option_notices(&services->items[s], of->items, inputs->benchmarks, &sized->notices);
            option_note_bursts(services, &services->items[s], of->items, &sized->notices);
        } else {
            notices_add(&sized->notices, "NoOption", "%s",
                        no_option_words(options, s, &options->arena));
        }
    }
    note_prices(sized);
    if (inputs->benchmarks)
        benchmarks_report_unused(inputs->benchmarks, &sized->notices);
    parallel_for(2 * services->count, inputs->threads, find_bands, sized);
}

void sized_services_release(struct sized_services *sized)
{
    serving_options_release(&sized->options);
    notices_release(&sized->notices);
}

static void add_option_row(const struct serving_option *option, struct rate_band band,
                           const char *currency, struct grid *grid)
{
    SCOPED(buffer) name = {0};
    option_name(option, &name);
    grid_text(grid, name.text);
    grid_tone(grid, grid_rows(grid) == 0 ? TONE_STRONG : TONE_PLAIN);
    GRID_TEXTS(grid, human_count(option->replicas).text,
               human_number(option->replicas * option->gpus).text,
               isnan(option->cost_per_million_tokens)
                   ? ""
                   : human_price(option->cost_per_million_tokens, currency).text,
               human_number(option->rate).text);
    grid_format(grid, "%s to %s", human_number(band.low).text, human_number(band.high).text);
    grid_text(grid, option->grade);
}

static const char *service_words(const struct services *services, const struct service *service,
                                 const struct serving_option *best, struct arena *arena)
{
    SCOPED(buffer) text = {0};
    buffer_format(&text, "%s: %s at %s, %s%s requests a second", service->name, service->llm_name,
                  best->precision, traffic_is_constant(&service->traffic) ? "" : "up to ",
                  human_number(service->peak_rate * services->scale).text);
    return arena_text(arena, text.text);
}

/* The nearest miss of each GPU model that has no option. */
static void add_misses(const struct service_options *of, struct report *report)
{
    static const char *const reasons[] = {[OPTION_TOO_SLOW] = "too slow",
                                          [OPTION_TOO_LONG] = "requests too long",
                                          [OPTION_NO_MEMORY] = "too little memory",
                                          [OPTION_BAD_SPLIT] = "the heads do not divide",
                                          [OPTION_UNKNOWN_GPU] =
                                              "its speed under this server is not known"};
    SCOPED(buffer) text = {0};
    for (size_t i = of->meeting; i < of->count; i++) {
        size_t first = 0;
        while (!same_text(of->items[first].model, of->items[i].model))
            first++;
        if (first < i)
            continue;
        buffer_add(&text, text.length ? "; " : "Ruled out: ");
        option_name(&of->items[i], &text);
        buffer_format(&text, ", %s", reasons[of->items[i].verdict]);
    }
    buffer_add(&text, text.length ? "." : "");
    report_paragraph(report, TONE_FAINT, buffer_text(&text));
}

static void add_service(const struct sized_services *sized, size_t index, struct report *report)
{
    const struct services *services = sized->options.services;
    const struct service_options *of = &sized->options.of[index];
    if (of->meeting == 0) {
        report_heading(report, services->items[index].name);
        report_paragraph(report, TONE_BAD,
                         arena_format(&report->arena, "No option: %s.",
                                      no_option_words(&sized->options, index, &report->arena)));
        return;
    }
    struct grid grid = {0};
    report_heading(report,
                   service_words(services, &services->items[index], of->items, &report->arena));
    GRID_COLUMNS(&grid, LEFT("One replica"), RIGHT("Replicas"), RIGHT("GPUs"),
                 RIGHT(isnan(of->items->cost_per_million_tokens) ? "" : "Cost/M tokens"),
                 RIGHT("Req/s"), RIGHT("Error band"), LEFT("Grade"));
    for (size_t i = 0; i < of->meeting; i++)
        add_option_row(&of->items[i], sized->bands[index][i], sized->currency, &grid);
    grid_keep_rows(&grid, MAX_SHOWN, of->meeting);
    report_table(report, NULL, &grid);
    if (has_unbounded_latency(&services->items[index], of->items)) {
        SCOPED(buffer) text = {0};
        add_unbounded_latency(&services->items[index], of->items, &text);
        buffer_add(&text, "That is on the first option.");
        report_paragraph(report, TONE_WARNING, text.text);
    }
    add_misses(of, report);
}

/* What the first options hold at the peaks: "16 x H100-80GB and 0.5 x L40S". */
static const char *gpu_words(const struct serving_options *options, struct arena *arena)
{
    SCOPED(keys) models = {0};
    double *gpus = arena_allocate(arena, options->services->count, sizeof *gpus);
    for (size_t s = 0; s < options->services->count; s++) {
        const struct serving_option *best = options->of[s].items;
        gpus[keys_add_text(&models, best->model)] += best->replicas * best->gpus;
    }
    SCOPED(buffer) text = {0};
    for (size_t m = 0; m < models.count; m++) {
        if (m > 0)
            buffer_add(&text, m + 1 < models.count ? ", " : " and ");
        buffer_format(&text, "%.10g x %s", ceil(100 * gpus[m] - 1e-6) / 100, models.items[m]);
    }
    return arena_text(arena, buffer_text(&text));
}

static const char *answer_words(const struct sized_services *sized, struct arena *arena)
{
    size_t count = sized->options.services->count;
    if (sized->unserved)
        return arena_format(arena, "%zu of %zu service%s cannot meet %s targets on this hardware.",
                            sized->unserved, count, plural((double)count),
                            sized->unserved == 1 ? "its" : "their");
    double cost = 0;
    for (size_t s = 0; s < count; s++) {
        const struct serving_option *best = sized->options.of[s].items;
        cost += best->mean_replicas * best->cost_per_hour;
    }
    const char *whose = count > 1 ? "the services need" : "the service needs";
    const char *peak = count > 1 ? "their peaks" : "its peak";
    const char *gpus = gpu_words(&sized->options, arena);
    if (isnan(cost))
        return arena_format(arena, "By the first option, %s %s at %s.", whose, gpus, peak);
    return arena_format(arena,
                        "By the cheapest option, %s %s at %s, and the GPUs in use cost %s an "
                        "hour on average.",
                        whose, gpus, peak, human_price(cost, sized->currency).text);
}

void sized_services_report(const struct sized_services *sized, struct report *report)
{
    const struct services *services = sized->options.services;
    SCOPED(buffer) answer = {0};
    buffer_format(&answer, "%s ", answer_words(sized, &report->arena));
    add_bursts(&sized->notices, &answer);
    report_answer(report, sized->unserved ? TONE_BAD : TONE_STRONG,
                  arena_text_n(&report->arena, answer.text, answer.length - 1));
    for (size_t s = 0; s < services->count; s++)
        add_service(sized, s, report);
    report_paragraph(
        report, TONE_FAINT,
        arena_format(&report->arena,
                     "Req/s is what one replica holds within the targets. Replicas are for the "
                     "peak plus %s. The cost, over input and output tokens, is only of the GPUs "
                     "that they hold; `packsim plan --services` buys whole nodes. Req/s is "
                     "simulated, and a real replica is likely to lie within the error band; "
                     "--benchmarks narrows it. --out writes every option to options.csv.",
                     human_percent(services->headroom).text));
}
