#include "backend/onednn/primitives.h"

#include <string.h>

#include "problem/driver.h"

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

static dnnl_status_t describe_conv(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t algorithms[] = {dnnl_convolution_direct, dnnl_convolution_winograd,
                                                 dnnl_convolution_auto};
    const struct problem *problem = plan->problem;
    const struct geometry geometry = geometry_of(&problem->window, WINDOW_CONVOLUTION);
    return plan->device->api.convolution_forward_primitive_desc_create(
        &plan->primitive_desc, plan->device->engine, forward_kind(problem),
        algorithms[problem->convolution_algorithm], plan_descriptor(plan, ROLE_SRC, 0),
        plan_descriptor(plan, ROLE_WEI, 0), plan_descriptor(plan, ROLE_BIAS, 0),
        plan_descriptor(plan, ROLE_DST, 0), geometry.strides, geometry.dilations,
        geometry.start_padding, geometry.end_padding, attributes);
}

static dnnl_status_t describe_matmul(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    return plan->device->api.matmul_primitive_desc_create(
        &plan->primitive_desc, plan->device->engine, plan_descriptor(plan, ROLE_SRC, 0),
        plan_descriptor(plan, ROLE_WEI, 0), plan_descriptor(plan, ROLE_BIAS, 0),
        plan_descriptor(plan, ROLE_DST, 0), attributes);
}

static const struct {
    const char *op;
    dnnl_status_t (*describe)(struct plan *plan, const_dnnl_primitive_attr_t attributes);
} primitives[] = {
    {"conv", describe_conv},
    {"matmul", describe_matmul},
};

bool primitives_describe(struct plan *plan, const_dnnl_primitive_attr_t attributes,
                         struct outcome *outcome) {
    const char *op = plan->problem->driver->name;
    const int index = names_find(NAMES_IN(primitives, op), op);
    if (index < 0)
        return outcome_skip(outcome, SKIP_UNBUILT, "the oneDNN back end has no %s", op);
    return device_succeeded(plan->device, primitives[index].describe(plan, attributes),
                            "find a kernel", outcome);
}
