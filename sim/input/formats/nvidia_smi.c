/* `nvidia-smi --query-gpu=... --format=csv`, of one machine or of several in a row. */
#include "input/build.h"
#include "input/format.h"
#include "input/native/near_misses.h"
#include "input/table/table.h"
#include "input/values/scan.h"

enum { NAME, MEMORY, INDEX, UUID, HOST, BUS, MIG, TIMESTAMP };

static const struct column columns[] = {
    [NAME] = {.name = "name", .kind = CELL_TEXT, .synonyms = "gpuname"},
    [MEMORY] = {.name = "memory.total",
                .kind = CELL_MEMORY,
                .synonyms = "memorytotal",
                .words = "[not supported]|[insufficient permissions]|[unknown error]"},
    [INDEX] = {.name = "index", .kind = CELL_COUNT},
    [UUID] = {.name = "uuid", .kind = CELL_TEXT, .synonyms = "gpuuuid"},
    [BUS] = {.name = "pci.bus_id", .kind = CELL_TEXT, .synonyms = "pcibusid|gpubusid"},
    [MIG] = {.name = "mig.mode.current", .kind = CELL_TEXT, .synonyms = "migmodecurrent"},
    [HOST] = {.name = "node", .kind = CELL_TEXT, .synonyms = "host|hostname"},
    [TIMESTAMP] = {.name = "timestamp", .kind = CELL_TEXT}};
static const struct schema schema = {.columns = columns, .count = COUNT_OF(columns)};

struct machine {
    struct ps_device_spec *devices;
    size_t count;
    struct origin origin;
};

struct smi_survey {
    struct cluster *cluster;
    const struct catalogue *catalogue;
    struct keys hosts, cards;
    struct machine *machines;
    size_t capacity, unnamed, headers, mig_cards;
    int64_t last_index;
    struct buffer key;
};

/* Drivers of 2020 left the brand out: "A100-SXM4-40GB". */
static bool is_product(const char *text)
{
    return (word_among(text, letter_run(text), "nvidia|tesla|geforce|quadro|grid") &&
            text[letter_run(text)] == ' ') ||
           starts_with(text, "A100-SXM") || starts_with(text, "A100-PCIE");
}

/* pdsh and clush begin each line with "HOST: ". Returns the host's length, or 0. */
static size_t host_prefix(const char *line)
{
    size_t length = strcspn(line, ":, \r\n");
    return starts_with(line + length, ": ") ? length : 0;
}

/* With no header, the name and the largest size are known by their looks, as are an index that
 * comes first and a UUID. */
static bool split_unlabelled(void *context UNUSED, const char *text, struct cells *cells)
{
    SCOPED(cells) all = {0};
    size_t host = host_prefix(text);
    if (host && strstr(text, " name")) /* each host's header */
        return true;
    cells_add(&all, text, host);
    text += host + (host > 0);
    for (size_t length = 0; *text; text += length + (text[length] == ','))
        cells_add_trimmed(&all, text, length = strcspn(text, ","));
    const char *found[] = {
        [NAME] = "", [MEMORY] = "", [INDEX] = "", [UUID] = "", [HOST] = cell_at(&all, 0)};
    for (size_t i = 1; i < all.count; i++) {
        const char *cell = cell_at(&all, i);
        if (is_product(cell))
            found[NAME] = cell;
        else if (ends_with(cell, " MiB") &&
                 strtol(cell, NULL, 10) > strtol(found[MEMORY], NULL, 10))
            found[MEMORY] = cell;
        else if (starts_with(cell, "GPU-"))
            found[UUID] = cell;
        else if (i == 1 && strlen(cell) <= 2 && !cell[strspn(cell, "0123456789")])
            found[INDEX] = cell;
    }
    for (size_t i = 0; i < COUNT_OF(found); i++)
        cells_add(cells, found[i], strlen(found[i]));
    return true;
}

static bool begins_unlabelled(const struct stream *stream)
{
    const char *head = stream_head(stream, NULL);
    SCOPED(buffer) line = {0};
    SCOPED(cells) cells = {0};
    buffer_add_n(&line, head, strcspn(head, "\r\n"));
    split_unlabelled(NULL, line.text, &cells);
    bool found =
        cells.count ? *cell_at(&cells, NAME) && (strstr(line.text, ", ") || !strpbrk(head, ",;\t|"))
                    : strstr(line.text, "memory.total") != NULL;
    return found;
}

