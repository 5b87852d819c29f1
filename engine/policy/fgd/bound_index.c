/* FGD for requests that are all different. Devices are filed by the r and c of least_loss.h, and
 * the search climbs from the smallest of each until the first term alone is too much. */
#include "policy/fgd/index.h"
#include "policy/fgd/least_loss.h"

/* Column 0 is for nodes with a constraining tenant, to which the bound does not apply. */
enum { PARTIAL_ROWS = 40, ROWS = PARTIAL_ROWS + IDLE_CLASSES, CPU_BANDS = 15 };

/* A large pool has a grid for each range of ordinals. Scores are coarse, so the first usually has
 * a best node, and then the others need not be searched for ties. */
enum { NODES_PER_GRID = 16384 };

struct bound_search {
    struct loss_terms terms;
    struct bucket_grid *bucket_grid;
    struct room_entry need;
    struct plain_ask ask;
    int64_t taken; /* over all its devices, times the total weight */

    packed_score_t best;
    int64_t most_loss_to_tie, most_loss_to_win;
    int32_t order_to_tie;
};

/* Bands run to twice the largest need, past which no job's CPU makes a difference. */
static int32_t band_width(const struct ps_mix *mix)
{
    int32_t largest = mix->cpus.count ? mix->cpus.values[mix->cpus.count - 1] : 0;
    return largest / ((CPU_BANDS - 1) / 2) + 1;
}

static bool covers(const struct ps_cluster *cluster, uint32_t pool,
                   const struct ps_request *request)
{
    enum { MIN_NODES = 16 }; /* a smaller pool is quicker to scan */
    return has_least_loss(cluster->placer->mix, pool, request) &&
           cluster->fleet->pools[pool].node_count >= MIN_NODES;
}

static void lay_out(struct fgd_index *index)
{
    const struct ps_cluster *cluster = index->cluster;
    struct bound_index *bound_index = &index->bound_index;
    uint32_t pools = cluster->fleet->pool_count;
    uint32_t *firsts = bound_index->first_grids = ps_alloc(pools + 1, sizeof *firsts);
    for (uint32_t pool = 0; pool < pools; pool++)
        firsts[pool + 1] =
            firsts[pool] + (covers(cluster, pool, &(struct ps_request){.gpus = 1})
                                ? cluster->fleet->pools[pool].node_count / NODES_PER_GRID + 1
                                : 0);
    bound_index->bucket_grids = ps_alloc(firsts[pools], sizeof *bound_index->bucket_grids);
    bound_index->refs = ps_alloc(cluster->fleet->size.devices, sizeof *bound_index->refs);
    bound_index->item_ordinals =
        ps_alloc(cluster->fleet->size.devices, sizeof *bound_index->item_ordinals);
    for (uint32_t ordinal = 0; ordinal < cluster->fleet->size.nodes; ordinal++)
        for (uint32_t i = 0; i < cluster->nodes[ordinal].view.device_count; i++)
            bound_index->item_ordinals[cluster->first_devices[ordinal] + i] = ordinal;
    for (uint32_t grid = 0; grid < firsts[pools]; grid++)
        ps_bucket_grid_init(&bound_index->bucket_grids[grid], ROWS);
}

static void insert(struct fgd_index *index, struct room_entry entry)
{
    const struct node *node = &index->cluster->nodes[entry_item(&entry)];
    const uint32_t *firsts = &index->bound_index.first_grids[type_of(node)->pool];
    uint64_t grids = firsts[1] - firsts[0];
    if (grids == 0)
        return;
    struct bucket_grid *bucket_grid = &index->bound_index.bucket_grids[firsts[0]];
    if (grids > 1)
        bucket_grid += entry_item(&entry) * grids / index->cluster->fleet->size.nodes;
    uint32_t first = index->cluster->first_devices[entry_item(&entry)];
    int32_t band = entry.cpu_milli / band_width(index->cluster->placer->mix);
    uint32_t column = node->constraining_holds ? 0 : 1 + (uint32_t)MIN(band, CPU_BANDS - 1);
    int32_t idle_free = entry.largest_free;
    for (uint32_t i = 0; i < node->view.device_count; i++) {
        entry.largest_free = node->view.device_free[i];
        if (entry.largest_free == PS_GPU) {
            entry.largest_free = idle_free; /* one entry stands for all its idle devices */
            idle_free = 0;
        }
        entry.order = item_order(first + i);
        if (entry.largest_free > 0)
            ps_bucket_grid_add(bucket_grid,
                               free_class(entry.largest_free, PARTIAL_ROWS) * BUCKET_GRID_COLUMNS +
                                   column,
                               entry, index->bound_index.refs);
    }
}

