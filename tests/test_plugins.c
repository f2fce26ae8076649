// The plug-in interface: compiling and loading, claims, layouts and callbacks.
#include "support/testing.h"

#include "support/plugin.h"
#include "support/tool.h"

#define HEADERS "-I\"$SOURCE_ROOT/include\""

static const struct tool_run *try_kernel(const char *before, const char *body, const char *members,
                                         const char *arguments) {
    plugin_write("mine.c", before, body, members);
    return tool_run(NULL, "--plugin=mine.c --matmul %s", arguments);
}

// The statuses of a run's cases, by their first letters.
static const char *statuses(const struct tool_run *run) {
    static char letters[64];
    memset(letters, 0, sizeof letters);
    for (int i = 0; i < tool_case_count(run); i++)
        letters[i] = *tool_text(run, i, "status");
    return letters;
}

static void assert_unusable(const struct tool_run *run, const char *message) {
    assert_int_equal(run->code, 4);
    assert_contains(run->output, message);
}

TEST(a_source_is_compiled_and_judged) {
    const struct tool_run *run = try_kernel("", PLUGIN_MATMUL, "", "13x17:17x19 1x1:1x1");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "mine");
    assert_string_equal(tool_text(run, 0, "id"), "--matmul 13x17:17x19");
    assert_all_end_as(try_kernel("", PLUGIN_MATMUL "c[M * N - 1] *= 1.001f;", "", "13x17:17x19"),
                      "FAILED");
}

TEST(the_compiler_and_its_flags_come_from_the_environment) {
    plugin_write("a;b:c.c", "", PLUGIN_MATMUL "c[0] *= FACTOR;", "");
    tool_write_text("count.sh", "echo >>compilations; exec cc \"$@\"");
    const struct tool_run *run =
        tool_shell("mkdir t; TMPDIR=t CC='sh count.sh' CFLAGS='-O1 -DFACTOR=2' \"$DNNPROBE\" "
                   "'--plugin=./a;b:c.c' --matmul 2x3:3x4 3x3:3x4 | grep -c '^tests:2 .*failed:2'; "
                   "wc -l <compilations; ls t");
    // Each failure has replaced the worker.
    assert_string_equal(run->output, "1\n1\n");
    assert_unusable(tool_run(NULL, "'--plugin=./a;b:c.c' --matmul 2x3:3x4"), "FACTOR");
}

TEST(a_source_may_have_any_path_and_be_replaced_during_the_run) {
    plugin_write("mine.c", "",
                 "if (N == 4 && system(\"echo broken >new.c; mv new.c ./-a/mine.c\") == 0) "
                 "abort();" PLUGIN_MATMUL,
                 "");
    tool_shell("mkdir ./-a; mv mine.c ./-a");
    assert_string_equal(statuses(tool_run(NULL, "--plugin=-a/mine.c --matmul 2x3:3x4 2x3:3x5")),
                        "CP");
}

TEST(a_floating_point_mode_that_loading_sets_is_undone) {
    assert_all_end_as(
        try_kernel("#include <fenv.h>\n__attribute__((constructor)) static void start(void) {"
                   "fesetround(FE_UPWARD); }",
                   PLUGIN_MATMUL, "", "3x5:5x7"),
        "PASSED");
    assert_all_end_as(
        try_kernel("#include <fenv.h>", PLUGIN_MATMUL "fesetround(FE_UPWARD);", "", "3x5:5x7"),
        "FAILED");
}

TEST(a_plugin_that_is_named_but_gets_no_case_is_warned_of) {
    plugin_write("mine.c", "", PLUGIN_MATMUL, "");
    assert_contains(tool_run(NULL, "--plugin=first.c --matmul --plugin=mine.c 2x3:3x4")->output,
                    "--plugin=first.c gets no case");
    assert_contains(tool_run(NULL, "--plugin=first.c --matmul 2x3:3x4 --plugin=mine.c")->output,
                    "--plugin=first.c gets no case");
    assert_contains(tool_run(NULL, "--plugin= --mode=L --matmul 2x3:3x4")->output,
                    "an empty --plugin= tests the library");
    assert_lacks(
        tool_run(NULL, "--mode=L --plugin=mine.c --matmul 2x3:3x4 --plugin= 2x3:3x5")->output,
        "warning");
}

