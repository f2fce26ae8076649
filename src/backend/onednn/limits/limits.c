#include "backend/onednn/limits/limits.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/limits/aarch64.h"
#include "backend/onednn/limits/companions.h"
#include "backend/onednn/limits/versions.h"
#include "backend/onednn/ops/table.h"
#include "backend/onednn/tag_order.h"
#include "base/memory.h"
#include "problem/op.h"

static bool has_odd_stride(const struct argument *argument) {
    bool is_odd = false;
    for (int axis = 0; axis < argument->strides.rank; axis++) {
        const int64_t stride = argument->strides.dims[axis];
        is_odd |= argument->shape.dims[axis] > 1 && stride > 1 && stride % 2;
    }
    if (argument->strides.rank || tag_is_any(&argument->tag))
        return is_odd;
    const struct tag_order order = tag_order_of(&argument->tag, &argument->shape);
    return order.count > 1 && order.loops[order.count - 1].steps % 2;
}

static bool rows_start_on_bytes(const struct refusal *refusal) {
    for (int i = 0; i < refusal->signature->count; i++) {
        const struct argument *argument = &refusal->signature->at[i];
        if (refusal->outcome->status == STATUS_INVALID_ARGUMENTS &&
            is_in(argument->dtype, INT4 | FP4) && has_odd_stride(argument))
            return INVALID(refusal, "%s has a 4-bit type, so its strides must be even",
                           argument->name);
    }
    return true;
}

static bool sum_is_valid(const struct refusal *refusal, const struct post_op *sum) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    const enum dtype read_as = sum->dtype ? sum->dtype : refusal->dst;
    if (dtype_info(read_as)->bits != dtype_info(refusal->dst)->bits)
        return INVALID(refusal, "sum cannot read %s dst as %s, which has another size",
                       dtype_name(refusal->dst), dtype_name(read_as));
    if (refusal->device->has_gpu_kernels)
        return !sum->zero_point || UNSUPPORTED(refusal, "a GPU takes no zero point for sum");
    if (sum->zero_point && (!dtype_is_int8(refusal->src) || !dtype_is_integer(read_as)))
        return INVALID(refusal, "sum takes a zero point only with int8 src and integer dst");
    if (sum->dtype != post_ops->at[post_ops_find(post_ops, ALG_SUM)].dtype)
        return UNSUPPORTED(refusal, "all sum post-ops must have one data type");
    return true;
}

static bool post_ops_are_valid(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        if (post_op->algorithm == ALG_SUM ? !sum_is_valid(refusal, post_op)
                                          : !limits_eltwise_is_valid(refusal, post_op->algorithm,
                                                                     post_op->alpha, post_op->beta))
            return false;
    }
    return true;
}

static bool direction_takes_attributes(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!problem_is_forward(problem) && (problem->post_ops.count || problem_is_quantized(problem)))
        return UNSUPPORTED(refusal, "a backward pass takes no scales, zero points or post-ops");
    if (problem->direction > BWD_D && dtype_is_integer(refusal->src))
        return UNSUPPORTED(refusal, "there are no integer gradients for weights");
    return true;
}

static bool accumulator_fits(const struct refusal *refusal) {
    if (refusal->device->has_gpu_kernels || refusal->problem->accumulation <= ACCUMULATE_ANY)
        return true;
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    control->accumulation = ACCUMULATE_STRICT;
    const bool fits = limits_control_is_refused(
        refusal, control,
        "no CPU kernel takes this case with an accumulator's type in place of "
        "strict, relaxed or any");
    free(control);
    return fits;
}

static bool op_fits(const struct refusal *refusal) {
    const struct adapter *adapter = adapter_find(refusal->problem);
    const bool is_gpu = refusal->device->has_gpu_kernels;
    return (!is_gpu || limits_gpu_post_ops_fit(refusal)) &&
           (!adapter->fits_any_engine || adapter->fits_any_engine(refusal)) &&
           (is_gpu ? adapter->fits_gpu : adapter->fits_cpu)(refusal);
}

void limits_explain(struct device *device, const struct problem *problem,
                    const struct signature *signature, control_offer *takes_control,
                    struct outcome *outcome) {
    const struct refusal refusal = {
        .device = device,
        .engine = device->has_gpu_kernels ? "GPU" : "CPU",
        .problem = problem,
        .signature = signature,
        .src = problem->dtypes[MAIN_SRC],
        .wei = problem->dtypes[MAIN_WEI],
        .dst = problem->dtypes[MAIN_DST],
        .bias = problem_bias_dtype(problem),
        .takes_control = takes_control,
        .outcome = outcome,
    };
    if (rows_start_on_bytes(&refusal) && post_ops_are_valid(&refusal) &&
        direction_takes_attributes(&refusal) && limits_companions_fit(&refusal) &&
        op_fits(&refusal) && limits_aarch64_fits(&refusal) && limits_version_fits(&refusal) &&
        accumulator_fits(&refusal))
        limits_has_no_f64(&refusal);
}

struct arithmetic limits_of_arithmetic(const struct device *device, const struct problem *problem,
                                       const char *kernel) {
    // A kernel for an older instruction set does not use VNNI, even where the CPU has it.
    const bool is_plain_avx512 = text_starts_with(kernel, "br") && strstr(kernel, "avx512_core") &&
                                 !strstr(kernel, "avx512_core_");
    const bool is_older = is_plain_avx512 || ((strstr(kernel, "avx2") || strstr(kernel, "sse41")) &&
                                              !strstr(kernel, "vnni"));
    // The gradient of src multiplies the weights by that of dst.
    const enum dtype data = problem->dtypes[problem->direction == BWD_D ? MAIN_DST : MAIN_SRC];
    const bool limited = !device->has_gpu_kernels && (!device->features.vnni || is_older) &&
                         dtype_is_int8(data) && problem->dtypes[MAIN_WEI] == DTYPE_S8;
    // The convolution of a dw post-op has the first one's dst as its src.
    const bool has_s8_src =
        data == DTYPE_S8 || (post_ops_find(&problem->post_ops, ALG_DEPTHWISE) >= 0 &&
                             problem->dtypes[MAIN_DST] == DTYPE_S8);
    struct arithmetic arithmetic = {limited, limited && has_s8_src};
    if (adapter_find(problem)->limit_arithmetic)
        adapter_find(problem)->limit_arithmetic(problem, kernel, &arithmetic);
    return arithmetic;
}
