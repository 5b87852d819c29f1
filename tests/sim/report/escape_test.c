#include "support/test.h"

#include "report/escape.h"

#define assert_escapes(escape, text, expected)                                                     \
    do {                                                                                           \
        struct buffer out = {0};                                                                   \
        escape(&out, text);                                                                        \
        assert_string_equal(buffer_text(&out), expected);                                          \
        buffer_release(&out);                                                                      \
    } while (0)
#define BAD "\xef\xbf\xbd"

static void json_is_always_valid_utf8(void **state)
{
    (void)state;
    assert_escapes(escape_json, "a\"b\\c\n\t\x7f", "\"a\\\"b\\\\c\\n\\u0009\\u007f\"");
    assert_escapes(escape_json, "é日😀", "\"é日😀\"");
    assert_escapes(escape_json, "\xc0\xaf", "\"" BAD BAD "\"");                 /* overlong */
    assert_escapes(escape_json, "\xed\xa0\x80", "\"" BAD BAD BAD "\"");         /* a surrogate */
    assert_escapes(escape_json, "\xf4\x90\x80\x80", "\"" BAD BAD BAD BAD "\""); /* past U+10FFFF */
    assert_escapes(escape_json, "\xf8\x90\x80\x80", "\"" BAD BAD BAD BAD "\"");
    assert_escapes(escape_json, "x\xe6\x97", "\"x" BAD BAD "\""); /* cut short */
    assert_escapes(escape_json, NULL, "\"\"");
}

static void markup_stays_text(void **state)
{
    (void)state;
    assert_escapes(escape_xml, "<a b='c'>&\"\n\x01\xef\xbf\xbf",
                   "&lt;a b=&#39;c&#39;&gt;&amp;&#34;&#10;  ");
    assert_escapes(escape_markdown, "a|b\n`c` *d* [e](f) <g> _h_ wait_s",
                   "a\\|b \\`c\\` \\*d\\* \\[e\\](f) &lt;g&gt; \\_h\\_ wait_s");
    assert_escapes(escape_latex, "\\input{x} 5% a_b & $#^~ -- ±",
                   "\\textbackslash{}input\\{x\\} 5\\% a\\_b \\& \\$\\#\\textasciicircum{}"
                   "\\textasciitilde{} -{}- $\\pm$");
    assert_escapes(escape_terminal, "a\033[2Jb\xc2\x9b\xe2\x80\xa8.", "a [2Jb  .");
}

static void csv_cells_are_never_formulas(void **state)
{
    (void)state;
    assert_escapes(escape_csv, "plain name", "plain name");
    assert_escapes(escape_csv, "=1+1", "'=1+1");
    assert_escapes(escape_csv, "'@x", "''@x");
    assert_escapes(escape_csv, "'tis", "'tis");
    assert_escapes(escape_csv, "'", "'");
    assert_escapes(escape_csv, "-a,\"b\"", "\"'-a,\"\"b\"\"\"");
    assert_escapes(escape_csv, "a\nb", "\"a\nb\"");
    assert_escapes(escape_csv, "#1", "\"#1\"");
    assert_escapes(escape_csv, "a ", "\"a \"");
    assert_escapes(escape_csv, NULL, "");
}

static void widths_are_in_columns(void **state)
{
    (void)state;
    struct buffer out = {0};
    assert_int_equal(text_width("aé日e\xcc\x81"), 5);
    text_shorten(&out, "gpu-node-0000017", 10);
    assert_string_equal(out.text, "gpu-...017");
    buffer_clear(&out);
    buffer_add(&out, "\033[1m- ");
    text_wrap(&out, "one two  three\nfour", 2, 9);
    assert_string_equal(out.text, "\033[1m- one two\n  three\n  four\n");
    buffer_clear(&out);
    text_wrap(&out, "waits 10 min, 20 spare", 0, 10);
    assert_string_equal(out.text, "waits\n10 min, 20\nspare\n");
    buffer_release(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_always_valid_utf8),
        cmocka_unit_test(markup_stays_text),
        cmocka_unit_test(csv_cells_are_never_formulas),
        cmocka_unit_test(widths_are_in_columns),
    };
    return RUN_TESTS(tests);
}
