/* FGD's scores fit in a byte, so each recurring shape has a board with a byte for every node, and
 * its best node is found by vector instructions. A node that changes is wiped from the boards that
 * it is on, and scored again when their shapes next arrive. */
#include "index/fast.h"

#include <stdlib.h>

enum { RANK_BITS = 24, RANK_MASK = MOST_BOARD_NODES - 1 };
enum { TIE_NODES = 128 }; /* searched for the leader's equal before the whole board is */
enum { PAGE_NODES = 2048, MOST_POOLS_ASKED = 256, MOST_BYTES = 1 << 25, FEWEST_BOARDS = 8 };

/* One that is spare, else a new one, else that of the shape least lately seen. */
static uint32_t find_board(struct fast *fast)
{
    struct boards *boards = &fast->boards;
    uint32_t stalest = 0;
    if (boards->spare_count == 0 &&
        boards->count < LEAST(MOST(MOST_BYTES / fast->boards.width, FEWEST_BOARDS), MOST_BOARDS)) {
        boards->marks[boards->count] = ps_realloc(NULL, fast->boards.width + fast->boards.pages, 1);
        return boards->count++;
    }
    for (uint32_t i = 0; i < boards->count && boards->owners[stalest]; i++)
        if (!boards->owners[i] || boards->owners[i]->last_used < boards->owners[stalest]->last_used)
            stalest = i;
    if (boards->owners[stalest])
        ps_memo_forget(fast, boards->owners[stalest]);
    boards->spare_count--;
    return stalest;
}

static void begin(struct fast *fast, struct recall *recall)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    struct boards *boards = &fast->boards;
    if (!boards->postings) {
        boards->width = (fleet->size.nodes / PEAK_GRAIN + 1) * PEAK_GRAIN;
        boards->pages = (boards->width + PAGE_NODES - 1) / PAGE_NODES;
        boards->postings = ps_alloc_lines(fleet->size.nodes, sizeof *boards->postings);
    }
    recall->board = find_board(fast);
    boards->owners[recall->board] = recall;
    recall->marks =
        memset(boards->marks[recall->board], 0, fast->boards.width + fast->boards.pages);
    recall->page_tops = recall->marks + fast->boards.width;
    if (fleet->pool_count <= MOST_POOLS_ASKED)
        recall->asks = ps_realloc(NULL, fleet->pool_count, sizeof *recall->asks);
    ps_memo_begin(fast, recall);
    recall->even = recall->asks != NULL && fleet->pool_count > 0;
    for (uint32_t pool = 0; recall->even && pool < fleet->pool_count; pool++) {
        const struct pool_ask *ask = &recall->asks[pool];
        recall->even = ask->plain.takers && ask->plain.need == recall->asks->plain.need &&
                       ask->least_reach == recall->need.reach;
    }
}

void ps_board_release(struct fast *fast, struct recall *recall)
{
    if (!recall->marks)
        return;
    fast->boards.owners[recall->board] = NULL;
    fast->boards.spare_count++;
    free(recall->asks);
}

void ps_boards_wipe(struct fast *fast, uint32_t rank)
{
    struct boards *boards = &fast->boards;
    struct postings *postings = &boards->postings[rank];
    uint32_t count = postings->count;
    postings->count = 0;
    if (count < MOST_POSTINGS - 1) {
        for (uint32_t i = 0; i < count; i++)
            boards->marks[postings->boards[i]][rank] = 0;
    } else {
        for (uint32_t board = 0, all = boards->count; board < all; board++)
            boards->marks[board][rank] = 0;
    }
}

static uint8_t mark_of(merit_t merit)
{
    return merit ? (uint8_t)(merit_score(merit) + 1) : 0;
}

static const struct plain_ask *plain_ask_for(const struct recall *recall,
                                             const struct plain_node *node)
{
    bool plain = recall->asks && node->is_plain && recall->asks[node->pool].plain.takers;
    return plain ? &recall->asks[node->pool].plain : NULL;
}

/* One word, the higher the better. */
static uint32_t lead_of(uint8_t mark, uint32_t rank)
{
    return (uint32_t)mark << RANK_BITS | (~rank & RANK_MASK);
}

ALWAYS_INLINE uint32_t post(struct postings *all, uint8_t *marks, uint8_t board, uint32_t rank,
                            uint8_t mark)
{
    struct postings *postings = &all[rank];
    uint32_t posted = postings->count;
    postings->boards[posted] = board;
    postings->count = (uint8_t)(posted + (posted < MOST_POSTINGS - 1));
    marks[rank] = mark;
    return lead_of(mark, rank);
}

static uint8_t mark_for(struct fast *fast, const struct recall *recall, const struct entry *entry)
{
    const struct plain_node *node = &fast->digests[entry_item(entry)];
    const struct plain_ask *ask = plain_ask_for(recall, node);
    if (recall->asks && entry->reach < recall->asks[node->pool].least_reach)
        return 0;
    return ask ? (uint8_t)(plain_estimate(fast->cluster->placer->mix, node, ask, ask->need) + 1)
               : mark_of(search_merit(fast->cluster, entry_item(entry), &recall->request));
}

/* The entries that passed the sieve. */
struct batch {
    const struct entry *entries;
    const uint32_t *kept;
    uint32_t count;
};

