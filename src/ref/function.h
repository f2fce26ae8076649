// The element-wise and binary functions in f64, and how far an f32 kernel may stray from each.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "problem/declaration.h"

// Half a unit in the last place of f32.
#define ROUNDOFF 0x1p-24

struct function {
    enum algorithm algorithm; // an element-wise one, without _DST
    double alpha, beta;
    struct approximation approximation; // that the kernel has declared
};

double function_value(const struct function *function, double x);

// The error that a kernel may add at `x`, where the exact result is `f`.
double function_allowance(const struct function *function, double x, double f);

// The fast path of those two, for `count` inputs. Its own error is taken off the allowances. False
// if the scalar code, which recomputes a sample, disagrees.
bool function_run(const struct function *function, int64_t count, const double *x, double *values,
                  double *allowances);

// Lists the inputs between which the function is monotonic, and returns their number.
enum { MAX_TURNS = 3 };
int function_turns(const struct function *function, double turns[MAX_TURNS]);

// Whether the function is defined, with no pole, everywhere from `low` to `high`.
bool function_is_defined(const struct function *function, double low, double high);

// Adds to the mark of each of `count` intervals in which it is not.
void function_mark_undefined(const struct function *function, int64_t count, const double *low,
                             const double *high, double *marks);

// Any binary algorithm but select, or prelu.
double function_binary(enum algorithm algorithm, double x, double operand);
void function_binary_run(enum algorithm algorithm, int64_t count, const double *x,
                         const double *operands, double *values);
