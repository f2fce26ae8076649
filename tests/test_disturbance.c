// Timing on a busy machine. The wrapper writes the scheduler's statistics, into the folder that
// stands for /proc.
#include "support/testing.h"

#include <sched.h>

#include "support/tool.h"

#define CASE " --threads=1 --max-ms-per-prb=30 --matmul 2x3:3x4 "

static bool is_disturbed(const struct tool_run *run, size_t index) {
    const json_t *entry = json_array_get(json_object_get(run->json, "cases"), index);
    const json_t *flag = json_object_get(json_object_get(entry, "time"), "disturbed");
    assert_true(json_is_boolean(flag));
    return json_is_true(flag);
}

static int start_quiet(void **state) {
    (void)state;
    return tool_shell("rm -rf proc stalled r.*; mkdir -p proc/self/task/1")->code;
}

static void write_baseline(double median_ms, const char *disturbed) {
    char json[256];
    text_format(json, sizeof json,
                "{\"schema\": 1, \"cases\": [{\"id\": \"--matmul 2x3:3x4\", \"status\": "
                "\"PASSED\", \"time\": {\"median_ms\": %g, \"disturbed\": %s}}]}",
                median_ms, disturbed);
    tool_write_text("old.json", json);
}

TEST(a_disturbed_time_is_marked_in_every_report_and_explained_once) {
    static const char *const rows[][2] = {
        {"busy", "run"},      {"stolen", "run"},
        {"busy", "--mode=P"}, {"busy", "run --fix-times-per-prb=4"},
        {"busy", "--mode=F"}, {"busy", "run --cold-cache=all"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        start_quiet(NULL);
        // A hypervisor's theft is read for the cores that the process may use.
        const struct tool_run *run = tool_shell(
            "DNNPROBE_TEST_BUG=%s taskset -c %d \"$DNNPROBE\" %s --lib=\"$WRAPPER\"" CASE
            "2x3:3x5 --json=result.json --junit=r.xml --markdown=r.md --html=r.html --csv=r.csv",
            rows[i][0], sched_getcpu(), rows[i][1]);
        const char *warning = strstr(run->output, "warning: other work took the cores while 2");
        assert_int_equal(run->code, 0);
        assert_true(is_disturbed(run, 0) && is_disturbed(run, 1));
        assert_true(warning && strstr(run->output, "[busy]") < warning);
        assert_lacks(warning + 1, "warning");
        assert_lacks(run->output, "±");
        assert_string_equal(tool_shell("grep -l 'other work took' r.* | xargs")->output,
                            "r.csv r.html r.md r.xml\n");
    }
}

TEST(a_slow_kernel_that_keeps_its_core_is_not_marked) {
    tool_write_text("proc/self/task/1/schedstat", "5000000 900000000 7\n");
    const struct tool_run *run = tool_run("stall", "run --fail-on=unclear" CASE);
    assert_false(is_disturbed(run, 0));
    assert_lacks(run->output, "busy");
    assert_int_equal(run->code, 0);
}

// The first eight calls take 100 ms each, and the later ones microseconds.
TEST(clean_samples_are_used_where_there_are_enough) {
    const struct tool_run *run =
        tool_run("busy-at-first", "run --mode=P" CASE "--max-ms-per-prb=1300");
    assert_false(is_disturbed(run, 0));
    assert_true(tool_number(run, 0, "time.samples") >= 10);
    assert_true(tool_number(run, 0, "time.mean_ms") * tool_number(run, 0, "time.samples") < 700);
}

TEST(the_gate_cannot_tell_on_a_busy_machine) {
    static const char *const bugs[] = {"busy", "busy-in-later-processes"};
    write_baseline(1e-6, "false");
    for (int i = 0; i < COUNT_OF(bugs); i++) {
        start_quiet(NULL);
        const struct tool_run *run =
            tool_run(bugs[i], "run --baseline=old.json --markdown=r.md" CASE);
        assert_int_equal(run->code, 0);
        assert_string_equal(tool_text(run, 0, "versus.verdict"), "unclear");
        assert_contains(run->output, "Cannot tell, since the machine was busy (1)");
        json_dump_file(run->json, "new.json", 0);
        assert_contains(tool_shell("cat r.md")->output, "## dnnprobe: unclear");
        assert_int_equal(tool_run(NULL, "report new.json --fail-on=unclear")->code, 1);
    }
    assert_int_equal(tool_run("busy", "run --baseline=old.json --fail-on=unclear" CASE)->code, 1);
}

TEST(the_gate_cannot_tell_against_a_disturbed_baseline) {
    static const double medians_ms[] = {1e-6, 1e6};
    for (int i = 0; i < COUNT_OF(medians_ms); i++) {
        write_baseline(medians_ms[i], "true");
        const struct tool_run *run = tool_run(NULL, "run --baseline=old.json" CASE);
        assert_int_equal(run->code, 0);
        assert_string_equal(tool_text(run, 0, "versus.verdict"), "unclear");
        assert_contains(run->output, "with a disturbed baseline");
        assert_int_equal(tool_run(NULL, "run --baseline=old.json --fail-on=unclear" CASE)->code, 1);
    }
}

// Results that have been measured again, so that `report` may call them slower.
static void write_results(const char *path, const char *cpu, int threads, double median_ms,
                          double contention) {
    char json[512];
    text_format(json, sizeof json,
                "{\"schema\": 1, \"machine\": {\"cpu\": \"%s\"}, \"cases\": [{\"id\": \"--matmul "
                "2x3:3x4\", \"status\": \"PASSED\", \"threads\": %d, \"time\": {\"median_ms\": %g, "
                "\"contention\": %g}, \"baseline\": {\"medians_ms\": [%g]}}]}",
                cpu, threads, median_ms, contention, median_ms);
    tool_write_text(path, json);
}

// The baseline takes 10 ms, at a contention of 1.
TEST(the_gate_cannot_tell_what_busy_hyperthreads_may_explain_or_hide) {
    static const struct {
        const char *cpu;
        double median_ms, contention;
        int threads, code;
        const char *verdict;
    } rows[] = {
        {"a", 15, 1.1, 2, 3, "slower"},  {"a", 15, 1.7, 2, 0, "unclear"},
        {"a", 30, 1.7, 2, 3, "slower"},  {"a", 10, 1.7, 2, 0, "same"},
        {"a", 10, 0.6, 2, 0, "unclear"}, {"a", 7, 0.6, 2, 0, "unclear"},
        {"a", 4, 0.6, 2, 0, "faster"},   {"a", 15, 0.6, 2, 3, "slower"},
        {"b", 15, 1.7, 2, 3, "slower"},  {"a", 15, 1.7, 4, 3, "slower"},
        {"a", 15, 0, 2, 3, "slower"},    {"a", 10, 0, 2, 0, "same"},
    };
    write_results("old.json", "a", 2, 10, 1);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        write_results("new.json", rows[i].cpu, rows[i].threads, rows[i].median_ms,
                      rows[i].contention);
        const struct tool_run *run = tool_run(NULL, "report new.json --baseline=old.json");
        const bool is_unclear = strcmp(rows[i].verdict, "unclear") == 0;
        assert_string_equal(tool_text(run, 0, "versus.verdict"), rows[i].verdict);
        assert_int_equal(run->code, rows[i].code);
        assert_int_equal(strstr(run->output, "Cannot tell, since the machine") != NULL, is_unclear);
        run = tool_run(NULL, "report new.json --baseline=old.json --fail-on=unclear");
        assert_int_equal(run->code, is_unclear ? 1 : rows[i].code);
    }
}

