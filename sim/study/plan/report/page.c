#include "study/plan/report/plots.h"
#include "study/plan/report/report.h"
#include "study/plan/report/tables.h"
#include "study/plan/report/words.h"

#include <math.h>

#define HOURS_A_YEAR 8760

struct draft {
    const struct plan *plan;
    struct page page;
    struct report_target *target;
    struct arena arena;
    struct error *err;
};

static void add_table(struct draft *draft, const char *caption, plan_table *table)
{
    struct grid grid = {0};
    table(draft->plan, &grid);
    if (grid_rows(&grid) > 0)
        page_table(&draft->page, caption, &grid);
    grid_release(&grid);
}

static void add_purchase_tiles(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    const struct trial *bought = plan->purchase.plan;
    double cost = bought->cost / PRICE_UNIT;
    double nodes = (double)counts_nodes(plan->request.offers, &bought->counts);
    page_tile(&draft->page, "Added cost an hour", human_money(cost).text,
              arena_format(&draft->arena, "%s a year", human_count(cost * HOURS_A_YEAR).text));
    page_tile(&draft->page, "GPUs added", human_count(plan->planned.gpus - plan->today.gpus).text,
              arena_format(&draft->arena, "in %s node%s; %s GPUs in all", human_count(nodes).text,
                           plural(nodes), human_count(plan->planned.gpus).text));
    if (plan->purchase.bound.cost > 0)
        page_tile(&draft->page, "Lower bound",
                  human_money(plan->purchase.bound.cost / PRICE_UNIT).text,
                  plan_gap(plan) > 0
                      ? arena_format(&draft->arena, "for an ideal scheduler; the plan is %s that",
                                     gap_words(plan).text)
                      : "the plan reaches it");
}

static void add_tiles(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    if (plan->purchase.plan)
        add_purchase_tiles(draft);
    if (isfinite(plan_cost_per_requested_gpu_hour(plan)))
        page_tile(&draft->page, "Per requested GPU-hour",
                  human_money(plan_cost_per_requested_gpu_hour(plan)).text,
                  arena_format(&draft->arena, "all nodes cost %s an hour",
                               human_money(plan_total_cost(plan)).text));
    if (plan->feasible)
        page_tile(&draft->page, "GPUs allocated", human_percent(plan->planned.allocated).text,
                  "on average, with the plan");
}

static bool add_purchase(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    struct page *page = &draft->page;
    add_table(draft, "The order", order_table);
    page_heading(page, "The options");
    page_text(page, proof_words(plan, &draft->arena));
    if (!plot_options(plan, draft->target, draft->err) ||
        !plot_spend(plan, draft->target, draft->err))
        return false;
    add_table(draft, "The cheapest found of each mix", options_table);
    add_table(draft, "Spending less or more", curve_table);
    add_table(draft, "With one node fewer", one_fewer_table);
    return true;
}

static void add_blame(struct draft *draft)
{
    size_t count = draft->plan->purchase.blame.count;
    page_heading(&draft->page, "What stands in the way");
    page_text(&draft->page, proof_words(draft->plan, &draft->arena));
    add_table(draft,
              count > MAX_BLAMED ? arena_format(&draft->arena, "The first %d of %s jobs",
                                                MAX_BLAMED, human_count((double)count).text)
                                 : "The jobs",
              blame_table);
}

static bool add_tuning(struct draft *draft)
{
    page_heading(&draft->page, "Sharing");
    if (!plot_sharing(draft->plan, draft->target, draft->err))
        return false;
    add_table(draft, "Each pool's options, with the other pools at their best", sharing_table);
    add_table(draft, "If the layouts must be fixed: cluster-mig.csv and mig-parted.yaml",
              layouts_table);
    return true;
}

static bool add_repack(struct draft *draft)
{
    page_heading(&draft->page, "Repacking what runs now");
    if (draft->plan->request.offers || draft->plan->request.tune)
        page_text(&draft->page, repack_words(draft->plan, &draft->arena));
    if (!plot_repack(draft->plan, draft->target, draft->err))
        return false;
    add_table(draft, "The moves in order; moves.csv has them all", moves_table);
    return true;
}

static bool add_headroom(struct draft *draft)
{
    page_heading(&draft->page, "How long today's cluster lasts");
    page_text(&draft->page, headroom_words(draft->plan, &draft->arena));
    return plot_growth(draft->plan, draft->target, draft->err);
}

static void add_assumptions(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    const struct notices *notices = &plan->verified.result.notices;
    struct page *page = &draft->page;
    page_heading(page, "Assumptions");
    page_item(page, verified_words(plan, &draft->arena));
    page_item(page, "The future is taken to be like this workload. Growth adds copies of its jobs, "
                    "which arrive with their originals.");
    page_item(page, "Figures count what jobs book, not how busy they keep a GPU.");
    if (plan->request.offers)
        page_item(page, "Prices are as given, in their own currency, and nodes are paid for "
                        "around the clock: 8,760 hours a year.");
    if (plan->request.tune)
        page_item(page, "Isolation has no weight in the choice: MIG and partitions keep tenants "
                        "apart in hardware, and the other strategies do not.");
    if (plan->feasible && plan->request.offers && !isfinite(plan_total_cost(plan)))
        page_item(page, "Some of today's nodes have no cost_per_hour, so there is no cost per "
                        "requested GPU-hour.");
    for (size_t i = 0; i < notices->count; i++)
        if (!same_text(notices->items[i].code, "Sampled")) /* it is about fragmentation */
            page_item(page, notices->items[i].message);
    if (plan->request.offers)
        add_table(draft, "The node types on offer", offers_table);
}

static bool add_sections(struct draft *draft)
{
    const struct plan *plan = draft->plan;
    const struct trial *bought = plan->purchase.plan;
    page_answer(&draft->page, answer_words(plan, &draft->arena));
    add_tiles(draft);
    add_table(draft, "The targets", targets_table);
    if (plan->request.offers && !bought)
        add_blame(draft);
    if ((bought && bought != plan->purchase.today && !add_purchase(draft)) ||
        (plan->request.tune && !add_tuning(draft)) ||
        (plan->problem.inputs.running && !add_repack(draft)) ||
        (plan->headroom.count > 0 && !add_headroom(draft)))
        return false;
    add_assumptions(draft);
    return true;
}

bool plan_page(const struct plan *plan, struct report_target *target, struct error *err)
{
    struct draft draft = {.plan = plan, .target = target, .err = err};
    const char *workload = plan->problem.inputs.workload->source.path;
    page_init(&draft.page, "Capacity plan",
              plan->request.title || !workload
                  ? plan->request.title
                  : arena_format(&draft.arena, "For the jobs of %s", base_name(workload)));
    target->page = &draft.page;
    bool ok = add_sections(&draft) && page_write(&draft.page, target->folder, err);
    target->page = NULL;
    page_release(&draft.page);
    arena_release(&draft.arena);
    return ok;
}
