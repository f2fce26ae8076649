// `dnnprobe explain`. The wrapper makes reference kernels slow, so a cure shows on any machine.
#include "support/testing.h"

#include "support/tool.h"

static const json_t *fixes_of(const struct tool_run *run) {
    return json_object_get(json_array_get(json_object_get(run->json, "cases"), 0), "fixes");
}

static const char *fix_text(const struct tool_run *run, size_t index, const char *key) {
    const char *text =
        json_string_value(json_object_get(json_array_get(fixes_of(run), index), key));
    return text ? text : "";
}

// Which kernels exist depends on the instruction set, so these hold it at one that every x86-64
// machine of the last decade has.
static const struct tool_run *explain(const char *arguments) {
    tool_require("avx2");
    return tool_run("stall-reference", "explain --isa=avx2 --threads=1 --max-ms-per-prb=30 %s",
                    arguments);
}

TEST(the_mildest_cure_comes_first) {
    static const char *const rows[][3] = {
        {"--matmul --dt=u8:s8:u8 --wtag=BA16a64b4a 8x64:64x64", "--wtag=any", "unchanged"},
        {"--matmul --bia-dt=f32 --bia_mask=3 8x16:16x8", "--bia_mask=2", "changed"},
        {"--matmul --bia-dt=f32 --bia_mask=0 8x16:16x8", "--bia_mask=2", "padded"},
        {"--conv --dir=FWD_I --dt=u8:s8:u8 --stag=axb --dtag=axb g4mb1ic24ih6oc24oh6kh3ph1",
         "g4mb1ic32ih6oc32oh6kh3ph1", "padded"},
        {"--conv --dir=FWD_I --dt=u8:s8:u8 --attr-zero-points=dst:per_dim_1 --attr-post-ops=relu "
         "mb1ic8ih6oc8kh3",
         "--attr-zero-points=dst:common:1", "changed"},
        {"--matmul --impl=ref 8x16:16x8", "--impl=", "unchanged"},
        {"--pool --dir=FWD_I --tag=axb --alg=avg_p ic16iw9ow5kw3dw1", "ic16iw7ow5kw3pw0",
         "changed"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = explain(rows[i][0]);
        assert_int_equal(run->code, 0);
        assert_contains(tool_text(run, 0, "kernel"), "ref");
        bool is_listed = false;
        for (size_t j = 0; strcmp(fix_text(run, j, "result"), rows[i][2]) == 0; j++)
            is_listed = is_listed || strcmp(fix_text(run, j, "change"), rows[i][1]) == 0;
        if (!is_listed)
            fail_msg("%s", run->output);
        assert_string_equal(fix_text(run, 0, "status"), "PASSED");
        assert_true(
            json_number_value(json_object_get(json_array_get(fixes_of(run), 0), "speedup")) > 1);

        char kernel[128];
        char repro[512];
        text_copy(kernel, sizeof kernel, fix_text(run, 0, "kernel"));
        text_copy(repro, sizeof repro, fix_text(run, 0, "repro"));
        assert_lacks(kernel, "ref");
        assert_string_equal(tool_text(tool_run(NULL, "%s --mode=I", repro), 0, "kernel"), kernel);
    }
}

TEST(two_changes_that_keep_the_result_beat_one_that_does_not) {
    const struct tool_run *run =
        explain("--conv --dir=FWD_I --dt=u8:s8:u8 --stag=aBx8b --dtag=aBx8b mb1ic8ih6oc8kh3");
    assert_contains(fix_text(run, 0, "change"), "--stag=");
    assert_contains(fix_text(run, 0, "change"), "--dtag=");
    assert_string_equal(fix_text(run, 0, "result"), "unchanged");
}

TEST(dispatch_messages_are_condensed) {
    const struct tool_run *run = explain("--matmul --bia-dt=f32 --bia_mask=3 8x16:16x8");
    assert_contains(run->output, "Why other kernels declined:\n    unsupported bias configuration "
                                 "(brg_matmul:avx2, gemm:jit:f32)\n");
    assert_lacks(run->output, "onednn_verbose");
}

TEST(a_kernel_that_takes_too_long_gives_a_lower_bound) {
    tool_require("avx2");
    const struct tool_run *run = tool_run(
        "stall-reference-for-long",
        "explain --isa=avx2 --max-ms-per-prb=30 --matmul --bia-dt=f32 --bia_mask=3 8x16:16x8");
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "limit"), "dnnprobe");
    assert_contains(run->output, "at least ");
}

TEST(a_wrong_kernel_is_no_cure_and_what_was_tried_is_listed) {
    const struct tool_run *run =
        tool_run("last-float-unwritten",
                 "explain --max-ms-per-prb=30 --matmul --bia-dt=f32 --bia_mask=3 8x16:16x8");
    assert_int_equal(run->code, 1);
    assert_int_equal(json_array_size(fixes_of(run)), 0);
    assert_contains(run->output, "Nothing helps. It tried ");
    assert_contains(run->output, "Run, but no help:");
}

TEST(a_case_that_the_library_refuses_gets_one_that_it_takes) {
    const struct tool_run *run = explain("--matmul --attr-zero-points=src:common:1 8x16:16x8");
    assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
    assert_string_equal(fix_text(run, 0, "change"), "--attr-zero-points=");
}

TEST(the_cure_that_a_refusal_names_is_tried) {
    const struct tool_run *run = explain("--matmul --dt=f32:s8:f32 8x16:16x8");
    assert_contains(tool_text(run, 0, "reason"), "--attr-fpmath=MODE:true");
    assert_string_equal(fix_text(run, 0, "change"), "--attr-fpmath=strict:true");
    assert_string_equal(fix_text(run, 0, "result"), "unchanged");
    assert_string_equal(fix_text(run, 0, "status"), "PASSED");
}

TEST(run_points_to_explain) {
    assert_contains(tool_run(NULL, "run --mode=C --matmul --impl=ref 2x3:3x4")->output, "explain'");
    assert_lacks(tool_run(NULL, "run --mode=C --matmul 2x3:3x4")->output, "explain'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mildest_cure_comes_first),
        cmocka_unit_test(two_changes_that_keep_the_result_beat_one_that_does_not),
        cmocka_unit_test(dispatch_messages_are_condensed),
        cmocka_unit_test(a_kernel_that_takes_too_long_gives_a_lower_bound),
        cmocka_unit_test(a_wrong_kernel_is_no_cure_and_what_was_tried_is_listed),
        cmocka_unit_test(a_case_that_the_library_refuses_gets_one_that_it_takes),
        cmocka_unit_test(the_cure_that_a_refusal_names_is_tried),
        cmocka_unit_test(run_points_to_explain),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