void ps_bound_index_remove(struct fgd_index *index, uint32_t ordinal)
{
    uint32_t first = index->cluster->first_devices[ordinal];
    for (uint32_t i = 0; i < index->cluster->nodes[ordinal].view.device_count; i++)
        ps_bucket_grid_remove(index->bound_index.refs, first + i);
}

static void catch_up(struct fgd_index *index)
{
    const struct change_log *change_log = &index->fast->change_log;
    if (!index->bound_index.bucket_grids)
        lay_out(index);
    ps_fgd_update_digests(index);
    for (uint32_t at = change_log_since(change_log, index->bound_index.cursor);
         at < change_log->count; at++)
        if (change_log->entries[at].largest_free >= 0)
            insert(index, change_log->entries[at]);
    index->bound_index.cursor = change_log->clock;
}

static void set_best(const struct fgd_index *index, struct bound_search *search,
                     packed_score_t packed)
{
    const int64_t *most_change = search->terms.mix->scale.most_change;
    int32_t score = packed ? unpack_score(packed) : 0;
    search->best = packed;
    search->most_loss_to_tie = score > 0 ? most_change[score] + search->taken : INT64_MAX;
    search->most_loss_to_win = !packed                 ? INT64_MAX
                               : score < FGD_TOP_SCORE ? most_change[score + 1] + search->taken
                                                       : -1;
    search->order_to_tie =
        packed ? item_order(index->cluster->first_devices[packed_ordinal(packed)]) + 1 : ANY_ORDER;
}

static void try_device(struct fgd_index *index, struct bound_search *search,
                       const struct room_entry *entry, bool odd)
{
    int64_t loss =
        odd ? 0
            : least_loss(&search->terms, entry, entry,
                         weight_at(&search->terms, entry->largest_free, entry->cpu_milli));
    if (loss > (entry->order >= search->order_to_tie ? search->most_loss_to_tie
                                                     : search->most_loss_to_win))
        return;
    uint32_t ordinal = index->bound_index.item_ordinals[entry_item(entry)];
    const struct plain_ask *ask =
        index->digests[ordinal].is_plain && search->ask.fit_weights ? &search->ask : NULL;
    index->cluster->work.scores += ask != NULL;
    int32_t estimate =
        ask ? plain_estimate(search->terms.mix, &index->digests[ordinal], ask, ask->need)
            : FGD_TOP_SCORE;
    if (pack_score(estimate, ordinal) <= search->best)
        return;
    packed_score_t packed =
        digest_packed_score(index, ordinal, search->terms.request, ask, estimate);
    if (packed > search->best)
        set_best(index, search, packed);
}

