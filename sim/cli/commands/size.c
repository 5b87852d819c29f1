#include "cli/command.h"
#include "cli/console.h"
#include "serving/fleet/fleet.h"
#include "serving/options/report.h"
#include "serving/size/answer.h"
#include "serving/size/hardware.h"
#include "session/load.h"

struct replica_sizing {
    struct session session;
    struct report_target target;
    struct size_question question;
    struct size_answer answer;
};

/* A scenario may hold these for other commands, but one that was typed must not be overlooked. */
static bool refuse_fleet_options(const struct arguments *arguments, struct error *err)
{
    static const char *const unused[] = {"cluster",  "workload",      "running",
                                         "system",   "sharing",       "add",
                                         "headroom", "traffic-scale", "currency"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        const struct argument *value = argument_at(arguments, unused[i], 0);
        if (value && value->source == FROM_COMMAND_LINE)
            return fail_argument(err, value,
                                 "does not bear on one replica; drop it, or size a "
                                 "fleet with --services FILE");
    }
    return true;
}

static bool deliver_replica(struct replica_sizing *run, const struct arguments *arguments,
                            struct error *err)
{
    struct folder *folder = run->target.folder;
    progress_stage("Sizing");
    size_answer_find(&run->question, &run->answer);
    bool written =
        !folder || (size_files(&run->answer, &run->target, err) && folder_commit(folder, err));
    console_notices(arguments, &run->answer.notices);
    CONSOLE_ANSWER(arguments, &run->answer, size_json, size_report);
    if (folder && written)
        console_report_written(arguments, &run->target);
    return written;
}

static enum command_status size_replica(const struct arguments *arguments, struct error *err)
{
    struct replica_sizing run = {0};
    bool done = load_shared(&run.session, arguments, err) && refuse_fleet_options(arguments, err) &&
                size_question_read(&run.question, &run.session, err) &&
                open_report_target(arguments, arguments_inputs(arguments), &run.target, err) &&
                deliver_replica(&run, arguments, err);
    bool met = run.answer.meets_targets;
    size_answer_release(&run.answer);
    size_question_release(&run.question);
    folder_close(run.target.folder);
    session_close(&run.session);
    return !done ? COMMAND_FAILED : met ? COMMAND_DONE : COMMAND_UNMET;
}

/* A row of the table says these for each service. */
static bool refuse_replica_options(const struct arguments *arguments, struct error *err)
{
    static const char *const shared[] = {"gpu",      "benchmarks",    "services", "add",
                                         "headroom", "traffic-scale", "currency"};
    for (const struct option_spec *option = arguments_options(arguments).own; option->name;
         option++) {
        const struct argument *value = argument_at(arguments, option->name, 0);
        bool applies = false;
        for (size_t i = 0; i < COUNT_OF(shared); i++)
            applies |= same_text(option->name, shared[i]);
        if (value && !applies && value->source == FROM_COMMAND_LINE)
            return fail_argument(
                err, value, "is for one replica; drop it, or give it in the table of services");
    }
    return true;
}

static enum command_status deliver_services(const struct session *session,
                                            const struct hardware_list *hardware,
                                            struct report_target *target, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    struct options_inputs inputs = fleet_options_inputs(session->inputs.extension, hardware->nodes);
    SCOPED(sized_services) sized = {.currency = session->settings.currency};
    progress_stage("Sizing");
    sized_services_find(&inputs, &sized);
    notices_add_all(&sized.notices, &hardware->all.notices);
    bool written = !target->folder || (sized_services_files(&sized, target, err) &&
                                       folder_commit(target->folder, err));
    console_notices(arguments, &sized.notices);
    CONSOLE_ANSWER(arguments, &sized, sized_services_json, sized_services_report);
    if (target->folder && written)
        console_report_written(arguments, target);
    return !written ? COMMAND_FAILED : sized.unserved ? COMMAND_UNMET : COMMAND_DONE;
}

