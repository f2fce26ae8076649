// The CUDA back end: on the test double, and on real cuDNN with a model in place of a device. These
// are skipped where the module was not built.
#include "results/field.h"
#include "support/brief.h"
#include "support/cuda.h"
#include "support/random_case.h"

#define INT8_CONV                                                                                  \
    "--conv --dt=u8:s8:s8 --attr-zero-points=src:common:3+wei:common:1 mb2ic8ih6oc16kh3ph1"

TEST(the_gpu_suite_passes_on_the_host) {
    if (brief_is_on()) {
        assert_all(run_on_double("", "run --shard=2/7 " SUITE), "PASSED");
        return;
    }
    const struct tool_run *run = run_on_double("", "run " SUITE);
    assert_all(run, "PASSED");
    assert_between(tool_case_count(run), 300, 1000);
    assert_contains(tool_text(run, 0, "repro"),
                    "sum --skip-impl=ref mb1ic512iw121oc512ow122kw6pw3nconv1d:21");
    assert_contains(tool_text(run, 1, "repro"), "dst:common:2 g4ic20ih5oc20oh5kh3ph1");
    assert_contains(tool_text(run, 0, "device"), "not a GPU");
}

TEST(it_also_passes_where_cudnn_takes_no_padding_and_no_mixed_types) {
    if (brief_is_on()) {
        assert_all(run_on_double("DNNPROBE_TEST_BUG=fussy",
                                 "run --library-memory=true --match=--conv --shard=3/7 " SUITE),
                   "PASSED");
        return;
    }
    const struct tool_run *run =
        run_on_double("DNNPROBE_TEST_BUG=fussy", "run --library-memory=true --match=--conv " SUITE);
    assert_all(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "cudnn:eng28:s8:s32");
    assert_string_equal(tool_text(run, 0, "gpu.before"), "a copy of src");
}

TEST(random_cases_pass_or_say_what_the_back_end_lacks) {
    static const char *const ops[] = {"conv", "matmul", "ip", "pool", "eltwise"};
    const int cases = brief_count(1000, 200);
    struct text batch = {0};
    for (int seed = 0; seed < cases; seed++) {
        text_printf(&batch, "--reset --seed=%d ", seed);
        random_case((uint64_t)seed, ops[seed % COUNT_OF(ops)], &batch);
        text_add(&batch, "\n");
    }
    tool_write_text("random", batch.data);
    text_free(&batch);
    const struct tool_run *run = run_on_double("", "--batch=random");
    int passed = 0;
    assert_all(run, "PASSED MISTRUSTED SKIPPED");
    for (int i = 0; i < cases; i++)
        passed += strcmp(tool_text(run, i, "status"), "PASSED") == 0;
    assert_between(passed, cases * 2 / 5, cases);
}

TEST(scales_and_zero_points_may_vary_along_any_axis_that_is_not_summed) {
    assert_all(
        run_on_double(
            "",
            "--matmul --dt=u8:u8:f32,s8:s8:u8 --attr-scales=src:3+wei:5+dst:7 "
            "--attr-zero-points=src:3+wei:5+dst:2,src:6+wei:4 2x5x40:2x40x24 2x5x7:1x7x3 --reset "
            "--conv --dt=u8:u8:f32 --attr-scales=src:1+wei:1,wei:2 "
            "--attr-zero-points=src:3+wei:1,src:1+wei:2 g2mb3ic6ih7oc2kh3ph1 g2mb3ic6ih7oc6kh3ph1"),
        "PASSED");
}

TEST(a_sum_that_compensation_cancels_is_kept_in_integers) {
    const struct tool_run *run =
        run_on_double("", "--conv --dir=FWD_I --dt=u8:u8:f32 "
                          "--attr-zero-points=src:common:3+wei:common:2 mb1ic2048ih3oc8kh3ph1");
    assert_all(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "gpu.after"), "the epilogue from s32");
}

TEST(f32_is_strict_unless_tf32_is_allowed) {
    const struct tool_run *run =
        run_on_double("", "--conv --attr-fpmath=strict,tf32 ic64ih6oc8kh3");
    assert_all(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "cudnn:eng28:f32:f32");
    assert_string_equal(tool_text(run, 1, "kernel"), "cudnn:eng5:f32:f32");
}

#define LONG_PRODUCT "--matmul --dt=f32,f16:f16:f32 8x65536:65536x8"
#define LONG_CONV "--conv --dir=FWD_I --dt=f32,f16:f16:f32 mb1ic8192ih4oc32kh3"

