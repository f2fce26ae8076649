// The numbers of a descriptor, each under its name, as `params` has them in reports.
#pragma once

#include "problem/window.h"

// Zero-initialise it.
struct named_sizes {
    int count;
    struct named_size {
        char name[16];
        bool is_real; // as an epsilon is
        int64_t size;
        float real;
    } at[2 * MAX_RANK + 4];
};

void named_sizes_add(struct named_sizes *sizes, const char *name, int64_t size);
void named_sizes_add_real(struct named_sizes *sizes, const char *name, float real);

// Adds the dimensions as `stem` and 0, 1 and so on.
void named_sizes_add_shape(struct named_sizes *sizes, const char *stem, const struct shape *shape);

// Adds a size for each of the window's axes and each of the letters, which are among "iokspd" as
// in descriptors: "io" gives ih, iw, oh and ow.
void named_sizes_add_axes(struct named_sizes *sizes, const struct window *window,
                          const char *letters);
