#include "backend/onednn/limits.h"

#include <string.h>

#include "problem/driver.h"

// Each rule is true if the case is within it. Otherwise it fills the outcome.
struct refusal {
    const struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    enum dtype src, wei, dst, bias;
    struct outcome *outcome;
};

#define UNSUPPORTED(refusal, ...) outcome_skip((refusal)->outcome, SKIP_UNSUPPORTED, __VA_ARGS__)
#define INVALID(refusal, ...) outcome_skip((refusal)->outcome, SKIP_INVALID, __VA_ARGS__)

// A set of data types.
#define TYPE(name) (1U << DTYPE_##name)
#define INT8 (TYPE(S8) | TYPE(U8))
#define INT4 (TYPE(S4) | TYPE(U4))
#define FP8 (TYPE(F8_E5M2) | TYPE(F8_E4M3))
#define FP4 (TYPE(F4_E2M1) | TYPE(F4_E3M0))

static bool is_in(enum dtype dtype, unsigned set) {
    return set >> dtype & 1;
}

// The mask of a scale or zero point, or -1 if there is none.
static int mask_of(const struct refusal *refusal, enum role role, enum quantized tensor) {
    const struct argument *argument = signature_get(refusal->signature, role, (int)tensor);
    return argument ? argument->mask : -1;
}

static bool isa_has_types(const struct refusal *refusal) {
    const struct isa_features *isa = &refusal->device->features;
    const unsigned missing =
        (isa->bf16 ? 0 : TYPE(BF16)) | (isa->f16 ? 0 : TYPE(F16)) | (isa->f8 ? 0 : FP8);
    for (int i = 0; i < refusal->signature->count; i++) {
        const struct argument *argument = &refusal->signature->at[i];
        if (argument->dtype == DTYPE_F64)
            return UNSUPPORTED(refusal, "oneDNN has no f64 kernels for CPUs");
        if (is_in(argument->dtype, missing))
            return outcome_skip(refusal->outcome, SKIP_DATA_TYPE, "oneDNN has no %s kernels for %s",
                                dtype_name(argument->dtype), refusal->device->isa_name);
    }
    return true;
}

static bool sum_is_valid(const struct refusal *refusal, const struct post_op *sum) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    const enum dtype read_as = sum->dtype ? sum->dtype : refusal->dst;
    if (dtype_info(read_as)->bits != dtype_info(refusal->dst)->bits)
        return INVALID(refusal, "sum cannot read %s dst as %s, which has another size",
                       dtype_name(refusal->dst), dtype_name(read_as));
    if (sum->zero_point && (!dtype_is_int8(refusal->src) || !dtype_is_integer(read_as)))
        return INVALID(refusal, "sum takes a zero point only with int8 src and integer dst");
    if (sum->dtype != post_ops->at[post_ops_find(post_ops, ALG_SUM)].dtype)
        return UNSUPPORTED(refusal, "all sum post-ops must have one data type");
    return true;
}

static bool eltwise_is_valid(const struct refusal *refusal, enum algorithm algorithm, float alpha,
                             float beta) {
    const enum algorithm forward = algorithm_forward(algorithm);
    if ((forward == ALG_CLIP || forward == ALG_CLIP_V2) && beta < alpha)
        return INVALID(refusal, "%s needs alpha <= beta", algorithm_name(algorithm));
    if ((algorithm == ALG_RELU_DST || algorithm == ALG_ELU_DST) && alpha < 0)
        return INVALID(refusal, "%s needs alpha >= 0", algorithm_name(algorithm));
    return true;
}

static bool post_ops_are_valid(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        if (post_op->algorithm == ALG_SUM
                ? !sum_is_valid(refusal, post_op)
                : !eltwise_is_valid(refusal, post_op->algorithm, post_op->alpha, post_op->beta))
            return false;
    }
    return true;
}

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
    if (!dtype_is_int8(refusal->src) &&
        (!quantization_is_empty(&problem->scales) || !quantization_is_empty(&problem->zero_points)))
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

static bool conv_fits(const struct refusal *refusal) {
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

static bool matmul_fits(const struct refusal *refusal) {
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
    const int rank = (int)refusal->problem->shapes[0].rank;
    return types_combine(refusal, types) && matmul_scales_fit(refusal, rank) &&
           matmul_zero_points_fit(refusal, rank);
}

static const struct {
    const char *op;
    bool (*fits)(const struct refusal *refusal);
} op_rules[] = {
    {"conv", conv_fits},
    {"matmul", matmul_fits},
};

void limits_explain(const struct device *device, const struct problem *problem,
                    const struct signature *signature, struct outcome *outcome) {
    const struct refusal refusal = {
        .device = device,
        .problem = problem,
        .signature = signature,
        .src = problem->dtypes[MAIN_SRC],
        .wei = problem->dtypes[MAIN_WEI],
        .dst = problem->dtypes[MAIN_DST],
        .bias = problem_bias_dtype(problem),
        .outcome = outcome,
    };
    const int op = names_find(NAMES_IN(op_rules, op), problem->driver->name);
    if (post_ops_are_valid(&refusal) && (op < 0 || op_rules[op].fits(&refusal)))
        isa_has_types(&refusal);
}

struct arithmetic limits_of_arithmetic(const struct device *device, const struct problem *problem,
                                       const char *kernel) {
    // A kernel for an older instruction set does not use VNNI, even where the CPU has it.
    const bool is_older =
        (strstr(kernel, "avx2") || strstr(kernel, "sse41")) && !strstr(kernel, "vnni");
    const bool limited = (!device->features.vnni || is_older) &&
                         dtype_is_int8(problem->dtypes[MAIN_SRC]) &&
                         problem->dtypes[MAIN_WEI] == DTYPE_S8;
    return (struct arithmetic){limited, limited && problem->dtypes[MAIN_SRC] == DTYPE_S8};
}
