/* libpacksim: places GPU jobs on a cluster. No files, clock or global state.
 *
 * Four objects, each built on the one before and each borrowing it:
 *
 *   ps_fleet    the hardware, and the constraints that jobs may put on it     immutable
 *   ps_mix      the workload's shapes and their frequencies                   immutable
 *   ps_placer   a policy, prepared for that fleet and mix                     immutable
 *   ps_cluster  what is booked now                                            one thread at a time
 *
 * Fill structures with designated initialisers: zero is the default of every optional field, and
 * later releases add fields only at the end. Running out of memory ends the process, and
 * so does a broken invariant, such as a booking released twice. */
#ifndef PACKSIM_H
#define PACKSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PS_VERSION "1.1.0"

/* One device, in the unit of every "share". Millionths, thirds, sevenths and 64ths are exact. */
#define PS_GPU INT64_C(63000000)
#define PS_PPM 1000000
#define PS_UNLIMITED (-1)

#define PS_MAX_NODE_DEVICES 1024
#define PS_MAX_SLOTS 4096      /* time-slicing and MPS slots of one device */
#define PS_MAX_MIG_SLICES 8    /* memory slices of one device */
#define PS_MAX_MIG_PROFILES 16 /* of one model */
#define PS_MAX_PARTS 16        /* further GPU containers of one member */

/* Says what is wrong and, after a semicolon, what to do. */
struct ps_error {
    char message[400];
};

/* ---- Hardware ---------------------------------------------------------------------------- */

struct ps_profile {
    const char *name; /* "2g.20gb" */
    int32_t compute_slices;
    int32_t memory_slices;
    int32_t memory_mib;    /* usable, not the size in the name */
    int32_t max_instances; /* 0: as many as the starts allow */
    uint32_t starts;       /* bit i: an instance may begin at memory slice i */
};

struct ps_model {
    const char *name;
    const char *family;  /* "H100", or NULL */
    const char *aliases; /* "A|B", or NULL */
    bool unified;
    const struct ps_profile *profiles; /* the MIG table; the largest profile spans the device */
    size_t profile_count;
    uint32_t partition_counts; /* bit n: the device splits into n equal partitions */
    int32_t idle_watts;
    int32_t busy_watts;
};

/* How real schedulers depart from the plain model. All zero is the plain model. */
struct ps_quirks {
    int64_t budget_steps;  /* the memory budget has this many steps, and requests round down */
    int32_t max_tenants;   /* on a device shared by budget */
    bool compute_oversold; /* a sliced device does not book compute */
    bool compute_strict;   /* all of the compute needs an idle device; none needs some left */
    bool profile_only;     /* a MIG device serves only requests that name a profile */
};

/* `count` identical devices of one node. */
struct ps_device_spec {
    const struct ps_model *model; /* NULL: unknown */
    const char *vendor;           /* NULL: unknown */
    /* exclusive, unconfigured, fractional, sliced, any, unified, time-slicing:N, mps:N, mig,
     * mig:3g.40gb+2x1g.10gb, the same with "/R" for R time-slices per instance, or
     * partition:SPX|DPX|TPX|QPX|CPX. NULL: unified on a unified model, else fractional. */
    const char *sharing;
    int32_t count;
    int32_t memory_mib;  /* 0: unknown. The whole pool of a unified device */
    int32_t reserve_mib; /* held back from a unified pool */
    struct ps_quirks quirks;
};

struct ps_resource {
    const char *name;
    int64_t amount_milli;
};

struct ps_node_spec {
    const char *name;
    int32_t cpu_milli;  /* or PS_UNLIMITED */
    int32_t memory_mib; /* or PS_UNLIMITED; ignored on a unified node */
    const struct ps_device_spec *devices;
    size_t device_spec_count;
    const char *labels;        /* "k=v|k=v", or NULL */
    const char *taints;        /* "key[=value][:Effect]|...", or NULL; PreferNoSchedule bars none */
    const char *accel_version; /* "12.4"; NULL meets no minimum */
    const struct ps_resource *resources; /* a resource not listed has an amount of 0 */
    size_t resource_count;
};

/* Can this model do this strategy? A fixed MIG layout needs some legal assignment of starts. */
bool ps_device_spec_check(const struct ps_device_spec *spec, struct ps_error *error);

/* Is `name` the model's name, an alias or its family? Case and "-", "_", " " do not matter. */
bool ps_model_matches(const struct ps_model *model, const char *name);

/* Does any of "A|B" match it? */
bool ps_model_among(const struct ps_model *model, const char *names);

/* ---- Requests ---------------------------------------------------------------------------- */

enum ps_ask {
    PS_ASK_WHOLE,
    PS_ASK_FRACTION, /* amount: millionths of the device, from 1 to 999,999 */
    PS_ASK_MEMORY,   /* amount: MiB, at least 1 */
    PS_ASK_PROFILE   /* amount: index into ps_fleet_spec.profile_names */
};

enum ps_request_flag {
    PS_SM_SHARING = 1 << 0,     /* compute mode; the default is time-slicing */
    PS_MODE_SHARED = 1 << 1,    /* on an `any` device, take one of its ten slots */
    PS_HINT_NODE_PACK = 1 << 2, /* the hints are for policies; fitting ignores them */
    PS_HINT_NODE_SPREAD = 1 << 3,
    PS_HINT_DEVICE_PACK = 1 << 4,
    PS_HINT_DEVICE_SPREAD = 1 << 5,
    /* Both at once are a rule: it draws on a budget only as the first tenant. Others may follow. */
    PS_IDLE_DEVICE = PS_HINT_DEVICE_PACK | PS_HINT_DEVICE_SPREAD,
    PS_SAME_MODEL = 1 << 6,  /* all the devices of the gang are of one model */
    PS_SAME_DEVICE = 1 << 6, /* of a further part: it goes on the device of the part before it */
    /* With PS_ASK_WHOLE and PS_MODE_SHARED: `gpus` counts whatever each device is divided into, as
     * a Kubernetes resource does: slots, partitions or fixed MIG instances, perhaps several of one
     * device. Any other device is one unit. */
    PS_UNITS = 1 << 7
};

