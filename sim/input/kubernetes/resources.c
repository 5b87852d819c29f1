#include "input/kubernetes/resources.h"

#include "input/kubernetes/object.h"
#include "input/values/scan.h"

#include <fnmatch.h>
#include <strings.h>

const struct vendor vendors[VENDOR_COUNT] = {
    {"nvidia", "nvidia.com/gpu", 128, true},      {"amd", "amd.com/gpu", 128, true},
    {"thead", "alibabacloud.com/ppu", 128, true}, {"iluvatar", "iluvatar.com/gpu", 100, true},
    {"ascend", "huawei.com/npu", 63, true},       {"cambricon", "cambricon.com/mlu", 16, false},
    {"metax", "metax-tech.com/gpu", 16, false},   {"mthreads", "mthreads.com/gpu", 16, false},
    {"hygon", "hygon.com/dcu", 4, false},
};

struct rule {
    const char *pattern; /* the first that matches decides; `detail` begins at its first wildcard */
    enum resource_role role;
    int32_t scale;
    const char *vendor;
};

/* What may follow any vendor's own resource. */
static const struct rule endings[] = {
    {"", ROLE_DEVICES, 1, NULL},
    {".shared", ROLE_SHARES, 1, NULL},
    {".sliced", ROLE_SLICES, 1, NULL},
    {".sliced.memory-percentage", ROLE_MEMORY_PERCENT, 1, NULL},
    {".sliced.memory-mib", ROLE_MEMORY, 1, NULL},
    {".sliced.cores-percentage", ROLE_COMPUTE, 100, NULL},
    {".partitioned.mig-*", ROLE_INSTANCES, 1, NULL},
    {".partitioned*", ROLE_UNBOOKED, 1, NULL},
    {".*units", ROLE_UNBOOKED, 1, NULL},
    {"mem", ROLE_MEMORY, 1, NULL},
    {"mem-percentage", ROLE_MEMORY_PERCENT, 1, NULL},
    {"cores", ROLE_COMPUTE, 100, NULL},
    {"num", ROLE_DEVICES, 1, NULL},
};

static const struct rule names[] = {
    {"pods", ROLE_UNBOOKED, 1, NULL},
    {"ephemeral-storage", ROLE_UNBOOKED, 1, NULL},
    {"attachable-volumes-*", ROLE_UNBOOKED, 1, NULL},
    {"nvidia.com/mig-*", ROLE_INSTANCES, 1, "nvidia"},
    {"nvidia.com/priority", ROLE_UNBOOKED, 1, NULL},
    {"nvidia.com/gpu[.-]*", ROLE_SHARES, 1, "nvidia"}, /* renamed by the administrator */
    {"nvidia.com/vgpu", ROLE_DEVICES, 1, "nvidia"},
    {GPUSHARE_MEMORY, ROLE_NODE_MEMORY, 1024, "nvidia"},
    {GPUSHARE_COUNT, ROLE_NODE_CARDS, 1, "nvidia"},
    {"alpha.kubernetes.io/nvidia-gpu", ROLE_DEVICES, 1, "nvidia"},
    {"amd.com/[sdtqc]px[_-]nps[0-9]", ROLE_PARTITIONS, 1, "amd"},
    {"kamiwaza.ai/vram-gb-gpu-*", ROLE_DEVICE_MEMORY, 1024, NULL},
    {"volcano.sh/vgpu-number", ROLE_DEVICES, 1, "nvidia"},
    {"volcano.sh/gpu-number", ROLE_DEVICES, 1, "nvidia"},
    {"volcano.sh/vgpu-memory", ROLE_MEMORY, 1, "nvidia"},
    {"volcano.sh/gpu-memory", ROLE_MEMORY, 1, "nvidia"},
    {"volcano.sh/vgpu-memory-percentage", ROLE_MEMORY_PERCENT, 1, "nvidia"},
    {"volcano.sh/vgpu-cores", ROLE_COMPUTE, 100, "nvidia"},
    {"cambricon.com/vmlu", ROLE_DEVICES, 1, "cambricon"},
    {"cambricon.com/mlu*.smlu.vmemory", ROLE_MEMORY, 256, "cambricon"},
    {"cambricon.com/mlu*.smlu.vcore", ROLE_COMPUTE, 100, "cambricon"},
    {"metax-tech.com/sgpu", ROLE_DEVICES, 1, "metax"},
    {"metax-tech.com/vmemory", ROLE_MEMORY, 1024, "metax"},
    {"metax-tech.com/vcore", ROLE_COMPUTE, 100, "metax"},
    {"mthreads.com/vgpu", ROLE_DEVICES, 1, "mthreads"},
    {"mthreads.com/sgpu-memory", ROLE_MEMORY, 512, "mthreads"},
    {"mthreads.com/sgpu-core", ROLE_COMPUTE, 16, "mthreads"},
    {"iluvatar.ai/*gpu", ROLE_DEVICES, 1, "iluvatar"},
    {"iluvatar.ai/*.vMem", ROLE_MEMORY, 256, "iluvatar"},
    {"iluvatar.ai/*.vCore", ROLE_COMPUTE, 100, "iluvatar"},
    {"huawei.com/Ascend*-memory", ROLE_MEMORY, 1, "ascend"},
    {"huawei.com/Ascend*-core", ROLE_COMPUTE, 100, "ascend"},
    {"huawei.com/Ascend*", ROLE_DEVICES, 1, "ascend"},
    {"gpu.intel.com/i915", ROLE_DEVICES, 1, "intel"},
    {"gpu.intel.com/xe", ROLE_DEVICES, 1, "intel"},
    {"habana.ai/gaudi", ROLE_DEVICES, 1, "intel"},
};

