// The reference against literal values.
#include "support/testing.h"

#include "check/judge.h"
#include "ref/derivative.h"
#include "support/sample.h"

TEST(the_formula_has_its_order) {
    // Sums 46 and -34; scaled 11.5 and -17; with bias 12.5 and -15; with the sum 17.5 and -18;
    // after relu 17.5 and -4.5; divided 8.75 and -2.25; with the zero point 13.75 and 2.75.
    GIVES(
        "--matmul --dt=u8:s8:s8 --bia-dt=f32 --attr-scales=src:common:0.5+wei:per_oc+dst:common:2 "
        "--attr-zero-points=src:common:3+wei:common:1+dst:common:5 "
        "--attr-post-ops=sum:0.5:4+relu:0.25 1x2:2x2",
        {"src", "10 5"}, {"wei", "7 -3 3 -2"}, {"wei_scale", "0.5 1"}, {"bia", "1 2"},
        {"old_dst", "14 -2"}, {"dst", "14 3"});
}

TEST(saturation_comes_after_the_dst_scale_and_the_sum) {
    GIVES("--matmul --dt=s8:s8:s8 --attr-scales=dst:common:2 1x1:1x3", {"src", "100"},
          {"wei", "2 3 -3"}, {"dst", "100 127 -128"});
    GIVES("--matmul --dt=s8:s8:s8 --attr-post-ops=sum 1x1:1x1", {"src", "100"}, {"wei", "2"},
          {"old_dst", "-100"}, {"dst", "100"});
}

TEST(post_ops_apply_from_left_to_right) {
    GIVES("--matmul --attr-post-ops=relu+sum 1x1:1x1", {"src", "1"}, {"wei", "-2"},
          {"old_dst", "5"}, {"dst", "5"});
    GIVES("--matmul --attr-post-ops=sum+relu 1x1:1x1", {"src", "1"}, {"wei", "-2"},
          {"old_dst", "5"}, {"dst", "3"});
    GIVES("--matmul --attr-post-ops=sub:f32:1+prelu:2+div:s8 2x1:1x2", {"src", "1 2"},
          {"wei", "1 10"}, {"post_op_0", "3 30"}, {"post_op_1", "0.5 2"}, {"post_op_2", "4"},
          {"dst", "-0.25 1.75 -3.5 -5"});
}

TEST(a_padded_tap_adds_nothing_even_with_a_zero_point) {
    GIVES("--conv --dir=FWD_I --dt=u8:s8:s32 --attr-zero-points=src:common:10 mb1ic1oc1iw3kw3pw1",
          {"src", "11 12 13"}, {"wei", "1 10 100"}, {"dst", "210 321 32"});
}

TEST(groups_strides_and_dilation_pick_their_elements) {
    GIVES("--conv g2mb1ic2oc2iw5ow2kw2sw2dw1pw1", {"src", "1 2 3 4 5 6 7 8 9 0"},
          {"wei", "1 10 100 1000"}, {"bia", "0.5 0"}, {"dst", "20.5 42.5 7000 9700"});
    GIVES("--conv --dir=FWD_D mb1ic2oc1ih2iw2kh2kw1", {"src", "1 2 3 4 5 6 7 8"},
          {"wei", "1 10 100 1000"}, {"dst", "7531 8642"});
}

TEST(batches_and_bias_broadcast) {
    GIVES("--matmul --bia-dt=f32 --bia_mask=2 2x1x1x2:1x2x2x1", {"src", "1 2 3 4"},
          {"wei", "1 0 0 10"}, {"bia", "0.5 0.25"}, {"dst", "1.5 20.25 3.5 40.25"});
}

TEST(scales_and_zero_points_may_vary_along_k_in_groups) {
    GIVES("--matmul --dt=u8:s8:f32 --attr-scales=wei:per_ocic:f32:2x1 "
          "--attr-zero-points=src:per_oc 1x4:4x1",
          {"src", "2 4 6 8"}, {"src_zero_point", "1 2 3 4"}, {"wei", "1 1 1 1"},
          {"wei_scale", "1 10"}, {"dst", "73"});
}

