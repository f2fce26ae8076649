// The commands and their reports, as a user or a script meets them.
#include "support/testing.h"

#include "report/console/terminal.h"
#include "support/tool.h"

TEST(called_like_benchdnn_it_answers_like_benchdnn) {
    const struct tool_run *run = tool_run(
        NULL, "--conv --skip-impl=ref --dir=FWD_I --dt=s8:s8:s8 --attr-scales=src:common:2 "
              "--attr-post-ops=sum mb1ic512iw121oc512ow122kw6pw3nconv1d:21");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "0:PASSED (");
    assert_contains(run->output, " ms) __REPRO: --conv --dir=FWD_I --dt=s8:s8:s8 "
                                 "--attr-scales=src:common:2 --attr-post-ops=sum "
                                 "--skip-impl=ref mb1ic512iw121oc512ow122kw6pw3nconv1d:21\n");
    assert_contains(run->output, "\ntests:1 passed:1 skipped:0 mistrusted:0 unimplemented:0 "
                                 "invalid_arguments:0 failed:0 listed:0\n");
    assert_exactly(tool_number(run, 0, "check.total"), 512 * 122);
    assert_false(tool_has(run, 0, "time.samples"));
}

TEST(each_mode_has_its_status) {
    static const char *const rows[][2] = {
        {"C", "PASSED"},      {"cp", "PASSED"}, {"P", "EXECUTED"}, {"R", "EXECUTED"},
        {"I", "INITIALIZED"}, {"L", "LISTED"},  {"B", "PASSED"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_run(NULL, "--matmul --fix-times-per-prb=3 8x8:8x8 --mode=%s", rows[i][0]);
        assert_int_equal(run->code, 0);
        assert_string_equal(tool_text(run, 0, "status"), rows[i][1]);
        assert_true(i == 1 || i == 2 ? tool_number(run, 0, "time.samples") == 3
                                     : !tool_has(run, 0, "time"));
    }
}

TEST(perf_lines_follow_their_template) {
    const struct tool_run *run =
        tool_run(NULL, "--mode=P --fix-times-per-prb=1 --conv mb1ic2ih3oc5kh3ph1nfirst");
    assert_contains(run->output, "\nperf,engine,impl,name,prb,Gops,max_ctime,min_time,min_Gflops,"
                                 "avg_time,avg_Gflops\nperf,cpu,");
    // 49 taps lie inside the image.
    assert_contains(
        run->output,
        ",first,--mode=P --fix-times-per-prb=1 --conv mb1ic2ih3oc5oh3kh3ph1nfirst,9.8e-07,");
    assert_contains(run->output, "\ntotal perf: min(ms):");
    assert_lacks(run->output, "0:EXECUTED");

    run = tool_run(NULL, "--mode=P --fix-times-per-prb=1 --perf-template=csv --matmul --stag=abx "
                         "--attr-post-ops=relu 2x3:3x4");
    assert_contains(run->output, ",,f32:f32:f32,ab,any,any,--attr-post-ops=relu ,2x3:3x4,4.8e-08,");
    run = tool_run(NULL, "--mode=P --fix-times-per-prb=1 --matmul 2x3:3x4 "
                         "--perf-template=%%idx%%/%%driver%%/%%Kiobytes%%");
    assert_contains(run->output, "\nidx/driver/Kiobytes\n0/matmul/0.104\n");
    run = tool_run(NULL, "--mode=P --matmul 2x3:3x4 --perf-template=%%tmie%%");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "did you mean 'time'?");
}

TEST(json_has_the_keys_of_schema_1) {
    const struct tool_run *run = tool_run(
        NULL, "run --matmul --fix-times-per-prb=7 --threads=1 --seed=1,2 '8x9:9x10n\"a\\<é>\"'");
    assert_int_equal(json_integer_value(json_object_get(run->json, "schema")), 1);
    assert_non_null(json_object_get(json_object_get(run->json, "tool"), "version"));
    assert_int_equal(
        json_integer_value(json_object_get(json_object_get(run->json, "machine"), "threads")), 1);
    assert_string_equal(tool_text(run, 0, "id"), "--matmul '8x9:9x10_n\"a\\<é>\"'");
    assert_string_equal(tool_text(run, 1, "id"), "--matmul '8x9:9x10_n\"a\\<é>\"' #2");
    assert_contains(tool_text(run, 1, "repro"), "--seed=2");
    assert_contains(tool_text(run, 0, "library.version"), "3.");
    assert_contains(tool_text(run, 0, "library.path"), "libdnnl");
    const double median = tool_number(run, 0, "time.median_ms");
    assert_true(tool_number(run, 0, "time.min_ms") <= tool_number(run, 0, "time.low_ms"));
    assert_true(tool_number(run, 0, "time.low_ms") <= median &&
                median <= tool_number(run, 0, "time.high_ms"));
    assert_near(tool_number(run, 0, "gflops") * median * 1e6, 2 * 8 * 9 * 10, 1e-3);
    assert_near(tool_number(run, 0, "gbps") * median * 1e6, 4 * (72 + 90 + 80), 1e-3);
}

