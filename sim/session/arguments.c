#include "session/arguments.h"

#include "input/io/paths.h"
#include "input/topology/network.h"
#include "model/speed/speeds.h"
#include "session/plugins/exec.h"
#include "session/scenario.h"
#include "system/system.h"

/* The values of one option. */
struct option_values {
    const struct option_spec *option;
    struct argument *values;
    size_t count, capacity;
    size_t settled;     /* how many came from the sources before the one being read */
    bool shared;        /* its values are those at the scenario's top level */
    bool below_section; /* that is the scenario's top level, and its section had the key too */
};

struct arguments {
    struct option_set set;
    struct scenario scenario;
    struct option_values *options;
    size_t option_count;
    const char **operands;
    size_t operand_count, operand_capacity;
    const char **inputs;
    size_t input_count, input_capacity;
    bool stored, trusted;
    struct arena arena;
};

static struct option_values *find_option(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->option_count; i++)
        if (same_text(arguments->options[i].option->name, name))
            return &arguments->options[i];
    return NULL;
}

/* Is `word` one of "a|b|c"? */
static bool among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (;; words++) {
        size_t span = strcspn(words, "|");
        if (span == length && strncmp(words, word, length) == 0)
            return true;
        words += span;
        if (!*words)
            return false;
    }
}

static bool means_yes(const char *text)
{
    return among(text, "true|True|TRUE|yes|on|1");
}

static bool check_text(const struct option_spec *option, const struct argument *value,
                       struct error *err)
{
    const char *text = value->text;
    if (!option->value)
        return means_yes(text) || among(text, "false|False|FALSE|no|off|0") ||
               fail_argument(err, value, "'%.80s' is neither true nor false", text);
    if (!*text)
        return fail_argument(err, value, "a value is empty; give %s", option->value);
    if (strchr(option->value, '|') && !among(text, option->value))
        return fail_argument(err, value, "unknown value '%.80s'; give one of %s", text,
                             option->value);
    if (option->traits & OPTION_PAIRS && (text[0] == '=' || !strchr(text, '=')))
        return fail_argument(err, value, "'%.80s' is not of the form %s", text, option->value);
    return true;
}

static bool is_system_option(const struct option_spec *option)
{
    return same_text(option->name, "system-option");
}

/* Do the first `count` values give the name of this NAME=VALUE? */
static bool names_pair(const struct option_values *given, size_t count, const char *pair)
{
    SCOPED(arena) arena = {0};
    const char *name = arena_text_n(&arena, pair, strcspn(pair, "="));
    for (size_t i = 0; i < count; i++) {
        const char *text = given->values[i].text;
        const char *other = arena_text_n(&arena, text, strcspn(text, "="));
        if (is_system_option(given->option) ? system_options_same(name, other)
                                            : same_text(name, other))
            return true;
    }
    return false;
}

/* A pair of the scenario gives way to one of its name from a source that comes first. */
static bool pair_overridden(const struct option_values *given, const char *pair)
{
    return names_pair(given, given->settled, pair);
}

/* If the value names an input, makes it ready to open, and records it. */
static void settle_path(struct arguments *arguments, const struct option_spec *option,
                        struct argument *value)
{
    struct arena *arena = &arguments->arena;
    size_t start = 0;
    if (is_system_option(option)) {
        start = strcspn(value->text, "=") + 1;
        if (!system_option_is_path(arena_text_n(arena, value->text, start - 1)))
            return;
    } else if (same_text(option->name, "topology")) {
        if (!names_network_file(value->source == FROM_SCENARIO
                                    ? path_beside(arguments->scenario.path, value->text, arena)
                                    : value->text))
            return;
    } else if (!(option->traits & OPTION_PATH) || option->traits & OPTION_COMMAND_LINE_ONLY) {
        return;
    }
    if (same_text(option->name, "speeds") && same_text(value->text, TYPICAL_SPEEDS))
        return;
    if (value->source == FROM_SCENARIO) {
        const char *path = path_beside(arguments->scenario.path, value->text + start, arena);
        value->text = arena_format(arena, "%.*s%s", (int)start, value->text, path);
    }
    APPEND(arguments->inputs, arguments->input_count, arguments->input_capacity,
           value->text + start);
}