/* `even` and `need` are constants, so that each usual case gets a loop of its own. */
ALWAYS_INLINE void mark_batch(struct fast *fast, struct recall *recall, struct batch batch,
                              bool even, enum plain_need need)
{
    const struct ps_mix *mix = fast->cluster->placer->mix;
    uint32_t lead = recall->lead;
    for (const uint32_t *kept = batch.kept; kept < batch.kept + batch.count; kept++) {
        uint32_t rank = entry_item(&batch.entries[*kept]);
        const struct plain_node *node = &fast->digests[rank];
        uint8_t mark =
            even && node->is_plain
                ? (uint8_t)(plain_estimate(mix, node, &recall->asks[node->pool].plain, need) + 1)
                : mark_for(fast, recall, &batch.entries[*kept]);
        uint32_t posted =
            post(fast->boards.postings, recall->marks, (uint8_t)recall->board, rank, mark);
        lead = MOST(lead, posted);
    }
    recall->lead = lead;
}

static void mark_all(struct fast *fast, struct recall *recall, struct batch batch)
{
    fast->cluster->work.scores += batch.count;
    if (!recall->even)
        mark_batch(fast, recall, batch, false, NEEDS_PART);
    else if (recall->asks->plain.need == NEEDS_IDLE_DEVICES)
        mark_batch(fast, recall, batch, true, NEEDS_IDLE_DEVICES);
    else if (recall->asks->plain.need == NEEDS_PART)
        mark_batch(fast, recall, batch, true, NEEDS_PART);
    else
        mark_batch(fast, recall, batch, true, NEEDS_NO_DEVICE);
    for (uint32_t i = 0; fast->boards.pages > 1 && i < batch.count; i++) {
        uint32_t rank = entry_item(&batch.entries[batch.kept[i]]);
        recall->page_tops[rank / PAGE_NODES] =
            MOST(recall->page_tops[rank / PAGE_NODES], recall->marks[rank]);
    }
}

static void catch_up(struct fast *fast, struct recall *recall)
{
    const struct roster *roster = &fast->roster;
    if (!recall->cursor)
        begin(fast, recall);
    ps_fast_digest(fast);
    for (uint32_t at = roster_since(roster, recall->cursor); at < roster->count;
         at += SIEVE_BATCH) {
        uint32_t kept[SIEVE_BATCH];
        uint32_t found =
            fast_sift(fast, roster->entries + at, roster->count - at, &recall->need, kept);
        if (found)
            mark_all(fast, recall, (struct batch){roster->entries + at, kept, found});
    }
    recall->cursor = roster->clock;
    recall->debt = 0;
}

static uint32_t top_page(const struct recall *recall, uint32_t pages)
{
    uint32_t top = 0;
    for (uint32_t page = 1; page < pages; page++)
        top = recall->page_tops[page] > recall->page_tops[top] ? page : top;
    return top;
}

static uint32_t top_rank_by_pages(struct fast *fast, struct recall *recall)
{
    uint32_t pages = fast->boards.pages;
    for (uint32_t page = top_page(recall, pages); recall->page_tops[page] > 0;) {
        uint32_t first = page * PAGE_NODES;
        uint32_t count = LEAST(fast->boards.width - first, PAGE_NODES);
        uint32_t rank = first + fast->vectors->peak(recall->marks + first, count);
        fast->cluster->work.index_steps += pages + count / PEAK_GRAIN;
        recall->page_tops[page] = recall->marks[rank];
        uint32_t next = top_page(recall, pages);
        if (next == page && recall->marks[rank] > 0)
            return rank;
        page = next;
    }
    return PS_NONE;
}

/* The first rank with the highest mark, or PS_NONE if all are 0. */
static uint32_t top_rank(struct fast *fast, struct recall *recall)
{
    uint32_t rank = ~recall->lead & RANK_MASK;
    uint8_t mark = (uint8_t)(recall->lead >> RANK_BITS);
    if (mark == 0 || recall->marks[rank] == mark)
        return mark ? rank : PS_NONE;
    const uint8_t *tie =
        memchr(recall->marks + rank, mark, LEAST(fast->boards.width - rank, TIE_NODES));
    if (tie) {
        rank = (uint32_t)(tie - recall->marks);
    } else if (fast->boards.pages > 1) {
        rank = top_rank_by_pages(fast, recall);
    } else {
        rank = fast->vectors->peak(recall->marks, fast->boards.width);
        rank = recall->marks[rank] ? rank : PS_NONE;
        fast->cluster->work.index_steps += fast->boards.width / PEAK_GRAIN;
    }
    recall->lead = rank == PS_NONE ? 0 : lead_of(recall->marks[rank], rank);
    return rank;
}

merit_t ps_board_best(struct fast *fast, struct recall *recall)
{
    catch_up(fast, recall);
    for (uint32_t rank; (rank = top_rank(fast, recall)) != PS_NONE;) {
        merit_t merit =
            digest_merit(fast, rank, &recall->request, plain_ask_for(recall, &fast->digests[rank]),
                         recall->marks[rank] - 1);
        if (mark_of(merit) == recall->marks[rank])
            return merit;
        recall->marks[rank] = mark_of(merit);
    }
    return 0;
}

void ps_boards_release(struct boards *boards)
{
    for (uint32_t i = 0; i < boards->count; i++)
        free(boards->marks[i]);
    free(boards->postings);
}
