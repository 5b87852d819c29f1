/* The labels by which cloud providers describe a node's GPUs. */
#include "input/kubernetes/nodes/discovery.h"

static const struct {
    const char *model, *count, *memory, *maker; /* all but the first may be NULL */
    bool nvidia_only;                           /* the others label every maker's devices alike */
} providers[] = {
    {"cloud.google.com/gke-accelerator", NULL, NULL, NULL, true},
    {"karpenter.k8s.aws/instance-gpu-name", "karpenter.k8s.aws/instance-gpu-count",
     "karpenter.k8s.aws/instance-gpu-memory", "karpenter.k8s.aws/instance-gpu-manufacturer", false},
    {"eks.amazonaws.com/instance-gpu-name", "eks.amazonaws.com/instance-gpu-count",
     "eks.amazonaws.com/instance-gpu-memory", "eks.amazonaws.com/instance-gpu-manufacturer", false},
    {"k8s.amazonaws.com/accelerator", NULL, NULL, NULL, false},
    {"karpenter.azure.com/sku-gpu-name", "karpenter.azure.com/sku-gpu-count", NULL,
     "karpenter.azure.com/sku-gpu-manufacturer", false},
    {"aliyun.accelerator/nvidia_name", "aliyun.accelerator/nvidia_count",
     "aliyun.accelerator/nvidia_mem", NULL, true},
    {"doks.digitalocean.com/gpu-model", NULL, NULL, "doks.digitalocean.com/gpu-brand", false},
};

/* GKE's accelerator names that the catalogue would miss or misjudge. */
static const struct {
    const char *label, *product;
    int32_t memory_mib;
} gke_names[] = {
    {"nvidia-tesla-a100", "A100-40GB", 0},
    {"nvidia-h100-mega-80gb", "H100-80GB", 0},
    {"nvidia-rtx-pro-6000", "RTX-PRO-6000-Blackwell", 0},
    {"nvidia-tesla-v100", "Tesla-V100-SXM2-16GB", 16384},
    {"nvidia-tesla-p100", "Tesla-P100", 16384},
    {"nvidia-tesla-p4", "Tesla-P4", 8192},
};

static const char *optional_label(const struct discovery *node, const char *key)
{
    return key ? label_text(node, key) : NULL;
}

/* A provider's figure for memory is often nominal, so for a known model it only picks the member of
 * the family. */
static struct ps_device_spec card_named(struct discovery *node, const char *vendor,
                                        const char *name, int32_t memory_mib)
{
    /* A virtual workstation is the same card under another licence. */
    if (ends_with(name, "-vws"))
        name = arena_text_n(node->scratch, name, strlen(name) - strlen("-vws"));
    for (size_t i = 0; i < COUNT_OF(gke_names) && memory_mib == 0; i++)
        if (same_text(name, gke_names[i].label))
            return identify(node, vendor, gke_names[i].product, gke_names[i].memory_mib);
    const char *product = starts_with(name, "nvidia-") ? after_prefix(name, "nvidia-") : name;
    const struct catalogue_entry *entry =
        memory_mib ? catalogue_find(node->catalogue, product, memory_mib, NULL) : NULL;
    if (entry && abs(entry->memory_mib - memory_mib) < entry->memory_mib / 5)
        return identify(node, vendor, entry->model.name, 0);
    return identify(node, vendor, product, memory_mib);
}

bool read_cloud_card(struct discovery *node, const char *vendor, struct ps_device_spec *card,
                     int64_t *count)
{
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        const char *name = label_text(node, providers[i].model);
        const char *maker =
            providers[i].nvidia_only ? "nvidia" : optional_label(node, providers[i].maker);
        if (!name && !optional_label(node, providers[i].count))
            continue;
        maker = same_text(maker, "habana") ? "intel" : maker;
        bool own = maker ? same_any_case(maker, vendor)
                         : advertised_as(node, vendor, ROLE_DEVICES) ||
                               advertised_as(node, vendor, ROLE_SHARES);
        if (!own)
            continue;
        if (name && !card->model)
            *card = card_named(node, vendor, name,
                               providers[i].memory ? label_memory(node, providers[i].memory) : 0);
        if (*count == ABSENT && providers[i].count)
            *count = label_count(node, providers[i].count);
        return true;
    }
    return false;
}