TEST(the_table_fits_the_terminal_and_marks_what_to_beware_of) {
    for (int width = 60; width <= 140; width += 20) {
        const struct tool_run *run =
            tool_shell("COLUMNS=%d \"$DNNPROBE\" run --mode=P --fix-times-per-prb=9 --conv "
                       "--dt=f32,u8:s8:u8 --impl=ref ic3ih5oc4kh3 "
                       "--impl= --attr-post-ops=sum+relu ic3ih5iw6oc4kh3kw2nlayer "
                       "--attr-scales=src:per_dim_1 ic1oc1iw2kw1",
                       width);
        assert_int_equal(run->code, 0);
        assert_contains(run->output, "ref:any [ref]");
        assert_contains(run->output, "unchecked");
        assert_contains(run->output, "library's limit");
        assert_lacks(run->output, "\033");
        char *copy = memory_copy_string(run->output);
        for (char *cursor = copy; cursor;)
            assert_between(terminal_columns(text_next_field(&cursor, '\n')), 0, width);
        free(copy);
    }
}

TEST(a_wrong_kernel_gets_no_speed_figure) {
    const struct tool_run *run = tool_run("last-dst-wrong", "run --matmul 8x9:9x10");
    assert_int_equal(run->code, 1);
    assert_false(tool_has(run, 0, "gflops"));
    assert_contains(run->output, "dst[7,9]: expected ");
    assert_contains(run->output, "reproduce: dnnprobe ");
    run = tool_run("last-dst-wrong", "--mode=CP --matmul 8x9:9x10");
    assert_contains(run->output, "0:FAILED (errors:1 total:80) (");
    assert_lacks(run->output, "perf,");
}

TEST(a_skip_says_whose_limit_it_is) {
    const struct tool_run *run =
        tool_run(NULL, "--matmul --impl=nothing 1x1:1x1 --reset 1000000x1000000:1000000x1000000 "
                       "--attr-post-ops=clip:2:1 1x1:1x1");
    assert_int_equal(run->code, 0);
    assert_contains(run->output,
                    "0:SKIPPED (Skip-impl option hit) (filter's limit: --impl leaves none of ");
    assert_contains(tool_text(run, 1, "reason"),
                    "machine's limit: the case needs 24 TB of memory, and ");
    assert_string_equal(tool_text(run, 2, "reason"), "library's limit: clip needs alpha <= beta");
    assert_string_equal(tool_text(run, 2, "limit"), "library");
}

TEST(a_pass_that_proves_little_is_mistrusted) {
    const struct tool_run *run = tool_run(
        NULL, "--matmul --attr-post-ops=linear:0:0,abs+linear:-1:-1+log,clip:3:3 16x16:16x16 "
              "--dt=u8:s8:s8 --attr-post-ops=abs+linear:1:500 16x16:16x16");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "mistrusted:4");
    assert_contains(tool_text(run, 0, "reason"), "zero or saturated");
    assert_contains(tool_text(run, 1, "reason"), "cannot be judged");
    assert_contains(tool_text(run, 2, "reason"), "every output is 3");
    assert_contains(tool_text(run, 3, "reason"), "zero or saturated");
}