static bool has_header(const struct stream *stream, const char *given)
{
    static const char *const marks[] = {"name|memorytotalmib", "name|memorytotal", "name|pcibusid",
                                        "name|migmodecurrent"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (has_headings(stream, given, marks[i]))
            return true;
    return (has_headings(stream, given, "name|uuid") ||
            has_headings(stream, given, "name|index")) &&
           !has_headings(stream, given, "gpus") && !has_headings(stream, given, "model");
}

static enum likeness recognise(const struct stream *stream, enum input_kind kind UNUSED,
                               const struct read_options *options)
{
    if (options->mapping.count)
        return UNLIKE;
    return has_header(stream, options->columns) || (!options->columns && begins_unlabelled(stream))
               ? LIKELY
               : UNLIKE;
}

/* A card is listed again at each sample of --loop. */
static bool seen_before(struct smi_survey *survey, const struct row *row)
{
    if (!row_has(row, UUID) &&
        !(row_has(row, TIMESTAMP) && (row_has(row, INDEX) || row_has(row, BUS))))
        return false;
    static const int identity[] = {UUID, INDEX, BUS, HOST};
    buffer_clear(&survey->key);
    buffer_format(&survey->key, "%zu", row_has(row, UUID) ? 0 : survey->headers);
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        buffer_format(&survey->key, " %s", row_has(row, identity[i]) ? row->text[identity[i]] : "");
    size_t count = survey->cards.count;
    return keys_add_text(&survey->cards, survey->key.text) != count;
}

/* With no host column, a new machine begins with a new header, or where the index starts over. */
static struct machine *machine_for(struct smi_survey *survey, const struct row *row,
                                   bool new_header)
{
    int64_t index = row_value(row, INDEX, survey->last_index + 1);
    survey->unnamed += !survey->unnamed || new_header || index <= survey->last_index;
    survey->last_index = index;
    buffer_clear(&survey->key);
    buffer_format(&survey->key, "node%zu", survey->unnamed);
    size_t count = survey->hosts.count;
    uint32_t host =
        keys_add_text(&survey->hosts, row_has(row, HOST) ? row->text[HOST] : survey->key.text);
    if (host == count)
        APPEND(survey->machines, count, survey->capacity, (struct machine){.origin = row->origin});
    return &survey->machines[host];
}

static struct ps_device_spec identify_card(struct smi_survey *survey, const struct row *row)
{
    const struct catalogue_entry *entry =
        catalogue_find(survey->catalogue, row->text[NAME], 0, NULL);
    int64_t memory_mib = row_value(row, MEMORY, 0);
    /* A unified part reports nothing, or only a carve-out of its pool. */
    bool reported = memory_mib != CELL_WORD && !(entry && entry->model.unified);
    struct device_words words = {.model = row->text[NAME],
                                 .vendor = "nvidia",
                                 .count = 1,
                                 .memory_mib = reported ? (int32_t)memory_mib : 0};
    struct ps_device_spec device = build_device(survey->cluster, survey->catalogue, &words);
    if (row_has(row, MIG) && text_among(row->text[MIG], "enabled")) {
        device.sharing = device.model->profile_count ? "mig" : "exclusive";
        survey->mig_cards++;
    }
    return device;
}

static bool read_row(struct smi_survey *survey, const struct table *table, struct error *err)
{
    const struct row *row = &table->row;
    bool new_header = table->headers_repeated > survey->headers;
    survey->headers = table->headers_repeated;
    if (!row_require(row, NAME, err))
        return false;
    if (seen_before(survey, row))
        return true;
    struct machine *machine = machine_for(survey, row, new_header);
    struct ps_device_spec device = identify_card(survey, row);
    struct ps_device_spec *last = machine->count ? &machine->devices[machine->count - 1] : NULL;
    if (machine->count == PS_MAX_NODE_DEVICES || (last && last->count == PS_MAX_NODE_DEVICES))
        return fail_at(err, row->origin, NULL,
                       "one machine has too many cards; export with " SMI_EXPORT);
    if (last && last->model == device.model && last->memory_mib == device.memory_mib &&
        same_text(last->sharing, device.sharing)) {
        last->count++;
    } else {
        machine->devices = reallocate(machine->devices, machine->count + 1, sizeof device);
        machine->devices[machine->count++] = device;
    }
    return true;
}

static bool add_machines(struct smi_survey *survey, bool ok, struct error *err)
{
    for (size_t i = 0; i < survey->hosts.count; i++) {
        const struct machine *machine = &survey->machines[i];
        struct ps_node_spec node = {.name = survey->hosts.items[i],
                                    .cpu_milli = PS_UNLIMITED,
                                    .memory_mib = PS_UNLIMITED,
                                    .devices = machine->devices,
                                    .device_spec_count = machine->count};
        ok =
            ok && build_node(survey->cluster, &node, &(struct node_facts){0}, machine->origin, err);
        free(machine->devices);
    }
    NOTICE_COUNT(
        &survey->cluster->notices, "PartialDiscovery", survey->mig_cards,
        "MIG is on for %zu of the cards, but their layout is not shown, so instances are "
        "made on demand where the model has a MIG table; a scenario's override can set sharing");
    free(survey->machines);
    keys_release(&survey->hosts);
    keys_release(&survey->cards);
    buffer_release(&survey->key);
    return ok;
}

static bool read_cards(struct stream *stream, const struct read_options *options,
                       struct cluster *cluster, struct error *err)
{
    struct read_options own = *options;
    struct table_setup setup = {
        .schema = &schema, .options = &own, .notices = &cluster->notices, .quiet = true};
    if (!options->columns && begins_unlabelled(stream)) {
        own.columns = "name,memory.total,index,uuid,node";
        setup.splitter.split = split_unlabelled;
        notices_add(
            &cluster->notices, "NoHeader",
            "with no header, or a host before it, only each card's name and largest size in "
            "MiB were read; give --cluster-columns to read more");
    }
    struct smi_survey survey = {
        .cluster = cluster, .catalogue = options->catalogue, .last_index = -1};
    struct table table;
    bool ok = table_open(&table, stream, &setup, err);
    if (!table.row.bindings[MEMORY].unit.size)
        table.row.bindings[MEMORY].unit.size = MIB;
    while (ok && table_next(&table, err))
        ok = read_row(&survey, &table, err);
    return add_machines(&survey, table_close(&table) && ok, err);
}

const struct format format_nvidia_smi = {
    .name = "nvidia-smi",
    .summary = "`nvidia-smi --query-gpu=... --format=csv`",
    .recognise = recognise,
    .read_cluster = read_cards,
};
