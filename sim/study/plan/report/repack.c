/* The nodes before and after a repack. */
#include "base/number.h"
#include "report/files/csv_writer.h"
#include "study/plan/report/report.h"
#include "study/plan/report/words.h"

enum { MAX_NODE_ROWS = 20 };

static const struct ps_node_spec *spec_of(const struct plan *plan, const struct repacked_node *use)
{
    return &plan->request.problem.inputs.cluster->nodes[use->node];
}

static int freed_first(const void *left, const void *right)
{
    const struct repacked_node *a = left, *b = right;
    return THEN(ORDER(a->after - a->before >= 0, b->after - b->before >= 0),
                THEN(ORDER(a->before == a->after, b->before == b->after),
                     THEN(ORDER(a->before, b->before), ORDER(a->node, b->node))));
}

static struct repacked_node *sorted_nodes(const struct repack *repack)
{
    struct repacked_node *nodes = duplicate(repack->nodes, repack->nodes_in_use, sizeof *nodes);
    qsort(nodes, repack->nodes_in_use, sizeof *nodes, freed_first);
    return nodes;
}

void repack_nodes_table(const struct plan *plan, struct grid *grid)
{
    FREED struct repacked_node *nodes = sorted_nodes(&plan->repack);
    size_t changed = 0;
    GRID_COLUMNS(grid, LEFT("Node"), RIGHT("GPUs"), RIGHT("In use before"), RIGHT("In use after"));
    for (const struct repacked_node *use = nodes; use && use < nodes + plan->repack.nodes_in_use;
         use++)
        if (use->before != use->after && changed++ < MAX_NODE_ROWS)
            GRID_TEXTS(grid, spec_of(plan, use)->name,
                       human_count((double)node_gpus(spec_of(plan, use))).text,
                       human_number((double)use->before / PS_GPU).text,
                       human_number((double)use->after / PS_GPU).text);
    grid_keep_rows(grid, MAX_NODE_ROWS, changed);
}

bool plot_repack_nodes(const struct plan *plan, struct report_target *target, struct error *err)
{
    size_t count = plan->repack.nodes_in_use;
    if (plan->repack.move_count == 0)
        return true;
    struct csv_writer csv = {.file = folder_begin(target->folder, "repack_nodes.csv", err)};
    if (!csv.file)
        return false;
    FREED struct repacked_node *nodes = sorted_nodes(&plan->repack);
    FREED double *cells = allocate(2 * count, sizeof *cells);
    csv_headings(&csv, "node,gpus,before,after");
    csv_end_row(&csv);
    for (size_t i = 0; i < count; i++) {
        double gpus = (double)node_gpus(spec_of(plan, &nodes[i]));
        double before = (double)nodes[i].before / PS_GPU, after = (double)nodes[i].after / PS_GPU;
        cells[i] = before / fmax(gpus, 1);
        cells[count + i] = after / fmax(gpus, 1);
        csv_text(&csv, spec_of(plan, &nodes[i])->name);
        csv_number(&csv, gpus);
        csv_number(&csv, before);
        csv_number(&csv, after);
        csv_end_row(&csv);
    }
    csv_finish(&csv);
    struct heat_map map = {2, count, cells, (const char *const[]){"Before", "After"},
                           .scale_label = "GPUs in use"};
    struct chart chart = {.name = "repack_nodes",
                          .title = "How full each node is, before and after",
                          .subtitle =
                              "First the nodes that are freed, then those that take their pods",
                          .x = {.label = "Nodes with GPU pods"},
                          .map = &map};
    return folder_end(target->folder, err) && chart_draw(target, &chart, err);
}

const char *repack_words(const struct plan *plan, struct arena *arena)
{
    const struct repack *repack = &plan->repack;
    SCOPED(buffer) text = {0};
    if (repack->nodes_in_use == 0) {
        buffer_add(&text, "No running pod holds a GPU, so there is nothing to repack.");
    } else if (repack->nodes_freed == 0) {
        buffer_add(&text, "No repack was found that frees any of the ");
        add_counted(&text, (double)repack->nodes_in_use, "node");
        buffer_add(&text, " with GPU pods.");
    } else {
        buffer_format(&text, "A repack frees %s of the ",
                      human_count((double)repack->nodes_freed).text);
        add_counted(&text, (double)repack->nodes_in_use, "node");
        buffer_add(&text, " with GPU pods (");
        add_counted(&text, (double)repack->gpus_freed, "GPU");
        buffer_add(&text, ") for ");
        add_counted(&text, (double)repack->move_count, "move");
        buffer_add(&text, ".");
    }
    if (repack->left_behind > 0)
        buffer_format(&text,
                      " Pods with no GPU (%zu) stay on the freed nodes; before you remove one, try "
                      "`inspect --drain`.",
                      repack->left_behind);
    if (repack->bare > 0)
        buffer_format(&text, " Moved pods with no controller (%zu) must be created again by hand.",
                      repack->bare);
    if (repack->pinned > 0)
        buffer_format(&text, " Pods that are not preemptible (%zu) stay where they are.",
                      repack->pinned);
    if (repack->freed_if_all_move > repack->nodes_freed) {
        buffer_add(&text, " If they may be restarted, a repack frees ");
        add_counted(&text, (double)repack->freed_if_all_move, "node");
        buffer_add(&text, ": say so in a scenario, with `assume: {set: {preemptible: yes}}`.");
    }
    if (repack->unplaced > 0)
        buffer_format(&text, " Pods that their node does not hold (%zu) are left out.",
                      repack->unplaced);
    return arena_text(arena, buffer_text(&text));
}
