#include "fleet/constraint.h"

enum test { TEST_PRESENT, TEST_ABSENT, TEST_IN, TEST_NOT_IN, TEST_ABOVE, TEST_BELOW };

struct requirement {
    struct span key, values;
    enum test test;
};

struct taint {
    struct span key, value, effect;
};

static struct requirement parse_requirement(struct span text)
{
    static const struct {
        const char *sign;
        enum test test;
    } signs[] = {
        {"!=", TEST_NOT_IN}, {"==", TEST_IN}, {"=", TEST_IN}, {">", TEST_ABOVE}, {"<", TEST_BELOW}};

    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        struct span values = text;
        struct span key = span_cut(&values, signs[i].sign);
        if (values.at)
            return (struct requirement){
                .key = key, .values = span_trim(values), .test = signs[i].test};
    }
    if (text.length && *text.at == '!')
        return (struct requirement){.key = span_trim((struct span){text.at + 1, text.length - 1}),
                                    .test = TEST_ABSENT};
    return (struct requirement){.key = text, .test = TEST_PRESENT};
}

bool ps_find_label(struct span key, const char *name, const char *labels, struct span *value)
{
    if (span_equal(key, span_of(NODE_NAME_KEY))) {
        *value = span_of(name);
        return true;
    }
    for (struct span rest = span_of(labels); rest.at;) {
        struct span label = span_cut(&rest, "|");
        if (span_equal(span_cut(&label, "="), key)) {
            *value = span_trim(label);
            return true;
        }
    }
    return false;
}

static bool is_listed(struct span value, struct span list)
{
    while (list.at)
        if (span_equal(span_cut(&list, ","), value))
            return true;
    return false;
}

static bool value_passes(struct requirement wanted, bool present, struct span value)
{
    if (wanted.test == TEST_PRESENT || wanted.test == TEST_ABSENT)
        return present == (wanted.test == TEST_PRESENT);
    if (wanted.test == TEST_IN || wanted.test == TEST_NOT_IN)
        return (present && is_listed(value, wanted.values)) == (wanted.test == TEST_IN);

    int64_t number = 0, bound = 0;
    return span_number(value, &number) && span_number(wanted.values, &bound) &&
           (wanted.test == TEST_ABOVE ? number > bound : number < bound);
}

bool ps_is_device_key(struct span key)
{
    return span_equal(key, span_of(PS_KEY_DEVICE)) || span_equal(key, span_of(PS_KEY_SHARING)) ||
           span_equal(key, span_of(PS_KEY_RESOURCE));
}

struct span ps_requirement_key(struct span requirement)
{
    /* Values may be long, and are not needed. */
    const char *sign = requirement.length ? memchr(requirement.at, '=', requirement.length) : NULL;
    requirement.length = sign ? (size_t)(sign - requirement.at) + 1 : requirement.length;
    return parse_requirement(requirement).key;
}

struct span ps_requirement_list(struct span requirement)
{
    struct requirement parsed = parse_requirement(requirement);
    return parsed.test == TEST_IN || parsed.test == TEST_NOT_IN ? parsed.values : (struct span){0};
}

bool ps_requirement_is_label(struct span requirement, struct span *key, struct span *value)
{
    struct requirement parsed = parse_requirement(requirement);
    *key = parsed.key;
    *value = parsed.values;
    return parsed.test == TEST_IN && value->length && !memchr(value->at, ',', value->length) &&
           !ps_is_device_key(*key);
}

bool ps_requirement_holds_for(struct span requirement, struct span value)
{
    return value_passes(parse_requirement(requirement), value.at != NULL, value);
}

static bool requirement_holds(struct requirement wanted, const char *name, const char *labels)
{
    struct span value = {0};
    bool present = ps_find_label(wanted.key, name, labels, &value);
    return ps_is_device_key(wanted.key) || value_passes(wanted, present, value);
}

bool ps_selector_holds(const char *selector, const char *name, const char *labels)
{
    struct span alternatives = span_of(selector);
    bool holds = !alternatives.at;
    while (alternatives.at && !holds) {
        holds = true;
        for (struct span all = span_cut(&alternatives, "||"); all.at && holds;)
            holds = requirement_holds(parse_requirement(span_cut(&all, "|")), name, labels);
    }
    return holds;
}

void ps_selector_keys(const char *selector, struct ps_register *keys)
{
    for (struct span rest = span_of(selector); rest.at;) {
        struct span key = parse_requirement(span_cut(&rest, "|")).key;
        ps_register_write(keys, key.at, key.length);
        ps_register_add(keys);
    }
}

static struct taint parse_taint(struct span text)
{
    struct span pair = span_cut(&text, ":");
    struct span key = span_cut(&pair, "=");
    return (struct taint){.key = key, .value = span_trim(pair), .effect = span_trim(text)};
}

