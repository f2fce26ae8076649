// The sanitized build's settings must let each kind of fault in a worker fail a test.
#include "support/testing.h"

#include "support/tool.h"

// The report stays in a file, since tool_shell fails on any that it sees.
static bool is_reported(const char *bug, const char *pattern) {
    return tool_shell("DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" --lib=\"$WRAPPER\" --matmul 2x3:3x4 "
                      ">report 2>&1; grep -q '%s' report",
                      bug, pattern)
               ->code == 0;
}

TEST(undefined_behaviour_is_reported_with_its_place) {
    assert_true(is_reported("integer-overflows", "Sanitizer: \\(ILL\\|TRAP\\)\\|runtime error:"));
    assert_true(is_reported("integer-overflows", "in overflow_integer .*sanitizer_bugs.c:[0-9]"));
}

TEST(a_read_past_a_global_is_reported) {
    assert_true(is_reported("read-after-global", "Sanitizer: global-buffer-overflow"));
}

TEST(a_leak_is_reported) {
    assert_true(is_reported("leak", "Sanitizer: detected memory leaks"));
}

TEST(a_sound_run_has_no_report) {
    assert_true(is_reported("none", "0:PASSED"));
    assert_false(is_reported("none", "Sanitizer\\|runtime error:"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(undefined_behaviour_is_reported_with_its_place),
        cmocka_unit_test(a_read_past_a_global_is_reported),
        cmocka_unit_test(a_leak_is_reported),
        cmocka_unit_test(a_sound_run_has_no_report),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
