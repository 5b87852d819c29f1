/* The baseline for FGD: the inflation experiment on openb's two files and nothing else, sharing no
 * code with the engine. It remembers each (node state, shape) score, and makes one plain pass over
 * the nodes for each job. GPU models are ignored, as the default trace names none. */
#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 4096, MAX_JOBS = 1 << 16, MAX_SHAPES = 1024, MAX_STATES = 1 << 15 };
enum { GPUS = 8, WHOLE = 1000, UNKNOWN = 0, NO_FIT = 1, ZERO_SCORE = 2 };

struct shape {
    int cpu, memory, gpus, milli, count;
};

struct state {
    int cpu, memory;
    short free[GPUS]; /* rising; a device that is not there has 0 */
};

struct study {
    struct state nodes[MAX_NODES];
    struct shape shapes[MAX_SHAPES], typical[MAX_SHAPES];
    int jobs[MAX_JOBS];
    int node_count, shape_count, typical_count, job_count, typical_jobs;
    long capacity;

    struct state states[MAX_STATES];
    double fragmentation[MAX_STATES];
    int slots[2 * MAX_STATES];
    int state_count;
    unsigned char scores[MAX_SHAPES][MAX_STATES];
};

static double fragmentation(const struct study *study, const struct state *state)
{
    int below[GPUS + 1] = {0};
    for (int i = 0; i < GPUS; i++)
        below[i + 1] = below[i] + state->free[i];
    long sum = 0;
    for (const struct shape *shape = study->typical; shape < study->typical + study->typical_count;
         shape++) {
        int small = 0;
        for (int i = 0; i < GPUS; i++)
            small += state->free[i] < shape->milli;
        int fits = shape->gpus > 0 && shape->cpu <= state->cpu && GPUS - small >= shape->gpus;
        sum += (long)shape->count * below[fits ? small : GPUS];
    }
    return (double)sum / study->typical_jobs / WHOLE;
}

static int state_number(struct study *study, const struct state *state)
{
    uint64_t words[3];
    memcpy(words, state, sizeof words);
    for (uint64_t i = scramble(words[0] ^ scramble(words[1] ^ scramble(words[2])));; i++) {
        int *slot = &study->slots[i % (2 * MAX_STATES)];
        if (!*slot) {
            study->fragmentation[study->state_count] = fragmentation(study, state);
            study->states[study->state_count++] = *state;
            *slot = study->state_count;
        }
        if (memcmp(&study->states[*slot - 1], state, sizeof *state) == 0)
            return *slot - 1;
    }
}

static struct state after_taking(struct state state, const struct shape *shape, int first)
{
    state.cpu -= shape->cpu;
    state.memory -= shape->memory;
    for (int device = first; device < first + shape->gpus; device++) {
        short left = (short)(state.free[device] - shape->milli);
        int place = device;
        for (; place > 0 && state.free[place - 1] > left; place--)
            state.free[place] = state.free[place - 1];
        state.free[place] = left;
    }
    return state;
}

static int best_score(const struct study *study, int number, const struct shape *shape,
                      struct state *best_after)
{
    const struct state *state = &study->states[number];
    int best = NO_FIT;
    if (shape->cpu > state->cpu || shape->memory > state->memory)
        return best;
    for (int first = 0; first + shape->gpus <= GPUS && first < (shape->gpus ? GPUS : 1); first++) {
        if (state->free[first] < shape->milli ||
            (first > 0 && state->free[first] == state->free[first - 1]))
            continue;
        struct state after = after_taking(*state, shape, first);
        int score =
            ZERO_SCORE +
            (int)(100 / (1 + exp(fragmentation(study, &after) - study->fragmentation[number])));
        if (score > best) {
            best = score;
            *best_after = after;
        }
    }
    return best;
}

