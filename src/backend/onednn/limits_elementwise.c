// The limits of pooling, eltwise, binary and reorder on CPUs.
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/limits/refusal.h"
#include "backend/onednn/tag_order.h"
#include "base/memory.h"
#include "ops/reorder.h"
#include "problem/op.h"

static bool has_no_fp4(const struct refusal *refusal) {
    for (int i = 0; i < refusal->signature->count; i++) {
        if (is_in(refusal->signature->at[i].dtype, FP4))
            return UNSUPPORTED(refusal, "a CPU %s takes no 4-bit floats",
                               refusal->problem->op->name);
    }
    return true;
}

bool limits_cpu_pool_fits(const struct refusal *refusal) {
    const unsigned both = 1U << refusal->src | 1U << refusal->dst;
    if (!limits_pool_is_valid(refusal))
        return false;
    if (!problem_is_forward(refusal->problem) && refusal->src != refusal->dst &&
        both & ~(TYPE(F32) | XF16))
        return UNSUPPORTED(refusal, "a CPU pool's gradient mixes only f32, bf16 and f16");
    return limits_is_unquantized(refusal) && has_no_fp4(refusal) &&
           limits_isa_has_all_types(refusal);
}

bool limits_cpu_eltwise_fits(const struct refusal *refusal) {
    return limits_eltwise_fits(refusal) && limits_isa_has_all_types(refusal);
}

bool limits_cpu_binary_fits(const struct refusal *refusal) {
    return limits_binary_fits(refusal) && has_no_fp4(refusal) && limits_isa_has_all_types(refusal);
}

// The most general kernel that converts one type to another.
enum converter {
    CONVERTER_NONE,
    CONVERTER_REFERENCE, // takes any case, on any CPU
    CONVERTER_JIT,
    CONVERTER_COPY, // between equal layouts
    CONVERTER_PACK, // to 4 bits
    CONVERTER_UNPACK,
};

static enum converter converter_for(enum dtype src, enum dtype dst) {
    static const struct {
        unsigned src, dst;
        enum converter converter;
    } rows[] = {
        {TYPE(F32), INT4 | FP4, CONVERTER_PACK},
        {INT4, TYPE(F32) | XF16, CONVERTER_UNPACK},
        {FP4, TYPE(F32), CONVERTER_UNPACK},
        {TYPE(U8), TYPE(F16), CONVERTER_JIT},
        {TYPE(BF16), TYPE(F16), CONVERTER_JIT},
        {TYPE(F16), TYPE(BF16), CONVERTER_JIT},
        {TYPE(F8_E5M2), TYPE(F8_E4M3), CONVERTER_JIT},
        {TYPE(F8_E4M3), TYPE(F8_E5M2), CONVERTER_JIT},
        {TYPE(S32), XF16 | FP8, CONVERTER_COPY},
        {XF16 | FP8, TYPE(S32), CONVERTER_COPY},
        {ANY_FLOAT, ANY_FLOAT, CONVERTER_REFERENCE},
        {TYPE(F32) | XF16 | TYPE(S32) | INT8, TYPE(F32) | XF16 | TYPE(S32) | INT8,
         CONVERTER_REFERENCE},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (is_in(src, rows[i].src) && is_in(dst, rows[i].dst))
            return rows[i].converter;
    }
    return CONVERTER_NONE;
}

