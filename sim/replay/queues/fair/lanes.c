#include "replay/queues/common/scheduler.h"

void lanes_init(struct lanes *lanes, uint32_t count)
{
    *lanes = (struct lanes){.count = count,
                            .jobs = allocate(count, sizeof(uint32_t)),
                            .outlines = allocate(count, sizeof(struct lane_outline)),
                            .waiting = bitmap_new(count),
                            .admitted = bitmap_new(count),
                            .stale = bitmap_new(count)};
}

void lanes_release(struct lanes *lanes)
{
    FREE_ALL(lanes->jobs, lanes->outlines, lanes->waiting, lanes->admitted, lanes->stale);
}

void lanes_count(struct lanes *lanes, uint32_t lane, int more)
{
    if (!lanes->count)
        return;
    lanes->jobs[lane] += (uint32_t)more;
    bitmap_put(lanes->waiting, lane, lanes->jobs[lane] > 0);
    bitmap_put(lanes->stale, lane, true);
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
        outline->preemptible |= probe->job.tags & TAG_PREEMPTIBLE;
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