static bool add_one(struct arguments *arguments, struct option_values *given, struct argument value,
                    struct error *err)
{
    const struct option_spec *option = given->option;
    if (value.text && !check_text(option, &value, err))
        return false;
    if (given->count && !(option->traits & OPTION_MANY)) {
        if (value.source == FROM_SCENARIO)
            return fail_argument(err, &value,
                                 "`%s` takes one value; choose it with --%s, or move the list "
                                 "under a `compare:` key",
                                 arguments->set.name, option->name);
        if (!same_text(given->values[0].text, value.text))
            return fail_argument(err, &value, "is given twice, but `%s` takes one value",
                                 arguments->set.name);
        return true;
    }
    if (value.text && value.source == FROM_SCENARIO && option->traits & OPTION_PAIRS &&
        pair_overridden(given, value.text))
        return true;
    if (value.text)
        settle_path(arguments, option, &value);
    APPEND(given->values, given->count, given->capacity, value);
    return true;
}

/* Up to a comma. In a command, one within the shell's quotes or after a backslash does not count.
 */
static size_t span_of_value(const char *text, bool in_command)
{
    if (!in_command)
        return strcspn(text, ",");
    size_t span = 0;
    for (char quote = 0; text[span] && (quote || text[span] != ','); span++)
        if (text[span] == '\\' && quote != '\'' && text[span + 1])
            span++;
        else if (text[span] == quote)
            quote = 0;
        else if (!quote && strchr("'\"", text[span]))
            quote = text[span];
    return span;
}

static bool add(struct arguments *arguments, struct option_values *given, struct argument value,
                struct error *err)
{
    if (!value.text || !(given->option->traits & OPTION_COMMAS))
        return add_one(arguments, given, value, err);
    bool in_command = false; /* which goes on through the numbers of a grid */
    for (const char *rest = value.text;; rest++) {
        rest += strspn(rest, " ");
        in_command =
            starts_with(rest, EXEC_POLICY ":") || (in_command && strspn(rest, "0123456789+-."));
        size_t span = span_of_value(rest, in_command);
        size_t length = span;
        while (length && rest[length - 1] == ' ')
            length--;
        value.text = arena_text_n(&arguments->arena, rest, length);
        if (!add_one(arguments, given, value, err))
            return false;
        rest += span;
        if (!*rest)
            return true;
    }
}

/* Rows are a list of maps; a list of several inputs holds paths, lists or maps with a list. */
static bool is_rows(const struct value *list)
{
    for (const struct value *item = list->first; item; item = item->next)
        if (item->kind != VALUE_MAP || value_get(item, "rows") || value_get(item, "shapes"))
            return false;
    return true;
}

/* A system's option may have a list of values, each of which makes a pair. */
static bool take_pair(struct arguments *arguments, struct option_values *given,
                      struct argument value, const struct value *pair, struct error *err)
{
    bool listed = pair->kind == VALUE_LIST && pair->first && is_system_option(given->option);
    for (const struct value *item = listed ? pair->first : pair; item;
         item = listed ? item->next : NULL) {
        value.origin.line = item->line;
        if (!item->text)
            return fail_argument(err, &value, "'%.80s' needs text as its value", pair->key);
        value.text = arena_format(&arguments->arena, "%s=%s", pair->key, item->text);
        if (!add(arguments, given, value, err))
            return false;
    }
    return true;
}

static bool take_item(struct arguments *arguments, struct option_values *given, const char *key,
                      const struct value *item, struct error *err)
{
    const struct option_spec *option = given->option;
    struct argument value = {.label = key,
                             .text = item->text,
                             .origin = {arguments->scenario.path, item->line},
                             .source = FROM_SCENARIO};
    if (item->kind == VALUE_MAP && option->traits & OPTION_PAIRS) {
        for (const struct value *pair = item->first; pair; pair = pair->next)
            if (!take_pair(arguments, given, value, pair, err))
                return false;
        return true;
    }
    if (item->kind == VALUE_NULL)
        return fail_argument(err, &value, "has no value; give one, or remove the key");
    if (!item->text && !(option->traits & OPTION_INLINE))
        return fail_argument(err, &value, "needs plain text, not a list or a map; give %s",
                             option->value ? option->value : "true or false");
    value.tree = item->text ? NULL : item;
    return add(arguments, given, value, err);
}

static bool take_entry(struct arguments *arguments, struct option_values *given,
                       const struct value *entry, struct error *err)
{
    const struct option_spec *option = given->option;
    given->settled = given->count;
    if (entry->kind != VALUE_LIST || (option->traits & OPTION_INLINE && is_rows(entry)))
        return take_item(arguments, given, entry->key, entry, err);
    for (const struct value *item = entry->first; item; item = item->next)
        if (!take_item(arguments, given, entry->key, item, err))
            return false;
    return true;
}

