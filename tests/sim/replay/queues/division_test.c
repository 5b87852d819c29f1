/* The division of shares, which follows changes, against the manual's three steps done afresh. */
#include "support/test.h"

#include "base/random.h"
#include "replay/queues/fair/fair_share.h"

enum { MOST_QUEUES = 90, PRIORITIES = 2 };

struct plain {
    const struct shares *shares;
    int resource;
    int64_t fair[MOST_QUEUES + 1], wanted[MOST_QUEUES], dropped[MOST_QUEUES];
};

static int64_t by_weight(struct plain *plain, const struct share *parent, int priority,
                         int64_t left)
{
    int64_t grain = plain->resource == QUEUE_GPUS ? PS_GPU : 1;
    for (bool again = true; again && left > 0;) {
        int64_t round = left, weights[MOST_QUEUES], all = 0;
        for (uint32_t i = 0; i < parent->child_count; i++) {
            const struct share *child = &plain->shares->queues[parent->children[i]];
            bool takes_part = child->priority == priority && plain->wanted[parent->children[i]];
            all += weights[i] = takes_part ? child->of[plain->resource].weight : 0;
        }
        again = false;
        for (uint32_t i = 0; i < parent->child_count; i++) {
            uint32_t id = parent->children[i];
            if (!weights[i])
                continue;
            int64_t offer = (int64_t)((wide)round * weights[i] / all);
            int64_t given = plain->wanted[id] <= offer ? plain->wanted[id] : offer / grain * grain;
            again |= plain->wanted[id] < offer;
            plain->wanted[id] -= given;
            plain->fair[id] += given;
            plain->dropped[id] = plain->wanted[id] ? offer - given : 0;
            left -= given;
        }
    }
    return left;
}

static int64_t by_fraction(struct plain *plain, const struct share *parent, int priority,
                           int64_t left)
{
    while (left > 0) {
        uint32_t best = UINT32_MAX;
        for (uint32_t id = 0; id < plain->shares->root; id++) {
            const struct share *child = &plain->shares->queues[id];
            if (&plain->shares->queues[child->parent] == parent && child->priority == priority &&
                plain->dropped[id] > (best == UINT32_MAX ? 0 : plain->dropped[best]))
                best = id;
        }
        if (best == UINT32_MAX)
            break;
        plain->dropped[best] = 0;
        plain->fair[best] += MIN(left, PS_GPU);
        left -= PS_GPU;
    }
    return left;
}

static void divide_plainly(struct plain *plain, uint32_t queue)
{
    const struct share *parent = &plain->shares->queues[queue];
    int64_t left = plain->fair[queue];
    for (uint32_t i = 0; i < parent->child_count; i++) {
        uint32_t id = parent->children[i];
        const struct resource_share *child = &plain->shares->queues[id].of[plain->resource];
        int64_t demand = MIN(child->requested, child->limit);
        plain->fair[id] =
            MIN(demand, child->quota == AMOUNT_UNLIMITED ? plain->fair[queue] : child->quota);
        plain->wanted[id] = demand - plain->fair[id];
        plain->dropped[id] = 0;
        left -= plain->fair[id];
    }
    for (int priority = PRIORITIES; priority-- > 0;)
        left = by_weight(plain, parent, priority, left);
    for (int priority = PRIORITIES; priority-- > 0;)
        left = by_fraction(plain, parent, priority, left);
    for (uint32_t i = 0; i < parent->child_count; i++)
        divide_plainly(plain, parent->children[i]);
}

/* Whole GPUs and thirds, at times a unit more, or a few units of CPU or memory. */
static int64_t amount(struct random *random, int resource, uint32_t most)
{
    int64_t count = random_below(random, most);
    if (resource != QUEUE_GPUS)
        return count;
    return random_below(random, 4) ? count * PS_GPU : count * PS_GPU / 3 + random_below(random, 2);
}

static struct shares random_tree(struct random *random)
{
    static const int64_t weights[] = {0, 1000, 1000, 1700, 3000, INT64_C(1) << 40};
    struct queue_spec specs[MOST_QUEUES] = {0};
    uint32_t count = 2 + random_below(random, random_below(random, 2) ? 8 : MOST_QUEUES - 2);
    uint32_t parents = random_below(random, 4);
    for (uint32_t id = 0; id < count; id++) {
        uint32_t parent = random_below(random, MIN(id, parents) + 1);
        specs[id].parent = parent ? parent - 1 : QUEUE_ROOT;
        specs[id].priority = !random_below(random, 4);
        for (int r = 0; r < QUEUE_RESOURCES; r++) {
            specs[id].quota[r] = random_below(random, 9) ? amount(random, r, 4) : PS_UNLIMITED;
            specs[id].limit[r] = random_below(random, 5) ? PS_UNLIMITED : amount(random, r, 9);
            specs[id].weight_milli[r] = weights[random_below(random, COUNT_OF(weights))];
        }
    }
    struct shares shares;
    shares_init(&shares,
                &(struct queue_tree){.queues = specs, .count = count, .bounds_hosts = true}, 0);
    return shares;
}

static void change_a_request(struct shares *shares, struct random *random)
{
    uint32_t leaf = random_below(random, shares->root);
    int r = (int)random_below(random, QUEUE_RESOURCES);
    if (shares->queues[leaf].child_count)
        return;
    int64_t more = amount(random, r, 12) - shares->queues[leaf].of[r].requested;
    for (uint32_t id = leaf; id != QUEUE_ROOT; id = shares->queues[id].parent)
        shares->queues[id].of[r].requested += more;
    shares_touch(shares, leaf);
}

static void following_changes_equals_dividing_afresh(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct random random = random_stream(seed, "division");
        struct shares shares = random_tree(&random);
        struct plain plains[QUEUE_RESOURCES] = {0};
        struct quantities total = {0};
        for (int step = 0; step < 300; step++) {
            for (uint32_t changes = random_below(&random, 5); changes--;)
                change_a_request(&shares, &random);
            for (int r = 0; step % 20 == 0 && r < QUEUE_RESOURCES; r++)
                total.of[r] = amount(&random, r, 6 * shares.count);
            bool said = shares_divide(&shares, total), changed = false;
            for (int r = 0; r < QUEUE_RESOURCES; r++) {
                struct plain plain = {.shares = &shares, .resource = r};
                plain.fair[shares.root] = total.of[r];
                divide_plainly(&plain, shares.root);
                for (uint32_t id = 0; id < shares.root; id++) {
                    assert_int_equal(shares.queues[id].of[r].fair, plain.fair[id]);
                    changed |= plain.fair[id] != plains[r].fair[id];
                }
                plains[r] = plain;
            }
            assert_int_equal(said, changed);
        }
        shares_release(&shares);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(following_changes_equals_dividing_afresh)};
    return RUN_TESTS(tests);
}
