#include "input/kubernetes/pods/recorded.h"

#include "input/values/units.h"
#include "model/pods/recorded_devices.h"

struct card_record {
    int16_t device;
    int64_t memory_mib; /* 0 if it is not recorded */
    bool used;
};

struct record_reading {
    struct pod_reader *reader;
    struct named_cards *cards;
    const char *node;
    struct card_record *records;
    size_t count, capacity;
};

void named_cards_release(struct named_cards *cards)
{
    keys_release(&cards->nodes);
    keys_release(&cards->names);
    FREE_ALL(cards->next, cards->numbers);
}

static int16_t number_by_order(struct record_reading *reading, const char *name)
{
    struct named_cards *cards = reading->cards;
    uint32_t node = keys_add_text(&cards->nodes, reading->node);
    uint32_t card =
        keys_add_text(&cards->names, arena_format(&reading->reader->scratch, "%u %s", node, name));
    EXTEND_TO(cards->next, cards->node_count, cards->node_capacity, node);
    if (card == cards->name_count) {
        APPEND(cards->numbers, cards->name_count, cards->name_capacity, cards->next[node]);
        cards->next[node] = (int16_t)MIN(cards->next[node] + 1, PS_MAX_NODE_DEVICES - 1);
    }
    return cards->numbers[card];
}

/* A card that the node's register does not have in service is gone. */
static int16_t number_of_id(struct record_reading *reading, const char *id)
{
    const struct cluster *cluster = reading->reader->options->cluster;
    uint32_t node = cluster ? keys_find_text(&cluster->names, reading->node) : KEY_NONE;
    const char *ids = node == KEY_NONE ? NULL : cluster->facts[node].device_ids;
    if (!ids)
        return number_by_order(reading, id);
    for (int16_t number = 0; *ids; number++) {
        size_t length = strcspn(ids, "|");
        if (length == strlen(id) && strncmp(ids, id, length) == 0)
            return number;
        ids += length + (ids[length] == '|');
    }
    return PS_DEVICE_GONE;
}

static void add_record(struct record_reading *reading, int16_t device, int64_t memory_mib)
{
    APPEND(reading->records, reading->count, reading->capacity,
           (struct card_record){.device = device, .memory_mib = memory_mib});
}

/* HAMi and Volcano: "id,type,MiB,cores:" for each card, and ";" after each container. Under MIG the
 * id has the instance after it, in brackets. */
static void read_allocation(struct record_reading *reading, const char *text)
{
    char *rest = NULL;
    for (char *card = strtok_r(arena_text(&reading->reader->scratch, text), ":;\n", &rest); card;
         card = strtok_r(NULL, ":;\n", &rest)) {
        const char *type = strchr(card, ','), *memory = type ? strchr(type + 1, ',') : NULL;
        int64_t memory_mib = memory ? strtoll(memory + 1, NULL, 10) : 0;
        card[strcspn(card, ",[")] = '\0';
        if (*card && memory)
            add_record(reading, number_of_id(reading, card), memory_mib);
    }
}

/* Alibaba's gpushare and Volcano's: numbers, joined by commas. */
static void read_indices(struct record_reading *reading, const char *text)
{
    char *rest = NULL;
    int64_t index = 0;
    for (char *item = strtok_r(arena_text(&reading->reader->scratch, text), ", ", &rest); item;
         item = strtok_r(NULL, ", ", &rest))
        if (!parse_count(item, PS_MAX_NODE_DEVICES - 1, &index))
            add_record(reading, (int16_t)index, 0);
}

static void read_records(struct record_reading *reading, const struct value *metadata)
{
    for (const struct value *item = members_of(value_get(metadata, "annotations"));
         item && !reading->count; item = item->next) {
        const char *key = item->key;
        if ((starts_with(key, "hami.io/") && ends_with(key, "-devices-allocated")) ||
            same_text(key, "volcano.sh/vgpu-ids-new"))
            read_allocation(reading, text_or_empty(item));
        else if (same_text(key, "ALIYUN_COM_GPU_MEM_IDX") || same_text(key, "volcano.sh/gpu-index"))
            read_indices(reading, text_or_empty(item));
    }
    if (reading->count)
        return;
    /* KAI: a pod on several cards has a label for each. */
    for (const struct value *item = members_of(value_get(metadata, "labels")); item;
         item = item->next) {
        const char *group = same_text(item->key, "runai-gpu-group")
                                ? item->text
                                : after_prefix(item->key, "runai-gpu-group/");
        if (group && *group)
            add_record(reading, number_by_order(reading, group), 0);
    }
}

/* The first unused record with the part's memory, as init containers are recorded too; else the
 * first unused one. */
static struct ps_site take_record(struct record_reading *reading, const struct ps_request *part)
{
    struct card_record *chosen = NULL;
    for (size_t i = 0; i < reading->count; i++) {
        struct card_record *record = &reading->records[i];
        bool same = part->ask == PS_ASK_MEMORY && record->memory_mib == part->amount;
        if (record->used || (chosen && !same))
            continue;
        chosen = record;
        if (same || part->ask != PS_ASK_MEMORY)
            break;
    }
    if (!chosen)
        return (struct ps_site){PS_DEVICE_ANY, -1};
    chosen->used = true;
    return (struct ps_site){chosen->device, -1};
}

const char *pod_recorded_devices(struct pod_reader *reader, struct named_cards *cards,
                                 const struct pod *pod, const struct pod_needs *needs)
{
    struct record_reading reading = {
        .reader = reader, .cards = cards, .node = value_text(pod->spec, "nodeName")};
    SCOPED(buffer) text = {0};
    if (reading.node && needs->request.gpus)
        read_records(&reading, pod->metadata);
    size_t left = reading.count;
    for (size_t p = 0; p <= needs->extra.part_count; p++) {
        const struct ps_request *part = p ? &needs->extra.parts[p - 1] : &needs->request;
        for (uint32_t n = 0; n < part->gpus && left > 0; n++, left--)
            recorded_devices_add(&text, take_record(&reading, part));
    }
    free(reading.records);
    return arena_text(&reader->scratch, text.text);
}
