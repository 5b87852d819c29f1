#include "replay/queues/slurm/job_queue.h"

/* What each job of a bucket would add to one counter. */
struct watch {
    struct charge charge;
    uint32_t bucket;
    bool bars, listed;
};

struct watchers {
    struct watch **items;
    size_t count, capacity;
    int64_t largest; /* of their amounts, ever */
};

struct job_bucket {
    double fixed; /* the part of the priority that never changes */
    uint32_t first, last;
    uint32_t listed_entry; /* the one that stands for it in `heads`, or NO_ENTRY */
    uint32_t holds;        /* the watches that bar it, and one more while it is deferred */
    bool deferred, visited;
    int64_t held_ms, held_since_ms;
    struct watch *watches;
    size_t watch_count;
};

void job_queue_init(struct job_queue *queue, const struct priority *priority,
                    const struct acct_policy *limits)
{
    *queue = (struct job_queue){
        .priority = priority,
        .limits = limits,
        .in_partition = allocate(priority->site->partition_count, sizeof *queue->in_partition),
        .latest = NO_ENTRY};
}

void job_queue_release(struct job_queue *queue)
{
    for (size_t i = 0; i < queue->watcher_count; i++)
        free((void *)queue->watchers[i].items);
    FREE_ALL(queue->entries, queue->free_entries.items, queue->first_entries, queue->in_partition,
             queue->buckets, queue->watchers, queue->deferred.items, queue->visited.items);
    keys_release(&queue->bucket_keys);
    buffer_release(&queue->key);
    heap_release(&queue->heads);
    heap_release(&queue->followers);
    arena_release(&queue->arena);
}

static int64_t now_ms(const struct job_queue *queue)
{
    return run_now(queue->priority->site->run);
}

/* ---- Order ------------------------------------------------------------------------------- */

uint32_t job_queue_priority(const struct job_queue *queue, const struct entry *entry)
{
    return priority_value(queue->priority, entry->profile, queue->buckets[entry->bucket].fixed,
                          entry->since_ms);
}

uint64_t job_queue_key(const struct job_queue *queue, const struct entry *entry)
{
    return ~((uint64_t)queue->priority->levels[entry->profile] << 32 |
             job_queue_priority(queue, entry));
}

static struct heap_item item_of(const struct job_queue *queue, uint32_t id)
{
    const struct entry *entry = &queue->entries[id];
    return (struct heap_item){job_queue_key(queue, entry), entry->turn, id};
}

/* An entry's place may be used again, so its turn is compared too. */
static bool is_current(const struct job_queue *queue, struct heap_item item)
{
    const struct entry *entry = &queue->entries[item.extra];
    return queue->buckets[entry->bucket].listed_entry == item.extra && entry->turn == item.id;
}

/* Makes `heads` agree with the bucket. One that a walk has reached waits for the walk's end. */
static void relist(struct job_queue *queue, struct job_bucket *bucket)
{
    uint32_t wanted = bucket->holds || bucket->visited ? NO_ENTRY : bucket->first;
    if (wanted == bucket->listed_entry)
        return;
    queue->listed -= bucket->listed_entry != NO_ENTRY;
    queue->listed += wanted != NO_ENTRY;
    bucket->listed_entry = wanted;
    if (wanted != NO_ENTRY)
        heap_push(&queue->heads, item_of(queue, wanted));
}

void job_queue_sort(struct job_queue *queue)
{
    struct id_list *buckets = &queue->visited;
    ensure(!buckets->count);
    for (size_t i = 0; i < queue->heads.count; i++) {
        if (is_current(queue, queue->heads.items[i])) {
            uint32_t id = queue->entries[queue->heads.items[i].extra].bucket;
            queue->buckets[id].listed_entry = NO_ENTRY;
            id_list_add(buckets, id);
        }
    }
    queue->listed = queue->heads.count = 0;
    for (size_t i = 0; i < buckets->count; i++)
        relist(queue, &queue->buckets[buckets->items[i]]);
    buckets->count = 0;
}

/* ---- Limits ------------------------------------------------------------------------------ */

static void set_hold(struct job_queue *queue, struct job_bucket *bucket, bool *hold, bool on)
{
    if (*hold == on)
        return;
    *hold = on;
    if (bucket->holds)
        bucket->held_ms += now_ms(queue) - bucket->held_since_ms;
    bucket->held_since_ms = now_ms(queue);
    bucket->holds = on ? bucket->holds + 1 : bucket->holds - 1;
    relist(queue, bucket);
}

static int64_t bucket_held_ms(const struct job_queue *queue, const struct job_bucket *bucket)
{
    return bucket->held_ms + (bucket->holds ? now_ms(queue) - bucket->held_since_ms : 0);
}

bool job_queue_is_held(const struct job_queue *queue, const struct entry *entry)
{
    return queue->buckets[entry->bucket].holds > 0;
}

