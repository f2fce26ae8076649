// The report files, as other programs read them, and `dnnprobe report`.
#include "support/testing.h"

#include "support/tool.h"

#define ALL_FORMATS "--json=r.json --junit=r.xml --csv=r.csv --markdown=r.md --html=r.html"

// As JSON strings, which YAML reads too.
static const char names[] = "\"say \\\"hi\\\", <b>twice</b> & 'again'\"\n"
                            "\"=SUM(A1:A9)\"\n"
                            "\"+1\"\n"
                            "\"@team #12 :tada: https://example.org www.example.org\"\n"
                            "\"'quoted\"\n"
                            "\"a|b \\\\| `c` *d* _e_ ~~f~~ [g](h) ![i](j)\"\n"
                            "\"</script><script>alert(1)</script><!-- ]]> &amp;\"\n"
                            "\"卷积 свёртка é 🙂\"\n"
                            "\"same\"\n"
                            "\"same\"\n";

// Every case fails, so that each name also goes through the lists of failures.
static void write_reports(void) {
    tool_write_text("names", names);
    const struct tool_run *run =
        tool_shell("{ echo cases:; sed 's/.*/- {name: &, args: --matmul 2x3:3x4, expect: {kernel: "
                   "none}}/' names; } >a.yaml; "
                   "\"$DNNPROBE\" run a.yaml --fix-times-per-prb=1 " ALL_FORMATS);
    assert_int_equal(run->code, 1);
}

static void assert_names(const char *file, const char *expected) {
    assert_string_equal(
        tool_shell("\"$PYTHON\" \"$SOURCE_ROOT/tests/support/read_report.py\" %s", file)->output,
        expected);
}

TEST(independent_parsers_read_the_names_back) {
    write_reports();
    assert_names("r.json", names);
    assert_names("r.xml", names);
    assert_names("r.csv", names);
    assert_names("r.html", names);
}

TEST(markdown_renders_names_as_text) {
    tool_require("cmark-gfm");
    write_reports();
    assert_names("r.md", names);
}

TEST(a_browser_draws_the_page) {
    tool_require("chromium");
    write_reports();
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" report r.json --baseline=r.json --html=r.html >/dev/null; "
                   "env -u LD_LIBRARY_PATH chromium --headless --no-sandbox --disable-gpu "
                   "--disable-background-networking "
                   "--user-data-dir=profile --dump-dom r.html >drawn.html 2>/dev/null; "
                   "grep -o '<circle' drawn.html | wc -l; grep -o '<rect' drawn.html | wc -l; grep "
                   "-o 'id=\"views\"[^>]*>' drawn.html");
    assert_string_equal(run->output, "10\n10\nid=\"views\">\n");
    assert_names("drawn.html", names);
}

TEST(control_characters_act_on_nothing) {
    tool_write_text("a.yaml", "cases: [{name: \"a\\e[31m\\nb\\x85\\uffff\", args: --reorder 4, "
                              "expect: {status: skipped}}]");
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" run a.yaml --mode=C " ALL_FORMATS
                                            "; \"$DNNPROBE\" report r.json; cat r.md r.xml r.html");
    assert_lacks(run->output, "\033");
    assert_contains(run->output, "a\\x1b[31m\\nb\\x85");
    assert_names("r.xml", "\"a\\\\x1b[31m\\nb\xC2\x85\\\\uffff\"\n");
}

TEST(a_spreadsheet_gets_no_number_or_date_from_a_name) {
    tool_write_text("a.yaml", "defaults: {op: reorder, problems: 4}\n"
                              "cases: [{name: 1e5}, {name: 3/4}, {name: 'TRUE'}, {name: Mar-1}, "
                              "{name: marker1}, {name: é}]");
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" run a.yaml --mode=L --csv=r.csv "
                                            ">/dev/null; cut -d, -f2 r.csv; head -c3 r.csv");
    assert_string_equal(
        run->output,
        "name\n\"'1e5\"\n\"'3/4\"\n\"'TRUE\"\n\"'Mar-1\"\n\"marker1\"\n\"é\"\n\xEF\xBB\xBF");
}

TEST(converting_stored_results_gives_the_same_files) {
    write_reports();
    const struct tool_run *run =
        tool_shell("mkdir again; \"$DNNPROBE\" report r.json $(echo " ALL_FORMATS
                   " | sed 's,=,=again/,g') >/dev/null; echo $?; "
                   "for file in r.json r.xml r.csv r.md r.html; do cmp $file again/$file; done");
    assert_string_equal(run->output, "1\n");
}

