// The limits of convolution, deconvolution, inner product and matmul on Intel GPUs.
#include <string.h>

#include "backend/onednn/limits/refusal.h"
#include "ops/conv/conv.h"
#include "ops/matmul/matmul.h"
#include "problem/op.h"

enum {
    F32 = TYPE(F32),
    F16 = TYPE(F16),
    BF16 = TYPE(BF16),
    F64 = TYPE(F64),
    FLOATS = F32 | F16 | BF16,
    INT8_RESULTS = FLOATS | INT8 | TYPE(S32),
};

// An op's types for each pass, where a gradient has the column of its tensor. The rows hold what
// oneDNN documents or tests, as far as a kernel takes it.
struct passes {
    struct combination forward[8], backward_data[8], backward_weights[8];
};

static const struct passes conv_types = {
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

static const struct passes deconv_types = {
    .forward = {{F32, F32, F32 | F16 | INT8, F32},
                {F16, F16, F16 | F32 | INT8, F16 | F32},
                {BF16, BF16, FLOATS | INT8, BF16 | F32},
                {INT8, TYPE(S8), INT8_RESULTS, INT8_RESULTS},
                {F64, F64, F64, F64}},
    .backward_data = {{F32, F32, F32},
                      {F16 | F32, F16, F16},
                      {BF16 | F32, BF16, BF16},
                      {F64, F64, F64}},
    .backward_weights = {{F32, F32, F32, F32},
                         {F16, F16 | F32, F16, F16 | F32},
                         {BF16, BF16 | F32, BF16, BF16 | F32},
                         {F64, F64, F64, F64}},
};

static const struct passes ip_types = {
    .forward = {{F32, F32, F32, F32},
                {F16, F16, F16 | F32 | INT8, F16 | F32},
                {BF16, BF16, BF16 | F32, BF16 | F32},
                {INT8, TYPE(S8), INT8_RESULTS, INT8_RESULTS}},
    .backward_data = {{F32, F32, F32}, {F16 | F32, F16, F16}, {BF16 | F32, BF16, BF16}},
    .backward_weights = {{F32, F32, F32, F32},
                         {F16, F16 | F32, F16, F16 | F32},
                         {BF16, BF16 | F32, BF16, BF16 | F32}},
};

static bool pass_types_combine(const struct refusal *refusal, const struct passes *types) {
    const struct problem *problem = refusal->problem;
    return limits_types_combine(refusal, problem_is_forward(problem)   ? types->forward
                                         : problem->direction == BWD_D ? types->backward_data
                                                                       : types->backward_weights);
}

static bool scales_are_common_or_per_oc(const struct refusal *refusal, bool dst_may_vary) {
    const int per_oc = refusal->problem->window.groups ? 3 : 1;
    const int wei = mask_of(refusal, PORT_SCALE, QUANTIZED_WEI);
    const int dst = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
    if (mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) > 0 || (wei > 0 && wei != per_oc) ||
        (dst > 0 && !(dst_may_vary && dst == 2)))
        return UNSUPPORTED(refusal, "a GPU %s takes common scales, and per_oc for weights%s",
                           refusal->problem->op->name, dst_may_vary ? " and dst" : "");
    return true;
}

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
    return scales_are_common_or_per_oc(refusal, true) && limits_conv_zero_points_fit(refusal);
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

bool limits_gpu_conv_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!pass_types_combine(refusal, &conv_types))
        return false;
    if (problem->direction > BWD_D && is_in(refusal->wei, FP4))
        return outcome_skip(refusal->outcome, SKIP_DATA_TYPE,
                            "only some GPUs have 4-bit gradients for weights");
    return (conv_params(problem)->algorithm != CONVOLUTION_WINOGRAD || winograd_fits(refusal)) &&
           conv_quantization_fits(refusal) && conv_sums_fit(refusal);
}

// Deconvolution and inner product take fewer attributes than convolution.
static bool int8_attributes_fit(const struct refusal *refusal) {
    if (!dtype_is_int8(refusal->src) && problem_is_quantized(refusal->problem))
        return UNSUPPORTED(refusal, "a GPU %s is quantised only with int8 src",
                           refusal->problem->op->name);
    return scales_are_common_or_per_oc(refusal, false) && limits_quantization_is_plain(refusal) &&
           limits_gpu_sum_has_no_type(refusal);
}

