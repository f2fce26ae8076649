// Changes to a descriptor that several ops suggest to `explain`.
#pragma once

#include "problem/editor.h"

// Offers the case with its input channels, its output channels or both rounded up to a multiple.
typedef void channel_rounding(struct editor *editor, int64_t multiple, bool inputs, bool outputs);

// Calls it for the multiples that kernels tend to need.
void changes_round_channels(struct editor *editor, channel_rounding *round);

// Rounded channels, no padding and no dilation.
void changes_of_window(struct editor *editor);

// Both inputs at their full size along the first so many axes.
void changes_expand_broadcast(struct editor *editor, int64_t axes);
