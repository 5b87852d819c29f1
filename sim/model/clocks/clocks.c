#include "model/clocks/clocks.h"

#include "base/number.h"

#define WEEK_MS INT64_C(604800000)

/* Ten years short of any date, so that no long workload is taken for two clocks. */
static bool counts_from_zero(int64_t time_ms)
{
    return !is_calendar_time(2 * time_ms);
}

struct job_period job_period_of(const struct workload *workload)
{
    struct job_period period = {INT64_MAX, INT64_MIN, true};
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        int64_t length_ms = job->duration_ms == TIME_ENDLESS ? 0 : job->duration_ms;
        period.first_ms = MIN(period.first_ms, job->arrival_ms);
        period.last_ms = MAX(period.last_ms, job->arrival_ms + length_ms);
        period.is_snapshot &= !workload->has_times || job->flags & JOB_IN_PLACE;
    }
    return workload->count ? period : (struct job_period){.is_snapshot = true};
}

/* Is this a date, which jobs that count from 0 give no way to place? */
static bool is_off_clock(struct job_period period, int64_t time_ms)
{
    return is_calendar_time(time_ms) && counts_from_zero(period.last_ms);
}

bool has_node_times(const struct cluster *cluster, const struct node_events *events)
{
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->facts[i].joins_later || cluster->facts[i].retires)
            return true;
    return events && events->count && !events->foreign;
}

enum misfit { FITS, DATE_AMONG_OFFSETS, OFFSET_AMONG_DATES, LONG_AFTER, MISFITS };

/* The earliest time of each kind, or TIME_NONE. */
struct misfits {
    int64_t time_ms[MISFITS];
    uint32_t line[MISFITS];
};

static enum misfit misfit_of(struct job_period period, int64_t time_ms)
{
    if (is_off_clock(period, time_ms))
        return DATE_AMONG_OFFSETS;
    /* 0 is before the run on either clock. */
    if (time_ms > 0 && counts_from_zero(time_ms) && is_calendar_time(period.first_ms))
        return OFFSET_AMONG_DATES;
    int64_t margin_ms = MAX(period.last_ms - period.first_ms, WEEK_MS);
    return !period.is_snapshot && time_ms > period.last_ms + margin_ms ? LONG_AFTER : FITS;
}

static void weigh(struct misfits *misfits, struct job_period period, int64_t time_ms, uint32_t line)
{
    enum misfit kind = misfit_of(period, time_ms);
    if (misfits->time_ms[kind] == TIME_NONE || time_ms < misfits->time_ms[kind]) {
        misfits->time_ms[kind] = time_ms;
        misfits->line[kind] = line;
    }
}

static const struct misfits no_misfits = {{TIME_NONE, TIME_NONE, TIME_NONE, TIME_NONE}, {0}};

static struct misfits misfit_joins(struct job_period period, const struct cluster *cluster)
{
    struct misfits misfits = no_misfits;
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->facts[i].joins_later)
            weigh(&misfits, period, cluster->facts[i].joins_ms, cluster->facts[i].line);
    return misfits;
}

static struct misfits misfit_retirements(struct job_period period, const struct cluster *cluster)
{
    struct misfits misfits = no_misfits;
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->facts[i].retires)
            weigh(&misfits, period, cluster->facts[i].retires_ms, cluster->facts[i].line);
    /* No run waits for a retirement. */
    misfits.time_ms[LONG_AFTER] = TIME_NONE;
    return misfits;
}

static int64_t earlier(int64_t a_ms, int64_t b_ms)
{
    return a_ms == TIME_NONE || b_ms == TIME_NONE ? MAX(a_ms, b_ms) : MIN(a_ms, b_ms);
}

static struct misfits misfit_events(struct job_period period, const struct node_events *events)
{
    struct misfits misfits = no_misfits;
    for (size_t i = 0; events && !events->foreign && i < events->count; i++)
        weigh(&misfits, period, events->events[i].time_ms, events->events[i].line);
    return misfits;
}

int64_t first_off_clock(struct job_period period, const struct cluster *cluster,
                        const struct node_events *events)
{
    int64_t join_ms = misfit_joins(period, cluster).time_ms[DATE_AMONG_OFFSETS];
    int64_t event_ms = misfit_events(period, events).time_ms[DATE_AMONG_OFFSETS];
    int64_t retire_ms = misfit_retirements(period, cluster).time_ms[DATE_AMONG_OFFSETS];
    return earlier(earlier(join_ms, event_ms), retire_ms);
}

