#include "study/inspect/report/report.h"
#include "base/number.h"
#include "report/money.h"
#include "study/inspect/report/pods.h"

struct section {
    struct report *report;
    struct buffer heading;
    struct grid grid;
};

/* Adds the heading and the grid, and empties both. */
static void end_section(struct section *section)
{
    report_heading(section->report, section->heading.text);
    buffer_clear(&section->heading);
    section->grid.indent = 2;
    report_table(section->report, NULL, &section->grid);
}

static void add_source(struct buffer *heading, const struct source *source)
{
    if (source->path && source->format)
        buffer_format(heading, " (%s, read as %s)", base_name(source->path), source->format);
    buffer_add(heading, ".");
}

static void add_holdings(struct buffer *heading, const struct holdings *holdings)
{
    const struct {
        double value;
        struct human figure;
        const char *unit;
    } parts[] = {{holdings->purchase_price, human_price(holdings->purchase_price, NULL), "to buy"},
                 {holdings->cost_per_hour, human_price(holdings->cost_per_hour, NULL), "an hour"},
                 {holdings->footprint.kw, human_number(holdings->footprint.kw), "kW"},
                 {holdings->footprint.rack_units, human_number(holdings->footprint.rack_units),
                  "rack units"}};
    size_t shown = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].value > 0)
            buffer_format(heading, "%s %s %s", shown++ ? "," : " Owned:", parts[i].figure.text,
                          parts[i].unit);
    buffer_add(heading, shown ? "." : "");
    if (holdings->per_use_nodes)
        buffer_format(heading, " Per-use: %zu of the nodes, with %zu GPU%s.",
                      holdings->per_use_nodes, holdings->per_use_gpus,
                      plural((double)holdings->per_use_gpus));
}

static void show_cluster(struct section *section, const struct inspection *inspection)
{
    const struct ps_fleet_size *size = ps_fleet_size(prepared_fleet(inspection->now.prepared));
    struct buffer *heading = &section->heading;
    struct grid *grid = &section->grid;
    buffer_format(heading, "Cluster: %s GPU%s on %s node%s", human_count(size->devices).text,
                  plural(size->devices), human_count(size->nodes).text, plural(size->nodes));
    add_source(heading, &inspection->request.now.cluster->source);
    if (inspection->closed_nodes)
        buffer_format(heading, " Closed to new jobs: %zu node%s with %zu GPU%s.",
                      inspection->closed_nodes, plural((double)inspection->closed_nodes),
                      inspection->closed_gpus, plural((double)inspection->closed_gpus));
    add_holdings(heading, &inspection->holdings);

    GRID_COLUMNS(grid, RIGHT("GPUs"), LEFT("Model"), RIGHT("Memory"), LEFT("Class"),
                 LEFT("Sharing"));
    for (size_t i = 0; i < inspection->device_count; i++) {
        const struct ps_device_spec *spec = &inspection->devices[i].spec;
        GRID_TEXTS(grid, human_count(spec->count).text, spec->model ? spec->model->name : "unknown",
                   spec->memory_mib ? human_memory(spec->memory_mib).text : "unknown",
                   ps_hardware_class_name(inspection->devices[i].hardware_class), spec->sharing);
    }
    end_section(section);
}

static struct human when(const struct workload *workload, int64_t ms)
{
    return workload->dated ? human_date(ms) : human_duration((double)ms / 1000);
}

static void add_count(struct grid *grid, const char *name, size_t count, const char *remark)
{
    if (count) {
        grid_text(grid, name);
        grid_format(grid, "%s%s", human_count((double)count).text, remark);
    }
}

static void add_kinds(struct grid *grid, const struct workload_demand *demand)
{
    static const char *const kinds[] = {"whole GPUs", "a fraction", "GPU memory", "a MIG profile",
                                        "no GPU"};
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < REQUEST_KINDS; i++)
        if (demand->by_kind[i])
            buffer_format(&text, "%s%s: %s", text.length ? "; " : "", kinds[i],
                          human_count((double)demand->by_kind[i]).text);
    GRID_TEXTS(grid, "Asking for", buffer_text(&text));
}

static void show_workload(struct section *section, const struct inspection *inspection)
{
    const struct workload *workload = inspection->request.workload;
    const struct workload_demand *demand = &inspection->demand;
    struct grid *grid = &section->grid;
    buffer_format(&section->heading, "Workload: %s job%s, %s GPU%s requested",
                  human_count((double)demand->jobs).text, plural((double)demand->jobs),
                  human_number(demand->gpus).text, plural(demand->gpus));
    if (!isnan(demand->gpu_hours))
        buffer_format(&section->heading, ", %s GPU-hours", human_number(demand->gpu_hours).text);
    add_source(&section->heading, &workload->source);

    grid->wraps = true;
    GRID_COLUMNS(grid, LEFT(""), LEFT(""));
    add_kinds(grid, demand);
    if (demand->peak_ms != TIME_NONE) {
        grid_text(grid, "Arrivals");
        grid_format(grid, "from %s to %s", when(workload, demand->first_arrival_ms).text,
                    when(workload, demand->last_arrival_ms).text);
        grid_text(grid, "Peak demand");
        grid_format(grid, "%s GPU%s at %s, if no job waited", human_number(demand->peak_gpus).text,
                    plural(demand->peak_gpus), when(workload, demand->peak_ms).text);
    }
    grid_text(grid, "Largest job");
    grid_format(grid, "%s GPU%s", human_number(demand->largest_gpus).text,
                plural(demand->largest_gpus));
    add_count(grid, "Gangs", demand->gangs, "");
    add_count(grid, "Running now", inspection->now.running, "");
    add_count(grid, "Never end", demand->endless,
              isnan(demand->gpu_hours) ? "" : ", which the GPU-hours leave out");
    add_count(grid, "Refused", demand->refused, ", by the system");
    for (size_t i = 0; i < workload->skipped_count; i++) {
        grid_text(grid, i ? "" : "Rows skipped");
        grid_format(grid, "%s %s", human_count((double)workload->skipped[i].rows).text,
                    workload->skipped[i].reason);
    }
    end_section(section);
}

