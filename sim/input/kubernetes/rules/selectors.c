#include "input/kubernetes/rules/selectors.h"

#include "input/values/units.h"

static bool is_plain(const char *word)
{
    return word && !strpbrk(word, "|,=!<>\n@");
}

static void separate(struct buffer *text)
{
    if (text->length && !strchr("|\n@", text->text[text->length - 1]))
        buffer_add(text, "|");
}

bool write_requirement(struct buffer *text, const char *key, const char *sign, const char *value)
{
    if (!is_plain(key) || !*key || !is_plain(value))
        return false;
    separate(text);
    buffer_add(text, key);
    buffer_add(text, sign);
    buffer_add(text, value);
    return true;
}

void write_labels(struct buffer *text, const struct value *labels)
{
    for (const struct value *label = members_of(labels); label; label = label->next)
        if (!strchr(label->key, ':'))
            write_requirement(text, label->key, "=", text_or_empty(label));
}

static bool write_expression(struct buffer *text, const struct value *expression)
{
    static const char *const signs[][2] = {{"In", "="}, {"NotIn", "!="}, {"Gt", ">"}, {"Lt", "<"}};
    const char *key = value_text(expression, "key"), *name = value_text(expression, "operator");
    const struct value *value = elements_of(value_get(expression, "values"));
    if (same_text(name, "Exists") || same_text(name, "DoesNotExist")) {
        separate(text);
        buffer_format(text, "%s%s", same_text(name, "Exists") ? "" : "!", key ? key : "");
        return is_plain(key) && *key;
    }
    size_t op = 0;
    while (op < COUNT_OF(signs) && !same_text(signs[op][0], name))
        op++;
    if (op == COUNT_OF(signs) || !value ||
        !write_requirement(text, key, signs[op][1], text_or_empty(value)))
        return false;
    while ((value = value->next)) {
        if (!is_plain(text_or_empty(value)))
            return false;
        buffer_format(text, ",%s", text_or_empty(value));
    }
    return true;
}

bool write_expressions(struct buffer *text, const struct value *list)
{
    for (const struct value *item = elements_of(list); item; item = item->next)
        if (!write_expression(text, item))
            return false;
    return !list || list->kind == VALUE_LIST || list->kind == VALUE_NULL;
}

bool write_label_selector(struct buffer *text, const struct value *selector)
{
    for (const struct value *part = members_of(selector); part; part = part->next)
        if (!same_text(part->key, "matchLabels") && !same_text(part->key, "matchExpressions"))
            return false;
    const struct value *labels = value_get(selector, "matchLabels");
    for (const struct value *need = members_of(labels); need; need = need->next)
        if (!write_requirement(text, need->key, "=", text_or_empty(need)))
            return false;
    return selector->kind == VALUE_MAP &&
           (!labels || labels->kind == VALUE_MAP || labels->kind == VALUE_NULL) &&
           write_expressions(text, value_get(selector, "matchExpressions"));
}

bool is_kube_object(const struct value *object)
{
    const char *kind = value_text(object, "kind");
    return same_text(kind, "Namespace") || same_text(kind, "PriorityClass");
}

bool read_kube_object(const struct value *object, const char *file, struct kube_objects *objects,
                      struct arena *arena, struct error *err)
{
    SCOPED(buffer) labels = {0};
    const struct value *value = value_get(object, "value");
    int64_t priority = 0;
    if (value && value->kind != VALUE_NULL &&
        (parse_integer(text_or_empty(value), &priority) || priority != (int32_t)priority))
        return member_ok("is not a whole number from -2147483648 to 2147483647; correct it", file,
                         value, err);
    write_labels(&labels, value_at(object, "metadata.labels"));
    kube_objects_add(
        objects, arena,
        (struct kube_object){.is_class = !same_text(value_text(object, "kind"), "Namespace"),
                             .name = text_or_empty(value_at(object, "metadata.name")),
                             .labels = labels.text,
                             .priority = (int32_t)priority,
                             .is_default = is_true(value_text(object, "globalDefault")),
                             .never_preempts =
                                 same_text(value_text(object, "preemptionPolicy"), "Never")});
    return true;
}
