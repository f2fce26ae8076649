// The limits of convolution, deconvolution, inner product and matmul on CPUs.
#include <stdlib.h>

#include "backend/onednn/limits/refusal.h"
#include "backend/onednn/tag_order.h"
#include "base/memory.h"
#include "ops/conv/conv.h"
#include "problem/op.h"

static bool conv_attributes_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int per_oc = problem->window.groups ? 3 : 1;
    const int wei_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_WEI);
    if (!dtype_is_int8(refusal->src) && problem_is_quantized(problem))
        return UNSUPPORTED(refusal, "a %s takes scales and zero points only with int8 src",
                           problem->op->name);
    if (mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) > 0 ||
        mask_of(refusal, PORT_SCALE, QUANTIZED_DST) > 0 || (wei_scale > 0 && wei_scale != per_oc))
        return UNSUPPORTED(refusal, "a CPU %s takes common scales, and per_oc for weights",
                           problem->op->name);
    if (quantization_has(&problem->zero_points, QUANTIZED_WEI))
        return UNSUPPORTED(refusal, "a CPU %s takes no zero point for weights", problem->op->name);
    return limits_conv_zero_points_fit(refusal) && limits_quantization_is_plain(refusal);
}

static bool is_direct(const struct refusal *refusal) {
    return conv_params(refusal->problem)->algorithm != CONVOLUTION_WINOGRAD ||
           UNSUPPORTED(refusal, "oneDNN 3 has no Winograd kernels for x86 CPUs");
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

bool limits_cpu_conv_fits(const struct refusal *refusal) {
    if (!is_direct(refusal))
        return false;
    if (is_in(refusal->src, FP8) && problem_is_quantized(refusal->problem))
        return f8_scales_fit(refusal);
    return conv_attributes_fit(refusal) && limits_cpu_product_types_fit(refusal);
}

static bool matmul_zero_points_fit(const struct refusal *refusal, int rank) {
    const int last = 1 << (rank - 1);
    const int src = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_SRC);
    const int dst = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_DST);
    if (!dtype_is_int8(refusal->src) && (src >= 0 || dst >= 0))
        return UNSUPPORTED(refusal, "matmul takes src and dst zero points only with int8 src");
    if (!is_in(refusal->wei, NARROW) && mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_WEI) >= 0)
        return UNSUPPORTED(refusal, "matmul takes a zero point only for weights of 8 or 4 bits");
    const bool whole_fits = rank == 3 && refusal->problem->shapes[0].dims[0] == 1;
    if (src > 0 && src != last && src != last + last / 2 && !(src == 7 && whole_fits))
        return UNSUPPORTED(refusal, "matmul's src zero points are common, or vary along K within "
                                    "one batch");
    return limits_matmul_dst_zero_point_fits(refusal);
}

bool limits_cpu_matmul_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const bool is_compressed = !dtype_is_integer(refusal->src) && dtype_is_integer(refusal->wei);
    if (is_compressed && !problem->fpmath.applies_to_integers)
        return UNSUPPORTED(refusal, "integer weights with %s src need --attr-fpmath=MODE:true",
                           dtype_name(refusal->src));
    if (is_compressed && is_in(refusal->src, XF16) && problem->fpmath.mode == FPMATH_STRICT)
        return UNSUPPORTED(refusal, "the strict math mode does not convert integer weights to %s",
                           dtype_name(refusal->src));
    // The int8 reference kernel, which converts any type, takes no math mode.
    const bool lacks_reference =
        dtype_is_int8(refusal->src) && problem->fpmath.mode != FPMATH_STRICT;
    return limits_matmul_scales_fit(refusal) && limits_matmul_groups_fit(refusal) &&
           matmul_zero_points_fit(refusal, (int)problem->shapes[0].rank) &&
           limits_cpu_matmul_blocks_fit(refusal) && limits_cpu_product_types_fit(refusal) &&
           (!lacks_reference || limits_isa_has_all_types(refusal));
}

static bool is_channels_last(const struct argument *argument) {
    return argument_is_free(argument) || tag_order_is_channels_last(argument);
}

// The reference deconvolution takes no integer bias. The int8 JIT kernels do, and every x86 CPU
// has one for such a case.
static bool suits_int8_deconv_kernels(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct signature *signature = refusal->signature;
    if (!problem_is_forward(problem) || !dtype_is_int8(refusal->src) || refusal->wei != DTYPE_S8 ||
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

bool limits_cpu_deconv_fits(const struct refusal *refusal) {
    return is_direct(refusal) && conv_attributes_fit(refusal) &&
           (suits_int8_deconv_kernels(refusal) || limits_cpu_product_types_fit(refusal));
}

bool limits_cpu_ip_fits(const struct refusal *refusal) {
    return limits_has_no_zero_points(refusal) && conv_attributes_fit(refusal) &&
           limits_cpu_product_types_fit(refusal);
}
