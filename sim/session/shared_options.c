#include "session/option.h"

#include "input/format.h"
#include "model/extension/extension.h"
#include "replay/simulate.h"
#include "session/redraw/redraw.h"
#include "system/system.h"

#define INPUT_FILE (OPTION_PATH | OPTION_INLINE)
#define COMMON "Common options"
#define EDITS (OPTION_SCENARIO_ONLY | OPTION_INLINE)

const char *policy_name_at(size_t index)
{
    return index < ps_policy_count() ? ps_policy_at(index)->name : NULL;
}

const char *queue_name_at(size_t index)
{
    return index < queue_discipline_count() ? queue_discipline_name(index) : NULL;
}

const char *system_name_at(size_t index)
{
    if (index < system_count())
        return system_name(system_at(index));
    return index == system_count() ? "none" : NULL;
}

static const char *format_name_at(size_t index)
{
    return index < format_count() ? format_at(index)->name : NULL;
}

static const struct option_spec common_inputs[] = {
    {"cluster", "FILE", "the nodes: a table, or a kubectl, Slurm or nvidia-smi dump",
     .traits = INPUT_FILE},
    {"workload", "FILE", "the jobs: a table, a trace, or a kubectl or sacct dump",
     .traits = INPUT_FILE},
    {"system", "NAME", "take a real scheduler's defaults and quirks", .choice = system_name_at},
    {"sharing", "STRATEGY",
     "share every device that can this way, such as exclusive, fractional, time-slicing:4 or mig",
     .traits = 0},
    {0},
};

static const struct option_spec common_settings[] = {
    {"policy", "NAME",
     "how to place a job: NAME, NAME:ARGUMENT, a plug-in such as ./mine.so, or exec:COMMAND",
     .fallback = "best-fit", .choice = policy_name_at},
    {"queue", "NAME", "what becomes of a job that does not fit now: NAME or a plug-in, ./mine.so",
     .fallback = DEFAULT_QUEUE, .choice = queue_name_at},
    {"load", "X", "scale the demand to X times the cluster's capacity", .traits = 0},
    {"mode", "replay|fill",
     "follow the workload's clock, or place jobs that never leave (default: replay, if the "
     "workload has times)",
     .traits = 0},
    {0},
};

static const struct option_spec seeds[] = {
    {"seeds", "A..B", "run once for each of these seeds: a range, a comma list or both",
     .traits = OPTION_COMMAS},
    {"threads", "N", "how many runs at a time (default: one for each processor)", .traits = 0},
    {0},
};

static const struct option_spec seed[] = {
    {"seed", "N", "decides everything that is random", .fallback = "1"},
    {0},
};

