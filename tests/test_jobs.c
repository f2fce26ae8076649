// --jobs: the results of a serial run, from several workers at once.
#include "support/testing.h"

#include "support/brief.h"
#include "support/plugin.h"
#include "support/tool.h"

// Removes from result.json every time, the command that names the jobs, and the notes on whether
// two threads happened to overlap.
#define WITHOUT_TIMES                                                                              \
    "\"$PYTHON\" -c 'import json, re\n"                                                            \
    "drop = lambda o: {k: v for k, v in o.items()\n"                                               \
    "    if not re.search(\"_ms$|^(elapsed_s|started|command|note)$\", k)}\n"                      \
    "print(json.dumps(json.load(open(\"result.json\"), object_hook=drop), indent=1))'"

// A plug-in's kernel that leaves a file while it runs with N columns, and looks for another's.
#define MARKS                                                                                      \
    "#include <unistd.h>\n#pragma GCC diagnostic ignored \"-Wunused\"\n"                           \
    "static char *name(int64_t n) { static char text[32]; sprintf(text, \"at%d\", (int)n);"        \
    "return text; }\n"                                                                             \
    "static void mark(int64_t n) { fclose(fopen(name(n), \"w\")); }\n"                             \
    "static int is_marked(int64_t n) { return access(name(n), F_OK) == 0; }\n"

static void assert_same_with_jobs(const char *command, int code) {
    for (int jobs = 1; jobs <= 8; jobs += 7) {
        const struct tool_run *run = tool_shell(
            "%s --jobs=%d --json=result.json; code=$?; " WITHOUT_TIMES " >with%d && exit $code",
            command, jobs, jobs);
        assert_int_equal(run->code, code);
    }
    assert_string_equal(tool_shell("diff with1 with8")->output, "");
}

// The first value of a setting also holds for the cases before it, so both start empty.
static void assert_same_around_faults(const char *before, const char *after, int least_passed) {
    char command[512];
    plugin_write(
        "mine.c", "#include <unistd.h>",
        "if (N == 13) abort(); if (N == 14) pause(); if (N == 15) return NULL;" PLUGIN_MATMUL, "");
    text_format(command, sizeof command,
                "\"$DNNPROBE\" --plugin= --timeout= %s --reset --matmul --plugin=mine.c "
                "--timeout=1 4x5:5x12 4x5:5x13 4x5:5x14 4x5:5x15 4x5:5x16 --plugin= --timeout= %s",
                before, after);
    assert_same_with_jobs(command, 1);
    assert_string_equal(
        tool_shell("grep -oE '\"status\": \"(CRASHED|TIMEOUT)' with8 | cut -d'\"' -f4")->output,
        "CRASHED\nTIMEOUT\n");
    assert_int_equal(
        tool_shell("test $(grep -c '\"status\": \"PASSED' with8) -ge %d", least_passed)->code, 0);
    assert_string_equal(tool_shell("grep -c 'plug-in.s limit' with8")->output, "0\n");
}

TEST(a_list_with_a_crash_and_a_hang_gives_the_same_results) {
    tool_write_random_cases(NULL, 40);
    assert_same_around_faults("--batch=random", "--batch=random", 20);
}

TEST(the_smoke_lists_with_a_crash_and_a_hang_give_the_same_results) {
    brief_skip();
    tool_require("shared");
    tool_shell("ln -s \"$SOURCE_ROOT\"/../shared/benchdnn-inputs inputs; cd inputs; "
               "for list in */test_*_smoke; do "
               "echo \"--reset --${list%%%%/*} --batch=inputs/$list\"; done >\"$OLDPWD\"/lists");
    assert_same_around_faults("--inputs=inputs $(head -n 10 lists)", "$(tail -n +11 lists)", 2000);
}

TEST(cases_do_run_at_once) {
    plugin_write("mine.c", MARKS, "mark(N); while (!is_marked(N ^ 1)) usleep(1000);" PLUGIN_MATMUL,
                 "");
    assert_all_end_as(tool_run(NULL, "--jobs=2 --plugin=mine.c --matmul 9x9:9x10 9x9:9x11"),
                      "PASSED");
}

TEST(a_timed_case_runs_alone) {
    plugin_write("mine.c", MARKS,
                 "if (N < 30) { mark(N); usleep(20000); unlink(name(N)); }"
                 "for (int n = 20; N == 30 && n < 30; n++) if (is_marked(n)) return \"not "
                 "alone\";" PLUGIN_MATMUL,
                 "");
    const struct tool_run *run =
        tool_run(NULL, "--jobs=3 --plugin=mine.c --matmul 9x9:9x20 --mode=CP 9x9:9x30 --mode=C "
                       "9x9:9x21 9x9:9x22 9x9:9x23 9x9:9x24 9x9:9x25");
    assert_all_end_as(run, "PASSED");
    assert_true(tool_has(run, 1, "time.median_ms"));
}

