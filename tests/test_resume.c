// --resume, and the journal that outlives a kill.
#include "support/testing.h"

#include "support/tool.h"

// With a repeat, a skip and an unmet expectation before the case that the wrapper hangs in.
static const char suite[] = "defaults: {op: matmul, mode: C}\n"
                            "cases:\n"
                            "- {seed: [1, 2], problems: 2x3:3x4}\n"
                            "- {impl: none, problems: 2x3:3x4}\n"
                            "- {expect: {kernel: none}, problems: 2x3:3x5}\n"
                            "- {problems: [2x2:2x20, 3x3:3x3]}\n";

#define RUN "\"$DNNPROBE\" run a.yaml -v1 --lib=\"$WRAPPER\" "

// Sends the signal to a run that hangs in its fifth case.
static void stop_run(const char *signal, const char *arguments) {
    tool_write_text("a.yaml", suite);
    tool_shell(": >log; DNNPROBE_TEST_BUG=hang " RUN "%s >log 2>&1 & tool=$!\n"
               "until grep -q -e hanging -e 'cases in' -e cannot log; do sleep 0.05; done\n"
               "kill -%s $tool; wait $tool",
               arguments, signal);
}

static void kill_first_run(void) {
    tool_shell("rm -f p.json*");
    stop_run("KILL", "--json=p.json");
}

static const struct tool_run *resume(const char *arguments) {
    return tool_shell(RUN "--resume=p.json --json=p.json %s; code=$?; cp p.json result.json; "
                          "exit $code",
                      arguments);
}

static int count_runs(const struct tool_run *run) {
    int count = 0;
    for (const char *at = run->output; (at = strstr(at, "run: --matmul")); at++)
        count++;
    return count;
}

static char *verdicts(const struct tool_run *run) {
    struct text text = {0};
    for (int i = 0; i < tool_case_count(run); i++)
        text_printf(&text, "%g %s %s %s %s\n", tool_number(run, i, "index"),
                    tool_text(run, i, "id"), tool_text(run, i, "status"), tool_text(run, i, "gate"),
                    tool_has(run, i, "gate_reason") ? tool_text(run, i, "gate_reason") : "");
    return text.data;
}

static void assert_like_whole_run(const struct tool_run *resumed, int runs, const char *arguments) {
    assert_int_equal(count_runs(resumed), runs);
    assert_non_null(resumed->json);
    assert_null(json_object_get(resumed->json, "partial"));
    const int code = resumed->code;
    char *got = verdicts(resumed);
    const struct tool_run *whole = tool_shell(RUN "--json=result.json %s", arguments);
    char *expected = verdicts(whole);
    assert_string_equal(got, expected);
    assert_int_equal(code, whole->code);
    free(got);
    free(expected);
}

TEST(a_killed_run_goes_on_from_its_journal) {
    kill_first_run();
    assert_string_equal(tool_shell("ls p.json*; wc -l <p.json.journal")->output,
                        "p.json.journal\n5\n");
    const struct tool_run *run = resume("");
    assert_int_equal(run->code, 1);
    assert_contains(run->output, "resuming from p.json.journal, which has 4 of the 6 cases");
    assert_contains(run->output, "UNMET before the run was resumed: --matmul 2x3:3x5");
    assert_contains(run->output, "6 cases in");
    assert_contains(run->output, "--resume kept 4 of them");
    assert_int_equal(json_integer_value(json_object_get(run->json, "resumed")), 4);
    assert_like_whole_run(run, 2, "");
    assert_string_equal(tool_shell("ls p.json*")->output, "p.json\n");
    assert_like_whole_run(resume(""), 0, "");
}

TEST(an_interrupted_run_goes_on_from_its_report) {
    stop_run("TERM", "--json=p.json");
    assert_string_equal(tool_shell("ls p.json*; cp p.json copy.json")->output, "p.json\n");
    assert_like_whole_run(tool_shell(RUN "--resume=p.json --json=result.json"), 2, "");
    assert_int_equal(tool_shell("cmp p.json copy.json")->code, 0);
    assert_contains(tool_shell("\"$DNNPROBE\" --lib=\"$WRAPPER\" a.yaml "
                               "--resume=p.json")
                        ->output,
                    "tests:6 passed:5 skipped:1 ");
}

TEST(a_resumed_run_may_be_stopped_again) {
    stop_run("TERM", "--json=p.json");
    stop_run("KILL", "--json=p.json --resume=p.json");
    stop_run("TERM", "--json=p.json --resume=p.json");
    stop_run("KILL", "--json=p.json --resume=p.json");
    assert_like_whole_run(resume(""), 2, "");
}

