#include "study/plan/report/finance.h"
#include "study/plan/report/words.h"

struct draft {
    const struct plan *plan;
    struct report *page;
    struct report_target *target;
    struct error *err;
};

static void add_table(struct draft *draft, const char *caption, plan_table *table)
{
    struct grid grid = {0};
    table(draft->plan, &grid);
    report_table(draft->page, caption, &grid);
}

static void add_purchase_tiles(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    const struct offers *offers = plan->request.offers;
    const struct trial *bought = plan->purchase.plan;
    struct arena *arena = &draft->page->arena;
    struct node_counts owned = counts_of_kind(offers, &bought->counts, false);
    double cost = bought->cost / PRICE_UNIT, price = price_to_pay(offers, &owned);
    double nodes = (double)counts_nodes(offers, &owned), gpus = 0;
    for (size_t i = 0; i < offers->count; i++)
        gpus += nodes_bought(offers, &owned, i) * (double)node_gpus(&offers->items[i].spec);
    if (price > 0)
        report_tile(draft->page, "Purchase price", plan_money(plan, price).text, "paid once");
    report_tile(draft->page,
                plan->schedule.count             ? "Cost a year, at the end"
                : plan->purchase.today->rent > 0 ? "Cost a year, with all rent"
                                                 : "Added cost a year",
                plan_money(plan, cost * HOURS_A_YEAR).text,
                arena_format(arena, "%s an hour%s", plan_money(plan, cost).text,
                             price > 0 ? ", with the price spread over its life" : ""));
    if (bought->rent > 0)
        report_tile(draft->page, "Of which rent",
                    plan_money(plan, bought->rent / PRICE_UNIT * HOURS_A_YEAR).text,
                    plan->schedule.count ? "a year, at the end" : "a year");
    report_tile(draft->page, "GPUs added", human_count(gpus).text,
                arena_format(arena, "in %s node%s", human_count(nodes).text, plural(nodes)));
    if (plan->purchase.bound.cost > 0 && !plan_bound_is_loose(plan) && *bound_words(plan, arena))
        report_tile(draft->page, "Lower bound, an hour",
                    plan_money(plan, plan->purchase.bound.cost / PRICE_UNIT).text,
                    plan_gap(plan) > 0 ? arena_format(&draft->page->arena,
                                                      "for an ideal scheduler; the plan is %s that",
                                                      gap_words(plan).text)
                                       : "the plan reaches it");
}

static void add_tiles(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    if (plan->purchase.plan)
        add_purchase_tiles(draft);
    if (isfinite(plan_cost_per_requested_gpu_hour(plan)))
        report_tile(draft->page, "An hour of one GPU's work",
                    plan_money(plan, plan_cost_per_requested_gpu_hour(plan)).text,
                    arena_format(&draft->page->arena, "all nodes cost %s an hour",
                                 plan_money(plan, plan_total_cost(plan)).text));
    if (plan->feasible && !plan->request.offers)
        report_tile(draft->page, "GPUs allocated", human_percent(plan->planned.allocated).text,
                    "on average, with the plan");
}

static bool add_purchase(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    struct report *page = draft->page;
    report_heading(page, "The options");
    report_paragraph(page, TONE_PLAIN, proof_words(plan, &draft->page->arena));
    report_paragraph(page, TONE_PLAIN, break_even_words(plan, &page->arena));
    if (!plot_options(plan, draft->target, draft->err) ||
        !plot_spend(plan, draft->target, draft->err))
        return false;
    add_table(draft,
              plan->problem.best_for_budget ? "The best found of each mix"
                                            : "The cheapest found of each mix",
              options_table);
    add_table(draft, "Spending less or more", curve_table);
    add_table(draft,
              arena_format(&draft->page->arena, "With one %s fewer", unit_words(draft->plan)),
              one_fewer_table);
    return true;
}

static void add_blame(struct draft *draft)
{
    size_t count = draft->plan->blame.count;
    report_heading(draft->page, "What stands in the way");
    report_paragraph(draft->page, TONE_PLAIN, proof_words(draft->plan, &draft->page->arena));
    add_table(draft,
              count > MAX_BLAMED ? arena_format(&draft->page->arena, "The first %d of %s jobs",
                                                MAX_BLAMED, human_count((double)count).text)
                                 : "The jobs",
              blame_table);
}

static bool add_tuning(struct draft *draft)
{
    report_heading(draft->page, "Sharing");
    if (!plot_sharing(draft->plan, draft->target, draft->err))
        return false;
    add_table(draft, "Each pool's options, with the other pools at their best", sharing_table);
    add_table(draft, "If the layouts must be fixed: cluster-mig.csv and mig-parted.yaml",
              layouts_table);
    return true;
}

