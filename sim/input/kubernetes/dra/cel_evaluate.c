/* An error is a value, which only a deciding side of && or || can absorb. */
#include "input/kubernetes/dra/cel_tree.h"

#include "input/values/scan.h"

#include <ctype.h>

static const struct cel_value wrong_type = {.text = "a value has the wrong type"};

static struct cel_value boolean(bool truth)
{
    return (struct cel_value){.type = CEL_BOOL, .number = truth};
}

struct cel_value cel_field_of(const struct cel_device *device, bool is_capacity, const char *domain,
                              const char *name)
{
    for (size_t i = 0; i < device->field_count; i++) {
        const struct cel_field *field = &device->fields[i];
        if (field->is_capacity == is_capacity && same_text(field->name, name) &&
            same_text(field->domain, domain))
            return field->value;
    }
    return (struct cel_value){.text = "an attribute or capacity is missing"};
}

bool cel_is_version(const char *text)
{
    for (int part = 0; part < 3; part++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 18 || (part < 2 && text[digits] != '.'))
            return false;
        text += digits + (part < 2);
    }
    return !*text || *text == '-' || *text == '+';
}

static int64_t version_part(const char *text, int64_t part)
{
    for (; part > 0; part--)
        text += strcspn(text, ".") + 1;
    return strtoll(text, NULL, 10);
}

/* Pre-release labels, by their parts: numbers come before words, and a prefix first. */
static int compare_labels(const char *a, const char *b)
{
    while (*a && *a != '+' && *b && *b != '+') {
        size_t a_length = strcspn(++a, ".+"), b_length = strcspn(++b, ".+");
        bool a_word = strspn(a, "0123456789") < a_length;
        bool b_word = strspn(b, "0123456789") < b_length;
        int by_length = ORDER(a_length, b_length);
        int by_letters = strncmp(a, b, MIN(a_length, b_length));
        int order = a_word ? THEN(by_letters, by_length) : THEN(by_length, by_letters);
        if (a_word != b_word || order)
            return a_word != b_word ? a_word - b_word : ORDER(order, 0);
        a += a_length;
        b += b_length;
    }
    return (*a == '.') - (*b == '.');
}

static int compare_versions(const char *a, const char *b)
{
    for (int part = 0; part < 3; part++)
        if (version_part(a, part) != version_part(b, part))
            return version_part(a, part) < version_part(b, part) ? -1 : 1;
    a += strcspn(a, "-+");
    b += strcspn(b, "-+");
    return *a == '-' && *b == '-' ? compare_labels(a, b) : (*b == '-') - (*a == '-');
}

static int compare(struct cel_value a, struct cel_value b)
{
    if (a.type == CEL_VERSION)
        return compare_versions(a.text, b.text);
    return a.type == CEL_STRING ? strcmp(a.text, b.text) : ORDER(a.number, b.number);
}

bool cel_equal(struct cel_value a, struct cel_value b)
{
    return a.type != CEL_ERROR && a.type == b.type && compare(a, b) == 0;
}

/* Quantities and versions have methods in place of the signs. */
static struct cel_value apply_order(enum cel_op op, struct cel_value a, struct cel_value b)
{
    bool by_method = op == OP_COMPARE_TO || op == OP_GREATER_THAN || op == OP_LESS_THAN;
    if (a.type != b.type || by_method != (a.type == CEL_QUANTITY || a.type == CEL_VERSION))
        return wrong_type;
    int order = compare(a, b);
    if (op == OP_COMPARE_TO)
        return (struct cel_value){.type = CEL_INT, .number = order};
    if (order == 0)
        return boolean(op == OP_AT_MOST || op == OP_AT_LEAST);
    return boolean((order < 0) == (op == OP_BELOW || op == OP_AT_MOST || op == OP_LESS_THAN));
}

