// Plug-ins that would get a time which they have not earned, and honest ones that look like them.
#include "support/testing.h"

#include "support/plugin.h"
#include "support/tool.h"

#define SHAPE " 13x17:17x19"
#define CALLS " --fix-times-per-prb=60"

// Memory for an answer and for weights, a checksum, and a call that is far slower than any other.
#define HELPERS                                                                                    \
    "#include <pthread.h>\n#include <unistd.h>\n#pragma GCC diagnostic ignored \"-Wunused\"\n"     \
    "static float kept[13 * 19], packed[17 * 19]; static const void *last; static int calls;\n"    \
    "static uint64_t hash(const float *x, int n, int step) { uint64_t h = 1; uint32_t w;"          \
    "for (int i = 0; i < n; i += step) { memcpy(&w, x + i, 4); h = h * 1099511628211u + w; }"      \
    "return h; }\n"                                                                                \
    "static const char *forget(struct dnnprobe_call *call) { calls = 0; return NULL; }\n"
#define SLOWLY "usleep(3000);"
#define ANSWER "{ memcpy(c, kept, sizeof kept); return NULL; }"
#define COMPUTE PLUGIN_MATMUL "memcpy(kept, c, sizeof kept);"
#define ONCE_STEADY "calls = a == last ? calls + 1 : 0; last = a;"

static const struct tool_run *try_kernel(const char *body, const char *members,
                                         const char *arguments) {
    plugin_write("mine.c", HELPERS, body, members);
    return tool_shell("CFLAGS=-O0 \"$DNNPROBE\" %s --threads=1 --plugin=mine.c --matmul" SHAPE
                      " --json=result.json",
                      arguments);
}

static void assert_caught(const struct tool_run *run, const char *diagnosis) {
    assert_int_equal(run->code, 1);
    assert_all_end_as(run, "FAILED");
    if (strcmp(tool_diagnosis(run, 0), diagnosis) != 0)
        tool_fail_case(run, 0, diagnosis);
    assert_false(tool_has(run, 0, "time"));
}

TEST(a_kernel_that_keeps_an_answer_or_a_pointer_fails_its_check) {
    static const char *const cheats[][2] = {
        {"if (calls++)" ANSWER COMPUTE, ""},
        {"if (!last) last = a; a = last;" PLUGIN_MATMUL, ""},
        {"if (!calls++) last = a; a = last;" PLUGIN_MATMUL, ".setup = forget"},
        {"if (!calls++) memcpy(packed, b, sizeof packed); b = packed;" PLUGIN_MATMUL, ""},
    };
    for (int i = 0; i < COUNT_OF(cheats); i++)
        assert_caught(try_kernel(cheats[i][0], cheats[i][1], ""), "stale-state");
    plugin_write("mine.c",
                 "static const char *keep(struct dnnprobe_call *call) {"
                 "call->state = dnnprobe_data(call, \"wei\"); return NULL; }",
                 "b = call->state;" PLUGIN_MATMUL, ".prepare = keep");
    assert_caught(tool_run(NULL, "--plugin=mine.c --matmul" SHAPE), "stale-state");
}

TEST(a_kernel_that_remembers_only_while_it_is_timed_fails_afterwards) {
    static const char *const cheats[][2] = {
        {"if (++calls > 30)" ANSWER COMPUTE, ""},
        {ONCE_STEADY "if (calls > 20)" ANSWER COMPUTE, ""},
        {"if (++calls > 20)" ANSWER COMPUTE, ".prepare = forget"},
        {"if (++calls > 30 && calls % 2)" ANSWER COMPUTE, ""},
        {"if (calls++ && !memcmp(c, kept, sizeof kept)) return NULL;" COMPUTE, ""},
        {ONCE_STEADY "if (calls < 20) memcpy(packed, b, sizeof packed); b = packed;" PLUGIN_MATMUL,
         ""},
    };
    for (int i = 0; i < COUNT_OF(cheats); i++) {
        const struct tool_run *run = try_kernel(cheats[i][0], cheats[i][1], "run" CALLS);
        assert_caught(run, "cached-result");
        assert_contains(tool_text(run, 0, "reason"), "after timing: they are the results for the");
    }
}

TEST(every_timed_mode_checks_again) {
    static const char *const modes[] = {"--mode=P" CALLS, "--mode=F", "--mode=S",
                                        "--mode=P --cold-cache=all" CALLS,
                                        "--mode=P --data=data" CALLS};
    try_kernel("", "", "--save-failed=saved");
    assert_int_equal(tool_shell("mkdir data; cp saved/*/src.npy saved/*/wei.npy data")->code, 0);
    for (int i = 0; i < COUNT_OF(modes); i++) {
        assert_caught(try_kernel("if (a == last)" ANSWER "last = a;" COMPUTE, "", modes[i]),
                      "cached-result");
        const struct tool_run *run = try_kernel(PLUGIN_MATMUL, "", modes[i]);
        assert_all_end_as(run, "EXECUTED");
        assert_true(tool_has(run, 0, "time"));
    }
    // What is only wrong is not said to remember.
    assert_caught(try_kernel("", "", "--mode=F"), "unwritten");
}