TEST(functions_have_their_textbook_values) {
    static const struct {
        struct function function;
        double x, f;
    } rows[] = {
        {{ALG_GELU_ERF}, 1, 0.8413447460685429},
        {{ALG_GELU_TANH}, 1, 0.8411919906082768},
        {{ALG_ELU, 2}, -1, -1.2642411176571153},
        {{ALG_MISH}, 1, 0.8650983882673103},
        {{ALG_SWISH, 2}, 1, 0.8807970779778823},
        {{ALG_SOFT_RELU, -2}, 1, -0.06346400552148625},
        {{ALG_HARDSWISH, 0.25, 0.5}, 1, 0.75},
        {{ALG_HARDSIGMOID, 0.25, 0.5}, -3, 0},
        {{ALG_POW, 3, 2}, -2, 12},
        {{ALG_ROUND}, 2.5, 2},
        {{ALG_CLIP, -1, 2}, 5, 2},
        {{ALG_LOGISTIC}, -1, 0.2689414213699951},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_near(function_value(&rows[i].function, rows[i].x), rows[i].f, 1e-15);
}

static struct allowed_range expect_first(const char *line, const char *src, const char *wei) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    sample_set(sample, "src", src);
    sample_set(sample, "wei", wei);
    const struct allowed_range allowed = reference_expect(sample_reference(sample, "dst"), 0);
    sample_free(sample);
    return allowed;
}

TEST(an_exact_tie_has_one_right_answer_and_an_inexact_one_has_two) {
    struct allowed_range tie =
        expect_first("--matmul --dt=s8:s8:s8 --attr-scales=dst:common:2 1x1:1x1", "5", "1");
    assert_exactly(tie.low, 2);
    assert_exactly(tie.high, 2);
    tie = expect_first("--matmul --dt=s8:s8:s8 --attr-scales=dst:common:6 1x1:1x1", "15", "1");
    assert_exactly(tie.low, 2);
    assert_exactly(tie.high, 3);
}

TEST(poles_and_overflow_are_not_judged) {
    assert_false(expect_first("--matmul --attr-post-ops=log 1x1:1x1", "-1", "1").judged);
    assert_false(
        expect_first("--matmul --attr-post-ops=pow:1:-1 1x2:2x1", "0.3 0.3", "0.7 -0.7").judged);
    assert_false(
        expect_first("--matmul --attr-post-ops=exp+linear:1e-30 1x1:1x1", "100", "1").judged);
    assert_false(
        expect_first("--matmul --attr-post-ops=soft_relu:2.5 1x1:1x1", "2e38", "1").judged);
    assert_true(expect_first("--matmul --attr-post-ops=log 1x1:1x1", "1", "1").judged);
}

// Wide intervals cross the turning points of functions, which the ends alone would miss.
TEST(an_interval_holds_the_result_of_every_value_in_it) {
    static const char *const post_ops[] = {"abs",
                                           "square",
                                           "gelu_erf",
                                           "gelu_tanh",
                                           "mish",
                                           "swish:1",
                                           "swish:-3",
                                           "hardswish:0.2:0.5",
                                           "hardswish:-2:3",
                                           "relu:-1",
                                           "elu:-1",
                                           "pow:1:2",
                                           "prelu",
                                           "eq:s8",
                                           "ne:s8",
                                           "max:f32",
                                           "mul:f32",
                                           "linear:-1",
                                           "round"};
    for (int i = 0; i < COUNT_OF(post_ops); i++) {
        char line[128];
        text_format(line, sizeof line, "--matmul --attr-post-ops=%s 1x1:1x1", post_ops[i]);
        struct sample *sample = sample_new(line, PASS_MAIN);
        const struct reference *reference = sample_reference(sample, "dst");
        for (int center = -64; center <= 64; center++) {
            const struct allowed_range range = reference_finish(reference, 0, center / 8.0, 0.75);
            for (int step = -48; step <= 48; step++)
                assert_true(judge_accepts(
                    &range, (double)(float)epilogue_value(&reference->epilogue, 0,
                                                          center / 8.0 + step / 64.0)));
        }
        sample_free(sample);
    }
}

