/* Keeps as many replicas of each service as its traffic calls for. It acts only when that number
 * changes, or when a replica has no room, so no request is ever an event. */
#include "serving/fleet/autoscaler.h"

static double wanted_now(const struct autoscaler *scaler, struct scaled_service *service)
{
    enum { MOST_STEPS_WALKED = 16 };
    int64_t now_ms = run_now(scaler->run);
    for (int steps = 0; cursor_end_ms(&service->wanted) <= now_ms; steps++) {
        if (steps < MOST_STEPS_WALKED)
            cursor_advance(&service->wanted);
        else
            service->wanted = signal_at(&service->prepared->wanted, now_ms);
    }
    return cursor_rate(&service->wanted);
}

static bool is_short(const struct scaled_service *service, double wanted)
{
    double capacity = service_capacity(service, REPLICA_MISSING);
    return service->count < service->prepared->service->min_replicas ||
           (wanted > capacity * RATE_SLACK && service->count < MAX_SERVICE_REPLICAS);
}

/* The least far along; then one that is not of the chosen kind; then the youngest. */
static size_t first_to_go(const struct scaled_service *service)
{
    enum replica_state state = REPLICA_READY;
    uint32_t kind = 0;
    for (uint32_t each = 0; each < service->prepared->kind_count; each++)
        for (enum replica_state lower = REPLICA_MISSING; lower <= state; lower++)
            if (service->kinds[each].counts[lower]) {
                state = lower;
                kind = each;
            }
    size_t last = service->count - 1;
    while (service->replicas[last].state != state || service->replicas[last].kind != kind)
        last--;
    return last;
}

/* Returns the rate at or below which the next would go; negative if none may. */
static double scale_down(struct autoscaler *scaler, struct scaled_service *service)
{
    double wanted = wanted_now(scaler, service);
    while (service->count > service->prepared->service->min_replicas) {
        size_t index = first_to_go(service);
        double own = kind_option(service, service->replicas[index].kind)->rate;
        double rest = fmax(service_capacity(service, REPLICA_MISSING) - own, 0) * RATE_SLACK;
        if (wanted > rest)
            return rest;
        replica_remove(scaler, service, index);
    }
    return -1;
}

static uint32_t first_allowed(const struct scaled_service *service)
{
    for (uint32_t kind = 0; kind < service->prepared->kind_count; kind++)
        if (!service->kinds[kind].barred)
            return kind;
    return KIND_NONE;
}

/* With no room for any kind, a replica waits as the best that could ever start. */
static void scale_up(struct autoscaler *scaler, struct scaled_service *service, bool initial)
{
    double wanted = wanted_now(scaler, service);
    bool may_fit = true;
    while (is_short(service, wanted)) {
        uint32_t kind = may_fit ? kind_with_room(scaler, service) : KIND_NONE;
        may_fit = kind != KIND_NONE;
        kind = may_fit ? kind : first_allowed(service);
        replica_add(service, kind == KIND_NONE ? 0 : kind, initial);
        if (kind != KIND_NONE)
            replica_submit(scaler, service, service->count - 1, kind, NULL);
    }
}

static void follow_traffic(void *state, uint32_t index);

static void rescale(struct autoscaler *scaler, struct scaled_service *service, bool initial)
{
    struct run *run = scaler->run;
    scale_up(scaler, service, initial);
    release_room(scaler);
    double low = scale_down(scaler, service);
    log_level(scaler, service);
    run_cancel_timer(run, service->timer);
    int64_t next_ms = signal_leaves(service->wanted, low,
                                    service_capacity(service, REPLICA_MISSING) * RATE_SLACK);
    if (next_ms != TIME_ENDLESS)
        service->timer = run_set_timer(run, next_ms,
                                       (struct timer){follow_traffic, scaler,
                                                      (uint32_t)(service - scaler->services),
                                                      EVENT_NODE, HOLDS_NEVER});
}

static void grow(void *state, uint32_t index)
{
    struct autoscaler *scaler = state;
    if (!scaler->closed)
        rescale(scaler, &scaler->services[index], false);
}

/* At one instant all services shrink before any grows, as that may free the room. */
static void follow_traffic(void *state, uint32_t index)
{
    struct autoscaler *scaler = state;
    if (scaler->closed)
        return;
    scale_down(scaler, &scaler->services[index]);
    run_set_timer(scaler->run, run_now(scaler->run),
                  (struct timer){grow, scaler, index, EVENT_TIMER, HOLDS_NEVER});
}