static bool fill_option(struct arguments *arguments, struct option_values *given, struct error *err)
{
    const struct option_spec *option = given->option;
    if (given->count && !(option->traits & OPTION_PAIRS))
        return true;
    const struct value *entry = scenario_value(&arguments->scenario, arguments->set.name, option);
    if (!entry) {
        const char *label = arena_format(&arguments->arena, "--%s", option->name);
        struct argument value = {.label = label, .text = option->fallback};
        return !option->fallback || add(arguments, given, value, err);
    }
    if (!take_entry(arguments, given, entry, err))
        return false;
    /* A section that varies one of a system's settings still needs the system's files. */
    const struct value *top = scenario_value(&arguments->scenario, NULL, option);
    given->shared = top == entry;
    given->below_section = top && top != entry && is_system_option(option);
    return !given->below_section || take_entry(arguments, given, top, err);
}

static bool check_standard_input(const struct arguments *arguments, struct error *err)
{
    size_t uses = 0;
    for (size_t i = 0; i < arguments->input_count; i++)
        uses += same_text(arguments->inputs[i], "-");
    return uses < 2 || fail(err, "only one input can be standard input (-); name a file");
}

bool arguments_complete(struct arguments *arguments, const struct option_set *sets,
                        struct error *err)
{
    if (arguments->set.takes_scenario && arguments->operand_count == 1 &&
        !scenario_read(&arguments->scenario, arguments->operands[0], sets, &arguments->arena, err))
        return false;
    if (arguments->scenario.path)
        APPEND(arguments->inputs, arguments->input_count, arguments->input_capacity,
               arguments->scenario.path);
    for (size_t i = 0; i < arguments->option_count; i++)
        if (!fill_option(arguments, &arguments->options[i], err))
            return false;
    return check_standard_input(arguments, err);
}

struct arguments *arguments_new(struct option_set set)
{
    struct arguments *arguments = allocate(1, sizeof *arguments);
    arguments->set = set;
    size_t capacity = 0;
    const struct option_spec *option;
    while ((option = option_set_at(set, arguments->option_count)))
        APPEND(arguments->options, arguments->option_count, capacity,
               (struct option_values){.option = option});
    return arguments;
}

bool arguments_give(struct arguments *arguments, const char *name, struct argument value,
                    struct error *err)
{
    return add(arguments, find_option(arguments, name), value, err);
}

void arguments_add_operand(struct arguments *arguments, const char *operand)
{
    APPEND(arguments->operands, arguments->operand_count, arguments->operand_capacity, operand);
}

void arguments_set_stored(struct arguments *arguments, bool trusted)
{
    arguments->stored = true;
    arguments->trusted = trusted;
}

bool argument_is_trusted(const struct arguments *arguments, const struct argument *value)
{
    if (arguments->stored)
        return arguments->trusted;
    return value->source != FROM_SCENARIO || argument_flag(arguments, "allow-plugins");
}

struct arena *arguments_arena(struct arguments *arguments)
{
    return &arguments->arena;
}

struct option_set arguments_options(const struct arguments *arguments)
{
    return arguments->set;
}

void arguments_free(struct arguments *arguments)
{
    if (!arguments)
        return;
    for (size_t i = 0; i < arguments->option_count; i++)
        free(arguments->options[i].values);
    FREE_ALL(arguments->options, (void *)arguments->inputs, (void *)arguments->operands);
    arena_release(&arguments->arena);
    free(arguments);
}

const char *arguments_operand(const struct arguments *arguments, size_t index)
{
    return index < arguments->operand_count ? arguments->operands[index] : NULL;
}

const char *arguments_scenario(const struct arguments *arguments)
{
    return arguments->scenario.path;
}

const char *arguments_title(const struct arguments *arguments)
{
    return arguments->scenario.title;
}

struct input_paths arguments_inputs(const struct arguments *arguments)
{
    return (struct input_paths){arguments->inputs, arguments->input_count};
}

size_t argument_count(const struct arguments *arguments, const char *name)
{
    const struct option_values *given = find_option(arguments, name);
    return given ? given->count : 0;
}

const struct argument *argument_at(const struct arguments *arguments, const char *name,
                                   size_t index)
{
    const struct option_values *given = find_option(arguments, name);
    return given && index < given->count ? &given->values[index] : NULL;
}

const char *argument_text(const struct arguments *arguments, const char *name)
{
    const struct argument *value = argument_at(arguments, name, 0);
    return value ? value->text : NULL;
}

bool argument_is_shared(const struct arguments *arguments, const char *name)
{
    const struct option_values *given = find_option(arguments, name);
    return given && given->shared;
}

bool argument_given(const struct arguments *arguments, const char *name)
{
    const struct argument *value = argument_at(arguments, name, 0);
    return value && value->source != FROM_DEFAULT;
}

bool argument_flag(const struct arguments *arguments, const char *name)
{
    const char *text = argument_text(arguments, name);
    return text && means_yes(text);
}
