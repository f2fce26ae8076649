#include "backend/onednn/deviations/convolution_deviations.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "backend/onednn/tag_order.h"
#include "base/memory.h"

static bool is_convolution(const struct suspect *suspect) {
    return suspect_is_op(suspect, "conv") || suspect_is_op(suspect, "deconv");
}

static bool is_16_bit_float(enum dtype dtype) {
    return dtype == DTYPE_BF16 || dtype == DTYPE_F16;
}

static bool gemm_narrow_bias(const struct suspect *suspect) {
    return is_16_bit_float(problem_bias_dtype(suspect->problem)) &&
           symptoms_isa_has_avx512(suspect->symptoms);
}

static bool f32_with_narrow_weights(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const enum dtype input = problem->dtypes[problem_is_forward(problem) ? MAIN_SRC : MAIN_DST];
    return is_convolution(suspect) && problem->direction <= BWD_D && input == DTYPE_F32 &&
           is_16_bit_float(problem->dtypes[MAIN_WEI]) && suspect->dst->dtype != DTYPE_F32;
}

// Kernels also derive the distance between two groups from that between two images.
static bool has_gaps_between_images(const struct suspect *suspect,
                                    const struct argument *argument) {
    return argument->strides.rank && shape_count(&argument->shape) > 0 &&
           (argument->shape.dims[0] > 1 || suspect->problem->window.groups > 1) &&
           !argument_is(argument, PORT_WEI) && !argument_is(argument, PORT_DIFF_WEI) &&
           argument->strides.dims[0] != shape_count(&argument->shape) / argument->shape.dims[0];
}

static bool minibatch_stride(const struct suspect *suspect) {
    if (!is_convolution(suspect) ||
        !(suspect_kernel_has(suspect, "gemm") || suspect_kernel_has(suspect, "brgconv_strided")))
        return false;
    for (int i = 0; i < suspect->signature->count; i++) {
        if (has_gaps_between_images(suspect, &suspect->signature->at[i]))
            return true;
    }
    return false;
}

static bool deconv_strided_dst(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return problem->strides[MAIN_DST].rank &&
           (problem_bias_dtype(problem) || problem->post_ops.count ||
            problem_is_quantized(problem));
}

static bool is_past_the_first_group(const struct suspect *suspect, const int64_t *position) {
    return position[1] >= suspect_per_group(suspect, suspect->dst->shape.dims[1]);
}

static bool grouped_zero_point(const struct suspect *suspect) {
    const struct window *window = &suspect->problem->window;
    return (suspect->src->dtype == DTYPE_S8 ||
            quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC)) &&
           window->groups > 1 && suspect_per_group(suspect, window->input_channels) < 4 &&
           window->axes[2].kernel > 1 && symptoms_isa_has_avx512(suspect->symptoms) &&
           suspect_is_wrong_only(suspect, is_past_the_first_group);
}

static bool is_empty(const struct suspect *suspect) {
    return suspect->problem->window.minibatch == 0;
}

static bool gradient_of_few_rows(const struct suspect *suspect) {
    const struct window_axis *height = &suspect->problem->window.axes[1];
    const int64_t rows = suspect_is_op(suspect, "conv") ? height->input : height->output;
    return is_convolution(suspect) && argument_is(suspect->dst, PORT_DIFF_WEI) &&
           suspect->problem->window.rank == 3 && height->stride > 1 && height->padding > 0 &&
           rows + height->padding < window_reach(height);
}

static bool gemm_gradient_halves_weights(const struct suspect *suspect) {
    return suspect->dst->dtype == DTYPE_S8 && suspect->problem->direction == BWD_D &&
           !symptoms_isa_has_vnni(suspect->symptoms);
}

static bool shift_lost_to_zero_point(const struct suspect *suspect) {
    return suspect->problem->dtypes[MAIN_SRC] == DTYPE_S8 &&
           !symptoms_isa_has_vnni(suspect->symptoms) &&
           quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC);
}

static bool has_zero_points(const struct suspect *suspect) {
    return !quantization_is_empty(&suspect->problem->zero_points);
}

static int64_t last_reached_column(const struct suspect *suspect) {
    const struct window_axis *width = &suspect->problem->window.axes[2];
    return (width->input - 1) * width->stride - width->padding + window_reach(width) - 1;
}

