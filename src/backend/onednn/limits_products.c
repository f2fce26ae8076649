// The limits of convolution, deconvolution, inner product and matmul on CPUs.
#include "backend/onednn/refusal.h"
#include "problem/driver.h"

// The types that go together, as sets. An op's rows end with an empty one.
struct combination {
    unsigned src, wei, dst, bias;
};

static bool types_combine(const struct refusal *refusal, const struct combination *rows) {
    const char *op = refusal->problem->driver->name;
    bool only_bias_differs = false;
    for (; rows->src; rows++) {
        if (!is_in(refusal->src, rows->src) || !is_in(refusal->wei, rows->wei) ||
            !is_in(refusal->dst, rows->dst))
            continue;
        if (!refusal->bias || is_in(refusal->bias, rows->bias))
            return true;
        only_bias_differs = true;
    }
    return UNSUPPORTED(refusal, "a CPU %s does not take %s:%s:%s%s%s", op, dtype_name(refusal->src),
                       dtype_name(refusal->wei), dtype_name(refusal->dst),
                       only_bias_differs ? " with a bias of " : "",
                       only_bias_differs ? dtype_name(refusal->bias) : "");
}

static bool has_plain_quantization(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        const struct quantization_entry *scale = &problem->scales.of[i];
        const struct quantization_entry *zero_point = &problem->zero_points.of[i];
        if (scale->groups[0] || zero_point->groups[0] ||
            !is_in(scale->dtype, TYPE(UNDEF) | TYPE(F32)) ||
            !is_in(zero_point->dtype, TYPE(UNDEF) | TYPE(S32)))
            return UNSUPPORTED(refusal,
                               "a CPU %s takes only f32 scales and s32 zero points, "
                               "without groups",
                               problem->driver->name);
    }
    return true;
}

static bool conv_attributes_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int per_oc = problem->window.groups ? 3 : 1;
    const int wei_scale = mask_of(refusal, ROLE_SCALE, QUANTIZED_WEI);
    const int src_zero = mask_of(refusal, ROLE_ZERO_POINT, QUANTIZED_SRC);
    const int dst_zero = mask_of(refusal, ROLE_ZERO_POINT, QUANTIZED_DST);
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
    if ((src_zero > 0 && src_zero != 2) || (dst_zero > 0 && dst_zero != 2))
        return UNSUPPORTED(refusal, "a %s takes common or per_dim_1 zero points",
                           problem->driver->name);
    return has_plain_quantization(refusal);
}

bool limits_conv_fits(const struct refusal *refusal) {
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
    return types_combine(refusal, types) && conv_attributes_fit(refusal);
}

static bool matmul_scales_fit(const struct refusal *refusal, int rank) {
    const int last = 1 << (rank - 1);
    const int rows = last / 2;
    const int all = 2 * last - 1;
    const int src = mask_of(refusal, ROLE_SCALE, QUANTIZED_SRC);
    const int dst = mask_of(refusal, ROLE_SCALE, QUANTIZED_DST);
    const bool src_has_groups = refusal->problem->scales.of[QUANTIZED_SRC].groups[0];
    if (src == rows && (!dtype_is_int8(refusal->src) || refusal->device->minor_version < 13))
        return UNSUPPORTED(refusal, "src scales for each row need int8 src and oneDNN 3.13");
    if (src > 0 && src != rows &&
        !(src_has_groups && (src == last || src == last + rows || src == all)))
        return UNSUPPORTED(refusal,
                           "matmul's src scales are common, for each row, or in groups along K");
    if (dst > 0 && dst != last && dst != last + rows && dst != all)
        return UNSUPPORTED(refusal,
                           "matmul's dst scales are common, per_oc, per_ocic or per_tensor");
    return true;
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
    if (dst > 0 && (rank != 2 || dst != 2))
        return UNSUPPORTED(refusal, "matmul's dst zero points are common, or per_oc in 2-D");
    return true;
}

bool limits_matmul_fits(const struct refusal *refusal) {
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
    return types_combine(refusal, is_compressed ? compressed : types) &&
           matmul_scales_fit(refusal, rank) && matmul_zero_points_fit(refusal, rank);
}

bool limits_deconv_fits(const struct refusal *refusal) {
    if (dtype_is_integer(refusal->bias))
        return UNSUPPORTED(
            refusal,
            "only some deconv kernels take an integer bias, and none of them takes this case");
    return limits_conv_fits(refusal);
}

bool limits_ip_fits(const struct refusal *refusal) {
    if (!quantization_is_empty(&refusal->problem->zero_points))
        return UNSUPPORTED(refusal, "ip takes no zero points");
    return limits_conv_fits(refusal);
}
