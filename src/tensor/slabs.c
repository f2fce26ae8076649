#include "tensor/slabs.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "tensor/pack.h"

enum {
    LEAST_BYTES = 256 << 10,
    LEAST_PIECE = 128, // of the buffer, in elements, where that runs along the first axis
    LEAST_PLANES = 16  // so that a reader of several planes side by side needs at most two slabs
};

static int64_t count_slice(const struct layout *layout) {
    return shape_count_between(&layout->shape, 1, layout->shape.rank);
}

// Along the first axis, in whole blocks.
static int64_t thickness_of(const struct layout *layout) {
    int64_t block = 1;
    for (int i = 0; i < layout->block_count; i++)
        block *= layout->block_axes[i] == 0 ? layout->block_sizes[i] : 1;
    const int64_t for_bytes =
        number_divide_up(LEAST_BYTES, count_slice(layout) * dtype_size(layout->dtype));
    const int64_t for_pieces = layout->strides[0] < LEAST_PIECE ? LEAST_PIECE : 1;
    const int64_t for_planes = number_divide_up(LEAST_PLANES, layout->shape.dims[1]);
    return number_round_up(number_max(for_bytes, number_max(for_pieces, for_planes)), block);
}

bool slabs_save_memory(const struct layout *layout, int readers) {
    return layout->shape.rank > 1 && shape_count(&layout->shape) > 0 &&
           dtype_info(layout->dtype)->bits >= 8 &&
           thickness_of(layout) * readers * SLAB_SLOTS <= layout->shape.dims[0];
}

static void extract(const struct slabs *slabs, int64_t index, struct slab *slab) {
    struct layout part = *slabs->layout;
    const int64_t slice = count_slice(&part);
    const int64_t thickness = thickness_of(&part);
    const int64_t first = index / slice / thickness * thickness;
    const int size = dtype_size(part.dtype);
    if (!slab->data)
        slab->data = memory_resize(NULL, (size_t)(thickness * slice), (size_t)size);
    part.shape.dims[0] = number_min(thickness, part.shape.dims[0] - first);
    slab->start = first * slice;
    slab->end = slab->start + part.shape.dims[0] * slice;
    pack_extract((const char *)slabs->buffer + layout_axis_offset(slabs->layout, 0, first) * size,
                 &part, &(struct tensor){part.dtype, part.shape, slab->data});
}

static bool holds(const struct slab *slab, int64_t index) {
    return index >= slab->start && index < slab->end;
}

static const struct slab *find(struct slabs *slabs, int64_t index) {
    struct slab *slots = slabs->slots;
    if (holds(&slots[0], index))
        return &slots[0];
    slabs->has_gone_back = slabs->has_gone_back || index < slots[0].start;
    if (slabs->has_gone_back) {
        const struct slab latest = slots[0];
        slots[0] = slots[1];
        slots[1] = latest;
    }
    if (!holds(&slots[0], index))
        extract(slabs, index, &slots[0]);
    return &slots[0];
}

const void *slabs_read(struct slabs *slabs, int64_t start, int64_t count, void *room) {
    const int size = dtype_size(slabs->layout->dtype);
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const struct slab *slab = find(slabs, start + done);
        const char *first = slab->data + (start + done - slab->start) * size;
        length = number_min(count - done, slab->end - start - done);
        if (length == count)
            return first;
        memcpy((char *)room + done * size, first, (size_t)(length * size));
    }
    return room;
}

void slabs_free(struct slabs *slabs) {
    for (int i = 0; i < SLAB_SLOTS; i++)
        free(slabs->slots[i].data);
}
