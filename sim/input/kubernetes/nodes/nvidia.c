/* NVIDIA's device plugin, with the labels of GPU Feature Discovery or of a cloud. */
#include "input/kubernetes/nodes/discovery.h"

#define NVIDIA "nvidia.com/"
#define GKE "cloud.google.com/gke-"

struct gpu_labels {
    struct ps_device_spec card;
    const char *profile;  /* under MIG single */
    const char *strategy; /* "time-slicing" or "mps" */
    int64_t count;        /* cards, or instances under MIG single; or ABSENT */
    int64_t replicas;     /* or ABSENT */
    bool shared;          /* some label says so */
    bool present;
};

static void read_cloud_labels(struct discovery *node, struct gpu_labels *gpu)
{
    const char *strategy = label_text(node, GKE "gpu-sharing-strategy");

    if (strategy) {
        gpu->shared = true;
        gpu->strategy = same_text(strategy, "mps") ? "mps" : "time-slicing";
        gpu->replicas = label_count(node, GKE "max-shared-clients-per-gpu");
    }
    if (!gpu->profile)
        gpu->profile = label_text(node, GKE "gpu-partition-size");
    /* Under MIG single `count` is of instances, and a provider's is of cards. */
    gpu->present |=
        read_cloud_card(node, "nvidia", &gpu->card, gpu->profile ? &(int64_t){0} : &gpu->count);
}

static void read_aim_labels(struct discovery *node, struct gpu_labels *gpu, int32_t memory_mib)
{
    int64_t count = 0;
    for (const struct value *label = members_of(node->labels); label; label = label->next) {
        const char *name = aim_labelled_model(node, label, "nvidia");
        if (!name)
            continue;
        if (gpu->card.model)
            doubt(node, "labels name several GPU models, and all are read as %s",
                  gpu->card.model->name);
        else
            gpu->card = identify(node, "nvidia", name, memory_mib);
        gpu->present = true;
        count += amount_of(label);
    }
    if (count && gpu->count == ABSENT)
        gpu->count = count;
}

static char *cut_at(char *text, const char *mark)
{
    char *at = text ? strstr(text, mark) : NULL;
    if (at)
        *at = '\0';
    return at ? at + strlen(mark) : NULL;
}

static struct gpu_labels read_labels(struct discovery *node)
{
    const char *strategy = label_text(node, NVIDIA "gpu.sharing-strategy");
    char *product = arena_text(node->scratch, label_text(node, NVIDIA "gpu.product"));
    struct gpu_labels gpu = {.strategy = same_text(strategy, "mps") ? "mps" : "time-slicing"};

    gpu.count = label_count(node, NVIDIA "gpu.count");
    gpu.replicas = label_count(node, NVIDIA "gpu.replicas");
    gpu.shared =
        cut_at(product, "-SHARED") || gpu.replicas > 1 || same_text(strategy, gpu.strategy);
    gpu.profile = cut_at(product, "-MIG-");
    gpu.present = product || gpu.count > 0 || is_true(label_text(node, NVIDIA "gpu.present"));

    /* Under MIG single the memory label is that of one instance. */
    int32_t memory_mib = gpu.profile ? 0 : label_memory(node, NVIDIA "gpu.memory");
    gpu.card = identify(node, "nvidia", product, memory_mib);
    if (product) {
        node->product = product;
        if (!gpu.profile && !gpu.card.model->unified)
            gpu.card.memory_mib = memory_mib;
    }
    read_cloud_labels(node, &gpu);
    if (!gpu.card.model)
        read_aim_labels(node, &gpu, memory_mib);
    return gpu;
}

/* Replicas of each of `devices` (perhaps ABSENT) that are advertised as `units` together. */
static int64_t replicas_of(struct discovery *node, const struct gpu_labels *gpu, int64_t units,
                           int64_t devices)
{
    if (gpu->replicas > 1 && units % gpu->replicas == 0 && units != devices)
        return gpu->replicas;
    if (devices > 0 && units > devices && units % devices == 0) {
        doubt(node,
              "%" PRId64 " devices are advertised as %" PRId64
              " and no label agrees, so they are read as %s",
              devices, units, gpu->strategy);
        return units / devices;
    }
    if (devices <= 0 && gpu->shared && units > 1) {
        doubt(node, "no label says how many devices the %" PRId64 " replicas are, so 1 is assumed",
              units);
        return units;
    }
    if (gpu->shared && units > 0)
        doubt(node, "labels speak of sharing but allocatable shows none, so none is assumed");
    return 1;
}

static void add_cards(struct discovery *node, const struct gpu_labels *gpu, int64_t cards,
                      int64_t replicas)
{
    add_devices(node, gpu->card, cards,
                replicas > 1 ? arena_format(node->scratch, "%s:%" PRId64, gpu->strategy, replicas)
                             : NULL);
}

