/* fractional, sliced, unified: tenants draw on the device's memory. `used` counts budget steps,
 * which are millionths of a MiB unless a quirk says otherwise, so both fractions and MiB are exact.
 */
#include "device/device.h"

/* The steps that a partial request takes. More than the budget: it cannot fit. */
ALWAYS_INLINE int64_t steps_for(const struct kind *kind, const struct ps_request *request)
{
    if (!within_part(kind, request, 1))
        return kind->budget + 1;
    int64_t steps = memory_asked(kind, request);
    if (kind->info.strategy == PS_UNIFIED) {
        int64_t devices = MAX(request->gpus, 1);
        return steps + ((int64_t)request->memory_mib * PS_PPM + devices - 1) / devices;
    }
    if (kind->info.spec.quirks.budget_steps) {
        steps = request->amount * kind->budget /
                (request->ask == PS_ASK_MEMORY ? kind->scale_mib : PS_PPM);
        return MAX(steps, 1);
    }
    return steps;
}

static int32_t share_of(const struct kind *kind, int64_t steps)
{
    if (kind->info.spec.quirks.budget_steps)
        return (int32_t)(steps * PS_GPU / kind->budget);
    return (int32_t)(steps * SHARE_PER_PPM / kind->scale_mib);
}

static bool has_tenant_room(const struct kind *kind, const struct device *device)
{
    int32_t most = kind->info.spec.quirks.max_tenants;
    return most == 0 || device->tenants < (uint32_t)most;
}

/* Besides memory, may the request join the device's tenants? */
static bool may_join(const struct kind *kind, const struct device *device,
                     const struct ps_request *request)
{
    if (device->mode != PS_BY_BUDGET || !has_tenant_room(kind, device) || wants_idle(request))
        return false;
    if (kind->info.strategy == PS_FRACTIONAL)
        return device->sm_sharing == ((request->flags & PS_SM_SHARING) != 0);
    if (!books_compute(kind))
        return true;
    if (kind->info.spec.quirks.compute_strict &&
        (request->compute_ppm == PS_PPM || device->compute_ppm == PS_PPM))
        return false;
    return device->compute_ppm + request->compute_ppm <= PS_PPM;
}

static uint32_t budget_offer(const struct device_run *run, const struct device *devices,
                             const struct ps_request *request, struct ps_option *options)
{
    const struct kind *kind = run->kind;
    if (wants_whole(request)) {
        bool too_large =
            kind->info.strategy == PS_UNIFIED && steps_for(kind, request) > kind->budget;
        return too_large ? 0 : ps_offer_idle(run, devices, options);
    }
    int64_t steps = steps_for(kind, request);
    if (steps > kind->budget)
        return 0;

    int64_t most_used = kind->budget - steps;
    int32_t share = share_of(kind, steps);
    uint32_t roomy = 0;
    for (uint32_t i = run->first, end = i + run->count; i < end; i++) {
        options[roomy] = plain_option(i, share);
        roomy += devices[i].used <= most_used;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < roomy; i++) {
        const struct device *device = &devices[options[i].device];
        if (device->tenants == 0 || may_join(kind, device, request))
            options[count++] = options[i];
    }
    return count;
}

uint32_t ps_plain_offer(const struct device_run *run, const struct device *devices,
                        const int32_t *device_free, const struct ps_request *request,
                        struct ps_option *options)
{
    const struct kind *kind = run->kind;
    int64_t steps = wants_whole(request) ? kind->budget : steps_for(kind, request);
    if (steps > kind->budget)
        return 0;
    int32_t share = share_of(kind, steps);
    int32_t doubtful = share == PS_GPU ? -1 : share; /* shares are rounded, and steps are not */

    /* An option is written as one word, which takes a third of the instructions. */
    uint64_t words[2];
    memcpy(
        words,
        (struct ps_option[]){plain_option(run->first, share), plain_option(run->first + 1, share)},
        sizeof words);
    uint64_t word = words[0];
    size_t count = 0;
    for (size_t i = run->first, end = i + run->count; i < end; i++, word += words[1] - words[0]) {
        memcpy(&options[count], &word, sizeof word);
        count += device_free[i] >= share;
        if (device_free[i] == doubtful)
            count -= devices[i].used > kind->budget - steps;
    }
    return (uint32_t)count;
}

static int64_t burst_ceiling(const struct kind *kind, const struct ps_request *request)
{
    int64_t limit = request->limit < 0 ? -(int64_t)request->limit * kind->scale_mib
                                       : (int64_t)request->limit * PS_PPM;
    /* Two devices' worth shows overcommit as well as any more would, and sums cannot overflow. */
    return MIN(limit, 2 * kind->scale_mib * PS_PPM);
}

static void budget_book(const struct kind *kind, struct device *device,
                        const struct ps_request *request, struct ps_hold *hold, int sign)
{
    if (wants_whole(request)) {
        device->used += sign * kind->budget;
        hold->mode = PS_HELD_WHOLE;
        hold->memory_mib = kind->usable_mib;
        return;
    }
    int64_t steps = steps_for(kind, request);
    bool stepped = kind->info.spec.quirks.budget_steps != 0;
    device->used += sign * steps;
    if (books_compute(kind))
        device->compute_ppm += sign * request->compute_ppm;

    int64_t booked = stepped ? steps * kind->scale_mib / kind->budget * PS_PPM : steps;
    int64_t ceiling = burst_ceiling(kind, request);
    device->asked += sign * MAX(booked, ceiling);
    hold->mode = PS_BY_BUDGET;
    hold->memory_mib = kind->usable_mib ? (int32_t)(booked / PS_PPM) : 0;
    if (stepped && request->ask == PS_ASK_MEMORY)
        hold->memory_mib = request->amount;
}

static int32_t budget_free_share(const struct kind *kind, const struct device *device)
{
    return share_of(kind, MAX(kind->budget - device->used, 0)); /* running members overdraw */
}

/* A tenant that asks for no compute may have come before the others took all of it, and one
 * that wants an idle device before them all. */
bool ps_budget_admits(const struct kind *kind, const struct device *device,
                      const struct ps_request *request, const struct ps_hold *hold UNUSED)
{
    struct device earlier = *device;
    earlier.compute_ppm -= request->compute_ppm == 0 && device->tenants > 1;
    struct ps_request joining = *request;
    joining.flags &= (uint8_t)~PS_IDLE_DEVICE;
    return device_takes(kind, &earlier, &joining);
}

const struct strategy ps_budget_strategy = {
    .offer = budget_offer,
    .book = budget_book,
    .free_share = budget_free_share,
    .admits = ps_budget_admits,
};
