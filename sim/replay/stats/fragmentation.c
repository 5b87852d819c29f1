#include "base/random.h"
#include "replay/core/run.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_REMEMBERED_PAIRS = 1 << 14, MOST_SERIES_NODES = 2048 };

struct empty_node {
    bool known;
    double waste[PS_WASTE_KINDS]; /* shares */
};

struct roomy_node {
    uint32_t id;
    int64_t free_share;
};

/* The nodes looked at. Empty ones are settled at once, and the other ones with room are listed. */
struct survey {
    double waste[PS_WASTE_KINDS];
    int64_t free_share, roomy_share;
    size_t roomy_count;
};

static void add_all_probes(const struct run *run, uint32_t node, double waste[PS_WASTE_KINDS])
{
    const struct stage *stage = run->stage;
    for (size_t i = 0; i < stage->probe_count; i++) {
        int64_t lost[PS_WASTE_KINDS] = {0};
        ps_node_waste(run->cluster, node, &stage->probes[i].request, lost);
        for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
            waste[kind] += stage->probes[i].weight * (double)lost[kind];
    }
}

/* Looks at one node, drawn at random, of every `stride`. */
static struct survey survey_nodes(struct run *run, uint32_t stride, struct random *random)
{
    struct fragmentation *state = &run->fragmentation;
    struct survey survey = {0};
    uint32_t count = run->stage->size->nodes;
    for (uint32_t first = 0; first < count; first += stride) {
        uint32_t id = first + (stride > 1 ? random_below(random, stride) : 0);
        const struct ps_node *node = id < count ? ps_cluster_node(run->cluster, id) : NULL;
        if (!node || !node->open || !node->free_share)
            continue;
        survey.free_share += node->free_share;
        if (node->members || !state->empty) {
            state->roomy[survey.roomy_count++] = (struct roomy_node){id, node->free_share};
            survey.roomy_share += node->free_share;
            continue;
        }
        struct empty_node *empty = &state->empty[node->type->id];
        if (!empty->known)
            add_all_probes(run, id, empty->waste);
        empty->known = true;
        for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
            survey.waste[kind] += empty->waste[kind];
    }
    return survey;
}

static const struct probe *probe_at(const struct stage *stage, double draw)
{
    const struct probe *probe = stage->probes;
    for (size_t count = stage->probe_count; count > 1; count -= count / 2)
        probe += probe[count / 2 - 1].through <= draw ? count / 2 : 0;
    return probe;
}

/* Nodes are drawn in proportion to their free capacity, at even steps. Shapes follow the golden
 * ratio, so that any stretch of the draws covers them evenly. */
static void add_drawn_pairs(const struct run *run, struct survey *survey, size_t draws,
                            struct random *random)
{
    const struct roomy_node *node = run->fragmentation.roomy,
                            *last = node + survey->roomy_count - 1;
    double step = (double)survey->roomy_share / (double)draws, offset = random_unit(random);
    int64_t through = node->free_share;
    struct random turn = {random_next(random)};
    for (size_t i = 0; i < draws; i++) {
        while ((double)through <= ((double)i + offset) * step && node < last)
            through += (++node)->free_share;
        turn.state += UINT64_C(0x9e3779b97f4a7c15);
        const struct probe *probe = probe_at(run->stage, (double)(turn.state >> 11) * 0x1p-53);
        int64_t lost[PS_WASTE_KINDS] = {0};
        ps_node_waste(run->cluster, node->id, &probe->request, lost);
        double weight = step / (double)node->free_share;
        for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
            survey->waste[kind] += weight * (double)lost[kind];
    }
}

/* A draw's standard deviation is at most half of the free part, so this many keep two standard
 * errors within 0.2 points of capacity. */
static size_t draws_for(double free_part, enum precision precision)
{
    double draws = 250000 * free_part * free_part;
    if (precision == PRECISION_SERIES)
        return (size_t)fmax(draws / 128, 256);
    return (size_t)fmax(draws, 1024);
}

bool fragmentation_measure(struct run *run, enum precision precision, double waste[PS_WASTE_KINDS])
{
    struct fragmentation *state = &run->fragmentation;
    const struct stage *stage = run->stage;
    const struct ps_totals *totals = run->totals;
    int64_t free_share = totals->capacity - totals->allocated - totals->offline;
    bool exists = totals->capacity && !run->settings->skip_fragmentation;
    for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
        waste[kind] = exists ? 0 : (double)NAN;
    if (!exists || !stage->probe_count || free_share <= 0)
        return true;
    if (!state->roomy) {
        state->roomy = reallocate(NULL, stage->size->nodes, sizeof *state->roomy);
        if (stage->size->types * stage->probe_count <= MOST_REMEMBERED_PAIRS)
            state->empty = allocate(stage->size->types, sizeof *state->empty);
    }

    /* Keyed by the state, so that keeping a series changes no other figure. */
    struct random random = random_stream(run->settings->seed ^ scramble(run->changes), "waste");
    uint32_t stride =
        precision == PRECISION_SERIES ? 1 + stage->size->nodes / MOST_SERIES_NODES : 1;
    struct survey survey = survey_nodes(run, stride, &random);
    if (!survey.free_share)
        survey = survey_nodes(run, stride = 1, &random);
    double scale = (double)free_share / (double)survey.free_share / (double)totals->capacity;
    size_t draws = draws_for((double)survey.roomy_share * scale, precision);
    bool every_pair =
        survey.roomy_count * stage->probe_count <= (precision == PRECISION_ALONE ? 4 : 1) * draws;
    for (size_t i = 0; every_pair && i < survey.roomy_count; i++)
        add_all_probes(run, state->roomy[i].id, survey.waste);
    if (!every_pair)
        add_drawn_pairs(run, &survey, draws, &random);
    for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
        waste[kind] = survey.waste[kind] * scale;
    return every_pair && stride == 1;
}

void fragmentation_release(struct fragmentation *fragmentation)
{
    free(fragmentation->empty);
    free(fragmentation->roomy);
    *fragmentation = (struct fragmentation){0};
}