static void shuffle(int *items, int count, struct random *random)
{
    for (int i = count - 1; i > 0; i--) {
        uint32_t other = random_below(random, (uint32_t)i + 1);
        int item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

static int place(struct study *study, int *nodes, int job)
{
    const struct shape *shape = &study->shapes[job];
    unsigned char *scores = study->scores[job];
    struct state after;
    int best = NO_FIT;
    int winner = -1;
    for (int node = 0; node < study->node_count; node++) {
        if (scores[nodes[node]] == UNKNOWN)
            scores[nodes[node]] = (unsigned char)best_score(study, nodes[node], shape, &after);
        if (scores[nodes[node]] > best) {
            best = scores[nodes[node]];
            winner = node;
        }
    }
    if (winner < 0 || study->state_count == MAX_STATES)
        return 0;
    best_score(study, nodes[winner], shape, &after);
    nodes[winner] = state_number(study, &after);
    return shape->gpus * shape->milli;
}

static double inflate(struct study *study, uint64_t seed)
{
    struct random random = random_stream(seed, "plain");
    for (int i = 0; i < study->shape_count; i++)
        memset(study->scores[i], UNKNOWN, (size_t)study->state_count);
    memset(study->slots, 0, sizeof study->slots);
    study->state_count = 0;
    int nodes[MAX_NODES] = {0};
    for (int i = 0; i < study->node_count; i++)
        nodes[i] = state_number(study, &study->nodes[i]);
    shuffle(nodes, study->node_count, &random);
    shuffle(study->jobs, study->job_count, &random);

    long arrived = 0;
    long allocated = 0;
    for (int i = 0;; i++) {
        int job =
            study->jobs[i < study->job_count ? (uint32_t)i
                                             : random_below(&random, (uint32_t)study->job_count)];
        arrived += (long)study->shapes[job].gpus * study->shapes[job].milli;
        if (10 * arrived > 13 * study->capacity)
            return (double)allocated / (double)study->capacity;
        allocated += place(study, nodes, job);
    }
}

/* The four numbers after the name. False at the end of the file. */
static int read_row(FILE *file, int numbers[4])
{
    char line[1024];
    char *at = fgets(line, sizeof line, file) ? strchr(line, ',') : NULL;
    for (int i = 0; at && i < 4; i++)
        numbers[i] = (int)strtol(at + 1, &at, 10);
    return at != NULL;
}

static int tally(struct shape *shapes, int *count, struct shape shape)
{
    int i = 0;
    while (i < *count && memcmp(&shapes[i], &shape, sizeof shape - sizeof shape.count) != 0)
        i++;
    if (i == *count)
        shapes[(*count)++] = shape;
    shapes[i].count++;
    return i;
}

static int commonest_first(const void *a, const void *b)
{
    return ((const struct shape *)b)->count - ((const struct shape *)a)->count;
}

static void read_study(struct study *study, FILE *nodes, FILE *pods)
{
    int row[4];
    for (read_row(nodes, row); study->node_count < MAX_NODES && read_row(nodes, row);) {
        struct state *node = &study->nodes[study->node_count++];
        *node = (struct state){.cpu = row[0], .memory = row[1]};
        for (int i = 0; i < row[2] && i < GPUS; i++, study->capacity += WHOLE)
            node->free[GPUS - 1 - i] = WHOLE;
    }
    int kinds = 0;
    for (read_row(pods, row);
         study->job_count < MAX_JOBS && study->shape_count < MAX_SHAPES && read_row(pods, row);) {
        struct shape shape = {.cpu = row[0], .memory = row[1], .gpus = row[2], .milli = row[3]};
        study->jobs[study->job_count++] = tally(study->shapes, &study->shape_count, shape);
        shape.memory = 0;
        tally(study->typical, &kinds, shape);
    }
    qsort(study->typical, (size_t)kinds, sizeof *study->typical, commonest_first);
    while (100L * study->typical_jobs < 95L * study->job_count)
        study->typical_jobs += study->typical[study->typical_count++].count;
}

int main(int argc, char **argv)
{
    static struct study study;
    FILE *nodes = argc == 4 ? fopen(argv[1], "r") : NULL;
    FILE *pods = nodes ? fopen(argv[2], "r") : NULL;
    if (!pods) {
        fputs("usage: plain_fgd NODES.csv PODS.csv SEEDS\n", stderr);
        return 2;
    }
    read_study(&study, nodes, pods);
    fclose(nodes);
    fclose(pods);

    uint64_t seeds = strtoull(argv[3], NULL, 10);
    double sum = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++)
        sum += inflate(&study, seed);
    printf("%.4f\n", sum / (double)seeds);
    return 0;
}
