// The limits of convolution, deconvolution, inner product and matmul on CPUs.
#include "backend/onednn/refusal.h"
#include "problem/driver.h"

static bool conv_attributes_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int per_oc = problem->window.groups ? 3 : 1;
    const int wei_scale = mask_of(refusal, ROLE_SCALE, QUANTIZED_WEI);
    if (!dtype_is_int8(refusal->src) && problem_is_quantized(problem))
        return UNSUPPORTED(refusal, "a %s takes scales and zero points only with int8 src",
                           problem->driver->name);
    if (mask_of(refusal, ROLE_SCALE, QUANTIZED_SRC) > 0 ||
        mask_of(refusal, ROLE_SCALE, QUANTIZED_DST) > 0 || (wei_scale > 0 && wei_scale != per_oc))
        return UNSUPPORTED(refusal, "a CPU %s takes common scales, and per_oc for weights",
                           problem->driver->name);
    if (quantization_has(&problem->zero_points, QUANTIZED_WEI))
        return UNSUPPORTED(refusal, "a CPU %s takes no zero point for weights",
                           problem->driver->name);
    return limits_conv_zero_points_fit(refusal) && limits_quantization_is_plain(refusal);
}

bool limits_cpu_conv_fits(const struct refusal *refusal) {
    static const struct combination types[] = {
        {TYPE(F32), TYPE(F32) | TYPE(BF16) | TYPE(F16), TYPE(F32), TYPE(F32)},
        {TYPE(BF16), TYPE(BF16), TYPE(BF16) | TYPE(F32), TYPE(BF16) | TYPE(F32)},
        {TYPE(F16), TYPE(F16), TYPE(F16) | TYPE(F32), TYPE(F16) | TYPE(F32)},
        {TYPE(F8_E5M2), TYPE(F8_E5M2), TYPE(F8_E5M2) | TYPE(F32), TYPE(F8_E5M2) | TYPE(F32)},
        {TYPE(F8_E4M3), TYPE(F8_E4M3), TYPE(F8_E4M3) | TYPE(F32), TYPE(F8_E4M3) | TYPE(F32)},
        {INT8, TYPE(S8), INT8 | TYPE(S32) | TYPE(F32) | TYPE(BF16),
         INT8 | TYPE(S32) | TYPE(F32) | TYPE(BF16)},
        {0},
    };
    if (refusal->problem->convolution_algorithm == CONVOLUTION_WINOGRAD)
        return UNSUPPORTED(refusal, "oneDNN 3 has no Winograd kernels for x86 CPUs");
    return limits_types_combine(refusal, types) && conv_attributes_fit(refusal);
}

static bool matmul_zero_points_fit(const struct refusal *refusal, int rank) {
    const int last = 1 << (rank - 1);
    const int src = mask_of(refusal, ROLE_ZERO_POINT, QUANTIZED_SRC);
    const int dst = mask_of(refusal, ROLE_ZERO_POINT, QUANTIZED_DST);
    if (!dtype_is_int8(refusal->src) && (src >= 0 || dst >= 0))
        return UNSUPPORTED(refusal, "matmul takes src and dst zero points only with int8 src");
    if (!dtype_is_integer(refusal->wei) && mask_of(refusal, ROLE_ZERO_POINT, QUANTIZED_WEI) >= 0)
        return UNSUPPORTED(refusal, "matmul takes a zero point only for integer weights");
    const bool whole_fits = rank == 3 && refusal->problem->shapes[0].dims[0] == 1;
    if (src > 0 && src != last && src != last + last / 2 && !(src == 7 && whole_fits))
        return UNSUPPORTED(refusal, "matmul's src zero points are common, or vary along K within "
                                    "one batch");
    return limits_matmul_dst_zero_point_fits(refusal);
}

bool limits_cpu_matmul_fits(const struct refusal *refusal) {
    static const struct combination types[] = {
        {TYPE(F32), TYPE(F32) | TYPE(BF16) | TYPE(F16), TYPE(F32) | TYPE(BF16) | TYPE(F16),
         TYPE(F32)},
        {TYPE(BF16), TYPE(BF16), TYPE(BF16) | TYPE(F32), TYPE(BF16) | TYPE(F32)},
        {TYPE(F16), TYPE(F16), TYPE(F16) | TYPE(F32), TYPE(F16) | TYPE(F32)},
        {FP8, FP8, FP8 | TYPE(F32) | TYPE(BF16) | TYPE(F16),
         FP8 | TYPE(F32) | TYPE(BF16) | TYPE(F16)},
        {INT8, INT8 | INT4, INT8 | TYPE(S32) | TYPE(F32) | TYPE(BF16) | TYPE(F16),
         INT8 | TYPE(S32) | TYPE(F32) | TYPE(BF16) | TYPE(F16)},
        {0},
    };
    static const struct combination compressed[] = {
        {TYPE(F32), INT8 | INT4, TYPE(F32), TYPE(F32)},
        {TYPE(BF16), INT8 | INT4, TYPE(BF16) | TYPE(F32), TYPE(BF16) | TYPE(F32)},
        {TYPE(F16), INT8 | INT4, TYPE(F16) | TYPE(F32), TYPE(F16) | TYPE(F32)},
        {0},
    };
    const int rank = (int)refusal->problem->shapes[0].rank;
    const bool is_compressed = !dtype_is_integer(refusal->src) && dtype_is_integer(refusal->wei);
    if (is_compressed && !refusal->problem->fpmath.applies_to_integers)
        return UNSUPPORTED(refusal, "integer weights with %s src need --attr-fpmath=MODE:true",
                           dtype_name(refusal->src));
    return limits_types_combine(refusal, is_compressed ? compressed : types) &&
           limits_matmul_scales_fit(refusal) && matmul_zero_points_fit(refusal, rank);
}

bool limits_cpu_deconv_fits(const struct refusal *refusal) {
    if (dtype_is_integer(refusal->bias))
        return UNSUPPORTED(
            refusal,
            "only some deconv kernels take an integer bias, and none of them takes this case");
    return limits_cpu_conv_fits(refusal);
}

bool limits_cpu_ip_fits(const struct refusal *refusal) {
    return limits_has_no_zero_points(refusal) && limits_cpu_conv_fits(refusal);
}
