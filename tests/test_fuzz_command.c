// `dnnprobe fuzz`: what it draws, what it makes of failures, and its command line.
#include "support/testing.h"

#include "fuzz/coverage.h"
#include "fuzz/draw.h"
#include "fuzz/findings.h"
#include "input/suite.h"
#include "ops/table.h"
#include "problem/line.h"
#include "results/field.h"
#include "support/brief.h"
#include "support/tool.h"

// Cases for which no bug of oneDNN is known, so that a planted one is alone.
#define HEALTHY                                                                                    \
    "--matmul --dt=f32 --stag=abx --wtag=abx --dtag=abx --strides= --runtime_dims_masks= "         \
    "--attr-scales= --attr-zero-points= --attr-post-ops= --attr-fpmath= --attr-acc-mode= "         \
    "--prepack= --impl=ref --threads=1"

static int count_unknown(const struct tool_run *run) {
    int count = 0;
    for (int i = 0; i < tool_case_count(run); i++)
        count += !tool_has(run, i, "known_deviation");
    return count;
}

static void draw_lines(const char *op, int count, struct text *lines) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text scratch = {0};
    struct error error;
    int valid = 0;
    for (int i = 0; i < count; i++) {
        struct dice dice = {(uint64_t)i, 0, &scratch, true};
        if (!draw_problem(&dice, op_find(op), NULL, problem, &error))
            fail_msg("%s: %s", scratch.data, error.message);
        if (!op_is_valid(problem, &error))
            continue;
        valid++;
        line_print(lines, problem, LINE_ID);
        text_add(lines, "\n");
    }
    assert_between(valid, count * 3 / 4, count);
    text_free(&scratch);
    free(problem);
}

TEST(every_op_writes_wide_cases_that_parse_and_are_mostly_valid) {
    for (int i = 0; i < op_count(); i++) {
        struct text lines = {0};
        draw_lines(op_at(i)->name, 1000, &lines);
        text_free(&lines);
    }
}

TEST(wide_matmuls_have_the_rare_types_and_attributes) {
    static const char *const parts[] = {"f32:s4:",  "bf16:u4:",       "u8:u4:",    "f8_e4m3:",
                                        "f4_e2m1:", "bf16:true",      ":f16:32x1", ":u4:64x1",
                                        ":1x16",    "select:",        "prelu:",    "per_oc:u4",
                                        "=acb ",    "--runtime_dims", " 0x"};
    struct text lines = {0};
    draw_lines("matmul", 6000, &lines);
    for (int i = 0; i < COUNT_OF(parts); i++)
        assert_non_null(strstr(lines.data, parts[i]));
    text_free(&lines);
}

TEST(only_wide_dice_pick_the_words_after_the_bar) {
    int wide_picks = 0;
    for (uint64_t key = 0; key < 200; key++) {
        assert_string_equal(dice_pick(&(struct dice){key}, "a b c | d e"),
                            dice_pick(&(struct dice){key}, "a b c"));
        const char *word = dice_pick(&(struct dice){key, .is_wide = true}, "a b c | d e");
        assert_string_equal(word, dice_pick(&(struct dice){key}, "a b c d e"));
        wide_picks += *word > 'c';
    }
    assert_between(wide_picks, 50, 110);
}

static int add_line(struct coverage *coverage, uint64_t kernel, const char *line) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct features features;
    suite_get_line(line, problem);
    coverage_list_features(problem, &features);
    free(problem);
    return coverage_add(coverage, kernel, &features);
}

TEST(a_pair_is_new_once_on_each_kernel) {
    struct coverage coverage = {0};
    const int pairs = add_line(&coverage, 1, "--matmul 5x20:20x7");
    assert_true(pairs > 10);
    assert_int_equal(add_line(&coverage, 1, "--matmul 6x21:21x9"), 0);
    assert_int_equal(add_line(&coverage, 2, "--matmul 5x20:20x7"), pairs);
    assert_true(add_line(&coverage, 1, "--matmul --wtag=ba 5x20:20x7") > 0);
    assert_true(add_line(&coverage, 1, "--matmul --attr-post-ops=relu 5x20:20x7") > 0);
    assert_int_equal(add_line(&coverage, 1, "--matmul --wtag=ba --attr-post-ops=tanh 5x20:20x7"),
                     1);
    coverage_free(&coverage);
}

static struct finding *failure_of(const char *kernel, const char *line) {
    struct finding *finding = memory_new(1, sizeof *finding);
    suite_get_line(line, &finding->problem);
    finding->result.outcome.status = STATUS_FAILED;
    finding->recurs = true;
    text_copy(finding->result.kernel, sizeof finding->result.kernel, kernel);
    triggers_find(&finding->triggers, &finding->problem, &finding->result);
    return finding;
}