TEST(gradients_of_a_convolution) {
    GIVES("--conv --dir=BWD_D mb1ic1iw3oc1kw2", {"wei", "1 10"}, {"diff_dst", "2 3"},
          {"diff_src", "2 23 30"});
    GIVES("--conv --dir=BWD_W mb1ic1iw3oc1kw2", {"src", "1 10 100"}, {"diff_dst", "2 3"},
          {"diff_wei", "32 320"});
    GIVES("--conv --dir=BWD_WB mb1ic1iw3oc1kw2", {"diff_dst", "2 3"}, {"diff_bia", "5"});
}

TEST(deconvolution_and_inner_product) {
    GIVES("--deconv --dir=FWD_I mb1ic1iw2oc1ow4kw2sw2pw0", {"src", "2 3"}, {"wei", "1 10"},
          {"dst", "2 20 3 30"});
    GIVES("--ip --dir=FWD_I mb1ic2iw2oc1", {"src", "1 2 3 4"}, {"wei", "1000 100 10 1"},
          {"dst", "1234"});
}

TEST(pooling_and_its_gradients) {
    GIVES("--pool --alg=avg_p mb1ic1iw2ow3kw2pw1", {"src", "2 8"}, {"dst", "1 5 4"});
    GIVES("--pool --alg=avg_np mb1ic1iw2ow3kw2pw1", {"src", "2 8"}, {"dst", "2 5 8"});
    GIVES("--pool --alg=max mb1ic1iw3ow1kw2dw1pw0", {"src", "-3 9 -2"}, {"dst", "-2"});
    GIVES("--pool --dir=BWD_D --alg=max mb1ic1iw3ow2kw2pw0", {"src", "1 9 2"}, {"diff_dst", "3 4"},
          {"diff_src", "0 7 0"});
}

// In f16, 2048 + 1 + 1 is 2048.
TEST(a_pooling_gradient_may_be_summed_in_f16_only_where_the_mode_says_so) {
    static const char *const modes[] = {"strict", "f32", "relaxed", "any", "f16"};
    for (int i = 0; i < COUNT_OF(modes); i++) {
        char line[128];
        text_format(line, sizeof line,
                    "--pool --dir=BWD_D --dt=f16 --alg=max --attr-acc-mode=%s mb1ic1iw5ow3kw3pw0",
                    modes[i]);
        struct sample *sample = sample_new(line, PASS_MAIN);
        sample_set(sample, "src", "1 2 9 3 4");
        sample_set(sample, "diff_dst", "2048 1 1");
        const struct allowed_range sum = reference_expect(sample_reference(sample, "diff_src"), 2);
        assert_true(judge_accepts(&sum, 2050));
        assert_int_equal(judge_accepts(&sum, 2048), i >= 2);
        sample_free(sample);
    }
}

TEST(reorder_and_binary_scale_before_they_add) {
    GIVES("--reorder --sdt=u8 --ddt=s8 --attr-scales=src:common:3+dst:common:2 "
          "--attr-zero-points=src:common:10+dst:common:1 3",
          {"src", "12 0 255"}, {"dst", "4 -14 127"});
    GIVES("--binary --alg=sub --attr-scales=src:common:2+src1:common:10 2x2:1x2",
          {"src", "1 2 3 4"}, {"src1", "1 -1"}, {"dst", "-8 14 -4 18"});
}

TEST(a_scaled_sum_with_groups_of_zero_points_may_be_added_up_in_floats) {
    struct sample *sample = sample_new("--matmul --dt=u8:s8:f32 --attr-scales=wei:common:0.37 "
                                       "--attr-zero-points=wei:per_ocic:s8:2x1 1x4:4x1",
                                       PASS_MAIN);
    sample_set(sample, "src", "250 251 249 251");
    sample_set(sample, "wei", "101 101 -98 -98");
    sample_set(sample, "wei_zero_point", "1 2");
    const struct allowed_range allowed = reference_expect(sample_reference(sample, "dst"), 0);
    const double by_groups = (double)(50100 * 0.37F) - (double)(50000 * 0.37F);
    assert_true(allowed.low <= by_groups && by_groups <= allowed.high);
    assert_near(allowed.low, allowed.high, 0.1);
    sample_free(sample);
}