static bool tolerated(struct taint taint, const char *tolerations)
{
    for (struct span rest = span_of(tolerations); rest.at;) {
        struct taint allowed = parse_taint(span_cut(&rest, "|"));
        if ((span_is(allowed.key, "*") || span_equal(allowed.key, taint.key)) &&
            (!allowed.value.at || span_equal(allowed.value, taint.value)) &&
            (!allowed.effect.length || !taint.effect.length ||
             span_equal(allowed.effect, taint.effect)))
            return true;
    }
    return false;
}

bool ps_taints_tolerated(const char *taints, const char *tolerations)
{
    for (struct span rest = span_of(taints); rest.at;) {
        struct taint taint = parse_taint(span_cut(&rest, "|"));
        if (taint.key.length && !span_is(taint.effect, "PreferNoSchedule") &&
            !tolerated(taint, tolerations))
            return false;
    }
    return true;
}

uint32_t ps_soft_taints_untolerated(const char *taints, const char *tolerations)
{
    uint32_t count = 0;
    for (struct span rest = span_of(taints); rest.at;) {
        struct taint taint = parse_taint(span_cut(&rest, "|"));
        count += span_is(taint.effect, "PreferNoSchedule") && !tolerated(taint, tolerations);
    }
    return count;
}

static int next_letter(struct span *text)
{
    while (text->length) {
        int letter = (unsigned char)*text->at++;
        text->length--;
        if (letter != '-' && letter != '_' && letter != ' ')
            return tolower(letter);
    }
    return 0;
}

static bool name_among(struct span name, const char *names)
{
    for (struct span rest = span_of(names); rest.at;) {
        struct span a = name;
        struct span b = span_cut(&rest, "|");
        for (int letter = next_letter(&a); letter == next_letter(&b); letter = next_letter(&a))
            if (!letter)
                return true;
    }
    return false;
}

static bool model_named(const struct ps_model *model, struct span name)
{
    return model && (name_among(name, model->name) || name_among(name, model->family) ||
                     name_among(name, model->aliases));
}

bool ps_model_matches(const struct ps_model *model, const char *name)
{
    return model_named(model, span_of(name));
}

bool ps_model_among(const struct ps_model *model, const char *names)
{
    for (struct span rest = span_of(names); rest.at;)
        if (model_named(model, span_cut(&rest, "|")))
            return true;
    return false;
}

bool ps_model_allowed(const struct ps_constraint *constraint, const struct ps_device_spec *device)
{
    return !span_of(constraint->models).at || ps_model_among(device->model, constraint->models);
}

bool ps_vendor_allowed(const struct ps_constraint *constraint, const struct ps_device_spec *device)
{
    return !span_of(constraint->vendor).at ||
           name_among(span_of(device->vendor), constraint->vendor);
}

/* The number that a part begins with. */
static int64_t next_version_part(struct span *rest)
{
    struct span part = span_cut(rest, ".");
    int64_t number = 0;
    for (size_t i = 0; i < part.length && i < 18 && isdigit((unsigned char)part.at[i]); i++)
        number = number * 10 + (part.at[i] - '0');
    return number;
}

int ps_version_compare(const char *a, const char *b)
{
    struct span a_rest = span_of(a);
    struct span b_rest = span_of(b);
    while (a_rest.at || b_rest.at) {
        int64_t a_part = next_version_part(&a_rest);
        int64_t b_part = next_version_part(&b_rest);
        if (a_part != b_part)
            return a_part < b_part ? -1 : 1;
    }
    return 0;
}

bool ps_version_allowed(const struct ps_constraint *constraint, const char *version)
{
    return !span_of(constraint->min_accel_version).at ||
           (span_of(version).at && ps_version_compare(version, constraint->min_accel_version) >= 0);
}

static bool check_requirement(struct span text, struct ps_error *error)
{
    struct requirement wanted = parse_requirement(text);
    int64_t bound = 0;
    bool sound = wanted.key.length > 0;
    for (size_t i = 0; i < wanted.key.length; i++)
        sound &= !strchr("!<>(", wanted.key.at[i]);
    if (wanted.test == TEST_ABOVE || wanted.test == TEST_BELOW)
        sound &= span_number(wanted.values, &bound);
    if (wanted.values.length && memchr(wanted.values.at, '=', wanted.values.length))
        sound = false;
    return sound || ps_fail(error,
                            "'%.*s' is not a requirement; write k=v, k=v1,v2, k!=v, k, !k, k>N or "
                            "k<N, and join several with |",
                            (int)MIN(text.length, 100), text.at);
}

bool ps_constraint_check(const struct ps_constraint *constraint, struct ps_error *error)
{
    for (struct span alternatives = span_of(constraint->selector); alternatives.at;)
        for (struct span all = span_cut(&alternatives, "||"); all.at;)
            if (!check_requirement(span_cut(&all, "|"), error))
                return false;

    int64_t part = 0;
    for (struct span rest = span_of(constraint->min_accel_version); rest.at;)
        if (!span_number(span_cut(&rest, "."), &part))
            return ps_fail(error, "'%.100s' is not a version; write numbers and dots, such as 12.4",
                           constraint->min_accel_version);
    return true;
}
