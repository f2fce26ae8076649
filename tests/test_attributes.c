// Dropout, stochastic rounding, computed scales, precomputed reductions, sparse tensors and
// compensation.
#include "support/planted.h"
#include "tensor/npy.h"

#define COPY "--eltwise --alg=linear --alpha=1 "
#define ROUNDED "--matmul --dt=f32:f32:bf16 --attr-rounding-mode=dst:stochastic "
#define MX "--matmul --dt=f32:f32:f8_e4m3 --attr-scales=dst:mx:e8m0:1x32 "
#define REDUCED                                                                                    \
    "--matmul --dt=s8:u8:f32 --attr-scales=src:per_tensor:f32:1x32 "                               \
    "--attr-zero-points=wei:common:3 --attr-precomputed-reductions=src:per_tensor:s32:1x32 "
#define COMPENSATED "--reorder --ddt=s8 --dtag=xba "

static const struct planted planted[] = {
    {"dropout-seed-fixed", "--matmul --attr-dropout=0.5:1 9x8:8x20", "seed-ignored", "seed"},
    {"dropout-seed-fixed", COPY "--attr-dropout=0.1:1:undef 300x400", "seed-ignored", "seed"},
    {"dropout-offset-fixed", "--softmax --attr-dropout=0.5:1:any:9 9x20", "seed-ignored", "offset"},
    {"dropout-offset-fixed", "--matmul --attr-dropout=0.5:1:any:5 128x300:300x128", "seed-ignored",
     "offset"},
    {"dropout-too-frequent", COPY "--attr-dropout=0.5:1 3x5", "dropout-rate"},
    {"dropout-too-frequent", "--softmax --attr-dropout=0.25:1:undef:7 3x5", "dropout-rate"},
    {"dropout-a-little-too-frequent", "--softmax --attr-dropout=0.5:1 300x400", "dropout-rate"},
    {"dropout-not-rescaled", COPY "--attr-dropout=0.5:1 9x20", "attribute-ignored"},
    {"dropout-not-rescaled", COPY "--attr-dropout=0.5:1:undef 9x20", "attribute-ignored"},
    {"dropout-mask-inverted", COPY "--attr-dropout=0.5:1 9x20", "none", "of dst are wrong"},
    {"dropout-mask-of-255", COPY "--attr-dropout=0.5:1 9x20", "none", "of dropout_mask are wrong"},
    {"dropout-keeps-last", COPY "--attr-dropout=0.5:1 9x20", "none", "1 of 180 values of dst"},
    {"dropout-rows-alike", COPY "--attr-dropout=0.5:1 24x21", "correlated-mask", "apart"},
    {"stored-scale-doubled", MX "3x16:16x64", "none", "some of dst_scale"},
    {"computed-scale-doubled", MX "3x16:16x64", "none", "1 of 6 values of dst_scale"},
    {"reduction-of-next-group", REDUCED "3x64:64x20", "none", "20 of 60 values"},
    {"sparse-src-loses-entry", "--matmul --encoding=csr+0.8:: 9x40:40x20", "lost-term"},
    {"sparse-weights-lose-entry", "--matmul --encoding=:coo+0.8: 9x40:40x20", "lost-term"},
    {"compensation-off-by-one", COMPENSATED "--oflag=s8s8_comp:1 5x3x3", "none", "s8s8_comp"},
    {"compensation-off-by-one", COMPENSATED "--oflag=s8s8_comp:1+zp_comp:1 5x3x3", "none",
     "1 of 5 values of zp_comp"},
    {"masked-row-is-nan", "--softmax --alg=SOFTMAX_INF_AS_ZERO 5x19", "none", "2 of 95"},
};

static void write_tensor(const char *path, enum dtype dtype, struct shape shape,
                         const double *values) {
    struct tensor tensor;
    assert_true(tensor_create(&tensor, dtype, &shape));
    for (int64_t i = 0; i < shape.dims[0] * (shape.rank > 1 ? shape.dims[1] : 1); i++)
        tensor_set(&tensor, i, values[i]);
    assert_true(npy_write(path, &tensor, &(struct error){""}));
    tensor_free(&tensor);
}

#define MATRIX(rows, columns) ((struct shape){2, {rows, columns}})

static void assert_expected(const char *arguments, const char *verdict) {
    assert_string_equal(tool_text(tool_run(NULL, "%s", arguments), 0, "status"), verdict);
}