static const struct option_spec folder[] = {
    {"out", "DIR", "write the result files and the report page here",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {"no-plots", NULL, "write the numbers without plots", .traits = 0},
    {0},
};

static const struct option_spec printing[] = {
    {"json", NULL, "print the result as JSON", .traits = 0},
    {"quiet", NULL, "print no notices or progress", .traits = 0},
    {0},
};

static const struct option_spec site[] = {
    {"running", "FILE", "a pod dump, whose pods are in place when the run begins",
     .traits = INPUT_FILE},
    {"from", "TIME",
     "begin at this date or time of the workload, with the jobs then running in place",
     .traits = 0},
    {"to", "TIME", "leave out the jobs that arrive from this date or time on", .traits = 0},
    {"system-option", "NAME=VALUE", "a setting of that system", .traits = OPTION_PAIRS},
    {"catalogue", "FILE", "a table of further devices or MIG profiles",
     .traits = OPTION_PATH | OPTION_REPEATED},
    {"topology", "LEVEL",
     "the levels of the network, outermost first: label keys, columns or `rack`; or a file: "
     "Slurm's topology.conf, or KAI's or Kueue's Topology",
     .traits = OPTION_COMMAS},
    {"locality", LOCALITY_USES,
     "make every level that jobs name required or preferred, or ignore them all", .traits = 0},
    {"assume", "EDITS", "columns to set on matching jobs", .traits = EDITS},
    {"override", "EDITS", "columns to set on matching nodes", .traits = EDITS},
    {0},
};

static const struct option_spec arrivals[] = {
    {"gap-scale", "X", "multiply the gaps between arrivals by X, in place of --load", .traits = 0},
    {"steady", "TIME", "draw the trace's jobs afresh as Poisson arrivals for this long, at --load",
     .traits = 0},
    {"steady-jobs", "N", "with --steady, draw this many, in place of --load", .traits = 0},
    {"cap-duration", "TIME", "cut longer jobs, and those that never end, to this", .traits = 0},
    {"vary", "WHAT",
     "what a seed changes in a replayed trace: the order of equally good nodes, and arrivals "
     "within their hour",
     .traits = OPTION_COMMAS, .choice = vary_name_at},
    {"warmup", "TIME",
     "leave the start of the run out of the means over time, such as allocation; waits are "
     "included",
     .traits = 0},
    {0},
};

static const struct option_spec scheduling[] = {
    {"queues", "FILE", "queues and their quotas: a table, or KAI's manifests",
     .traits = INPUT_FILE},
    {"estimates", "KIND",
     "what the queue and the policy know of a job's duration: time-limit, exact, noisy:SIGMA or "
     "none (default: the time limit, else the truth)",
     .traits = 0},
    {"ties", "file|name", "which of equally good nodes wins (default: the first in the file)",
     .traits = 0},
    {"preempt-min-runtime", "TIME",
     "under --queue fair, las or srtf, how long a job is safe from preemption", .traits = 0},
    {"reclaim-min-runtime", "TIME", "under --queue fair, how long a job is safe from reclaim",
     .traits = 0},
    {"preempt-cost", "TIME",
     "how long a preempted job holds its GPUs before it works again (default: 0)", .traits = 0},
    {"no-consolidation", NULL, "under --queue fair, never move jobs to make room", .traits = 0},
    {"defragment", "EVERY",
     "this often, move running jobs where that starts a job or leaves fewer fragments",
     .traits = 0},
    {"rescheduler", "FILE",
     "a plug-in, ./mine.so or ./mine.so:ARGUMENT, that picks the moves of --defragment",
     .traits = 0},
    {"move-cost", "TIME", "as --preempt-cost, for a job that is moved (default: 0)", .traits = 0},
    {"engine", "fast|scan", "how to search for a node; both choose alike", .fallback = "fast"},
    {"allow-plugins", NULL,
     "let the scenario load a plug-in or start a command, which can run any code",
     .traits = OPTION_COMMAND_LINE_ONLY},
    {0},
};

static const struct option_spec faults[] = {
    {"events", "FILE", "nodes going down, draining and returning: a table, or a fault trace",
     .traits = INPUT_FILE},
    {"mtbf", "TIME", "seeded faults: a node's mean time up between them", .traits = 0},
    {"mttr", "TIME", "seeded faults: the mean time to repair", .traits = 0},
    {"fault-domain", "LEVEL", "seeded faults strike whole domains of this level, such as rack",
     .traits = 0},
    {"checkpoint", "TIME", "how often a job saves its work, unless it says (default: never)",
     .traits = 0},
    {0},
};

static const struct option_spec speed[] = {
    {"speeds", "FILE",
     "how fast jobs run on each GPU model: a table, or `typical` for the built-in one",
     .traits = INPUT_FILE},
    {"measured-on", "MODEL",
     "with --speeds, the GPU model on which durations were measured, unless a job says",
     .traits = 0},
    {"slowdown", NULL, "let the tenants of a device slow each other down", .traits = 0},
    {"mig-setup", "TIME", "how long it takes to create a MIG instance on demand", .traits = 0},
    {0},
};

static const struct option_spec money[] = {
    {"currency", "SIGN", "what to show beside sums of money, such as $ or EUR", .traits = 0},
    {"electricity", "PRICE", "the price of a kWh, to count the energy of owned nodes as a cost",
     .traits = 0},
    {"pue", "X", "the site's energy over that of its nodes, for --electricity (default: 1)",
     .traits = 0},
    {"rent-after", "TIME", "how long a job waits before a per-use node is rented (default: 0)",
     .traits = 0},
    {"by", "COLUMN", "waits, GPU-hours and cost by these columns of the workload",
     .traits = OPTION_COMMAS},
    {0},
};

static const struct option_spec reading[] = {
    {"format", "NAME", "the workload's format, where it is not recognised",
     .choice = format_name_at},
    {"columns", "A,B,...", "the headings of a workload that has none", .traits = 0},
    {"mapping", "COLUMN=HEADING", "read a column of the workload from under another heading",
     .traits = OPTION_PAIRS},
    {"cluster-format", "NAME", "as --format, for the cluster", .choice = format_name_at},
    {"cluster-columns", "A,B,...", "as --columns, for the cluster", .traits = 0},
    {"cluster-mapping", "COLUMN=HEADING", "as --mapping, for the cluster", .traits = OPTION_PAIRS},
    {"date-order", "dmy|mdy", "how to read a date that could be either", .traits = 0},
    {"decimal", "point|comma", "how to read a number that could be either", .traits = 0},
    {"encoding", "NAME",
     "that of input files with no byte-order mark: any that iconv knows (default: UTF-8)",
     .traits = 0},
    {"region", "PATTERN",
     "take a cloud's prices from these regions, as in us-* (default: the cheapest)", .traits = 0},
    {0},
};

const struct option_spec *shared_option_at(unsigned groups, size_t index, const char **topic)
{
    const struct {
        const char *topic;
        enum option_group group;
        const struct option_spec *options;
    } tables[] = {
        {COMMON, OPTIONS_INPUT, common_inputs},
        {COMMON, OPTIONS_SIMULATION, common_settings},
        {COMMON, OPTIONS_SEEDS, seeds},
        {COMMON, OPTIONS_INPUT, seed},
        {COMMON, OPTIONS_FOLDER, folder},
        {COMMON, OPTIONS_PRINT, printing},
        {"The site as it is", OPTIONS_INPUT, site},
        {"Arrivals", OPTIONS_SIMULATION, arrivals},
        {"Scheduling", OPTIONS_SIMULATION, scheduling},
        {"Faults", OPTIONS_SIMULATION, faults},
        {"Speed", OPTIONS_SIMULATION, speed},
        {"Money", OPTIONS_SIMULATION, money},
        {"LLM services", OPTIONS_SIMULATION, extension.options},
        {"Reading files", OPTIONS_INPUT, reading},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        *topic = tables[i].topic;
        for (size_t at = 0; groups & tables[i].group && tables[i].options[at].name; at++)
            if (index-- == 0)
                return &tables[i].options[at];
    }
    *topic = "Further models";
    return groups & OPTIONS_SIMULATION ? model_option_at(index) : NULL;
}

static const struct option_spec *own_option(struct option_set set, const char *name)
{
    for (const struct option_spec *option = set.own; option && option->name; option++)
        if (same_text(option->name, name))
            return option;
    return NULL;
}

const struct option_spec *option_set_at(struct option_set set, size_t index)
{
    const struct option_spec *option;
    const char *topic;
    for (option = set.own; option && option->name; option++)
        if (index-- == 0)
            return option;
    for (size_t i = 0; (option = shared_option_at(set.groups, i, &topic)); i++)
        if (!own_option(set, option->name) && index-- == 0)
            return option;
    return NULL;
}

const struct option_spec *option_set_find(struct option_set set, const char *name)
{
    const struct option_spec *option = own_option(set, name);
    const char *topic;
    if (option)
        return option;
    for (size_t i = 0; (option = shared_option_at(set.groups, i, &topic)); i++)
        if (same_text(option->name, name))
            break;
    return option;
}
