#include "study/compare/report/report.h"

#include "input/generator/generator.h"
#include "report/escape.h"
#include "study/run/report/report.h"

enum { MAX_CASES_DRAWN = 24 };

enum medium { ON_TERMINAL, IN_TEXT, IN_MARKDOWN, IN_LATEX };

static bool has_overview(const struct comparison *comparison)
{
    return comparison->case_count > 1 && comparison->variant_count > 1;
}

/* Renders the grid and releases it. */
static void add_table(struct buffer *out, enum medium medium, bool colour, const char *title,
                      struct grid *grid)
{
    if (medium == IN_MARKDOWN) {
        buffer_add(out, "\n### ");
        escape_markdown(out, title);
        buffer_add(out, "\n\n");
        grid_markdown(grid, out);
    } else if (medium == IN_LATEX) {
        buffer_add(out, "\n\\begin{table}\n\\centering\\small\n\\caption{");
        escape_latex(out, title);
        buffer_add(out, "}\n");
        grid_latex(grid, out);
        buffer_add(out, "\\end{table}\n");
    } else {
        buffer_add(out, "\n");
        terminal_paragraph(out, title, TONE_STRONG, colour);
        grid_terminal(grid, colour, out);
    }
    grid_release(grid);
}

static void add_paragraph(struct buffer *out, enum medium medium, bool colour, enum tone tone,
                          struct buffer *text)
{
    if (medium == IN_MARKDOWN) {
        escape_markdown(out, text->text);
        buffer_add(out, "\n");
    } else if (medium == IN_LATEX) {
        buffer_add(out, "% ");
        escape_terminal(out, text->text);
        buffer_add(out, "\n");
    } else {
        terminal_paragraph(out, text->text, tone, colour);
    }
    buffer_release(text);
}

static void render(const struct comparison *comparison, enum medium medium, bool colour,
                   struct buffer *out)
{
    struct buffer text = {0};
    comparison_answer(comparison, &text);
    add_paragraph(out, medium, colour, TONE_STRONG, &text);
    if (has_overview(comparison)) {
        struct grid grid = {0};
        overview_grid(comparison, &grid);
        add_table(out, medium, colour, "Over all cases", &grid);
    }
    for (size_t i = 0; i < comparison->case_count; i++) {
        struct grid grid = {0};
        case_grid(comparison, &comparison->cases[i], medium != ON_TERMINAL, &grid);
        add_table(out, medium, colour, comparison->cases[i].title, &grid);
    }
    buffer_add(out, "\n");
    comparison_method(comparison, &text);
    add_paragraph(out, medium, colour, TONE_FAINT, &text);
}

void comparison_text(const struct comparison *comparison, bool colour, struct buffer *out)
{
    render(comparison, ON_TERMINAL, colour, out);
}

static void estimate_keys(struct json *json, struct estimate estimate)
{
    json_number(json, "mean", estimate.mean);
    json_number(json, "low", estimate.mean - estimate.margin);
    json_number(json, "high", estimate.mean + estimate.margin);
}

