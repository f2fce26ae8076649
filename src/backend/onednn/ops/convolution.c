#include "backend/onednn/ops/convolution.h"

#include "backend/onednn/limits/aarch64.h"
#include "ops/conv/conv.h"

// Deconvolution's calls have the same parameters as convolution's.
dnnl_status_t convolution_describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t algorithms[2][3] = {
        {dnnl_convolution_direct, dnnl_convolution_winograd, dnnl_convolution_auto},
        {dnnl_deconvolution_direct, dnnl_deconvolution_winograd, dnnl_deconvolution_direct},
    };
    const struct problem *problem = plan->problem;
    const bool transposed = problem->op->window_kind == WINDOW_TRANSPOSED;
    const dnnl_alg_kind_t algorithm = algorithms[transposed][conv_params(problem)->algorithm];
    const struct geometry at = adapter_geometry(problem);
    const struct usual_descriptors of = adapter_descriptors(plan);
    dnnl_engine_t engine = plan->device->engine;
    if (problem_is_forward(problem))
        return (transposed ? LIBRARY_CALL(plan, deconvolution_forward_primitive_desc_create)
                           : LIBRARY_CALL(plan, convolution_forward_primitive_desc_create))(
            &plan->primitive_desc, engine, adapter_forward_kind(problem), algorithm, of.src, of.wei,
            of.bias, of.dst, at.strides, at.dilations, at.start_padding, at.end_padding,
            attributes);
    if (problem->direction == BWD_D)
        return (transposed ? LIBRARY_CALL(plan, deconvolution_backward_data_primitive_desc_create)
                           : LIBRARY_CALL(plan, convolution_backward_data_primitive_desc_create))(
            &plan->primitive_desc, engine, algorithm, of.src, of.wei, of.dst, at.strides,
            at.dilations, at.start_padding, at.end_padding, NULL, attributes);
    return (transposed ? LIBRARY_CALL(plan, deconvolution_backward_weights_primitive_desc_create)
                       : LIBRARY_CALL(plan, convolution_backward_weights_primitive_desc_create))(
        &plan->primitive_desc, engine, algorithm, of.src, of.wei, of.bias, of.dst, at.strides,
        at.dilations, at.start_padding, at.end_padding, NULL, attributes);
}

bool convolution_is_direct(const struct refusal *refusal) {
    return conv_params(refusal->problem)->algorithm != CONVOLUTION_WINOGRAD ||
           UNSUPPORTED(
               refusal, "%s",
               limits_is_aarch64(refusal->device)
                   ? "on AArch64, only the Arm Compute Library has Winograd kernels, for few cases"
                   : "oneDNN 3 has no Winograd kernels for x86 CPUs");
}
