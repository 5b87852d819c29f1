/* What the GPUStack operator knows of vendors and products, and how it spells them. */
#pragma once

#include "base/base.h"

enum vendor_partitions { NO_PARTITIONS, PARTITIONS_BY_DEVICE, PARTITIONS_BY_NODE };

struct gpustack_vendor {
    const char *key;
    int32_t most_slices;
    bool compute_oversold;
    enum vendor_partitions partitions;
};

/* The host resources that go with one device. */
struct gpustack_unit {
    int32_t cpu_milli;
    int32_t ram_mib;
};

enum { ENTRANCE_BYTES = 32 };

const struct gpustack_vendor *gpustack_vendor(const char *name); /* NULL if it has no such vendor */

/* "nvidia" and "Tesla T4" give "nvidia-tesla-t4". */
const char *gpustack_group(struct arena *arena, const char *vendor, const char *product);
struct gpustack_unit gpustack_preset(const char *group);

/* The marketed size of a card whose driver reports `mib`. */
int32_t gpustack_vram_mib(int32_t mib);

void gpustack_entrance(const char *pool, char entrance[ENTRANCE_BYTES]);
