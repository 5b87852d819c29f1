/* --vary. Arrivals move with the stretch of time that they lie in, so each hour keeps its jobs, a
 * burst stays a burst, and Poisson arrivals stay Poisson. */
#include "base/random.h"
#include "input/values/units.h"
#include "model/gangs/gangs.h"
#include "session/redraw/parts.h"

#include <ctype.h>

enum { PIECES = 12 };

/* The hour is turned by a random offset and cut into pieces, which are shuffled. The first and the
 * last instant stay, as they define the span that a load is over. */
static int64_t moved_ms(const struct redraw *redraw, uint64_t key, int64_t arrival_ms)
{
    if (arrival_ms == redraw->first_ms || arrival_ms == redraw->last_ms)
        return arrival_ms;
    int64_t hour_ms = arrival_ms - (arrival_ms % HOUR_MS + HOUR_MS) % HOUR_MS;
    int64_t from_ms = MAX(hour_ms, redraw->first_ms + 1);
    uint32_t length = (uint32_t)(MIN(hour_ms + HOUR_MS, redraw->last_ms) - from_ms);
    struct random random = {scramble(key ^ scramble((uint64_t)hour_ms))};
    uint32_t at = ((uint32_t)(arrival_ms - from_ms) + random_below(&random, length)) % length;
    uint32_t piece = length / PIECES, places[PIECES];
    if (at >= piece * PIECES)
        return from_ms + at;
    for (uint32_t i = 0; i < PIECES; i++)
        places[i] = i;
    random_shuffle(&random, places, PIECES);
    return from_ms + (int64_t)places[at / piece] * piece + at % piece;
}

void shuffle_arrivals(const struct redraw *redraw, const struct settings *settings,
                      struct workload *drawn)
{
    const struct job *read = redraw->trace->jobs;
    uint64_t key = random_stream(settings->seed, "varied arrivals").state;
    bool moves = false;
    for (uint32_t i = 0; settings->mode != MODE_FILL && i < drawn->count; i++) {
        if (stays_as_read(&read[i]))
            continue;
        uint32_t first = first_of_gang(redraw->gangs, i);
        int64_t lead_ms = read[stays_as_read(&read[first]) ? i : first].arrival_ms;
        int64_t arrival_ms = read[i].arrival_ms - lead_ms + moved_ms(redraw, key, lead_ms);
        moves |= lead_ms != redraw->first_ms && lead_ms != redraw->last_ms;
        /* Two runs of a gang are told apart by their times, which may now overlap. */
        if (redraw->gangs)
            drawn->jobs[i] = job_in_gang_copy(drawn, drawn->jobs[i], first);
        drawn->jobs[i].arrival_ms = MIN(MAX(arrival_ms, redraw->first_ms), redraw->last_ms);
    }
    if (!moves)
        notices_add(&drawn->notices, "NothingToVary",
                    "--vary arrivals changes nothing, as %s; in a fill, --load shuffles the jobs",
                    settings->mode == MODE_FILL ? "a fill has no clock"
                                                : "no job arrives between the first and the last");
}

struct named_row {
    const char *name;
    size_t index;
};

/* With node9 before node10, as Slurm has them. */
static int by_natural_name(const void *left, const void *right)
{
    const char *a = ((const struct named_row *)left)->name;
    const char *b = ((const struct named_row *)right)->name;
    for (bool in_number = false; *a || *b; a++, b++) {
        size_t digits_a = in_number ? 0 : strspn(a, "0123456789");
        size_t digits_b = in_number ? 0 : strspn(b, "0123456789");
        if (digits_a && digits_b && digits_a != digits_b)
            return ORDER(digits_a, digits_b);
        if (*a != *b)
            return ORDER((unsigned char)*a, (unsigned char)*b);
        in_number = isdigit((unsigned char)*a);
    }
    return 0;
}

void forget_row_order(const struct settings *settings, struct cluster *cluster)
{
    if (!(settings->vary & VARY_TIES) || !cluster->count)
        return;
    size_t count = cluster->count;
    struct keys names = cluster->names;
    FREED struct ps_node_spec *nodes = duplicate(cluster->nodes, count, sizeof *nodes);
    FREED struct node_facts *facts = duplicate(cluster->facts, count, sizeof *facts);
    FREED struct named_row *rows = allocate(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        rows[i] = (struct named_row){nodes[i].name, i};
        if (facts[i].row_name == nodes[i].name)
            facts[i].row_name = NULL;
    }
    qsort(rows, count, sizeof *rows, by_natural_name);
    cluster->names = (struct keys){0};
    cluster->count = cluster->gpus = 0;
    cluster->dra = NULL; /* it has the nodes by their old places */
    for (size_t i = 0; i < count; i++)
        cluster_add(cluster, &nodes[rows[i].index], &facts[rows[i].index]);
    keys_release(&names);
}
