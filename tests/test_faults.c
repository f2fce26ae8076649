// Libraries that crash, hang or are not there, runs that are interrupted, and output that fails.
#include "support/testing.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/output.h"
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
    assert_int_equal(
        tool_shell("echo 'int x;' >x.c && cc -shared x.c -o libgone.so && cc -shared x.c "
                   "-o needy.so -L. -Wl,--no-as-needed -lgone && rm libgone.so")
            ->code,
        0);
    assert_unusable(tool_run(NULL, "--matmul 1x1:1x1 --lib=./needy.so"),
                    "cannot load ./needy.so: libgone.so");
    assert_unusable(tool_run("version-2", "--matmul 1x1:1x1"),
                    "is oneDNN 2.7.4, but dnnprobe tests version 3.x");
    assert_unusable(tool_run("abort-on-load", "--matmul 1x1:1x1"), "ended in SIGABRT");
    assert_int_equal(tool_run(NULL, "--matmul --mode=L 1x1:1x1 --lib=./absent.so")->code, 0);
}

// Runs `action` while a worker hangs, and prints whether any worker outlives the tool. The action
// may use $tool, the hanging $worker, and all $workers.
static const struct tool_run *act_during_hang(const char *arguments, const char *action) {
    return tool_shell(": >log; DNNPROBE_TEST_BUG=hang \"$DNNPROBE\" %s --lib=\"$WRAPPER\" "
                      "--json=result.json >log 2>&1 & tool=$!\n"
                      "until grep -q hanging log; do sleep 0.05; done\n"
                      "worker=$(sed -n 's/hanging in process //p' log)\n"
                      "workers=$(grep -ls \"^PPid:.$tool$\" /proc/[0-9]*/status | cut -d/ -f3)\n"
                      "[ \"$workers\" = $worker ] || echo several workers\n"
                      "%s; wait $tool; code=$?\n"
                      "alive() { grep -qs '^State:.[^Z]*$' /proc/$1/status; }\n"
                      "for each in $workers; do\n"
                      "  for i in $(seq 600); do alive $each || break; sleep 0.05; done\n"
                      "  alive $each && echo the worker lives\n"
                      "done; cat log; (exit $code)",
                      arguments, action);
}

TEST(ctrl_c_keeps_finished_results_and_leaves_no_worker) {
    const struct tool_run *run = act_during_hang(THREE_CASES, "kill -INT $tool");
    assert_int_equal(run->code, 130);
    assert_lacks(run->output, "the worker lives");
    assert_contains(run->output, "tests:1 passed:1 ");
    assert_contains(run->output, "interrupted after 1 of 3 cases");
    assert_int_equal(tool_case_count(run), 1);
    assert_true(json_is_true(json_object_get(run->json, "partial")));
}

TEST(signals_that_come_again_lose_no_report) {
    // While the tool is stopped, the signals wait, and they then come one after the other.
    const struct tool_run *run = act_during_hang(
        THREE_CASES, "kill -STOP $tool; kill -TERM $worker $tool; kill -HUP $tool; kill -CONT "
                     "$tool; while [ ! -e result.json ] && kill -TERM $tool; do :; done");
    assert_contains(run->output, "interrupted after 1 of 3 cases; --resume=result.json continues");
    assert_int_equal(tool_case_count(run), 1);
    assert_true(json_is_true(json_object_get(run->json, "partial")));
}

TEST(a_signal_that_reaches_the_worker_first_is_no_crash) {
    const struct tool_run *run = act_during_hang(
        THREE_CASES, "kill -TERM $worker; kill -HUP $worker; sleep 0.3; kill -TERM $tool");
    assert_int_equal(run->code, 143);
    assert_int_equal(tool_case_count(run), 1);
    assert_lacks(run->output, "CRASHED");
}

