// Bugs that one execution on random data hides, and the diagnoses of mistakes inside a sum.
#include "support/planted.h"

#define CONV "mb2ic19ih9oc37kh3ph1"
#define MATMUL "33x130:130x45"
#define F32_CONV "--conv " CONV
#define F32_MATMUL "--matmul --bia-dt=f32 " MATMUL
// Larger than the limit up to which a case gets every pass.
#define LARGE_MATMUL "300x700:700x500"
#define U8_MATMUL "--matmul --dt=u8:s8:s8 "
#define POST_OPS "--attr-post-ops="
#define TWO_THREADS "--threads=2 "
#define REORDER "--reorder "
#define U4_MATMUL                                                                                  \
    "--matmul --dt=f32:u4:f32 --wtag=ab --attr-fpmath=strict:true "                                \
    "--attr-scales=wei:per_ocic:f32:32x1 --attr-zero-points=wei:per_ocic:u8:32x1 5x128:128x48"

static const struct planted planted[] = {
    // Memory.
    {"read-after-src", F32_CONV, "over-read", "of src"},
    {"read-after-src", "--matmul " LARGE_MATMUL, "over-read", "at byte 840000 of src"},
    {"read-after-src", "--eltwise --inplace=true 4x1024", "over-read", "of dst"},
    {"read-before-src", "--softmax 7x33", "over-read", "1 byte before the start of src"},
    {"read-after-wei", U8_MATMUL MATMUL, "over-read", "of wei"},
    {"read-after-bias", F32_MATMUL, "over-read", "at byte 180 of bia"},
    {"read-after-dst", "--pool ic5ih9kh3", "over-read", "of dst"},
    {"read-after-scale", U8_MATMUL "--attr-scales=wei:per_oc " MATMUL, "over-read", "wei_scale"},
    {"read-before-operand", "--conv " POST_OPS "add:f32:per_oc " CONV, "over-read", "post_op_0"},
    {"read-after-workspace", "--pool --dir=FWD_D --tag=axb ic5ih6oh3kh2sh2", "over-read",
     "the workspace"},
    {"byte-after-src-used", F32_MATMUL, "over-read", "1 of 1485 values"},
    {"aligned-load", "--matmul 64x64:64x64", "needs-alignment", "element-aligned", "CRASHED"},
    {"aligned-store", U8_MATMUL MATMUL, "needs-alignment", NULL, "CRASHED"},
    {"only-src-tested", "--binary 7x33:7x33", "needs-alignment", NULL, "CRASHED"},
    {"only-dst-tested", "--matmul " MATMUL, "needs-alignment", NULL, "CRASHED"},
    {"peeled-for-dst", "--eltwise 7x33", "needs-alignment", NULL, "CRASHED"},
    {"misaligned-head-wrong", "--matmul " LARGE_MATMUL, "needs-alignment"},
    {"scratchpad-not-cleared", "--conv --impl=gemm --attr-scratchpad=user " CONV,
     "uninitialised-scratchpad"},
#ifndef __SANITIZE_ADDRESS__ // which has an allocator of its own
    {"new-memory-not-cleared", F32_MATMUL, "uninitialised-scratchpad"},
#endif
    // Reuse.
    {"wei-cached", F32_MATMUL, "stale-state"},
    {"wei-cached", "--matmul " LARGE_MATMUL, "stale-state"},
    {"src-cached", "--lnorm 900x700", "stale-state"},
    {"wei-scale-cached", U8_MATMUL "--attr-scales=wei:per_oc " MATMUL, "stale-state"},
    {"src-scale-cached", U8_MATMUL "--attr-scales=src:common:0.5 " MATMUL, "stale-state"},
    {"dst-scale-cached", U8_MATMUL "--attr-scales=dst:common:2 " LARGE_MATMUL, "stale-state"},
    {"dst-scale-cached", "--softmax --ddt=u8 --attr-scales=dst:common:0.004 7x33", "stale-state"},
    {"src-zero-point-cached", U8_MATMUL "--attr-zero-points=src:common:1 " MATMUL, "stale-state"},
    {"operand-cached", "--matmul " POST_OPS "mul:f32:per_oc " LARGE_MATMUL, "stale-state"},
    {"scale-of-last-call", U8_MATMUL "--attr-scales=src:common:0.5 " MATMUL, "stale-state"},
    {"bias-kept-for-good", F32_MATMUL, "stale-state"},
    {"src-address-kept", F32_MATMUL, "stale-state"},
    {"dst-address-kept", F32_CONV, "stale-state"},
    {"src-address-kept-for-good", F32_MATMUL, "stale-state"},
    {"size-kept", "--matmul --stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=1:0 " MATMUL,
     "stale-state", "reused for 45x130:130x45"},
    {"size-kept", REORDER "--runtime-dim-mask=1 6x5", "stale-state", "reused for 9x5"},
    {"last-thread-lost", TWO_THREADS F32_CONV, "thread-count"},
    {"last-thread-lost", "--threads=5 --matmul " LARGE_MATMUL, "thread-count"},
    {"too-few-threads-crash", TWO_THREADS F32_MATMUL, "thread-count", "one thread", "CRASHED"},
    {"too-few-threads-hang", TWO_THREADS "--timeout=2 " F32_MATMUL, "thread-count", NULL,
     "TIMEOUT"},
    // Concurrency.
    {"shared-memory", "--attr-scratchpad=user " F32_MATMUL, "not-thread-safe"},
    // The caller's state.
    {"rounding-left", F32_MATMUL, "fp-state-changed", "the rounding mode of the calling thread"},
    {"rounding-left-by-create", F32_MATMUL, "fp-state-changed", "creating"},
    {"flushing-left", F32_CONV, "fp-state-changed", "flush-to-zero"},
    {"flushing-left-on-worker", TWO_THREADS F32_CONV, "fp-state-changed", "an OpenMP thread"},
    {"fp-state-reset", "--matmul " LARGE_MATMUL, "fp-state-changed"},
    {"rounding-reset-on-worker", TWO_THREADS F32_MATMUL, "fp-state-changed"},
    // Rare values.
    {"tanh-overflows", "--eltwise --alg=tanh 3x5", "function-range", .may_be_unnamed = true},
    {"tanh-overflows", "--eltwise --alg=tanh 700x900", "function-range"},
    {"tanh-post-op-overflows", "--conv " POST_OPS "tanh " CONV, "function-range"},
    {"tanh-post-op-overflows", "--matmul --dt=u8:s8:f32 " POST_OPS "tanh " MATMUL,
     "function-range"},
    {"exp-clamped", "--eltwise --alg=exp 2x17", "function-range"},
    {"exp-post-op-clamped", "--matmul " POST_OPS "exp 1x300:300x20", "function-range"},
    {"exp-post-op-clamped", "--matmul " POST_OPS "exp " LARGE_MATMUL, "function-range"},
    {"exp-never-zero", "--eltwise --alg=exp 4x33", "function-range"},
    {"exp-post-op-clamped", "--matmul " POST_OPS "exp 16x64:64x32", "function-range"},
    {"exp-post-op-clamped", "--conv " POST_OPS "exp mb1ic16ih10oc16kh3ph1", "function-range"},
    {"post-op-cut-over-early", "--matmul " POST_OPS "soft_relu:1 " MATMUL, "function-range"},
    {"small-inputs-zero", "--eltwise --alg=tanh 4x33", "function-range"},
    {"nan-to-zero", "--eltwise --alg=tanh 4x33", "nan-lost"},
    {"nan-to-zero", "--binary --alg=add 4x33:4x33", "nan-lost"},
    {"nan-payload-carries", REORDER "--ddt=bf16 3x5", "nan-lost"},
    {"infinity-clamped", REORDER "--dtag=ba 9x5", "infinity-lost"},
    {"zero-added", "--eltwise --alg=sqrt 4x33", "zero-sign-lost"},
    {"zero-added", "--binary --alg=mul 4x33:1x1", "zero-sign-lost"},
    {"second-input-flushed", "--binary --alg=add 16x64:16x64", "subnormal-flushed"},
    {"subnormals-flushed", "--eltwise --alg=relu 4x33", "subnormal-flushed"},
    {"subnormals-flushed", REORDER "700x900", "subnormal-flushed"},
    {"flushes-inside", "--threads=1 --binary --alg=mul 4x33:4x33", "subnormal-flushed"},
    {"f16-overflow-saturated", REORDER "--ddt=f16 4x33", "conversion-overflow"},
    {"huge-to-minimum", U8_MATMUL "--attr-scales=src:common:0.5 " MATMUL, "conversion-overflow"},
    {"bf16-ties-upward", REORDER "--ddt=bf16 2x3", "rounding-mode"},
    {"ties-away", U8_MATMUL "--attr-scales=src:common:0.37 3x130:130x5", "rounding-mode"},
    {"ties-away", U8_MATMUL "--attr-scales=dst:common:1.7 " LARGE_MATMUL, "rounding-mode"},
    // Sums.
    {"running-sum-bf16", "--matmul " MATMUL, "narrow-accumulator"},
    {"running-sum-bf16-by-8", "--conv --dir=FWD_I " CONV, "narrow-accumulator"},
    {"block-sums-f16", "--matmul 8x1024:1024x16", "narrow-accumulator"},
    {"middle-term-lost", F32_MATMUL, "lost-term"},
    {"middle-term-lost", "--conv --dir=FWD_I --dt=u8:s8:u8 " POST_OPS "relu " CONV, "lost-term"},
    {"middle-block-lost", U8_MATMUL MATMUL, "lost-term"},
    {"term-repeated", F32_CONV, "repeated-term"},
    {"previous-groups-scale", U4_MATMUL, "wrong-group"},
    {"one-groups-scale", U4_MATMUL, "wrong-group"},
    {"previous-groups-zero-point", U4_MATMUL, "wrong-group"},
    {"wei-nibbles-swapped", U4_MATMUL, "swapped-nibbles"},
    {"dst-nibbles-swapped", REORDER "--ddt=s4 --stag=ba 8x32", "swapped-nibbles"},
    {"src-strides-ignored", "--matmul --strides=136x1:: " MATMUL, "strides-ignored"},
    {"wei-strides-ignored", "--matmul --wtag=ba " POST_OPS "relu " MATMUL, "strides-ignored"},
    {"dst-strides-ignored", "--matmul --strides=::48x1 " MATMUL, "strides-ignored"},
};

