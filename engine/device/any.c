/* any: slots or a sliced budget, as the first tenant asks. Each refuses the other's devices. */
#include "device/device.h"

static const struct strategy *chosen_by(const struct ps_request *request)
{
    return (request->flags & (PS_MODE_SHARED | PS_UNITS)) == PS_MODE_SHARED ? &ps_slot_strategy
                                                                            : &ps_budget_strategy;
}

static uint32_t any_offer(const struct device_run *run, const struct device *devices,
                          const struct ps_request *request, struct ps_option *options)
{
    return chosen_by(request)->offer(run, devices, request, options);
}

static void any_book(const struct kind *kind, struct device *device,
                     const struct ps_request *request, struct ps_hold *hold, int sign)
{
    chosen_by(request)->book(kind, device, request, hold, sign);
}

static int32_t any_free_share(const struct kind *kind, const struct device *device)
{
    return (device->mode == PS_BY_SLOT ? &ps_slot_strategy : &ps_budget_strategy)
        ->free_share(kind, device);
}

const struct strategy ps_any_strategy = {
    .offer = any_offer,
    .book = any_book,
    .free_share = any_free_share,
    .admits = ps_budget_admits,
};
