// The least work that any right kernel does for a problem. A case's roof follows from it.
#pragma once

#include "problem/signature.h"

struct work {
    double operations;       // multiplications and additions
    unsigned product_types;  // a bit for each enum dtype in which those may be done
    enum fpmath_mode fpmath; // to which factors in f32 may be rounded
    double *used;            // for each argument, the share of its elements that must be touched
    bool is_unknown;         // a kernel may leave out more than can be counted
};

// Counts the op's operations and all of each tensor, and lets the op take away what a kernel may
// leave out. Release the work with work_free.
void work_count(const struct problem *problem, const struct signature *signature,
                struct work *work);
void work_free(struct work *work);

// The rest is for an op's `trim_work`.

// Notes that elements of these two types are multiplied.
void work_multiply(struct work *work, enum dtype first, enum dtype second);

// Only this share of the port's tensor is needed, if it is an input.
void work_read_share(struct work *work, const struct signature *signature, const char *port,
                     double share);
