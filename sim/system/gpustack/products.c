#include "system/gpustack/products.h"

#include "system/definition.h"

#include <ctype.h>

enum { GIB_MIB = 1024 };

static const struct gpustack_vendor vendors[] = {
    {"nvidia", 128, true, PARTITIONS_BY_DEVICE}, {"amd", 128, true, NO_PARTITIONS},
    {"thead", 128, true, PARTITIONS_BY_DEVICE},  {"iluvatar", 100, true, NO_PARTITIONS},
    {"ascend", 63, true, NO_PARTITIONS},         {"cambricon", 16, false, NO_PARTITIONS},
    {"metax", 16, false, NO_PARTITIONS},         {"mthreads", 16, false, NO_PARTITIONS},
    {"hygon", 4, false, PARTITIONS_BY_NODE},
};

/* The first tier that lists the product wins. "*" ends a family's name. */
static const struct {
    int32_t cores, ram_gib;
    const char *products;
    const char *token; /* that the product must also have, or NULL */
} tiers[] = {
    {12, 192,
     "b200|b300|gb200|gb300|h100|h200|h800|gh200|mi300x|mi308x|mi325x|mi350x|mi355x|910-9362|"
     "910-9372|910-9381|910-9382|910-9391|910-9392|bw1000",
     NULL},
    {12, 128, "a100|a800", "80gb"},
    {12, 128, "l40s|mi210|k100|bw100|mxc550|mxc588|mxc600", NULL},
    {8, 64, "v100", "32gb"},
    {8, 64,
     "a100|a800|a10|a10g|l40|rtx-4090|rtx-5090|mi250|mi250x|310p*|910b*|mlu370|mlu590|mxc500|"
     "mtt-s4000|mtt-s5000|bi-v100|bi-v150|mr-v50|mr-v100|ppu-zw810e|ppu-zwm890",
     NULL},
    {8, 32,
     "gb10|a30|l4|t4|v100|v100s|rtx-pro-4500|rtx-6000|rtx-4000|rtx-a6000|rtx-a5000|rtx-a4000|"
     "rtx-3090|z100|z100l",
     NULL},
};

const struct gpustack_vendor *gpustack_vendor(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (one_of(name, vendors[i].key))
            return &vendors[i];
    return NULL;
}

const char *gpustack_group(struct arena *arena, const char *vendor, const char *product)
{
    char *group = arena_format(arena, "%s-%s", vendor, product), *end = group;
    for (const char *at = group; *at; at++) {
        if (isalnum((unsigned char)*at))
            *end++ = (char)tolower((unsigned char)*at);
        else if (end > group && end[-1] != '-')
            *end++ = '-';
    }
    end -= end > group && end[-1] == '-';
    *end = '\0';
    size_t prefix = strlen(vendor) + 1;
    return strlen(group) > prefix && strncmp(group, group + prefix, prefix) == 0 ? group + prefix
                                                                                 : group;
}

/* Does `name` begin with the whole tokens of one of `products`? */
static bool begins_with_any(const char *name, const char *products)
{
    for (const char *at = products; *at;) {
        size_t span = strcspn(at, "|*");
        if (strncmp(name, at, span) == 0 && (at[span] == '*' || !name[span] || name[span] == '-'))
            return true;
        at += span + strspn(at + span, "|*");
    }
    return false;
}

static const char *next_token(const char *name)
{
    name += strcspn(name, "-");
    return name + (*name == '-');
}

static bool has_token(const char *name, const char *token)
{
    while (*name && !begins_with_any(name, token))
        name = next_token(name);
    return *name;
}

struct gpustack_unit gpustack_preset(const char *group)
{
    const char *name = next_token(group);
    while (begins_with_any(name, "tesla|geforce|quadro|radeon|instinct"))
        name = next_token(name);
    if (starts_with(name, "ascend"))
        name += strlen("ascend");
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        if (begins_with_any(name, tiers[i].products) &&
            (!tiers[i].token || has_token(name, tiers[i].token)))
            return (struct gpustack_unit){tiers[i].cores * 1000, tiers[i].ram_gib * GIB_MIB};
    return (struct gpustack_unit){4000, 16 * GIB_MIB};
}

/* Error correction hides a sixteenth of a GDDR card, and those come in steps of 8 GiB up to 48. */
int32_t gpustack_vram_mib(int32_t mib)
{
    const int64_t step = 8 * GIB_MIB;
    int64_t marketed = (mib + step - 1) / step * step;
    if (marketed > 48 * GIB_MIB || (int64_t)mib * 100 < marketed * 93)
        marketed = ((int64_t)mib + GIB_MIB - 1) / GIB_MIB * GIB_MIB;
    return marketed <= INT32_MAX ? (int32_t)marketed : mib;
}

void gpustack_entrance(const char *pool, char entrance[ENTRANCE_BYTES])
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (const char *at = pool; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    snprintf(entrance, ENTRANCE_BYTES, "gpustack-fnv64-%016" PRIx64, hash);
}
