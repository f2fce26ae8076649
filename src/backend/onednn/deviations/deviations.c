#include "backend/onednn/deviations/deviations.h"

#include <string.h>

#include "backend/onednn/deviations/aarch64_deviations.h"
#include "backend/onednn/deviations/attention_deviations.h"
#include "backend/onednn/deviations/attribute_deviations.h"
#include "backend/onednn/deviations/convolution_deviations.h"
#include "backend/onednn/deviations/edge_deviations.h"
#include "backend/onednn/deviations/elementwise_deviations.h"
#include "backend/onednn/deviations/fixed_deviations.h"
#include "backend/onednn/deviations/fixed_matmul_deviations.h"
#include "backend/onednn/deviations/graph_deviations.h"
#include "backend/onednn/deviations/matmul_deviations.h"
#include "backend/onednn/deviations/normalization_deviations.h"
#include "backend/onednn/deviations/post_op_deviations.h"
#include "backend/onednn/deviations/quantization_deviations.h"
#include "backend/onednn/deviations/rnn_deviations.h"
#include "backend/onednn/deviations/small_op_deviations.h"
#include "backend/onednn/deviations/symptoms.h"
#include "backend/onednn/deviations/unit_axis_deviations.h"
#include "backend/onednn/tag_order.h"
#include "ops/binary.h"
#include "ops/pool/pool.h"
#include "problem/op.h"

static bool is_strided(const struct suspect *suspect) {
    const struct window_axis *axes = suspect->problem->window.axes;
    return axes[0].stride > 1 || axes[1].stride > 1 || axes[2].stride > 1;
}

static bool gemm_conv_channels_first(const struct suspect *suspect) {
    const struct window *window = &suspect->problem->window;
    // A deconvolution runs as the gradient of a convolution whose src is its dst.
    const bool is_conv = suspect_is_op(suspect, "conv");
    const struct problem *problem = suspect->problem;
    const char *other_tag = problem->tags[is_conv ? MAIN_DST : MAIN_SRC].text;
    if (!is_conv || !problem_is_forward(problem))
        return ((is_conv ? window->input_channels : window->output_channels) == 1 ||
                suspect_positions_of(suspect->dst) == 1) &&
               text_starts_with(other_tag, "ab");
    return symptoms_isa_has_avx512(suspect->symptoms) && window->input_channels == 1 &&
           tag_order_is_row_major(suspect->dst) && !tag_order_is_channels_last(suspect->dst);
}

static bool spoils_zeros(enum algorithm algorithm) {
    return algorithm_is_comparison(algorithm) || algorithm == ALG_DIV;
}

static bool binary_dirties_padding(const struct suspect *suspect) {
    if (suspect_is_op(suspect, "binary"))
        return spoils_zeros(binary_params(suspect->problem)->algorithm) &&
               (dtype_is_int8(suspect->dst->dtype) || strchr(suspect->src->tag.text, 'A'));
    return suspect_is_op(suspect, "conv") && suspect_has_post_op(suspect, spoils_zeros);
}

static bool bf16_comparison_not_generated(const struct suspect *suspect) {
    return strstr(suspect->symptoms->reason, "runtime_error") &&
           suspect_kernel_has(suspect, "avx512") && suspect->problem->window.groups > 1 &&
           suspect_has_post_op(suspect, algorithm_is_comparison);
}

static bool strided_1x1_weights_gradient(const struct suspect *suspect) {
    const enum direction direction = suspect->problem->direction;
    return (direction == BWD_W || direction == BWD_WB) && is_strided(suspect) &&
           (suspect_kernel_has(suspect, "ncsp") || tag_order_is_channels_last(suspect->src) ||
            tag_order_is_channels_last(signature_get(suspect->signature, PORT_DIFF_DST, 0))) &&
           suspect_per_group(suspect, suspect->problem->window.input_channels) <
               (suspect_kernel_has(suspect, "avx2") ? 8 : 16);
}

