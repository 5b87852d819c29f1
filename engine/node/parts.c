/* A member with several GPU containers is a small packing problem of its own. Taking the fullest
 * device for each in turn can miss an arrangement that exists, so this backtracks. */
#include "node/book.h"

/* Ample for real pods; it keeps a contrived one from taking exponential time. */
enum { MAX_RETREATS = 4096 };

/* A level is one device of one container. */
struct part_search {
    struct node node;
    const struct ps_request *member;
    struct ps_hold *holds; /* by level */
    uint32_t *tried;       /* by level: how many options have been */
    struct ps_option *options;
};

static bool taken_by_same_part(const struct part_search *state, uint32_t level, uint32_t device)
{
    for (uint32_t i = level; i-- > 0 && state->holds[i].part == state->holds[level].part;)
        if (state->holds[i].device == (int)device)
            return true;
    return false;
}

static bool is_barred(const struct part_search *state, uint32_t level,
                      const struct ps_request *request, uint32_t device)
{
    if (state->holds[level].part > 0 && request->flags & PS_SAME_DEVICE &&
        state->holds[level - 1].device != (int)device)
        return true;
    return !(request->flags & PS_UNITS) && taken_by_same_part(state, level, device);
}

/* Lower comes first. A device plugin hands out the replicas of the least used device. */
static int32_t precedence(const struct node *node, const struct ps_request *request,
                          uint32_t device)
{
    enum ps_strategy strategy = run_of(node, device)->kind->info.strategy;
    bool spreads = request->flags & PS_UNITS && (strategy == PS_TIME_SLICING || strategy == PS_MPS);
    return spreads ? -node->view.device_free[device] : node->view.device_free[device];
}

static bool are_interchangeable(const struct node *node, const struct ps_option *a,
                                const struct ps_option *b)
{
    const struct device *x = &node->devices[a->device];
    const struct device *y = &node->devices[b->device];
    return run_of(node, a->device)->kind == run_of(node, b->device)->kind && a->slot == b->slot &&
           x->used == y->used && x->compute_ppm == y->compute_ppm && x->tenants == y->tenants &&
           x->mode == y->mode && x->slices == y->slices && x->sm_sharing == y->sm_sharing;
}

/* The level's really different options, the fullest device first. */
static uint32_t list_options(struct part_search *state, uint32_t level,
                             const struct ps_request *request)
{
    struct ps_option *options = state->options;
    uint32_t all = ps_node_options(&state->node, request, options);
    uint32_t count = 0;
    for (uint32_t i = 0; i < all; i++) {
        struct ps_option option = options[i];
        bool needless = is_barred(state, level, request, option.device);
        for (uint32_t j = 0; j < count && !needless; j++)
            needless = are_interchangeable(&state->node, &options[j], &option);
        if (needless)
            continue;
        uint32_t place = count++;
        int32_t own = precedence(&state->node, request, option.device);
        for (; place > 0 && precedence(&state->node, request, options[place - 1].device) > own;
             place--)
            options[place] = options[place - 1];
        options[place] = option;
    }
    return count;
}

static bool advance(struct part_search *state, uint32_t level)
{
    const struct type *type = type_of(&state->node);
    struct ps_hold *hold = &state->holds[level];
    struct ps_request built;
    struct ps_request request = *hold_request(type->fleet, state->member, hold, &built);
    if (request.gpus == 0 && !draws_on_pool(type, &request))
        return state->tried[level]++ == 0;
    if (state->tried[level] >= list_options(state, level, &request))
        return false;

    uint8_t part = hold->part;
    *hold = hold_for(&state->node, &request, &state->options[state->tried[level]++]);
    hold->part = part;
    node_book_device(&state->node, &request, hold, 1);
    return true;
}

static void retreat(struct part_search *state, uint32_t level)
{
    struct ps_hold *hold = &state->holds[level];
    struct ps_request part;
    struct ps_request request =
        *hold_request(type_of(&state->node)->fleet, state->member, hold, &part);
    if (hold->device >= 0)
        node_book_device(&state->node, &request, hold, -1);
}

uint32_t ps_device_units(const struct kind *kind, struct device device,
                         const struct ps_request *request)
{
    struct ps_option options[PS_MAX_MIG_SLICES];
    uint32_t units = 0;
    for (; units < request->gpus && device_offer(kind, &device, request, options); units++) {
        struct ps_hold hold = {
            .allocated = options[0].share, .slot = options[0].slot, .profile = options[0].profile};
        device_book(kind, &device, request, &hold, 1);
    }
    return units;
}

bool ps_node_has_units(const struct node *node, const struct ps_request *request)
{
    uint32_t units = 0;
    for (uint32_t i = 0; i < node->view.device_count && units < request->gpus; i++) {
        const struct kind *kind = run_of(node, i)->kind;
        if (kind_allowed(type_of(node)->fleet, kind->info.id, request))
            units += ps_device_units(kind, node->devices[i], request);
    }
    return units >= request->gpus;
}

bool ps_parts_arrange(const struct node *node, const struct ps_request *request,
                      struct ps_hold *holds)
{
    const struct type *type = type_of(node);
    const struct ps_extra *extra = &type->fleet->extras[request->extra].spec;
    uint32_t levels = 0;
    for (size_t part = 0; part <= extra->part_count; part++)
        for (uint32_t n = part ? extra->parts[part - 1].gpus : MAX(request->gpus, 1U); n > 0; n--)
            holds[levels++] = (struct ps_hold){.device = -1, .slot = -1, .part = (uint8_t)part};

    /* Units do not get in each other's way, so counting them spares a search that would fail. */
    if (may_repeat_device(type, request) && !ps_node_has_units(node, request))
        return false;
    struct part_search state = {.node = ps_node_clone(node),
                                .member = request,
                                .holds = holds,
                                .tried = ps_alloc(levels, sizeof *state.tried),
                                .options = ps_alloc(type->most_options, sizeof *state.options)};
    uint32_t level = 0;
    for (uint32_t retreats = 0; level < levels;) {
        if (advance(&state, level)) {
            level++;
            continue;
        }
        if (level == 0 || ++retreats > MAX_RETREATS)
            break;
        state.tried[level--] = 0;
        retreat(&state, level);
    }
    ps_node_release_clone(&state.node);
    PS_FREE_ALL(state.tried, state.options);
    return level == levels;
}
