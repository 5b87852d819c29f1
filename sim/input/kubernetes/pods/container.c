/* The accelerators that one container asks for, under any vendor's or scheduler's names. */
#include "input/kubernetes/pods/pod.h"

#include "input/kubernetes/resources.h"
#include "input/values/units.h"

enum { MAX_DEVICE_MIB = (1 << 20) - 1 }; /* so that "16Gi" in a field of MiB cannot pass */

/* Zero means not given, as it does to HAMi. */
struct container_ask {
    int64_t devices, shares, memory_mib, percent, compute_ppm;
    int64_t cards; /* over which the memory is split */
    bool sliced, compute_given;
    const char *counted_by; /* the resource of `devices` or `shares` */
};

struct container_reading {
    struct pod_reader *reader;
    struct gpu_parts *parts;
    struct container_ask ask;
    const struct value *item; /* the last accelerator resource, for errors */
};

static bool refuse(const struct container_reading *reading, const char *problem, struct error *err)
{
    return member_ok(problem, reading->reader->file, reading->item, err);
}

static bool adds_up(const struct ps_request *part)
{
    return part->ask == PS_ASK_WHOLE && part->flags != PS_MODE_SHARED;
}

/* Whole devices, or units, of several containers are one larger request. */
static bool append_part(struct gpu_parts *parts, struct ps_request part)
{
    for (size_t i = 0; adds_up(&part) && i < parts->count; i++) {
        if (adds_up(&parts->items[i]) && parts->items[i].flags == part.flags &&
            (i + 1 == parts->count || !(parts->items[i + 1].flags & PS_SAME_DEVICE))) {
            if (parts->items[i].gpus + part.gpus > MAX_JOB_GPUS)
                return false;
            parts->items[i].gpus = (uint16_t)(parts->items[i].gpus + part.gpus);
            return true;
        }
    }
    if (parts->count == COUNT_OF(parts->items))
        return false;
    parts->items[parts->count++] = part;
    return true;
}

/* Instances and partitions may share a card, while the devices of one part are all different. So
 * there is a part for each, until there are more than a card holds. */
bool gpu_parts_add(struct gpu_parts *parts, struct ps_request piece, int64_t count)
{
    int64_t per_card = piece.ask == PS_ASK_FRACTION ? PS_PPM / piece.amount : 7;
    if (count <= (int64_t)(COUNT_OF(parts->items) - parts->count))
        per_card = count;
    if (piece.ask == PS_ASK_WHOLE)
        per_card = 1;
    for (int64_t i = 0; i < per_card && i < count; i++) {
        piece.gpus = (uint16_t)(count / per_card + (i < count % per_card));
        if (!append_part(parts, piece))
            return false;
    }
    return true;
}

#define TOO_MANY_PARTS "passes the limit of 17 partial GPU requests in a pod; split it"

static bool add_part(struct container_reading *reading, struct ps_request part, struct error *err)
{
    bool full = reading->parts->count == COUNT_OF(reading->parts->items);
    return append_part(reading->parts, part) ||
           refuse(reading,
                  full ? TOO_MANY_PARTS
                       : "is over a pod's limit of 65,535 devices; check the count",
                  err);
}

static bool add_pieces(struct container_reading *reading, struct ps_request piece, int64_t count,
                       struct error *err)
{
    return gpu_parts_add(reading->parts, piece, count) || refuse(reading, TOO_MANY_PARTS, err);
}

/* Instances with a suffix are resources of their own, which a pod must name to get. */
const char *exact_profile_name(struct pod_reader *reader, const char *name)
{
    bool plain = reader->survey.has_suffixed_mig && ends_with(name, "gb");
    return plain ? arena_format(&reader->scratch, "%s-plain", name) : name;
}

static uint32_t profile_number(struct pod_reader *reader, const char *resource)
{
    struct keys *profiles = &reader->workload->profiles;
    size_t length = strlen(resource) - (ends_with(resource, ".shared") ? strlen(".shared") : 0);
    const char *name = arena_text_n(&reader->scratch, resource, length);
    if (keys_find_text(profiles, name) == KEY_NONE)
        name = usual_profile_name(reader->options->catalogue, name);
    return keys_add_text(profiles, exact_profile_name(reader, name));
}

static bool read_memory(struct container_reading *reading, int32_t unit_mib, struct error *err)
{
    const char *text = reading->item->text;
    int64_t count = 0;
    int32_t mib = 0;

    /* MetaX alone takes a unit here. */
    if (starts_with(reading->item->key, "metax-tech.com/v") && ends_with(text, "i") &&
        !parse_quantity_mib(text, ROUND_UP, &mib))
        count = mib;
    else if (parse_quantity_count(text, MAX_DEVICE_MIB / unit_mib, &count))
        return refuse(reading,
                      arena_format(&reading->reader->scratch,
                                   "is no amount of one device's memory; this field counts units "
                                   "of %d MiB, so write a whole number with no unit, such as %d",
                                   unit_mib, 16384 / unit_mib),
                      err);
    else
        count *= unit_mib;
    reading->ask.memory_mib = MAX(count, reading->ask.memory_mib);
    return true;
}

static bool read_resource(struct container_reading *reading, struct resource_meaning meaning,
                          struct error *err)
{
    struct container_ask *ask = &reading->ask;
    bool percent = meaning.role == ROLE_MEMORY_PERCENT;
    int64_t most = percent ? 100 : meaning.role == ROLE_COMPUTE ? meaning.scale : MAX_JOB_GPUS;
    int64_t count = 0;

