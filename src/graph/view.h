// A dense, row-major tensor seen in another shape: reshaped, permuted or broadcast.
#pragma once

#include "tensor/shape.h"

struct view {
    struct shape shape;
    int64_t strides[MAX_RANK]; // in the tensor's elements; 0 along an axis that is broadcast
};

// The tensor itself, or any reshaping of it.
struct view view_dense(const struct shape *shape);

// An order lists, for each new axis, the old one.
struct view view_permuted(struct view view, const struct shape *order);
struct view view_swapped(struct view view, int64_t axis, int64_t other);

// With the axis `from` taken out, and put in again so that it becomes the axis `to`.
struct view view_moved(struct view view, int64_t from, int64_t to);

// With one axis as two, of which the first has the size `outer`. That must divide the axis.
struct view view_split(struct view view, int64_t axis, int64_t outer);

// With axes of size 1 before its own, up to the rank.
struct view view_widened(struct view view, int64_t rank);

// Widens it, and repeats it along its axes of size 1. False if that does not give the shape.
bool view_broadcast(struct view *view, const struct shape *shape);

// Gives it a shape that differs only in axes of size 1. False if the shape differs in more.
bool view_align(struct view *view, const struct shape *shape);

// Whether each element has the same index in the view as in the tensor.
bool view_is_dense(const struct view *view);

// The tensor's index of the element that has this row-major index in the view.
int64_t view_source(const struct view *view, int64_t index);
