// Carries error bounds through an epilogue: for each output, every value that a right kernel can
// reach.
#pragma once

#include "base/vector.h"
#include "ref/epilogue.h"

// For a run on the stack, so that no vector of it lies across two cache lines.
#define LINE_ALIGNED _Alignas(64)

// Consecutive outputs.
struct intervals {
    int64_t start, count;
    bool is_fast; // functions take their fast path
    LINE_ALIGNED double low[RUN_LENGTH];
    double high[RUN_LENGTH];
    // Non-zero where nothing can be said: the interval overflowed, or touched a pole or left a
    // function's domain.
    double unjudged[RUN_LENGTH];
};

// Starts from `values` with their `errors`, and applies every step of the epilogue. `count` is at
// most RUN_LENGTH.
void interval_run(const struct epilogue *epilogue, int64_t start, int64_t count,
                  const double *values, const double *errors, struct intervals *run);

// The same through the functions' fast path. False if the scalar code contradicted that, and took
// over.
bool interval_run_fast(const struct epilogue *epilogue, int64_t start, int64_t count,
                       const double *values, const double *errors, struct intervals *run);

// The two parts of interval_run.
void interval_start(int64_t start, int64_t count, const double *values, const double *errors,
                    struct intervals *run);
void interval_apply(const struct step *step, struct intervals *run);

// Whether no interval has any width.
bool interval_are_points(const struct intervals *run);

// Rounds both ends to the output's type. An output is right if it lies between them, because
// rounding is monotonic.
void interval_round(enum dtype dtype, struct intervals *run);

// The same as the epilogue converts its result: stochastic rounding takes the ends outward.
void interval_convert(const struct epilogue *epilogue, struct intervals *run);

// The distance between the two values of a type that `value` lies between, if it is in range.
double interval_spacing(enum dtype dtype, double value);

// Stochastic rounding may flush a value of the type whose magnitude is below this.
double interval_least_normal(enum dtype dtype);
