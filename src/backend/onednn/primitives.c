#include "backend/onednn/primitives.h"

#include <string.h>

#include "backend/onednn/attributes.h"
#include "ops/binary.h"
#include "ops/conv/conv.h"
#include "ops/eltwise.h"
#include "ops/pool/pool.h"
#include "problem/op.h"

struct geometry {
    dnnl_dims_t kernel, strides, dilations, start_padding, end_padding;
};

static struct geometry geometry_of(const struct window *window, enum window_kind kind) {
    struct geometry geometry = {0};
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[SPATIAL_AXES - window->rank + i];
        geometry.kernel[i] = axis->kernel;
        geometry.strides[i] = axis->stride;
        geometry.dilations[i] = axis->dilation;
        geometry.start_padding[i] = axis->padding;
        geometry.end_padding[i] = window_end_padding(axis, kind);
    }
    return geometry;
}

static dnnl_prop_kind_t forward_kind(const struct problem *problem) {
    return problem->direction == FWD_I ? dnnl_forward_inference : dnnl_forward_training;
}

// The descriptor of a tensor, or of its gradient where the problem has that instead.
static const_dnnl_memory_desc_t either(const struct plan *plan, const char *port,
                                       const char *gradient) {
    return plan_descriptor(plan, port, 0) ? plan_descriptor(plan, port, 0)
                                          : plan_descriptor(plan, gradient, 0);
}

struct operands_desc {
    const_dnnl_memory_desc_t src, wei, bias, dst;
};

static struct operands_desc descriptors_of(const struct plan *plan) {
    const_dnnl_memory_desc_t intermediate = plan_descriptor(plan, PORT_INTERMEDIATE, 0);
    return (struct operands_desc){
        either(plan, PORT_SRC, PORT_DIFF_SRC), either(plan, PORT_WEI, PORT_DIFF_WEI),
        either(plan, PORT_BIAS, PORT_DIFF_BIAS),
        intermediate ? intermediate : either(plan, PORT_DST, PORT_DIFF_DST)};
}

// Deconvolution's calls have the same parameters as convolution's.
static dnnl_status_t describe_conv(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t algorithms[2][3] = {
        {dnnl_convolution_direct, dnnl_convolution_winograd, dnnl_convolution_auto},
        {dnnl_deconvolution_direct, dnnl_deconvolution_winograd, dnnl_deconvolution_direct},
    };
    const struct api *api = &plan->device->api;
    const struct problem *problem = plan->problem;
    const bool transposed = problem->op->window_kind == WINDOW_TRANSPOSED;
    const dnnl_alg_kind_t algorithm = algorithms[transposed][conv_params(problem)->algorithm];
    const struct geometry at = geometry_of(&problem->window, problem->op->window_kind);
    const struct operands_desc of = descriptors_of(plan);
    dnnl_engine_t engine = plan->device->engine;
    if (problem_is_forward(problem))
        return (transposed ? api->deconvolution_forward_primitive_desc_create
                           : api->convolution_forward_primitive_desc_create)(
            &plan->primitive_desc, engine, forward_kind(problem), algorithm, of.src, of.wei,
            of.bias, of.dst, at.strides, at.dilations, at.start_padding, at.end_padding,
            attributes);
    if (problem->direction == BWD_D)
        return (transposed ? api->deconvolution_backward_data_primitive_desc_create
                           : api->convolution_backward_data_primitive_desc_create)(
            &plan->primitive_desc, engine, algorithm, of.src, of.wei, of.dst, at.strides,
            at.dilations, at.start_padding, at.end_padding, NULL, attributes);
    return (transposed ? api->deconvolution_backward_weights_primitive_desc_create
                       : api->convolution_backward_weights_primitive_desc_create)(
        &plan->primitive_desc, engine, algorithm, of.src, of.wei, of.bias, of.dst, at.strides,
        at.dilations, at.start_padding, at.end_padding, NULL, attributes);
}

static dnnl_status_t describe_ip(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct api *api = &plan->device->api;
    const struct operands_desc of = descriptors_of(plan);
    dnnl_engine_t engine = plan->device->engine;
    if (problem_is_forward(plan->problem))
        return api->inner_product_forward_primitive_desc_create(
            &plan->primitive_desc, engine, forward_kind(plan->problem), of.src, of.wei, of.bias,
            of.dst, attributes);
    if (plan->problem->direction == BWD_D)
        return api->inner_product_backward_data_primitive_desc_create(
            &plan->primitive_desc, engine, of.src, of.wei, of.dst, NULL, attributes);
    return api->inner_product_backward_weights_primitive_desc_create(
        &plan->primitive_desc, engine, of.src, of.wei, of.bias, of.dst, NULL, attributes);
}

