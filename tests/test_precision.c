// --precision, and the figures of `accuracy`.
#include "support/testing.h"

#include "results/field.h"
#include "support/brief.h"
#include "support/plugin.h"
#include "support/tool.h"
#include "tensor/npy.h"

#define W8A8 "--attr-scales=src:common:0.25+wei:per_oc --attr-zero-points=src:common:128"

static const char *id_of(const char *arguments) {
    const struct tool_run *run = tool_run(NULL, "--mode=L %s", arguments);
    if (run->code != 0 || tool_case_count(run) != 1)
        fail_msg("%s: %s", arguments, run->output);
    return tool_text(run, 0, "id");
}

static void assert_ids(const char *const rows[][2], int count) {
    for (int i = 0; i < count; i++)
        assert_string_equal(id_of(rows[i][0]), rows[i][1]);
}

// Values from -1 to 2 that bf16 cannot hold.
static void write_tensor(const char *path, enum dtype dtype, int64_t rows, int64_t columns) {
    struct tensor tensor;
    assert_true(tensor_create(&tensor, dtype, &(struct shape){2, {rows, columns}}));
    for (int64_t i = 0; i < rows * columns; i++)
        tensor_set(&tensor, i, (double)(i * 7919 % 1009) / 337 - 1);
    assert_true(npy_write(path, &tensor, &(struct error){""}));
    tensor_free(&tensor);
}

static void write_originals(void) {
    tool_shell("rm -rf data; mkdir data");
    write_tensor("data/src.npy", DTYPE_F32, 8, 64);
    write_tensor("data/wei.npy", DTYPE_F32, 64, 32);
}

TEST(a_precision_stands_for_the_options_typed_out) {
    static const char *const rows[][2] = {
        {"--precision=f32 --matmul 2x64:64x8", "--matmul 2x64:64x8"},
        {"--precision=f16 --matmul 2x64:64x8", "--matmul --dt=f16:f16:f16 2x64:64x8"},
        {"--precision=w8a8 --matmul 2x64:64x8", "--matmul --dt=u8:s8:f32 " W8A8 " 2x64:64x8"},
        {"--precision=w8a8 --ip ic8oc8",
         "--ip --dt=s8:s8:f32 --attr-scales=src:common:0.25+wei:per_oc ic8oc8"},
        {"--matmul 2x64:64x8 --precision=w8a16",
         "--matmul --dt=bf16:s8:bf16 --attr-scales=wei:per_oc --attr-fpmath=bf16:true 2x64:64x8"},
        {"--precision=bf16 --sdpa 1x1x2x8:1x1x8x2:1x1x2x8",
         "--sdpa --dt=bf16:bf16:bf16:bf16 1x1x2x8:1x1x8x2:1x1x2x8"},
        {"--precision=bf16 --binary 2x3:2x3", "--binary --sdt=bf16:bf16 --ddt=bf16 2x3:2x3"},
        {"--precision=bf16 --ip --dir=BWD_W ic8oc8", "--ip --dir=BWD_W --dt=bf16:bf16:bf16 ic8oc8"},
    };
    assert_ids(rows, COUNT_OF(rows));
    const struct tool_run *run = tool_run(NULL, "--mode=L --precision=f32,bf16 --matmul 2x4:4x8");
    assert_string_equal(tool_text(run, 1, "repro"),
                        "--mode=L --matmul --dt=bf16:bf16:bf16 2x4:4x8");
    assert_string_equal(tool_text(run, 0, "params.precision"), "f32");
    assert_string_equal(tool_text(run, 1, "params.precision"), "bf16");
}