TEST(a_weight_that_its_zero_point_takes_past_256_may_be_rounded_to_bf16) {
    struct sample *sample = sample_new("--matmul --dt=bf16:u8:f32 --attr-fpmath=bf16:true "
                                       "--attr-zero-points=wei:common:-2 1x1:1x1",
                                       PASS_MAIN);
    sample_set(sample, "src", "1");
    sample_set(sample, "wei", "255");
    assert_true(reference_expect(sample_reference(sample, "dst"), 0).low <= 256);
    sample_free(sample);
    GIVES("--matmul --dt=bf16:u8:f32 --attr-fpmath=bf16:true --attr-zero-points=wei:common:-2 "
          "1x1:1x1",
          {"src", "1"}, {"wei", "253"}, {"dst", "255"});
}

TEST(an_s32_second_input_is_rounded_before_it_is_scaled) {
    GIVES("--binary --alg=max --sdt=s32:s32 --attr-scales=src1:common:0.5 1:1", {"src", "0"},
          {"src1", "33554435"}, {"dst", "16777218"});
}

TEST(the_slope_of_a_power_may_be_lost_only_where_the_power_underflows) {
    const struct function power = {ALG_POW, 0.1, 20};
    const struct slope tiny = derivative_at(&power, 0.011);
    const struct slope usual = derivative_at(&power, 0.02);
    assert_true(tiny.value > 0x1p-126 && tiny.error >= tiny.value);
    assert_true(usual.error < 1e-5 * usual.value);
}

TEST(each_derivative_is_the_slope_of_its_function) {
    static const double places[] = {-2.3, -0.6, 0.45, 1.1, 3.7};
    for (enum algorithm algorithm = 0; algorithm < ALG_COUNT; algorithm++) {
        if (!algorithm_is_eltwise(algorithm) || algorithm == ALG_ROUND)
            continue;
        const struct function own = {algorithm, 0.3, 0.7};
        const struct function forward = {algorithm_forward(algorithm), 0.3, 0.7};
        for (int i = 0; i < COUNT_OF(places); i++) {
            const double x = places[i];
            if (!function_is_defined(&forward, x, x))
                continue;
            const double slope =
                (function_value(&forward, x + 1e-6) - function_value(&forward, x - 1e-6)) / 2e-6;
            const double given =
                own.algorithm == forward.algorithm ? x : function_value(&forward, x);
            if (!(fabs(derivative_at(&own, given).value - slope) < 1e-6))
                fail_msg("%s at %g", algorithm_name(algorithm), x);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_formula_has_its_order),
        cmocka_unit_test(saturation_comes_after_the_dst_scale_and_the_sum),
        cmocka_unit_test(post_ops_apply_from_left_to_right),
        cmocka_unit_test(a_padded_tap_adds_nothing_even_with_a_zero_point),
        cmocka_unit_test(groups_strides_and_dilation_pick_their_elements),
        cmocka_unit_test(batches_and_bias_broadcast),
        cmocka_unit_test(scales_and_zero_points_may_vary_along_k_in_groups),
        cmocka_unit_test(functions_have_their_textbook_values),
        cmocka_unit_test(an_exact_tie_has_one_right_answer_and_an_inexact_one_has_two),
        cmocka_unit_test(poles_and_overflow_are_not_judged),
        cmocka_unit_test(an_interval_holds_the_result_of_every_value_in_it),
        cmocka_unit_test(gradients_of_a_convolution),
        cmocka_unit_test(deconvolution_and_inner_product),
        cmocka_unit_test(pooling_and_its_gradients),
        cmocka_unit_test(a_pooling_gradient_may_be_summed_in_f16_only_where_the_mode_says_so),
        cmocka_unit_test(reorder_and_binary_scale_before_they_add),
        cmocka_unit_test(a_scaled_sum_with_groups_of_zero_points_may_be_added_up_in_floats),
        cmocka_unit_test(a_weight_that_its_zero_point_takes_past_256_may_be_rounded_to_bf16),
        cmocka_unit_test(an_s32_second_input_is_rounded_before_it_is_scaled),
        cmocka_unit_test(the_slope_of_a_power_may_be_lost_only_where_the_power_underflows),
        cmocka_unit_test(each_derivative_is_the_slope_of_its_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
