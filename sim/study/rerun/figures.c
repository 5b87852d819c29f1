/* Comparing two results, value by value. Of one version every value must be equal. Another version
 * may add figures, reword its sentences and count other work: see compatibility.md. */
#include "input/table/records.h"
#include "input/values/scan.h"
#include "report/files/folder.h"
#include "study/rerun/rerun.h"

#define LAST_DIGITS 1e-9

struct file_pair {
    struct rerun *rerun;
    const char *name;
    bool strict;      /* both are of one version */
    bool only_inputs; /* the figures do not count */
    struct buffer figure;
};

static bool is_near(const char *stored, const char *fresh)
{
    char *stored_end, *fresh_end;
    double a = strtod(stored, &stored_end), b = strtod(fresh, &fresh_end);
    return *stored && *fresh && !*stored_end && !*fresh_end && isfinite(a - b) &&
           fabs(a - b) <= LAST_DIGITS * fmax(fabs(a), fabs(b));
}

/* Counts the value, and says whether it is a difference. */
static bool differs(struct file_pair *pair, const char *stored, const char *fresh)
{
    pair->rerun->figures++;
    if (same_text(stored, fresh))
        return false;
    bool near = stored && fresh && is_near(stored, fresh);
    pair->rerun->last_digits += near;
    return pair->strict || !near;
}

static void add_difference(struct file_pair *pair, const char *stored, const char *fresh)
{
    struct rerun *rerun = pair->rerun;
    struct arena *arena = &rerun->arena;
    if (rerun->difference_count < MAX_DIFFERENCES_KEPT)
        rerun->differences[rerun->difference_count] = (struct difference){
            arena_text(arena, pair->name), arena_text(arena, buffer_text(&pair->figure)),
            arena_text(arena, stored), arena_text(arena, fresh)};
    rerun->difference_count++;
}

static const char *text_of(const struct value *value)
{
    static const char *const kinds[] = {
        [VALUE_NULL] = "null", [VALUE_LIST] = "a list", [VALUE_MAP] = "a map"};
    return !value ? NULL : value->text ? value->text : kinds[value->kind];
}

/* `hint` is where the key stands if the two maps have the same keys. */
static const struct value *member(const struct value *map, const char *key,
                                  const struct value *hint)
{
    return hint && same_text(hint->key, key) ? hint : value_get(map, key);
}

static void compare_values(struct file_pair *pair, const struct value *stored,
                           const struct value *fresh);

static void compare_below(struct file_pair *pair, const char *key, size_t index,
                          const struct value *stored, const struct value *fresh)
{
    size_t length = pair->figure.length;
    if (key)
        buffer_format(&pair->figure, "%s%s", length ? "." : "", key);
    else
        buffer_format(&pair->figure, "[%zu]", index);
    if (pair->only_inputs
            ? length || same_text(key, "inputs")
            : pair->strict || !key || !text_among(key, length ? "notices" : "notices|answer"))
        compare_values(pair, stored, fresh);
    pair->figure.text[pair->figure.length = length] = '\0';
}

static void compare_maps(struct file_pair *pair, const struct value *stored,
                         const struct value *fresh)
{
    /* A changed digest is news of an input, and no figure. Release 1.0.0 has no other word of it.
     */
    const char *file = value_text(stored, "digest") ? value_text(stored, "file") : NULL;
    if (file && !pair->rerun->record.version &&
        !same_text(value_text(stored, "digest"), value_text(fresh, "digest")))
        keys_add_text(&pair->rerun->changed, file);
    if (file)
        return;
    const struct value *hint = fresh->first;
    for (const struct value *entry = stored->first; entry; entry = entry->next) {
        const struct value *other = member(fresh, entry->key, hint);
        compare_below(pair, entry->key, 0, entry, other);
        hint = other ? other->next : hint;
    }
    hint = stored->first;
    for (const struct value *entry = fresh->first; entry; entry = entry->next) {
        const struct value *other = member(stored, entry->key, hint);
        if (!other)
            compare_below(pair, entry->key, 0, NULL, entry);
        hint = other ? other->next : hint;
    }
}

/* A later version may add a key, or put a figure in place of a null. */
static bool is_figure(const struct file_pair *pair, const struct value *stored)
{
    return !starts_with(buffer_text(&pair->figure), "inputs.") &&
           !starts_with(buffer_text(&pair->figure), "options.") &&
           (pair->strict || (stored && stored->kind != VALUE_NULL));
}

static void compare_values(struct file_pair *pair, const struct value *stored,
                           const struct value *fresh)
{
    enum value_kind kind =
        stored && fresh && stored->kind == fresh->kind ? stored->kind : VALUE_TEXT;
    if (kind == VALUE_MAP) {
        compare_maps(pair, stored, fresh);
    } else if (stored && stored->kind == VALUE_MAP &&
               same_text(buffer_text(&pair->figure), "inputs.other")) {
        compare_maps(pair, stored, &(struct value){.kind = VALUE_MAP});
    } else if (kind == VALUE_LIST) {
        const struct value *a = stored->first, *b = fresh->first;
        for (size_t i = 0; a || b; i++, a = a ? a->next : NULL, b = b ? b->next : NULL)
            compare_below(pair, NULL, i, a, b);
    } else if (!pair->rerun->record.version && stored && stored->key &&
               starts_with(buffer_text(&pair->figure), "inputs.other.")) {
        if (!same_text(stored->text, text_of(fresh)))
            keys_add_text(&pair->rerun->changed, stored->key);
    } else if (is_figure(pair, stored) && differs(pair, text_of(stored), text_of(fresh))) {
        add_difference(pair, text_of(stored), text_of(fresh));
    }
}