TEST(a_group_divides_the_sum) {
    static const char *const rows[][2] = {
        {"1x1536:1536x8", "wei:per_ocic:bf16:128x1 --attr-zero-points=wei:per_ocic:u8:128x1 "},
        {"1x576:576x8", "wei:per_ocic:bf16:64x1 --attr-zero-points=wei:per_ocic:u8:64x1 "},
        {"3x2x96:1x96x8", "wei:per_ocic:bf16:32x1 --attr-zero-points=wei:per_ocic:u8:32x1 "},
        {"1x100:100x8", "wei:per_oc:bf16 --attr-zero-points=wei:per_oc:u8 "},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_contains(
            tool_run(NULL, "--mode=L --precision=w4a16 --matmul %s", rows[i][0])->output,
            rows[i][1]);
}

TEST(what_a_precision_does_not_fit_is_left_alone_and_says_why) {
    static const char *const rows[][3] = {
        {"w8a8", "--softmax --sdt=bf16 2x8", "only the weights"},
        {"w4a16", "--matmul 2x4x32:2x32x4", "an activation"},
        {"w8a16", "--ip ic32oc8", "only a matmul"},
        {"w8a8", "--ip --dir=BWD_D ic32oc8", "backward"},
        {"bf16", "--reorder --ddt=s8 2x8", "converts"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_run(NULL, "--mode=L --precision=%s %s", rows[i][0], rows[i][1]);
        assert_string_equal(tool_text(run, 0, "id"), rows[i][1]);
        assert_string_equal(tool_text(run, 0, "params.precision"), rows[i][0]);
        assert_contains(tool_text(run, 0, "precision_unfit"), rows[i][2]);
        assert_contains(run->output, rows[i][2]);
    }
}

TEST(an_option_beside_it_stays_unless_it_contradicts_it) {
    static const char *const rows[][2] = {
        {"--precision=w4a16 --matmul --dt=f16:s4:f32 2x64:64x8",
         "--matmul --dt=f16:s4:f32 --attr-scales=wei:per_ocic:f16:64x1 --attr-fpmath=f16:true "
         "2x64:64x8"},
        {"--precision=w4a16 --matmul --attr-scales=wei:per_ocic:f32:32x1 2x64:64x8",
         "--matmul --dt=bf16:u4:bf16 --attr-scales=wei:per_ocic:f32:32x1 "
         "--attr-zero-points=wei:per_ocic:u8:32x1 --attr-fpmath=bf16:true 2x64:64x8"},
        {"--precision=bf16 --matmul --bia-dt=f32 2x64:64x8",
         "--matmul --dt=bf16:bf16:bf16 --bia-dt=f32 2x64:64x8"},
    };
    assert_ids(rows, COUNT_OF(rows));
    const struct tool_run *run = tool_run(NULL, "--precision=w4a16 --matmul --dt=bf16 2x64:64x8");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "--dt=bf16:bf16:bf16 contradicts --precision=w4a16");
    assert_contains(tool_run(NULL, "--precision=w4a8 --matmul 2x4:4x8")->output, "w8a8");
}

TEST(it_replaces_the_types_of_files_and_logs) {
    tool_write_text("list",
                    "--matmul --reset --dt=u8:s8:u8,s8:s8:u8 --bia-dt=s32 --wtag=BA16a64b4a "
                    "--attr-scales=wei:per_oc --attr-post-ops=sum:1:3+add:u8 2x64:64x8");
    tool_write_text("int8", "--matmul --dt=s8 --bia-dt=s32 --attr-scales=wei:common:2 2x64:64x8");
    tool_write_text("own", "--precision=w8a8 --matmul 2x64:64x8");
    tool_write_text("cases.yaml", "cases:\n- op: matmul\n  dt: f16\n  problems: 2x64:64x8\n");
    tool_write_text("own.yaml", "cases:\n- op: matmul\n  precision: w8a8\n  problems: 2x64:64x8\n");
    tool_write_text("model.log",
                    "onednn_verbose,v1,primitive,exec,cpu,matmul,brg_matmul:avx2,undef,"
                    "src:bf16::blocked:ab::f0 wei:bf16::blocked:ba::f0 "
                    "dst:bf16::blocked:ab::f0,,,2x64:64x8,0.01\n");
    static const char *const rows[][2] = {
        {"--precision=bf16 --batch=list",
         "--matmul --dt=bf16:bf16:bf16 --bia-dt=bf16 --attr-post-ops=sum+add:bf16 2x64:64x8"},
        {"--precision=w8a8 --batch=int8", "--matmul --dt=s8:s8:s8 --bia-dt=f32 "
                                          "--attr-scales=src:common:0.25+dst:common:0.5+wei:per_oc "
                                          "2x64:64x8"},
        {"--batch=own", "--matmul --dt=u8:s8:f32 " W8A8 " 2x64:64x8"},
        {"--precision=f32 cases.yaml", "--matmul 2x64:64x8"},
        {"own.yaml", "--matmul --dt=u8:s8:f32 " W8A8 " 2x64:64x8"},
        {"--precision=w8a8 model.log",
         "--matmul --dt=u8:s8:bf16 --stag=ab --wtag=ba --dtag=ab " W8A8 " 2x64:64x8"},
    };
    assert_ids(rows, COUNT_OF(rows));
}

TEST(compare_sets_precisions_side_by_side) {
    const struct tool_run *run = tool_run(
        NULL,
        "compare --mode=C --by=precision --precision=f32,w8a8 --matmul 8x64:64x32 --softmax 4x8");
    assert_all_end_as(run, "PASSED");
    assert_int_equal(tool_case_count(run), 4);
    for (int i = 0; i < 4; i++) {
        assert_string_equal(tool_text(run, i, "contender"),
                            i % 2 ? "--precision=w8a8" : "--precision=f32");
        assert_string_equal(tool_text(run, i, "contest"),
                            i < 2 ? "--matmul 8x64:64x32" : "--softmax 4x8");
    }
    assert_contains(run->output, "SQNR");
    assert_contains(run->output, "dB*");
    assert_contains(run->output, "generated from a normal distribution");
    assert_contains(run->output, "Left as it is under w8a8");
}

// A step of d on values with a deviation of 1 leaves an error of d / sqrt(12). With about 6.5
// deviations over 255 steps on both factors that is 40 dB, and 5 dB less with 7-bit weights.
TEST(generated_originals_show_what_quantisation_costs) {
    const struct tool_run *run =
        tool_run(NULL, "--jobs=2 --precision=f32,w8a8 --matmul 16x256:256x64");
    assert_true(tool_number(run, 0, "accuracy.sqnr_db") > 120);
    assert_between((int64_t)tool_number(run, 1, "accuracy.sqnr_db"), 34, 42);
    assert_true(tool_number(run, 1, "accuracy.outputs") == 16 * 64);
    assert_string_equal(tool_text(run, 1, "accuracy.against"), "originals");
    assert_string_equal(tool_text(run, 1, "accuracy.data"), "generated");
    assert_contains(run->output, "accuracy of w8a8: SQNR ");
    assert_contains(run->output, "on generated data");
}

TEST(a_plain_check_has_the_kernels_own_error) {
    const struct tool_run *run = tool_run(NULL, "--reorder --ddt=bf16,f32 64x64");
    assert_between((int64_t)tool_number(run, 0, "accuracy.sqnr_db"), 52, 58);
    assert_true(tool_number(run, 1, "accuracy.max_error") == 0);
    assert_true(tool_number(run, 1, "accuracy.sqnr_db") == 300);
    assert_string_equal(tool_text(run, 0, "accuracy.against"), "inputs");
    assert_string_equal(tool_text(run, 0, "accuracy.data"), "generated");
    assert_lacks(run->output, "SQNR");
}

TEST(the_figures_are_those_of_numpy) {
    static const char command[] =
        "\"$PYTHON\" \"$SOURCE_ROOT/tests/support/check_accuracy.py\" \"$DNNPROBE\"";
    tool_require("numpy");
    const struct tool_run *run = tool_shell("%s", command);
    if (run->code != 0)
        fail_msg("%s", run->output);
    assert_contains(run->output, "same f32 matmul");
    assert_contains(run->output, "same w8a8 conv");
    // Without VNNI the weights get 7 bits.
    if (brief_is_on())
        return;
    tool_require("avx2");
    run = tool_shell("%s --isa=avx2", command);
    if (run->code != 0)
        fail_msg("%s", run->output);
}

TEST(missing_originals_are_generated_and_named) {
    write_originals();
    tool_shell("rm data/src.npy");
    write_tensor("data/dst.npy", DTYPE_F32, 8, 32);
    write_tensor("data/wei_scale.npy", DTYPE_F32, 1, 32);
    const struct tool_run *run = tool_run(NULL, "--precision=w8a8 --data=data --matmul 8x64:64x32");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "accuracy.data"), "partly generated");
    assert_contains(tool_text(run, 0, "accuracy.note"), "lacks them: src");
    assert_contains(run->output, "dst.npy is not used");
    assert_contains(run->output, "wei_scale.npy is not used");
}

