// Makes the page next to each buffer unreadable while a kernel runs, and notes who touches one.
// A touched page opens and the kernel goes on, so that its results can still be judged.
#pragma once

#include "tensor/buffer.h"

struct fence_touch {
    int buffer;     // its place in the list, or -1 if no fence was touched
    int64_t offset; // from the start of its contents
};

// Fences each buffer of the list that is placed against a page. The list must stay until
// fence_lower, and a process has one at a time.
void fence_raise(const struct buffer *const *buffers, int count);

// Opens all fences, and gives the first touch.
struct fence_touch fence_lower(void);