static void discover_mig_single(struct discovery *node, const struct gpu_labels *gpu, int64_t units)
{
    struct instances instances = {.count = 1, .replicas = gpu->replicas};
    if (node->allocatable)
        instances.replicas = replicas_of(node, gpu, units, gpu->count);
    instances.items[0].profile = gpu->profile;
    instances.items[0].count =
        usable_devices(node, gpu->count, node->allocatable ? units / instances.replicas : 0);
    add_mig_cards(node, gpu->card, &instances, ABSENT);
}

/* Allocatable is believed over the labels, whose names have been wrong. */
static struct instances mixed_instances(struct discovery *node)
{
    struct instances instances = {0};
    const struct value *item = members_of(node->allocatable ? node->allocatable : node->labels);

    for (; item && instances.count < PS_MAX_MIG_PROFILES; item = item->next) {
        char *name = arena_text(node->scratch, after_prefix(item->key, NVIDIA "mig-"));
        if (!name || !(node->allocatable || cut_at(name, ".count")) || amount_of(item) == 0)
            continue;
        cut_at(name, ".shared");
        int64_t replicas =
            label_count(node, arena_format(node->scratch, NVIDIA "mig-%s.replicas", name));
        int64_t count = amount_of(item);
        if (replicas > 1 && node->allocatable)
            count = (count + replicas - 1) / replicas;
        replicas = MAX(replicas, 1);
        if (instances.count && replicas != instances.replicas)
            doubt(node, "MIG profiles differ in their replicas, so the fewest are used for all");
        if (instances.count == 0 || replicas < instances.replicas)
            instances.replicas = replicas;
        instances.items[instances.count++] = (struct instance_count){name, count};
    }
    return instances;
}

static void discover_from_labels(struct discovery *node, const struct gpu_labels *gpu,
                                 const struct instances *instances)
{
    int64_t cards = instances->count ? gpu->count : usable_devices(node, gpu->count, 0);
    if (instances->count) {
        bool all_split = gpu->replicas == 0 || cards == 1;
        cards -= add_mig_cards(node, gpu->card, instances, all_split ? cards : ABSENT);
        if (all_split)
            return;
        doubt(node, "labels do not say which cards are split, so the fewest are assumed");
    }
    if (gpu->shared && gpu->replicas <= 1)
        doubt(node, "no label gives the number of replicas, so no sharing is assumed");
    add_cards(node, gpu, cards, gpu->replicas);
}

static void discover_from_resources(struct discovery *node, struct gpu_labels *gpu,
                                    const struct instances *instances)
{
    int64_t plain = advertised_as(node, "nvidia", ROLE_DEVICES);
    int64_t renamed = advertised_as(node, "nvidia", ROLE_SHARES);
    int64_t whole = renamed ? plain : 0; /* beside a renamed resource, the plain one is unshared */
    int64_t units = renamed ? renamed : plain;
    int64_t labelled = gpu->count == ABSENT ? ABSENT : gpu->count > whole ? gpu->count - whole : 0;

    gpu->shared |= renamed > 0;
    add_cards(node, gpu, whole, 1);
    if (instances->count == 0) {
        int64_t replicas = replicas_of(node, gpu, units, labelled);
        add_cards(node, gpu, usable_devices(node, labelled, units / replicas), replicas);
        return;
    }
    int64_t replicas = replicas_of(node, gpu, units, ABSENT);
    int64_t cards = units / replicas;
    if (labelled != ABSENT && cards >= labelled)
        cards = usable_devices(node, labelled > 0 ? labelled - 1 : 0, cards);
    add_cards(node, gpu, cards, replicas);
    add_mig_cards(node, gpu->card, instances, labelled > cards ? labelled - cards : ABSENT);
}

void discover_nvidia(struct discovery *node)
{
    node->model_label = NVIDIA "gpu.product";
    node->memory_label = NVIDIA "gpu.memory";
    struct gpu_labels gpu = read_labels(node);
    struct instances instances = mixed_instances(node);
    if (gpu.present && instances.count == 0)
        find_renamed(node, "nvidia", NVIDIA, ABSENT);
    int64_t units =
        advertised_as(node, "nvidia", ROLE_DEVICES) + advertised_as(node, "nvidia", ROLE_SHARES);

    if (units == 0 && instances.count == 0 && !gpu.present)
        return;
    if (same_text(gpu.profile, "INVALID"))
        doubt(node, "the MIG set-up is labelled invalid, so the GPUs are left out");
    else if (node->allocatable && units == 0 && instances.count == 0)
        doubt(node, "NVIDIA GPUs are labelled but none is allocatable, so they are left out");
    else if (gpu.profile && instances.count == 0)
        discover_mig_single(node, &gpu, units);
    else if (node->allocatable)
        discover_from_resources(node, &gpu, &instances);
    else
        discover_from_labels(node, &gpu, &instances);
}
