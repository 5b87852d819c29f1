#include "input/slurm/jobs/submit_line.h"

#include "input/values/scan.h"

/* Any other option takes the next word as its value, unless it has one attached. */
#define SHORT_SWITCHES "EHIkKlOQsuvWXZ"
#define LONG_SWITCHES                                                                              \
    "contiguous|exact|exclusive|get-user-env|hold|ignore-pbs|immediate|kill-on-bad-exit|label|"    \
    "nice|no-kill|no-requeue|no-shell|overcommit|overlap|oversubscribe|parsable|preserve-env|"     \
    "propagate|pty|quiet|reboot|requeue|spread-job|unbuffered|use-min-nodes|verbose|wait|x11"

struct word {
    const char *text;
    size_t length;
};

static struct word next_word(const char **at)
{
    struct word word = {.text = skip_spaces(*at)};
    word.length = strcspn(word.text, " \t");
    *at = word.text + word.length;
    return word;
}

uint32_t array_throttle(const char *tasks, size_t length)
{
    const char *mark = memchr(tasks, '%', length);
    return mark && is_digit(mark[1]) ? (uint32_t)MIN(strtol(mark + 1, NULL, 10), INT32_MAX) : 0;
}

static bool is_option(struct word name, char letter, const char *long_names)
{
    return name.length == 1 ? *name.text == letter : word_among(name.text, name.length, long_names);
}

static void take_option(struct submit_options *options, struct word name, struct word value)
{
    if (is_option(name, 'G', "gpus"))
        options->total_gpus = true;
    else if (is_option(name, 'N', "nodes"))
        options->fixed_nodes |= !memchr(value.text, '-', value.length);
    else if (is_option(name, 0, "gres|gpus-per-node"))
        options->fixed_nodes = true;
    else if (is_option(name, 0, "exclusive")) /* =user and =mcs still share the node */
        options->exclusive = !value.length;
    else if (is_option(name, 'a', "array"))
        options->array_limit = array_throttle(value.text, value.length);
}

/* The options end at the script or program, whose own --gpus is no concern of Slurm's. */
struct submit_options parse_submit_line(const char *line)
{
    struct submit_options options = {0};
    next_word(&line);
    for (struct word word; (word = next_word(&line)).length > 1 && *word.text == '-';) {
        bool is_long = word.text[1] == '-';
        struct word name = {word.text + 1 + is_long, is_long ? strcspn(word.text + 2, "= \t") : 1};
        struct word value = {.text = name.text + name.length};
        value.text += *value.text == '=';
        value.length = (size_t)(line - value.text);
        if (!name.length || is_option(name, 0, "wrap"))
            break;
        bool is_switch = is_long ? word_among(name.text, name.length, LONG_SWITCHES)
                                 : strchr(SHORT_SWITCHES, *name.text) != NULL;
        if (name.text + name.length == line && !is_switch)
            value = next_word(&line);
        take_option(&options, name, value);
    }
    return options;
}