static struct human human_time(int64_t time_ms)
{
    return is_calendar_time(time_ms) ? human_date(time_ms) : human_duration((double)time_ms / 1000);
}

/* `outcomes` says what a run makes of each kind. */
static void note_misfits(struct job_period period, const struct misfits *misfits, const char *what,
                         const char *const outcomes[MISFITS], struct notices *notices)
{
    static const char *const causes[MISFITS] = {
        [DATE_AMONG_OFFSETS] = "is a date, but the jobs have no dates",
        [OFFSET_AMONG_DATES] = "counts from 0, but the jobs have dates",
        [LONG_AFTER] = "is long after the jobs' times"};
    for (int kind = FITS + 1; kind < MISFITS; kind++) {
        bool begins_run = kind == DATE_AMONG_OFFSETS && period.is_snapshot;
        if (misfits->time_ms[kind] != TIME_NONE)
            notices_add(notices, CLOCKS_DIFFER,
                        "%s: %s on line %u %s, so %s; write the times of all files on one clock",
                        what, human_time(misfits->time_ms[kind]).text, misfits->line[kind],
                        causes[kind],
                        begins_run ? "a run begins just before the first date" : outcomes[kind]);
    }
}

void note_clocks(struct job_period period, const struct cluster *cluster,
                 const struct node_events *events, struct notices *notices)
{
    static const char *const of_joins[MISFITS] = {
        [DATE_AMONG_OFFSETS] = "nodes with a date never join",
        [OFFSET_AMONG_DATES] = "such nodes are there from the start",
        [LONG_AFTER] = "a run lasts until then, mostly idle"};
    static const char *const of_events[MISFITS] = {
        [DATE_AMONG_OFFSETS] = "the events with dates are left out",
        [OFFSET_AMONG_DATES] = "such events only set the state in which a run begins",
        [LONG_AFTER] = "a run lasts until then, mostly idle"};
    static const char *const of_retirements[MISFITS] = {
        [DATE_AMONG_OFFSETS] = "nodes with a date never retire",
        [OFFSET_AMONG_DATES] = "such nodes have left before the run begins"};
    struct misfits misfits = misfit_retirements(period, cluster);
    note_misfits(period, &misfits, "retires", of_retirements, notices);
    misfits = misfit_joins(period, cluster);
    note_misfits(period, &misfits, "joins", of_joins, notices);
    misfits = misfit_events(period, events);
    note_misfits(period, &misfits,
                 events && events->source.path ? base_name(events->source.path) : "events",
                 of_events, notices);
}

void note_mixed_arrivals(struct workload *workload)
{
    const struct job *dated = NULL, *undated = NULL;
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        if (job->flags & JOB_IN_PLACE)
            continue;
        if (!is_calendar_time(job->arrival_ms) && !counts_from_zero(job->arrival_ms))
            return;
        if (is_calendar_time(job->arrival_ms) ? !dated : !undated)
            *(is_calendar_time(job->arrival_ms) ? &dated : &undated) = job;
    }
    if (dated && undated)
        notices_add(&workload->notices, CLOCKS_DIFFER,
                    "the arrival of job \"%.60s\" is %s from 0, but that of \"%.60s\" is a date, "
                    "%s, so a run begins in 1970; write all arrivals on one clock",
                    job_name(workload, undated), human_time(undated->arrival_ms).text,
                    job_name(workload, dated), human_time(dated->arrival_ms).text);
}

void note_zones(struct workload *workload, const struct cluster *cluster,
                const struct node_events *events)
{
    const unsigned zones[] = {workload->source.zones, cluster->source.zones, events->source.zones};
    static const char *const names[] = {"jobs", "joins", "events"};
    for (size_t bare = 0; bare < COUNT_OF(zones); bare++)
        for (size_t zoned = 0; zoned < COUNT_OF(zones); zoned++)
            if (zones[bare] == ZONE_NOT_GIVEN && zones[zoned] == ZONE_OFF_UTC)
                notices_add(&workload->notices, CLOCKS_DIFFER,
                            "the dates of the %s have a zone, but those of the %s have none, and "
                            "were read as UTC; "
                            "if both are local times, give both a zone or neither",
                            names[zoned], names[bare]);
}
