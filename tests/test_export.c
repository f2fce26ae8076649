// Exported programs must build with their own command, without a warning, and end as dnnprobe did.
#include <stdio.h>

#include "support/brief.h"
#include "support/exported.h"
#include "support/testing.h"
#include "support/tool.h"

#define CONV "--conv mb2ic19ih9oc37kh3ph1"
#define MATMUL "--matmul --bia-dt=f32 33x130:130x45"

// Whether these fail in one run depends on the scheduler, or on what the heap holds.
static bool fails_by_chance(const char *line) {
    return strstr(line, "strided-1x1") || strstr(line, "amx-matmul-weights-padding");
}

static bool is_refused_by_export(const char *line) {
    return strstr(line, "--attr-rounding-mode") || strstr(line, "--encoding") ||
           strstr(line, "--oflag") || strstr(line, "-reductions") || strstr(line, "dst:mx");
}

TEST(each_known_bug_that_shows_here_fails_in_its_program) {
    brief_skip();
    const struct tool_run *run = tool_run(NULL, "--batch=\"$SOURCE_ROOT/cases/deviations.batch\"");
    json_t *results = json_incref(run->json);
    const struct tool_run kept = {.output = "", .json = results};
    int failing = 0;
    for (int i = 0; i < tool_case_count(&kept); i++) {
        const char *line = tool_text(&kept, i, "repro");
        if (fails_by_chance(line) || is_refused_by_export(line) ||
            strcmp(tool_text(&kept, i, "status"), "SKIPPED") == 0)
            continue;
        const int code = assert_same_verdict(line);
        if ((code != RIGHT) != !strstr("PASSED MISTRUSTED", tool_text(&kept, i, "status")))
            tool_fail_case(&kept, i, "the program has another verdict");
        failing += code == WRONG;
    }
    json_decref(results);
    // The reference kernels have some of the bugs, on any CPU.
    assert_true(failing >= 3);
}

static const struct planted {
    const char *bug, *arguments;
    const char *complaint; // part of what the program prints
} planted[] = {
    {"last-dst-wrong", "--conv mb1ic130ih28oc131kh3ph1", "dst[0][130][27][27] is"},
    {"src-tf32", "--matmul 8x16384:16384x16", "should be from"},
    {"ge-as-gt", "--matmul --attr-post-ops=ge:f32:per_tensor 33x130:130x45", "should be from"},
    {"clamp-at-126", "--matmul --dt=u8:s8:s8 33x130:130x45", "is 126, and should be from 127"},
    {"diff-gamma-tail", "--lnorm --dir=BWD_DW --flags=CH 7x37", "diff_scale[36] is"},
    {"diff-dst-tf32", "--softmax --dir=BWD_D 70x100", "should be from"},
    {"nan-swallowed", "--fill=nan " CONV, "should not be finite"},
    {"last-float-unwritten", MATMUL, "dst[32][44] is"},
    {"old-dst-times-zero", MATMUL, "nan"},
    {"dirty-padding", "--conv --stag=aBx8b --dtag=aBx8b ic19ih9oc37kh3", "the padding of dst"},
    {"write-before-dst", CONV, "before the start of dst"},
    {"write-far-after-dst", MATMUL, "after the end of dst"},
    {"write-in-gap", "--matmul --strides=::32x1 8x16:16x20", "byte 100 of dst was written"},
    {"src-modified", CONV, "changed its input src"},
    {"wrong-from-second", MATMUL, "wrong"},
    {"wei-cached", MATMUL, "should be from"},
    {"last-place-flickers", "--mode=B " MATMUL, "in execution 2"},
    {"read-after-bias", MATMUL, "Segmentation fault"},
    {"read-before-src", "--softmax 7x33", "Segmentation fault"},
    {"misaligned-head-wrong", MATMUL, "dst[0][0] is"},
    {"aligned-load", MATMUL, "Segmentation fault"},
    {"scratchpad-not-cleared", "--conv --impl=gemm --attr-scratchpad=user ic19ih9oc37kh3", "wrong"},
    {"src-scale-cached", "--matmul --dt=u8:s8:s8 --attr-scales=src:common:0.5 33x130:130x45",
     "wrong"},
    {"src-cached", "--lnorm 90x700", "wrong"},
    {"bias-kept-for-good", MATMUL, "wrong"},
    {"src-address-kept", MATMUL, "Segmentation fault"},
    {"size-kept", "--matmul --stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=1:0 33x13:13x45",
     "dst[33][0] is"},
    {"last-thread-lost", "--threads=2 " MATMUL, "wrong"},
    {"too-few-threads-crash", "--threads=2 " MATMUL, "Aborted"},
    {"shared-memory", "--attr-scratchpad=user " MATMUL, "dst[0][0] is"},
    {"rounding-left-by-create", MATMUL, "creating changed"},
    {"flushing-left-on-worker", "--threads=2 " MATMUL, "executing changed"},
    {"fp-state-reset", MATMUL, "executing changed"},
    {"tanh-overflows", "--eltwise --alg=tanh 70x900", "nan, and should be from"},
    {"exp-post-op-clamped", "--matmul --attr-post-ops=exp 33x130:130x45", "from inf to inf"},
    {"nan-to-zero", "--eltwise --alg=tanh 4x33", "should be nan"},
    {"zero-added", "--eltwise --alg=sqrt 4x33", "should be -0"},
    {"crash", MATMUL, "Segmentation fault"},
    {"exit", MATMUL, ""},
    {"hang", "--timeout=3 " MATMUL, "it hangs"},
    {"abort-on-create", MATMUL, "Aborted"},
    {"execution-fails", MATMUL, "dnnl_primitive_execute returned runtime_error"},
};

