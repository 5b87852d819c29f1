/* From a job's submission to its place among the pending jobs, or its refusal. */
#include "replay/queues/slurm/controller.h"

enum {
    PARTITION_BITS = 5, /* of a turn, to order one job's entries */
    /* A requeued job waits until its old credential has expired: cred_expire, and a second. */
    REQUEUE_DELAY_MS = 121 * 1000
};

void submission_record_priority(struct controller *controller, const struct entry *entry,
                                bool started)
{
    struct run *run = controller->run;
    if (!(run_settings(run)->keep & KEEP_PLACEMENTS) ||
        !controller_config(controller)->priority.multifactor)
        return;
    struct tres tres;
    double factors[PRIORITY_FACTORS];
    tres_requested(&tres, &controller->site, entry->profile, entry->job, &entry->demand);
    priority_factors(&controller->priority, entry->profile, &tres, entry->since_ms, factors);
    struct priority_record record = {.time_ms = run_now(run),
                                     .job = job_table_origin(&run_view(run)->jobs, entry->job),
                                     .partition = entry->profile -
                                                  site_first_profile(&controller->site, entry->job),
                                     .priority = job_queue_priority(&controller->queue, entry),
                                     .started = started};
    for (size_t i = 0; i < PRIORITY_FACTORS; i++)
        record.factors[i] = (uint32_t)fmin(rint(factors[i]), UINT32_MAX);
    struct result *result = run_result(run);
    APPEND(result->priorities, result->priority_count, controller->record_capacity, record);
}

/* Why the first partition that refused a job did so. With no code, they were only too small. */
struct refusal {
    const char *code;
    char words[LIMIT_WORDS];
    bool by_topology; /* one had nodes enough, but not near enough */
};

/* A heterogeneous job waits in its leader's name, and for the needs of all its rows. */
static void add_rows(const struct controller *controller, struct node_demand *demand)
{
    const struct site *site = &controller->site;
    const struct run *run = controller->run;
    for (uint32_t row = demand->job + 1; row < demand->job + run_row_count(run, demand->job);
         row++) {
        struct ps_gang gang = run_gang(run, row);
        uint32_t profile = site_first_profile(site, row);
        demand->has_rows = true;
        demand->least_nodes += gang.count + gang.rest_count;
        demand->exclusive |= site_is_exclusive(site, profile, row);
        demand->limit_ms = run_has_estimate(run, row) ? demand->limit_ms : NO_LIMIT_MS;
        if (profile != site_first_profile(site, demand->job))
            demand->partition = NULL;
    }
}

static void join(struct controller *controller, struct entry entry, struct refusal *refusal)
{
    static const char *const codes[] = {[OF_PARTITION] = "PartitionLimit",
                                        [OF_QOS] = "QOSLimit",
                                        [OF_ASSOCIATION] = "AssociationLimit"};
    const struct site *site = &controller->site;
    const struct slurm_partition *partition = site_partition(site, entry.profile);
    if (partition->is_down) {
        if (!refusal->code) {
            refusal->code = "PartitionDown";
            snprintf(refusal->words, LIMIT_WORDS, "the State of the partition %s", partition->name);
        }
        return;
    }
    entry.demand = node_demand_of(&controller->eligibility, &controller->occupancy, entry.job,
                                  site->partitions[site->profiles[entry.profile].partition].nodes,
                                  site_is_exclusive(site, entry.profile, entry.job));
    add_rows(controller, &entry.demand);
    struct tres tres;
    tres_requested(&tres, site, entry.profile, entry.job, &entry.demand);
    const struct limit_rule *rule = acct_policy_refusal(&controller->limits, entry.profile, &tres);
    if (rule && !refusal->code) {
        refusal->code = codes[rule->holder];
        limit_in_words(site, entry.profile, rule, refusal->words);
    }
    if (rule ||
        !(entry.demand.has_rows || node_demand_could_fit(&entry.demand, &controller->occupancy)))
        return;
    if (!selection_could_be_near(&controller->selection, &entry.demand)) {
        refusal->by_topology = true;
        return;
    }
    acct_policy_charges(&controller->limits, entry.profile, entry.job, &tres, &controller->charges);
    struct job_queue *queue = &controller->queue;
    job_queue_add(queue, entry, &tres, &controller->charges);
    submission_record_priority(controller, &queue->entries[job_queue_first_entry(queue, entry.job)],
                               false);
}

static void refuse(struct controller *controller, uint32_t job, const struct refusal *refusal)
{
    struct run *run = controller->run;
    const char *code = refusal->code;
    if (code && !controller->refused.count)
        snprintf(controller->first_refusal, LIMIT_WORDS, "%s", refusal->words);
    if (code && controller->follower)
        pending_note_refusal(controller->follower, job, refusal->words);
    enum ps_reason shortage = refusal->by_topology              ? PS_TOPOLOGY_UNMET
                              : run_job(run, job)->request.gpus ? PS_INSUFFICIENT_GPU_COUNT
                                                                : PS_INSUFFICIENT_CPU;
    run_count_job(run, code ? &controller->refused : &controller->too_wide, job);
    run_note_nofit(run, job, (struct ps_nofit){code ? PS_QUOTA_EXCEEDED : shortage, PS_NEVER});
    run_reject(run, job, code);
}