/* What one member needs on one node. It has no padding, so it can be hashed and compared whole. */
struct ps_request {
    int32_t cpu_milli;
    int32_t memory_mib;
    uint16_t gpus;  /* different devices; 0 for none */
    uint8_t ask;    /* enum ps_ask: what it needs of each */
    uint8_t flags;  /* enum ps_request_flag */
    int32_t amount; /* see enum ps_ask; 0 for a whole device */
    int32_t compute_ppm;
    int32_t limit;       /* burst ceiling: MiB, or millionths if negative; never placed by */
    uint32_t constraint; /* index into ps_fleet_spec.constraints; entry 0 constrains nothing */
    uint32_t extra;      /* index into ps_fleet_spec.extras; entry 0 adds nothing */
};

/* A selector's requirements on these keys are tested for each device, and bind whichever of its
 * alternatives holds. */
/* "NODE/POSITION", from 0; "NODE" stands for all of its devices. */
#define PS_KEY_DEVICE "packsim/device"
/* The strategy, less its argument. */
#define PS_KEY_SHARING "packsim/sharing"
/* What the device is offered as: the node's label of this name with ".SHARING" after it, else with
 * ".STRATEGY", else, unless it is a MIG device, with nothing. */
#define PS_KEY_RESOURCE "packsim/resource"

/* Every field is optional. */
struct ps_constraint {
    const char *models; /* "A|B": any one */
    const char *vendor;
    const char *min_accel_version;
    /* Requirements joined by "|" must all hold; "||" separates alternatives. A requirement is
     * k=v, k=v1,v2 (any one), k!=v1,v2, k (present), !k (absent), k>N or k<N. The key
     * metadata.name is the node's name. */
    const char *selector;
    const char *tolerations; /* "key[=value][:Effect]|..."; a bare key takes any value; "*" all */
};

/* The less common needs of a member. */
struct ps_extra {
    const struct ps_resource *resources;
    size_t resource_count;
    uint32_t group;       /* members with the same nonzero group count against max_per_node */
    int32_t max_per_node; /* 0: no cap */
    /* Further GPU containers, on the same node and perhaps the same devices. Only gpus, ask,
     * flags, amount, compute_ppm and limit are read. */
    const struct ps_request *parts;
    size_t part_count;
};

/* Checks the syntax of the selector and the version. */
bool ps_constraint_check(const struct ps_constraint *constraint, struct ps_error *error);

/* Compares part by part, as strcmp does: 12.10 is later than 12.9, and 12 equals 12.0. */
int ps_version_compare(const char *a, const char *b);

/* Members that start together or not at all: `count` of `member`, then `rest_count` of `rest`.
 * They never get devices of different vendors. */
struct ps_gang {
    struct ps_request member;
    struct ps_request rest;
    uint32_t count;
    uint32_t rest_count;
    uint64_t key; /* with the cluster's seed, decides a random policy's draws; see ps_gang_layout */
};

/* ---- Fleet ------------------------------------------------------------------------------- */

/* Everything that it points to must outlive the fleet. Tables may be empty. */
struct ps_fleet_spec {
    const struct ps_node_spec *nodes; /* a node's id is its index here */
    size_t node_count;
    const struct ps_constraint *constraints;
    size_t constraint_count;
    const struct ps_extra *extras;
    size_t extra_count;
    const char *const *profile_names; /* "A/B" is the smallest of these that is to be had */
    size_t profile_name_count;
};

enum ps_hardware_class { PS_SOFTWARE_SHARED, PS_HARDWARE_ISOLATED, PS_UNIFIED_MEMORY };
#define PS_HARDWARE_CLASS_COUNT 3

enum ps_strategy {
    PS_EXCLUSIVE,
    PS_UNCONFIGURED,
    PS_FRACTIONAL,
    PS_SLICED,
    PS_TIME_SLICING,
    PS_MPS,
    PS_ANY,
    PS_MIG_FIXED,
    PS_MIG,
    PS_PARTITION,
    PS_UNIFIED
};

/* The text of ps_device_spec.sharing, parsed. It points into that text. */
struct ps_sharing {
    enum ps_strategy strategy;
    const char *text;     /* all of it */
    const char *argument; /* what follows the colon: slots, a mode or a MIG layout; or NULL */
    bool time_sliced;     /* a MIG layout that ends in "/R" */
};

/* False if the text names no strategy. Its argument is checked by ps_device_spec_check. */
bool ps_sharing_parse(const char *text, struct ps_sharing *sharing);

/* With the model's default for no text. Text that names no strategy reads as PS_UNCONFIGURED. */
struct ps_sharing ps_device_sharing(const struct ps_device_spec *spec);

/* One term of a MIG layout, such as "2x1g.10gb". The profile's name has no NUL after it. */
struct ps_layout_term {
    const char *profile;
    size_t profile_length;
    int64_t count;
};

/* Reads the next term of a ps_sharing's argument, and moves `layout` on. False at the end. */
bool ps_layout_next(const char **layout, struct ps_layout_term *term);

/* Devices that behave alike are one kind. */
struct ps_kind {
    uint32_t id;
    struct ps_device_spec spec; /* sharing is never NULL here; count is over the whole fleet */
    enum ps_strategy strategy;
    enum ps_hardware_class hardware_class;
    int32_t slots;  /* of time-slicing, MPS, `any` or partitions; else 0 */
    int32_t slices; /* memory slices, under MIG; else 0 */
};

/* Nodes that no request can tell apart while they are empty are one type. */
struct ps_node_type {
    uint32_t id;
    uint32_t node_count;
    const struct ps_node_spec *spec; /* of its first node */
    uint32_t device_count;
    const uint32_t *device_kinds;
};

struct ps_fleet_size {
    uint32_t nodes, devices, kinds, types;
    uint32_t most_devices;   /* on one node */
    int32_t most_cpu_milli;  /* on one node with a limit; 0 if none has one */
    int64_t cpu_milli;       /* over the nodes with a limit */
    int64_t memory_mib;      /* likewise; unified pools are not host memory */
    int64_t mean_device_mib; /* over the devices of known memory; 0 if there is none */
};