// Only a user scratchpad makes a primitive safe for two threads.
TEST(a_primitive_with_the_librarys_scratchpad_runs_on_one_thread) {
    assert_all_end_as(planted_run("shared-memory", F32_MATMUL), "PASSED");
}

TEST(a_kernel_that_restores_the_callers_state_passes) {
    assert_all_end_as(planted_run("flushes-inside", F32_MATMUL), "PASSED");
}

TEST(other_run_time_sizes_keep_4_bit_rows_whole) {
    assert_all_end_as(tool_run(NULL, "--matmul --dt=u8:u4:f32 --stag=ab --wtag=ba --dtag=ab "
                                     "--runtime_dims_masks=2:3 1x24:24x8"),
                      "PASSED");
}

TEST(timing_keeps_aligned_buffers) {
    const struct tool_run *run =
        tool_run("aligned-load", "--mode=P --fix-times-per-prb=3 " F32_MATMUL);
    assert_int_equal(run->code, 0);
    run = tool_run("aligned-after-check", "--mode=CP --fix-times-per-prb=30 " F32_MATMUL);
    assert_all_end_as(run, "PASSED");
}

TEST(a_failure_lists_the_conditions_of_its_execution) {
    const struct tool_run *run = tool_run("last-thread-lost", TWO_THREADS "--matmul " LARGE_MATMUL);
    const json_t *conditions = json_object_get(
        json_object_get(json_array_get(json_object_get(run->json, "cases"), 0), "check"),
        "conditions");
    assert_string_equal(tool_text(run, 0, "check.data"), "ties");
    assert_string_equal(json_string_value(json_array_get(conditions, 0)), "at-end");
    assert_string_equal(json_string_value(json_array_get(conditions, 1)), "fewer-threads");
}