static void show_rooms(struct section *section, const struct inspection *inspection)
{
    struct grid *grid = &section->grid;
    buffer_add(&section->heading, inspection->request.now.shapes->count
                                      ? "How many more fit now, each shape alone:"
                                      : "How many of the commonest shapes fit now, each alone:");
    GRID_COLUMNS(grid, RIGHT(""), LEFT(""));
    for (size_t i = 0; i < inspection->room_count; i++) {
        const struct shape_room *shape = &inspection->rooms[i];
        const struct room *room = &shape->room;
        grid_format(grid, "%s%s", room->more ? "over " : "", human_count((double)room->count).text);
        if (room->count)
            grid_text(grid, shape->shape);
        else
            grid_format(grid, "%s  (%s, %s)", shape->shape,
                        shape->refusal ? shape->refusal : ps_reason_name(room->nofit.reason),
                        ps_cause_name(room->nofit.cause));
    }
    end_section(section);
}

static void add_size(struct buffer *text, int32_t mib)
{
    buffer_format(text, "/%d%s", mib % 1024 ? mib : mib / 1024, mib % 1024 ? "Mi" : "Gi");
}

static void add_view(struct grid *grid, struct view view)
{
    grid_format(grid, "%" PRId64 "/%" PRId64, view.once, view.remaining);
}

static void show_types(struct section *section, const struct inspection *inspection)
{
    static const char *const views[] = {"EX", "SH", "SL", "PT", "CPU"};
    struct grid *grid = &section->grid;
    SCOPED(buffer) unit = {0};
    buffer_add(&section->heading,
               "GPUStack's instance types, as most in one request/remaining "
               "(EX whole, SH shares, SL percent for slices, PT MIG partitions):");
    GRID_COLUMNS(grid, LEFT("Name"), LEFT("CPU/RAM/storage"));
    for (size_t i = 0; i < COUNT_OF(views); i++)
        grid_column(grid, views[i], ALIGN_RIGHT);

    for (size_t i = 0; i < inspection->types.count; i++) {
        const struct instance_type *type = &inspection->types.items[i];
        struct pool_views free_now = inspection_views(inspection, type);
        buffer_clear(&unit);
        number_exact(&unit, type->unit.cpu_milli / 1000.0);
        add_size(&unit, type->unit.ram_mib);
        add_size(&unit, type->storage_mib);
        grid_format(grid, "%s%s", type->name, type->inactive ? " (Inactive)" : "");
        grid_text(grid, unit.text);
        add_view(grid, free_now.exclusive);
        add_view(grid, free_now.shared);
        add_view(grid, free_now.sliced);
        add_view(grid, free_now.partitioned);
        add_view(grid, free_now.cpu);
    }
    end_section(section);
}

static void show_notices(struct section *section, const struct notices *notices)
{
    struct grid *grid = &section->grid;
    buffer_add(&section->heading, "Assumptions and notices:");
    grid->wraps = true;
    GRID_COLUMNS(grid, LEFT(""), LEFT(""));
    for (size_t i = 0; i < notices->count; i++) {
        grid_text(grid, notices->items[i].code);
        grid_tone(grid, TONE_WARNING);
        grid_text(grid, notices->items[i].message);
    }
    end_section(section);
}

/* To other users the instance types would only be noise; the JSON always has them. */
static bool uses_gpustack(const struct snapshot_request *snapshot)
{
    for (size_t i = 0; i < snapshot->cluster->count; i++) {
        const char *labels = snapshot->cluster->nodes[i].labels;
        if (labels && strstr(labels, "gpustack.ai/"))
            return true;
    }
    return snapshot->system == system_find("gpustack");
}

void inspection_report(const struct inspection *inspection, struct report *report)
{
    struct section section = {.report = report};
    bool asked = inspection->request.now.shapes->count;
    report_drains(inspection, report);
    if (asked)
        show_rooms(&section, inspection);
    if (inspection->request.now.cluster)
        show_cluster(&section, inspection);
    if (inspection->request.workload)
        show_workload(&section, inspection);
    report_free_gpus(inspection, report);
    report_levels(inspection, report);
    report_pending(inspection, report);
    if (!asked && inspection->room_count)
        show_rooms(&section, inspection);
    if (inspection->request.now.cluster && inspection->types.count &&
        uses_gpustack(&inspection->request.now))
        show_types(&section, inspection);
    if (inspection->notices.count)
        show_notices(&section, &inspection->notices);
    buffer_release(&section.heading);
}
