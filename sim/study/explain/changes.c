/* The smallest changes to a request that make it fit. Each part of the request is a dial, which
 * can be turned down from what the job asked for. */
#include "study/explain/parts.h"

#include "base/limits.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>

/* Where several must give way, the earlier ones are spared first. A switch is 1 if kept. */
enum dial {
    DIAL_SWITCHES = 0, /* one for each enum loosening */
    DIAL_EXTRA = LOOSENINGS,
    DIAL_AMOUNT,
    DIAL_GPUS,
    DIAL_REPLICAS,
    DIAL_COMPUTE,
    DIAL_CPU,
    DIAL_MEMORY,
    DIAL_COUNT
};

#define AS_PROFILE INT32_MAX /* below this, a profile request becomes one for memory */
#define SPLIT_SIZE 0.5       /* ranks a change that keeps every GPU but spreads them over nodes */
#define SWITCH_SIZE 0.75
#define LEAST_MIB 256
#define ASK "ask for "

struct dials {
    int32_t at[DIAL_COUNT];
};

struct looser_forms looser_forms_add(struct workload *workload, const struct job *job)
{
    struct looser_forms forms;
    const struct ps_constraint asked = workload->constraints[job->request.constraint];
    forms.constraints[0] = job->request.constraint;
    for (unsigned set = 1; set < COUNT_OF(forms.constraints); set++) {
        struct ps_constraint looser = {
            .models = set & 1U << DROP_MODELS ? NULL : asked.models,
            .vendor = set & 1U << DROP_VENDOR ? NULL : asked.vendor,
            .min_accel_version = set & 1U << DROP_VERSION ? NULL : asked.min_accel_version,
            .selector = set & 1U << DROP_SELECTOR ? NULL : asked.selector,
            .tolerations = set & 1U << TOLERATE_ALL ? "*" : asked.tolerations,
        };
        forms.constraints[set] = workload_constraint(workload, &looser);
    }
    const struct ps_extra extra = workload->extras[job->request.extra];
    forms.extra = workload_extra(
        workload, &(struct ps_extra){.parts = extra.parts, .part_count = extra.part_count});
    return forms;
}

static struct dials dials_asked(const struct job *job)
{
    const struct ps_request *request = &job->request;
    struct dials dials = {.at = {[DIAL_AMOUNT] = request->ask == PS_ASK_WHOLE     ? PS_PPM
                                                 : request->ask == PS_ASK_PROFILE ? AS_PROFILE
                                                                                  : request->amount,
                                 [DIAL_GPUS] = request->gpus,
                                 [DIAL_REPLICAS] = (int32_t)job->replicas,
                                 [DIAL_COMPUTE] = request->compute_ppm,
                                 [DIAL_CPU] = request->cpu_milli,
                                 [DIAL_MEMORY] = request->memory_mib}};
    for (int dial = DIAL_SWITCHES; dial <= DIAL_EXTRA; dial++)
        dials.at[dial] = 1;
    return dials;
}

/* A GPU job stays one, and no amount falls below what is of some use. */
static int32_t lowest(const struct job *job, int dial)
{
    static const int32_t floors[DIAL_COUNT] = {
        [DIAL_AMOUNT] = PS_PPM / 100,  [DIAL_GPUS] = 1,  [DIAL_REPLICAS] = 1,
        [DIAL_COMPUTE] = PS_PPM / 100, [DIAL_CPU] = 100, [DIAL_MEMORY] = LEAST_MIB};
    int32_t asked = dials_asked(job).at[dial], least = floors[dial];
    if (dial == DIAL_AMOUNT && job->request.gpus == 0)
        return asked;
    if (dial == DIAL_AMOUNT &&
        (job->request.ask == PS_ASK_MEMORY || job->request.ask == PS_ASK_PROFILE))
        least = LEAST_MIB;
    return least < asked ? least : asked;
}

static struct ps_request request_of(const struct scene *scene, const struct dials *dials)
{
    struct ps_request request = scene->job->request;
    unsigned loosened = 0;
    for (unsigned i = 0; i < LOOSENINGS; i++)
        loosened |= dials->at[DIAL_SWITCHES + i] ? 0 : 1U << i;
    request.constraint = scene->looser->constraints[loosened];
    request.extra = dials->at[DIAL_EXTRA] ? request.extra : scene->looser->extra;
    request.gpus = (uint16_t)dials->at[DIAL_GPUS];
    request.compute_ppm = dials->at[DIAL_COMPUTE];
    request.cpu_milli = dials->at[DIAL_CPU];
    request.memory_mib = dials->at[DIAL_MEMORY];
    if (dials->at[DIAL_AMOUNT] != dials_asked(scene->job).at[DIAL_AMOUNT]) {
        request.amount = dials->at[DIAL_AMOUNT];
        request.ask = request.ask == PS_ASK_WHOLE || request.ask == PS_ASK_FRACTION
                          ? PS_ASK_FRACTION
                          : PS_ASK_MEMORY;
    }
    return request;
}