/* ---- The first moment -------------------------------------------------------------------- */

static void place_initial(struct autoscaler *scaler, struct scaled_service *service, size_t kinds)
{
    double wanted = wanted_now(scaler, service);
    for (uint32_t kind = 0; kind < kinds && is_short(service, wanted);) {
        struct ps_booking *booking = book_initial(scaler, service, kind);
        if (!booking) {
            kind++;
            continue;
        }
        replica_add(service, kind, true);
        replica_submit(scaler, service, service->count - 1, kind, booking);
    }
}

/* Higher priorities go first, then larger replicas. Every service has its chosen kind before any
 * takes another. */
static void open_services(void *state, uint32_t unused UNUSED)
{
    struct autoscaler *scaler = state;
    SCOPED(heap) line = {0};
    for (uint32_t i = 0; i < scaler->fleet->count; i++) {
        const struct scaled_service *service = &scaler->services[i];
        if (!service->prepared->kind_count)
            continue;
        uint64_t priority = (uint64_t)((int64_t)INT32_MAX - service->prepared->service->priority);
        uint64_t size = (uint64_t)(PS_PPM * (PS_MAX_NODE_DEVICES - kind_option(service, 0)->gpus));
        heap_push(&line, (struct heap_item){.key = priority << 32 | size, .id = i});
    }
    size_t count = line.count;
    FREED uint32_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        order[i] = heap_pop(&line).id;
        place_initial(scaler, &scaler->services[order[i]], 1);
    }
    for (size_t i = 0; i < count; i++) {
        struct scaled_service *service = &scaler->services[order[i]];
        place_initial(scaler, service, service->prepared->kind_count);
        rescale(scaler, service, true);
    }
}

/* ---- Replicas with no room --------------------------------------------------------------- */

/* Says whether it changed anything. */
static bool move_to_room(struct autoscaler *scaler, struct scaled_service *service)
{
    bool changed = false;
    for (size_t i = 0; i < service->count; i++) {
        const struct replica *replica = &service->replicas[i];
        if (replica->state >= REPLICA_STARTING ||
            (replica->state == REPLICA_WAITING && hold_room(scaler, service, replica->kind)))
            continue;
        uint32_t kind = kind_with_room(scaler, service);
        if (kind == KIND_NONE && service->kinds[replica->kind].barred)
            kind = first_allowed(service);
        if (kind == KIND_NONE)
            break;
        replica_submit(scaler, service, i, kind, NULL);
        changed = true;
    }
    release_room(scaler);
    return changed;
}

/* It yields to the scheduler's pass, and so takes only room that no waiting job could. */
static void rescue(void *state, uint32_t after_pass)
{
    struct autoscaler *scaler = state;
    scaler->rescue_due = false;
    if (!after_pass && run_view(scaler->run)->waiting) {
        run_ask_for_schedule(scaler->run);
        return;
    }
    scaler->rescued_ms = run_now(scaler->run);
    for (size_t i = 0; i < scaler->fleet->count && !scaler->closed; i++) {
        struct scaled_service *service = &scaler->services[i];
        if (service->unplaced && move_to_room(scaler, service))
            rescale(scaler, service, false);
    }
}

static void ask_for_rescue(struct autoscaler *scaler, bool after_pass)
{
    struct run *run = scaler->run;
    size_t unplaced = 0;
    for (size_t i = 0; i < scaler->fleet->count; i++)
        unplaced += scaler->services[i].unplaced;
    if (!unplaced || scaler->closed || scaler->rescue_due || scaler->rescued_ms == run_now(run))
        return;
    scaler->rescue_due = true;
    run_set_timer(run, run_now(run),
                  (struct timer){rescue, scaler, after_pass, EVENT_TIMER, HOLDS_ALWAYS});
}

/* ---- Listening --------------------------------------------------------------------------- */

static void stopped(void *state, const struct job_change *stop UNUSED)
{
    ask_for_rescue(state, false);
}

/* A kind is barred only once, so a second rescue at one instant cannot go on for ever. */
static void refused(void *state, uint32_t job, struct ps_nofit nofit)
{
    struct autoscaler *scaler = state;
    if (!(run_job(scaler->run, job)->flags & JOB_TEMPLATE) || nofit.cause != PS_NEVER)
        return;
    scaler->rescued_ms = TIME_NONE;
    ask_for_rescue(scaler, false);
}

static void node_changed(void *state, uint32_t node UNUSED)
{
    ask_for_rescue(state, false);
}

