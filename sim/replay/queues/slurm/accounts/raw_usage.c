#include "replay/queues/slurm/accounts/raw_usage.h"

/* Slurm's own rounding of the logarithm of 2. */
#define LN_2 0.693

void raw_usage_init(struct raw_usage *usage, const struct site *site)
{
    int64_t half_life_ms = site->config.priority.half_life_ms;
    *usage = (struct raw_usage){
        .site = site,
        .of = allocate(site->association_count, sizeof *usage->of),
        .period_end_ms = run_view(site->run)->arrivals.first_ms,
        .decay = half_life_ms ? fmax(1 - LN_2 * 1000 / (double)half_life_ms, 0) : 1};
    for (size_t i = 0; i < site->association_count; i++)
        usage->of[i].raw = site->associations[i].usage;
}

void raw_usage_release(struct raw_usage *usage)
{
    FREE_ALL(usage->of, usage->recent, usage->places);
}

/* Slurm decays all of a span as if it had been used at the span's beginning. */
static double decayed_s(const struct raw_usage *usage, int64_t span_ms)
{
    double seconds = (double)span_ms / 1000;
    return seconds * pow(usage->decay, seconds);
}

static void add_up_the_tree(struct raw_usage *usage, uint32_t association,
                            struct association_usage more)
{
    for (uint32_t at = association; at != SLURM_NONE; at = usage->site->associations[at].parent) {
        usage->of[at].raw += more.raw;
        usage->of[at].ended += more.ended;
        usage->of[at].rate = fmax(usage->of[at].rate + more.rate, 0);
    }
}

/* Over periods in which no job starts or stops, usage is a geometric series. */
static void close_periods(struct raw_usage *usage, int64_t periods)
{
    int64_t period_ms = usage->site->config.priority.period_ms;
    double each = pow(usage->decay, (double)period_ms / 1000), all = pow(each, (double)periods);
    double added_s =
        decayed_s(usage, period_ms) * (each < 1 ? (1 - all) / (1 - each) : (double)periods);
    for (size_t i = 0; i < usage->site->association_count; i++) {
        struct association_usage *of = &usage->of[i];
        of->raw = (of->raw + of->ended) * all + of->rate * added_s;
        of->ended = 0;
    }
    usage->period_end_ms += periods * period_ms;
}

void raw_usage_advance(struct raw_usage *usage)
{
    int64_t period_ms = usage->site->config.priority.period_ms;
    int64_t elapsed_ms = run_now(usage->site->run) - usage->period_end_ms;
    if (elapsed_ms < period_ms)
        return;
    close_periods(usage, 1);
    for (const struct recent_job *job = usage->recent;
         job && job < usage->recent + usage->recent_count; job++)
        add_up_the_tree(
            usage, job->association,
            (struct association_usage){
                .raw = job->billing * decayed_s(usage, usage->period_end_ms - job->start_ms),
                .rate = job->billing});
    usage->recent_count = 0;
    if (elapsed_ms >= 2 * period_ms)
        close_periods(usage, elapsed_ms / period_ms - 1);
}

void raw_usage_start(struct raw_usage *usage, uint32_t running_id, uint32_t association,
                     double billing)
{
    EXTEND_TO(usage->places, usage->place_count, usage->place_capacity, running_id);
    usage->places[running_id] = (uint32_t)usage->recent_count;
    APPEND(usage->recent, usage->recent_count, usage->recent_capacity,
           (struct recent_job){running_id, association, billing, run_now(usage->site->run)});
}

void raw_usage_stop(struct raw_usage *usage, uint32_t running_id, uint32_t association,
                    double billing)
{
    uint32_t place = usage->places[running_id];
    bool is_recent = place < usage->recent_count && usage->recent[place].running_id == running_id;
    int64_t since_ms = is_recent ? usage->recent[place].start_ms : usage->period_end_ms;
    add_up_the_tree(usage, association,
                    (struct association_usage){
                        .ended = billing * decayed_s(usage, run_now(usage->site->run) - since_ms),
                        .rate = is_recent ? 0 : -billing});
    if (is_recent) {
        usage->recent[place] = usage->recent[--usage->recent_count];
        usage->places[usage->recent[place].running_id] = place;
    }
}
