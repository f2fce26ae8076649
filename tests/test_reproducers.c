// A reproducer gives its failure again in a clean shell.
#include "support/testing.h"

#include "support/tool.h"

static const struct tool_run *reproduce(const char *bug, const struct tool_run *run, int index) {
    char arguments[2048];
    text_copy(arguments, sizeof arguments, tool_text(run, index, "repro"));
    assert_contains(run->output, arguments);
    return tool_shell("DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" %s --json=result.json", bug, arguments);
}

TEST(settings_from_the_environment_are_spelled_out) {
    static const char *const commands[] = {"", "run", "shrink", "compare"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const struct tool_run *run = tool_shell(
            "ONEDNN_MAX_CPU_ISA=SSE41 OMP_NUM_THREADS=3,1 ONEDNN_PRIMITIVE_CACHE_CAPACITY=5 "
            "DNNPROBE_TEST_BUG=needs-surroundings \"$DNNPROBE\" %s --mode=C --lib=\"$WRAPPER\" "
            "--matmul 1x1:1x1 --json=result.json",
            commands[i]);
        assert_lacks(tool_text(run, 0, "id"), "--isa");
        assert_lacks(tool_text(run, 0, "id"), "--threads");
        assert_contains(tool_text(run, 0, "repro"),
                        " --isa=sse41 --threads=3 --primitive-cache=5 ");
        assert_string_equal(tool_text(reproduce("needs-surroundings", run, 0), 0, "status"),
                            "FAILED");
    }
    assert_int_equal(tool_run("needs-surroundings", "--matmul 1x1:1x1")->code, 0);
}

TEST(only_what_the_library_took_is_spelled_out) {
    static const char *const rows[][3] = {
        {"DNNL_MAX_CPU_ISA=avx DNNL_CPU_ISA_HINTS=PREFER_YMM", "",
         "--reorder --cpu-isa-hints=prefer_ymm --isa=avx --threads=1 4"},
        {"ONEDNN_MAX_CPU_ISA=avx OMP_NUM_THREADS=3", "--isa=sse41",
         "--reorder --isa=sse41 --threads=1 4"},
        {"ONEDNN_MAX_CPU_ISA=ALL", "", "--reorder --threads=1 4"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("%s \"$DNNPROBE\" --threads=1 %s --reorder 4 --json=result.json", rows[i][0],
                       rows[i][1]);
        assert_string_equal(tool_text(run, 0, "repro"), rows[i][2]);
        assert_string_equal(tool_text(run, 0, "id"), "--reorder 4");
    }
}

TEST(threads_that_follow_from_the_affinity_are_spelled_out) {
    tool_require("two-cores");
    const struct tool_run *run = tool_shell("taskset -c 0 \"$DNNPROBE\" --reorder 4");
    assert_contains(run->output, "__REPRO: --reorder --threads=1 4\n");
}

// With one thread, no worker is replaced because the cores are crowded.
TEST(a_failure_that_needs_an_earlier_case_comes_with_it) {
    static const char *const rows[][2] = {{"poisoned-result", "FAILED"},
                                          {"poisoned-crash", "CRASHED"}};
    static const char *const between[] = {"", "2x2:2x3 2x2:2x4 2x2:2x5"};
    for (int i = 0; i < 4; i++) {
        const char *bug = rows[i % 2][0];
        const struct tool_run *run = tool_run(bug,
                                              "--threads=1 --matmul --seed=5 2x2:2x2 "
                                              "--attr-post-ops=relu 2x2:2x7 %s --reset --seed=0 "
                                              "2x2:2x20 --yaml=cases.yaml",
                                              between[i / 2]);
        const int last = tool_case_count(run) - 1;
        assert_int_equal(run->code, 1);
        assert_string_equal(tool_text(run, last, "status"), rows[i % 2][1]);
        assert_contains(tool_text(run, last, "reason"),
                        "alone in a new worker it is PASSED, and it needs the earlier case");
        run = reproduce(bug, run, last);
        assert_int_equal(tool_case_count(run), 2);
        assert_string_equal(tool_text(run, 0, "id"), "--matmul --attr-post-ops=relu 2x2:2x7");
        assert_exactly(tool_number(run, 0, "seed"), 5);
        assert_string_equal(tool_text(run, 1, "id"), "--matmul 2x2:2x20");
        assert_exactly(tool_number(run, 1, "seed"), 0);
        assert_string_equal(tool_text(run, 1, "status"), rows[i % 2][1]);
        assert_string_equal(tool_shell("tail -n 1 cases.yaml")->output,
                            "  - args: \"--matmul 2x2:2x20\"\n");
    }
}

TEST(a_failure_of_its_own_comes_alone) {
    const struct tool_run *run = tool_run("crash", "--matmul 2x2:2x7 2x2:2x20");
    assert_string_equal(tool_text(run, 1, "reason"), "SIGSEGV while executing the primitive");
    assert_lacks(tool_text(run, 1, "repro"), "2x7");
}

TEST(shrink_keeps_the_earlier_case) {
    const struct tool_run *run =
        tool_run("poisoned-result", "shrink --threads=1 --matmul 2x2:2x7 2x2:2x20");
    assert_contains(run->output, "fails only after another");
    assert_string_equal(tool_text(reproduce("poisoned-result", run, 1), 1, "status"), "FAILED");
}

TEST(compare_and_explain_give_the_earlier_case_too) {
    static const char *const commands[] = {"compare", "explain"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const struct tool_run *run =
            tool_run("poisoned-result", "%s --mode=C --threads=1 --matmul 2x2:2x7 2x2:2x3 2x2:2x20",
                     commands[i]);
        int failed = 0;
        while (failed < tool_case_count(run) && !tool_has(run, failed, "check.tensor"))
            failed++;
        assert_contains(tool_text(run, failed, "reason"), "it needs the earlier case");
        assert_string_equal(tool_text(reproduce("poisoned-result", run, failed), 1, "status"),
                            "FAILED");
    }
}

TEST(openmp_grants_every_thread_that_the_library_counts_on) {
    static const struct {
        const char *variables, *option;
        int threads;
    } rows[] = {
        {"OMP_THREAD_LIMIT=1", "", 1},
        {"OMP_THREAD_LIMIT=2 OMP_NUM_THREADS=4", "", 2},
        {"OMP_THREAD_LIMIT=9 OMP_NUM_THREADS=3", "", 3},
        {"OMP_THREAD_LIMIT=1", "--threads=3", 3},
        {"OMP_THREAD_LIMIT_ALL=1 OMP_DYNAMIC_ALL=true", "--threads=3", 3},
        {"OMP_MAX_ACTIVE_LEVELS=0 OMP_MAX_ACTIVE_LEVELS_ALL=0", "--threads=3", 3},
        {"OMP_DYNAMIC=true OMP_NUM_THREADS=5 taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')", "",
         5},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char option[32];
        const struct tool_run *run =
            tool_shell("%s \"$DNNPROBE\" %s --matmul 256x64:64x256 --json=result.json",
                       rows[i].variables, rows[i].option);
        text_format(option, sizeof option, "--threads=%d ", rows[i].threads);
        assert_string_equal(tool_text(run, 0, "status"), "PASSED");
        assert_exactly(tool_number(run, 0, "threads"), rows[i].threads);
        assert_contains(tool_text(run, 0, "repro"), option);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_from_the_environment_are_spelled_out),
        cmocka_unit_test(only_what_the_library_took_is_spelled_out),
        cmocka_unit_test(threads_that_follow_from_the_affinity_are_spelled_out),
        cmocka_unit_test(a_failure_that_needs_an_earlier_case_comes_with_it),
        cmocka_unit_test(a_failure_of_its_own_comes_alone),
        cmocka_unit_test(shrink_keeps_the_earlier_case),
        cmocka_unit_test(compare_and_explain_give_the_earlier_case_too),
        cmocka_unit_test(openmp_grants_every_thread_that_the_library_counts_on),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