static void variant_json(struct json *json, const struct comparison *comparison,
                         const struct variant *variant)
{
    static const char *const verdicts[] = {NULL, "same", "within_noise", "better", "worse"};
    const struct comparison_case *one_case = variant->one_case;
    json_object(json, NULL);
    json_unsigned(json, "rank", variant->rank);
    json_text(json, "name", variant->name);
    json_bool(json, "baseline", variant == one_case->baseline);
    for (enum sweep_axis axis = AXIS_CLUSTER; axis < AXIS_LOAD; axis++)
        json_text(json, sweep_axis_name(axis), comparison_label(comparison, variant->cell, axis));
    const struct sweep_value *load = sweep_value(comparison->sweep, variant->cell, AXIS_LOAD);
    if (load->label)
        json_number(json, "load", load->load);
    else
        json_text(json, "load", NULL);

    json_object(json, "metrics");
    for (size_t i = 0; i < one_case->measure_count; i++) {
        json_object(json, one_case->measures[i].name);
        estimate_keys(json, variant->figures[i].value);
        json_object(json, "difference");
        estimate_keys(json, variant->figures[i].difference);
        json_text(json, "verdict", verdicts[variant->figures[i].verdict]);
        json_end(json);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void case_json(struct json *json, const struct comparison *comparison,
                      const struct comparison_case *one_case)
{
    json_object(json, NULL);
    json_text(json, "title", one_case->title);
    json_text(json, "workload",
              sweep_label(comparison->sweep, one_case->baseline->cell, AXIS_WORKLOAD));
    json_text(json, "mode", one_case->fill ? "fill" : "replay");
    json_array(json, "ranked_by");
    for (size_t i = 0; i < one_case->measure_count; i++)
        json_text(json, NULL, one_case->measures[i].name);
    json_end(json);
    json_array(json, "variants");
    for (size_t i = 0; i < comparison->variant_count; i++)
        variant_json(json, comparison, &one_case->variants[i]);
    json_end(json);
    json_end(json);
}

static void inputs_json(struct json *json, const struct comparison *comparison)
{
    const struct sweep *sweep = comparison->sweep;
    json_object(json, "inputs");
    json_array(json, "workloads");
    for (size_t i = 0; i < sweep->sizes[AXIS_WORKLOAD]; i++) {
        const struct sweep_value *value = &sweep->values[AXIS_WORKLOAD][i];
        json_source(json, NULL,
                    value->generator ? generator_source(value->generator)
                                     : &value->workload->source);
    }
    json_end(json);
    json_array(json, "clusters");
    for (size_t i = 0; i < sweep->sizes[AXIS_CLUSTER]; i++)
        json_source(json, NULL, &sweep->values[AXIS_CLUSTER][i].cluster->source);
    json_end(json);
    json_end(json);
    json_object(json, "options");
    for (size_t i = 0; i < comparison->options.count; i++)
        json_text(json, comparison->options.items[i].name, comparison->options.items[i].value);
    json_end(json);
}

void comparison_json(const struct comparison *comparison, struct buffer *out)
{
    const struct sweep *sweep = comparison->sweep;
    struct json json = {.out = out};
    struct buffer answer = {0};
    comparison_answer(comparison, &answer);
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_text(&json, "answer", answer.text);
    json_unsigned(&json, "runs", comparison->records->count);
    json_array(&json, "seeds");
    for (size_t i = 0; i < sweep->seed_count; i++)
        json_unsigned(&json, NULL, sweep->seeds[i]);
    json_end(&json);
    json_array(&json, "cases");
    for (size_t i = 0; i < comparison->case_count; i++)
        case_json(&json, comparison, &comparison->cases[i]);
    json_end(&json);
    inputs_json(&json, comparison);
    json_notices(&json, "notices", &comparison->notices);
    json_end(&json);
    buffer_release(&answer);
}

static void page_design(struct page *page, const struct comparison *comparison)
{
    const struct sweep *sweep = comparison->sweep;
    struct buffer text = {0};
    page_heading(page, "What was run");
    comparison_method(comparison, &text);
    page_text(page, text.text);
    for (enum sweep_axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (!sweep->values[axis][0].label)
            continue;
        buffer_clear(&text);
        buffer_format(&text, "%s: ", sweep_axis_name(axis));
        for (size_t i = 0; i < sweep->sizes[axis]; i++)
            buffer_format(&text, "%s%s", i ? ", " : "", sweep->values[axis][i].label);
        page_item(page, text.text);
    }
    for (size_t i = 0; i < comparison->options.count; i++) {
        const struct field *option = &comparison->options.items[i];
        buffer_clear(&text);
        buffer_format(&text, "%s: %s", option->name, option->value);
        page_item(page, text.text);
    }
    if (comparison->notices.count)
        page_heading(page, "Notices and assumptions");
    for (size_t i = 0; i < comparison->notices.count; i++) {
        const struct notice *notice = &comparison->notices.items[i];
        buffer_clear(&text);
        buffer_format(&text, "%s: %s", notice->code, notice->message);
        page_item(page, text.text);
    }
    buffer_release(&text);
}

static bool fill_page(const struct comparison *comparison, struct report_target *target,
                      struct error *err)
{
    struct page *page = target->page;
    struct buffer answer = {0};
    comparison_answer(comparison, &answer);
    page_answer(page, answer.text);
    buffer_release(&answer);
    if (has_overview(comparison)) {
        struct grid grid = {0};
        overview_grid(comparison, &grid);
        page_table(page, "Over all cases: ranks, and verdicts against the baseline", &grid);
        grid_release(&grid);
    }
    for (size_t i = 0; i < comparison->case_count; i++) {
        const struct comparison_case *one_case = &comparison->cases[i];
        struct grid grid = {0};
        case_grid(comparison, one_case, true, &grid);
        page_heading(page, one_case->title);
        page_table(page, NULL, &grid);
        grid_release(&grid);
        if (i < MAX_CASES_DRAWN && !draw_case(comparison, one_case, target, err))
            return false;
        if (i == MAX_CASES_DRAWN)
            page_note(page, "From here on the cases have no plots; curves.csv has their data.");
    }
    page_design(page, comparison);
    return page_write(page, target->folder, err);
}

static bool write_rankings(const struct comparison *comparison, struct folder *folder,
                           struct error *err)
{
    static const char *const names[] = {
        [IN_TEXT] = "ranking.txt", [IN_MARKDOWN] = "ranking.md", [IN_LATEX] = "ranking.tex"};
    struct buffer text = {0};
    comparison_json(comparison, &text);
    bool written = folder_write(folder, "comparison.json", &text, err);
    for (enum medium medium = IN_TEXT; written && medium <= IN_LATEX; medium++) {
        buffer_clear(&text);
        render(comparison, medium, false, &text);
        written = folder_write(folder, names[medium], &text, err);
    }
    buffer_release(&text);
    return written;
}

bool comparison_files(const struct comparison *comparison, unsigned threads,
                      struct report_target *target, struct error *err)
{
    struct page page;
    page_init(&page, "Comparison", target->title);
    target->page = &page;
    bool written = fill_page(comparison, target, err) &&
                   write_rankings(comparison, target->folder, err) &&
                   write_curves_csv(comparison, target->folder, err) &&
                   write_runs_csv(comparison, threads, target->folder, err);
    target->page = NULL;
    page_release(&page);
    return written;
}
