// Where each element of a tensor lies in a kernel's buffer: strides and inner blocks.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tensor/dtype.h"
#include "tensor/shape.h"
#include "tensor/tag.h"

struct layout {
    enum dtype dtype;
    struct shape shape;
    struct shape padded;       // the shape rounded up to whole blocks
    int64_t strides[MAX_RANK]; // in elements, from one outer block to the next
    int block_count;
    int64_t block_sizes[MAX_RANK]; // outermost first
    int64_t block_axes[MAX_RANK];
    size_t bytes;   // of the whole buffer
    bool is_opaque; // holds more than the elements, so only the back end can fill it
};

// Row-major, with no gaps.
struct layout layout_dense(enum dtype dtype, const struct shape *shape);

// The same in the order of a resolved tag without blocks.
struct layout layout_plain(enum dtype dtype, const struct shape *shape, const struct tag *order);

// The tag that has the layout's order and blocks.
struct tag layout_tag(const struct layout *layout);

// Whether both put the same elements in the same places.
bool layout_equal(const struct layout *a, const struct layout *b);

// Whether a buffer has the very bytes of dnnprobe's own copy of the tensor.
bool layout_is_own(const struct layout *layout);

// How many elements into the buffer `index` along `axis` moves. Offsets of axes add up.
int64_t layout_axis_offset(const struct layout *layout, int64_t axis, int64_t index);

// The offset of the element with the given row-major index.
int64_t layout_offset(const struct layout *layout, int64_t index);

// The bytes from the start of the buffer to the end of the last element or padding.
size_t layout_span(const struct layout *layout);

// Padding completes blocks, and must be zero. Gaps lie between strided elements, and are not ours.
bool layout_has_padding(const struct layout *layout);
bool layout_has_gaps(const struct layout *layout);

// Whether a stride of zero makes several elements share one place.
bool layout_repeats(const struct layout *layout);

// Checks that `strides` fit `shape`, and that only a stride of zero makes elements overlap.
bool layout_check_strides(const struct shape *shape, const struct shape *strides,
                          struct error *error);
