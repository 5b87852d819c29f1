#include "replay/queues/common/scheduler.h"

struct sort_outline {
    struct probe least; /* of all that have waited; its gang has no members before the first */
    uint32_t hint_node;
};

void lanes_init(struct lanes *lanes, uint32_t count)
{
    *lanes = (struct lanes){.count = count,
                            .jobs = allocate(count, sizeof(uint32_t)),
                            .outlines = allocate(count, sizeof(struct lane_outline)),
                            .waiting = bitmap_new(count),
                            .admitted = bitmap_new(count),
                            .stale = bitmap_new(count),
                            .sorts = allocate(OTHER_SORTS, sizeof(struct sort_outline))};
}

void lanes_release(struct lanes *lanes)
{
    FREE_ALL(lanes->jobs, lanes->outlines, lanes->waiting, lanes->admitted, lanes->stale,
             lanes->sorts);
}

void lanes_count(struct lanes *lanes, uint32_t lane, int more)
{
    if (!lanes->count)
        return;
    lanes->jobs[lane] += (uint32_t)more;
    bitmap_put(lanes->waiting, lane, lanes->jobs[lane] > 0);
    bitmap_put(lanes->stale, lane, true);
}

/* Returns the sort's bit. Only gangs of like members, bound by no layout, have one of their own. */
static uint64_t add_to_sort(struct lanes *lanes, const struct probe *probe)
{
    if (probe->sort >= OTHER_SORTS || probe->gang.rest_count || probe->gang.key >= KEY_GROWS)
        return UINT64_C(1) << OTHER_SORTS;
    struct sort_outline *sort = &lanes->sorts[probe->sort];
    if (!sort->least.gang.count)
        sort->least = (struct probe){.gang = probe->gang,
                                     .job.tags = probe->job.tags,
                                     .monotone = probe->monotone,
                                     .hint_node = &sort->hint_node};
    struct ps_request *least = &sort->least.gang.member;
    const struct ps_request *member = &probe->gang.member;
    least->amount = MIN(least->amount, member->amount);
    least->cpu_milli = MIN(least->cpu_milli, member->cpu_milli);
    least->memory_mib = MIN(least->memory_mib, member->memory_mib);
    least->compute_ppm = MIN(least->compute_ppm, member->compute_ppm);
    return UINT64_C(1) << probe->sort;
}

/* As a test that all fail, it is shown the least needs of each class once. */
static bool add_to_outline(void *context, struct probe *probe)
{
    struct scheduler *scheduler = context;
    struct lane_outline *outline = &scheduler->lanes.outlines[probe->job.lane];
    if (scheduler_admits_any(scheduler, probe, false)) {
        outline->rank = MIN(outline->rank, probe->job.rank);
        outline->charge =
            quantities_least(outline->charge, run_charge(scheduler->run, &probe->gang));
        outline->sorts |= add_to_sort(&scheduler->lanes, probe);
    }
    return false;
}

static bool has_other_room(const struct scheduler *scheduler, uint32_t lane)
{
    struct quantities room = shares_quota_room(scheduler->shares, lane, false);
    return memcmp(&room, &scheduler->lanes.outlines[lane].room, sizeof room) != 0;
}

void lanes_update(struct scheduler *scheduler)
{
    struct lanes *lanes = &scheduler->lanes;
    if (lanes->quotas_changed)
        EACH_MEMBER (lane, lanes->waiting, 0, lanes->count)
            if (has_other_room(scheduler, lane))
                bitmap_put(lanes->stale, lane, true);
    lanes->quotas_changed = false;
    EACH_MEMBER (lane, lanes->stale, 0, lanes->count) {
        lanes->outlines[lane] =
            (struct lane_outline){.rank = NO_RANK,
                                  .charge = quantities_all(AMOUNT_UNLIMITED),
                                  .room = shares_quota_room(scheduler->shares, lane, false)};
        pending_begin(scheduler->index, lane,
                      (struct pending_test){.passes = add_to_outline, .context = scheduler});
        bitmap_put(lanes->admitted, lane, lanes->outlines[lane].rank != NO_RANK);
        bitmap_put(lanes->stale, lane, false);
    }
}

bool lanes_pass(struct lanes *lanes, uint32_t lane, struct lane_filter *filter)
{
    if (filter->lane_passes && !filter->lane_passes(filter->context, lane))
        return false;
    uint64_t sorts = lanes->outlines[lane].sorts;
    if (!filter->sort_passes || sorts >> OTHER_SORTS)
        return true;
    while (!(sorts & filter->passed) && sorts & ~filter->asked) {
        int sort = __builtin_ctzll(sorts & ~filter->asked);
        struct probe probe = lanes->sorts[sort].least;
        filter->asked |= UINT64_C(1) << sort;
        filter->passed |= (uint64_t)filter->sort_passes(filter->context, &probe) << sort;
    }
    return sorts & filter->passed;
}
