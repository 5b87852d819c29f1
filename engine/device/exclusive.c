/* exclusive, unconfigured: every request takes an idle device. */
#include "device/device.h"

uint32_t ps_offer_idle(const struct device_run *run, const struct device *devices,
                       struct ps_option *options)
{
    uint32_t count = 0;
    for (uint32_t i = run->first, end = i + run->count; i < end; i++) {
        options[count] = plain_option(i, PS_GPU);
        count += devices[i].tenants == 0;
    }
    return count;
}

static uint32_t exclusive_offer(const struct device_run *run, const struct device *devices,
                                const struct ps_request *request, struct ps_option *options)
{
    return within_part(run->kind, request, 1) ? ps_offer_idle(run, devices, options) : 0;
}

static void exclusive_book(const struct kind *kind, struct device *device,
                           const struct ps_request *request UNUSED, struct ps_hold *hold, int sign)
{
    device->used += sign;
    hold->mode = PS_HELD_WHOLE;
    hold->memory_mib = kind->usable_mib;
}

static int32_t exclusive_free_share(const struct kind *kind UNUSED, const struct device *device)
{
    return device->used ? 0 : PS_GPU;
}

const struct strategy ps_exclusive_strategy = {
    .offer = exclusive_offer,
    .book = exclusive_book,
    .free_share = exclusive_free_share,
};
