// Every driver, direction and data type, through the built tool.
#include "support/testing.h"
#include "support/tool.h"

#define PLAIN "--stag=abx --wtag=abx --dtag=abx "

// Each has a kernel on every CPU, and one main input that a bug can spoil.
static const struct {
    const char *arguments;
    const char *bug;
} cases[] = {
    {"--conv --dir=BWD_D mb2ic19ih9oc21kh3sh2ph1", "wei-bf16"},
    {"--conv --dir=BWD_W,BWD_WB mb2ic19ih9oc21kh3ph1", "src-tf32"},
    {"--deconv --dir=FWD_B,BWD_D g2mb2ic6ih5oc10kh3sh2ph1", "wei-bf16"},
    {"--deconv --dir=FWD_B,BWD_WB mb2ic6ih5oc10kh3sh2ph1", "src-tf32"},
    {"--ip --dir=FWD_B,BWD_D mb5ic19ih3oc21", "wei-bf16"},
    {"--ip --dir=FWD_B,BWD_WB mb5ic19oc21", "src-tf32"},
    {"--pool --dir=FWD_D,FWD_I --alg=max,avg_p,avg_np mb2ic19ih9kh3sh2dh1ph1", "src-tf32"},
    {"--eltwise --dir=FWD_D,BWD_D --alg=tanh,square,log --inplace=false 4x19x7", "src-tf32"},
    {"--binary --alg=add,mul,div,max 4x19x7:1x19x1", "src-tf32"},
    {"--reorder --dtag=aBx8b --attr-scales=,src:per_dim_1 4x19x7", "src-tf32"},
};

TEST(each_driver_passes_a_right_kernel) {
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_all_end_as(tool_run(NULL, "%s", cases[i].arguments), "PASSED");
    assert_all_end_as(
        tool_run(NULL, "--pool --dir=BWD_D --alg=max,avg_p,avg_np mb2ic19ih9kh3sh2ph1 "
                       "--eltwise --alg=relu,exp --inplace=true --dir=FWD_D,BWD_D 4x19x7 "
                       "--binary --alg=sub --inplace=true 4x19:4x1 "
                       "--matmul " PLAIN "--runtime_dims_masks=3:3,1:0 5x19:19x7 "
                       "--reset --attr-acc-mode=relaxed --attr-deterministic=true 5x19:19x7 "
                       "--reset --attr-fpmath=bf16,tf32 5x19:19x7"),
        "PASSED");
}

TEST(each_driver_catches_lost_precision) {
    setenv("DNNPROBE_TEST_REORDERS", "1", 1);
    assert_all_end_as(tool_run("src-tf32", "%s", cases[COUNT_OF(cases) - 1].arguments), "FAILED");
    unsetenv("DNNPROBE_TEST_REORDERS");
    for (int i = 0; i < COUNT_OF(cases) - 1; i++)
        assert_all_end_as(tool_run(cases[i].bug, "%s", cases[i].arguments), "FAILED");
}

TEST(fpmath_allows_only_the_precision_that_it_names) {
    assert_all_end_as(tool_run("wei-bf16", "--matmul --attr-fpmath=bf16,any 9x19:19x17"), "PASSED");
    assert_all_end_as(tool_run("wei-bf16", "--matmul --attr-fpmath=tf32,f16 9x19:19x17"), "FAILED");
}

TEST(narrow_floats_pass_when_computed_in_f32) {
    assert_all_end_as(
        tool_run("emulated",
                 "--matmul " PLAIN "--dt=bf16,f16,f16:f16:f32,f8_e5m2:f8_e4m3:f32,f8_e4m3,f8_e5m2 "
                 "--attr-post-ops=,sum:0.5+relu 33x70:70x45 "
                 "--conv " PLAIN "--dir=FWD_I --dt=bf16,f16,f8_e4m3:f8_e4m3:f16,f8_e5m2 "
                 "mb2ic19ih9oc21kh3ph1"),
        "PASSED");
}

TEST(f16_does_not_pass_through_bf16_nor_f64_through_f32) {
    assert_all_end_as(tool_run("emulated-through-bf16", "--matmul " PLAIN "--dt=f16 33x70:70x45"),
                      "FAILED");
    const struct tool_run *run =
        tool_run("emulated", "--matmul " PLAIN "--dt=f64 33x70:70x45 "
                             "--conv " PLAIN "--dir=FWD_I --dt=f64 mb2ic19ih9oc21kh3ph1");
    assert_all_end_as(run, "FAILED");
    assert_between((int64_t)tool_number(run, 0, "check.errors"), 1000, 1485);
}

