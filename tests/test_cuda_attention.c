// Attention on the CUDA back end. The cases of the GPU suite run on the double in test_cuda.c.
#include "support/cuda.h"
#include "support/random_case.h"

#define GROUPED " 1x4x9x16:1x2x16x150:1x2x150x8"
#define PLAIN "--sdpa --dt=bf16 --ktag=abdc "

TEST(random_cases_pass_or_name_what_cudnn_lacks) {
    enum { CASES = 150 };
    struct text batch = {0};
    for (int seed = 0; seed < CASES; seed++) {
        text_printf(&batch, "--reset --seed=%d ", seed);
        random_case((uint64_t)seed, "sdpa", &batch);
        text_add(&batch, "\n");
    }
    tool_write_text("random", batch.data);
    text_free(&batch);
    const struct tool_run *run = run_on_double("", "--batch=random");
    int passed = 0;
    assert_all(run, "PASSED SKIPPED");
    for (int i = 0; i < CASES; i++) {
        if (strcmp(tool_text(run, i, "status"), "PASSED") == 0)
            passed++;
        else
            assert_contains(tool_text(run, i, "reason"), "cuDNN's attention");
    }
    assert_between(passed, 10, CASES);
}

TEST(only_tensors_that_the_engines_cannot_use_are_copied) {
    static const char *const rows[][3] = {
        {"--ktag=abdc", "", ""},
        {"--qtag=any --ktag=any --vtag=any --dtag=any --mask=buffer", "", ""},
        {"--qtag=acbd --ktag=adbc --vtag=cabd --dtag=acbd", "", ""},
        {"--strides=:9600x4800x1x24:9600x4800x16x1:999x160x16x1", "", ""},
        {"", "a copy of key", ""},
        {"--strides=:9600x4800x1x20:9600x4800x0x1:999x160x12x1", "a copy of key and value",
         "a copy to dst"},
        {"--ktag=abdc --qtag=abdc --mask=select", "a copy of query and mask", ""},
        {"--dir=BWD_D --mask=select --qtag=abdc --ktag=bacd --vtag=abdc --dtag=abdc",
         "a copy of query and key and value and mask and dst and diff_dst",
         "a copy to diff_query and diff_key and diff_value"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char arguments[256];
        text_format(arguments, sizeof arguments, "--sdpa --dt=f16 %s" GROUPED, rows[i][0]);
        const struct tool_run *run = run_on_double("", arguments);
        assert_all(run, "PASSED");
        for (int step = 1; step <= 2; step++) {
            const char *key = step == 1 ? "gpu.before" : "gpu.after";
            assert_string_equal(tool_has(run, 0, key) ? tool_text(run, 0, key) : "", rows[i][step]);
        }
    }
}

TEST(the_backward_pass_sums_in_scratch_memory_unless_it_is_deterministic) {
    const struct tool_run *run =
        run_on_double("", PLAIN "--dir=BWD_D --attr-deterministic=false,true" GROUPED);
    assert_all(run, "PASSED");
    assert_exactly(tool_number(run, 0, "gpu.scratch_bytes"), 4 * 4 * 9 * (1 + 16));
    assert_exactly(tool_number(run, 1, "gpu.scratch_bytes"), 4 * 4 * 9);
}

// On the double's clock the first engine takes 30 us, the second 120, and a copy 10.
TEST(compare_times_each_engine_with_its_workspace) {
    const struct tool_run *run =
        run_on_double("", "compare --max-ms-per-prb=20 --sdpa --dt=f16:f16:f16:f32" GROUPED);
    assert_string_equal(tool_text(run, 0, "kernel"), "cudnn:eng28:f16:f32");
    assert_string_equal(tool_text(run, 1, "kernel"), "cudnn:eng0:f16:f32");
    for (int i = 0; i < 2; i++) {
        assert_string_equal(tool_text(run, i, "status"), "PASSED");
        assert_near(tool_number(run, i, "time.median_ms"), i ? 0.13 : 0.04, 1e-6);
        assert_exactly(tool_number(run, i, "gpu.workspace_bytes"), i ? 0 : 1000);
        assert_exactly(tool_number(run, i, "gpu.truncated_block"), 8);
    }
}

TEST(bugs_of_an_engine_are_caught) {
    static const char *const rows[][3] = {
        {"causal-off-by-one", "--mask=causal_top_left", "wrong-mask"},
        {"causal-off-by-one", "--mask=causal_bottom_right", "wrong-mask"},
        {"heads-interleaved", "", "wrong-head"},
        {"sum-not-rescaled", "", "not-rescaled"},
        {"last-key-dropped", "", "lost-tail"},
        {"stats-in-base-2", "--dir=FWD_D", NULL},
        {"unwritten", "", "unwritten"},
        {"unwritten", "--dtag=abdc", NULL},
        {"overrun", "", "out-of-bounds"},
        {"causal-off-by-one", "--dir=BWD_D --mask=causal_bottom_right", "wrong-mask"},
        {"head-not-summed", "--dir=BWD_D", "lost-head"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char variables[64];
        char arguments[256];
        text_format(variables, sizeof variables, "DNNPROBE_TEST_BUG=%s", rows[i][0]);
        text_format(arguments, sizeof arguments, PLAIN "--dt=bf16,f16 %s" GROUPED, rows[i][1]);
        const struct tool_run *run = run_on_double(variables, arguments);
        assert_all(run, "FAILED");
        if (rows[i][2])
            assert_string_equal(tool_diagnosis(run, 0), rows[i][2]);
    }
}

TEST(what_cudnn_lacks_is_skipped_with_the_reason) {
    static const char *const rows[][2] = {
        {"--dt=f32" GROUPED, "is for bf16 and f16, not f32"},
        {"--dt=f16:f16:s8:f16" GROUPED, "no quantised keys or values"},
        {"--dt=f16:bf16:f16:f16" GROUPED, "of one type"},
        {"1x1x4x12:1x1x12x4:1x1x4x8", "multiples of 8, not 12"},
        {"1x1x4x8:1x1x8x4:1x1x4x20", "multiples of 8, not 20"},
        {"--mask=causal_bottom_right 1x1x5x8:1x1x8x4:1x1x4x8", "no more queries than keys"},
        {"--dir=BWD_D --dt=f16:f16:f16:f32" GROUPED, "where dst has the queries' type"},
        {"--dir=BWD_D 1x1x1x8:1x1x8x1:1x1x1x8", "one query and one key"},
        {"--dir=BWD_D 1x1x4x8:1x1x8x4:1x1x4x264", "no backward pass for a head size of 264"},
        {"--fuse=false" GROUPED, "dnnprobe's limit: the CUDA back end has no --fuse=false"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char arguments[256];
        text_format(arguments, sizeof arguments, PLAIN "%s", rows[i][0]);
        const struct tool_run *run = run_on_double("", arguments);
        assert_all(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

TEST(a_refusal_that_no_rule_explains_fails_the_run) {
    const struct tool_run *run = run_on_double("DNNPROBE_TEST_BUG=no-engine", PLAIN GROUPED);
    assert_all(run, "UNIMPLEMENTED");
    assert_int_equal(run->code, 1);
}

TEST(any_call_may_fail_without_a_crash_a_leak_or_a_wrong_result) {
    int reported = 0;
    for (int call = 30;; call += 7) {
        char variables[64];
        text_format(variables, sizeof variables, "DNNPROBE_TEST_FAILED_CALL=%d", call);
        const struct tool_run *run = run_on_double(
            variables,
            "--sdpa --threads=1 --dt=bf16 --mask=causal_top_left 1x1x4x8:1x1x8x4:1x1x4x8");
        if (!strstr(run->output, "fails a call"))
            break;
        assert_lacks(run->output, "CRASHED");
        assert_true(strstr(run->output, "PASSED") || strstr(run->output, " returned "));
        reported += run->code != 0;
    }
    assert_between(reported, 30, 1000);
}

// Some toolkits come without the driver's stub.
static const struct tool_run *plan_on_model(const char *model, const char *arguments) {
    const struct tool_run *run = run_on_model(model, arguments);
    if (strstr(run->output, "stubs/libcuda.so"))
        tool_skip("driver-stub");
    return run;
}

// A filter that passes over every engine spares their compilation, and names them.
TEST(real_cudnn_has_engines_for_all_attention_of_the_suite) {
    static const char *const models[] = {"h100", "a100"};
    for (int model = 0; model < COUNT_OF(models); model++) {
        const struct tool_run *run = plan_on_model(
            models[model], "run --match=--sdpa --impl=none \"$SOURCE_ROOT/cases/gpu\"");
        assert_between(tool_case_count(run), 25, 100);
        for (int i = 0; i < tool_case_count(run); i++)
            assert_contains(tool_text(run, i, "reason"), "leaves none of cudnn:eng");
    }
}

TEST(real_cudnn_compiles_both_passes_and_convolutions_keep_their_engines) {
#define CONV " --conv --dir=FWD_I --dt=bf16:bf16:f32 ic16ih9oc24kh3 "
    const struct tool_run *run = plan_on_model(
        "a100", CONV "--sdpa --dt=bf16 --dir=FWD_D,BWD_D --mask=causal_bottom_right" GROUPED
                     " --dir=BWD_D 1x1x4x136:1x1x136x4:1x1x4x8"
                     " --mask=buffer --mask-dims=1x1xQx1" GROUPED CONV);
    for (int i = 1; i <= 2; i++) {
        assert_string_equal(tool_text(run, i, "status"), "INITIALIZED");
        assert_contains(tool_text(run, i, "kernel"), ":bf16:bf16");
    }
    assert_contains(tool_text(run, 3, "reason"), "no backward pass for a head size of 136");
    assert_contains(tool_text(run, 4, "reason"), "a mask of one value a query");
    assert_string_equal(tool_text(run, 5, "kernel"), tool_text(run, 0, "kernel"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_cases_pass_or_name_what_cudnn_lacks),
        cmocka_unit_test(only_tensors_that_the_engines_cannot_use_are_copied),
        cmocka_unit_test(the_backward_pass_sums_in_scratch_memory_unless_it_is_deterministic),
        cmocka_unit_test(compare_times_each_engine_with_its_workspace),
        cmocka_unit_test(bugs_of_an_engine_are_caught),
        cmocka_unit_test(what_cudnn_lacks_is_skipped_with_the_reason),
        cmocka_unit_test(a_refusal_that_no_rule_explains_fails_the_run),
        cmocka_unit_test(any_call_may_fail_without_a_crash_a_leak_or_a_wrong_result),
        cmocka_unit_test(real_cudnn_has_engines_for_all_attention_of_the_suite),
        cmocka_unit_test(real_cudnn_compiles_both_passes_and_convolutions_keep_their_engines),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
