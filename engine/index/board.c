/* FGD's scores fit in a byte, so each recurring shape has a board with a byte for every node, and
 * its best node is found by vector instructions. A node that changes is wiped from the boards that
 * it is on, and scored again when their shapes next arrive. */
#include "index/fast.h"

#include <stdlib.h>

enum { PAGE_NODES = 2048, MOST_POOLS_ASKED = 256, MOST_BYTES = 1 << 25, FEWEST_BOARDS = 8 };

static uint32_t padded_nodes(const struct fast *fast)
{
    return (fast->cluster->fleet->size.nodes / PEAK_GRAIN + 1) * PEAK_GRAIN;
}

static uint32_t page_count(const struct fast *fast)
{
    return (padded_nodes(fast) + PAGE_NODES - 1) / PAGE_NODES;
}

/* One that is spare, else a new one, else that of the shape least lately seen. */
static uint32_t find_board(struct fast *fast)
{
    struct boards *boards = &fast->boards;
    uint32_t stalest = 0;
    if (boards->spare_count == 0 &&
        boards->count < LEAST(MOST(MOST_BYTES / padded_nodes(fast), FEWEST_BOARDS), MOST_BOARDS)) {
        boards->marks[boards->count] = ps_realloc(NULL, padded_nodes(fast) + page_count(fast), 1);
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
        boards->postings = ps_realloc(NULL, fleet->size.nodes, sizeof *boards->postings);
        for (uint32_t rank = 0; rank < fleet->size.nodes; rank++)
            boards->postings[rank].count = 0;
    }
    recall->board = find_board(fast);
    boards->owners[recall->board] = recall;
    recall->marks = memset(boards->marks[recall->board], 0, padded_nodes(fast) + page_count(fast));
    recall->page_tops = recall->marks + padded_nodes(fast);
    if (fleet->pool_count <= MOST_POOLS_ASKED)
        recall->asks = ps_realloc(NULL, fleet->pool_count, sizeof *recall->asks);
    ps_memo_begin(fast, recall);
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
    if (count < MOST_POSTINGS) {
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
    bool plain = recall->asks && node->is_plain && recall->asks[node->pool].plain.pool;
    return plain ? &recall->asks[node->pool].plain : NULL;
}

static void post(struct fast *fast, const struct recall *recall, const struct entry *entries,
                 const uint32_t *kept, uint32_t count)
{
    /* Local copies, as a store to a byte would make the compiler read them all again. */
    const struct recall shape = {.asks = recall->asks,
                                 .board = recall->board,
                                 .marks = recall->marks,
                                 .page_tops = recall->page_tops};
    const struct ps_mix *mix = fast->cluster->placer->mix;
    const struct plain_node *digests = fast->digests;
    struct postings *all_postings = fast->boards.postings;
    uint64_t estimates = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct entry *entry = &entries[kept[i]];
        uint32_t rank = entry_item(entry);
        const struct plain_ask *ask = plain_ask_for(&shape, &digests[rank]);
        if (shape.asks && entry->reach < shape.asks[digests[rank].pool].least_reach)
            continue;
        estimates += ask != NULL;
        uint8_t mark = ask ? (uint8_t)(plain_estimate(mix, &digests[rank], ask) + 1)
                           : mark_of(search_merit(fast->cluster, rank, &recall->request));
        shape.marks[rank] = mark;
        shape.page_tops[rank / PAGE_NODES] = MOST(shape.page_tops[rank / PAGE_NODES], mark);
        struct postings *postings = &all_postings[rank];
        uint32_t posted = LEAST(postings->count, MOST_POSTINGS - 1U);
        postings->boards[posted] = (uint8_t)shape.board;
        postings->count = (uint8_t)(posted + 1);
    }
    fast->cluster->work.scores += estimates;
}

static void catch_up(struct fast *fast, struct recall *recall)
{
    const struct roster *roster = &fast->roster;
    if (!recall->cursor)
        begin(fast, recall);
    ps_fast_digest(fast);
    struct entry need = need_of(&recall->request, recall->least_reach);
    for (uint32_t at = ps_roster_since(roster, recall->cursor); at < roster->count;
         at += SIEVE_BATCH) {
        uint32_t kept[SIEVE_BATCH];
        uint32_t found = fast_sift(fast, roster->entries + at, roster->count - at, &need, kept);
        post(fast, recall, roster->entries + at, kept, found);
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

/* The first rank with the highest mark, or PS_NONE if all are 0. */
static uint32_t top_rank(struct fast *fast, struct recall *recall)
{
    uint32_t pages = page_count(fast);
    for (uint32_t page = top_page(recall, pages); recall->page_tops[page] > 0;) {
        uint32_t first = page * PAGE_NODES;
        uint32_t count = LEAST(padded_nodes(fast) - first, PAGE_NODES);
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

merit_t ps_board_best(struct fast *fast, struct recall *recall)
{
    catch_up(fast, recall);
    for (uint32_t rank = top_rank(fast, recall); rank != PS_NONE; rank = top_rank(fast, recall)) {
        merit_t merit = ps_digest_merit(fast, rank, &recall->request,
                                        plain_ask_for(recall, &fast->digests[rank]));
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