bool job_queue_holds_job(const struct job_queue *queue, uint32_t job)
{
    uint32_t id = job_queue_first_entry(queue, job);
    while (id != NO_ENTRY && job_queue_is_held(queue, &queue->entries[id]))
        id = queue->entries[id].sibling;
    return id == NO_ENTRY;
}

int64_t job_queue_held_ms(const struct job_queue *queue, const struct entry *entry)
{
    return bucket_held_ms(queue, &queue->buckets[entry->bucket]) - entry->held_ms;
}

void job_queue_defer(struct job_queue *queue, const struct entry *entry)
{
    struct job_bucket *bucket = &queue->buckets[entry->bucket];
    set_hold(queue, bucket, &bucket->deferred, true);
    id_list_add(&queue->deferred, entry->bucket);
}

/* An empty bucket is dropped from the list, and is brought up to date when it fills again. */
static void recheck(struct job_queue *queue, struct watchers *watchers)
{
    size_t kept = 0;
    for (size_t i = 0; i < watchers->count; i++) {
        struct watch *watch = watchers->items[i];
        struct job_bucket *bucket = &queue->buckets[watch->bucket];
        set_hold(queue, bucket, &watch->bars, acct_policy_bar(queue->limits, &watch->charge));
        watch->listed = bucket->first != NO_ENTRY;
        if (watch->listed)
            watchers->items[kept++] = watch;
    }
    watchers->count = kept;
}

void job_queue_follow_limits(struct job_queue *queue, const struct charges *charges, int sign)
{
    for (size_t i = 0; i < charges->count; i++) {
        const struct charge *charge = &charges->items[i];
        const struct counter *counter = &queue->limits->counters[charge->counter];
        int64_t most_used = counter->used + (sign < 0 ? charge->amount : 0);
        if (charge->counter < queue->watcher_count &&
            most_used + queue->watchers[charge->counter].largest > counter->limit)
            recheck(queue, &queue->watchers[charge->counter]);
    }
    while (sign < 0 && queue->deferred.count) {
        struct job_bucket *bucket = &queue->buckets[queue->deferred.items[--queue->deferred.count]];
        set_hold(queue, bucket, &bucket->deferred, false);
    }
}

static void begin_watching(struct job_queue *queue, struct job_bucket *bucket)
{
    for (struct watch *watch = bucket->watches;
         watch && watch < bucket->watches + bucket->watch_count; watch++) {
        if (watch->listed)
            continue;
        EXTEND_TO(queue->watchers, queue->watcher_count, queue->watcher_capacity,
                  watch->charge.counter);
        struct watchers *watchers = &queue->watchers[watch->charge.counter];
        APPEND(watchers->items, watchers->count, watchers->capacity, watch);
        watchers->largest = MAX(watchers->largest, watch->charge.amount);
        watch->listed = true;
        set_hold(queue, bucket, &watch->bars, acct_policy_bar(queue->limits, &watch->charge));
    }
}

/* ---- Joining and leaving ----------------------------------------------------------------- */

#define ADD_BYTES(buffer, value) buffer_add_n(buffer, (const char *)&(value), sizeof(value))

/* Might the nodes that it is given count for more than its request does? */
static bool may_be_deferred(const struct job_queue *queue, const struct entry *entry,
                            const struct charges *charges)
{
    bool may = charges->count && (entry->demand.exclusive || entry->demand.most_per_node > 1);
    for (size_t i = 0; i < charges->count; i++)
        may |= queue->limits->counters[charges->items[i].counter].nodes != NULL;
    return may;
}

static uint32_t bucket_for(struct job_queue *queue, const struct entry *entry, double fixed,
                           const struct charges *charges)
{
    struct buffer *key = &queue->key;
    buffer_clear(key);
    ADD_BYTES(key, entry->profile);
    ADD_BYTES(key, fixed);
    for (size_t i = 0; i < charges->count; i++)
        ADD_BYTES(key, charges->items[i]);
    if (may_be_deferred(queue, entry, charges)) {
        ADD_BYTES(key, entry->demand.member);
        ADD_BYTES(key, entry->demand.members);
        ADD_BYTES(key, entry->demand.most_per_node);
        ADD_BYTES(key, entry->demand.exclusive);
    }
    uint32_t id = keys_add(&queue->bucket_keys, key->text, key->length);
    if (id < queue->bucket_count)
        return id;
    struct watch *watches = arena_allocate(&queue->arena, charges->count, sizeof *watches);
    for (size_t i = 0; i < charges->count; i++)
        watches[i] = (struct watch){.charge = charges->items[i], .bucket = id};
    APPEND(queue->buckets, queue->bucket_count, queue->bucket_capacity,
           (struct job_bucket){.fixed = fixed,
                               .first = NO_ENTRY,
                               .last = NO_ENTRY,
                               .listed_entry = NO_ENTRY,
                               .watches = watches,
                               .watch_count = charges->count});
    return id;
}

