#include "backend/cuda/folding.h"

#include "base/number.h"

struct folding folding_start(const struct plan *plan, const struct array *leader, unsigned pinned) {
    struct folding folding = {plan, leader->shape, .pinned = pinned};
    const struct order all = array_order(leader, 0, leader->shape.rank);
    for (int i = 0; i < all.count; i++) {
        if (leader->shape.dims[all.axes[i]] > 1)
            folding.order.axes[folding.order.count++] = all.axes[i];
    }
    folding_add(&folding, leader);
    return folding;
}

void folding_add(struct folding *folding, const struct array *array) {
    if (!array)
        return;
    folding->is_too_large |= array_span(array) > INT32_MAX;
    for (int i = 0; i + 1 < folding->order.count; i++) {
        const int outer = folding->order.axes[i];
        const int inner = folding->order.axes[i + 1];
        if ((folding->pinned >> outer | folding->pinned >> inner) & 1 ||
            array_stride(array, outer) != array_stride(array, inner) * folding->shape.dims[inner])
            folding->apart |= 1U << i;
    }
}

static void merge_axes(struct folding *folding, int64_t lanes) {
    const struct order *order = &folding->order;
    // Lanes cannot run along a pinned axis, whose places a table may share.
    if (!order->count || (lanes > 1 && folding->pinned >> order->axes[order->count - 1] & 1)) {
        folding->axes[0] = -1;
        folding->sizes[folding->rank++] = 1;
    }
    for (int i = order->count - 1; i >= 0; i--) {
        if (i == order->count - 1 || folding->apart >> i & 1) {
            folding->axes[folding->rank] = order->axes[i];
            folding->sizes[folding->rank++] = 1;
        }
        folding->sizes[folding->rank - 1] *= folding->shape.dims[order->axes[i]];
    }
}

// The outermost axis whose places, in whole threads, can be dealt out in ROWS parts.
static void choose_row_axis(struct folding *folding, int64_t lanes) {
    folding->row_axis = -1;
    for (int i = 0; lanes > 1 && i < folding->rank; i++) {
        if (folding->sizes[i] % (ROWS * (i ? 1 : lanes)) == 0 &&
            !(folding->pinned >> folding->axes[i] & 1))
            folding->row_axis = i;
    }
    if (folding->row_axis >= 0)
        folding->sizes[folding->row_axis] /= ROWS;
}

bool folding_close(struct folding *folding, int64_t lanes, struct space *space,
                   struct outcome *outcome) {
    merge_axes(folding, lanes);
    choose_row_axis(folding, lanes);
    if (folding->is_too_large || shape_count(&folding->shape) > INT32_MAX)
        return outcome_skip(outcome, SKIP_OWN_LIMIT,
                            "its GPU kernels take tensors of less than 2^31 elements");
    if (folding->rank > SPACE_RANK)
        return outcome_skip(outcome, SKIP_OWN_LIMIT,
                            "its GPU kernels take %d dimensions that cannot be merged, not %d",
                            SPACE_RANK, folding->rank);
    *space = (struct space){1, folding->rank};
    for (int i = 0; i < folding->rank; i++) {
        // n / size is (n * multiplier / 2^32 + n) >> shift, for any n below 2^31.
        const uint64_t size =
            (uint64_t)number_max(number_divide_up(folding->sizes[i], i ? 1 : lanes), 1);
        uint32_t shift = 0;
        while (UINT64_C(1) << shift < size)
            shift++;
        space->axes[i].size = (uint32_t)size;
        space->axes[i].multiplier = (uint32_t)((((UINT64_C(1) << shift) - size) << 32) / size + 1);
        space->axes[i].shift = shift;
        space->threads *= (uint32_t)size;
    }
    return true;
}

struct view folding_view(const struct folding *folding, const struct array *array) {
    if (!array)
        return (struct view){0};
    struct view view = {plan_address(folding->plan, array), .dtype = array->dtype};
    for (int i = 0; i < folding->rank; i++)
        view.strides[i] =
            folding->axes[i] < 0 ? 0 : (uint32_t)array_stride(array, folding->axes[i]);
    if (folding->row_axis >= 0)
        view.row_stride =
            view.strides[folding->row_axis] * (uint32_t)folding->sizes[folding->row_axis];
    view.is_aligned = view.strides[0] == 1 && array->offset % LANES == 0;
    for (int i = 1; i < folding->rank; i++)
        view.is_aligned &= view.strides[i] % LANES == 0;
    return view;
}

int folding_find(const struct folding *folding, int axis) {
    for (int i = 0; i < folding->rank; i++) {
        if (folding->axes[i] == axis)
            return i;
    }
    return -1;
}
