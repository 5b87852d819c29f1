/* HAMi and Volcano advertise slots, and list the real cards in an annotation. */
#include "input/kubernetes/nodes/discovery.h"

#include "input/values/units.h"

#include <fnmatch.h>

enum { MAX_FIELDS = 9 };

/* One card's fields, as text. */
struct register_entry {
    const char *slots, *memory, *type, *health, *mode, *id;
};

struct card {
    const char *type, *id;
    int64_t slots, memory_mib;
    bool healthy, mig;
};

struct inventory {
    struct card *cards;
    size_t count;
    int64_t slots, healthy_slots;
};

static const struct {
    const char *vendor, *pattern;
} annotations[] = {
    {"nvidia", "hami.io/node-nvidia-register"},  {"nvidia", "4pd.io/node-nvidia-register"},
    {"nvidia", "volcano.sh/node-vgpu-register"}, {"amd", "hami.io/node-amd-register"},
    {"cambricon", "hami.io/node-mlu-register"},  {"hygon", "hami.io/node-dcu-register"},
    {"ascend", "hami.io/node-register-Ascend*"}, {"iluvatar", "hami.io/node-*-V*-register"},
};

static bool add_card(struct inventory *inventory, struct register_entry entry)
{
    struct card card = {.type = entry.type,
                        .id = entry.id,
                        .healthy = !entry.health || is_true(entry.health),
                        .mig = same_text(entry.mode, "mig")};
    if (inventory->count == PS_MAX_NODE_DEVICES || !entry.slots || !entry.memory ||
        parse_count(entry.slots, PS_MAX_SLOTS, &card.slots) ||
        parse_count(entry.memory, INT32_MAX, &card.memory_mib))
        return false;
    inventory->cards[inventory->count++] = card;
    inventory->slots += card.slots;
    inventory->healthy_slots += card.healthy ? card.slots : 0;
    return true;
}

static bool read_json_form(struct discovery *node, const char *text, struct inventory *inventory)
{
    struct error ignored;
    const struct value *root = NULL;
    struct stream *stream = stream_from_memory("annotation", text, strlen(text), &ignored);
    bool ok = stream && document_read(stream, node->scratch, &root, &ignored);

    for (const struct value *card = elements_of(root); ok && card; card = card->next) {
        const char *health = value_text(card, "health"); /* left out when false */
        ok = add_card(inventory,
                      (struct register_entry){value_text(card, "count"), value_text(card, "devmem"),
                                              value_text(card, "type"), health ? health : "false",
                                              value_text(card, "mode"), value_text(card, "id")});
    }
    stream_close(stream);
    return ok;
}

/* HAMi: id,slots,memory,cores,type,NUMA,health[,index,mode]. Volcano: id,slots,memory,type,health,
 * mode. Cards are separated by colons. */
static bool read_text_form(struct discovery *node, const char *text, struct inventory *inventory)
{
    char *rest = NULL;
    for (char *card = strtok_r(arena_text(node->scratch, text), ":\n", &rest); card;
         card = strtok_r(NULL, ":\n", &rest)) {
        const char *field[MAX_FIELDS] = {0};
        int64_t cores;
        for (size_t i = 0; card && i < MAX_FIELDS; i++) {
            field[i] = card;
            card = strchr(card, ',');
            if (card)
                *card++ = '\0';
        }
        bool hami = field[3] && !parse_integer(field[3], &cores);
        if (!add_card(inventory, hami ? (struct register_entry){field[1], field[2], field[4],
                                                                field[6], field[8], field[0]}
                                      : (struct register_entry){field[1], field[2], field[3],
                                                                field[4], field[5], field[0]}))
            return false;
    }
    return true;
}

