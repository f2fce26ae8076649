// Binary in oneDNN: its calls, and what it refuses.
#include "ops/binary.h"
#include "backend/onednn/attributes.h"
#include "backend/onednn/ops/adapter.h"

// Older headers lack this call, which select needs.
typedef dnnl_status_t create_with_condition(dnnl_primitive_desc_t *, dnnl_engine_t, dnnl_alg_kind_t,
                                            const_dnnl_memory_desc_t, const_dnnl_memory_desc_t,
                                            const_dnnl_memory_desc_t, const_dnnl_memory_desc_t,
                                            const_dnnl_primitive_attr_t);

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const dnnl_alg_kind_t algorithm = attributes_algorithm(binary_params(plan->problem)->algorithm);
    const struct usual_descriptors of = adapter_descriptors(plan);
    const_dnnl_memory_desc_t second = plan_descriptor(plan, PORT_SRC1, 0);
    if (binary_params(plan->problem)->algorithm != ALG_SELECT)
        return LIBRARY_CALL(plan, binary_primitive_desc_create)(&plan->primitive_desc,
                                                                plan->device->engine, algorithm,
                                                                of.src, second, of.dst, attributes);
    create_with_condition *create = (create_with_condition *)api_find(
        &plan->device->api, "dnnl_binary_primitive_desc_create_v2");
    if (!create)
        return dnnl_unimplemented;
    return create(&plan->primitive_desc, plan->device->engine, algorithm, of.src, second,
                  plan_descriptor(plan, PORT_SRC2, 0), of.dst, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    if (!limits_has_no_zero_points(refusal))
        return false;
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (mask_of(refusal, PORT_SCALE, (enum quantized)i) > 0)
            return UNSUPPORTED(refusal, "binary takes only common scales");
    }
    if (has_post_op(refusal, ALG_PRELU) || has_post_op(refusal, ALG_DEPTHWISE))
        return UNSUPPORTED(refusal, "binary takes only eltwise, binary and sum post-ops");
    return !refusal->device->has_gpu_kernels || limits_has_whole_bytes(refusal);
}

static bool fits_cpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_has_no_fp4(refusal) &&
           limits_isa_has_all_types(refusal);
}

static bool fits_gpu(const struct refusal *refusal) {
    enum { FREELY_MIXED = TYPE(F32) | TYPE(F16) | TYPE(S32) | INT8 };
    // The second column is src1.
    static const struct combination types[] = {
        {FREELY_MIXED, FREELY_MIXED, FREELY_MIXED},
        {TYPE(BF16), TYPE(BF16), TYPE(BF16) | TYPE(F32) | TYPE(U8)},
        {TYPE(F32), TYPE(BF16), TYPE(BF16) | TYPE(F32)},
        {TYPE(BF16), TYPE(F32), TYPE(BF16)},
        {0},
    };
    if (!fits_any_engine(refusal) || !limits_types_combine(refusal, types))
        return false;
    if (refusal->src == DTYPE_BF16 && refusal->dst == DTYPE_U8 && refusal->problem->post_ops.count)
        return UNSUPPORTED(refusal, "a GPU binary from bf16 to u8 takes no post-ops");
    return limits_gpu_rank_fits(refusal) && limits_gpu_scales_are_on_device(refusal) &&
           limits_gpu_sum_has_no_type(refusal);
}

const struct adapter binary_adapter = {
    .op = "binary",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