static struct cel_value apply_to_two(enum cel_op op, struct cel_value a, struct cel_value b)
{
    if (op == OP_EQUAL || op == OP_UNEQUAL)
        return boolean(cel_equal(a, b) == (op == OP_EQUAL));
    if (op != OP_STARTS_WITH && op != OP_ENDS_WITH && op != OP_CONTAINS)
        return apply_order(op, a, b);
    if (a.type != CEL_STRING || b.type != CEL_STRING)
        return wrong_type;
    if (op == OP_CONTAINS)
        return boolean(strstr(a.text, b.text));
    return boolean(op == OP_STARTS_WITH ? starts_with(a.text, b.text) : ends_with(a.text, b.text));
}

static struct cel_value apply_to_one(const struct cel_node *node, struct cel_value value,
                                     struct arena *arena)
{
    if (node->op == OP_NOT)
        return value.type == CEL_BOOL ? boolean(!value.number) : wrong_type;
    if (value.type != (node->op == OP_VERSION_PART ? CEL_VERSION : CEL_STRING))
        return wrong_type;
    if (node->op == OP_VERSION_PART)
        return (struct cel_value){CEL_INT, version_part(value.text, node->value.number), NULL};
    if (node->op == OP_MATCHES)
        return boolean(regexec(&node->pattern->compiled, value.text, 0, NULL, 0) == 0);
    char *text = arena_text(arena, value.text);
    for (char *at = text; *at; at++)
        if (is_letter(*at))
            *at = (char)(node->op == OP_LOWER ? tolower(*at) : toupper(*at));
    return (struct cel_value){.type = CEL_STRING, .text = text};
}

static struct cel_value as_boolean(struct cel_value value)
{
    return value.type == CEL_BOOL || value.type == CEL_ERROR ? value : wrong_type;
}

static struct cel_value leaf_value(const struct cel_node *node, const struct cel_device *device)
{
    if (node->op == OP_LITERAL)
        return node->value;
    if (node->op == OP_DRIVER)
        return (struct cel_value){.type = CEL_STRING, .text = device->driver};
    if (node->op == OP_MULTIPLE_ALLOCATIONS)
        return boolean(device->multiple_allocations);
    struct cel_value field =
        cel_field_of(device, node->is_capacity, node->domain, node->value.text);
    return node->op == OP_HAS ? boolean(field.type != CEL_ERROR) : field;
}

static struct cel_value evaluate(const struct cel_node *node, const struct cel_device *device,
                                 struct arena *arena);

static struct cel_value apply_logic(const struct cel_node *node, struct cel_value left,
                                    const struct cel_device *device, struct arena *arena)
{
    bool decisive = node->op == OP_OR;
    if (left.type == CEL_BOOL && left.number == decisive)
        return left;
    struct cel_value right = as_boolean(evaluate(node->right, device, arena));
    return left.type == CEL_BOOL || (right.type == CEL_BOOL && right.number == decisive) ? right
                                                                                         : left;
}

static struct cel_value apply_in(const struct cel_node *element, struct cel_value item,
                                 const struct cel_device *device, struct arena *arena)
{
    bool found = false;
    for (; element; element = element->next) {
        struct cel_value value = evaluate(element, device, arena);
        if (value.type == CEL_ERROR)
            return value;
        found |= cel_equal(item, value);
    }
    return boolean(found);
}

static struct cel_value evaluate(const struct cel_node *node, const struct cel_device *device,
                                 struct arena *arena)
{
    if (!node->left)
        return leaf_value(node, device);
    struct cel_value left = evaluate(node->left, device, arena);
    if (node->op == OP_AND || node->op == OP_OR)
        return apply_logic(node, as_boolean(left), device, arena);
    if (left.type == CEL_ERROR)
        return left;
    if (node->op == OP_CHOICE)
        return left.type == CEL_BOOL
                   ? evaluate(left.number ? node->right : node->other, device, arena)
                   : wrong_type;
    if (node->op == OP_IN)
        return apply_in(node->right, left, device, arena);
    if (!node->right)
        return apply_to_one(node, left, arena);
    struct cel_value right = evaluate(node->right, device, arena);
    return right.type == CEL_ERROR ? right : apply_to_two(node->op, left, right);
}

struct cel_value cel_evaluate(const struct cel_program *program, const struct cel_device *device)
{
    SCOPED(arena) arena = {0};
    return as_boolean(evaluate(program->root, device, &arena));
}
