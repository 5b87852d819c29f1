/* From the devices that each want selects, to parts of a request and the cards that they may use.
 */
#include "input/kubernetes/dra/plan.h"

#include "base/containers/sorting.h"

enum { MAX_PARTITIONS = 8 };

static bool is_of_gpus(const struct want *want)
{
    return want->forms && !(want->forms & 1U << DRA_OTHER);
}

/* What the engine is asked for one device of a want. */
struct piece {
    struct ps_request request;
    struct keys profiles;
};

static uint32_t profile_list(struct planner *planner, const struct keys *profiles)
{
    SCOPED(buffer) list = {0};
    FREED const char **names = duplicate(profiles->items, profiles->count, sizeof *names);
    qsort((void *)names, profiles->count, sizeof *names, by_text);
    for (size_t i = 0; i < profiles->count; i++)
        buffer_format(&list, "%s%s", i ? "/" : "", exact_profile_name(planner->reader, names[i]));
    if (profiles->count > 1)
        plan_remark(planner, "Assumption",
                    "of the MIG profiles that its claim allows, it takes the smallest to be had");
    return keys_add_text(&planner->reader->workload->profiles, list.text);
}

static void find_piece(struct planner *planner, const struct want *want, struct piece *piece)
{
    const struct dra_inventory *inventory = planner->inventory;
    bool partitionable = false;
    *piece = (struct piece){.request.gpus = 1};
    for (size_t i = 0; i < inventory->count; i++) {
        const struct dra_device *device = &inventory->devices[i];
        partitionable |= want->matches[i] && device->counter_set;
        if (want->matches[i] && want->forms == 1U << DRA_INSTANCE)
            keys_add_text(&piece->profiles, device->profile);
    }
    if (want->together && partitionable)
        plan_remark(planner, "NotModelled",
                    "any legal layout on one card is found here, but Kubernetes 1.34 misses some "
                    "under matchAttribute, and may leave the pod pending");
    planner->plan->sizes_differ |= __builtin_popcount(want->forms) > 1 || piece->profiles.count > 1;
    if (want->forms == 1U << DRA_INSTANCE) {
        piece->request.ask = PS_ASK_PROFILE;
        piece->request.amount = (int32_t)profile_list(planner, &piece->profiles);
    } else if (want->forms == 1U << DRA_PARTITION && want->apart) {
        /* Units may share a card, and slices of one part may not. */
        piece->request.ask = PS_ASK_FRACTION;
        piece->request.amount = PS_PPM / MAX_PARTITIONS;
    } else if (want->forms != 1U << DRA_CARD || partitionable) {
        piece->request.flags = PS_MODE_SHARED | PS_UNITS;
    }
}

/* Could the engine give this device, were its card allowed? */
static bool could_be_given(const struct piece *piece, const struct dra_device *device)
{
    if (device->card < 0)
        return false;
    if (piece->request.ask == PS_ASK_PROFILE)
        return device->profile && keys_find_text(&piece->profiles, device->profile) != KEY_NONE;
    bool fixed = device->form == DRA_PARTITION || !device->counter_set;
    return device->form == DRA_CARD ||
           (fixed && (device->spans_card || piece->request.flags || piece->request.amount));
}

static bool same_piece(const struct ps_request *a, const struct ps_request *b)
{
    return a->ask == b->ask && a->amount == b->amount && a->flags == b->flags;
}

/* `bound` says that an earlier want of its group has been added, just before. */
static bool add_parts(struct planner *planner, const struct want *want, struct ps_request piece,
                      bool bound)
{
    struct gpu_parts *parts = &planner->plan->parts;
    if (want->apart && bound && same_piece(&parts->items[parts->count - 1], &piece)) {
        parts->items[parts->count - 1].gpus += (uint16_t)want->count;
        return true;
    }
    if (want->apart && bound)
        plan_remark(planner, "NotModelled", "distinctAttribute binds only requests that are alike");
    if (!want->together && !want->apart)
        return gpu_parts_add(parts, piece, want->count);
    for (int64_t i = 0; i < (want->apart ? 1 : want->count); i++) {
        if (parts->count == COUNT_OF(parts->items))
            return false;
        piece.gpus = (uint16_t)(want->apart ? want->count : 1);
        piece.flags |= want->together && (bound || i > 0) ? PS_SAME_DEVICE : 0;
        parts->items[parts->count++] = piece;
    }
    return true;
}

