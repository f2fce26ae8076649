// A test double for the CUDA runtime, cuDNN and cuBLASLt. It runs on the host, holds its caller to
// the vendors' documented rules, and aborts on a breach. Nothing that it gives is a GPU result.
// DNNPROBE_TEST_BUG names one way in which it misbehaves. DNNPROBE_TEST_TENSOR_CORE_STATUS is what
// cuDNN returns in place of a plan for its tensor-core engine.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "tensor/dtype.h"

#define REQUIRE(condition) ((condition) ? (void)0 : double_abort(#condition))
_Noreturn void double_abort(const char *rule);

bool double_bug_is(const char *name);

// True for the one call whose number DNNPROBE_TEST_FAILED_CALL holds.
bool double_call_fails(void);

// Zeroed handles and descriptors, which must all be gone when the stream is.
void *double_new(size_t bytes);
void double_delete(void *object);

// Aborts unless the bytes lie within one allocation on the device.
void double_require_device(const void *data, size_t bytes);

// Counts work on the stream, and moves its clock on. False if the work is only being timed, and so
// need not be done.
bool double_queue(const void *stream, double microseconds);

// One factor of a dot product. The start and the stride are in elements.
struct double_vector {
    const void *data;
    int64_t start, stride;
};

// Adds a dot product to `sum`: exactly, or as tensor cores do in their shortest blocks.
double double_dot(double sum, enum dtype dtype, struct double_vector a, struct double_vector b,
                  int64_t count, bool on_tensor_cores);

double double_read(enum dtype dtype, const void *data, int64_t index);
void double_write(enum dtype dtype, void *data, int64_t index, double value);