struct ps_fleet;

struct ps_fleet *ps_fleet_new(const struct ps_fleet_spec *spec, struct ps_error *error);
void ps_fleet_free(struct ps_fleet *fleet);
const struct ps_fleet_size *ps_fleet_size(const struct ps_fleet *fleet);
const struct ps_kind *ps_fleet_kind(const struct ps_fleet *fleet, uint32_t kind);
const struct ps_node_type *ps_fleet_type(const struct ps_fleet *fleet, uint32_t type);
uint32_t ps_fleet_type_of(const struct ps_fleet *fleet, uint32_t node);

/* The share that the request blocks on each idle device of a kind, or -1 if it is barred from the
 * kind or too large for it. */
int64_t ps_fleet_share(const struct ps_fleet *fleet, uint32_t kind,
                       const struct ps_request *request);

/* The MIG profiles that the request could be given on a kind, as a bit for each place in the
 * model's table. 0 if the kind is not under MIG. */
uint32_t ps_fleet_profiles(const struct ps_fleet *fleet, uint32_t kind,
                           const struct ps_request *request);

/* The member's GPU demand wherever it lands: a memory request as its share of the mean device, a
 * profile as its share of the first kind that has it. Further parts are included. */
int64_t ps_fleet_demand(const struct ps_fleet *fleet, const struct ps_request *request);

/* The gang of `replicas` members. With `multi_node`, a member with more GPUs than any eligible
 * node has is split over nodes. `key` is left 0. */
struct ps_gang ps_fleet_gang(const struct ps_fleet *fleet, const struct ps_request *request,
                             uint32_t replicas, bool multi_node);

/* How many makes of device the gang must choose one of: the fleet's vendors, or under
 * PS_SAME_MODEL its models. 0 if it could not mix them anyway. */
uint32_t ps_gang_make_count(const struct ps_fleet *fleet, const struct ps_gang *gang);

/* The gang, kept to one of those. Its `constraint` is then a number that only the engine knows. */
struct ps_gang ps_gang_on_make(const struct ps_fleet *fleet, const struct ps_gang *gang,
                               uint32_t make);

/* ---- No fit ------------------------------------------------------------------------------ */

/* Where nodes differ, the highest value is the job's reason. */
enum ps_reason {
    PS_FITS,
    PS_SELECTOR_MISMATCH,
    PS_VENDOR_MISMATCH,
    PS_MODEL_MISMATCH,
    PS_ACCEL_VERSION_UNMET,
    PS_SHARING_NOT_CONFIGURED,
    PS_INSUFFICIENT_SYSTEM_MEMORY,
    PS_INSUFFICIENT_CAPACITY,
    PS_INSUFFICIENT_GPU_COUNT,
    PS_INSUFFICIENT_CPU,
    PS_INSUFFICIENT_HOST_MEMORY,
    PS_INSUFFICIENT_RESOURCE,
    PS_QUOTA_EXCEEDED, /* for the caller's queues; the engine never gives it */
    PS_TOPOLOGY_UNMET  /* there is room, but not within the domains that a layout requires */
};
#define PS_REASON_COUNT 13 /* of the reasons that a fleet without layouts can give */
#define PS_ALL_REASONS 14

enum ps_cause { PS_NO_CAUSE, PS_NEVER, PS_STRANDED, PS_FRAGMENTED, PS_FULL };
#define PS_CAUSE_COUNT 5

struct ps_nofit {
    enum ps_reason reason;
    enum ps_cause cause;
};

/* Would the gang fit with every node empty and open? PS_FITS, or the empty cluster's reason. */
enum ps_reason ps_fleet_check(const struct ps_fleet *fleet, const struct ps_gang *gang);

/* The same for one member on an empty node of one type. */
enum ps_reason ps_type_check(const struct ps_fleet *fleet, uint32_t type,
                             const struct ps_request *request);

/* Why free capacity is of no use to a shape. */
enum ps_waste {
    PS_WASTE_DEVICE,
    PS_WASTE_GEOMETRY,
    PS_WASTE_COUNT,
    PS_WASTE_HOST,
    PS_WASTE_CONSTRAINT
};
#define PS_WASTE_KINDS 5

/* The names used in result files; "" for PS_FITS and PS_NO_CAUSE. */
const char *ps_reason_name(enum ps_reason reason);
const char *ps_cause_name(enum ps_cause cause);
const char *ps_waste_name(enum ps_waste waste);
const char *ps_hardware_class_name(enum ps_hardware_class hardware_class);

/* ---- Workload mix ------------------------------------------------------------------------ */

struct ps_shape {
    struct ps_request request;
    uint64_t weight; /* how many members of the workload have this shape */
};

struct ps_mix;

/* Copies the shapes, which may repeat. There may be none. */
struct ps_mix *ps_mix_new(const struct ps_fleet *fleet, const struct ps_shape *shapes,
                          size_t count);
void ps_mix_free(struct ps_mix *mix);

/* How fast a request runs on a kind of device: 0 or more, in any unit. `profile` is as in a
 * ps_option. Threads call it at once, and its answers must not change. */
struct ps_speeds {
    double (*of)(const void *context, const struct ps_request *request, uint32_t kind,
                 uint32_t profile);
    const void *context;
};

/* For the policies that weigh speed. Call it before making a placer of the mix. */
void ps_mix_set_speeds(struct ps_mix *mix, struct ps_speeds speeds);

/* ---- Policies ---------------------------------------------------------------------------- */

/* A node as it is now. Unlimited CPU or memory reads as INT32_MAX. */
struct ps_node {
    const struct ps_node_type *type;
    const int32_t *device_free; /* each device's free share */
    int64_t free_share;
    int32_t free_cpu_milli;
    int32_t free_memory_mib;
    uint32_t device_count;
    uint32_t idle_devices;
    uint32_t members; /* placed here */
    bool open;
};

