// Reads a buffer of any layout in row-major order, without a copy of all of it. A slab is a part
// along the first axis, which is extracted when it is first needed. A reader serves one thread.
#pragma once

#include "tensor/layout.h"

enum { SLAB_SLOTS = 2 };

// A new reader has a layout and a buffer, and zeros in its other members.
struct slabs {
    const struct layout *layout;
    const void *buffer;
    struct slab {
        int64_t start, end; // row-major indices
        char *data;
    } slots[SLAB_SLOTS]; // the latest first. The second serves only a reader that has gone back
    bool has_gone_back;
};

// Whether the slabs of so many readers are much smaller than the tensor.
bool slabs_save_memory(const struct layout *layout, int readers);

// The elements from `start` on, valid until the next call. `room` must hold `count` of them.
const void *slabs_read(struct slabs *slabs, int64_t start, int64_t count, void *room);

void slabs_free(struct slabs *slabs);
