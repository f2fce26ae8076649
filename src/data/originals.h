// The f32 case that a case with a --precision stands for, and its tensors: the values before they
// are rounded or quantised. They are the same for every precision.
#pragma once

#include "data/quantize.h"
#include "problem/arithmetic.h"
#include "problem/signature.h"

struct originals {
    struct problem problem;
    struct signature signature;
    struct tensor *tensors; // the outputs' have no values
    bool *given;            // read from the user's --data
    struct tensor exact;    // the first output in f64, once it has been needed
};

// NULL if the case has no precision, or has a tensor that cannot be made of an f32 one, such as
// integers without a scale. No tensor is allocated yet.
struct originals *originals_new(const struct problem *problem, const struct signature *signature);
void originals_free(struct originals *originals);

// These three are false if there is no memory.
bool originals_allocate(struct originals *originals);

// Sets `exact`, once the inputs are filled.
bool originals_evaluate(struct originals *originals);

// Makes the case's inputs, with their scales and zero points, and marks those in `made`. The
// weights stay within `limits`.
bool originals_convert(struct originals *originals, const struct signature *signature,
                       struct arithmetic limits, struct tensor *tensors, bool *made);

// Fills the inputs that are not given: activations and weights from a normal distribution.
void originals_generate(struct originals *originals);

// How a tensor of the case stands for its original, with the scales that are among `tensors`.
struct quantizer originals_quantizer(const struct originals *originals,
                                     const struct signature *signature, struct arithmetic limits,
                                     struct tensor *tensors, int place);