static bool select_negative_condition(const struct suspect *suspect) {
    return post_ops_find(&suspect->problem->post_ops, ALG_SELECT) >= 0 &&
           !suspect_kernel_has(suspect, "ref") &&
           (strcmp(suspect->symptoms->data, "mirrored") == 0 ||
            suspect->problem->settings.filling == FILLING_FULL);
}

// The library chooses the wrong order for a gemm kernel, and for one output channel.
static bool ip_weights_in_other_order(const struct suspect *suspect) {
    const struct argument *weights = signature_get(suspect->signature, PORT_WEI, 0);
    const bool is_inference = suspect->problem->direction == FWD_I;
    if (!problem_is_forward(suspect->problem) || suspect->src->shape.dims[1] == 1 ||
        suspect_positions_of(suspect->src) == 1 ||
        !(suspect_kernel_has(suspect, "matmul") ||
          text_starts_with(suspect->symptoms->kernel, "gemm:jit")))
        return false;
    if (tag_is_any(&weights->tag))
        return is_inference &&
               (weights->shape.dims[0] == 1 || !suspect_kernel_has(suspect, "matmul"));
    return weights->shape.dims[0] == 1 ? tag_order_is_row_major(weights)
                                       : is_inference && weights->tag.text[0] == 'b';
}

static bool compensates_src(const struct suspect *suspect) {
    return problem_is_forward(suspect->problem) &&
           (suspect->src->dtype == DTYPE_S8 ||
            quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC));
}

// How many of the windows along an axis have a tap on this place.
static int64_t taps_on(const struct window_axis *axis, int64_t windows, int64_t place) {
    int64_t count = 0;
    for (int64_t tap = 0; tap < axis->kernel; tap++) {
        const int64_t start = place + axis->padding - tap * (axis->dilation + 1);
        count += start >= 0 && start % axis->stride == 0 && start / axis->stride < windows;
    }
    return count;
}

// Whether a tap of some input of a deconvolution lands on this output.
static bool is_reached(const struct window_axis *axis, int64_t place) {
    return taps_on(axis, axis->input, place) > 0;
}

static bool is_in_unreached_row(const struct suspect *suspect, const int64_t *position) {
    const struct window *window = &suspect->problem->window;
    for (int i = 0; i < window->rank - 1; i++) {
        if (!is_reached(&window->axes[SPATIAL_AXES - window->rank + i], position[2 + i]))
            return true;
    }
    return false;
}

static bool leaves_gaps(const struct window_axis *axis) {
    return axis->stride > axis->kernel && axis->output > axis->kernel;
}

static bool brg_strided_deconv_s8(const struct suspect *suspect) {
    const struct window_axis *axes = suspect->problem->window.axes;
    return compensates_src(suspect) && (leaves_gaps(&axes[0]) || leaves_gaps(&axes[1]) ||
                                        leaves_gaps(&axes[2]) || axes[2].output % axes[2].stride);
}

// Whether there are gaps between the inputs' rows, or two rows after the last that they reach.
static bool has_rows_past_kernel(const struct window_axis *axis) {
    const int64_t last_reached = (axis->input - 1) * axis->stride - axis->padding +
                                 (axis->kernel - 1) * (axis->dilation + 1);
    return leaves_gaps(axis) || axis->output > last_reached + 2;
}

static bool deconv_stride_past_kernel(const struct suspect *suspect) {
    const struct window_axis *axes = suspect->problem->window.axes;
    return compensates_src(suspect) &&
           (has_rows_past_kernel(&axes[0]) || has_rows_past_kernel(&axes[1])) &&
           suspect_is_wrong_only(suspect, is_in_unreached_row);
}

static bool varies_along_more_axes(const struct argument *a, const struct argument *b) {
    for (int axis = 0; axis < a->shape.rank; axis++) {
        if (a->shape.dims[axis] > b->shape.dims[axis])
            return true;
    }
    return false;
}

// A value that one prelu passes by is negative at the next only if a post-op lies between them.
static bool follows_narrower_prelu(const struct suspect *suspect, const struct argument *slopes) {
    for (const struct argument *earlier = suspect->signature->at; earlier < slopes; earlier++) {
        if (argument_is(earlier, PORT_OPERAND) &&
            suspect_algorithm_of(suspect, earlier) == ALG_PRELU &&
            earlier->index + 1 < slopes->index && varies_along_more_axes(slopes, earlier))
            return suspect_algorithm_of(suspect, slopes) == ALG_PRELU;
    }
    return false;
}

