// The double's sums of products.
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "double.h"

// Keeps the leading `bits` of the significand, which rounds toward zero.
static double truncate_to(double value, int bits) {
    uint64_t word = 0;
    memcpy(&word, &value, sizeof word);
    word &= UINT64_MAX << (53 - bits);
    memcpy(&value, &word, sizeof word);
    return value;
}

// Tensor cores align the sum and a block of products to the largest exponent among them, and keep
// two bits more than f32 has. A product's exponent is the sum of its factors'. Every rounding is
// toward zero.
VECTORIZED static double add_block(double sum, const double *a, const double *b, int64_t count) {
    double largest = fabs(truncate_to(sum, 1));
    for (int64_t i = 0; i < count; i++)
        largest = greater(fabs(truncate_to(a[i], 1) * truncate_to(b[i], 1)), largest);
    const double quantum = largest > 0 && isfinite(largest) ? largest * 0x1p-25 : 1;
    double quanta = trunc(sum / quantum);
    for (int64_t i = 0; i < count; i++)
        quanta += trunc(a[i] * b[i] / quantum);
    return truncate_to(quanta * quantum, 24);
}

double double_dot(double sum, enum dtype dtype, struct double_vector a, struct double_vector b,
                  int64_t count, bool on_tensor_cores) {
    enum { RUN = 256, TF32_BITS = 11 };
    const bool truncates = on_tensor_cores && !dtype_is_integer(dtype);
    const int64_t block = dtype == DTYPE_F32 ? 4 : 8;
    for (int64_t done = 0; done < count; done += RUN) {
        const int64_t length = number_min(count - done, RUN);
        double left[RUN];
        double right[RUN];
        dtype_load(dtype, a.data, a.start + done * a.stride, a.stride, length, left);
        dtype_load(dtype, b.data, b.start + done * b.stride, b.stride, length, right);
        for (int64_t i = 0; truncates && dtype == DTYPE_F32 && i < length; i++) {
            left[i] = truncate_to(left[i], TF32_BITS);
            right[i] = truncate_to(right[i], TF32_BITS);
        }
        for (int64_t i = 0; i < length; i += truncates ? block : 1)
            sum = truncates ? add_block(sum, left + i, right + i, number_min(block, length - i))
                            : sum + left[i] * right[i];
    }
    return sum;
}
