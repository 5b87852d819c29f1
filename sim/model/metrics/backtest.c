#include "model/metrics/backtest.h"

#define MOST_ERROR_S 60

bool has_backtest(const struct metrics *metrics)
{
    return metrics_find(metrics, "backtest.jobs") != NULL;
}

bool backtest_differs(const struct metrics *metrics)
{
    double recorded_s = metrics_value(metrics, "backtest.recorded_mean_s");
    double apart_s = fabs(metrics_value(metrics, "backtest.simulated_mean_s") - recorded_s);
    return has_backtest(metrics) &&
           !(apart_s <= fmax(MOST_BACKTEST_ERROR * recorded_s, MOST_ERROR_S));
}

struct human human_error(double error)
{
    if (!isfinite(error))
        return human_number(error);
    double percent = round(100 * error);
    return percent == 0 ? human_format("0%%") : human_format("%+.0f%%", percent);
}

void backtest_words(const struct metrics *metrics, struct buffer *out)
{
    if (!(metrics_value(metrics, "backtest.jobs") > 0)) {
        buffer_add(out, "none of the jobs with a recorded wait started");
        return;
    }
    double error = metrics_value(metrics, "backtest.mean_error");
    double left_out = metrics_value(metrics, "backtest.not_started");
    buffer_format(out, "the mean wait is %s simulated and %s recorded",
                  human_duration(metrics_value(metrics, "backtest.simulated_mean_s")).text,
                  human_duration(metrics_value(metrics, "backtest.recorded_mean_s")).text);
    if (isfinite(error))
        buffer_format(out, " (%s)", human_error(error).text);
    if (left_out > 0)
        buffer_format(out, ", leaving out %s job%s that really ran but never started here",
                      human_count(left_out).text, plural(left_out));
}
