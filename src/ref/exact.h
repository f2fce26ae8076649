// All values of an output as its reference has them, before they are rounded to its type.
#pragma once

#include "ref/reference.h"

// One output, from the core's result. It is NaN if that has no bound, since any value is then
// right.
double exact_value(const struct epilogue *epilogue, int64_t index, double core, double error);

// Creates `exact`, in f64. False if there is no memory.
bool exact_output(const struct reference *reference, enum reference_path path,
                  struct tensor *exact);