TEST(every_form_of_dropout_passes_even_for_one_element) {
    assert_all_end_as(tool_run(NULL,
                               "--matmul --attr-post-ops=,add:f32:per_oc+relu --attr-dropout=0.5:7,"
                               "0.75:7:undef,0.25:7:abx:9:true,1 1x1:1x1 2x5x9:1x9x7"),
                      "PASSED");
}

TEST(fair_stochastic_rounding_passes_and_a_biased_one_does_not) {
    static const char *const rows[][2] = {{"rounds-to-nearest", "mostly rounds to nearest"},
                                          {"rounds-toward-zero", "mostly rounds toward zero"},
                                          {"rounds-by-a-coin", "is biased"},
                                          {"rounds-with-half-the-noise", "The conversion"}};
    assert_all_end_as(tool_run("rounds-fairly", "--seed=0,1 " ROUNDED "9x8:8x20 70x5:5x90"),
                      "PASSED");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(rows[i][0], ROUNDED "9x8:8x20");
        assert_string_equal(tool_diagnosis(run, 0), "biased-rounding");
        assert_contains(tool_text(run, 0, "check.advice"), rows[i][1]);
    }
    const struct tool_run *run = tool_run("rounds-too-far", ROUNDED "9x8:8x20");
    assert_contains(tool_text(run, 0, "reason"), "values of dst are wrong");
    assert_int_equal(run->code, 1);
}

TEST(too_few_roundings_are_admitted) {
    const struct tool_run *run = tool_run("rounds-fairly", ROUNDED "1x8:8x1");
    assert_all_end_as(run, "PASSED");
    assert_contains(tool_text(run, 0, "check.note"), "too few to rule out a bias");
}

TEST(dropout_is_judged_by_literal_values) {
    tool_shell("mkdir drop");
    write_tensor("drop/src.npy", DTYPE_F32, MATRIX(1, 4), (double[]){1, 2, 3, 4});
    write_tensor("drop/dst.npy", DTYPE_F32, MATRIX(1, 4), (double[]){4, 0, 0, 16});
    assert_expected(COPY "--attr-dropout=0.75:2:any:1 --data=drop 1x4", "PASSED");
    assert_expected(COPY "--attr-dropout=0.5:2:any:1 --data=drop 1x4", "FAILED");
    write_tensor("drop/dropout_mask.npy", DTYPE_U8, MATRIX(1, 4), (double[]){1, 1, 0, 1});
    assert_expected(COPY "--attr-dropout=0.75:2:any:1 --data=drop 1x4", "FAILED");
}

// The largest value is 13, and f4_e2m1 ends at 6: MX has 8 / 4, and dynamic_fp has 13 / 6 in e4m3.
TEST(computed_scales_are_judged_by_literal_values) {
    static const struct {
        const char *scales;
        enum dtype dtype;
        int group;
        double right, wrong, first;
    } rows[] = {{"mx:e8m0:1x32", DTYPE_E8M0, 32, 2, 4, 3},
                {"dynamic_fp:f8_e4m3:1x16", DTYPE_F8_E4M3, 16, 2.25, 2, 6}};
    tool_shell("mkdir scales");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char arguments[200];
        const struct shape row = MATRIX(1, rows[i].group);
        text_format(arguments, sizeof arguments,
                    "--matmul --dt=f32:f32:f4_e2m1 --attr-scales=dst:%s --data=scales 1x1:1x%d",
                    rows[i].scales, rows[i].group);
        write_tensor("scales/src.npy", DTYPE_F32, MATRIX(1, 1), (double[]){1});
        write_tensor("scales/wei.npy", DTYPE_F32, row, (double[32]){13, -4, 2});
        write_tensor("scales/dst.npy", DTYPE_F4_E2M1, row, (double[32]){6, -2, 1});
        write_tensor("scales/dst_scale.npy", rows[i].dtype, MATRIX(1, 1), &rows[i].right);
        assert_expected(arguments, "PASSED");
        write_tensor("scales/dst.npy", DTYPE_F4_E2M1, row,
                     (double[32]){rows[i].first, -4 / rows[i].wrong, 2 / rows[i].wrong});
        write_tensor("scales/dst_scale.npy", rows[i].dtype, MATRIX(1, 1), &rows[i].wrong);
        assert_contains(tool_text(tool_run(NULL, "%s", arguments), 0, "reason"), "dst_scale.npy");
    }
}

TEST(computed_scales_are_not_taken_for_the_given_ones_that_onednn_misreads) {
    const struct tool_run *run =
        tool_run("eltwise-dropped", MX "--attr-post-ops=linear:1.5 3x16:16x64");
    assert_all_end_as(run, "FAILED");
    assert_lacks(run->output, "known");
}

