#include "serving/plan/plan.h"
#include "base/number.h"
#include "cli/command.h"
#include "cli/console.h"
#include "input/values/units.h"
#include "model/daemons.h"
#include "model/gangs/failure_domains.h"
#include "session/session.h"
#include "study/plan/report/report.h"
#include "study/plan/schedule/options.h"
#include "study/plan/usable.h"

#include <ctype.h>

enum { RANDOM_SEEDS = 3, MAX_SEEDS = 1000, MAX_TRIALS = 1000000 };

struct planning {
    const struct arguments *arguments;
    struct session session;
    struct plan_request request;
    struct target targets[MAX_TARGETS];
    struct cluster types;
    struct offers offers;
    struct prepared_inputs *shared_today,
        *shared_types; /* they hold the clusters with --sharing applied */
    struct seeds seeds;
    struct workload *workloads;
    size_t workload_count;
    struct workload first_on_today;
    struct report_target target;
    struct arena arena;
};

static bool read_targets(struct planning *planning, struct error *err)
{
    size_t count = argument_count(planning->arguments, "target");
    for (size_t i = 0; i < count; i++) {
        const struct argument *target = argument_at(planning->arguments, "target", i);
        struct error why;
        if (i == MAX_TARGETS)
            return fail_argument(err, target, "more than %d targets; give fewer", MAX_TARGETS);
        if (!target_parse(target->text, false, &planning->targets[i], &why))
            return fail_argument(err, target, "%s", why.message);
    }
    planning->request.problem.targets = planning->targets;
    planning->request.problem.target_count = count;
    return true;
}

/* N nodes; or N domains of a level, as "2racks", "2 racks", "rack:2", "rack=2" or, for one, "rack".
 */
static bool read_spare(struct planning *planning, struct error *err)
{
    struct plan_problem *problem = &planning->request.problem;
    struct argument number = *argument_at(planning->arguments, "spare", 0);
    const char *text = number.text, *level = text + strspn(text, "0123456789"),
               *mark = strpbrk(text, ":=");
    int64_t count = 0;
    if (level > text && *level && strchr(" :x", *level))
        level += 1 + strspn(level + 1, " ");
    if (isalpha((unsigned char)*level) && parse_integer(text, &count)) {
        bool number_first = level > text;
        problem->spare_level = number_first || !mark ? level
                                                     : arena_format(&planning->arena, "%.*s",
                                                                    (int)(mark - text), text);
        number.text = number_first ? arena_format(&planning->arena, "%.*s",
                                                  (int)strspn(text, "0123456789"), text)
                      : mark       ? mark + 1
                                   : "1";
    }
    if (!argument_integer(&number, 0, MAX_NODES, &count, err))
        return false;
    problem->spare = (uint32_t)count;
    return true;
}

/* Once the nodes and their levels are known. A level may have been written in the plural. */
static bool settle_spare_level(struct planning *planning, struct error *err)
{
    struct plan_problem *problem = &planning->request.problem;
    const char *level = problem->spare_level;
    if (!level)
        return true;
    struct error unknown;
    if (ends_with(level, "s") &&
        !session_check_level(&planning->session, &planning->types, "spare", level, &unknown))
        level = arena_format(&planning->arena, "%.*s", (int)strlen(level) - 1, level);
    problem->spare_level =
        level_is_node(level) ? NULL : failure_level(&problem->settings.topology, level);
    return session_check_level(&planning->session, &planning->types, "spare", problem->spare_level,
                               err);
}

static bool read_numbers(struct planning *planning, struct error *err)
{
    const struct arguments *arguments = planning->arguments;
    struct plan_request *request = &planning->request;
    const struct argument *growth = argument_at(arguments, "growth", 0);
    int64_t trials = 0;
    if (!argument_positive(growth, &request->growth, err) || !read_spare(planning, err) ||
        !argument_integer(argument_at(arguments, "max-trials", 0), 1, MAX_TRIALS, &trials, err) ||
        !arguments_threads(arguments, &request->problem.threads, err))
        return false;
    if (request->growth < 1 || request->growth > MAX_GROWTH)
        return fail_argument(err, growth,
                             "'%s' is not a factor from 1 to %d; for 30%% more jobs, write 1.3",
                             growth->text, MAX_GROWTH);
    request->problem.growth_mode = same_text(argument_text(arguments, "growth-mode"), "independent")
                                       ? GROWTH_INDEPENDENT
                                       : GROWTH_CLONE;
    request->problem.max_trials = (size_t)trials;
    return true;
}