TEST(failures_are_one_if_they_need_the_same_things_of_one_kernel) {
    static const struct {
        const char *kernel, *line;
        bool is_same;
    } rows[] = {
        {"brg:avx2", "--matmul --dt=bf16:u4:f32 --attr-scales=src:common:3 7x8:8x2", true},
        {"brg:avx2", "--matmul --dt=f32:s8:f32 --attr-scales=src:common:3 --wtag=ba 1x2:2x2", true},
        {"gemm:jit", "--matmul --dt=f32:s8:f32 --attr-scales=src:common:2 1x1:1x1", false},
        {"brg:avx2", "--matmul --dt=f32:s8:f32 --attr-scales=dst:common:2 1x1:1x1", false},
        {"brg:avx2", "--matmul --dt=u8:s8:f32 --attr-scales=src:common:2 1x1:1x1", false},
        {"brg:avx2", "--matmul 1x1:1x1", false},
    };
    struct findings findings = {0};
    findings_add(&findings, failure_of("brg:avx512", "--matmul --dt=f32:s8:f32 "
                                                     "--attr-scales=src:common:2 1x1:1x1"));
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct finding *other = failure_of(rows[i].kernel, rows[i].line);
        assert_int_equal(findings_find_same(&findings, other) != NULL, rows[i].is_same);
        finding_free(other);
    }
    findings_free(&findings);
}

TEST(one_common_need_is_enough_only_with_the_same_diagnosis) {
    struct findings findings = {0};
    struct finding *other = failure_of("brg", "--matmul --dt=u8:s8:s32 --dtag=ba 1x1:1x2");
    findings_add(&findings, failure_of("brg", "--matmul --dtag=ba 1x1:1x2"));
    assert_null(findings_find_same(&findings, other));
    check_result_diagnose(&findings.at[0]->result.check, "unwritten", "");
    check_result_diagnose(&other->result.check, "unwritten", "");
    assert_non_null(findings_find_same(&findings, other));
    finding_free(other);
    findings_free(&findings);
}

TEST(a_healthy_library_passes_and_the_summary_counts_its_cases) {
    const struct tool_run *run = tool_run(NULL, "fuzz " HEALTHY " --count=60");
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 0);
    assert_int_equal(field_integer(run->json, "fuzz.cases"), 60);
    assert_between(field_integer(run->json, "fuzz.statuses.PASSED"), 50, 60);
    assert_int_equal(field_integer(run->json, "fuzz.ops.matmul.cases"), 60);
    assert_true(field_integer(run->json, "fuzz.pairs") > 100);
    assert_contains(run->output, "60 random cases in ");
    assert_contains(run->output, "0 distinct failures.");
}

TEST(a_planted_bug_is_shrunk_reported_once_and_written_as_a_case_file) {
    const struct tool_run *run =
        tool_run("bias-dropped", "fuzz " HEALTHY " --count=80 --yaml=found.yaml");
    assert_int_equal(run->code, 1);
    assert_int_equal(tool_case_count(run), 1);
    assert_contains(tool_text(run, 0, "repro"), " --bia-dt=");
    assert_contains(tool_text(run, 0, "repro"), " 1x1:1x1");
    assert_true(tool_number(run, 0, "occurrences") > 5);
    assert_exactly(tool_number(run, 0, "occurrences"),
                   (double)field_integer(run->json, "fuzz.statuses.FAILED"));
    assert_all_end_as(tool_run("bias-dropped", "run found.yaml --mode=C"), "FAILED");
    assert_int_equal(tool_run(NULL, "run found.yaml --mode=C")->code, 0);
}

TEST(a_crash_costs_one_case) {
    const struct tool_run *run = tool_run("crash", "fuzz " HEALTHY " --count=12");
    assert_int_equal(run->code, 1);
    assert_all_end_as(run, "CRASHED");
    assert_between(tool_case_count(run), 1, 2);
    assert_int_equal(field_integer(run->json, "fuzz.cases"), 12);
}

TEST(a_known_bug_is_set_apart_and_fails_nothing) {
    const struct tool_run *run = tool_run(
        NULL, "fuzz --lnorm --dir=BWD_D --flags=M --dt=f32 --tag=abx --count=20 --yaml=known.yaml");
    assert_int_equal(run->code, 0);
    assert_int_equal(count_unknown(run), 0);
    assert_string_equal(tool_text(run, 0, "known_deviation"), "rms-gradient-subtracts-mean");
    assert_string_equal(tool_text(run, 0, "gate"), "known-bug");
    assert_contains(run->output, "Known bugs");
    assert_int_equal(tool_run(NULL, "run known.yaml --mode=C")->code, 0);
}

