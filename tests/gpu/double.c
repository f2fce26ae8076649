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

double double_read(enum dtype dtype, const void *data, int64_t index) {
    double value = 0;
    dtype_load(dtype, data, index, 1, 1, &value);
    return value;
}

void double_write(enum dtype dtype, void *data, int64_t index, double value) {
    dtype_store(dtype, data, index, 1, &value);
}
