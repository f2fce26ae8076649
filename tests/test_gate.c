// What makes a run fail: expectations, --fail-on and the baseline.
#include "support/testing.h"

#include "support/tool.h"

#define WRONG "dt: u8:s8:s8, attr-scales: {dst: 4}"

static const struct tool_run *run_case(const char *bug, const char *keys, const char *options) {
    char yaml[512];
    text_format(
        yaml, sizeof yaml,
        "defaults: {op: matmul, problems: 16x64:64x32, fix-times-per-prb: 3}\ncases: [{%s}]", keys);
    tool_write_text("a.yaml", yaml);
    return tool_run(bug, "run a.yaml %s", options);
}

TEST(expectations_and_fail_on_decide_the_gate) {
    static const char bug[] = "saturated-before-dst-scale";
    static const struct {
        const char *bug, *keys, *options, *gate, *output;
    } rows[] = {
        {NULL,
         "expect: {status: [skipped, Passed], kernel: [none, ':'], min-gflops: 1e-9, min-gbps: "
         "1e-9}",
         "", "ok", "PASSED"},
        {NULL, "expect: {status: skipped}", "", "failed", "expected SKIPPED, got PASSED"},
        {NULL, "expect: {status: failed}", "", "failed", "expected FAILED, got PASSED"},
        {NULL, "expect: {status: skipped, since: 3.0}", "", "failed", "expected SKIPPED"},
        {NULL, "expect: {status: skipped, since: 3.100}", "", "ok", "PASSED"},
        {bug, WRONG ", expect: {status: failed, since: 3.100}", "", "failed", "FAILED"},
        {NULL, "expect: {kernel: none}", "", "failed",
         "expected a kernel with 'none' in its name, got "},
        {NULL, "impl: ref, expect: {kernel-not: [none, ref]}", "", "failed",
         "expected no 'ref' kernel, got ref"},
        {NULL, "impl: none, expect: {kernel: ref}", "", "failed", "got none"},
        {NULL, "expect: {min-gflops: 1e9}", "", "failed", "expected at least 1e+09 GFLOP/s, got "},
        {NULL, "expect: {min-gbps: 1e9}", "", "failed", "GB/s, got "},
        {NULL, "mode: C, expect: {min-gbps: 1}", "", "failed", "not timed"},
        {NULL, "mode: P, expect: {status: passed}", "", "failed", "expected PASSED, got EXECUTED"},
        {NULL, "expect: {min-gbps: 1e9}", "--mode=C", "ok", "PASSED"},
        {NULL, "expect: {status: passed}", "--mode=P", "ok", "unchecked"},
        {NULL, "expect: {diagnosis: wrapped}", "", "failed",
         "expected the diagnosis wrapped, got none"},

        {bug, WRONG, "", "failed", "reproduce: dnnprobe "},
        {bug, WRONG ", expect: {kernel-not: none}", "", "failed", "FAILED"},
        {bug, WRONG ", expect: {status: failed}", "", "known-bug", "Known bugs: 1."},
        {bug, WRONG ", expect: {diagnosis: saturated-before-dst-scale}", "", "known-bug",
         "known bug"},
        {bug, WRONG ", expect: {status: passed, known-bug: 'see #12'}", "", "known-bug",
         "known bug: see #12"},
        {bug, WRONG ", expect: {known-bug: it wraps, diagnosis: wrapped}", "", "failed",
         "got saturated-before-dst-scale"},
        {"crash", "expect: {known-bug: it wraps, status: failed}", "", "failed",
         "expected FAILED, got CRASHED"},
        {NULL, "expect: {known-bug: it wraps, status: failed}", "", "fixed",
         "marked as a known bug, but passes"},
        {NULL, "expect: {known-bug: it wraps}", "--fail-on=fixed", "failed", "--fail-on=fixed"},
        {NULL, "impl: ref, expect: {known-bug: no fast kernel, kernel-not: ref}", "", "known-bug",
         "no fast kernel"},

        {"crash", "expect: {known-bug: slow, min-gflops: 1e9}", "", "failed", "CRASHED"},
        {bug, WRONG ", expect: {known-bug: slow, kernel: none, status: passed}", "", "failed",
         "got FAILED"},
        {NULL, "expect: {known-bug: slow, min-gflops: 1e9}", "--mode=C --fail-on=fixed", "ok",
         "PASSED"},
        {NULL, "expect: {known-bug: slow, min-gflops: 1e-9}", "", "fixed", "known bug: slow"},
        {NULL, "impl: ref, expect: {kernel-not: 'none, REF'}", "", "failed",
         "expected no 'REF' kernel"},
        {NULL, "mode: L, expect: {status: passed}", "", "failed", "expected PASSED, got LISTED"},
        {NULL, "impl: none", "--fail-on=skipped --fail-on=ref", "failed", "--fail-on=skipped"},
        {NULL, "impl: none", "--fail-on=ref,mistrusted", "ok", "SKIPPED"},
        {NULL, "impl: none", "--fail-on=skipped", "failed", "--fail-on=skipped makes this fatal"},
        {NULL, "impl: none, expect: {status: skipped}", "--fail-on=skipped", "ok", "SKIPPED"},
        {NULL, "attr-post-ops: linear:0:0", "--fail-on=mistrusted", "failed",
         "--fail-on=mistrusted"},
        {NULL, "impl: ref", "--fail-on=ref", "failed", "--fail-on=ref"},
        {NULL, "impl: ref, fail-on: [skipped, ref]", "", "failed", "--fail-on=ref"},
        {NULL, "impl: ref, fail-on: ref", "--fail-on=", "ok", "PASSED"},
        {NULL, "impl: ref, expect: {kernel: ref}", "--fail-on=ref", "ok", "PASSED"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_case(rows[i].bug, rows[i].keys, rows[i].options);
        if (strcmp(tool_text(run, 0, "gate"), rows[i].gate) != 0)
            fail_msg("{%s} %s:\n%s", rows[i].keys, rows[i].options, run->output);
        assert_contains(run->output, rows[i].output);
        assert_int_equal(run->code, strcmp(rows[i].gate, "failed") == 0);
    }
}

TEST(fail_on_applies_to_stored_results_too) {
    tool_shell("\"$DNNPROBE\" --matmul --impl=ref 2x3:3x4 --json=old.json");
    assert_int_equal(tool_run(NULL, "report old.json --fail-on=skipped")->code, 0);
    assert_int_equal(tool_run(NULL, "report old.json --fail-on=ref")->code, 1);
}

TEST(a_baseline_lists_what_has_changed) {
    tool_write_text(
        "old.json",
        "{\"schema\": 1, \"machine\": {\"cpu\": \"Other\", \"threads\": 77}, \"cases\": ["
        "{\"id\": \"--matmul 2x3:3x4\", \"status\": \"PASSED\", \"kernel\": \"old:kernel\"},"
        "{\"id\": \"--matmul 2x3:3x13\", \"status\": \"PASSED\"},"
        "{\"id\": \"--matmul 2x3:3x14\", \"status\": \"CRASHED\"},"
        "{\"id\": \"--matmul 2x3:3x5\", \"status\": \"FAILED\"},"
        "{\"id\": \"--matmul --impl=none 2x3:3x4\", \"status\": \"PASSED\"},"
        "{\"id\": \"--matmul 9x9:9x9\", \"status\": \"PASSED\"}]}");
    const struct tool_run *run =
        tool_run("crash", "run --mode=C --baseline=old.json --matmul 2x3:3x4 2x3:3x13 2x3:3x14 "
                          "2x3:3x5 2x3:3x6 --impl=none 2x3:3x4");
    assert_int_equal(run->code, 1);
    assert_contains(run->output,
                    "New failures (1):\n  --matmul 2x3:3x13\n    was PASSED, is CRASHED");
    assert_contains(run->output, "New skips (1):\n  --matmul --impl=none 2x3:3x4\n");
    assert_contains(run->output, "Changed kernels (1):\n  --matmul 2x3:3x4\n    old:kernel to ");
    assert_contains(run->output, "No longer failing (1):\n  --matmul 2x3:3x5\n");
    assert_contains(run->output, "Missing from the baseline (1):\n  --matmul 2x3:3x6\n");
    assert_contains(run->output, "Missing from this run (1):\n  --matmul 9x9:9x9\n");
    assert_contains(run->output, "CPU was Other in the baseline");
    assert_contains(run->output, "number of threads was 77 in the baseline");
}

static void write_timed(const char *path, double low_ms, double median_ms, double high_ms) {
    char json[512];
    text_format(
        json, sizeof json,
        "{\"schema\": 1, \"cases\": [{\"id\": \"--matmul 2x3:3x4\", \"status\": \"PASSED\", "
        "\"time\": {\"low_ms\": %g, \"median_ms\": %g, \"high_ms\": %g}}]}",
        low_ms, median_ms, high_ms);
    tool_write_text(path, json);
}

TEST(a_slowdown_must_pass_the_threshold_beyond_both_intervals) {
    static const struct {
        double low_ms, median_ms, high_ms;
        const char *options, *verdict;
    } rows[] = {
        {104, 105, 106, "", "same"},
        {110, 111, 112, "", "unclear"},
        {110, 130, 140, "", "unclear"},
        {113, 115, 117, "", "slower"},
        {113, 115, 117, "--threshold=20", "same"},
        {104, 105, 106, "--threshold=1%", "slower"},
        {79, 80, 81, "", "faster"},
    };
    write_timed("old.json", 98, 100, 102);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        write_timed("new.json", rows[i].low_ms, rows[i].median_ms, rows[i].high_ms);
        const struct tool_run *run =
            tool_run(NULL, "report new.json --baseline=old.json %s", rows[i].options);
        assert_string_equal(tool_text(run, 0, "versus.verdict"), rows[i].verdict);
        assert_near(tool_number(run, 0, "versus.ratio"), rows[i].median_ms / 100, 1e-9);
        // A stored result cannot be measured again, so it is only listed.
        assert_int_equal(strstr(run->output, "not measured again") != NULL,
                         strcmp(rows[i].verdict, "slower") == 0);
        assert_int_equal(run->code, 0);
    }
}