static bool second_prelu_mask(const struct suspect *suspect) {
    return (!suspect_kernel_has(suspect, "avx") || suspect_kernel_has(suspect, "conv:any")) &&
           suspect_has_operand(suspect, follows_narrower_prelu);
}

static bool is_neither_prelu_nor_sum(enum algorithm algorithm) {
    return algorithm != ALG_PRELU && algorithm != ALG_SUM;
}

static bool gemm_ip_drops_prelu(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return post_ops_find(&problem->post_ops, ALG_PRELU) >= 0 &&
           problem->dtypes[MAIN_SRC] == DTYPE_BF16 && suspect->dst->dtype == DTYPE_F32 &&
           !problem_bias_dtype(problem) && !suspect_has_post_op(suspect, is_neither_prelu_nor_sum);
}

static bool is_first_position(const struct suspect *suspect, const int64_t *position) {
    for (int axis = 2; axis < suspect->dst->shape.rank; axis++) {
        if (position[axis] != 0)
            return false;
    }
    return true;
}

static bool strided_1x1_int8_race(const struct suspect *suspect) {
    return is_strided(suspect) &&
           (suspect->symptoms->device->threads > 1 ||
            strcmp(suspect->symptoms->diagnosis, "over-read") == 0) &&
           suspect_is_wrong_only(suspect, is_first_position);
}

// A file of packed weights may come from a machine without VNNI.
static bool pinned_halved_weights(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return problem->prepack == PREPACK_PIN && problem->dtypes[MAIN_WEI] == DTYPE_S8 &&
           (problem->settings.load_packed[0] ||
            (problem->dtypes[MAIN_SRC] == DTYPE_S8 && !symptoms_isa_has_vnni(suspect->symptoms)));
}

// The kernel goes wrong where it unrolls 30 positions, which it does if that leaves no tail or a
// long one.
static bool bf16_1x1_odd_channels(const struct suspect *suspect) {
    const int64_t positions = suspect_positions_of(suspect->dst);
    return problem_is_forward(suspect->problem) && tag_order_is_channels_last(suspect->src) &&
           suspect_per_group(suspect, suspect->problem->window.input_channels) % 2 &&
           positions >= 30 && (positions % 30 == 0 || positions % 30 > 15);
}

static bool is_full_and_row_major(const struct suspect *suspect, const struct argument *operand) {
    return !suspect_is_partly_broadcast(suspect, operand) && tag_order_is_row_major(operand);
}

static bool pool_row_major_operand(const struct suspect *suspect) {
    const int64_t *sizes = suspect->dst->shape.dims;
    return suspect_has_operand(suspect, is_full_and_row_major) &&
           text_starts_with(suspect->src->tag.text, "abcd") && sizes[1] > 1 &&
           (suspect_positions_of(suspect->dst) > 1 || (sizes[0] > 1 && sizes[1] % 16));
}

static bool avx2_vnni_operand_tail(const struct suspect *suspect) {
    const int64_t channels = suspect_is_op(suspect, "matmul")
                                 ? suspect_last_size_of(suspect->dst)
                                 : suspect_per_group(suspect, suspect->dst->shape.dims[1]);
    return suspect_kernel_has(suspect, "brg") && !suspect_kernel_has(suspect, "avx2_vnni_2") &&
           symptoms_isa_has_avx512(suspect->symptoms) && channels % 16 &&
           suspect_has_operand(suspect, NULL);
}

// The first share of a maximum's gradient is exact in f16, and the last rounding is allowed.
static bool has_rounded_partial_sum(const struct suspect *suspect, const int64_t *position) {
    const struct window *window = &suspect->problem->window;
    int64_t shares = 1;
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[SPATIAL_AXES - window->rank + i];
        shares *= taps_on(axis, axis->output, position[2 + i]);
    }
    return shares > (pool_params(suspect->problem)->algorithm == POOLING_MAX ? 2 : 1);
}

