/* AMD's device plugin and node labeller, and AIM Engine's accelerator labels. */
#include "input/kubernetes/nodes/discovery.h"

#include "input/values/units.h"
#include "model/products/products.h"

#include <ctype.h>

#define CONFIG_PROFILE "dcm.amd.com/gpu-config-profile"

enum { MAX_CARDS_OF_A_BOARD = 8, MAX_VALUES = 8 };

/* The values that one property has on the node's devices. */
struct property {
    struct {
        const char *text;
        int64_t units; /* or ABSENT */
    } values[MAX_VALUES];
    size_t count;
};

static void add_value(struct property *property, const char *text, int64_t units)
{
    size_t i = 0;
    while (i < property->count && !same_any_case(property->values[i].text, text))
        i++;
    if (i == MAX_VALUES || (i < property->count && units == ABSENT))
        return;
    property->values[i].text = text;
    property->values[i].units = units;
    property->count += i == property->count;
}

/* Reads "KEY: value" and "KEY.value: count", each also under "beta.". */
static struct property read_property(const struct discovery *node, const char *key)
{
    struct property property = {0};
    for (int beta = 0; beta < 2; beta++) {
        const char *name =
            arena_format(node->scratch, "%samd.com/gpu.%s", beta ? "beta." : "", key);
        if (label_text(node, name) && property.count == 0)
            add_value(&property, label_text(node, name), ABSENT);
        for (const struct value *label = members_of(node->labels); label; label = label->next) {
            const char *rest = after_prefix(label->key, name);
            if (rest && *rest == '.' && amount_of(label) > 0)
                add_value(&property, rest + 1, amount_of(label));
        }
    }
    return property;
}

static const char *first_value(const struct discovery *node, const char *key)
{
    return read_property(node, key).values[0].text;
}

static const char *name_of_id(const struct discovery *node, const char *id)
{
    id += starts_with(id, "0x") || starts_with(id, "0X") ? 2 : 0;
    if (catalogue_find(node->catalogue, id, 0, NULL))
        return id;
    const char *product = first_value(node, "product-name");
    if (product && catalogue_find(node->catalogue, product, 0, NULL))
        return product;
    char *name = arena_format(node->scratch, "AMD-%s", id);
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return name;
}

/* The labeller writes an architecture here, such as "AI", but AIM Engine documents models too. */
static struct property read_family(const struct discovery *node)
{
    struct property families = read_property(node, "family"), models = {0};
    for (size_t i = 0; i < families.count; i++) {
        const struct catalogue_entry *entry =
            catalogue_find(node->catalogue, families.values[i].text, 0, NULL);
        if (entry ? same_text(entry->vendor, "amd")
                  : same_text(vendor_named(families.values[i].text), "amd"))
            add_value(&models, families.values[i].text, families.values[i].units);
    }
    return models;
}

/* In AIM Engine's order, but a product name is tried before the family. */
static struct property read_models(const struct discovery *node)
{
    struct property models = {0};
    for (const struct value *label = members_of(node->labels); label; label = label->next) {
        const char *name = aim_labelled_model(node, label, "amd");
        if (name)
            add_value(&models, name, amount_of(label) > 0 ? amount_of(label) : ABSENT);
    }
    if (models.count)
        return models;
    models = read_property(node, "device-id");
    for (size_t i = 0; i < models.count; i++)
        models.values[i].text = name_of_id(node, models.values[i].text);
    if (!models.count)
        models = read_property(node, "product-name");
    return models.count ? models : read_family(node);
}

static const char *labelled_mode(const struct discovery *node, int64_t *units)
{
    for (const struct value *label = members_of(node->labels); label; label = label->next) {
        const char *scheme = after_prefix(label->key, AIM_LABEL "partitioning-scheme.");
        if (scheme && partitions_of_mode(scheme)) {
            *units = amount_of(label) > 0 ? amount_of(label) : *units;
            return scheme;
        }
    }
    const char *mode = first_value(node, "compute-memory-partition");
    return mode && partitions_of_mode(mode) ? mode : NULL;
}

static bool splits_into(const struct ps_model *model, int32_t parts)
{
    return model && (model->partition_counts >> parts & 1);
}

/* Into how many parts a card of size `whole` is cut, if a device has `part` of it; 0 if unknown. */
static int32_t parts_by_size(int64_t whole, int64_t part)
{
    if (whole <= 0 || part <= 0)
        return 0;
    return whole / 3 * 2 > part ? (int32_t)((whole + part / 2) / part) : 1;
}

static int32_t parts_by_compute(struct discovery *node, const struct ps_model *model)
{
    enum { SIMDS_OF_A_UNIT = 4 };
    const struct catalogue_entry *entry = catalogue_entry_of(node->catalogue, model);
    struct property units = read_property(node, "cu-count");
    int64_t count = 0;
    if (units.count > 1)
        doubt(node, "the devices differ in their compute units, but are read as alike");
    const char *text = units.count ? units.values[0].text : first_value(node, "simd-count");
    if (!entry || !text || parse_count(text, INT32_MAX, &count))
        return 0;
    return parts_by_size(entry->compute_units, units.count ? count : count / SIMDS_OF_A_UNIT);
}

/* The administrator chooses this name, but it mostly holds the mode. */
static int32_t parts_by_profile(const struct discovery *node, const struct ps_model *model)
{
    int32_t parts = 0;
    for (const char *at = label_text(node, CONFIG_PROFILE); at && *at && !parts; at++)
        parts = partitions_of_mode(at);
    return parts == 8 && splits_into(model, 6) ? 6 : parts;
}

