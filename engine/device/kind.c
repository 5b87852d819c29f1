/* From a device's description to its strategy. */
#include "device/device.h"

#include <stdio.h>

enum { MAX_MPS_CLIENTS = 48, MAX_DEVICE_MIB = 1 << 24, MAX_BUDGET_STEPS = 1 << 30 };

static const struct sharing {
    const char *name;
    bool has_argument;
    enum ps_hardware_class hardware_class;
    const struct strategy *strategy;
    const char *class_name;
} sharings[] = {
    [PS_EXCLUSIVE] = {"exclusive", false, PS_SOFTWARE_SHARED, &ps_exclusive_strategy, "whole_gpu"},
    [PS_UNCONFIGURED] = {"unconfigured", false, PS_SOFTWARE_SHARED, &ps_exclusive_strategy,
                         "whole_gpu"},
    [PS_FRACTIONAL] = {"fractional", false, PS_SOFTWARE_SHARED, &ps_budget_strategy, "fractional"},
    [PS_SLICED] = {"sliced", false, PS_SOFTWARE_SHARED, &ps_budget_strategy, "sliced"},
    [PS_TIME_SLICING] = {"time-slicing", true, PS_SOFTWARE_SHARED, &ps_slot_strategy,
                         "time_slicing"},
    [PS_MPS] = {"mps", true, PS_SOFTWARE_SHARED, &ps_slot_strategy, "mps"},
    [PS_ANY] = {"any", false, PS_SOFTWARE_SHARED, &ps_any_strategy, "sliced"},
    [PS_MIG_FIXED] = {"mig", true, PS_HARDWARE_ISOLATED, &ps_mig_fixed_strategy, ""},
    [PS_MIG] = {"mig", false, PS_HARDWARE_ISOLATED, &ps_mig_strategy, ""},
    [PS_PARTITION] = {"partition", true, PS_HARDWARE_ISOLATED, &ps_slot_strategy, ""},
    [PS_UNIFIED] = {"unified", false, PS_UNIFIED_MEMORY, &ps_budget_strategy, "unified_memory"},
};

static const char *described(const struct ps_device_spec *spec)
{
    return spec->model && spec->model->name ? spec->model->name : "this device";
}

static bool init_slots(struct kind *kind, struct span argument, struct ps_error *error)
{
    const struct ps_device_spec *spec = &kind->info.spec;
    bool mps = kind->info.strategy == PS_MPS;
    int most = mps ? MAX_MPS_CLIENTS : PS_MAX_SLOTS;
    int64_t slots = 0;
    if (!span_number(argument, &slots) || slots < 1 || slots > most)
        return ps_fail(error,
                       "'%.80s' needs a number of slots from 1 to %d; write, for example, %s:4",
                       spec->sharing, most, sharings[kind->info.strategy].name);
    if (mps && span_of(spec->vendor).at && !span_is(span_of(spec->vendor), "nvidia"))
        return ps_fail(error, "%.80s cannot do MPS, which is NVIDIA's; choose another strategy",
                       described(spec));
    kind->info.slots = (int32_t)slots;
    return true;
}

static bool init_partition(struct kind *kind, struct span mode, struct ps_error *error)
{
    static const char *const modes[] = {"spx", "dpx", "tpx", "qpx", "cpx"};
    const struct ps_device_spec *spec = &kind->info.spec;
    uint32_t possible = spec->model ? spec->model->partition_counts : 0;
    int index = 0;
    while (index < 5 && !span_is(mode, modes[index]))
        index++;
    if (index == 5)
        return ps_fail(error, "'%.80s' names no partition mode; use SPX, DPX, TPX, QPX or CPX",
                       spec->sharing);

    /* CPX gives a partition for each compute die, which is the finest that the model allows. */
    int count = index < 4 ? index + 1 : 31 - __builtin_clz(possible | 32);
    if (!(possible >> count & 1))
        return ps_fail(error, "%.80s cannot do %.80s; choose another strategy or mode",
                       described(spec), spec->sharing);
    kind->info.slots = count;
    snprintf(kind->class_names[0], CLASS_NAME_BYTES, "amd_%s", modes[index]);
    return true;
}

static bool init_unified(struct kind *kind, struct ps_error *error)
{
    struct ps_device_spec *spec = &kind->info.spec;
    if (spec->model && !spec->model->unified)
        return ps_fail(error,
                       "%.80s has its own memory and cannot do 'unified'; choose another "
                       "strategy",
                       described(spec));
    if (spec->memory_mib <= spec->reserve_mib)
        return ps_fail(error,
                       "a unified pool of %d MiB leaves nothing after its reserve of %d MiB; "
                       "give the pool's size as gpu_memory, or a smaller reserve",
                       spec->memory_mib, spec->reserve_mib);
    kind->usable_mib -= spec->reserve_mib;
    spec->quirks.budget_steps = 0; /* host memory shares this budget, and is never rounded */
    if (span_is(span_of(spec->vendor), "apple"))
        snprintf(kind->class_names[0], CLASS_NAME_BYTES, "metal_spawner");
    return true;
}

