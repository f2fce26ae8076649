// The memory descriptors of a logged call.
#pragma once

#include "base/error.h"

enum { MOST_LOGGED_TENSORS = 1026 };

// Its strings are never NULL.
struct logged_tensor {
    const char *name, *dtype;
    const char *kind;     // "blocked" for a layout that a tag describes
    const char *tag;      // "*" if it is known only at run time
    const char *encoding; // of a sparse tensor, and else empty
    const char *strides;  // empty if it is dense
    bool was_any;         // the application left the layout to the library
    bool may_be_any;      // the format is from before that was marked
    bool has_offset;
    bool has_extras;     // compensation, or anything else that lies in the buffer with the values
    int signed_mask;     // of the compensation for an s8 src; 0 for none
    int zero_point_mask; // of that for src's zero point
    int mask;            // of a matmul's bias; -1 if it is not logged
};

struct logged_tensors {
    int count; // of those that exist, up to the limit
    struct logged_tensor at[MOST_LOGGED_TENSORS];
};

// Cuts `text` up in place.
bool tensors_parse(char *text, struct logged_tensors *tensors, struct error *error);

// The tensor with this name, or with "diff_" before it, after `skipped` others like it. NULL if
// there is none.
const struct logged_tensor *tensors_find(const struct logged_tensors *tensors, const char *name,
                                         int skipped);
