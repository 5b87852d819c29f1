/* What Slurm settles when a job is submitted: its partitions, its QOS and its time limit. */
#include "system/slurm/parts.h"

#include "input/slurm/gres.h"
#include "model/slurm/submitters.h"
#include "system/common/jobs.h"
#include "system/slurm/time_limits.h"

/* What holds for all jobs of one submitter and queue. */
struct terms {
    uint32_t submitter;
    struct time_limits time;
    const struct remark *remarks[5];
    size_t remark_count;
};

struct settling {
    const struct slurm_site *site;
    const struct cluster *cluster;
    struct workload *workload;
    struct keys with_nodes;                    /* the partitions that have any */
    struct keys partitions, qos, associations; /* numbered as in the site */
    struct keys users;
    struct user_accounts {
        const char *first;
        bool has_more;
    } * accounts; /* of each user */
    struct buffer default_partitions, key;
    bool has_default;
    bool shares_on_some; /* of the GPU nodes, some have shards or MPS and some have neither */

    struct keys term_keys, bindings, detail_keys;
    struct terms *terms;
    size_t term_count, term_capacity;
    uint32_t *bound, *details; /* what each of `bindings` and `detail_keys` came to */
    size_t bound_count, bound_capacity, detail_count, detail_capacity;
    uint8_t *detail_users; /* how many jobs share each detail, up to 2 */
};

static const struct remark to_default_partition = {
    "Assumption", "no partition is named, so it is the default one", PS_FITS};
static const struct remark to_any_partition = {
    "Assumption", "no partition is named and none is the default, so any may serve", PS_FITS};
static const struct remark unbound = {
    "PartitionsNotBinding",
    "a partition is named, but no node is in any, so every node may serve; give partitions=",
    PS_FITS};
static const struct remark no_nodes = {
    "PartitionWithoutNodes",
    "the partition has none of these nodes, so the job cannot start on them; a scenario's assume "
    "can set another",
    PS_FITS};
static const struct remark unknown_qos = {
    "Assumption", "qos= does not list the QOS, so it has no priority and no limit", PS_FITS};
static const struct remark unknown_association = {
    "Assumption",
    "the files list no such user in the account, so it has one share and no limit of its own",
    PS_FITS};
static const struct remark no_account = {
    "Assumption", "no account is named, so no account's share or limit applies", PS_FITS};
static const struct remark first_account = {
    "Assumption", "no account is named, so it is the first of the user's several", PS_FITS};
static const struct remark shares_anywhere = {
    "NotModelled",
    "Slurm keeps shards and MPS to the nodes that have them, but here the job may also take a GPU "
    "or a MIG instance on any other node of its partition",
    PS_FITS};

static const char *association_key(struct buffer *key, const char *account, const char *user,
                                   const char *partition)
{
    buffer_clear(key);
    buffer_format(key, "%s\n%s\n%s", account, user ? user : "", partition ? partition : "");
    return key->text;
}

static void index_site(struct settling *settling)
{
    const struct slurm_config *config = &settling->site->config;
    for (size_t i = 0; i < config->qos_count; i++)
        keys_add_text(&settling->qos, config->qos[i].name);
    settling->accounts = allocate(config->association_count + 1, sizeof *settling->accounts);
    for (size_t i = 0; i < config->association_count; i++) {
        const struct slurm_association *one = &config->associations[i];
        keys_add_text(&settling->associations,
                      association_key(&settling->key, one->account, one->user, one->partition));
        if (!one->user)
            continue;
        struct user_accounts *accounts =
            &settling->accounts[keys_add_text(&settling->users, one->user)];
        accounts->first = accounts->first ? accounts->first : one->account;
        accounts->has_more |= !same_text(accounts->first, one->account);
    }
}