// The same program must pass once the bug is fixed.
static void planted_bug_is_reproduced(void **state) {
    const struct planted *row = *state;
    assert_true(exported_write(row->bug, row->arguments));
    assert_int_equal(exported_promise(), WRONG);
    assert_between(exported_lines(), 100, 600);
    exported_build(WRAPPER_FLAGS);
    const struct tool_run *run = exported_run(row->bug);
    assert_contains(run->output, row->complaint);
    assert_int_equal(run->code, WRONG);
    assert_program_ends("none", RIGHT, row->arguments);
}

TEST(a_failure_in_a_later_pass_gets_earlier_executions_only_if_it_needs_them) {
    assert_true(exported_write("nan-to-zero", "--eltwise --alg=tanh 4x33"));
    assert_int_not_equal(tool_shell("grep -e run_earlier -e placement repro.c")->code, 0);
    assert_true(exported_write("wei-cached", MATMUL));
    assert_int_equal(tool_shell("grep run_earlier repro.c")->code, 0);
}

// Without VNNI, kernels have other layouts, and may saturate on weights of the whole range.
TEST(a_program_holds_on_an_older_instruction_set) {
    static const char *const lines[] = {"--conv --dir=FWD_I --dt=s8:s8:f32 ic32ih6oc32kh3", CONV};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_int_equal(assert_same_verdict(lines[i]), RIGHT);
        assert_int_equal(tool_shell("ONEDNN_MAX_CPU_ISA=sse41 ./repro")->code, RIGHT);
    }
}

TEST(a_refusal_has_an_exit_status_of_its_own) {
    assert_true(exported_write("lost-kernel", MATMUL));
    exported_build(WRAPPER_FLAGS);
    assert_program_ends("lost-kernel", REFUSED, MATMUL);
    assert_program_ends("none", RIGHT, MATMUL);
}

TEST(random_cases_of_every_op_end_alike) {
    const int count = brief_count(60, 30);
    char line[4096];
    int right = 0;
    tool_write_random_cases(NULL, count);
    FILE *cases = fopen("random", "re");
    assert_non_null(cases);
    while (fgets(line, sizeof line, cases)) {
        line[strcspn(line, "\n")] = '\0';
        // A library's bug may depend on chance, so only passing cases count.
        if (!exported_write(NULL, line) || exported_promise() != RIGHT)
            continue;
        right++;
        if (brief_is_on())
            continue;
        exported_build("");
        assert_program_ends(NULL, RIGHT, line);
    }
    fclose(cases);
    assert_true(right > count / 2);
}

