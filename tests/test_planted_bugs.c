// Bugs that show on random data in ordinary buffers.
#include "support/planted.h"

#define CONV "mb2ic19ih9oc37kh3ph1"
#define MATMUL "33x130:130x45"
#define CONCAT "2x16x5:2x19x5:2x3x5"
#define F32_CONV "--conv " CONV
#define F32_MATMUL "--matmul --bia-dt=f32 " MATMUL
// Larger than the limit up to which a case gets every pass.
#define LARGE_CONV "mb1ic130ih28oc131kh3ph1"
#define U8_CONV(dst) "--conv --dir=FWD_I --dt=u8:s8:" dst " "
#define U8_MATMUL(dst) "--matmul --dt=u8:s8:" dst " "
#define SCALES "--attr-scales=src:common:0.37+wei:per_oc+dst:common:1.7 "
#define POST_OPS "--attr-post-ops="
// The wrapper cannot read weights that carry compensation.
#define PLAIN "--wtag=abx "

static const struct planted planted[] = {
    // Order.
    {"saturated-before-dst-scale",
     "--conv --dir=FWD_I --dt=s8:s8:s8 " PLAIN "--attr-scales=dst:common:2 g4ic20ih5oc20oh5kh3ph1",
     "saturated-before-dst-scale"},
    {"saturated-before-dst-scale",
     U8_MATMUL("u8") "--attr-scales=dst:common:4 " POST_OPS "sum+relu " MATMUL,
     "saturated-before-dst-scale"},
    {"saturated-before-sum", "--conv --dir=FWD_I --dt=s8:s8:s8 " PLAIN POST_OPS "sum " CONV,
     "saturated-before-sum"},
    {"saturated-before-sum",
     U8_MATMUL("u8") "--attr-scales=src:common:2+dst:common:3 " POST_OPS "sum:0.5 " MATMUL,
     "saturated-before-sum"},
    {"post-ops-reversed", "--conv " POST_OPS "sum+relu " CONV, "wrong-order"},
    {"zero-point-before-scale",
     U8_MATMUL("s8") "--attr-scales=dst:common:2 --attr-zero-points=dst:common:3 " MATMUL,
     "wrong-order"},
    // Conversion.
    {"wrapped", U8_CONV("s8") CONV, "wrapped"},
    {"wrapped", U8_MATMUL("u8") "--attr-scales=wei:common:0.013 " POST_OPS "relu " MATMUL,
     "wrapped"},
    {"clamp-at-minus-127", U8_CONV("s8") SCALES CONV, "wrong-clamp"},
    {"clamp-at-126", U8_MATMUL("s8") MATMUL, "wrong-clamp"},
    {"clamp-at-127", U8_CONV("u8") POST_OPS "relu " CONV, "wrong-clamp"},
    {"truncated", U8_CONV("s8") "--attr-scales=dst:common:2 " CONV, "rounding-mode"},
    {"truncated", U8_MATMUL("s32") "--attr-scales=src:common:0.37 " MATMUL, "rounding-mode"},
    {"ties-away", U8_MATMUL("s8") "--attr-scales=dst:common:2 " MATMUL, "rounding-mode"},
    {"ties-away", U8_CONV("u8") "--bia-dt=f32 " CONV, "rounding-mode"},
    {"src-minimum-lost", "--conv --dir=FWD_I --dt=s8:s8:s8 " CONV, "extreme-value-lost"},
    {"src-minimum-lost", "--matmul --dt=s8:s8:f32 " MATMUL, "extreme-value-lost"},
    {"operand-minimum-lost", "--conv " POST_OPS "add:s8:per_oc " CONV, "extreme-value-lost"},
    {"src-top-bit-lost", U8_CONV("u8") CONV, "none"},
    {"bias-top-bit-lost", U8_MATMUL("f32") "--bia-dt=u8 " MATMUL, "none"},
    {"sum-reads-u8", U8_CONV("s8") POST_OPS "sum " CONV, "wrong-signedness"},
    {"pairs-saturated", U8_MATMUL("s32") "--impl=ref --fill=full " MATMUL, "s16-saturation"},
    {"wei-halved", U8_CONV("s32") CONV, "halved-weights"},
    // Lost precision.
    {"src-tf32", F32_CONV, "reduced-precision"},
    {"src-tf32", "--matmul 8x16384:16384x16", "reduced-precision"},
    {"both-tf32", "--conv " POST_OPS "relu " LARGE_CONV, "reduced-precision"},
    {"src-slightly-off", F32_MATMUL, "none"},
    {"wei-bf16", F32_MATMUL, "reduced-precision"},
    {"bias-bf16", F32_CONV, "reduced-precision"},
    {"bias-bf16", U8_CONV("u8") "--bia-dt=f32 " SCALES CONV, "reduced-precision"},
    {"src-scale-bf16", U8_MATMUL("s8") SCALES MATMUL, "reduced-precision"},
    {"wei-scale-bf16", U8_CONV("u8") SCALES POST_OPS "relu " CONV, "reduced-precision"},
    {"wei-scale-f16", U8_CONV("s8") SCALES CONV, "reduced-precision"},
    {"dst-scale-bf16", U8_CONV("s8") SCALES CONV, "reduced-precision"},
    {"operand-bf16", "--conv " POST_OPS "add:f32:per_tensor " CONV, "reduced-precision"},
    {"slopes-f16", "--conv " POST_OPS "prelu:per_oc " CONV, "reduced-precision"},
    {"alpha-f16", "--matmul " POST_OPS "relu:0.1 " MATMUL, "reduced-precision"},
    {"sum-scale-bf16", "--matmul " POST_OPS "sum:0.3 " MATMUL, "reduced-precision"},
    {"accumulator-bf16", U8_MATMUL("s8") "--attr-scales=dst:common:7 " MATMUL, "reduced-precision"},
    {"dst-f16", F32_MATMUL, "reduced-precision"},
    {"dst-bf16", U8_CONV("f32") CONV, "reduced-precision"},
    {"gelu-swapped", "--matmul " POST_OPS "gelu_erf " MATMUL, "wrong-function"},
    {"gelu-swapped", U8_CONV("f32") POST_OPS "gelu_tanh " LARGE_CONV, "wrong-function"},
    {"ge-as-gt", "--matmul " POST_OPS "ge:f32:per_tensor " MATMUL, "wrong-function"},
    // Indexing.
    {"wei-scale-tail", U8_CONV("u8") SCALES POST_OPS "relu " CONV, "wrong-index",
     "the last channel (36)"},
    {"wei-scale-tail", U8_CONV("u8") SCALES POST_OPS "relu " LARGE_CONV, "wrong-index",
     "the last channel (130)"},
    {"wei-scale-first-block", U8_MATMUL("s8") SCALES MATMUL, "wrong-index",
     "the last 29 of 45 columns"},
    {"wei-scale-first-only", U8_CONV("f32") SCALES CONV, "mask-ignored"},
    {"bias-tail", U8_MATMUL("s8") "--bia-dt=s32 " MATMUL, "wrong-index", "the last column (44)"},
    {"bias-first-block", F32_CONV, "wrong-index", "the last 21 of 37 channels"},
    {"operand-tail", U8_CONV("u8") POST_OPS "mul:f32:per_oc " CONV, "wrong-index",
     "the last channel (36)"},
    {"operand-tail", "--conv " POST_OPS "add:u8:per_oc " CONV, "wrong-index",
     "the last channel (36)"},
    {"operand-first-block", "--matmul " POST_OPS "max:f32:per_oc " MATMUL, "wrong-index"},
    {"slopes-tail", "--conv " POST_OPS "prelu:per_oc " CONV, "wrong-index",
     "the last channel (36)"},
    {"src-zero-point-tail", U8_CONV("u8") "--attr-zero-points=src:per_dim_1 " CONV, "wrong-index"},
    {"dst-zero-point-tail", U8_CONV("u8") "--attr-zero-points=dst:per_dim_1 " CONV, "wrong-index",
     "the last channel (36)"},
    {"dst-zero-point-first-block", U8_CONV("s8") "--attr-zero-points=dst:per_dim_1 " CONV,
     "wrong-index"},
    {"first-src-ignored", U8_MATMUL("u8") POST_OPS "relu 7x4096:4096x24", "lost-term",
     "the first row (0)", .may_be_unnamed = true},
    {"middle-src-ignored", U8_CONV("s8") SCALES LARGE_CONV, "none"},
    {"last-src-ignored", F32_CONV, "lost-term", "the last image (1)"},
    {"last-wei-ignored", U8_MATMUL("u8") POST_OPS "relu 3x4096:4096x24", "none"},
    {"last-wei-ignored", "--matmul 1x16384:16384x70", "none", "the last column (69)"},
    {"last-k-ignored", U8_MATMUL("s8") MATMUL, "lost-tail"},
    {"last-dst-wrong", "--conv " LARGE_CONV, "none"},
    {"zero-point-on-padding", U8_CONV("s8") PLAIN "--attr-zero-points=src:common:3 " CONV,
     "zero-point-on-padding", "the border"},
    // Attributes dropped.
    {"eltwise-dropped", "--conv " POST_OPS "relu " CONV, "attribute-ignored"},
    {"alpha-dropped", U8_MATMUL("s8") POST_OPS "relu:0.25 " MATMUL, "attribute-ignored"},
    {"sum-dropped", U8_CONV("u8") POST_OPS "sum+relu " CONV, "attribute-ignored"},
    {"sum-scale-dropped", "--matmul " POST_OPS "sum:0.5 " MATMUL, "attribute-ignored"},
    {"sum-zero-point-dropped", U8_CONV("s8") POST_OPS "sum:1:2 " CONV, "attribute-ignored"},
    {"bias-dropped", F32_CONV, "attribute-ignored"},
    {"src-scale-dropped", U8_CONV("f32") SCALES CONV, "attribute-ignored"},
    {"dst-scale-dropped", U8_MATMUL("s8") SCALES MATMUL, "attribute-ignored"},
    {"src-zero-point-dropped", U8_CONV("u8") "--attr-zero-points=src:common:1 " CONV,
     "attribute-ignored"},
    {"wei-zero-point-dropped", U8_MATMUL("f32") "--attr-zero-points=wei:common:-1 " MATMUL,
     "attribute-ignored"},
    {"dst-zero-point-dropped", U8_MATMUL("u8") "--attr-zero-points=dst:common:1 " MATMUL,
     "attribute-ignored"},
    // Memory.
    {"last-float-unwritten", F32_MATMUL, "unwritten"},
    {"last-float-unwritten", "--matmul " POST_OPS "sum " MATMUL, "unwritten"},
    {"last-byte-unwritten", U8_MATMUL("u8") POST_OPS "relu " MATMUL, "unwritten"},
    {"tail-unwritten", U8_CONV("s8") POST_OPS "sum " CONV, "unwritten"},
    {"old-dst-added", U8_CONV("s8") CONV, "old-dst-read"},
    {"old-dst-times-zero", F32_MATMUL, "old-dst-read"},
    {"dirty-padding", "--conv --stag=aBx8b --dtag=aBx8b " CONV, "dirty-padding"},
    {"write-before-dst", F32_CONV, "out-of-bounds"},
    {"write-after-dst", U8_MATMUL("u8") MATMUL, "out-of-bounds"},
    {"write-far-after-dst", F32_MATMUL, "out-of-bounds"},
    {"write-after-src", F32_MATMUL, "out-of-bounds"},
    {"write-in-gap", "--matmul --strides=::32x1 8x16:16x20", "out-of-bounds"},
    {"src-modified", F32_CONV, "input-modified"},
    {"wei-modified", "--conv --dir=FWD_I --dt=s8:s8:f32 " CONV, "input-modified"},
    {"bias-modified", F32_MATMUL, "input-modified"},
    // State.
    {"wrong-from-second", "--conv " LARGE_CONV, "nondeterministic"},
    {"wrong-from-second", U8_MATMUL("s8") MATMUL, "nondeterministic"},
    {"last-place-flickers", "--mode=B " F32_MATMUL, "nondeterministic"},
    // Inputs of concat.
    {"second-input-tf32", "--concat " CONCAT, "reduced-precision"},
    {"second-input-tail", "--concat --sdt=u8 --stag=axb " CONCAT, "none"},
    {"second-input-scale-dropped", "--concat --sdt=s8 --attr-scales=msrc1:common:0.5 " CONCAT,
     "attribute-ignored"},
    {"second-input-scale-bf16", "--concat --attr-scales=msrc0:common:2+msrc1:common:0.37 " CONCAT,
     "reduced-precision"},
    {"last-dst-wrong", "--concat --axis=0 3x5:4x5", "none"},
    // Gradients, statistics, scale and shift.
    {"diff-dst-tf32", "--softmax --dir=BWD_D 7x1000", "reduced-precision"},
    {"diff-dst-tf32", "--lnorm --dir=BWD_D 7x768", "reduced-precision"},
    {"last-diff-dst-ignored", "--softmax --dir=BWD_D --alg=LOGSOFTMAX 7x1000", "none"},
    {"last-diff-dst-ignored", "--lnorm --dir=BWD_DW --flags=CH 7x768", "none"},
    {"mean-dropped", "--lnorm --dir=BWD_D 7x768", "none"},
    {"variance-tf32", "--lnorm --flags=G 70x33", "reduced-precision"},
    {"gamma-tail", "--lnorm --flags=CM 7x37", "wrong-index", "the last channel (36)"},
    {"beta-dropped", "--lnorm --dt=f32:s8 --flags=CH 7x37", "none"},
    {"stored-mean-f16", "--lnorm 70x33", "reduced-precision"},
    {"diff-gamma-tail", "--lnorm --dir=BWD_DW --flags=CH 7x37", "none", "the last channel (36)"},
    {"diff-beta-bf16", "--lnorm --dir=BWD_DW --flags=CH 70x77", "reduced-precision"},
    // NaN.
    {"next-row-read", "--fill=nan " F32_MATMUL, "none"},
    {"nan-swallowed", "--fill=nan " F32_CONV, "none"},
};

