// Reorder in oneDNN: its calls, and what it refuses.
#include <stdlib.h>

#include "backend/onednn/ops/adapter.h"
#include "backend/onednn/tag_order.h"
#include "ops/reorder.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct usual_descriptors of = adapter_descriptors(plan);
    dnnl_engine_t engine = plan->device->engine;
    return LIBRARY_CALL(plan, reorder_primitive_desc_create)(&plan->primitive_desc, of.src, engine,
                                                             of.dst, engine, attributes);
}

static bool is_valid(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct post_ops *post_ops = &problem->post_ops;
    if (tag_is_any(&problem->tags[MAIN_SRC]) || tag_is_any(&problem->tags[MAIN_DST]))
        return INVALID(refusal, "a reorder needs both layouts, so neither tag can be any");
    if ((quantization_has(&problem->zero_points, QUANTIZED_SRC) &&
         !dtype_is_integer(refusal->src)) ||
        (quantization_has(&problem->zero_points, QUANTIZED_DST) && !dtype_is_integer(refusal->dst)))
        return INVALID(refusal, "a reorder takes zero points only for integer tensors");
    if (post_ops->count > 1 || (post_ops->count && post_ops->at[0].algorithm != ALG_SUM))
        return UNSUPPORTED(refusal, "a reorder takes one post-op, and only sum");
    return true;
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

static bool fits_cpu(const struct refusal *refusal) {
    const int src_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_SRC);
    const int dst_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
    const enum converter converter = converter_for(refusal->src, refusal->dst);
    if (!is_valid(refusal) || !limits_has_no_f64(refusal))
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

static bool fits_gpu(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!is_valid(refusal))
        return false;
    if (reorder_params(problem)->runtime_mask)
        return UNSUPPORTED(refusal, "a GPU reorder takes no run-time dimensions");
    if (is_in(refusal->src, INT4) && !quantization_is_empty(&problem->scales) &&
        mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) <= 0)
        return UNSUPPORTED(refusal, "a reorder from int4 with scales needs src scales that vary");
    if ((is_in(refusal->src, INT4) || is_in(refusal->dst, INT4)) && problem->post_ops.count)
        return UNSUPPORTED(refusal, "only some GPU reorders take sum with int4, and none of them "
                                    "takes this case");
    return limits_gpu_rank_fits(refusal) && limits_gpu_sum_has_no_type(refusal);
}

// The general kernels always add dst's zero point, as the documented formula does.
static void limit_arithmetic(UNUSED const struct problem *problem, const char *kernel,
                             struct arithmetic *arithmetic) {
    arithmetic->adds_zero = strstr(kernel, "simple") || strstr(kernel, "ref");
}

const struct adapter reorder_adapter = {
    .op = "reorder",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
    .limit_arithmetic = limit_arithmetic,
};
