// What differs between x86-64 and AArch64. All of it is tested on either.
#include "support/testing.h"

#include "backend/onednn/isa.h"
#include "base/machine.h"
#include "log/header.h"
#include "problem/option.h"
#include "ref/aarch64_allowances.h"
#include "ref/function.h"
#include "support/tool.h"

#ifdef __aarch64__
#define FOREIGN "avx2"
#define FOREIGN_IN_LOGS "Intel AVX2"
#else
#define FOREIGN "sve_256"
#define FOREIGN_IN_LOGS "AArch64 SVE (256 bits)"
#endif

TEST(one_number_has_a_name_on_each_architecture) {
    static const struct {
        unsigned isa;
        const char *x86, *aarch64;
    } rows[] = {{0, "generic", "generic"},     {0x1, "sse41", "advanced_simd"},
                {0x3, "avx", "sve_128"},       {0x7, "avx2", "sve_256"},
                {0xF, "avx2_vnni", "sve_256"}, {0x27, "avx512_core", "sve_512"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(isa_name(ARCHITECTURE_X86_64, rows[i].isa), rows[i].x86);
        assert_string_equal(isa_name(ARCHITECTURE_AARCH64, rows[i].isa), rows[i].aarch64);
    }
}

TEST(each_limit_is_taken_by_one_architecture_and_refused_by_the_other) {
    struct error error;
    int for_aarch64 = 0;
    for (int isa = 1; isa < option_get(OPTION_ISA)->choices.count; isa++) {
        const bool fits =
            architecture_check_isa(ARCHITECTURE_AARCH64, option_isa_name(isa), &error);
        assert_true(fits !=
                    architecture_check_isa(ARCHITECTURE_X86_64, option_isa_name(isa), &error));
        for_aarch64 += fits;
    }
    assert_int_equal(for_aarch64, 4);
    assert_true(architecture_check_isa(ARCHITECTURE_AARCH64, "default", &error));
    assert_false(architecture_check_isa(ARCHITECTURE_AARCH64, "avx2", &error));
    assert_contains(error.message,
                    "avx2 is an instruction set of x86-64, but this machine is AArch64");
    assert_false(architecture_check_isa(ARCHITECTURE_X86_64, "sve_128", &error));
    assert_contains(error.message, "of AArch64, but this machine is x86-64");
    assert_int_equal(architecture_sve_bytes("sve_128"), 16);
    assert_int_equal(architecture_sve_bytes("SVE_512"), 64);
    assert_int_equal(architecture_sve_bytes("advanced_simd"), 0);
}

TEST(every_command_refuses_a_foreign_limit) {
    static const char *const commands[] = {
        "--isa=" FOREIGN " --reorder 4",
        "run case.yaml",
        "info --isa=" FOREIGN,
        "explain --isa=" FOREIGN " --reorder 4",
        "export --isa=" FOREIGN " --reorder 4",
        "fuzz --count=1 --isa=" FOREIGN,
        "compare --isa=default," FOREIGN " --reorder 4",
    };
    tool_write_text("case.yaml", "cases:\n  - args: --isa=" FOREIGN " --reorder 4\n");
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const struct tool_run *run = tool_shell("\"$DNNPROBE\" %s", commands[i]);
        assert_contains(run->output, "--isa=" FOREIGN " is an instruction set of");
        assert_int_equal(run->code, 2);
    }
}

TEST(a_foreign_limit_in_a_variable_stays_out_of_the_reproducer) {
    const struct tool_run *run =
        tool_shell("ONEDNN_MAX_CPU_ISA=" FOREIGN " \"$DNNPROBE\" --reorder 4 --json=result.json");
    assert_all_end_as(run, "PASSED");
    assert_lacks(tool_text(run, 0, "repro"), "--isa");
    run = tool_run(NULL, "'ONEDNN_MAX_CPU_ISA=" FOREIGN " benchdnn --reorder 4'");
    assert_all_end_as(run, "PASSED");
    assert_lacks(tool_text(run, 0, "repro"), "--isa");
    assert_contains(run->output, "ONEDNN_MAX_CPU_ISA=" FOREIGN);
}