TEST(stored_results_keep_keys_that_this_version_does_not_know) {
    tool_write_text("old.json",
                    "{\"cases\": [{\"id\": \"a\", \"status\": \"FAILED\", \"mine\": {\"x\": 7}},\n"
                    "{\"id\": \"b\", \"status\": \"PASSED\"}], \"schema\": 1, \"note\": \"kept\"}");
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" report old.json " ALL_FORMATS " --json=result.json");
    assert_int_equal(run->code, 1);
    assert_exactly(tool_number(run, 0, "mine.x"), 7);
    assert_string_equal(json_string_value(json_object_get(run->json, "note")), "kept");
    assert_contains(run->output, "2 cases: 1 passed, 1 failed.");
}

TEST(bad_stored_results_are_named) {
    static const char *const rows[][2] = {
        {"", "is empty"},
        {"[1]", "no JSON object"},
        {"{\"cases\": []}", "no \"schema\""},
        {"{\"schema\": 2, \"cases\": [7]}", "needs a newer dnnprobe"},
        {"{\"schema\": 1}", "no \"cases\""},
        {"{\"schema\": 1, \"cases\": [\n{\"id\": \"a\", \"sta",
         "bad.json:2: the file is cut short"},
        {"{\"schema\": 1, \"cases\": [{\"id\": \"a\", \"status\": \"FINE\"}]}",
         "no known \"status\""},
        {"{\"schema\": 1, \"cases\": [{\"status\": \"PASSED\"}]}", "no \"id\""},
        {"{\"schema\": 1, \"cases\": [{\"id\": \"a\", \"status\": \"PASSED\", \"time\": "
         "{\"median_ms\": \"1\"}}]}",
         "not a number"},
        {"{\"schema\": 1, \"cases\": []}{}", "more follows"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tool_write_text("bad.json", rows[i][0]);
        for (int j = 0; j < 2; j++) {
            const struct tool_run *run =
                tool_run(NULL, j ? "report bad.json" : "--reorder 4 --baseline=bad.json");
            assert_int_equal(run->code, 2);
            assert_contains(run->output, rows[i][1]);
            assert_null(run->json);
        }
    }
}

TEST(a_bad_path_is_found_before_the_run_and_spoils_no_other_file) {
    static const char *const options[] = {"junit", "csv", "markdown", "html"};
    for (int i = 0; i < COUNT_OF(options); i++) {
        const struct tool_run *run = tool_shell("echo old >r.json; \"$DNNPROBE\" run --reorder 4 "
                                                "--json=r.json --%s=no/r; echo $?; cat r.json*",
                                                options[i]);
        assert_string_equal(run->output,
                            "dnnprobe: cannot write no/r: No such file or directory\n4\nold\n");
    }
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" --reorder 4 --csv=same --html=./same");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "name the same file");
    run = tool_shell("\"$DNNPROBE\" report r.json --csv=r.json");
    assert_contains(run->output, "would overwrite an input");
    run = tool_run(NULL, "--reorder 4 --junit=/dev/full");
    assert_int_equal(run->code, 4);
    assert_int_equal(tool_case_count(run), 1);
}

TEST(an_interrupted_run_is_marked_partial_in_every_format) {
    const struct tool_run *run = tool_shell(
        "rm -f log; DNNPROBE_TEST_BUG=hang \"$DNNPROBE\" run --lib=\"$WRAPPER\" --mode=C --matmul "
        "2x3:3x4 2x3:3x13 2x3:3x5 " ALL_FORMATS " >log 2>&1 & "
        "until grep -qs hanging log; do sleep 0.05; done; kill $!; wait $! 2>/dev/null; echo $?; "
        "grep -c '\"partial\": true' r.json; grep -c 'name=\"partial\"' r.xml; grep -c ',partial' "
        "r.csv; "
        "grep -c 'are partial' r.md r.html; ls | grep -c tmp");
    assert_string_equal(run->output, "143\n1\n1\n1\nr.md:1\nr.html:1\n0\n");
}

