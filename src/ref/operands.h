// The data that a reference reads: one tensor for each argument of a problem.
#pragma once

#include "problem/signature.h"
#include "tensor/tensor.h"

struct operands {
    const struct problem *problem;
    const struct signature *signature;
    const struct tensor *tensors; // in the signature's order
    bool structured;     // not known to be random, so rounding errors may all have one sign
    int truncated_block; // the kernel rounds its sums toward zero after so many products; 0: never
    bool sums_in_bf16;   // an average pooling's accumulator is no wider than that
    bool has_edges;      // the data is that of the edges pass
    bool adds_zero;      // see struct arithmetic
    bool has_single_terms; // in each sum of products at most one is not zero, and that is exact
    bool has_results;      // the outputs' tensors hold what the kernel wrote
    int mistake;           // that the reference is to make, among the op's `mistakes`; 0 for none
    bool is_guess; // of a diagnosis, so the op may give up once the kernel's results refute it
    bool halves_weights; // a reorder to weights with compensation halves them
    bool lacks_mask;     // the tensor of dropout's mask does not belong to that of dst
    int parts;           // if not 0, products have random signs, and one in so many is not zero
};

// The tensor of an argument that the problem is known to have.
static inline const struct tensor *operands_require(const struct operands *operands,
                                                    const char *port) {
    const int place = signature_find(operands->signature, port, 0);
    if (place < 0)
        error_internal("the reference reads %s, which the case lacks", port);
    return &operands->tensors[place];
}

// The tensor of an argument, or NULL if the problem has none.
static inline const struct tensor *operands_get(const struct operands *operands, const char *port,
                                                int index) {
    const int place = signature_find(operands->signature, port, index);
    return place < 0 ? NULL : &operands->tensors[place];
}