TEST(a_log_names_an_instruction_set_of_aarch64) {
    static const char *const rows[][2] = {
        {"cpu,isa:AArch64 SVE (512 bits)", "sve_512"},
        {"cpu,isa:AArch64 SVE (256 bits)", "sve_256"},
        {"cpu,isa:AArch64 SVE (128 bits)", "sve_128"},
        {"cpu,isa:AArch64 (with Advanced SIMD & floating-point)", "advanced_simd"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct log_header header = {0};
        char line[128];
        text_copy(line, sizeof line, rows[i][0]);
        header_read(line, &header);
        assert_string_equal(header.isa, strchr(rows[i][0], ':') + 1);
        assert_string_equal(header_isa_limit(&header), rows[i][1]);
    }
    assert_true(header_isa_is_narrower("advanced_simd", "sve_128"));
    assert_false(header_isa_is_narrower("sve_512", "sve_256"));
    assert_false(header_isa_is_narrower("sve_256", "avx2"));
    assert_false(header_isa_is_narrower("sse41", "sve_512"));
}

TEST(a_foreign_log_is_replayed_without_its_limit) {
    tool_write_text(
        "log",
        "onednn_verbose,info,cpu,isa:" FOREIGN_IN_LOGS "\n"
        "onednn_verbose,exec,cpu,eltwise,other,forward_inference,"
        "data_f32::blocked:a:f0 diff_undef::undef::,,alg:eltwise_relu alpha:0 beta:0,64,1\n");
    const struct tool_run *run = tool_run(NULL, "replay --max-ms-per-prb=10 log");
    assert_all_end_as(run, "PASSED");
    assert_contains(run->output, FOREIGN_IN_LOGS);
    assert_lacks(run->output, "--isa=");
}

// On x86-64 the features come from the instruction set, which makes them an independent answer.
TEST(the_library_says_which_types_it_has) {
    static const enum dtype types[] = {DTYPE_F32, DTYPE_BF16, DTYPE_F16, DTYPE_F8_E5M2};
    static const struct environment environment;
    struct device_info info;
    struct device *device = device_open(&environment, &info, &(struct error){""});
    assert_non_null(device);
    for (int i = 0; i < COUNT_OF(types); i++)
        assert_int_equal(isa_probe_type(device, types[i]), device_has_type(device, types[i]));
    assert_false(isa_probe_type(device, DTYPE_F64));
    assert_true(isa_probe_training(device, DTYPE_F32));
    assert_false(isa_probe_training(device, DTYPE_S32));
    device_close(device);
}

static double allowance_in_u(enum algorithm algorithm, double x) {
    const struct function function = {algorithm, 1};
    return function_allowance(&function, x, function_value(&function, x)) / ROUNDOFF;
}

TEST(each_architecture_keeps_its_own_allowances) {
    // The inputs at which AArch64's kernels erred most, by 2.82u and 3.72u.
    const double tanh_x = -0.050955;
    const double elu_x = -0.012327;
    aarch64_allowances_apply(false);
    assert_false(aarch64_may_lose_nan(&(struct function){ALG_LOG}));
    const double exp_on_x86 = allowance_in_u(ALG_EXP, 1);
    assert_near(allowance_in_u(ALG_TANH, tanh_x), 0.40729, 1e-5);
    assert_exactly(allowance_in_u(ALG_ELU, elu_x), 4);
    aarch64_allowances_apply(true);
    assert_exactly(allowance_in_u(ALG_TANH, tanh_x), 8);
    assert_exactly(allowance_in_u(ALG_ELU, elu_x), 8);
    assert_true(aarch64_may_lose_nan(&(struct function){ALG_LOG}));
    assert_false(aarch64_may_lose_nan(&(struct function){ALG_TANH}));
    // A tanh that loses its small results must still fail.
    assert_near(allowance_in_u(ALG_TANH, 0.01), 0.08, 1e-5);
    assert_exactly(allowance_in_u(ALG_ELU, 2), 8);
    assert_exactly(allowance_in_u(ALG_EXP, 1), exp_on_x86);
    aarch64_allowances_apply(THIS_ARCHITECTURE == ARCHITECTURE_AARCH64);
}

TEST(an_arm_core_is_named_by_its_numbers) {
    static const char *const rows[][2] = {
        {"processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: 0xd40\n",
         "Arm Neoverse V1"},
        {"model name\t: ARMv8 Processor rev 1 (v8l)\nCPU implementer\t: 0x46\nCPU part\t: 0x001\n",
         "Fujitsu A64FX"},
        {"CPU implementer\t: 0x48\nCPU part\t: 0xd40\n", "AArch64 implementer 0x48, part 0xd40"},
        {"model\t\t: 2\nmodel name\t: AMD EPYC 9B45\n", "AMD EPYC 9B45"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char name[64];
        tool_write_text("cpuinfo", rows[i][0]);
        machine_read_cpu_name("cpuinfo", name, sizeof name);
        assert_string_equal(name, rows[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_number_has_a_name_on_each_architecture),
        cmocka_unit_test(each_limit_is_taken_by_one_architecture_and_refused_by_the_other),
        cmocka_unit_test(every_command_refuses_a_foreign_limit),
        cmocka_unit_test(a_foreign_limit_in_a_variable_stays_out_of_the_reproducer),
        cmocka_unit_test(a_log_names_an_instruction_set_of_aarch64),
        cmocka_unit_test(a_foreign_log_is_replayed_without_its_limit),
        cmocka_unit_test(the_library_says_which_types_it_has),
        cmocka_unit_test(each_architecture_keeps_its_own_allowances),
        cmocka_unit_test(an_arm_core_is_named_by_its_numbers),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