static bool add_repack(struct draft *draft)
{
    bool is_the_answer = !draft->plan->request.offers && !draft->plan->request.tune;
    if (is_the_answer && draft->plan->repack.move_count == 0)
        return true;
    report_heading(draft->page, "Repacking what runs now");
    if (!is_the_answer)
        report_paragraph(draft->page, TONE_PLAIN, repack_words(draft->plan, &draft->page->arena));
    if (!plot_repack_nodes(draft->plan, draft->target, draft->err))
        return false;
    add_table(draft, "The nodes that change", repack_nodes_table);
    if (!plot_repack(draft->plan, draft->target, draft->err))
        return false;
    add_table(draft, "The moves in order; moves.csv has them all", moves_table);
    return true;
}

static bool add_headroom(struct draft *draft)
{
    report_heading(draft->page, "How long today's cluster lasts");
    report_paragraph(draft->page, TONE_PLAIN, headroom_words(draft->plan, &draft->page->arena));
    return plot_growth(draft->plan, draft->target, draft->err);
}

static void add_method(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    const struct notices *notices = &plan->notices;
    struct report *page = draft->page;
    report_heading(page, "Method and notices");
    report_item(page, verified_words(plan, &page->arena));
    if (plan_bound_is_loose(plan))
        report_item(page, bound_words(plan, &page->arena));
    if (plan->request.offers)
        report_item(page, "A year has 8,760 hours. The figures of each chart are in the CSV file "
                          "of the same name, beside this page.");
    if (plan->feasible && plan->request.offers && !isfinite(plan_total_cost(plan)))
        report_item(page, "Some of today's nodes have no cost_per_hour, so there is no cost per "
                          "requested GPU-hour.");
    for (size_t i = 0; i < notices->count; i++)
        if (!same_text(notices->items[i].code, "Sampled")) /* it is about fragmentation */
            report_item(page, arena_format(&page->arena, "%s: %s", notices->items[i].code,
                                           notices->items[i].message));
    if (plan->request.offers)
        add_table(draft, "The node types on offer", offers_table);
}

static bool add_schedule(struct draft *draft)
{
    report_heading(draft->page, "What to order when");
    add_table(draft, "Expense is the new nodes spread over their life, their electricity, and rent",
              schedule_table);
    report_paragraph(draft->page, TONE_PLAIN, cases_words(draft->plan, &draft->page->arena));
    if (!plot_schedule(draft->plan, draft->target, draft->err))
        return false;
    add_table(draft, "The same orders, if growth is otherwise", cases_table);
    return true;
}

static void add_what_ifs(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    struct report *page = draft->page;
    if (plan->remedies.tried > 0) {
        report_heading(page, "Changes that cost nothing");
        report_paragraph(page, TONE_PLAIN, remedies_words(plan, &page->arena));
        add_table(draft, NULL, remedies_table);
    }
    if (plan->sensitivity.count > 0 || plan->other_growth.tried)
        report_heading(page, "What could change the answer");
    report_paragraph(page, TONE_PLAIN, other_growth_words(plan, &page->arena));
    add_table(draft, "One thing at a time, against the nearest other purchases", sensitivity_table);
}

static bool add_sections(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    const struct trial *bought = plan->purchase.plan;
    struct report *page = draft->page;
    report_answer(page, TONE_STRONG, answer_words(plan, &page->arena));
    report_paragraph(page, TONE_PLAIN, held_words(plan, &page->arena));
    report_paragraph(page, TONE_WARNING, sensitivity_words(plan, &page->arena));
    report_paragraph(page, TONE_WARNING, rent_span_words(plan, &page->arena));
    report_paragraph(page, TONE_PLAIN, limits_words(plan, &page->arena));
    report_paragraph(page, TONE_PLAIN, row_order_words(plan, &page->arena));
    add_tiles(draft);
    add_table(draft, "Today, and with the plan", before_and_after_table);
    if (bought && plan->schedule.count == 0)
        add_table(draft, "The order", order_table);
    if (plan->problem.extension && !plan->problem.extension->page(plan, draft->target, draft->err))
        return false;
    if (plan->request.offers && !bought)
        add_blame(draft);
    if (plan->schedule.count > 0 && !add_schedule(draft))
        return false;
    report_assumptions(plan, page);
    add_what_ifs(draft);
    if ((bought && bought->cost > 0 && !add_purchase(draft)) ||
        (plan->request.tune && !add_tuning(draft)) ||
        (plan->problem.inputs.running && !add_repack(draft)) ||
        (plan->headroom.count > 0 && !add_headroom(draft)))
        return false;
    add_method(draft);
    return true;
}

bool plan_page(const struct plan *plan, struct report_target *target, struct error *err)
{
    struct draft draft = {.plan = plan, .page = &target->page, .target = target, .err = err};
    const char *workload = plan->problem.inputs.workload->source.path;
    report_title(draft.page, "Capacity plan",
                 plan->request.title || !workload
                     ? plan->request.title
                     : arena_format(&draft.page->arena, "For the jobs of %s", base_name(workload)));
    return target_write_page(target, add_sections(&draft), err);
}