static uint32_t *link_after(struct job_queue *queue, struct job_bucket *bucket, uint32_t id)
{
    return id == NO_ENTRY ? &bucket->first : &queue->entries[id].next;
}

static uint32_t *link_before(struct job_queue *queue, struct job_bucket *bucket, uint32_t id)
{
    return id == NO_ENTRY ? &bucket->last : &queue->entries[id].previous;
}

static uint32_t *count_in_partition(struct job_queue *queue, const struct entry *entry)
{
    return &queue->in_partition[queue->priority->site->profiles[entry->profile].partition];
}

void job_queue_add(struct job_queue *queue, struct entry entry, const struct tres *tres,
                   const struct charges *charges)
{
    if (queue->heads.count > 2 * queue->listed + 64)
        job_queue_sort(queue);
    entry.bucket =
        bucket_for(queue, &entry, priority_fixed(queue->priority, entry.profile, tres), charges);
    struct job_bucket *bucket = &queue->buckets[entry.bucket];
    begin_watching(queue, bucket);
    entry.held_ms = bucket_held_ms(queue, bucket);
    entry.previous = bucket->last;
    while (entry.previous != NO_ENTRY && queue->entries[entry.previous].turn > entry.turn)
        entry.previous = queue->entries[entry.previous].previous;
    entry.next = *link_after(queue, bucket, entry.previous);
    entry.sibling = job_queue_first_entry(queue, entry.job);

    uint32_t id = (uint32_t)queue->entry_count;
    if (queue->free_entries.count)
        id = queue->free_entries.items[--queue->free_entries.count];
    EXTEND_TO(queue->entries, queue->entry_count, queue->entry_capacity, id);
    queue->entries[id] = entry;
    *link_after(queue, bucket, entry.previous) = *link_before(queue, bucket, entry.next) = id;
    EXTEND_TO(queue->first_entries, queue->job_count, queue->job_capacity, entry.job);
    queue->first_entries[entry.job] = id + 1;
    ++*count_in_partition(queue, &entry);
    relist(queue, bucket);
}

/* An entry that has left keeps its links, so that a walk can go on from it. */
void job_queue_remove(struct job_queue *queue, uint32_t job)
{
    for (uint32_t id = job_queue_first_entry(queue, job); id != NO_ENTRY;
         id = queue->entries[id].sibling) {
        struct entry *entry = &queue->entries[id];
        struct job_bucket *bucket = &queue->buckets[entry->bucket];
        *link_after(queue, bucket, entry->previous) = entry->next;
        *link_before(queue, bucket, entry->next) = entry->previous;
        entry->job = JOB_NONE;
        --*count_in_partition(queue, entry);
        id_list_add(&queue->free_entries, id);
        queue->first_entries[job] = 0;
        relist(queue, bucket);
    }
}

/* ---- Walking ----------------------------------------------------------------------------- */

static void follow(struct job_queue *queue, uint32_t id)
{
    const struct entry *entry = &queue->entries[id];
    if (entry->next != NO_ENTRY && !job_queue_is_held(queue, entry))
        heap_push(&queue->followers, item_of(queue, entry->next));
}

static bool head_is_next(struct job_queue *queue)
{
    struct heap *heads = &queue->heads;
    const struct heap *followers = &queue->followers;
    while (heads->count && !is_current(queue, heads->items[0]))
        heap_pop(heads);
    return heads->count &&
           (!followers->count || THEN(ORDER(heads->items[0].key, followers->items[0].key),
                                      ORDER(heads->items[0].id, followers->items[0].id)) < 0);
}

uint32_t job_queue_next(struct job_queue *queue)
{
    for (;;) {
        if (queue->latest != NO_ENTRY)
            follow(queue, queue->latest);
        if (head_is_next(queue)) {
            queue->latest = heap_pop(&queue->heads).extra;
            uint32_t id = queue->entries[queue->latest].bucket;
            queue->buckets[id].visited = true;
            relist(queue, &queue->buckets[id]);
            id_list_add(&queue->visited, id);
            return queue->latest;
        }
        if (!queue->followers.count)
            return queue->latest = NO_ENTRY;
        queue->latest = heap_pop(&queue->followers).extra;
        const struct entry *entry = &queue->entries[queue->latest];
        if (entry->job != JOB_NONE && !job_queue_is_held(queue, entry))
            return queue->latest;
    }
}

void job_queue_skip_alike(struct job_queue *queue)
{
    queue->latest = NO_ENTRY;
}

void job_queue_end_walk(struct job_queue *queue)
{
    for (size_t i = 0; i < queue->visited.count; i++) {
        struct job_bucket *bucket = &queue->buckets[queue->visited.items[i]];
        bucket->visited = false;
        relist(queue, bucket);
    }
    queue->visited.count = queue->followers.count = 0;
    queue->latest = NO_ENTRY;
}