// The wrapper sleeps, so these hold on a machine of any speed.
TEST(a_slowdown_that_holds_exits_3_unless_something_is_wrong) {
    write_timed("old.json", 1e-4, 1e-4, 1e-4);
    const struct tool_run *run = tool_run(
        "stall", "run --baseline=old.json --fix-times-per-prb=2 --matmul 2x3:3x4 --junit=r.xml");
    assert_int_equal(run->code, 3);
    assert_string_equal(tool_text(run, 0, "gate"), "slower");
    assert_contains(tool_text(run, 0, "gate_reason"), "in the best of ");
    assert_contains(run->output, "Slower (1):");
    json_dump_file(run->json, "slow.json", 0);
    assert_int_equal(tool_run(NULL, "report slow.json --baseline=old.json")->code, 3);
    assert_contains(tool_shell("cat r.xml")->output, "<failure message=\"SLOWER: ");
    run = tool_run("stall", "--mode=P --baseline=old.json --fix-times-per-prb=2 --fail-on=skipped "
                            "--matmul 2x3:3x4 --impl=none 2x3:3x4");
    assert_int_equal(run->code, 1);
}

TEST(a_slowdown_that_passes_is_cleared) {
    write_timed("old.json", 800, 800, 800);
    const struct tool_run *run =
        tool_run("stall-in-first-process",
                 "run --mode=P --baseline=old.json --fix-times-per-prb=1 --matmul 2x3:3x4");
    assert_contains(run->output, "will be measured again");
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "gate"), "ok");
}

