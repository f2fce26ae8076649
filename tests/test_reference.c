// The reference against literal values, and its fast path against its scalar code.
#include "support/testing.h"

#include "base/number.h"
#include "base/random.h"
#include "check/judge.h"
#include "ref/contraction.h"
#include "ref/derivative.h"
#include "support/random_case.h"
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

struct collected {
    double *values, *errors;
    int *visits;
};

static void collect(void *context, int64_t start, int64_t count, const double *values,
                    const double *errors) {
    const struct collected *collected = context;
    for (int64_t i = 0; i < count; i++) {
        collected->values[start + i] = values[i];
        collected->errors[start + i] = errors[i];
        collected->visits[start + i]++;
    }
}

static void assert_paths_agree(const char *line, enum pass pass) {
    struct sample *sample = sample_new(line, pass);
    struct sample *scalar = sample_new(line, pass); // shares nothing that the fast path works out
    scalar->problem.settings.reference = REFERENCE_SCALAR;
    for (int place = 0; place < sample->signature.count; place++) {
        if (!sample->signature.at[place].is_output)
            continue;
        const struct reference *plain = sample_reference(scalar, sample->signature.at[place].name);
        const struct reference *reference =
            sample_reference(sample, sample->signature.at[place].name);
        const size_t total = (size_t)shape_count(&reference->epilogue.shape);
        struct collected fast = {memory_new(total, sizeof(double)),
                                 memory_new(total, sizeof(double)), memory_new(total, sizeof(int))};
        reference_evaluate(reference, REFERENCE_FAST, collect, &fast);
        for (size_t i = 0; i < total; i++) {
            double value = 0;
            double error = 0;
            plain->type->element(plain->core, (int64_t)i, &value, &error);
            if (!isfinite(value) && !isfinite(fast.values[i]) && fast.visits[i] == 1)
                continue;
            // Integer sums, and all those of the exact pass, must be equal.
            const double tolerance = reference->quantum > 0 || isinf(error) ? 0 : error * 1e-6;
            if (fast.visits[i] != 1 || !(fabs(fast.values[i] - value) <= tolerance) ||
                !(fast.errors[i] == error || fabs(fast.errors[i] - error) <= error * 1e-6))
                fail_msg("%s: output %zu is %.17g on the fast path and %.17g on the scalar one",
                         line, i, fast.values[i], value);
        }
        free(fast.values);
        free(fast.errors);
        free(fast.visits);
    }
    sample_free(scalar);
    sample_free(sample);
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

TEST(the_fast_path_agrees_with_the_scalar_code_on_random_cases) {
    struct text line = {0};
    for (uint64_t seed = 0; seed < 600; seed++) {
        text_clear(&line);
        text_printf(&line, "--seed=%d ", (int)seed);
        random_case(seed, NULL, &line);
        assert_paths_agree(line.data, (enum pass)(seed % PASS_COUNT));
    }
    text_free(&line);
}

TEST(the_fast_path_agrees_across_the_edges_of_its_tiles) {
    assert_paths_agree("--matmul --dt=u8:s8:s32 513x129:129x257", PASS_MAIN);
    assert_paths_agree("--matmul 3x5:5x1025", PASS_MAIN);
    assert_paths_agree("--matmul --bia-dt=f32 40x0:0x40", PASS_MAIN);
    assert_paths_agree("--conv --dt=u8:s8:f32 --attr-zero-points=src:per_dim_1 mb3ic2oc3ih21kh9ph4",
                       PASS_MAIN);
}

TEST(the_fast_path_agrees_in_each_way_that_it_reads_and_multiplies) {
    static const char *const lines[] = {
        "--matmul --dt=bf16 17x700:700x9",
        ("--matmul --dt=bf16:u4:bf16 --attr-fpmath=bf16:true --attr-scales=wei:per_ocic:bf16:32x1 "
         "--attr-zero-points=wei:per_ocic:u4:32x1 2x576:576x40"),
        "--ip --dir=FWD_I mb3ic600oc20",
        "--conv --dt=u8:s8:u8 g3mb2ic3oc3ih20kh3ph1",
        "--conv g2mb2ic2oc2ih35kh3sh2ph1",
        "--conv --dir=BWD_D g2mb2ic2oc2ih25kh3sh3ph1",
        "--conv --dir=BWD_WB g2mb2ic2oc2ih20kh3ph1",
        "--conv --dir=BWD_W --dt=bf16 mb2ic2oc16ih35kh3sh2ph2dh1",
    };
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_paths_agree(lines[i], PASS_MAIN);
        assert_paths_agree(lines[i], PASS_EXACT);
    }
}