TEST(each_feature_of_a_case_reaches_the_program) {
    static const char *const rows[][2] = {
        {"--matmul --stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=1:0 5x7:7x9", "RUNTIME_DIM"},
        {"--eltwise --alg=exp --inplace=true 3x17", "// in place"},
        {"--conv --impl=ref ic3ih5oc4kh3", "!strstr(kernel_name(), \"ref\")"},
        {"--matmul --skip-impl=brg,gemm 5x7:7x9", "strstr(kernel_name(), \"gemm\")"},
        {"--matmul --impl-index=1 5x7:7x9", "dnnl_primitive_desc_next_impl"},
        {"--isa=sse41 --matmul 5x7:7x9", "\"ONEDNN_MAX_CPU_ISA\", \"sse41\""},
        {"--threads=3 --matmul 5x7:7x9", "set_threads(3)"},
        {"--conv --attr-scratchpad=user ic3ih5oc4kh3", "DNNL_ARG_SCRATCHPAD"},
        {"--pool --dir=BWD_D ic5ih6kh3", "run_forward"},
        {"--conv --dir=FWD_I --dt=s8:s8:f32 ic16ih5oc16kh3", "reorder(&wei_plain, &wei)"},
        {"--conv --dir=FWD_I --prepack=pin ic16ih5oc16kh3", "dnnl_memory_desc_clone"},
        {"--conv --dir=FWD_I --dt=u8:s8:u8 --attr-post-ops=sum:1:0:s8 ic4ih5oc4kh1",
         "old_contents"},
        {"--matmul --strides=0x1:: 4x6:6x5", "(dnnl_dims_t){0, 1}"},
        {"--reorder --sdt=f32 --ddt=s4 --stag=ab --dtag=ab 4x6", "case dnnl_s4"},
        {"--reorder --sdt=f16 --ddt=f8_e4m3 4x60", "decode("},
        {"--matmul --dt=u8:s8:f32 --attr-scales=src:host_scalar:2 5x8:8x9", "make_host_scalar"},
        {"--graph --chain=maxpool+relu ic8ih6kh2sh2", "dnnl_graph_op_max_pool"},
        {"--mode=I --matmul 5x7:7x9", "only creates"},
    };
    int exported = 0;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (assert_same_verdict(rows[i][0]) < 0)
            continue;
        assert_contains(tool_shell("cat repro.c")->output, rows[i][1]);
        exported++;
    }
    assert_true(exported >= COUNT_OF(rows) - 4);
}

TEST(a_program_has_only_the_helpers_that_it_needs) {
    assert_true(exported_write(NULL, "--reorder --stag=ab --dtag=ab 2x3"));
    const char *program = tool_shell("cat repro.c")->output;
    static const char *const absent[] = {"offset_of", "generate",   "dnnl_bf16",
                                         "fork",      "dnnl_graph", "//["};
    for (int i = 0; i < COUNT_OF(absent); i++)
        assert_lacks(program, absent[i]);
    assert_between(exported_lines(), 100, 230);
}

TEST(a_large_case_has_a_short_program) {
    static const char *const lines[] = {
        "--conv --attr-post-ops=sum+relu mb2ic64ih28oc64kh3ph1",
        "--matmul --dt=u8:s8:s8 --attr-zero-points=src:common:3 200x300:300x400",
        ("--matmul --dt=f32:u8:f32 --attr-fpmath=strict:true "
         "--attr-zero-points=wei:per_ocic:u8:32x1 8x512:512x200"),
        "--eltwise --alg=tanh 64x100x100",
        "--softmax 300x1000",
        "--lnorm --dir=BWD_DW --flags=CH 300x768",
    };
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_int_equal(assert_same_verdict(lines[i]), RIGHT);
        assert_between(exported_lines(), 100, 500);
        // The generator gives dnnprobe's own data wherever a plain rule made that.
        assert_int_equal(tool_shell("grep -q 'repeat a part' repro.c")->code != 0, i < 4);
    }
    assert_contains(
        tool_shell("DNNPROBE_TEST_BUG=src-tf32 \"$DNNPROBE\" export " WRAPPED MATMUL " >repro.c")
            ->output,
        "'dnnprobe shrink' finds a smaller one");
}

TEST(the_users_data_is_in_the_program) {
    const struct tool_run *run =
        tool_run("src-tf32", "--seed=7 --save-failed=saved --matmul 3x4:4x5");
    char arguments[256];
    text_format(arguments, sizeof arguments, "--data=%s --matmul 3x4:4x5",
                tool_text(run, 0, "check.saved"));
    assert_true(exported_write("src-tf32", "--seed=7 --matmul 3x4:4x5"));
    tool_shell("sed -n '/src_values.. =/,/}/p' repro.c >seeded");
    assert_true(exported_write("src-tf32", arguments));
    assert_int_equal(
        tool_shell(
            "rm -r saved; test -s seeded && sed -n '/src_values.. =/,/}/p' repro.c | cmp seeded")
            ->code,
        0);
    exported_build(WRAPPER_FLAGS);
    assert_program_ends("src-tf32", WRONG, arguments);
    assert_program_ends("none", RIGHT, arguments);
}