TEST(a_library_and_cpp_are_taken_too) {
    plugin_write("mine.c", "", PLUGIN_MATMUL, "");
    assert_int_equal(tool_shell("cc -std=c99 -pedantic -Wall -Wextra -Werror -fvisibility=hidden "
                                "-shared -fPIC " HEADERS " mine.c -o mine.so")
                         ->code,
                     0);
    assert_all_end_as(tool_run(NULL, "--plugin=mine.so --matmul 3x5:5x7"), "PASSED");
    plugin_write("mine.cpp", "#include <vector>", "std::vector<float> unused(3);" PLUGIN_MATMUL,
                 "");
    assert_all_end_as(tool_run(NULL, "--plugin=./mine.cpp --matmul 3x5:5x7"), "PASSED");
}

TEST(a_plugin_that_cannot_be_used_says_why) {
    static const char *const kernels[][2] = {
        {".handles = \"attr-postops=relu\"", "did you mean 'attr-post-ops'"},
        {".handles = \"dt=f33\"", "kernel mine: .handles: dt=f33: "},
        {".handles = \"stag=ba\"", "as in layout=src:axb"},
        {".handles = \"layout=weights:ba\"", "--matmul has no such tensor"},
        {".handles = \"layout=wei:aB16b\"", "without blocks"},
        {".handles = \"broadcast=true\"", "it takes no value"},
        {".op = \"matmull\"", "did you mean 'matmul'"},
        {".name = \"my gemm\"", "without spaces"},
        {".run = NULL", "it has no .run"},
        {".alignment = 48", "a power of two"},
    };
    for (int i = 0; i < COUNT_OF(kernels); i++)
        assert_unusable(try_kernel("", "", kernels[i][0], "2x3:3x4"), kernels[i][1]);
    assert_unusable(try_kernel("void absent(void);", "absent();", "", "2x3:3x4"),
                    "undefined symbol: absent");
    tool_write_text("empty.c", "int nothing;\n");
    tool_write_text("text.f90", "end");
    tool_write_text("text.so", "no library");
    static const char *const files[][2] = {
        {"empty.c", "DNNPROBE_EXPORT"},
        {"text.so", "cannot load the plug-in text.so"},
        {"text.f90", "or a source in a .c, .cc"},
        {"absent.c", "absent.c: No such file"},
        {"./", "Is a directory"},
        {"cblass", "did you mean 'cblas'"},
        {"cblas:absent.so", "absent.so: cannot open"},
        {"cblas:libm.so.6", "it has no cblas_sgemm"},
    };
    for (int i = 0; i < COUNT_OF(files); i++)
        assert_unusable(tool_run(NULL, "--plugin=%s --matmul 2x3:3x4", files[i][0]), files[i][1]);
}

