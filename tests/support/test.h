/* cmocka, with the headers that it needs and a comparison of doubles that NaN cannot pass. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The program has its own `fail`, and analysers need to see that a failed test goes no further. */
#undef fail
#undef fail_msg
#define fail_msg(...)                                                                              \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())
#undef assert_true
#define assert_true(condition) ((condition) ? (void)0 : fail_msg("%s is false", #condition))
#undef assert_non_null
#define assert_non_null(pointer) assert_true((pointer) != NULL)

#define assert_near(actual, expected, tolerance)                                                   \
    check_near(actual, expected, tolerance, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

/* Ends main: `return RUN_TESTS(tests);`. cmocka's own count of failures would wrap at 256. */
#define RUN_TESTS(tests) (cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL) != 0)

static inline void check_near(double actual, double expected, double tolerance, const char *file,
                              int line)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.12g is not within %g of %.12g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

static inline void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", part);
        _fail(file, line);
    }
}
