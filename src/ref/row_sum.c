#include "ref/row_sum.h"

#include <math.h>

#include "base/vector.h"
#include "ref/function.h"

// Multiples of a power of two add exactly while they stay below 2^24 of it.
static bool adds_exactly(const double *terms, int64_t count, double magnitude) {
    if (!(magnitude > 0x1p-100 && magnitude < 0x1p100))
        return magnitude == 0;
    const double per_quantum = ldexp(1, 23 - ilogb(magnitude));
    for (int64_t i = 0; i < count; i++) {
        const double quanta = terms[i] * per_quantum;
        if (quanta != (double)(int32_t)quanta)
            return false;
    }
    return true;
}

// A term near the last bit of the sum is rounded the same way each time, so these errors add up.
VECTORIZED static double drift_of(const double *terms, int64_t count, double last_bit) {
    double drift = 0;
    for (int64_t i = 0; i < count; i++)
        drift += fabs(terms[i]) < 4 * last_bit ? lesser(fabs(terms[i]), last_bit) : 0;
    return 2 * drift;
}

struct row_sum row_sum_of(const double *terms, int64_t count) {
    struct row_sum sum = {0};
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        sum.value += terms[i];
        sum.magnitude += fabs(terms[i]);
        squares += terms[i] * terms[i];
    }
    sum.drift = drift_of(terms, count, ROUNDOFF * fabs(sum.value));
    sum.worst_error = ((double)count + 4) * ROUNDOFF * sum.magnitude;
    sum.likely_error =
        lesser(sum.worst_error, sum.drift + 4 * ROUNDOFF * sqrt((double)count) *
                                                (2 * sqrt(squares) + fabs(sum.value)));
    if (sum.magnitude >= 0x1p127)
        sum.likely_error = sum.worst_error = (double)INFINITY; // f32 may overflow on the way
    sum.is_exact = adds_exactly(terms, count, sum.magnitude);
    return sum;
}
