#include "input/generator/arrival_distribution.h"

#include "input/generator/draws.h"

void deck_init(struct deck *deck, uint32_t count)
{
    *deck = (struct deck){.cards = allocate(count, sizeof *deck->cards), .count = count};
    for (uint32_t i = 0; i < count; i++)
        deck->cards[i] = i;
}

uint32_t deck_deal(struct deck *deck, struct random *random)
{
    if (deck->dealt == deck->count)
        deck->dealt = 0;
    uint32_t at = deck->dealt + random_below(random, deck->count - deck->dealt);
    uint32_t card = deck->cards[at];
    deck->cards[at] = deck->cards[deck->dealt];
    deck->cards[deck->dealt++] = card;
    return card;
}

void deck_release(struct deck *deck)
{
    free(deck->cards);
}

void cycle_init(struct cycle *cycle, const double *rates, size_t bins, double bin_ms)
{
    double *even_ms = allocate(bins + 1, sizeof *even_ms);
    for (size_t i = 0; i < bins; i++)
        even_ms[i + 1] = even_ms[i] + rates[i];
    for (size_t i = 1; i <= bins; i++)
        even_ms[i] = even_ms[i] / even_ms[bins] * (double)bins * bin_ms;
    *cycle = (struct cycle){.even_ms = even_ms, .bins = bins, .bin_ms = bin_ms};
}

double cycle_to_even(const struct cycle *cycle, double time_ms)
{
    if (!cycle->bins)
        return time_ms;
    double within_ms = fmod(time_ms, cycle->even_ms[cycle->bins]);
    size_t bin = (size_t)(within_ms / cycle->bin_ms);
    double part = within_ms / cycle->bin_ms - (double)bin;
    return time_ms - within_ms + cycle->even_ms[bin] +
           part * (cycle->even_ms[bin + 1] - cycle->even_ms[bin]);
}

static double cycle_from_even(const struct cycle *cycle, double even_ms)
{
    if (!cycle->bins || !isfinite(even_ms))
        return even_ms;
    double within_ms = fmod(even_ms, cycle->even_ms[cycle->bins]);
    size_t low = 0;
    size_t high = cycle->bins;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (cycle->even_ms[middle] <= within_ms)
            low = middle;
        else
            high = middle;
    }
    double part = (within_ms - cycle->even_ms[low]) / (cycle->even_ms[high] - cycle->even_ms[low]);
    return even_ms - within_ms + ((double)low + part) * cycle->bin_ms;
}

void arrival_distribution_release(struct arrival_distribution *distribution)
{
    FREE_ALL(distribution->gaps_ms, distribution->cycle.even_ms);
}

void arrival_clock_init(struct arrival_clock *clock,
                        const struct arrival_distribution *distribution, uint64_t seed)
{
    /* The usual length for a block bootstrap: runs of short gaps stay together. */
    size_t length = 1;
    while (length * length * length < distribution->gap_count)
        length++;
    *clock = (struct arrival_clock){.distribution = distribution,
                                    .random = random_stream(seed, "arrivals"),
                                    .block_length = length};
    deck_init(&clock->blocks, (uint32_t)((distribution->gap_count + length - 1) / length));
}

static double recorded_gap(struct arrival_clock *clock)
{
    if (clock->gap == clock->block_end) {
        clock->gap = deck_deal(&clock->blocks, &clock->random) * clock->block_length;
        clock->block_end = clock->gap + clock->block_length;
        clock->block_end = MIN(clock->block_end, clock->distribution->gap_count);
    }
    return clock->distribution->gaps_ms[clock->gap++];
}

/* A burst goes on with a fixed chance, and the pause after it makes up the mean rate. */
static double bursty_gap(const struct arrival_distribution *distribution, struct random *random)
{
    double pause_ms = distribution->burst_size * distribution->mean_gap_ms -
                      (distribution->burst_size - 1) * distribution->burst_gap_ms;
    bool ends = random_unit(random) * distribution->burst_size < 1;
    return draw_exponential(random, ends ? pause_ms : distribution->burst_gap_ms);
}

static double next_gap(struct arrival_clock *clock)
{
    const struct arrival_distribution *distribution = clock->distribution;
    switch (distribution->pattern) {
    case ARRIVE_POISSON:
        return draw_exponential(&clock->random, distribution->mean_gap_ms);
    case ARRIVE_BURSTY:
        return bursty_gap(distribution, &clock->random);
    case ARRIVE_EVENLY:
        return distribution->mean_gap_ms;
    case ARRIVE_AS_RECORDED:
        return recorded_gap(clock);
    default:
        return 0;
    }
}

double arrival_clock_next(struct arrival_clock *clock)
{
    double time_ms = cycle_from_even(&clock->distribution->cycle, clock->even_ms);
    clock->even_ms += next_gap(clock) / clock->distribution->scale;
    return time_ms;
}

void arrival_clock_release(struct arrival_clock *clock)
{
    deck_release(&clock->blocks);
}
