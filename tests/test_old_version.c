// A real oneDNN 3.1, which `scripts/test-libraries 3.1` installs and DNNPROBE_TEST_OLD names; and
// that script's own checks.
#include "support/testing.h"

#include <stdlib.h>

#include "support/exported.h"

#define OLD "--lib=\"$DNNPROBE_TEST_OLD\" "

static void require_old_build(void) {
    if (!getenv("DNNPROBE_TEST_OLD"))
        tool_skip("old-build");
}

TEST(arguments_are_passed_as_it_wants_them) {
    require_old_build();
    const struct tool_run *run = tool_run(
        NULL, OLD "--conv --dir=FWD_I --dt=u8:s8:f32 --attr-scales=wei:per_oc g2mb1ic8ih6oc8kh3 "
                  "--lnorm --dir=BWD_DW --flags=CH 8x32 --graph --chain=maxpool+relu ic8ih8kh2sh2");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "library.version"), "3.1.0");
}

TEST(exported_programs_pass_them_in_the_same_way) {
    require_old_build();
    assert_int_equal(assert_same_verdict(OLD "--lnorm --dir=BWD_DW --flags=CH 8x32"), RIGHT);
    assert_int_equal(assert_same_verdict(OLD "--graph mb1ic8ih4kh2sh2"), RIGHT);
}

TEST(what_it_lacks_is_skipped_as_its_limit) {
    static const char *const rows[][2] = {
        {"--binary --alg=select 4x8:4x8", "select; that came in 3.7"},
        {"--matmul --dt=u8:u8:f32 4x8:8x4", "matmul for u8:u8:f32; that came in 3.6"},
        {"--matmul --dt=u8:s8:f32 --attr-zero-points=wei:per_oc 4x8:8x4", "zero points that vary"},
        {"--matmul --attr-scales=dst:per_oc 4x8:8x4", "dst scales but a common one"},
        {"--eltwise --dir=FWD_I --dt=s8 --alg=clip --alpha=-3 --beta=3 4x8", "clip for integers"},
        {"--reorder --ddt=s4 4x8", "s4"},
        {"--gnorm g2mb1ic8ih4", "group normalisation"},
        {"--graph --chain=maxpool+gelu_tanh ic8ih8kh2sh2", "GELU with the attribute mode"},
    };
    require_old_build();
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, OLD "%s", rows[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), "oneDNN 3.1 has no ");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

TEST(its_own_bugs_are_named) {
    static const char *const rows[][2] = {
        {"--matmul --dtag=ba --impl=gemm 1x3:3x2", "gemm-row-with-short-stride"},
        {"--matmul --attr-post-ops=prelu:per_oc 2x3:3x4", "matmul-prelu-refused-late"},
        {"--reorder --attr-scales=src:2+dst:3 2x3", "reorder-scale-masks-differ"},
        {"--resampling --dir=FWD_I --attr-post-ops=sum --impl=ref mb1ic2iw2ow3",
         "resampling-sum-misread"},
    };
    require_old_build();
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, OLD "%s", rows[i][0]);
        assert_all_end_as(run, "FAILED");
        assert_string_equal(tool_text(run, 0, "known_deviation"), rows[i][1]);
    }
}

TEST(the_script_for_all_builds_refuses_bad_arguments) {
    static const char *const rows[][2] = {
        {"2.7", "there is no build '2.7'; there are: 3.0 "},
        {"--inputs=. 3.0", "has no conv/test_conv_smoke"},
        {"--update 3.0", "--update needs --inputs"},
        {"--all", "usage: scripts/test-libraries"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("\"$SOURCE_ROOT/scripts/test-libraries\" %s", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

static const struct tool_run *make_row(const char *bug) {
    return tool_shell("\"$DNNPROBE\" info >reports/info.txt\n"
                      "DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" " WRAPPED "--json=reports/smoke.json "
                      "--matmul 8x8:8x8 --attr-post-ops=sum 8x8:8x8 --dt=f64 8x8:8x8 >/dev/null\n"
                      "\"$PYTHON\" \"$SOURCE_ROOT/scripts/library_table.py\" build reports",
                      bug);
}

TEST(a_row_of_its_table_counts_the_cases_and_fails_for_what_is_unexplained) {
    tool_shell("mkdir reports");
    const struct tool_run *run = make_row("none");
    assert_contains(run->output, "\t3\t2\t0\t1\t0\t0\t0\t-\n");
    assert_int_equal(run->code, 0);
    run = make_row("sum-dropped");
    assert_contains(run->output, "\t3\t1\t0\t1\t0\t0\t1\t-\n");
    assert_contains(run->output, "build: FAILED --matmul");
    assert_int_equal(run->code, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_are_passed_as_it_wants_them),
        cmocka_unit_test(exported_programs_pass_them_in_the_same_way),
        cmocka_unit_test(what_it_lacks_is_skipped_as_its_limit),
        cmocka_unit_test(its_own_bugs_are_named),
        cmocka_unit_test(the_script_for_all_builds_refuses_bad_arguments),
        cmocka_unit_test(a_row_of_its_table_counts_the_cases_and_fails_for_what_is_unexplained),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