static int32_t parts_by_count(const struct ps_model *model, int64_t units)
{
    for (int32_t parts = 2; units > MAX_CARDS_OF_A_BOARD && parts <= 8; parts++)
        if (units % parts == 0 && units / parts <= MAX_CARDS_OF_A_BOARD &&
            splits_into(model, parts))
            return parts;
    return 0;
}

/* With no label for the mode, small devices, a profile's name or more devices than a board has
 * betray it. */
static const char *apparent_mode(struct discovery *node, const struct ps_device_spec *card,
                                 int32_t vram_mib, int64_t units)
{
    static const char *const modes[] = {
        [2] = "DPX", [3] = "TPX", [4] = "QPX", [6] = "CPX", [8] = "CPX"};
    int32_t by_compute = parts_by_compute(node, card->model);
    int32_t by_profile = parts_by_profile(node, card->model);
    const struct {
        int32_t parts;
        const char *source;
    } signs[] = {{by_compute, "compute units"},
                 {parts_by_size(card->memory_mib, vram_mib), "memory label"},
                 /* A profile may be named and not yet applied. */
                 {by_compute == 1 ? 0 : by_profile, "name of the configuration profile"},
                 {parts_by_count(card->model, units), "number of devices"}};

    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        int32_t parts = signs[i].parts;
        if (parts > 1 && parts < (int32_t)COUNT_OF(modes) && modes[parts] &&
            splits_into(card->model, parts)) {
            doubt(node, "no label gives the partition mode, so %s is inferred from the %s",
                  modes[parts], signs[i].source);
            return modes[parts];
        }
    }
    if (by_compute > 1 || by_profile > 1)
        doubt(node, "%s suggests partitions, but the devices are read as whole cards",
              by_compute > 1 ? "the number of compute units" : CONFIG_PROFILE);
    return NULL;
}

/* `units` are partitions, of which the vram label describes one. */
static void add_partitioned(struct discovery *node, struct ps_device_spec card, int32_t vram_mib,
                            const char *mode, int64_t units)
{
    int32_t parts = mode ? partitions_of_mode(mode) : 1;
    if (parts == 8 && splits_into(card.model, 6) && !splits_into(card.model, 8))
        parts = 6;
    if (parts == 1) {
        if (vram_mib && !(card.model && card.model->unified))
            card.memory_mib = vram_mib;
        add_devices(node, card, units, NULL);
        return;
    }
    if (card.memory_mib == 0 && vram_mib < INT32_MAX / parts)
        card.memory_mib = vram_mib * parts;
    if (units % parts)
        doubt(node, "%" PRId64 " partitions are not whole cards of %d, so the rest are left out",
              units, parts);
    add_devices(node, card, units / parts,
                arena_format(node->scratch, "partition:%cPX", toupper((unsigned char)*mode)));
}

/* Under the mixed naming strategy each mode is a resource. */
static void discover_mixed(struct discovery *node, struct ps_device_spec card)
{
    add_devices(node, card, advertised_as(node, "amd", ROLE_DEVICES), NULL);
    for (const struct value *item = members_of(node->allocatable); item; item = item->next) {
        struct resource_meaning meaning = resource_meaning(item->key);
        if (meaning.role == ROLE_PARTITIONS)
            add_partitioned(node, card, 0, meaning.detail, amount_of(item));
    }
}

static void discover_several_models(struct discovery *node, const struct property *models,
                                    int64_t offered)
{
    int64_t labelled = 0;
    for (size_t i = 0; i < models->count; i++)
        labelled += MAX(models->values[i].units, 0);
    int64_t left = usable_devices(node, labelled, offered);
    for (size_t i = 0; i < models->count; i++) {
        int64_t count = MIN(models->values[i].units, left);
        add_devices(node, identify(node, "amd", models->values[i].text, 0), count, NULL);
        left -= MAX(count, 0);
    }
}

void discover_amd(struct discovery *node)
{
    node->model_label = "amd.com/gpu.device-id";
    node->memory_label = "amd.com/gpu.vram";
    struct property models = read_models(node);
    int64_t offered = advertised_as(node, "amd", ROLE_DEVICES);
    bool mixed = advertised_as(node, "amd", ROLE_PARTITIONS) > 0;
    struct property vram = read_property(node, "vram");
    int32_t vram_mib =
        vram.count == 1 ? memory_in(node, "amd.com/gpu.vram", vram.values[0].text) : 0;

    if (offered == 0 && !mixed && models.count == 0 && vram_mib == 0)
        return;
    if (first_value(node, "product-name"))
        node->product = first_value(node, "product-name");

    struct ps_device_spec card = identify(node, "amd", models.values[0].text, 0);
    if (offered > 0 || mixed)
        read_cloud_card(node, "amd", &card, &(int64_t){0});
    if (mixed) {
        discover_mixed(node, card);
    } else if (node->allocatable && offered == 0) {
        doubt(node, "AMD GPUs are labelled but none is allocatable, so they are left out");
    } else if (models.count > 1) {
        discover_several_models(node, &models, offered);
    } else {
        /* Labels count cards in some releases and partitions in others, so allocatable decides. */
        int64_t labelled = models.count ? models.values[0].units : ABSENT;
        if (labelled == ABSENT && vram_mib)
            labelled = vram.values[0].units;
        const char *mode = labelled_mode(node, &labelled);
        if (!mode)
            mode = apparent_mode(node, &card, vram_mib, node->allocatable ? offered : labelled);
        int64_t parts = mode ? partitions_of_mode(mode) : 1;
        if (labelled == ABSENT ? !node->allocatable && parts > 1 : labelled * parts == offered)
            labelled = usable_devices(node, labelled, labelled) * parts;
        add_partitioned(node, card, vram_mib, mode, usable_devices(node, labelled, offered));
    }
}
