/* FGD for requests that are all different. Taking x from a device with r free, on a node with c
 * CPU, costs at least
 *
 *     x P(r, c) + (r - x) (P(r, c) - P(r - x, c - the job's CPU))
 *
 * of usable share, where P is the weight of the shapes that such a device can take. P rises with
 * both arguments. So devices are filed by r and c, and the search climbs from the smallest of each
 * until the first term alone is too much. */
#include "index/fast.h"

#include <stdlib.h>

/* Column 0 is for nodes with odd tenants, to which the bound does not apply. */
enum { PARTIAL_ROWS = 40, ROWS = PARTIAL_ROWS + IDLE_CLASSES, CPU_BANDS = 15 };

struct climb {
    const struct ps_mix *mix;
    const struct pool_mix *pool;
    const struct ps_request *request;
    struct sheet *sheet;
    struct entry need;
    struct plain_ask ask;
    int32_t share;
    int64_t taken; /* over all its devices, times the total weight */

    merit_t best;
    int64_t most_loss_to_tie, most_loss_to_win;
    int32_t order_to_tie;
};

/* Bands run to twice the largest need, past which no job's CPU makes a difference. */
static int32_t band_width(const struct ps_mix *mix)
{
    int32_t largest = mix->cpus.count ? mix->cpus.rungs[mix->cpus.count - 1] : 0;
    return largest / ((CPU_BANDS - 1) / 2) + 1;
}

static void lay_out(struct fast *fast)
{
    const struct ps_cluster *cluster = fast->cluster;
    struct slopes *slopes = &fast->slopes;
    slopes->sheets = ps_alloc(cluster->fleet->pool_count, sizeof *slopes->sheets);
    slopes->pins = ps_alloc(cluster->fleet->size.devices, sizeof *slopes->pins);
    slopes->item_ranks = ps_alloc(cluster->fleet->size.devices, sizeof *slopes->item_ranks);
    for (uint32_t rank = 0; rank < cluster->fleet->size.nodes; rank++)
        for (uint32_t i = 0; i < cluster->nodes[rank].view.device_count; i++)
            slopes->item_ranks[cluster->first_devices[rank] + i] = rank;
    for (uint32_t pool = 0; pool < cluster->fleet->pool_count; pool++)
        if (ps_slopes_cover(fast, pool, &(struct ps_request){.gpus = 1}))
            ps_sheet_init(&slopes->sheets[pool], ROWS);
}

static void insert(struct fast *fast, struct entry entry)
{
    const struct node *node = &fast->cluster->nodes[entry_item(&entry)];
    struct sheet *sheet = &fast->slopes.sheets[type_of(node)->pool];
    uint32_t first = fast->cluster->first_devices[entry_item(&entry)];
    int32_t band = entry.cpu_milli / band_width(fast->cluster->placer->mix);
    uint32_t column = node->odd_holds ? 0 : 1 + (uint32_t)LEAST(band, CPU_BANDS - 1);
    int32_t idle_reach = entry.reach;
    for (uint32_t i = 0; sheet->rows && i < node->view.device_count; i++) {
        entry.reach = node->view.device_free[i];
        if (entry.reach == PS_GPU) {
            entry.reach = idle_reach; /* one entry stands for all its idle devices */
            idle_reach = 0;
        }
        entry.order = item_order(first + i);
        if (entry.reach > 0)
            ps_sheet_add(sheet, reach_class(entry.reach, PARTIAL_ROWS) * SHEET_COLUMNS + column,
                         entry, fast->slopes.pins);
    }
}

void ps_slopes_remove(struct fast *fast, uint32_t rank)
{
    uint32_t first = fast->cluster->first_devices[rank];
    for (uint32_t i = 0; i < fast->cluster->nodes[rank].view.device_count; i++)
        ps_sheet_remove(fast->slopes.pins, first + i);
}

