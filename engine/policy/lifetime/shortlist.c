#include "policy/lifetime/shortlist.h"

#include "index/fast.h"

/* Each round draws one node from each bucket. There is no further round after this many nodes have
 * fitted, or this many have been tried. */
#define ENOUGH_FITS 96
#define ENOUGH_TRIES 768

/* Spare CPU for less than this part of a GPU counts as none. */
#define LEAST_SPARE 0.125

/* A family's buckets. An empty node is in the last alone. Any other is in one for the CPU that its
 * free GPUs will not need, one for each size of gap that it has, and one for its idle devices. */
enum {
    CPU_BUCKETS = 8,
    GAP_BUCKETS = 44,
    MOST_IDLE = 10,
    EMPTY_BUCKET = CPU_BUCKETS + GAP_BUCKETS + MOST_IDLE + 1,
    BUCKETS
};

/* A bucket is a bit for each of the family's nodes, after a bit for each word of those that is not
 * zero. Its order is thus the nodes', whatever has happened before. */
struct family {
    uint32_t pool, count;
    uint32_t *ordinals;
    uint32_t top_words, words; /* of one bucket; the second includes the first */
    uint64_t *bits;
    uint64_t occupied; /* a bit for each bucket that has nodes */
    uint32_t sizes[BUCKETS];
};

struct listed_node {
    uint64_t buckets;
    uint64_t drawn_in; /* the latest search that drew it */
    uint32_t place;    /* in its family */
};

struct bucket_cursor {
    const struct family *family;
    uint32_t bucket, place, left;
};

struct lt_shortlist {
    struct ps_cluster *cluster;
    const struct lt_wants *wants;
    struct family *families;
    struct listed_node *nodes; /* by ordinal */
    struct bucket_cursor *cursors;
    uint32_t cursor_count, cursor_capacity;
    uint64_t searches;
};

static struct family *family_of(const struct lt_shortlist *list, uint32_t ordinal)
{
    return &list->families[list->wants->types[list->cluster->nodes[ordinal].view.type->id].family];
}

struct lt_shortlist *ps_lt_shortlist_new(struct ps_cluster *cluster, const struct lt_wants *wants)
{
    uint32_t count = cluster->fleet->size.nodes;
    struct lt_shortlist *list = ps_alloc(1, sizeof *list);
    *list = (struct lt_shortlist){.cluster = cluster,
                                  .wants = wants,
                                  .families = ps_alloc(wants->family_count, sizeof *list->families),
                                  .nodes = ps_alloc(count, sizeof *list->nodes)};
    for (uint32_t ordinal = 0; ordinal < count; ordinal++)
        list->nodes[ordinal].place = family_of(list, ordinal)->count++;
    for (uint32_t i = 0; i < wants->family_count; i++) {
        struct family *family = &list->families[i];
        family->top_words = family->count / 64 / 64 + 1;
        family->words = family->top_words + family->count / 64 + 1;
        family->bits = ps_alloc((size_t)BUCKETS * family->words, sizeof *family->bits);
        family->ordinals = ps_alloc(family->count, sizeof *family->ordinals);
    }
    for (uint32_t ordinal = 0; ordinal < count; ordinal++) {
        family_of(list, ordinal)->ordinals[list->nodes[ordinal].place] = ordinal;
        family_of(list, ordinal)->pool = type_of(&cluster->nodes[ordinal])->pool;
    }
    return list;
}

void ps_lt_shortlist_free(struct lt_shortlist *list)
{
    for (uint32_t i = 0; i < list->wants->family_count; i++)
        PS_FREE_ALL(list->families[i].bits, list->families[i].ordinals);
    PS_FREE_ALL(list->families, list->nodes, list->cursors, list);
}

static uint32_t gap_bucket(int64_t share)
{
    return CPU_BUCKETS + (uint32_t)(share * GAP_BUCKETS / PS_GPU);
}

static uint32_t idle_bucket(uint32_t idle)
{
    return CPU_BUCKETS + GAP_BUCKETS + MIN(idle, MOST_IDLE);
}

/* By doublings of the spare CPU, which is counted in the GPUs that it could serve. */
static uint32_t cpu_bucket(const struct lt_wants *wants, const struct ps_node *node)
{
    double spare = node->free_cpu_milli * wants->gpus_per_cpu_milli -
                   (double)node->free_share / (double)PS_GPU;
    return spare < LEAST_SPARE ? 0 : (uint32_t)MIN(ilogb(spare / LEAST_SPARE) + 1, CPU_BUCKETS - 1);
}

static uint64_t buckets_of(const struct lt_wants *wants, const struct ps_node *node)
{
    if (!node->open || node->members == 0)
        return (uint64_t)node->open << EMPTY_BUCKET;
    uint64_t buckets = UINT64_C(1) << cpu_bucket(wants, node);
    uint32_t idle = 0;
    for (uint32_t device = 0; device < node->device_count; device++) {
        int32_t gap = node->device_free[device];
        idle += gap == PS_GPU;
        if (gap > 0 && gap < PS_GPU)
            buckets |= UINT64_C(1) << gap_bucket(gap);
    }
    return buckets | UINT64_C(1) << idle_bucket(idle);
}