TEST(unusual_but_valid_cases_pass) {
    const struct tool_run *run = tool_run(
        NULL,
        "--matmul 0x4:4x5 1x1:1x1 --strides=0x1:: --impl=ref 4x5:5x6 --reset --wtag=BA3a5b "
        "7x11:11x13 --reset "
        "--attr-scratchpad=user --dt=u8:s8:f32 --attr-scales=wei:per_ocic:f32:32x1 6x64:64x9 "
        "--conv mb0ic3ih5oc4kh3 "
        "mb1ic3iw4oc5kw2pw6 --dt=s8:s8:s32 --attr-zero-points=src:per_dim_1 g2ic6id4oc4kd2dd1pd1");
    assert_contains(run->output, "tests:8 passed:8 ");
    assert_contains(
        tool_run(NULL, "--ref=scalar --conv --attr-post-ops=gelu_erf ic16ih9oc16kh3")->output,
        "tests:1 passed:1 ");
}

TEST(bad_input_runs_nothing_and_keeps_an_older_report) {
    tool_write_text("old.json", "kept");
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" --json=old.json --matmul 2x2:2x2 4x5:6x7");
    assert_int_equal(run->code, 2);
    assert_string_equal(run->output, "dnnprobe: 4x5:6x7: K is 5 in src but 6 in weights\n");
    assert_int_equal(
        tool_shell("\"$DNNPROBE\" --json=old.json --lib=./absent --matmul 2x2:2x2")->code, 4);
    assert_string_equal(tool_shell("cat old.json*")->output, "kept");
    assert_contains(tool_shell("\"$DNNPROBE\" rnu")->output, "did you mean 'run'?");
    assert_int_equal(tool_shell("\"$DNNPROBE\"")->code, 2);
}

TEST(an_unwritable_report_is_found_before_the_run) {
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" --json=absent/a.json --matmul 2x2:2x2");
    assert_int_equal(run->code, 4);
    assert_string_equal(run->output,
                        "dnnprobe: cannot write absent/a.json: No such file or directory\n");
    assert_int_equal(tool_shell("\"$DNNPROBE\" --json=/dev/full --matmul 2x2:2x2")->code, 4);
    assert_int_equal(tool_shell("\"$DNNPROBE\" --matmul 2x2:2x2 >/dev/full")->code, 4);
}

TEST(info_help_and_version_answer) {
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" info --threads=3");
    assert_contains(run->output, "version    oneDNN 3.");
    assert_contains(run->output, "threads    3 ");
    assert_contains(tool_shell("\"$DNNPROBE\" --version")->output, "dnnprobe 0.");
    run = tool_shell("\"$DNNPROBE\" --matmul --help");
    assert_contains(run->output, "--bia_mask=");
    assert_lacks(run->output, "--mb=");
}

TEST(the_examples_in_the_help_run) {
    const struct tool_run *run = tool_shell(
        "mkdir cases && cp \"$SOURCE_ROOT/cases/smoke.yaml\" cases && "
        "\"$DNNPROBE\" run cases --fix-times-per-prb=1 --json=old.json >/dev/null; "
        "\"$DNNPROBE\" help all | sed -n '/^Examples/,/^$/s/^  dnnprobe //p' | while read "
        "-r line; do "
        "\"$DNNPROBE\" $line --fix-times-per-prb=1 --threshold=1000 >/dev/null 2>errors; "
        "echo code $?; grep -v 'will be measured again' errors; done");
    assert_string_equal(run->output, "code 0\ncode 0\ncode 0\ncode 0\ncode 0\n");
}

TEST(shrink_drops_attributes_and_cuts_sizes) {
    const struct tool_run *run = tool_run(
        "saturated-before-dst-scale",
        "shrink --matmul --dt=u8:s8:s8 --bia-dt=f32 --attr-scales=src:common:0.5+dst:common:2 "
        "--attr-zero-points=src:common:3 --attr-post-ops=relu 3x40x70:3x70x50nname");
    assert_int_equal(run->code, 1);
    assert_string_equal(tool_text(run, 0, "status"), "FAILED");
    assert_contains(tool_text(run, 0, "id"),
                    "--matmul --dt=u8:s8:s8 --attr-scales=dst:common:2 1x");
    assert_between((int)tool_number(run, 0, "check.total"), 1, 4);

    run = tool_run(
        "crash", "shrink --conv --dt=u8:s8:u8 --attr-post-ops=sum+relu g2mb3ic32ih14oc96kh3sh2ph1");
    assert_string_equal(tool_text(run, 0, "status"), "CRASHED");
    assert_string_equal(tool_text(run, 0, "id"), "--conv --dir=FWD_D mb1ic1iw1oc13ow1kw1pw0");
    run = tool_run(NULL, "shrink --matmul 4x4:4x4");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "nothing to shrink");
}

