#include "system/aim/templates.h"

#include "system/definition.h"
#include "system/records.h"

#include <stdlib.h>
#include <string.h>

enum column {
    NAME,
    AIM_MODEL,
    MODEL,
    GPUS,
    MIN_VRAM,
    PRECISION,
    METRIC,
    TYPE,
    STATUS,
    SCOPE,
    KIND,
    PRIMARY,
    MANUAL_ONLY,
    VERSION,
    ACCELERATOR_TYPE,
    CPU,
    MEMORY,
    SOURCE_MODEL,
    IMAGE
};

static const struct record_column columns[] = {
    [NAME] = {"template", "metadata name"},
    [AIM_MODEL] = {"aim_model", "spec modelName|spec aimId"},
    [MODEL] = {"model", "spec acceleratorModel|spec hardware gpu model|spec gpu models|"
                        "spec gpu model|spec gpuSelector model|status resolvedHardware gpu model"},
    [GPUS] = {"gpus", "spec acceleratorCount|spec hardware gpu requests|spec gpu requests|"
                      "spec gpuSelector count|status resolvedHardware gpu requests"},
    [MIN_VRAM] = {"min_vram", "spec hardware gpu minVram|spec gpu minVram"},
    [PRECISION] = {"precision", "spec precision|status profile metadata precision"},
    [METRIC] = {"metric", "spec metric|status profile metadata metric"},
    [TYPE] = {"type", "spec type|status profile metadata type"},
    [STATUS] = {"status", "status status"},
    [SCOPE] = {"scope", NULL},
    [KIND] = {"kind", NULL},
    [PRIMARY] = {"primary", "spec primary"},
    [MANUAL_ONLY] = {"manual_only", "spec manualSelectionOnly"},
    [VERSION] = {"version", "status version"},
    [ACCELERATOR_TYPE] = {"accelerator_type", "spec acceleratorType"},
    [CPU] = {"cpu", "spec resources requests cpu|spec hardware cpu requests"},
    [MEMORY] = {"memory", "spec resources requests memory"},
    [SOURCE_MODEL] = {NULL, "metadata labels aim.eai.amd.com/source-model"},
    [IMAGE] = {NULL, "spec image"},
};

struct reading {
    struct aim_templates *templates;
    struct notices *notices;
    struct keys names;
};

static bool check_words(const struct record *record, struct error *err)
{
    /* A manifest has passed AIM Engine's own checks, and may be of a later release. */
    return record->kind ||
           (record_choice(record, PRECISION, AIM_PRECISIONS "|auto", err) &&
            record_choice(record, METRIC, AIM_METRICS, err) &&
            record_choice(record, TYPE, AIM_TYPES, err) &&
            record_choice(record, STATUS, "Ready|Pending|Progressing|Degraded|Failed|NotAvailable",
                          err) &&
            record_choice(record, SCOPE, "namespace|cluster", err) &&
            record_choice(record, KIND, "template|profile", err) &&
            record_choice(record, ACCELERATOR_TYPE, "gpu|cpu", err));
}

static const char *version_of(const struct record *record)
{
    const char *tag = record->cells[IMAGE] ? strrchr(record->cells[IMAGE], ':') : NULL;
    const char *version = record->cells[VERSION] ? record->cells[VERSION] : tag ? tag + 1 : NULL;
    return version && *version == 'v' ? version + 1 : version;
}

static struct aim_template words_of(const struct record *record, struct arena *arena)
{
    const char *const *cells = record->cells;
    const char *kind = record->kind;
    return (struct aim_template){
        .name = arena_text(arena, cells[NAME]),
        .aim_model = arena_text(arena, cells[AIM_MODEL]),
        .source_model = arena_text(arena, cells[SOURCE_MODEL]),
        .accelerators = arena_text(arena, cells[MODEL]),
        .type = arena_text(arena, cells[TYPE]),
        .metric = arena_text(arena, cells[METRIC]),
        .precision = arena_text(arena, cells[PRECISION]),
        .version = arena_text(arena, version_of(record)),
        .is_profile = kind ? ends_with(kind, "Profile") : one_of(cells[KIND], "profile"),
        .in_namespace = kind ? !starts_with(kind, "AIMCluster") : one_of(cells[SCOPE], "namespace"),
        /* NotAvailable spoke of another cluster's hardware, so it is worked out afresh. */
        .ready = !cells[STATUS] || one_of(cells[STATUS], "Ready|NotAvailable"),
        .cpu_only = one_of(cells[ACCELERATOR_TYPE], "cpu"),
    };
}

static bool add_template(void *context, const struct record *record, struct error *err)
{
    struct reading *reading = context;
    struct aim_templates *list = reading->templates;
    struct aim_template item = words_of(record, &list->arena);
    bool names_gpu = !item.cpu_only && (record->cells[MODEL] || record->cells[MIN_VRAM]);
    int64_t count = names_gpu;

    if (!check_words(record, err) || !record_count(record, GPUS, &count, err) ||
        !record_memory(record, MIN_VRAM, &item.min_vram_mib, err) ||
        !record_cpu(record, CPU, &item.cpu_milli, err) ||
        !record_memory(record, MEMORY, &item.memory_mib, err) ||
        !record_flag(record, PRIMARY, &item.primary, err) ||
        !record_flag(record, MANUAL_ONLY, &item.manual_only, err))
        return false;
    if (item.accelerators && item.min_vram_mib)
        return fail_at(err, record->origin, "min_vram",
                       "a template cannot have both a GPU model and a minimum VRAM; keep one");
    size_t known = reading->names.count;
    if (!record->kind && keys_add_text(&reading->names, item.name) != known)
        return fail_at(err, record->origin, "template", "'%.80s' is there twice; rename one",
                       item.name);
    if (names_gpu && count == 0) {
        notices_add(reading->notices, "TemplateSkipped",
                    "'%.80s' is left out: it names a GPU but asks for none, as partitioned "
                    "profiles do, and those are not modelled",
                    item.name);
        return true;
    }
    item.count = (int32_t)count;
    item.cpu_only |= count == 0;
    APPEND(list->items, list->count, list->capacity, item);
    return true;
}

bool aim_read_templates(const struct system_context *context, struct aim_templates *templates,
                        struct notices *notices, struct error *err)
{
    struct reading reading = {.templates = templates, .notices = notices};
    struct record_source source = {
        .option = "templates",
        .kinds = "AIMServiceTemplate|AIMClusterServiceTemplate|AIMProfile|AIMClusterProfile",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .visit = add_template,
        .context = &reading};
    bool ok = read_records(context, &source, err);
    keys_release(&reading.names);
    return ok;
}

void aim_templates_release(struct aim_templates *templates)
{
    free(templates->items);
    arena_release(&templates->arena);
    *templates = (struct aim_templates){0};
}
