#include "support/test.h"

#include "system/aim/hardware.h"
#include "system/definition.h"
#include "system/gpustack/products.h"

static void aim_normalises_model_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"Instinct-MI325X", "MI325X"},
                                           {"AMD_Instinct_MI300X_OAM", "MI300X"},
                                           {"mi210", "MI210"},
                                           {"amd/radeon pro:w7900", "W7900"},
                                           {"-Navi-Card", "NAVI"},
                                           {"v1.2 MI100", "MI100"},
                                           {"", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char name[AIM_NAME_BYTES];
        aim_normalise(cases[i][0], name);
        assert_string_equal(name, cases[i][1]);
    }
}

static void gpustack_presets_match_whole_tokens(void **state)
{
    (void)state;
    static const struct {
        const char *vendor, *product;
        int32_t cores, gib;
    } cases[] = {
        {"nvidia", "NVIDIA H100 80GB HBM3", 12, 192},
        {"nvidia", "NVIDIA-GH200-480GB", 12, 192},
        {"amd", "AMD_Instinct_MI300X_OAM", 12, 192},
        {"ascend", "Ascend910_9382", 12, 192},
        {"hygon", "BW1000", 12, 192},
        {"nvidia", "NVIDIA-A100-SXM4-80GB", 12, 128},
        {"nvidia", "NVIDIA-A800-80GB-PCIe", 12, 128},
        {"nvidia", "NVIDIA-L40S", 12, 128},
        {"hygon", "K100_AI", 12, 128},
        {"hygon", "BW100", 12, 128},
        {"nvidia", "A100-SXM4-40GB", 8, 64},
        {"nvidia", "NVIDIA-L40", 8, 64},
        {"nvidia", "Tesla-V100-SXM2-32GB", 8, 64},
        {"nvidia", "NVIDIA-GeForce-RTX-4090-D", 8, 64},
        {"ascend", "910B2", 8, 64},
        {"ascend", "Ascend-310P3", 8, 64},
        {"mthreads", "MTT S4000", 8, 64},
        {"nvidia", "Tesla-V100-SXM2-16GB", 8, 32},
        {"nvidia", "Tesla-V100S-PCIE-32GB", 8, 32},
        {"nvidia", "NVIDIA-L4", 8, 32},
        {"nvidia", "Quadro RTX 6000", 8, 32},
        {"nvidia", "NVIDIA-A40", 4, 16},
        {"nvidia", "NVIDIA-H20", 4, 16},
        {"nvidia", "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", 4, 16},
        {"iluvatar", "BI-V150S", 4, 16},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *group = gpustack_group(&arena, cases[i].vendor, cases[i].product);
        struct gpustack_unit unit = gpustack_preset(group);
        if (unit.cpu_milli != cases[i].cores * 1000 || unit.ram_mib != cases[i].gib * 1024)
            fail_msg("%s has %d millicores and %d MiB", group, unit.cpu_milli, unit.ram_mib);
    }
    assert_string_equal(gpustack_group(&arena, "nvidia", "NVIDIA H100 80GB HBM3"),
                        "nvidia-h100-80gb-hbm3");
    assert_string_equal(gpustack_group(&arena, "nvidia", "Tesla  T4 "), "nvidia-tesla-t4");
    arena_release(&arena);
}

static void every_system_has_a_policy_and_options_of_its_own(void **state)
{
    (void)state;
    struct keys names = {0};
    for (size_t i = 0; i < system_count(); i++) {
        const struct system *system = system_at(i);
        const struct system_option *option;
        assert_ptr_equal(system_find(system_name(system)), system);
        assert_non_null(ps_policy_find(system->defaults.policy));
        for (size_t k = 0; (option = system_option_at(system, k)); k++) {
            size_t known = names.count;
            assert_int_equal(keys_add_text(&names, option->name), known);
        }
    }
    assert_null(system_find("pbs"));
    assert_true(system_option_is_path("instance_types"));
    assert_false(system_option_is_path("topology"));
    keys_release(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aim_normalises_model_names),
        cmocka_unit_test(gpustack_presets_match_whole_tokens),
        cmocka_unit_test(every_system_has_a_policy_and_options_of_its_own),
    };
    return RUN_TESTS(tests);
}