enum ps_device_mode { PS_IDLE, PS_HELD_WHOLE, PS_BY_BUDGET, PS_BY_SLOT, PS_BY_INSTANCE };

struct ps_device_state {
    const struct ps_kind *kind;
    enum ps_device_mode mode;
    int32_t free_share;
    int32_t free_mib; /* 0 where the memory is unknown */
    int32_t free_compute_ppm;
    uint32_t tenants;
    uint32_t slices_used; /* bit i: MIG memory slice i is taken */
    uint32_t whole_count; /* the `gpus` of a whole request that holds it; else 0 */
    bool sm_sharing;
    bool overcommitted; /* its tenants' requests or limits add up past its memory */
};

struct ps_device_state ps_node_device(const struct ps_node *node, uint32_t device);

/* The node's draw: a device is at full power once it has a tenant, a socket once a core is busy.
 * `more_cpu_milli` is counted as if it were booked too. */
int64_t ps_node_cpu_watts(const struct ps_node *node, int32_t more_cpu_milli);

/* One way to give the request one device. On-demand MIG gives an option for each legal start. */
struct ps_option {
    int32_t share; /* that it would block */
    uint16_t device;
    int8_t slot;     /* the MIG start, else -1 */
    uint8_t profile; /* index into the model's MIG table, under MIG */
};

/* A node where the request fits. Options are in order of device, then slot. */
struct ps_offer {
    const struct ps_node *node;
    const struct ps_request *request;
    const struct ps_option *options;
    uint32_t option_count;
    uint32_t pick_count; /* request->gpus; 1 for a job with no GPU that draws on a unified pool */
    /* Indices of the chosen options, each on another device. They arrive set to the fullest
     * devices and their lowest slots, and a policy may change them. */
    uint32_t *picks;
};

struct ps_candidate {
    uint32_t node;
    int32_t score;
};

struct ps_policy_setup {
    const struct ps_fleet *fleet;
    const struct ps_mix *mix;
    const struct ps_shape *shapes; /* the mix's distinct shapes, the commonest first */
    size_t shape_count;
    const char *argument; /* the text after the colon in "name:argument", or NULL */
};

/* Raised whenever a plug-in built against an older header would misread this one. */
#define PS_POLICY_ABI 1

struct ps_shortcut;

struct ps_policy {
    uint32_t abi; /* PS_POLICY_ABI */
    const char *name;
    const char *summary;

    /* Optional. Builds what `score` reads; it is shared by threads and never changed again. */
    bool (*prepare)(const struct ps_policy_setup *setup, void **state, struct ps_error *error);
    void (*release)(void *state);

    /* The highest score wins, and the earliest node among equals. The score and the picks must
     * follow from the state and the offer alone: the fast search remembers them, and asks once
     * for all the empty nodes of a type. */
    int32_t (*score)(const void *state, struct ps_offer *offer);

    /* Optional, for rules that weigh nodes against each other. Gets every node that fits, the
     * earliest first, and returns an index into them. `draw` is a fresh random number. */
    size_t (*choose)(const void *state, const struct ps_candidate *candidates, size_t count,
                     uint64_t draw);

    /* Optional. The last word on the winning node's picks. */
    void (*settle)(const void *state, struct ps_offer *offer, uint64_t draw);

    const struct ps_shortcut *shortcut; /* for built-in policies; leave it NULL */
};

/* A plug-in defines this one symbol. */
extern const struct ps_policy packsim_policy;

/* What a scheduler around the policy should know of it. */
enum ps_policy_trait {
    PS_POLICY_SPREADS = 1 << 0, /* it keeps jobs apart, so moving them together would undo it */
    PS_POLICY_RANDOM = 1 << 1,  /* its choices depend on the seed, so a plan should try several */
    PS_POLICY_WEIGHS_SPEED = 1 << 2, /* it reads what ps_mix_set_speeds was given */
    PS_POLICY_CONSECUTIVE = 1 << 3 /* a scheduler that can should pick neighbouring nodes for it */
};

/* A plug-in that has traits defines this symbol too. */
extern const uint32_t packsim_policy_traits;

uint32_t ps_policy_traits(const struct ps_policy *policy); /* of a built-in policy; else 0 */

size_t ps_policy_count(void);
const struct ps_policy *ps_policy_at(size_t index);
const struct ps_policy *ps_policy_find(const char *name); /* NULL if unknown */

/* The share that the offer's picks block together. */
int64_t ps_offer_share(const struct ps_offer *offer);

/* Sets the picks to the devices with the highest `rank`, and the lowest device and slot among
 * equals. */
void ps_offer_pick_by(struct ps_offer *offer,
                      int64_t (*rank)(const void *context, const struct ps_offer *offer,
                                      const struct ps_option *option),
                      const void *context);
void ps_offer_pick_first(struct ps_offer *offer);
void ps_offer_pick_emptiest(struct ps_offer *offer);

/* FGD's fragmentation of the offer's node in GPUs, as it is or with the picks booked. */
double ps_mix_before(const struct ps_mix *mix, const struct ps_offer *offer);
double ps_mix_after(const struct ps_mix *mix, const struct ps_offer *offer);

struct ps_placer;

struct ps_placer *ps_placer_new(const struct ps_mix *mix, const struct ps_policy *policy,
                                const char *argument, struct ps_error *error);
void ps_placer_free(struct ps_placer *placer);

/* ---- Cluster ----------------------------------------------------------------------------- */

enum ps_search { PS_SEARCH_FAST, PS_SEARCH_SCAN };

struct ps_cluster_setup {
    const struct ps_placer *placer;
    enum ps_search search;
    const uint32_t *node_order; /* node ids, the winner of ties first; NULL: by id */
    uint64_t seed;
};

/* One device held by one member, or with `device` -1 a member that holds none. */
struct ps_hold {
    uint32_t member;
    uint32_t node;
    uint32_t kind;      /* of the device, if any */
    int32_t allocated;  /* share blocked */
    int32_t requested;  /* share asked for, at most `allocated` */
    int32_t memory_mib; /* of the device that it may use; 0 where unknown */
    int16_t device;
    int8_t slot;     /* the MIG start, else -1 */
    uint8_t profile; /* index into the model's MIG table, under MIG */
    uint8_t mode;    /* enum ps_device_mode */
    uint8_t part;    /* 0 for the request itself, else 1 + the index of a further part */
    bool host_only;  /* a job with no GPU, drawing on a unified pool */
};

