// All values of an output as its reference has them, before they are rounded to its type.
#pragma once

#include "ref/reference.h"

// Creates `exact`, in f64. False if there is no memory.
bool exact_output(const struct reference *reference, enum reference_path path,
                  struct tensor *exact);