TEST(only_cases_that_passed_a_check_are_shown_as_passed) {
    static const struct {
        const char *arguments, *heading;
        int skipped; // in JUnit
    } rows[] = {
        {"2x3:3x4", "passed", 0},
        {"2x3:3x4 --impl=none 2x3:3x4", "passed in part", 1},
        {"--mode=P 2x3:3x4", "unchecked", 1},
        {"--mode=R 2x3:3x4 2x3:3x5", "unchecked", 2},
        {"--mode=I 2x3:3x4", "unchecked", 1},
        {"--attr-post-ops=linear:0:0 16x3:3x16", "unchecked", 1},
        {"--impl=none 2x3:3x4", "nothing ran", 1},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char expected[96];
        text_format(expected, sizeof expected, "## dnnprobe: %s\n%d\n%d\n", rows[i].heading,
                    rows[i].skipped, !rows[i].skipped);
        const struct tool_run *run = tool_shell(
            "\"$DNNPROBE\" run --fix-times-per-prb=1 --matmul %s " ALL_FORMATS " >/dev/null; "
            "head -n 1 r.md; grep -c '<skipped' r.xml; grep -c '<h1>.*class=.passed' r.html",
            rows[i].arguments);
        assert_string_equal(run->output, expected);
    }
    assert_contains(
        tool_run(NULL, "--mode=R --matmul 2x3:3x4")->output,
        "unchecked: 1 of the cases that the next line counts as passed\ntests:1 passed:1 ");
}

TEST(a_single_sample_has_no_interval) {
    tool_require("chromium");
    const struct tool_run *run = tool_shell(
        "\"$DNNPROBE\" run --fix-times-per-prb=1 --matmul 2x3:3x4 --html=r.html; "
        "env -u LD_LIBRARY_PATH chromium --headless --no-sandbox --disable-gpu "
        "--disable-background-networking --user-data-dir=profile --dump-dom r.html 2>/dev/null | "
        "grep -o '<td class=\"number\">[^<]*'");
    assert_contains(run->output, " n=1 ");
    assert_contains(run->output, "\"number\">n=1\n");
    assert_lacks(run->output, "±");
}

TEST(markdown_fits_a_comment_however_long_the_run) {
    tool_write_text(
        "a.yaml",
        "cases: [{args: --reorder 4, repeats-per-prb: 1500, mode: I, expect: {kernel: none}}]");
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" run a.yaml --markdown=r.md >/dev/null; cat r.md");
    assert_between((int64_t)strlen(run->output), 30000, 65536);
    assert_contains(run->output, "### Failures (1500)");
    assert_contains(run->output, "- and 1450 more");
}

TEST(a_table_has_room_for_the_status_of_its_mode) {
    const struct tool_run *run = tool_run(NULL, "run --mode=I --reorder 4");
    assert_contains(run->output, "\nstatus      problem ");
    assert_contains(run->output, "\nINITIALIZED 4 ");
    assert_contains(tool_run(NULL, "run --mode=C --reorder 4")->output, "\nPASSED     4 ");
    run = tool_run(NULL, "replay --mode=I onednn_verbose,exec,cpu,teleport,x,undef,,,,4,1");
    assert_contains(run->output, "  status       kernel in the log");
    assert_contains(run->output, "  SKIPPED      x");
}

TEST(a_version_follows_the_name_of_its_library) {
    tool_write_text("other.json",
                    "{\"schema\": 1, \"library\": {\"name\": \"otherDNN\", \"version\": \"9.1\"}, "
                    "\"replays\": true, \"log\": {\"version\": \"3.7\"}, \"cases\": [{\"id\": "
                    "\"a\", \"status\": \"PASSED\", "
                    "\"kernel\": \"b\", \"logged\": {\"kernel\": \"c\"}}]}");
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" report other.json | tr -s ' \\n' ' '");
    assert_true(text_starts_with(run->output, "otherDNN 9.1"));
    assert_contains(run->output, "from oneDNN 3.7, and this is otherDNN 9.1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(independent_parsers_read_the_names_back),
        cmocka_unit_test(markdown_renders_names_as_text),
        cmocka_unit_test(a_browser_draws_the_page),
        cmocka_unit_test(control_characters_act_on_nothing),
        cmocka_unit_test(a_spreadsheet_gets_no_number_or_date_from_a_name),
        cmocka_unit_test(converting_stored_results_gives_the_same_files),
        cmocka_unit_test(stored_results_keep_keys_that_this_version_does_not_know),
        cmocka_unit_test(bad_stored_results_are_named),
        cmocka_unit_test(a_bad_path_is_found_before_the_run_and_spoils_no_other_file),
        cmocka_unit_test(an_interrupted_run_is_marked_partial_in_every_format),
        cmocka_unit_test(only_cases_that_passed_a_check_are_shown_as_passed),
        cmocka_unit_test(a_single_sample_has_no_interval),
        cmocka_unit_test(markdown_fits_a_comment_however_long_the_run),
        cmocka_unit_test(a_table_has_room_for_the_status_of_its_mode),
        cmocka_unit_test(a_version_follows_the_name_of_its_library),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