TEST(narrow_floats_convert_in_both_directions) {
    const struct tool_run *run =
        tool_run(NULL, "--reorder --sdt=f32 --ddt=bf16,f16,f8_e5m2,f8_e4m3,f4_e2m1 64x1024 "
                       "--sdt=bf16,f16,f8_e5m2,f8_e4m3,f4_e2m1 --ddt=f32 64x1024");
    assert_int_equal(tool_case_count(run), 10);
    for (int i = 0; i < 10; i++)
        assert_contains("PASSED SKIPPED", tool_text(run, i, "status"));
}

TEST(the_depthwise_post_op_is_checked) {
    const char *arguments = "--conv --dir=FWD_I --attr-post-ops=relu+dw:k3s2p1+tanh ic16ih9oc32kh1";
    assert_all_end_as(tool_run(NULL, "%s", arguments), "PASSED");
    assert_all_end_as(tool_run("eltwise-dropped", "%s", arguments), "FAILED");
}

TEST(what_is_not_built_is_skipped_by_name) {
    static const char *const skipped[][2] = {
        {"--reorder --oflag=s8s8_comp:4 --ddt=s8 4x4x4", "consumes it"},
        {"--matmul --grouped=0:2:2+2 4x4:2x4x4", "--grouped"},
        {"--zeropad --tag=aBx8b 4x4", "zeropad"},
    };
    for (int i = 0; i < COUNT_OF(skipped); i++) {
        const struct tool_run *run = tool_run(NULL, "%s", skipped[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), skipped[i][1]);
        assert_contains(tool_text(run, 0, "reason"), "dnnprobe");
    }
}

TEST(the_library_s_limits_are_named) {
    static const char *const refused[][2] = {
        {"--pool --alg=avg_np ic4iw13ow14kw3pw3", "only padding"},
        {"--eltwise --dir=BWD_D --alg=round 4x4", "no gradient"},
        {"--eltwise --dt=s8 --alg=tanh 4x4", "only relu"},
        {"--reorder --attr-zero-points=src:common:1 4x4", "integer tensors"},
        {"--matmul --dt=f32:s8:f32 4x4:4x4", "--attr-fpmath"},
        {"--conv --dir=BWD_D --attr-post-ops=relu ic4ih4oc4kh1", "backward"},
    };
    for (int i = 0; i < COUNT_OF(refused); i++) {
        const struct tool_run *run = tool_run(NULL, "%s", refused[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), refused[i][1]);
    }
}

TEST(weights_may_be_quantized_in_groups) {
    const char *arguments =
        "--matmul --dt=f32:s8:f32,f32:u4:f32 --wtag=ab --attr-fpmath=strict:true "
        "--attr-scales=wei:per_ocic:f32:32x1 --attr-zero-points=,wei:per_ocic:u8:32x1 5x128:128x48";
    assert_all_end_as(tool_run(NULL, "%s", arguments), "PASSED");
    assert_all_end_as(tool_run("wei-scale-bf16", "%s", arguments), "FAILED");
}

TEST(weights_are_halved_where_the_library_wants_that) {
    assert_all_end_as(
        tool_run(
            NULL,
            "--isa=avx512_core --deconv --dir=FWD_I --dt=s8:s8:s32 mb3ic5iw11oc4ow23kw3sw2pw0"),
        "PASSED");
}

TEST(nan_may_reach_the_padding_of_its_own_pixel) {
    assert_all_end_as(
        tool_run(NULL,
                 "--isa=avx2 --fill=nan --conv --stag=aBx8b --dtag=aBx8b mb2ic19ih9oc37kh3ph1"),
        "PASSED");
}

TEST(empty_tensors_pass_in_every_op_and_direction) {
    const struct tool_run *run = tool_run(
        NULL, "--pool --dir=FWD_I,FWD_D,BWD_D --alg=max,avg_np --tag=abx,axb mb0ic4ih4kh2 "
              "--conv --dir=FWD_B,BWD_D,BWD_W,BWD_WB mb0ic4ih4oc4kh3 "
              "--deconv --dir=FWD_B,BWD_D,BWD_W,BWD_WB mb0ic4ih4oc4kh3 "
              "--ip --dir=FWD_B,BWD_D,BWD_W,BWD_WB mb0ic8oc8 --eltwise --dir=FWD_D,BWD_D 0x4 "
              "--matmul 0x4:4x4 4x4:4x0 --binary 0x4:1x4 --reorder 4x0x2");
    assert_int_equal(tool_case_count(run), 30);
    assert_all_end_as(run, "PASSED");
    assert_all_end_as(tool_run("writes-nothing", "--conv --dir=BWD_W mb0ic4ih4oc4kh3"), "FAILED");
}

