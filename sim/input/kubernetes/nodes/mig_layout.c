/* Kubernetes counts MIG instances by node. This finds cards with legal layouts that hold them. */
#include "input/kubernetes/nodes/discovery.h"

enum { MAX_MIG_CARDS = 64 };

struct layout {
    int64_t counts[PS_MAX_MIG_PROFILES]; /* by index into the model's table */
    int64_t slices;
};

struct packing {
    struct ps_device_spec card;
    struct layout total;
    int64_t instances, replicas;
    struct layout cards[MAX_MIG_CARDS];
    struct buffer text;
};

/* Drivers have rounded the size in a name differently: 3g.21gb for 3g.20gb. */
static int find_profile(const struct ps_model *model, const char *name, int32_t tolerance_gb)
{
    int32_t slices, gb, own_slices, own_gb;
    int best = ABSENT;
    if (!scan_profile(name, &slices, &gb))
        return ABSENT;
    for (size_t i = 0; i < model->profile_count; i++) {
        if (scan_profile(model->profiles[i].name, &own_slices, &own_gb) && own_slices == slices &&
            abs(own_gb - gb) <= tolerance_gb) {
            best = (int)i;
            tolerance_gb = abs(own_gb - gb);
        }
    }
    return best;
}

/* Without a model, the profiles' names are the only clue to the card. */
static bool guess_card(struct discovery *node, const struct instances *instances,
                       struct ps_device_spec *card)
{
    for (size_t e = 0; e < node->catalogue->count; e++) {
        const struct catalogue_entry *entry = &node->catalogue->entries[e];
        size_t known = 0;
        while (known < instances->count &&
               find_profile(&entry->model, instances->items[known].profile, 0) != ABSENT)
            known++;
        if (known == instances->count) {
            doubt(node,
                  "no label names a model with a MIG table, so %s, which has these "
                  "profiles, is assumed",
                  entry->model.name);
            *card = identify(node, "nvidia", entry->model.name, 0);
            return true;
        }
    }
    doubt(node, "no known model has the MIG profiles advertised, so those cards are left out");
    return false;
}

static void count_instances(struct discovery *node, const struct instances *instances,
                            struct packing *packing)
{
    const struct ps_model *model = packing->card.model;
    for (size_t i = 0; i < instances->count; i++) {
        const struct instance_count *item = &instances->items[i];
        int profile = find_profile(model, item->profile, 2);
        if (profile == ABSENT) {
            doubt(node, "%s has no MIG profile %.40s, so those instances are left out", model->name,
                  item->profile);
            continue;
        }
        packing->total.counts[profile] += item->count;
        packing->total.slices += item->count * model->profiles[profile].memory_slices;
        packing->instances += item->count;
    }
}

/* The profile, of those in `counts`, that comes first when the largest do. */
static int largest_of(const struct ps_model *model, const int64_t *counts)
{
    int best = ABSENT, best_size = 0;
    for (size_t i = 0; i < model->profile_count; i++) {
        int size = model->profiles[i].memory_slices * 16 + model->profiles[i].compute_slices;
        if (counts[i] > 0 && size > best_size) {
            best = (int)i;
            best_size = size;
        }
    }
    return best;
}

static const char *sharing_text(struct packing *packing, struct layout layout)
{
    const struct ps_model *model = packing->card.model;
    const char *separator = "mig:";
    buffer_clear(&packing->text);
    for (int i; (i = largest_of(model, layout.counts)) != ABSENT; separator = "+") {
        buffer_add(&packing->text, separator);
        if (layout.counts[i] > 1)
            buffer_format(&packing->text, "%" PRId64 "x", layout.counts[i]);
        buffer_add(&packing->text, model->profiles[i].name);
        layout.counts[i] = 0;
    }
    if (packing->replicas > 1)
        buffer_format(&packing->text, "/%" PRId64, packing->replicas);
    return buffer_text(&packing->text);
}

static bool is_legal(struct packing *packing, struct layout layout)
{
    struct ps_error why;
    struct ps_device_spec card = packing->card;
    if (layout.slices > PS_MAX_MIG_SLICES)
        return false;
    card.count = 1;
    card.sharing = sharing_text(packing, layout);
    return ps_device_spec_check(&card, &why);
}

static bool pack_evenly(struct packing *packing, int64_t cards)
{
    struct layout each = {.slices = packing->total.slices / cards};
    for (size_t i = 0; i < PS_MAX_MIG_PROFILES; i++) {
        if (packing->total.counts[i] % cards)
            return false;
        each.counts[i] = packing->total.counts[i] / cards;
    }
    for (int64_t card = 0; card < cards; card++)
        packing->cards[card] = each;
    return is_legal(packing, each);
}

/* The largest instance first, each on the emptiest card that takes it, or else on the first. */
static bool pack_greedily(struct packing *packing, int64_t cards, bool spread)
{
    const struct ps_model *model = packing->card.model;
    struct layout left = packing->total;

    memset(packing->cards, 0, sizeof packing->cards);
    for (int i; (i = largest_of(model, left.counts)) != ABSENT; left.counts[i]--) {
        struct layout *best = NULL, grown = {0};
        for (struct layout *card = packing->cards; card < packing->cards + cards; card++) {
            struct layout trial = *card;
            trial.counts[i]++;
            trial.slices += model->profiles[i].memory_slices;
            if ((!best || (spread && card->slices < best->slices)) && is_legal(packing, trial)) {
                best = card;
                grown = trial;
            }
        }
        if (!best)
            return false;
        *best = grown;
    }
    return true;
}

static bool pack(struct packing *packing, int64_t cards)
{
    return cards > 0 && cards <= MAX_MIG_CARDS &&
           packing->total.slices <= cards * PS_MAX_MIG_SLICES &&
           (pack_evenly(packing, cards) || pack_greedily(packing, cards, true) ||
            pack_greedily(packing, cards, false));
}

/* Returns the cards packed, which are fewer or more than `labelled` only if they must be. */
static int64_t pack_somehow(struct discovery *node, struct packing *packing, int64_t labelled)
{
    int64_t cards = MIN(labelled, packing->instances);
    for (cards = cards > 0 ? cards : 1; !pack(packing, cards); cards++) {
        if (cards >= MAX_MIG_CARDS) {
            doubt(node, "no legal layout holds the MIG instances, so they are left out");
            return 0;
        }
    }
    if (labelled != ABSENT && cards != labelled)
        doubt(node, "labels leave %" PRId64 " cards for MIG, but the instances take %" PRId64,
              labelled, cards);
    return cards;
}

int64_t add_mig_cards(struct discovery *node, struct ps_device_spec card,
                      const struct instances *instances, int64_t cards)
{
    if (!(card.model && card.model->profile_count) && !guess_card(node, instances, &card))
        return 0;
    if (card.memory_mib == 0)
        card = identify(node, "nvidia", card.model->name, 0);

    FREED struct packing *packing = allocate(1, sizeof *packing);
    packing->card = card;
    packing->replicas = instances->replicas;
    count_instances(node, instances, packing);
    cards = packing->instances ? pack_somehow(node, packing, cards) : 0;
    for (int64_t i = 0; i < cards; i++) {
        if (memcmp(&packing->cards[i], &packing->cards[0], sizeof packing->cards[0]) != 0)
            doubt(node, "MIG instances are counted by node, so each card's layout is assumed");
        if (packing->cards[i].slices)
            add_devices(node, card, 1, sharing_text(packing, packing->cards[i]));
    }
    buffer_release(&packing->text);
    return cards;
}
