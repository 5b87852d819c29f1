#include "study/plan/report/finance.h"
#include "study/plan/report/words.h"

static const char *change_words(const struct remedy *remedy, struct arena *arena)
{
    switch (remedy->kind) {
    case REMEDY_QUEUE:
        return arena_format(arena, "Use the %s queue%s", remedy->name,
                            same_text(remedy->name, "sjf") ? ", under which long jobs wait longer"
                            : same_text(remedy->name, "easy")
                                ? ""
                                : ", under which large jobs can starve");
    case REMEDY_POLICY:
        return arena_format(arena, "Place jobs by the policy %s", remedy->name);
    case REMEDY_SHARING:
        return arena_format(arena, "Share GPUs as %s", remedy->name);
    case REMEDY_SELECTOR:
        return arena_format(arena, "Open every node to the jobs that select %s", remedy->name);
    case REMEDY_REPACK:
        return "Repack the running pods";
    default:
        return "Open the tainted nodes to every job";
    }
}

const char *best_remedy_words(const struct plan *plan, struct arena *arena)
{
    const struct remedy *best = plan->remedies.items;
    if (plan->remedies.count == 0)
        return "";
    return arena_format(arena, " But a free change %s. %s, and %s.",
                        isnan(best->saving) ? "allows a plan" : "costs less",
                        change_words(best, arena),
                        other_words(plan, best->offers, &best->purchase, arena));
}

const char *remedies_words(const struct plan *plan, struct arena *arena)
{
    size_t tried = plan->remedies.tried;
    if (tried == 0 || plan->remedies.count > 0)
        return "";
    return arena_format(arena,
                        "No free change of queue, policy, sharing or partitions helps "
                        "(%zu tried).",
                        tried);
}

void remedies_table(const struct plan *plan, struct grid *grid)
{
    GRID_COLUMNS(grid, LEFT("Free change"), LEFT("Then add"), RIGHT("An hour"),
                 RIGHT("Saves a year"));
    for (size_t i = 0; i < plan->remedies.count; i++) {
        const struct remedy *remedy = &plan->remedies.items[i];
        GRID_TEXTS(grid, change_words(remedy, &grid->arena),
                   counts_words(remedy->offers, &remedy->purchase.counts, &grid->arena),
                   plan_money(plan, remedy->purchase.cost / PRICE_UNIT).text,
                   isnan(remedy->saving)
                       ? "allows a plan"
                       : plan_money(plan, remedy->saving / PRICE_UNIT * HOURS_A_YEAR).text);
    }
}

const char *other_growth_words(const struct plan *plan, struct arena *arena)
{
    const struct other_purchase *other = &plan->other_growth;
    const struct trial *bought = plan->purchase.plan;
    if (!other->tried || (!bought && !other->found))
        return "";
    bool same = bought && other->found &&
                counts_compare(plan->request.offers, &bought->counts, &other->counts) == 0;
    return arena_format(arena, "If the further jobs came %s, %s%s.",
                        plan->problem.growth_mode == GROWTH_CLONE
                            ? "from independent users (--growth-mode independent)"
                            : "at the same moments as today's (--growth-mode clone)",
                        plan->schedule.count ? "then for the last period " : "",
                        same ? "the answer would be the same"
                             : other_words(plan, plan->request.offers, other, arena));
}

const char *row_order_words(const struct plan *plan, struct arena *arena)
{
    const struct row_order *order = &plan->row_order;
    if (row_order_saves(order, &plan->purchase))
        return arena_format(arena,
                            "The order of the rows matters: with the largest jobs deployed first, "
                            "%s. --out writes that order as reordered.csv.",
                            other_words(plan, plan->request.offers, &order->purchase, arena));
    const struct purchase *purchase = &plan->purchase;
    if (!order->differs && order->open && purchase->plan && purchase->bound.cost > 0 &&
        purchase->plan->fixed > purchase->bound.cost)
        return arena_format(arena,
                            "The order of the rows may matter: none of three others does better, "
                            "but the best of all might need as little as %s an hour.",
                            plan_money(plan, purchase->bound.cost / PRICE_UNIT).text);
    if (!order->differs)
        return "";
    return arena_format(arena, "The order of the rows matters: %s, the same cluster %s.",
                        order->differs,
                        order->verdict.met ? goal_words(plan)
                        : order->verdict.never_started > 0
                            ? arena_format(arena, "leaves %s of them unstarted",
                                           human_count(order->verdict.never_started).text)
                            : "falls short");
}