static void catch_up(struct fast *fast)
{
    const struct roster *roster = &fast->roster;
    if (!fast->slopes.sheets)
        lay_out(fast);
    ps_fast_digest(fast);
    for (uint32_t at = roster_since(roster, fast->slopes.cursor); at < roster->count; at++)
        if (roster->entries[at].reach >= 0)
            insert(fast, roster->entries[at]);
    fast->slopes.cursor = roster->clock;
}

static void raise_bar(const struct fast *fast, struct climb *climb, merit_t merit)
{
    const int64_t *most_change = climb->mix->scale.most_change;
    int32_t score = merit ? merit_score(merit) : 0;
    climb->best = merit;
    climb->most_loss_to_tie = score > 0 ? most_change[score] + climb->taken : INT64_MAX;
    climb->most_loss_to_win = !merit                  ? INT64_MAX
                              : score < FGD_TOP_SCORE ? most_change[score + 1] + climb->taken
                                                      : -1;
    climb->order_to_tie =
        merit ? item_order(fast->cluster->first_devices[merit_rank(merit)]) + 1 : ANY_ORDER;
}

static int64_t weight_at(const struct climb *climb, int32_t reach, int32_t cpu_milli)
{
    const struct takers *takers = climb->pool->plain;
    return takers_row(
        takers, ladder_level(&climb->mix->cpus, cpu_milli))[ladder_level(&takers->shares, reach)];
}

/* The least loss for a device whose reach and CPU are from `low` to `high`. `weight` is P at `low`.
 */
static int64_t least_loss(const struct climb *climb, const struct entry *low,
                          const struct entry *high, int64_t weight)
{
    int32_t cpu_left = cpu_after(high->cpu_milli, climb->request->cpu_milli);
    int64_t later = weight_at(climb, (int32_t)LEAST(high->reach, PS_GPU) - climb->share, cpu_left);
    int64_t loss = climb->request->gpus * (climb->share * weight) +
                   MOST(LEAST(low->reach, PS_GPU) - climb->share, 0) * MOST(weight - later, 0);
    if (low->reach < PS_GPU || low->reach < high->reach)
        return loss;
    uint32_t idle = (uint32_t)(low->reach - PS_GPU + 1);
    int64_t woken =
        whole_usable(climb->pool, ladder_level(&climb->mix->cpus, low->cpu_milli), idle) -
        whole_usable(climb->pool, ladder_level(&climb->mix->cpus, cpu_left),
                     idle - climb->request->gpus);
    return loss + MOST(woken, 0);
}

static void try_device(struct fast *fast, struct climb *climb, const struct entry *entry, bool odd)
{
    int64_t loss =
        odd ? 0 : least_loss(climb, entry, entry, weight_at(climb, entry->reach, entry->cpu_milli));
    if (loss >
        (entry->order >= climb->order_to_tie ? climb->most_loss_to_tie : climb->most_loss_to_win))
        return;
    uint32_t rank = fast->slopes.item_ranks[entry_item(entry)];
    const struct plain_ask *ask =
        fast->digests[rank].is_plain && climb->ask.takers ? &climb->ask : NULL;
    fast->cluster->work.scores += ask != NULL;
    int32_t estimate =
        ask ? plain_estimate(climb->mix, &fast->digests[rank], ask, ask->need) : FGD_TOP_SCORE;
    if (merit_of(estimate, rank) <= climb->best)
        return;
    merit_t merit = digest_merit(fast, rank, climb->request, ask, estimate);
    if (merit > climb->best)
        raise_bar(fast, climb, merit);
}

