/* Nodes filed by the policy's key and by reach. A search visits only the cells with enough reach,
 * the best keys first, and stops where no key can beat what it has found. */
#include "index/fast.h"

#include <stdlib.h>

enum { MOST_LEVELS = 128, NODES_PER_LEVEL = 8, IDLE_CLASSES = 8 };

/* A walk over one pool for one request. */
struct walk {
    const struct ps_request *request;
    const struct sheet *sheet;
    struct entry need;
    int64_t ceiling;
    bool trusting; /* take each node's bound for its merit, and score nothing */
};

static uint32_t reach_class(int32_t reach)
{
    const uint32_t partial_classes = REACH_CLASSES - IDLE_CLASSES;
    if (reach >= PS_GPU)
        return partial_classes + (uint32_t)LEAST(reach - PS_GPU, IDLE_CLASSES - 1);
    return reach ? 1 + (uint32_t)reach / (uint32_t)(PS_GPU / (partial_classes - 1) + 1) : 0;
}

static int32_t key_of(const struct fast *fast, uint32_t rank)
{
    const struct ps_cluster *cluster = fast->cluster;
    if (fast->ranking)
        return fast->ranking->key(cluster->placer->state, &cluster->nodes[rank].view);
    return fast->all_equal ? (int32_t)rank : 0;
}

/* No node with this key or a higher one, and this rank or a later one, has more merit. */
static merit_t merit_bound(const struct fast *fast, const struct walk *walk, int32_t key,
                           uint32_t rank)
{
    if (fast->ranking)
        return merit_of((int32_t)((walk->ceiling - key) >> fast->ranking->shift), rank);
    return fast->all_equal ? merit_of(0, (uint32_t)key) : UINT64_MAX;
}

static void lay_out(struct fast *fast)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    struct grid *grid = &fast->grid;
    uint32_t most_key = fast->all_equal ? fleet->size.nodes : 0;
    if (fast->ranking)
        most_key = (uint32_t)fast->ranking->most_key(fast->cluster->placer->state);

    grid->sheets = ps_alloc(fleet->pool_count, sizeof *grid->sheets);
    grid->pins = ps_alloc(fleet->size.nodes, sizeof *grid->pins);
    grid->keys = ps_alloc(fleet->size.nodes, sizeof *grid->keys);
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        struct sheet *sheet = &grid->sheets[pool];
        uint32_t levels = LEAST(fleet->pools[pool].node_count / NODES_PER_LEVEL + 1, MOST_LEVELS);
        while (most_key >> sheet->key_shift >= levels)
            sheet->key_shift++;
        sheet->levels = (most_key >> sheet->key_shift) + 1;
        sheet->cells = ps_alloc((size_t)sheet->levels * REACH_CLASSES, sizeof *sheet->cells);
        sheet->filled = ps_alloc(sheet->levels, sizeof *sheet->filled);
    }
}

static void insert(struct fast *fast, struct entry entry)
{
    struct grid *grid = &fast->grid;
    uint32_t pool = type_of(&fast->cluster->nodes[entry.rank])->pool;
    struct sheet *sheet = &grid->sheets[pool];
    int32_t key = key_of(fast, entry.rank);
    uint32_t level = LEAST((uint32_t)key >> sheet->key_shift, sheet->levels - 1);
    uint32_t class = reach_class(entry.reach);
    struct cell *cell = &sheet->cells[level * REACH_CLASSES + class];

    grid->keys[entry.rank] = key;
    grid->pins[entry.rank] = (struct pin){.cell = cell, .slot = cell->count, .pool = pool};
    sheet->filled[level] |= 1U << class;
    PS_APPEND(cell->entries, cell->count, cell->capacity, entry);
}

void ps_grid_remove(struct fast *fast, uint32_t rank)
{
    struct grid *grid = &fast->grid;
    if (!grid->sheets || !grid->pins[rank].cell)
        return;
    struct pin pin = grid->pins[rank];
    struct entry last = pin.cell->entries[--pin.cell->count];
    pin.cell->entries[pin.slot] = last;
    grid->pins[last.rank].slot = pin.slot;
    grid->pins[rank].cell = NULL;

    struct sheet *sheet = &grid->sheets[pin.pool];
    size_t index = (size_t)(pin.cell - sheet->cells);
    sheet->filled[index / REACH_CLASSES] ^= (uint32_t)(pin.cell->count == 0)
                                            << index % REACH_CLASSES;
}

static void catch_up(struct fast *fast)
{
    const struct roster *roster = &fast->roster;
    if (!fast->grid.sheets)
        lay_out(fast);
    for (uint32_t at = ps_roster_since(roster, fast->grid.cursor); at < roster->count; at++)
        if (roster->entries[at].reach >= 0)
            insert(fast, roster->entries[at]);
    fast->grid.cursor = roster->clock;
}

/* False if no node of the pool can take the request. */
static bool begin_walk(const struct fast *fast, uint32_t pool, struct walk *walk)
{
    const struct ps_request *request = walk->request;
    struct demand demand = ps_pool_demand(fast->cluster->fleet, pool, request);
    walk->sheet = &fast->grid.sheets[pool];
    walk->need = (struct entry){.reach = demand.least_reach,
                                .cpu_milli = request->cpu_milli,
                                .memory_mib = request->memory_mib};
    if (fast->ranking)
        walk->ceiling =
            fast->ranking->ceiling(fast->cluster->placer->state, request, demand.most_share);
    return demand.least_reach != INT32_MAX;
}