TEST(two_libraries_tell_new_failures_from_fixed_ones) {
    const char *command =
        "DNNPROBE_TEST_BUG=bias-dropped $DNNPROBE fuzz " HEALTHY " --count=30 --json=result.json";
    const struct tool_run *run = tool_shell("%s --lib= --lib=$WRAPPER", command);
    assert_int_equal(run->code, 1);
    assert_int_equal(tool_case_count(run), 1);
    assert_string_equal(tool_text(run, 0, "change"), "new");
    assert_contains(run->output, "1 new, 0 fixed");

    run = tool_shell("%s --lib=$WRAPPER --lib=", command);
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "change"), "fixed");
    assert_string_equal(tool_text(run, 0, "other_status"), "PASSED");
    assert_int_equal(tool_shell("%s --lib=$WRAPPER --lib= --fail-on=fixed", command)->code, 1);
}

TEST(refusals_fail_on_request_and_where_an_older_library_runs_the_case) {
    const struct tool_run *run = tool_run("refuses-all", "fuzz " HEALTHY " --count=5");
    assert_int_equal(run->code, 4);
    assert_contains(run->output, "nothing was checked");
    run = tool_run("refuses-all", "fuzz " HEALTHY " --count=5 --fail-on=skipped");
    assert_int_equal(run->code, 1);
    assert_all_end_as(run, "UNIMPLEMENTED");
    run = tool_shell("DNNPROBE_TEST_BUG=refuses-all $DNNPROBE fuzz " HEALTHY
                     " --count=5 --lib= --lib=$WRAPPER --json=result.json");
    assert_string_equal(tool_text(run, 0, "change"), "new");
}

TEST(the_printed_command_repeats_a_timed_run) {
    const struct tool_run *run = tool_shell(
        "$DNNPROBE fuzz --mode=I --seed=7 --time=1 -v1 >first; grep '^run:' first >a && "
        "$DNNPROBE $(sed -n 's/^To repeat this run: dnnprobe//p' first) -v1 | grep '^run:' >b; "
        "cmp a b && $DNNPROBE fuzz --mode=I --seed=8 --count=1 -v1 | grep '^run:' >c; "
        "test -s c && ! grep -qxFf c a");
    assert_int_equal(run->code, 0);
}

TEST(it_reaches_every_op_and_several_thread_counts) {
    brief_skip();
    const struct tool_run *run = tool_run(NULL, "fuzz --mode=I --count=1400 -v1");
    for (int i = 0; i < op_count(); i++) {
        const json_t *op = field_get(field_get(run->json, "fuzz.ops"), op_at(i)->name);
        assert_true(json_object_size(field_get(op, "kernels")) > 0);
    }
    static const char *const parts[] = {" --threads=1 ", " --threads=3 ", " --impl=",
                                        " --strides=",   " --prepack=",   " --attr-scratchpad="};
    for (int i = 0; i < COUNT_OF(parts); i++)
        assert_non_null(strstr(run->output, parts[i]));
}

TEST(shards_share_the_count_and_draw_other_cases) {
    const struct tool_run *run =
        tool_shell("for i in 1 2; do $DNNPROBE fuzz --mode=I --count=21 --shard=$i/2 -v1; done | "
                   "grep '^run:' | sort -u | wc -l");
    assert_string_equal(run->output, "21\n");
}

TEST(merged_shards_have_each_failure_once_and_all_the_cases) {
    const struct tool_run *run = tool_shell(
        "for i in 1 2; do DNNPROBE_TEST_BUG=bias-dropped $DNNPROBE fuzz " HEALTHY " --lib=$WRAPPER "
        "--count=60 --shard=$i/2 --json=$i.json >log; done; "
        "$DNNPROBE report 1.json 2.json --json=result.json");
    assert_int_equal(run->code, 1);
    assert_int_equal(tool_case_count(run), 1);
    assert_exactly(tool_number(run, 0, "occurrences"),
                   (double)field_integer(run->json, "fuzz.statuses.FAILED"));
    assert_contains(run->output, "60 random cases in ");
    run = tool_shell("$DNNPROBE fuzz " HEALTHY " --count=5 --markdown=-");
    assert_contains(run->output, "## dnnprobe: passed\n");
}

