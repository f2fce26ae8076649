// Fits arrays of any rank to the six axes of a kernel's space, by merging neighbouring axes along
// which all of them run on evenly.
#pragma once

#include "backend/cuda/plan.h"

// Start it with folding_start, add every array, close it, and then take the views.
struct folding {
    const struct plan *plan;
    struct shape shape;
    struct order order; // without the axes of size 1
    unsigned apart;     // bit i: order.axes[i] does not merge with the axis inside it
    unsigned pinned;    // by axis: those that a kernel must see as they are
    bool is_too_large;  // for offsets of 31 bits
    int rank;
    int axes[MAX_RANK + 1]; // for each axis of the space, the innermost that it holds, or -1
    int64_t sizes[MAX_RANK + 1];
    int row_axis; // of the space, which is cut in ROWS parts for a wide map; else -1
};

// Threads follow the order in which `leader` lies in memory, and have its shape.
struct folding folding_start(const struct plan *plan, const struct array *leader, unsigned pinned);
void folding_add(struct folding *folding, const struct array *array);

// Each thread gets `lanes` neighbours, and if those are several, ROWS of them where an axis divides
// evenly. The case is skipped if our kernels cannot hold it.
bool folding_close(struct folding *folding, int64_t lanes, struct space *space,
                   struct outcome *outcome);

// An empty view for NULL. Before there is memory, every view is without data.
struct view folding_view(const struct folding *folding, const struct array *array);

// The axis of the space that a pinned axis became, or -1 if it has size 1.
int folding_find(const struct folding *folding, int axis);
