// How far a kernel's first output is from the exact, unrounded one. This is no part of the verdict.
#pragma once

#include "check/checker.h"

// Against the reference on the kernel's own inputs, once the output has passed on the main data. Of
// test data only a sample is taken. The elements lie in `output` as `layout` has them, unless that
// is NULL.
void accuracy_of_inputs(const struct checker *checker, const struct tensor *output,
                        const struct layout *layout);

// For a case with a --precision that has passed: executes it once more, on inputs that are made of
// f32 originals, and replaces those figures by the ones against the originals' result.
void accuracy_of_originals(struct checker *checker);
