/* For each recurring shape, a heap of the nodes that fit it. Between two of its arrivals only the
 * nodes that changed are scored again, and their old scores are dropped when they surface. */
#include "index/fast.h"

#include <stdlib.h>

enum { MOST_HEAP_ROOM = 1 << 23 };

void ps_heap_release(struct fast *fast, struct recall *recall)
{
    fast->memo.heap_room -= recall->capacity;
    free(recall->heap);
}

static bool is_current(const struct fast *fast, struct scored scored)
{
    return fast->roster.listings[merit_rank(scored.merit)].stamp == scored.stamp;
}

static void sink(struct recall *recall, uint32_t at, struct scored scored)
{
    struct scored *heap = recall->heap;
    for (uint32_t child = 2 * at + 1; child < recall->count; at = child, child = 2 * at + 1) {
        child += child + 1 < recall->count && heap[child + 1].merit > heap[child].merit;
        if (heap[child].merit <= scored.merit)
            break;
        heap[at] = heap[child];
    }
    heap[at] = scored;
}

static void push(struct memo *memo, struct recall *recall, struct scored scored)
{
    if (recall->count == recall->capacity) {
        memo->heap_room -= recall->capacity;
        recall->heap =
            ps_grow(recall->heap, &recall->capacity, MOST(recall->count + 1, 64), sizeof scored);
        memo->heap_room += recall->capacity;
    }
    uint32_t at = recall->count++;
    for (; at > 0 && recall->heap[(at - 1) / 2].merit < scored.merit; at = (at - 1) / 2)
        recall->heap[at] = recall->heap[(at - 1) / 2];
    recall->heap[at] = scored;
}

static void sweep(struct fast *fast, struct recall *recall)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < recall->count; i++) {
        recall->heap[kept] = recall->heap[i];
        kept += is_current(fast, recall->heap[i]);
    }
    fast->cluster->work.index_steps += recall->count;
    recall->count = kept;
    recall->sweep_at = 2 * kept + 48;
    for (uint32_t i = kept / 2; i-- > 0;)
        sink(recall, i, recall->heap[i]);
}

static void catch_up(struct fast *fast, struct recall *recall)
{
    const struct roster *roster = &fast->roster;
    for (uint32_t slot = 0; fast->memo.heap_room > MOST_HEAP_ROOM && slot < MEMO_SLOTS; slot++)
        if (fast->memo.recalls[slot])
            ps_memo_forget(fast, fast->memo.recalls[slot]);
    if (!recall->cursor)
        ps_memo_begin(fast, recall);
    for (uint32_t at = roster_since(roster, recall->cursor); at < roster->count;
         at += SIEVE_BATCH) {
        uint32_t kept[SIEVE_BATCH];
        uint32_t found =
            fast_sift(fast, roster->entries + at, roster->count - at, &recall->need, kept);
        for (uint32_t i = 0; i < found; i++) {
            merit_t merit = search_merit(fast->cluster, entry_item(&roster->entries[at + kept[i]]),
                                         &recall->request);
            if (merit)
                push(&fast->memo, recall,
                     (struct scored){.merit = merit,
                                     .stamp = roster->listings[merit_rank(merit)].stamp});
        }
    }
    recall->cursor = roster->clock;
    recall->debt = 0;
    if (recall->count > recall->sweep_at)
        sweep(fast, recall);
}

merit_t ps_heap_best(struct fast *fast, struct recall *recall)
{
    catch_up(fast, recall);
    while (recall->count > 0 && !is_current(fast, recall->heap[0])) {
        sink(recall, 0, recall->heap[--recall->count]);
        fast->cluster->work.index_steps++;
    }
    return recall->count > 0 ? recall->heap[0].merit : 0;
}

static void note_candidate(struct fast *fast, uint32_t rank, int32_t score)
{
    fast->listed[rank / 64] |= UINT64_C(1) << rank % 64;
    fast->scores[rank] = score;
}

/* A delegate speaks for every empty node of its type. */
static void note_with_its_like(struct fast *fast, merit_t merit)
{
    const struct roster *roster = &fast->roster;
    const struct node *node = &fast->cluster->nodes[merit_rank(merit)];
    note_candidate(fast, merit_rank(merit), merit_score(merit));
    if (!is_empty_and_open(node))
        return;
    const struct bench *bench = &roster->benches[node->view.type->id];
    for (uint32_t seat = bench->delegate_seat; seat != PS_NONE;
         seat = ps_roster_next_empty(roster, seat + 1, bench->end_seat))
        note_candidate(fast, roster->seat_ranks[seat], merit_score(merit));
}

size_t ps_heap_list(struct fast *fast, struct recall *recall)
{
    struct ps_cluster *cluster = fast->cluster;
    uint32_t words = cluster->fleet->size.nodes / 64 + 1;
    if (!fast->listed) {
        fast->listed = ps_alloc(words, sizeof *fast->listed);
        fast->scores = ps_alloc(cluster->fleet->size.nodes, sizeof *fast->scores);
    }
    catch_up(fast, recall);
    for (uint32_t i = 0; i < recall->count; i++)
        if (is_current(fast, recall->heap[i]))
            note_with_its_like(fast, recall->heap[i].merit);

    size_t count = 0;
    for (uint32_t word = 0; word < words; word++) {
        for (uint64_t bits = fast->listed[word]; bits; bits &= bits - 1) {
            uint32_t rank = 64 * word + (uint32_t)__builtin_ctzll(bits);
            cluster->candidates[count++] =
                (struct ps_candidate){.node = cluster->ids[rank], .score = fast->scores[rank]};
        }
        fast->listed[word] = 0;
    }
    cluster->work.index_steps += count;
    return count;
}