static void schedule(void *state)
{
    ask_for_rescue(state, true);
}

/* ---- The model --------------------------------------------------------------------------- */

static void begin_service(struct autoscaler *scaler, uint32_t index)
{
    const struct prepared_service *prepared = &scaler->fleet->services[index];
    const struct run_view *view = run_view(scaler->run);
    struct scaled_service *service = &scaler->services[index];
    *service =
        (struct scaled_service){.prepared = prepared,
                                .record = &scaler->record->services[index],
                                .wanted = signal_at(&prepared->wanted, run_now(scaler->run)),
                                .kinds = allocate(prepared->kind_count, sizeof *service->kinds)};
    service->record->kind_gpu_hours =
        arena_allocate(&run_result(scaler->run)->arena, prepared->kind_count, sizeof(double));
    size_t first = view->jobs.workload->count - view->prepared->template_count;
    for (size_t kind = 0; kind < prepared->kind_count; kind++) {
        uint32_t job = prepared->kinds[kind].template_job;
        service->kinds[kind].gang = prepared_gang(view->prepared, &view->jobs.workload->jobs[job]);
        service->kinds[kind].gang.key |= KEY_NO_JOB;
        service->kinds[kind].charge = run_charge(scaler->run, &service->kinds[kind].gang);
        scaler->service_of[job - first] = index;
    }
    log_level(scaler, service);
    /* One that nothing can run lacks a replica throughout. */
    service->record->levels->needed =
        prepared->kind_count ? 0 : MAX(prepared->service->min_replicas, 1);
}

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {
        .refused = refused, .stopped = stopped, .node_changed = node_changed, .schedule = schedule};
    const struct prepared_inputs *prepared = run_view(run)->prepared;
    const struct prepared_fleet *fleet = prepared->extension;
    struct arena *arena = &run_result(run)->arena;
    struct autoscaler *scaler = state;
    *scaler = (struct autoscaler){
        .run = run,
        .fleet = fleet,
        .services = allocate(fleet->count, sizeof *scaler->services),
        .record = arena_allocate(arena, 1, sizeof *scaler->record),
        .service_of = allocate(prepared->template_count, sizeof *scaler->service_of),
        .rescued_ms = TIME_NONE};
    *scaler->record = (struct fleet_record){
        .fleet = fleet,
        .services = arena_allocate(arena, fleet->count, sizeof(struct service_record)),
        .start_ms = run_now(run)};
    for (uint32_t i = 0; i < fleet->count; i++)
        begin_service(scaler, i);
    run_listen(run, &replica_listener, scaler);
    run_listen(run, &listener, scaler);
    placement_begin(scaler);
    run_set_timer(run, run_now(run),
                  (struct timer){open_services, scaler, 0, EVENT_NODE, HOLDS_ALWAYS});
    ending_begin(scaler);
    return true;
}

static void summarise(void *state, struct run *run)
{
    struct autoscaler *scaler = state;
    struct result *result = run_result(run);
    for (size_t i = 0; !scaler->closed && i < scaler->fleet->count; i++) {
        struct scaled_service *service = &scaler->services[i];
        scaler->record->end_ms = run_now(run);
        for (size_t at = 0; at < service->count; at++)
            if (service->replicas[at].state >= REPLICA_STARTING)
                replica_charge(scaler, service, &service->replicas[at]);
    }
    fleet_summarise(scaler->record, result);
    for (size_t i = 0; i < scaler->fleet->count; i++) {
        struct service_record *record = &scaler->record->services[i];
        FREED struct replica_level *levels = record->levels;
        record->levels =
            arena_duplicate(&result->arena, levels, record->level_count, sizeof *levels);
    }
    result->extension = scaler->record;
}

static void release(void *state)
{
    struct autoscaler *scaler = state;
    for (size_t i = 0; i < scaler->fleet->count; i++) {
        if (!run_result(scaler->run)->extension)
            free(scaler->services[i].record->levels);
        FREE_ALL(scaler->services[i].replicas, scaler->services[i].kinds,
                 scaler->services[i].nodes.items);
    }
    FREE_ALL(scaler->services, scaler->service_of, (void *)scaler->held, scaler->tenants,
             scaler->used_nodes.items, scaler->shunned.items);
}

const struct model fleet_autoscaler = {.state_size = sizeof(struct autoscaler),
                                       .begin = begin,
                                       .summarise = summarise,
                                       .release = release};