TEST(tensors_that_are_quantised_already_are_taken_as_they_are) {
    tool_shell("rm -rf data; mkdir data");
    write_tensor("data/wei.npy", DTYPE_S8, 64, 32);
    const struct tool_run *run = tool_run(NULL, "--precision=w8a8 --data=data --matmul 8x64:64x32");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "accuracy.against"), "inputs");
}

TEST(the_verdict_is_on_the_quantised_tensors_and_can_be_reproduced) {
    write_originals();
    const struct tool_run *run =
        tool_run("src-zero-point-dropped",
                 "--precision=w8a8 --data=data --save-failed=saved --matmul 8x64:64x32");
    assert_all_end_as(run, "FAILED");
    assert_false(tool_has(run, 0, "accuracy"));
    char repro[1024];
    text_copy(repro, sizeof repro, tool_text(run, 0, "repro"));
    assert_contains(repro, "--precision=w8a8");
    assert_string_equal(tool_text(tool_run("src-zero-point-dropped", "%s", repro), 0, "status"),
                        "FAILED");
    run = tool_run(NULL, "--data=$(echo saved/*) --batch=$(echo saved/*)/args --lib=");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "check.expected"), "agrees");
}

// The kernel knows generated originals by their deviations.
TEST(a_crash_on_the_originals_can_be_reproduced) {
    static const char *const commands[] = {"run --mode=C", "shrink"};
    plugin_write("mine.c", "",
                 PLUGIN_MATMUL
                 "float x = 0, w = 0; for (int64_t i = 0; i < M * K; i++) x += a[i] * a[i];"
                 "for (int64_t i = 0; i < K * N; i++) w += b[i] * b[i];"
                 "if (fabs(x / (M * K) - 1) < 0.2 && fabs(w / N - 1) < 0.1) abort();",
                 "");
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const struct tool_run *run =
            tool_run(NULL, "%s --plugin=mine.c --precision=f32 --matmul 8x64:64x32", commands[i]);
        assert_all_end_as(run, "CRASHED");
        char repro[1024];
        text_copy(repro, sizeof repro, tool_text(run, 0, "repro"));
        assert_all_end_as(tool_run(NULL, "%s", repro), "CRASHED");
    }
    assert_all_end_as(tool_run(NULL, "--plugin=mine.c --matmul 8x64:64x32"), "PASSED");
}