/* A job that was waiting before a window began keeps its age. A requeued one begins anew. */
static int64_t ages_from_ms(const struct controller *controller, uint32_t job)
{
    int64_t arrival_ms = run_arrival_ms(controller->run, job);
    int64_t eligible_ms = arrival_ms + site_detail(&controller->site, job)->eligible_after_ms;
    if (controller_config(controller)->priority.accrue_always)
        return MIN(arrival_ms, eligible_ms);
    return run_has_started(controller->run, job) ? run_now(controller->run) : eligible_ms;
}

static void become_eligible(void *state, uint32_t job)
{
    struct controller *controller = state;
    struct run *run = controller->run;
    const struct site *site = &controller->site;
    const struct slurm_priority *config = &site->config.priority;
    if (priority_update(&controller->priority))
        job_queue_sort(&controller->queue);

    bool ages_from_now = config->multifactor && config->weight_age && !config->accrue_always;
    struct entry entry = {.job = job,
                          .profile = site_first_profile(site, job),
                          .since_ms = ages_from_ms(controller, job),
                          .turn = (ages_from_now ? controller->turns++ : job) << PARTITION_BITS};
    struct refusal refusal = {0};
    for (bool more = true; more; entry.profile++) {
        join(controller, entry, &refusal);
        entry.turn += (entry.turn + 1) % (1 << PARTITION_BITS) != 0;
        more = site->profiles[entry.profile].has_more;
    }
    if (job_queue_first_entry(&controller->queue, job) == NO_ENTRY) {
        refuse(controller, job, &refusal);
        return;
    }
    id_list_add(&controller->untried, job);
    cycles_ask(&controller->cycles, run_now(run));
}

static void become_eligible_late(void *state, uint32_t job)
{
    struct controller *controller = state;
    if (run_is_withdrawn(controller->run, job))
        return;
    become_eligible(state, job);
    run_ask_for_schedule(controller->run);
}

void submission_take(struct controller *controller, uint32_t job)
{
    struct run *run = controller->run;
    const struct job_detail *detail = site_detail(&controller->site, job);
    int64_t delay_ms = detail->eligible_after_ms;
    if (run_has_started(controller->run, job)) {
        delay_ms = REQUEUE_DELAY_MS;
    } else if (!(run_job(run, job)->flags & JOB_TEMPLATE)) {
        controller->unlimited += !run_has_estimate(run, job);
        controller->prioritised += run_job(run, job)->priority != DEFAULT_PRIORITY;
        if (delay_ms > 0)
            run_note_hold(run, job, HOLD_NOT_ELIGIBLE, delay_ms);
    }
    if (delay_ms > 0)
        run_set_timer(
            run, run_now(run) + delay_ms,
            (struct timer){become_eligible_late, controller, job, EVENT_TIMER, HOLDS_ALWAYS});
    else
        become_eligible(controller, job);
}

static void add_job_notice(const struct controller *controller, const char *code,
                           struct job_count jobs, const char *what, const char *by)
{
    const struct workload *workload = run_inputs(controller->run)->workload;
    if (jobs.count)
        notices_add(&run_result(controller->run)->notices, code,
                    "%s: %" PRIu32 " job%s, such as %s%s%s", what, jobs.count,
                    jobs.count == 1 ? "" : "s", job_name(workload, &workload->jobs[jobs.first]),
                    *by ? ", by " : "", by);
}

void submission_add_notices(const struct controller *controller)
{
    struct notices *notices = &run_result(controller->run)->notices;
    add_job_notice(controller, "SlurmRefused", controller->refused,
                   "rejected, as the partition is down or a limit could never be met",
                   controller->first_refusal);
    add_job_notice(
        controller, "SlurmRefused", controller->too_wide,
        run_view(controller->run)->prepared->topology.count
            ? "rejected, as Slurm puts each replica on a node of its own in one partition, "
              "and there are too few, or too few in one domain"
            : "rejected, as Slurm puts each replica on a node of its own in one partition, "
              "and there are too few",
        "");
    add_job_notice(controller, "SlurmCancelled", controller->cancelled,
                   "preempted under PreemptMode=CANCEL, and not run again", "");
    if (controller_config(controller)->backfill.on && controller->unlimited)
        notices_add(notices, "Assumption",
                    "%" PRIu32 " of the jobs had no time limit, and backfill expects such a job to "
                    "run for a year, so large jobs may starve; give time_limit",
                    controller->unlimited);
    if (controller->prioritised)
        notices_add(notices, "UnusedColumn",
                    "Slurm works out its own priorities, so the workload's are not used; give qos "
                    "or partition");
    const struct settings *settings = run_settings(controller->run);
    if (settings->vary & VARY_TIES && settings_policy_traits(settings) & PS_POLICY_CONSECUTIVE)
        notices_add(
            notices, "NothingToVary",
            "Slurm takes consecutive nodes, so under --vary ties every seed has them in the "
            "order of their names; --vary arrivals does change its runs");
    if (controller->limits.lacks_users)
        notices_add(notices, "Assumption",
                    "some jobs name no user, so the limits on each user do not bind them; add User "
                    "to sacct's --format");
}