/* Some device of the cluster must be able to do each, which also catches a misspelling. */
static bool read_strategies(struct planning *planning, const struct cluster *cluster,
                            struct error *err)
{
    size_t count = argument_count(planning->arguments, "try-sharing");
    const char **names = arena_allocate(&planning->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        const struct argument *strategy = argument_at(planning->arguments, "try-sharing", i);
        struct ps_error why = {"there is no GPU to share; leave the option out"};
        bool possible = false;
        for (size_t n = 0; n < cluster->count && !possible; n++) {
            for (size_t d = 0; d < cluster->nodes[n].device_spec_count; d++) {
                struct ps_device_spec device = cluster->nodes[n].devices[d];
                device.sharing = strategy->text;
                possible = possible || ps_device_spec_check(&device, &why);
            }
        }
        if (!possible)
            return fail_argument(err, strategy, "%s", why.message);
        names[i] = strategy->text;
    }
    planning->request.strategies = (struct strategies){names, count, planning->session.system,
                                                       &planning->session.system_context};
    return true;
}

/* Replaces `*cluster` by the same with --sharing applied, so that cluster.csv stands alone. */
static bool apply_sharing(struct planning *planning, const struct cluster **cluster,
                          struct prepared_inputs **prepared, struct error *err)
{
    struct run_inputs inputs = planning->session.inputs;
    inputs.cluster = *cluster;
    if (!planning->session.settings.sharing || inputs.cluster->count == 0)
        return true;
    *prepared = prepare_inputs(&inputs, &planning->session.settings, err);
    if (*prepared)
        *cluster = prepared_cluster(*prepared);
    return *prepared != NULL;
}

static bool read_hardware(struct planning *planning, struct error *err)
{
    struct plan_request *request = &planning->request;
    const struct argument *add = argument_at(planning->arguments, "add", 0);
    const struct cluster **today = &request->problem.inputs.cluster, *types = &planning->types;
    if (!add && !planning->session.has_cluster)
        return fail(err, "there is nothing to plan with; give --add FILE, the node types to buy "
                         "from, or --cluster FILE, to make the most of what you have");
    if (add && (!session_read_cluster(&planning->session, add, &planning->types, err) ||
                !session_settle_levels(&planning->session, types, err)))
        return false;
    request->problem.settings.topology = planning->session.settings.topology;
    if (!settle_spare_level(planning, err) ||
        !apply_sharing(planning, today, &planning->shared_today, err))
        return false;
    if (!add) {
        request->tune = argument_count(planning->arguments, "workload") > 0;
        return read_strategies(planning, *today, err);
    }
    request->offers = &planning->offers;
    request->types = &planning->types;
    return apply_sharing(planning, &types, &planning->shared_types, err) &&
           read_strategies(planning, types, err) &&
           offers_init(&planning->offers, *today, types, request->strategies,
                       &request->problem.settings.topology, err);
}

static bool is_inflated(const struct session *session)
{
    enum run_mode mode = session->settings.mode;
    return session->settings.load > 0 && !session->settings.steady_ms &&
           (mode == MODE_FILL || (mode == MODE_AUTOMATIC && !session->workload.has_times));
}

static bool draws_jobs(const struct session *session)
{
    return session->generator || session->redraw || is_inflated(session);
}

static bool is_interrupted(const struct cluster *cluster)
{
    for (size_t n = 0; n < cluster->count; n++)
        if (cluster->facts[n].interrupt_every_ms)
            return true;
    return false;
}

static bool choose_seeds(struct planning *planning, struct error *err)
{
    const struct session *session = &planning->session;
    struct seeds *seeds = &planning->seeds;
    if (!arguments_seeds(planning->arguments, seeds, err))
        return false;
    if (seeds->count > MAX_SEEDS)
        return fail(err, "--seeds: a plan takes at most %d seeds; give fewer", MAX_SEEDS);
    bool random = draws_jobs(session) || session->settings.vary ||
                  session->settings.mean_up_ms > 0 ||
                  settings_policy_traits(&session->settings) & PS_POLICY_RANDOM ||
                  planning->request.growth != floor(planning->request.growth) ||
                  planning->request.calendar.growth != floor(planning->request.calendar.growth) ||
                  is_interrupted(&planning->types) || is_interrupted(&session->cluster);
    size_t given = seeds->count;
    if (!argument_given(planning->arguments, "seeds")) {
        seeds->values = reallocate(seeds->values, RANDOM_SEEDS, sizeof *seeds->values);
        for (; seeds->count < RANDOM_SEEDS; seeds->count++)
            seeds->values[seeds->count] = seeds->values[0] + seeds->count;
    }
    /* Independent growth is random in itself. */
    size_t if_cloned = random ? seeds->count : given;
    bool cloned = planning->request.problem.growth_mode == GROWTH_CLONE;
    planning->request.problem.case_count = cloned ? if_cloned : seeds->count;
    planning->request.other_mode_cases = cloned ? seeds->count : if_cloned;
    return true;
}

