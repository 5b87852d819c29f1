/* A KubeSchedulerConfiguration, then pods with rules, then nodes. What is read is also run, so that
 * the matching of labels, the scores and preemption see it. With the word "plain" the pods run
 * under no system. */
#include "fuzz/rig.h"
#include "replay/simulate.h"
#include "system/system.h"

static void run_pods(const struct cluster *cluster, const struct workload *workload,
                     const struct system_defaults *defaults)
{
    struct settings settings = {
        .mode = MODE_REPLAY, .policy = ps_policy_find(defaults->policy), .queue = defaults->queue};
    struct error err = {0};
    struct result result = {0};
    struct prepared_inputs *prepared = prepare_inputs(
        &(struct run_inputs){.cluster = cluster, .workload = workload}, &settings, &err);
    outcome(prepared && simulate(prepared, &settings, NULL, &result, &err), &err);
    result_release(&result);
    prepared_free(prepared);
}

void fuzz_one(struct fuzz_case *input)
{
    bool plain = input->word_count && same_text(input->words[0], "plain");
    const struct system *system = plain ? NULL : system_find("kubernetes");
    struct read_options options = options_of(input);
    struct field config = {.name = "config", .value = save("config", input->files[0])};
    struct system_context context = {.options = {.items = &config, .count = !plain},
                                     .catalogue = options.catalogue,
                                     .arena = &input->arena};
    struct system_defaults defaults;
    struct cluster cluster = {0};
    struct workload workload;
    struct error err = {0};

    workload_init(&workload);
    options.format = "kubernetes";
    options.pending = true;
    bool ok = system_defaults(system, &context, &defaults, &err) &&
              read_cluster(save("nodes", input->files[2]), &options, &cluster, &err);
    options.cluster = &cluster;
    if (outcome(ok && read_workload(save("pods", input->files[1]), &options, &workload, &err) &&
                    system_adapt_cluster(system, &context, &cluster, &err) &&
                    system_adapt_workload(system, &context, &cluster, &workload, &err),
                &err))
        run_pods(&cluster, &workload, &defaults);
    workload_release(&workload);
    cluster_release(&cluster);
}