/* Kept up to date by every call that changes the cluster. */
struct ps_totals {
    int64_t capacity; /* shares, like the next three */
    int64_t allocated;
    int64_t requested;
    int64_t offline;    /* free on closed nodes */
    int64_t cpu_milli;  /* booked on nodes with a limit */
    int64_t memory_mib; /* likewise */
    int64_t gpu_watts;
    int64_t cpu_watts; /* of nodes with a CPU limit */
    int64_t tenants;   /* holds on devices */
    int64_t busy_devices;
    int64_t overcommitted_devices;
};

/* Effort, counted rather than timed. It is the same on every machine. */
struct ps_work {
    uint64_t decisions;   /* searches for one member's node */
    uint64_t node_checks; /* of one request against one node */
    uint64_t scores;      /* calls of the policy */
    uint64_t index_steps; /* entries of the fast search visited or updated */
};

enum ps_status {
    PS_PLACED,
    PS_NO_FIT,
    PS_ILLEGAL_CHOICE /* the policy chose what it was not offered; nothing was booked */
};

struct ps_cluster;
struct ps_booking; /* belongs to its cluster, and is freed with it */

struct ps_cluster *ps_cluster_new(const struct ps_cluster_setup *setup);
void ps_cluster_free(struct ps_cluster *cluster);
const struct ps_totals *ps_cluster_totals(const struct ps_cluster *cluster);
const struct ps_work *ps_cluster_work(const struct ps_cluster *cluster);
const struct ps_node *ps_cluster_node(const struct ps_cluster *cluster, uint32_t node);

/* Books the whole gang or nothing. `nofit` may be NULL, which saves working out why. */
enum ps_status ps_place(struct ps_cluster *cluster, const struct ps_gang *gang,
                        struct ps_booking **booking, struct ps_nofit *nofit);

/* Some nodes by id, in any order; or with `excluded`, all the others. */
struct ps_node_set {
    const uint32_t *nodes;
    size_t count;
    bool excluded;
};

/* As ps_place, were every node outside the set closed. Its cost grows with `count`. */
enum ps_status ps_place_within(struct ps_cluster *cluster, const struct ps_gang *gang,
                               const struct ps_node_set *set, struct ps_booking **booking);

/* Books one member on the given node, even a closed one; the policy picks the devices. */
enum ps_status ps_place_on(struct ps_cluster *cluster, const struct ps_request *request,
                           uint32_t node, struct ps_booking **booking);

/* Books the whole gang or nothing, member i on nodes[i], as ps_place_on would. */
enum ps_status ps_place_each(struct ps_cluster *cluster, const struct ps_gang *gang,
                             const uint32_t *nodes, struct ps_booking **booking);

enum { PS_DEVICE_ANY = -1, PS_DEVICE_GONE = -2 /* one that the node no longer has */ };

struct ps_site {
    int16_t device;
    int8_t start; /* of a MIG instance, else -1 */
};

/* A member that is already running. */
struct ps_running {
    struct ps_request request;
    uint32_t node;
    const struct ps_site *sites; /* one for each of its devices, further parts' last; or fewer */
    size_t site_count;
};

enum ps_excess {
    PS_EXCESS_CPU = 1 << 0,
    PS_EXCESS_HOST_MEMORY = 1 << 1,
    PS_EXCESS_RULE = 1 << 2,         /* of its ps_extra: a named resource, or a cap */
    PS_EXCESS_DEVICES = 1 << 3,      /* it has fewer holds on devices than it asks for */
    PS_EXCESS_DEVICE_SHARE = 1 << 4, /* a device's budget is overdrawn */
    PS_EXCESS_OTHER_DEVICE = 1 << 5  /* a site could not be had */
};
#define PS_EXCESS_KINDS 6

/* Books the member whether or not it fits, and sets the bits of `excess` for what did not. With no
 * sites, one that fits is booked as by ps_place_on. What it lacks is set aside for it as soon as
 * others free it, and counts in the totals from then on. It never gives PS_NO_FIT. Book a
 * node's running members before any other, or ps_place_copy and ps_restore may refuse those. */
enum ps_status ps_place_running(struct ps_cluster *cluster, const struct ps_running *running,
                                struct ps_booking **booking, unsigned *excess);

/* Books exactly what `original` holds, which may be in another cluster of the same fleet.
 * NULL if some of it is not free here. Closed nodes are no obstacle. */
struct ps_booking *ps_place_copy(struct ps_cluster *cluster, const struct ps_booking *original);

void ps_release(struct ps_cluster *cluster, struct ps_booking *booking);

/* For a job that will never leave: discards the record, and keeps what it holds booked. */
void ps_keep(struct ps_cluster *cluster, struct ps_booking *booking);

/* For asking "what if it were gone": frees what the booking holds but keeps the record, which
 * ps_restore books again exactly (false if the room has been taken) or ps_release discards. */
void ps_lift(struct ps_cluster *cluster, struct ps_booking *booking);
bool ps_restore(struct ps_cluster *cluster, struct ps_booking *booking);

/* A hint that the booking will soon be released, so that its node's state is prefetched. */
void ps_prefetch(const struct ps_cluster *cluster, const struct ps_booking *booking);

/* In order of member. Valid until the booking is released. */
const struct ps_hold *ps_booking_holds(const struct ps_booking *booking, size_t *count);

/* What the member with this number asked for. Valid until the booking is released. */
const struct ps_request *ps_booking_member(const struct ps_booking *booking, uint32_t member);

/* "whole_gpu", "mig_2g_20gb", ...; "" for a hold with no device. It lives as long as the fleet. */
const char *ps_sharing_class(const struct ps_fleet *fleet, const struct ps_hold *hold);

