/* What the names of Kubernetes resources mean, on nodes and in pods alike. */
#pragma once

#include "model/catalogue.h"

struct vendor {
    const char *name;     /* as in the catalogue */
    const char *resource; /* of whole devices */
    int32_t max_slices;   /* of one device, under GPUStack */
    bool compute_oversold;
};

enum { VENDOR_COUNT = 9 };
extern const struct vendor vendors[VENDOR_COUNT];

enum resource_role {
    ROLE_NAMED, /* no accelerator: booked under its own name */
    ROLE_CPU,
    ROLE_HOST_MEMORY,
    ROLE_UNBOOKED,       /* pod counts, disks, and figures that a webhook derives from others */
    ROLE_DEVICES,        /* whole, unless the container also gives a size */
    ROLE_SHARES,         /* slots of a shared device */
    ROLE_SLICES,         /* GPUStack's: devices, with all of the compute by default */
    ROLE_MEMORY,         /* of each device, in units of `scale` MiB */
    ROLE_DEVICE_MEMORY,  /* the same, but each such resource is a device of its own */
    ROLE_NODE_MEMORY,    /* gpushare's: of one device in a pod, and of all of them on a node */
    ROLE_NODE_CARDS,     /* gpushare's: the devices over which that memory is split */
    ROLE_MEMORY_PERCENT, /* of each device */
    ROLE_COMPUTE,        /* `scale` units are all of a device */
    ROLE_INSTANCES,      /* of the MIG profile in `detail` */
    ROLE_PARTITIONS      /* AMD's, of the mode in `detail` */
};

struct resource_meaning {
    enum resource_role role;
    const char *vendor; /* or NULL */
    int32_t scale;
    const char *detail; /* the end of the name */
};

struct resource_meaning resource_meaning(const char *name);

/* Of a name that may begin with `base`, which stands for the vendor's own resource. */
bool meaning_under(const char *base, const char *vendor, const char *name,
                   struct resource_meaning *meaning);

/* The `scale` of the vendor's resource for memory or for compute under HAMi. */
int32_t usual_scale(const char *vendor, enum resource_role role);

#define GPUSHARE_MEMORY "aliyun.com/gpu-mem"
#define GPUSHARE_COUNT "aliyun.com/gpu-count"
#define GPUSHARE_IN_MIB "packsim/gpu-mem-unit=MiB" /* a label */

/* The labels of PS_KEY_RESOURCE list the names under which a device is offered. There, resources
 * that differ only in a MIG profile or a card's number have one name. */
#define NAME_SEPARATOR ";"
#define MIG_RESOURCES "nvidia.com/mig-*"
const char *offered_name(const char *resource, struct resource_meaning meaning);
bool is_among_names(const char *name, const char *names);

/* Of a resource that is only booked by name: is it likely to stand for devices all the same? */
bool seems_an_accelerator(const char *resource);
#define UNKNOWN_RESOURCE                                                                           \
    "%.100s is no GPU resource that packsim knows, so it is booked by name and counts towards no " \
    "figure of GPUs"

/* 1 for "spx_nps1", 8 for "CPX-NPS4" and so on; 0 if the text begins with no mode. */
int32_t partitions_of_mode(const char *mode);

/* Reads the numbers of "3g.40gb", and returns how long that part is: 0 if it is not there. */
size_t scan_profile(const char *text, int32_t *slices, int32_t *gb);

/* The catalogue's name for a profile whose size some driver rounded up or down by one; else `name`.
 */
const char *usual_profile_name(const struct catalogue *catalogue, const char *name);
