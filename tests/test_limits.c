// Input past the limits of docs/limits.md. scripts/bench-limits measures what the refusals take.
#include "support/testing.h"

#include "input/pattern.h"
#include "support/tool.h"

#define TOOL "\"$DNNPROBE\" "

static void assert_past_limit(const char *command, const char *message) {
    const struct tool_run *run = tool_shell("%s", command);
    assert_contains(run->output, message);
    assert_lacks(run->output, "errors");
    assert_int_equal(run->code, 2);
}

static void write_repeated(const char *path, const char *start, const char *piece, int count) {
    struct text text = {0};
    text_add(&text, start);
    for (int i = 0; i < count; i++)
        text_add(&text, piece);
    tool_write_text(path, text.data);
    text_free(&text);
}

TEST(files_that_are_too_large_or_never_end_are_refused) {
    static const char *const rows[][2] = {
        {TOOL "--reorder --batch=huge.yaml", "larger than the limit of 16 MB"},
        {TOOL "run huge.yaml", "larger than the limit of 16 MB"},
        {TOOL "--graph --case=huge.yaml", "larger than the limit of 16 MB"},
        {TOOL "report huge.yaml", "larger than the limit of 2 GB"},
        {TOOL "--matmul --load-packed=huge.yaml 1x1:1x1", "not a file from --save-packed"},
        {"yes 1 | " TOOL "--reorder --batch=/dev/stdin", "larger than the limit of 16 MB"},
        {"yes | " TOOL "report /dev/stdin", "128 MB for a pipe; save it to a file"},
        {TOOL "--reorder --batch=/dev/zero", "has zero bytes in it"},
        {TOOL "run --reorder 1 --baseline=/dev/zero", "has zero bytes in it"},
        {TOOL "replay /dev/zero", "/dev/zero: it is a device, not a log"},
        {TOOL "replay - </dev/zero", "standard input: it is a device, not a log"},
        {TOOL "replay /dev/null", "it has no verbose lines"},
        {TOOL "--graph --case=src.npy", "src.npy is a pipe or a device"},
        {TOOL "--reorder --data=. 1", "src.npy is a pipe or a device"},
        {TOOL "--matmul --load-packed=src.npy 1x1:1x1", "src.npy is a pipe or a device"},
    };
    assert_int_equal(tool_shell("truncate -s 3G huge.yaml && mkfifo src.npy")->code, 0);
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_past_limit(rows[i][0], rows[i][1]);
}

TEST(counting_loses_nothing_of_a_pipe) {
    const struct tool_run *run =
        tool_shell("echo 2 3 | " TOOL "--mode=L --json=result.json --reorder --batch=/dev/stdin 4");
    assert_int_equal(tool_case_count(run), 3);
    tool_write_text("outer.yaml", "include: /dev/stdin\ncases: [{problem: 2}]");
    run = tool_shell("echo 'defaults: {op: reorder}' | " TOOL
                     "run --mode=L --json=result.json outer.yaml");
    assert_int_equal(tool_case_count(run), 1);
    assert_past_limit("printf '2 \\0 3' | " TOOL "--reorder --batch=/dev/stdin 4", "zero bytes");
}

// Had the first case been made, its descriptor would have ended the reading.
TEST(cases_are_counted_before_any_is_made) {
    assert_past_limit(TOOL "--reorder 1xq --repeats-per-prb=250000 --sdt=f32,s8 2 3",
                      "3: the sweeps make 1250000 cases, and the limit is 1000000");
    tool_write_text("a.yaml", "defaults: {op: reorder, repeats-per-prb: [300000, 100000]}\n"
                              "cases: [{problems: [1xq, 2]}, {problem: 3}, {problem: 4}]");
    assert_past_limit(TOOL "run a.yaml", "a.yaml:2:41: 3: the sweeps make 1200000 cases");
    assert_past_limit(
        "for n in 1 2 3; do echo onednn_verbose,exec,cpu,teleport,x,undef,,,,$n,1; done | " TOOL
        "replay - --repeats-per-prb=600000",
        "the sweeps make 1800000 cases");
}