TEST(a_factor_has_the_same_values_at_any_stride) {
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct shape view = {.rank = 3};
        struct shape whole = view;
        for (int axis = 0; axis < view.rank; axis++) {
            view.dims[axis] = 1 + random_below(seed, (uint64_t)axis, 3);
            whole.dims[axis] = view.dims[axis] * (1 + random_below(seed, (uint64_t)axis + 3, 3));
        }
        struct factor factor = {0};
        struct tensor scales;
        assert_true(tensor_create(&factor.values, DTYPE_F32, &whole) &&
                    tensor_create(&scales, DTYPE_F32, &view));
        fill_tensor(&factor.values, &(struct fill_rule){FILL_CONSTANT, .unit = 1});
        for (int64_t i = 0; i < shape_count(&view); i++)
            tensor_set(&scales, i, (double)i);
        factor.scales = broadcast_over(&scales, &view, &whole);
        const int64_t start = random_below(seed, 6, shape_count(&whole));
        for (int64_t stride = 2; stride <= 81; stride++) {
            const int64_t count = number_divide_up(shape_count(&whole) - start, stride);
            double values[RUN_LENGTH];
            factor_load(&factor, start, stride, count, values);
            for (int64_t i = 0; i < count; i++)
                assert_exactly(values[i], factor_get(&factor, start + i * stride));
        }
        tensor_free(&factor.values);
        tensor_free(&scales);
    }
}

TEST(the_fast_path_of_pooling_agrees_across_its_bands) {
    static const char *const windows[] = {"mb1ic9ih70iw61kh3sh2ph1kw3sw2pw1",
                                          "mb1ic3ih90iw50kh2sh5dh2ph3kw3pw1",
                                          "mb1ic2iw5000kw4sw3pw2",
                                          "mb1ic2id14ih20iw21kd3sd2pd1kh2kw2",
                                          "mb1ic1ih60oh62iw90ow90kh2ph1kw1",
                                          "mb3ic7ih7oh1kh7"};
    static const char *const kinds[] = {"--alg=max", "--alg=avg_np", "--alg=avg_p --dir=BWD_D",
                                        "--alg=max --dir=BWD_D --dt=bf16"};
    for (int i = 0; i < COUNT_OF(windows) * COUNT_OF(kinds); i++) {
        char line[128];
        text_format(line, sizeof line, "--pool %s %s", kinds[i % COUNT_OF(kinds)],
                    windows[i / COUNT_OF(kinds)]);
        assert_paths_agree(line, PASS_MAIN);
    }
}

TEST(the_fast_path_of_rnns_agrees_across_its_tiles) {
    assert_paths_agree("--rnn --alg=VANILLA_GRU --prop=BWD_DW l2t3mb13sic45", PASS_MAIN);
    assert_paths_agree("--rnn --alg=VANILLA_LSTM --prop=BWD_DW t2mb35sic8slc1100", PASS_TIES);
    assert_paths_agree("--rnn --alg=LBR_GRU --prop=BWD_DW t30mb35sic4slc33", PASS_MAIN);
}

TEST(the_fast_paths_of_small_ops_agree_across_their_parts) {
    static const char *const lines[] = {
        "--lrn --dir=BWD_D mb2ic40ih15",
        "--lrn --alg=WITHIN --dir=BWD_D mb1ic2id6ih11iw12ls3beta0.6",
        "--resampling --alg=linear mb1ic9ih30iw31oh70ow45",
        "--resampling --alg=nearest --dir=BWD_D mb1ic2id9ih20iw21od4oh30ow5",
        "--reduction --alg=norm_lp_sum --p=2 3x5x11x150:1x5x1x150",
    };
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_paths_agree(lines[i], PASS_MAIN);
}

TEST(the_fast_path_of_softmax_agrees_across_its_blocks) {
    for (enum pass pass = PASS_MAIN; pass <= PASS_EXACT; pass++) {
        assert_paths_agree("--softmax --axis=1 7x1500", pass);
        assert_paths_agree("--softmax --axis=1 --alg=LOGSOFTMAX 2x5x700", pass);
        assert_paths_agree("--softmax --axis=1 --alg=SOFTMAX_INF_AS_ZERO 700x3", pass);
        assert_paths_agree("--softmax --axis=0 --dir=BWD_D --alg=LOGSOFTMAX 1100x35", pass);
    }
}

TEST(sums_over_a_sparse_factor_have_the_values_and_bounds_of_whole_sums) {
    static const char *const lines[] = {"--matmul --encoding=csr+0.9:: 9x300:300x530",
                                        "--matmul --dt=f16 --encoding=:coo+0.95: 3x700:700x21",
                                        ("--matmul --dt=u8:s8:s32 --attr-zero-points=src:common:3 "
                                         "--encoding=:packed+0.9: 5x64:64x16"),
                                        "--matmul --encoding=csr+1:: 4x10:10x3"};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_paths_agree(lines[i], PASS_MAIN);
        struct sample *sample = sample_new(lines[i], PASS_MAIN);
        const struct contraction *sparse = sample_reference(sample, "dst")->core;
        struct contraction whole = *sparse;
        whole.sparse_terms = NULL;
        assert_non_null(sparse->sparse_terms);
        for (int64_t output = 0; output < whole.batch_stride; output++) {
            double values[2];
            double errors[2];
            contraction_type.element(sparse, output, &values[0], &errors[0]);
            contraction_type.element(&whole, output, &values[1], &errors[1]);
            assert_exactly(values[0], values[1]);
            assert_exactly(errors[0], errors[1]);
        }
        sample_free(sample);
    }
}