static bool init_strategy(struct kind *kind, const char *argument, struct ps_error *error)
{
    const struct ps_device_spec *spec = &kind->info.spec;
    enum ps_strategy strategy = kind->info.strategy;
    if (spec->model && spec->model->unified && strategy != PS_UNIFIED && strategy != PS_PARTITION)
        return ps_fail(error, "%.80s has unified memory and cannot do '%.80s'; use 'unified'",
                       described(spec), spec->sharing);
    switch (strategy) {
    case PS_TIME_SLICING:
    case PS_MPS:
        return init_slots(kind, span_trim(span_of(argument)), error);
    case PS_ANY:
        kind->info.slots = ANY_SLOTS;
        return true;
    case PS_MIG_FIXED:
        return ps_mig_init(kind, error) && ps_mig_layout(kind, argument, error);
    case PS_MIG:
        return ps_mig_init(kind, error);
    case PS_PARTITION:
        return init_partition(kind, span_trim(span_of(argument)), error);
    case PS_UNIFIED:
        return init_unified(kind, error);
    default:
        return true;
    }
}

static bool check_sizes(const struct ps_device_spec *spec, struct ps_error *error)
{
    if (spec->memory_mib < 0 || spec->memory_mib > MAX_DEVICE_MIB || spec->reserve_mib < 0)
        return ps_fail(error,
                       "a device of %d MiB with a reserve of %d MiB is out of range; give "
                       "each from 0 to 16 TiB",
                       spec->memory_mib, spec->reserve_mib);
    if (spec->quirks.budget_steps < 0 || spec->quirks.budget_steps > MAX_BUDGET_STEPS ||
        spec->quirks.max_tenants < 0)
        return ps_fail(error,
                       "a device's budget steps or tenant limit is out of range; give each "
                       "from 0 to %d",
                       MAX_BUDGET_STEPS);
    return true;
}

bool ps_sharing_parse(const char *text, struct ps_sharing *sharing)
{
    struct span argument = span_of(text);
    struct span name = span_cut(&argument, ":");
    *sharing = (struct ps_sharing){.strategy = PS_UNCONFIGURED, .text = text};
    for (size_t i = 0; i < sizeof sharings / sizeof *sharings; i++) {
        if (sharings[i].has_argument != (argument.at != NULL) || !span_is(name, sharings[i].name))
            continue;
        sharing->strategy = (enum ps_strategy)i;
        sharing->argument = span_trim(argument).at;
        sharing->time_sliced = i == PS_MIG_FIXED && strchr(text, '/');
        return true;
    }
    return false;
}

static const char *sharing_text(const struct ps_device_spec *spec)
{
    if (span_of(spec->sharing).at)
        return spec->sharing;
    return sharings[spec->model && spec->model->unified ? PS_UNIFIED : PS_FRACTIONAL].name;
}

struct ps_sharing ps_device_sharing(const struct ps_device_spec *spec)
{
    struct ps_sharing sharing;
    ps_sharing_parse(sharing_text(spec), &sharing);
    return sharing;
}

bool ps_kind_init(struct kind *kind, const struct ps_device_spec *spec, struct ps_error *error)
{
    struct ps_sharing sharing;
    if (!ps_sharing_parse(sharing_text(spec), &sharing))
        return ps_fail(error,
                       "'%.80s' is not a sharing strategy; use exclusive, unconfigured, "
                       "fractional, sliced, time-slicing:N, mps:N, any, mig, mig:LAYOUT, "
                       "partition:MODE or unified",
                       sharing.text);
    const struct sharing *row = &sharings[sharing.strategy];
    *kind = (struct kind){.info = {.spec = *spec,
                                   .strategy = sharing.strategy,
                                   .hardware_class = row->hardware_class},
                          .strategy = row->strategy,
                          .usable_mib = spec->memory_mib};
    kind->info.spec.sharing = sharing.text;
    memcpy(kind->class_names[0], row->class_name, strlen(row->class_name) + 1);
    if (!check_sizes(spec, error) || !init_strategy(kind, sharing.argument, error))
        return false;
    int64_t steps = kind->info.spec.quirks.budget_steps;
    kind->scale_mib = MAX(kind->usable_mib, 1);
    kind->budget = steps ? steps : kind->scale_mib * PS_PPM;
    kind->waking_watts = spec->model ? spec->model->busy_watts - spec->model->idle_watts : 0;
    return true;
}

bool ps_device_spec_check(const struct ps_device_spec *spec, struct ps_error *error)
{
    struct kind kind;
    return ps_kind_init(&kind, spec, error);
}
