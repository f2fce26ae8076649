#include "ref/row_sum.h"

#include <math.h>
#include <string.h>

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

VECTORIZED static double plain_sum(const double *terms, int64_t count) {
    double lanes[SUM_LANES] = {0};
    const int64_t whole = count / SUM_LANES * SUM_LANES;
    for (int64_t start = 0; start < whole; start += SUM_LANES) {
#pragma omp simd
        for (int lane = 0; lane < SUM_LANES; lane++)
            lanes[lane] += terms[start + lane];
    }
    double sum = row_sum_lanes(lanes);
    for (int64_t i = whole; i < count; i++)
        sum += terms[i];
    return sum;
}

double row_sum_plain(const double *terms, int64_t count) {
    return plain_sum(terms, count);
}

VECTORIZED static double drift_of(const double *terms, int64_t count, double last_bit) {
    double drifts[SUM_LANES] = {0};
    const int64_t whole = count / SUM_LANES * SUM_LANES;
    for (int64_t start = 0; start < whole; start += SUM_LANES) {
#pragma omp simd
        for (int lane = 0; lane < SUM_LANES; lane++)
            drifts[lane] += row_sum_drift(terms[start + lane], last_bit);
    }
    double drift = whole ? row_sum_lanes(drifts) : 0;
    for (int64_t i = whole; i < count; i++)
        drift += row_sum_drift(terms[i], last_bit);
    return drift;
}

// Orders magnitudes, with 0 last. The least of integers is found much sooner than that of floats.
static inline uint64_t rank_of(double term) {
    uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    return 2 * bits - 1;
}

// Adds the terms that fill all lanes, and returns how many those are. `least` gets their smallest
// magnitude but 0.
VECTORIZED static int64_t add_in_lanes(const double *terms, int64_t count, struct row_sum *sum,
                                       double *sum_of_squares, double *least) {
    double values[SUM_LANES] = {0};
    double magnitudes[SUM_LANES] = {0};
    double squares[SUM_LANES] = {0};
    uint64_t smallest[SUM_LANES];
    for (int lane = 0; lane < SUM_LANES; lane++)
        smallest[lane] = rank_of((double)INFINITY);
    const int64_t whole = count / SUM_LANES * SUM_LANES;
    for (int64_t start = 0; start < whole; start += SUM_LANES) {
#pragma omp simd
        for (int lane = 0; lane < SUM_LANES; lane++) {
            const double term = terms[start + lane];
            values[lane] += term;
            magnitudes[lane] += fabs(term);
            squares[lane] += term * term;
            smallest[lane] = rank_of(term) < smallest[lane] ? rank_of(term) : smallest[lane];
        }
    }
    sum->value = row_sum_lanes(values);
    sum->magnitude = row_sum_lanes(magnitudes);
    *sum_of_squares = row_sum_lanes(squares);
    uint64_t rank = UINT64_MAX;
    for (int lane = 0; lane < SUM_LANES; lane++)
        rank = smallest[lane] < rank ? smallest[lane] : rank;
    const uint64_t bits = (rank + 1) / 2;
    memcpy(least, &bits, sizeof bits);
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
    for (int64_t i = count < SUM_LANES ? 0 : add_in_lanes(terms, count, &sum, &squares, &least);
         i < count; i++) {
        sum.value += terms[i];
        sum.magnitude += fabs(terms[i]);
        squares += terms[i] * terms[i];
        least = lesser(terms[i] == 0 ? least : fabs(terms[i]), least);
    }
    const double last_bit = u * fabs(sum.value);
    sum.drift = row_sum_drift(least, last_bit) > 0 ? drift_of(terms, count, last_bit) : 0;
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
