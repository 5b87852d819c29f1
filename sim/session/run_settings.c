#include "session/run_settings.h"

#include "input/table/typography.h"
#include "input/values/units.h"
#include "replay/simulate.h"
#include "session/redraw/redraw.h"

bool choose_system(const struct argument *value, const struct system **system, struct error *err)
{
    *system = NULL;
    if (!value || same_text(value->text, "none"))
        return true;
    *system = system_find(value->text);
    return *system || fail_unknown(value, "system", system_name_at, err);
}

static bool read_times(struct settings *settings, const struct arguments *arguments,
                       struct error *err)
{
    const struct {
        const char *option;
        int64_t *ms;
    } times[] = {
        {"warmup", &settings->warmup_ms},
        {"mtbf", &settings->mean_up_ms},
        {"mttr", &settings->mean_repair_ms},
        {"checkpoint", &settings->checkpoint_ms},
        {"mig-setup", &settings->mig_setup_ms},
        {"preempt-cost", &settings->preempt_cost_ms},
        {"defragment", &settings->rescheduling.every_ms},
        {"move-cost", &settings->move_cost_ms},
        {"rent-after", &settings->rent_after_ms},
        {"preempt-min-runtime", &settings->rules.preempt_min_runtime_ms},
        {"reclaim-min-runtime", &settings->rules.reclaim_min_runtime_ms},
    };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!argument_duration(argument_at(arguments, times[i].option, 0), times[i].ms, err))
            return false;

    const struct argument *up = argument_at(arguments, "mtbf", 0);
    const struct argument *repair = argument_at(arguments, "mttr", 0);
    if (up && settings->mean_up_ms > 0 && settings->mean_repair_ms == 0)
        return fail_argument(err, up, "faults need a time to repair as well; give --mttr above 0");
    if (repair && !up)
        return fail_argument(err, repair, "there are no faults to repair; give --mtbf as well");
    const struct argument *domain = argument_at(arguments, "fault-domain", 0);
    if (domain && !up)
        return fail_argument(err, domain,
                             "there are no seeded faults; give --mtbf and --mttr as well");
    settings->fault_domain = domain ? domain->text : NULL;
    return true;
}

static bool read_model_options(struct settings *settings, const struct arguments *arguments,
                               struct error *err)
{
    const struct option_spec *option;
    for (size_t i = 0; (option = model_option_at(i)); i++) {
        const struct argument *given = argument_at(arguments, option->name, 0);
        double *value = &settings->model_options[i];
        int64_t ms = 0;
        if (!option->value)
            *value = argument_flag(arguments, option->name);
        else if (option->traits & OPTION_DURATION ? !argument_duration(given, &ms, err)
                                                  : !argument_positive(given, value, err))
            return false;
        *value += (double)ms;
    }
    return true;
}

bool read_estimates(const struct argument *value, struct duration_estimates *estimates,
                    struct error *err)
{
    enum { MOST_SIGMA = 10 };
    static const char *const names[] = {[ESTIMATES_TIME_LIMIT] = "time-limit",
                                        [ESTIMATES_EXACT] = "exact",
                                        [ESTIMATES_NOISY] = "noisy",
                                        [ESTIMATES_NONE] = "none"};
    *estimates = (struct duration_estimates){0};
    if (!value)
        return true;
    size_t length = strcspn(value->text, ":");
    for (enum estimate_source source = ESTIMATES_TIME_LIMIT; source <= ESTIMATES_NONE; source++)
        if (length == strlen(names[source]) && !strncmp(value->text, names[source], length))
            estimates->source = source;
    if (estimates->source != ESTIMATES_NOISY)
        return (estimates->source && !value->text[length]) ||
               fail_argument(err, value,
                             "'%.60s' is not known; give time-limit, exact, noisy:SIGMA or none",
                             value->text);
    return (value->text[length] && !parse_real(value->text + length + 1, &estimates->sigma) &&
            estimates->sigma >= 0 && estimates->sigma <= MOST_SIGMA) ||
           fail_argument(err, value,
                         "'%.60s' needs a sigma from 0 to %d; noisy:1 multiplies each duration by "
                         "exp(Z)",
                         value->text, MOST_SIGMA);
}

static bool read_load(struct settings *settings, const struct arguments *arguments,
                      struct error *err)
{
    const struct argument *load = argument_at(arguments, "load", 0);
    const struct argument *scale = argument_at(arguments, "gap-scale", 0);
    if (load && scale && load->source == scale->source)
        return fail_argument(err, scale, "cannot go with a load; give one of them");
    if (load && (!scale || load->source > scale->source))
        return argument_positive(load, &settings->load, err);
    return argument_positive(scale, &settings->gap_scale, err);
}

static bool read_money(struct settings *settings, const struct arguments *arguments,
                       struct error *err)
{
    enum { MAX_CURRENCY_BYTES = 12 };
    const struct argument *currency = argument_at(arguments, "currency", 0);
    const struct argument *electricity = argument_at(arguments, "electricity", 0);
    const struct argument *pue = argument_at(arguments, "pue", 0);
    if (currency && strlen(currency->text) > MAX_CURRENCY_BYTES)
        return fail_argument(err, currency, "is too long; give a sign or a code, such as $ or EUR");
    settings->currency = currency && *currency->text ? currency->text : NULL;
    if (electricity) {
        FREED char *text = duplicate_text(electricity->text);
        char *unit = strchr(text, '/');
        if (unit && same_any_case(unit, "/kWh"))
            *unit = '\0';
        drop_currency(text);
        if (parse_real(text, &settings->electricity) || settings->electricity < 0)
            return fail_argument(err, electricity,
                                 "'%.60s' is not the price of a kWh; write one such as 0.15",
                                 electricity->text);
    }
    if (!argument_positive(pue, &settings->pue, err))
        return false;
    return !pue || settings->pue >= 1 ||
           fail_argument(err, pue, "is below 1, but a site uses at least what its nodes do");
}

bool run_settings_read(struct settings *settings, const struct arguments *arguments,
                       const struct system *system, const struct system_defaults *defaults,
                       struct error *err)
{
    const char *mode = argument_text(arguments, "mode");
    const char *sharing = argument_text(arguments, "sharing");
    *settings = (struct settings){
        .mode = !mode                     ? MODE_AUTOMATIC
                : same_text(mode, "fill") ? MODE_FILL
                                          : MODE_REPLAY,
        .queue = defaults->queue,
        .sharing = same_text(sharing, SHARING_AS_IS) ? NULL : sharing,
        .system = system ? system_name(system) : NULL,
        .rules = defaults->rules,
        .topology = defaults->topology,
        .search =
            same_text(argument_text(arguments, "engine"), "scan") ? PS_SEARCH_SCAN : PS_SEARCH_FAST,
        .slowdown = argument_flag(arguments, "slowdown"),
    };
    if (argument_given(arguments, "ties"))
        settings->rules.ties_by_name = same_text(argument_text(arguments, "ties"), "name");
    if (argument_given(arguments, "no-consolidation"))
        settings->rules.no_consolidation = argument_flag(arguments, "no-consolidation");

    int64_t seed = 1;
    if (!argument_integer(argument_at(arguments, "seed", 0), 0, INT64_MAX, &seed, err))
        return false;
    settings->seed = (uint64_t)seed;
    return read_estimates(argument_at(arguments, "estimates", 0), &settings->estimates, err) &&
           read_load(settings, arguments, err) && redraw_read_settings(settings, arguments, err) &&
           read_times(settings, arguments, err) && read_money(settings, arguments, err) &&
           read_model_options(settings, arguments, err);
}