TEST(the_journal_counts_before_an_older_report) {
    tool_shell(RUN "--json=p.json; chmod 600 p.json");
    stop_run("KILL", "--json=p.json");
    assert_string_equal(tool_shell("stat -c %%a p.json.journal")->output, "600\n");
    const struct tool_run *run = tool_run(NULL, "report p.json");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "p.json is out of date");
    assert_like_whole_run(resume(""), 2, "");
}

TEST(a_torn_last_line_costs_its_case) {
    kill_first_run();
    tool_shell("truncate -s -20 p.json.journal; truncate -s +50 p.json.journal");
    assert_like_whole_run(resume(""), 3, "");
}

TEST(a_crash_just_before_the_kill_is_run_again) {
    kill_first_run();
    tool_shell("sed -i '$s/PASSED/CRASHED/' p.json.journal");
    assert_like_whole_run(resume(""), 3, "");
}

TEST(the_first_run_may_have_the_same_command) {
    tool_shell("rm -f p.json*");
    assert_like_whole_run(resume(""), 6, "");
}

TEST(cases_may_be_added_and_kept_ones_outlive_another_stop) {
    tool_shell("\"$DNNPROBE\" --lib=\"$WRAPPER\" --matmul 3x3:3x3 --json=p.json");
    stop_run("TERM", "--json=p.json --resume=p.json");
    assert_like_whole_run(resume(""), 1, "");
}

TEST(kept_cases_meet_the_gate_of_the_resumed_run) {
    tool_shell(RUN "--json=old.json");
    kill_first_run();
    const struct tool_run *run = resume("--fail-on=skipped --baseline=old.json");
    assert_string_equal(tool_text(run, 0, "baseline.status"), "PASSED");
    assert_null(json_object_get(json_object_get(run->json, "baseline"), "missing"));
    assert_like_whole_run(run, 2, "--fail-on=skipped --baseline=old.json");
    run = resume("");
    assert_false(tool_has(run, 0, "baseline.status"));
    assert_like_whole_run(run, 0, "");
}

TEST(resumed_shards_merge) {
    for (int i = 1; i <= 2; i++) {
        char arguments[64];
        text_format(arguments, sizeof arguments, "--shard=%d/2 --json=%d.json", i, i);
        stop_run("KILL", arguments);
        tool_shell(RUN "%s --resume=%d.json", arguments, i);
    }
    assert_like_whole_run(tool_run(NULL, "report 1.json 2.json"), 0, "");
    assert_contains(tool_shell(RUN "--shard=1/2 --resume=2.json")->output,
                    "which is not a case of this shard");
}

TEST(a_replay_goes_on) {
    tool_shell("\"$DNNPROBE\" --onednn-verbose=1 --mode=R --eltwise 8 9 >a.log; "
               "\"$DNNPROBE\" replay a.log --mode=C --json=r.json");
    const struct tool_run *run = tool_run(NULL, "replay a.log -v1 --mode=C --resume=r.json");
    assert_int_equal(run->code, 0);
    assert_lacks(run->output, "run: --");
    assert_true(json_is_true(json_object_get(run->json, "replays")));
    assert_string_equal(tool_text(run, 1, "logged.primitive"), "eltwise");
}

TEST(results_of_another_run_are_refused_and_left_alone) {
    static const char *const rows[][2] = {
        {RUN "--match=3x3", "it has '--matmul 2x3:3x4', which is not a case of this run"},
        {RUN "--mode=R", "'--matmul 2x3:3x4' ran with --mode=C, and now has --mode=R"},
        {RUN "--seed=7,8", "ran with --seed=1, and now has --seed=7"},
        {RUN "--lib=", "libdnnl_wrapper.so, and now has --lib="},
        {RUN "--threads=37", "and now has 37"},
        {"ONEDNN_PRIMITIVE_CACHE_CAPACITY=9 " RUN, "and now has --primitive-cache=9"},
        {"OMP_NUM_THREADS=37 " RUN, "and now has 37"},
        {"\"$DNNPROBE\" compare a.yaml", "--resume is for 'dnnprobe run'"},
        {"\"$DNNPROBE\" explain a.yaml", "--resume is for 'dnnprobe run'"},
        {"\"$DNNPROBE\" shrink a.yaml", "--resume is for 'dnnprobe run'"},
        {RUN "--resume=other.json", "a run has only one"},
    };
    kill_first_run();
    tool_shell("cp p.json.journal copy");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("%s --resume=p.json --json=p.json", rows[i][0]);
        assert_contains(run->output, rows[i][1]);
        assert_int_equal(run->code, 2);
    }
    assert_int_equal(tool_shell("cmp p.json.journal copy && test ! -e p.json")->code, 0);
}

