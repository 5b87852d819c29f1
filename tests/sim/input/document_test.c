#include "support/test.h"

#include "base/limits.h"
#include "base/text.h"
#include "input/io/document.h"

/* Writes a value as "{key:text,list:[a,~]}", with "@LINE" after each scalar if asked. */
static void show(struct buffer *out, const struct value *value, bool lines)
{
    if (value->key)
        buffer_format(out, "%s:", value->key);
    if (value->kind == VALUE_LIST || value->kind == VALUE_MAP) {
        buffer_add(out, value->kind == VALUE_LIST ? "[" : "{");
        for (const struct value *child = value_first(value); child; child = child->next) {
            show(out, child, lines);
            buffer_add(out, child->next ? "," : "");
        }
        buffer_add(out, value->kind == VALUE_LIST ? "]" : "}");
        return;
    }
    buffer_add(out, value->text ? value->text : "~");
    if (lines)
        buffer_format(out, "@%u", value->line);
}

static bool show_item(void *context, const struct value *item, struct error *err)
{
    show(context, item, false);
    buffer_add(context, ";");
    return !same_text(item->text, "stop") || fail(err, "stopped");
}

enum how { WHOLE, WITH_LINES, BY_ITEM };

/* `expected` is what is shown, or after a "!" part of the error. */
static void check(const char *name, const char *text, enum how how, const char *expected)
{
    struct error err = {0};
    struct arena arena = {0};
    struct buffer out = {0};
    const struct value *root = NULL;
    struct stream *stream = stream_from_memory(name, text, strlen(text), &err);
    bool ok = stream && (how == BY_ITEM ? document_each_item(stream, show_item, &out, &err)
                                        : document_read(stream, &arena, &root, &err));
    if (root)
        show(&out, root, how == WITH_LINES);
    if (expected[0] == '!')
        assert_contains(ok ? "no error" : err.message, expected + 1);
    else
        assert_string_equal(ok ? buffer_text(&out) : err.message, expected);
    stream_close(stream);
    buffer_release(&out);
    arena_release(&arena);
}

static void json_keeps_text_and_lines(void **state)
{
    (void)state;
    check("-",
          "{\n\"a\": 1.50,\n\"b\": [true,\nnull, false],\r\n\"c\": \"\\ud83d\\ude00\\u0000x\"}",
          WITH_LINES, "{a:1.50@2,b:[true@3,~@4,false@4],c:\xf0\x9f\x98\x80 x@5}");
}

static void yaml_keeps_text_and_lines(void **state)
{
    (void)state;
    check("-", "# c\na: 010\nb:\n- no\n- ~\n- 'null'\nc:\nd: !!str null\n---\n", WITH_LINES,
          "{a:010@2,b:[no@4,~@5,null@6],c:~@7,d:null@8}");
    check("-", "{a: [1, 2]}", WHOLE, "{a:[1,2]}");
}

static void aliases_and_merges_expand(void **state)
{
    (void)state;
    check("-", "a: &a {x: 1, y: &y 2}\nb: &b {<<: *a, x: 3}\nc: {<<: [{y: 4}, *b], z: *y}", WHOLE,
          "{a:{x:1,y:2},b:{x:3,y:2},c:{z:2,y:4,x:3}}");
    check("-", "a: &n [&n 1]\nb: *n\n'<<': 2", WHOLE, "{a:[1],b:1,<<:2}");
    check("f", "a: 1\n<<: [{}, 2]", WHOLE, "!f:2: <<: only maps");
    check("f", "a: 1\nb: *c", WHOLE, "!f:2: the alias *c has no anchor");
    check("f", "&a [*a]", WHOLE, "!inside its own anchor");
    check("f", "a: &a 1\n---\nb: *a", BY_ITEM, "!f:3: the alias *a has no anchor");
}

