#include "base/vector.h"

// Only static functions are cloned: compilers disagree on how to call a clone from another file.
VECTORIZED static void fill(double *values, int64_t count, double value) {
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
}

VECTORIZED static void add(double *values, int64_t count, double addend) {
    for (int64_t i = 0; i < count; i++)
        values[i] += addend;
}

void vector_fill(double *values, int64_t count, double value) {
    fill(values, count, value);
}

void vector_add(double *values, int64_t count, double addend) {
    if (addend != 0)
        add(values, count, addend);
}
