#include "double.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void double_abort(const char *rule) {
    fprintf(stderr, "the CUDA test double requires %s\n", rule);
    abort();
}

bool double_bug_is(const char *name) {
    const char *planted = getenv("DNNPROBE_TEST_BUG");
    return planted && strcmp(planted, name) == 0;
}

bool double_call_fails(void) {
    static long calls;
    const char *chosen = getenv("DNNPROBE_TEST_FAILED_CALL");
    const bool fails = chosen && ++calls == strtol(chosen, NULL, 10);
    if (fails)
        fputs("the CUDA test double fails a call\n", stderr);
    return fails;
}

static double to_tf32(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= UINT64_MAX << 42;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

double double_dot(enum dtype dtype, const void *a, int64_t a_start, int64_t a_stride, const void *b,
                  int64_t b_start, int64_t b_stride, int64_t count, bool tf32) {
    enum { RUN = 256 };
    double sum = 0;
    for (int64_t done = 0; done < count; done += RUN) {
        const int64_t length = count - done < RUN ? count - done : RUN;
        double left[RUN];
        double right[RUN];
        dtype_load(dtype, a, a_start + done * a_stride, a_stride, length, left);
        dtype_load(dtype, b, b_start + done * b_stride, b_stride, length, right);
        for (int64_t i = 0; i < length; i++)
            sum += tf32 && dtype == DTYPE_F32 ? to_tf32(left[i]) * to_tf32(right[i])
                                              : left[i] * right[i];
    }
    return sum;
}

double double_read(enum dtype dtype, const void *data, int64_t index) {
    double value = 0;
    dtype_load(dtype, data, index, 1, 1, &value);
    return value;
}

void double_write(enum dtype dtype, void *data, int64_t index, double value) {
    dtype_store(dtype, data, index, 1, &value);
}
