#include "ops/common/descriptions.h"

#include "problem/op.h"

void describe_images(UNUSED const struct problem *problem, UNUSED const struct signature *signature,
                     struct description *description) {
    description_set_usual_rank(description, 4);
}

void describe_window(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    const struct window *window = &problem->window;
    const int rank = (int)window->rank;
    double kernel[SPATIAL_AXES];
    double stride[SPATIAL_AXES];
    double dilation[SPATIAL_AXES];
    double padding[SPATIAL_AXES];
    bool is_dilated = false;
    for (int i = 0; i < rank; i++) {
        const struct window_axis *axis = &window->axes[SPATIAL_AXES - rank + i];
        kernel[i] = (double)axis->kernel;
        stride[i] = (double)axis->stride;
        dilation[i] = (double)(axis->dilation + 1);
        padding[i] = (double)axis->padding;
        is_dilated = is_dilated || axis->dilation;
    }
    describe_images(problem, signature, description);
    description_add_numbers(description, "kernel", kernel, rank);
    description_add_numbers(description, "stride", stride, rank);
    description_add_numbers(description, "dilation", dilation, rank);
    description_add_numbers(description, "padding", padding, rank);
    description_add_feature(description, "dilation", is_dilated);
    if (problem->op->window_kind != WINDOW_POOLING) {
        description_add_number(description, "groups", window->groups ? (double)window->groups : 1);
        description_add_feature(description, "groups", window->groups > 0);
    }
}

void describe_matrices(UNUSED const struct problem *problem,
                       UNUSED const struct signature *signature, struct description *description) {
    description_set_usual_rank(description, 2);
}