/* The type is the product behind a vendor's word: "NVIDIA-NVIDIA L40S", "NVIDIA-Tesla T4". */
static const char *product_of(const struct discovery *node, const char *type)
{
    const char *rest = type ? strchr(type, '-') : NULL;
    if (!type || !*type || same_text(type, "NVIDIA"))
        return label_text(node, "nvidia.com/gpu.product");
    if (!rest || catalogue_find(node->catalogue, type, 0, NULL))
        return type;
    bool repeated = starts_with(type, "NVIDIA-NVIDIA") || starts_with(type, "NVIDIA-Tesla");
    return repeated || catalogue_find(node->catalogue, rest + 1, 0, NULL) ? rest + 1 : type;
}

/* `replicas` is 0 while the register is in force, and else what the plugin now in charge gives. */
static void add_inventory(struct discovery *node, const char *vendor,
                          const struct inventory *inventory, int64_t replicas)
{
    SCOPED(buffer) ids = {0};
    bool named = node->group_count == 0;
    for (const struct card *card = inventory->cards; card < inventory->cards + inventory->count;
         card++) {
        if (!card->healthy && replicas == 0) {
            doubt(node, "devices that are registered as unhealthy are left out");
            continue;
        }
        node->product = product_of(node, card->type);
        struct ps_device_spec device =
            identify(node, vendor, node->product, (int32_t)card->memory_mib);
        const char *sharing = card->mig ? "mig" : "sliced";
        if (replicas)
            sharing = replicas > 1 ? arena_format(node->scratch, "time-slicing:%" PRId64, replicas)
                                   : NULL;
        else if (!card->mig)
            device.quirks.max_tenants = (int32_t)card->slots;
        add_devices(node, device, 1, sharing);
        named &= card->id != NULL;
        buffer_format(&ids, "%s|", card->id ? card->id : "");
    }
    if (named)
        node->device_ids = arena_text(&node->cluster->arena, buffer_text(&ids));
}

/* An annotation outlives the plugin that wrote it, so allocatable must bear it out. */
static bool use_inventory(struct discovery *node, const char *vendor, const char *key,
                          const struct inventory *inventory)
{
    if (!find_renamed(node, vendor, "", inventory->slots))
        find_renamed(node, vendor, "", inventory->healthy_slots);
    int64_t offered = advertised_as(node, vendor, ROLE_DEVICES);
    int64_t cards = (int64_t)inventory->count;
    /* HAMi may be given a name such as nvidia.com/gpu-hami, but .shared is NVIDIA's plug-in's. */
    if (offered == 0 && !advertised(node, "nvidia.com/gpu.shared"))
        offered = advertised_as(node, vendor, ROLE_SHARES);
    const char *strategy = label_text(node, "nvidia.com/gpu.sharing-strategy");
    bool replaced = same_text(strategy, "time-slicing") || same_text(strategy, "mps");

    if (!replaced && (!node->allocatable || offered == inventory->slots ||
                      offered == inventory->healthy_slots)) {
        add_inventory(node, vendor, inventory, 0);
        return true;
    }
    doubt(node, "%.80s does not agree with the node's resources, so it is taken to be left over",
          key);
    if (replaced || offered == 0 || offered % cards || label_text(node, "nvidia.com/gpu.count"))
        return false;
    add_inventory(node, vendor, inventory, offered / cards);
    return true;
}

static bool is_register(const char *key, const struct vendor *vendor)
{
    for (size_t i = 0; i < COUNT_OF(annotations); i++)
        if (same_text(annotations[i].vendor, vendor->name) &&
            fnmatch(annotations[i].pattern, key, 0) == 0)
            return true;
    return false;
}

bool discover_register(struct discovery *node, const struct vendor *vendor)
{
    struct card *cards = NULL;
    for (const struct value *item = members_of(node->annotations); item; item = item->next) {
        if (!item->text || !is_register(item->key, vendor))
            continue;
        cards = cards ? cards : arena_allocate(node->scratch, PS_MAX_NODE_DEVICES, sizeof *cards);
        struct inventory inventory = {.cards = cards};
        bool is_json = item->text[strspn(item->text, " \n")] == '[';
        if (!(is_json ? read_json_form : read_text_form)(node, item->text, &inventory))
            doubt(node, "%.80s cannot be read and is ignored", item->key);
        else if (inventory.count && use_inventory(node, vendor->name, item->key, &inventory))
            return true;
    }
    return false;
}

