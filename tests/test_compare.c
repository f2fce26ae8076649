// `dnnprobe compare`. Where a verdict is asserted, the wrapper sleeps to make it certain.
#include "support/testing.h"

#include "base/words.h"
#include "support/tool.h"

#define BRIEFLY " --max-ms-per-prb=30 --threads=1 "

static void assert_ids(const struct tool_run *run, const char *expected) {
    struct text ids = {0};
    for (int i = 0; i < tool_case_count(run); i++)
        text_printf(&ids, "%s%s", i ? " | " : "", tool_text(run, i, "id"));
    assert_string_equal(text_string(&ids), expected);
    text_free(&ids);
}

TEST(every_kernel_is_checked_and_has_a_reproducer_that_selects_it) {
    const struct tool_run *run =
        tool_run(NULL, "compare" BRIEFLY "--conv --dir=FWD_I mb1ic16ih5oc16kh3ph1");
    const int count = tool_case_count(run);
    struct text batch = {0};
    struct words kernels = {0};
    assert_int_equal(run->code, 0);
    assert_true(count >= 3);
    assert_string_equal(tool_text(run, count - 2, "kernel"), "ref:any");
    assert_string_equal(tool_text(run, count - 1, "kernel"), "dnnprobe:scalar");
    assert_true(tool_number(run, count - 1, "time.median_ms") > 0);
    for (int i = 0; i < count - 1; i++) {
        assert_string_equal(tool_text(run, i, "status"), "PASSED");
        assert_string_equal(tool_text(run, i + 1, "versus.id"), tool_text(run, 0, "id"));
        assert_true(tool_number(run, i + 1, "versus.low") <=
                    tool_number(run, i + 1, "versus.ratio"));
        assert_true(tool_number(run, i + 1, "versus.high") >=
                    tool_number(run, i + 1, "versus.ratio"));
        text_printf(&batch, "--reset %s\n", tool_text(run, i, "repro"));
        words_add(&kernels, tool_text(run, i, "kernel"), 0);
    }
    tool_write_text("again", batch.data);
    run = tool_run(NULL, "--batch=again --mode=I");
    for (int i = 0; i < kernels.count; i++)
        assert_string_equal(tool_text(run, i, "kernel"), kernels.items[i].text);
    words_free(&kernels);
    text_free(&batch);
}

TEST(a_wrong_or_crashing_kernel_fails_the_run_and_gets_no_time) {
    static const char *const rows[][2] = {{"crash", "CRASHED"}, {"last-float-unwritten", "FAILED"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" compare" BRIEFLY
                       "--lib= --lib=\"$WRAPPER\" --matmul 4x8:8x16 --json=result.json",
                       rows[i][0]);
        assert_int_equal(run->code, 1);
        assert_true(tool_number(run, 0, "time.median_ms") > 0);
        assert_string_equal(tool_text(run, 1, "status"), rows[i][1]);
        assert_false(tool_has(run, 1, "time.median_ms"));
        assert_false(tool_has(run, 1, "versus.ratio"));
    }
}

// A kernel for SSE4.1 has no VNNI on any CPU, and the reference kernel has no such limit.
TEST(a_documented_limit_fails_the_run_only_in_the_first_choice) {
    static const char command[] = "compare --mode=C %s --conv --dt=u8:s8:s32,s8:s8:f32 --stag=axb "
                                  "--dtag=axb mb1ic32ih6oc16kh3";
    assert_int_equal(tool_run(NULL, command, "")->code, 0);
    assert_int_equal(tool_run(NULL, command, "--fill=full --isa=sse41")->code, 1);
    const struct tool_run *run = tool_run(NULL, command, "--fill=full");
    assert_contains(run->output, "does not fail the run");
    for (int i = 0; i < tool_case_count(run); i++) {
        if (tool_number(run, i, "choice") > 1)
            assert_string_equal(tool_text(run, i, "gate"), "ok");
    }
}

