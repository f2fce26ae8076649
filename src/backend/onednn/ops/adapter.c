#include "backend/onednn/ops/adapter.h"

#include "problem/op.h"

// The descriptor of a tensor, or of its gradient where the problem has that instead.
static const_dnnl_memory_desc_t either(const struct plan *plan, const char *port,
                                       const char *gradient) {
    return plan_descriptor(plan, port, 0) ? plan_descriptor(plan, port, 0)
                                          : plan_descriptor(plan, gradient, 0);
}

struct usual_descriptors adapter_descriptors(const struct plan *plan) {
    const_dnnl_memory_desc_t intermediate = plan_descriptor(plan, PORT_INTERMEDIATE, 0);
    return (struct usual_descriptors){
        either(plan, PORT_SRC, PORT_DIFF_SRC), either(plan, PORT_WEI, PORT_DIFF_WEI),
        either(plan, PORT_BIAS, PORT_DIFF_BIAS),
        intermediate ? intermediate : either(plan, PORT_DST, PORT_DIFF_DST)};
}

dnnl_status_t adapter_run_once(const struct device *device,
                               const_dnnl_primitive_desc_t primitive_desc, int count,
                               const dnnl_exec_arg_t *arguments) {
    dnnl_primitive_t primitive = NULL;
    dnnl_status_t status = device->api.primitive_create(&primitive, primitive_desc);
    if (status == dnnl_success) {
        status = device->api.primitive_execute(primitive, device->stream, count, arguments);
        if (status == dnnl_success)
            status = device->api.stream_wait(device->stream);
        device->api.primitive_destroy(primitive);
    }
    return status;
}

struct geometry adapter_geometry(const struct problem *problem) {
    const struct window *window = &problem->window;
    struct geometry geometry = {0};
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[SPATIAL_AXES - window->rank + i];
        geometry.kernel[i] = axis->kernel;
        geometry.strides[i] = axis->stride;
        geometry.dilations[i] = axis->dilation;
        geometry.start_padding[i] = axis->padding;
        geometry.end_padding[i] = window_end_padding(axis, problem->op->window_kind);
    }
    return geometry;
}