static void items_are_streamed(void **state)
{
    (void)state;
    check("-", "{\"items\": [{\"items\": [1]}, 2], \"kind\": \"List\"}", BY_ITEM, "{items:[1]};2;");
    check("-", "[[1], {}]\n{\"a\": 1}\n{\"items\": []}", BY_ITEM, "[1];{};{a:1};");
    check("-", "items:\n- &a {x: 1}\n- *a\nkind: List\n---\n---\nb: 2\n", BY_ITEM,
          "{x:1};{x:1};{b:2};");
    check("-", "[\"stop\", 1]", BY_ITEM, "!stopped");
    check("-", "- stop\n- 1", BY_ITEM, "!stopped");
}

static void broken_documents_are_refused(void **state)
{
    (void)state;
    check("f", "# nothing\n", WHOLE, "!f: the file is empty");
    check("f", "a: 1\n---\nb: 2", WHOLE, "!f:3: a second document");
    check("f", "{\"a\": 1,\n\"a\": 2}", WHOLE, "!f:2: a: this key is given twice");
    check("f", "{a, b, c, d, e, f, g, h, i, j, k, l, m,\nc}", WHOLE, "!f:2: c: this key");
    check("f", "{\"items\": [\n{\"a\": 1}", BY_ITEM, "!f:2: the JSON ends in the middle");
    check("f", "{\"a\": 1}\n{\"a\": ", BY_ITEM, "!f:2: the JSON ends in the middle");
    check("f", "{\"a\": 1}\n{", BY_ITEM, "!f:2: the JSON ends in the middle");
    check("f.json", "{\n\n\"a\" 1}", WHOLE, "!f.json:3: not valid JSON");
    check("f", "a: 1\n\tb: 2", WHOLE, "!f:2: not valid YAML");
    check("f", "a: \x01", WHOLE, "!save the file as UTF-8");
    check("f", "a: {{ .Values.a }}", WHOLE, "!render it first");
}

static void check_repeated(const char *before, const char *unit, size_t count, const char *after,
                           const char *expected)
{
    struct buffer text = {0};
    buffer_add(&text, before);
    for (size_t i = 0; i < count; i++)
        buffer_add(&text, unit);
    buffer_add(&text, after);
    check("f", text.text, WITH_LINES, expected);
    buffer_release(&text);
}

static void limits_are_refused_at_once(void **state)
{
    (void)state;
    const char *sixteen = "xxxxxxxxxxxxxxxx";
    check_repeated("", "[", 1000000, "", "!nest deeper");
    check_repeated("a: ", "&a [", 100000, "", "!nest deeper");
    check_repeated("[\"", sixteen, MAX_FIELD_BYTES / 16, "x\"]", "!longer than the limit");
    check_repeated("[\"", sixteen, MAX_FIELD_BYTES * 9 / 16, "", "!longer than the limit");
    check_repeated("a: '", sixteen, MAX_FIELD_BYTES * 9 / 16, "", "!longer than the limit");
    check_repeated("- &a [x]\n", "- &b [*a, *a, *a]\n- &a [*b, *b, *b]\n", 20, "",
                   "!aliases expand past");
}

static void lines_are_counted_across_pieces(void **state)
{
    (void)state;
    check_repeated("[", " \n", 200000, "1]", "[1@200001]");
}

static void lookups_take_anything(void **state)
{
    (void)state;
    const struct value member = {.kind = VALUE_TEXT, .key = "a", .text = "1"};
    const struct value map = {.kind = VALUE_MAP, .first = &member};
    assert_string_equal(value_text(&map, "a"), "1");
    assert_null(value_text(&map, "b"));
    assert_null(value_get(&member, "a"));
    assert_null(value_first(value_get(NULL, "a")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_text_and_lines),
        cmocka_unit_test(yaml_keeps_text_and_lines),
        cmocka_unit_test(aliases_and_merges_expand),
        cmocka_unit_test(items_are_streamed),
        cmocka_unit_test(broken_documents_are_refused),
        cmocka_unit_test(limits_are_refused_at_once),
        cmocka_unit_test(lines_are_counted_across_pieces),
        cmocka_unit_test(lookups_take_anything),
    };
    return RUN_TESTS(tests);
}