static void search_cell(struct fast *fast, struct climb *climb, uint32_t index, int64_t loss)
{
    const struct cell *cell = &climb->sheet->cells[index];
    struct entry need = climb->need;
    for (uint32_t at = 0; at < cell->count && loss <= climb->most_loss_to_tie; at += SIEVE_BATCH) {
        need.order = loss > climb->most_loss_to_win ? climb->order_to_tie : ANY_ORDER;
        if (climb->sheet->summaries[index].order < need.order)
            return;
        uint32_t kept[SIEVE_BATCH];
        uint32_t found = fast_sift(fast, cell->entries + at, cell->count - at, &need, kept);
        for (uint32_t i = 0; i < found; i++) {
            const struct entry *entry = &cell->entries[at + kept[i]];
            if (loss <= climb->most_loss_to_win || entry->order >= climb->order_to_tie)
                try_device(fast, climb, entry, index % SHEET_COLUMNS == 0);
        }
        if (found == 0 && cell->count <= SIEVE_BATCH)
            ps_sheet_tighten(climb->sheet, index, fast->vectors);
    }
}

static void climb_sheet(struct fast *fast, struct climb *climb)
{
    const struct sheet *sheet = climb->sheet;
    int32_t width = band_width(climb->mix);
    uint32_t columns = CPU_BANDS + 1;
    for (uint32_t row = reach_class(climb->need.reach, PARTIAL_ROWS); row < ROWS; row++) {
        if ((sheet->filled[row] & ((1U << columns) - 1)) == 0)
            continue;
        uint32_t kept[SIEVE_BATCH];
        const struct entry *summaries = &sheet->summaries[row * SHEET_COLUMNS];
        uint32_t found = fast_sift(fast, summaries, columns, &climb->need, kept);
        for (uint32_t i = 0; i < found && kept[i] < columns; i++) {
            int32_t least_reach = class_least_reach(row, PARTIAL_ROWS);
            int64_t least_cpu = MOST(((int64_t)kept[i] - 1) * width, climb->need.cpu_milli);
            struct entry low = {.reach = MOST(least_reach, climb->need.reach),
                                .cpu_milli = (int32_t)LEAST(least_cpu, INT32_MAX)};
            int64_t weight = kept[i] ? weight_at(climb, low.reach, low.cpu_milli) : 0;
            if (climb->request->gpus * (climb->share * weight) > climb->most_loss_to_tie)
                columns = kept[i]; /* and so in every later row */
            else
                search_cell(fast, climb, row * SHEET_COLUMNS + kept[i],
                            kept[i] ? least_loss(climb, &low, &summaries[kept[i]], weight) : 0);
        }
    }
}

bool ps_slopes_cover(const struct fast *fast, uint32_t pool, const struct ps_request *request)
{
    enum { LEAST_NODES = 16 }; /* a smaller pool is not worth a sheet */
    const struct ps_cluster *cluster = fast->cluster;
    return fast->shortcut.by_fragmentation && cluster->placer->mix->pools[pool].plain &&
           cluster->fleet->pools[pool].node_count >= LEAST_NODES &&
           (request->gpus == 1 || (wants_whole(request) && !(request->flags & PS_MODE_SHARED)));
}

merit_t ps_slopes_best(struct fast *fast, uint32_t pool, const struct ps_request *request,
                       merit_t best)
{
    const struct ps_mix *mix = fast->cluster->placer->mix;
    struct demand demand = ps_pool_demand(mix->fleet, pool, request);
    if (demand.least_reach == INT32_MAX || request->gpus > mix->fleet->size.most_devices)
        return best;
    catch_up(fast);
    struct climb climb = {.mix = mix,
                          .pool = &mix->pools[pool],
                          .request = request,
                          .sheet = &fast->slopes.sheets[pool],
                          .need = need_of(request, demand.least_reach),
                          .ask = plain_ask(mix, pool, request, demand.share),
                          .share = demand.share,
                          .taken = (demand.most_share + request->gpus) * mix->total_weight};
    raise_bar(fast, &climb, best);
    climb_sheet(fast, &climb);
    return climb.best;
}

void ps_slopes_release(struct fast *fast)
{
    struct slopes *slopes = &fast->slopes;
    for (uint32_t pool = 0; slopes->sheets && pool < fast->cluster->fleet->pool_count; pool++)
        ps_sheet_release(&slopes->sheets[pool]);
    free(slopes->sheets);
    free(slopes->pins);
    free(slopes->item_ranks);
}