TEST(a_figure_from_few_outputs_says_so) {
    const struct tool_run *run =
        tool_run(NULL, "run --mode=C --precision=f32 --matmul 1x64:64x2 1x64:64x64");
    assert_contains(tool_text(run, 0, "accuracy.note"), "rough, since it is of only 2 outputs");
    assert_lacks(tool_text(run, 1, "accuracy.note"), "rough");
    assert_contains(run->output, "on generated data, from few outputs\n");
}

#define TIMED "--fix-times-per-prb=1 --threads=1"

static const json_t *total_at(const struct tool_run *run, size_t index) {
    return json_array_get(field_get(run->json, "totals"), index);
}

TEST(each_swept_precision_has_a_total_of_its_own) {
    tool_write_text("a.log", "onednn_verbose,exec,cpu,matmul,x,undef,src_f32::blocked:ab:f0 "
                             "wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0,,,2x64:64x4,6\n"
                             "onednn_verbose,exec,cpu,teleport,x,undef,,,,4,2\n");
    const struct tool_run *run = tool_run(NULL, "replay " TIMED " --precision=f32,w8a8 a.log");
    assert_int_equal(json_array_size(field_get(run->json, "totals")), 2);
    for (int i = 0; i < 2; i++) {
        const double ms = tool_number(run, i, "time.median_ms");
        assert_near(field_number(total_at(run, (size_t)i), "ms"), ms, 1e-6 * ms);
    }
    assert_contains(run->output, "This run with --precision=w8a8, weighted by calls: ");
    assert_contains(run->output, " for only 1 of 2 calls");

    tool_write_text("mixed.yaml", "cases:\n"
                                  "- {op: matmul, precision: w8a8, problems: '2x8:8x4', calls: 2}\n"
                                  "- {op: softmax, precision: f32, problems: 2x4, calls: 3}\n");
    run = tool_run(NULL, "run " TIMED " mixed.yaml");
    assert_string_equal(field_text(total_at(run, 0), "label"), "This run");
    assert_int_equal(field_integer(total_at(run, 0), "calls"), 5);
    assert_null(field_get(total_at(run, 0), "all_calls"));
}