TEST(it_says_when_the_first_choice_is_not_the_fastest) {
    const struct tool_run *run =
        tool_run("stall-optimised", "compare" BRIEFLY "--matmul 2x3:3x4 2x3:3x5");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "The first choice is not the fastest: ref:any is ");
    assert_contains(run->output, "The first choice against the fastest kernel: ");
    assert_contains(run->output, "(2 slower). The worst:");
}

TEST(a_slower_library_exits_3_beyond_the_threshold) {
    static const struct {
        const char *options, *verdict;
        int code;
    } rows[] = {
        {"--lib= --lib=\"$WRAPPER\"", "slower", 3},
        {"--lib=\"$WRAPPER\",", "faster", 0},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("DNNPROBE_TEST_BUG=stall-optimised \"$DNNPROBE\" compare" BRIEFLY
                       "--matmul 2x3:3x4 2x3:3x5 %s --json=result.json --markdown=r.md",
                       rows[i].options);
        assert_int_equal(run->code, rows[i].code);
        assert_string_equal(tool_text(run, 1, "versus.verdict"), rows[i].verdict);
        assert_contains(tool_text(run, 1, "id"), "--matmul 2x3:3x4 --lib=");
        assert_contains(run->output, "as a geometric mean of 2 cases");
    }
    assert_contains(tool_shell("cat r.md")->output, "as a geometric mean of 2 cases (2 faster)");
}

TEST(each_library_is_held_against_the_first_with_the_same_settings) {
    const struct tool_run *run =
        tool_shell("DNNPROBE_TEST_BUG=stall-reference \"$DNNPROBE\" compare" BRIEFLY
                   "--lib= --lib=\"$WRAPPER\" --by=bia_mask --matmul --bia-dt=f32 --bia_mask=2,3 "
                   "4x3:3x4 --json=result.json");
    assert_int_equal(run->code, 3);
    assert_string_equal(tool_text(run, 3, "versus.id"), tool_text(run, 1, "id"));
    assert_string_equal(tool_text(run, 3, "gate"), "slower");
    assert_contains(run->output, "against row 2");
}

TEST(a_base_without_a_time_gives_way_to_the_next) {
    const struct tool_run *run =
        tool_run(NULL, "compare" BRIEFLY "--by=dt --matmul --dt=f64,f32,u8:s8:f32 4x3:3x4");
    assert_string_equal(tool_text(run, 2, "versus.id"), tool_text(run, 1, "id"));
}

TEST(a_slower_setting_is_no_failure) {
    const struct tool_run *run =
        tool_run("stall-reference",
                 "compare" BRIEFLY "--by=bia_mask --matmul --bia-dt=f32 --bia_mask=2,3 4x3:3x4");
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 1, "contender"), "--bia_mask=3");
    assert_string_equal(tool_text(run, 1, "versus.verdict"), "slower");
}

TEST(variants_come_from_flags_sweeps_and_case_files) {
    assert_ids(tool_run(NULL, "compare --mode=L --reorder 4 --threads=1,2 --threads=1"),
               "--reorder 4 --threads=1 | --reorder 4 --threads=2 | --reorder 4 --threads=1 (2)");
    assert_ids(tool_run(NULL, "compare --mode=L --by=sdt --reorder --sdt=s8,u8 --ddt=s8,u8 4"),
               "--reorder --sdt=s8 --ddt=s8 4 | --reorder --sdt=u8 --ddt=s8 4 | --reorder --sdt=s8 "
               "--ddt=u8 4 | --reorder --sdt=u8 --ddt=u8 4");
    assert_ids(tool_run(NULL, "compare --mode=L --by=mb --ip --mb=1,8 ic2oc2"),
               "--ip mb1ic2oc2 | --ip mb8ic2oc2");
    tool_write_text("a.yaml", "cases: [{op: reorder, isa: [sse41, avx2], problems: [4, 5, 4]}]");
    assert_ids(tool_run(NULL, "compare --mode=L a.yaml --shard=1/2"),
               "--reorder 4 --isa=sse41 | --reorder 4 --isa=avx2 | --reorder 4 #2 --isa=sse41 | "
               "--reorder 4 #2 --isa=avx2");
}