TEST(a_job_has_the_threads_that_were_asked_for_and_they_do_not_spin) {
    plugin_write("mine.c", "",
                 "if (atoi(getenv(\"OMP_NUM_THREADS\")) != 3) return \"other threads\";"
                 "if (!getenv(\"GOMP_SPINCOUNT\")) return \"spinning\";" PLUGIN_MATMUL,
                 "");
    assert_all_end_as(
        tool_run(NULL, "--jobs=2 --threads=3 --plugin=mine.c --matmul 9x9:9x10 9x9:9x11"),
        "PASSED");
}

TEST(a_failure_that_needs_its_neighbour_keeps_it) {
    const struct tool_run *run =
        tool_run("poisoned-result", "--jobs=2 --matmul 9x9:9x7 9x9:9x13 $(seq -f %%gx9:9x5 40)");
    assert_string_equal(tool_text(run, 1, "status"), "FAILED");
    assert_contains(tool_text(run, 1, "repro"), "9x9:9x7");
}

TEST(a_case_that_is_late_only_beside_others_passes) {
    plugin_write("mine.c", MARKS,
                 "static int calls; const int is_first = !is_marked(N); mark(N);"
                 "if (N == 40 && !calls++) usleep(is_first ? 3000000 : 200000);" PLUGIN_MATMUL,
                 "");
    assert_all_end_as(
        tool_run(NULL, "--jobs=2 --timeout=2 --plugin=mine.c --matmul 9x9:9x40 9x9:9x41"),
        "PASSED");
}

TEST(a_job_that_dies_costs_no_case) {
    plugin_write(
        "mine.c", MARKS "#include <signal.h>",
        "if (N == 50 && !is_marked(N)) { mark(N); kill(getppid(), SIGKILL); }" PLUGIN_MATMUL, "");
    const struct tool_run *run =
        tool_run(NULL, "--jobs=2 --plugin=mine.c --matmul 9x9:9x50 9x9:9x51 9x9:9x52 9x9:9x53");
    assert_int_equal(tool_case_count(run), 4);
    assert_all_end_as(run, "PASSED");
}

TEST(an_interrupt_keeps_the_cases_before_it_and_leaves_no_process) {
    plugin_write(
        "mine.c", MARKS,
        "if (N == 61) { FILE *file = fopen(\"pid\", \"w\"); fprintf(file, \"%d\", getpid());"
        "fclose(file); mark(N); pause(); }" PLUGIN_MATMUL,
        "");
    const struct tool_run *run = tool_shell(
        "\"$DNNPROBE\" --jobs=2 --plugin=mine.c --json=result.json --matmul 9x9:9x60 9x9:9x61 "
        "9x9:9x62 >out & until [ -e at61 ] && grep -q PASSED out; do sleep 0.05; done; kill $!; "
        "wait $!; while grep -qs 'State:.[^Z]' /proc/$(cat pid)/status; do sleep 0.05; done");
    assert_contains(run->output, "interrupted after 1 of 3 cases");
    assert_int_equal(tool_case_count(run), 1);
}

TEST(fuzz_finds_the_same_with_any_number_of_jobs) {
    assert_same_with_jobs("\"$DNNPROBE\" fuzz --count=80 --seed=1 --threads=1 "
                          "--plugin=\"$SOURCE_ROOT/docs/examples/gemm_tiled.c\"",
                          1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_with_a_crash_and_a_hang_gives_the_same_results),
        cmocka_unit_test(the_smoke_lists_with_a_crash_and_a_hang_give_the_same_results),
        cmocka_unit_test(cases_do_run_at_once),
        cmocka_unit_test(a_timed_case_runs_alone),
        cmocka_unit_test(a_job_has_the_threads_that_were_asked_for_and_they_do_not_spin),
        cmocka_unit_test(a_failure_that_needs_its_neighbour_keeps_it),
        cmocka_unit_test(a_case_that_is_late_only_beside_others_passes),
        cmocka_unit_test(a_job_that_dies_costs_no_case),
        cmocka_unit_test(an_interrupt_keeps_the_cases_before_it_and_leaves_no_process),
        cmocka_unit_test(fuzz_finds_the_same_with_any_number_of_jobs),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
