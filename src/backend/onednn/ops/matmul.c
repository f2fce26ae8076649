// Matmul in oneDNN: its calls, and what it refuses.
#include <stdlib.h>

#include "backend/onednn/limits/matmul_groups.h"
#include "backend/onednn/limits/products.h"
#include "backend/onednn/ops/adapter.h"
#include "base/memory.h"
#include "ops/matmul/matmul.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    return LIBRARY_CALL(plan, matmul_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, plan_descriptor(plan, PORT_SRC, 0),
        plan_descriptor(plan, PORT_WEI, 0), plan_descriptor(plan, PORT_BIAS, 0),
        plan_descriptor(plan, PORT_DST, 0), attributes);
}

static bool scales_fit(const struct refusal *refusal) {
    const int last = 1 << (refusal->problem->shapes[0].rank - 1);
    const int rows = last / 2;
    const int all = 2 * last - 1;
    const int src = mask_of(refusal, PORT_SCALE, QUANTIZED_SRC);
    const int dst = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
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

static bool dst_zero_point_fits(const struct refusal *refusal) {
    const int64_t rank = refusal->problem->shapes[0].rank;
    const int dst = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_DST);
    if (dst > 0 && (rank != 2 || dst != 2))
        return UNSUPPORTED(refusal, "matmul's dst zero points are common, or per_oc in 2-D");
    return true;
}

static const struct combination matmul_types[] = {
    {F32, F32, ANY_FLOAT | FP4 | INT8, F32},
    {F32 | BF16, BF16, ANY_FLOAT | FP4 | INT8, F32 | BF16},
    {F32 | BF16, F16, ANY_FLOAT | FP4 | INT8, F32 | F16},
    {F32 | BF16, INT8 | INT4, ANY_FLOAT | FP4 | INT8, ANY_FLOAT},
    {F16, F16, F32 | F16, F32 | F16},
    {F16, INT8 | INT4, F32 | F16, ANY_FLOAT},
    {E5M2, E5M2, ANY_FLOAT | FP4 | INT8, ANY_FLOAT},
    {E4M3, E4M3, ANY_FLOAT | FP4 | INT8, ANY_FLOAT},
    {INT8, INT8 | INT4, AFTER_INT8 | F16, AFTER_INT8 | F16},
    {0},
};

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
    return dst_zero_point_fits(refusal);
}

// The library lays out free weights, and all zero points, in rows without gaps.
static bool has_split_byte(const struct argument *argument) {
    return argument && is_in(argument->dtype, INT4) &&
           (argument_is_free(argument) || argument_is_quantization(argument)) &&
           argument->shape.dims[argument->shape.rank - 1] % 2;
}

static bool rows_fill_bytes(const struct refusal *refusal) {
    const bool in_weights = has_split_byte(signature_get(refusal->signature, PORT_WEI, 0));
    const bool in_zero_points =
        has_split_byte(signature_get(refusal->signature, PORT_ZERO_POINT, QUANTIZED_WEI));
    if (!in_weights && !in_zero_points)
        return true;
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    if (in_weights)
        control->dtypes[MAIN_WEI] = DTYPE_S8;
    if (in_zero_points)
        control->zero_points.of[QUANTIZED_WEI].dtype = DTYPE_S8;
    const bool fits = limits_control_is_refused(
        refusal, control, "no CPU matmul takes this case with 4-bit rows that end within a byte");
    free(control);
    return fits;
}

static bool groups_know_k(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int last = 1 << (problem->shapes[0].rank - 1);
    const int *masks = matmul_params(problem)->runtime_masks;
    bool has_groups = false;
    for (int i = 0; i < QUANTIZED_COUNT; i++)
        has_groups |= problem->scales.of[i].groups[0] || problem->zero_points.of[i].groups[0];
    if (!has_groups || !(masks[0] & last))
        return true;
    struct problem *control = memory_new(1, sizeof *control);
    *control = *problem;
    *MUTABLE_PARAMS_OF(control, matmul_params) = (struct matmul_params){0};
    const bool fits = limits_control_is_refused(
        refusal, control, "no CPU matmul takes these groups with a K that comes at run time");
    free(control);
    return fits;
}

// Where only a reference kernel takes the other attributes and types, it needs the math mode to be
// strict for int8 src, and src's own type for compressed weights.
static bool math_mode_fits(const struct refusal *refusal) {
    const struct fpmath fpmath = refusal->problem->fpmath;
    const enum fpmath_mode own = refusal->src == DTYPE_BF16  ? FPMATH_BF16
                                 : refusal->src == DTYPE_F16 ? FPMATH_F16
                                                             : FPMATH_STRICT;
    if (!fpmath.applies_to_integers || fpmath.mode == own || !dtype_is_integer(refusal->wei) ||
        !is_in(refusal->src, INT8 | XF16))
        return true;
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    control->fpmath = (struct fpmath){own, own != FPMATH_STRICT};
    const bool fits = limits_control_is_refused(
        refusal, control, "no CPU matmul takes this case with a math mode that is not src's own");
    free(control);
    return fits;
}

static bool fits_cpu(const struct refusal *refusal) {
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
    return scales_fit(refusal) && matmul_groups_fit(refusal) &&
           matmul_zero_points_fit(refusal, (int)problem->shapes[0].rank) &&
           rows_fill_bytes(refusal) && groups_know_k(refusal) &&
           matmul_groups_cpu_blocks_fit(refusal) &&
           products_cpu_types_fit(refusal, matmul_types, ISA_NEEDS_SRC) &&
           (!lacks_reference || limits_isa_has_all_types(refusal)) && math_mode_fits(refusal);
}

static bool matmul_quantization_fits(const struct refusal *refusal, int rank) {
    const struct problem *problem = refusal->problem;
    const bool has_narrow_weights = is_in(refusal->wei, NARROW);
    const int wei_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_WEI);
    if (!has_narrow_weights && !quantization_is_empty(&problem->zero_points))
        return UNSUPPORTED(refusal, "matmul takes zero points only with weights of 8 or 4 bits");
    if (!matmul_groups_fit(refusal))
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
    return scales_fit(refusal) && dst_zero_point_fits(refusal);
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

static bool fits_gpu(const struct refusal *refusal) {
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

const struct adapter matmul_adapter = {
    .op = "matmul",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