/* The wants of a group go next to each other, where its first one stands. */
static bool add_all_parts(struct planner *planner, const struct piece *pieces)
{
    for (size_t w = 0; w < planner->want_count; w++) {
        bool bound = false;
        for (size_t other = w; other < planner->want_count; other++) {
            const struct want *want = &planner->wants[other];
            uint32_t group = want->together | want->apart;
            if (!is_of_gpus(want) || (group ? group != w + 1 : other != w))
                continue;
            if (!add_parts(planner, want, pieces[other].request, bound))
                return false;
            bound = true;
        }
    }
    return true;
}

static void add_named_resource(struct planner *planner, const struct want *want)
{
    const struct dra_inventory *inventory = planner->inventory;
    struct claim_plan *plan = planner->plan;
    const char *name = NULL;
    bool exact = true;
    for (size_t i = 0; i < inventory->count && !name; i++)
        name = want->matches[i] ? inventory->devices[i].resource : NULL;
    for (size_t i = 0; i < inventory->count; i++)
        exact &= want->matches[i] == same_text(inventory->devices[i].resource, name);
    if (!exact)
        plan_remark(planner, "NotModelled",
                    arena_format(planner->arena, "it takes any %.100s, whatever it selects", name));
    plan->resources[plan->resource_count++] = (struct ps_resource){name, want->count * 1000};
}

/* Marks the devices of the cards that the pod may use: those with a match, on the nodes that have
 * enough for every want. */
static void find_usable(const struct planner *planner, bool *usable)
{
    const struct dra_inventory *inventory = planner->inventory;
    const struct dra_device *devices = inventory->devices;
    /* The engine can count these itself, and then knows that a larger node would do. */
    bool counted =
        inventory->assumed || (planner->want_count == 1 && planner->wants->forms == 1U << DRA_CARD);
    for (size_t first = 0, end = 0; first < inventory->count; first = end) {
        bool enough = true, cards[PS_MAX_NODE_DEVICES] = {0};
        while (end < inventory->count && devices[end].node == devices[first].node)
            end++;
        for (const struct want *want = planner->wants; want < planner->wants + planner->want_count;
             want++) {
            int64_t count = 0;
            for (size_t i = first; i < end; i++) {
                count += want->matches[i];
                if (want->matches[i] && devices[i].card >= 0)
                    cards[devices[i].card] = true;
            }
            enough &= count >= (counted ? 1 : want->count);
        }
        for (size_t i = first; i < end; i++)
            usable[i] = enough && devices[i].card >= 0 && cards[devices[i].card];
    }
}

/* Marks the devices that the engine might give wrongly, and says if a usable card has one. */
static void find_strays(struct planner *planner, const struct piece *pieces, const bool *usable,
                        bool *strays)
{
    const struct dra_inventory *inventory = planner->inventory;
    bool inexact = false;
    for (size_t w = 0; w < planner->want_count; w++) {
        const struct want *want = &planner->wants[w];
        for (size_t i = 0; is_of_gpus(want) && i < inventory->count; i++) {
            const struct dra_device *device = &inventory->devices[i];
            bool given = could_be_given(&pieces[w], device);
            strays[i] |= given && !usable[i];
            inexact |= usable[i] && given != want->matches[i];
        }
    }
    if (inexact && !inventory->assumed)
        plan_remark(planner, "NotModelled",
                    "its selectors choose among cards, but not among the like parts of a card, nor "
                    "for each request apart");
}