TEST(ops_that_spell_a_type_differently_share_a_total) {
    tool_write_text("two.yaml", "cases:\n- {op: reorder, problems: 4, calls: 4}\n"
                                "- {op: eltwise, dt: [f32, s8], problems: 2x4, calls: 2}\n"
                                "- {op: pool, dt: [f32, s8], problems: ic2ih4kh2, calls: 3}\n");
    const struct tool_run *run = tool_run(NULL, "compare --by=dt " TIMED " two.yaml");
    assert_int_equal(json_array_size(field_get(run->json, "totals")), 1);
    assert_string_equal(field_text(total_at(run, 0), "label"), "--dt=s8 against --dt=f32");
    assert_int_equal(field_integer(total_at(run, 0), "calls"), 5);
    assert_int_equal(field_integer(total_at(run, 0), "all_calls"), 9);
    assert_contains(run->output, "\n--dt=s8 against --dt=f32: ");
    assert_contains(run->output, "as a geometric mean of 2 cases");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_precision_stands_for_the_options_typed_out),
        cmocka_unit_test(a_group_divides_the_sum),
        cmocka_unit_test(what_a_precision_does_not_fit_is_left_alone_and_says_why),
        cmocka_unit_test(an_option_beside_it_stays_unless_it_contradicts_it),
        cmocka_unit_test(it_replaces_the_types_of_files_and_logs),
        cmocka_unit_test(compare_sets_precisions_side_by_side),
        cmocka_unit_test(generated_originals_show_what_quantisation_costs),
        cmocka_unit_test(a_plain_check_has_the_kernels_own_error),
        cmocka_unit_test(the_figures_are_those_of_numpy),
        cmocka_unit_test(missing_originals_are_generated_and_named),
        cmocka_unit_test(tensors_that_are_quantised_already_are_taken_as_they_are),
        cmocka_unit_test(the_verdict_is_on_the_quantised_tensors_and_can_be_reproduced),
        cmocka_unit_test(a_crash_on_the_originals_can_be_reproduced),
        cmocka_unit_test(a_figure_from_few_outputs_says_so),
        cmocka_unit_test(each_swept_precision_has_a_total_of_its_own),
        cmocka_unit_test(ops_that_spell_a_type_differently_share_a_total),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
