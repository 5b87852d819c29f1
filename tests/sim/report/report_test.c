/* One document through each back end. */
#include "support/test.h"

#include "report/report.h"

static int make_report(void **state)
{
    struct report *report = *state = allocate(1, sizeof *report);
    struct grid grid = {0};
    grid_column(&grid, "Name", ALIGN_LEFT);
    grid_column(&grid, "Full", ALIGN_RIGHT);
    grid_text(&grid, "日本|<b>");
    grid_format(&grid, "%d%%", 5);
    grid_tone(&grid, TONE_STRONG);
    grid_text(&grid, "a\nb");
    grid_text(&grid, NULL);
    grid_keep_rows(&grid, 2, 1502);

    report_title(report, "A & B", NULL);
    report_answer(report, TONE_BAD, "No *room*.");
    report_tile(report, "Wait", "5 s", "of 2");
    report_chart(report, "Load", "load.svg", "<?xml?><svg id=\"a\"/>");
    report_heading(report, "By_name");
    report_table(report, NULL, &grid);
    report_table(report, "No rows", &grid);
    report_paragraph(report, TONE_PLAIN, "");
    report_item(report, "one");
    report_item(report, "<two>");
    return 0;
}

static int free_report(void **state)
{
    report_release(*state);
    free(*state);
    return 0;
}

static void expect(struct buffer *out, const char *text)
{
    assert_string_equal(buffer_text(out), text);
    buffer_release(out);
}

static void one_report_serves_every_medium(void **state)
{
    struct buffer out = {0};
    report_as_text(*state, false, &out);
    expect(&out, "No *room*.\n\nWait: 5 s (of 2)\n\nBy_name\nName      Full\n日本|<b>    5%\na b\n"
                 "and 1,500 more\n\n  - one\n  - <two>\n");
    report_as_markdown(*state, &out);
    expect(&out,
           "### A &amp; B\n\n**No \\*room\\*.**\n\n- Wait: 5 s (of 2)\n\n![Load](load.svg)\n\n"
           "### By_name\n\n| Name | Full |\n|:---|---:|\n| 日本\\|&lt;b&gt; | **5%** |\n"
           "| a b |  |\n\nand 1,500 more\n\n- one\n- &lt;two&gt;\n");
    report_as_latex(*state, &out);
    expect(&out, "% A & B\n% No *room*.\n\n% Wait: 5 s (of 2)\n\n% Load\n\n"
                 "\\begin{table}\n\\centering\\small\n\\caption{By\\_name}\n"
                 "\\begin{tabular}{lr}\n\\hline\nName & Full \\\\\n\\hline\n"
                 "日本\\textbar{}\\textless{}b\\textgreater{} & \\textbf{5\\%} \\\\\n"
                 "a b &  \\\\\n\\hline\n\\end{tabular}\n\\par and 1,500 more\n\\end{table}\n\n"
                 "% one\n\n% <two>\n");
    report_as_html(*state, &out);
    assert_contains(out.text, "<h1>A &amp; B</h1>");
    assert_contains(out.text, "aria-label=\"Load\">\n<svg id=\"f1-a\"/></figure>\n</div>\n<h2>");
    assert_contains(out.text,
                    "<td class=\"left short\">日本|&lt;b&gt;</td><td class=\"right strong\">5%");
    assert_contains(out.text, "<ul>\n<li>one</li>\n<li>&lt;two&gt;</li>\n</ul>\n<footer>");
    report_as_text(*state, true, &out);
    assert_contains(out.text, "    \033[1m5%\033[0m\n");
    buffer_release(&out);
}

static void long_cells_wrap_within_a_terminal(void **state)
{
    struct report report = {0};
    struct grid grid = {.wraps = true, .indent = 55};
    struct buffer out = {0}, expected = {0};
    grid_column(&grid, "", ALIGN_LEFT);
    grid_column(&grid, "", ALIGN_LEFT);
    grid_text(&grid, "Key");
    grid_text(&grid, "some words that go on 0123456789012345678901234");
    report_table(&report, NULL, &grid);
    report_as_text(&report, false, &out);
    buffer_format(&expected,
                  "%55sKey  some words that go\n%60son\n%60s01234567890123456789\n%60s01234\n", "",
                  "", "", "");
    expect(&out, expected.text);
    buffer_release(&expected);
    report_release(&report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_report_serves_every_medium, make_report, free_report),
        cmocka_unit_test(long_cells_wrap_within_a_terminal),
    };
    return RUN_TESTS(tests);
}