static dnnl_status_t describe_pool(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t algorithms[] = {dnnl_pooling_max, dnnl_pooling_avg_exclude_padding,
                                                 dnnl_pooling_avg_include_padding};
    const struct api *api = &plan->device->api;
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const struct geometry at = geometry_of(&problem->window, WINDOW_POOLING);
    const struct operands_desc of = descriptors_of(plan);
    const dnnl_status_t status = api->pooling_forward_primitive_desc_create(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine, forward_kind(problem),
        algorithms[pool_params(problem)->algorithm], of.src, of.dst, at.strides, at.kernel,
        at.dilations, at.start_padding, at.end_padding, forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return api->pooling_backward_primitive_desc_create(
        &plan->primitive_desc, plan->device->engine, algorithms[pool_params(problem)->algorithm],
        of.src, of.dst, at.strides, at.kernel, at.dilations, at.start_padding, at.end_padding,
        plan->hint, attributes);
}

static dnnl_status_t describe_eltwise(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct api *api = &plan->device->api;
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const dnnl_alg_kind_t algorithm = attributes_algorithm(eltwise_params(problem)->algorithm);
    const_dnnl_memory_desc_t data = either(plan, PORT_SRC, PORT_DST);
    const dnnl_status_t status = api->eltwise_forward_primitive_desc_create(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine, forward_kind(problem),
        algorithm, data, forward ? plan_descriptor(plan, PORT_DST, 0) : data,
        eltwise_params(problem)->alpha, eltwise_params(problem)->beta, forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return api->eltwise_backward_primitive_desc_create(
        &plan->primitive_desc, plan->device->engine, algorithm,
        plan_descriptor(plan, PORT_DIFF_SRC, 0), plan_descriptor(plan, PORT_DIFF_DST, 0), data,
        eltwise_params(problem)->alpha, eltwise_params(problem)->beta, plan->hint, attributes);
}

static dnnl_status_t describe_binary(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct api *api = &plan->device->api;
    const dnnl_alg_kind_t algorithm = attributes_algorithm(binary_params(plan->problem)->algorithm);
    const struct operands_desc of = descriptors_of(plan);
    const_dnnl_memory_desc_t second = plan_descriptor(plan, PORT_SRC1, 0);
    if (binary_params(plan->problem)->algorithm != ALG_SELECT)
        return api->binary_primitive_desc_create(&plan->primitive_desc, plan->device->engine,
                                                 algorithm, of.src, second, of.dst, attributes);
    if (!api->binary_primitive_desc_create_v2)
        return dnnl_unimplemented;
    return api->binary_primitive_desc_create_v2(
        &plan->primitive_desc, plan->device->engine, algorithm, of.src, second,
        plan_descriptor(plan, PORT_SRC2, 0), of.dst, attributes);
}

static dnnl_status_t describe_reorder(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct operands_desc of = descriptors_of(plan);
    dnnl_engine_t engine = plan->device->engine;
    return plan->device->api.reorder_primitive_desc_create(&plan->primitive_desc, of.src, engine,
                                                           of.dst, engine, attributes);
}

static dnnl_status_t describe_matmul(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    return plan->device->api.matmul_primitive_desc_create(
        &plan->primitive_desc, plan->device->engine, plan_descriptor(plan, PORT_SRC, 0),
        plan_descriptor(plan, PORT_WEI, 0), plan_descriptor(plan, PORT_BIAS, 0),
        plan_descriptor(plan, PORT_DST, 0), attributes);
}

static const struct {
    const char *op;
    dnnl_status_t (*describe)(struct plan *plan, const_dnnl_primitive_attr_t attributes);
} primitives[] = {
    {"conv", describe_conv},       {"deconv", describe_conv},     {"ip", describe_ip},
    {"pool", describe_pool},       {"eltwise", describe_eltwise}, {"binary", describe_binary},
    {"reorder", describe_reorder}, {"matmul", describe_matmul},
};

bool primitives_describe(struct plan *plan, const_dnnl_primitive_attr_t attributes,
                         struct outcome *outcome) {
    const char *op = plan->problem->op->name;
    const int index = names_find(NAMES_IN(primitives, op), op);
    if (index < 0)
        return outcome_skip(outcome, SKIP_OWN_LIMIT, "the oneDNN back end has no %s", op);
    return device_succeeded(plan->device, primitives[index].describe(plan, attributes),
                            "find a kernel", outcome);
}