/* Nodes that are added later publish nothing, so they serve if they have a model that matched. */
static void choose_models(struct planner *planner, const bool *usable, const bool *strays)
{
    const struct dra_inventory *inventory = planner->inventory;
    struct claim_plan *plan = planner->plan;
    SCOPED(keys) models = {0};
    SCOPED(keys) makers = {0};
    SCOPED(buffer) list = {0};
    bool needed = planner->reads_hardware && !inventory->assumed, known = true;
    for (size_t i = 0; i < inventory->count; i++) {
        const struct dra_device *device = &inventory->devices[i];
        if (!usable[i])
            continue;
        keys_add_text(&makers, device->vendor ? device->vendor : "");
        plan->parts.vendor = makers.count == 1 ? device->vendor : NULL;
        known &= device->model != NULL;
        size_t before = models.count;
        if (device->model && keys_add_text(&models, device->model->name) == before)
            buffer_format(&list, "%s%s", list.length ? "|" : "", device->model->name);
    }
    for (size_t i = 0; inventory->assumed && planner->reads_hardware && i < inventory->count; i++)
        needed |= strays[i] && same_text(inventory->devices[i].vendor, plan->parts.vendor);
    plan->models = needed && known ? arena_text(planner->arena, list.text) : NULL;
}

static const char *barred_cards(const struct planner *planner, const bool *strays)
{
    const struct dra_inventory *inventory = planner->inventory;
    const struct claim_plan *plan = planner->plan;
    const struct dra_device *last = NULL;
    SCOPED(buffer) list = {0};
    for (size_t i = 0; i < inventory->count; i++) {
        const struct dra_device *device = &inventory->devices[i];
        if (!strays[i] || (last && last->node == device->node && last->card == device->card) ||
            (plan->parts.vendor && !same_text(device->vendor, plan->parts.vendor)) ||
            (plan->models && !(device->model && ps_model_among(device->model, plan->models))))
            continue;
        buffer_format(&list, "%s%s/%d", last ? "," : PS_KEY_DEVICE "!=",
                      planner->reader->options->cluster->names.items[device->node], device->card);
        last = device;
    }
    return arena_text(planner->arena, list.text);
}

static void choose_cards(struct planner *planner, const struct piece *pieces)
{
    const struct dra_inventory *inventory = planner->inventory;
    struct claim_plan *plan = planner->plan;
    FREED bool *usable = allocate(inventory->count + 1, sizeof *usable);
    FREED bool *strays = allocate(inventory->count + 1, sizeof *strays);
    bool only_partitions = true;

    find_usable(planner, usable);
    plan->unmatched |= !memchr(usable, true, inventory->count);
    find_strays(planner, pieces, usable, strays);
    choose_models(planner, usable, strays);
    for (size_t w = 0; w < planner->want_count; w++)
        only_partitions &=
            !is_of_gpus(&planner->wants[w]) || planner->wants[w].forms == 1U << DRA_PARTITION;
    const char *barred = inventory->assumed ? NULL : barred_cards(planner, strays);
    plan->device_rules = only_partitions ? PS_KEY_SHARING "=partition" : NULL;
    plan->device_rules = join_requirements(planner->arena, plan->device_rules, barred);
}

bool finish_plan(struct planner *planner)
{
    struct claim_plan *plan = planner->plan;
    struct piece pieces[MAX_WANTS] = {0};
    for (size_t w = 0; w < planner->want_count; w++) {
        const struct want *want = &planner->wants[w];
        plan->unmatched |= !want->forms;
        if (is_of_gpus(want))
            find_piece(planner, want, &pieces[w]);
        else if (want->forms)
            add_named_resource(planner, want);
    }
    bool fits = add_all_parts(planner, pieces);
    if (plan->parts.count)
        choose_cards(planner, pieces);
    for (size_t w = 0; w < planner->want_count; w++)
        keys_release(&pieces[w].profiles);
    return fits;
}
