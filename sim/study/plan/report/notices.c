/* The notices of a plan: those of its last run that hold for it, and its own. */
#include "study/plan/report/finance.h"
#include "study/plan/report/words.h"

static void add_models(struct keys *models, const struct ps_node_spec *node)
{
    for (size_t d = 0; d < node->device_spec_count; d++)
        keys_add_text(models, node->devices[d].model ? node->devices[d].model->name : "unknown");
}

/* Speed matters only to jobs that end. */
bool chooses_between_models(const struct plan *plan)
{
    const struct offers *offers = plan->request.offers;
    const struct workload *workload = plan->problem.cases[0].workload;
    bool some_end = false;
    for (size_t j = 0; j < workload->count && !some_end; j++)
        some_end = workload->jobs[j].request.gpus && workload->jobs[j].duration_ms != TIME_ENDLESS;
    if (!offers || !some_end || plan->problem.inputs.speeds ||
        plan->problem.settings.mode == MODE_FILL || plan->purchase.plan == plan->purchase.today)
        return false;
    SCOPED(keys) models = {0};
    for (size_t i = 0; i < offers->count; i++)
        add_models(&models, &offers->items[i].spec);
    for (size_t n = 0; n < offers->today->count; n++)
        add_models(&models, &offers->today->nodes[n]);
    return models.count > 1;
}

bool outages_are_sampled(const struct plan *plan)
{
    return plan->feasible && plan->worst.count > 0 && !plan->worst.complete;
}

bool has_target_on(const struct plan *plan, const char *word)
{
    for (size_t t = 0; t < plan->problem.target_count; t++)
        if (strstr(plan->problem.targets[t].metric, word))
            return true;
    return false;
}

/* What is owned already need have no price, and --rent-after may be why nothing is rented. */
static bool holds_for_plan(const struct plan *plan, const struct notice *notice)
{
    if (same_text(notice->code, "NoPrice"))
        return has_target_on(plan, "cost");
    bool may_rent = false;
    for (size_t i = 0; plan->request.offers && i < plan->offered->count; i++)
        may_rent |= plan->offered->items[i].facts.per_use;
    return !(may_rent && same_text(notice->code, "UnusedOption") &&
             strstr(notice->message, "no node has the billing per-use"));
}

void plan_gather_notices(struct plan *plan)
{
    struct notices own = plan->notices;
    struct notices *notices = &plan->notices;
    *notices = (struct notices){0};
    const struct notices *of_run = &plan->verified.result.notices;
    for (size_t i = 0; i < of_run->count; i++)
        if (holds_for_plan(plan, &of_run->items[i]))
            notices_add(notices, of_run->items[i].code, "%s", of_run->items[i].message);
    if (plan->request.types)
        notices_add_all(notices, &plan->request.types->notices);
    notices_add_all(notices, &own);
    notices_release(&own);
    if (chooses_between_models(plan))
        notices_add(notices, "SameSpeed",
                    "a job is taken to last as long on every GPU model, which favours the "
                    "cheapest; give --speeds typical, or a table of your own durations");
    if (*row_order_words(plan, &plan->arena))
        notices_add(notices, "RowOrder", "%s", row_order_words(plan, &plan->arena));
    if (*rent_span_words(plan, &plan->arena))
        notices_add(notices, "RentSpreadThin", "%s", rent_span_words(plan, &plan->arena));
    if (*held_words(plan, &plan->arena))
        notices_add(notices, "HeldJobs", "%s", held_words(plan, &plan->arena));
    if (outages_are_sampled(plan))
        notices_add(notices, "SpareSampled",
                    "only %zu sets of nodes were taken down in turn, the likeliest to matter "
                    "first, so another could be worse; --max-trials N tries at least N",
                    plan->worst.tried);
}