TEST(a_crash_while_measuring_again_fails_the_run) {
    write_timed("old.json", 1e-6, 1e-6, 1e-6);
    tool_shell("rm -f stalled");
    const struct tool_run *run =
        tool_run("crash-in-later-processes",
                 "run --mode=P --baseline=old.json --fix-times-per-prb=1 --matmul 2x3:3x4");
    assert_int_equal(run->code, 1);
    assert_string_equal(tool_text(run, 0, "status"), "CRASHED");
    assert_contains(run->output, "New failures (1)");
}

TEST(an_untimed_run_is_warned_and_a_baseline_is_never_overwritten) {
    write_timed("old.json", 1, 1, 1);
    assert_contains(tool_run(NULL, "--baseline=old.json --matmul 2x3:3x4")->output,
                    "timed in the baseline but not now");
    assert_int_equal(
        tool_shell("\"$DNNPROBE\" --baseline=old.json --json=old.json --reorder 4")->code, 2);
}

TEST(a_baseline_that_cannot_be_compared_is_refused_before_the_run) {
    static const char *const rows[][3] = {
        {"--mode=P --matmul 2x3:3x5", "", "no case of this run is in the baseline"},
        {"--mode=L --matmul 2x3:3x4", "", "has no times"},
        {"--mode=C --matmul 2x3:3x4", "", "has no times"},
        {"--mode=L --matmul 2x3:3x4", "--mode=C", "only listed or skipped"},
        {"--global-impl=none --matmul 2x3:3x4", "", "no case of this run is in the baseline"},
        {"--start=1 --matmul 2x3:3x4 2x3:3x5", "", "only listed or skipped"},
        {"--matmul 2x3:3x4", "--mode=L", "this run only lists"},
        {"--mode=P --matmul 2x3:3x5", "--shard=2/2", "no case of this run is in the baseline"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tool_shell("\"$DNNPROBE\" --fix-times-per-prb=1 --json=old.json %s", rows[i][0]);
        const struct tool_run *run =
            tool_run(NULL, "run --baseline=old.json --matmul 2x3:3x4 %s", rows[i][1]);
        assert_contains(run->output, rows[i][2]);
        assert_int_equal(run->code, 2);
        assert_null(run->json);
    }
    write_timed("new.json", 1, 1, 1);
    assert_int_equal(tool_run(NULL, "report new.json --baseline=old.json")->code, 2);
}

TEST(a_run_that_turns_out_to_compare_nothing_fails_in_every_report) {
    write_timed("old.json", 1, 1, 1);
    const struct tool_run *run =
        tool_run(NULL, "run --baseline=old.json --start=1 --matmul 2x3:3x4 "
                       "2x3:3x5 --junit=r.xml --markdown=r.md --html=r.html --csv=r.csv");
    assert_int_equal(run->code, 1);
    assert_contains(run->output, "no case that ran in the baseline ran now");
    json_dump_file(run->json, "new.json", 0);
    assert_int_equal(tool_run(NULL, "report new.json")->code, 1);
    assert_string_equal(tool_shell("grep -l 'nothing was compared' r.* | xargs")->output,
                        "r.csv r.html r.md r.xml\n");
    assert_contains(tool_shell("cat r.xml")->output, "tests=\"3\" failures=\"1\"");
    assert_contains(tool_shell("cat r.md")->output, "## dnnprobe: failed");
}

TEST(shards_are_judged_as_a_whole) {
    static const char shards[] =
        "for i in 1 2; do \"$DNNPROBE\" --baseline=old.json --shard=$i/2 "
        "--json=$i.json %s --matmul 2x3:3x4 2x3:3x5 --repeats-per-prb=2 >/dev/null; echo $?; "
        "done; \"$DNNPROBE\" report 1.json 2.json >/dev/null; echo $?";
    write_timed("old.json", 1, 1, 1);
    assert_string_equal(tool_shell(shards, "")->output, "0\n0\n0\n");
    assert_string_equal(tool_shell(shards, "--start=1")->output, "0\n0\n1\n");
}

TEST(a_case_that_the_library_no_longer_takes_fails_on_the_same_isa) {
    static const char cases[] = "--matmul 2x3:3x4 --dt=f64 2x3:3x4";
    static const struct {
        const char *edit;
        int code;
    } rows[] = {{"s/SKIPPED\",/PASSED\",/", 1},
                {"s/SKIPPED\",/EXECUTED\",/", 1},
                {"s/SKIPPED\",/PASSED\",/; s/\"isa\": \"/&other_/", 0},
                {"s/SKIPPED\",/FAILED\",/", 0},
                {"", 0}};
    tool_shell("\"$DNNPROBE\" --json=skipped.json %s", cases);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tool_shell("sed '%s' skipped.json >old.json", rows[i].edit);
        const struct tool_run *run = tool_run(NULL, "--baseline=old.json %s", cases);
        assert_int_equal(run->code, rows[i].code);
        assert_int_equal(strstr(run->output, "and now refuses it") != NULL, rows[i].code);
        json_dump_file(run->json, "new.json", 0);
        assert_int_equal(tool_run(NULL, "report new.json --baseline=skipped.json")->code, 0);
    }
}