static enum command_status size_services(const struct arguments *arguments, struct error *err)
{
    struct session session = {0};
    struct hardware_list hardware = {0};
    struct report_target target = {0};
    bool read = refuse_replica_options(arguments, err) &&
                session_open(&session, arguments,
                             SESSION_CLUSTER_OPTIONAL | SESSION_WORKLOAD_UNADAPTED, err) &&
                hardware_list_read(&hardware, &session, err) &&
                open_report_target(arguments, session_paths(&session), &target, err);
    enum command_status status =
        read ? deliver_services(&session, &hardware, &target, err) : COMMAND_FAILED;
    folder_close(target.folder);
    hardware_list_release(&hardware);
    session_close(&session);
    return status;
}

static enum command_status run_size(const struct arguments *arguments, struct error *err)
{
    bool of_services = argument_count(arguments, "services") > 0;
    return of_services ? size_services(arguments, err) : size_replica(arguments, err);
}

static const struct option_spec options[] = {
    {"llm", "NAME", "one of `packsim list llms`, or the path of a config.json", .traits = 0},
    {"gpu", "MODEL", "the GPU, such as H100 or \"M4 Max 64GB\"", .traits = 0},
    {"tp", "N", "tensor parallelism: the GPUs of one replica (default: 1)", .traits = 0},
    {"profile", "NAME", "serve on a MIG slice, such as 3g.40gb, or an AMD partition, such as qpx",
     .traits = 0},
    {"gpu-fraction", "X", "serve on this share of a card", .traits = 0},
    {"precision", "P", "of the weights: bf16, fp16, fp8, fp4, int8 or int4 (default: as published)",
     .traits = 0},
    {"kv-precision", "P", "of the KV cache (default: fp8 with fp8 or fp4 weights, else 16 bits)",
     .traits = 0},
    {"server", "NAME", "vllm, sglang or trtllm (default: vllm)", .traits = 0},
    {"input-tokens", "N", "the length of each prompt", .traits = 0},
    {"output-tokens", "N", "the length of each answer", .traits = 0},
    {"concurrency", "N", "so many clients, each waiting for its answer", .traits = 0},
    {"rate", "R", "requests a second, arriving at random", .traits = 0},
    {"requests", "FILE",
     "a table of arrival,input_tokens,output_tokens, or a public trace; with --concurrency or "
     "--rate only its lengths are used",
     .traits = OPTION_PATH},
    {"ttft-p95", "TIME", "a target for the first token: find the highest rate that meets it",
     .traits = 0},
    {"tpot-p95", "TIME", "the same for each further token", .traits = 0},
    {"max-sequences", "N", "the most requests that run at once (default: the server's)",
     .traits = 0},
    {"max-batched-tokens", "N", "the most tokens in a step (default: the server's)", .traits = 0},
    {"memory-fraction", "X", "the share of the memory that the server takes (default: 0.9)",
     .traits = 0},
    {"kv-cache-tokens", "N", "the size of the KV cache, as the server's log gives it", .traits = 0},
    {"benchmarks", "FILE", "your own measurements of replicas: a table, or vllm bench serve's JSON",
     .traits = OPTION_PATH},
    SERVICES_OPTION,
    {"add", "FILE",
     "with --services: node types to choose from, beside those of --cluster and --gpu",
     .traits = OPTION_PATH | OPTION_INLINE},
    HEADROOM_OPTION,
    TRAFFIC_SCALE_OPTION,
    {"currency", "SIGN", "with --services: what to show beside costs, such as $ or EUR",
     .traits = 0},
    {0},
};

static const struct example examples[] = {
    {"size --llm Llama-3.1-8B --gpu H100 --input-tokens 1000 --output-tokens 250 --concurrency 32",
     "latency and throughput with 32 clients"},
    {"size --llm Llama-3.1-70B --gpu H200 --tp 2 --precision fp8 --input-tokens 2000 "
     "--output-tokens 300 --ttft-p95 1s --tpot-p95 40ms",
     "the highest rate within two targets"},
    {"size --llm config.json --gpu A100 --profile 3g.40gb --requests requests.csv --out results",
     "your own model and requests on a MIG slice, with plots"},
    {"size --services services.csv --add types.csv", "each service's options, the cheapest first"},
    {0},
};

const struct command command_size = {
    .name = "size",
    .summary = "How fast will this LLM answer on this GPU, and how much can it take?",
    .description = "Simulates one replica's continuous batching, and gives its latency, throughput "
                   "and memory, each with a grade and an error band. The exit status is 1 if a "
                   "target is missed.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT | OPTIONS_FOLDER | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = run_size,
};
