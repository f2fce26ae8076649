// Ranges of sizes in descriptors, and the letters that name them.
#include "support/testing.h"

#include "support/tool.h"

// The descriptors of the listed cases, with a space after each.
static const char *listed(const char *arguments) {
    return tool_shell("\"$DNNPROBE\" --mode=L %s | awk '/__REPRO/ { printf \"%%s \", $NF }'",
                      arguments)
        ->output;
}

TEST(each_form_gives_its_sizes) {
    assert_string_equal(listed("--eltwise 3..5x7"), "3x7 4x7 5x7 ");
    assert_string_equal(listed("--eltwise 7x10..35+10"), "7x10 7x20 7x30 ");
    assert_string_equal(listed("--matmul '3..30*3x5:5x2'"), "3x5:5x2 9x5:5x2 27x5:5x2 ");
    assert_string_equal(listed("--eltwise 4..4 4..5+9 '4..5*9'"), "4 4 4 ");
}

TEST(the_last_range_runs_fastest) {
    assert_string_equal(listed("--eltwise 1..2x8..9"), "1x8 1x9 2x8 2x9 ");
}

TEST(a_letter_stands_for_one_size_in_each_of_its_places) {
    assert_string_equal(listed("--matmul '3xK=2..4*2:Kx5'"), "3x2:2x5 3x4:4x5 ");
    assert_string_equal(listed("--matmul NxN:NxN=2..3"), "2x2:2x2 3x3:3x3 ");
    assert_string_equal(listed("--matmul 1..2xK=9:Kx3"), "1x9:9x3 2x9:9x3 ");
}

TEST(swept_cases_are_those_that_were_typed_out) {
    tool_write_text("swept.yaml", "version: 1\ncases:\n  - op: conv\n    dt: [f32, bf16]\n"
                                  "    problems:\n      - mb1icC=8..16*2ih5..6ocCkh3\n");
    tool_write_text("swept", "--dt=f32,bf16 mb1icC=8..16*2_ih5..6_ocCkh3\n");
    const struct tool_run *run =
        tool_shell("list() { \"$DNNPROBE\" --mode=L \"$@\" | grep __REPRO; }; "
                   "list --conv --dt=f32,bf16 mb1ic8ih5oc8kh3 mb1ic8ih6oc8kh3 mb1ic16ih5oc16kh3 "
                   "mb1ic16ih6oc16kh3 >typed; list swept.yaml | diff - typed; "
                   "list --conv --batch=swept | diff - typed; wc -l <typed");
    assert_string_equal(run->output, "8\n");
}

TEST(a_name_is_not_read_for_ranges) {
    assert_string_equal(listed("--eltwise 2..3_nK=1..4"), "2_nK=1..4 3_nK=1..4 ");
}

TEST(a_wrong_range_is_refused_with_its_cause) {
    const char *const rows[][2] = {
        {"--eltwise 8..2", "8..2 ends below its start"},
        {"--eltwise 2..", "lacks a number"},
        {"--eltwise 2x..4", "lacks a number"},
        {"--eltwise 2...4", "lacks a number"},
        {"--eltwise '2..8*'", "lacks a number"},
        {"--eltwise 2..8+0", "does not grow"},
        {"--eltwise '2..8*1'", "does not grow"},
        {"--eltwise '0..8*2'", "does not grow"},
        {"--eltwise '2..8*1.5'", "with whole numbers"},
        {"--eltwise 1..4K", "with nothing joined to it"},
        {"--eltwise K=1..4x2K", "a letter takes no arithmetic"},
        {"--conv ic1ih5oc1kh3ph-1..1", "with nothing joined to it"},
        {"--eltwise 1..4xK", "K has no sizes"},
        {"--eltwise K=1..4xK=1..4", "K is given sizes twice"},
        {"--eltwise 1..99999999999999999999", "too large for a size"},
        {"--eltwise 1..999999x1..999999", "cases"},
        {"--matmul 2x4..5:4x3", "2x5:4x3: "},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("\"$DNNPROBE\" --mode=L %s", rows[i][0]);
        assert_contains(run->output, rows[i][1]);
        assert_int_equal(run->code, 2);
    }
}

TEST(a_range_behind_a_name_is_not_swallowed) {
    tool_write_text("two.yaml", "version: 1\ncases:\n  - op: eltwise\n"
                                "    problem: 2x3_nfirst, 1..4x3\n");
    assert_contains(tool_shell("\"$DNNPROBE\" run two.yaml")->output, "several problems");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_sizes),
        cmocka_unit_test(the_last_range_runs_fastest),
        cmocka_unit_test(a_letter_stands_for_one_size_in_each_of_its_places),
        cmocka_unit_test(swept_cases_are_those_that_were_typed_out),
        cmocka_unit_test(a_name_is_not_read_for_ranges),
        cmocka_unit_test(a_wrong_range_is_refused_with_its_cause),
        cmocka_unit_test(a_range_behind_a_name_is_not_swallowed),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
