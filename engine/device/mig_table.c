/* A model's MIG profiles: which holds a request, and where the instances of a layout start. */
#include "device/device.h"

#include <stdio.h>

enum { MAX_INSTANCE_SLOTS = 255 };

static bool is_smaller(const struct ps_profile *a, const struct ps_profile *b)
{
    if (a->memory_slices != b->memory_slices)
        return a->memory_slices < b->memory_slices;
    return a->compute_slices < b->compute_slices;
}

static const char *model_name(const struct kind *kind)
{
    const struct ps_model *model = kind->info.spec.model;
    return model && model->name ? model->name : "a device of unknown model";
}

static bool profile_is_sound(const struct ps_profile *profile, int32_t slices)
{
    return profile->name && profile->memory_slices >= 1 && profile->compute_slices >= 1 &&
           slices <= PS_MAX_MIG_SLICES && profile->starts != 0 &&
           profile->starts >> (slices - profile->memory_slices + 1) == 0;
}

bool ps_mig_init(struct kind *kind, struct ps_error *error)
{
    const struct ps_model *model = kind->info.spec.model;
    if (!model || model->profile_count == 0)
        return ps_fail(error,
                       "%.80s has no MIG table; choose another strategy, or add its profiles "
                       "to the catalogue",
                       model_name(kind));
    if (model->profile_count > PS_MAX_MIG_PROFILES)
        return ps_fail(error, "%.80s has more than %d MIG profiles; leave some out",
                       model_name(kind), PS_MAX_MIG_PROFILES);

    kind->profiles = model->profiles;
    kind->profile_count = (uint32_t)model->profile_count;
    for (uint32_t i = 0; i < kind->profile_count; i++) {
        const struct ps_profile *profile = &kind->profiles[i];
        uint32_t place = i;
        for (; place > 0 && is_smaller(profile, &kind->profiles[kind->by_size[place - 1]]); place--)
            kind->by_size[place] = kind->by_size[place - 1];
        kind->by_size[place] = (uint8_t)i;
        kind->info.slices = MAX(kind->info.slices, profile->memory_slices);
        kind->compute_slices = MAX(kind->compute_slices, profile->compute_slices);
    }
    for (uint32_t i = 0; i < kind->profile_count; i++) {
        if (!profile_is_sound(&kind->profiles[i], kind->info.slices))
            return ps_fail(error,
                           "MIG profile %u of %.80s does not lie within the device; give it "
                           "slices and starts, and list a full-size profile of at most %d "
                           "memory slices",
                           i + 1, model_name(kind), PS_MAX_MIG_SLICES);
        snprintf(kind->class_names[i], CLASS_NAME_BYTES, "mig_%s", kind->profiles[i].name);
        for (char *letter = kind->class_names[i]; *letter; letter++)
            if (!isalnum((unsigned char)*letter))
                *letter = '_';
    }
    return true;
}

/* Kubernetes writes "1g.10gb+me" as "1g.10gb.me". */
static bool same_name(struct span a, struct span b)
{
    for (size_t i = 0; i < a.length && a.length == b.length; i++)
        if (tolower((unsigned char)a.at[i]) != tolower((unsigned char)b.at[i]) &&
            !(strchr("+.", a.at[i]) && strchr("+.", b.at[i])))
            return false;
    return a.length == b.length;
}

/* A suffix says which engines an instance has, and leaves its size alone. */
static struct named_profile table_profile(const struct kind *kind, struct span name)
{
    static const struct {
        const char *text;
        bool media;
    } suffixes[] = {{"", false}, {"+me", true}, {"+me.all", true}, {"+gfx", false}, {"-me", false}};
    for (size_t s = 0; s < sizeof suffixes / sizeof *suffixes; s++) {
        struct span suffix = {suffixes[s].text, strlen(suffixes[s].text)};
        if (name.length <= suffix.length)
            continue;
        struct span stem = {name.at, name.length - suffix.length};
        if (!same_name((struct span){name.at + stem.length, suffix.length}, suffix))
            continue;
        for (uint32_t i = 0; i < kind->profile_count; i++)
            if (span_is(stem, kind->profiles[i].name))
                return (struct named_profile){.profile = (int8_t)i, .media = suffixes[s].media};
    }
    return (struct named_profile){.profile = NO_PROFILE};
}