TEST(a_clean_measurement_replaces_a_disturbed_one) {
    write_baseline(1e6, "false");
    const struct tool_run *run =
        tool_run("busy-in-first-process", "run --baseline=old.json --fail-on=unclear" CASE);
    assert_int_equal(run->code, 0);
    assert_false(is_disturbed(run, 0));
    assert_string_equal(tool_text(run, 0, "versus.verdict"), "faster");
}

TEST(a_least_throughput_is_not_judged_by_a_disturbed_time) {
    tool_write_text("a.yaml", "cases: [{op: matmul, problems: 2x3:3x4, threads: 1, "
                              "max-ms-per-prb: 30, expect: {min-gflops: 1e9}}]");
    const struct tool_run *run = tool_run("busy", "run a.yaml");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "cannot tell: the throughput is below");
    assert_int_equal(tool_run("busy", "run a.yaml --fail-on=unclear")->code, 1);
}

TEST(compare_gives_no_verdict_on_a_busy_machine) {
    static const char *const rows[] = {"--lib= --lib=\"$WRAPPER\"", "--lib=\"$WRAPPER\" --lib=",
                                       "--lib= --lib=\"$WRAPPER\" --fail-on=unclear"};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell(
            "DNNPROBE_TEST_BUG=busy \"$DNNPROBE\" compare %s" CASE "--json=result.json", rows[i]);
        assert_int_equal(run->code, i == 2);
        assert_string_equal(tool_text(run, 1, "versus.verdict"), "unclear");
        assert_contains(run->output, "cannot tell: the machine was too busy");
    }
    const struct tool_run *run = tool_run("busy", "compare" CASE);
    assert_string_equal(tool_text(run, 0, "fastest.verdict"), "unclear");
}

TEST(explain_claims_no_speed_up_on_a_busy_machine) {
    const struct tool_run *run = tool_run(
        "busy",
        "explain --threads=1 --max-ms-per-prb=20 --matmul --bia-dt=f32 --bia_mask=3 4x3:3x4");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "cannot tell: the machine was too busy");
    assert_contains(run->output, "with no time that can be trusted");
    assert_lacks(run->output, "times as fast");
    assert_lacks(run->output, "Nothing helps");
}

#define FROM_QUIET(test) cmocka_unit_test_setup(test, start_quiet)

int main(void) {
    const struct CMUnitTest tests[] = {
        FROM_QUIET(a_disturbed_time_is_marked_in_every_report_and_explained_once),
        FROM_QUIET(a_slow_kernel_that_keeps_its_core_is_not_marked),
        FROM_QUIET(clean_samples_are_used_where_there_are_enough),
        FROM_QUIET(the_gate_cannot_tell_on_a_busy_machine),
        FROM_QUIET(the_gate_cannot_tell_against_a_disturbed_baseline),
        FROM_QUIET(the_gate_cannot_tell_what_busy_hyperthreads_may_explain_or_hide),
        FROM_QUIET(a_clean_measurement_replaces_a_disturbed_one),
        FROM_QUIET(a_least_throughput_is_not_judged_by_a_disturbed_time),
        FROM_QUIET(compare_gives_no_verdict_on_a_busy_machine),
        FROM_QUIET(explain_claims_no_speed_up_on_a_busy_machine),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
