#include "index/bucket_grid.h"

static const struct room_entry nothing = {.largest_free = -1, .order = ANY_ORDER};

void ps_bucket_grid_init(struct bucket_grid *bucket_grid, uint32_t rows)
{
    size_t buckets = (size_t)rows * BUCKET_GRID_COLUMNS;
    *bucket_grid = (struct bucket_grid){
        .buckets = ps_alloc(buckets, sizeof *bucket_grid->buckets),
        .summaries = ps_alloc(buckets + FILTER_OVERREAD, sizeof *bucket_grid->summaries),
        .filled = ps_alloc(rows, sizeof *bucket_grid->filled),
        .rows = rows};
    for (size_t i = 0; i < buckets; i++)
        bucket_grid->summaries[i] = nothing;
}

void ps_bucket_grid_release(struct bucket_grid *bucket_grid)
{
    for (size_t i = 0; i < (size_t)bucket_grid->rows * BUCKET_GRID_COLUMNS; i++)
        free(bucket_grid->buckets[i].entries);
    PS_FREE_ALL(bucket_grid->buckets, bucket_grid->summaries, bucket_grid->filled);
}

static uint32_t columns_spanned(uint32_t filled)
{
    return 63U - (uint32_t)__builtin_clzll((uint64_t)filled << 1 | 1);
}

/* For a bucket that gains its first entry, or loses its last. */
static void toggle_filled(struct bucket_grid *bucket_grid, uint32_t bucket)
{
    uint32_t row = bucket / BUCKET_GRID_COLUMNS;
    uint32_t before = columns_spanned(bucket_grid->filled[row]);
    uint32_t after =
        columns_spanned(bucket_grid->filled[row] ^= 1U << bucket % BUCKET_GRID_COLUMNS);
    for (uint32_t column = MIN(before, after); column < MAX(before, after); column++)
        bucket_grid->rows_from[column][row / 64] ^= UINT64_C(1) << row % 64;
}

void ps_bucket_grid_add(struct bucket_grid *bucket_grid, uint32_t bucket, struct room_entry entry,
                        struct bucket_ref *refs)
{
    struct bucket *into = &bucket_grid->buckets[bucket];
    refs[entry_item(&entry)] =
        (struct bucket_ref){.bucket_grid = bucket_grid, .bucket = bucket, .position = into->count};
    if (into->count == 0)
        toggle_filled(bucket_grid, bucket);
    bucket_grid->summaries[bucket] = best_of(bucket_grid->summaries[bucket], entry);
    if (into->count + FILTER_OVERREAD >= into->capacity)
        into->entries = ps_grow(into->entries, &into->capacity, into->count + 1 + FILTER_OVERREAD,
                                sizeof entry);
    into->entries[into->count++] = entry;
}

void ps_bucket_grid_remove(struct bucket_ref *refs, uint32_t item)
{
    struct bucket_ref ref = refs[item];
    if (!ref.bucket_grid)
        return;
    struct bucket *bucket = &ref.bucket_grid->buckets[ref.bucket];
    struct room_entry last = bucket->entries[--bucket->count];
    bucket->entries[ref.position] = last;
    bucket->summary_is_loose = true;
    refs[entry_item(&last)].position = ref.position;
    refs[item].bucket_grid = NULL;
    if (bucket->count == 0) {
        toggle_filled(ref.bucket_grid, ref.bucket);
        ref.bucket_grid->summaries[ref.bucket] = nothing;
    }
}

void ps_bucket_grid_tighten(struct bucket_grid *bucket_grid, uint32_t bucket,
                            const struct vectors *vectors)
{
    struct bucket *tightened = &bucket_grid->buckets[bucket];
    if (tightened->summary_is_loose && tightened->count)
        bucket_grid->summaries[bucket] = vectors->summarise(tightened->entries, tightened->count);
    tightened->summary_is_loose = false;
}