static merit_t best_in_cell(struct fast *fast, const struct walk *walk, const struct cell *cell,
                            merit_t best)
{
    fast->cluster->work.index_steps += cell->count;
    for (uint32_t at = 0; at < cell->count; at += SIEVE_BATCH) {
        uint32_t ranks[SIEVE_BATCH];
        uint32_t kept = fast->sift(cell->entries + at, LEAST(cell->count - at, SIEVE_BATCH),
                                   &walk->need, ranks);
        for (uint32_t i = 0; i < kept; i++) {
            merit_t merit = merit_bound(fast, walk, fast->grid.keys[ranks[i]], ranks[i]);
            if (!walk->trusting && merit > best)
                merit = search_merit(fast->cluster, ranks[i], walk->request);
            best = MOST(best, merit);
        }
    }
    return best;
}

static merit_t best_in_grid(struct fast *fast, const struct ps_request *request, bool trusting,
                            merit_t best)
{
    struct walk walk = {.request = request, .trusting = trusting};
    for (uint32_t pool = 0; pool < fast->cluster->fleet->pool_count; pool++) {
        if (!begin_walk(fast, pool, &walk))
            continue;
        const struct sheet *sheet = walk.sheet;
        uint32_t enough = UINT32_MAX << reach_class(walk.need.reach);
        for (uint32_t level = 0; level < sheet->levels; level++) {
            uint32_t classes = sheet->filled[level] & enough;
            if (classes &&
                merit_bound(fast, &walk, (int32_t)(level << sheet->key_shift), 0) <= best)
                break;
            for (const struct cell *row = &sheet->cells[level * REACH_CLASSES]; classes;
                 classes &= classes - 1)
                best = best_in_cell(fast, &walk, &row[__builtin_ctz(classes)], best);
        }
    }
    return best;
}

/* Usually the node with the best bound lives up to it, and is the only one scored. */
merit_t ps_grid_best(struct fast *fast, const struct ps_request *request)
{
    merit_t found = 0;
    catch_up(fast);
    if (fast->ranking || fast->all_equal) {
        merit_t hoped = best_in_grid(fast, request, true, 0);
        found = hoped ? search_merit(fast->cluster, merit_rank(hoped), request) : 0;
        if (found == hoped)
            return found;
    }
    return best_in_grid(fast, request, false, found);
}

/* Raises `latest` by the nodes that pass the walk's sieve, until it is `enough`. */
static enum ps_reason latest_stop(struct fast *fast, const struct walk *walk, enum ps_reason latest,
                                  enum ps_reason enough)
{
    const struct sheet *sheet = walk->sheet;
    uint32_t roomy = UINT32_MAX << reach_class(walk->need.reach);
    for (uint32_t level = 0; level < sheet->levels && latest < enough; level++) {
        for (uint32_t classes = sheet->filled[level] & roomy; classes && latest < enough;
             classes &= classes - 1) {
            const struct cell *cell =
                &sheet->cells[level * REACH_CLASSES + (uint32_t)__builtin_ctz(classes)];
            for (uint32_t at = 0; at < cell->count && latest < enough; at += SIEVE_BATCH) {
                uint32_t ranks[SIEVE_BATCH];
                uint32_t count = LEAST(cell->count - at, SIEVE_BATCH);
                uint32_t kept = fast->sift(cell->entries + at, count, &walk->need, ranks);
                fast->cluster->work.index_steps += count;
                for (uint32_t i = 0; i < kept && latest < enough; i++) {
                    struct ps_offer offer;
                    enum ps_reason reason =
                        search_check(fast->cluster, ranks[i], walk->request, &offer);
                    latest = MOST(latest, reason);
                }
            }
        }
    }
    return latest;
}

/* Steps 1 to 5 give the same reason throughout a pool. A later step needs a node with room on its
 * devices, and each is looked for only among the nodes that pass the steps before it. */
enum ps_reason ps_grid_reason(struct fast *fast, const struct ps_request *request)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    struct walk walk = {.request = request};
    enum ps_reason latest = PS_FITS;
    catch_up(fast);
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        const struct type *type = fleet->pools[pool].type;
        if (left_out(type, request))
            continue;
        enum ps_reason early = pool_gate(fleet, pool, request);
        early = early == PS_FITS ? ps_device_shortage(type, request) : early;
        latest = MOST(latest, early);
        if (!begin_walk(fast, pool, &walk))
            continue;
        if (request->extra)
            latest = latest_stop(fast, &walk, latest, PS_INSUFFICIENT_RESOURCE);
        walk.need.memory_mib = 0;
        if (request->memory_mib)
            latest = latest_stop(fast, &walk, latest, PS_INSUFFICIENT_HOST_MEMORY);
        walk.need.cpu_milli = 0;
        if (request->cpu_milli)
            latest = latest_stop(fast, &walk, latest, PS_INSUFFICIENT_CPU);
    }
    return reason_or_default(latest, request);
}

void ps_grid_release(struct fast *fast)
{
    struct grid *grid = &fast->grid;
    for (uint32_t pool = 0; grid->sheets && pool < fast->cluster->fleet->pool_count; pool++) {
        struct sheet *sheet = &grid->sheets[pool];
        for (uint32_t i = 0; i < sheet->levels * REACH_CLASSES; i++)
            free(sheet->cells[i].entries);
        free(sheet->cells);
        free(sheet->filled);
    }
    free(grid->sheets);
    free(grid->pins);
    free(grid->keys);
}
