#include "study/plan/report/report.h"
#include "study/plan/report/tables.h"
#include "study/plan/report/words.h"

#include <math.h>

enum { MAX_LISTED = 10 };

struct screen {
    const struct plan *plan;
    struct buffer *out;
    bool colour;
    struct arena arena;
};

static void say(struct screen *screen, const char *text, enum tone tone)
{
    if (*text == '\0')
        return;
    if (screen->out->length > 0)
        buffer_add(screen->out, "\n");
    terminal_paragraph(screen->out, text, tone, screen->colour);
}

/* Of a list of `total` items only the first are shown; 0 shows every row. */
static void show(struct screen *screen, plan_table *table, size_t total)
{
    struct grid grid = {.indent = 2, .width = TERMINAL_WIDTH};
    table(screen->plan, &grid);
    if (total > MAX_LISTED)
        grid.count = (MAX_LISTED + 1) * grid.columns;
    if (grid_rows(&grid) > 0) {
        buffer_add(screen->out, "\n");
        grid_terminal(&grid, screen->colour, screen->out);
    }
    if (total > MAX_LISTED)
        buffer_format(screen->out, "  and %s more\n",
                      human_count((double)(total - MAX_LISTED)).text);
    grid_release(&grid);
}

static void show_purchase(struct screen *screen)
{
    const struct plan *plan = screen->plan;
    show(screen, blame_table, plan->purchase.blame.count);
    show(screen, options_table, 0);
    if (plan->purchase.plan != plan->purchase.today)
        say(screen, proof_words(plan, &screen->arena), TONE_PLAIN);
}

void plan_text(const struct plan *plan, bool colour, struct buffer *out)
{
    struct screen screen = {.plan = plan, .out = out, .colour = colour};
    struct arena *arena = &screen.arena;
    bool only_repack = !plan->request.offers && !plan->request.tune;
    say(&screen, answer_words(plan, arena), TONE_STRONG);
    if (!only_repack || plan->problem.target_count > 0)
        show(&screen, targets_table, 0);
    if (plan->request.offers)
        show_purchase(&screen);
    if (plan->request.tune) {
        show(&screen, sharing_table, 0);
        show(&screen, layouts_table, 0);
    }
    if (plan->problem.inputs.running && !only_repack)
        say(&screen, repack_words(plan, arena), TONE_PLAIN);
    show(&screen, moves_table, plan->repack.move_count);

    if (isfinite(plan_cost_per_requested_gpu_hour(plan)))
        say(&screen,
            arena_format(arena, "The whole cluster costs %s an hour, or %s per requested GPU-hour.",
                         human_money(plan_total_cost(plan)).text,
                         human_money(plan_cost_per_requested_gpu_hour(plan)).text),
            TONE_PLAIN);
    if (plan->headroom.count > 0)
        say(&screen, headroom_words(plan, arena), TONE_PLAIN);
    say(&screen, verified_words(plan, arena), TONE_FAINT);
    arena_release(arena);
}
