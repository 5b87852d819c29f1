#include "replay/queues/slurm/cycles.h"

/* Each of the two threads sleeps for whole seconds and then works a little, so its turns drift
 * against the clock. Backfill's fall between the main scheduler's. */
enum { WORK_MS = 20, POLL_MS = 1000 + WORK_MS, BACKFILL_OFFSET_MS = 500 };

void cycles_init(struct cycles *cycles, const struct slurm_config *config, int64_t origin_ms)
{
    *cycles = (struct cycles){.config = config,
                              .origin_ms = origin_ms,
                              .last_poll = -1,
                              .asked_poll = -1,
                              .last_backfill_ms = origin_ms + BACKFILL_OFFSET_MS};
}

static int64_t divide_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step;
}

static bool main_is_on(const struct cycles *cycles)
{
    return cycles->config->main.interval_ms != TIME_NONE;
}

static int64_t polls_between_full_passes(const struct cycles *cycles)
{
    return MAX(cycles->config->main.interval_ms / 1000, 1);
}

static int64_t polls_between_passes(const struct cycles *cycles)
{
    const struct slurm_main_cycle *main = &cycles->config->main;
    return MAX(main->batch_delay_ms, main->min_interval_ms) / 1000;
}

/* The first poll from this time on that has had no pass. */
static int64_t first_poll(const struct cycles *cycles, int64_t from_ms)
{
    int64_t poll = divide_up(from_ms - cycles->origin_ms, POLL_MS);
    return MAX(poll, cycles->last_poll + 1);
}

static int64_t first_full_poll(const struct cycles *cycles, int64_t from_ms)
{
    int64_t step = polls_between_full_passes(cycles);
    return divide_up(first_poll(cycles, from_ms), step) * step;
}

static int64_t poll_ms(const struct cycles *cycles, int64_t poll)
{
    return cycles->origin_ms + poll * POLL_MS;
}

static int64_t backfill_step_ms(const struct cycles *cycles)
{
    return MAX(cycles->config->backfill.interval_ms, 1000) + WORK_MS;
}

static int64_t first_backfill_ms(const struct cycles *cycles, int64_t from_ms)
{
    int64_t step_ms = backfill_step_ms(cycles);
    int64_t steps = divide_up(from_ms - cycles->last_backfill_ms, step_ms);
    return cycles->last_backfill_ms + MAX(steps, 1) * step_ms;
}

void cycles_note_change(struct cycles *cycles)
{
    cycles->full_is_due = main_is_on(cycles);
    cycles->backfill_is_due = cycles->config->backfill.on;
}

void cycles_ask(struct cycles *cycles, int64_t now_ms)
{
    cycles_note_change(cycles);
    /* A pass that was asked for took place even if no job waited for it. */
    if (cycles_is_asked(cycles) && poll_ms(cycles, cycles->asked_poll) < now_ms)
        cycles->last_poll = cycles->asked_poll;
    if (cycles_is_asked(cycles) || !main_is_on(cycles))
        return;
    int64_t full = first_full_poll(cycles, now_ms), soonest = first_poll(cycles, now_ms);
    int64_t previous = MAX(cycles->last_poll, full - polls_between_full_passes(cycles));
    int64_t allowed = previous + polls_between_passes(cycles);
    cycles->asked_poll = MIN(full, MAX(soonest, allowed));
}

enum main_turn cycles_take_main(struct cycles *cycles, int64_t now_ms)
{
    if (!main_is_on(cycles))
        return MAIN_NOT_NOW;
    int64_t poll = first_poll(cycles, now_ms);
    if (poll_ms(cycles, poll) != now_ms)
        return MAIN_NOT_NOW;
    bool full = cycles->full_is_due && poll % polls_between_full_passes(cycles) == 0;
    if (!full && poll != cycles->asked_poll)
        return MAIN_NOT_NOW;
    cycles->last_poll = poll;
    cycles->full_is_due &= !full;
    return full ? MAIN_FULL : MAIN_FRONT_ONLY;
}

bool cycles_take_backfill(struct cycles *cycles, int64_t now_ms)
{
    if (!cycles->backfill_is_due || first_backfill_ms(cycles, now_ms) != now_ms)
        return false;
    cycles->last_backfill_ms = now_ms;
    cycles->backfill_is_due = false;
    return true;
}

int64_t cycles_longest_delay_ms(const struct cycles *cycles)
{
    if (!main_is_on(cycles))
        return backfill_step_ms(cycles);
    return MIN(MAX(polls_between_passes(cycles), 1), polls_between_full_passes(cycles)) * POLL_MS;
}

int64_t cycles_next_ms(const struct cycles *cycles, int64_t now_ms)
{
    int64_t asked_ms = poll_ms(cycles, cycles->asked_poll);
    int64_t full_ms =
        cycles->full_is_due ? poll_ms(cycles, first_full_poll(cycles, now_ms + 1)) : TIME_ENDLESS;
    int64_t next_ms =
        cycles->backfill_is_due ? first_backfill_ms(cycles, now_ms + 1) : TIME_ENDLESS;
    next_ms = MIN(next_ms, full_ms);
    return asked_ms > now_ms ? MIN(next_ms, asked_ms) : next_ms;
}