// Each word that a skip names must be enough to have the case run.
TEST(what_a_kernel_has_not_claimed_is_skipped_with_the_missing_word) {
    static const char *const cases[][2] = {
        {"--dt=bf16 2x3:3x4", "dt=bf16:bf16:bf16"},
        {"--bia-dt=f32 2x3:3x4", "bia-dt=f32"},
        {"--attr-scales=src:common:1 2x3:3x4", "attr-scales=src:common"},
        {"--attr-zero-points=dst:common:0 2x3:3x4", "attr-zero-points=dst:common"},
        {"--attr-post-ops=linear:1 2x3:3x4", "attr-post-ops=linear:1"},
        {"--attr-post-ops=add:f32:per_oc+sum 2x3:3x4", "attr-post-ops=add:f32:per_oc,sum"},
        {"--attr-fpmath=bf16 2x3:3x4", "attr-fpmath=bf16"},
        {"--attr-deterministic=true 2x3:3x4", "attr-deterministic=true"},
        {"--wtag=ba 2x3:3x4", "layout=wei:ba"},
        {"--stag=ba --wtag=ba 2x3:3x4", "layout=src:ba,wei:ba"},
        {"--strides=8x1:: --wtag=ba 2x3:3x4", "strides"},
        {"1x2x3:5x3x4", "rank=3 broadcast"},
        {"2x0:0x4", "empty"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char words[160];
        const struct tool_run *run = try_kernel("", "", "", cases[i][0]);
        text_format(words, sizeof words, "lacks \"%s\" in", cases[i][1]);
        assert_contains(tool_text(run, 0, "reason"), words);
        assert_string_equal(tool_text(run, 0, "limit"), "plug-in");
        text_format(words, sizeof words, ".handles = \"%s\"", cases[i][1]);
        plugin_write("mine.c", "", "", words);
        assert_all_end_as(tool_run(NULL, "--plugin=mine.c --mode=I --matmul %s", cases[i][0]),
                          "INITIALIZED");
    }
}

TEST(a_claim_covers_its_values_and_no_others) {
    static const char *const claims[][3] = {
        {"dt=bf16,u8:s8:*", "--dt=f32,bf16,u8:s8:u8,s8:s8:u8 2x3:3x4", "SIIS"},
        {"dt=default,f16", "--dt=f32,bf16,f16 2x3:3x4", "ISI"},
        {"attr-post-ops=relu,sum", "--attr-post-ops=,sum+relu,relu:0.5,sum:2 2x3:3x4", "IISS"},
        {"attr-post-ops=relu*", "--attr-post-ops=relu:0.5,relu+tanh 2x3:3x4", "IS"},
        {"--attr-scales=wei:per_oc+src:common:2",
         "--attr-scales=src:common:3,wei:per_oc,wei:per_oc:bf16,dst:common:2 2x3:3x4", "IISS"},
        {"rank=3 bia_dt", "--bia-dt=f32 --bia_mask=4,2 2x2x3:2x3x4 2x3:3x4", "ISSS"},
        {"layout=wei:ba", "--wtag=any,ba,ab 2x3:3x4 2x3:3x1", "IISIII"},
        {"strides", "--stag=ba --wtag=ba,aB16b 2x3:3x4", "IS"},
    };
    for (int i = 0; i < COUNT_OF(claims); i++) {
        char members[160];
        char arguments[160];
        text_format(members, sizeof members, ".handles = \"%s\"", claims[i][0]);
        text_format(arguments, sizeof arguments, "--mode=I %s", claims[i][1]);
        assert_string_equal(statuses(try_kernel("", "", members, arguments)), claims[i][2]);
    }
}

#define SETUP(body) "static const char *setup(struct dnnprobe_call *call) {" body "return NULL; }"

TEST(setup_may_decline_and_choose_free_layouts) {
    static const char padded[] =
        "for (int64_t m = 0; m < M; m++) for (int64_t n = 0; n < N; n++) { float sum = 0;"
        "for (int64_t k = 0; k < K; k++) sum += a[m * K + k] * b[k * N + n];"
        "c[m * (N + 5) + n] = sum; }";
    const struct tool_run *run =
        try_kernel(SETUP("struct dnnprobe_tensor *dst = dnnprobe_find(call, \"dst\");"
                         "if (dst->dims[0] > 8) return \"100%s too many rows\";"
                         "dst->strides[0] = dst->dims[0] == 7 ? 1 : dst->dims[1] + 5;"),
                   padded, ".setup = setup", "3x5:5x7 9x5:5x7 7x5:5x7 --dtag=ab 3x5:5x7");
    assert_string_equal(statuses(run), "PSFF");
    assert_contains(tool_text(run, 1, "reason"), "mine declines: 100%s too many rows");
    assert_contains(tool_text(run, 2, "reason"), "the strides that it gives dst");
    assert_contains(tool_text(run, 3, "reason"), "which the case has fixed");
}

#define PACKING                                                                                    \
    SETUP("call->prepared_bytes = 4 * 35; call->scratch_bytes = 12;")                              \
    "static const char *prepare(struct dnnprobe_call *call) {"                                     \
    "if (dnnprobe_data(call, \"src\") || dnnprobe_data(call, \"dst\")) return \"it sees src\";"    \
    "memcpy(call->prepared, dnnprobe_data(call, \"wei\"), call->prepared_bytes); return NULL; }"

TEST(prepared_and_scratch_memory_are_guarded) {
    static const char members[] = ".setup = setup, .prepare = prepare";
    assert_all_end_as(try_kernel(PACKING, "b = call->prepared;" PLUGIN_MATMUL, members, "3x5:5x7"),
                      "PASSED");
    // Weights that are not constant are prepared within each call, which hides nothing.
    assert_contains(
        tool_text(tool_run(NULL, "--plugin=mine.c --matmul --const-weights=false 3x5:5x7"), 0,
                  "reason"),
        "it sees src");
    const struct tool_run *run =
        try_kernel(PACKING, "((char *)call->scratch)[12] = 0;" PLUGIN_MATMUL, members, "3x5:5x7");
    assert_contains(tool_text(run, 0, "reason"), "scratch");
    run = try_kernel(PACKING, PLUGIN_MATMUL "c[0] += 0 * *(float *)call->scratch;", members,
                     "3x5:5x7");
    assert_all_end_as(run, "FAILED");
}

// `preparing` has the weights as w, which take 140 bytes, as scratch and prepared do.
static const struct tool_run *try_prepare(const char *preparing, const char *body) {
    char before[512];
    text_format(before, sizeof before,
                SETUP("call->prepared_bytes = call->scratch_bytes = 140;") "%s%s return NULL; }",
                "static const char *prepare(struct dnnprobe_call *call) {"
                "float *w = dnnprobe_data(call, \"wei\"); (void)w;",
                preparing);
    return try_kernel(before, body, ".setup = setup, .prepare = prepare", "3x5:5x7");
}

TEST(prepare_is_watched_as_run_is) {
    static const char *const bugs[][2] = {
        {"((char *)call->prepared)[140] = 0;",
         "a write at byte 140 of call->prepared, which has 140, in prepare"},
        {"((char *)call->scratch)[-1] = 0;",
         "a write 1 byte before the start of call->scratch, in prepare"},
        {"w[35] = 0;", "a write at byte 140 of wei, which has 140, in prepare"},
        {"(void)((volatile float *)w)[35];",
         "a read at byte 140 of wei, which has 140, in prepare; the results are right"},
        {"abort();", "SIGABRT while calling the kernel's prepare"},
    };
    for (int i = 0; i < COUNT_OF(bugs); i++) {
        const struct tool_run *run = try_prepare(bugs[i][0], PLUGIN_MATMUL);
        assert_int_equal(run->code, 1);
        assert_string_equal(tool_text(run, 0, "reason"), bugs[i][1]);
    }
}

TEST(weights_that_prepare_leaves_in_the_wrong_place_or_packs_once_are_named) {
    static const char *const bugs[][3] = {
        {"memcpy(call->scratch, w, 140);", "b = call->scratch;" PLUGIN_MATMUL,
         "uninitialised-scratchpad"},
        {"call->state = w;", "b = call->state;" PLUGIN_MATMUL, "stale-state"},
        {"if (!call->state) memcpy(call->prepared, w, 140); call->state = call;",
         "b = call->prepared;" PLUGIN_MATMUL, "stale-state"},
    };
    for (int i = 0; i < COUNT_OF(bugs); i++)
        assert_string_equal(tool_diagnosis(try_prepare(bugs[i][0], bugs[i][1]), 0), bugs[i][2]);
}

TEST(a_hang_in_release_has_the_time_limit_of_a_call) {
    const struct tool_run *run =
        try_kernel("#include <unistd.h>\nstatic void release(struct dnnprobe_call *call) {"
                   "(void)call; pause(); }",
                   PLUGIN_MATMUL, ".release = release", "--timeout=1 3x5:5x7");
    assert_string_equal(tool_text(run, 0, "reason"),
                        "calling the kernel's release took more than 1 s");
}

TEST(sizes_that_wrap_around_are_not_allocated) {
    const struct tool_run *run =
        try_kernel(SETUP("call->prepared_bytes = -4; call->scratch_bytes = 8;"), PLUGIN_MATMUL,
                   ".setup = setup", "3x5:5x7");
    assert_contains(tool_text(run, 0, "reason"), "the case needs 18.4 EB");
}

TEST(a_stray_epsilon_is_named_in_a_norm_and_not_taken_for_a_narrow_type) {
    tool_write_text(
        "rows.c", "#include <dnnprobe/plugin.h>\n#include <math.h>\n"
                  "#define ROW const float *x = dnnprobe_data(call, \"src\"); float *y = "
                  "dnnprobe_data(call, \"dst\");"
                  "const int64_t n = dnnprobe_find(call, \"src\")->dims[1]; float m = 0, s = 0;\n"
                  "#define EACH for (int64_t i = 0; i < n; i++)\n"
                  "static const char *softmax(const struct dnnprobe_call *call) { ROW m = x[0];"
                  "EACH m = fmaxf(m, x[i]);\nEACH s += expf(x[i] - m);\n"
                  "EACH y[i] = expf(x[i] - m) / (s + 1e-4f);\nreturn NULL; }"
                  "static const char *lnorm(const struct dnnprobe_call *call) { ROW\n"
                  "EACH m += x[i] / n;\nEACH s += (x[i] - m) * (x[i] - m) / n;\n"
                  "EACH y[i] = (x[i] - m) / sqrtf(s + 1e-5f);\nreturn NULL; }"
                  "static const struct dnnprobe_kernel kernels[] = {{\"s\", \"softmax\", softmax},"
                  "{\"n\", \"lnorm\", lnorm}}; DNNPROBE_EXPORT(kernels)");
    const struct tool_run *run =
        tool_run(NULL, "--plugin=rows.c --softmax 1x1 --lnorm --dir=FWD_I 1x77");
    assert_all_end_as(run, "FAILED");
    assert_string_equal(tool_diagnosis(run, 0), "none");
    assert_string_equal(tool_diagnosis(run, 1), "wrong-epsilon");
}

TEST(tensors_are_aligned_only_for_a_kernel_that_asks) {
    static const char body[] =
        "if (((size_t)a | (size_t)b | (size_t)c) % 64) return \"unaligned\";" PLUGIN_MATMUL;
    assert_all_end_as(try_kernel("", body, ".alignment = 64", "3x5:5x7 4x16:16x16"), "PASSED");
    const struct tool_run *run = try_kernel("", body, "", "3x5:5x7");
    assert_contains(tool_text(run, 0, "reason"), "the run of mine says: unaligned");

    // The last aligned block of src ends at byte 64.
    assert_all_end_as(try_kernel("", PLUGIN_MATMUL "(void)((const volatile float *)a)[15];",
                                 ".alignment = 64", "3x5:5x7"),
                      "PASSED");
    run = try_kernel("", PLUGIN_MATMUL "(void)((const volatile float *)a)[16];", ".alignment = 64",
                     "3x5:5x7");
    assert_contains(tool_text(run, 0, "reason"), "a read at byte 64 of src, which has 60");
}

TEST(a_plugin_of_the_first_header_still_works) {
    static const char build[] = "cc -shared -fPIC -I\"$SOURCE_ROOT/tests/data/plugin-v1\" "
                                "\"$SOURCE_ROOT/tests/data/plugin-v1/kernels.c\" -o first.so";
    assert_int_equal(tool_shell("%s", build)->code, 0);
    const struct tool_run *run =
        tool_run(NULL, "--plugin=first.so --matmul --dt=u8:s8:f32 --bia-dt=f32 "
                       "--attr-scales=wei:common:0.25 "
                       "--attr-post-ops=sum:0.5+linear:2:-1+add:f32:per_oc+select:f32.3 5x9:9x7");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "first");
}

