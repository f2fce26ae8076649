// Forward pooling: cuDNN's where it has oneDNN's meaning, and then a kernel of ours that takes all.
#include <stdlib.h>

#include "backend/cuda/descriptors.h"
#include "backend/cuda/folding.h"
#include "backend/cuda/geometry.h"
#include "base/memory.h"
#include "base/number.h"
#include "ops/pool/pool.h"

struct pooling {
    bool is_ours;
    cudnnPoolingDescriptor_t window;
    cudnnTensorDescriptor_t tensors[2];
    struct window_job job;
};

static bool is_dense(const struct array *array, int last_axis) {
    const struct order order = array_with_last(array->shape.rank, last_axis);
    const struct array dense = array_dense(array->slot, array->dtype, &array->shape, &order);
    return array_lies_like(array, &dense) && array_span(array) <= INT32_MAX;
}

// cuDNN has one padding for both ends, no dilation, a limit on images, and its own rounding of
// integer averages.
static bool suits_cudnn(const struct plan *plan, int last_axis) {
    const struct problem *problem = plan->problem;
    const struct array *src = plan_main(plan, PORT_SRC);
    const struct array *dst = plan_main(plan, PORT_DST);
    bool suits = !problem->post_ops.count && problem->window.minibatch <= UINT16_MAX &&
                 src->dtype == dst->dtype &&
                 (!dtype_is_integer(src->dtype) ||
                  (src->dtype == DTYPE_S8 && pool_params(problem)->algorithm == POOLING_MAX)) &&
                 is_dense(src, last_axis) && is_dense(dst, last_axis);
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        const int64_t end = window_end_padding(axis, WINDOW_POOLING);
        suits = suits && !axis->dilation && axis->padding < axis->kernel && axis->padding >= end &&
                axis->padding < end + axis->stride;
    }
    return suits;
}

static cudnnStatus_t describe_tensor(const struct array *array, int last_axis,
                                     cudnnTensorDescriptor_t *tensor) {
    struct shape shape = array->shape;
    if (shape.rank == 3)
        shape = (struct shape){4, {shape.dims[0], shape.dims[1], 1, shape.dims[2]}};
    const struct order order =
        array_with_last(shape.rank, last_axis == 1 ? 1 : (int)shape.rank - 1);
    const struct array dense = array_dense(array->slot, array->dtype, &shape, &order);
    int sizes[MAX_RANK];
    int strides[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        sizes[axis] = (int)shape.dims[axis];
        strides[axis] = (int)dense.strides[axis];
    }
    const cudnnStatus_t status = cudnnCreateTensorDescriptor(tensor);
    return status ? status
                  : cudnnSetTensorNdDescriptor(*tensor, descriptors_dtype(array->dtype),
                                               (int)shape.rank, sizes, strides);
}

static cudnnStatus_t describe(const struct plan *plan, int last_axis, struct pooling *pooling) {
    static const cudnnPoolingMode_t modes[] = {CUDNN_POOLING_MAX,
                                               CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
                                               CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING};
    const int axes = (int)number_max(plan->problem->window.rank, 2);
    int kernels[SPATIAL_AXES];
    int paddings[SPATIAL_AXES];
    int strides[SPATIAL_AXES];
    for (int i = 0; i < axes; i++) {
        const struct slide slide = geometry_slide(plan, SPATIAL_AXES - axes + i);
        kernels[i] = slide.kernel;
        paddings[i] = slide.padding;
        strides[i] = slide.stride;
    }
    cudnnStatus_t status = cudnnCreatePoolingDescriptor(&pooling->window);
    if (!status)
        status = cudnnSetPoolingNdDescriptor(pooling->window,
                                             modes[pool_params(plan->problem)->algorithm],
                                             CUDNN_PROPAGATE_NAN, axes, kernels, paddings, strides);
    for (int i = 0; i < 2 && !status; i++)
        status = describe_tensor(plan_main(plan, i ? PORT_DST : PORT_SRC), last_axis,
                                 &pooling->tensors[i]);
    return status;
}