TEST(names_and_paths_stay_text) {
    static const char *const lines[] = {
        "--matmul '2x3:3x4_n*/\\'",
        "--matmul '2x3:3x4_n?\?/'",
        "--matmul '2x3:3x4_n\xe2\x80\xae%s%n'", // NOLINT(misc-misleading-bidirectional)
        "--matmul '--skip-impl=\");x$1\\' 2x3:3x4",
        "'--data=a b;$(false)*/' --matmul 2x3:3x4",
    };
    const char *saved =
        tool_text(tool_run("src-tf32", "--save-failed=saved --matmul 2x3:3x4"), 0, "check.saved");
    assert_int_equal(tool_shell("mv %s 'a b;$(false)*' && rmdir saved", saved)->code, 0);
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_true(exported_write(NULL, lines[i]));
        exported_build("");
        assert_program_ends(NULL, RIGHT, lines[i]);
    }
}

TEST(what_the_library_prints_stays_out_of_the_program) {
    const struct tool_run *run =
        tool_shell("ONEDNN_VERBOSE=1 \"$DNNPROBE\" export --matmul 2x3:3x4 >repro.c");
    assert_contains(run->output, "onednn_verbose");
    assert_int_not_equal(tool_shell("grep -q onednn_verbose repro.c")->code, 0);
}

TEST(what_cannot_be_exported_is_refused_with_its_cause) {
    static const char *const rows[][2] = {
        {"--matmul 2x3:3x4 4x5:5x6", "the input has 2"},
        {"--matmul --dt=f32,bf16 2x3:3x4", "the input has 2"},
        {"--engine=cuda --matmul 2x3:3x4", "not for --engine=cuda"},
        {"--engine=gpu --matmul 2x3:3x4", "not for --engine=gpu"},
        {"--matmul --impl=nothing 2x3:3x4", "--impl leaves none"},
        {"--matmul --attr-dropout=0.5 2x3:3x4", "a case with --attr-dropout"},
        {"--matmul --json=out.json 2x3:3x4", "--json is for commands that report"},
        {"--matmul --save-failed=out 2x3:3x4", "--save-failed is for"},
        {"--matmul --save-packed=w.pack 2x3:3x4", "--save-packed is for"},
        {"--matmul 2x3:4x4", "2x3:4x4"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("\"$DNNPROBE\" export %s >repro.c", rows[i][0]);
        assert_contains(run->output, rows[i][1]);
        assert_int_equal(run->code, 2);
        assert_int_equal(exported_lines(), 0);
    }
    assert_int_equal(tool_shell("\"$DNNPROBE\" export --lib=./none --matmul 2x3:3x4")->code, 4);
    assert_int_equal(tool_shell("\"$DNNPROBE\" export --matmul 2x3:3x4 >/dev/full")->code, 4);
}

int main(void) {
    enum { OTHERS = 12 };
    struct CMUnitTest tests[OTHERS + COUNT_OF(planted)] = {
        cmocka_unit_test(each_known_bug_that_shows_here_fails_in_its_program),
        cmocka_unit_test(a_failure_in_a_later_pass_gets_earlier_executions_only_if_it_needs_them),
        cmocka_unit_test(a_program_holds_on_an_older_instruction_set),
        cmocka_unit_test(a_refusal_has_an_exit_status_of_its_own),
        cmocka_unit_test(random_cases_of_every_op_end_alike),
        cmocka_unit_test(each_feature_of_a_case_reaches_the_program),
        cmocka_unit_test(a_program_has_only_the_helpers_that_it_needs),
        cmocka_unit_test(a_large_case_has_a_short_program),
        cmocka_unit_test(the_users_data_is_in_the_program),
        cmocka_unit_test(names_and_paths_stay_text),
        cmocka_unit_test(what_the_library_prints_stays_out_of_the_program),
        cmocka_unit_test(what_cannot_be_exported_is_refused_with_its_cause),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[OTHERS + i] = (struct CMUnitTest){.name = planted[i].bug,
                                                .test_func = planted_bug_is_reproduced,
                                                .initial_state = (void *)&planted[i]};
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
