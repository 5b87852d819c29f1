#include "support/test.h"

#include "report/grid.h"

static int make_grid(void **state)
{
    struct grid *grid = *state = allocate(1, sizeof *grid);
    grid_column(grid, "Name", ALIGN_LEFT);
    grid_column(grid, "Full", ALIGN_RIGHT);
    grid_text(grid, "日本|<b>");
    grid_format(grid, "%d%%", 5);
    grid_tone(grid, TONE_STRONG);
    grid_text(grid, "a\nb");
    grid_text(grid, NULL);
    return 0;
}

static int free_grid(void **state)
{
    grid_release(*state);
    free(*state);
    return 0;
}

static void expect(struct buffer *out, const char *text)
{
    assert_string_equal(buffer_text(out), text);
    buffer_release(out);
}

static void one_grid_serves_every_medium(void **state)
{
    struct buffer out = {0};
    grid_terminal(*state, false, &out);
    expect(&out, "Name      Full\n日本|<b>    5%\na b\n");
    grid_markdown(*state, &out);
    expect(&out, "| Name | Full |\n|:---|---:|\n| 日本\\|&lt;b&gt; | **5%** |\n| a b |  |\n");
    grid_latex(*state, &out);
    expect(&out, "\\begin{tabular}{lr}\n\\hline\nName & Full \\\\\n\\hline\n"
                 "日本\\textbar{}\\textless{}b\\textgreater{} & \\textbf{5\\%} \\\\\n"
                 "a b &  \\\\\n\\hline\n\\end{tabular}\n");
    grid_html(*state, &out);
    assert_contains(out.text,
                    "<td class=\"left short\">日本|&lt;b&gt;</td><td class=\"right strong\">5%");
    grid_terminal(*state, true, &out);
    assert_contains(out.text, "    \033[1m5%\033[0m\n");
    buffer_release(&out);
}

static void long_cells_wrap_within_the_width(void **state)
{
    (void)state;
    struct grid grid = {.width = 26, .indent = 1};
    struct buffer out = {0};
    grid_column(&grid, "", ALIGN_LEFT);
    grid_column(&grid, "", ALIGN_LEFT);
    grid_text(&grid, "Key");
    grid_text(&grid, "some words that go on 0123456789012345678901234");
    grid_terminal(&grid, false, &out);
    expect(&out, " Key  some words that go\n      on\n      01234567890123456789\n      01234\n");
    grid_release(&grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_grid_serves_every_medium, make_grid, free_grid),
        cmocka_unit_test(long_cells_wrap_within_the_width),
    };
    return RUN_TESTS(tests);
}