TEST(time_spent_stopped_is_no_time_out) {
    static const char *const others[] = {"", "$tool"};
    for (int i = 0; i < COUNT_OF(others); i++) {
        const struct tool_run *run = tool_shell(
            "rm -f stopped; DNNPROBE_TEST_BUG=stop \"$DNNPROBE\" --lib=\"$WRAPPER\" --timeout=1 "
            "--matmul 2x2:2x20 --json=result.json & tool=$!\n"
            "until [ -s stopped ]; do sleep 0.05; done; all=\"%s $(cat stopped)\"\n"
            "kill -STOP $all; sleep 1.7; kill -CONT $all; wait $tool",
            others[i]);
        assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    }
}

TEST(a_killed_supervisor_takes_its_worker_along) {
    const struct tool_run *run = act_during_hang(THREE_CASES, "kill -KILL $tool");
    assert_int_equal(run->code, 137);
    assert_lacks(run->output, "the worker lives");
    assert_null(run->json);
}

TEST(a_killed_comparison_takes_its_stopped_workers_along) {
    const struct tool_run *run = act_during_hang(
        "compare --mode=P --threads=1,2 --matmul 2x2:2x2 2x2:2x20", "kill -KILL $tool");
    assert_int_equal(run->code, 137);
    assert_contains(run->output, "several workers");
    assert_lacks(run->output, "the worker lives");
    assert_null(run->json);
}

TEST(a_killed_worker_costs_one_case) {
    const struct tool_run *run = act_during_hang("--matmul 2x2:2x20 3x3:3x3", "kill -KILL $worker");
    assert_int_equal(run->code, 1);
    assert_lacks(run->output, "the worker lives");
    assert_string_equal(tool_text(run, 0, "reason"),
                        "SIGKILL, perhaps for want of memory, while executing the primitive");
    assert_string_equal(tool_text(run, 1, "status"), "PASSED");
}

TEST(a_kill_during_a_write_leaves_only_the_older_file) {
    tool_shell("mkdir killed && echo older >killed/report");
    const pid_t child = fork();
    if (child == 0) {
        struct output_file file;
        struct error error;
        if (!output_begin(&file, "killed/report", &error) || fputs("half", file.stream) < 0 ||
            fflush(file.stream) != 0)
            _exit(1);
        raise(SIGKILL);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_string_equal(tool_shell("ls -A killed; cat killed/report")->output, "report\nolder\n");
}

// Runs the tool in the folder `full`, where no file may have more than 2 kB, and lists what is
// left.
static const struct tool_run *run_with_little_room(const char *bug, const char *arguments) {
    return tool_shell("rm -rf full; mkdir full; cd full; echo older >report; ulimit -f 4\n"
                      "DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" %s; code=$?\n"
                      "echo left: $(find . ! -name .) $(cat report); (exit $code)",
                      bug, arguments);
}

TEST(a_full_disk_is_named_for_each_report) {
    static const char *const formats[] = {"json", "junit", "csv", "markdown", "html", "yaml"};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const struct tool_run *run =
            tool_shell("\"$DNNPROBE\" --reorder 4 --%s=/dev/full --%s=whole", formats[i],
                       formats[(i + 1) % COUNT_OF(formats)]);
        assert_int_equal(run->code, 4);
        assert_contains(run->output, "cannot write /dev/full: No space left on device");
        assert_int_equal(tool_shell("test -s whole && rm whole")->code, 0);
    }
}

TEST(a_full_disk_is_named_for_standard_output) {
    static const char *const commands[] = {"--reorder 4", "--reorder --mode=L $(seq 3000)",
                                           "schema", "--help"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const struct tool_run *run = tool_shell("(\"$DNNPROBE\" %s >/dev/full)", commands[i]);
        assert_int_equal(run->code, 4);
        assert_contains(run->output, "cannot write to standard output: No space left on device");
    }
}

TEST(closed_standard_streams_spoil_no_report) {
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" --matmul --json=result.json 2x3:3x4 <&- >&- 2>&-");
    assert_int_equal(run->code, 4);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
}

