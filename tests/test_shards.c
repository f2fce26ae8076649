// --shard, and merging its results.
#include "support/testing.h"

#include "support/sample.h"
#include "support/tool.h"

// With repeated problems, a skip and a failure.
static const char suite[] =
    "defaults: {op: matmul, mode: C}\n"
    "cases:\n"
    "- {seed: [1, 2], attr-post-ops: ['', relu], problems: [2x3:3x4, 9x9:9x9, 30x40:40x50]}\n"
    "- {impl: none, problems: 2x3:3x4}\n"
    "- {expect: {kernel: none}, problems: 2x3:3x5}\n";

static void run_shards(void) {
    tool_write_text("a.yaml", suite);
    tool_shell("for i in 1 2 3; do \"$DNNPROBE\" run a.yaml --threads=$i --shard=$i/3 "
               "--json=$i.json; done");
}

static char *verdicts(const struct tool_run *run) {
    struct text text = {0};
    for (int i = 0; i < tool_case_count(run); i++)
        text_printf(&text, "%s %s %s\n", tool_text(run, i, "id"), tool_text(run, i, "status"),
                    tool_text(run, i, "gate"));
    return text.data;
}

static void assert_like_one_run(const struct tool_run *merged) {
    assert_int_equal(merged->code, 1);
    assert_int_equal(tool_case_count(merged), 14);
    assert_null(json_object_get(merged->json, "partial"));
    assert_null(json_object_get(merged->json, "shard"));
    char *got = verdicts(merged);
    char *expected = verdicts(tool_run(NULL, "run a.yaml"));
    assert_string_equal(got, expected);
    free(got);
    free(expected);
}

TEST(shards_merge_into_the_verdicts_of_one_run) {
    run_shards();
    assert_like_one_run(tool_run(NULL, "report 3.json 1.json 2.json"));
}

TEST(gnu_parallel_spreads_a_run) {
    tool_require("parallel");
    tool_write_text("a.yaml", suite);
    tool_shell("export PARALLEL_HOME=$PWD; parallel \"$DNNPROBE\" run a.yaml --threads=1 "
               "--shard={}/4 --json=shard-{}.json ::: 1 2 3 4");
    assert_like_one_run(tool_run(NULL, "report shard-*.json"));
}

TEST(shards_are_cut_by_cost) {
    const char *cases = "--matmul 2x2:2x2 999x999:999x999 3x3:3x3 700x700:700x700 4x4:4x4";
    char line[256];
    text_format(line, sizeof line, "%s --shard=1/2", cases);
    assert_cases(line, "--matmul 999x999:999x999");
    text_format(line, sizeof line, "%s --shard=2/2", cases);
    assert_cases(
        line, "--matmul 2x2:2x2 | --matmul 3x3:3x3 | --matmul 700x700:700x700 | --matmul 4x4:4x4");
    assert_refused("--reorder 4 --shard=0/2", "counted from 1");
    assert_refused("--reorder 4 --shard=3/2", "counted from 1");
    assert_refused("--reorder 4 --shard=2", "I/N");
}

TEST(an_empty_shard_still_merges) {
    tool_shell("for i in 1 2; do \"$DNNPROBE\" --reorder 4 --shard=$i/2 --json=$i.json || rm "
               "$i.json; done");
    const struct tool_run *run = tool_run(NULL, "report 2.json 1.json");
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 1);
    assert_contains(run->output, "oneDNN 3.");
}

TEST(a_missing_repeated_or_foreign_shard_is_noticed) {
    run_shards();
    const struct tool_run *run = tool_run(NULL, "report 1.json 3.json");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "shard 2/3 of the run in 1.json is missing");
    assert_true(json_is_true(json_object_get(run->json, "partial")));

    run = tool_run(NULL, "report 1.json 2.json 3.json 2.json");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "shard 2/3 is repeated");
    assert_null(run->json);

    tool_shell("\"$DNNPROBE\" run a.yaml --match=relu --shard=2/3 --json=2.json");
    run = tool_run(NULL, "report 1.json 2.json 3.json");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "only if they had the same cases");
}

TEST(a_shard_that_was_converted_can_still_be_merged) {
    run_shards();
    assert_contains(
        tool_shell("\"$DNNPROBE\" report 2.json --json=two.json --csv=two.csv; cat two.csv")
            ->output,
        ",partial,");
    assert_contains(tool_run(NULL, "report 1.json 2.json 3.json")->output,
                    "differ in their number of threads");
    assert_like_one_run(tool_run(NULL, "report 1.json two.json 3.json"));
}

TEST(whole_runs_merge_with_unique_ids) {
    tool_shell(
        "\"$DNNPROBE\" --reorder 4 4 --json=1.json; \"$DNNPROBE\" --reorder 4 5 --json=2.json; "
        "sed -i 's/\"cpu\": \"/&Other /' 2.json");
    const struct tool_run *run = tool_run(NULL, "report 1.json 2.json");
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 2, "id"), "--reorder 4 #3");
    assert_contains(tool_text(run, 3, "cpu"), "Other ");
    assert_false(tool_has(run, 0, "cpu"));
    assert_contains(tool_run(NULL, "report 1.json 1.json")->output,
                    "the same results are repeated");
}

TEST(no_selection_changes_an_id) {
    tool_write_text("a.yaml", suite);
    const struct tool_run *run = tool_run(NULL, "run a.yaml --match=seed=2 --mode=L");
    assert_string_equal(tool_text(run, 0, "id"), "--matmul 2x3:3x4 #2");
}

TEST(a_baseline_does_not_miss_the_cases_of_other_shards) {
    tool_shell("\"$DNNPROBE\" --reorder 4 5 6 --json=old.json; "
               "for i in 1 2; do \"$DNNPROBE\" --reorder 4 5 --shard=$i/2 --baseline=old.json "
               "--json=$i.json; done");
    const struct tool_run *run = tool_run(NULL, "report 1.json 2.json");
    assert_contains(run->output, "Missing from this run (1):\n  --reorder 6\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_merge_into_the_verdicts_of_one_run),
        cmocka_unit_test(gnu_parallel_spreads_a_run),
        cmocka_unit_test(shards_are_cut_by_cost),
        cmocka_unit_test(an_empty_shard_still_merges),
        cmocka_unit_test(a_missing_repeated_or_foreign_shard_is_noticed),
        cmocka_unit_test(a_shard_that_was_converted_can_still_be_merged),
        cmocka_unit_test(whole_runs_merge_with_unique_ids),
        cmocka_unit_test(no_selection_changes_an_id),
        cmocka_unit_test(a_baseline_does_not_miss_the_cases_of_other_shards),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
