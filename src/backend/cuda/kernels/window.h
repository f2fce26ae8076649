// The kernel that reduces windows: pooling, and the sums that zero points multiply.
#pragma once

#include "backend/cuda/kernels/elements.h"

// The taps of one window that lie inside the image, along one axis.
struct taps {
    uint32_t count, offset, step;
};

KERNEL_CODE struct taps find_taps(const struct slide *slide, const uint32_t at[SPACE_RANK]) {
    uint32_t place = 0;
    UNROLLED for (int axis = 0; axis < SPACE_RANK; axis++) place =
        axis == slide->axis ? at[axis] : place;
    if (place > slide->interior.first)
        place += slide->interior.last - slide->interior.first;
    const int32_t start = (int32_t)place * slide->stride - slide->padding;
    const int32_t first = start < 0 ? (slide->spacing - 1 - start) / slide->spacing : 0;
    const int32_t room = start < slide->input ? (slide->input - 1 - start) / slide->spacing + 1 : 0;
    const int32_t end = room < slide->kernel ? room : slide->kernel;
    const struct taps taps = {
        end > first ? (uint32_t)(end - first) : 0,
        (uint32_t)(start + first * slide->spacing) * slide->input_stride +
            (uint32_t)first * slide->tap_stride,
        (uint32_t)slide->spacing * slide->input_stride + slide->tap_stride,
    };
    return taps;
}

KERNEL_CODE uint32_t integer_at(const struct view *view, uint32_t offset) {
    return view->data ? decode_integer(view->dtype, load_one(view, offset)) : 0;
}

KERNEL_CODE uint32_t sum_over_depth(const struct window_job *job, const uint32_t at[SPACE_RANK],
                                    uint32_t offset) {
    const uint32_t shift =
        (uint32_t)job->from_shift - integer_at(&job->zero_point, offset_of(&job->zero_point, at));
    const uint32_t factors = offset_of(&job->factor, at);
    uint32_t sum = 0;
    for (uint32_t i = 0; i < job->depth; i++)
        sum += (integer_at(&job->from, offset + i * job->from_depth_stride) + shift) *
               (integer_at(&job->factor, factors + i * job->factor_depth_stride) +
                (uint32_t)job->factor_shift);
    return sum;
}

KERNEL_CODE void window_thread(const struct window_job *job, uint32_t thread) {
    uint32_t at[SPACE_RANK];
    locate(&job->space, SPACE_RANK, thread, at);
    const struct slide *slides = job->slides;
    const struct taps z = find_taps(&slides[0], at);
    const struct taps y = find_taps(&slides[1], at);
    const struct taps x = find_taps(&slides[2], at);
    const uint32_t start = offset_of(&job->from, at) + z.offset + y.offset + x.offset;

    uint32_t whole = 0;
    float value = job->reduction == REDUCE_MAX ? -INFINITY : 0;
    for (uint32_t i = 0; i < z.count; i++) {
        for (uint32_t j = 0; j < y.count; j++) {
            for (uint32_t k = 0; k < x.count; k++) {
                const uint32_t offset = start + i * z.step + j * y.step + k * x.step;
                if (job->reduction == REDUCE_INTEGERS) {
                    whole += sum_over_depth(job, at, offset);
                    continue;
                }
                const float tap = decode(job->from.dtype, load_one(&job->from, offset));
                value = job->reduction == REDUCE_MAX ? fmaxf(value, tap) : value + tap;
            }
        }
    }
    if (job->reduction == REDUCE_AVERAGE)
        value /= fmaxf((float)(z.count * y.count * x.count), 1);
    if (job->reduction == REDUCE_AVERAGE_WITH_PADDING)
        value /= (float)slides[0].kernel * (float)slides[1].kernel * (float)slides[2].kernel;
    store_one(&job->to, offset_of(&job->to, at),
              job->reduction == REDUCE_INTEGERS ? whole : encode(job->to.dtype, value));
}