TEST(perf_fields_show_what_benchdnn_s_show) {
    static const char *const rows[][3] = {
        {"--eltwise 3x4", "%mb%", "0"},
        {"--eltwise --mb=5 3x4", "%mb%/%desc%", "5/5x4"},
        {"--matmul 3x4:4x5", "%mb%/%group%/%prop%/%ctx-exe%", "///auto:auto:auto"},
        {"--binary --stag=abx:axb 2x3x4:2x3x4", "%stag%/%cfg%", "abc:acb/f32:f32"},
        {"--lnorm --flags=CH --stat_tag=abx 2x3x4", "%flags%/%stat_tag%/%sdt%", "CH/ab/f32:f32"},
        {"--softmax --axis=0 --inplace=true 2x3", "%axis%/%inplace%", "0/true"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char line[100];
        text_format(line, sizeof line, "\n=%s=\n", rows[i][2]);
        assert_contains(
            tool_run(NULL, "--mode=S %s --perf-template==%s=", rows[i][0], rows[i][1])->output,
            line);
    }
}

TEST(the_least_creation_time_is_that_of_a_cache_hit) {
    static const char command[] =
        "ONEDNN_VERBOSE=2 \"$DNNPROBE\" --mode=S --eltwise 3x4 --perf-template==";
    assert_lacks(tool_shell("%s%%ctime%%", command)->output, "cache_hit");
    const struct tool_run *run = tool_shell("%s%%-ctime%%,%%0ctime%%,%%+ctime%%", command);
    assert_contains(run->output, "cache_hit");
    char *at = strstr(strstr(run->output, "max_ctime"), "\n=") + 1;
    const double least = strtod(at + 1, &at);
    const double mean = strtod(at + 1, &at);
    assert_true(least > 0 && least <= mean && mean <= strtod(at + 1, NULL));
}

TEST(parallel_creation_asks_for_a_scratchpad_and_keeps_the_id) {
    const struct tool_run *run =
        tool_run(NULL, "--mode=R --onednn-verbose=1 --mode-modifier=P --eltwise 3x4");
    assert_contains(run->output, "attr-scratchpad:user");
    assert_string_equal(tool_text(run, 0, "id"), "--eltwise 3x4");
    assert_contains(tool_text(run, 0, "repro"), "--mode-modifier=P");
}

TEST(a_listing_is_the_same_with_and_without_a_report) {
    static const char arguments[] = "--mode=L --start=1 --reorder --ddt=s8,u8 4 --brgemm 2x2:2x2";
    assert_string_equal(
        tool_shell("\"$DNNPROBE\" %s | grep -v ^total >plain; \"$DNNPROBE\" %s --json=l.json | "
                   "grep -v ^total | cmp - plain && grep -c LISTED plain",
                   arguments, arguments)
            ->output,
        "2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(called_like_benchdnn_it_answers_like_benchdnn),
        cmocka_unit_test(each_mode_has_its_status),
        cmocka_unit_test(perf_lines_follow_their_template),
        cmocka_unit_test(json_has_the_keys_of_schema_1),
        cmocka_unit_test(the_table_fits_the_terminal_and_marks_what_to_beware_of),
        cmocka_unit_test(a_wrong_kernel_gets_no_speed_figure),
        cmocka_unit_test(a_skip_says_whose_limit_it_is),
        cmocka_unit_test(a_pass_that_proves_little_is_mistrusted),
        cmocka_unit_test(unusual_but_valid_cases_pass),
        cmocka_unit_test(bad_input_runs_nothing_and_keeps_an_older_report),
        cmocka_unit_test(an_unwritable_report_is_found_before_the_run),
        cmocka_unit_test(info_help_and_version_answer),
        cmocka_unit_test(the_examples_in_the_help_run),
        cmocka_unit_test(shrink_drops_attributes_and_cuts_sizes),
        cmocka_unit_test(perf_fields_show_what_benchdnn_s_show),
        cmocka_unit_test(the_least_creation_time_is_that_of_a_cache_hit),
        cmocka_unit_test(parallel_creation_asks_for_a_scratchpad_and_keeps_the_id),
        cmocka_unit_test(a_listing_is_the_same_with_and_without_a_report),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
