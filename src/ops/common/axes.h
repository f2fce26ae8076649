// The axes of an op's tensors: their names in messages, and broadcasting.
#pragma once

#include "problem/signature.h"

// Names the axes of a tensor of images: minibatch, channels, and up to three in space.
void op_name_image_axes(const struct argument *output, const char *names[MAX_RANK]);

// Names them by their places, for a tensor whose axes have no fixed meaning.
void op_name_axes_by_place(const struct argument *output, const char *names[MAX_RANK]);

// Broadcasts the first `count` axes of `dst`, which starts as src's shape, against another input's.
// An error calls an axis a `kind`, and that input `name`.
bool op_broadcast(struct shape *dst, const struct shape *other, int64_t count, const char *kind,
                  const char *name, struct error *error);

// Checks the value of --axis.
bool op_has_axis(const struct shape *shape, int axis, struct error *error);

// For `simplify`: takes an axis out of a shape.
void op_drop_axis(struct shape *shape, int axis);