TEST(tensor_cores_may_truncate_long_sums_but_lose_no_term) {
    const struct tool_run *run = run_on_double("", "--attr-fpmath=tf32 " LONG_PRODUCT " --reset "
                                                   "--attr-fpmath=tf32 " LONG_CONV);
    assert_all(run, "PASSED");
    for (int i = 0; i < 4; i++)
        assert_exactly(tool_number(run, i, "gpu.truncated_block"), i % 2 ? 8 : 4);
    assert_all(run_on_double("DNNPROBE_TEST_BUG=lost-term", "--attr-fpmath=tf32 " LONG_PRODUCT),
               "FAILED");
}

TEST(other_kernels_may_not_truncate) {
    brief_skip();
    assert_all(run_on_double("DNNPROBE_TEST_BUG=hidden-tensor-cores",
                             "--matmul 8x65536:65536x8 --reset --attr-fpmath=tf32 " LONG_CONV),
               "FAILED");
    const struct tool_run *run =
        run_on_double("", "--matmul --dt=f32,s8:s8:s32 8x64:64x8 --reset --conv --dt=f16 "
                          "--impl=eng28 ic8ih6oc8kh3");
    assert_all(run, "PASSED");
    for (int i = 0; i < 3; i++)
        assert_false(tool_has(run, i, "gpu.truncated_block"));
}

TEST(an_engine_that_a_fault_of_cudnn_removes_is_reported) {
    static const int faults[] = {3005, 3006, 3008, 3009};
    for (int status = 3000; status < 3012; status++) {
        char variables[64];
        char fault[32] = "";
        text_format(variables, sizeof variables, "DNNPROBE_TEST_TENSOR_CORE_STATUS=%d", status);
        for (int i = 0; i < COUNT_OF(faults); i++) {
            if (faults[i] == status)
                text_format(fault, sizeof fault, "status %d", status);
        }
        const struct tool_run *run = run_on_double(variables, "--conv --dt=bf16 ic8ih6oc8kh3");
        assert_string_equal(tool_text(run, 0, "kernel"), "cudnn:eng28:bf16:f32");
        assert_string_equal(tool_has(run, 0, "gpu.fault") ? tool_text(run, 0, "gpu.fault") : "",
                            fault);
        assert_int_equal(strstr(run->output, "warning: cuDNN returned") != NULL, *fault != '\0');
    }
}

TEST(compare_reports_a_fault_that_kept_an_engine_out_of_the_comparison) {
    const char *arguments = "compare --mode=C --conv --dt=bf16 ic8ih6oc8kh3";
    const struct tool_run *run = run_on_double("DNNPROBE_TEST_TENSOR_CORE_STATUS=3005", arguments);
    assert_string_equal(tool_text(run, 0, "gpu.fault"), "status 3005");
    assert_contains(run->output, "warning: cuDNN returned");
    assert_lacks(run_on_double("", arguments)->output, "warning: cuDNN returned");
}

TEST(a_pooling_that_cudnn_refuses_to_run_falls_to_our_kernel) {
    const struct tool_run *run =
        run_on_double("DNNPROBE_TEST_BUG=fussy", "--pool --dir=FWD_I --dt=f32,s8 ic8ih6kh2sh2");
    assert_all(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "dnnprobe:pooling");
}

TEST(int8_rows_are_padded_only_where_cublaslt_has_no_algorithm) {
    const struct tool_run *run = run_on_double(
        "DNNPROBE_TEST_BUG=fussy",
        "--matmul --dt=s8:s8:s32 16x32:32x16 3x32:32x16 2x1x7:2x7x5 2x3x5x32:1x3x32x16 "
        "--dt=u8:u8:s8 --attr-zero-points=src:common:3+wei:common:1 --attr-post-ops=sum "
        "3x32:32x16 2x5x7:1x7x3 --ip mb3ic5ih2oc7");
    assert_all(run, "PASSED");
    assert_false(tool_has(run, 0, "gpu.before"));
    assert_string_equal(tool_text(run, 1, "gpu.before"), "a copy of src");
}

TEST(plain_cases_go_straight_to_the_library) {
    const struct tool_run *run =
        run_on_double("", "--conv --dir=FWD_I --dt=bf16 --stag=abx,axb ic8ih6oc8kh3ph1 --reset "
                          "--matmul --dt=bf16,s8:s8:s32 "
                          "3x5x32:3x32x16 --reset --pool --dir=FWD_I ic8ih6kh2sh2");
    assert_all(run, "PASSED");
    for (int i = 0; i < tool_case_count(run); i++)
        assert_exactly(tool_number(run, i, "gpu.scratch_bytes"), 0);
}

