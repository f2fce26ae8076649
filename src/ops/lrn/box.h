// The reference of local response normalisation for a part of its tensors.
#pragma once

#include "ops/lrn/lrn.h"
#include "problem/declaration.h"
#include "tensor/tensor.h"

// src is seen as groups that share nothing, each with three axes along which a window may extend,
// and a last one along which it does not.
enum { WINDOW_AXES = 3, BOX_AXES };

struct lrn {
    const struct tensor *src;
    const struct tensor *incoming; // NULL in a forward pass
    int64_t groups, sizes[BOX_AXES];
    int first_axis;        // of those along which the window does extend
    int64_t before, after; // how far a window reaches
    int64_t block;         // a window ends at the multiples of this
    double alpha, beta, k, divisor;
    double summing; // the relative error that a term gets from the roundings of a sum, in any order
    bool is_across, is_structured;
    int mistake;
    struct accumulator accumulator;
    struct approximation functions;

    // In a backward pass, what a narrow type's workspace may do to a value: its relative and its
    // absolute error, and the largest that it holds.
    double saved_rounding, saved_quantum, saved_most;
};

// Part of a group. Its results are right only for elements whose windows, and in a backward pass
// whose neighbours' windows, it holds. Across channels it must start at the first.
struct box {
    int64_t group;
    int64_t first[BOX_AXES], sizes[BOX_AXES];
};

static inline int64_t box_count(const struct box *box) {
    return box->sizes[0] * box->sizes[1] * box->sizes[2] * box->sizes[3];
}

// A box is runs of this many elements that are neighbours in the tensor.
int64_t box_run(const struct lrn *lrn, const struct box *box);

// The index in the tensor of an element of the box.
int64_t box_index(const struct lrn *lrn, const struct box *box, int64_t place);

// `scratch` has room for so many values for each element.
enum { BOX_ARRAYS = 10 };

// The first of those arrays gets the box's dst or diff_src, and the second their errors.
void box_evaluate(const struct lrn *lrn, const struct box *box, double *scratch);
