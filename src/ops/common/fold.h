// A tensor folded onto a smaller one, which has 1 along some axes: a reduction's src onto its dst,
// or the gradients of a prelu's outputs onto its weights.
#pragma once

#include "problem/declaration.h"
#include "problem/signature.h"
#include "problem/syntax.h"
#include "tensor/rows.h"

// Neighbouring axes that behave alike are merged.
struct fold {
    int64_t outputs, terms; // of each output
    int rank;
    int64_t sizes[MAX_RANK], strides[MAX_RANK];
    bool is_folded[MAX_RANK];
};

// For a problem whose descriptor is the large shape and then the small one.
struct fold fold_of(const struct problem *problem);

// An element of the large tensor: the output that it goes into, and its place among the terms.
struct fold_position {
    int64_t output, place;
};
struct fold_position fold_locate(const struct fold *fold, int64_t index);

// Reads the terms of one output.
void fold_load(const struct fold *fold, const struct tensor *tensor, int64_t output, double *terms);

// The same for `count` of its terms, from `first` on.
void fold_load_part(const struct fold *fold, const struct tensor *tensor, int64_t output,
                    int64_t first, int64_t count, double *terms);

// Copies the terms that are not zero, and returns how many those are. `kept` needs room for all
// terms, and may be `terms`.
int64_t fold_drop_zeros(const double *terms, int64_t count, double *kept);

// Reads those of a block of neighbouring outputs, each as a row.
void fold_load_block(const struct fold *fold, const struct tensor *tensor, struct row_block block,
                     double *terms);

// The memory that a reference takes to hold the terms of one output on each thread.
double fold_scratch_bytes(const struct fold *fold);

// The sum of some terms, and the error that an f32 kernel may have in it. It reorders them.
// `is_structured` is as for row_sum_error.
double fold_sum(double *terms, int64_t count, bool is_structured, struct accumulator accumulator,
                double *error);

// The descriptor LARGE:SMALL. A small shape with fewer dimensions is completed with ones.
extern const struct syntax fold_syntax;

// Checks the two shapes against each other. `small` names the second tensor.
bool fold_check(const struct problem *problem, const char *small, struct error *error);

// An op's `simplify`: takes an axis out of both shapes.
bool fold_drop_axis(struct problem *problem, int axis);