/* A bare name takes any instance of its size, and with "-plain" only one that has no suffix. */
static struct named_profile one_profile_named(const struct kind *kind, struct span name)
{
    const size_t mark = strlen("-plain");
    bool plain =
        name.length > mark && span_is((struct span){name.at + name.length - mark, mark}, "-plain");
    name.length -= plain ? mark : 0;
    struct named_profile named = table_profile(kind, name);
    for (uint32_t n = 0; n < kind->instance_count; n++) {
        const struct mig_instance *instance = &kind->instances[n];
        bool answers = !plain && span_is(name, kind->profiles[instance->profile].name);
        for (struct span rest = instance->names; rest.at;)
            answers |= same_name(span_cut(&rest, "="), name);
        if (answers) {
            named.profile = (int8_t)instance->profile;
            named.instances |= (uint8_t)(1U << n);
        }
    }
    return named;
}

struct named_profile ps_mig_profile_named(const struct kind *kind, struct span names)
{
    struct named_profile all = {.profile = NO_PROFILE};
    while (names.at) {
        struct named_profile one = one_profile_named(kind, span_cut(&names, "/"));
        if (one.profile == NO_PROFILE)
            continue;
        all.media = one.media && (all.media || !all.profiles);
        all.profile = one.profile;
        all.profiles |= (uint16_t)(1U << one.profile);
        all.instances |= one.instances;
    }
    return all;
}

bool ps_mig_holds(const struct kind *kind, uint32_t profile, const struct ps_request *request)
{
    const struct ps_profile *size = &kind->profiles[profile];
    if (request->ask == PS_ASK_PROFILE)
        return kind->named_profiles[request->amount].profiles >> profile & 1;
    if (request->flags & PS_UNITS && kind->instance_count)
        return true;
    if (kind->info.spec.quirks.profile_only && !(request->flags & PS_UNITS))
        return false;
    if (request->ask == PS_ASK_WHOLE)
        return !is_smaller(size, &kind->profiles[kind->by_size[kind->profile_count - 1]]);
    if ((int64_t)request->compute_ppm * kind->compute_slices >
        (int64_t)size->compute_slices * PS_PPM)
        return false;
    if (request->ask == PS_ASK_MEMORY)
        return request->amount <= MIN(size->memory_mib, kind->usable_mib);
    return request->amount * kind->info.slices <= size->memory_slices * PS_PPM;
}

static bool unknown_profile(const struct kind *kind, struct span name, struct ps_error *error)
{
    char known[200] = "";
    for (uint32_t i = 0; i < kind->profile_count; i++) {
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", kind->profiles[i].name);
    }
    return ps_fail(error, "%.60s has no MIG profile '%.*s'; use one of %s", model_name(kind),
                   (int)MIN(name.length, 40), name.at, known);
}

bool ps_layout_next(const char **layout, struct ps_layout_term *term)
{
    if (!*layout)
        return false;
    size_t length = strcspn(*layout, "+/");
    while (strncmp(*layout + length, "+me", 3) == 0 || strncmp(*layout + length, "+gfx", 4) == 0)
        length += 1 + strcspn(*layout + length + 1, "+/");
    struct span all = span_trim((struct span){*layout, length}), name = all;
    *layout = (*layout)[length] == '+' ? *layout + length + 1 : NULL;
    if (!span_number(span_cut(&name, "x"), &term->count) || !name.at || term->count == 0) {
        name = all;
        term->count = 1;
    }
    name = span_cut(&name, "=");
    term->profile = name.at;
    term->profile_length = name.length;
    return true;
}

