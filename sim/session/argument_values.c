/* Arguments as numbers, durations, pairs and seeds. */
#include "session/arguments.h"

#include "base/parallel.h"
#include "input/values/units.h"

struct fields argument_pairs(const struct arguments *arguments, const char *name,
                             struct arena *arena)
{
    size_t count = argument_count(arguments, name);
    struct field *items = arena_allocate(arena, count + 1, sizeof *items);
    struct origin origin = {0};
    for (size_t i = 0; i < count; i++) {
        const struct argument *pair = argument_at(arguments, name, i);
        size_t length = strcspn(pair->text, "=");
        items[i] = (struct field){arena_text_n(arena, pair->text, length), pair->text + length + 1};
        if (i == 0)
            origin = pair->origin;
    }
    return (struct fields){.items = items, .count = count, .origin = origin};
}

bool argument_integer(const struct argument *argument, int64_t least, int64_t most, int64_t *value,
                      struct error *err)
{
    if (!argument)
        return true;
    int64_t number;
    if (parse_integer(argument->text, &number) || number < least || number > most)
        return fail_argument(err, argument,
                             "'%.60s' is not a whole number from %" PRId64 " to %" PRId64,
                             argument->text, least, most);
    *value = number;
    return true;
}

bool argument_positive(const struct argument *argument, double *value, struct error *err)
{
    if (!argument)
        return true;
    bool percent = ends_with(argument->text, "%");
    SCOPED(buffer) digits = {0};
    buffer_add_n(&digits, argument->text, strlen(argument->text) - percent);
    double number;
    bool valid = !parse_real(digits.text, &number) && number > 0;
    if (!valid)
        return fail_argument(err, argument, "'%.60s' is not a number above 0; write 1.3 or 130%%",
                             argument->text);
    *value = percent ? number / 100 : number;
    return true;
}

bool argument_duration(const struct argument *argument, int64_t *ms, struct error *err)
{
    return !argument || value_ok(parse_duration(argument->text, SECOND_MS, ms), argument->origin,
                                 argument->label, argument->text, err);
}

bool fail_unknown(const struct argument *argument, const char *what,
                  const char *(*known)(size_t index), struct error *err)
{
    struct suggestion suggestion = {.typed = argument->text};
    SCOPED(buffer) names = {0};
    for (size_t i = 0; known(i); i++) {
        suggestion_offer(&suggestion, known(i));
        buffer_format(&names, "%s%s", i ? ", " : "", known(i));
    }
    if (suggestion.best)
        (void)fail_argument(err, argument, "unknown %s '%.80s'; did you mean '%s'?", what,
                            argument->text, suggestion.best);
    else
        (void)fail_argument(err, argument, "unknown %s '%.80s'; give one of %s", what,
                            argument->text, buffer_text(&names));
    return false;
}

static bool read_seed_range(const struct argument *argument, int64_t *first, int64_t *last,
                            struct error *err)
{
    char *text = duplicate_text(argument->text);
    char *dots = strstr(text, "..");
    if (dots)
        *dots = '\0';
    bool valid = !parse_count(text, INT64_MAX, first) &&
                 !parse_count(dots ? dots + 2 : text, INT64_MAX, last) && *first <= *last;
    free(text);
    return valid || fail_argument(err, argument,
                                  "'%.60s' is not a seed or a rising range; write 42..51 or 1,5,9",
                                  argument->text);
}

static int by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return ORDER(x, y);
}

/* A repeated seed would narrow every interval without adding evidence. */
static bool check_distinct(const struct argument *argument, const struct seeds *seeds,
                           struct error *err)
{
    FREED uint64_t *sorted = duplicate(seeds->values, seeds->count, sizeof *sorted);
    qsort(sorted, seeds->count, sizeof *sorted, by_value);
    bool distinct = true;
    for (size_t i = 1; distinct && i < seeds->count; i++)
        if (sorted[i] == sorted[i - 1])
            distinct = fail_argument(err, argument, "seed %" PRIu64 " is given twice; keep one",
                                     sorted[i]);
    return distinct;
}

bool arguments_seeds(const struct arguments *arguments, struct seeds *seeds, struct error *err)
{
    *seeds = (struct seeds){0};
    size_t capacity = 0;
    const struct argument *one = argument_at(arguments, "seed", 0);
    const struct argument *many = argument_at(arguments, "seeds", 0);
    if (one && many && one->source == FROM_COMMAND_LINE && many->source == FROM_COMMAND_LINE)
        return fail_argument(err, one, "cannot go with --seeds; give one of them");
    if (!many || (one && one->source > many->source)) {
        int64_t seed = 1;
        if (!argument_integer(one, 0, INT64_MAX, &seed, err))
            return false;
        APPEND(seeds->values, seeds->count, capacity, (uint64_t)seed);
        return true;
    }

    const struct argument *range;
    for (size_t i = 0; (range = argument_at(arguments, "seeds", i)); i++) {
        int64_t first, last;
        if (!read_seed_range(range, &first, &last, err))
            return false;
        if ((uint64_t)(last - first) >= MAX_SWEEP_RUNS - seeds->count)
            return fail_argument(err, range, "more than the limit of %d runs; give fewer seeds",
                                 MAX_SWEEP_RUNS);
        for (uint64_t seed = (uint64_t)first; seed <= (uint64_t)last; seed++)
            APPEND(seeds->values, seeds->count, capacity, seed);
    }
    return check_distinct(many, seeds, err);
}

bool arguments_threads(const struct arguments *arguments, unsigned *threads, struct error *err)
{
    int64_t count = processor_count() < MAX_THREADS ? processor_count() : MAX_THREADS;
    if (!argument_integer(argument_at(arguments, "threads", 0), 1, MAX_THREADS, &count, err))
        return false;
    *threads = (unsigned)count;
    return true;
}
