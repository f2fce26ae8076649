// How scripts/sycl-suite judges two runs. The runs here need no SYCL build.
#include "support/testing.h"

#include "support/tool.h"

#define CASES "--matmul --attr-post-ops=sum 8x8:8x8 --dt=f64 8x8:8x8"

static void keep_run(const char *name, const char *bug, const char *arguments) {
    tool_shell("DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" --lib=\"$WRAPPER\" --json=%s.json %s", bug, name,
               arguments);
}

static const struct tool_run *judge(const char *kind, const char *memory_log) {
    tool_write_text("memory", memory_log);
    return tool_shell("\"$PYTHON\" \"$SOURCE_ROOT/scripts/sycl_verdicts.py\" list %s cpu.json "
                      "gpu.json memory",
                      kind);
}

static void assert_fault(const struct tool_run *run, const char *message) {
    assert_contains(run->output, message);
    assert_int_equal(run->code, 1);
}

TEST(the_same_verdicts_on_the_right_memory_pass) {
    keep_run("cpu", "none", CASES);
    keep_run("gpu", "gpu", "--engine=gpu " CASES);
    const struct tool_run *run = judge("buffer", "buffer\nbuffer\n");
    assert_string_equal(run->output, "list\tbuffer\t2\t1\t0\t1\t0\t0\t0\t0\t2\n");
    assert_int_equal(run->code, 0);
    assert_fault(judge("buffer", "buffer\nusm\n"), "usm memory was mapped 1 times");
    assert_fault(judge("usm", ""), "no usm memory was mapped");
}

TEST(another_verdict_or_a_missing_case_fails) {
    keep_run("cpu", "none", CASES);
    keep_run("gpu", "gpu-refuses-all", "--engine=gpu " CASES);
    const struct tool_run *run = judge("usm", "usm\n");
    assert_fault(run, "gpu: UNIMPLEMENTED");
    assert_contains(run->output, "list\tusm\t2\t0\t0\t1\t0\t1\t2\t1\t0\n");
    keep_run("gpu", "gpu", "--engine=gpu --matmul --attr-post-ops=sum 8x8:8x8");
    assert_fault(judge("usm", "usm\n"), "gpu: not run");
}

TEST(runs_that_agree_and_show_nothing_fail) {
    keep_run("cpu", "sum-dropped", CASES);
    keep_run("gpu", "sum-dropped", CASES);
    const struct tool_run *run = judge("usm", "usm\n");
    assert_fault(run, "FAILED, and no known bug");
    assert_contains(run->output, "no case passed");
    tool_shell("rm gpu.json");
    assert_fault(judge("usm", "usm\n"), "did not write gpu.json");
}

TEST(the_script_needs_the_folder_of_lists) {
    const struct tool_run *run = tool_shell("\"$SOURCE_ROOT/scripts/sycl-suite\" . prefix");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "usage: scripts/sycl-suite FOLDER");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_verdicts_on_the_right_memory_pass),
        cmocka_unit_test(another_verdict_or_a_missing_case_fails),
        cmocka_unit_test(runs_that_agree_and_show_nothing_fail),
        cmocka_unit_test(the_script_needs_the_folder_of_lists),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