/* Keeps the instances in order, the smallest first. False if the device cannot have so many. */
static bool add_instance(struct kind *kind, struct mig_instance instance)
{
    const struct ps_profile *size = &kind->profiles[instance.profile];
    int32_t alike = 0;
    for (uint32_t n = 0; n < kind->instance_count; n++)
        alike += kind->instances[n].profile == instance.profile;
    if (kind->instance_count == PS_MAX_MIG_SLICES ||
        (size->max_instances > 0 && alike >= size->max_instances))
        return false;
    uint32_t place = kind->instance_count++;
    for (; place > 0; place--) {
        struct mig_instance before = kind->instances[place - 1];
        const struct ps_profile *other = &kind->profiles[before.profile];
        if (is_smaller(other, size) ||
            (!is_smaller(size, other) && before.profile <= instance.profile))
            break;
        kind->instances[place] = before;
    }
    kind->instances[place] = instance;
    return true;
}

static bool add_instances(struct kind *kind, const char *layout, bool *legal,
                          struct ps_error *error)
{
    bool media_taken = false;
    for (struct ps_layout_term term; ps_layout_next(&layout, &term);) {
        struct span names = {term.profile, term.profile_length};
        struct named_profile named = table_profile(kind, names);
        if (named.profile == NO_PROFILE)
            return unknown_profile(kind, names, error);
        if (names.at[names.length] == '=')
            names.length += strcspn(names.at + names.length, "+/");
        struct mig_instance instance = {.profile = (uint8_t)named.profile, .names = names};
        for (int64_t n = 0; *legal && n < term.count; n++) {
            *legal = add_instance(kind, instance) && !(named.media && media_taken);
            media_taken |= named.media;
        }
    }
    return true;
}

/* Places the instances below `left`, the largest first. Taking each one's lowest free start would
 * refuse layouts that are legal, so this backtracks. */
static bool assign_starts(struct kind *kind, uint32_t left, uint8_t taken)
{
    if (left == 0)
        return true;
    struct mig_instance *instance = &kind->instances[left - 1];
    const struct ps_profile *profile = &kind->profiles[instance->profile];
    for (int start = 0; start < kind->info.slices; start++) {
        instance->start = (uint8_t)start;
        if ((profile->starts >> start & 1) && !(taken & mig_span(profile, start)) &&
            assign_starts(kind, left - 1, taken | mig_span(profile, start)))
            return true;
    }
    return false;
}

static void order_equal_instances(struct kind *kind)
{
    struct mig_instance *instances = kind->instances;
    for (uint32_t i = 1; i < kind->instance_count; i++) {
        for (uint32_t j = i; j > 0 && instances[j - 1].profile == instances[j].profile &&
                             instances[j - 1].start > instances[j].start;
             j--) {
            struct mig_instance lower = instances[j];
            instances[j] = instances[j - 1];
            instances[j - 1] = lower;
        }
    }
}

bool ps_mig_layout(struct kind *kind, const char *text, struct ps_error *error)
{
    struct span layout = span_of(text);
    struct span terms = span_cut(&layout, "/");
    int64_t slots = 1;
    if (layout.at &&
        (!span_number(span_trim(layout), &slots) || slots < 1 || slots > MAX_INSTANCE_SLOTS))
        return ps_fail(error,
                       "the time-slices of each MIG instance must number 1 to %d; write, for "
                       "example, mig:7x1g.10gb/4",
                       MAX_INSTANCE_SLOTS);
    kind->instance_slots = (int32_t)slots;

    bool legal = true;
    if (!add_instances(kind, text, &legal, error))
        return false;
    if (!legal || !assign_starts(kind, kind->instance_count, 0))
        return ps_fail(error,
                       "the MIG layout '%.*s' does not fit %.60s at any legal starts; take an "
                       "instance out",
                       (int)MIN(terms.length, 120), terms.at, model_name(kind));
    order_equal_instances(kind);
    return true;
}
