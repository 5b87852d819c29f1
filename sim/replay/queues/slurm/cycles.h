/* When the main scheduler and backfill run. Neither starts a job at the instant that room appears:
 * slurmctld looks about once a second for a pass that is due. A pass that follows no change would
 * do nothing, and is left out. */
#pragma once

#include "model/slurm/config.h"

struct cycles {
    const struct slurm_config *config;
    int64_t origin_ms;
    int64_t last_poll;  /* of the main scheduler's latest pass */
    int64_t asked_poll; /* of the pass that has been asked for, if it is after that */
    int64_t last_backfill_ms;
    bool full_is_due, backfill_is_due;
};

enum main_turn { MAIN_NOT_NOW, MAIN_FRONT_ONLY, MAIN_FULL };

void cycles_init(struct cycles *cycles, const struct slurm_config *config, int64_t origin_ms);

/* Something has changed that the periodic passes should see. */
void cycles_note_change(struct cycles *cycles);

/* The same, for a submission, an end or a node, which also ask for a pass soon. */
void cycles_ask(struct cycles *cycles, int64_t now_ms);

static inline bool cycles_is_asked(const struct cycles *cycles)
{
    return cycles->asked_poll > cycles->last_poll;
}

/* Each says whether the pass is due now, and takes it as done. */
enum main_turn cycles_take_main(struct cycles *cycles, int64_t now_ms);
bool cycles_take_backfill(struct cycles *cycles, int64_t now_ms);

/* The longest time from a submission to the next pass. */
int64_t cycles_longest_delay_ms(const struct cycles *cycles);

/* The next pass after now; or TIME_ENDLESS. */
int64_t cycles_next_ms(const struct cycles *cycles, int64_t now_ms);