TEST(zeros_that_the_shapes_force_do_not_make_a_case_mistrusted) {
    assert_all_end_as(tool_run(NULL, "--pool --dir=BWD_D --alg=max mb2ic16ih14kh14 "
                                     "--alg=avg_p ic4ih64kh1sh8 "
                                     "--conv --dir=BWD_D ic4ih64oc4kh1sh8 "
                                     "--dir=FWD_D,BWD_W ic4ih1oc4kh7ph3 ic4ih1oc4oh9kh1ph4 "
                                     "--deconv --dir=FWD_D --attr-post-ops=,relu ic4ih8oc4kh1sh8"),
                      "PASSED");
    assert_all_end_as(
        tool_run(NULL, "--deconv --dir=FWD_D --attr-post-ops=linear:0:0 ic4ih8oc4kh1sh8"),
        "MISTRUSTED");
}

// A CPU without bf16 skips both.
TEST(a_bf16_average_gradient_may_be_summed_in_bf16) {
    const struct tool_run *run =
        tool_run(NULL, "--pool --dir=BWD_D --dt=bf16 --tag=axb --alg=avg_p,avg_np ic64iw32kw3sw2");
    assert_all_end_as(run, tool_has(run, 0, "limit") ? "SKIPPED" : "PASSED");
}

TEST(a_leak_of_nan_is_a_hazard_and_no_known_bug) {
    const struct tool_run *run =
        tool_run("next-row-read", "--matmul --fill=nan " PLAIN "40x19:19x7");
    assert_all_end_as(run, "FAILED");
    assert_contains(tool_text(run, 0, "check.note"), "docs/deviations.md#hazards");
    assert_false(tool_has(run, 0, "known_deviation"));
    run = tool_run("last-dst-wrong", "--matmul --fill=nan " PLAIN "40x19:19x7");
    assert_false(tool_has(run, 0, "check.note"));
}

TEST(options_that_choose_cases) {
    const struct tool_run *run = tool_run(NULL, "--matmul --start=2 1x2:2x3 2x3:3x4 3x4:4x5");
    assert_contains(run->output, "2:PASSED");
    assert_lacks(run->output, "1:PASSED");
    assert_int_equal(tool_case_count(tool_run(NULL, "--matmul --repeats-per-prb=3 2x3:3x4")), 3);
    run = tool_run(NULL, "--matmul --global-impl=ref --impl=gemm 8x8:8x8");
    assert_contains(tool_text(run, 0, "kernel"), "ref");
    assert_all_end_as(tool_run(NULL, "--matmul --check-ref-impl=true --impl=ref 8x8:8x8"),
                      "FAILED");
}

TEST(options_that_change_the_report) {
    assert_contains(tool_run(NULL, "--matmul --canonical=true 8x8:8x8")->output, "--stag=any");
    assert_contains(tool_run(NULL, "-v1 --matmul 8x8:8x8")->output, "run: --matmul 8x8:8x8");
    assert_lacks(tool_run("wei-bf16", "--summary=no-failures --matmul 8x8:8x8 9x8:8x8")->output,
                 "= Failed");
    assert_contains(tool_run("wei-bf16", "--matmul 8x8:8x8 9x8:8x8")->output, "= Failed");
}

TEST(options_that_change_the_timing) {
    const struct tool_run *run =
        tool_run(NULL, "--matmul --mode=CP --fix-times-per-prb=5 --cold-cache=wei 64x64:64x64 "
                       "--cold-cache=all --ctx-init=1 --ctx-exe=1 --fast-ref=false 64x64:64x64 "
                       "--cold-cache=none --mode=F --cpu-isa-hints=prefer_ymm 64x64:64x64");
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 3);
    for (int i = 0; i < 3; i++)
        assert_true(tool_number(run, i, "time.median_ms") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_driver_passes_a_right_kernel),
        cmocka_unit_test(each_driver_catches_lost_precision),
        cmocka_unit_test(fpmath_allows_only_the_precision_that_it_names),
        cmocka_unit_test(narrow_floats_pass_when_computed_in_f32),
        cmocka_unit_test(f16_does_not_pass_through_bf16_nor_f64_through_f32),
        cmocka_unit_test(narrow_floats_convert_in_both_directions),
        cmocka_unit_test(the_depthwise_post_op_is_checked),
        cmocka_unit_test(what_is_not_built_is_skipped_by_name),
        cmocka_unit_test(the_library_s_limits_are_named),
        cmocka_unit_test(weights_may_be_quantized_in_groups),
        cmocka_unit_test(weights_are_halved_where_the_library_wants_that),
        cmocka_unit_test(nan_may_reach_the_padding_of_its_own_pixel),
        cmocka_unit_test(empty_tensors_pass_in_every_op_and_direction),
        cmocka_unit_test(zeros_that_the_shapes_force_do_not_make_a_case_mistrusted),
        cmocka_unit_test(a_bf16_average_gradient_may_be_summed_in_bf16),
        cmocka_unit_test(a_leak_of_nan_is_a_hazard_and_no_known_bug),
        cmocka_unit_test(options_that_choose_cases),
        cmocka_unit_test(options_that_change_the_report),
        cmocka_unit_test(options_that_change_the_timing),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
