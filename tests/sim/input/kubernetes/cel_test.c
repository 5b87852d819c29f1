/* Device selectors. The right answers are those of CEL's definition and of Semantic Versioning. */
#include "input/kubernetes/dra/cel.h"
#include "support/test.h"

#define A "device.attributes['gpu.nvidia.com']"
#define C "device.capacity[\"gpu.nvidia.com\"]"
#define MISSING A ".absent == 1"

enum verdict { NO, YES, FAILS, REFUSED };

static enum verdict verdict_on(const char *expression)
{
    static const struct cel_field fields[] = {
        {"gpu.nvidia.com", "productName", false, {CEL_STRING, 0, "NVIDIA A100-SXM4-40GB"}},
        {"gpu.nvidia.com", "index", false, {CEL_INT, 2, NULL}},
        {"gpu.nvidia.com", "cudaComputeCapability", false, {CEL_VERSION, 0, "8.10.0"}},
        {"resource.kubernetes.io", "pcieRoot", false, {CEL_STRING, 0, "pci0000:00"}},
        {"gpu.nvidia.com", "memory", true, {CEL_QUANTITY, INT64_C(40000) << 30, NULL}}};
    const struct cel_device device = {"gpu.nvidia.com", fields, COUNT_OF(fields), false};
    SCOPED(arena) arena = {0};
    const char *problem = NULL;
    struct cel_program *program = cel_compile(expression, &arena, &problem);
    if (!program)
        return REFUSED;
    struct cel_value value = cel_evaluate(program, &device);
    cel_free(program);
    return value.type == CEL_ERROR ? FAILS : value.number ? YES : NO;
}

static void expect(enum verdict expected, const char *const *expressions)
{
    for (; *expressions; expressions++)
        if (verdict_on(*expressions) != expected)
            fail_msg("%s gives %d", *expressions, verdict_on(*expressions));
}

#define EXPECT(verdict, ...) expect(verdict, (const char *const[]){__VA_ARGS__, NULL})

static void the_drivers_forms_are_evaluated(void **state)
{
    (void)state;
    EXPECT(YES, "device.driver == 'gpu.nvidia.com' // a comment\n && " A "['index'] >= 2",
           A ".productName.lowerAscii().matches('^.*a100.*$')",
           A ".productName.matches(r'(?i)(?:a|h)\\d{3}-sxm[\\d]+?')", A ".index in [0, 2,]",
           A ".productName.contains('SXM') && " A ".productName.endsWith('40GB')",
           C ".memory.isGreaterThan(quantity('40G'))", C ".memory == quantity('40960Mi')",
           C ".memory.compareTo(quantity('80Gi')) == -1", A ".cudaComputeCapability.minor() == 10",
           A ".cudaComputeCapability.isGreaterThan(semver('8.9.0'))", "has(" A ".index)",
           "'pcieRoot' in device.attributes['resource.kubernetes.io']", "true || false && false",
           "!!(" A ".index < 3 ? true : " MISSING ")");
    EXPECT(NO, C ".memory.isGreaterThan(quantity('40Gi'))", A ".productName.matches('a100')",
           A ".index == '2'", "has(" A ".memory)", A ".index in []", A ".index != 2",
           "device.allowMultipleAllocations", "'a.b'.matches('a\\\\.c')");
}

static void only_a_deciding_side_absorbs_an_error(void **state)
{
    (void)state;
    EXPECT(YES, MISSING " || true", "true || " MISSING);
    EXPECT(NO, MISSING " && false", "false && " MISSING);
    EXPECT(FAILS, MISSING, MISSING " && true", "false || " MISSING, "!(" MISSING ")", A ".index",
           A ".index > 'a'", C ".memory > quantity('1')", A ".index.lowerAscii() == ''", "!!1");
}

static void versions_are_ordered_as_their_standard_lists_them(void **state)
{
    (void)state;
    const char *const order[] = {"1.0.0-alpha",  "1.0.0-alpha.1", "1.0.0-alpha.beta", "1.0.0-beta",
                                 "1.0.0-beta.2", "1.0.0-beta.11", "1.0.0-rc.1",       "1.0.0+x"};
    for (size_t a = 0; a < COUNT_OF(order); a++) {
        for (size_t b = 0; b < COUNT_OF(order); b++) {
            SCOPED(arena) arena = {0};
            EXPECT(YES, arena_format(&arena, "semver('%s').compareTo(semver('%s')) == %d", order[a],
                                     order[b], ORDER(a, b)));
        }
    }
}

static void anything_else_is_refused(void **state)
{
    (void)state;
    EXPECT(REFUSED, "", "device", "device.name == 'a'", "2 + 1 == 3", "2 == 2.0",
           "cel.bind(x, 2, x == 2)", "[1].exists(x, x == 1)", "'a", "'a\\", "(true", "true true",
           "quantity('much') == 1", "semver('8.0') == 1", "'a'.matches('\\\\bA')",
           "'a'.matches('((a{99}){99})')", "'a'.matches('a**')", "'a'.matches('[a')",
           "'a'.matches('(?s)a')", "1 in device.attributes['d']");
    char deep[200] = "";
    memset(deep, '(', 80);
    memcpy(deep + 80, "true", 5);
    memset(deep + 84, ')', 80);
    EXPECT(REFUSED, deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_drivers_forms_are_evaluated),
        cmocka_unit_test(only_a_deciding_side_absorbs_an_error),
        cmocka_unit_test(versions_are_ordered_as_their_standard_lists_them),
        cmocka_unit_test(anything_else_is_refused),
    };
    return RUN_TESTS(tests);
}
