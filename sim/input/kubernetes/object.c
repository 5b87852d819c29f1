#include "input/kubernetes/object.h"

#include "input/values/scan.h"
#include "input/values/units.h"

struct object_remark {
    const char *code;
    const char *first;
    size_t objects;
};

struct object_walk {
    const char *file;
    bool (*visit)(void *context, const struct value *object, struct error *err);
    void *context;
};

static bool visit_item(void *context, const struct value *item, struct error *err)
{
    const struct object_walk *walk = context;
    const struct value *list = item->kind == VALUE_MAP ? value_get(item, "items") : item;

    if (!list)
        return walk->visit(walk->context, item, err);
    if (list->kind == VALUE_TEXT)
        return fail_at(err, (struct origin){walk->file, item->line}, NULL,
                       "\"%.60s\" is not a Kubernetes object; give the output of kubectl get with "
                       "-o json or -o yaml",
                       list->text);
    for (const struct value *inner = list->first; inner; inner = inner->next)
        if (!visit_item(context, inner, err))
            return false;
    return true;
}

bool each_object(struct stream *stream,
                 bool (*visit)(void *context, const struct value *object, struct error *err),
                 void *context, struct error *err)
{
    size_t length;
    const char *head = stream_head(stream, &length);
    struct object_walk walk = {stream_name(stream), visit, context};

    if (starts_with(head, "Name:  ") && strstr(head, "\nAnnotations:"))
        return fail_at(err, (struct origin){walk.file, 1}, NULL,
                       "this is the output of kubectl describe, which cuts long values off; use "
                       "kubectl get with -o json or -o yaml");
    return document_each_item(stream, visit_item, &walk, err);
}

void notice_other_kind(struct notices *notices, const char *file, const struct value *object)
{
    notices_add(notices, "Ignored", "%s: objects of kind \"%.60s\" are ignored", base_name(file),
                text_or_empty(value_get(object, "kind")));
}

const struct value *members_of(const struct value *map)
{
    return map && map->kind == VALUE_MAP ? map->first : NULL;
}

const struct value *elements_of(const struct value *list)
{
    return list && list->kind == VALUE_LIST ? list->first : NULL;
}

const struct value *value_at(const struct value *map, const char *path)
{
    size_t length = strcspn(path, ".");
    const struct value *member = members_of(map);
    while (member && (member->key[0] != path[0] || strncmp(member->key, path, length) != 0 ||
                      member->key[length]))
        member = member->next;
    return path[length] ? value_at(member, path + length + 1) : member;
}

const char *text_at(const struct value *map, const char *path)
{
    const struct value *value = value_at(map, path);
    return value ? value->text : NULL;
}

const struct value *first_of(const struct value *map, const char *const *keys)
{
    for (; *keys; keys++) {
        const struct value *member = value_get(map, *keys);
        if (member && member->text && *member->text)
            return member;
    }
    return NULL;
}

const char *after_prefix(const char *text, const char *prefix)
{
    return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

const char *text_or_empty(const struct value *value)
{
    return value && value->text ? value->text : "";
}

bool is_true(const char *text)
{
    bool value = false;
    return text && !parse_boolean(text, &value) && value;
}

bool member_ok(const char *problem, const char *file, const struct value *member, struct error *err)
{
    return !problem || value_ok(problem, (struct origin){file, member->line}, member->key,
                                text_or_empty(member), err);
}

bool check_word(const char *text, const char *file, const struct value *member, struct error *err)
{
    const char *odd = strpbrk(text, "|,=!<>");
    return !odd ||
           fail_at(err, (struct origin){file, member->line}, member->key,
                   "\"%.60s\" holds \"%c\", which Kubernetes does not allow here; remove it", text,
                   *odd);
}

const char *resource_name_problem(const char *name)
{
    bool ends_well = false;
    for (; is_letter(*name) || is_digit(*name) || (*name && strchr("./_-+", *name)); name++)
        ends_well = is_letter(*name) || is_digit(*name);
    return ends_well && !*name ? NULL
                               : "is under a name that Kubernetes does not allow; use letters, "
                                 "digits and . / _ -, and end with a letter or digit";
}

void remarks_add(struct remarks *remarks, const char *code, const char *name, const char *text)
{
    uint32_t number = keys_add_text(&remarks->texts, text);
    if (number == remarks->count)
        APPEND(remarks->items, remarks->count, remarks->capacity,
               (struct object_remark){.code = code, .first = arena_text(&remarks->arena, name)});
    remarks->items[number].objects++;
}

void remarks_report(struct remarks *remarks, const char *file, const char *noun,
                    struct notices *notices)
{
    for (size_t i = 0; i < remarks->count; i++) {
        const struct object_remark *remark = &remarks->items[i];
        const char *more = remark->objects > 1
                               ? arena_format(&remarks->arena, " and %zu more", remark->objects - 1)
                               : "";
        notices_add(notices, remark->code, "%s: %s %s%s: %s", base_name(file), noun, remark->first,
                    more, remarks->texts.items[i]);
    }
    keys_release(&remarks->texts);
    free(remarks->items);
    arena_release(&remarks->arena);
    *remarks = (struct remarks){0};
}
