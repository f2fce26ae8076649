// The derivatives of the element-wise functions, and how far an f32 kernel may stray from each.
#pragma once

#include "ref/function.h"

struct slope {
    double value; // not finite at a pole or outside the domain
    double error;
};

// For an algorithm that ends in _DST, `x` is the function's result, not its input.
struct slope derivative_at(const struct function *function, double x);

// Its fast path, for `count` inputs. The error of that is taken off the slopes' errors.
void derivative_run(const struct function *function, int64_t count, const double *x, double *values,
                    double *errors);