TEST(settings_that_change_a_time_are_warned_of_in_every_report) {
    static const char *const rows[][3] = {
        {"", "--cold-cache=all", "is --mode=CP --cold-cache=all"},
        {"", "--mode=P", "is --mode=P "},
        {"", "--library-memory=true", "--library-memory=true now"},
        {"", "--threads=2", "threads was 1 in the baseline and is 2"},
        {"OMP_WAIT_POLICY=active", "", "is OMP_WAIT_POLICY=active now"},
    };
    static const char command[] =
        "unset OMP_WAIT_POLICY; %s \"$DNNPROBE\" run --threads=1 --threshold=1000000 "
        "--fix-times-per-prb=1 --matmul 64x64:64x64 %s %s";
    tool_shell(command, "", "", "--json=old.json");
    // A baseline without `settings` has them in its reproducers.
    tool_shell("sed 's/\"settings\"/\"other\"/' old.json >older.json");
    assert_lacks(tool_shell(command, "", "", "--baseline=older.json")->output, "warning");
    for (int i = 0; i < 2 * COUNT_OF(rows); i++) {
        const char *const *row = rows[i / 2];
        char options[160];
        text_format(options, sizeof options,
                    "--baseline=%s --junit=r.xml --markdown=r.md "
                    "--html=r.html --csv=r.csv --json=r.json",
                    i % 2 ? "older.json" : "old.json");
        assert_contains(tool_shell(command, row[0], row[1], options)->output, row[2]);
        assert_string_equal(tool_shell("grep -lFe '%s' r.* | xargs", row[2])->output,
                            "r.csv r.html r.json r.md r.xml\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expectations_and_fail_on_decide_the_gate),
        cmocka_unit_test(fail_on_applies_to_stored_results_too),
        cmocka_unit_test(a_baseline_lists_what_has_changed),
        cmocka_unit_test(a_slowdown_must_pass_the_threshold_beyond_both_intervals),
        cmocka_unit_test(a_slowdown_that_holds_exits_3_unless_something_is_wrong),
        cmocka_unit_test(a_slowdown_that_passes_is_cleared),
        cmocka_unit_test(a_crash_while_measuring_again_fails_the_run),
        cmocka_unit_test(an_untimed_run_is_warned_and_a_baseline_is_never_overwritten),
        cmocka_unit_test(a_baseline_that_cannot_be_compared_is_refused_before_the_run),
        cmocka_unit_test(a_run_that_turns_out_to_compare_nothing_fails_in_every_report),
        cmocka_unit_test(shards_are_judged_as_a_whole),
        cmocka_unit_test(a_case_that_the_library_no_longer_takes_fails_on_the_same_isa),
        cmocka_unit_test(settings_that_change_a_time_are_warned_of_in_every_report),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