/* A closed node keeps its bookings and takes no more. All nodes begin open. */
void ps_set_open(struct ps_cluster *cluster, uint32_t node, bool open);

/* PS_FITS, or the first check that stops one member on this node. */
enum ps_reason ps_node_check(const struct ps_cluster *cluster, uint32_t node,
                             const struct ps_request *request);

/* False only if the node takes neither this request nor one that differs from it by more CPU,
 * memory, fraction, GPU memory or compute. It lets a queue rule out many waiting jobs at once. */
bool ps_node_may_fit(const struct ps_cluster *cluster, uint32_t node,
                     const struct ps_request *least);

/* What is quick to tell of ps_node_may_fit as `amount` varies in a fraction or memory request that
 * needs no CPU, host memory or compute. It passes up to `fits`, and never from `fails` on. */
struct ps_amounts {
    int64_t fits, fails;
};
struct ps_amounts ps_node_amounts(const struct ps_cluster *cluster, uint32_t node,
                                  const struct ps_request *request);

/* Does any node pass ps_node_may_fit? `node` becomes one that does; which depends on the search. */
bool ps_cluster_may_fit(struct ps_cluster *cluster, const struct ps_request *least, uint32_t *node);

/* How many such members the node would take now, one after another on the fullest devices; at
 * most `limit`. */
uint32_t ps_node_room(const struct ps_cluster *cluster, uint32_t node,
                      const struct ps_request *request, uint32_t limit);

/* Adds the node's free share that a GPU request could not use to `waste`, by enum ps_waste. A
 * closed node adds nothing. */
void ps_node_waste(const struct ps_cluster *cluster, uint32_t node,
                   const struct ps_request *request, int64_t waste[PS_WASTE_KINDS]);

/* Recounts the totals from the nodes, and ends the process if they disagree. It is for tests. */
void ps_cluster_verify(const struct ps_cluster *cluster);

/* The sum over open nodes of FGD's fragmentation, in GPUs, under the placer's mix. */
double ps_cluster_fgd_fragmentation(const struct ps_cluster *cluster);

/* ---- Policies that see time --------------------------------------------------------------- */

#define PS_UNKNOWN_MS INT64_C(-1) /* the scheduler has no estimate */
#define PS_ENDLESS_MS INT64_MAX   /* it never leaves, as in a fill */

/* What a scheduler knows of a job. Its text lasts for the call that it is passed to. */
struct ps_job {
    uint32_t id;      /* its place in the order of arrival; UINT32_MAX if it has none yet */
    uint32_t members; /* that start together */
    int32_t priority;
    const char *name, *queue; /* or NULL */
    int64_t arrival_ms;
    int64_t duration_ms; /* the estimate of what is left; or PS_UNKNOWN_MS, or PS_ENDLESS_MS */
};

/* One hold on a node. A member's CPU and host memory go with its first. */
struct ps_tenant {
    int64_t start_ms;
    int64_t end_ms; /* expected, so perhaps past; or PS_UNKNOWN_MS, or PS_ENDLESS_MS */
    uint32_t job;
    int32_t share; /* blocked */
    int32_t cpu_milli, memory_mib;
    int16_t device; /* -1 for none */
    int8_t slot;    /* the MIG start, else -1 */
};

/* When a policy is called, and about which job. */
struct ps_moment {
    int64_t now_ms;
    const struct ps_job *job;
    const struct ps_cluster *cluster; /* in a what-if of the scheduler's, it may be another one */
};

#define PS_TIMED_POLICY_ABI 1001

/* Pass `&timed.policy` wherever a policy is taken. A scheduler may try a job many times and never
 * start it there, so learn from `started` and `left`, and not from decisions. */
struct ps_timed_policy {
    /* Its `abi` is PS_TIMED_POLICY_ABI, and its `score`, `choose` and `settle` are NULL. */
    struct ps_policy policy;

    /* Optional. Makes the state of one run, which one thread uses, from what `prepare` built.
     * Without it, the functions below get the prepared state, and may not change it. */
    bool (*begin)(const void *prepared, const struct ps_cluster *cluster, void **state,
                  struct ps_error *error);
    void (*end)(void *state);

    /* Optional. Comes before the scores for one member, to work out what they have in common. */
    void (*deciding)(void *state, const struct ps_moment *moment, const struct ps_request *member);

    /* As a ps_policy's, but never remembered. The fast search asks once for all the empty nodes of
     * a type, and in no set order. */
    int32_t (*score)(const void *state, const struct ps_moment *moment, struct ps_offer *offer);

    /* In place of `score`. Gets an offer from every node that fits, the earliest first; sets
     * `chosen` to the index of one, and may change its picks. False is a failure of the policy. */
    bool (*decide)(void *state, const struct ps_moment *moment, struct ps_offer *offers,
                   size_t count, size_t *chosen, struct ps_error *error);

    /* Optional. A job has started, or is about to leave. An elastic job does so in parts, and one
     * that moves leaves and starts again. `finished` is false for an eviction. */
    void (*started)(void *state, const struct ps_moment *moment, const struct ps_booking *booking);
    void (*left)(void *state, const struct ps_moment *moment, const struct ps_booking *booking,
                 bool finished);
};

/* A plug-in that sees time defines this symbol in place of packsim_policy. */
extern const struct ps_timed_policy packsim_timed_policy;

bool ps_policy_sees_time(const struct ps_policy *policy);

/* The id of a node of this cluster, such as an offer's. */
uint32_t ps_node_id(const struct ps_cluster *cluster, const struct ps_node *node);

/* In no set order, until the cluster next changes. None are kept unless its policy sees time. */
const struct ps_tenant *ps_node_tenants(const struct ps_cluster *cluster,
                                        const struct ps_node *node, size_t *count);

/* The next four are for whoever runs such a policy, and do nothing under any other. */

/* Sets the clock, and the job that placements are for from now on. At first it is 0, with a job of
 * unknown duration. The job's text must last until the next such call. */
void ps_set_moment(struct ps_cluster *cluster, int64_t now_ms, const struct ps_job *job);