TEST(a_users_sparse_tensor_is_dense_and_must_fit_its_encoding) {
    tool_shell("mkdir sparse");
    write_tensor("sparse/src.npy", DTYPE_F32, MATRIX(2, 4), (double[]){0, 2, 0, 0, 0, 0, 3, 1});
    write_tensor("sparse/wei.npy", DTYPE_F32, MATRIX(4, 1), (double[]){1, 10, 100, 1000});
    write_tensor("sparse/dst.npy", DTYPE_F32, MATRIX(2, 1), (double[]){20, 1300});
    assert_all_end_as(
        tool_run(NULL, "--matmul --encoding=csr+0.5::,coo+0::,:csr+0: --data=sparse 2x4:4x1"),
        "PASSED");
    assert_contains(tool_run(NULL, "--matmul --encoding=csr+0.75:: --data=sparse 2x4:4x1")->output,
                    "src.npy has 3 values that are not zero");
    write_tensor("sparse/src_pointers.npy", DTYPE_S32, (struct shape){1, {3}}, (double[]){0, 1, 4});
    assert_contains(tool_run(NULL, "--matmul --encoding=csr+0.5:: --data=sparse 2x4:4x1")->output,
                    "src_pointers.npy does not follow from src");
}

TEST(saved_tensors_repeat_a_failure) {
    static const char *const rows[][2] = {
        {"dropout-keeps-last", COPY "--attr-dropout=0.5:1:any:3 9x20"},
        {"computed-scale-doubled", MX "3x16:16x64"},
        {"reduction-of-next-group", REDUCED "3x64:64x20"},
        {"sparse-src-loses-entry", "--matmul --encoding=coo+0.8:: 9x40:40x20"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char *folder = memory_copy_string(tool_text(
            tool_run(rows[i][0], "--save-failed=saved %s", rows[i][1]), 0, "check.saved"));
        assert_all_end_as(tool_run(rows[i][0], "--data=%s %s", folder, rows[i][1]), "FAILED");
        assert_all_end_as(tool_run(NULL, "--data=%s %s", folder, rows[i][1]), "PASSED");
        free(folder);
    }
}

// Without VNNI, the weights for an s8 src are also halved.
TEST(compensation_follows_the_order_and_the_blocks_of_dst) {
    assert_all_end_as(tool_run(NULL, "--isa=default,sse41 --reorder --ddt=s8 "
                                     "--oflag=s8s8_comp:3,s8s8_comp:3+zp_comp:3 "
                                     "--dtag=aBCx4b4c,Abcx4a,xcab 3x5x2x3"),
                      "PASSED");
}

TEST(weights_are_halved_after_their_zero_point_is_added) {
    assert_all_end_as(tool_run(NULL,
                               "--isa=sse41,default --reorder --sdt=f32,s8 --ddt=s8 "
                               "--attr-zero-points=dst:common:3,dst:common:-100 "
                               "--attr-scales=,dst:common:0.37 --oflag=s8s8_comp:1 1x1 33x70"),
                      "PASSED");
}

TEST(values_have_one_spelling) {
    static const char *const rows[][2] = {
        {"--matmul --attr-dropout=.50:0:any:0:false", "--matmul --attr-dropout=0.5"},
        {"--matmul --attr-dropout=0:5", "--matmul"},
        {"--matmul --attr-dropout=1:-3:undef:0:1", "--matmul --attr-dropout=1:-3:undef:0:true"},
        {"--matmul --attr-rounding-mode=dst:environment", "--matmul"},
        {"--matmul --encoding=:csr:", "--matmul --encoding=:csr+0.9:"},
        {"--matmul --encoding=::", "--matmul"},
        {"--matmul --attr-precomputed-reductions=src0:per_tensor:s32:1x2",
         "--matmul --attr-precomputed-reductions=src:per_tensor:s32:1x2"},
        {"--matmul --attr-post-ops=select:f32.2:3.abx", "--matmul --attr-post-ops=select:f32.2"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char id[160];
        text_format(id, sizeof id, "%s 2x4:4x2", rows[i][1]);
        assert_string_equal(tool_text(tool_run(NULL, "--mode=I %s 2x4:4x2", rows[i][0]), 0, "id"),
                            id);
    }
}

TEST(bad_values_get_their_cause) {
    static const char *const rows[][2] = {
        {"--matmul --attr-dropout=1.5", "from 0 to 1"},
        {"--matmul --attr-dropout=0.5:x", "the seed"},
        {"--matmul --attr-dropout=0.5:1:any:-1", "the offset"},
        {"--matmul --attr-rounding-mode=dst:stochastik", "stochastic"},
        {"--matmul --encoding=csr", "SRC:WEI:DST"},
        {"--matmul --encoding=csr+2::", "from 0 to 1"},
        {"--matmul --attr-precomputed-reductions=src:per_tensor:s32:1x3", "do not divide"},
        {"--matmul --attr-post-ops=select:f32:per_oc", "no mask policy"},
        {"--reorder --oflag=zp_comp", "a mask must follow"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("$DNNPROBE %s 2x4:4x2", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

TEST(a_baseline_that_skipped_a_case_as_it_was_typed_still_has_it) {
    tool_shell("$DNNPROBE --matmul --attr-dropout=0.5,0 --json=new.json 2x4:4x2");
    tool_shell(
        "sed 's/dropout=0.5/dropout=0.50:0:any/g; /dropout/s/\"status\": \"PASSED\"/\"status\": "
        "\"SKIPPED\", \"reason\": \"--attr-dropout is not supported\"/' new.json >old.json");
    const struct tool_run *run =
        tool_run(NULL, "--baseline=old.json --matmul --attr-dropout=0.50:0:any,0 2x4:4x2");
    assert_string_equal(tool_text(run, 0, "baseline.status"), "SKIPPED");
}

TEST(the_librarys_own_log_gives_the_cases_back) {
    static const char *const rows[][2] = {
        {"--matmul --attr-dropout=0.5:0:undef:1:true 2x4:4x8", "dropout=0.5:0:undef:1:true"},
        {"--softmax --alg=SOFTMAX_INF_AS_ZERO --attr-dropout=0.5 2x8", "ZERO --attr-dropout=0.5 "},
        {ROUNDED "2x4:4x8", "--attr-rounding-mode=dst:stochastic"},
        {MX "2x4:4x32", "dst:mx:e8m0:1x32"},
        {REDUCED "2x64:64x8", "reductions=src:3:s32:1x32"},
        {"--matmul --encoding=:coo+0.9: 2x40:40x8", "--encoding=:coo+0.9:"},
        {COMPENSATED "--oflag=zp_comp:1 5x3x3", "--oflag=zp_comp:1"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tool_shell("$DNNPROBE --mode=R --onednn-verbose=1 %s >own.log 2>&1", rows[i][0]);
        const struct tool_run *run = tool_run(NULL, "replay --mode=C own.log");
        assert_contains(tool_text(run, 0, "id"), rows[i][1]);
        assert_string_not_equal(tool_text(run, 0, "status"), "SKIPPED");
    }
}

TEST(a_program_can_ask_for_the_algorithm_that_no_header_names) {
    assert_contains(tool_shell("$DNNPROBE export --softmax --alg=SOFTMAX_INF_AS_ZERO 2x3")->output,
                    "(dnnl_alg_kind_t)0x1002");
}

int main(void) {
    enum { OTHERS = 15 };
    struct CMUnitTest tests[COUNT_OF(planted) + OTHERS] = {
        cmocka_unit_test(every_form_of_dropout_passes_even_for_one_element),
        cmocka_unit_test(fair_stochastic_rounding_passes_and_a_biased_one_does_not),
        cmocka_unit_test(too_few_roundings_are_admitted),
        cmocka_unit_test(dropout_is_judged_by_literal_values),
        cmocka_unit_test(computed_scales_are_judged_by_literal_values),
        cmocka_unit_test(computed_scales_are_not_taken_for_the_given_ones_that_onednn_misreads),
        cmocka_unit_test(a_users_sparse_tensor_is_dense_and_must_fit_its_encoding),
        cmocka_unit_test(saved_tensors_repeat_a_failure),
        cmocka_unit_test(compensation_follows_the_order_and_the_blocks_of_dst),
        cmocka_unit_test(weights_are_halved_after_their_zero_point_is_added),
        cmocka_unit_test(values_have_one_spelling),
        cmocka_unit_test(bad_values_get_their_cause),
        cmocka_unit_test(a_baseline_that_skipped_a_case_as_it_was_typed_still_has_it),
        cmocka_unit_test(the_librarys_own_log_gives_the_cases_back),
        cmocka_unit_test(a_program_can_ask_for_the_algorithm_that_no_header_names),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[i + OTHERS] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
