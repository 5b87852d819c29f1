/* Every parser of one cell or option, with the bounds that its header promises. */
#include "fuzz/rig.h"
#include "input/slurm/gres.h"
#include "input/values/host_list.h"
#include "input/values/units.h"
#include "session/plugins/decision.h"
#include "session/run_settings.h"
#include "study/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void read_numbers(const char *text)
{
    int64_t wide = 0;
    int32_t narrow = 0;
    double real = 0;
    bool flag = false;

    (void)parse_integer(text, &wide);
    (void)parse_scaled(text, PS_GPU, &wide);
    (void)parse_boolean(text, &flag);
    require(parse_count(text, 1000, &wide) || (wide >= 0 && wide <= 1000), "a count is in range",
            text);
    require(parse_real(text, &real) || isfinite(real), "a real number is finite", text);
    require(parse_fraction(text, &narrow) || (narrow >= 0 && narrow <= PS_PPM),
            "a fraction is from 0 to 1", text);
    require(parse_cpu(text, &narrow) || narrow >= 0, "CPU is not negative", text);
    require(parse_memory(text, 0, &narrow) || narrow >= 0, "memory is not negative", text);
    require(parse_memory(text, GIB, &narrow) || narrow >= 0, "memory is not negative", text);
    require(parse_quantity_milli(text, &wide) || wide >= 0, "a quantity is not negative", text);
    require(parse_quantity_mib(text, ROUND_UP, &narrow) || narrow >= 0, "MiB are not negative",
            text);
    require(parse_quantity_count(text, 1000, &wide) || (wide >= 0 && wide <= 1000),
            "a count is in range", text);
}

static void read_times(const char *text)
{
    static const int64_t units[] = {1, SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS};
    int64_t ms = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        require(parse_duration(text, units[i], &ms) || (ms >= 0 && ms <= MAX_TIME_MS),
                "a duration is in range", text);
        require(parse_offset(text, units[i], &ms) || llabs(ms) <= MAX_TIME_MS,
                "an offset is in range", text);
    }
    for (enum date_order order = DATE_ORDER_UNKNOWN; order <= DATE_MONTH_FIRST; order++)
        require(parse_date(text, order, &ms) || (llabs(ms) <= MAX_TIME_MS && looks_like_date(text)),
                "a date is in range, and looks like one", text);
    (void)date_order_shown(text);
}

static void read_slurm(const char *text)
{
    struct keys hosts = {0};
    size_t count = 0;
    (void)parse_gres(text, true, &(struct slurm_resources){0});
    (void)parse_gres(text, false, &(struct slurm_resources){0});
    (void)parse_tres(text, &(struct slurm_resources){0});
    (void)is_host_range(text);
    require(expand_hosts(text, &hosts) || (!count_hosts(text, &count) && hosts.count <= count),
            "a list has no more hosts than were counted", text);
    keys_release(&hosts);
}

/* The text is a strategy, a node's labels, a selector and so on; `other` is what it is matched to.
 */
static void read_in_engine(const char *text, const char *other, const struct catalogue *catalogue)
{
    struct ps_error why;
    struct ps_device_spec device = {.count = 2, .memory_mib = 40960, .sharing = text};
    const struct catalogue_entry *entry =
        catalogue_find(catalogue, *other ? other : "A100", 0, NULL);
    device.model = entry ? &entry->model : NULL;
    if (!ps_device_spec_check(&device, &why))
        device.sharing = "exclusive";

    struct ps_constraint constraints[] = {{0},
                                          {.selector = text},
                                          {.min_accel_version = text},
                                          {.models = text},
                                          {.tolerations = text}};
    struct ps_node_spec node = {.name = "a",
                                .devices = &device,
                                .device_spec_count = 1,
                                .labels = other,
                                .taints = other,
                                .accel_version = other};
    for (size_t i = 0; i < COUNT_OF(constraints); i++)
        if (!ps_constraint_check(&constraints[i], &why))
            constraints[i] = (struct ps_constraint){0};
    struct ps_fleet *fleet =
        ps_fleet_new(&(struct ps_fleet_spec){.nodes = &node,
                                             .node_count = 1,
                                             .constraints = constraints,
                                             .constraint_count = COUNT_OF(constraints)},
                     &why);
    for (uint32_t i = 0; fleet && i < COUNT_OF(constraints); i++)
        (void)ps_type_check(fleet, 0, &(struct ps_request){.gpus = 1, .constraint = i});
    ps_fleet_free(fleet);
}

static void read_exec_answer(const char *text)
{
    uint32_t picks[2] = {0, 1};
    struct ps_offer offers[] = {{.option_count = 0},
                                {.option_count = 3, .pick_count = 2, .picks = picks}};
    size_t chosen = 0;
    (void)read_answer(text, offers, (const size_t[]){0, 1}, 2, &chosen);
    require(chosen < 2 && picks[0] < 3 && picks[1] < 3, "an answer takes what was offered", text);
}

static void read_value(const char *text, const char *other, const struct catalogue *catalogue)
{
    struct error err = {0};
    struct target target;
    struct buffer models = {0};

    read_numbers(text);
    read_times(text);
    read_slurm(text);
    read_exec_answer(text);
    (void)outcome(read_estimates(&(struct argument){.label = "--estimates", .text = text},
                                 &(struct duration_estimates){0}, &err),
                  &err);
    read_in_engine(text, other, catalogue);
    if (outcome(target_parse(text, true, &target, &err), &err))
        require(isfinite(target.amount), "a limit is finite", text);
    require(catalogue_stated_memory(catalogue, text) >= 0, "memory is not negative", text);
    catalogue_spell_models(catalogue, text, &models);
    buffer_release(&models);
}

/* An input is a line with the value, and perhaps a line with what it is matched to. */
void fuzz_one(struct fuzz_case *input)
{
    const char *text = input->files[0].bytes;
    size_t length = strcspn(text, "\n");
    const char *rest = text + length + (text[length] == '\n');

    /* On the heap, where ASan sees a read past the end. */
    char *value = duplicate_text(arena_text_n(&input->arena, text, length));
    char *other = duplicate_text(arena_text_n(&input->arena, rest, strcspn(rest, "\n")));
    read_value(value, other, options_of(input).catalogue);
    free(value);
    free(other);
}