/* A remainder is counted as a full member, unless it has room where no full member has. */
static bool rest_fits_too(const struct scene *scene, const struct ps_gang *gang)
{
    uint32_t spare = scene_room(scene, &gang->member, gang->count + gang->rest_count) - gang->count;
    for (uint32_t node = 0; node < ps_fleet_size(scene->fleet)->nodes; node++)
        if (spare < gang->rest_count && ps_cluster_node(scene->cluster, node)->open &&
            ps_node_check(scene->cluster, node, &gang->member) != PS_FITS)
            spare += ps_node_room(scene->cluster, node, &gang->rest, gang->rest_count);
    return spare >= gang->rest_count;
}

static bool fits(const struct scene *scene, const struct dials *dials)
{
    struct ps_request request = request_of(scene, dials);
    struct ps_gang gang = ps_fleet_gang(scene->fleet, &request, (uint32_t)dials->at[DIAL_REPLICAS],
                                        scene->job->flags & JOB_MULTI_NODE);
    return scene_allows(scene, &gang) &&
           scene_room(scene, &gang.member, gang.count) == gang.count &&
           (!gang.rest_count || rest_fits_too(scene, &gang));
}

/* Turns one dial of a request that fits back up, as far as it still fits. */
static void turn_up(const struct scene *scene, struct dials *dials, int dial)
{
    struct dials trial = *dials;
    int32_t most = trial.at[dial] = dials_asked(scene->job).at[dial];
    if (fits(scene, &trial))
        *dials = trial;
    else
        most--;
    while (dials->at[dial] < most) {
        trial.at[dial] = most - (most - dials->at[dial]) / 2;
        if (fits(scene, &trial))
            *dials = trial;
        else
            most = trial.at[dial] - 1;
    }
    /* A fraction is suggested to four decimals. */
    trial = *dials;
    trial.at[dial] -= trial.at[dial] % 100;
    if (dial == DIAL_AMOUNT && request_of(scene, dials).ask == PS_ASK_FRACTION &&
        dials->at[dial] != scene->job->request.amount && trial.at[dial] && fits(scene, &trial))
        *dials = trial;
}

static struct request_change describe_switch(const struct scene *scene, int dial)
{
    const struct workload *workload = scene->inputs->workload;
    static const struct request_change switches[LOOSENINGS] = {
        [DROP_MODELS] = {.columns = "models", .text = "accept any GPU model"},
        [DROP_VENDOR] = {.columns = "vendor", .text = "accept any vendor"},
        [DROP_VERSION] = {.columns = "min_accel_version", .text = "accept any accelerator version"},
        [DROP_SELECTOR] = {.columns = "selector", .text = "drop the selector"},
        [TOLERATE_ALL] = {.columns = "tolerations", .text = "tolerate the nodes' taints"},
    };
    if (dial != DIAL_EXTRA)
        return switches[dial - DIAL_SWITCHES];
    const struct ps_extra *extra = &workload->extras[scene->job->request.extra];
    return (struct request_change){
        .columns = extra->resource_count ? "res" : "max_per_node",
        .text = arena_format(scene->arena, "do without %s", describe_extra(scene->arena, extra))};
}

static const char *describe_dial(const struct scene *scene, const struct dials *dials, int dial)
{
    struct arena *arena = scene->arena;
    struct ps_request request = request_of(scene, dials);
    int32_t value = dials->at[dial];
    switch (dial) {
    case DIAL_AMOUNT:
        return describe_ask(arena, scene->inputs->workload, &request);
    case DIAL_GPUS:
        return arena_format(arena, "%d GPU%s", value, plural(value));
    case DIAL_REPLICAS:
        return arena_format(arena, "%d member%s", value, plural(value));
    case DIAL_COMPUTE:
        return arena_format(arena, "%g of a GPU's compute", (double)value / PS_PPM);
    case DIAL_CPU:
        return describe_cores(arena, value);
    default:
        return arena_format(arena, "%s of host memory", describe_memory(arena, value));
    }
}

/* What the job asked for, without the words that the new amount has just said. */
static const char *describe_asked(const struct scene *scene, int dial)
{
    struct dials asked = dials_asked(scene->job);
    if (dial == DIAL_MEMORY || (dial == DIAL_AMOUNT && scene->job->request.ask == PS_ASK_MEMORY))
        return describe_memory(scene->arena, asked.at[dial]);
    const char *whole = describe_dial(scene, &asked, dial);
    return starts_with(whole, "a ") ? whole
                                    : arena_text_n(scene->arena, whole, strcspn(whole, " "));
}

