/* `scontrol show nodes`, in blocks or with --oneliner, and the same keys in slurm.conf. */
#include "input/format.h"
#include "input/slurm/gres.h"
#include "input/slurm/node.h"
#include "input/table/lines.h"
#include "input/values/host_list.h"
#include "input/values/scan.h"
#include "input/values/units.h"

enum {
    NAME,
    GRES,
    STATE,
    FEATURES,
    PARTITIONS,
    TRES,
    EFFECTIVE_CPUS,
    CPUS,
    SOCKETS,
    CORES,
    THREADS,
    MEMORY,
    KEPT_MEMORY,
    KEYS
};

static const char *const keys[KEYS] = {[NAME] = "nodename",
                                       [GRES] = "gres",
                                       [STATE] = "state",
                                       [FEATURES] = "availablefeatures|features|feature",
                                       [PARTITIONS] = "partitions",
                                       [TRES] = "cfgtres",
                                       [EFFECTIVE_CPUS] = "cpuefctv",
                                       [CPUS] = "cputot|cpus|procs",
                                       [SOCKETS] = "sockets|socketsperboard",
                                       [CORES] = "corespersocket",
                                       [THREADS] = "threadspercore",
                                       [MEMORY] = "realmemory",
                                       [KEPT_MEMORY] = "memspeclimit"};

struct block {
    const char *values[KEYS];
    struct origin origin;
    struct arena arena;
};

struct node_listing {
    struct slurm_cluster into;
    struct block block;
    struct block defaults; /* of NodeName=DEFAULT */
};

static enum likeness recognise(const struct stream *stream, enum input_kind kind UNUSED,
                               const struct read_options *options UNUSED)
{
    const char *head = stream_head(stream, NULL);
    const char *name = strstr(head, "NodeName=");
    while (name && name > head && name[-1] == ' ')
        name--;
    return name && (name == head || name[-1] == '\n' || name[-1] == '\r') ? CERTAIN : UNLIKE;
}

static bool read_amount(const struct block *block, int key, int64_t unit, int64_t *amount,
                        struct error *err)
{
    const char *text = block->values[key];
    return !text || value_ok(parse_slurm_amount(text, strlen(text), unit, amount), block->origin,
                             key < MEMORY ? "CPUTot" : "RealMemory", text, err);
}

/* Where no CPU count is given, Slurm multiplies these. */
static bool read_topology(const struct block *block, int64_t *cpus, struct error *err)
{
    for (int key = SOCKETS; key <= THREADS; key++) {
        int64_t each = 0;
        if (!read_amount(block, key, 1, &each, err))
            return false;
        if (each)
            *cpus = each < INT32_MAX && *cpus < INT32_MAX ? each * (*cpus ? *cpus : 1) : INT32_MAX;
    }
    *cpus = MIN(*cpus, INT32_MAX);
    return true;
}

static bool add_block(const struct block *block, struct slurm_cluster *into, struct error *err)
{
    const char *const *values = block->values;
    struct slurm_node node = {.gres = values[GRES],
                              /* slurm.conf's word for a node that will report its own state */
                              .state =
                                  same_any_case(values[STATE], "unknown") ? NULL : values[STATE],
                              .features = values[FEATURES],
                              .partitions = values[PARTITIONS],
                              .origin = block->origin};
    struct slurm_resources tres;
    int64_t cpus = 0, kept_mib = 0;
    if (!value_ok(parse_tres(values[TRES] ? values[TRES] : "", &tres), block->origin, "CfgTRES",
                  values[TRES], err) ||
        !read_topology(block, &cpus, err) || !read_amount(block, CPUS, 1, &cpus, err) ||
        !read_amount(block, EFFECTIVE_CPUS, 1, &cpus, err) ||
        !read_amount(block, MEMORY, MIB, &node.memory_mib, err) ||
        !read_amount(block, KEPT_MEMORY, MIB, &kept_mib, err))
        return false;
    if (!node.gres && !cpus && !node.memory_mib)
        return fail_at(
            err, block->origin, "NodeName",
            "%.60s has no Gres, CPUTot or RealMemory; check that the file is not cut short",
            values[NAME]);
    node.cpu_milli = tres.cpu_milli ? tres.cpu_milli : cpus * 1000;
    node.memory_mib -= kept_mib;

    SCOPED(keys) names = {0};
    return value_ok(expand_hosts(values[NAME], &names), block->origin, "NodeName", values[NAME],
                    err) &&
           slurm_add_nodes(into, &names, &node, err);
}

static bool end_block(struct node_listing *listing, struct error *err)
{
    struct block *block = &listing->block, *defaults = &listing->defaults;
    bool is_default = same_any_case(block->values[NAME], "default");
    for (int key = NAME + 1; key < KEYS; key++) {
        if (!block->values[key])
            block->values[key] = defaults->values[key];
        else if (is_default)
            defaults->values[key] = arena_text(&defaults->arena, block->values[key]);
    }
    bool ok = !block->values[NAME] || is_default || add_block(block, &listing->into, err);
    arena_release(&block->arena);
    *block = (struct block){0};
    return ok;
}

/* A kernel's version, in the middle of a line, has a "#1". */
static bool begins_comment(const char *at)
{
    return *at == '#' && !is_digit(at[1]);
}

/* Free text such as a Reason comes last, so the first value of a key is the true one. */
static void take_pairs(struct block *block, const char *at, const char *end)
{
    for (size_t length = 0; (at = skip_spaces(at)) < end && !begins_comment(at); at += length) {
        length = strcspn(at, " \t\r\n");
        const char *equals = memchr(at, '=', length);
        for (int key = 0; equals && key < KEYS; key++)
            if (!block->values[key] && word_among(at, (size_t)(equals - at), keys[key]))
                block->values[key] =
                    arena_text_n(&block->arena, equals + 1, (size_t)(at + length - equals - 1));
    }
}

static bool read_nodes(struct stream *stream, const struct read_options *options,
                       struct cluster *cluster, struct error *err)
{
    SCOPED(lines) lines = {0};
    struct node_listing listing = {.into = {.cluster = cluster, .catalogue = options->catalogue}};
    bool ok = true;
    lines_init(&lines, stream);
    while (ok && lines_next(&lines, err)) {
        const char *text = skip_spaces(lines.text);
        bool begins = starts_with(text, "NodeName=");
        if (begins || word_among(text, strcspn(text, "=\r\n"), "partitionname|downnodes|nodeset"))
            ok = end_block(&listing, err);
        if (begins)
            listing.block.origin = lines.origin;
        if (listing.block.origin.line)
            take_pairs(&listing.block, text, lines.text + lines.length);
    }
    ok = ok && !lines.failed && end_block(&listing, err);
    arena_release(&listing.block.arena);
    arena_release(&listing.defaults.arena);
    return ok;
}

const struct format format_scontrol = {
    .name = "scontrol",
    .summary = "Slurm's `scontrol show nodes`, and the nodes of slurm.conf",
    .recognise = recognise,
    .read_cluster = read_nodes,
};