static bool deconv_columns_past_input(const struct suspect *suspect) {
    return dtype_is_int8(suspect->problem->dtypes[MAIN_SRC]) &&
           suspect->problem->window.axes[2].output > last_reached_column(suspect) + 1;
}

static bool is_depthwise(const struct window *window) {
    return window->groups == window->input_channels && window->groups == window->output_channels;
}

static bool depthwise_sum_scale(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const int sum = post_ops_find(&problem->post_ops, ALG_SUM);
    return sum >= 0 &&
           (problem->post_ops.at[sum].scale != 1 || problem->post_ops.at[sum].zero_point) &&
           is_depthwise(&problem->window);
}

// The kernel must hold 26 vectors of results: 26 columns of one block of channels, or 13 of two.
static bool depthwise_bf16_rounding(const struct suspect *suspect) {
    const struct window *window = &suspect->problem->window;
    return is_depthwise(window) && suspect->dst->dtype == DTYPE_BF16 &&
           window->axes[2].output >= (window->groups > 16 ? 13 : 26) &&
           !suspect_kernel_has(suspect, "bf16") &&
           symptoms_errors_are_within(suspect->symptoms, 0, DTYPE_BF16);
}

static bool second_compensation_misplaced(const struct suspect *suspect) {
    const struct window *window = &suspect->problem->window;
    const int64_t outputs = suspect_per_group(suspect, window->output_channels);
    return suspect->src->dtype == DTYPE_S8 &&
           quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC) &&
           suspect_per_group(suspect, window->input_channels) == 1 && window->axes[2].kernel > 1 &&
           outputs > 32 && (outputs + 15) / 16 % 4;
}

static bool integer_bias_gradient(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) && problem_bias_dtype(suspect->problem) &&
           dtype_is_integer(problem_bias_dtype(suspect->problem));
}

static bool one_plane_under_deep_kernel(const struct suspect *suspect) {
    const struct window *window = &suspect->problem->window;
    return window->axes[0].input == 1 && window->axes[0].kernel > 1 && window->axes[2].kernel > 1 &&
           suspect->problem->dtypes[MAIN_SRC] != DTYPE_F32 &&
           symptoms_isa_has_avx512(suspect->symptoms) &&
           (suspect_kernel_has(suspect, "amx") ||
            suspect_per_group(suspect, window->input_channels) < 4);
}

static bool gradient_of_few_columns(const struct suspect *suspect) {
    const struct window_axis *width = &suspect->problem->window.axes[2];
    const int64_t columns = suspect_is_op(suspect, "conv") ? width->input : width->output;
    return is_convolution(suspect) && argument_is(suspect->dst, PORT_DIFF_WEI) &&
           columns < width->stride &&
           (width->kernel > 1 || strcmp(suspect->symptoms->diagnosis, "over-read") == 0);
}

static bool depthwise_sum_tail(const struct suspect *suspect) {
    return post_ops_find(&suspect->problem->post_ops, ALG_SUM) >= 0 &&
           suspect->problem->window.groups % 4;
}

static bool has_free_layout(const struct suspect *suspect) {
    return strstr(suspect->symptoms->reason, "no layout") && suspect_kernel_has(suspect, "fused");
}

static bool pinned_whole_weights(const struct suspect *suspect) {
    return suspect->problem->prepack == PREPACK_PIN &&
           suspect->problem->dtypes[MAIN_SRC] == DTYPE_S8 &&
           symptoms_isa_has_vnni(suspect->symptoms) && !suspect_kernel_has(suspect, "vnni") &&
           !suspect_kernel_has(suspect, "amx");
}

static bool gradient_of_few_planes(const struct suspect *suspect) {
    const struct window_axis *depth = &suspect->problem->window.axes[0];
    const int64_t planes = suspect_is_op(suspect, "conv") ? depth->input : depth->output;
    return is_convolution(suspect) && argument_is(suspect->dst, PORT_DIFF_WEI) &&
           depth->padding > 0 && planes < window_reach(depth);
}

static bool only_dst_zero_point(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return problem->dtypes[MAIN_SRC] == DTYPE_U8 && suspect->dst->dtype == DTYPE_S32 &&
           quantization_has(&problem->zero_points, QUANTIZED_DST) &&
           !quantization_has(&problem->zero_points, QUANTIZED_SRC) &&
           quantization_is_empty(&problem->scales) && !problem->post_ops.count &&
           !problem_bias_dtype(problem);
}

