/* Which shapes keep coming back, and why each last fitted nowhere. */
#include "index/fast.h"

#include <stdlib.h>

enum { WAYS = 4 };

/* Its high bits are the better ones. */
static uint64_t hash_of(const struct ps_request *request)
{
    static const uint64_t odd[4] = {UINT64_C(0x9e3779b97f4a7c15), UINT64_C(0xd6e8feb86659fd93),
                                    UINT64_C(0xbf58476d1ce4e5b9), UINT64_C(0x94d049bb133111eb)};
    uint64_t hash = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)request + i * sizeof word, sizeof word);
        hash += word * odd[i];
    }
    return hash;
}

void ps_memo_forget(struct fast *fast, struct recall *recall)
{
    ps_heap_release(fast, recall);
    ps_board_release(fast, recall);
    *recall = (struct recall){.request = recall->request, .last_used = recall->last_used};
}

__attribute__((noinline)) static struct recall *
adopt(struct fast *fast, uint32_t first, uint32_t tag, const struct ps_request *request)
{
    struct memo *memo = &fast->memo;
    uint32_t stalest = first;
    for (uint32_t slot = first; slot < first + WAYS && memo->recalls[stalest]; slot++)
        if (!memo->recalls[slot] ||
            memo->recalls[slot]->last_used < memo->recalls[stalest]->last_used)
            stalest = slot;
    if (memo->recalls[stalest])
        ps_memo_forget(fast, memo->recalls[stalest]);
    else
        memo->recalls[stalest] = ps_alloc(1, sizeof(struct recall));
    memo->tags[stalest] = tag;
    memo->recalls[stalest]->request = *request;
    memo->recalls[stalest]->last_used = fast->cluster->work.decisions;
    return memo->recalls[stalest];
}

struct recall *ps_memo_find(struct fast *fast, const struct ps_request *request, bool even_if_new)
{
    struct memo *memo = &fast->memo;
    uint64_t hash = hash_of(request);
    uint32_t first = (uint32_t)(hash >> 54) % MEMO_SLOTS / WAYS * WAYS;
    uint32_t tag = (uint32_t)(hash >> 32) | 1U << 31;
    for (uint32_t slot = first; slot < first + WAYS; slot++) {
        struct recall *recall = memo->recalls[slot];
        if (memo->tags[slot] == tag && memcmp(&recall->request, request, sizeof *request) == 0) {
            /* A shape that has come back outlives a stream of shapes that never do. */
            recall->last_used = fast->cluster->work.decisions + 8 * (uint64_t)MEMO_SLOTS;
            return recall;
        }
    }
    uint16_t *glimpse = &memo->glimpses[(hash >> 52) % MEMO_GLIMPSES];
    bool seen = *glimpse == (uint16_t)tag;
    *glimpse = (uint16_t)tag;
    return seen || even_if_new ? adopt(fast, first, tag, request) : NULL;
}

void ps_memo_begin(struct fast *fast, struct recall *recall)
{
    const struct ps_fleet *fleet = fast->cluster->fleet;
    fast->memo.begun++;
    recall->need = need_of(&recall->request, INT32_MAX);
    for (uint32_t pool = 0; pool < fleet->pool_count; pool++) {
        struct demand demand = ps_pool_demand(fleet, pool, &recall->request);
        recall->need.reach = LEAST(recall->need.reach, demand.least_reach);
        if (recall->asks)
            recall->asks[pool] =
                (struct pool_ask){.plain = plain_ask(fast->cluster->placer->mix, pool,
                                                     &recall->request, demand.share),
                                  .least_reach = demand.least_reach};
    }
}

/* While its witness stands, only a node that has changed can raise the reason. */
enum ps_reason ps_memo_reason(struct fast *fast, struct recall *recall)
{
    const struct roster *roster = &fast->roster;
    struct refusal *refusal = &recall->refusal;
    uint32_t at = roster_since(roster, recall->refusal_cursor);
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
                  &(struct entry){.reach = recall->need.reach, .order = ANY_ORDER}, kept);
    for (uint32_t i = 0; i < found; i++) {
        uint32_t rank = entry_item(&roster->entries[at + kept[i]]);
        enum ps_reason reason = search_check(fast->cluster, rank, &recall->request);
        if (reason > refusal->reason && reason >= PS_INSUFFICIENT_CPU)
            *refusal = (struct refusal){.reason = reason, .witness = rank};
    }
    return refusal->reason;
}

void ps_memo_release(struct fast *fast)
{
    for (uint32_t slot = 0; slot < MEMO_SLOTS; slot++) {
        if (fast->memo.recalls[slot])
            ps_memo_forget(fast, fast->memo.recalls[slot]);
        free(fast->memo.recalls[slot]);
    }
}