TEST(a_plugin_of_a_later_header_works_until_it_uses_a_new_member) {
    static const char build[] =
        "mkdir -p later/dnnprobe && sed 's/^    uint32_t device;/& uint64_t more;/' "
        "\"$SOURCE_ROOT/include/dnnprobe/plugin.h\" >later/dnnprobe/plugin.h && "
        "cc -shared -fPIC -Ilater mine.c -o later.so";
    plugin_write("mine.c", "", PLUGIN_MATMUL, ".more = 0");
    assert_int_equal(tool_shell("%s", build)->code, 0);
    assert_all_end_as(tool_run(NULL, "--plugin=later.so --matmul 3x5:5x7"), "PASSED");
    plugin_write("mine.c", "", PLUGIN_MATMUL, ".more = 1");
    assert_int_equal(tool_shell("%s", build)->code, 0);
    assert_unusable(tool_run(NULL, "--plugin=later.so --matmul 3x5:5x7"), "this dnnprobe lacks");
}

TEST(cblas_takes_matmuls_and_inner_products) {
    assert_all_end_as(
        tool_run(NULL,
                 "--plugin=cblas --matmul --dt=f32,f64 --stag=ab,ba --wtag=ab,ba --dtag=ab,ba "
                 "13x17:17x19 1x9:9x1 --reset --strides=20x1:1x30:32x1 13x17:17x19 --reset "
                 "--bia-dt=f32 --bia_mask=4,3 --attr-scales=src:common:0.5+wei:common:3 "
                 "--attr-post-ops=,sum:0.5 2x3x4:1x4x5 2x3x0:2x0x5 "
                 "--ip --reset --dir=FWD_B,BWD_D,BWD_WB mb3ic5ih3oc7 --wtag=ba mb4ic9oc6"),
        "PASSED");
    const struct tool_run *run = tool_run(NULL, "--plugin=cblas --matmul --strides=8x2:: 3x4:4x5");
    assert_contains(tool_text(run, 0, "reason"), "dense rows or dense columns");
}

