#include "study/plan/what_if/remedies.h"

#include "study/plan/limits.h"
#include "study/plan/usable.h"

enum { MAX_SELECTORS = 4 };

struct remedy_search {
    const struct plan_problem *problem;
    const struct offers *all;
    const struct purchase *purchase;
    struct remedies *remedies;
    struct error *err;
};

static struct node_counts by_name(const struct offers *to, const struct offers *from,
                                  const struct node_counts *counts)
{
    struct node_counts mapped = {0};
    for (size_t i = 0; i < to->count; i++)
        for (size_t j = 0; j < from->count; j++)
            mapped.counts[i] += to->items[i].name == from->items[j].name ? counts->counts[j] : 0;
    counts_cut_to_supply(to, &mapped);
    return mapped;
}

static bool try_remedy(const struct remedy_search *search, const struct plan_problem *changed,
                       enum remedy_kind kind, const char *name)
{
    const struct purchase *purchase = search->purchase;
    struct remedies *remedies = search->remedies;
    struct remedy remedy = {kind, name,
                            .offers = arena_allocate(&remedies->arena, 1, sizeof *remedy.offers)};
    SCOPED(notices) unused = {0};
    if (!offers_keep_usable(changed, search->all, remedy.offers, &unused, search->err))
        return false;
    offers_set_limits(remedy.offers, changed);
    remedies->tried++;
    /* If the bound still rules out every purchase, a search would only use up its trials. */
    struct bound bound = {0};
    if (!purchase->plan && isinf(purchase->bound.cost) &&
        !bound_find(changed, remedy.offers, &bound, search->err))
        return false;
    if (isinf(bound.cost))
        return true;
    struct search_start start = {.step = 1};
    if (purchase->plan)
        start.counts = by_name(remedy.offers, purchase->trials.offers, &purchase->plan->counts);
    start.give_up_on_a_miss = purchase->plan != NULL;
    /* Most remedies save nothing, and taking one node away shows that. */
    start.budget = purchase->plan && !plan_is_small(changed)
                       ? 2 + MIN(remedy.offers->count, MANY_CHOICES) / 2
                       : 0;
    if (!purchase_find_near(changed, remedy.offers, &start, &remedy.purchase, search->err))
        return false;
    if (purchase->plan && start.budget && remedy.purchase.found &&
        remedy.purchase.cost < purchase->plan->cost - purchase_tolerance(purchase)) {
        start = (struct search_start){remedy.purchase.counts, .give_up_on_a_miss = true};
        if (!purchase_find_near(changed, remedy.offers, &start, &remedy.purchase, search->err))
            return false;
    }
    remedy.saving = purchase->plan ? purchase->plan->cost - remedy.purchase.cost : (double)NAN;
    if (!remedy.purchase.found || remedy.saving <= purchase_tolerance(purchase))
        return true;
    size_t at = remedies->count++;
    for (; at > 0 && remedies->items[at - 1].purchase.cost > remedy.purchase.cost; at--)
        remedies->items[at] = remedies->items[at - 1];
    remedies->items[at] = remedy;
    return true;
}

static bool asks_for_parts(const struct workload *workload)
{
    for (size_t j = 0; j < workload->count; j++)
        if (workload->jobs[j].request.gpus && workload->jobs[j].request.ask != PS_ASK_WHOLE)
            return true;
    return false;
}

/* Only a queue that is like today's in what it promises: no job is dropped, and no quota lost. */
static bool try_queues(const struct remedy_search *search)
{
    static const char *const queues[] = {"greedy", "easy", "sjf"};
    const struct settings *settings = &search->problem->settings;
    struct queue_traits traits = queue_traits_of(settings);
    if (settings->mode == MODE_FILL || !traits.keeps_jobs || traits.has_quotas ||
        traits.holds_jobs || search->problem->cases[0].workload->count == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        struct plan_problem changed = *search->problem;
        changed.settings.queue = queues[i];
        changed.settings.queue_plugin = NULL;
        changed.settings.queue_argument = NULL;
        if (!same_text(queues[i], settings_queue(settings)) &&
            !try_remedy(search, &changed, REMEDY_QUEUE, queues[i]))
            return false;
    }
    return true;
}

static bool try_policies(const struct remedy_search *search)
{
    const struct plan_problem *problem = search->problem;
    const char *const policies[] = {"best-fit",
                                    asks_for_parts(problem->cases[0].workload) ? "fgd" : NULL,
                                    problem->inputs.speeds ? "fastest" : NULL};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct plan_problem changed = *problem;
        changed.settings.policy = policies[i] ? ps_policy_find(policies[i]) : NULL;
        changed.settings.policy_argument = NULL;
        changed.settings.plugin_traits = 0;
        if (changed.settings.policy && changed.settings.policy != problem->settings.policy &&
            !try_remedy(search, &changed, REMEDY_POLICY, policies[i]))
            return false;
    }
    return true;
}

static bool some_device(const struct cluster *cluster, unsigned strategies, const char *could_do)
{
    for (size_t n = 0; n < cluster->count; n++) {
        for (size_t d = 0; d < cluster->nodes[n].device_spec_count; d++) {
            struct ps_device_spec device = cluster->nodes[n].devices[d];
            struct ps_error why;
            bool uses = device_uses(&device, strategies);
            device.sharing = could_do;
            if (uses && ps_device_spec_check(&device, &why))
                return true;
        }
    }
    return false;
}

