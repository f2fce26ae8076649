// Inner product in oneDNN: its calls, and what it refuses.
#include "backend/onednn/limits/products.h"
#include "backend/onednn/ops/adapter.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct usual_descriptors of = adapter_descriptors(plan);
    dnnl_engine_t engine = plan->device->engine;
    if (problem_is_forward(plan->problem))
        return LIBRARY_CALL(plan, inner_product_forward_primitive_desc_create)(
            &plan->primitive_desc, engine, adapter_forward_kind(plan->problem), of.src, of.wei,
            of.bias, of.dst, attributes);
    if (plan->problem->direction == BWD_D)
        return LIBRARY_CALL(plan, inner_product_backward_data_primitive_desc_create)(
            &plan->primitive_desc, engine, of.src, of.wei, of.dst, NULL, attributes);
    return LIBRARY_CALL(plan, inner_product_backward_weights_primitive_desc_create)(
        &plan->primitive_desc, engine, of.src, of.wei, of.bias, of.dst, NULL, attributes);
}

static const struct combination ip_forward[] = {
    {F32, F32, F32, F32},
    {BF16, BF16, F32 | BF16, F32 | BF16},
    {F16, F16, F32 | F16, F32 | F16},
    {E5M2, E5M2, F32 | E5M2, F32 | E5M2},
    {E4M3, E4M3, F32 | E4M3, F32 | E4M3},
    {INT8, TYPE(S8), AFTER_INT8 | F16, AFTER_INT8 | F16},
    {0},
};

static const struct combination ip_data_gradient[] = {
    {F32, F32, F32},
    {F32 | BF16, BF16, BF16},
    {F32 | F16, F16, F16},
    {0},
};

static bool cpu_types_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct combination *rows = problem_is_forward(problem)   ? ip_forward
                                     : problem->direction == BWD_D ? ip_data_gradient
                                                                   : products_cpu_weights_gradient;
    return products_cpu_types_fit(refusal, rows, ISA_NEEDS_ALL);
}

static bool fits_cpu(const struct refusal *refusal) {
    return limits_has_no_zero_points(refusal) && products_cpu_attributes_fit(refusal) &&
           cpu_types_fit(refusal);
}

static const struct passes gpu_types = {
    .forward = {{F32, F32, F32, F32},
                {F16, F16, F16 | F32 | INT8, F16 | F32},
                {BF16, BF16, BF16 | F32, BF16 | F32},
                {INT8, TYPE(S8), INT8_RESULTS, INT8_RESULTS}},
    .backward_data = {{F32, F32, F32}, {F16 | F32, F16, F16}, {BF16 | F32, BF16, BF16}},
    .backward_weights = {{F32, F32, F32, F32},
                         {F16, F16 | F32, F16, F16 | F32},
                         {BF16, BF16 | F32, BF16, BF16 | F32}},
};

static bool fits_gpu(const struct refusal *refusal) {
    return limits_has_no_zero_points(refusal) && products_gpu_types_fit(refusal, &gpu_types) &&
           products_gpu_int8_attributes_fit(refusal) && limits_gpu_scales_are_on_device(refusal);
}

const struct adapter ip_adapter = {
    .op = "ip",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
