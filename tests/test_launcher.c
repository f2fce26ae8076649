// Workers that start through DNNPROBE_LAUNCHER. A shell script stands in for an emulator.
#include "support/testing.h"

#include "support/plugin.h"
#include "support/tool.h"

static const struct tool_run *run_with(const char *launcher, const char *arguments) {
    setenv("DNNPROBE_LAUNCHER", launcher, 1);
    const struct tool_run *run = tool_run(NULL, "%s", arguments);
    unsetenv("DNNPROBE_LAUNCHER");
    return run;
}

TEST(each_worker_starts_through_the_launcher) {
    tool_write_text("emulate", "echo \"$1 $OMP_NUM_THREADS\" >>starts; shift; exec \"$@\"\n");
    const struct tool_run *run =
        run_with("sh emulate 'two words'", "--reorder --threads=1 4 8 --threads=3 16");
    assert_all_end_as(run, "PASSED");
    assert_int_equal(tool_case_count(run), 3);
    assert_string_equal(tool_shell("cat starts")->output, "two words 1\ntwo words 3\n");
}

TEST(a_crash_under_a_launcher_ends_only_its_case) {
    const struct tool_run *run =
        run_with("env DNNPROBE_TEST_BUG=crash", "--lib=\"$WRAPPER\" --matmul 2x2:2x13 3x3:3x3");
    assert_string_equal(tool_text(run, 0, "status"), "CRASHED");
    assert_contains(tool_text(run, 0, "reason"), "SIGSEGV");
    assert_string_equal(tool_text(run, 1, "status"), "PASSED");
}

TEST(a_blank_launcher_is_none) {
    assert_all_end_as(run_with(" ", "--reorder 4"), "PASSED");
}

TEST(a_launcher_that_gives_no_worker_is_named_in_the_error) {
    static const char *const rows[][2] = {
        {"no-such-emulator -L /", "cannot start no-such-emulator, which DNNPROBE_LAUNCHER names"},
        {"false", "with 'false' ended in exit with status 1"},
        {"sh forks", "without forking"},
        {"env 'open", "DNNPROBE_LAUNCHER: "},
        {"# nothing", "DNNPROBE_LAUNCHER names no program"},
    };
    tool_write_text("forks", "\"$@\" & wait\n");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_with(rows[i][0], "--reorder 4");
        assert_contains(run->output, rows[i][1]);
        assert_int_equal(run->code, 4);
    }
}

TEST(valgrind_changes_no_verdict) {
#ifdef __SANITIZE_ADDRESS__
    tool_skip("no-sanitizer"); // Valgrind cannot run its programs
#endif
    static const char *const rows[][3] = {
        {PLUGIN_MATMUL, "PASSED", "1 passed"},
        {PLUGIN_MATMUL "fesetround(FE_DOWNWARD);", "FAILED", "changed the rounding mode"},
    };
    tool_require("valgrind");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        plugin_write("mine.c", "#include <fenv.h>\n", rows[i][0], "");
        const struct tool_run *run = tool_shell(
            "CFLAGS=-O0 DNNPROBE_LAUNCHER='valgrind -q' \"$DNNPROBE\" run --mode=C --threads=1 "
            "--ref=scalar --plugin=mine.c --matmul 4x5:5x6 --json=result.json");
        assert_all_end_as(run, rows[i][1]);
        assert_contains(run->output, rows[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_worker_starts_through_the_launcher),
        cmocka_unit_test(a_crash_under_a_launcher_ends_only_its_case),
        cmocka_unit_test(a_blank_launcher_is_none),
        cmocka_unit_test(a_launcher_that_gives_no_worker_is_named_in_the_error),
        cmocka_unit_test(valgrind_changes_no_verdict),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
