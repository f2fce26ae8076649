// Commands as people paste them, and the spellings of old benchdnns.
#include "support/testing.h"

#include <unistd.h>

#include "input/args/command_line.h"
#include "support/tool.h"

static struct text lines, messages;

// Reads a command line, which ends with NULL. Its cases go to `lines`, separated by " | ".
static bool read_words(const char *const *words) {
    struct suite suite = {0};
    char *copies[8];
    int count = 0;
    for (; words[count]; count++)
        copies[count] = memory_copy_string(words[count]);
    const bool ok = command_line_read(count, copies, "C", false, &suite);
    text_clear(&lines);
    text_clear(&messages);
    for (int i = 0; i < suite.count; i++)
        text_printf(&lines, "%s%s", i ? " | " : "", suite.cases[i].line);
    words_join(&messages, ok ? &suite.warnings : &suite.errors, "\n");
    suite_free(&suite);
    while (count)
        free(copies[--count]);
    return ok;
}

#define READ(...) read_words((const char *const[]){__VA_ARGS__, NULL})

static void assert_cases(bool ok, const char *expected) {
    if (!ok)
        fail_msg("%s: %s", expected, text_string(&messages));
    assert_string_equal(text_string(&lines), expected);
}

TEST(what_surrounds_the_arguments_is_dropped) {
    static const char *const texts[] = {
        "--matmul --stag=ba 2x3:3x4",
        "./benchdnn --matmul --stag=ba 2x3:3x4",
        "$ A=1 B='x y' numactl --physcpubind=3 -m 0 ../b/benchdnn --stag=ba --matmul 2x3:3x4",
        "me@box:~/it's# cd build && time ./benchdnn --matmul --stag=ba 2x3:3x4 2>&1 | tee out",
        "PS C:\\b> .\\tests\\benchdnn.exe --matmul --stag=\"ba\" 2x3:3x4 > out.txt # slow",
        "$BENCH --stag=ba --matmul 2x3:3x4; echo done",
        "12:FAILED (errors:1 total:8) (it's 3 ms) __REPRO: --matmul --stag=ba 2x3:3x4",
        "\033[31m0:CRASHED\033[0m __REPRO: --matmul --stag=ba 2x3:3x4\r\ntests:1 passed:0\r\n",
        "perf,cpu,gemm,,--matmul --stag=ba 2x3:3x4,0.1,0.2",
        "run: --matmul --stag=ba 2x3:3x4",
        "dnnprobe run --matmul --stag=ba 2x3:3x4",
        "benchdnn --matmul \\\n    --stag=ba \\\n    2x3:3x4\n",
        "benchdnn --matmul \\ --stag=ba \\ 2x3:3x4",
        "benchdnn\n--matmul\n--stag=ba\n2x3:3x4",
        "benchdnn --matmul --stag=ba\n 2x3:3x4 2>&1 > out.txt # slow",
        "`benchdnn \u2013matmul\u00A0--stag=\u201Cba\u201D 2x3:3x4`",
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_cases(READ(texts[i]), "--matmul --stag=ba 2x3:3x4");
    assert_cases(READ("./benchdnn ic1ih2oc1kh1"), "--conv ic1ih2oc1oh2kh1ph0");
    assert_cases(READ("benchdnn --dir=FWD_I ic1ih2oc1kh1n\"a b\""),
                 "--conv --dir=FWD_I 'ic1ih2oc1oh2kh1ph0na b'");
}

TEST(nothing_of_it_is_run) {
    const struct tool_run *run = tool_run(
        NULL, "'touch a; X=$(touch b) `touch c` ./benchdnn --reorder 4 >d; touch e && touch f'");
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_contains(run->output, "not run: touch a");
    for (char name[] = "a"; *name <= 'f'; name[0]++)
        assert_int_not_equal(access(name, F_OK), 0);
}

TEST(threads_and_the_instruction_set_are_honoured) {
    assert_cases(READ("OMP_NUM_THREADS=3,1 ONEDNN_MAX_CPU_ISA=AVX2 benchdnn --reorder 4"),
                 "--reorder --isa=avx2 --threads=3 4");
    assert_cases(READ("export DNNL_MAX_CPU_ISA=sse41\nbenchdnn --reorder 4"),
                 "--reorder --isa=sse41 4");
    assert_cases(READ("$env:OMP_NUM_THREADS=\"2\"; .\\benchdnn.exe --reorder 4"),
                 "--reorder --threads=2 4");
    assert_cases(READ("OMP_NUM_THREADS=$(nproc) ONEDNN_MAX_CPU_ISA=ALL benchdnn --reorder 4"),
                 "--reorder 4");
    assert_contains(messages.data, "OMP_NUM_THREADS=$(nproc)");
    assert_false(READ("ONEDNN_MAX_CPU_ISA=AVX512_MIC benchdnn --reorder 4"));
    assert_contains(messages.data, "AVX512_MIC");
}

TEST(each_command_stands_alone_and_the_users_options_win) {
    assert_cases(READ("OMP_NUM_THREADS=3 benchdnn --mode=P --reorder --ddt=s8 4", "--reorder 5"),
                 "--mode=P --reorder --threads=3 --ddt=s8 4 | --reorder 5");
    assert_cases(
        READ("--threads=1", "OMP_NUM_THREADS=3 benchdnn --reorder --engine=gpu 4", "--engine=cpu"),
        "--reorder --threads=1 4");
    assert_cases(READ("--dt=s8,u8", "benchdnn --eltwise --reset --dt=bf16 4"),
                 "--eltwise --dt=s8 4 | --eltwise --dt=u8 4");
    assert_cases(READ("0:FAILED __REPRO: --reorder --ddt=s8 4\n1:FAILED __REPRO: --reorder 5"),
                 "--reorder --ddt=s8 4 | --reorder 5");
}

TEST(a_batch_file_or_a_case_file_may_have_pasted_lines) {
    tool_write_text("mixed", "--reorder --ddt=s8 1 # as ./benchdnn --reorder 9 did\r\n"
                             "OMP_NUM_THREADS=3 ./benchdnn --eltwise \\\r\n  --alg=tanh 2\r\n"
                             "7:FAILED (it's wrong) __REPRO: --reorder 3\r\n"
                             "taskset -c 0 ./benchdnn --reorder 4\r\n"
                             "5\r\n");
    assert_cases(READ("--batch=mixed"),
                 "--reorder --ddt=s8 1 | --eltwise --threads=3 --alg=tanh 2 | "
                 "--reorder 3 | --reorder 4 | --reorder --ddt=s8 5");
    tool_write_text("renamed", "numactl -m 0 ./old --reorder 1\ncreate: --reorder 2\n");
    assert_cases(READ("--batch=renamed"), "--reorder 1 | --reorder 2");
    tool_write_text("bad",
                    "--reorder 1\n./benchdnn --reorder 2\n./benchdnn --reorder 3 --ddt=s8\n");
    assert_false(READ("--batch=bad"));
    assert_contains(messages.data, "bad:3: the pasted command: --ddt=s8: this option comes after");
    tool_write_text("loop", "./benchdnn --reorder --batch=loop\n");
    assert_false(READ("--batch=loop"));
    assert_contains(messages.data, "include loop");
    tool_write_text("a.yaml", "cases:\n  - args: ./benchdnn --pool --cfg=s8u8 ic1ih2kh2\n");
    assert_cases(READ("a.yaml"), "--pool --dt=s8:u8 ic1ih2oh1kh2ph0");
}

TEST(old_spellings_are_translated_aloud) {
    static const char *const rows[][3] = {
        {"--cfg=u8s8bf16", "--dt=u8:s8:bf16", "--dt=u8:s8:bf16"},
        {"--cfg=bf16bf16bf16_wino", "--dt=bf16:bf16:bf16", "old spelling"},
        {"--attr-scales=src:common:0.25*+wei:per_oc:0.5*",
         "--attr-scales=src:common:0.25+wei:per_oc", "generated"},
        {"--attr-zero-points=src:1*_dst:-2", "--attr-zero-points=src:common:1+dst:common:-2",
         "run time"},
        {"--attr-oscale=common:2.5", "--attr-scales=wei:common:2.5", "no exact equal"},
        {"--attr-post-ops='sum:0.5:s8;brelu:6;relu:0:0:2;'",
         "--attr-post-ops=sum:0.5:0:s8+clip:0:6+relu+linear:2", "old spelling"},
        {"--attr-post-ops=gelu+logsigmoid", "--attr-post-ops=gelu_tanh+soft_relu:-1", "gelu_tanh"},
        {"--attr=oscale=per_oc:2;post_ops='sum;relu'",
         "--attr-scales=wei:per_oc --attr-post-ops=sum+relu", "no exact equal"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char expected[256];
        text_format(expected, sizeof expected, "--matmul %s 2x3:3x4", rows[i][1]);
        assert_cases(READ("--matmul", rows[i][0], "2x3:3x4"), expected);
        assert_contains(text_string(&messages), rows[i][2]);
    }
    assert_cases(READ("--matmul", "mb2_m3n4k5_nfc"), "--matmul 2x3x5:2x5x4_nfc");
    assert_cases(READ("--reorder", "--attr-oscale=per_dim_0:2", "4"),
                 "--reorder --attr-scales=src:per_dim_0 4");
    assert_lacks(messages.data, "no exact equal");
    assert_cases(READ("benchdnn --matmul --bia_dt=f32 --attr-scales=wei:per_oc:2 m2n4k3"),
                 "--matmul --bia-dt=f32 --attr-scales=wei:per_oc 2x3:3x4");
    assert_contains(messages.data, "--bia_dt=f32 is an old spelling");
}

TEST(clearing_one_kind_of_scale_leaves_the_other) {
    assert_cases(READ("--reorder --attr-oscale=common:2 --attr-scales= 1 --attr-oscale= 2 "
                      "--attr-scales=dst:common:3 --attr-oscale= 3 --attr-scales= 4"),
                 "--reorder --attr-scales=src:common:2 1 | --reorder 2 | "
                 "--reorder --attr-scales=dst:common:3 3 | --reorder 4");
    tool_write_text("quoted",
                    "--reorder --attr-scales=\"src:common:2*\" --attr-post-ops=\"'sum'\" 1");
    assert_cases(READ("--batch=quoted"),
                 "--reorder --attr-scales=src:common:2 --attr-post-ops=sum 1");
}

TEST(todays_spellings_get_no_note) {
    assert_true(READ("--matmul", "--bia_dt=f32", "--attr-scales=,wei:3:f16:1x1+dst:common:1e+3",
                     "--attr-post-ops=hardswish+soft_relu+add:f32:per_dim_01,", "2x3:3x4"));
    assert_string_equal(text_string(&messages), "");
    assert_cases(READ("--rnn", "--cfg=u8u8u8u8", "sic1"),
                 "--rnn --cfg=u8u8u8u8 l1t1mb2sic1slc1dhc1dic1");
}

TEST(what_has_no_translation_names_its_cause) {
    static const char *const rows[][2] = {
        {"benchdnn --matmul 2x3:3x4 --stag=ba", "--stag=ba: this option comes after the last"},
        {"benchdnn --matmul 2x3:3x4 --cfg=f32", "--cfg=f32: this option comes after the last"},
        {"benchdnn --matmul --cfg=u8s9 2x3:3x4", "'u8s9' is not a list of types"},
        {"benchdnn --matmul --runtime_m=true m2n3k4", "--runtime_dims_masks"},
        {"benchdnn --eltwise --alg=brelu --alpha=6 4", "use --alg=clip"},
        {"benchdnn --matmul --stag=ba", "there is no problem"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        assert_false(READ(rows[i][0]));
        assert_contains(messages.data, rows[i][1]);
    }
}

TEST(commands_from_public_reports_are_read) {
    tool_require("shared");
    const struct tool_run *run = tool_shell(
        "tail -n +2 \"$SOURCE_ROOT/../shared/pasted.tsv\" | cut -f4 | while read -r text; do "
        "\"$DNNPROBE\" run --mode=L \"$text\" >out 2>&1 && echo read || tail -n1 out; "
        "grep -i unreadable out; done | sort -u");
    assert_string_equal(run->output,
                        "dnnprobe: the pasted command: --stag=ba: this option comes after the last "
                        "problem, so it would change nothing; move it before the problem\nread\n");
}

TEST(quoted_lines_take_the_driver_before_them) {
    assert_cases(
        READ("--matmul", "--reset\r\n--stag=ba # why\n--dt=f32, \\\n s8\n2x3:3x4_n\"a\"\n"),
        "--matmul --stag=ba 2x3:3x4_n\"a\" | --matmul --dt=s8:s8:s8 --stag=ba 2x3:3x4_n\"a\"");
    assert_cases(READ("--conv", "--dir=FWD_I --mb=3 ic1ih2oc1kh1"),
                 "--conv --dir=FWD_I mb3ic1ih2oc1oh2kh1ph0");
    assert_cases(READ("--reorder", "--ddt=s8 --stag=ba", "2x3 4x5"),
                 "--reorder --ddt=s8 --stag=ba 2x3 | --reorder --ddt=s8 --stag=ba 4x5");
    assert_false(READ("--ddt=s8 4"));
    assert_contains(messages.data, "name a driver first");
}

TEST(a_space_in_a_path_a_pattern_or_a_name_splits_nothing) {
    tool_write_text("my list", "4_nb");
    assert_cases(
        READ("--reorder", "--lib=a --b", "--match=r 4", "--batch=my list", "--reset", "5_na --b"),
        "--reorder '--lib=a --b' '5_na --b'");
    assert_cases(READ("--reorder", "--batch=my list"), "--reorder 4_nb");
    assert_cases(READ("--reorder", "--perf-template=%prb%\n%time%", "4"), "--reorder 4");
}

TEST(a_commands_own_output_adds_no_cases) {
    assert_cases(
        READ("$ OMP_NUM_THREADS=3 ./benchdnn --eltwise -v2 \\\n --alpha=0.33333334 --mb=1,2 7x4\n"
             "create: --eltwise --alpha=0.333333 1x4\nrun: --eltwise --alpha=0.333333 1x4\n"
             "[   1][DST][0:1] exp: -1 got: 2\n"
             "0:FAILED (errors:1 total:4) __REPRO: --eltwise --alpha=0.333333 1x4\n"
             "perf,cpu,jit,,--eltwise --alpha=0.333333 2x4,0,0.1\n"
             "1:PASSED __REPRO: --eltwise --alp\ntests:2 passed:1"),
        "--eltwise --threads=3 --alpha=0.33333334 1x4 | --eltwise --threads=3 --alpha=0.33333334 "
        "2x4");
    assert_contains(messages.data, "only the command is run");
    assert_cases(
        READ("run: --reorder 4\n0:FAILED __REPRO: --reorder 4\n0:FAILED __REPRO: --reorder 4"),
        "--reorder 4");
    // These lines are of other cases.
    assert_cases(READ("./benchdnn --reorder 4\n0:PASSED __REPRO: --reorder 4\n"
                      "7:FAILED __REPRO: --reorder --ddt=s8 4\n8:FAILED __REPRO: --reorder 5"),
                 "--reorder 4 | --reorder --ddt=s8 4 | --reorder 5");
}

TEST(an_echo_has_the_types_and_the_driver_of_its_command) {
    assert_cases(READ("./benchdnn --reorder 4\n5:FAILED __REPRO: --reorder --ddt=s8 4"),
                 "--reorder 4 | --reorder --ddt=s8 4");
    assert_cases(READ("--ddt=u8", "./benchdnn --reorder 4\n0:PASSED __REPRO: --reorder 4"),
                 "--reorder --ddt=u8 4");
    assert_cases(READ("./benchdnn --deconv --cfg=u8s8u8 g1ic1iw2oc1ow2kw1\n"
                      "0:PASSED __REPRO: --cfg=u8s8u8 ic1iw2oc1ow2kw1"),
                 "--deconv --dt=u8:s8:u8 g1ic1iw2oc1ow2kw1pw0");
}

TEST(a_batch_file_may_have_commands_with_their_output) {
    tool_write_text("session", "[me@box bin]$ ./benchdnn --reorder -v2 \\\n --ddt=s8 4\n"
                               "onednn_verbose,v1,info,cpu,isa:Intel AVX2\n"
                               "12:00:01 run: --reorder --ddt=s8 4\n[   1][DST][0:1] it's 'off\n"
                               "0:FAILED __REPRO: --reorder --ddt=s8 4\n=====\n| jit : 1 |\n"
                               "tests:1 passed:0\ntotal: 0.1s; fill: 0.0s (1%);\n"
                               "--eltwise 5\n0:PASSED __REPRO: --reorder --ddt=s8 4\n"
                               "0:PASSED __REPRO: --reorder --ddt=s8 4\n");
    assert_cases(READ("--batch=session"), "--reorder --ddt=s8 4 | --eltwise 5 | "
                                          "--reorder --ddt=s8 4 | --reorder --ddt=s8 4");
    tool_write_text("session", "tests:1 passed:0\n\n--reorder\nfour");
    assert_false(READ("--batch=session"));
    assert_contains(messages.data, "session:4: four");
}

static int leave(void **state) {
    text_free(&lines);
    text_free(&messages);
    return tool_leave_scratch(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_surrounds_the_arguments_is_dropped),
        cmocka_unit_test(nothing_of_it_is_run),
        cmocka_unit_test(threads_and_the_instruction_set_are_honoured),
        cmocka_unit_test(each_command_stands_alone_and_the_users_options_win),
        cmocka_unit_test(a_batch_file_or_a_case_file_may_have_pasted_lines),
        cmocka_unit_test(old_spellings_are_translated_aloud),
        cmocka_unit_test(clearing_one_kind_of_scale_leaves_the_other),
        cmocka_unit_test(todays_spellings_get_no_note),
        cmocka_unit_test(what_has_no_translation_names_its_cause),
        cmocka_unit_test(commands_from_public_reports_are_read),
        cmocka_unit_test(quoted_lines_take_the_driver_before_them),
        cmocka_unit_test(a_space_in_a_path_a_pattern_or_a_name_splits_nothing),
        cmocka_unit_test(a_commands_own_output_adds_no_cases),
        cmocka_unit_test(an_echo_has_the_types_and_the_driver_of_its_command),
        cmocka_unit_test(a_batch_file_may_have_commands_with_their_output),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, leave);
}