TEST(the_error_share_passes_1_where_a_case_fails) {
    const double right = tool_number(tool_run("none", F32_MATMUL), 0, "check.error_share");
    const double wrong =
        tool_number(tool_run("src-slightly-off", F32_MATMUL), 0, "check.error_share");
    assert_true(right > 0.005 && right < 1);
    assert_true(wrong > 1 && wrong < 100);
    // The rounding to dst's type does not count.
    assert_true(tool_number(tool_run("none", REORDER "--ddt=bf16 40x50"), 0, "check.error_share") ==
                0);
    assert_true(tool_number(tool_run("none", "--matmul --dt=u8:s8:s32 " MATMUL), 0,
                            "check.error_share") == 0);
}

int main(void) {
    enum { OTHERS = 6 };
    struct CMUnitTest tests[COUNT_OF(planted) + OTHERS] = {
        cmocka_unit_test(a_primitive_with_the_librarys_scratchpad_runs_on_one_thread),
        cmocka_unit_test(a_kernel_that_restores_the_callers_state_passes),
        cmocka_unit_test(other_run_time_sizes_keep_4_bit_rows_whole),
        cmocka_unit_test(timing_keeps_aligned_buffers),
        cmocka_unit_test(a_failure_lists_the_conditions_of_its_execution),
        cmocka_unit_test(the_error_share_passes_1_where_a_case_fails),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[i + OTHERS] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