TEST(a_changed_library_or_file_is_refused) {
    static const char *const rows[][2] = {
        {"1s/\"modified\": [0-9]*/\"modified\": 1/", "libdnnl_wrapper.so has changed since"},
        {"2s/\"isa\": \"[^\"]*/\"isa\": \"other/", "ran with the ISA other, and now has"},
        {"1s/\"version\": \"[^\"]*/\"version\": \"0.0/", "it is from dnnprobe 0.0, and this is"},
        {"1s/library_files/other/", "it is from an older dnnprobe"},
        {"3s/\"id\"/id/", "p.json.journal:3: this is not valid JSON"},
        {"d", "p.json.journal is not a journal"},
    };
    kill_first_run();
    tool_shell("cp p.json.journal copy");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("sed '%s' copy >p.json.journal; " RUN "--resume=p.json", rows[i][0]);
        assert_contains(run->output, rows[i][1]);
        assert_int_equal(run->code, 2);
    }
    const struct tool_run *run = tool_shell(RUN "--resume=absent.json --json=result.json");
    assert_contains(run->output, "--resume: cannot read absent.json: No such file");
    assert_int_equal(run->code, 2);
}

TEST(cases_from_another_cpu_say_so) {
    kill_first_run();
    tool_shell("sed -i '1s/\"cpu\": \"[^\"]*/\"cpu\": \"Other/' p.json.journal");
    const struct tool_run *run = resume("");
    assert_string_equal(tool_text(run, 0, "cpu"), "Other");
    assert_false(tool_has(run, 5, "cpu"));
    assert_int_equal(json_array_size(json_object_get(run->json, "warnings")), 1);
}

TEST(what_the_machine_prevented_is_run_again) {
    kill_first_run();
    tool_shell("sed -i -e '2s/\"PASSED\"/\"SKIPPED\", \"limit\": \"machine\"/' "
               "-e '3s/\"PASSED\"/\"CRASHED\", \"reason\": \"SIGKILL, perhaps\"/' p.json.journal");
    assert_like_whole_run(resume(""), 4, "");
}

TEST(a_case_whose_files_have_changed_is_run_again) {
    static const char *const rows[][2] = {
        {"--matmul --data=own 2x3:3x20", "own/src.npy"},
        {"--load-packed=w.pack --matmul 2x3:3x20", "w.pack"},
        {"--graph --case=g.json", "g.json"},
    };
    tool_write_text(
        "g.json", "{\"version\": \"3.0.0\", \"engine_kind\": \"cpu\", \"graph\": [{\"id\": 1, "
                  "\"kind\": \"ReLU\", \"attrs\": {}, \"inputs\": [{\"id\": 0, \"dtype\": \"f32\", "
                  "\"shape\": [4], \"stride\": [1]}], \"outputs\": [{\"id\": 1, \"dtype\": "
                  "\"f32\", \"shape\": [4], \"stride\": [1]}]}]}");
    tool_run("last-float-unwritten", "--save-failed=saved --matmul 2x3:3x20");
    tool_shell("mkdir own; cp saved/*/src.npy own; "
               "\"$DNNPROBE\" --save-packed=w.pack --matmul 2x3:3x20");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("go() { \"$DNNPROBE\" %s --json=f.json --resume=f.json 2>&1; }\n"
                       "rm -f f.json; go >first || cat first; go | grep -o 'has . of'; touch -d "
                       "2001-01-01 %s\n"
                       "go | grep -o 'has . of'; go | grep -o 'has . of'",
                       rows[i][0], rows[i][1]);
        assert_string_equal(run->output, "has 1 of\nhas 0 of\nhas 1 of\n");
    }
}

TEST(the_doubts_of_an_earlier_gate_are_dropped) {
    kill_first_run();
    tool_shell("sed -i '2s/\"status\"/\"unclear\": \"it was busy\", &/' p.json.journal");
    assert_like_whole_run(resume("--fail-on=unclear"), 2, "--fail-on=unclear");
}

TEST(kept_cases_are_not_their_own_baseline) {
    tool_shell("\"$DNNPROBE\" --reorder 4 --json=own.json");
    const struct tool_run *run =
        tool_run(NULL, "--reorder 4 --resume=own.json --baseline=./own.json");
    assert_contains(run->output, "--baseline and --resume name the same file");
    assert_int_equal(run->code, 2);
}

TEST(benchdnn_s_summary_lists_kept_failures) {
    tool_shell("DNNPROBE_TEST_BUG=crash \"$DNNPROBE\" --lib=\"$WRAPPER\" --matmul 2x2:2x2 2x2:2x20 "
               "--json=crash.json");
    const struct tool_run *run = tool_run("crash", "--matmul 2x2:2x2 2x2:2x20 --resume=crash.json");
    assert_contains(run->output, "= Failed cases summary =\n1:CRASHED (SIGSEGV while executing");
    assert_lacks(run->output, "more cases");
}