TEST(scratch_memory_is_reported) {
    const struct tool_run *run = run_on_double("", "--impl=eng28 " INT8_CONV);
    // A copy of src, the result, a sum for each place, and one for 3 by 3 kinds of window.
    assert_exactly(tool_number(run, 0, "gpu.scratch_bytes"),
                   2 * 8 * 36 + 4 * (2 * 16 * 36 + 2 * 36 + 9 * 16));
    assert_exactly(tool_number(run, 0, "gpu.workspace_bytes"), 1000);
    assert_contains(run->output, "of scratch memory");
}

// On the double's clock a library's kernel takes 30 us, one of ours 10, and a launch 50.
TEST(times_hide_launches_and_show_our_kernels_apart) {
    const struct tool_run *run = run_on_double("", "run " INT8_CONV);
    assert_near(tool_number(run, 0, "time.median_ms"), 0.06, 1e-6);
    assert_near(tool_number(run, 0, "gpu.before_ms"), 0.02, 1e-6);
    assert_near(tool_number(run, 0, "gpu.library_ms"), 0.03, 1e-6);
    assert_near(tool_number(run, 0, "gpu.after_ms"), 0.01, 1e-6);
    run = run_on_double("", "run --cold-cache=all --fix-times-per-prb=3 --matmul 8x8:8x8");
    assert_near(tool_number(run, 0, "time.median_ms"), 0.06, 1e-6);
    run = run_on_double("DNNPROBE_TEST_BUG=blocking-launches", "run --matmul 8x8:8x8");
    assert_near(tool_number(run, 0, "time.median_ms"), 0.08, 1e-6);
    assert_contains(run->output, "includes launch latency");
}

TEST(compare_walks_engines_and_algorithms) {
    static const char *const kernels[] = {"cudnn:eng28:f32:f32",   "cudnn:eng0:f32:f32",
                                          "dnnprobe:scalar",       "cublaslt:algo0:t0s0k0",
                                          "cublaslt:algo2:t2s2k2", "cublaslt:algo0:t0s0k0:2",
                                          "dnnprobe:scalar",       "cudnn:pooling",
                                          "dnnprobe:pooling",      "dnnprobe:scalar"};
    const struct tool_run *run =
        run_on_double("", "compare --max-ms-per-prb=20 --conv --dir=FWD_I ic8ih6oc8kh3 --matmul "
                          "8x8:8x8 --pool ic8ih6kh2sh2");
    assert_int_equal(tool_case_count(run), COUNT_OF(kernels));
    for (int i = 0; i < COUNT_OF(kernels); i++)
        assert_string_equal(tool_text(run, i, "kernel"), kernels[i]);
    assert_near(tool_number(run, 1, "versus.ratio"), 4, 1e-3);
    assert_false(tool_has(run, 2, "gpu.library_ms"));
}

// On the double's clock the first algorithm takes 30 us, and every other 120.
TEST(algorithms_with_equal_attributes_can_be_told_apart_by_name) {
    const struct tool_run *run = run_on_double(
        "",
        "run --matmul --impl=cublaslt:algo0:t0s0k0 8x8:8x8 --impl=cublaslt:algo0:t0s0k0:2 8x8:8x8");
    assert_all(run, "PASSED");
    assert_near(tool_number(run, 0, "time.median_ms"), 0.03, 1e-6);
    assert_near(tool_number(run, 1, "time.median_ms"), 0.12, 1e-6);
}

TEST(every_way_to_pose_a_convolution_gives_kernels_that_can_be_pinned) {
    static const char *const kernels[] = {"cudnn:eng5:bf16:bf16", "cudnn:eng5:bf16:f32",
                                          "cudnn:eng5:f32:f32"};
    const struct tool_run *run =
        run_on_double("", "compare --mode=C --conv --dir=FWD_I --dt=bf16 ic8ih6oc8kh3ph1");
    assert_all(run, "PASSED");
    assert_int_equal(tool_case_count(run), 3 * COUNT_OF(kernels));
    for (int i = 0; i < COUNT_OF(kernels); i++)
        assert_string_equal(tool_text(run, 3 * i, "kernel"), kernels[i]);
    run = run_on_double("DNNPROBE_TEST_BUG=fussy", "--conv --impl=eng0: ic8ih6oc8kh3ph1");
    assert_all(run, "PASSED");
}

