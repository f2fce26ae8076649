// The weights of resampling along one axis, and how far those of an f32 kernel may be off.
#pragma once

#include "ops/resampling/resampling.h"

// Position o of dst lies at (o * step + start) / divisor in src, where elements lie at whole
// numbers.
struct resampling_axis {
    int64_t input, output;
    double step, start, divisor;
    bool is_dyadic; // the sizes differ by a power of two, so that f32 holds every position
    bool is_linear, is_forward;
    int mistake;
};

// `mistake` is an enum resampling_mistake, or 0.
struct resampling_axis resampling_axis_of(const struct problem *problem, int index, int mistake);

// A kernel's weight lies within `doubt` of this one.
struct weight {
    double value, doubt;
};

// The weight of an element of the input at a place of the output. For a gradient, the input is that
// of dst.
struct weight resampling_weight(const struct resampling_axis *axis, int64_t place, int64_t from);

// Whether a position of dst lies so near this element of src that f32 may put it on either side.
bool resampling_may_fall_on(const struct resampling_axis *axis, int64_t element);

// The elements of the input that may have a weight at a place of the output.
struct resampling_span {
    int64_t first, last;
};
struct resampling_span resampling_span(const struct resampling_axis *axis, int64_t place);
