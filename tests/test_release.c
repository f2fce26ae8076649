// What release 0.1.0 read and wrote, in tests/data/release-0.1.0, must mean the same today.
#include "support/testing.h"
#include "support/tool.h"

#define RELEASE "\"$SOURCE_ROOT\"/tests/data/release-0.1.0"
#define CASES "run --mode=C --isa=sse41 --threads=1 cases.yaml --batch=cases.batch"

static int enter_copy(void **state) {
    return tool_enter_scratch(state) || tool_shell("cp " RELEASE "/* .")->code;
}

static void assert_is_as_released(const struct tool_run *run, bool has_run) {
    const struct tool_run released = {.json = json_load_file("results.json", 0, NULL)};
    assert_between(tool_case_count(&released), 70, 100);
    assert_int_equal(tool_case_count(run), tool_case_count(&released));
    for (int i = 0; i < tool_case_count(run); i++) {
        assert_string_equal(tool_text(run, i, "id"), tool_text(&released, i, "id"));
        assert_string_equal(tool_text(run, i, "repro"), tool_text(&released, i, "repro"));
        // A later release may check what this one lacked.
        if (!has_run || !strstr(tool_text(&released, i, "status"), "SKIPPED"))
            assert_string_equal(tool_text(run, i, "status"), tool_text(&released, i, "status"));
    }
    json_decref(released.json);
}

TEST(released_cases_keep_their_lines_ids_and_statuses) {
    assert_is_as_released(tool_run(NULL, CASES), true);
}

TEST(released_results_open_whole) {
    assert_is_as_released(tool_run(NULL, "report results.json"), false);
}

TEST(released_results_serve_as_a_baseline) {
    assert_int_equal(tool_run(NULL, CASES " --baseline=results.json")->code, 0);
}

TEST(cases_that_the_release_had_no_driver_for_are_found_in_its_baseline) {
    const struct tool_run *run = tool_run(NULL, "--batch=rows.batch --baseline=rows.json");
    assert_int_equal(tool_case_count(run), 6);
    assert_all_end_as(run, "PASSED");
    for (int i = 0; i < 5; i++)
        assert_string_equal(tool_text(run, i, "baseline.status"), "SKIPPED");
    assert_lacks(run->output, "Missing");
}

TEST(such_a_case_is_also_found_if_an_option_changed_its_descriptor) {
    tool_shell("sed 's/--concat --sdt=s8 --ddt=s8 2x3:2x5/--bnorm --mb=3 ic4ih2/g;"
               "s/no --concat/no --bnorm/' rows.json >mb.json");
    const struct tool_run *run =
        tool_run(NULL, "--bnorm --mb=3 ic4ih2 --matmul --reset 2x3:3x4 --baseline=mb.json");
    assert_string_equal(tool_text(run, 0, "baseline.status"), "SKIPPED");
}

TEST(released_packed_weights_load) {
    const struct tool_run *run =
        tool_run(NULL, "--matmul --dt=u8:s8:s32 --load-packed=weights.pack 3x8:8x5");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_contains(run->output, "packed:");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_cases_keep_their_lines_ids_and_statuses),
        cmocka_unit_test(released_results_open_whole),
        cmocka_unit_test(released_results_serve_as_a_baseline),
        cmocka_unit_test(cases_that_the_release_had_no_driver_for_are_found_in_its_baseline),
        cmocka_unit_test(such_a_case_is_also_found_if_an_option_changed_its_descriptor),
        cmocka_unit_test(released_packed_weights_load),
    };
    return cmocka_run_group_tests(tests, enter_copy, tool_leave_scratch);
}