TEST(faults_of_a_library_on_the_device_are_caught) {
    static const char *const rows[][3] = {
        {"unwritten", "", "unwritten"},
        {"overrun", "", "out-of-bounds"},
        {"input-modified", "", "input-modified"},
        {"unwritten", "--attr-post-ops=linear:2:1", NULL},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char variables[64];
        char arguments[128];
        text_format(variables, sizeof variables, "DNNPROBE_TEST_BUG=%s", rows[i][0]);
        text_format(arguments, sizeof arguments, "--conv --dir=FWD_I %s ic8ih6oc8kh3", rows[i][1]);
        const struct tool_run *run = run_on_double(variables, arguments);
        assert_all(run, "FAILED");
        if (rows[i][2])
            assert_string_equal(tool_diagnosis(run, 0), rows[i][2]);
    }
}

// A call that fails while kernels are listed may only cost one of them.
TEST(any_call_may_fail_without_a_crash_a_leak_or_a_wrong_result) {
    static const char *const cases[] = {INT8_CONV, "--matmul --bia-dt=f32 2x8x8:2x8x8",
                                        "--pool ic8ih6kh2sh2"};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char arguments[256];
        int reported = 0;
        text_format(arguments, sizeof arguments, "run --threads=1 --fix-times-per-prb=1 %s",
                    cases[i]);
        for (int call = 1;; call += brief_count(1, 3) + call / 64) {
            char variables[64];
            text_format(variables, sizeof variables, "DNNPROBE_TEST_FAILED_CALL=%d", call);
            const struct tool_run *run = run_on_double(variables, arguments);
            if (!strstr(run->output, "fails a call"))
                break;
            assert_lacks(run->output, "CRASHED");
            assert_lacks(run->output, "are wrong");
            assert_true(strstr(run->output, "PASSED") || strstr(run->output, " returned ") ||
                        strstr(run->output, "cannot start"));
            reported += run->code != 0;
        }
        assert_between(reported, brief_count(40, 13), 1000);
    }
}