/* The buckets whose nodes may have devices for the request. */
static uint64_t buckets_for(const struct ps_fleet *fleet, const struct family *family,
                            const struct ps_request *request)
{
    int32_t least = ps_pool_demand(fleet, family->pool, request).min_free;
    if (least == INT32_MAX)
        return 0;
    if (least == 0)
        return ~(UINT64_MAX << CPU_BUCKETS) | UINT64_MAX << idle_bucket(1);
    if (least >= PS_GPU)
        return UINT64_MAX << idle_bucket(MAX(request->gpus, 1));
    return UINT64_MAX << gap_bucket(least) & ~(UINT64_C(1) << idle_bucket(0));
}

static void set_bit(uint64_t *word, uint32_t bit, bool value)
{
    *word = (*word & ~(UINT64_C(1) << bit)) | (uint64_t)value << bit;
}

void ps_lt_shortlist_update(struct lt_shortlist *list, uint32_t ordinal)
{
    struct family *family = family_of(list, ordinal);
    struct listed_node *node = &list->nodes[ordinal];
    uint64_t buckets = buckets_of(list->wants, &list->cluster->nodes[ordinal].view);
    uint32_t word = node->place / 64;
    FOR_EACH_BIT (bucket, node->buckets ^ buckets) {
        uint64_t *top = &family->bits[bucket * family->words], *bits = top + family->top_words;
        bool joins = buckets >> bucket & 1;
        family->sizes[bucket] += joins ? 1 : UINT32_MAX;
        set_bit(&bits[word], node->place % 64, joins);
        set_bit(&top[word / 64], word % 64, bits[word] != 0);
        set_bit(&family->occupied, (uint32_t)bucket, family->sizes[bucket] > 0);
    }
    node->buckets = buckets;
}

/* The bucket's first node from the cursor on, going round at the end. */
static uint32_t draw_node(struct bucket_cursor *cursor)
{
    const struct family *family = cursor->family;
    const uint64_t *top = &family->bits[(size_t)cursor->bucket * family->words];
    const uint64_t *bits = top + family->top_words;
    uint32_t word = cursor->place / 64;
    uint64_t found = bits[word] & UINT64_MAX << cursor->place % 64;
    if (!found) {
        uint32_t at = word / 64;
        uint64_t words = top[at] & (UINT64_MAX - 1) << word % 64;
        while (!words)
            words = top[at = at + 1 < family->top_words ? at + 1 : 0];
        word = at * 64 + (uint32_t)__builtin_ctzll(words);
        found = bits[word];
    }
    uint32_t place = word * 64 + (uint32_t)__builtin_ctzll(found);
    cursor->place = place + 1;
    cursor->left--;
    return family->ordinals[place];
}

/* Each job begins at another place, or a bucket's first nodes would be the only ones ever seen. */
static void open_cursors(struct lt_shortlist *list, const struct ps_request *request)
{
    uint64_t draw = ps_redraw(list->cluster->timing->moment.job->id) >> 32;
    list->cursor_count = 0;
    for (uint32_t i = 0; i < list->wants->family_count; i++) {
        const struct family *family = &list->families[i];
        uint32_t start = (uint32_t)(draw * family->count >> 32);
        FOR_EACH_BIT (bucket,
                      family->occupied & buckets_for(list->cluster->fleet, family, request)) {
            bool alike = bucket == EMPTY_BUCKET;
            PS_APPEND(list->cursors, list->cursor_count, list->cursor_capacity,
                      (struct bucket_cursor){family, (uint32_t)bucket, alike ? 0 : start,
                                             alike ? 1 : family->sizes[bucket]});
        }
    }
}

uint32_t ps_lt_shortlist_best(struct lt_shortlist *list, const struct ps_request *request)
{
    packed_score_t best = 0;
    uint32_t fits = 0, tries = 0;
    open_cursors(list, request);
    list->searches++;
    while (list->cursor_count > 0 && fits < ENOUGH_FITS && tries < ENOUGH_TRIES) {
        for (uint32_t i = list->cursor_count; i-- > 0;) {
            uint32_t ordinal = draw_node(&list->cursors[i]);
            if (list->cursors[i].left == 0)
                list->cursors[i] = list->cursors[--list->cursor_count];
            if (list->nodes[ordinal].drawn_in == list->searches)
                continue;
            list->nodes[ordinal].drawn_in = list->searches;
            packed_score_t packed = search_packed_score(list->cluster, ordinal, request);
            best = MAX(best, packed);
            fits += packed != 0;
            tries++;
        }
    }
    return packed_ordinal(best);
}
