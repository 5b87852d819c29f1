#include "replay/queues/slurm/accounts/site.h"

#include "model/slurm/submitters.h"

static bool has_partition_labels(const struct cluster *cluster)
{
    for (size_t node = 0; node < cluster->count; node++)
        if (node_has_label(&cluster->nodes[node], SLURM_PARTITION_LABEL))
            return true;
    return false;
}

static uint32_t partition_named(struct site *site, struct slurm_partition spec)
{
    uint32_t id = keys_add_text(&site->partition_names, spec.name);
    if (id < site->partition_count)
        return id;
    const struct cluster *cluster = run_inputs(site->run)->cluster;
    uint32_t count = (uint32_t)cluster->count, words = bitmap_words(count);
    bool binds = *spec.name && has_partition_labels(cluster);
    const char *label = arena_format(&site->arena, SLURM_PARTITION_LABEL "%s", spec.name);
    uint64_t *nodes = arena_allocate(&site->arena, words, sizeof *nodes);
    for (uint32_t node = 0; node < count; node++)
        bitmap_put(nodes, node, !binds || label_value(cluster->nodes[node].labels, label));
    APPEND(site->partitions, site->partition_count, site->partition_capacity,
           (struct site_partition){spec, nodes});
    return id;
}

static uint32_t qos_named(struct site *site, struct slurm_qos spec)
{
    uint32_t id = keys_add_text(&site->qos_names, spec.name);
    if (id == site->qos_count)
        APPEND(site->qos, site->qos_count, site->qos_capacity, spec);
    return id;
}

static void name_association(struct buffer *name, const char *account, const char *user,
                             const char *partition)
{
    buffer_clear(name);
    buffer_format(name, "%s\n%s%s\n%s", account, user ? "=" : "", user ? user : "",
                  partition ? partition : "");
}

static uint32_t association_named(struct site *site, struct slurm_association spec)
{
    SCOPED(buffer) name = {0};
    name_association(&name, spec.account, spec.user, spec.partition);
    uint32_t id = keys_add_text(&site->association_names, name.text);
    if (id == site->association_count)
        APPEND(site->associations, site->association_count, site->association_capacity, spec);
    return id;
}

static uint32_t child_named(struct site *site, uint32_t parent, const char *account,
                            const char *user)
{
    return association_named(site, (struct slurm_association){.account = account,
                                                              .user = user,
                                                              .parent = parent,
                                                              .shares = 1,
                                                              .default_qos = SLURM_NONE});
}

/* For a trace with users but no accounts: the first account that the user is in. */
static const char *account_of(const struct site *site, const struct submitter *submitter)
{
    for (size_t i = 0; !*submitter->account && i < site->config.association_count; i++)
        if (same_text(site->associations[i].user, submitter->user))
            return site->associations[i].account;
    return submitter->account;
}

static void add_profile(struct site *site, const struct submitter *submitter, const char *partition,
                        bool has_more)
{
    const char *account = account_of(site, submitter), *user = submitter->user;
    struct profile profile = {
        .partition = partition_named(site, slurm_default_partition(partition)),
        .qos = qos_named(site, slurm_default_qos(*submitter->qos ? submitter->qos : "normal")),
        .account = child_named(site, 0, account, NULL),
        .user = *user ? keys_add_text(&site->users, user) : SLURM_NONE,
        .has_more = has_more};
    SCOPED(buffer) name = {0};
    name_association(&name, account, user, partition);
    profile.association = keys_find_text(&site->association_names, name.text);
    if (profile.association == KEY_NONE)
        profile.association = child_named(site, profile.account, account, user);
    APPEND(site->profiles, site->profile_count, site->profile_capacity, profile);
}

static void add_profiles(struct site *site, const struct workload *workload, uint32_t number)
{
    struct submitter submitter = submitter_at(workload, number);
    site->first_profiles[number] = (uint32_t)site->profile_count;
    for (const char *at = submitter.partitions;; at++) {
        size_t length = strcspn(at, ",");
        add_profile(site, &submitter, arena_text_n(&site->arena, at, length), at[length] != '\0');
        at += length;
        if (!*at)
            return;
    }
}

void site_init(struct site *site, struct run *run)
{
    const struct slurm_config *given = run_settings(run)->rules.slurm;
    *site = (struct site){.run = run, .config = given ? *given : slurm_default_config()};
    const struct slurm_config *config = &site->config;
    for (size_t i = 0; i < config->partition_count; i++)
        partition_named(site, config->partitions[i]);
    for (size_t i = 0; i < config->qos_count; i++)
        qos_named(site, config->qos[i]);
    for (size_t i = 0; i < config->association_count; i++)
        association_named(site, config->associations[i]);
    ensure(site->qos_count == config->qos_count &&
           site->association_count == config->association_count);
    if (!site->association_count)
        child_named(site, SLURM_NONE, "root", NULL);

    const struct workload *workload = run_inputs(run)->workload;
    size_t submitters = MAX(workload->submitters.count, 1);
    site->first_profiles = arena_allocate(&site->arena, submitters, sizeof *site->first_profiles);
    memset(site->first_profiles, 0xff, submitters * sizeof *site->first_profiles);
    for (size_t i = 0; i < workload->count; i++) {
        uint32_t number = job_detail(workload, &workload->jobs[i])->submitter;
        if (site->first_profiles[number] == SLURM_NONE)
            add_profiles(site, workload, number);
    }
}

void site_release(struct site *site)
{
    FREE_ALL(site->partitions, site->qos, site->associations, site->profiles);
    keys_release(&site->partition_names);
    keys_release(&site->qos_names);
    keys_release(&site->association_names);
    keys_release(&site->users);
    arena_release(&site->arena);
}

void site_qos_order(const struct site *site, uint32_t profile, uint32_t order[2])
{
    slurm_qos_order(site->qos, site->profiles[profile].qos, site_partition(site, profile)->qos,
                    order);
}