static void index_partitions(struct settling *settling)
{
    const struct slurm_site *site = settling->site;
    struct buffer *defaults = &settling->default_partitions;
    partitions_of_cluster(settling->cluster, &settling->with_nodes);
    for (size_t i = 0; i < site->config.partition_count; i++) {
        keys_add_text(&settling->partitions, site->config.partitions[i].name);
        if (site->partitions[i].is_default) {
            buffer_clear(defaults);
            buffer_add(defaults, site->config.partitions[i].name);
            settling->has_default = true;
        }
    }
    for (size_t i = 0; !settling->has_default && i < settling->with_nodes.count; i++)
        buffer_format(defaults, "%s%s", i ? "," : "", settling->with_nodes.items[i]);
}

static bool has_shares_on_some(const struct cluster *cluster)
{
    bool with = false, without = false;
    for (const struct ps_node_spec *node = cluster->nodes;
         node && node < cluster->nodes + cluster->count; node++) {
        bool has = node_has_label(node, SHARDS_LABEL) || node_has_label(node, MPS_LABEL);
        with |= has;
        without |= !has && node_gpus(node);
    }
    return with && without;
}

static void add_remark(struct terms *terms, const struct remark *remark)
{
    ensure(terms->remark_count < COUNT_OF(terms->remarks));
    terms->remarks[terms->remark_count++] = remark;
}

/* A table's `queue` is the partition where it names one. */
static const char *choose_partitions(struct settling *settling, const char *named,
                                     const char *queue, struct terms *terms)
{
    const struct keys *with_nodes = &settling->with_nodes;
    if (!*named && (keys_find_text(with_nodes, queue) != KEY_NONE ||
                    keys_find_text(&settling->partitions, queue) != KEY_NONE))
        named = queue;
    if (!*named) {
        named = buffer_text(&settling->default_partitions);
        if (with_nodes->count > 1)
            add_remark(terms, settling->has_default ? &to_default_partition : &to_any_partition);
    }
    bool served = false;
    SCOPED(buffer) name = {0};
    for (const char *rest = named; next_item(&rest, &name);)
        served |= keys_find_text(with_nodes, name.text) != KEY_NONE;
    if (*named && !served && settling->cluster->count)
        add_remark(terms, with_nodes->count ? &no_nodes : &unbound);
    return named;
}

/* The user's for the partition, the user's, the account's or the root, whichever there is. */
static uint32_t find_association(struct settling *settling, const struct submitter *who,
                                 const char *partition, struct terms *terms)
{
    const char *users[] = {who->user, who->user, NULL};
    for (size_t i = 0; *who->account && i < COUNT_OF(users); i++) {
        const char *key =
            association_key(&settling->key, who->account, users[i], i ? NULL : partition);
        uint32_t number = keys_find_text(&settling->associations, key);
        if (number != KEY_NONE && !users[i] && settling->site->has_associations)
            add_remark(terms, &unknown_association);
        if (number != KEY_NONE)
            return number;
    }
    if (settling->site->has_associations)
        add_remark(terms, *who->account ? &unknown_association : &no_account);
    return settling->associations.count ? 0 : SLURM_NONE;
}

_Static_assert(KEY_NONE == SLURM_NONE, "a name that is not found stands for no entry");

/* A job that names several partitions takes its defaults from the first. */
static struct terms find_terms(struct settling *settling, uint32_t submitter, uint32_t queue)
{
    const struct slurm_site *site = settling->site;
    struct submitter who = submitter_at(settling->workload, submitter);
    struct terms terms = {0};
    who.partitions = choose_partitions(settling, who.partitions,
                                       settling->workload->queues.items[queue], &terms);
    SCOPED(buffer) first = {0};
    buffer_add_n(&first, who.partitions, strcspn(who.partitions, ","));

