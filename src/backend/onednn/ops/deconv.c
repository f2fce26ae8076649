// Deconvolution in oneDNN: its calls, and what it refuses.
#include "backend/onednn/limits/aarch64.h"
#include "backend/onednn/limits/products.h"
#include "backend/onednn/ops/convolution.h"
#include "backend/onednn/tag_order.h"
#include "ops/conv/conv.h"

// A deconvolution runs as the data gradient of a convolution.
static const struct combination deconv_forward[] = {
    {F32, F32, F32 | INT8},          {F32, XF16, F32},
    {BF16, BF16, F32 | BF16 | INT8}, {F16, F16, F32 | F16 | INT8},
    {INT8, TYPE(S8), AFTER_INT8},    {0},
};

// With a bias or attributes, that gradient is in f32 and a second pass converts it.
static const struct combination deconv_in_two_passes[] = {
    {F32, F32 | XF16, ANY_FLOAT | INT8, ANY_FLOAT},
    {BF16, BF16, ANY_FLOAT | INT8, ANY_FLOAT},
    {F16, F16, ANY_FLOAT | INT8, ANY_FLOAT},
    {INT8, TYPE(S8), ANY_FLOAT | INT8 | TYPE(S32), ANY_FLOAT},
    {0},
};

static const struct combination deconv_data_gradient[] = {
    {F32, F32 | XF16, F32},
    {F32 | BF16, BF16, BF16},
    {F32 | F16, F16, F16},
    {0},
};

static bool cpu_types_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (problem_is_forward(problem) &&
        (refusal->bias || problem->post_ops.count || problem_is_quantized(problem)))
        return products_cpu_types_fit(refusal, deconv_in_two_passes, ISA_NEEDS_SRC);
    const struct combination *rows = problem_is_forward(problem)   ? deconv_forward
                                     : problem->direction == BWD_D ? deconv_data_gradient
                                                                   : products_cpu_weights_gradient;
    return products_cpu_types_fit(refusal, rows, ISA_NEEDS_SRC_AND_DST);
}

static bool is_channels_last(const struct argument *argument) {
    return argument_is_free(argument) || tag_order_is_channels_last(argument);
}

// The reference deconvolution takes no integer bias. The int8 JIT kernels do, and every x86 CPU
// has one for such a case.
static bool suits_int8_deconv_kernels(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct signature *signature = refusal->signature;
    if (limits_is_aarch64(refusal->device) || !problem_is_forward(problem) ||
        !dtype_is_int8(refusal->src) || refusal->wei != DTYPE_S8 ||
        !is_in(refusal->dst, INT8 | TYPE(S32) | TYPE(F32)) ||
        !is_in(refusal->bias, INT8 | TYPE(S32)) || problem->window.groups > 1 || problem->prepack ||
        !quantization_is_empty(&problem->zero_points) ||
        !is_channels_last(signature_get(signature, PORT_SRC, 0)) ||
        !is_channels_last(signature_output(signature)) ||
        !argument_is_free(signature_get(signature, PORT_WEI, 0)) ||
        shape_count(&signature_output(signature)->shape) == 0)
        return false;
    for (const struct window_axis *axis = problem->window.axes;
         axis < problem->window.axes + SPATIAL_AXES; axis++) {
        const int64_t end_padding = window_end_padding(axis, WINDOW_TRANSPOSED);
        if (axis->dilation || axis->stride > 2 || axis->kernel > 4 || axis->padding < 0 ||
            axis->padding >= axis->kernel || end_padding < 0 || end_padding >= axis->kernel)
            return false;
    }
    for (int i = 0; i < problem->post_ops.count; i++) {
        if (problem->post_ops.at[i].algorithm != ALG_RELU)
            return false;
    }
    return true;
}

static bool fits_cpu(const struct refusal *refusal) {
    return convolution_is_direct(refusal) && products_cpu_attributes_fit(refusal) &&
           (suits_int8_deconv_kernels(refusal) || cpu_types_fit(refusal));
}

static const struct passes gpu_types = {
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

static bool fits_gpu(const struct refusal *refusal) {
    if (conv_params(refusal->problem)->algorithm == CONVOLUTION_WINOGRAD)
        return UNSUPPORTED(refusal, "a GPU has no Winograd deconv");
    if (quantization_has(&refusal->problem->zero_points, QUANTIZED_WEI))
        return UNSUPPORTED(refusal, "a GPU deconv takes no zero point for weights");
    return products_gpu_types_fit(refusal, &gpu_types) &&
           products_gpu_int8_attributes_fit(refusal) && products_zero_points_fit(refusal);
}

const struct adapter deconv_adapter = {
    .op = "deconv",
    .describe = convolution_describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