static bool apply_rules(const struct rule *rules, size_t count, const char *text,
                        struct resource_meaning *meaning)
{
    for (const struct rule *rule = rules; rule < rules + count; rule++) {
        if (rule->pattern[0] == text[0] && fnmatch(rule->pattern, text, 0) == 0) {
            *meaning = (struct resource_meaning){rule->role, rule->vendor, rule->scale,
                                                 text + strcspn(rule->pattern, "*[")};
            return true;
        }
    }
    return false;
}

bool meaning_under(const char *base, const char *vendor, const char *name,
                   struct resource_meaning *meaning)
{
    const char *ending = after_prefix(name, base);
    if (!ending || !apply_rules(endings, COUNT_OF(endings), ending, meaning))
        return false;
    meaning->vendor = vendor;
    return true;
}

struct resource_meaning resource_meaning(const char *name)
{
    struct resource_meaning meaning = {.role = ROLE_NAMED};
    /* Nearly every pod has these two. */
    if (same_text(name, "cpu") || same_text(name, "memory"))
        return (struct resource_meaning){*name == 'c' ? ROLE_CPU : ROLE_HOST_MEMORY, NULL, 1, ""};
    for (size_t i = 0; i < VENDOR_COUNT; i++)
        if (meaning_under(vendors[i].resource, vendors[i].name, name, &meaning))
            return meaning;
    apply_rules(names, COUNT_OF(names), name, &meaning);
    return meaning;
}

int32_t usual_scale(const char *vendor, enum resource_role role)
{
    for (const struct rule *rule = names; rule < names + COUNT_OF(names); rule++)
        if (rule->role == role && same_text(rule->vendor, vendor))
            return rule->scale;
    return role == ROLE_COMPUTE ? 100 : 1;
}

const char *offered_name(const char *resource, struct resource_meaning meaning)
{
    if (meaning.role == ROLE_INSTANCES)
        return ends_with(resource, ".shared") ? MIG_RESOURCES ".shared" : MIG_RESOURCES;
    return meaning.role == ROLE_DEVICE_MEMORY ? "kamiwaza.ai/vram-gb-gpu-*" : resource;
}

bool is_among_names(const char *name, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, NAME_SEPARATOR);
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

bool seems_an_accelerator(const char *resource)
{
    static const char *const devices[] = {"*gpu*",
                                          "*[/.-][tnxi]pu",
                                          "*[/.-][tnxi]pu[!t]*",
                                          "*neuron*",
                                          "*cuda*",
                                          "*gaudi*",
                                          "*[dg]cu*",
                                          "*mlu*",
                                          "*ascend*",
                                          "*fpga*",
                                          "vastaitech.com/*",
                                          "*qaic*",
                                          "*spyre*",
                                          "furiosa.ai/*",
                                          "rebellions.ai/*",
                                          "tenstorrent.com/*",
                                          "*/mig-*",
                                          "nvidia.com/[abghlptv][0-9]*",
                                          "nvidia.com/[agt][abdhuv][0-9]*",
                                          "nvidia.com/*rtx*",
                                          "nvidia.com/nvidia*",
                                          "nvidia.com/grid*",
                                          "nvidia.com/tesla*",
                                          "amd.com/mi[0-9]*"};
    char name[128] = "";
    for (size_t i = 0; resource[i] && i + 1 < sizeof name; i++)
        name[i] = lower_case(resource[i]);
    /* Intel's plug-in advertises counters beside its devices. */
    if (starts_with(name, "hugepages-") || starts_with(name, "gpu.intel.com/"))
        return false;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (fnmatch(devices[i], name, 0) == 0)
            return true;
    return false;
}

int32_t partitions_of_mode(const char *mode)
{
    static const char *const modes[] = {
        [1] = "spx", [2] = "dpx", [3] = "tpx", [4] = "qpx", [8] = "cpx"};
    for (int32_t count = 1; count < (int32_t)COUNT_OF(modes); count++)
        if (modes[count] && strncasecmp(mode, modes[count], 3) == 0)
            return count;
    return 0;
}

size_t scan_profile(const char *text, int32_t *slices, int32_t *gb)
{
    if (text[0] < '1' || text[0] > '9' || !starts_with(text + 1, "g."))
        return 0;
    size_t digits = strspn(text + 3, "0123456789");
    if (digits == 0 || digits > 4 || !starts_with(text + 3 + digits, "gb"))
        return 0;
    *slices = text[0] - '0';
    *gb = (int32_t)strtol(text + 3, NULL, 10);
    return 3 + digits + 2;
}

const char *usual_profile_name(const struct catalogue *catalogue, const char *name)
{
    int32_t slices = 0, gb = 0, own_slices, own_gb;
    const char *near = NULL;
    if (scan_profile(name, &slices, &gb) != strlen(name))
        return name;
    for (size_t e = 0; e < catalogue->count; e++) {
        const struct ps_model *model = &catalogue->entries[e].model;
        for (size_t i = 0; i < model->profile_count; i++) {
            const char *own = model->profiles[i].name;
            if (!scan_profile(own, &own_slices, &own_gb) || own_slices != slices ||
                abs(own_gb - gb) > 1)
                continue;
            if (own_gb == gb || (near && !same_text(near, own)))
                return name;
            near = own;
        }
    }
    return near ? near : name;
}