static bool has_window_in_padding(const struct suspect *suspect) {
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &suspect->problem->window.axes[i];
        if (axis->padding >= window_reach(axis) ||
            window_end_padding(axis, WINDOW_CONVOLUTION) >= window_reach(axis))
            return suspect->src->dtype == DTYPE_S8;
    }
    return false;
}

static bool pinned_without_compensation(const struct suspect *suspect) {
    return suspect->problem->prepack == PREPACK_PIN &&
           quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC);
}

static bool has_strided_dst_and_operand(const struct suspect *suspect) {
    return is_convolution(suspect) && suspect->dst->strides.rank &&
           suspect_has_operand(suspect, NULL) &&
           (suspect_kernel_has(suspect, "brgconv") || suspect_kernel_has(suspect, "int8_1x1"));
}

static const struct deviation deviations[] = {
    {"gemm-conv-narrow-bias", "conv", "gemm_s8", ANY_VALUES, gemm_narrow_bias},
    {"brg-f32-with-narrow-weights", NULL, "brg", ANY_VALUES " crash", f32_with_narrow_weights},
    {"conv-minibatch-stride", NULL, "", ANY_DAMAGE, minibatch_stride},
    {"deconv-strided-dst", "deconv", "conv:any", ANY_DAMAGE, deconv_strided_dst},
    {"brg-conv-grouped-zero-point", "conv", "brg_conv_fwd", ANY_VALUES, grouped_zero_point},
    {"brg-conv-second-compensation", "conv", "brg_conv_fwd:avx512", ANY_VALUES " crash",
     second_compensation_misplaced},
    {"int8-depthwise-bf16-rounding", "conv", "jit_int8:avx512_core", "wrong rounding-mode",
     depthwise_bf16_rounding},
    {"ip-integer-bias-gradient", "ip", "brg_matmul", ANY_VALUES " unwritten",
     integer_bias_gradient},
    {"int8-deconv-empty", "deconv", "jit_", "crash", is_empty},
    {"fused-depthwise-empty", "conv", "fused", "crash", is_empty},
    {"bf16-gradient-of-few-rows", NULL, "jit_bf16", MISREAD, gradient_of_few_rows},
    {"gemm-gradient-halves-weights", "conv", "gemm_s8", "wrong hypothesis",
     gemm_gradient_halves_weights},
    {"int8-1x1-shift-lost", NULL, "jit_int8_1x1", "wrong hypothesis", shift_lost_to_zero_point},
    {"fused-depthwise-zero-points", "conv", "fused", ANY_VALUES " crash", has_zero_points},
    {"deconv-columns-past-input", "deconv", "jit_", MISREAD " wrong-function",
     deconv_columns_past_input},
    {"int8-depthwise-sum-scale", "conv", "jit_uni_int8:", "wrong hypothesis", depthwise_sum_scale},
    {"brg-conv-one-plane", "conv", "brg_conv_fwd", ANY_VALUES " crash",
     one_plane_under_deep_kernel},
    {"bf16-gradient-of-few-columns", NULL, "jit_bf16", MISREAD, gradient_of_few_columns},
    {"sse41-depthwise-sum-tail", "conv", "jit_dw:sse41", MISREAD " crash", depthwise_sum_tail},
    {"ncsp-depthwise-without-layout", "conv", "ncsp", "other", has_free_layout},
    {"pinned-whole-weights", NULL, "brg_deconv", "wrong hypothesis", pinned_whole_weights},
    {"bf16-gradient-of-few-planes", NULL, "jit_bf16", MISREAD " crash", gradient_of_few_planes},
    {"brg-1x1-drops-dst-zero-point", NULL, "brgconv_1x1", "wrong attribute-ignored",
     only_dst_zero_point},
    {"brdgmm-window-in-padding", "conv", "brdgmm_dw", MISREAD " crash", has_window_in_padding},
    {"pinned-without-compensation", "deconv", "brg_deconv", MISREAD " crash",
     pinned_without_compensation},
    {"brg-strided-dst-operand", NULL, "", MISREAD_OPERAND " crash", has_strided_dst_and_operand},
};

const char *convolution_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