/* The moment's job has started on the booking, which is not lifted; or is about to leave it. */
void ps_job_started(struct ps_cluster *cluster, struct ps_booking *booking);
void ps_job_leaving(struct ps_cluster *cluster, const struct ps_booking *booking, bool finished);

/* Makes a new cluster for what-ifs share the moment and the policy's state of another one of the
 * same placer, which must outlive it. */
void ps_cluster_follow(struct ps_cluster *what_if, struct ps_cluster *cluster);

/* Why its `begin` or `decide` failed, or NULL. From then on it gives PS_ILLEGAL_CHOICE. */
const char *ps_policy_failure(const struct ps_cluster *cluster);

/* ---- Pods -------------------------------------------------------------------------------- */

/* Kubernetes' rules, under which every member is a pod. They are checked last, and a node that
 * fails only these gives PS_INSUFFICIENT_RESOURCE.
 *
 * The rules between pods, from PS_HOST_PORT on, bind where the engine chooses the node, and count
 * in ps_node_check and ps_node_room. As in Kubernetes they never dislodge a pod, so ps_place_on,
 * ps_place_copy and ps_restore pass over them; ask ps_booking_rule where that is a new start. */
enum ps_rule {
    PS_NO_RULE,
    PS_POD_CAP,
    PS_HOST_PORT,
    PS_POD_AFFINITY,
    PS_POD_ANTI_AFFINITY,
    PS_TOPOLOGY_SPREAD
};
#define PS_RULE_COUNT 6

enum ps_term_flag {
    PS_TERM_PREFERRED = 1 << 0,     /* it only scores nodes */
    PS_TERM_FOR_OTHERS = 1 << 1,    /* with that: a required affinity, as it draws the set's pods */
    PS_TERM_ANY_SELECTOR = 1 << 2,  /* spread: nodeAffinityPolicy is Ignore */
    PS_TERM_HONORS_TAINTS = 1 << 3, /* spread: nodeTaintsPolicy is Honor */
    PS_TERM_KEY_OPTIONAL = 1 << 4   /* preferred spread: a node without the key is still scored */
};

/* A rule about the pods of one set. The caller matches labels, and numbers the sets from 0. All of
 * a pod's required affinities name one set: the pods that match every one of them. */
struct ps_term {
    const char *topology_key; /* the label whose values are the domains; NULL: each node is one */
    uint32_t set;
    uint16_t rule;  /* enum ps_rule */
    uint16_t flags; /* enum ps_term_flag */
    int32_t weight; /* of a preferred affinity or anti-affinity; for spread, maxSkew */
    int32_t min_domains;
};

struct ps_preference {
    const char *selector; /* of nodes, as in a constraint */
    int64_t weight;
};

/* What only kube-scheduler's scores read of a pod. */
struct ps_pod_scoring {
    const struct ps_resource *requests; /* by their own names; CPU and memory are not read */
    size_t request_count;
    int64_t unstated_cpu_milli, unstated_memory_bytes; /* added for containers with no request */
    /* What pod-level requests add to the containers'. NodeResourcesFit leaves it out while it
     * scores this pod, and counts it once the pod is placed. */
    int64_t pod_level_cpu_milli, pod_level_memory_bytes;
    const struct ps_preference *preferences;
    size_t preference_count;
    const char *const *images; /* of each container, with a tag */
    size_t image_count;
};

struct ps_pod {
    const uint32_t *sets; /* those that it is in, each once */
    size_t set_count;
    const struct ps_term *terms;
    size_t term_count;
    const char *selector,
        *tolerations;     /* as in a constraint; they say over which nodes to spread */
    int64_t memory_bytes; /* counts in place of a request's memory_mib that it rounds up to */
    const struct ps_pod_scoring *scoring; /* or NULL */
    size_t profile;                       /* index into ps_pod_spec.profiles */
};

struct ps_image {
    const char *name;
    int64_t bytes;
};

struct ps_pod_node {
    int32_t max_pods;                      /* or PS_UNLIMITED */
    int32_t spare_bytes;                   /* of memory, beyond the node's whole MiB */
    const struct ps_resource *allocatable; /* by their own names, for scores; or NULL */
    size_t allocatable_count;
    const struct ps_image *images;
    size_t image_count;
};

enum ps_score_plugin {
    PS_SCORE_FIT,
    PS_SCORE_BALANCE,
    PS_SCORE_TAINTS,
    PS_SCORE_NODE_AFFINITY,
    PS_SCORE_SPREAD,
    PS_SCORE_POD_AFFINITY,
    PS_SCORE_IMAGES
};
#define PS_SCORE_PLUGINS 7
#define PS_MAX_SCORED_RESOURCES 32

enum ps_fit_strategy { PS_LEAST_ALLOCATED, PS_MOST_ALLOCATED, PS_CAPACITY_RATIO };

struct ps_scored_resource {
    const char *name; /* "cpu", "memory" or any other */
    int32_t weight;
    bool is_gpu; /* where the pod or the node lists no resources, its devices are counted */
};

struct ps_scored_resources {
    struct ps_scored_resource items[PS_MAX_SCORED_RESOURCES];
    size_t count;
};

/* A profile of kube-scheduler. */
struct ps_score_profile {
    int32_t weights[PS_SCORE_PLUGINS]; /* 0 turns a plug-in off */
    enum ps_fit_strategy strategy;
    uint8_t
        ratio_scores[101]; /* under PS_CAPACITY_RATIO: from 0 to 100, by the percentage in use */
    struct ps_scored_resources fit, balance;
    int32_t hard_affinity_weight;
    bool ignores_others_preferences; /* for a pod that has none of its own about pods */
};

/* Every field is optional. All but the first two arrays must outlive the fleet. */
struct ps_pod_spec {
    const struct ps_pod_node *nodes;  /* one for each node */
    const struct ps_pod *const *pods; /* one for each extra; any may be NULL, and the first is */
    const struct ps_score_profile *profiles; /* if there are any, kube-default scores by them */
    size_t profile_count;
    /* One for each constraint, read only during the call: no request with it asks for a GPU. It
     * keeps placing fast where thousands of such pods each name a node, as a DaemonSet's do. */
    const bool *asks_no_gpu;
};