TEST(a_grid_takes_in_a_value_that_comes_after_many_others) {
    static const struct {
        double last;
        struct grid grid;
    } rows[] = {{-2, {1, 4, true}},    {3, {1, 4, false}}, {0, {1, 4, false}},
                {0.5, {0.5, 4, true}}, {-8, {1, 8, true}}, {(double)NAN, {0}}};
    float values[2000] = {4};
    struct tensor tensor = {DTYPE_F32, {1, {COUNT_OF(values)}}, values};
    for (int i = 1; i < COUNT_OF(values); i++)
        values[i] = 1;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tensor_set(&tensor, COUNT_OF(values) - 1, rows[i].last);
        const struct grid grid = tensor_grid(&tensor);
        assert_exactly(grid.quantum, rows[i].grid.quantum);
        assert_exactly(grid.largest, rows[i].grid.largest);
        assert_int_equal(grid.powers_of_two, rows[i].grid.powers_of_two);
    }
}

// Odd products of one sign pass 2^24 soonest, and f32 would round their sum.
TEST(the_fast_path_is_exact_on_the_largest_integer_sums) {
    static const int zero_points[] = {0, -2, -300};
    for (int i = 0; i < COUNT_OF(zero_points); i++) {
        char line[128];
        text_format(line, sizeof line,
                    "--matmul --dt=u8:s8:s32 --attr-zero-points=src:common:%d+wei:common:-128 "
                    "17x767:767x19",
                    zero_points[i]);
        struct sample *sample = sample_new(line, PASS_MAIN);
        memset(sample_tensor(sample, "src")->data, 255, tensor_bytes(sample_tensor(sample, "src")));
        memset(sample_tensor(sample, "wei")->data, 127, tensor_bytes(sample_tensor(sample, "wei")));
        double values[17 * 19];
        double errors[COUNT_OF(values)];
        int visits[COUNT_OF(values)] = {0};
        reference_evaluate(sample_reference(sample, "dst"), REFERENCE_FAST, collect,
                           &(struct collected){values, errors, visits});
        for (int output = 0; output < COUNT_OF(values); output++)
            assert_exactly(values[output], 767.0 * (255 - zero_points[i]) * 255);
        sample_free(sample);
    }
}

static bool wrong_fast_path(const void *core, core_sink *sink, void *context) {
    (void)core;
    const double zeros[RUN_LENGTH] = {0};
    for (int64_t row = 0; row < 64; row++)
        sink(context, row * 64, 64, zeros, zeros);
    return true;
}

TEST(a_faulty_fast_path_is_noticed_and_cannot_pass_a_kernel) {
    struct sample *sample = sample_new("--matmul 64x64:64x64", PASS_MAIN);
    struct reference broken = *sample_reference(sample, "dst");
    const struct core_type type = {broken.type->element, wrong_fast_path, NULL};
    broken.type = &type;
    struct tensor *dst = sample_tensor(sample, "dst");
    memset(dst->data, 0, tensor_bytes(dst));
    struct judgement judgement = {0};
    judge_output(&broken, dst, 0, REFERENCE_FAST, &judgement);
    assert_true(judgement.distrusted_fast_path);
    assert_int_equal(judgement.tally.errors, 64 * 64);
    judge_free(&judgement);
    judge_output_again(&broken, dst, 0, REFERENCE_FAST, &judgement);
    assert_true(judgement.distrusted_fast_path);
    assert_int_equal(judgement.tally.errors, 64 * 64);
    judge_free(&judgement);
    sample_free(sample);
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
        cmocka_unit_test(the_fast_path_agrees_with_the_scalar_code_on_random_cases),
        cmocka_unit_test(the_fast_path_agrees_across_the_edges_of_its_tiles),
        cmocka_unit_test(the_fast_path_agrees_in_each_way_that_it_reads_and_multiplies),
        cmocka_unit_test(a_factor_has_the_same_values_at_any_stride),
        cmocka_unit_test(the_fast_path_of_pooling_agrees_across_its_bands),
        cmocka_unit_test(the_fast_path_of_rnns_agrees_across_its_tiles),
        cmocka_unit_test(the_fast_paths_of_small_ops_agree_across_their_parts),
        cmocka_unit_test(the_fast_path_of_softmax_agrees_across_its_blocks),
        cmocka_unit_test(sums_over_a_sparse_factor_have_the_values_and_bounds_of_whole_sums),
        cmocka_unit_test(a_grid_takes_in_a_value_that_comes_after_many_others),
        cmocka_unit_test(the_fast_path_is_exact_on_the_largest_integer_sums),
        cmocka_unit_test(a_faulty_fast_path_is_noticed_and_cannot_pass_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