TEST(other_openmp_settings_are_warned_of) {
    tool_shell("OMP_WAIT_POLICY=active \"$DNNPROBE\" --reorder 4 --json=omp.json");
    const struct tool_run *run = tool_shell("OMP_WAIT_POLICY=passive \"$DNNPROBE\" --reorder 4 5 "
                                            "--resume=omp.json --markdown=-");
    assert_contains(run->output, "OMP_WAIT_POLICY=active for the resumed cases");
}

TEST(a_replay_keeps_the_isa_of_its_cures) {
    tool_shell("\"$DNNPROBE\" --onednn-verbose=1 --mode=R --eltwise 8 >a.log; "
               "\"$DNNPROBE\" replay a.log --mode=C --json=r.json; "
               "sed -i 's/\"rank\"/\"explained_at\": \"avx2\", &/' r.json");
    const struct tool_run *run = tool_run(NULL, "replay a.log --mode=C --resume=r.json");
    assert_string_equal(tool_text(run, 0, "logged.explained_at"), "avx2");
}

TEST(a_merge_keeps_what_each_part_resumed_and_ran_on) {
    tool_shell("for i in 1 2 1 2; do \"$DNNPROBE\" --reorder 4 5 --shard=$i/2 --json=m$i.json "
               "--resume=m$i.json; done; sed -i 's/\"modified\": [0-9]*/\"modified\": 1/' m2.json");
    const struct tool_run *run = tool_run(NULL, "report m1.json m2.json");
    assert_int_equal(json_integer_value(json_object_get(run->json, "resumed")), 2);
    run = tool_shell("\"$DNNPROBE\" report m1.json m2.json --json=m.json; "
                     "\"$DNNPROBE\" --reorder 4 5 --resume=m.json");
    assert_contains(run->output, "has changed since");
}

TEST(report_says_what_to_do_with_a_journal) {
    static const char *const names[] = {"p.json", "p.json.journal"};
    kill_first_run();
    for (int i = 0; i < COUNT_OF(names); i++) {
        const struct tool_run *run = tool_run(NULL, "report %s", names[i]);
        assert_contains(run->output, "run it again with --resume=p.json\n");
        assert_int_equal(run->code, 2);
    }
}

TEST(one_signal_ends_the_wait_for_results_from_a_pipe) {
    const struct tool_run *run =
        tool_shell("mkfifo pipe; \"$DNNPROBE\" --reorder 4 --resume=pipe & tool=$!\n"
                   "exec 7>pipe; kill -TERM $tool; exec 7>&-; wait $tool");
    assert_lacks(run->output, "dnnprobe: ");
    assert_int_equal(run->code, 143);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_run_goes_on_from_its_journal),
        cmocka_unit_test(an_interrupted_run_goes_on_from_its_report),
        cmocka_unit_test(a_resumed_run_may_be_stopped_again),
        cmocka_unit_test(the_journal_counts_before_an_older_report),
        cmocka_unit_test(a_torn_last_line_costs_its_case),
        cmocka_unit_test(a_crash_just_before_the_kill_is_run_again),
        cmocka_unit_test(the_first_run_may_have_the_same_command),
        cmocka_unit_test(cases_may_be_added_and_kept_ones_outlive_another_stop),
        cmocka_unit_test(kept_cases_meet_the_gate_of_the_resumed_run),
        cmocka_unit_test(resumed_shards_merge),
        cmocka_unit_test(a_replay_goes_on),
        cmocka_unit_test(results_of_another_run_are_refused_and_left_alone),
        cmocka_unit_test(a_changed_library_or_file_is_refused),
        cmocka_unit_test(cases_from_another_cpu_say_so),
        cmocka_unit_test(what_the_machine_prevented_is_run_again),
        cmocka_unit_test(a_case_whose_files_have_changed_is_run_again),
        cmocka_unit_test(the_doubts_of_an_earlier_gate_are_dropped),
        cmocka_unit_test(kept_cases_are_not_their_own_baseline),
        cmocka_unit_test(benchdnn_s_summary_lists_kept_failures),
        cmocka_unit_test(other_openmp_settings_are_warned_of),
        cmocka_unit_test(a_replay_keeps_the_isa_of_its_cures),
        cmocka_unit_test(a_merge_keeps_what_each_part_resumed_and_ran_on),
        cmocka_unit_test(report_says_what_to_do_with_a_journal),
        cmocka_unit_test(one_signal_ends_the_wait_for_results_from_a_pipe),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