static bool attach(struct plan *plan, struct outcome *outcome) {
    static const enum reduction reductions[] = {REDUCE_MAX, REDUCE_AVERAGE,
                                                REDUCE_AVERAGE_WITH_PADDING};
    struct window_job *job = &((struct pooling *)plan->state)->job;
    const struct array *src = plan_main(plan, PORT_SRC);
    const struct array to = geometry_output(plan, &plan->route.result);
    struct array from = geometry_output(plan, src);
    for (int i = 0; i < SPATIAL_AXES; i++) {
        job->slides[i] = geometry_slide(plan, i);
        job->slides[i].input_stride = (uint32_t)array_stride(&from, AXIS_SPACE + i);
        from.shape.dims[AXIS_SPACE + i] = 1;
    }
    struct folding folding = folding_start(plan, &to, 7U << AXIS_SPACE);
    folding_add(&folding, &from);
    folding.is_too_large |= array_span(src) > INT32_MAX;
    if (!folding_close(&folding, 1, &job->space, outcome))
        return false;
    job->from = folding_view(&folding, &from);
    job->to = folding_view(&folding, &to);
    job->reduction = reductions[pool_params(plan->problem)->algorithm];
    for (int i = 0; i < SPATIAL_AXES; i++)
        job->slides[i].axis = folding_find(&folding, AXIS_SPACE + i);
    return true;
}

static cudnnStatus_t run_cudnn(const struct plan *plan, const void *src, void *dst) {
    const struct pooling *pooling = plan->state;
    const float one = 1;
    const float zero = 0;
    return cudnnPoolingForward(plan->device->cudnn, pooling->window, &one, pooling->tensors[0], src,
                               &zero, pooling->tensors[1], dst);
}

// cuDNN says only when it runs a pooling whether it takes it, so it runs once on spare memory.
static bool try_cudnn(const struct plan *plan, cudnnStatus_t *status, struct outcome *outcome) {
    const struct device *device = plan->device;
    void *spares[2] = {NULL, NULL};
    bool ok = true;
    for (int i = 0; ok && i < 2; i++) {
        const struct array *array = plan_main(plan, i ? PORT_DST : PORT_SRC);
        const size_t bytes = (size_t)(array_span(array) * dtype_size(array->dtype));
        ok = gpu_succeeded(cudaMalloc(&spares[i], bytes), "hold the tensors", outcome) &&
             gpu_succeeded(cudaMemsetAsync(spares[i], 0, bytes, device->stream),
                           "clear scratch memory", outcome);
    }
    if (ok)
        *status = run_cudnn(plan, spares[0], spares[1]);
    ok = ok && gpu_wait(device, outcome);
    for (int i = 0; i < 2 && spares[i]; i++)
        cudaFree(spares[i]);
    return ok;
}

static bool next(struct plan *plan) {
    struct pooling *pooling = plan->state;
    text_copy(plan->kernel, sizeof plan->kernel, "dnnprobe:pooling");
    return !pooling->is_ours && (pooling->is_ours = true);
}

static bool start(struct plan *plan, struct outcome *outcome) {
    struct pooling *pooling = plan->state = memory_new(1, sizeof *pooling);
    const struct array *src = plan_main(plan, PORT_SRC);
    const struct array *dst = plan_main(plan, PORT_DST);
    const int64_t rank = src->shape.rank;
    const struct order channels_last = array_with_last(rank, 1);
    plan_lay_out(plan, PORT_SRC, &channels_last);
    const struct order order = array_order(src, 0, rank);
    plan_lay_out(plan, PORT_DST, &order);
    const struct array scratch = array_dense(SLOT_RESULT, DTYPE_F32, &dst->shape, &order);
    plan->route.factors[SIDE_SOURCE] = *src;
    plan->route.result = plan_has_epilogue(plan) ? plan_choose(plan, PORT_DST, &scratch) : *dst;
    if (!attach(plan, outcome))
        return false;

    const int last_axis = suits_cudnn(plan, 1) ? 1 : (int)rank - 1;
    cudnnStatus_t status = suits_cudnn(plan, last_axis) ? describe(plan, last_axis, pooling)
                                                        : CUDNN_STATUS_NOT_SUPPORTED;
    if (!status && !plan->device->model && !try_cudnn(plan, &status, outcome))
        return false;
    text_copy(plan->kernel, sizeof plan->kernel, "cudnn:pooling");
    return descriptors_is_refusal(status)
               ? next(plan)
               : gpu_cudnn_succeeded(status, "take the pooling", outcome);
}

static bool queue(struct plan *plan, struct outcome *outcome) {
    const struct pooling *pooling = plan->state;
    const struct window_job *job = &pooling->job;
    return pooling->is_ours
               ? gpu_launch(plan->device, ENTRY_WINDOW, job->space.threads, job, outcome)
               : gpu_cudnn_succeeded(run_cudnn(plan, job->from.data, job->to.data),
                                     "run the pooling", outcome);
}

static void release(struct plan *plan) {
    struct pooling *pooling = plan->state;
    for (int i = 0; i < 2 && pooling->tensors[i]; i++)
        cudnnDestroyTensorDescriptor(pooling->tensors[i]);
    if (pooling->window)
        cudnnDestroyPoolingDescriptor(pooling->window);
    free(pooling);
}

const struct core pooling_core = {start, next, attach, queue, release};