/* --load scales it to today's cluster. A --system is left to adapt it to each cluster tried. */
static bool make_workload(struct planning *planning, uint64_t seed, struct workload *workload,
                          struct error *err)
{
    const struct plan_problem *problem = &planning->request.problem;
    struct run_inputs inputs = problem->inputs;
    struct settings settings = planning->session.settings;
    settings.seed = seed;
    bool ok = session_workload(&planning->session, &settings, workload, err) &&
              (problem->system ||
               system_adapt_workload(NULL, problem->system_context, inputs.cluster, workload, err));
    if (planning->request.offers && (problem->spare > 0 || planning->request.growth != 1 ||
                                     planning->request.calendar.count > 0))
        planning->request.tied_pods = tie_pods_to_nodes(workload, planning->request.offers);
    drop_daemons_without_node(workload, inputs.cluster);
    if (!ok || settings.steady_ms || (settings.load == 0 && settings.gap_scale == 0))
        return ok;
    if (inputs.cluster->count == 0 && settings.load > 0)
        return fail(err, "--load: there is no cluster to measure it against; give --cluster, or "
                         "use --growth");

    SCOPED(workload) unscaled = *workload, adapted = {0};
    *workload = (struct workload){0};
    inputs.workload = &adapted;
    settings.sharing = NULL;
    return plan_adapt(problem, &unscaled, inputs.cluster, &adapted, err) &&
           workload_at_load(workload, &unscaled, &inputs, &settings, err);
}

static bool make_cases(struct planning *planning, struct error *err)
{
    const struct session *session = &planning->session;
    struct plan_problem *problem = &planning->request.problem;
    size_t count = planning->seeds.count;
    size_t distinct = draws_jobs(session) ? count : 1;
    struct plan_case *cases = arena_allocate(&planning->arena, count, sizeof *cases);
    planning->workloads = allocate(distinct, sizeof *planning->workloads);
    for (size_t i = 0; i < count; i++) {
        cases[i] =
            (struct plan_case){planning->seeds.values[i], &planning->workloads[i % distinct], 1};
        if (i < distinct && !make_workload(planning, cases[i].seed,
                                           &planning->workloads[planning->workload_count++], err))
            return false;
    }
    problem->cases = cases;
    problem->inputs.workload = &planning->first_on_today;
    planning->request.workload_differs = draws_jobs(session) || session->settings.load > 0 ||
                                         session->settings.gap_scale > 0 ||
                                         session->settings.cap_duration_ms;
    return plan_adapt(problem, cases[0].workload, problem->inputs.cluster,
                      &planning->first_on_today, err);
}

static size_t count_pending(const struct workload *running)
{
    size_t pods = 0;
    for (size_t j = 0; same_text(running->source.format, "kubernetes") && j < running->count; j++)
        pods += running->jobs[j].flags & JOB_IN_PLACE ? 0 : running->jobs[j].replicas;
    return pods;
}

static bool prepare(struct planning *planning, struct error *err)
{
    const struct arguments *arguments = planning->arguments;
    struct plan_problem *problem = &planning->request.problem;
    if (!read_targets(planning, err) || !read_numbers(planning, err) ||
        !read_budget(arguments, &planning->request, err) ||
        !read_calendar(arguments, &planning->request, err) ||
        !session_open(&planning->session, arguments,
                      SESSION_CLUSTER_OPTIONAL | SESSION_WORKLOAD_UNADAPTED | SESSION_PENDING_PODS,
                      err))
        return false;
    planning->request.pending_pods = count_pending(&planning->session.running);
    problem->inputs = planning->session.inputs;
    problem->settings = planning->session.settings;
    problem->settings.sharing = NULL;
    problem->system = planning->session.system;
    problem->system_context = &planning->session.system_context;
    problem->settings.load = problem->settings.gap_scale = 0;
    return read_hardware(planning, err) && session_begin_draws(&planning->session, err) &&
           choose_seeds(planning, err) && make_cases(planning, err) &&
           serving_join_plan(&planning->request, planning->targets, &planning->arena, err) &&
           settle_calendar(&planning->request, err) &&
           open_report_target(arguments, session_paths(&planning->session), &planning->target, err);
}