    uint32_t user = keys_find_text(&settling->users, who.user);
    if (!*who.account && user != KEY_NONE) {
        who.account = settling->accounts[user].first;
        if (settling->accounts[user].has_more)
            add_remark(&terms, &first_account);
    }
    uint32_t association = find_association(settling, &who, buffer_text(&first), &terms);
    if (!*who.qos)
        who.qos = association == SLURM_NONE ? "normal" : site->default_qos[association];
    uint32_t qos = keys_find_text(&settling->qos, who.qos);
    if (qos == KEY_NONE && site->has_qos)
        add_remark(&terms, &unknown_qos);
    terms.time = find_time_limits(site, keys_find_text(&settling->partitions, buffer_text(&first)),
                                  qos, association);
    terms.submitter = workload_submitter(settling->workload, &who);
    return terms;
}

static const struct terms *terms_of(struct settling *settling, const struct job *job)
{
    uint32_t key[] = {job_detail(settling->workload, job)->submitter, job->queue};
    uint32_t number = keys_add(&settling->term_keys, key, sizeof key);
    if (number == settling->term_count)
        APPEND(settling->terms, settling->term_count, settling->term_capacity,
               find_terms(settling, key[0], key[1]));
    return &settling->terms[number];
}

/* Each of the selector's alternatives, in each of the partitions. */
static uint32_t bound_constraint(struct workload *workload, uint32_t index, const char *partitions)
{
    struct ps_constraint constraint = workload->constraints[index];
    SCOPED(buffer) selector = {0}, name = {0};
    while (next_item(&partitions, &name)) {
        for (char *at = name.text; (at = strpbrk(at, NOT_IN_PARTITION_NAMES));)
            *at = '_';
        for (const char *at = constraint.selector ? constraint.selector : ""; at;) {
            const char *end = strstr(at, "||");
            int length = (int)(end ? (size_t)(end - at) : strlen(at));
            buffer_format(&selector, "%s%.*s%s" SLURM_PARTITION_LABEL "%s",
                          selector.length ? "||" : "", length, at, length ? "|" : "", name.text);
            at = end ? end + 2 : NULL;
        }
    }
    constraint.selector = selector.length ? selector.text : constraint.selector;
    return workload_constraint(workload, &constraint);
}

/* A job that is running stays where it is, even if the partition has lost that node. */
static bool runs_outside(const struct settling *settling, const struct job *job,
                         const char *partitions)
{
    const char *name = job_detail(settling->workload, job)->node;
    uint32_t node = job->flags & JOB_IN_PLACE && name
                        ? keys_find_text(&settling->cluster->names, name)
                        : KEY_NONE;
    if (node == KEY_NONE)
        return false;
    SCOPED(keys) own = {0};
    SCOPED(buffer) partition = {0};
    partitions_of_node(settling->cluster, node, &own);
    while (next_item(&partitions, &partition))
        if (keys_find_text(&own, partition.text) != KEY_NONE)
            return false;
    return true;
}

static void bind_to_partitions(struct settling *settling, struct job *job, uint32_t submitter)
{
    const char *partitions = submitter_at(settling->workload, submitter).partitions;
    if (!settling->with_nodes.count || runs_outside(settling, job, partitions))
        return;
    uint32_t key[] = {job->request.constraint, submitter};
    uint32_t number = keys_add(&settling->bindings, key, sizeof key);
    if (number == settling->bound_count)
        APPEND(settling->bound, settling->bound_count, settling->bound_capacity,
               bound_constraint(settling->workload, key[0], partitions));
    job->request.constraint = settling->bound[number];
}

/* A job that had a detail to itself keeps it, so that a large trace does not need twice as many. */
static void change_detail(struct settling *settling, struct job *job, uint32_t submitter,
                          int64_t limit_ms)
{
    struct workload *workload = settling->workload;
    struct job_detail detail = *job_detail(workload, job);
    detail.submitter = submitter;
    detail.time_limit_ms = limit_ms;
    if (job->detail && settling->detail_users[job->detail] == 1) {
        workload->details[job->detail] = detail;
        return;
    }
    int64_t key[] = {job->detail, submitter, limit_ms};
    uint32_t number = keys_add(&settling->detail_keys, key, sizeof key);
    if (number == settling->detail_count)
        APPEND(settling->details, settling->detail_count, settling->detail_capacity,
               workload_detail(workload, &detail));
    job->detail = settling->details[number];
}

