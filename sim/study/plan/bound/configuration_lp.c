#include "study/plan/bound/bin.h"

#include <glpk.h>

#define GAIN 1e-7      /* of a column worth adding, against a dearest node of 1 */
#define UNSERVED 1e4   /* the cost of a member that no node holds, which keeps the LP feasible */
#define FREE_NODE 1e-6 /* gives shapes a price even where today's nodes hold them all */

/* Counted, not timed, so that the bound is the same on every machine. */
enum { MAX_ROUNDS = 600, MAX_PIVOTS = 60000, MAX_LP_COLUMNS = 40000 };

/* Rows: one for each shape, then for each bin its supply and its limits, pooled over its nodes. */
struct master {
    glp_prob *lp;
    const struct bin *bins;
    size_t bin_count, shape_count;
    double dearest;
    int *supply_rows;
    int *indices; /* of the column being built, from 1 as GLPK wants */
    double *entries;
    double *profits, *members, *shape_prices, *worth;
    size_t *column_bins; /* for each column; bin_count if it is not a node */
    size_t column_count, column_capacity;
};

static double cost_of(const struct master *master, const struct bin *bin)
{
    return fmax(bin->price / master->dearest, FREE_NODE);
}

static void add_column(struct master *master, double cost, int length, size_t bin)
{
    int column = glp_add_cols(master->lp, 1);
    glp_set_col_bnds(master->lp, column, GLP_LO, 0, 0);
    glp_set_obj_coef(master->lp, column, cost);
    glp_set_mat_col(master->lp, column, length, master->indices, master->entries);
    APPEND(master->column_bins, master->column_count, master->column_capacity, bin);
}

static void put(struct master *master, int *length, int row, double entry)
{
    if (fabs(entry) > 1e-12) {
        master->indices[++*length] = row;
        master->entries[*length] = entry;
    }
}

/* `members` on a node of their own, or with `nodes` 0 in the room that others leave. */
static void add_filling(struct master *master, size_t h, double nodes)
{
    const struct bin *bin = &master->bins[h];
    int length = 0;
    for (size_t s = 0; s < master->shape_count; s++)
        put(master, &length, (int)s + 1, master->members[s]);
    put(master, &length, master->supply_rows[h], nodes);
    for (size_t i = 0; i < bin->limit_count; i++) {
        double weight = -nodes;
        for (size_t s = 0; s < master->shape_count; s++)
            weight += master->members[s] * bin->limits[i][s];
        put(master, &length, master->supply_rows[h] + 1 + (int)i, weight);
    }
    add_column(master, nodes * cost_of(master, bin), length, nodes > 0 ? h : master->bin_count);
}

static void add_alone(struct master *master, size_t h, size_t shape)
{
    const struct bin *bin = &master->bins[h];
    memset(master->members, 0, master->shape_count * sizeof *master->members);
    master->members[shape] = bin->deviceless[shape] ? 1 : bin->most[shape];
    add_filling(master, h, bin->deviceless[shape] ? 0 : 1);
}

static void add_rows(struct master *master, const double *mean)
{
    glp_add_rows(master->lp, (int)master->shape_count);
    for (size_t s = 0; s < master->shape_count; s++)
        glp_set_row_bnds(master->lp, (int)s + 1, GLP_LO, mean[s], 0);
    for (size_t h = 0; h < master->bin_count; h++) {
        const struct bin *bin = &master->bins[h];
        int row = master->supply_rows[h] = glp_add_rows(master->lp, 1 + (int)bin->limit_count);
        if (isfinite(bin->supply))
            glp_set_row_bnds(master->lp, row, GLP_UP, 0, bin->supply);
        for (size_t i = 0; i < bin->limit_count; i++)
            glp_set_row_bnds(master->lp, row + 1 + (int)i, GLP_UP, 0, 0);
    }
}

static void add_first_columns(struct master *master, const double *mean)
{
    for (size_t h = 0; h < master->bin_count; h++) {
        memset(master->members, 0, master->shape_count * sizeof *master->members);
        add_filling(master, h, 1);
    }
    for (size_t s = 0; s < master->shape_count; s++) {
        if (mean[s] == 0)
            continue;
        int length = 0;
        put(master, &length, (int)s + 1, 1);
        add_column(master, UNSERVED, length, master->bin_count);
        for (size_t h = 0; h < master->bin_count; h++)
            if (master->bins[h].most[s] > 0)
                add_alone(master, h, s);
    }
}

static double charge_of(const struct master *master, int row)
{
    return fmax(0, -glp_get_row_dual(master->lp, row));
}

/* For any charges on the limits, a real filling is worth at most their sum, plus the best that
 * the devices can hold net of them, plus what deviceless shapes could add. Adds a column that
 * gains. */