bool limits_gpu_deconv_fits(const struct refusal *refusal) {
    if (conv_params(refusal->problem)->algorithm == CONVOLUTION_WINOGRAD)
        return UNSUPPORTED(refusal, "a GPU has no Winograd deconv");
    if (quantization_has(&refusal->problem->zero_points, QUANTIZED_WEI))
        return UNSUPPORTED(refusal, "a GPU deconv takes no zero point for weights");
    return pass_types_combine(refusal, &deconv_types) && int8_attributes_fit(refusal) &&
           limits_conv_zero_points_fit(refusal);
}

bool limits_gpu_ip_fits(const struct refusal *refusal) {
    return limits_has_no_zero_points(refusal) && pass_types_combine(refusal, &ip_types) &&
           int8_attributes_fit(refusal) && limits_gpu_scales_are_on_device(refusal);
}

static bool matmul_quantization_fits(const struct refusal *refusal, int rank) {
    const struct problem *problem = refusal->problem;
    const bool has_narrow_weights = is_in(refusal->wei, NARROW);
    const int wei_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_WEI);
    if (!has_narrow_weights && !quantization_is_empty(&problem->zero_points))
        return UNSUPPORTED(refusal, "matmul takes zero points only with weights of 8 or 4 bits");
    if (!limits_matmul_groups_fit(refusal))
        return false;
    if (wei_scale > 0 && wei_scale >> (rank - 2) & 1 && dtype_is_integer(refusal->wei) &&
        !dtype_is_integer(refusal->src) && !problem->fpmath.applies_to_integers)
        return UNSUPPORTED(refusal,
                           "scales along K for integer weights with %s src need "
                           "--attr-fpmath=MODE:true",
                           dtype_name(refusal->src));
    if (mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_SRC) > 0)
        return UNSUPPORTED(refusal, "only some GPU matmuls take src zero points that vary, and "
                                    "none of them takes this case");
    return limits_matmul_scales_fit(refusal) && limits_matmul_dst_zero_point_fits(refusal);
}

static bool matmul_bf16_fits(const struct refusal *refusal, int rank) {
    const struct problem *problem = refusal->problem;
    // Any 2-D matmul takes such a bias, although oneDNN's manual says otherwise.
    if (refusal->bias == DTYPE_BF16 &&
        rank > (refusal->src == DTYPE_BF16 && refusal->wei == DTYPE_BF16 ? 3 : 2))
        return UNSUPPORTED(refusal, "a GPU matmul takes a bf16 bias in 2-D, and in 3-D with bf16 "
                                    "src and weights");
    if (dtype_is_int8(refusal->src) && refusal->wei == DTYPE_S8 && refusal->dst == DTYPE_BF16 &&
        (rank > 2 || matmul_params(problem)->runtime_masks[0] ||
         matmul_params(problem)->runtime_masks[1] ||
         quantization_has(&problem->zero_points, QUANTIZED_DST)))
        return UNSUPPORTED(refusal, "a GPU matmul from int8 to bf16 takes no batch, run-time "
                                    "dimensions or dst zero point");
    return true;
}

bool limits_gpu_matmul_fits(const struct refusal *refusal) {
    static const struct combination types[] = {
        {F32, F32 | INT8 | INT4, F32, FLOATS | INT8},
        {F16, F16 | INT8 | INT4, F16 | F32 | INT8, F16 | F32},
        {BF16, BF16, BF16 | F32 | INT8, BF16 | F32},
        {FLOATS | FP8, INT8 | INT4, FLOATS | FP8, FLOATS},
        {F16 | BF16, FP8 | FP4, FLOATS, FLOATS},
        {FP8, FP8 | FP4, FP8 | FLOATS, FP8 | FLOATS},
        {FP4, FP4, FP4 | FLOATS, FLOATS},
        {INT8, INT8 | INT4, INT8_RESULTS, INT8_RESULTS},
        {F64, F64, F64, F64 | FLOATS | INT8},
        {0},
    };
    const struct problem *problem = refusal->problem;
    const int rank = (int)problem->shapes[0].rank;
    if (rank == GPU_MOST_DIMENSIONS && (problem->post_ops.count || problem_is_quantized(problem)))
        return UNSUPPORTED(refusal, "only some GPU matmuls take attributes in 6 dimensions, and "
                                    "none of them takes this case");
    return limits_gpu_rank_fits(refusal) && limits_types_combine(refusal, types) &&
           matmul_quantization_fits(refusal, rank) && matmul_bf16_fits(refusal, rank) &&
           limits_gpu_sum_has_no_type(refusal);
}