static bool try_sharing(const struct remedy_search *search, const struct cluster *one_of_each)
{
    static const char *const strategies[] = {"mig", "fractional"};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        struct plan_problem changed = *search->problem;
        changed.settings.sharing = strategies[i];
        if (asks_for_parts(changed.cases[0].workload) &&
            some_device(one_of_each, USES_EXCLUSIVE | USES_UNCONFIGURED, strategies[i]) &&
            !try_remedy(search, &changed, REMEDY_SHARING, strategies[i]))
            return false;
    }
    return true;
}

/* Drops one selector from the jobs, or with NULL lets them tolerate every taint. */
static void open_nodes(struct workload *workload, const char *selector)
{
    for (size_t j = 0; j < workload->count; j++) {
        uint32_t *number = &workload->jobs[j].request.constraint;
        struct ps_constraint looser = workload->constraints[*number];
        SCOPED(arena) scratch = {0};
        struct split_names parts = split_resource_names(&scratch, looser.selector);
        if (selector && !same_text(parts.others, selector))
            continue;
        *(selector ? &looser.selector : &looser.tolerations) = selector ? parts.names : "*";
        *number = workload_constraint(workload, &looser);
    }
}

/* The moves are of `before`'s jobs, which growth has renumbered since. */
static void make_moves(struct workload *workload, const struct repack *repack,
                       const struct run_inputs *before)
{
    SCOPED(keys) moved = {0};
    FREED uint32_t *nodes = allocate(repack->move_count, sizeof *nodes);
    for (const struct move *move = repack->moves; move < repack->moves + repack->move_count; move++)
        nodes[keys_add_text(
            &moved, job_name(before->workload, &before->workload->jobs[move->job]))] = move->to;
    for (struct job *job = workload->jobs; job < workload->jobs + workload->count; job++) {
        uint32_t move = keys_find_text(&moved, job_name(workload, job));
        if (move == KEY_NONE || !(job->flags & JOB_IN_PLACE))
            continue;
        struct job_detail detail = *job_detail(workload, job);
        detail.node = before->cluster->nodes[nodes[move]].name;
        detail.devices = NULL;
        job->detail = workload_detail(workload, &detail);
    }
}

static bool try_changed_jobs(const struct remedy_search *search, enum remedy_kind kind,
                             const char *selector, const struct repack *repack)
{
    struct plan_problem changed = *search->problem;
    FREED struct plan_case *cases = duplicate(changed.cases, changed.case_count, sizeof *cases);
    FREED struct workload *workloads = allocate(changed.case_count, sizeof *workloads);
    for (size_t c = 0; c < changed.case_count; c++) {
        workload_copy(&workloads[c], cases[c].workload);
        if (repack)
            make_moves(&workloads[c], repack, &changed.inputs);
        else
            open_nodes(&workloads[c], selector);
        cases[c].workload = &workloads[c];
    }
    changed.cases = cases;
    bool ok = try_remedy(search, &changed, kind, selector);
    for (size_t c = 0; c < changed.case_count; c++)
        workload_release(&workloads[c]);
    return ok;
}

/* The selectors that most jobs have, then the taints. */
static bool try_partitions(const struct remedy_search *search, const struct cluster *one_of_each)
{
    const struct workload *workload = search->problem->cases[0].workload;
    SCOPED(keys) selectors = {0};
    FREED size_t *jobs = allocate(workload->constraint_count, sizeof *jobs);
    for (size_t j = 0; j < workload->count; j++) {
        const struct job *job = &workload->jobs[j];
        SCOPED(arena) scratch = {0};
        const char *selector =
            split_resource_names(&scratch, workload->constraints[job->request.constraint].selector)
                .others;
        if (selector && !(job->flags & (JOB_IN_PLACE | JOB_DAEMON)))
            jobs[keys_add_text(&selectors, selector)]++;
    }
    for (size_t tried = 0; tried < MIN(selectors.count, (size_t)MAX_SELECTORS); tried++) {
        size_t most = 0;
        for (size_t s = 0; s < selectors.count; s++)
            most = jobs[s] > jobs[most] ? s : most;
        jobs[most] = 0;
        if (!try_changed_jobs(search, REMEDY_SELECTOR,
                              arena_text(&search->remedies->arena, selectors.items[most]), NULL))
            return false;
    }
    for (size_t n = 0; n < one_of_each->count; n++)
        if (one_of_each->nodes[n].taints && *one_of_each->nodes[n].taints)
            return try_changed_jobs(search, REMEDY_TAINTS, NULL, NULL);
    return true;
}

bool remedies_find(const struct plan_problem *problem, const struct offers *all,
                   const struct purchase *purchase, const struct repack *repack,
                   struct remedies *remedies, struct error *err)
{
    struct remedy_search search = {problem, all, purchase, remedies, err};
    SCOPED(cluster) one_of_each = {0};
    offers_one_of_each(all, &one_of_each);
    /* A system's scheduler is not the user's to change. */
    return (problem->system ||
            (try_queues(&search) && try_policies(&search) && try_sharing(&search, &one_of_each))) &&
           try_partitions(&search, &one_of_each) &&
           (!repack || repack->move_count == 0 ||
            try_changed_jobs(&search, REMEDY_REPACK, NULL, repack));
}

void remedies_release(struct remedies *remedies)
{
    arena_release(&remedies->arena);
}