// What the case has and its converter does not take, in words, or NULL.
static const char *find_excess(const struct refusal *refusal, enum converter converter) {
    const struct problem *problem = refusal->problem;
    const int src_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_SRC);
    const int dst_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
    const int64_t count = shape_count(&problem->shapes[0]);
    const float sum_scale = problem->post_ops.count ? problem->post_ops.at[0].scale : 0;
    if (reorder_params(problem)->runtime_mask)
        return "run-time dimensions";
    if (converter == CONVERTER_COPY)
        return problem->post_ops.count || problem_is_quantized(problem) ? "attributes" : NULL;
    if (converter != CONVERTER_JIT &&
        (tag_order_is_padded(signature_get(refusal->signature, PORT_SRC, 0)) ||
         tag_order_is_padded(signature_output(refusal->signature))))
        return "padded blocks";
    if (converter == CONVERTER_UNPACK)
        return count % 2                                     ? "an odd number of elements"
               : problem->post_ops.count                     ? "a sum"
               : dst_scale >= 0                              ? "a dst scale"
               : src_scale == 0 && is_in(refusal->src, INT4) ? "a common scale"
                                                             : NULL;
    if (!limits_has_plain_quantization(refusal->problem))
        return "groups, scales other than f32 or zero points other than s32";
    if (converter == CONVERTER_PACK)
        return src_scale > 0 || dst_scale > 0                  ? "scales that are not common"
               : !quantization_is_empty(&problem->zero_points) ? "zero points"
                                                               : NULL;
    return sum_scale != 0 && sum_scale != 1 ? "a sum with a scale"
           : count == 0                     ? "empty tensors"
                                            : NULL;
}

static bool is_plain(const struct problem *problem, enum main_tensor tensor) {
    return !problem->strides[tensor].rank && !strpbrk(problem->tags[tensor].text, "0123456789");
}

// Which blocks and strides a special converter takes depends on the sizes, and
// whether a copy is possible also on the CPU.
static bool special_converter_fits(const struct refusal *refusal, enum converter converter) {
    const struct problem *problem = refusal->problem;
    if (converter != CONVERTER_COPY && is_plain(problem, MAIN_SRC) && is_plain(problem, MAIN_DST))
        return true;
    struct problem *control = memory_new(1, sizeof *control);
    *control = *problem;
    if (converter == CONVERTER_COPY) {
        control->dtypes[refusal->src == DTYPE_S32 ? MAIN_SRC : MAIN_DST] = DTYPE_F32;
    } else {
        control->tags[MAIN_SRC] = control->tags[MAIN_DST] = (struct tag){"abx"};
        control->strides[MAIN_SRC] = control->strides[MAIN_DST] = (struct shape){0};
    }
    char reason[160];
    text_format(reason, sizeof reason, "no CPU reorder from %s to %s takes these layouts",
                dtype_name(refusal->src), dtype_name(refusal->dst));
    const bool fits = limits_control_is_refused(refusal, control, reason);
    free(control);
    return fits;
}

bool limits_cpu_reorder_fits(const struct refusal *refusal) {
    const int src_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_SRC);
    const int dst_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
    const enum converter converter = converter_for(refusal->src, refusal->dst);
    if (!limits_reorder_is_valid(refusal) || !limits_has_no_f64(refusal))
        return false;
    if (dst_scale > 0 && reorder_params(refusal->problem)->runtime_mask &&
        refusal->device->minor_version < 13)
        return UNSUPPORTED(refusal, "with run-time dimensions, a reorder takes a common dst scale");
    if (src_scale > 0 && dst_scale > 0 && src_scale != dst_scale)
        return UNSUPPORTED(refusal, "a reorder's src and dst scales must vary along the same axes");
    if (converter == CONVERTER_REFERENCE)
        return true;
    if (converter == CONVERTER_NONE)
        return UNSUPPORTED(refusal, "there is no CPU reorder from %s to %s",
                           dtype_name(refusal->src), dtype_name(refusal->dst));
    const char *excess = find_excess(refusal, converter);
    if (excess)
        return UNSUPPORTED(refusal, "no CPU reorder from %s to %s takes %s",
                           dtype_name(refusal->src), dtype_name(refusal->dst), excess);
    const bool needs_isa = converter == CONVERTER_JIT || converter == CONVERTER_COPY;
    return (!needs_isa || limits_isa_has_all_types(refusal)) &&
           special_converter_fits(refusal, converter);
}