TEST(another_right_epilogue_passes) {
    const struct tool_run *run =
        planted_run("right-epilogue", U8_MATMUL("u8") "--attr-scales=src:common:0.37+dst:common:3 "
                                                      "--attr-zero-points=dst:common:9 " POST_OPS
                                                      "sum:0.5:3+relu " MATMUL);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_int_equal(run->code, 0);
}

TEST(a_last_place_that_flickers_is_no_wrong_result) {
    assert_string_equal(tool_text(planted_run("last-place-flickers", F32_MATMUL), 0, "status"),
                        "PASSED");
}

// Weights of 1 and -1 halve to 0, whose logistic is a tie, and so both integers would fit.
TEST(a_guess_that_allows_the_right_integer_too_is_no_diagnosis) {
    const struct tool_run *run =
        tool_run(NULL, "--ip --isa=avx2 --threads=1 --dir=FWD_I --dt=u8:s8:s8 "
                       "--attr-post-ops=logistic --skip-impl=avx mb15ic129iw3oc15");
    assert_string_equal(tool_diagnosis(run, 0), "none");
}

// oneDNN 3.13 computes one wrong zero here, where the old dst holds a zero too.
TEST(a_zero_that_equals_the_old_dst_is_not_called_unwritten) {
    const struct tool_run *run =
        tool_run(NULL, "--matmul --isa=avx2 --seed=13133 --dt=u8:s8:s8 --bia-dt=f32 --bia_mask=4 "
                       "--attr-scales=src:common:1.7+dst:per_oc --attr-zero-points=src:common:1 "
                       "--attr-post-ops=sum:0.7:3+tanh_dst 3x7x1226:3x1226x2");
    assert_string_not_equal(tool_diagnosis(run, 0), "unwritten");
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(planted) + 4] = {
        cmocka_unit_test(another_right_epilogue_passes),
        cmocka_unit_test(a_last_place_that_flickers_is_no_wrong_result),
        cmocka_unit_test(a_guess_that_allows_the_right_integer_too_is_no_diagnosis),
        cmocka_unit_test(a_zero_that_equals_the_old_dst_is_not_called_unwritten),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[i + 4] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