TEST(bad_comparisons_are_refused_before_the_run) {
    static const struct {
        const char *arguments, *message;
        int code;
    } rows[] = {
        {"compare --by=dt --matmul 2x3:3x4", "nothing to compare", 2},
        {"compare --by=dtt --matmul 2x3:3x4", "did you mean --dt?", 2},
        {"compare --threads=1,x --matmul 2x3:3x4", "'x' is not a whole number", 2},
        {"compare --threads=$(seq -s, 1 40) --matmul 2x3:3x4", "at most 34 contenders", 2},
        {"run --by=dt --matmul --dt=f32,s8 2x3:3x4", "--by is for 'dnnprobe compare'", 2},
        {"compare --baseline=a.json --matmul 2x3:3x4", "--baseline is for", 2},
        {"compare --lib= --lib=/no/such --matmul 2x3:3x4", "cannot load /no/such", 4},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "%s", rows[i].arguments);
        assert_int_equal(run->code, rows[i].code);
        assert_contains(run->output, rows[i].message);
        assert_null(run->json);
    }
}

// The optimised kernel may need narrower weights than the reference one, or may not.
TEST(variants_take_turns_on_the_same_data_while_the_others_are_stopped) {
    tool_write_text("a.yaml",
                    "defaults: {op: matmul, dt: u8:s8:f32, mode: P, problems: 4x64:64x16}\n"
                    "cases: [{isa: avx2}, {isa: default, impl: ref}]");
    const struct tool_run *run =
        tool_run("log-calls", "compare a.yaml --by=impl --max-ms-per-prb=60");
    assert_int_equal(tool_case_count(run), 2);
    run = tool_shell(
        "cut -d' ' -f2 calls | sort -u | wc -l; cut -d' ' -f3 calls | sort -u | tr -d '\\n'");
    assert_string_equal(run->output, "1\n-T");
}

TEST(an_interrupt_leaves_no_stopped_worker) {
    const struct tool_run *run = tool_shell(
        "rm -f calls; DNNPROBE_TEST_BUG=log-calls \"$DNNPROBE\" compare --lib=\"$WRAPPER\" "
        "--lib=\"$WRAPPER\" --mode=P "
        "--repeats-per-prb=1000 --matmul 2x3:3x4 --json=result.json >/dev/null 2>&1 & "
        "until grep -qs T calls; do sleep 0.01; done; kill $!; wait $! 2>/dev/null; echo $?; "
        "for pid in $(cut -d' ' -f1 calls | sort -u); do kill -0 $pid 2>/dev/null && echo $pid "
        "lives; done");
    assert_string_equal(run->output, "143\n");
    assert_true(json_is_true(json_object_get(run->json, "partial")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_is_checked_and_has_a_reproducer_that_selects_it),
        cmocka_unit_test(a_wrong_or_crashing_kernel_fails_the_run_and_gets_no_time),
        cmocka_unit_test(a_documented_limit_fails_the_run_only_in_the_first_choice),
        cmocka_unit_test(it_says_when_the_first_choice_is_not_the_fastest),
        cmocka_unit_test(a_slower_library_exits_3_beyond_the_threshold),
        cmocka_unit_test(each_library_is_held_against_the_first_with_the_same_settings),
        cmocka_unit_test(a_base_without_a_time_gives_way_to_the_next),
        cmocka_unit_test(a_slower_setting_is_no_failure),
        cmocka_unit_test(variants_come_from_flags_sweeps_and_case_files),
        cmocka_unit_test(bad_comparisons_are_refused_before_the_run),
        cmocka_unit_test(variants_take_turns_on_the_same_data_while_the_others_are_stopped),
        cmocka_unit_test(an_interrupt_leaves_no_stopped_worker),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
