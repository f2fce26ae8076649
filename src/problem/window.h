// Descriptors such as mb2ic16ih14oc32kh3ph1: channels, and a window that slides over space.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "tensor/shape.h"

enum { SPATIAL_AXES = 3 }; // depth, height, width

struct window_axis {
    int64_t input, output, kernel, stride;
    int64_t dilation; // the gap between taps: 0 is dense
    int64_t padding;  // before the first element; that after the last follows from the rest
};

struct window {
    int64_t groups; // 0 where the weights have no group dimension
    int64_t minibatch, input_channels, output_channels;
    int64_t rank; // how many of the last axes are real; the others have size 1
    struct window_axis axes[SPATIAL_AXES];
};

enum window_kind {
    WINDOW_CONVOLUTION,
    WINDOW_TRANSPOSED, // the window slides over the output
    WINDOW_POOLING,    // no groups and no output channels
    WINDOW_WHOLE,      // the window is the whole input, which may have no axes
};

// Fills in what the descriptor leaves out, as benchdnn does. The text has no name.
bool window_parse(const char *text, enum window_kind kind, struct window *window,
                  struct error *error);
void window_print(struct text *text, enum window_kind kind, const struct window *window);

// Checks the rules that tie the sizes together.
bool window_check(const struct window *window, enum window_kind kind, struct error *error);

// How many elements a window spans, from its first tap to its last.
int64_t window_reach(const struct window_axis *axis);

// The padding after the last element. It is negative where the last elements go unused.
int64_t window_end_padding(const struct window_axis *axis, enum window_kind kind);

// How many taps one window has, over all axes.
double window_taps(const struct window *window);

// How many pairs of a window position and a tap lie inside the tensor, over all axes.
double window_taps_inside(const struct window *window, enum window_kind kind);

struct shape window_input_shape(const struct window *window);
struct shape window_output_shape(const struct window *window);
struct shape window_weights_shape(const struct window *window);

// The window as sizes that can each be cut down to 1 on their own. Returns how many there are.
int window_get_sizes(const struct window *window, enum window_kind kind, int64_t *sizes);
void window_set_sizes(struct window *window, enum window_kind kind, const int64_t *sizes);