#define EXAMPLE(name) "--plugin=\"$SOURCE_ROOT/docs/examples/" name "\" "

TEST(the_examples_pass) {
    assert_all_end_as(
        tool_run(NULL,
                 EXAMPLE("conv_int8.c") "--conv --dt=u8:s8:u8 "
                                        "--attr-post-ops=,relu --dir=FWD_B,FWD_I "
                                        "--attr-scales=src:common:0.25+wei:per_oc+dst:common:2 "
                                        "--attr-zero-points=,src:common:3+dst:common:7 "
                                        "ic16ih14oc32kh3ph1 ic1ih9iw5oc3kh3kw2sh2sw1ph2pw0"),
        "PASSED");
    assert_all_end_as(
        tool_run(
            NULL,
            EXAMPLE(
                "attention_online.c") "--sdpa --scale=library,mul "
                                      "--mask=none,causal_top_left,causal_bottom_right "
                                      "1x4x70x16:1x2x16x131:1x2x131x24 2x2x9x4:2x2x4x5:2x2x5x3"),
        "PASSED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_is_compiled_and_judged),
        cmocka_unit_test(the_compiler_and_its_flags_come_from_the_environment),
        cmocka_unit_test(a_source_may_have_any_path_and_be_replaced_during_the_run),
        cmocka_unit_test(a_floating_point_mode_that_loading_sets_is_undone),
        cmocka_unit_test(a_plugin_that_is_named_but_gets_no_case_is_warned_of),
        cmocka_unit_test(a_library_and_cpp_are_taken_too),
        cmocka_unit_test(a_plugin_that_cannot_be_used_says_why),
        cmocka_unit_test(what_a_kernel_has_not_claimed_is_skipped_with_the_missing_word),
        cmocka_unit_test(a_claim_covers_its_values_and_no_others),
        cmocka_unit_test(setup_may_decline_and_choose_free_layouts),
        cmocka_unit_test(prepared_and_scratch_memory_are_guarded),
        cmocka_unit_test(prepare_is_watched_as_run_is),
        cmocka_unit_test(weights_that_prepare_leaves_in_the_wrong_place_or_packs_once_are_named),
        cmocka_unit_test(a_hang_in_release_has_the_time_limit_of_a_call),
        cmocka_unit_test(sizes_that_wrap_around_are_not_allocated),
        cmocka_unit_test(a_stray_epsilon_is_named_in_a_norm_and_not_taken_for_a_narrow_type),
        cmocka_unit_test(tensors_are_aligned_only_for_a_kernel_that_asks),
        cmocka_unit_test(a_plugin_of_the_first_header_still_works),
        cmocka_unit_test(a_plugin_of_a_later_header_works_until_it_uses_a_new_member),
        cmocka_unit_test(cblas_takes_matmuls_and_inner_products),
        cmocka_unit_test(the_examples_pass),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