struct ps_fleet *ps_fleet_new_for_pods(const struct ps_fleet_spec *spec,
                                       const struct ps_pod_spec *pods, struct ps_error *error);

/* Does a constraint's selector hold of something with this name and these labels? */
bool ps_selector_holds(const char *selector, const char *name, const char *labels);

/* Do a constraint's tolerations cover each of these taints that bars pods? */
bool ps_taints_tolerated(const char *taints, const char *tolerations);

/* Can a rule between pods keep such a member off a node? */
bool ps_fleet_rules_bind(const struct ps_fleet *fleet, const struct ps_request *request);

/* By such a rule, can it matter to the `other` member where the `placed` one is? */
bool ps_fleet_bears_on(const struct ps_fleet *fleet, const struct ps_request *placed,
                       const struct ps_request *other);

/* Can such a member's start, or its stop, let another onto a node other than its own? */
bool ps_fleet_start_unblocks(const struct ps_fleet *fleet, const struct ps_request *request);
bool ps_fleet_stop_unblocks(const struct ps_fleet *fleet, const struct ps_request *request);

/* An absent node is no domain to spread over. All nodes begin present. */
void ps_set_present(struct ps_cluster *cluster, uint32_t node, bool present);

/* The first rule that keeps one member off this node, whatever else may. */
enum ps_rule ps_node_rule(const struct ps_cluster *cluster, uint32_t node,
                          const struct ps_request *request);

/* The first rule between pods that the booking, which is not lifted, would break were it made now.
 */
enum ps_rule ps_booking_rule(struct ps_cluster *cluster, const struct ps_booking *booking);

/* ---- Topology, and gangs of unlike members ------------------------------------------------ */

#define PS_NO_DOMAIN UINT32_MAX

/* Which of the domains that hold a gang it gets. */
enum ps_domain_rule {
    PS_TIGHTEST_DOMAIN, /* the one with room for the fewest members */
    /* From the outermost level in, the one of whose free GPUs, CPU or memory the gang is the
     * largest share. */
    PS_DOMAIN_AS_KAI
};

/* Levels count from 1, the outermost; 0 is the whole fleet. Members that prefer a level get one
 * domain of it if they can, else one of the next level out, over as few domains as they can. */
struct ps_locality {
    uint32_t within, prefer;
};

struct ps_row {
    struct ps_gang gang; /* its `key` is not read */
    struct ps_locality locality;
    /* If not 0, `locality` binds each run of this many members, not all of them together; but a
     * preference for a level outside `within` is still for all of them. */
    uint32_t segment;
};

/* How a gang's members must lie, and what other members start with them. */
struct ps_layout {
    /* The first stands for the gang that names the layout, and its own `gang` is not read. Members
     * are numbered through the rows. */
    const struct ps_row *rows;
    size_t row_count;
    struct ps_locality locality; /* of all the rows together */
};

struct ps_topology {
    uint32_t level_count;
    /* [node][level - 1]. Each level numbers its domains from 0, and a domain lies in one domain of
     * the level before. A node with PS_NO_DOMAIN has it at every level, and takes no member whose
     * locality names one. Between equal domains, the lower number wins. */
    const uint32_t *domains;
    enum ps_domain_rule rule;
    const struct ps_layout *layouts; /* they must outlive the fleet; entry 0 is not read */
    size_t layout_count;
};

/* Call it at most once, before making a cluster. ps_place, ps_place_within and ps_fleet_check then
 * take a gang with the further rows and the localities of its layout; ps_place_each with the rows.
 */
void ps_fleet_set_topology(struct ps_fleet *fleet, const struct ps_topology *topology);

/* In such a fleet, the upper half of a gang's key is the number of its layout; 0 is none. */
#define PS_LAYOUT_KEY(layout) ((uint64_t)(layout) << 32)

/* NULL if the gang has none. */
const struct ps_layout *ps_gang_layout(const struct ps_fleet *fleet, const struct ps_gang *gang);

/* Would ps_place find the gang a place now, were its layout this one? The fleet must have been
 * given a topology. Nothing stays booked. */
bool ps_layout_fits(struct ps_cluster *cluster, const struct ps_gang *gang,
                    const struct ps_layout *layout);

/* As ps_fleet_check, and quicker for many gangs with layouts. */
enum ps_reason ps_cluster_check(struct ps_cluster *cluster, const struct ps_gang *gang);

/* To fit unlike members is bin packing, so the search for an arrangement has a limit. This counts
 * the times that it was reached, when a gang that had a place may have been refused. */
uint64_t ps_cluster_searches_cut(const struct ps_cluster *cluster);

/* For an elastic job: places further members of a row that is running on `beside`. They keep to
 * its make, and to its domain at the levels that the gang's layout requires of all its rows and of
 * the first; they come as near to it as the layout prefers. Further rows are not placed. */
enum ps_status ps_place_beside(struct ps_cluster *cluster, const struct ps_gang *gang,
                               const struct ps_booking *beside, struct ps_booking **booking);

/* The same within a set of nodes. With no `beside` it is ps_place_within. */
enum ps_status ps_place_beside_within(struct ps_cluster *cluster, const struct ps_gang *gang,
                                      const struct ps_booking *beside,
                                      const struct ps_node_set *set, struct ps_booking **booking);

/* These move members between bookings and change nothing in the cluster. Both bookings are lifted
 * or neither is, and neither was made by ps_place_running. */

/* Leaves the booking its first `members`, and returns the others, numbered from 0. A booking of
 * several rows is split only where a row begins, and from the last row back. */
struct ps_booking *ps_booking_split(struct ps_cluster *cluster, struct ps_booking *booking,
                                    uint32_t members);

/* Returns one booking in place of two whose members all ask for the same. */
struct ps_booking *ps_booking_join(struct ps_cluster *cluster, struct ps_booking *booking,
                                   struct ps_booking *more);

#ifdef __cplusplus
}
#endif

#endif
