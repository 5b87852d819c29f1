/* time-slicing, MPS, AMD partitions: N equal slots. `used` counts those taken. */
#include "device/device.h"

/* MPS and partitions give each slot its own part of the memory and compute. */
static bool is_fenced(const struct kind *kind)
{
    return kind->info.strategy == PS_MPS || kind->info.strategy == PS_PARTITION;
}

static bool takes_every_slot(const struct kind *kind, const struct ps_request *request)
{
    if (kind->info.strategy == PS_PARTITION)
        return wants_whole(request) && (!(request->flags & PS_UNITS) || kind->info.slots == 1);
    return wants_whole(request) && !(request->flags & PS_MODE_SHARED);
}

static uint32_t slot_offer(const struct device_run *run, const struct device *devices,
                           const struct ps_request *request, struct ps_option *options)
{
    const struct kind *kind = run->kind;
    int32_t slots = kind->info.slots;
    if (takes_every_slot(kind, request)) {
        bool possible = !is_fenced(kind) || (kind->info.strategy == PS_PARTITION && slots == 1);
        return possible ? ps_offer_idle(run, devices, options) : 0;
    }
    int32_t parts = is_fenced(kind) ? slots : 1;
    if (!within_part(kind, request, parts) || (int64_t)request->compute_ppm * parts > PS_PPM)
        return 0;

    uint32_t count = 0;
    for (uint32_t i = run->first, end = i + run->count; i < end; i++)
        if (devices[i].tenants == 0 || (devices[i].mode == PS_BY_SLOT && devices[i].used < slots))
            options[count++] = plain_option(i, (int32_t)PS_GPU / slots);
    return count;
}

static void slot_book(const struct kind *kind, struct device *device,
                      const struct ps_request *request, struct ps_hold *hold, int sign)
{
    if (takes_every_slot(kind, request)) {
        device->used += sign * kind->info.slots;
        hold->mode = PS_HELD_WHOLE;
        hold->memory_mib = kind->usable_mib;
        return;
    }
    int64_t asked = memory_asked(kind, request);
    device->used += sign;
    device->asked += sign * asked;
    hold->mode = PS_BY_SLOT;
    if (is_fenced(kind))
        hold->memory_mib = kind->usable_mib / kind->info.slots;
    else
        hold->memory_mib = asked && kind->usable_mib ? (int32_t)(asked / PS_PPM) : kind->usable_mib;
}

static int32_t slot_free_share(const struct kind *kind, const struct device *device)
{
    return (int32_t)((kind->info.slots - device->used) * PS_GPU / kind->info.slots);
}

const struct strategy ps_slot_strategy = {
    .offer = slot_offer,
    .book = slot_book,
    .free_share = slot_free_share,
};