TEST(no_driver_or_device_is_one_line_and_exit_4) {
    static const char *const rows[][2] = {
        {"DNNPROBE_TEST_BUG=no-driver", "there is no NVIDIA driver"},
        {"DNNPROBE_TEST_BUG=old-driver", "is for CUDA 11.4"},
        {"DNNPROBE_TEST_BUG=no-device", "finds no device"},
        {"DNNPROBE_TEST_BUG=old-device", "it is sm_70"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_on_double(rows[i][0], "--matmul 8x8:8x8");
        assert_int_equal(run->code, 4);
        assert_contains(run->output, rows[i][1]);
        assert_int_equal(strchr(run->output, '\n')[1], '\0');
    }
    const struct tool_run *run =
        tool_shell("DNNPROBE_CUDA_MODULE=" DOUBLE " \"$DNNPROBE\" info --engine=cuda:2");
    assert_contains(run->output, "there is no CUDA device 2: there are 2");
}

TEST(without_onednn_a_gpu_case_goes_to_cuda) {
    assert_all(run_on_double("", "--matmul --lib=./none.so 8x8:8x8"), "PASSED");
    const struct tool_run *run = tool_shell(
        "DNNPROBE_CUDA_MODULE=" DOUBLE
        " \"$DNNPROBE\" --matmul --engine=gpu:1 --lib=./none.so 8x8:8x8 --json=result.json");
    assert_string_equal(tool_text(run, 0, "device"), "test double 1, not a GPU");
    assert_contains(run->output, "--lib cannot be loaded");
}

TEST(what_cannot_run_is_skipped_with_the_reason) {
    static const char *const rows[][3] = {
        {"", "--conv --dir=BWD_D ic8ih6oc8kh3",
         "dnnprobe's limit: the CUDA back end has no backward"},
        {"", "--conv --stag=aBx8b ic8ih6oc8kh3", "no blocked layouts"},
        {"", "--graph ic8ih6kh2", "has no --graph"},
        {"", "--matmul --dt=f32:s8:f32 8x8:8x8", "no products of f32 and s8"},
        {"", "--matmul --attr-scales=wei:3 8x8:8x8", "a scale cannot vary within a sum"},
        {"", "--matmul --dt=s8 --attr-zero-points=wei:1 8x8:8x8", "a zero point may vary within"},
        {"", "--matmul --mode=I --bia-dt=f32 65536x1:1x65536", "less than 2^31 elements"},
        {"DNNPROBE_TEST_BUG=no-engine", "--conv ic8ih6oc8kh3",
         "library's limit: cuDNN has no engine"},
        {"DNNPROBE_TEST_BUG=no-engine", "--matmul 8x8:8x8", "cuBLASLt has no algorithm"},
        {"DNNPROBE_TEST_BUG=small-memory", "--matmul 1024x1024:1024x1",
         "machine's limit: the GPU has too little"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_on_double(rows[i][0], rows[i][1]);
        assert_all(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][2]);
    }
}

TEST(real_cudnn_has_plans_for_every_convolution_of_the_suite) {
    brief_skip();
    static const char *const models[] = {"h100", "a100"};
    for (int model = 0; model < COUNT_OF(models); model++) {
        const struct tool_run *run = run_on_model(
            models[model],
            "run --match='--conv\\|--pool\\|--matmul\\|--ip' \"$SOURCE_ROOT/cases/gpu\"");
        assert_int_equal(run->code, 0);
        assert_contains(run->output, "kernels: cudnn:eng");
        for (int i = 0; i < tool_case_count(run); i++) {
            if (strstr("conv pool", tool_text(run, i, "op")))
                assert_string_equal(tool_text(run, i, "status"), "INITIALIZED");
            else
                assert_contains(tool_text(run, i, "reason"), "only on a device");
        }
    }
}

// The double has the properties of an H100.
TEST(peaks_follow_from_the_properties) {
    const struct tool_run *run = run_on_double(
        "", "run --mode=P --fix-times-per-prb=1 --cold-cache=all --matmul --dt=bf16 64x64:64x64");
    assert_string_equal(field_text(run->json, "machine.peaks.source"), "properties");
    assert_near(tool_number(run, 0, "roof.peak_gflops"), 132 * 1.98 * 4096, 1e-3);
    assert_near(tool_number(run, 0, "roof.memory_ms"), 1e-6 * 2 * 8192 / 3352.32, 1e-12);
    assert_string_equal(tool_text(run, 0, "roof.level"), "memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gpu_suite_passes_on_the_host),
        cmocka_unit_test(it_also_passes_where_cudnn_takes_no_padding_and_no_mixed_types),
        cmocka_unit_test(random_cases_pass_or_say_what_the_back_end_lacks),
        cmocka_unit_test(scales_and_zero_points_may_vary_along_any_axis_that_is_not_summed),
        cmocka_unit_test(a_sum_that_compensation_cancels_is_kept_in_integers),
        cmocka_unit_test(f32_is_strict_unless_tf32_is_allowed),
        cmocka_unit_test(tensor_cores_may_truncate_long_sums_but_lose_no_term),
        cmocka_unit_test(other_kernels_may_not_truncate),
        cmocka_unit_test(an_engine_that_a_fault_of_cudnn_removes_is_reported),
        cmocka_unit_test(a_pooling_that_cudnn_refuses_to_run_falls_to_our_kernel),
        cmocka_unit_test(int8_rows_are_padded_only_where_cublaslt_has_no_algorithm),
        cmocka_unit_test(plain_cases_go_straight_to_the_library),
        cmocka_unit_test(scratch_memory_is_reported),
        cmocka_unit_test(times_hide_launches_and_show_our_kernels_apart),
        cmocka_unit_test(peaks_follow_from_the_properties),
        cmocka_unit_test(compare_walks_engines_and_algorithms),
        cmocka_unit_test(algorithms_with_equal_attributes_can_be_told_apart_by_name),
        cmocka_unit_test(every_way_to_pose_a_convolution_gives_kernels_that_can_be_pinned),
        cmocka_unit_test(faults_of_a_library_on_the_device_are_caught),
        cmocka_unit_test(any_call_may_fail_without_a_crash_a_leak_or_a_wrong_result),
        cmocka_unit_test(no_driver_or_device_is_one_line_and_exit_4),
        cmocka_unit_test(without_onednn_a_gpu_case_goes_to_cuda),
        cmocka_unit_test(what_cannot_run_is_skipped_with_the_reason),
        cmocka_unit_test(real_cudnn_has_plans_for_every_convolution_of_the_suite),
        cmocka_unit_test(compare_reports_a_fault_that_kept_an_engine_out_of_the_comparison),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