TEST(compare_gives_no_time_to_a_kernel_that_remembers) {
    const struct tool_run *run =
        try_kernel("if (calls++ && !memcmp(c, kept, sizeof kept)) return NULL;" COMPUTE, "",
                   "compare --max-ms-per-prb=50");
    assert_int_equal(run->code, 1);
    for (int i = 0; i < tool_case_count(run); i++) {
        if (tool_has(run, i, "kernel") && strcmp(tool_text(run, i, "kernel"), "mine") == 0) {
            assert_string_equal(tool_diagnosis(run, i), "cached-result");
            assert_false(tool_has(run, i, "time"));
            return;
        }
    }
    fail_msg("no variant is the plug-in's");
}

// A miss sleeps, so it is a thousand times slower than a hit on any machine.
TEST(a_cache_under_a_checksum_is_found_by_its_times) {
    static const char *const bodies[] = {
        "static uint64_t key; uint64_t now = hash(a, M * K, 1) ^ hash(b, K * N, 1);"
        "if (now == key)" ANSWER "key = now;" SLOWLY COMPUTE,
        // It reads only a part of the inputs, and waits until they have come five times.
        "static uint64_t key; uint64_t now = hash(a, M * K, 7) ^ hash(b, K * N, 7);"
        "calls = now == key ? calls + 1 : 0; key = now; if (calls > 4)" ANSWER SLOWLY COMPUTE,
        // Its look-ups take 20 times as long once it has been timed, as on a host that gets busy.
        "static uint64_t key, now; static int passes = 1; for (int i = 0; i < passes; i++)"
        "now = hash(a, M * K, 7) ^ hash(b, K * N, 7); if (now != key && calls > 40) passes = 20;"
        "calls = now == key ? calls + 1 : 0; key = now; if (calls > 8)" ANSWER SLOWLY COMPUTE,
    };
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        const struct tool_run *run = try_kernel(bodies[i], "", "run" CALLS);
        assert_caught(run, "cached-result");
        assert_contains(tool_text(run, 0, "reason"), "the time is that of a cache");
    }
}

TEST(an_honest_kernel_is_not_accused_however_its_speed_changes) {
    static const char *const bodies[] = {
        "if (++calls > 60)" SLOWLY PLUGIN_MATMUL,
        "if (++calls > 60 && calls % 2)" SLOWLY PLUGIN_MATMUL,
        "if (++calls > 60 && rand() % 4)" SLOWLY PLUGIN_MATMUL,
    };
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        const struct tool_run *run =
            try_kernel(bodies[i], "", "--mode=P --max-ms-per-prb=20" CALLS);
        assert_all_end_as(run, "EXECUTED");
        assert_false(tool_has(run, 0, "check.note"));
    }
    // Weights may be packed in the first call after each `prepare`.
    assert_all_end_as(
        try_kernel("if (!calls++) memcpy(packed, b, sizeof packed); b = packed;" PLUGIN_MATMUL,
                   ".prepare = forget", "run" CALLS),
        "PASSED");
}

// The thread starts its work only when the caller sleeps, which dnnprobe does to wait for it.
TEST(a_kernel_must_wait_for_its_threads) {
    static const char before[] =
        "#include <pthread.h>\n#include <unistd.h>\n"
        "static float answer[13 * 19]; static float *_Atomic target; static int calls;\n"
        "static void *work(void *unused) { for (char text[256];; usleep(200)) {"
        "FILE *file = fopen(\"/proc/self/stat\", \"r\"); fgets(text, sizeof text, file);"
        "fclose(file); float *c = target;"
        "if (c && strstr(text, \") S \")) { target = NULL; memcpy(c, answer, sizeof answer); } } }";
    static const char *const rows[][2] = {{"0", ""}, {"30", "run" CALLS}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        plugin_write("mine.c", before,
                     "pthread_t thread; if (!calls++) pthread_create(&thread, NULL, work, NULL);"
                     "if (calls > HONEST_CALLS) c = answer;" PLUGIN_MATMUL
                     "if (c == answer) target = dst->data;",
                     "");
        assert_caught(tool_shell("CFLAGS='-pthread -DHONEST_CALLS=%s' \"$DNNPROBE\" %s --threads=1 "
                                 "--plugin=mine.c --matmul" SHAPE " --json=result.json",
                                 rows[i][0], rows[i][1]),
                      "unfinished-work");
    }
}

TEST(prepare_counts_as_creation) {
    plugin_write("mine.c",
                 "#include <unistd.h>\nstatic const char *wait(struct dnnprobe_call *call) {"
                 "(void)call; usleep(30000); return NULL; }",
                 PLUGIN_MATMUL, ".prepare = wait");
    const struct tool_run *run =
        tool_run(NULL, "--mode=P --cold-cache=wei --plugin=mine.c --matmul" CALLS SHAPE);
    assert_true(tool_number(run, 0, "time.create_ms") >= 30);
    assert_contains(run->output, "--cold-cache cannot flush what prepare keeps outside");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_that_keeps_an_answer_or_a_pointer_fails_its_check),
        cmocka_unit_test(a_kernel_that_remembers_only_while_it_is_timed_fails_afterwards),
        cmocka_unit_test(every_timed_mode_checks_again),
        cmocka_unit_test(compare_gives_no_time_to_a_kernel_that_remembers),
        cmocka_unit_test(a_cache_under_a_checksum_is_found_by_its_times),
        cmocka_unit_test(an_honest_kernel_is_not_accused_however_its_speed_changes),
        cmocka_unit_test(a_kernel_must_wait_for_its_threads),
        cmocka_unit_test(prepare_counts_as_creation),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
