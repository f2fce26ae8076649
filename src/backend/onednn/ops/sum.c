// Sum in oneDNN: its call, and what it refuses.
#include "ops/sum/sum.h"
#include "backend/onednn/ops/inputs.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct sum_params *params = sum_params(plan->problem);
    float scales[MOST_INPUTS];
    for (int i = 0; i < params->types.count; i++)
        scales[i] = sum_scale(params, i);
    return LIBRARY_CALL(plan, sum_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, inputs_dst_descriptor(plan),
        params->types.count, scales, (const_dnnl_memory_desc_t *)plan->descriptors, attributes);
}

// The general kernel reorders each input into a sum in f32, and then that into dst.
static bool fits_cpu(const struct refusal *refusal) {
    const struct argument *dst = signature_output(refusal->signature);
    if (!inputs_are_valid(refusal) || !limits_is_unquantized(refusal))
        return false;
    for (const struct argument *input = refusal->signature->at; input < dst; input++) {
        if (is_in(input->dtype, INT4 | FP4))
            return UNSUPPORTED(refusal,
                               "no reorder from %s takes the scale and the sum that an input needs",
                               dtype_name(input->dtype));
    }
    struct argument total = refusal->signature->at[0];
    total.dtype = DTYPE_F32;
    return inputs_reorder_fits(refusal, &total, dst->dtype);
}

static bool fits_gpu(const struct refusal *refusal) {
    return fits_cpu(refusal) && limits_gpu_rank_fits(refusal);
}

const struct adapter sum_adapter = {
    .op = "sum",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
    .argument_id = inputs_argument_id,
};
