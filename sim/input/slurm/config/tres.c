/* Limits and weights on Slurm's trackable resources. */
#include "input/slurm/config/keys.h"

#include "input/slurm/gres.h"
#include "input/values/scan.h"
#include "input/values/units.h"

#define TYPED_GPU "gres/gpu:"

static const char not_a_list[] = "is not a list of resources; write one such as cpu=64,gres/gpu=8";
static const char several_lists[] =
    "is more than one list of resources; to compare several, give the option once for each";

static uint32_t typed_tres(struct reading *reading, const char *type)
{
    struct slurm_config *config = &reading->site->config;
    SCOPED(buffer) text = {0}, model = {0};
    struct slurm_resources parsed;
    buffer_format(&text, TYPED_GPU "%s=1", type);
    if (parse_tres(text.text, &parsed) || !parsed.type_count)
        return SLURM_NONE;
    struct slurm_gpu_type wanted = {.profile = parsed.types[0].profile};
    if (!*wanted.profile) {
        catalogue_spell_models(reading->draft->request->catalogue, type, &model);
        wanted = (struct slurm_gpu_type){.model = buffer_text(&model)};
    }
    uint32_t tres = FIXED_TRES;
    for (; tres < config->tres_count; tres++) {
        struct slurm_gpu_type known = config->gpu_types[tres - FIXED_TRES];
        if (same_text(known.model, wanted.model) && same_text(known.profile, wanted.profile))
            return tres;
    }
    if (tres == MAX_TRES)
        return SLURM_NONE;
    config->gpu_types[config->tres_count++ - FIXED_TRES] = (struct slurm_gpu_type){
        arena_text(reading->arena, wanted.model), arena_text(reading->arena, wanted.profile)};
    return tres;
}

/* SLURM_NONE for one that is not modelled. */
static uint32_t tres_named(struct reading *reading, const char *name)
{
    static const char *const names[] = {[TRES_CPU] = "cpu",
                                        [TRES_MEMORY] = "mem",
                                        [TRES_NODE] = "node",
                                        [TRES_BILLING] = "billing",
                                        [TRES_GPU] = "gres/gpu"};
    for (uint32_t tres = 0; tres < COUNT_OF(names); tres++)
        if (text_among(name, names[tres]))
            return tres;
    size_t prefix = strlen(TYPED_GPU);
    return strlen(name) > prefix && word_among(name, prefix, TYPED_GPU)
               ? typed_tres(reading, name + prefix)
               : SLURM_NONE;
}

static const char *set_limit(struct reading *reading, uint32_t tres, const char *value)
{
    int64_t *amount = &reading->limits[reading->setting->key->scope][tres];
    *amount = -1;
    if (is_unset(value))
        return NULL;
    if (tres == TRES_WALL) {
        const char *problem = parse_slurm_time(value, amount);
        *amount = (*amount + MINUTE_MS - 1) / MINUTE_MS * MINUTE_MS;
        return problem;
    }
    if (parse_slurm_amount(value, strlen(value), tres == TRES_MEMORY ? MIB : 1, amount))
        return "has no amount that can be read; write a number, or -1 for no limit";
    *amount *= tres == TRES_CPU ? 1000 : 1;
    return NULL;
}

const char *read_limit(struct reading *reading, const char *value)
{
    return set_limit(reading, reading->setting->key->tres, value);
}

static const char *set_weight(struct reading *reading, uint32_t tres, const char *value)
{
    static const char suffixes[] = "kmgtp";
    size_t length = strlen(value);
    const char *suffix = length ? strchr(suffixes, lower_case(value[length - 1])) : NULL;
    SCOPED(buffer) number = {0};
    buffer_add_n(&number, value, length - (suffix != NULL));
    double weight = 0;
    if (parse_real(buffer_text(&number), &weight) || fabs(weight) > UINT32_MAX)
        return "has a weight that cannot be read; write one such as CPU=1.0,Mem=0.25G";
    /* "0.25G" is the weight of a GiB, and memory is counted in MiB. */
    int power = suffix ? (int)(suffix - suffixes) + 1 - (tres == TRES_MEMORY ? 2 : 0) : 0;
    ((double *)key_field(reading))[tres] = ldexp(weight, -10 * power);
    return NULL;
}

static bool is_other_tres(const char *name)
{
    return word_among(name, strcspn(name, "/"), "gres|license|bb|fs|ic|energy|vmem|pages");
}

static const char *each_tres(struct reading *reading, const char *list,
                             const char *(*set)(struct reading *, uint32_t, const char *))
{
    SCOPED(buffer) item = {0};
    SCOPED(keys) named = {0};
    for (bool unset = is_unset(list); !unset && next_listed(&list, &item);) {
        char *value = strchr(item.text, '=');
        if (!value)
            return same_text(item.text, "as-is") ? several_lists : not_a_list;
        *value++ = '\0';
        if (keys_find_text(&named, item.text) != KEY_NONE)
            return several_lists;
        keys_add_text(&named, item.text);
        uint32_t tres = tres_named(reading, item.text);
        const char *problem = tres != SLURM_NONE         ? set(reading, tres, value)
                              : is_other_tres(item.text) ? not_modelled(reading, item.text)
                                                         : not_a_list;
        if (problem)
            return problem;
    }
    return NULL;
}

const char *read_tres_limits(struct reading *reading, const char *value)
{
    return each_tres(reading, value, set_limit);
}

const char *read_tres_weights(struct reading *reading, const char *value)
{
    return each_tres(reading, value, set_weight);
}
