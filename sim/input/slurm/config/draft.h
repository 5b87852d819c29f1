/* A site's settings as text. The files and then the overrides fill a draft, so that only the
 * values that stand at the end are interpreted, and remarked on. */
#pragma once

#include "base/containers/keys.h"
#include "input/slurm/config/site.h"

struct slurm_key;

struct setting {
    const struct slurm_key *key;
    const char *value;
    struct origin origin;
    const char *override; /* the name of the option that gave it; NULL for a file */
    struct setting *next;
};

/* The cluster, or one partition, QOS or association. A zeroed one is empty. */
struct draft_entry {
    const char *name;             /* of an association: its account */
    const char *user, *partition; /* of an association, or NULL */
    const char *parent;           /* an account's, if a file tells */
    struct setting *first;
    struct origin origin;
    bool has_usage;
};

struct entries {
    struct draft_entry *items;
    size_t count, capacity;
    struct keys index;
};

struct node_set {
    const char *name, *nodes, *feature;
    struct origin origin;
};

struct draft {
    const struct site_request *request;
    struct draft_entry cluster, parameters; /* the second has the items of SchedulerParameters */
    struct entries partitions, qos, associations;
    struct keys user_partitions; /* those that associations name */

    struct keys node_names;
    struct site_node *nodes;
    size_t node_count, node_capacity;
    size_t listed; /* hosts, each time that one is named */
    struct node_set *node_sets;
    size_t node_set_count, node_set_capacity;

    bool has_partitions, has_tree;
    uint64_t included_digest;
    struct notices notices;
    struct arena arena;
};

void draft_release(struct draft *draft);

/* The entry of that name, made if need be. NULL, with the error, past the limit. */
struct draft_entry *draft_partition(struct draft *draft, const char *name, struct origin origin,
                                    struct error *err);
struct draft_entry *draft_qos(struct draft *draft, const char *name, struct origin origin,
                              struct error *err);
/* Of `like`, only the name, the user, the partition and the origin count. */
struct draft_entry *draft_association(struct draft *draft, struct draft_entry like,
                                      struct error *err);
uint32_t association_number(const struct draft *draft, struct draft_entry like); /* or KEY_NONE */

/* Copies the setting. It replaces an earlier one, but a list of limits on TRES amends it. */
void entry_set(struct draft *draft, struct draft_entry *entry, struct setting setting);
const struct setting *entry_get(const struct draft_entry *entry,
                                const char *key);                         /* the last, or NULL */
const char *entry_text(const struct draft_entry *entry, const char *key); /* or NULL */
void entry_drop(struct draft_entry *entry, const char *key);

/* Adds the hosts of a list to `names`, and bounds the work that ranges can ask for. */
bool draft_expand(struct draft *draft, const char *list, struct origin origin, struct keys *names,
                  struct error *err);
struct site_node *draft_node(struct draft *draft, const char *name); /* made if need be */

/* conf_file.c. With `partitions_only`, the cluster's settings are passed over. */
bool read_conf_file(struct draft *draft, const char *path, bool partitions_only, struct error *err);

/* account_tables.c: those of assoc=, qos= and shares= that are given. */
bool read_account_tables(struct draft *draft, struct error *err);

/* overrides.c. The cluster's come before the tables are read, since ClusterName chooses rows. */
bool override_cluster(struct draft *draft, struct error *err);
bool override_entries(struct draft *draft, struct error *err);