static bool settle_job(void *context, struct visit *visit, struct error *err UNUSED)
{
    struct settling *settling = context;
    struct job *job = visit->job;
    if (job->flags & JOB_DAEMON)
        return true;
    const struct terms *terms = terms_of(settling, job);
    for (size_t i = 0; i < terms->remark_count; i++)
        job_remark(visit, terms->remarks[i]);
    if (settling->shares_on_some && job->request.gpus && job->request.ask == PS_ASK_FRACTION)
        job_remark(visit, &shares_anywhere);
    bind_to_partitions(settling, job, terms->submitter);
    if (job_detail(visit->workload, job)->min_nodes)
        job->flags |= JOB_MULTI_NODE;
    change_detail(settling, job, terms->submitter,
                  visit->workload->has_times
                      ? limit_time(&settling->site->config, visit, &terms->time)
                      : job_detail(visit->workload, job)->time_limit_ms);
    return true;
}

/* No file vouches for a name that only an option gives, so it may be misspelt. */
static void note_unused_names(const struct settling *settling)
{
    const struct slurm_site *site = settling->site;
    const struct slurm_config *config = &site->config;
    SCOPED(keys) used = {0};
    SCOPED(buffer) name = {0};
    for (size_t i = 0; i < settling->term_count; i++) {
        struct submitter who = submitter_at(settling->workload, settling->terms[i].submitter);
        keys_add_text(&used, who.account);
        keys_add_text(&used, who.user);
        keys_add_text(&used, who.qos);
        while (next_item(&who.partitions, &name))
            keys_add_text(&used, name.text);
    }
    SCOPED(keys) named = {0};
    for (size_t i = 0; i < config->partition_count; i++) {
        if (config->partitions[i].qos != SLURM_NONE)
            keys_add_text(&used, config->qos[config->partitions[i].qos].name);
        if (!site->has_partitions)
            keys_add_text(&named, config->partitions[i].name);
    }
    for (size_t i = 0; !site->has_qos && i < config->qos_count; i++)
        keys_add_text(&named, config->qos[i].name);
    for (size_t i = 1; !site->has_associations && i < config->association_count; i++) {
        const struct slurm_association *one = &config->associations[i];
        keys_add_text(&named, one->user ? one->user : one->account);
    }
    for (size_t i = 0; settling->term_count && i < named.count; i++)
        if (keys_find_text(&used, named.items[i]) == KEY_NONE)
            notices_add(&settling->workload->notices, "SystemOptionIgnored",
                        "an option sets something for '%.60s', which no job names; check its "
                        "spelling",
                        named.items[i]);
}

static void settling_release(struct settling *settling)
{
    struct keys *all[] = {&settling->with_nodes,   &settling->partitions, &settling->qos,
                          &settling->associations, &settling->users,      &settling->term_keys,
                          &settling->bindings,     &settling->detail_keys};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        keys_release(all[i]);
    buffer_release(&settling->default_partitions);
    buffer_release(&settling->key);
    FREE_ALL(settling->accounts, settling->terms, settling->bound, settling->details,
             settling->detail_users);
}

bool settle_jobs(const struct slurm_site *site, const struct cluster *cluster,
                 struct workload *workload, struct error *err)
{
    SCOPED(settling)
    settling = {.site = site,
                .cluster = cluster,
                .workload = workload,
                .shares_on_some = has_shares_on_some(cluster),
                .detail_users = allocate(workload->detail_count, sizeof(uint8_t))};
    for (size_t i = 0; i < workload->count; i++) {
        uint8_t *users = &settling.detail_users[workload->jobs[i].detail];
        *users = (uint8_t)MIN(*users + 1, 2);
    }
    index_site(&settling);
    index_partitions(&settling);
    if (!visit_jobs(workload, settle_job, &settling, err))
        return false;
    note_unused_names(&settling);
    return true;
}