    if (meaning.role == ROLE_MEMORY || meaning.role == ROLE_DEVICE_MEMORY ||
        meaning.role == ROLE_NODE_MEMORY) {
        ask->shares += meaning.role == ROLE_DEVICE_MEMORY && !same_text(reading->item->text, "0");
        return read_memory(reading, meaning.scale, err);
    }
    if ((percent || meaning.role == ROLE_COMPUTE) && hami_caps_at_100(reading->item->key))
        most = INT32_MAX;
    if (!refuse(reading, parse_quantity_count(reading->item->text, most, &count), err))
        return false;
    struct ps_request piece = {.ask = PS_ASK_PROFILE};
    switch (meaning.role) {
    case ROLE_MEMORY_PERCENT:
        ask->percent = MIN(count, 100);
        return true;
    case ROLE_COMPUTE:
        ask->compute_ppm = MIN(count * PS_PPM / meaning.scale, PS_PPM);
        ask->compute_given = true;
        return true;
    case ROLE_NODE_CARDS:
        ask->cards = count;
        break;
    case ROLE_SHARES:
        ask->shares += count;
        ask->counted_by = count ? reading->item->key : ask->counted_by;
        return true;
    case ROLE_INSTANCES:
        piece.amount = count ? (int32_t)profile_number(reading->reader, meaning.detail) : 0;
        return add_pieces(reading, piece, count, err);
    case ROLE_PARTITIONS:
        if (partitions_of_mode(meaning.detail) > 1) {
            piece = (struct ps_request){.ask = PS_ASK_FRACTION,
                                        .amount = PS_PPM / partitions_of_mode(meaning.detail)};
            return add_pieces(reading, piece, count, err);
        }
        break;
    default:
        ask->sliced |= meaning.role == ROLE_SLICES;
    }
    ask->devices += count;
    ask->counted_by = count ? reading->item->key : ask->counted_by;
    return true;
}

static bool add_ask(struct container_reading *reading, const struct pod *pod, struct error *err)
{
    const struct container_ask *ask = &reading->ask;
    bool sized = ask->memory_mib || ask->percent || ask->compute_ppm || ask->sliced;
    int64_t devices = ask->devices + ask->shares;
    struct ps_request part = {.gpus = (uint16_t)(devices ? devices : 1)};

    if (devices == 0 && !ask->memory_mib && !ask->percent && !ask->compute_ppm)
        return true;
    if (devices > MAX_JOB_GPUS)
        return refuse(reading, "is over a pod's limit of 65,535 devices; check the count", err);
    if (ask->memory_mib || (ask->percent && ask->percent < 100)) {
        part.ask = ask->memory_mib ? PS_ASK_MEMORY : PS_ASK_FRACTION;
        part.amount = (int32_t)(ask->memory_mib ? ask->memory_mib : ask->percent * (PS_PPM / 100));
        part.compute_ppm = ask->sliced && !ask->compute_given ? PS_PPM : (int32_t)ask->compute_ppm;
    }
    if (ask->cards > 1 && ask->memory_mib)
        part.amount = (int32_t)((ask->memory_mib + ask->cards - 1) / ask->cards);
    if (sized)
        return add_part(reading, part, err);

    struct gpu_unit unit = pod_gpu_unit(reading->reader, pod, ask->counted_by);
    part.flags = unit.divided ? PS_MODE_SHARED | PS_UNITS : ask->shares ? PS_MODE_SHARED : 0;
    if (unit.divided && unit.whole)
        remarks_add(&reading->reader->remarks, "Assumption", pod->name,
                    "a unit is a card on some of its nodes and a part of one on others; figures of "
                    "demand count the smallest");
    if (unit.divided_elsewhere)
        remarks_add(&reading->reader->remarks, "NotModelled", pod->name, MOVES_AS_IT_IS);
    if (unit.mps && devices > 1)
        remarks_add(&reading->reader->remarks, "NotModelled", pod->name,
                    "NVIDIA's plug-in fails a container that is given more than one MPS replica; "
                    "here it runs");
    return add_part(reading, part, err);
}

/* GPUStack's slices and Kamiwaza's budgets are left out, as --system puts those on any node. */
static void add_name(struct container_reading *reading, struct resource_meaning meaning)
{
    const char *key = reading->item->key, *name = offered_name(key, meaning);
    const char **names = &reading->parts->names;
    bool counts = meaning.role == ROLE_DEVICES || meaning.role == ROLE_SHARES ||
                  meaning.role == ROLE_INSTANCES || meaning.role == ROLE_PARTITIONS ||
                  meaning.role == ROLE_NODE_MEMORY;
    if (counts && !(*names && is_among_names(name, *names)))
        *names =
            *names ? arena_format(&reading->reader->scratch, "%s" NAME_SEPARATOR "%s", *names, name)
                   : name;
}

bool add_container_gpus(struct pod_reader *reader, const struct pod *pod,
                        const struct value *resources, struct gpu_parts *parts, struct error *err)
{
    struct container_reading reading = {.reader = reader, .parts = parts};
    for (const struct value *item = resources; item; item = item->next) {
        struct resource_meaning meaning = meaning_in_cluster(&reader->survey, item->key);
        if (meaning.role <= ROLE_UNBOOKED || !item->text)
            continue;
        reading.item = item;
        if (meaning.vendor && !same_text(item->text, "0")) {
            if (parts->vendor && !same_text(parts->vendor, meaning.vendor))
                return refuse(&reading, "is of a second vendor; give each vendor its own pod", err);
            parts->vendor = meaning.vendor;
            add_name(&reading, meaning);
        }
        if (!read_resource(&reading, meaning, err))
            return false;
    }
    return !reading.item || add_ask(&reading, pod, err);
}