/* With no annotation, Volcano's resources are totals over the node's cards. */
bool discover_volcano(struct discovery *node)
{
    int64_t slots = advertised(node, "volcano.sh/vgpu-number");
    int64_t total_mib =
        advertised(node, slots ? "volcano.sh/vgpu-memory" : "volcano.sh/gpu-memory");
    int64_t cards = slots ? advertised(node, "volcano.sh/vgpu-cores") / 100
                          : advertised(node, "volcano.sh/gpu-number");
    if (slots == 0 && cards == 0 && total_mib == 0)
        return false;
    if (cards == 0)
        cards = label_count(node, "nvidia.com/gpu.count");
    if (cards <= 0) {
        doubt(node, "nothing counts the cards behind Volcano's resources, so 1 is assumed");
        cards = 1;
    }
    int32_t memory_mib = label_memory(node, "nvidia.com/gpu.memory");
    node->product = label_text(node, "nvidia.com/gpu.product");
    struct ps_device_spec device = identify(node, "nvidia", node->product,
                                            total_mib ? (int32_t)(total_mib / cards) : memory_mib);
    device.quirks.max_tenants = (int32_t)(slots / cards);
    add_devices(node, device, cards, "sliced");
    return true;
}

/* Under HAMi, Cambricon's and Moore Threads' nodes have no register either, only totals. */
bool discover_totals(struct discovery *node, const struct vendor *vendor)
{
    int64_t cards =
        advertised_as(node, vendor->name, ROLE_COMPUTE) / usual_scale(vendor->name, ROLE_COMPUTE);
    int64_t total_mib =
        advertised_as(node, vendor->name, ROLE_MEMORY) * usual_scale(vendor->name, ROLE_MEMORY);
    int64_t slots = advertised_as(node, vendor->name, ROLE_DEVICES);
    if (cards == 0 || total_mib == 0 || total_mib / cards > INT32_MAX)
        return false;
    struct ps_device_spec device = identify(node, vendor->name, NULL, (int32_t)(total_mib / cards));
    device.quirks.max_tenants = (int32_t)MIN(slots >= cards ? slots / cards : 100, 100);
    add_devices(node, device, cards, "sliced");
    return true;
}

static int64_t gpushare_cards(const struct discovery *node)
{
    return MAX(advertised(node, GPUSHARE_COUNT), 1);
}

/* The plug-in counts GiB unless it is told to count MiB, and no card has this many of the first. */
int32_t gpushare_unit_mib(const struct discovery *node)
{
    enum { MOST_GIB = 1000 };
    return advertised(node, GPUSHARE_MEMORY) / gpushare_cards(node) > MOST_GIB ? 1 : 1024;
}

/* Alibaba's gpushare advertises the memory of all the node's cards together. */
bool discover_gpushare(struct discovery *node)
{
    int64_t each = advertised(node, GPUSHARE_MEMORY) / gpushare_cards(node);
    if (each == 0)
        return false;
    if (advertised(node, GPUSHARE_COUNT) == 0)
        doubt(node, "nothing counts the cards behind " GPUSHARE_MEMORY ", so 1 is assumed");
    int32_t memory_mib = (int32_t)each * gpushare_unit_mib(node);
    node->product = label_text(node, "nvidia.com/gpu.product");
    struct ps_device_spec card = identify(node, "nvidia", node->product, memory_mib);
    read_cloud_card(node, "nvidia", &card, &(int64_t){0});
    card.memory_mib = memory_mib;
    add_devices(node, card, gpushare_cards(node), "fractional");
    return true;
}