static const char *input_words(const struct plan *plan, const struct sensitivity_range *range,
                               struct arena *arena)
{
    if (range->input == VARIED_GROWTH)
        return plan->problem.extension
                   ? arena_format(arena, "Amount of %s", demand_words(plan).text)
                   : "Number of jobs";
    return arena_format(arena, "%s of %s", range->input == VARIED_PRICE ? "Price" : "Speed",
                        range->name);
}

static void edge_cell(const struct plan *plan, const struct sensitivity_range *range,
                      const struct edge *edge, struct grid *grid)
{
    if (isnan(edge->factor)) {
        grid_text(grid, range->input == VARIED_PRICE ? "any" : "no change found");
        return;
    }
    const char *then = edge->misses ? "it misses" : brief_words(plan, &edge->instead, &grid->arena);
    if (fabs(edge->factor - 1) < 0.01) {
        grid_format(grid, "under %.0f%%, then %s",
                    fmax(ceil(fabs(edge->known_to - 1) * 100 - 1e-6), 1), then);
        return;
    }
    /* Rounded towards the plan, so that it holds at the figure shown. */
    grid_format(grid, "%s%%, then %s", human_count(floor(fabs(edge->factor - 1) * 100 + 1e-6)).text,
                then);
}

void sensitivity_table(const struct plan *plan, struct grid *grid)
{
    GRID_COLUMNS(grid, LEFT("The answer stands if"), LEFT("falls by up to"),
                 LEFT("rises by up to"));
    for (size_t i = 0; i < plan->sensitivity.count; i++) {
        const struct sensitivity_range *range = &plan->sensitivity.items[i];
        if (range->input == VARIED_PRICE && isnan(range->low.factor) && isnan(range->high.factor))
            continue;
        grid_text(grid, input_words(plan, range, &grid->arena));
        if (range->input == VARIED_GROWTH && plan->growth == 1)
            grid_text(grid, "not tried");
        else
            edge_cell(plan, range, &range->low, grid);
        edge_cell(plan, range, &range->high, grid);
    }
}

const char *sensitivity_words(const struct plan *plan, struct arena *arena)
{
    SCOPED(buffer) names = {0};
    for (size_t i = 0; i < plan->sensitivity.count; i++) {
        const struct sensitivity_range *range = &plan->sensitivity.items[i];
        if (range->measured_low < range->low.factor || range->measured_high > range->high.factor)
            buffer_format(&names, "%s%s", names.length ? " and " : "", range->name);
    }
    if (names.length == 0)
        return "";
    return arena_format(arena,
                        "Kinds of job differ in their speed on %s by more than this answer can "
                        "bear. Time your own jobs on it before you sign.",
                        names.text);
}

static void edge_json(struct json *json, const struct plan *plan, const char *key,
                      const struct edge *edge)
{
    if (isnan(edge->factor))
        return;
    json_object(json, key);
    json_bool(json, "misses_targets", edge->misses);
    json_counts(json, "add", plan->request.offers, edge->misses ? NULL : &edge->instead);
    json_end(json);
}

void what_if_json(struct json *json, const struct plan *plan)
{
    static const char *const inputs[] = {"price", "speed", "growth"};
    static const char *const kinds[] = {"queue",    "policy", "sharing",
                                        "selector", "taints", "repack"};
    json_array(json, "sensitivity");
    for (size_t i = 0; i < plan->sensitivity.count; i++) {
        const struct sensitivity_range *range = &plan->sensitivity.items[i];
        json_object(json, NULL);
        json_text(json, "input", inputs[range->input]);
        json_text(json, "name", range->name);
        json_number(json, "low", range->low.factor);
        json_number(json, "high", range->high.factor);
        edge_json(json, plan, "below", &range->low);
        edge_json(json, plan, "above", &range->high);
        json_end(json);
    }
    json_end(json);
    json_array(json, "remedies");
    for (size_t i = 0; i < plan->remedies.count; i++) {
        const struct remedy *remedy = &plan->remedies.items[i];
        json_object(json, NULL);
        json_text(json, "change", kinds[remedy->kind]);
        json_text(json, "name", remedy->name);
        json_counts(json, "add", remedy->offers, &remedy->purchase.counts);
        json_number(json, "cost_per_hour", remedy->purchase.cost / PRICE_UNIT);
        json_number(json, "saves_per_hour", remedy->saving / PRICE_UNIT);
        json_end(json);
    }
    json_end(json);
}