static bool pool_gradient_summed_in(const struct suspect *suspect, enum dtype dtype) {
    const struct problem *problem = suspect->problem;
    return problem->direction == BWD_D && suspect->dst->dtype == dtype &&
           (problem->accumulation == ACCUMULATE_STRICT ||
            problem->accumulation == ACCUMULATE_F32) &&
           !tag_order_is_row_major(suspect->dst) &&
           suspect_is_wrong_only(suspect, has_rounded_partial_sum);
}

static bool pool_gradient_summed_in_f16(const struct suspect *suspect) {
    return pool_gradient_summed_in(suspect, DTYPE_F16);
}

static bool pool_gradient_summed_in_bf16(const struct suspect *suspect) {
    return pool_gradient_summed_in(suspect, DTYPE_BF16);
}

// A deconvolution's gradient of weights is that of a convolution with src and dst exchanged.
static int64_t channels_under_window(const struct suspect *suspect) {
    const struct window *window = &suspect->problem->window;
    return suspect_per_group(suspect, suspect_is_op(suspect, "conv") ? window->input_channels
                                                                     : window->output_channels);
}

static bool is_in_whole_channel_block(const struct suspect *suspect, const int64_t *position) {
    const int64_t output_axis = suspect->problem->window.groups ? 1 : 0;
    const int64_t channels = channels_under_window(suspect);
    return position[output_axis + suspect_is_op(suspect, "conv")] < channels - channels % 16;
}

static bool amx_dilated_weights_gradient(const struct suspect *suspect) {
    const bool is_conv = suspect_is_op(suspect, "conv");
    if (!(is_conv || suspect_is_op(suspect, "deconv")) || !suspect_kernel_has(suspect, "amx") ||
        !argument_is(suspect->dst, PORT_DIFF_WEI))
        return false;
    const struct window *window = &suspect->problem->window;
    const struct window_axis *height = &window->axes[1];
    const bool error_carries_over =
        window->rank == 2 && (is_conv ? height->output : height->input) > 1;
    const bool bias_is_wrong =
        suspect->symptoms->wrong_count && suspect->symptoms->wrong[0].position.rank == 1;
    const int64_t channels = channels_under_window(suspect);
    return height->dilation > 0 && (height->kernel > 1 || error_carries_over) && channels > 32 &&
           channels % 16 && !bias_is_wrong &&
           suspect_is_wrong_only(suspect, is_in_whole_channel_block);
}

// Along the width the kernel skips only the columns that the stride keeps every tap from.
static bool is_without_taps(const struct suspect *suspect, const int64_t *position) {
    const struct window_axis *width = &suspect->problem->window.axes[2];
    const int64_t column = position[suspect->dst->shape.rank - 1];
    return is_in_unreached_row(suspect, position) ||
           (column + width->padding) % width->stride >= width->kernel;
}

static bool are_wrong_values_zero(const struct symptoms *symptoms) {
    for (int i = 0; i < symptoms->wrong_count; i++) {
        if (symptoms->wrong[i].got != 0)
            return false;
    }
    return true;
}

static bool amx_deconv_outputs_without_taps(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const struct window_axis *width = &problem->window.axes[2];
    const bool changes_zero = problem_bias_dtype(problem) || problem->post_ops.count ||
                              quantization_has(&problem->zero_points, QUANTIZED_DST);
    const bool keeps_old_dst = post_ops_find(&problem->post_ops, ALG_SUM) >= 0;
    return problem_is_forward(problem) && suspect_kernel_has(suspect, "amx") && changes_zero &&
           width->output % width->stride && suspect_is_wrong_only(suspect, is_without_taps) &&
           (keeps_old_dst || are_wrong_values_zero(suspect->symptoms));
}