static double price_bin(struct master *master, size_t h)
{
    const struct bin *bin = &master->bins[h];
    double worth = 0, deviceless_worth = 0;
    memcpy(master->profits, master->shape_prices, master->shape_count * sizeof *master->profits);
    for (size_t i = 0; i < bin->limit_count; i++) {
        double charge = charge_of(master, master->supply_rows[h] + 1 + (int)i);
        worth += charge;
        for (size_t s = 0; s < master->shape_count && charge > 0; s++)
            master->profits[s] -= charge * bin->limits[i][s];
    }
    for (size_t s = 0; s < master->shape_count; s++)
        if (bin->deviceless[s])
            deviceless_worth += bin->most[s] * fmax(0, master->profits[s]);
    worth += bin_best_filling(bin, master->profits, master->members);

    double cost = cost_of(master, bin) + charge_of(master, master->supply_rows[h]);
    if (worth > cost * (1 + 10 * GAIN) + GAIN)
        add_filling(master, h, 1);
    return worth + deviceless_worth;
}

/* The Lagrangian bound of the current prices, scaled so that no unlimited bin is a bargain. It
 * only ranks the rounds. */
static double lagrangian_bound(const struct master *master, const double *mean)
{
    double scale = 1, total = 0;
    for (size_t h = 0; h < master->bin_count; h++)
        if (!isfinite(master->bins[h].supply) && master->worth[h] > 0)
            scale = fmin(scale, cost_of(master, &master->bins[h]) / master->worth[h]);
    for (size_t s = 0; s < master->shape_count; s++)
        total += scale * mean[s] * master->shape_prices[s];
    for (size_t h = 0; h < master->bin_count; h++) {
        const struct bin *bin = &master->bins[h];
        if (isfinite(bin->supply))
            total -= bin->supply * fmax(0, scale * master->worth[h] - cost_of(master, bin));
    }
    return total;
}

static bool solve(const struct master *master)
{
    glp_smcp options;
    glp_init_smcp(&options);
    options.msg_lev = GLP_MSG_OFF;
    options.it_lim = MAX_PIVOTS - glp_get_it_cnt(master->lp);
    return options.it_lim > 0 && glp_simplex(master->lp, &options) == 0 &&
           glp_get_status(master->lp) == GLP_OPT;
}

static void generate_columns(struct master *master, const double *mean,
                             const struct lp_prices *prices)
{
    double best = -HUGE_VAL;
    for (int round = 0; round < MAX_ROUNDS && solve(master); round++) {
        size_t columns = master->column_count;
        double objective = glp_get_obj_val(master->lp);
        memset(prices->nodes, 0, master->bin_count * sizeof *prices->nodes);
        for (size_t c = 0; c < columns; c++)
            if (master->column_bins[c] < master->bin_count)
                prices->nodes[master->column_bins[c]] += glp_get_col_prim(master->lp, (int)c + 1);
        for (size_t s = 0; s < master->shape_count; s++)
            master->shape_prices[s] =
                mean[s] > 0 ? fmax(0, glp_get_row_dual(master->lp, (int)s + 1)) : 0;
        for (size_t h = 0; h < master->bin_count; h++)
            master->worth[h] = price_bin(master, h);

        double bound = lagrangian_bound(master, mean);
        if (bound > best) {
            best = bound;
            memcpy(prices->shapes, master->shape_prices, master->shape_count * sizeof(double));
            memcpy(prices->worth, master->worth, master->bin_count * sizeof(double));
        }
        if (master->column_count == columns || master->column_count > MAX_LP_COLUMNS ||
            best >= objective * (1 - 1e-6))
            break;
    }
}

void configuration_lp(const struct bin *bins, size_t bin_count, const double *mean,
                      const struct lp_prices *prices)
{
    size_t shapes = bins[0].shape_count;
    size_t longest = shapes + MAX_HOST_LIMITS + 2;
    SCOPED(arena) arena = {0};
    glp_term_out(GLP_OFF);
    struct master master = {.lp = glp_create_prob(),
                            .bins = bins,
                            .bin_count = bin_count,
                            .shape_count = shapes,
                            .dearest = 1,
                            .supply_rows = arena_allocate(&arena, bin_count, sizeof(int)),
                            .indices = arena_allocate(&arena, longest, sizeof(int)),
                            .entries = arena_allocate(&arena, longest, sizeof(double)),
                            .profits = arena_allocate(&arena, shapes, sizeof(double)),
                            .members = arena_allocate(&arena, shapes, sizeof(double)),
                            .shape_prices = arena_allocate(&arena, shapes, sizeof(double)),
                            .worth = arena_allocate(&arena, bin_count, sizeof(double))};
    for (size_t h = 0; h < bin_count; h++)
        master.dearest = fmax(master.dearest, bins[h].price);
    memset(prices->shapes, 0, shapes * sizeof *prices->shapes);
    memset(prices->worth, 0, bin_count * sizeof *prices->worth);
    memset(prices->nodes, 0, bin_count * sizeof *prices->nodes);

    add_rows(&master, mean);
    add_first_columns(&master, mean);
    generate_columns(&master, mean, prices);

    glp_delete_prob(master.lp);
    glp_free_env();
    free(master.column_bins);
}