TEST(includes_count_each_time_that_they_are_read) {
    tool_write_text("small", "1");
    write_repeated("many", "", "--batch=small\n", 20000);
    assert_past_limit(TOOL "--reorder --batch=many", "more than 20000 files");
    write_repeated("options", "", "--sdt=s8 ", 500000);
    write_repeated("some", "", "--batch=options\n", 4);
    assert_past_limit(TOOL "--reorder --batch=some 1", "more than 2000000 words");
    write_repeated("comment.yaml", "defaults: {} #", "----------", 1200000);
    tool_write_text("a.yaml", "include: [comment.yaml, comment.yaml, comment.yaml, comment.yaml]");
    assert_past_limit(TOOL "run a.yaml", "more than 32000000 bytes");
    assert_past_limit("for n in $(seq 40); do echo --batch=$((n + 1)) >$n; done; " TOOL
                      "--reorder --batch=1",
                      "nested more than 32 deep");
    assert_past_limit("for n in $(seq 40); do echo include: $((n + 1)).yaml >$n.yaml; done; " TOOL
                      "run 1.yaml",
                      "nested more than 32 deep");
}

TEST(long_defaults_count_for_each_case) {
    write_repeated("defaults.yaml", "defaults:\n  op: reorder\n  sdt:\n", "  - f32\n", 50000);
    write_repeated("a.yaml", "include: defaults.yaml\ncases:\n", "- {sdt: s8, problem: 1}\n", 50);
    assert_past_limit(TOOL "run a.yaml", "more than 2000000 words");
}

TEST(a_foreign_driver_keeps_only_the_last_of_an_option) {
    write_repeated("options", "--zeropad ", "--axis=0 --axis=1 ", 200);
    assert_string_equal(tool_text(tool_run(NULL, "--mode=L --batch=options 2x3"), 0, "id"),
                        "--zeropad --axis=1 2x3");
    assert_past_limit(TOOL "--zeropad $(seq -f --x%g=1 101) 2x3", "at most 100 options");
}

TEST(a_foreign_problem_cannot_hold_an_option) {
    assert_past_limit(TOOL "--zeropad '2x2n\"a --mode=Z b\"'", "'--mode=Z' is within a problem");
    assert_past_limit(TOOL "--zeropad '2x2 -seed=1'", "'-seed=1' is within a problem");
    assert_string_equal(tool_text(tool_run(NULL, "--zeropad '2x2 mode=Z b'"), 0, "id"),
                        "--zeropad 2x2 mode=Z b");
}

TEST(json_is_measured_before_it_is_parsed) {
    write_repeated("a.json", "{\"a\\\"[\": ", "[", 40);
    assert_past_limit(TOOL "--graph --case=a.json", "nested more than 32 deep");
    assert_past_limit(TOOL "report a.json", "a.json:1: the JSON is nested more than 32 deep");
    write_repeated("a.json", "{\"graph\": [", "{},", 1000001);
    assert_past_limit(TOOL "--graph --case=a.json", "more than 200000 values");
    assert_past_limit(TOOL "report a.json", "more than 2000000 values");
    write_repeated("a.json", "{\"graph\": \"\\\"", "[", 40);
    assert_past_limit(TOOL "--graph --case=a.json", "not valid JSON");
}

TEST(a_pattern_may_have_10000_characters) {
    static const char *const usual[] = {
        "^.*mb1.*$", "ic\\([0-9]*\\).*oc\\1", "\\(conv\\|ip\\)\\{1,3\\}[][:digit:]\\{]\\+",
        "\\(.*\\)\\?x\\{900\\}", "^a$\\|^b$\\|^c$\\|^d$\\|^e$\\|^f$\\|^g$"};
    struct error error;
    for (int i = 0; i < COUNT_OF(usual); i++) {
        if (!pattern_check(usual[i], &error))
            fail_msg("%s: %s", usual[i], error.message);
    }
    char pattern[10002] = "";
    memset(pattern, 'a', 10000);
    assert_true(pattern_check(pattern, &error));
    pattern[10000] = 'a';
    assert_false(pattern_check(pattern, &error));
    assert_contains(error.message, "longer than 10000 characters");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_that_are_too_large_or_never_end_are_refused),
        cmocka_unit_test(counting_loses_nothing_of_a_pipe),
        cmocka_unit_test(cases_are_counted_before_any_is_made),
        cmocka_unit_test(includes_count_each_time_that_they_are_read),
        cmocka_unit_test(long_defaults_count_for_each_case),
        cmocka_unit_test(a_foreign_driver_keeps_only_the_last_of_an_option),
        cmocka_unit_test(a_foreign_problem_cannot_hold_an_option),
        cmocka_unit_test(json_is_measured_before_it_is_parsed),
        cmocka_unit_test(a_pattern_may_have_10000_characters),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