static struct request_change describe_turn(const struct scene *scene, const struct dials *dials,
                                           int dial)
{
    static const char *const columns[DIAL_COUNT] = {
        [DIAL_AMOUNT] = "gpu_fraction", [DIAL_GPUS] = "gpus", [DIAL_REPLICAS] = "replicas",
        [DIAL_COMPUTE] = "gpu_compute", [DIAL_CPU] = "cpu",   [DIAL_MEMORY] = "memory"};
    struct dials asked = dials_asked(scene->job);
    struct request_change change = {0};
    if (dial <= DIAL_EXTRA) {
        change = describe_switch(scene, dial);
        change.size = SWITCH_SIZE;
        return change;
    }
    bool by_memory = dial == DIAL_AMOUNT && request_of(scene, dials).ask == PS_ASK_MEMORY;
    change.columns = by_memory ? "gpu_memory" : columns[dial];
    change.text = arena_format(scene->arena, ASK "%s instead of %s",
                               describe_dial(scene, dials, dial), describe_asked(scene, dial));
    if (dial == DIAL_AMOUNT && dials->at[DIAL_GPUS] > 1)
        change.text =
            arena_format(scene->arena, "%s, on each of its %d", change.text, dials->at[DIAL_GPUS]);
    change.size =
        asked.at[dial] == AS_PROFILE ? SWITCH_SIZE : 1 - (double)dials->at[dial] / asked.at[dial];
    return change;
}

static struct request_change describe_change(const struct scene *scene, const struct dials *dials)
{
    struct request_change whole = {0};
    struct dials asked = dials_asked(scene->job);
    for (int dial = 0; dial < DIAL_COUNT; dial++) {
        if (dials->at[dial] == asked.at[dial])
            continue;
        struct request_change part = describe_turn(scene, dials, dial);
        if (whole.text) {
            part.columns = arena_format(scene->arena, "%s,%s", whole.columns, part.columns);
            part.text = arena_format(scene->arena, "%s, and %s", whole.text,
                                     strstr(whole.text, ASK) ? part.text + strlen(ASK) : part.text);
            part.size += whole.size;
        }
        whole = part;
    }
    return whole;
}

/* The same GPUs, CPU and memory as more and smaller members. */
static bool find_split(const struct scene *scene, struct request_change *change)
{
    const struct dials asked = dials_asked(scene->job);
    int32_t gpus = asked.at[DIAL_GPUS];
    for (int32_t parts = 2; parts <= gpus; parts++) {
        if (gpus % parts || (int64_t)asked.at[DIAL_REPLICAS] * parts > MAX_GANG_MEMBERS)
            continue;
        struct dials split = asked;
        split.at[DIAL_GPUS] /= parts;
        split.at[DIAL_REPLICAS] *= parts;
        split.at[DIAL_CPU] = (int32_t)(((int64_t)asked.at[DIAL_CPU] + parts - 1) / parts);
        split.at[DIAL_MEMORY] = (int32_t)(((int64_t)asked.at[DIAL_MEMORY] + parts - 1) / parts);
        if (!fits(scene, &split))
            continue;
        *change = (struct request_change){
            .columns = "gpus,replicas",
            .text = arena_format(
                scene->arena, "run as %s of %s each%s", describe_dial(scene, &split, DIAL_REPLICAS),
                describe_dial(scene, &split, DIAL_GPUS),
                asked.at[DIAL_CPU] || asked.at[DIAL_MEMORY] ? ", with CPU and memory in proportion"
                                                            : ""),
            .size = SPLIT_SIZE};
        return true;
    }
    return false;
}

/* Turns the set of dials down together and, if the job then fits, each back up. */
static bool find_change(const struct scene *scene, unsigned set, struct request_change *change)
{
    struct dials dials = dials_asked(scene->job);
    for (int dial = 0; dial < DIAL_COUNT; dial++)
        if (set & 1U << dial)
            dials.at[dial] = lowest(scene->job, dial);
    if (!fits(scene, &dials))
        return false;
    for (int dial = 0; dial < DIAL_COUNT; dial++)
        if (set & 1U << dial)
            turn_up(scene, &dials, dial);
    *change = describe_change(scene, &dials);
    return change->text != NULL;
}

static int by_size(const void *first, const void *second)
{
    const struct request_change *a = first, *b = second;
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : strcmp(a->columns, b->columns);
}

size_t scene_changes(const struct scene *scene, struct request_change changes[MOST_CHANGES])
{
    struct dials asked = dials_asked(scene->job);
    if (fits(scene, &asked))
        return 0;
    struct request_change found[DIAL_COUNT + 1];
    size_t count = 0;
    for (int dial = 0; dial < DIAL_COUNT; dial++)
        count += find_change(scene, 1U << dial, &found[count]);
    count += find_split(scene, &found[count]);
    if (count == 0)
        count += find_change(scene, (1U << DIAL_COUNT) - 1, &found[count]);

    qsort(found, count, sizeof *found, by_size);
    count = count < MOST_CHANGES ? count : MOST_CHANGES;
    memcpy(changes, found, count * sizeof *found);
    return count;
}