static enum command_status plan_and_deliver(struct planning *planning, struct error *err)
{
    const struct arguments *arguments = planning->arguments;
    progress_stage("Planning");
    struct plan *plan = plan_new(&planning->request, err);
    if (!plan)
        return COMMAND_FAILED;

    plan_gather_notices(plan);
    struct folder *folder = planning->target.folder;
    bool written =
        !folder || (plan_files(plan, &planning->target, err) && folder_commit(folder, err));
    console_notices(arguments, &plan->notices);
    CONSOLE_ANSWER(arguments, plan, plan_json, plan_report);
    if (folder && written)
        console_report_written(arguments, &planning->target);

    bool unmet = !plan->feasible && (plan->request.offers || plan->problem.target_count > 0);
    plan_free(plan);
    return !written ? COMMAND_FAILED : unmet ? COMMAND_UNMET : COMMAND_DONE;
}

static enum command_status run_plan(const struct arguments *arguments, struct error *err)
{
    FREED struct planning *planning = allocate(1, sizeof *planning);
    planning->arguments = arguments;
    planning->request =
        (struct plan_request){.growth = 1,
                              .title = arguments_title(arguments),
                              .answer_only = argument_flag(arguments, "answer-only")};
    enum command_status status =
        prepare(planning, err) ? plan_and_deliver(planning, err) : COMMAND_FAILED;

    folder_close(planning->target.folder);
    for (size_t i = 0; i < planning->workload_count; i++)
        workload_release(&planning->workloads[i]);
    workload_release(&planning->first_on_today);
    FREE_ALL(planning->workloads, planning->seeds.values);
    offers_release(&planning->offers);
    prepared_free(planning->shared_types);
    prepared_free(planning->shared_today);
    cluster_release(&planning->types);
    session_close(&planning->session);
    arena_release(&planning->arena);
    return status;
}

static const struct option_spec options[] = {
    {"add", "FILE",
     "the node types to buy from: a cluster file with cost_per_hour or price, and max_count where "
     "supply is "
     "limited",
     .traits = OPTION_PATH | OPTION_INLINE},
    {"target", "CONDITION", "what the cluster must achieve, such as 'wait_s.p95<=2h'",
     .traits = OPTION_REPEATED},
    {"growth", "X", "plan for X times as many jobs of the same kind", .fallback = "1"},
    {"growth-mode", "clone|independent",
     "whether the further jobs arrive with their originals, or as further users' would",
     .fallback = "clone"},
    {"spare", "N",
     "the targets must also hold with the worst N nodes down; or domains, as in 1rack",
     .fallback = "0"},
    {"budget", "PRICE", "the most to spend; with no target, or too little for it, buy the best",
     .traits = 0},
    {"periods", "N", "plan what to order in each of N periods", .traits = 0},
    {"period", "TIME", "the length of a period", .fallback = "3mo"},
    {"growth-per-period", "X",
     "the factor on the jobs from one period to the next, such as 1.1 or 10%", .fallback = "1"},
    {"start", "DATE", "when the first period begins (default: the month after a dated workload)",
     .traits = 0},
    {"answer-only", NULL,
     "leave out the free remedies, the sensitivity and the other what-ifs, to save time",
     .traits = 0},
    {"try-sharing", "STRATEGY",
     "also offer each node type shared this way; without --add, the strategies to try on each pool",
     .traits = OPTION_COMMAS},
    {"max-trials", "N",
     "how many clusters the search may simulate (default: by the workload's size)", .traits = 0},
    {0},
};

static const struct example examples[] = {
    {"plan budget --out plan", "a built-in example; open plan/report.html afterwards"},
    {"plan --cluster nodes.csv --workload jobs.csv --add types.csv --target 'wait_s.p95<=2h' "
     "--growth 1.5 --spare 1",
     "what to buy for half as many jobs again"},
    {"plan --cluster nodes.csv --workload jobs.csv --out plan",
     "buy nothing: the best sharing and MIG layouts"},
    {"plan --services services.csv --add types.csv", "what to buy for LLM services"},
    {"plan --cluster nodes.json --running pods.json", "how many nodes a repack would free"},
    {0},
};

const struct command command_plan = {
    .name = "plan",
    .summary = "What is the cheapest hardware that meets my targets?",
    .description = "Searches the mixes of the node types on offer, verifies the answer by full "
                   "simulation, and gives a lower bound on what any answer must cost. Without "
                   "--add it looks for the best way to share the cluster that you have.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT | OPTIONS_SIMULATION | OPTIONS_SEEDS | OPTIONS_FOLDER | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = run_plan,
};
