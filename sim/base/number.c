#include "base/number.h"

#include "base/limits.h"
#include "base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LARGEST_PLAIN 1e15

struct human human_format(const char *format, ...)
{
    struct human human;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(human.text, sizeof human.text, format, arguments);
    va_end(arguments);
    return human;
}

/* Writes the digits so that they end just before `end`, and returns their start. */
static char *digits_before(char *end, uint64_t value)
{
    do
        *--end = (char)('0' + value % 10);
    while (value /= 10);
    return end;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

void number_integer(struct buffer *out, int64_t value)
{
    char text[24];
    char *start = digits_before(text + sizeof text, magnitude(value));
    if (value < 0)
        *--start = '-';
    buffer_add_n(out, start, (size_t)(text + sizeof text - start));
}

/* `parts` of a unit that has `whole` of them, a power of ten. */
static inline void add_decimal(struct buffer *out, int64_t parts, uint64_t whole)
{
    char text[32];
    char *end = text + sizeof text;
    char *point = digits_before(end, whole + magnitude(parts) % whole);
    *point = '.';
    char *start = digits_before(point, magnitude(parts) / whole);
    if (parts < 0)
        *--start = '-';
    while (end[-1] == '0')
        end--;
    buffer_add_n(out, start, (size_t)((end[-1] == '.' ? point : end) - start));
}

void number_seconds(struct buffer *out, int64_t time_ms)
{
    if (time_ms != TIME_NONE)
        add_decimal(out, time_ms, 1000);
}

void number_exact(struct buffer *out, double value)
{
    if (!isfinite(value))
        return;
    if (fabs(value) < LARGEST_PLAIN && value == floor(value)) {
        number_integer(out, (int64_t)value);
        return;
    }
    /* Times and shares have few decimals. This writes what %.15g would, many times as fast. */
    double millionths = round(value * 1e6);
    if (fabs(millionths) >= 100 && fabs(millionths) < LARGEST_PLAIN && millionths / 1e6 == value) {
        add_decimal(out, (int64_t)millionths, 1000000);
        return;
    }
    struct human text = human_format("%.15g", value);
    for (int digits = 16; digits <= 17 && strtod(text.text, NULL) != value; digits++)
        text = human_format("%.*g", digits, value);
    buffer_add(out, text.text);
}

struct human human_count(double value)
{
    if (!isfinite(value))
        return human_format("n/a");
    if (fabs(value) >= LARGEST_PLAIN)
        return human_format("%.3g", value);

    struct human digits = human_format("%.0f", fabs(round(value)));
    struct human human = {{0}};
    char *at = human.text;
    if (round(value) < 0)
        *at++ = '-';
    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits.text[i];
    }
    return human;
}

struct human human_number(double value)
{
    return fabs(value) < 99.95 && value != 0 ? human_format("%.3g", value) : human_count(value);
}

struct human human_hundredths(double value)
{
    if (value > 0 && value < 0.005)
        return human_format("<0.01");
    return human_number(fabs(value) < 1 ? round(value * 100) / 100 : value);
}

struct human human_percent(double ratio)
{
    if (!isfinite(ratio))
        return human_format("n/a");
    if (ratio == 0 || fabs(ratio) == 1 || fabs(ratio) >= 10)
        return human_format("%s%%", human_count(100 * ratio).text);
    if (ratio > 0 && ratio < 0.0005)
        return human_format("<0.1%%");
    if (ratio >= 0.9995 && ratio < 1)
        return human_format(">99.9%%");
    return human_format("%.1f%%", 100 * ratio);
}

struct human human_duration(double seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    if (!isfinite(seconds))
        return human_format("n/a");
    double size = fabs(seconds);
    if (size < 59.95)
        return human_format("%s s", human_number(seconds).text);

    /* Rounded to the smaller of two units, which may carry into the next pair. */
    size_t large = 1;
    while (large + 1 < COUNT_OF(units) &&
           size + units[large - 1].seconds / 2 >= units[large + 1].seconds)
        large++;
    double smalls = round(size / units[large - 1].seconds);
    double per_large = units[large].seconds / units[large - 1].seconds;
    double rest = fmod(smalls, per_large);
    struct human head = human_count(copysign(floor(smalls / per_large), seconds));
    if (rest == 0)
        return human_format("%s %s", head.text, units[large].name);
    return human_format("%s %s %.0f %s", head.text, units[large].name, rest, units[large - 1].name);
}

struct human human_memory(double mib)
{
    if (!isfinite(mib))
        return human_format("n/a");
    return fabs(mib) < 1024 ? human_format("%s MiB", human_count(mib).text)
                            : human_format("%s GiB", human_number(mib / 1024).text);
}

struct human human_date(int64_t time_ms)
{
    time_t seconds = (time_t)(time_ms / 1000 - (time_ms % 1000 < 0));
    struct tm date;
    struct human human;
    if (!gmtime_r(&seconds, &date) ||
        !strftime(human.text, sizeof human.text, "%Y-%m-%d %H:%M:%S", &date))
        return human_format("n/a");
    return human;
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}