TEST(a_file_that_outgrows_its_room_is_not_left_half_written) {
    static const char *const rows[][2] = {
        {"--reorder 4 --html=report", "report: File too large"},
        {"report ../stored.json --html=report", "report: File too large"},
        {"--matmul 1x64:64x64 --save-packed=report", "report: File too large"},
    };
    assert_int_equal(tool_shell("\"$DNNPROBE\" --reorder 4 --json=stored.json")->code, 0);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_with_little_room("", rows[i][0]);
        assert_contains(run->output, rows[i][1]);
        assert_contains(run->output, "left: ./report older\n");
        assert_int_equal(run->code, 4);
    }
}

TEST(a_full_scratch_folder_stops_the_run_at_once) {
    const struct tool_run *run = tool_shell("ulimit -f 0; \"$DNNPROBE\" run --reorder 4");
    assert_int_equal(run->code, 4);
    assert_string_equal(run->output, "dnnprobe: cannot keep the results in a scratch file: File "
                                     "too large; set TMPDIR to a folder with room\n");

    run = run_with_little_room("", "--reorder $(seq 40) --yaml=report");
    assert_int_equal(run->code, 4);
    assert_contains(run->output, "scratch file: File too large; set TMPDIR");
    assert_lacks(run->output, "20:PASSED");
    assert_contains(run->output, "left: ./report # The run was partial");
    assert_contains(run->output, "- args: \"--reorder 1\"");
}

TEST(tensors_are_saved_all_or_not_at_all) {
    const struct tool_run *run = run_with_little_room(
        "last-float-unwritten", "--lib=\"$WRAPPER\" --save-failed=. --matmul 1x64:64x64");
    assert_int_equal(run->code, 1);
    assert_contains(run->output, "the tensors were not saved: cannot write");
    assert_contains(run->output, "wei.npy: File too large");
    assert_contains(run->output, "left: ./report older\n");
}

TEST(a_closed_pipe_ends_the_run_with_a_whole_report) {
    const struct tool_run *run =
        tool_shell("{ \"$DNNPROBE\" --mode=L --json=result.json --reorder $(seq 20000); "
                   "echo exit $? >&2; } | head -n 1");
    assert_contains(run->output, "cannot write to standard output: Broken pipe");
    assert_contains(run->output, "exit 4");
    assert_between(tool_case_count(run), 1, 19999);
    assert_true(json_is_true(json_object_get(run->json, "partial")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_costs_one_case),
        cmocka_unit_test(a_hang_costs_one_case),
        cmocka_unit_test(a_refusal_that_no_rule_explains_is_a_failure),
        cmocka_unit_test(a_library_that_is_not_usable_stops_the_run_before_it_starts),
        cmocka_unit_test(ctrl_c_keeps_finished_results_and_leaves_no_worker),
        cmocka_unit_test(signals_that_come_again_lose_no_report),
        cmocka_unit_test(a_signal_that_reaches_the_worker_first_is_no_crash),
        cmocka_unit_test(time_spent_stopped_is_no_time_out),
        cmocka_unit_test(a_killed_supervisor_takes_its_worker_along),
        cmocka_unit_test(a_killed_comparison_takes_its_stopped_workers_along),
        cmocka_unit_test(a_killed_worker_costs_one_case),
        cmocka_unit_test(a_kill_during_a_write_leaves_only_the_older_file),
        cmocka_unit_test(a_full_disk_is_named_for_each_report),
        cmocka_unit_test(a_full_disk_is_named_for_standard_output),
        cmocka_unit_test(closed_standard_streams_spoil_no_report),
        cmocka_unit_test(a_file_that_outgrows_its_room_is_not_left_half_written),
        cmocka_unit_test(a_full_scratch_folder_stops_the_run_at_once),
        cmocka_unit_test(tensors_are_saved_all_or_not_at_all),
        cmocka_unit_test(a_closed_pipe_ends_the_run_with_a_whole_report),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