// Without its bias the case still fails, since oneDNN does not follow such scales.
TEST(shrinking_does_not_slide_into_a_known_bug) {
    const struct tool_run *run =
        tool_run("bias-modified", "shrink --matmul --dt=s8:s8:f32 --bia-dt=f32 --impl=ref "
                                  "--attr-scales=wei:per_ocic:f32:1x1 8x16:16x16");
    assert_all_end_as(run, "FAILED");
    assert_contains(tool_text(run, 0, "repro"), " --bia-dt=f32 ");
    assert_false(tool_has(run, 0, "known_deviation"));
}

TEST(a_failure_that_needs_an_earlier_case_is_reported_with_it) {
    brief_skip();
    const struct tool_run *run =
        tool_run("poisoned-result", "fuzz " HEALTHY " --isa=avx2 --count=600");
    int with_causes = 0;
    for (int i = 0; i < tool_case_count(run); i++)
        with_causes += tool_has(run, i, "after");
    assert_int_equal(run->code, 1);
    assert_int_equal(with_causes, 1);
}

TEST(an_interrupt_keeps_what_was_found) {
    const struct tool_run *run = tool_shell(
        "DNNPROBE_TEST_BUG=bias-dropped $DNNPROBE fuzz " HEALTHY " --lib=$WRAPPER --time=600 "
        "--json=result.json >log 2>&1 & until grep -q '^case ' log 2>/dev/null; do sleep 0.05; "
        "done; kill -TERM $!; wait $!; code=$?; cat log; exit $code");
    assert_int_equal(run->code, 143);
    assert_true(json_is_true(field_get(run->json, "partial")));
    assert_string_equal(tool_text(run, 0, "status"), "FAILED");
    assert_contains(run->output, "interrupted after ");
}

TEST(bad_input_is_named) {
    static const char *const rows[][2] = {
        {"fuzz --time=1 --count=1", "not both"},
        {"fuzz --time=0", "--time must be above 0"},
        {"fuzz --count=many", "--count"},
        {"fuzz --matmul 2x2:2x2", "2x2:2x2: fuzz draws its own problems"},
        {"fuzz --cuont=3", "count"},
        {"fuzz --count", "it needs a value"},
        {"fuzz --brgemm", "does not have this driver"},
        {"fuzz --pool --wtag=ab", "--wtag is not an option of --pool"},
        {"fuzz --dt=f33", "f33"},
        {"fuzz --mode=P", "--mode=C, B, R or I"},
        {"fuzz --baseline=old.json", "not an option of 'dnnprobe fuzz'"},
        {"fuzz --lib=a --lib=b --lib=c", "an older and a newer one"},
        {"fuzz --shard=3/2", "--shard=3/2"},
        {"run --count=3 --matmul 2x2:2x2", "are for 'dnnprobe fuzz'"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("$DNNPROBE %s", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
    assert_int_equal(tool_shell("$DNNPROBE fuzz --lib=/nowhere")->code, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_writes_wide_cases_that_parse_and_are_mostly_valid),
        cmocka_unit_test(wide_matmuls_have_the_rare_types_and_attributes),
        cmocka_unit_test(only_wide_dice_pick_the_words_after_the_bar),
        cmocka_unit_test(a_pair_is_new_once_on_each_kernel),
        cmocka_unit_test(failures_are_one_if_they_need_the_same_things_of_one_kernel),
        cmocka_unit_test(one_common_need_is_enough_only_with_the_same_diagnosis),
        cmocka_unit_test(a_healthy_library_passes_and_the_summary_counts_its_cases),
        cmocka_unit_test(a_planted_bug_is_shrunk_reported_once_and_written_as_a_case_file),
        cmocka_unit_test(a_crash_costs_one_case),
        cmocka_unit_test(a_known_bug_is_set_apart_and_fails_nothing),
        cmocka_unit_test(two_libraries_tell_new_failures_from_fixed_ones),
        cmocka_unit_test(refusals_fail_on_request_and_where_an_older_library_runs_the_case),
        cmocka_unit_test(the_printed_command_repeats_a_timed_run),
        cmocka_unit_test(it_reaches_every_op_and_several_thread_counts),
        cmocka_unit_test(shards_share_the_count_and_draw_other_cases),
        cmocka_unit_test(merged_shards_have_each_failure_once_and_all_the_cases),
        cmocka_unit_test(shrinking_does_not_slide_into_a_known_bug),
        cmocka_unit_test(a_failure_that_needs_an_earlier_case_is_reported_with_it),
        cmocka_unit_test(an_interrupt_keeps_what_was_found),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
