// Convolution in oneDNN: its calls, and what it refuses.
#include <stdlib.h>

#include "backend/onednn/limits/products.h"
#include "backend/onednn/ops/convolution.h"
#include "ops/conv/conv.h"

static const struct combination conv_forward[] = {
    {F32, F32, F32 | INT8, F32},
    {F32, XF16, F32, F32},
    {BF16, BF16, F32 | BF16 | INT8, F32 | BF16},
    {F16, F16, F32 | F16 | INT8, F32 | F16},
    {E5M2, E5M2, F32 | E5M2 | INT8, F32 | E5M2},
    {E4M3, E4M3, F32 | E4M3 | INT8, F32 | E4M3},
    {INT8, TYPE(S8), AFTER_INT8, AFTER_INT8},
    {0},
};

static const struct combination conv_data_gradient[] = {
    {F32 | INT8, F32, F32},          {F32, XF16, F32},
    {F32 | BF16 | INT8, BF16, BF16}, {F32 | F16 | INT8, F16, F16},
    {AFTER_INT8, TYPE(S8), INT8},    {0},
};

static bool cpu_types_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct combination *rows = problem_is_forward(problem)   ? conv_forward
                                     : problem->direction == BWD_D ? conv_data_gradient
                                                                   : products_cpu_weights_gradient;
    return products_cpu_types_fit(
        refusal, rows, has_post_op(refusal, ALG_DEPTHWISE) ? ISA_NEEDS_ALL : ISA_NEEDS_SRC_AND_DST);
}

// Only the optimised f8 kernels take scales.
static bool f8_scales_fit(const struct refusal *refusal) {
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    control->scales = control->zero_points = (struct quantization){0};
    const bool fits = limits_control_is_refused(
        refusal, control, "no f8 conv kernel takes this case with its scales or zero points");
    free(control);
    return fits;
}

static bool fits_cpu(const struct refusal *refusal) {
    if (!convolution_is_direct(refusal))
        return false;
    if (is_in(refusal->src, FP8) && problem_is_quantized(refusal->problem))
        return f8_scales_fit(refusal);
    return products_cpu_attributes_fit(refusal) && cpu_types_fit(refusal);
}

static const struct passes gpu_types = {
    .forward = {{F32, F32, INT8_RESULTS, F32},
                {F16, F16, INT8_RESULTS, F16 | F32},
                {BF16, BF16, INT8_RESULTS, BF16 | F32},
                {INT8, INT8, INT8_RESULTS, INT8_RESULTS},
                {FP8, FP8, FP8 | FLOATS, F32},
                {FP4, FP4, FP4 | FLOATS, F32},
                {F64, F64, F64, F64}},
    .backward_data = {{F32, F32, F32},
                      {F16 | F32, F16, F16},
                      {BF16 | F32, BF16, BF16},
                      {INT8 | TYPE(S32) | F32, TYPE(S8), INT8},
                      {FP8 | FLOATS, FP8, FP8 | FLOATS},
                      {FP4, FP4, FP4},
                      {F64, F64, F64}},
    .backward_weights = {{F32, F32, F32, F32},
                         {F16, F16 | F32, F16, F16 | F32},
                         {BF16, BF16 | F32, BF16, BF16 | F32},
                         {FP8, FP8 | FLOATS, FP8 | F32, F32},
                         {FP4, FP4 | F32, FP4, F32},
                         {F64, F64, F64, F64}},
};

static bool conv_quantization_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!is_in(refusal->src, INT8 | FP8) && !quantization_is_empty(&problem->scales))
        return UNSUPPORTED(refusal, "a GPU conv takes scales only with int8 or f8 src");
    if (!is_in(refusal->src, INT8) && !quantization_is_empty(&problem->zero_points))
        return UNSUPPORTED(refusal, "a GPU conv takes zero points only with int8 src");
    if (mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_WEI) > 0)
        return UNSUPPORTED(refusal, "a GPU conv takes only a common zero point for weights");
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (problem->scales.of[i].groups[0] || problem->zero_points.of[i].groups[0])
            return UNSUPPORTED(refusal, "a GPU conv takes no groups of scales or zero points");
    }
    return products_gpu_scales_fit(refusal, true) && products_zero_points_fit(refusal);
}

static bool conv_sums_fit(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    for (const struct post_op *at = post_ops->at; at < post_ops->at + post_ops->count; at++) {
        if (at->algorithm == ALG_SUM && at->dtype != refusal->dst &&
            !is_in(at->dtype, TYPE(UNDEF) | INT8))
            return UNSUPPORTED(refusal, "a GPU conv's sum reads dst as it is, or as s8 or u8");
    }
    return true;
}

static bool window_suits_winograd(const struct window *window) {
    bool suits = window->rank == 2 && window->groups <= 1;
    for (int i = SPATIAL_AXES - 2; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &window->axes[i];
        suits = suits && axis->kernel == 3 && axis->stride == 1 && !axis->dilation &&
                axis->padding < 3 && window_end_padding(axis, WINDOW_CONVOLUTION) < 3;
    }
    return suits;
}

static bool has_tag(const struct refusal *refusal, const char *port, const char *tag) {
    return strcmp(signature_get(refusal->signature, port, 0)->tag.text, tag) == 0;
}

static bool is_free_or(const struct refusal *refusal, const char *port, const char *tag) {
    return argument_is_free(signature_get(refusal->signature, port, 0)) ||
           has_tag(refusal, port, tag);
}

// The kernel has one layout of src and dst for a problem, unless src is given as channels-last.
static bool layouts_suit_winograd(const struct refusal *refusal) {
    const struct window *window = &refusal->problem->window;
    const bool may_be_channels_last = has_tag(refusal, PORT_SRC, "acdb") &&
                                      window->input_channels % 16 == 0 &&
                                      window->output_channels % 16 == 0;
    const char *tag = may_be_channels_last          ? "acdb"
                      : window->minibatch % 16 == 0 ? "ABcd16a16b"
                                                    : "aBcd16b";
    return is_free_or(refusal, PORT_SRC, tag) && is_free_or(refusal, PORT_DST, tag) &&
           is_free_or(refusal, PORT_WEI, window->groups ? "aBCde16c16b" : "ABcd16b16a");
}

static bool winograd_fits(const struct refusal *refusal) {
    if (!problem_is_forward(refusal->problem) || !window_suits_winograd(&refusal->problem->window))
        return UNSUPPORTED(refusal, "a GPU has Winograd only for forward 3x3 convolutions without "
                                    "groups, strides, dilation or padding above 2");
    if (!is_in(refusal->src, F32 | F16) || refusal->dst != refusal->src ||
        (refusal->bias && refusal->bias != refusal->src))
        return UNSUPPORTED(refusal, "a GPU has Winograd only where all is f32, or all is f16");
    if (!layouts_suit_winograd(refusal))
        return UNSUPPORTED(refusal, "a GPU has Winograd only in its own layouts, or with "
                                    "channels-last src and dst in multiples of 16 channels");
    return true;
}

static bool fits_gpu(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!products_gpu_types_fit(refusal, &gpu_types))
        return false;
    if (problem->direction > BWD_D && is_in(refusal->wei, FP4))
        return outcome_skip(refusal->outcome, SKIP_DATA_TYPE,
                            "only some GPUs have 4-bit gradients for weights");
    return (conv_params(problem)->algorithm != CONVOLUTION_WINOGRAD || winograd_fits(refusal)) &&
           conv_quantization_fits(refusal) && conv_sums_fit(refusal);
}

const struct adapter conv_adapter = {
    .op = "conv",
    .describe = convolution_describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
