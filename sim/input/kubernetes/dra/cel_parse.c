/* Recursive descent. After the first failure nothing more is taken, so every loop ends. */
#include "input/kubernetes/dra/cel_tree.h"

#include "input/values/scan.h"
#include "input/values/units.h"

struct cel_parser {
    struct cel_program *program;
    const char *at;
    const char *failed_at; /* or NULL */
    int depth;
};

static struct cel_node *parse_expression(struct cel_parser *parser);

static void require(struct cel_parser *parser, bool holds, const char *where)
{
    if (!holds && !parser->failed_at) {
        parser->failed_at = where;
        parser->at = "";
    }
}

static const char *next_token(struct cel_parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    while (starts_with(parser->at, "//")) {
        parser->at += strcspn(parser->at, "\n");
        parser->at += strspn(parser->at, " \t\r\n");
    }
    return parser->at;
}

static bool is_name_letter(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

static bool take(struct cel_parser *parser, const char *token)
{
    size_t length = strlen(token);
    if (!starts_with(next_token(parser), token) ||
        (is_letter(*token) && is_name_letter(parser->at[length])))
        return false;
    parser->at += length;
    return true;
}

static void expect(struct cel_parser *parser, const char *token)
{
    bool taken = take(parser, token);
    require(parser, taken, parser->at);
}

static struct cel_node *new_node(struct cel_parser *parser, struct cel_node node)
{
    return arena_duplicate(&parser->program->arena, &node, 1, sizeof node);
}

static const char *parse_name(struct cel_parser *parser)
{
    const char *start = next_token(parser);
    while (is_name_letter(*parser->at))
        parser->at++;
    const char *name = arena_text_n(&parser->program->arena, start, (size_t)(parser->at - start));
    require(parser, *name, start);
    return name;
}

static bool at_string(struct cel_parser *parser)
{
    const char *at = next_token(parser);
    at += *at == 'r' || *at == 'R';
    return *at == '\'' || *at == '"';
}

static const char *parse_string(struct cel_parser *parser)
{
    SCOPED(buffer) text = {0};
    bool sound = at_string(parser);
    const char *start = parser->at;
    if (sound) {
        bool raw = is_letter(*start);
        char quote = start[raw];
        const char *at = start + raw + 1;
        for (; sound && *at != quote; at++) {
            bool escaped = *at == '\\' && !raw;
            at += escaped;
            sound = *at && *at != '\n' && (!escaped || strchr("\\'\"", *at));
            buffer_add_n(&text, at, sound);
            at -= !sound;
        }
        parser->at = sound ? at + 1 : at;
    }
    require(parser, sound, start);
    return arena_text(&parser->program->arena, buffer_text(&text));
}

static const char *parse_string_until(struct cel_parser *parser, const char *closing)
{
    const char *text = parse_string(parser);
    expect(parser, closing);
    return text;
}

/* attributes['DOMAIN'] or capacity['DOMAIN'], after "device." */
static struct cel_node *parse_domain(struct cel_parser *parser, enum cel_op op)
{
    struct cel_node *node = new_node(parser, (struct cel_node){.op = op});
    node->is_capacity = take(parser, "capacity");
    if (!node->is_capacity)
        expect(parser, "attributes");
    expect(parser, "[");
    node->domain = parse_string_until(parser, "]");
    return node;
}

static struct cel_node *name_field(struct cel_parser *parser, struct cel_node *node,
                                   const char *name)
{
    node->value.text = name;
    parser->program->reads_hardware |= !same_text(name, "type") && !same_text(name, "profile");
    return node;
}

static struct cel_node *parse_device(struct cel_parser *parser, enum cel_op op)
{
    expect(parser, ".");
    if (op == OP_FIELD && take(parser, "driver"))
        return new_node(parser, (struct cel_node){.op = OP_DRIVER});
    if (op == OP_FIELD && take(parser, "allowMultipleAllocations"))
        return new_node(parser, (struct cel_node){.op = OP_MULTIPLE_ALLOCATIONS});
    struct cel_node *node = parse_domain(parser, op);
    if (take(parser, "["))
        return name_field(parser, node, parse_string_until(parser, "]"));
    expect(parser, ".");
    return name_field(parser, node, parse_name(parser));
}

static struct cel_value parse_literal(struct cel_parser *parser)
{
    const char *start = next_token(parser);
    struct cel_value value = {.type = CEL_INT};
    if (at_string(parser))
        return (struct cel_value){.type = CEL_STRING, .text = parse_string(parser)};
    if (take(parser, "true") || take(parser, "false"))
        return (struct cel_value){.type = CEL_BOOL, .number = *start == 't'};
    if (take(parser, "quantity") || take(parser, "semver")) {
        expect(parser, "(");
        value.type = *start == 'q' ? CEL_QUANTITY : CEL_VERSION;
        value.text = parse_string_until(parser, ")");
        require(parser,
                *start == 'q' ? !parse_quantity_milli(value.text, &value.number)
                              : cel_is_version(value.text),
                start);
        return value;
    }
    bool negative = take(parser, "-");
    const char *digits = parse_name(parser);
    require(parser, !digits[strspn(digits, "0123456789")] && !parse_integer(digits, &value.number),
            start);
    value.number = negative ? -value.number : value.number;
    return value;
}

static struct cel_node *parse_primary(struct cel_parser *parser)
{
    struct cel_node *node = NULL;
    if (take(parser, "device"))
        return parse_device(parser, OP_FIELD);
    if (take(parser, "has")) {
        expect(parser, "(");
        expect(parser, "device");
        node = parse_device(parser, OP_HAS);
    } else if (take(parser, "(")) {
        node = parse_expression(parser);
    } else {
        return new_node(parser, (struct cel_node){.value = parse_literal(parser)});
    }
    expect(parser, ")");
    return node;
}

static struct cel_node *parse_method(struct cel_parser *parser, const struct cel_node *subject)
{
    static const struct {
        const char *name;
        enum cel_op op;
        bool has_argument;
        int part;
    } methods[] = {
        {"lowerAscii", OP_LOWER, false, 0},      {"upperAscii", OP_UPPER, false, 0},
        {"startsWith", OP_STARTS_WITH, true, 0}, {"endsWith", OP_ENDS_WITH, true, 0},
        {"contains", OP_CONTAINS, true, 0},      {"matches", OP_MATCHES, false, 0},
        {"compareTo", OP_COMPARE_TO, true, 0},   {"isGreaterThan", OP_GREATER_THAN, true, 0},
        {"isLessThan", OP_LESS_THAN, true, 0},   {"major", OP_VERSION_PART, false, 0},
        {"minor", OP_VERSION_PART, false, 1},    {"patch", OP_VERSION_PART, false, 2}};
    struct cel_node *node = new_node(parser, (struct cel_node){.left = subject});
    size_t i = 0;
    while (i < COUNT_OF(methods) && !take(parser, methods[i].name))
        i++;
    require(parser, i < COUNT_OF(methods), parser->at);
    if (i == COUNT_OF(methods))
        return node;
    node->op = methods[i].op;
    node->value.number = methods[i].part;
    expect(parser, "(");
    if (node->op == OP_MATCHES) {
        const char *start = next_token(parser);
        node->pattern = cel_add_pattern(parser->program, parse_string(parser));
        require(parser, node->pattern, start);
    } else if (methods[i].has_argument) {
        node->right = parse_expression(parser);
    }
    expect(parser, ")");
    return node;
}

static struct cel_node *parse_unary(struct cel_parser *parser)
{
    size_t negations = 0;
    while (take(parser, "!"))
        negations++;
    struct cel_node *node = parse_primary(parser);
    while (take(parser, "."))
        node = parse_method(parser, node);
    /* Two are kept of an even number, as they still need a boolean. */
    for (negations = negations ? 2 - negations % 2 : 0; negations > 0; negations--)
        node = new_node(parser, (struct cel_node){.op = OP_NOT, .left = node});
    return node;
}

/* After "in": a list, or the map of a domain. */
static struct cel_node *parse_membership(struct cel_parser *parser, const struct cel_node *item)
{
    const char *start = next_token(parser);
    if (take(parser, "device")) {
        bool named = item->op == OP_LITERAL && item->value.type == CEL_STRING;
        require(parser, named, start);
        expect(parser, ".");
        return name_field(parser, parse_domain(parser, OP_HAS), named ? item->value.text : "");
    }
    struct cel_node *node = new_node(parser, (struct cel_node){.op = OP_IN, .left = item});
    expect(parser, "[");
    while (!parser->failed_at && !take(parser, "]")) {
        struct cel_node *element = parse_expression(parser);
        element->next = node->right;
        node->right = element;
        if (!take(parser, ","))
            require(parser, *next_token(parser) == ']', parser->at);
    }
    return node;
}

static struct cel_node *parse_relation(struct cel_parser *parser)
{
    static const struct {
        const char *sign;
        enum cel_op op;
    } relations[] = {{"==", OP_EQUAL},    {"!=", OP_UNEQUAL}, {"<=", OP_AT_MOST},
                     {">=", OP_AT_LEAST}, {"<", OP_BELOW},    {">", OP_ABOVE}};
    struct cel_node *left = parse_unary(parser);
    if (take(parser, "in"))
        return parse_membership(parser, left);
    for (size_t i = 0; i < COUNT_OF(relations); i++)
        if (take(parser, relations[i].sign))
            return new_node(parser, (struct cel_node){.op = relations[i].op,
                                                      .left = left,
                                                      .right = parse_unary(parser)});
    return left;
}

static struct cel_node *parse_logic(struct cel_parser *parser, enum cel_op op)
{
    struct cel_node *node = NULL;
    do {
        struct cel_node *term = op == OP_OR ? parse_logic(parser, OP_AND) : parse_relation(parser);
        node = node ? new_node(parser, (struct cel_node){.op = op, .left = node, .right = term})
                    : term;
    } while (take(parser, op == OP_OR ? "||" : "&&"));
    return node;
}

static struct cel_node *parse_expression(struct cel_parser *parser)
{
    require(parser, ++parser->depth <= MAX_NESTING, parser->at);
    struct cel_node *node = parse_logic(parser, OP_OR);
    if (take(parser, "?")) {
        node = new_node(parser, (struct cel_node){.op = OP_CHOICE, .left = node});
        node->right = parse_logic(parser, OP_OR);
        expect(parser, ":");
        node->other = parse_expression(parser);
    }
    parser->depth--;
    return node;
}

struct cel_program *cel_compile(const char *expression, struct arena *arena, const char **problem)
{
    if (strlen(expression) > MAX_EXPRESSION_BYTES) {
        *problem = arena_format(arena, "is over the limit of %d bytes", MAX_EXPRESSION_BYTES);
        return NULL;
    }
    struct cel_parser parser = {.program = allocate(1, sizeof *parser.program), .at = expression};
    parser.program->root = parse_expression(&parser);
    const char *rest = next_token(&parser);
    require(&parser, !*rest, rest);
    if (!parser.failed_at)
        return parser.program;
    *problem = *parser.failed_at
                   ? arena_format(arena, "is not supported from \"%.30s\" on", parser.failed_at)
                   : "ends too early";
    cel_free(parser.program);
    return NULL;
}

void cel_free(struct cel_program *program)
{
    if (!program)
        return;
    for (struct cel_pattern *pattern = program->patterns; pattern; pattern = pattern->next)
        regfree(&pattern->compiled);
    arena_release(&program->arena);
    free(program);
}

bool cel_reads_hardware(const struct cel_program *program)
{
    return program->reads_hardware;
}
