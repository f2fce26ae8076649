#include "ref/row_sum.h"

#include <math.h>

#include "base/number.h"
#include "base/octave.h"
#include "base/vector.h"
#include "ref/function.h"
#include "tensor/tensor.h"

// Multiples of a power of two add exactly while they stay below 2^24 of it, in f32.
VECTORIZED static bool adds_exactly(const double *terms, int64_t count, double magnitude,
                                    struct accumulator accumulator) {
    if (!(magnitude > 0x1p-100 && magnitude < 0x1p100))
        return magnitude == 0;
    enum { SHORT_RUN = 64 };
    const double per_quantum =
        1 / greater(accumulator.roundoff * 2 * octave_of(magnitude), 2 * accumulator.least);
    for (int64_t start = 0; start < count; start += SHORT_RUN) {
        int64_t fractions = 0;
        for (int64_t i = start; i < number_min(start + SHORT_RUN, count); i++) {
            const double quanta = terms[i] * per_quantum;
            fractions += quanta != (double)(int32_t)quanta;
        }
        if (fractions)
            return false;
    }
    return true;
}

// Sums are kept in so many lanes, which gives the same bits with any length of vector.
enum { LANES = 16 };

static inline double sum_lanes(const double lanes[LANES]) {
    double sums[LANES / 4];
    for (int i = 0; i < LANES / 4; i++)
        sums[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

VECTORIZED static double plain_sum(const double *terms, int64_t count) {
    double lanes[LANES] = {0};
    const int64_t whole = count / LANES * LANES;
    for (int64_t start = 0; start < whole; start += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += terms[start + lane];
    }
    double sum = sum_lanes(lanes);
    for (int64_t i = whole; i < count; i++)
        sum += terms[i];
    return sum;
}

double row_sum_plain(const double *terms, int64_t count) {
    return plain_sum(terms, count);
}

static inline double drift_of_term(double term, double last_bit) {
    return fabs(term) < 4 * last_bit ? lesser(fabs(term), last_bit) : 0;
}

// A term near the last bit of the sum is rounded the same way each time, so these errors add up.
VECTORIZED static double drift_of(const double *terms, int64_t count, double last_bit) {
    double drifts[LANES] = {0};
    const int64_t whole = count / LANES * LANES;
    for (int64_t start = 0; start < whole; start += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            drifts[lane] += drift_of_term(terms[start + lane], last_bit);
    }
    double drift = whole ? sum_lanes(drifts) : 0;
    for (int64_t i = whole; i < count; i++)
        drift += drift_of_term(terms[i], last_bit);
    return 2 * drift;
}

// Adds the terms that fill all lanes, and returns how many those are. `least` gets their smallest
// magnitude but 0.
VECTORIZED static int64_t add_in_lanes(const double *terms, int64_t count, struct row_sum *sum,
                                       double *sum_of_squares, double *least) {
    double values[LANES] = {0};
    double magnitudes[LANES] = {0};
    double squares[LANES] = {0};
    double smallest[LANES];
    for (int lane = 0; lane < LANES; lane++)
        smallest[lane] = (double)INFINITY;
    const int64_t whole = count / LANES * LANES;
    for (int64_t start = 0; start < whole; start += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const double term = terms[start + lane];
            values[lane] += term;
            magnitudes[lane] += fabs(term);
            squares[lane] += term * term;
            smallest[lane] = lesser(term == 0 ? (double)INFINITY : fabs(term), smallest[lane]);
        }
    }
    sum->value = sum_lanes(values);
    sum->magnitude = sum_lanes(magnitudes);
    *sum_of_squares = sum_lanes(squares);
    for (int lane = 0; lane < LANES; lane++)
        *least = lesser(smallest[lane], *least);
    return whole;
}

// Adding a zero rounds nothing, which the data for a narrow accumulator relies on.
static int64_t count_non_zero(const double *terms, int64_t count) {
    int64_t live = 0;
    for (int64_t i = 0; i < count; i++)
        live += terms[i] != 0;
    return live;
}

struct row_sum row_sum_of(const double *terms, int64_t count, struct accumulator accumulator) {
    const double u = accumulator.roundoff;
    struct row_sum sum = {0};
    double squares = 0;
    double least = (double)INFINITY;
    for (int64_t i = count < LANES ? 0 : add_in_lanes(terms, count, &sum, &squares, &least);
         i < count; i++) {
        sum.value += terms[i];
        sum.magnitude += fabs(terms[i]);
        squares += terms[i] * terms[i];
        least = lesser(terms[i] == 0 ? least : fabs(terms[i]), least);
    }
    const double last_bit = u * fabs(sum.value);
    sum.drift = drift_of_term(least, last_bit) > 0 ? drift_of(terms, count, last_bit) : 0;
    const double underflow = (double)count * accumulator.least;
    sum.rounded = u > ROUNDOFF ? count_non_zero(terms, count) : count;
    const double rounded = (double)sum.rounded;
    sum.worst_error = (rounded + 4) * u * sum.magnitude + underflow;
    sum.likely_error =
        lesser(sum.worst_error, underflow + sum.drift +
                                    4 * u * sqrt(rounded) * (2 * sqrt(squares) + fabs(sum.value)));
    if (sum.magnitude >= accumulator.highest)
        sum.likely_error = sum.worst_error = (double)INFINITY; // it may overflow on the way
    sum.is_exact = sum.magnitude < accumulator.highest &&
                   adds_exactly(terms, count, sum.magnitude, accumulator);
    return sum;
}

bool row_sum_may_divide_first(const struct problem *problem, double divisor) {
    return problem->declared.is_of_plugin &&
           (!tensor_grid_of_value(divisor).powers_of_two || problem->dtypes[MAIN_DST] == DTYPE_F32);
}