static bool compare_json(struct file_pair *pair, const char *const paths[2], struct error *err)
{
    SCOPED(arena) arena = {0};
    const struct value *stored, *fresh;
    if (!read_json(paths[0], &arena, &stored, err) || !read_json(paths[1], &arena, &fresh, err))
        return false;
    compare_values(pair, stored, fresh);
    return true;
}

struct csv_side {
    struct stream *stream;
    struct records rows;
    struct keys headings;
    bool has_row;
};

static void csv_side_release(struct csv_side *side)
{
    records_release(&side->rows);
    stream_close(side->stream);
    keys_release(&side->headings);
}

static bool csv_side_open(struct csv_side *side, const char *path, struct error *err)
{
    side->stream = stream_open(path, NULL, err);
    if (!side->stream)
        return false;
    struct lines lines;
    lines_init(&lines, side->stream);
    records_init(&side->rows, lines, ',', (struct splitter){0});
    side->has_row = records_next(&side->rows, err);
    for (size_t i = 0; side->has_row && i < side->rows.cells.count; i++) {
        SCOPED(buffer) heading = {0};
        buffer_add(&heading, cell_at(&side->rows.cells, i));
        while (keys_add_text(&side->headings, buffer_text(&heading)) < i) /* a repeated one */
            buffer_format(&heading, "#%zu", i + 1);
    }
    return !side->rows.failed;
}

static const char *cell_of(const struct csv_side *side, size_t column)
{
    const struct cells *cells = &side->rows.cells;
    return side->has_row && column < cells->count ? cell_at(cells, column) : NULL;
}

static void compare_cells(struct file_pair *pair, const struct csv_side *row, const char *heading,
                          const char *stored, const char *fresh)
{
    if (!differs(pair, stored, fresh))
        return;
    buffer_clear(&pair->figure);
    buffer_format(&pair->figure, "%s, line %" PRIu32, heading, row->rows.origin.line);
    add_difference(pair, stored, fresh);
}

static bool compare_csv(struct file_pair *pair, const char *const paths[2], struct error *err)
{
    SCOPED(csv_side) stored = {0}, fresh = {0};
    if (!csv_side_open(&stored, paths[0], err) || !csv_side_open(&fresh, paths[1], err))
        return false;
    FREED uint32_t *columns = allocate(stored.headings.count, sizeof *columns);
    for (size_t i = 0; i < stored.headings.count; i++)
        columns[i] = keys_find_text(&fresh.headings, stored.headings.items[i]);
    for (size_t i = 0; pair->strict && i < fresh.headings.count; i++)
        if (keys_find_text(&stored.headings, fresh.headings.items[i]) == KEY_NONE)
            compare_cells(pair, &fresh, fresh.headings.items[i], NULL, "a column");
    for (;;) {
        stored.has_row = records_next(&stored.rows, err);
        fresh.has_row = !stored.rows.failed && records_next(&fresh.rows, err);
        if (stored.rows.failed || fresh.rows.failed || (!stored.has_row && !fresh.has_row))
            return !stored.rows.failed && !fresh.rows.failed;
        const struct csv_side *row = stored.has_row ? &stored : &fresh;
        if (stored.has_row != fresh.has_row)
            compare_cells(pair, row, "the row", cell_of(&stored, 0), cell_of(&fresh, 0));
        for (size_t i = 0; stored.has_row == fresh.has_row && i < stored.headings.count; i++)
            compare_cells(pair, row, stored.headings.items[i], cell_of(&stored, i),
                          cell_of(&fresh, columns[i]));
    }
}

/* Release 1.0.0 did not record how a sweep was ranked, and wrote curves.csv with a broken header.
 * Both follow from runs.csv. */
bool rerun_compare_file(struct rerun *rerun, const char *name, const char *stored,
                        const char *fresh, struct error *err)
{
    const char *const paths[] = {stored, fresh};
    bool release_1 = !rerun->record.version;
    struct file_pair pair = {.rerun = rerun,
                             .name = name,
                             .strict = rerun_is_same_version(rerun),
                             .only_inputs = release_1 && same_text(name, "comparison.json")};
    if ((release_1 && same_text(name, "curves.csv")) ||
        (!pair.strict && same_text(name, "work.json")))
        return true;
    if (!pair.only_inputs)
        keys_add_text(&rerun->files, name);
    bool read = (ends_with(name, ".csv") ? compare_csv : compare_json)(&pair, paths, err);
    buffer_release(&pair.figure);
    return read;
}

/* A result's last file is its summary, whose differences say the most. */
bool rerun_compare(struct rerun *rerun, const char *stored, const char *fresh, struct error *err)
{
    SCOPED(keys) names = {0};
    folder_latest(fresh, &names);
    for (size_t i = names.count; i-- > 0;) {
        const char *name = names.items[i];
        const char *path = file_in(stored, name, &rerun->arena);
        if ((!ends_with(name, ".json") && !ends_with(name, ".csv")) || same_text(name, RECORD_FILE))
            continue;
        if (is_file(path)) {
            if (!rerun_compare_file(rerun, name, path, file_in(fresh, name, &rerun->arena), err))
                return false;
        } else if (i + 1 == names.count) {
            return fail(err, "%s: has no %s, which holds its main figures; restore it",
                        rerun->folder, name);
        } else if (rerun_is_same_version(rerun)) {
            keys_add_text(&rerun->missing, name);
        }
    }
    return rerun->figures ||
           fail(err, "%s: has no figures to compare; restore its files", rerun->folder);
}
