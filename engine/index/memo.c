/* For each recurring shape, a heap of the nodes that fit it. Between two of its arrivals only the
 * nodes that changed are scored again, and their old scores are dropped when they surface. */
#include "index/fast.h"

#include <stdlib.h>

enum { WAYS = 4, MOST_POOLS_ESTIMATED = 256, MOST_HEAP_ROOM = 1 << 23 };

static void forget(struct memo *memo, struct recall *recall)
{
    if (recall->cursor) {
        memo->heap_room -= recall->capacity;
        free(recall->heap);
        free(recall->demands);
    }
    *recall = (struct recall){0};
}

static uint32_t slot_for(const struct ps_request *request)
{
    uint64_t words[4];
    memcpy(words, request, sizeof words);
    uint64_t hash = words[0] * UINT64_C(0x9e3779b97f4a7c15) +
                    words[1] * UINT64_C(0xd6e8feb86659fd93) +
                    words[2] * UINT64_C(0xbf58476d1ce4e5b9) + words[3];
    return (uint32_t)ps_scramble(hash) % MEMO_SLOTS / WAYS * WAYS;
}

struct recall *ps_memo_find(struct fast *fast, const struct ps_request *request)
{
    struct memo *memo = &fast->memo;
    if (!memo->recalls)
        memo->recalls = ps_alloc(MEMO_SLOTS, sizeof *memo->recalls);
    for (uint32_t i = 0; memo->heap_room > MOST_HEAP_ROOM && i < MEMO_SLOTS; i++)
        forget(memo, &memo->recalls[i]);

    uint64_t now = fast->cluster->work.decisions + 1;
    struct recall *ways = &memo->recalls[slot_for(request)];
    struct recall *stalest = ways;
    for (struct recall *recall = ways; recall < ways + WAYS; recall++) {
        if (recall->last_used && memcmp(&recall->request, request, sizeof *request) == 0) {
            /* A shape that has come back outlives a stream of shapes that never do. */
            recall->last_used = now + 8 * MEMO_SLOTS;
            return recall;
        }
        stalest = recall->last_used < stalest->last_used ? recall : stalest;
    }
    forget(memo, stalest);
    stalest->request = *request;
    stalest->last_used = now;
    return stalest;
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

static void begin_remembering(struct fast *fast, struct recall *recall)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    fast->memo.begun++;
    recall->least_reach = INT32_MAX;
    if (fast->shortcut.estimate && fleet->pool_count <= MOST_POOLS_ESTIMATED)
        recall->demands = ps_alloc(fleet->pool_count, sizeof *recall->demands);
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        struct demand demand = ps_pool_demand(fleet, pool, &recall->request);
        recall->least_reach = LEAST(recall->least_reach, demand.least_reach);
        if (recall->demands)
            recall->demands[pool] = demand;
    }
}

static merit_t merit_or_estimate(struct fast *fast, const struct recall *recall,
                                 const struct entry *entry)
{
    uint32_t rank = entry_item(entry);
    if (recall->demands) {
        uint32_t pool = type_of(&fast->cluster->nodes[rank])->pool;
        if (entry->reach < recall->demands[pool].least_reach)
            return 0;
        int32_t estimate =
            fast->cluster->fleet->pools[pool].tally_count == 1
                ? fast_estimate(fast, rank, &recall->request, recall->demands[pool].share)
                : NO_ESTIMATE;
        if (estimate != NO_ESTIMATE)
            return merit_of(estimate, rank);
    }
    return search_merit(fast->cluster, rank, &recall->request);
}

static void catch_up(struct fast *fast, struct recall *recall)
{
    const struct roster *roster = &fast->roster;
    if (!recall->cursor)
        begin_remembering(fast, recall);
    if (recall->demands)
        ps_fast_digest(fast);
    struct entry need = need_of(&recall->request, recall->least_reach);
    for (uint32_t at = ps_roster_since(roster, recall->cursor); at < roster->count;
         at += SIEVE_BATCH) {
        uint32_t kept[SIEVE_BATCH];
        uint32_t found = fast_sift(fast, roster->entries + at, roster->count - at, &need, kept);
        for (uint32_t i = 0; i < found; i++) {
            merit_t merit = merit_or_estimate(fast, recall, &roster->entries[at + kept[i]]);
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

merit_t ps_memo_best(struct fast *fast, struct recall *recall)
{
    catch_up(fast, recall);
    while (recall->count > 0) {
        struct scored top = recall->heap[0];
        top.merit = is_current(fast, top)
                        ? search_merit(fast->cluster, merit_rank(top.merit), &recall->request)
                        : 0;
        if (top.merit == recall->heap[0].merit)
            return top.merit;
        sink(recall, 0, top.merit ? top : recall->heap[--recall->count]);
        fast->cluster->work.index_steps++;
    }
    return 0;
}

/* While its witness stands, only a node that has changed can raise the reason. */
enum ps_reason ps_memo_reason(struct fast *fast, struct recall *recall)
{
    const struct roster *roster = &fast->roster;
    struct refusal *refusal = &recall->refusal;
    uint32_t at = ps_roster_since(roster, recall->refusal_cursor);
    bool stands =
        recall->refusal_cursor && roster->count - at <= SIEVE_BATCH &&
        (refusal->witness == PS_NONE ||
         search_check(fast->cluster, refusal->witness, &recall->request) == refusal->reason);
    recall->refusal_cursor = roster->clock;
    if (!stands) {
        *refusal = ps_grid_refusal(fast, &recall->request);
        return refusal->reason;
    }
    uint32_t kept[SIEVE_BATCH];
    uint32_t found =
        fast_sift(fast, roster->entries + at, roster->count - at,
                  &(struct entry){.reach = recall->least_reach, .order = ANY_ORDER}, kept);
    for (uint32_t i = 0; i < found; i++) {
        uint32_t rank = entry_item(&roster->entries[at + kept[i]]);
        enum ps_reason reason = search_check(fast->cluster, rank, &recall->request);
        if (reason > refusal->reason && reason >= PS_INSUFFICIENT_CPU)
            *refusal = (struct refusal){.reason = reason, .witness = rank};
    }
    return refusal->reason;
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

size_t ps_memo_list(struct fast *fast, struct recall *recall)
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

void ps_memo_release(struct memo *memo)
{
    for (uint32_t i = 0; memo->recalls && i < MEMO_SLOTS; i++)
        forget(memo, &memo->recalls[i]);
    free(memo->recalls);
}
