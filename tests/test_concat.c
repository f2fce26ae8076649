// Concat, whose tensors, layouts and scales are as many as its inputs.
#include "support/testing.h"

#include "support/sample.h"
#include "support/tool.h"

// The descriptor of `count` inputs, for a shell.
#define INPUTS(count) "$(seq " #count " | awk '{ print \"2x\" 1 + $1 %% 5 \"x3\" }' | paste -sd:)"

TEST(lines_are_canonical) {
    assert_cases("--concat --axis=1 --stag=abx:abx --dtag=undef 2x3:2x4", "--concat 2x3:2x4");
    assert_cases("--concat --attr-scales=msrc1:common:0.5+msrc0:common:2 --axis=0 --dtag=any "
                 "--ddt=s8 --stag=abx:axb 1x3x2:4x3x2",
                 "--concat --ddt=s8 --stag=abx:axb --dtag=any --axis=0 "
                 "--attr-scales=msrc0:common:2+msrc1:common:0.5 1x3x2:4x3x2");
}

TEST(bad_input_names_its_cause) {
    assert_refused("--concat 2x3:4x3", "they need --axis=0");
    assert_refused("--concat 2x3:2x4:5x3", "may differ only along --axis");
    assert_refused("--concat 2x3x2:2x3", "src1, 2x3, has another number of dimensions");
    assert_refused("--concat --stag=ab:ab:ba 2x3:2x3", "3 tags for 2 inputs");
    assert_refused("--concat --attr-scales=msrc2:common:2 2x3:2x3", "the last input is msrc1");
    assert_refused("--concat --attr-scales=dst:common:2 2x3:2x3", "none for 'dst'");
    assert_refused("--concat --attr-scales=msrc0:per_oc 2x3:2x3", "one f32 scale");
}

TEST(inputs_are_joined_along_the_axis_and_converted) {
    GIVES("--concat --axis=0 1x2:0x2:2x2", {"src0", "1 2"}, {"src2", "3 4 5 6"},
          {"dst", "1 2 3 4 5 6"});
    GIVES("--concat --ddt=u8 --dtag=any --attr-scales=msrc0:common:0.5 1x3:1x1", {"src0", "5 7 -2"},
          {"src1", "256"}, {"dst", "2 4 0 255"});
}

TEST(hundreds_of_inputs_are_checked) {
    const struct tool_run *run =
        tool_run(NULL, "--concat --attr-scales=,msrc255:common:0.37 " INPUTS(256));
    assert_all_end_as(run, "PASSED");
    assert_exactly(tool_number(run, 1, "check.total"), 2 * 767 * 3);
    assert_nothing_unexplained(tool_run(NULL, "--concat " INPUTS(1024)));
    assert_contains(tool_run(NULL, "--concat " INPUTS(1025))->output, "more than 1024 inputs");
}

TEST(a_failure_shrinks_to_the_inputs_that_it_needs) {
    const struct tool_run *run = tool_run(
        "second-input-tail", "shrink --concat --attr-scales=msrc7:common:2 --stag=axb " INPUTS(40));
    assert_string_equal(tool_text(run, 0, "id"), "--concat --axis=0 1:2");
}

TEST(explain_offers_one_layout_for_all_inputs) {
    const struct tool_run *run =
        tool_run(NULL, "explain --mode=C --concat --stag=axb:abx 2x8x3:2x4x3");
    assert_contains(run->output, "all tensors in the layout axb");
}

TEST(a_case_file_names_the_scales_of_inputs) {
    tool_write_text("a.yaml", "cases:\n- op: concat\n  stag: abx:axb\n"
                              "  attr-scales: {msrc1: 0.5}\n  problem: 2x3x4:2x5x4\n");
    const struct tool_run *run = tool_run(NULL, "run --mode=C a.yaml");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "id"),
                        "--concat --stag=abx:axb --attr-scales=msrc1:common:0.5 2x3x4:2x5x4");
}

TEST(a_logged_call_keeps_the_layout_of_each_input) {
    const struct tool_run *run =
        tool_run(NULL, "run --mode=C 'onednn_verbose,v1,primitive,exec,cpu,concat,ref:any,undef,"
                       "src:f32::blocked:abc::f0 src:f32::blocked:acb::f0 dst:f32::blocked:acb::f0,"
                       "attr-scales:msrc1:0:f32,axis:1,2x3x4:2x5x4,1'");
    assert_all_end_as(run, "PASSED");
    assert_contains(tool_text(run, 0, "id"),
                    "--stag=abx:acb --dtag=acb --attr-scales=msrc1:common:");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_canonical),
        cmocka_unit_test(bad_input_names_its_cause),
        cmocka_unit_test(inputs_are_joined_along_the_axis_and_converted),
        cmocka_unit_test(hundreds_of_inputs_are_checked),
        cmocka_unit_test(a_failure_shrinks_to_the_inputs_that_it_needs),
        cmocka_unit_test(explain_offers_one_layout_for_all_inputs),
        cmocka_unit_test(a_case_file_names_the_scales_of_inputs),
        cmocka_unit_test(a_logged_call_keeps_the_layout_of_each_input),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