static const struct deviation deviations[] = {
    {"gemm-conv-channels-first", NULL, "gemm_s8", MISREAD, gemm_conv_channels_first},
    {"binary-dirties-padding", NULL, "jit", "dirty-padding", binary_dirties_padding},
    {"bf16-comparison-not-generated", "conv", "jit_", "error", bf16_comparison_not_generated, 12},
    {"strided-1x1-weights-gradient", "conv", "jit_1x1:avx",
     MISREAD " dirty-padding out-of-bounds input-modified crash hang abort late-crash",
     strided_1x1_weights_gradient},
    {"select-negative-condition", NULL, "", "wrong", select_negative_condition},
    {"ip-weights-in-other-order", "ip", "", "wrong", ip_weights_in_other_order},
    {"amx-deconv-outputs-without-taps", "deconv", "brgconv_strided", "wrong unwritten",
     amx_deconv_outputs_without_taps, 13},
    {"brg-strided-deconv-s8", "deconv", "brgconv_strided", MISREAD " crash", brg_strided_deconv_s8,
     12},
    {"deconv-stride-past-kernel", "deconv", "jit_", MISREAD " crash", deconv_stride_past_kernel},
    {"second-prelu-mask", NULL, "", MISREAD_OPERAND, second_prelu_mask},
    {"gemm-ip-drops-prelu", "ip", "gemm:jit", "wrong attribute-ignored", gemm_ip_drops_prelu},
    {"strided-1x1-int8-race", "conv", "jit_uni_int8_1x1", MISREAD, strided_1x1_int8_race},
    {"pinned-halved-weights", NULL, "ref", "wrong halved-weights", pinned_halved_weights},
    {"bf16-1x1-odd-channels", "conv", "jit_bf16_1x1", MISREAD, bf16_1x1_odd_channels},
    {"pool-row-major-operand", "pool", "jit:avx512", MISREAD_OPERAND, pool_row_major_operand},
    {"avx2-vnni-operand-tail", NULL, "avx2_vnni", ANY_VALUES " unwritten", avx2_vnni_operand_tail},
    {"pool-gradient-summed-in-f16", "pool", "jit:avx", "wrong", pool_gradient_summed_in_f16},
    {"pool-gradient-summed-in-bf16", "pool", "jit:avx", "wrong rounding-mode",
     pool_gradient_summed_in_bf16, 0, 8},
    {"amx-dilated-weights-gradient", NULL, "jit:avx", MISREAD, amx_dilated_weights_gradient},
};

static const char *find_for_primitive(const struct symptoms *symptoms,
                                      const struct signature *signature) {
    const struct suspect suspect = {symptoms, symptoms->problem, signature,
                                    signature_get(signature, PORT_SRC, 0),
                                    signature_output(signature)};
    if (aarch64_deviations_own_kernel(symptoms))
        return aarch64_deviations_find(&suspect);
    const char *name = fixed_deviations_find(&suspect);
    name = name ? name : fixed_matmul_deviations_find(&suspect);
    name = name ? name : attention_deviations_find(&suspect);
    name = name ? name : unit_axis_deviations_find(&suspect);
    name = name ? name : attribute_deviations_find(&suspect);
    name = name ? name : matmul_deviations_find(&suspect);
    name = name ? name : normalization_deviations_find(&suspect);
    name = name ? name : rnn_deviations_find(&suspect);
    name = name ? name : small_op_deviations_find(&suspect);
    name = name ? name : quantization_deviations_find(&suspect);
    name = name ? name : convolution_deviations_find(&suspect);
    name = name ? name : post_op_deviations_find(&suspect);
    name = name ? name : edge_deviations_find(&suspect);
    name = name ? name : suspect_find(&suspect, deviations, COUNT_OF(deviations));
    return name ? name : elementwise_deviations_find(&suspect);
}

const char *deviations_find(const struct symptoms *symptoms) {
    if (symptoms_minor_version(symptoms) < 0)
        return NULL;
    if (problem_is_graph(symptoms->problem))
        return graph_deviations_find(symptoms);
    struct signature signature = {0};
    const bool has_tensors =
        op_declare(symptoms->problem, &signature, &(struct error){""}) && signature.count;
    const char *name = has_tensors ? find_for_primitive(symptoms, &signature) : NULL;
    signature_free(&signature);
    return name;
}