static void search_bucket(struct fgd_index *index, struct bound_search *search, uint32_t id,
                          int64_t loss)
{
    const struct bucket *bucket = &search->bucket_grid->buckets[id];
    struct room_entry need = search->need;
    for (uint32_t at = 0; at < bucket->count && loss <= search->most_loss_to_tie;
         at += FILTER_BATCH) {
        need.order = loss > search->most_loss_to_win ? search->order_to_tie : ANY_ORDER;
        if (search->bucket_grid->summaries[id].order < need.order)
            return;
        uint32_t kept[FILTER_BATCH];
        uint32_t found =
            fast_filter(index->fast, bucket->entries + at, bucket->count - at, &need, kept);
        for (uint32_t i = 0; i < found; i++) {
            const struct room_entry *entry = &bucket->entries[at + kept[i]];
            if (loss <= search->most_loss_to_win || entry->order >= search->order_to_tie)
                try_device(index, search, entry, id % BUCKET_GRID_COLUMNS == 0);
        }
        if (found == 0 && bucket->count <= FILTER_BATCH)
            ps_bucket_grid_tighten(search->bucket_grid, id, index->fast->vectors);
    }
}

static void search_buckets(struct fgd_index *index, struct bound_search *search)
{
    const struct bucket_grid *bucket_grid = search->bucket_grid;
    int32_t width = band_width(search->terms.mix);
    uint32_t columns = CPU_BANDS + 1;
    for (uint32_t row = free_class(search->need.largest_free, PARTIAL_ROWS); row < ROWS; row++) {
        if ((bucket_grid->filled[row] & ((1U << columns) - 1)) == 0)
            continue;
        uint32_t kept[FILTER_BATCH];
        const struct room_entry *summaries = &bucket_grid->summaries[row * BUCKET_GRID_COLUMNS];
        uint32_t found = fast_filter(index->fast, summaries, columns, &search->need, kept);
        for (uint32_t i = 0; i < found && kept[i] < columns; i++) {
            int32_t min_free = class_min_free(row, PARTIAL_ROWS);
            int64_t least_cpu = MAX(((int64_t)kept[i] - 1) * width, search->need.cpu_milli);
            struct room_entry low = {.largest_free = MAX(min_free, search->need.largest_free),
                                     .cpu_milli = (int32_t)MIN(least_cpu, INT32_MAX)};
            int64_t weight =
                kept[i] ? weight_at(&search->terms, low.largest_free, low.cpu_milli) : 0;
            if (search->terms.request->gpus * (search->terms.share * weight) >
                search->most_loss_to_tie)
                columns = kept[i]; /* and so in every later row */
            else
                search_bucket(
                    index, search, row * BUCKET_GRID_COLUMNS + kept[i],
                    kept[i] ? least_loss(&search->terms, &low, &summaries[kept[i]], weight) : 0);
        }
    }
}

bool ps_bound_index_search(void *state, uint32_t pool, const struct ps_request *request,
                           packed_score_t *best)
{
    struct fgd_index *index = state;
    if (!covers(index->cluster, pool, request))
        return false;
    const struct ps_mix *mix = index->cluster->placer->mix;
    struct pool_demand demand = ps_pool_demand(mix->fleet, pool, request);
    if (demand.min_free == INT32_MAX || request->gpus > mix->fleet->size.most_devices)
        return true;
    catch_up(index);
    struct bound_search search = {.terms = {mix, &mix->pools[pool], request, demand.share},
                                  .need = need_of(request, demand.min_free),
                                  .ask = plain_ask(mix, pool, request, demand.share),
                                  .taken = (demand.most_share + request->gpus) * mix->total_weight};
    set_best(index, &search, *best);
    const uint32_t *firsts = &index->bound_index.first_grids[pool];
    for (uint32_t grid = firsts[0]; grid < firsts[1]; grid++) {
        search.bucket_grid = &index->bound_index.bucket_grids[grid];
        search_buckets(index, &search);
    }
    *best = search.best;
    return true;
}

void ps_bound_index_release(struct fgd_index *index)
{
    struct bound_index *bound_index = &index->bound_index;
    uint32_t pools = index->cluster->fleet->pool_count;
    for (uint32_t grid = 0; bound_index->bucket_grids && grid < bound_index->first_grids[pools];
         grid++)
        ps_bucket_grid_release(&bound_index->bucket_grids[grid]);
    PS_FREE_ALL(bound_index->bucket_grids, bound_index->first_grids, bound_index->refs,
                bound_index->item_ordinals);
}
