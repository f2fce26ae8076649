// Libraries that crash, hang or are not there, and runs that are interrupted.
#include "support/testing.h"

#include "support/tool.h"

// The wrapper's faults strike the second of these.
#define THREE_CASES "--matmul 2x2:2x2 2x2:2x20 3x3:3x3"

static void assert_costs_one_case(const struct tool_run *run, const char *status,
                                  const char *reason) {
    assert_int_equal(run->code, 1);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 1, "status"), status);
    assert_string_equal(tool_text(run, 1, "reason"), reason);
    assert_string_not_equal(tool_text(run, 1, "kernel"), "");
    assert_string_equal(tool_text(run, 2, "status"), "PASSED");
    assert_contains(
        run->output,
        "tests:3 passed:2 skipped:0 mistrusted:0 unimplemented:0 invalid_arguments:0 failed:1 ");
}

TEST(a_crash_costs_one_case) {
    assert_costs_one_case(tool_run("crash", THREE_CASES), "CRASHED",
                          "SIGSEGV while executing the primitive");
    assert_costs_one_case(tool_run("exit", THREE_CASES), "CRASHED",
                          "exit with status 0 while executing the primitive");
    assert_string_equal(tool_text(tool_run("abort-on-create", "--matmul 1x1:1x1"), 0, "reason"),
                        "SIGABRT while creating the primitive");
}

TEST(a_hang_costs_one_case) {
    assert_costs_one_case(
        tool_run("hang", "--matmul --timeout=0 2x2:2x2 --timeout=2 2x2:2x20 --timeout=0 3x3:3x3"),
        "TIMEOUT", "executing the primitive took more than 2 s");
}

TEST(a_refusal_that_no_rule_explains_is_a_failure) {
    const struct tool_run *run = tool_run("lost-kernel", "--matmul 1x1:1x1");
    assert_int_equal(run->code, 1);
    assert_contains(run->output, "0:UNIMPLEMENTED");
    assert_contains(run->output, "unimplemented:1 invalid_arguments:0 failed:1");
    run = tool_run("execution-fails", "--mode=P --matmul 1x1:1x1");
    assert_int_equal(run->code, 1);
    assert_contains(tool_text(run, 0, "reason"), "runtime_error");
}

static void assert_unusable(const struct tool_run *run, const char *message) {
    assert_int_equal(run->code, 4);
    assert_contains(run->output, message);
    assert_lacks(run->output, "PASSED");
    assert_null(run->json);
}

TEST(a_library_that_is_not_usable_stops_the_run_before_it_starts) {
    tool_write_text("text.so", "not a library");
    assert_unusable(tool_run(NULL, "--matmul --lib= 1x1:1x1 --lib=./absent.so 1x1:1x1"),
                    "cannot load ./absent.so: No such file");
    assert_unusable(tool_run(NULL, "--matmul 1x1:1x1 --lib=text.so"), "cannot load ./text.so");
    assert_unusable(tool_run(NULL, "--matmul 1x1:1x1 --lib=."), "the folder has no libdnnl.so");
    assert_unusable(tool_run(NULL, "--matmul 1x1:1x1 --lib=libm.so.6"), "is not oneDNN");
    assert_unusable(tool_run("version-2", "--matmul 1x1:1x1"),
                    "is oneDNN 2.7.4, but dnnprobe tests version 3.x");
    assert_unusable(tool_run("abort-on-load", "--matmul 1x1:1x1"), "ended in SIGABRT");
    assert_int_equal(tool_run(NULL, "--matmul --mode=L 1x1:1x1 --lib=./absent.so")->code, 0);
}

// Signals the tool while its worker hangs, and prints whether the worker outlives it.
static const struct tool_run *signal_during_hang(const char *name) {
    return tool_shell(": >log; DNNPROBE_TEST_BUG=hang \"$DNNPROBE\" --lib=\"$WRAPPER\" "
                      "--json=result.json " THREE_CASES " >log 2>&1 & tool=$!\n"
                      "until grep -q hanging log; do sleep 0.05; done; worker=$(sed -n 's/hanging "
                      "in process //p' log)\n"
                      "kill -%s $tool; wait $tool; code=$?\n"
                      "alive() { grep -qs '^State:.[^Z]*$' /proc/$worker/status; }\n"
                      "for i in $(seq 600); do alive || break; sleep 0.05; done\n"
                      "alive && echo the worker lives; cat log; (exit $code)",
                      name);
}

TEST(ctrl_c_keeps_finished_results_and_leaves_no_worker) {
    const struct tool_run *run = signal_during_hang("INT");
    assert_int_equal(run->code, 130);
    assert_lacks(run->output, "the worker lives");
    assert_contains(run->output, "tests:1 passed:1 ");
    assert_contains(run->output, "interrupted after 1 of 3 cases");
    assert_int_equal(tool_case_count(run), 1);
    assert_true(json_is_true(json_object_get(run->json, "partial")));
}

TEST(a_killed_supervisor_takes_its_worker_along) {
    const struct tool_run *run = signal_during_hang("KILL");
    assert_int_equal(run->code, 137);
    assert_lacks(run->output, "the worker lives");
    assert_null(run->json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_costs_one_case),
        cmocka_unit_test(a_hang_costs_one_case),
        cmocka_unit_test(a_refusal_that_no_rule_explains_is_a_failure),
        cmocka_unit_test(a_library_that_is_not_usable_stops_the_run_before_it_starts),
        cmocka_unit_test(ctrl_c_keeps_finished_results_and_leaves_no_worker),
        cmocka_unit_test(a_killed_supervisor_takes_its_worker_along),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
